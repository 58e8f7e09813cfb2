package chains

import (
	"context"
	"math"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/random"
	"github.com/athanor/athanor/internal/sparse"
)

// Mode is a state that differs from a scout's origin by one regrouping, and by the
// flips that follow from that.
type Mode struct {
	// Falses holds, for each tally, how many more of its clauses are false than in the origin.
	Falses sparse.Vector
	// changed holds the literals that are true here and false in the origin.
	changed []network.Lit
}

// Covers reports whether a state has the mode's first change and most of the others.
func (m *Mode) Covers(state []network.Truth) bool {
	if !m.changed[0].Holds(state) {
		return false
	}
	missing := 0
	for _, l := range m.changed {
		missing += int(falsity(l, state))
	}
	return 4*missing <= len(m.changed)
}

// Scout searches a network with transitive relations for the modes near one state,
// its origin. Chains may never reach these, however likely they are: a group of
// fifty loses hundreds in log-weight on the way to losing one member.
type Scout struct {
	// Modes only grows. Weights that are fitted without a mode would go back to
	// favouring it.
	Modes []*Mode

	// chain searches from the base, which is the origin after all flips that gain, so
	// that no regrouping takes credit for those. home stays at the origin.
	chain, home *Chain
	// slips lists the atoms in which the base differs from the origin.
	slips []slip
	// bySeed lists the modes by the hash of their regrouping, and shapes holds the
	// hashes of their changes.
	bySeed map[uint64][]*Mode
	shapes map[uint64]bool
	// flipped lists the flips since the base.
	flipped []int32
	// shortFields holds the base's fields from clauses of one and two literals.
	shortFields []float64
	// The rest is scratch space, and zero between uses.
	pushes, falses []float64
}

// slip is an atom, and what its flip gains at the origin.
type slip struct {
	atom int32
	gain float64
}

// NewScout returns a scout around a legal state, or nil if the network has no
// transitive relation.
func (s *Sampler) NewScout(origin []network.Truth) *Scout {
	if len(s.stars) == 0 {
		return nil
	}
	return &Scout{
		chain: s.NewChain(origin, 0), home: s.NewChain(origin, 0), bySeed: map[uint64][]*Mode{}, shapes: map[uint64]bool{},
		shortFields: make([]float64, len(origin)), pushes: make([]float64, len(origin)),
		falses: make([]float64, len(s.costs)),
	}
}

const (
	// faint is the log-odds below which a mode adds nothing to any expected count.
	faint = -20
	// novelty is by how much a regrouping must beat its known modes to count again.
	novelty = 3
	// leastChange is the fewest atoms whose change single flips may fail to find.
	leastChange = 3
)

// Search adds the modes that matter under the sampler's present costs. It returns
// the greatest log-odds among them, against the origin.
func (k *Scout) Search(ctx context.Context) (likeliest float64) {
	c, tried := k.chain, map[uint64]bool{}
	k.settleBase()
	likeliest = math.Inf(-1)
	for atoms := range c.regroupings(k.shortFields) {
		if ctx.Err() != nil {
			break
		}
		if len(atoms) < 2 {
			continue
		}
		hope, followers := k.screen(atoms)
		if hope < faint {
			continue
		}
		seed, least := hashLiterals(k.opposites(atoms)), float64(faint)
		for _, m := range k.bySeed[seed] {
			least = max(least, novelty-m.Falses.Dot(c.finite))
		}
		if hope < least || tried[seed] {
			continue
		}
		tried[seed] = true
		if k.visit(atoms, followers) > least {
			m := k.carryHome()
			logOdds, shape := -m.Falses.Dot(c.costs), hashLiterals(m.changed)
			if logOdds > least && len(m.changed) >= leastChange && !k.shapes[shape] {
				k.Modes, k.bySeed[seed], k.shapes[shape] = append(k.Modes, m), append(k.bySeed[seed], m), true
				likeliest = max(likeliest, logOdds)
			}
		}
		k.undo(0)
	}
	return likeliest
}

// carryHome makes the changes since the base in the origin instead, with the slips
// that they encourage. The base depends on the costs, so counts that were measured
// from it would be wrong under later ones.
func (k *Scout) carryHome() *Mode {
	m := &Mode{}
	follow := func(atom int32) {
		if truth := k.chain.State[atom]; k.home.State[atom] != truth {
			k.home.flip(atom)
			m.changed = append(m.changed, network.NewLit(atom, truth == network.False))
		}
	}
	for _, atom := range k.flipped {
		follow(atom)
	}
	for _, s := range k.slips {
		if k.home.gainOfFlip(s.atom) > max(0, s.gain)+leastGain {
			follow(s.atom)
		}
	}
	k.home.drift(k.falses)
	m.Falses = sparse.Drain(k.falses)
	for _, l := range m.changed {
		k.home.flip(l.Atom())
	}
	return m
}

