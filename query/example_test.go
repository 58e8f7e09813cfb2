package query_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing/fstest"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/query"
	"github.com/athanor/athanor/weights"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Learn weights from Go values, and ask again as the facts change.
func Example() {
	ctx := context.Background()
	mln := must(model.Parse(ctx, "Smokes(person)\nCancer(person)\nSmokes(x) => Cancer(x)", model.Options{AddUnitClauses: true}))
	train := mln.NewDatabase("training")
	for i, person := range []string{"a", "b", "c", "d", "e", "f", "g", "h"} {
		check(train.Set(facts.NewAtom("Smokes", person), i < 4))
		check(train.Set(facts.NewAtom("Cancer", person), i < 3 || i == 4))
	}
	learned := must(weights.Learn(ctx, mln.With(train), weights.Options{Targets: []string{"Cancer"}, NoPrior: true}))
	fmt.Println(learned.Status)

	evidence, asked := learned.MLN.NewDatabase("evidence"), must(mln.ParseQueries("Cancer(Y)"))
	m := learned.MLN.With(evidence).Asking(asked...)
	check(evidence.Set(facts.NewAtom("Smokes", "Y"), true))
	fmt.Printf("%.2f\n", must(query.Run(ctx, m, query.Options{})).Answers[0].Probability)
	check(evidence.Unset(facts.NewAtom("Smokes", "Y")))
	fmt.Printf("%.2f\n", must(query.Run(ctx, m, query.Options{})).Answers[0].Probability)
	// Output:
	// optimal
	// 0.75
	// 0.25
}

// Learn weights from one file, and predict for another. Without FS, the names are
// paths on disk.
func Example_files() {
	ctx, files := context.Background(), fstest.MapFS{
		"smokers.mln": {Data: []byte("Smokes(person)\nCancer(person)\nSmokes(x) => Cancer(x)")},
		"train.db":    {Data: []byte("Smokes(A) Cancer(A) Smokes(B) Cancer(B) Smokes(C) Cancer(C) Smokes(D) Cancer(E) !Cancer(F) !Cancer(G) !Cancer(H)")},
		"test.db":     {Data: []byte("Smokes(Y) !Smokes(Z)")},
	}
	m := must(model.Load(ctx, model.Options{FS: files, Models: []string{"smokers.mln"}, Databases: []string{"train.db"}, AddUnitClauses: true}))
	learned := must(weights.Learn(ctx, m, weights.Options{Targets: []string{"Cancer"}, NoPrior: true}))

	var text strings.Builder
	if err := m.WriteLearned(&text, learned.Weights, learned.Evidence); err != nil {
		log.Fatal(err)
	}
	files["learned.mln"] = &fstest.MapFile{Data: []byte(text.String())}
	m = must(model.Load(ctx, model.Options{FS: files, Models: []string{"learned.mln"}, Databases: []string{"test.db"}, Queries: []string{"Cancer"}}))
	for _, answer := range must(query.Run(ctx, m, query.Options{})).Answers {
		fmt.Printf("%s %.2f\n", answer.Text(), answer.Probability)
	}
	// Output:
	// Cancer(Y) 0.75
	// Cancer(Z) 0.25
}
