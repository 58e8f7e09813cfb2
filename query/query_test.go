package query_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/query"
)

// problem is a random model with few unknown atoms, and all its worlds.
type problem struct {
	oracle.Case
	model   *model.Model
	worlds  []oracle.World
	weights []float64 // of the worlds, the best being 1
}

const maxWorlds = 300

var everyPredicate = []string{"Rain", "P", "Q", "S", "Likes", "Paint"}

// eachProblem visits problems in which every predicate but Gave is open. Those
// with an odd seed ask about a few atoms, so that only part is grounded.
func eachProblem(t *testing.T, count int, visit func(p problem, options query.Options)) {
	t.Parallel()
	for seed := uint64(0); count > 0; seed++ {
		p := problem{Case: oracle.RandomCase(seed, oracle.Shape{Things: 2, Hard: 0.2, Unlisted: 0.35})}
		r := rand.New(rand.NewPCG(seed, 5))
		queries := everyPredicate
		if seed%2 == 1 {
			queries = []string{[]string{"P(1)", "S(x,x)", "Paint(2,c)", "Q"}[r.IntN(4)], "S(1,2)^!Paint(1,Red)^Q(2)"}
		}
		if !p.enumerate(t, queries, maxWorlds) {
			continue
		}
		visit(p, query.Options{Assumptions: model.Assumptions{Open: everyPredicate, Closed: []string{"Gave"}}})
		count--
	}
}

// enumerate loads the problem and lists its worlds, unless there are too many.
func (p *problem) enumerate(t *testing.T, queries []string, limit int) bool {
	var err error
	if p.model, err = p.Load(model.Options{Queries: queries}); err != nil {
		t.Fatalf("%v\n%s", err, p.Case)
	}
	o, err := oracle.New(p.model, p.model.Databases[0])
	if err != nil {
		t.Fatalf("%v\n%s", err, p.Case)
	}
	var unknown []oracle.Variable
	worlds := 1
	for _, v := range o.Variables {
		v.Values = slices.DeleteFunc(v.Values, func(atom string) bool { return o.False[atom] })
		if v.Pred.Name != "Gave" && !slices.ContainsFunc(v.Values, func(atom string) bool { return o.Data[atom] }) {
			unknown, worlds = append(unknown, v), worlds*len(v.Values)
		}
	}
	if worlds > limit {
		return false
	}
	var weights []float64
	for _, w := range p.model.Theory.Weights {
		weights = append(weights, w.Mean)
		if w.Hard {
			weights[len(weights)-1] = math.Inf(1)
		}
	}
	for world := range o.Data.Worlds(unknown) {
		p.worlds, p.weights = append(p.worlds, world), append(p.weights, o.LogWeight(world, weights))
	}
	best := max(slices.Max(p.weights), -math.MaxFloat64)
	for i := range p.weights {
		p.weights[i] = math.Exp(p.weights[i] - best)
	}
	return true
}

func holds(world oracle.World, conjunction string) bool {
	return !slices.ContainsFunc(strings.Split(conjunction, "^"), func(literal string) bool {
		atom, negated := strings.CutPrefix(literal, "!")
		return world[atom] == negated
	})
}

// run returns nil if the hard formulas cannot hold, after checking that this is reported.
func (p problem) run(t *testing.T, options query.Options) *query.Result {
	t.Helper()
	result, err := query.Run(t.Context(), p.model, options)
	isLegal := slices.Max(p.weights) > 0
	switch {
	case isLegal && err != nil:
		t.Fatalf("%v\n%s", err, p.Case)
	case isLegal:
		return result
	case err == nil && len(p.model.Queries) == len(everyPredicate):
		t.Fatalf("no world is legal, but there is no error\n%s", p.Case)
	case err != nil && !strings.Contains(err.Error(), "Options.BreakHardClauses"):
		t.Fatalf("the error %q does not mention Options.BreakHardClauses", err)
	}
	return nil
}

func (p problem) checkMarginals(t *testing.T, options query.Options, tolerance float64) {
	t.Helper()
	result := p.run(t, options)
	if result == nil {
		return
	}
	for _, a := range result.Answers {
		total, where := 0.0, 0.0
		for i, world := range p.worlds {
			total += p.weights[i]
			if holds(world, a.Text()) {
				where += p.weights[i]
			}
		}
		if want := where / total; !(math.Abs(a.Probability-want) <= tolerance) {
			t.Fatalf("%v: %s = %+v, want %v\n%s", options.Method, a.Text(), a.Estimate, want, p.Case)
		}
	}
}

func TestExactMarginalsMatchEnumeration(t *testing.T) {
	eachProblem(t, 300, func(p problem, options query.Options) { p.checkMarginals(t, options, 1e-9) })
}

func TestSamplersMatchEnumeration(t *testing.T) {
	turn := 0
	eachProblem(t, 45, func(p problem, options query.Options) {
		turn++
		options.NoExact, options.Method = true, []query.Method{query.Automatic, query.MCSAT, query.Tempering}[turn%3]
		p.checkMarginals(t, options, 0.02)
	})
}