func (k *Scout) settleBase() {
	c := k.chain
	c.MoveTo(k.home.State)
	c.refresh()
	k.home.refresh()
	k.home.trackDrift()
	for atom := range int32(len(c.State)) {
		k.improve(atom)
	}
	k.settle()
	k.flipped, k.slips = k.flipped[:0], k.slips[:0]
	for atom := range int32(len(c.State)) {
		if c.State[atom] != k.home.State[atom] {
			k.slips = append(k.slips, slip{atom, k.home.gainOfFlip(atom)})
		}
		k.shortFields[atom] = c.gains[c.atomKinds[atom]] + c.bonded(atom) + c.crowdFields[c.crowds.of[atom]]
	}
}

// screen returns a hopeful estimate of what flipping some atoms gains, by the short
// clauses alone. That includes the atoms of other predicates that would then like to flip.
func (k *Scout) screen(atoms []int32) (hope float64, followers []int32) {
	c := k.chain
	for _, atom := range atoms {
		change := -lossSigns[c.State[atom]]
		hope += change * (k.shortFields[atom] + k.pushes[atom])
		for _, b := range c.bonds[c.bondStarts[atom]:c.bondStarts[atom+1]] {
			k.pushes[b.atom] += change * c.gains[b.kind]
		}
	}
	label := c.Net.Hint(c.Net.VariableOf(atoms[0])).Label
	for _, atom := range atoms {
		for _, b := range c.bonds[c.bondStarts[atom]:c.bondStarts[atom+1]] {
			if k.pushes[b.atom] == 0 {
				continue
			}
			change := -lossSigns[c.State[b.atom]]
			gain := change*k.pushes[b.atom] + min(0, change*k.shortFields[b.atom])
			if k.pushes[b.atom] = 0; gain > 0 && c.Net.Hint(c.Net.VariableOf(b.atom)).Label != label && c.isAlone(b.atom) {
				hope, followers = hope+gain, append(followers, b.atom)
			}
		}
	}
	return hope, followers
}

// isAlone reports whether an atom is in no block.
func (s *Sampler) isAlone(atom int32) bool {
	from, to := s.Net.AtomsOf(s.Net.VariableOf(atom))
	return to-from == 1
}

// visit flips some atoms, settles, and returns the gain. Followers may be held back
// by a transitive relation of their own, so it also tries flipping them all at once.
func (k *Scout) visit(atoms, followers []int32) float64 {
	c := k.chain
	start, followed := c.LogWeight, math.Inf(-1)
	follow := func() {
		k.undo(len(atoms))
		k.flip(followers...)
		k.settle()
	}
	if k.flip(atoms...); len(followers) > 0 {
		follow()
		followed = c.LogWeight
		k.undo(len(atoms))
	}
	if k.settle(); c.LogWeight+leastGain < followed {
		follow()
	}
	return c.LogWeight - start
}

// leastGain is well above the rounding in fields, so that settling ends.
const leastGain = 1e-4

func (k *Scout) improve(atom int32) {
	if k.chain.gainOfFlip(atom) > leastGain && k.chain.isAlone(atom) {
		k.flip(atom)
	}
}

// settle makes each flip that gains, among the flipped atoms and their neighbours.
func (k *Scout) settle() {
	c := k.chain
	for next := 0; next < len(k.flipped); next++ {
		atom := k.flipped[next]
		for _, b := range c.bonds[c.bondStarts[atom]:c.bondStarts[atom+1]] {
			k.improve(b.atom)
		}
		for _, t := range c.triples[c.tripleStarts[2*atom]:c.tripleStarts[2*atom+2]] {
			k.improve(t.first.Atom())
			k.improve(t.second.Atom())
		}
		k.improve(atom)
	}
}

func (k *Scout) flip(atoms ...int32) {
	for _, atom := range atoms {
		k.chain.flip(atom)
	}
	k.flipped = append(k.flipped, atoms...)
}

// undo takes back all flips but the first few.
func (k *Scout) undo(kept int) {
	for _, atom := range k.flipped[kept:] {
		k.chain.flip(atom)
	}
	k.flipped = k.flipped[:kept]
}

// opposites returns the false literals of some atoms.
func (k *Scout) opposites(atoms []int32) []network.Lit {
	literals := make([]network.Lit, len(atoms))
	for i, atom := range atoms {
		literals[i] = network.NewLit(atom, k.chain.State[atom] == network.True)
	}
	return literals
}

// hashLiterals does not depend on their order.
func hashLiterals(literals []network.Lit) (hash uint64) {
	for _, l := range literals {
		r := random.New(uint64(l), 0)
		hash += r.Next()
	}
	return hash
}
