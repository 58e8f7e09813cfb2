package ground

import (
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/sparse"
)

// clauseCounts gathers what each ground clause counts. Most have one count, the same as many
// others, so until retally a clause's tally is the place of its first count in a shared list.
type clauseCounts struct {
	firsts []weightCount
	// recent holds, by a weight's remainder, the place of a first count that may come again.
	recent [1 << 10]network.Tally
	// later grows by whole pages, which spares copying tens of millions of entries.
	later [][]laterCount
	added int
}

type weightCount struct {
	weight int32
	count  float64
}

type laterCount struct {
	clause network.Clause
	weight int32
	count  float64
}

const countsPerPage = 1 << 14

// first returns the tally to add a new clause with.
func (c *clauseCounts) first(count weightCount) network.Tally {
	c.added++
	at := &c.recent[int(count.weight)%len(c.recent)]
	if len(c.firsts) == 0 || c.firsts[*at] != count {
		*at = network.Tally(len(c.firsts))
		c.firsts = memory.Append(c.firsts, count)
	}
	return *at
}

// add counts a clause again.
func (c *clauseCounts) add(clause network.Clause, count weightCount) {
	c.added++
	last := len(c.later) - 1
	if last < 0 {
		c.later, last = append(c.later, nil), 0
	} else if len(c.later[last]) == countsPerPage {
		c.later, last = append(c.later, make([]laterCount, 0, countsPerPage)), last+1
	}
	c.later[last] = append(c.later[last], laterCount{clause, count.weight, count.count})
}

// stored bounds the counts that are held.
func (c *clauseCounts) stored() int { return len(c.firsts) + len(c.later)*countsPerPage }

// retally gives each clause the part of its counts that keep returns. units holds each atom's
// unit clause plus one. Their tallies are numbered first, so that those of a block lie together.
func (c *clauseCounts) retally(n *network.Network, units []network.Clause, keep func(counts sparse.Vector, literals []network.Lit) sparse.Vector) {
	laterOf := network.NewLists(int(n.Clauses()), func(add func(clause network.Clause, at int32)) {
		for page, counts := range c.later {
			for i, count := range counts {
				add(count.clause, int32(page*countsPerPage+i))
			}
		}
	})
	// alone holds the tally of the clauses that have only a first count, once keep has left one.
	alone := make([]network.Tally, len(c.firsts))
	var sum sparse.Sum
	tallyOf := func(clause network.Clause, literals []network.Lit, first network.Tally) network.Tally {
		later := laterOf.Of(clause)
		if len(later) == 0 && alone[first] != sparse.Empty {
			return alone[first]
		}
		sum.Add(c.firsts[first].weight, c.firsts[first].count)
		for _, at := range later {
			count := c.later[at/countsPerPage][at%countsPerPage]
			sum.Add(count.weight, count.count)
		}
		tally := n.AddTally(keep(sum.Take(), literals))
		if len(later) == 0 {
			alone[first] = tally
		}
		return tally
	}
	ofUnits := make([]network.Tally, len(units))
	for atom, next := range units {
		if next > 0 {
			ofUnits[atom] = tallyOf(next-1, n.Clause(next-1), n.Tally(next-1))
		}
	}
	n.Retally(func(clause network.Clause, literals []network.Lit, first network.Tally) network.Tally {
		if atom := literals[0].Atom(); len(literals) == 1 && int(atom) < len(units) && units[atom] == clause+1 {
			return ofUnits[atom]
		}
		return tallyOf(clause, literals, first)
	})
}
