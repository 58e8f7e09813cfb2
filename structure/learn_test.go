package structure

import (
	"context"
	"errors"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/weights"
)

const (
	influenceClause = "!Friends(a1,a2) v Smokes(a2) v !Smokes(a1)"
	harmClause      = "!Smokes(a1) v Cancer(a1)"
)

var habits = []string{"Smokes", "Cancer"}

func expectClauses(t *testing.T, r *Result, want map[string]float64) {
	t.Helper()
	isNear := func(got, want float64) bool { return math.Abs(got-want) <= 0.3*math.Abs(want) }
	if got := learned(r); !maps.EqualFunc(got, want, isNear) {
		t.Errorf("learned %v, but %v was planted", got, want)
	}
}

func TestFindsPlantedClauses(t *testing.T) {
	t.Parallel()
	both := map[string]float64{influenceClause: 0.7, harmClause: 2}
	for seed := range uint64(3) {
		expectClauses(t, mustLearn(t, load(t, smokersDeclarations, smokers(seed, 1500, 0.7, 2)), Options{Targets: habits}), both)
	}
	expectClauses(t, mustLearn(t, load(t, smokersDeclarations, smokers(0, 1500, 0.7, 2)), Options{}), both)

	offices := load(t, officeDeclarations, office(1, 70, 3, 3), office(2, 50, 3, 3))
	expectClauses(t, mustLearn(t, offices, Options{Targets: []string{"Advises"}}),
		map[string]float64{"!Wrote(a1,a2) v !Wrote(a1,a3) v !Senior(a2) v Advises(a2,a3)": 3})
	staff := load(t, officeDeclarations, office(3, 400, 0, 3))
	expectClauses(t, mustLearn(t, staff, Options{Targets: []string{"Senior"}, MaxLiterals: 3}), map[string]float64{"Senior(a1) v !Role(a1,Chief)": 3})
	if got := learned(mustLearn(t, staff, Options{Targets: []string{"Role"}, MaxLiterals: 3})); got["Senior(a1) v !Role(a1,Chief)"] < 2 {
		t.Errorf("for a block, learned %v", got)
	}
}

// Neither Red nor Round says anything alone, so no shorter clause leads to this one.
func TestFindsAnInteractionWhosePartsGainNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(1)
	for x := range 600 {
		logOdds := -1.5
		if w.state(w.draw(0), "Red(T%d)", x) != w.state(w.draw(0), "Round(T%d)", x) {
			logOdds = 1.5
		}
		w.state(w.draw(logOdds), "Sold(T%d)", x)
	}
	r := mustLearn(t, load(t, "Red(thing)\nRound(thing)\nSold(thing)\n", w.String()), Options{Targets: []string{"Sold"}})
	const bestPossible = -0.475
	if r.Score < bestPossible-0.05 {
		t.Errorf("the score is %v with %v", r.Score, learned(r))
	}
}

func TestFindsNothingInNoise(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		expectClauses(t, mustLearn(t, load(t, smokersDeclarations, smokers(seed, 20<<seed, 0, 0)), Options{Targets: habits}), nil)
		expectClauses(t, mustLearn(t, load(t, smokersDeclarations, smokers(seed, 10+15*int(seed), 0, 0)), Options{}), nil)
		expectClauses(t, mustLearn(t, load(t, officeDeclarations, office(seed, 40, 0, 0)), Options{Targets: []string{"Advises", "Role"}}), nil)
	}
}

func TestRefinesAModel(t *testing.T) {
	t.Parallel()
	kept := []string{
		"!Friends(a1,a1).\n", "Tall(x) => EXIST y Friends(x,y) v Smokes(x)\n", "0.001.  !Cancer(a1) v Tall(a1)\n", "!Friends(a1,a2) v Tall(a1)\n",
	}
	m := load(t, smokersDeclarations+`!Friends(x,x).
		Tall(x) => EXIST y Friends(x,y) v Smokes(x)
		0.001. Cancer(x) => Tall(x)
		Friends(x,y) => Tall(x)
		Smokes(x) ^ Tall(x) => Cancer(x)
		Friends(x,y) ^ Tall(x) ^ Tall(y) => Cancer(y)
		Friends(x,y) ^ Smokes(x) => Smokes(y)`, smokers(1, 1500, 0.7, 2))
	given := len(m.Theory.Weights)
	for _, fromEmpty := range []bool{false, true} {
		r := mustLearn(t, m, Options{Targets: habits, FromEmpty: fromEmpty})
		text, clauses := written(t, r), learned(r)
		for _, line := range kept {
			if !strings.Contains(text, line) {
				t.Errorf("%q is gone from\n%s", line, text)
			}
		}
		if len(clauses) != 5 || clauses[harmClause] < 1.5 || clauses[influenceClause] < 0.5 {
			t.Errorf("learned %v", clauses)
		}
		isFoundAnew := slices.ContainsFunc(r.Changes, func(c Change) bool { return c.Added != nil && c.Added.String() == influenceClause })
		if isFoundAnew != fromEmpty || len(m.Theory.Weights) != given {
			t.Errorf("from empty %v: the changes are %v", fromEmpty, r.Changes)
		}
	}
}

