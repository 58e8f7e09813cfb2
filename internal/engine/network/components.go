package network

import (
	"encoding/binary"
	"slices"
)

// Part is a network cut out of a larger one.
type Part struct {
	*Network
	// Origins holds each atom's number in the larger network. For a component
	// that occurs several times it holds them for one copy after another.
	Origins []Atom
}

// Copies returns how many times the part occurs.
func (p Part) Copies() int { return len(p.Origins) / max(1, p.Atoms()) }

// Cutter cuts parts out of one network, at a cost that follows their size.
type Cutter struct {
	from       *Network
	renumbered []Atom
	part       Part
}

// NewCutter returns a cutter for a network.
func NewCutter(from *Network) *Cutter {
	return &Cutter{from: from, renumbered: make([]Atom, from.Atoms()), part: Part{Network: NewNetwork(from.Tallies)}}
}

// Cut returns what some clauses say of some variables, in ascending order, given
// the atoms that are known. Every unknown atom of the clauses must be among the
// variables, and no block may have just one. A nil state knows nothing.
//
// The result is valid until the next call.
func (c *Cutter) Cut(variables []Variable, clauses []Clause, state []Truth) Part {
	n, origins := c.part.Network, c.part.Origins[:0]
	n.atomStarts, n.hints, n.variableOf, n.Broken = n.atomStarts[:1], n.hints[:0], n.variableOf[:0], n.Broken[:0]
	n.clauseStarts, n.literals, n.tallies = n.clauseStarts[:1], n.literals[:0], n.tallies[:0]
	for _, v := range variables {
		from, to := c.from.AtomsOf(v)
		for atom := from; atom < to; atom++ {
			if state == nil || state[atom] == Unknown {
				c.renumbered[atom] = Atom(len(origins))
				origins = append(origins, atom)
			}
		}
		if len(origins) > n.Atoms() {
			n.AddVariable(len(origins)-n.Atoms(), c.from.hints[v])
		}
	}
	for _, clause := range clauses {
		if state != nil && c.from.Satisfies(state, clause) {
			continue
		}
		start := len(n.literals)
		for _, l := range c.from.Clause(clause) {
			if state == nil || state[l.Atom()] == Unknown {
				n.literals = append(n.literals, NewLit(c.renumbered[l.Atom()], l.Negated()))
			}
		}
		if len(n.literals) == start {
			n.Broken = append(n.Broken, c.from.tallies[clause])
		} else {
			n.endClause(c.from.tallies[clause])
		}
	}
	c.part.Origins = origins
	return c.part
}

// Given returns what remains of the network when some atoms are known. No block
// may be left with just one unknown atom.
func (n *Network) Given(state []Truth) Part {
	if !slices.ContainsFunc(state, func(t Truth) bool { return t != Unknown }) {
		return Part{n, UpTo(Atom(n.Atoms()))}
	}
	return NewCutter(n).Cut(UpTo(n.Variables()), UpTo(n.Clauses()), state)
}

// EachComponent visits the variables and clauses of each connected component,
// counting only the clauses listed, or all if the list is nil.
func (n *Network) EachComponent(clauses []Clause, visit func(variables []Variable, clauses []Clause)) {
	if clauses == nil {
		clauses = UpTo(n.Clauses())
	}
	parent := NewPartition(n.Variables())
	variableOf := func(l Lit) Variable { return n.variableOf[l.Atom()] }
	for _, clause := range clauses {
		literals := n.Clause(clause)
		for _, l := range literals[1:] {
			parent.Join(variableOf(literals[0]), variableOf(l))
		}
	}
	variablesOf := NewLists(len(parent), func(add func(root, member Variable)) {
		for v := range n.Variables() {
			add(parent.Root(v), v)
		}
	})
	clausesOf := NewLists(len(parent), func(add func(root Variable, clause Clause)) {
		for _, clause := range clauses {
			add(parent.Root(variableOf(n.Clause(clause)[0])), clause)
		}
	})
	for v := range n.Variables() {
		if parent[v] == v {
			visit(variablesOf.Of(v), clausesOf.Of(v))
		}
	}
}

// maxTwinLiterals is the size above which a component is not expected to occur twice.
const maxTwinLiterals = 1 << 14

// Components returns the connected components, equal ones once. None has Broken clauses.
func (n *Network) Components() []Part {
	var parts []Part
	numbers, cutter := map[string]int{}, NewCutter(n)
	var key []byte
	n.EachComponent(nil, func(variables []Variable, clauses []Clause) {
		if len(variables) == int(n.Variables()) {
			whole := *n
			whole.Broken = nil
			parts = append(parts, Part{&whole, UpTo(Atom(n.Atoms()))})
			return
		}
		literals := 0
		for _, clause := range clauses {
			literals += len(n.Clause(clause))
		}
		cutter.part.Reserve(len(clauses), literals)
		part := cutter.Cut(variables, clauses, nil)
		if literals > maxTwinLiterals {
			// A copy could take gigabytes, so the cutter gives its memory away.
			parts, cutter.part = append(parts, part), Part{Network: NewNetwork(n.Tallies)}
			return
		}
		key = part.appendKey(key[:0])
		if twin, seen := numbers[string(key)]; seen {
			parts[twin].Origins = append(parts[twin].Origins, part.Origins...)
			return
		}
		numbers[string(key)] = len(parts)
		parts = append(parts, Part{part.Clone(), slices.Clone(part.Origins)})
	})
	return parts
}

func (n *Network) appendKey(key []byte) []byte {
	key = appendList(key, n.atomStarts)
	key = appendList(key, n.clauseStarts)
	key = appendList(key, n.tallies)
	return appendList(key, n.literals)
}

func appendList[T ~int32](key []byte, list []T) []byte {
	key = binary.AppendUvarint(key, uint64(len(list)))
	for _, value := range list {
		key = binary.AppendUvarint(key, uint64(value))
	}
	return key
}

// Clone returns a copy that shares the tallies.
func (n *Network) Clone() *Network {
	return &Network{
		Tallies: n.Tallies, hints: slices.Clone(n.hints), constants: n.constants, atomStarts: slices.Clone(n.atomStarts), variableOf: slices.Clone(n.variableOf),
		clauseStarts: slices.Clone(n.clauseStarts), literals: slices.Clone(n.literals), tallies: slices.Clone(n.tallies),
	}
}
