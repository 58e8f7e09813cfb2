// Package network holds ground clauses over numbered atoms. It knows nothing of
// formulas or constants.
//
// A tally is a sparse vector of counts, indexed by weight. Its inner product with the
// weights is what a false clause costs. A hard clause costs positive infinity.
package network

import (
	"slices"

	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/sparse"
)

// Each of these is numbered from 0 in its network. A block of three values that follows one
// ordinary atom is variable 1, and holds atoms 1 to 3.
type (
	// Atom is an unknown ground atom.
	Atom int32
	// Variable is an ordinary atom, or a block of them.
	Variable int32
	// Clause is a ground clause.
	Clause int32
	// Tally is a row of Network.Tallies.
	Tally int32
)

// Truth is the state of an atom.
type Truth uint8

// False and True are 0 and 1, so that they can be used in arithmetic.
const (
	False Truth = iota
	True
	Unknown
)

// TruthOf converts a Boolean.
func TruthOf(value bool) Truth {
	if value {
		return True
	}
	return False
}

// Lit is an atom's number times two, plus one if it is negated: atom 3 gives 6
// and 7.
type Lit int32

// NewLit returns the literal of an atom.
func NewLit(atom Atom, negated bool) Lit { return Lit(atom<<1) | Lit(TruthOf(negated)) }

// Atom returns the literal's atom.
func (l Lit) Atom() Atom { return Atom(l >> 1) }

// Negated reports whether the literal is a negation.
func (l Lit) Negated() bool { return l&1 == 1 }

// Not returns the opposite literal.
func (l Lit) Not() Lit { return l ^ 1 }

// Satisfying returns the state of its atom that makes the literal true.
func (l Lit) Satisfying() Truth { return Truth(l&1 ^ 1) }

// Holds reports whether a state makes the literal true.
func (l Lit) Holds(state []Truth) bool { return state[l>>1] == l.Satisfying() }

// Network is a set of ground clauses over unknown atoms. A world's log-weight
// is minus the log-weights of the tallies of its false clauses.
//
// Consecutive atoms form variables: a variable of one atom is true or false, and
// in a larger one, a block, exactly one atom is true. A clause's literals are in
// order, and no two share a variable.
type Network struct {
	// Tallies is shared with the networks that this one was cut from.
	Tallies *sparse.Set
	// Broken lists the tallies of clauses that were false when it was cut.
	Broken []Tally

	atomStarts []Atom // of each variable, and the end
	hints      []Hint
	// constants bounds those of the hints.
	constants    int32
	variableOf   []Variable
	clauseStarts []int32 // of each clause in literals, and the end
	literals     []Lit
	tallies      []Tally
}

// NewNetwork returns a network without variables.
func NewNetwork(tallies *sparse.Set) *Network {
	return &Network{Tallies: tallies, atomStarts: []Atom{0}, clauseStarts: []int32{0}}
}

// Atoms returns the number of atoms.
func (n *Network) Atoms() int { return len(n.variableOf) }

// Variables returns the number of variables, as a bound to range over.
func (n *Network) Variables() Variable { return Variable(len(n.atomStarts) - 1) }

// Clauses returns the number of clauses, as a bound to range over.
func (n *Network) Clauses() Clause { return Clause(len(n.tallies)) }

// Literals returns the total length of the clauses.
func (n *Network) Literals() int { return len(n.literals) }

// AtomsOf returns the range of a variable's atoms.
func (n *Network) AtomsOf(variable Variable) (from, to Atom) {
	return n.atomStarts[variable], n.atomStarts[variable+1]
}

// VariableOf returns the variable that an atom belongs to.
func (n *Network) VariableOf(atom Atom) Variable { return n.variableOf[atom] }

// Clause returns the literals of a clause.
func (n *Network) Clause(clause Clause) []Lit {
	return n.literals[n.clauseStarts[clause]:n.clauseStarts[clause+1]]
}

// Tally returns the number of a clause's tally.
func (n *Network) Tally(clause Clause) Tally { return n.tallies[clause] }

// Counts returns the vector of a tally, which the caller must not change.
func (n *Network) Counts(tally Tally) sparse.Vector { return n.Tallies.Row(int32(tally)) }

// AddTally returns the tally of a vector of counts, storing a copy if it is new.
func (n *Network) AddTally(counts sparse.Vector) Tally { return Tally(n.Tallies.Add(counts)) }

