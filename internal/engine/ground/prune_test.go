package ground_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/ground"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

const people = 70

// groundMatches grounds a model of matches, in which everybody has candidates and most have a town.
func groundMatches(t *testing.T, formulas string, plain bool) (*ground.Grounding, *model.Model, error) {
	t.Helper()
	r := rand.New(rand.NewPCG(1, 2))
	var data strings.Builder
	for x := range people {
		fmt.Fprintf(&data, "Cand(%d,%d)\nCand(%[1]d,%[3]d)\n", x, r.IntN(people), r.IntN(people))
		if x > 1 {
			fmt.Fprintf(&data, "Town(%d,T%d)\n", x, r.IntN(10))
		}
		if x%5 == 0 {
			fmt.Fprintf(&data, "Young(%d)\n", x)
		}
	}
	m, err := oracle.Case{Model: "Cand(p,p)\nTown(p,t)\nYoung(p)\nM(p,p)\nN(p,p)\nB(p,p!)\n" + formulas, Data: data.String()}.Load(model.Options{})
	if err != nil {
		t.Fatal(err)
	}
	scope := ground.Scope{Plain: plain}
	for _, w := range m.Theory.Weights {
		scope.Hard = append(scope.Hard, w.Hard)
	}
	g, err := ground.Ground(t.Context(), bind.Of(m.Theory), model.Hide(m.Databases[0], m.Signature.Predicates[3:], false, true), scope)
	return g, m, err
}

// forcedFalse propagates the hard clauses that have one negated literal, the slow way.
func forcedFalse(g *ground.Grounding, m *model.Model) []bool {
	forced := make([]bool, g.Atoms())
	for range 2 {
		for clause := range g.Clauses() {
			left := slices.DeleteFunc(slices.Clone(g.Clause(clause)), func(l network.Lit) bool { return !l.Negated() && forced[l.Atom()] })
			isHard := slices.ContainsFunc(g.Counts(g.Tally(clause)).Index, func(w int32) bool { return m.Theory.Weights[w].Hard })
			if isHard && len(left) == 1 && left[0].Negated() {
				forced[left[0].Atom()] = true
			}
		}
	}
	return forced
}

func TestPruningRemovesJustWhatHardClausesRuleOut(t *testing.T) {
	for _, hard := range []string{
		"M(x,y) => Cand(x,y).",
		"M(x,y) => Cand(x,y) v Cand(y,x) v x = y.",
		"M(x,y) ^ Town(x,t) => Town(y,t).",
		"M(x,y) => Young(x).\nM(x,y) => !Young(y).",
		"N(x,y) => M(y,x).\nM(x,y) => Cand(x,y).",
		"B(x,y) => Cand(x,y) v x = y.",
	} {
		formulas := hard + "\n0.7 M(x,y)\n-0.3 M(x,y) => Young(y)\n"
		pruned, _, err := groundMatches(t, formulas, false)
		if err != nil {
			t.Fatal(err)
		}
		plain, m, _ := groundMatches(t, formulas, true)
		forced, removed := forcedFalse(plain, m), 0
		plain.EachName(func(name ground.Atom, atom network.Atom) {
			isGone := pruned.Number(name.Pred, name.Args) < 0 && !pruned.IsTrue(name.Pred, name.Args)
			if isGone != forced[atom] {
				t.Fatalf("%s: %s%v is gone: %t", hard, name.Pred.Name, name.Args, isGone)
			}
			removed += int(network.TruthOf(isGone))
		})
		if removed < people*people/2 {
			t.Errorf("%s removes only %d atoms", hard, removed)
		}

		none := func(*logic.Predicate, []int32) network.Truth { return network.False }
		weights := len(m.Theory.Weights)
		gotOpen, gotBroken := pruned.Groundings(pruned.State(none), weights)
		open, broken := plain.Groundings(plain.State(none), weights)
		if soft := weights - 2; !slices.Equal(gotOpen[soft:], open[soft:]) || !slices.Equal(gotBroken[soft:], broken[soft:]) {
			t.Errorf("%s: %v open and %v broken, want %v and %v", hard, gotOpen, gotBroken, open, broken)
		}
	}
}

func TestABlockWithoutCandidatesIsAContradiction(t *testing.T) {
	_, _, err := groundMatches(t, "B(x,y) => Cand(x,y) ^ Young(y).\n", false)
	if _, isContradiction := errors.AsType[*logic.Contradiction](err); !isContradiction {
		t.Errorf("error = %v, want a contradiction", err)
	}
}
