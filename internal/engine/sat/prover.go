// Package sat draws the consequences of hard clauses, and searches the states that satisfy them.
package sat

import (
	"errors"
	"fmt"
	"slices"

	"github.com/athanor/athanor/internal/engine/network"
)

// Conflict reports hard clauses that no state was found to satisfy.
type Conflict struct {
	// Clauses are in the numbering of the network that the caller gave.
	Clauses []Clause
	// Proved is false if the search gave up, so that a state may yet exist.
	Proved bool
}

// Clause is a ground clause with its tally.
type Clause struct {
	Literals []network.Lit
	Tally    network.Tally
}

func (c *Conflict) Error() string {
	if c.Proved {
		return fmt.Sprintf("%d hard ground clauses contradict each other", len(c.Clauses))
	}
	return fmt.Sprintf("no state was found that satisfies %d of the hard ground clauses", len(c.Clauses))
}

// NewConflict blames some clauses of a network.
func NewConflict(n *network.Network, clauses []network.Clause, proved bool) *Conflict {
	c := &Conflict{Proved: proved}
	for _, clause := range clauses {
		c.Clauses = append(c.Clauses, Clause{slices.Clone(n.Clause(clause)), n.Tally(clause)})
	}
	return c
}

// InWhole moves a conflict from a part to the network it was cut from.
func InWhole(err error, origins []network.Atom) error {
	c, isConflict := errors.AsType[*Conflict](err)
	if !isConflict {
		return err
	}
	for _, clause := range c.Clauses {
		for i, l := range clause.Literals {
			clause.Literals[i] = network.NewLit(origins[l.Atom()], l.Negated())
		}
	}
	return c
}

// Why an atom has its value, if not because of a clause.
const (
	decided = -1
	byBlock = -2
)

// cause is a clause, or else byBlock and an atom of that block.
type cause struct {
	reason network.Clause
	atom   network.Atom
}

// Prover searches the states that satisfy a network's hard clauses, by unit
// propagation and backtracking (Davis, Logemann and Loveland 1962).
type Prover struct {
	net         *network.Network
	occurrences network.Lists[network.Lit, network.Clause]
	State       []network.Truth
	// For each known atom: why it has its value, and its place on the trail.
	reasons   []network.Clause
	positions []int32
	trail     []network.Lit
	deadEnd   cause
	// learned holds the clauses that follow the network's own, and watchers those of each literal.
	learned  [][]network.Lit
	watchers [][]network.Clause
	// core marks the clauses behind every dead end. If the search fails, they
	// contradict each other.
	core map[network.Clause]bool
	// Steps counts down the clauses that may still be looked at.
	Steps int
}

// NewProver returns a prover that has applied the hard unit clauses, and whether
// they are consistent.
func NewProver(n *network.Network, costs network.Costs, steps int) (*Prover, bool) {
	p := &Prover{
		net: n, State: slices.Repeat([]network.Truth{network.Unknown}, n.Atoms()),
		reasons: make([]network.Clause, n.Atoms()), positions: make([]int32, n.Atoms()),
		occurrences: n.Occurrences(func(clause network.Clause) bool { return costs.IsHard(n.Tally(clause)) }),
		core:        map[network.Clause]bool{}, Steps: steps,
	}
	for clause := range n.Clauses() {
		if len(n.Clause(clause)) == 1 && costs.IsHard(n.Tally(clause)) {
			from := len(p.trail)
			if !p.enforce(clause) || !p.propagate(from) {
				return p, false
			}
		}
	}
	return p, true
}

func (p *Prover) set(l network.Lit, reason network.Clause) {
	p.State[l.Atom()], p.reasons[l.Atom()] = l.Satisfying(), reason
	p.positions[l.Atom()] = int32(len(p.trail))
	p.trail = append(p.trail, l)
}

func (p *Prover) clause(number network.Clause) []network.Lit {
	if number >= p.net.Clauses() {
		return p.learned[number-p.net.Clauses()]
	}
	return p.net.Clause(number)
}

func (p *Prover) undo(length int) {
	for _, l := range p.trail[length:] {
		p.State[l.Atom()] = network.Unknown
	}
	p.trail = p.trail[:length]
}

// propagate draws the consequences of the trail from a position on, and reports
// whether they are consistent.
func (p *Prover) propagate(from int) bool {
	for ; from < len(p.trail); from++ {
		l := p.trail[from]
		if !p.enforceBlock(l) || p.watchers != nil && !p.enforceLearned(l.Not()) {
			return false
		}
		for _, clause := range p.occurrences.Of(l.Not()) {
			p.Steps--
			if !p.enforce(clause) {
				return false
			}
		}
	}
	return true
}

func (p *Prover) enforce(clause network.Clause) bool {
	open, last := 0, network.Lit(0)
	for _, l := range p.clause(clause) {
		if p.State[l.Atom()] == network.Unknown {
			open, last = open+1, l
		}
		if open > 1 || l.Holds(p.State) {
			return true
		}
	}
	if open == 1 {
		p.set(last, clause)
	} else {
		p.deadEnd = cause{reason: clause}
	}
	return open == 1
}

