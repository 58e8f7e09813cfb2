package best

import (
	"math"
	"slices"
	"testing"

	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/random"
	"github.com/athanor/athanor/internal/sparse"
)

// randomNetwork has blocks, cliques, and hard clauses and negative costs of every length.
// Its costs are multiples of a quarter if the seed is odd.
func randomNetwork(seed uint64) (*network.Network, network.Costs) {
	r := random.New(seed, 0)
	n, costs := network.NewNetwork(sparse.NewSet()), network.Costs{math.Inf(1)}
	for range 14 + r.Below(4) {
		n.AddVariable(1+2*(r.Below(8)/7), network.Hint{})
	}
	newTally := func() network.Tally {
		cost := 4*r.Uniform() - 1.5
		if seed%2 == 1 {
			cost = math.Round(4*cost) / 4
		}
		costs = append(costs, cost)
		return network.Tally(len(costs)-1) * network.Tally(min(1, r.Below(12)))
	}
	draw := func(length int) (literals []network.Lit) {
		for len(literals) < length {
			l := network.Lit(r.Below(2 * n.Atoms()))
			if !slices.ContainsFunc(literals, func(o network.Lit) bool { return n.VariableOf(o.Atom()) == n.VariableOf(l.Atom()) }) {
				literals = append(literals, l)
			}
		}
		slices.Sort(literals)
		return literals
	}
	for range 20 + r.Below(100) {
		n.AddClause(newTally(), draw(1+r.Below(4))...)
	}
	for range 3 {
		tally, members := newTally(), draw(3+r.Below(3))
		for i, a := range members {
			for _, b := range members[:i] {
				n.AddClause(tally, b, a)
			}
		}
	}
	return n, costs
}

func TestBoundsAndStatesMatchElimination(t *testing.T) {
	loose := 0
	for seed := range uint64(60) {
		n, costs := randomNetwork(seed)
		want := Exactly(n, costs, exact.New(n, costs, 1<<22), &exact.Scratch{}).Cost
		if math.IsInf(want, 1) {
			continue
		}
		lp := newPrimalDual(relax(n, costs))
		lp.iterate(300)
		if lp.bound > want+1e-9 {
			t.Fatalf("seed %d: the relaxation's bound is %v, above the least cost %v", seed, lp.bound, want)
		}
		if lp.bound < want-0.5 {
			loose++
		}
		for _, work := range []float64{3e5, math.Inf(1)} {
			b := &brancher{ctx: t.Context(), costs: costs, grid: newGrid(n, costs), work: work}
			got := b.solveRelaxed(n, want+5)
			isProved := math.Abs(got.Cost-want) < 1e-6 && got.Bound > want-1e-6
			if got.Bound > want+1e-6 || got.State != nil && math.Abs(costs.Of(n, got.State)-got.Cost) > 1e-9 || math.IsInf(work, 1) && !isProved {
				t.Fatalf("seed %d, work %g: branching gives the cost %v and the bound %v, want %v", seed, work, got.Cost, got.Bound, want)
			}
		}
		got, err := Search(t.Context(), n, costs, Options{Work: 1e9, Tries: int(seed % 2)})
		if err != nil || got.Bound != got.Cost || math.Abs(costs.Of(n, got.State)-want) > 1e-6 {
			t.Fatalf("seed %d: the search gives %+v and %v, want the cost %v", seed, got, err, want)
		}
	}
	if loose < 20 {
		t.Errorf("only %d networks needed branching", loose)
	}
}
