package inference

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/athanor/athanor/internal/engine/ground"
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
	Literals []ground.Lit
	Tally    int32
}

func (c *Conflict) Error() string {
	if c.Proved {
		return fmt.Sprintf("%d hard ground clauses contradict each other", len(c.Clauses))
	}
	return fmt.Sprintf("no state was found that satisfies %d of the hard ground clauses", len(c.Clauses))
}

func newConflict(n *ground.Network, clauses []int32, proved bool) *Conflict {
	c := &Conflict{Proved: proved}
	for _, clause := range clauses {
		c.Clauses = append(c.Clauses, Clause{slices.Clone(n.Clause(clause)), n.Tally(clause)})
	}
	return c
}

// inWhole moves a conflict from a part to the network it was cut from.
func inWhole(err error, origins []int32) error {
	c, isConflict := errors.AsType[*Conflict](err)
	if !isConflict {
		return err
	}
	for _, clause := range c.Clauses {
		for i, l := range clause.Literals {
			clause.Literals[i] = ground.NewLit(origins[l.Atom()], l.Negated())
		}
	}
	return c
}

// Why an atom has its value, if not because of a clause.
const (
	decided = -1
	byBlock = -2
)

// prover searches the states that satisfy a network's hard clauses, by unit
// propagation and backtracking (Davis, Logemann and Loveland 1962).
type prover struct {
	net         *ground.Network
	occurrences ground.Lists
	state       []ground.Truth
	reasons     []int32
	trail       []ground.Lit
	// core collects the clauses behind every dead end. If the search fails, they
	// contradict each other.
	core map[int32]bool
	// steps counts down the clauses that may still be looked at.
	steps int
}

// newProver returns a prover that has applied the hard unit clauses, and whether
// they are consistent.
func newProver(n *ground.Network, costs Costs, steps int) (*prover, bool) {
	p := &prover{
		net: n, state: slices.Repeat([]ground.Truth{ground.Unknown}, n.Atoms()), reasons: make([]int32, n.Atoms()),
		occurrences: n.Occurrences(func(clause int32) bool { return costs.IsHard(n.Tally(clause)) }),
		core:        map[int32]bool{}, steps: steps,
	}
	for clause := range n.Clauses() {
		if len(n.Clause(clause)) == 1 && costs.IsHard(n.Tally(clause)) {
			if from := len(p.trail); !p.enforce(clause) || !p.propagate(from) {
				return p, false
			}
		}
	}
	return p, true
}

func (p *prover) set(l ground.Lit, reason int32) {
	p.state[l.Atom()], p.reasons[l.Atom()] = l.Satisfying(), reason
	p.trail = append(p.trail, l)
}

func (p *prover) undo(length int) {
	for _, l := range p.trail[length:] {
		p.state[l.Atom()] = ground.Unknown
	}
	p.trail = p.trail[:length]
}

// propagate draws the consequences of the trail from a position on, and reports
// whether they are consistent.
func (p *prover) propagate(from int) bool {
	for ; from < len(p.trail); from++ {
		l := p.trail[from]
		if !p.enforceBlock(l) {
			return false
		}
		for _, clause := range p.occurrences.Of(int32(l.Not())) {
			if p.steps--; !p.enforce(clause) {
				return false
			}
		}
	}
	return true
}

func (p *prover) enforce(clause int32) bool {
	open, last := 0, ground.Lit(0)
	for _, l := range p.net.Clause(clause) {
		if p.state[l.Atom()] == ground.Unknown {
			open, last = open+1, l
		}
		if open > 1 || l.Holds(p.state) {
			return true
		}
	}
	if open == 1 {
		p.set(last, clause)
	} else {
		p.blame(clause, -1)
	}
	return open == 1
}

func (p *prover) enforceBlock(l ground.Lit) bool {
	from, to := p.net.AtomsOf(p.net.VariableOf(l.Atom()))
	if to-from == 1 || l.Negated() && p.reasons[l.Atom()] == byBlock {
		return true
	}
	var counts [3]int
	for _, truth := range p.state[from:to] {
		counts[truth]++
	}
	if counts[ground.True] > 1 || counts[ground.True]+counts[ground.Unknown] == 0 {
		p.blame(byBlock, from)
		return false
	}
	if counts[ground.True] == 1 || counts[ground.Unknown] == 1 {
		for atom := from; atom < to; atom++ {
			if p.state[atom] == ground.Unknown {
				p.set(ground.NewLit(atom, counts[ground.True] == 1), byBlock)
			}
		}
	}
	return true
}

