package mcmc

import (
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/network"
)

// Improvement is the least gain in log-weight that is not rounding.
const Improvement = 1e-7

const (
	// walkNoise is the share of steps that repair a clause at random.
	walkNoise = 0.2
	// walkProbes is how many clauses a step may look at on average, before the
	// walk ends for lack of clauses to repair.
	walkProbes = 64
)

// Walk is MaxWalkSAT (Kautz, Selman and Jiang 1997): it repairs one disliked
// clause after another. It ends in the best state it saw, and reports whether that
// leaves no clause disliked.
func (c *Chain) Walk(steps int) (perfect bool) {
	clauses, best := c.Net.Clauses(), c.LogWeight
	var sinceBest []network.Atom
	for probes := steps*walkProbes + int(clauses); steps > 0 && probes > 0; steps-- {
		clause, seen := network.Clause(c.Random.Below(int(clauses))), network.Clause(0)
		for ; seen < clauses && !c.finite.Dislikes(c.Net, c.State, clause); seen++ {
			clause++
			if clause == clauses {
				clause = 0
			}
		}
		if seen == clauses {
			return true
		}
		probes -= int(seen)
		for _, atom := range c.repair(clause) {
			if atom >= 0 {
				c.flip(atom)
				sinceBest = append(sinceBest, atom)
			}
		}
		if c.LogWeight > best+Improvement {
			best, sinceBest = c.LogWeight, sinceBest[:0]
		}
	}
	for _, atom := range slices.Backward(sinceBest) {
		c.flip(atom)
	}
	return false
}

// repair picks a change towards what a clause's cost likes: the atoms to flip,
// of which the second is -1 outside a block.
func (c *Chain) repair(clause network.Clause) (flips [2]network.Atom) {
	wantTrue := c.finite[c.Net.Tally(clause)] > 0
	noisy := c.Random.Uniform() < walkNoise
	best := math.Inf(-1)
	consider := func(first, second network.Atom, gain float64) {
		if noisy {
			gain = 0
		}
		gain += Improvement * c.Random.Uniform()
		if gain > best {
			best, flips = gain, [2]network.Atom{first, second}
		}
	}
	for _, l := range c.Net.Clause(clause) {
		atom := l.Atom()
		from, to := c.Net.AtomsOf(c.Net.VariableOf(atom))
		switch {
		case l.Holds(c.State) == wantTrue:
		case to-from == 1:
			consider(atom, -1, c.gainOfFlip(atom))
		case c.State[atom] == network.False:
			current := c.chosen(atom)
			consider(current, atom, c.field(atom)-c.field(current))
		default:
			for other := from; other < to; other++ {
				if other != atom {
					consider(atom, other, c.field(other)-c.field(atom))
				}
			}
		}
	}
	return flips
}
