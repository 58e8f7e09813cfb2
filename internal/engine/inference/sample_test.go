package inference

import (
	"math"
	"slices"
	"testing"

	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/mcmc"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/random"
	"github.com/athanor/athanor/internal/sparse"
)

// parityGrid makes each cell the exclusive or of those above it, but for a strong noise. A
// flip in the first row changes a triangle of cells, which no move of a chain does.
func parityGrid(width, depth network.Atom) (*network.Network, network.Costs) {
	const noiseCost = 6
	n, costs, r := network.NewNetwork(sparse.NewSet()), network.Costs{noiseCost}, random.New(1, 0)
	for cell := range width * depth {
		n.AddVariable(1, network.Hint{})
		n.AddClause(network.Tally(len(costs)), network.NewLit(cell, r.Below(2) == 0))
		costs = append(costs, 0.4*r.Uniform())
		if cell < width {
			continue
		}
		left, right := cell-width, cell-width-cell%width+(cell+1)%width
		for values := range 4 {
			a, b := values&1 == 1, values&2 == 2
			clause := []network.Lit{network.NewLit(left, a), network.NewLit(right, b), network.NewLit(cell, a == b)}
			slices.Sort(clause)
			n.AddClause(0, clause...)
		}
	}
	return n, costs
}

func TestParticlesTakeOverFromSlowChains(t *testing.T) {
	const samples, precision = 400, 0.01
	n, costs := parityGrid(14, 14)
	wide, want := exact.NewWide(n, costs, 1e9), make([]float64, n.Atoms())
	logZ, _ := wide.Sum(t.Context())
	if err := wide.Marginals(t.Context(), want); err != nil {
		t.Fatal(err)
	}
	got := task{Options: &Options{Precision: precision}, net: n, costs: costs, samples: samples}
	got.request.Events = append(got.request.Events, func(state []network.Truth) bool { return state[0] == network.False })
	if err := got.sample(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	if got.Run.Method != mcmc.Particles || got.Run.Stop != mcmc.Precise || len(got.states) != samples {
		t.Fatalf("the run is %+v, with %d states", got.Run, len(got.states))
	}
	if math.Abs(got.logZ-logZ) > 4*got.logZError {
		t.Errorf("log Z is %v ± %v, want %v", got.logZ, got.logZError, logZ)
	}
	covered := 0
	for i, p := range append(want, 1-want[0]) {
		miss := math.Abs(got.probabilities[i] - p)
		if miss > 4*precision {
			t.Errorf("answer %d is %v, want %v", i, got.probabilities[i], p)
		}
		covered += int(network.TruthOf(miss <= 2*got.errors[i]))
	}
	if covered < n.Atoms()*88/100 {
		t.Errorf("only %d of %d answers lie within two standard errors", covered, n.Atoms())
	}
	for atom, p := range want {
		drawn := 0.0
		for _, state := range got.states {
			drawn += float64(state[atom]) / samples
		}
		if math.Abs(drawn-p) > 0.11 {
			t.Errorf("atom %d is true in %v of the states, want %v", atom, drawn, p)
		}
	}
}

func TestBlocksOfTwoAreSampledAsTheyAreEliminated(t *testing.T) {
	const variables, samples = 12, 2000
	n, costs, r := network.NewNetwork(sparse.NewSet()), network.Costs{math.Inf(1), 0.9, -0.7}, random.New(2, 0)
	literalOf := func(v network.Variable) network.Lit {
		from, to := n.AtomsOf(v % variables)
		return network.NewLit(from+network.Atom(r.Below(int(to-from))), r.Below(2) == 0)
	}
	for v := range variables {
		n.AddVariable([]int{2, 1, 2, 3}[v%4], network.Hint{})
	}
	for v := range n.Variables() {
		for tally := range network.Tally(len(costs)) {
			clause := []network.Lit{literalOf(v), literalOf(v + 1), literalOf(v + 5)}[:3-tally]
			slices.Sort(clause)
			n.AddClause(tally, clause...)
		}
	}
	want := task{Options: &Options{}, net: n, costs: costs}
	if err := want.solve(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	got := task{Options: &Options{}, net: n, costs: costs, samples: samples, request: mcmc.Request{LogZ: true}}
	if err := got.sample(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	if math.Abs(got.logZ-want.logZ) > 0.1 {
		t.Errorf("log Z is %v, want %v", got.logZ, want.logZ)
	}
	for atom, p := range want.probabilities {
		drawn := 0.0
		for _, state := range got.states {
			drawn += float64(state[atom]) / samples
		}
		if math.Abs(got.probabilities[atom]-p) > 0.02 || math.Abs(drawn-p) > 0.05 {
			t.Errorf("atom %d has %v and is true in %v of the states, want %v", atom, got.probabilities[atom], drawn, p)
		}
	}
}