// blame adds to the core the clauses that led to a dead end at a clause, or at
// the block of an atom.
func (p *prover) blame(reason, atom int32) {
	seen := map[int32]bool{}
	var pending []int32
	for {
		switch reason {
		case decided:
		case byBlock:
			for other, to := p.net.AtomsOf(p.net.VariableOf(atom)); other < to; other++ {
				pending = append(pending, other)
			}
		default:
			p.core[reason] = true
			for _, l := range p.net.Clause(reason) {
				pending = append(pending, l.Atom())
			}
		}
		for reason = decided; reason == decided; pending = pending[:len(pending)-1] {
			if p.steps--; len(pending) == 0 {
				return
			}
			if atom = pending[len(pending)-1]; !seen[atom] && p.state[atom] != ground.Unknown {
				seen[atom], reason = true, p.reasons[atom]
			}
		}
	}
}

func (p *prover) conflict() *Conflict {
	var clauses []int32
	for clause := range p.core {
		clauses = append(clauses, clause)
	}
	slices.Sort(clauses)
	return newConflict(p.net, clauses, true)
}

// search visits legal states, trying first for each atom the value that prefer
// gives it. It reports whether it saw them all before visit or the steps ended it.
func (p *prover) search(prefer []ground.Truth, visit func(state []ground.Truth) bool) bool {
	var decisions []int // places on the trail whose other value is still to try
	next := 0
	for p.steps > 0 {
		from := len(p.trail)
		if at := slices.Index(p.state[next:], ground.Unknown); at >= 0 {
			next += at
			decisions = append(decisions, from)
			p.set(ground.NewLit(int32(next), prefer[next] != ground.True), decided)
			if p.steps--; p.propagate(from) {
				continue
			}
		} else if !visit(p.state) {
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
func Settle(n *ground.Network, costs Costs, given []ground.Truth) ([]ground.Truth, ground.Part, error) {
	if given == nil && !costs.anyHard(n) {
		state := slices.Repeat([]ground.Truth{ground.Unknown}, n.Atoms())
		return state, n.Given(state), nil
	}
	p, consistent := newProver(n, costs, 0)
	for atom, truth := range given {
		if !consistent || truth == ground.Unknown || truth == p.state[atom] {
			continue
		}
		if p.state[atom] != ground.Unknown {
			p.blame(p.reasons[atom], int32(atom))
			return nil, ground.Part{}, p.conflict()
		}
		from := len(p.trail)
		p.set(ground.NewLit(int32(atom), truth == ground.False), decided)
		consistent = p.propagate(from)
	}
	if !consistent {
		return nil, ground.Part{}, p.conflict()
	}
	return p.state, n.Given(p.state), nil
}

// searchSteps is the effort of a search for a legal state, beyond one pass over
// the network.
const searchSteps = 20_000_000

// LegalState returns a state that satisfies the hard clauses and blocks, and
// follows prefer where they let it. The error is a *Conflict.
func LegalState(n *ground.Network, costs Costs, prefer []ground.Truth, seed uint64) ([]ground.Truth, error) {
	p, consistent := newProver(n, costs, searchSteps+2*n.Literals())
	if !consistent || p.search(prefer, func([]ground.Truth) bool { return false }) {
		return nil, p.conflict()
	}
	if !slices.Contains(p.state, ground.Unknown) && p.steps > 0 {
		return p.state, nil
	}
	// Local search often succeeds where backtracking is lost.
	onlyHard := make(Costs, len(costs))
	for tally := range costs {
		if costs.IsHard(int32(tally)) {
			onlyHard[tally] = 1
		}
	}
	r := newRandom(seed, 0)
	c := NewSampler(n, onlyHard).newChain(randomState(n, &r, 0), r)
	c.walk(searchSteps / walkProbes)
	var broken []int32
	for clause := range n.Clauses() {
		if costs.IsHard(n.Tally(clause)) && !n.Satisfies(c.state, clause) {
			broken = append(broken, clause)
		}
	}
	if len(broken) > 0 {
		return nil, newConflict(n, broken, false)
	}
	return c.state, nil
}

// randomState gives each block a random value, and makes other atoms true with
// some probability.
func randomState(n *ground.Network, r *random, probability float64) []ground.Truth {
	state := make([]ground.Truth, n.Atoms())
	for v := range n.Variables() {
		if from, to := n.AtomsOf(v); to-from > 1 {
			state[int(from)+r.below(int(to-from))] = ground.True
		} else {
			state[from] = ground.TruthOf(r.uniform() < probability)
		}
	}
	return state
}

// contradiction explains why a network has no legal state.
func contradiction(n *ground.Network, costs Costs) error {
	_, err := LegalState(n, costs, make([]ground.Truth, n.Atoms()), 0)
	return cmp.Or(err, errors.New("the weights are too large to compute with"))
}