// A low penalty makes the search change random models in every way. Its score and
// weights must be those of enumeration and of weight learning, from samples too.
func TestScoresAreExact(t *testing.T) {
	t.Parallel()
	penalty, changes := 0.003, 0
	for seed := range uint64(10) {
		c := oracle.RandomCase(seed, oracle.Shape{Things: 3, Hard: 0.1, Unlisted: 0.1})
		m, err := c.Load(model.Options{AddUnitClauses: true})
		if err != nil {
			t.Fatal(err)
		}
		const stdDev = 1.5
		limits := []sampling{defaultSampling, {listed: 2, drawn: 2, databases: 1}}[seed%2]
		r, err := learn(t.Context(), m, Options{Penalty: &penalty, PriorStdDev: stdDev, MaxLiterals: 2, Finalists: 3}, limits)
		if err != nil {
			t.Fatalf("%v\n%s", err, c)
		}
		if hasFamily(r) {
			continue // it has a prior of its own
		}
		changes += len(r.Changes)
		o, err := oracle.New(r.Model, m.Databases[0])
		if err != nil {
			t.Fatal(err)
		}
		o.DropMissing()
		want := 0.0
		for _, p := range m.Signature.Predicates {
			if sum, terms := o.PseudoLikelihood(p, r.Weights); terms > 0 && !p.IsFunction {
				want += sum / float64(terms)
			}
		}
		fitted, err := weights.Learn(t.Context(), r.Model, weights.Options{Generative: true, PriorStdDevs: []float64{stdDev}})
		if err != nil {
			t.Fatal(err)
		}
		for i, w := range r.Model.Theory.Weights {
			deviations := (r.Weights[i] - w.Mean) / stdDev
			want -= deviations * deviations / 2
			if math.Abs(r.Weights[i]-fitted.Weights[i]) > 1e-5 {
				t.Fatalf("%s has the weight %v, want %v\n%s", w.Text, r.Weights[i], fitted.Weights[i], c)
			}
		}
		if !(math.Abs(r.Score-want) < 1e-8) {
			t.Fatalf("the score is %v, want %v\n%s", r.Score, want, c)
		}
	}
	if changes < 20 {
		t.Errorf("only %d changes were tested", changes)
	}
}

func TestGainsAddUpToTheScore(t *testing.T) {
	t.Parallel()
	m, penalty, huge := load(t, smokersDeclarations, smokers(1, 300, 0.7, 2)), 0.01, 100.0
	options := Options{Targets: habits, PriorStdDev: 10, Penalty: &huge}
	total := mustLearn(t, m, options).Score
	options.Penalty = &penalty
	r := mustLearn(t, m, options)
	for _, c := range r.Changes {
		total += c.Gain + c.Penalty
		if c.Removed == nil && c.Penalty != penalty*float64(len(c.Added.Literals)) {
			t.Errorf("%s paid %v", c.Added, c.Penalty)
		}
	}
	if len(r.Changes) < 2 || math.Abs(total-r.Score) > 1e-6 {
		t.Errorf("%d changes lead to %v, but the score is %v", len(r.Changes), total, r.Score)
	}
}

func TestRanksOnASampleOfManyDatabases(t *testing.T) {
	t.Parallel()
	var databases []string
	for seed := range uint64(30) {
		databases = append(databases, smokers(seed, 50, 0, 2))
	}
	r, err := learn(t.Context(), load(t, smokersDeclarations, databases...), Options{Targets: habits}, sampling{listed: 1000, drawn: 100, databases: 6})
	if err != nil {
		t.Fatal(err)
	}
	expectClauses(t, r, map[string]float64{harmClause: 2})
}

