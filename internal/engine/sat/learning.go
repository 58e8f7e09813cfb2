package sat

import (
	"slices"

	"github.com/athanor/athanor/internal/engine/network"
)

// Outcome is how a search for one legal state ended.
type Outcome uint8

// The outcomes.
const (
	// Found says that the prover's State is legal.
	Found Outcome = iota
	// Refuted says that no state is, and Conflict then tells why.
	Refuted
	// GaveUp says that the steps ran out.
	GaveUp
)

// solver is conflict-driven clause learning (Marques-Silva and Sakallah 1999). Plain
// backtracking tries all of a pedigree's later choices before it undoes an early one.
type solver struct {
	*Prover
	// phases holds the value that each atom had last, or else its preferred one.
	phases []network.Truth
	// queue lists the atoms, those of the latest dead ends last (Ryan 2004). An entry counts only
	// at its atom's place, and none after next is unknown.
	queue  []network.Atom
	places []int
	next   int
	// decisions holds the place on the trail of each.
	decisions []int
	isSeen    []bool
}

// Solve looks for one legal state, and follows prefer where the hard clauses let it. The
// prover serves no other search afterwards.
func (p *Prover) Solve(prefer []network.Truth) Outcome {
	atoms := p.net.Atoms()
	s := &solver{Prover: p, phases: slices.Clone(prefer), places: make([]int, atoms), isSeen: make([]bool, atoms)}
	for atom := atoms - 1; atom >= 0; atom-- {
		s.promote(network.Atom(atom))
	}
	// Restarts undo early decisions that no dead end names, and grow rarer so that the search ends.
	const firstRestart, restartGrowth = 100, 1.2
	for deadEnds, restart := 0.0, float64(firstRestart); p.Steps > 0; {
		from := len(p.trail)
		if !s.decide() {
			return Found
		}
		for !p.propagate(from) {
			if len(s.decisions) == 0 {
				return Refuted
			}
			s.learn(s.analyse())
			from = len(p.trail) - 1
			deadEnds++
		}
		if deadEnds > restart {
			deadEnds, restart = 0, restart*restartGrowth
			s.jumpBack(0)
		}
	}
	return GaveUp
}

func (s *solver) promote(atom network.Atom) {
	s.next, s.places[atom] = len(s.queue), len(s.queue)
	s.queue = append(s.queue, atom)
}

// decide reports false if no atom is unknown.
func (s *solver) decide() bool {
	for ; s.next >= 0; s.next-- {
		s.Steps--
		if atom := s.queue[s.next]; s.places[atom] == s.next && s.State[atom] == network.Unknown {
			s.decisions = append(s.decisions, len(s.trail))
			s.set(network.NewLit(atom, s.phases[atom] != network.True), decided)
			return true
		}
	}
	return false
}

// jumpBack keeps only some number of decisions.
func (s *solver) jumpBack(decisions int) {
	if decisions == len(s.decisions) {
		return
	}
	length := s.decisions[decisions]
	for _, l := range s.trail[length:] {
		s.phases[l.Atom()] = l.Satisfying()
		s.next = max(s.next, s.places[l.Atom()])
	}
	s.undo(length)
	s.decisions = s.decisions[:decisions]
}

// analyse returns a clause that follows from those behind the dead end, and in which only the
// first literal became false since the last decision.
func (s *solver) analyse() []network.Lit {
	clause, pending := []network.Lit{0}, 0
	last := s.decisions[len(s.decisions)-1]
	var seen []network.Atom
	see := func(atom network.Atom) {
		if s.isSeen[atom] {
			return
		}
		s.isSeen[atom] = true
		seen = append(seen, atom)
		if int(s.positions[atom]) >= last {
			pending++
		} else {
			clause = append(clause, s.trail[s.positions[atom]].Not())
		}
	}
	s.eachCause(s.deadEnd, len(s.trail), see)
	for at := len(s.trail) - 1; pending > 0; at-- {
		atom := s.trail[at].Atom()
		if !s.isSeen[atom] {
			continue
		}
		pending--
		if pending == 0 {
			clause[0] = s.trail[at].Not()
		} else {
			s.eachCause(cause{s.reasons[atom], atom}, at, see)
		}
	}
	for _, atom := range slices.Backward(seen) {
		s.isSeen[atom] = false
		s.promote(atom)
	}
	return clause
}

// learn goes back to where a new clause forces its first literal, and sets that.
func (s *solver) learn(clause []network.Lit) {
	slices.SortFunc(clause[1:], func(a, b network.Lit) int { return int(s.positions[b.Atom()] - s.positions[a.Atom()]) })
	number, decisions := s.net.Clauses()+network.Clause(len(s.learned)), 0
	s.learned = append(s.learned, clause)
	if len(clause) > 1 {
		decisions, _ = slices.BinarySearch(s.decisions, int(s.positions[clause[1].Atom()])+1)
		if s.watchers == nil {
			s.watchers = make([][]network.Clause, 2*s.net.Atoms())
		}
		s.watchers[clause[0]] = append(s.watchers[clause[0]], number)
		s.watchers[clause[1]] = append(s.watchers[clause[1]], number)
	}
	s.jumpBack(decisions)
	s.set(clause[0], number)
}

// enforceLearned follows a literal that has become false. A learned clause is long, so it is looked
// at only when one of its first two literals is (Moskewicz and others 2001).
func (p *Prover) enforceLearned(l network.Lit) bool {
	watchers := p.watchers[l]
	for i := len(watchers) - 1; i >= 0; i-- {
		number := watchers[i]
		clause := p.clause(number)
		clause[0], clause[1] = clause[0]^clause[1]^l, l
		p.Steps--
		if clause[0].Holds(p.State) {
			continue
		}
		at := 2 + slices.IndexFunc(clause[2:], func(other network.Lit) bool { return !other.Not().Holds(p.State) })
		if at < 2 {
			if !p.enforce(number) {
				return false
			}
			continue
		}
		clause[1], clause[at] = clause[at], l
		p.watchers[clause[1]] = append(p.watchers[clause[1]], number)
		watchers[i] = watchers[len(watchers)-1]
		watchers = watchers[:len(watchers)-1]
		p.watchers[l] = watchers
	}
	return true
}
