package inference

import (
	"math"
	"slices"
	"testing"

	"github.com/athanor/athanor/internal/engine/ground"
	"github.com/athanor/athanor/internal/sparse"
)

// randomNetwork has blocks, clauses of every length, and nearly complete ties
// between the atoms of three labels.
func randomNetwork(r *random) (*ground.Network, Costs) {
	const variables, tallies = 90, 6
	n, costs := ground.NewNetwork(sparse.NewSet()), make(Costs, tallies)
	for tally := range costs {
		costs[tally] = 2*r.uniform() - 1
	}
	for v := range int32(variables) {
		n.AddVariable([]int{1, 1, 3}[v%3], ground.Hint{Label: v % 3})
	}
	literalOf := func(v int32) ground.Lit {
		from, to := n.AtomsOf(v)
		return ground.NewLit(from+int32(r.below(int(to-from))), r.below(2) == 0)
	}
	for a := range int32(variables) {
		for b := range a {
			if first, _ := n.AtomsOf(b); r.below(10) > 0 {
				second, _ := n.AtomsOf(a)
				n.AddClause((a+b)%3, ground.NewLit(first, true), ground.NewLit(second, a%3 != b%3))
			}
		}
	}
	for range 300 {
		var literals []ground.Lit
		for v := int32(r.below(variables)); v < variables && len(literals) <= r.below(12); v += 1 + int32(r.below(9)) {
			literals = append(literals, literalOf(v))
		}
		n.AddClause(int32(r.below(tallies)), literals...)
	}
	return n, costs
}

func TestCachedFieldsMatchRecounting(t *testing.T) {
	for seed := range uint64(10) {
		r := newRandom(seed, 0)
		n, costs := randomNetwork(&r)
		falses := func(state []ground.Truth) []float64 {
			counts := make([]float64, len(costs))
			n.CountFalse(counts, state, 1)
			return counts
		}
		logWeight := func(state []ground.Truth) (total float64) {
			for tally, count := range falses(state) {
				total -= costs[tally] * count
			}
			return total
		}
		sampler, start := NewSampler(n, costs), randomState(n, &r, 0.5)
		if !slices.ContainsFunc(sampler.crowds.ties, func(ties []tie) bool { return len(ties) > 0 }) {
			t.Fatal("no crowd was found, so ties go untested")
		}
		w := sampler.NewWalker(Gibbs, start, seed, 1)
		w.TrackDrift()
		c := w.chains[0]
		offset := c.logWeight - logWeight(start)
		for range 5 {
			c.sweep(0.1, nil)
		}

		counts := falses(start)
		if w.Drift(counts); !slices.Equal(counts, falses(c.state)) {
			t.Errorf("seed %d: drift gives the counts %v, want %v", seed, counts, falses(c.state))
		}
		for _, got := range []float64{c.logWeight, sampler.newChain(c.state, r).logWeight} {
			if want := logWeight(c.state); math.Abs(got-offset-want) > 1e-8 {
				t.Errorf("seed %d: log-weight %v, want %v", seed, got-offset, want)
			}
		}
		for atom := range int32(n.Atoms()) {
			state := slices.Clone(c.state)
			from, to := n.AtomsOf(n.VariableOf(atom))
			clear(state[from:to])
			empty := logWeight(state)
			state[atom] = ground.True
			if got, want := c.field(atom), logWeight(state)-empty; math.Abs(got-want) > 1e-8 {
				t.Fatalf("seed %d: atom %d has the field %v, want %v", seed, atom, got, want)
			}
		}
	}
}

// Where each variable is tied to twenty others, single flips stay for ever in the
// mode they start in.
func TestModesAreWeighed(t *testing.T) {
	const tie, totalLean, reach = 1.0, 0.8, 10
	for _, c := range []struct {
		variables, values int32
		method            Method
	}{{1000, 1, Clusters}, {1000, 2, Clusters}} {
		n := ground.NewNetwork(sparse.NewSet())
		for range c.variables {
			n.AddClause(1, ground.NewLit(n.AddVariable(int(c.values), ground.Hint{}), false))
		}
		r := newRandom(1, 1)
		for v := range c.variables {
			for range reach {
				other := (v + 1 + int32(r.below(int(c.variables-1)))) % c.variables
				a, b := min(v, other)*c.values, max(v, other)*c.values
				n.AddClause(0, ground.NewLit(a, false), ground.NewLit(b, true))
				n.AddClause(0, ground.NewLit(a, true), ground.NewLit(b, false))
			}
		}
		got, err := FindMarginals(t.Context(), n, Costs{tie, totalLean / float64(c.variables)}, nil, Options{NoExact: true, Precision: 0.01})
		if err != nil {
			t.Fatal(err)
		}
		want := 1 / (1 + math.Exp(-totalLean))
		if p := got.Atoms[0].Probability; math.Abs(p-want) > 0.04 || got.Method != c.method || got.Unsettled > 0 {
			t.Errorf("got %v by %v with %d unsettled, want %v by %v", p, got.Method, got.Unsettled, want, c.method)
		}
	}
}