func TestStopsWithTheBestSoFar(t *testing.T) {
	t.Parallel()
	m := load(t, smokersDeclarations, smokers(0, 600, 0.7, 2))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options := Options{Targets: habits}
	options.Log.OnNote = func(string) { cancel() }
	r, err := Learn(ctx, m, options)
	if !errors.Is(err, context.Canceled) || r.Status != Interrupted || len(r.Changes) != 1 || len(learned(r)) != 1 {
		t.Errorf("after an interrupt: %v, %+v", err, r)
	}
	r, err = Learn(t.Context(), m, Options{Targets: habits, TimeLimit: time.Nanosecond})
	if err != nil || r.Status != TimeLimit || len(r.Weights) != 4 || r.Score < -2*math.Ln2 {
		t.Errorf("without time: %v, %+v", err, r)
	}
}

func TestCoresDoNotChangeTheResult(t *testing.T) {
	m, penalty := load(t, officeDeclarations, office(1, 30, 3, 3)), 0.002
	run := func(cores int) string {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		return written(t, mustLearn(t, m, Options{Targets: []string{"Advises", "Senior"}, Penalty: &penalty, MaxLiterals: 3}))
	}
	if one, many := run(1), run(4); one != many {
		t.Errorf("one core gives\n%s\nand four give\n%s", one, many)
	}
}

// For a weak effect the score is nearly quadratic, so the ranker must agree with a refit.
func TestEstimatesAreCloseToRefits(t *testing.T) {
	t.Parallel()
	m := load(t, officeDeclarations+"Role(x,Cook) => Senior(x)\n", office(1, 150, 0, 0))
	l, err := newLearner(t.Context(), m, Options{Targets: []string{"Role", "Senior", "Speaks"}, MaxLiterals: 2}, defaultSampling)
	if err != nil {
		t.Fatal(err)
	}
	l.language.stage = tied
	if err := l.seed(t.Context()); err != nil || len(l.pool.live) < 50 {
		t.Fatal(err)
	}
	checked := 0
	for _, c := range l.pool.live {
		if refit := l.try(t.Context(), edit{added: c}); math.Abs(refit.weight) < 0.3 && refit.gain > 1e-4 {
			checked++
			if math.Abs(c.gain/refit.gain-1) > 0.15 {
				t.Errorf("%s: estimated %v, but a refit gains %v", c.clause, c.gain, refit.gain)
			}
		}
	}
	if checked < 20 {
		t.Errorf("only %d estimates were checked", checked)
	}
}

func TestSearchGoesOnWithAFullCache(t *testing.T) {
	t.Parallel()
	l, err := newLearner(t.Context(), load(t, smokersDeclarations, smokers(0, 1500, 0.7, 2)), Options{Targets: habits}, defaultSampling)
	if err != nil {
		t.Fatal(err)
	}
	l.pool.maxBytes = 2 << 20
	if err := l.search(t.Context()); err != nil || l.pool.bytes > l.pool.maxBytes || len(l.pool.live) == len(l.pool.byCounts) {
		t.Fatalf("%v, with %d bytes for %d candidates", err, l.pool.bytes, len(l.pool.live))
	}
	r, err := l.result(t.Context(), t.Context())
	if err != nil {
		t.Fatal(err)
	}
	expectClauses(t, r, map[string]float64{influenceClause: 0.7, harmClause: 2})
}

func TestHubsMakeCyclesCostly(t *testing.T) {
	w := newWorld(0)
	for x := range 1000 {
		w.state(true, "Friends(Hub,P%d)\nFriends(P%[1]d,Hub)", x)
	}
	for text, isCostly := range map[string]bool{
		"Friends(x,y) ^ Friends(x,z) ^ x != z ^ y != z => Smokes(y)":          true,
		"Friends(x,y) ^ Friends(y,z) => Smokes(x)":                            false,
		"Friends(x,y) ^ Friends(y,z) ^ Smokes(z) => Smokes(x)":                false,
		"Friends(x,y) ^ Friends(y,z) ^ Friends(z,x) => Smokes(x)":             true,
		"Friends(x,y) ^ Friends(y,z) ^ x != z => Smokes(x)":                   true,
		"Friends(x,y) ^ Friends(y,z) ^ Friends(z,u) ^ Smokes(u) => Smokes(x)": true,
	} {
		m := load(t, smokersDeclarations+text, w.String())
		l := newLanguage(m, m.Signature.Predicates[1:2], &Options{})
		if work := newHubs(m.Signature, []source{{Database: m.Databases[0]}}).work(m.Theory.Features[0].Clause, l.predicts); work >= 1e6 != isCostly {
			t.Errorf("%s is estimated at %v pairs", text, work)
		}
	}
}
