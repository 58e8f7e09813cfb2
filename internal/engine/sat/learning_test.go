package sat

import (
	"math"
	"slices"
	"testing"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/random"
	"github.com/athanor/athanor/internal/sparse"
)

var allHard = network.Costs{math.Inf(1)}

func withVariables(sizes []int) *network.Network {
	n := network.NewNetwork(sparse.NewSet())
	for _, size := range sizes {
		n.AddVariable(size, network.Hint{})
	}
	return n
}

// hasLegalState is plain backtracking.
func hasLegalState(n *network.Network) (found bool) {
	p, consistent := NewProver(n, allHard, 0)
	return consistent && p.Find(make([]network.Truth, n.Atoms()), math.MaxInt) != nil
}

func TestLearningAgreesWithBacktracking(t *testing.T) {
	var outcomes [3]int
	for seed := range uint64(600) {
		r := random.New(seed, 0)
		sizes := make([]int, 10+r.Below(10))
		for v := range sizes {
			sizes[v] = []int{1, 1, 1, 3}[r.Below(4)]
		}
		n := withVariables(sizes)
		for range 3*len(sizes) + r.Below(2*len(sizes)) {
			var literals []network.Lit
			for v := r.Below(len(sizes)); len(literals) < 3-r.Below(100)/97; v = (v + 1 + r.Below(3)) % len(sizes) {
				from, _ := n.AtomsOf(network.Variable(v))
				literals = append(literals, network.NewLit(from+network.Atom(r.Below(sizes[v])), r.Below(2) == 0))
			}
			slices.Sort(literals)
			n.AddClause(0, literals...)
		}
		p, _ := NewProver(n, allHard, math.MaxInt)
		outcome := p.Solve(make([]network.Truth, n.Atoms()))
		outcomes[outcome]++
		if outcome == Found {
			if _, _, err := Settle(n, allHard, p.State); err != nil || slices.Contains(p.State, network.Unknown) {
				t.Fatalf("seed %d: the state is not legal: %v", seed, err)
			}
			continue
		}
		core := withVariables(sizes)
		for _, clause := range p.Conflict().Clauses {
			core.AddClause(0, clause.Literals...)
		}
		if hasLegalState(core) {
			t.Fatalf("seed %d: the clauses that are blamed can all hold", seed)
		}
	}
	if min(outcomes[Found], outcomes[Refuted]) < 100 || outcomes[GaveUp] > 0 {
		t.Errorf("the outcomes are %v", outcomes)
	}
}

// The first atom rules out all values of the last two, and backtracking would try every
// state of those between.
func TestLearningSkipsChoicesThatDoNotMatter(t *testing.T) {
	const atoms = 60
	n := withVariables(slices.Repeat([]int{1}, atoms))
	for values := range 4 {
		n.AddClause(0, network.NewLit(0, false), network.NewLit(atoms-2, values&1 == 0), network.NewLit(atoms-1, values&2 == 0))
	}
	p, _ := NewProver(n, allHard, 10*atoms)
	if outcome := p.Solve(make([]network.Truth, atoms)); outcome != Found || p.State[0] != network.True {
		t.Errorf("the outcome is %v, with the state %v", outcome, p.State)
	}
}
