package query_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/progress"
	"github.com/athanor/athanor/query"
)

var formulas = []struct {
	text  string
	holds func(w oracle.World) bool
}{
	{"P(1) v !Q(2) v S(1,2)", func(w oracle.World) bool { return w["P(1)"] || !w["Q(2)"] || w["S(1,2)"] }},
	{"P(1) v !P(1)", func(oracle.World) bool { return true }},
	{"P(2) <=> EXIST c Paint(1,c) ^ Paint(2,c) ^ c = Red", func(w oracle.World) bool {
		return w["P(2)"] == (w["Paint(1,Red)"] && w["Paint(2,Red)"])
	}},
	{"EXIST x FORALL y S(x,y) => Q(y)", func(w oracle.World) bool {
		row := func(x string) bool { return (!w["S("+x+",1)"] || w["Q(1)"]) && (!w["S("+x+",2)"] || w["Q(2)"]) }
		return row("1") || row("2")
	}},
	{"FORALL x EXIST c Paint(x,c) ^ c != Red", func(w oracle.World) bool { return !w["Paint(1,Red)"] && !w["Paint(2,Red)"] }},
}

func (p problem) chance(holds func(w oracle.World) bool) float64 {
	total, where := 0.0, 0.0
	for i, world := range p.worlds {
		total += p.weights[i]
		if holds(world) {
			where += p.weights[i]
		}
	}
	return where / total
}

func (p problem) asking(t *testing.T, texts ...string) problem {
	p.model = p.model.Asking()
	for _, text := range texts {
		asked, err := p.model.ParseQueries(text)
		if err != nil {
			t.Fatal(err)
		}
		p.model = p.model.Asking(slices.Concat(p.model.Queries, asked)...)
	}
	return p
}

// eachLegalProblem lets every third problem be sampled, and gives the tolerance that follows.
func eachLegalProblem(t *testing.T, count int, visit func(p problem, options query.Options, tolerance float64)) {
	turn := 0
	eachProblem(t, count, func(p problem, options query.Options) {
		turn++
		if slices.Max(p.weights) == 0 {
			return
		}
		tolerance := 1e-9
		if turn%3 == 0 {
			options.NoExact, options.Precision, tolerance = true, 0.01, 0.045
		}
		visit(p, options, tolerance)
	})
}

func TestFormulasMatchEnumeration(t *testing.T) {
	var texts []string
	for _, f := range formulas {
		texts = append(texts, f.text)
	}
	eachLegalProblem(t, 30, func(p problem, options query.Options, tolerance float64) {
		for i, a := range p.asking(t, texts...).run(t, options).Answers {
			if want := p.chance(formulas[i].holds); !(math.Abs(a.Probability-want) <= tolerance) {
				t.Fatalf("%s = %+v, want %v\n%s", a.Text(), a.Estimate, want, p.Case)
			}
		}
	})
}

func TestSamplesMatchEnumeration(t *testing.T) {
	eachLegalProblem(t, 20, func(p problem, options query.Options, _ float64) {
		options.Samples = 2000
		drawn := make([]float64, len(formulas))
		for _, sample := range p.asking(t, everyPredicate...).run(t, options).Samples {
			world := oracle.World{}
			for atom := range p.worlds[0] {
				world[atom] = !slices.ContainsFunc(p.worlds, func(w oracle.World) bool { return !w[atom] })
			}
			for _, a := range sample {
				world[a.Text()] = true
			}
			for i, f := range formulas {
				if f.holds(world) {
					drawn[i] += 1 / float64(options.Samples)
				}
			}
		}
		for i, f := range formulas {
			if want := p.chance(f.holds); math.Abs(drawn[i]-want) > 0.045 {
				t.Fatalf("%s holds in %v of the samples, want %v\n%s", f.text, drawn[i], want, p.Case)
			}
		}
	})
}

// A further fact multiplies Z by its probability, which holds only if Z counts what
// evidence decides.
func TestLogZFollowsTheEvidence(t *testing.T) {
	eachLegalProblem(t, 40, func(p problem, options query.Options, tolerance float64) {
		options.LogZ = true
		p = p.asking(t, everyPredicate...)
		before := p.run(t, options)
		at := slices.IndexFunc(before.Answers, func(a query.Answer) bool { return a.Probability > 0.1 })
		if at < 0 {
			return
		}
		a := before.Answers[at]
		if err := p.model.Databases[0].Set(facts.Atom{Predicate: a.Pred.Name, Args: a.Args}, true); err != nil {
			t.Fatal(err)
		}
		options.NoExact = false
		got := p.run(t, options).LogZ.Value - before.LogZ.Value
		if want := math.Log(p.chance(func(w oracle.World) bool { return w[a.Text()] })); !(math.Abs(got-want) <= 2*tolerance) {
			t.Fatalf("%s changes log Z by %v, want %v\n%s", a.Text(), got, want, p.Case)
		}
	})
}

func TestAnInterruptedRunReturnsItsAnswers(t *testing.T) {
	m, err := oracle.Case{Model: "t = {A,B,C}\nP(t)\n0.5 P(x) => P(y)"}.Load(model.Options{Queries: []string{"P"}})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	log := progress.Log{OnStep: func(task string, _, _ int) {
		if task == "sampling" {
			cancel()
		}
	}}
	result, err := query.Run(ctx, m, query.Options{Effort: query.Effort{NoExact: true, Precision: 1e-9, Log: log}})
	if !errors.Is(err, context.Canceled) || result.Status != query.Interrupted || math.Abs(result.Answers[2].Probability-0.5) > 0.1 {
		t.Errorf("got %+v, %v", result, err)
	}
}
