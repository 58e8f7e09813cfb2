package mcmc

import (
	"math"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/network"
)

// A transitive relation, such as "is the same record as", divides constants into
// groups. A constant changes its group only by changing many atoms at once: its
// star, which is all the atoms that pair it with another.

// ray is an atom of a star. Its key is twice the other constant's star, plus one
// if the atom points inwards and has a twin that points out.
type ray struct {
	key  int32
	atom network.Atom
}

// findStars lists the stars of the transitive relations. An atom that the evidence
// leaves in no clause of three moves well enough alone.
func (s *layout) findStars() {
	n := s.Net
	constants, pairs := facts.NewTable(2), facts.NewTable(2)
	var atoms []network.Atom
	for atom := range network.Atom(n.Atoms()) {
		h := n.Hint(n.VariableOf(atom))
		if h.From == h.To || len(s.triples.runsOf(atom)) == 0 {
			continue
		}
		from, _ := constants.Add([]int32{h.Label, h.From})
		to, _ := constants.Add([]int32{h.Label, h.To})
		if _, isNew := pairs.Add([]int32{int32(from), int32(to)}); isNew {
			atoms = append(atoms, atom)
		}
	}
	s.stars = make([][]ray, constants.Len())
	for row, atom := range atoms {
		from, to := pairs.Row(row)[0], pairs.Row(row)[1]
		s.stars[from] = append(s.stars[from], ray{2 * to, atom})
		s.stars[to] = append(s.stars[to], ray{2*from + int32(network.TruthOf(pairs.Has([]int32{to, from}))), atom})
	}
}

// starMove moves constants between groups by the Metropolis-Hastings rule.
type starMove struct {
	byKey                 []network.Truth
	before, after, likely []network.Truth
	changes               []int8 // by atom
}

// follow returns the truth of a star's atoms if it joined the group of one of its
// rays or, past the last ray, stood alone. That does not depend on the star's own state.
func (g *starMove) follow(c *Chain, star []ray, choice int, dst []network.Truth) []network.Truth {
	dst = append(dst[:0], make([]network.Truth, len(star))...)
	if choice == len(star) {
		return dst
	}
	const rayWork = 8
	c.Work += rayWork * len(star)
	leader := star[choice].key / 2
	for _, r := range c.stars[leader] {
		g.byKey[r.key] = c.State[r.atom]
	}
	for i, r := range star {
		dst[i] = g.byKey[r.key]
		if r.key/2 == leader {
			dst[i] = network.True
		}
	}
	for _, r := range c.stars[leader] {
		g.byKey[r.key] = network.False
	}
	return dst
}

// ways counts the choices that give a star some truth values.
func (g *starMove) ways(c *Chain, star []ray, truths []network.Truth) float64 {
	ways := float64(network.TruthOf(!slices.Contains(truths, network.True)))
	for choice, truth := range truths {
		if truth == network.True {
			g.likely = g.follow(c, star, choice, g.likely)
			if slices.Equal(g.likely, truths) {
				ways++
			}
		}
	}
	return ways
}

// screenMargin is the loss by the short clauses that the others may well make up for.
const screenMargin = 6

// shortGain returns what the clauses of one and two literals gain from before to after.
func (g *starMove) shortGain(c *Chain, star []ray) float64 {
	gain := 0.0
	for i, r := range star {
		change := int8(g.after[i]) - int8(g.before[i])
		if change == 0 {
			continue
		}
		field := c.gains[c.atomKinds[r.atom]]
		for _, b := range c.couplings[c.couplingStarts[r.atom]:c.couplingStarts[r.atom+1]] {
			field += c.gains[b.kind] * float64(int8(c.State[b.atom])+g.changes[b.atom])
		}
		gain += float64(change) * field
		g.changes[r.atom] = change
	}
	for _, r := range star {
		g.changes[r.atom] = 0
	}
	return gain
}

// Apply offers each constant one other group.
func (g *starMove) Apply(c *Chain) {
	if g.byKey == nil {
		g.byKey = make([]network.Truth, 2*len(c.stars))
		g.changes = make([]int8, len(c.State))
	}
	for _, star := range c.stars {
		g.before = g.before[:0]
		for _, r := range star {
			g.before = append(g.before, c.State[r.atom])
		}
		g.after = g.follow(c, star, c.Random.Below(len(star)+1), g.after)
		if slices.Equal(g.after, g.before) {
			continue
		}
		// Most offers are hopeless by the short clauses alone, and are refused before
		// any flip. The second test makes up for the first (Christen and Fox 2005).
		screen := c.Beta * g.shortGain(c, star)
		screen -= max(-screenMargin, min(screenMargin, screen))
		if screen < 0 && c.Random.Uniform() >= math.Exp(screen) {
			continue
		}
		set := func(truths []network.Truth) {
			for i, r := range star {
				c.set(r.atom, truths[i])
			}
		}
		start := c.LogWeight
		set(g.after)
		odds, u := math.Exp(c.Beta*(c.LogWeight-start)-screen), c.Random.Uniform()
		if u >= odds*float64(len(star)) || !(u*g.ways(c, star, g.after) < odds*g.ways(c, star, g.before)) {
			set(g.before)
		}
	}
}
