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
	clauseOf map[network.Atom]network.Clause
	// readers lists the gates that each atom is an input of.
	readers network.Lists[network.Atom, network.Atom]
}

// findGates returns nil if there are none.
func (t *Target) findGates() *circuit {
	n := t.Net
	if !t.hasHard || n.Literals() > maxRegionLiterals {
		return nil
	}
	isHard := func(clause network.Clause) bool { return t.costs.IsHard(n.Tally(clause)) }
	pairs := n.Occurrences(func(clause network.Clause) bool { return len(n.Clause(clause)) == 2 && isHard(clause) })
	g := &circuit{clauseOf: map[network.Atom]network.Clause{}}
	var gates []network.Atom
	for clause := range n.Clauses() {
		literals := n.Clause(clause)
		if len(literals) < 3 || !isHard(clause) {
			continue
		}
		inputs, output := literals[:len(literals)-1], literals[len(literals)-1].Not()
		isLoose := func(input network.Lit) bool {
			return !slices.ContainsFunc(pairs.Of(output), func(pair network.Clause) bool { return n.Clause(pair)[0] == input.Not() })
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
	g.readers = network.NewLists(n.Atoms(), func(add func(input, gate network.Atom)) {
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
type gateMove struct{ flipped []network.Atom }

func (m *gateMove) Apply(c *Chain) {
	g := c.circuit
	for v := range c.Net.Variables() {
		from, to := c.Net.AtomsOf(v)
		atom := from + network.Atom(c.Random.Below(int(to-from)))
		changed := []network.Atom{atom}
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

func (g *circuit) isInput(atom network.Atom) bool { return len(g.readers.Of(atom)) > 0 }

func (m *gateMove) flip(c *Chain, atom network.Atom) {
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
