package mcmc

import (
	"slices"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/engine/sat"
	"github.com/athanor/athanor/internal/random"
)

// maxSearchSteps is the effort of the last search for a legal state, beyond a few passes
// over the network: a few seconds.
const maxSearchSteps = 40_000_000

// LegalState returns a state that satisfies the hard clauses and blocks, and follows
// prefer where they let it. Clause learning and WalkSAT take turns with growing effort, since
// either can be lost where the other is quick. The error is a *Conflict.
func LegalState(n *network.Network, costs network.Costs, prefer []network.Truth, seed uint64) ([]network.Truth, error) {
	return legalState(n, costs, prefer, seed, maxSearchSteps)
}

func legalState(n *network.Network, costs network.Costs, prefer []network.Truth, seed uint64, maxSteps int) ([]network.Truth, error) {
	const growth = 8
	passes := 4 * (n.Atoms() + n.Literals())
	for steps := passes; ; steps *= growth {
		p, consistent := sat.NewProver(n, costs, steps+1)
		if !consistent {
			return nil, p.Conflict()
		}
		switch p.Solve(prefer) {
		case sat.Found:
			return p.State, nil
		case sat.Refuted:
			return nil, p.Conflict()
		case sat.GaveUp:
		}
		state, err := walkToLegal(n, costs, prefer, seed+uint64(steps), steps/walkProbes)
		if err == nil || steps > maxSteps/2+passes {
			return state, err
		}
	}
}

// walkToLegal runs WalkSAT, which often succeeds where clause learning is lost.
func walkToLegal(n *network.Network, costs network.Costs, prefer []network.Truth, seed uint64, steps int) ([]network.Truth, error) {
	onlyHard := make(network.Costs, len(costs))
	for tally := range costs {
		if costs.IsHard(network.Tally(tally)) {
			onlyHard[tally] = 1
		}
	}
	r := random.New(seed, 0)
	state := RandomState(n, &r, 0)
	for v := range n.Variables() {
		from, to := n.AtomsOf(v)
		if at := slices.Index(prefer[from:to], network.True); at >= 0 {
			clear(state[from:to])
			state[int(from)+at] = network.True
		}
	}
	c := NewTarget(n, onlyHard).NewChain(state, r)
	c.Walk(steps)
	var broken []network.Clause
	for clause := range n.Clauses() {
		if costs.IsHard(n.Tally(clause)) && !n.Satisfies(c.State, clause) {
			broken = append(broken, clause)
		}
	}
	if len(broken) > 0 {
		return nil, sat.NewConflict(n, broken, false)
	}
	return c.State, nil
}

// RandomState gives each block a random value, and makes other atoms true with
// some probability.
func RandomState(n *network.Network, r *random.Source, probability float64) []network.Truth {
	state := make([]network.Truth, n.Atoms())
	for v := range n.Variables() {
		if from, to := n.AtomsOf(v); to-from > 1 {
			state[int(from)+r.Below(int(to-from))] = network.True
		} else {
			state[from] = network.TruthOf(r.Uniform() < probability)
		}
	}
	return state
}
