package linkpred

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/patterns"
)

// termsOf returns all that a question shows of each candidate but the known answers.
func termsOf(ix *index, q question, rules *ruleSet) map[graph.Node][]term {
	terms := map[graph.Node][]term{}
	for _, node := range ix.entities {
		if own := ix.appendOwnTerms(nil, q, node); own != nil {
			terms[node] = own
		}
	}
	for _, f := range newGatherer(ix).gather(q, rules) {
		if terms[f.candidate] != nil {
			terms[f.candidate] = append(terms[f.candidate], f.term)
		}
	}
	for _, edge := range ix.Follow(q.from, q.step) {
		if edge.Node() != q.hidden {
			delete(terms, edge.Node())
		}
	}
	return terms
}

// A training question must get, to the bit, the features that it would get from a
// graph that never held its answer.
func TestNoTrainingQuestionSeesItsAnswer(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 6))
		train := randomTriples(random, 20+10*int(seed), 12, 3)
		if seed%4 == 3 { // hubs, so that peers and known answers are sampled
			train = append(train, randomTriples(random, 900, 500, 3)...)
			for i := range 450 {
				train = append(train, [3]string{fmt.Sprint("e", i), "r0", "e1"}, [3]string{"e2", "r1", fmt.Sprint("e", i)})
			}
		}
		data := dataOf(t, train)
		relations, all := data.relations(patterns.Training), data.Listing.Files[0]
		ix, err := data.index(relations, patterns.Training)
		if err != nil {
			t.Fatal(err)
		}
		for step := range graph.Step(ix.steps()) {
			// Every step, and random paths, which include those back over the hidden edge.
			var paths []pathRule
			for i := range 40 {
				body := graph.Path{graph.Step(i % ix.steps())}
				for len(body) < min(4, 1+i/ix.steps()) {
					body = append(body, graph.Step(random.IntN(ix.steps())))
				}
				paths = append(paths, pathRule{body: body, coverage: 0.5})
			}
			rules := newRuleSet(step, paths, 0.003)
			for i, q := range ix.sample(step, 6, false, random) {
				q.wholePair = i%2 == 1
				rest := slices.DeleteFunc(slices.Clone(all), func(t graph.Triple) bool {
					return q.hiddenEnd(t.Subject, t.Predicate.Forward()) == t.Object
				})
				without, err := newIndex(ix.Nodes(), len(relations), len(rest), slices.Values(rest))
				if err != nil || leadsTo(without.Follow(q.from, step), q.hidden) {
					t.Fatalf("%+v was not removed: %v", q, err)
				}
				got, want := termsOf(ix, q, rules), termsOf(without, question{from: q.from, step: step, hidden: nobody}, rules)
				if !maps.EqualFunc(got, want, slices.Equal) {
					t.Fatalf("seed %d, %+v:\n%s", seed, q, cmp.Diff(want, got, cmp.AllowUnexported(term{}, vector{})))
				}
			}
		}
	}
}
