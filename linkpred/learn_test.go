package linkpred

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/patterns"
	"github.com/athanor/athanor/progress"
)

// society plants a path rule of four steps and rules with constants, amid noise.
// Every tenth of their conclusions is held out.
func society(prefix string, people int, seed uint64) (train, test triples) {
	random := rand.New(rand.NewPCG(seed, 7))
	name := func(kind string, number int) string { return fmt.Sprint(prefix, kind, number) }
	for i := range people {
		person, land := name("person", i), random.IntN(4)
		train = append(train,
			[3]string{person, "wrote", name("book", i)}, [3]string{name("review", i), "of", name("book", i)},
			[3]string{name("review", i), "in", name("paper", i)}, [3]string{name("editor", i), "edits", name("paper", i)},
			[3]string{person, "livesIn", fmt.Sprint("Land", land)}, [3]string{person, "met", name("editor", random.IntN(people))})
		conclusions := triples{{person, "thanks", name("editor", i)}, {person, "speaks", fmt.Sprint("Tongue", land)}}
		if i%10 == 0 {
			test = append(test, conclusions...)
		} else {
			train = append(train, conclusions...)
		}
	}
	return train, test
}

func tailMRR(t *testing.T, model *Model, data *Data) float64 {
	t.Helper()
	evaluation, err := predictor(t, model, data).Evaluate(t.Context(), patterns.Testing)
	if err != nil {
		t.Fatal(err)
	}
	return evaluation.Overall.Tails.MRR
}

func text(t testing.TB, model *Model) string {
	var out strings.Builder
	if err := model.Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestPlantedRules(t *testing.T) {
	train, test := society("", 100, 1)
	data := dataOf(t, train, nil, test)
	model := learn(t, data, Options{})

	t.Run("are listed", func(t *testing.T) {
		rules := model.Rules()
		first := rules[slices.IndexFunc(rules, func(r Rule) bool { return r.Relation == "thanks" })]
		const planted = "wrote(x,a) ^ of(b,a) ^ in(b,c) ^ edits(y,c) => thanks(x,y)"
		if first.Text != planted || first.Counts != (Counts{Support: 100, Judged: 90, Hits: 90}) || first.Weight < 2 {
			t.Errorf("the first rule is %+v", first)
		}
		at := slices.IndexFunc(rules, func(r Rule) bool { return r.Text == "livesIn(x,Land2) => speaks(x,Tongue2)" })
		if at < 0 || rules[at].PCAConfidence() != 1 || rules[at].Weight <= 0 {
			t.Errorf("the rule with constants is missing or weak (at %d)", at)
		}
	})
	t.Run("predict better than short rules", func(t *testing.T) {
		if full, short := tailMRR(t, model, data), tailMRR(t, learn(t, data, Options{Length: 1}), data); full < 0.99 || short > 0.8 {
			t.Errorf("MRR %.3f, and %.3f with single steps", full, short)
		}
	})
	t.Run("name no other entity", func(t *testing.T) {
		for _, kind := range []string{"person", "book", "review", "paper", "editor"} {
			if strings.Contains(text(t, model), kind) {
				t.Errorf("the model names a %s", kind)
			}
		}
	})
	t.Run("apply to new entities", func(t *testing.T) {
		train, test := society("other ", 60, 2)
		if mrr := tailMRR(t, model, dataOf(t, train, nil, test)); mrr < 0.99 {
			t.Errorf("MRR %.3f", mrr)
		}
	})
	t.Run("are recalled where the graph has no case of them", func(t *testing.T) {
		var small triples
		for land := range 4 {
			small = append(small, [3]string{fmt.Sprint("new", land), "livesIn", fmt.Sprint("Land", land)}, [3]string{fmt.Sprint("old", land), "speaks", fmt.Sprint("Tongue", land)})
		}
		queries := []Query{{Entity: "new2", Relation: "speaks", Missing: Tail}, {Entity: "Tongue2", Relation: "speaks", Missing: Head}}
		answers, err := predictor(t, model, dataOf(t, small)).Rank(t.Context(), queries, RankOptions{Top: 1, Why: true})
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range []string{"Tongue2", "new2"} {
			best := answers[i][0]
			if best.Entity != want || best.Reasons[0].Rule != "livesIn(x,Land2) => speaks(x,Tongue2)" && best.Reasons[0].Rule != "speaks(x,Tongue2) => livesIn(x,Land2)" {
				t.Errorf("%+v gives %+v", queries[i], best)
			}
		}
	})
}

// If training questions saw their answers, noise would be learned as certainty.
func TestNoiseGetsNoConfidence(t *testing.T) {
	const entities = 200
	train := randomTriples(rand.New(rand.NewPCG(1, 8)), 1200, entities, 2)
	data := dataOf(t, train)
	var queries []Query
	for _, triple := range train[:50] {
		queries = append(queries, Query{Entity: triple[0], Relation: triple[1], Missing: Tail})
	}
	answers, err := predictor(t, learn(t, data, Options{Length: 3}), data).Rank(t.Context(), queries, RankOptions{Top: 1})
	if err != nil {
		t.Fatal(err)
	}
	mean := 0.0
	for _, list := range answers {
		mean += list[0].Probability / float64(len(answers))
	}
	if mean > 10.0/entities {
		t.Errorf("the best answers have a mean probability of %.3f", mean)
	}
}

// A rule that is right in three of four cases must say so, though most rivals are only sampled.
func TestProbabilitiesAreCalibrated(t *testing.T) {
	const people = 1200
	random := rand.New(rand.NewPCG(1, 9))
	var (
		train   triples
		queries []Query
	)
	for i := range people {
		person, town := fmt.Sprint("person", i), fmt.Sprint("town", i)
		train = append(train, [3]string{person, "bornIn", town})
		if random.IntN(4) == 0 {
			town = fmt.Sprint("town", random.IntN(people))
		}
		if i < 20 {
			queries = append(queries, Query{Entity: person, Relation: "livesIn", Missing: Tail})
		} else {
			train = append(train, [3]string{person, "livesIn", town})
		}
	}
	data := dataOf(t, train)
	answers, err := predictor(t, learn(t, data, Options{}), data).Rank(t.Context(), queries, RankOptions{Top: 1})
	if err != nil {
		t.Fatal(err)
	}
	for i, list := range answers {
		if list[0].Entity != fmt.Sprint("town", i) || math.Abs(list[0].Probability-0.75) > 0.12 {
			t.Errorf("%+v gives %+v", queries[i], list[0])
		}
	}
}

func TestOnlyTheSeedAndTheFirstTwoPartsShapeAModel(t *testing.T) {
	train, test := society("", 40, 3)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	want := text(t, learn(t, dataOf(t, train, test[:4]), Options{}))
	runtime.GOMAXPROCS(3)
	if text(t, learn(t, dataOf(t, train, test[:4], append(test[4:], [3]string{"x", "new", "y"})), Options{})) != want {
		t.Error("the cores or the testing part change the model")
	}
	if text(t, learn(t, dataOf(t, train, test[:4]), Options{Seed: 2})) == want {
		t.Error("the seed does not change the model")
	}
}

func TestValidationWithoutLinkedPairs(t *testing.T) {
	var train, unlinked triples
	for i := range 60 {
		a, b, c := fmt.Sprint("a", i), fmt.Sprint("b", i), fmt.Sprint("c", i)
		train = append(train, [3]string{a, "likes", b}, [3]string{a, "knows", b}, [3]string{c, "likes", a})
		unlinked = append(unlinked, [3]string{c, "knows", b})
	}
	for name, c := range map[string]struct {
		valid      triples
		keep, want bool
	}{
		"none is linked":    {valid: unlinked, want: true},
		"turned off":        {valid: unlinked, keep: true},
		"one is linked":     {valid: append(unlinked[:59:59], [3]string{"c0", "knows", "a0"})},
		"too few to tell":   {valid: unlinked[:10]},
		"there is no valid": {},
	} {
		said := false
		log := progress.Log{OnNote: func(line string) { said = said || strings.Contains(line, "only new pairs") }}
		model := learn(t, dataOf(t, train, c.valid), Options{KeepLinkedPairs: c.keep, Log: log})
		usesLink := slices.ContainsFunc(model.Rules(), func(r Rule) bool { return r.Text == "likes(x,y) => knows(x,y)" })
		if said != c.want || usesLink == c.want {
			t.Errorf("%s: said so %t, has the rule of one step %t", name, said, usesLink)
		}
	}
}

// Sixty paths each imply a part of one relation, and the first plan cannot hold them all.
func TestEffortRisesWhereItHelps(t *testing.T) {
	var train triples
	for i := range 900 {
		a, b := fmt.Sprint("a", i), fmt.Sprint("b", i)
		train = append(train, [3]string{a, fmt.Sprint("cause", i%60), a + b}, [3]string{a + b, "then", b}, [3]string{a, "effect", b})
	}
	var valid triples
	for i := range 100 {
		a, b := fmt.Sprint("c", i), fmt.Sprint("d", i)
		train = append(train, [3]string{a, fmt.Sprint("cause", i%60), a + b}, [3]string{a + b, "then", b})
		valid = append(valid, [3]string{a, "effect", b})
	}
	if got := learn(t, dataOf(t, train, valid), Options{}).leastMass; got != ladder[1].leastMass {
		t.Errorf("learning chose the plan with the least mass %g", got)
	}
}

func TestLearningEndsWithItsContext(t *testing.T) {
	train, _ := society("", 20, 4)
	ctx, cancel := context.WithCancel(t.Context())
	log := progress.Log{OnStep: func(task string, _, _ int) {
		if task == "Fitting" {
			cancel()
		}
	}}
	if model, err := Learn(ctx, dataOf(t, train), Options{Log: log}); model != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got a model, or the error %v", err)
	}
	cancel()
}