func TestBestStatesMatchEnumeration(t *testing.T) {
	eachProblem(t, 200, func(p problem, options query.Options) {
		for _, options.NoExact = range []bool{false, true} {
			options.MAP = true
			result := p.run(t, options)
			if result == nil {
				return
			}
			best := 0.0
			for i, world := range p.worlds {
				if !slices.ContainsFunc(result.Answers, func(a query.Answer) bool { return holds(world, a.Text()) != (a.Probability == 1) }) {
					best = max(best, p.weights[i])
				}
			}
			if best < 1-1e-6 {
				t.Fatalf("NoExact %t: the state has %v of the best weight\n%s", options.NoExact, best, p.Case)
			}
		}
	})
}

func TestBeliefPropagationIsExactOnTrees(t *testing.T) {
	c := oracle.Case{
		Model: "t = {1,...,9}\nc = {A,B,C}\nPaint(t,c!)\nP(t)\n0.9 Paint(x,c) => Paint(x + 1,c)\n0.7 Paint(x,A) => P(x)\n2 EXIST y Q(y)\n",
		Data:  "Paint(1,B)\n!Paint(4,C)\n",
	}
	c.Model = "u = {1,...,9}\nQ(u)\n-1.5 Q(y)\n" + c.Model
	m, err := c.Load(model.Options{Queries: []string{"Paint,P,Q"}})
	if err != nil {
		t.Fatal(err)
	}
	want, err := query.Run(t.Context(), m, query.Options{})
	if err != nil {
		t.Fatal(err)
	}
	got, err := query.Run(t.Context(), m, query.Options{Effort: query.Effort{Method: query.BeliefPropagation, NoExact: true}})
	if err != nil || got.Method != query.BeliefPropagation || got.Unsettled > 0 {
		t.Fatalf("got %+v, %v", got, err)
	}
	for i, a := range want.Answers {
		if math.Abs(got.Answers[i].Probability-a.Probability) > 1e-5 {
			t.Errorf("%s = %v, want %v", a.Text(), got.Answers[i].Probability, a.Probability)
		}
	}
}

// Hard formulas that make atoms equal or exclusive change the network's layout, and
// transitive ones bring moves of their own.
func TestStructuredModelsMatchEnumeration(t *testing.T) {
	const relation = "t = {A,B,C,D}; S(t,t); 1.2 S(A,y); -0.7 S(x,D); -0.2 S(x,y); S(x,x).; "
	const colours = "t = {A,B,C}; c = {R,G,Y}; S(t,c); 0.8 S(A,c); 1 S(B,R); 0.6 S(x,c) => S(C,c); S(x,c) ^ c != d => !S(x,d).; "
	for name, text := range map[string]string{
		"equivalence":        relation + "S(x,y) <=> S(y,x).; S(x,y) ^ S(y,z) => S(x,z).",
		"preorder":           relation + "S(x,y) ^ S(y,z) => S(x,z).",
		"soft transitivity":  relation + "1.5 S(x,y) ^ S(y,z) => S(x,z); 1 S(x,y) => S(y,x)",
		"at most one":        colours + "0.5 S(A,R) v S(A,G) v S(B,G) v S(B,Y)",
		"exactly one":        colours + "EXIST c S(x,c).",
		"one to one":         colours + "S(x,c) ^ x != y => !S(y,c).",
		"matching of blocks": "t = {A,B,C,D}; c = {R,G,Y,W}; S(t,c!); 1 S(A,R); 2 S(x,G) => x = B; S(x,c) ^ x != y => !S(y,c).",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := problem{Case: oracle.Case{Model: strings.ReplaceAll(text, "; ", "\n")}}
			if strings.HasPrefix(text, relation) {
				p.Data = "S(A,A) S(B,B) S(C,C) S(D,D)"
			}
			if !p.enumerate(t, []string{"S"}, 1<<12) {
				t.Fatal("there are too many worlds")
			}
			p.checkMarginals(t, query.Options{}, 1e-9)
			p.checkMarginals(t, query.Options{Effort: query.Effort{NoExact: true, Method: query.Clusters, Precision: 0.002}}, 0.01)
			p.checkMarginals(t, query.Options{Effort: query.Effort{NoExact: true}}, 0.02)
		})
	}
}

func TestMinProbabilityLosesNoAnswer(t *testing.T) {
	turn := 0
	eachProblem(t, 400, func(p problem, options query.Options) {
		all := p.run(t, options)
		if all == nil {
			return
		}
		turn++
		options.MinProbability = []float64{0.3, 0.55, 0.7, 0.9, 1}[turn%5]
		want := slices.DeleteFunc(slices.Clone(all.Answers), func(a query.Answer) bool { return a.Probability < options.MinProbability-1e-9 })
		got := p.run(t, options)
		want = slices.DeleteFunc(want, func(a query.Answer) bool {
			isListed := slices.ContainsFunc(got.Answers, func(b query.Answer) bool { return a.Text() == b.Text() })
			return !isListed && a.Probability < options.MinProbability+1e-9 // by rounding
		})
		isSame := func(a, b query.Answer) bool {
			return a.Text() == b.Text() && math.Abs(a.Probability-b.Probability) < 1e-9
		}
		if !slices.EqualFunc(got.Answers, want, isSame) || got.Omitted != len(all.Answers)-len(want) {
			t.Fatalf("from %v: got %v and %d omitted, want %v of %d\n%s", options.MinProbability, got.Answers, got.Omitted, want, len(all.Answers), p.Case)
		}
	})
}
