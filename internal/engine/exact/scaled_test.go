package exact

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/random"
	"github.com/athanor/athanor/internal/sparse"
)

// banded ties each atom to some of the last few, and many to the first.
func banded(r *random.Source, scale float64) (*network.Network, network.Costs) {
	const atoms, tallies = 200, 6
	n, costs := network.NewNetwork(sparse.NewSet()), network.Costs{math.Inf(1)}
	for range tallies - 1 {
		costs = append(costs, scale*(2*r.Uniform()-1))
	}
	for atom := range network.Atom(atoms) {
		n.AddVariable(1, network.Hint{})
		n.AddClause(network.Tally(1+r.Below(tallies-1)), network.NewLit(atom, true))
		for _, other := range []network.Atom{0, atom - 2, atom - 1} {
			if other >= 0 && other < atom && r.Below(3) > 0 {
				n.AddClause(network.Tally(r.Below(tallies)), network.NewLit(other, r.Below(2) == 0), network.NewLit(atom, false))
			}
		}
	}
	// A long clause has tables with forbidden cells.
	var long []network.Lit
	for atom := range network.Atom(10) {
		long = append(long, network.NewLit(atom, atom%2 == 0))
	}
	n.AddClause(1, long...)
	return n, costs
}

func TestWeightsGiveWhatLogarithmsDo(t *testing.T) {
	var x Expecter
	scaled := 0
	const cases = 200
	for seed := range uint64(cases) {
		r := random.New(seed, 1)
		n, costs := banded(&r, []float64{0.1, 1, 10, 100, 1000}[seed%5])
		e := NewRepeated(New(n, costs, 1<<16))
		var scratch Scratch
		want := e.Sum(&scratch, e.Own(nil, costs))
		wantFalse := e.Expect(&scratch, nil)

		var weights Weights
		weights.Set(costs)
		got, gotFalse := x.Expect(e, &weights, nil)
		if !(math.Abs(got-want) < 1e-9*(1+math.Abs(want))) || !floats.EqualApprox(gotFalse, wantFalse, 1e-9) {
			t.Fatalf("seed %d: %v with %v false, want %v with %v", seed, got, gotFalse, want, wantFalse)
		}
		if _, ok := x.sumScaled(e, &weights); ok {
			scaled++
		}
	}
	if scaled < cases/4 || scaled == cases {
		t.Errorf("%d of %d cases were within range", scaled, cases)
	}
}
