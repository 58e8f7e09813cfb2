package query_test

import (
	"context"
	"log"
	"os"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/blp/query"
)

func ExampleAsk() {
	ctx, program := context.Background(), &blp.Program{}
	err := program.Parse(ctx, "example", `
		bayesian rain. bayesian wet.
		rain ~ 0.2.
		wet | rain ~ {true: 0.9; false: 0.025}.
		?- rain | wet.`)
	if err != nil {
		log.Fatal(err)
	}
	result, err := query.Ask(ctx, program, &blp.Data{}, query.Options{})
	if err == nil {
		err = result.Write(os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// % ?- rain | wet = true.
	// rain ~ 0.9.
}