// Satisfies reports whether a state makes some literal of a clause true.
func (n *Network) Satisfies(state []Truth, clause Clause) bool {
	for _, l := range n.Clause(clause) {
		if l.Holds(state) {
			return true
		}
	}
	return false
}

// CountFalse adds times to counts, at the tally of each clause that is false in
// a state or broken.
func (n *Network) CountFalse(counts []float64, state []Truth, times float64) {
	for clause, tally := range n.tallies {
		if !n.Satisfies(state, Clause(clause)) {
			counts[tally] += times
		}
	}
	for _, tally := range n.Broken {
		counts[tally] += times
	}
}

// Hint passes down what the formulas say of a variable. It only guides the moves of
// samplers, and has no bearing on the distribution.
type Hint struct {
	// Label is the ID of its predicate, or -1.
	Label int32
	// From and To differ if it is an atom of a relation that some formula makes
	// transitive. They are then the two constants that it pairs.
	From, To int32
}

// Hint returns a variable's hint.
func (n *Network) Hint(variable Variable) Hint { return n.hints[variable] }

// AddVariable adds a variable with the given number of atoms, and returns the first.
func (n *Network) AddVariable(atoms int, hint Hint) Atom {
	n.hints, n.constants = append(n.hints, hint), max(n.constants, hint.From+1, hint.To+1)
	first, variable := Atom(n.Atoms()), n.Variables()
	for range atoms {
		n.variableOf = memory.Append(n.variableOf, variable)
	}
	n.atomStarts = append(n.atomStarts, Atom(n.Atoms()))
	return first
}

// Reserve makes room for more clauses, which spares copying gigabytes as they arrive.
func (n *Network) Reserve(clauses, literals int) {
	n.clauseStarts, n.tallies = slices.Grow(n.clauseStarts, clauses), slices.Grow(n.tallies, clauses)
	n.literals = slices.Grow(n.literals, literals)
}

// AddClause adds a clause whose literals are in order, each of another variable.
func (n *Network) AddClause(tally Tally, literals ...Lit) {
	n.literals = append(memory.WithRoom(n.literals, len(literals)), literals...)
	n.endClause(tally)
}

func (n *Network) endClause(tally Tally) {
	n.clauseStarts = memory.Append(n.clauseStarts, int32(len(n.literals)))
	n.tallies = memory.Append(n.tallies, tally)
}

// Retally gives each clause a new tally, and drops those that get the empty one.
func (n *Network) Retally(tallyOf func(clause Clause, literals []Lit, tally Tally) Tally) {
	old := *n
	n.clauseStarts, n.literals, n.tallies = old.clauseStarts[:1], old.literals[:0], old.tallies[:0]
	for clause := range old.Clauses() {
		if tally := tallyOf(clause, old.Clause(clause), old.Tally(clause)); tally != sparse.Empty {
			n.AddClause(tally, old.Clause(clause)...)
		}
	}
}

// Append adds a separate copy of another network, and returns the number of its
// first atom.
func (n *Network) Append(other *Network) Atom {
	first := Atom(n.Atoms())
	renumber := func(tally Tally) Tally { return tally }
	if other.Tallies != n.Tallies {
		renumbered := n.Tallies.Merge(other.Tallies)
		renumber = func(tally Tally) Tally { return Tally(renumbered[tally]) }
	}
	constants := n.constants
	for v, hint := range other.hints {
		from, to := other.AtomsOf(Variable(v))
		n.AddVariable(int(to-from), Hint{hint.Label, constants + hint.From, constants + hint.To})
	}
	for clause, tally := range other.tallies {
		for _, l := range other.Clause(Clause(clause)) {
			n.literals = memory.Append(n.literals, l+NewLit(first, false))
		}
		n.endClause(renumber(tally))
	}
	return first
}

// Occurrences lists, for each Lit, the clauses that hold it and that keep accepts.
// A nil keep accepts all.
func (n *Network) Occurrences(keep func(clause Clause) bool) Lists[Lit, Clause] {
	return NewLists(2*n.Atoms(), func(add func(Lit, Clause)) {
		for clause := range n.Clauses() {
			if keep == nil || keep(clause) {
				for _, l := range n.Clause(clause) {
					add(l, clause)
				}
			}
		}
	})
}
