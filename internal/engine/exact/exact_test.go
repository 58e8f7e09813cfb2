package exact

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/random"
	"github.com/athanor/athanor/internal/sparse"
)

const hardTally = 0

// crowded joins every pair of variables, most by hard clauses, so that it is wide
// but has few legal worlds. Its first variable is a block.
func crowded(r *random.Source) (*network.Network, network.Costs) {
	const variables = 12
	n, costs := network.NewNetwork(sparse.NewSet()), network.Costs{math.Inf(1), 2*r.Uniform() - 1, 2*r.Uniform() - 1}
	n.AddVariable(3, network.Hint{})
	for range variables - 1 {
		n.AddVariable(1, network.Hint{})
	}
	for b := network.Atom(3); int(b) < n.Atoms(); b++ {
		for a := range b {
			if r.Below(3) > 0 {
				n.AddClause(hardTally, network.NewLit(a, true), network.NewLit(b, r.Below(12) > 0))
			} else {
				n.AddClause(network.Tally(1+r.Below(2)), network.NewLit(a, r.Below(2) == 0), network.NewLit(b, r.Below(2) == 0))
			}
		}
	}
	return n, costs
}

// enumeration is what going through every state gives.
type enumeration struct {
	total, best         float64
	marginals, expected []float64
}

func weigh(n *network.Network, costs network.Costs, state []network.Truth) (weight float64, falses []float64) {
	falses = make([]float64, len(costs))
	n.CountFalse(falses, state, 1)
	if falses[hardTally] > 0 || state[0]+state[1]+state[2] != 1 {
		return 0, falses
	}
	return math.Exp(-floats.Dot(falses[1:], costs[1:])), falses
}

func enumerate(n *network.Network, costs network.Costs) enumeration {
	e := enumeration{marginals: make([]float64, n.Atoms()), expected: make([]float64, len(costs))}
	state := make([]network.Truth, n.Atoms())
	for bits := range 1 << n.Atoms() {
		for atom := range state {
			state[atom] = network.Truth(bits >> atom & 1)
		}
		weight, falses := weigh(n, costs, state)
		e.total, e.best = e.total+weight, max(e.best, weight)
		floats.AddScaled(e.expected, weight, falses)
		for atom, truth := range state {
			e.marginals[atom] += weight * float64(truth)
		}
	}
	floats.Scale(1/e.total, e.marginals)
	floats.Scale(1/e.total, e.expected)
	return e
}

func TestListedWorldsMatchEnumeration(t *testing.T) {
	for seed := range uint64(20) {
		r := random.New(seed, 0)
		n, costs := crowded(&r)
		want := enumerate(n, costs)
		solver := NewList(n, costs, 1<<20)
		if solver == nil {
			t.Fatalf("seed %d: the worlds were not listed", seed)
		}
		var scratch Scratch
		own, marginals := solver.Own(nil, costs), make([]float64, n.Atoms())
		if got := solver.Sum(&scratch, own); !(math.Abs(got-math.Log(want.total)) < 1e-9) {
			t.Fatalf("seed %d: log Z is %v, want %v", seed, got, math.Log(want.total))
		}
		solver.Marginals(&scratch, marginals)
		if !floats.EqualApprox(marginals, want.marginals, 1e-9) {
			t.Errorf("seed %d: the marginals are %v, want %v", seed, marginals, want.marginals)
		}
		if got := solver.Expect(&scratch, nil); !floats.EqualApprox(got, solver.Own(nil, want.expected), 1e-9) {
			t.Errorf("seed %d: the expected counts are %v, want %v", seed, got, want.expected)
		}
		const draws = 4000
		state, drawn := make([]network.Truth, n.Atoms()), make([]float64, n.Atoms())
		for range draws {
			solver.Sample(&scratch, &r, state)
			for atom, truth := range state {
				drawn[atom] += float64(truth) / draws
			}
		}
		if floats.Distance(drawn, want.marginals, math.Inf(1)) > 0.04 {
			t.Errorf("seed %d: the draws average %v, want %v", seed, drawn, want.marginals)
		}
		isLegal := solver.Best(&scratch, own, state)
		if got, _ := weigh(n, costs, slices.Clone(state)); !isLegal || math.Abs(got/want.best-1) > 1e-9 {
			t.Errorf("seed %d: the best state weighs %v, want %v", seed, got, want.best)
		}
	}
}
