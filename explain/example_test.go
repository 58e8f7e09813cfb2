package explain_test

import (
	"context"
	"fmt"
	"log"

	"github.com/athanor/athanor/explain"
	"github.com/athanor/athanor/graph"
)

func ExampleExplanations() {
	g, err := graph.FromTriples([][3]string{ // or graph.Open
		{"Lyon", "river", "Rhône"}, {"Turin", "river", "Po"}, {"Bonn", "river", "Rhine"}, {"Bremen", "river", "Weser"},
		{"Rhône", "basin", "Mediterranean"}, {"Po", "basin", "Mediterranean"}, {"Rhine", "basin", "North Sea"},
	})
	if err != nil {
		log.Fatal(err)
	}
	examples := []explain.Example{
		{Group: "south", Entity: "Lyon"}, {Group: "south", Entity: "Turin"},
		{Group: "north", Entity: "Bonn"}, {Group: "north", Entity: "Bremen"},
	}
	options := explain.DefaultOptions()
	options.Top = 2
	for explanation, err := range explain.Explanations(context.Background(), g, examples, options) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%.2f %v\n", explanation.Score, explanation)
	}
	// Output:
	// 1.00 river -> basin -| Mediterranean
	// 0.67 river -| Po
}
