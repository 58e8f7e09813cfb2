package mcmc

import (
	"math"

	"github.com/athanor/athanor/internal/engine/network"
)

// splitMove merges two groups of a transitive relation, or splits one. Constants that move
// one at a time do neither, since each would leave more behind than it gains. A split
// starts from two constants, and gives each other one a side by its unit clauses with
// those before it (Dahl 2003).
type splitMove struct {
	// sides holds 1 or 2 for the members, and 0 for other constants. placed is sides so far.
	sides, placed []int8
	members       []int32
	changes       []network.Atom
}

// Apply makes an offer for every few constants.
func (m *splitMove) Apply(c *Chain) {
	if m.sides == nil {
		m.sides, m.placed = make([]int8, len(c.stars)), make([]int8, len(c.stars))
	}
	const constantsPerOffer = 4
	offers := 1 + len(c.stars)/constantsPerOffer
	for range offers {
		a := int32(c.Random.Below(len(c.stars)))
		link := c.stars[a][c.Random.Below(len(c.stars[a]))]
		m.gather(c, a, link.key/2)
		// Large offers are passed over at random, so that all together flip each atom about once
		// at most. A split and its merge have the same members, and so the same chance.
		flips := float64(len(m.members) * len(m.members))
		isMerged := c.State[link.atom] == network.True
		if c.Random.Uniform()*flips*float64(offers) < float64(len(c.stars)*len(c.stars)) && m.areGroups(c, isMerged) {
			m.offer(c, isMerged)
		}
		for _, member := range m.members {
			m.sides[member], m.placed[member] = 0, 0
		}
	}
}

func (c *Chain) raysOf(constant int32) []ray {
	const rayWork = 3
	c.Work += rayWork * len(c.stars[constant])
	return c.stars[constant]
}

// gather lists two constants, and then in random order those that are paired with either.
func (m *splitMove) gather(c *Chain, a, b int32) {
	m.members = append(m.members[:0], a, b)
	m.sides[a], m.sides[b] = 1, 2
	for _, leader := range [2]int32{a, b} {
		for _, r := range c.raysOf(leader) {
			if other := r.key / 2; c.State[r.atom] == network.True && m.sides[other] == 0 {
				m.sides[other] = m.sides[leader]
				m.members = append(m.members, other)
				last, at := len(m.members)-1, 2+c.Random.Below(len(m.members)-2)
				m.members[last], m.members[at] = m.members[at], m.members[last]
			}
		}
	}
}

// areGroups reports whether the members are exactly one group, or their two sides are
// two, with an atom for each pair of members. Only then does the same offer lead back.
func (m *splitMove) areGroups(c *Chain, isMerged bool) bool {
	for _, member := range m.members {
		others := 0
		for _, r := range c.raysOf(member) {
			side := m.sides[r.key/2]
			if isPaired := side != 0 && (isMerged || side == m.sides[member]); c.State[r.atom] != network.TruthOf(isPaired) {
				return false
			}
			if side != 0 && r.key%2 == 0 {
				others++
			}
		}
		if others != len(m.members)-1 {
			return false
		}
	}
	return true
}

// allocate draws the members' sides or, for a merge, follows those that they have. It lists
// the atoms between the sides, and returns the logarithm of the chance of that split.
func (m *splitMove) allocate(c *Chain, isMerged bool) (logChance float64) {
	m.changes = m.changes[:0]
	for i, member := range m.members {
		if i >= 2 {
			var pulls [3]float64
			for _, r := range c.raysOf(member) {
				pulls[m.placed[r.key/2]] += c.Beta * c.gains[c.atomKinds[r.atom]]
			}
			total := logAdd(pulls[1], pulls[2])
			if isMerged {
				m.sides[member] = 2 - int8(network.TruthOf(c.Random.Uniform() < math.Exp(pulls[1]-total)))
			}
			logChance += pulls[m.sides[member]] - total
		}
		m.placed[member] = m.sides[member]
		for _, r := range c.raysOf(member) {
			if side := m.placed[r.key/2]; side != 0 && side != m.sides[member] {
				m.changes = append(m.changes, r.atom)
			}
		}
	}
	return logChance
}

// offer is judged first by the unit clauses, which spares most flips, and then by the others.
func (m *splitMove) offer(c *Chain, isMerged bool) {
	logChance, gain := m.allocate(c, isMerged), 0.0
	for _, atom := range m.changes {
		gain += c.gains[c.atomKinds[atom]]
	}
	if isMerged {
		gain, logChance = -gain, -logChance
	}
	if c.Random.Uniform() >= math.Exp(c.Beta*gain+logChance) {
		return
	}
	flipAll := func() {
		for _, atom := range m.changes {
			c.flip(atom)
		}
	}
	expected := c.LogWeight + gain
	flipAll()
	if c.Random.Uniform() >= math.Exp(c.Beta*(c.LogWeight-expected)) {
		flipAll()
	}
}
