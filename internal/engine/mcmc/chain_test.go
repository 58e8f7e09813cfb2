package mcmc

import (
	"math"
	"slices"
	"testing"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/random"
	"github.com/athanor/athanor/internal/sparse"
)

// randomNetwork has blocks, clauses of every length, and nearly complete ties
// between the atoms of three labels.
func randomNetwork(r *random.Source) (*network.Network, network.Costs) {
	const variables, tallies = 90, 6
	n, costs := network.NewNetwork(sparse.NewSet()), make(network.Costs, tallies)
	for tally := range costs {
		costs[tally] = 2*r.Uniform() - 1
	}
	for v := range network.Variable(variables) {
		n.AddVariable([]int{1, 1, 3}[v%3], network.Hint{Label: int32(v % 3)})
	}
	literalOf := func(v network.Variable) network.Lit {
		from, to := n.AtomsOf(v)
		return network.NewLit(from+network.Atom(r.Below(int(to-from))), r.Below(2) == 0)
	}
	for a := range network.Variable(variables) {
		for b := range a {
			if first, _ := n.AtomsOf(b); r.Below(10) > 0 {
				second, _ := n.AtomsOf(a)
				n.AddClause(network.Tally(a+b)%3, network.NewLit(first, true), network.NewLit(second, a%3 != b%3))
			}
		}
	}
	for range 300 {
		var literals []network.Lit
		for v := network.Variable(r.Below(variables)); v < variables && len(literals) <= r.Below(12); v += 1 + network.Variable(r.Below(9)) {
			literals = append(literals, literalOf(v))
		}
		n.AddClause(network.Tally(r.Below(tallies)), literals...)
	}
	return n, costs
}

func TestCachedFieldsMatchRecounting(t *testing.T) {
	for seed := range uint64(10) {
		r := random.New(seed, 0)
		n, costs := randomNetwork(&r)
		falses := func(state []network.Truth) []float64 {
			counts := make([]float64, len(costs))
			n.CountFalse(counts, state, 1)
			return counts
		}
		logWeight := func(state []network.Truth) (total float64) {
			for tally, count := range falses(state) {
				total -= costs[tally] * count
			}
			return total
		}
		target, start := NewTarget(n, costs), RandomState(n, &r, 0.5)
		if !slices.ContainsFunc(target.classes.ties, func(ties []tie) bool { return len(ties) > 0 }) {
			t.Fatal("no class was found, so ties go untested")
		}
		c := target.NewChain(start, r)
		c.trackDrift()
		c.Beta = 0.1
		offset := c.LogWeight - logWeight(start)
		for range 5 {
			c.Sweep(nil)
		}

		counts := falses(start)
		c.drift(counts)
		if !slices.Equal(counts, falses(c.State)) {
			t.Errorf("seed %d: drift gives the counts %v, want %v", seed, counts, falses(c.State))
		}
		for _, got := range []float64{c.LogWeight, target.NewChain(c.State, r).LogWeight} {
			if want := logWeight(c.State); math.Abs(got-offset-want) > 1e-8 {
				t.Errorf("seed %d: log-weight %v, want %v", seed, got-offset, want)
			}
		}
		for atom := range network.Atom(n.Atoms()) {
			state := slices.Clone(c.State)
			from, to := n.AtomsOf(n.VariableOf(atom))
			clear(state[from:to])
			empty := logWeight(state)
			state[atom] = network.True
			if got, want := c.field(atom), logWeight(state)-empty; math.Abs(got-want) > 1e-8 {
				t.Fatalf("seed %d: atom %d has the field %v, want %v", seed, atom, got, want)
			}
		}
	}
}
