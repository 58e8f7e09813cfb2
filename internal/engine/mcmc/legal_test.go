package mcmc

import (
	"errors"
	"math"
	"testing"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/engine/sat"
	"github.com/athanor/athanor/internal/random"
	"github.com/athanor/athanor/internal/sparse"
)

// Random clauses of three, so many that about half the networks have no legal state.
func TestWalkSATFindsALegalStateIfEnumerationDoes(t *testing.T) {
	const atoms, clauses = 12, 58
	outcomes := map[bool]int{}
	for seed := range uint64(40) {
		r := random.New(seed, 0)
		n, costs := network.NewNetwork(sparse.NewSet()), network.Costs{math.Inf(1)}
		for range atoms {
			n.AddVariable(1, network.Hint{})
		}
		for n.Clauses() < clauses {
			if a, b, c := network.Atom(r.Below(atoms)), network.Atom(r.Below(atoms)), network.Atom(r.Below(atoms)); a < b && b < c {
				n.AddClause(0, network.NewLit(a, r.Below(2) == 0), network.NewLit(b, r.Below(2) == 0), network.NewLit(c, r.Below(2) == 0))
			}
		}
		isLegal := func(state []network.Truth) bool {
			falses := []float64{0}
			n.CountFalse(falses, state, 1)
			return falses[0] == 0
		}
		exists, state := false, make([]network.Truth, atoms)
		for bits := 0; bits < 1<<atoms && !exists; bits++ {
			for atom := range state {
				state[atom] = network.Truth(bits >> atom & 1)
			}
			exists = isLegal(state)
		}
		outcomes[exists]++
		found, err := walkToLegal(n, costs, make([]network.Truth, atoms), seed, 5000)
		conflict, isConflict := errors.AsType[*sat.Conflict](err)
		if exists && (err != nil || !isLegal(found)) || !exists && (!isConflict || conflict.Proved) {
			t.Errorf("seed %d: got %v and %v, but that a legal state exists is %t", seed, found, err, exists)
		}
	}
	if min(outcomes[true], outcomes[false]) < 5 {
		t.Errorf("the outcomes %v are too one-sided to test both", outcomes)
	}
}
