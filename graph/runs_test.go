package graph_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/athanor/athanor/graph"
)

func TestStepsLeadWhereTheTriplesDo(t *testing.T) {
	// With more than 32 steps, several share a bit of a node's filter.
	const nodes, predicates = 5, 20
	rapid.Check(t, func(t *rapid.T) {
		triples := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) graph.Triple {
			node := rapid.Uint32Range(0, nodes-1)
			return graph.Triple{
				Subject: graph.Node(node.Draw(t, "subject")), Object: graph.Node(node.Draw(t, "object")),
				Predicate: graph.Predicate(rapid.Uint32Range(0, predicates-1).Draw(t, "predicate")),
			}
		}), 0, 80).Draw(t, "triples")
		steps, err := graph.NewSteps(nodes, len(triples), slices.Values(triples))
		if err != nil {
			t.Fatal(err)
		}
		for from := range graph.Node(nodes) {
			for step := range graph.Step(2 * predicates) {
				edges, ends := steps.Follow(from, step), 0
				for to := range graph.Node(nodes) {
					triple := graph.Triple{Subject: from, Predicate: step.Predicate(), Object: to}
					if step.IsInverse() {
						triple.Subject, triple.Object = to, from
					}
					at, found := graph.Search(edges, to)
					if found != slices.Contains(triples, triple) || found && at != ends {
						t.Fatalf("step %d from %d to %d: found %t at %d", step, from, to, found, at)
					}
					if found {
						ends++
					}
				}
				if len(edges) != ends {
					t.Fatalf("step %d from %d has %d edges, want %d", step, from, len(edges), ends)
				}
			}
		}
	})
}