func (p *Prover) enforceBlock(l network.Lit) bool {
	from, to := p.net.AtomsOf(p.net.VariableOf(l.Atom()))
	if to-from == 1 || l.Negated() && p.reasons[l.Atom()] == byBlock {
		return true
	}
	var counts [3]int
	for _, truth := range p.State[from:to] {
		counts[truth]++
	}
	if counts[network.True] > 1 || counts[network.True]+counts[network.Unknown] == 0 {
		p.deadEnd = cause{byBlock, from}
		return false
	}
	if counts[network.True] == 1 || counts[network.Unknown] == 1 {
		for atom := from; atom < to; atom++ {
			if p.State[atom] == network.Unknown {
				p.set(network.NewLit(atom, counts[network.True] == 1), byBlock)
			}
		}
	}
	return true
}

// eachCause visits the atoms before some place on the trail through which a clause or block
// forced a value or was broken, and adds the clause to the core.
func (p *Prover) eachCause(c cause, before int, visit func(atom network.Atom)) {
	isEarlier := func(atom network.Atom) bool {
		return p.State[atom] != network.Unknown && int(p.positions[atom]) < before
	}
	switch c.reason {
	case decided:
	case byBlock:
		from, to := p.net.AtomsOf(p.net.VariableOf(c.atom))
		// True atoms explain all, and otherwise the false ones do.
		explaining := network.False
		for atom := from; atom < to; atom++ {
			if isEarlier(atom) && p.State[atom] == network.True {
				explaining = network.True
			}
		}
		for atom := from; atom < to; atom++ {
			if isEarlier(atom) && p.State[atom] == explaining {
				visit(atom)
			}
		}
		p.Steps -= int(to - from)
	default:
		p.core[c.reason] = true
		for _, l := range p.clause(c.reason) {
			if isEarlier(l.Atom()) {
				visit(l.Atom())
			}
		}
		p.Steps -= len(p.clause(c.reason))
	}
}

// Conflict blames the clauses behind a dead end that no decision led to.
func (p *Prover) Conflict() *Conflict {
	isBlamed := make([]bool, p.net.Atoms())
	blame := func(atom network.Atom) { isBlamed[atom] = true }
	p.eachCause(p.deadEnd, len(p.trail), blame)
	// What a learned clause rests on may have been forced before any decision.
	for _, clause := range p.learned {
		for _, l := range clause {
			blame(l.Atom())
		}
	}
	for at, l := range slices.Backward(p.trail) {
		if isBlamed[l.Atom()] {
			p.eachCause(cause{p.reasons[l.Atom()], l.Atom()}, at, blame)
		}
	}
	var clauses []network.Clause
	for clause := range p.core {
		if clause < p.net.Clauses() {
			clauses = append(clauses, clause)
		}
	}
	slices.Sort(clauses)
	return NewConflict(p.net, clauses, true)
}

// Search visits legal states, trying first for each atom the value that prefer
// gives it. It reports whether it saw them all before visit or the steps ended it.
func (p *Prover) Search(prefer []network.Truth, visit func(state []network.Truth) bool) bool {
	var decisions []int // places on the trail whose other value is still to try
	next := 0
	for p.Steps > 0 {
		from := len(p.trail)
		if at := slices.Index(p.State[next:], network.Unknown); at >= 0 {
			next += at
			decisions = append(decisions, from)
			p.set(network.NewLit(network.Atom(next), prefer[next] != network.True), decided)
			p.Steps--
			if p.propagate(from) {
				continue
			}
		} else if !visit(p.State) {
			return false
		}
		for consistent := false; !consistent; consistent = p.propagate(from) {
			if len(decisions) == 0 {
				return true
			}
			from, decisions = decisions[len(decisions)-1], decisions[:len(decisions)-1]
			other := p.trail[from].Not()
			p.undo(from)
			p.set(other, decided)
			next = int(other.Atom())
		}
	}
	return false
}

// Settle fixes the atoms that are given, if any, and those that the hard clauses
// and blocks then force one after another. It returns them, with the others
// unknown, and the network that remains. The error is a *Conflict.
func Settle(n *network.Network, costs network.Costs, given []network.Truth) ([]network.Truth, network.Part, error) {
	if given == nil && !costs.AnyHard(n) {
		state := slices.Repeat([]network.Truth{network.Unknown}, n.Atoms())
		return state, n.Given(state), nil
	}
	p, consistent := NewProver(n, costs, 0)
	for atom, truth := range given {
		if !consistent || truth == network.Unknown || truth == p.State[atom] {
			continue
		}
		if p.State[atom] != network.Unknown {
			p.deadEnd = cause{p.reasons[atom], network.Atom(atom)}
			return nil, network.Part{}, p.Conflict()
		}
		from := len(p.trail)
		p.set(network.NewLit(network.Atom(atom), truth == network.False), decided)
		consistent = p.propagate(from)
	}
	if !consistent {
		return nil, network.Part{}, p.Conflict()
	}
	return p.State, n.Given(p.State), nil
}

// Find returns the first legal state that Search reaches within some steps, or nil.
// It leaves the prover as it was.
func (p *Prover) Find(prefer []network.Truth, steps int) (found []network.Truth) {
	start := len(p.trail)
	p.Steps = steps
	p.Search(prefer, func(state []network.Truth) bool {
		found = slices.Clone(state)
		return false
	})
	p.undo(start)
	return found
}
