package flips

import (
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/sparse"
)

// InNetwork returns, for the variables that keep accepts, the distribution of each
// given the others in a state. A value that would break a clause whose tally is
// hard is left out. The state breaks none.
func InNetwork(n *network.Network, state []network.Truth, isHard func(tally network.Tally) bool, keep func(variable network.Variable) bool) *Choices {
	choices := NewChoices(sparse.NewSet())
	// A clause is at stake for a literal if all its other literals are false.
	atStake := network.NewLists(2*n.Atoms(), func(add func(network.Lit, network.Tally)) {
		for clause := range n.Clauses() {
			literals, tally := n.Clause(clause), n.Tally(clause)
			holding, only := 0, 0
			for i, l := range literals {
				if l.Holds(state) {
					holding, only = holding+1, i
				}
			}
			if holding == 1 {
				literals = literals[only : only+1]
			}
			for _, l := range literals {
				if holding <= 1 && keep(n.VariableOf(l.Atom())) {
					add(l, tally)
				}
			}
		}
	})

	counts := choices.shortened(n, atStake.All())
	var gain sparse.Sum
	var options []int32
	for v := range n.Variables() {
		if !keep(v) {
			continue
		}
		from, to := n.AtomsOf(v)
		forced := false
		options = options[:0]
		observed := int(state[from])
		if to-from == 1 {
			options = append(options, sparse.Empty)
		}
		for atom := from; atom < to; atom++ {
			forbidden := false
			for _, l := range []network.Lit{network.NewLit(atom, false), network.NewLit(atom, true)} {
				for _, tally := range atStake.Of(l) {
					switch {
					case !isHard(tally):
						gain.AddVector(counts(tally), float64(2*int(l.Satisfying())-1))
					case l.Negated():
						forbidden = true
					default:
						forced = true
					}
				}
			}
			if to-from > 1 && state[atom] == network.True {
				observed = len(options)
			}
			if flip := gain.Take(); !forbidden {
				options = append(options, choices.Tallies.Add(flip))
			}
		}
		if !forced && len(options) > 1 {
			choices.Observe(options, observed, 1)
		}
	}
	return choices
}

// minShared is the length of a tally, and the number of its uses, from which it is worth a sum.
const minShared = 32

// shortened returns the counts of a network's tallies. One that is long and often used becomes a
// single entry for a new sum.
func (c *Choices) shortened(n *network.Network, used []network.Tally) func(network.Tally) sparse.Vector {
	uses, short := map[network.Tally]int{}, map[network.Tally]sparse.Vector{}
	for _, tally := range used {
		if n.Counts(tally).Len() < minShared {
			continue
		}
		uses[tally]++
		if uses[tally] != minShared {
			continue
		}
		if c.Sums == nil {
			c.Sums = sparse.NewSet()
		}
		short[tally] = sparse.Vector{Index: []int32{bind.FirstSum + c.Sums.Add(n.Counts(tally))}, Value: []float64{1}}
	}
	return func(tally network.Tally) sparse.Vector {
		if counts, isShort := short[tally]; isShort {
			return counts
		}
		return n.Counts(tally)
	}
}
