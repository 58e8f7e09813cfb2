package structure

import (
	"math"
	"testing"

	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/weights"
)

// Red and Round each predict Ripe, but only through their conjunction. Merging the
// two parts must score as fitting the whole clause from scratch does.
func TestMergesScoreAsAFreshFit(t *testing.T) {
	t.Parallel()
	const declarations, whole = "Red(t)\nRound(t)\nRipe(t)\n", "Red(x) ^ Round(x) => Ripe(x)"
	w := newWorld(1)
	for x := range 1000 {
		isRed, isRound, logOdds := w.state(w.draw(0), "Red(T%d)", x), w.state(w.draw(0), "Round(T%d)", x), -2.0
		if isRed && isRound {
			logOdds = 2
		}
		w.state(w.draw(logOdds), "Ripe(T%d)", x)
	}
	options, ctx := Options{Targets: []string{"Ripe"}, PriorStdDev: 100}, t.Context()
	m := load(t, declarations, w.String())
	l, err := newLearner(ctx, m, options, defaultSampling)
	if err == nil {
		err = l.seed(ctx)
	}
	if err != nil {
		t.Fatal(err)
	}
	x, p := []logic.Term{logic.Var(0)}, m.Signature.Predicates
	for _, feature := range p[:2] {
		part := &logic.Clause{Vars: []logic.Variable{{Type: p[2].Args[0]}}, Literals: []logic.Literal{{Pred: feature, Negated: true, Args: x}, {Pred: p[2], Args: x}}}
		found, err := l.propose(ctx, []*logic.Clause{part})
		if err != nil || len(found) != 1 {
			t.Fatal(found, err)
		}
		if err := l.accept(ctx, &trial{edit: edit{added: found[0], nat: found[0].nat}}); err != nil {
			t.Fatal(err)
		}
	}
	for _, member := range l.state.members {
		if err := l.revise(ctx, member); err != nil {
			t.Fatal(err)
		}
	}
	edits, err := l.merges(ctx)
	if err != nil || len(edits) == 0 {
		t.Fatal("no merge is offered: ", err)
	}
	best := math.Inf(-1)
	for _, e := range edits {
		if len(e.dropped) != 2 {
			t.Fatalf("a merge drops %d clauses", len(e.dropped))
		}
		best = max(best, l.try(ctx, e).state.fit.Score)
	}

	fresh := load(t, declarations+whole, w.String())
	fit, err := weights.Learn(ctx, fresh, weights.Options{Generative: true, Targets: options.Targets, PriorStdDevs: []float64{100}})
	if err != nil {
		t.Fatal(err)
	}
	want := 0.0
	for _, weight := range fit.Weights {
		want -= weight * weight / (2 * 100 * 100)
	}
	db := fresh.Databases[0]
	for id := range int32(1000) {
		holds := func(pred int) bool { return db.Relations[pred].True.Has([]int32{id}) }
		logOdds := fit.Weights[3]
		if holds(0) && holds(1) {
			logOdds += fit.Weights[0]
		}
		if holds(2) {
			logOdds = -logOdds
		}
		want -= math.Log1p(math.Exp(logOdds)) / 1000
	}
	if math.Abs(best-want) > 1e-6 || best <= l.state.fit.Score {
		t.Errorf("the merge scores %v, want %v, above the parts' %v", best, want, l.state.fit.Score)
	}
}