func TestGradientAgreesWithDifferences(t *testing.T) {
	set := &exampleSet{
		examples: []example{{0, 3}},
		rivals:   []rival{{0, 2, 0}, {2, 3, 1.5}, {3, 5, 0.2}},
		terms:    []term{{0, vector{1, 2, 0}}, {1, vector{1, 0, 3}}, {0, vector{1, 1, 1}}, {0, vector{2, 0, 1}}, {1, vector{1, 1, 0}}},
	}
	d := &descent{exampleSet: set, weights: []vector{{0.1, -0.2, 0.3}, {0.4, 0.1, -0.1}}, gradient: make([]vector, 2)}
	loss := func(f int, change vector) float64 {
		weights := slices.Clone(d.weights)
		weights[f] = weights[f].plus(1, change)
		total := 0.0
		for _, r := range set.rivals {
			total += odds(r.logCount+weigh(set.terms[r.first:r.end], weights), weigh(set.terms[:2], weights))
		}
		return math.Log(total)
	}
	d.differentiate(set.examples[0])
	const h = 0.01
	for f, gradient := range d.gradient {
		for _, unit := range []vector{{a: 1}, {b: 1}, {c: 1}} {
			want := (loss(f, vector{}.plus(h, unit)) - loss(f, vector{}.plus(-h, unit))) / (2 * h)
			if got := float64(gradient.dot(unit)); math.Abs(got-want) > 1e-3 {
				t.Errorf("feature %d along %v: %g, want %g", f, unit, got, want)
			}
		}
	}
}
