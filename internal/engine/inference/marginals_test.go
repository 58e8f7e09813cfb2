package inference

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/athanor/athanor/internal/engine/mcmc"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/random"
	"github.com/athanor/athanor/internal/sparse"
)

// Where each variable is tied to twenty others, single flips stay for ever in the
// mode they start in.
func TestModesAreWeighed(t *testing.T) {
	const tie, totalLean, reach = 1.0, 0.8, 10
	for _, c := range []struct {
		variables, values network.Atom
		method            mcmc.Method
	}{{1000, 1, mcmc.Clusters}, {1000, 2, mcmc.Clusters}} {
		n := network.NewNetwork(sparse.NewSet())
		for range c.variables {
			n.AddClause(1, network.NewLit(n.AddVariable(int(c.values), network.Hint{}), false))
		}
		r := random.New(1, 1)
		for v := range c.variables {
			for range reach {
				other := (v + 1 + network.Atom(r.Below(int(c.variables-1)))) % c.variables
				a, b := min(v, other)*c.values, max(v, other)*c.values
				n.AddClause(0, network.NewLit(a, false), network.NewLit(b, true))
				n.AddClause(0, network.NewLit(a, true), network.NewLit(b, false))
			}
		}
		got, err := FindMarginals(t.Context(), n, network.Costs{tie, totalLean / float64(c.variables)}, Request{}, Options{NoExact: true, Precision: 0.01})
		if err != nil {
			t.Fatal(err)
		}
		want := 1 / (1 + math.Exp(-totalLean))
		if p := got.Atoms[0].Probability; math.Abs(p-want) > 0.04 || got.Method != c.method || got.Unsettled > 0 {
			t.Errorf("got %v by %v with %d unsettled, want %v by %v", p, got.Method, got.Unsettled, want, c.method)
		}
	}
}

func TestASmallHardPartGetsWhatTheOthersLeave(t *testing.T) {
	var parts []network.Part
	for _, atoms := range []int{1, 98, 1} {
		n := network.NewNetwork(sparse.NewSet())
		n.AddVariable(atoms, network.Hint{})
		parts = append(parts, network.Part{Network: n})
	}
	shares := make([][]float64, len(parts))
	err := solveWide(t.Context(), parts, []int{0, 1, 2}, &Options{}, func(_ context.Context, job int, share float64) (bool, error) {
		shares[job] = append(shares[job], share)
		return job == 0, nil
	})
	if want := [][]float64{{0.01, 1}, {0.98}, {0.01}}; err != nil || !slices.EqualFunc(shares, want, slices.Equal) {
		t.Errorf("the shares are %v, want %v: %v", shares, want, err)
	}
}
