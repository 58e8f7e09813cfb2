package mcmc

import (
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/network"
)

// A gate is an atom that hard clauses make the disjunction or conjunction of earlier ones,
// as they do for each part of a nested formula. An input that decides a gate cannot
// change alone, so single flips would leave it as it is for ever.

// circuit lists the gates of a network.
type circuit struct {
	// clauseOf holds, for each gate, the clause "an input is true, or the output is false".
	clauseOf map[int32]int32
	// readers lists the gates that each atom is an input of.
	readers network.Lists
}

// findGates returns nil if there are none.
func (t *Target) findGates() *circuit {
	n := t.Net
	if !t.hasHard || n.Literals() > maxRegionLiterals {
		return nil
	}
	isHard := func(clause int32) bool { return t.costs.IsHard(n.Tally(clause)) }
	pairs := n.Occurrences(func(clause int32) bool { return len(n.Clause(clause)) == 2 && isHard(clause) })
	g := &circuit{clauseOf: map[int32]int32{}}
	var gates []int32
	for clause := range n.Clauses() {
		literals := n.Clause(clause)
		if len(literals) < 3 || !isHard(clause) {
			continue
		}
		inputs, output := literals[:len(literals)-1], literals[len(literals)-1].Not()
		isLoose := func(input network.Lit) bool {
			return !slices.ContainsFunc(pairs.Of(int32(output)), func(pair int32) bool { return n.Clause(pair)[0] == input.Not() })
		}
		from, to := n.AtomsOf(n.VariableOf(output.Atom()))
		if _, isGate := g.clauseOf[from]; !isGate && to-from == 1 && !slices.ContainsFunc(inputs, isLoose) {
			g.clauseOf[from] = clause
			gates = append(gates, from)
		}
	}
	if gates == nil {
		return nil
	}
	g.readers = network.NewLists(n.Atoms(), func(add func(key, item int32)) {
		for _, gate := range gates {
			literals := n.Clause(g.clauseOf[gate])
			for _, input := range literals[:len(literals)-1] {
				add(input.Atom(), gate)
			}
		}
	})
	return g
}

// gateMove offers each input of a gate another value, with the gates following. Gates are
// functions of the other variables, so the same offer leads back.
type gateMove struct{ flipped []int32 }

func (m *gateMove) Apply(c *Chain) {
	g := c.circuit
	for v := range c.Net.Variables() {
		from, to := c.Net.AtomsOf(v)
		atom := from + int32(c.Random.Below(int(to-from)))
		changed := []int32{atom}
		if to-from > 1 {
			changed = append(changed, c.chosen(from))
		}
		c.Work += visitWork
		_, isGate := g.clauseOf[from]
		if isGate || to-from > 1 && c.State[atom] == network.True || !slices.ContainsFunc(changed, g.isInput) {
			continue
		}
		before := c.LogWeight
		m.flipped = m.flipped[:0]
		for _, atom := range changed {
			m.flip(c, atom)
		}
		// Barker's rule, unlike Metropolis's, does not flip a free atom at every visit.
		if c.Random.Uniform()*(1+math.Exp(c.Beta*(before-c.LogWeight))) >= 1 {
			for _, atom := range m.flipped {
				c.flip(atom)
			}
		}
	}
}

func (g *circuit) isInput(atom int32) bool { return len(g.readers.Of(atom)) > 0 }

func (m *gateMove) flip(c *Chain, atom int32) {
	c.flip(atom)
	m.flipped = append(m.flipped, atom)
	for _, gate := range c.circuit.readers.Of(atom) {
		const lookUpWork = 15
		literals := c.Net.Clause(c.circuit.clauseOf[gate])
		c.Work += lookUpWork + len(literals)
		inputs, output := literals[:len(literals)-1], literals[len(literals)-1].Not()
		if output.Holds(c.State) != slices.ContainsFunc(inputs, func(l network.Lit) bool { return l.Holds(c.State) }) {
			m.flip(c, gate)
		}
	}
}
