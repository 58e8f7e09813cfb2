package mcmc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/network"
)

// jump is a connected set of variables in which two modes differ. A large network has
// many, each of which changes by itself.
type jump struct {
	variables []network.Variable
	ends      [2]*mode
	// length counts the variables that tell the ends apart.
	length int
}

// findJumps joins each mode to the two heaviest, and lists the longest jumps first.
func (s *layout) findJumps(modes []*mode) []jump {
	var jumps []jump
	for i, a := range modes[:min(2, len(modes))] {
		for _, b := range modes[i+1:] {
			jumps = s.appendJumps(jumps, a, b)
		}
	}
	slices.SortStableFunc(jumps, func(a, b jump) int { return b.length - a.length })
	return jumps
}

func (s *layout) appendJumps(jumps []jump, a, b *mode) []jump {
	n := s.Net
	differs := make([]bool, n.Variables())
	for v := range n.Variables() {
		differs[v] = gap(n, a, b, v) > followerGap
	}
	parts, tied := network.NewPartition(n.Variables()), network.Variable(-1)
	for atom := range network.Atom(n.Atoms()) {
		v := n.VariableOf(atom)
		if !differs[v] {
			continue
		}
		s.eachNeighbour(atom, func(other network.Atom) {
			if differs[n.VariableOf(other)] {
				parts.Join(v, n.VariableOf(other))
			}
		})
		if s.classes.of[atom] != untied {
			if tied >= 0 {
				parts.Join(v, tied)
			}
			tied = v
		}
	}
	members := network.NewLists(len(differs), func(add func(root, member network.Variable)) {
		for v := range n.Variables() {
			add(parts.Root(v), v)
		}
	})
	for root := range n.Variables() {
		variables, length := members.Of(root), 0
		for _, v := range variables {
			length += int(network.TruthOf(gap(n, a, b, v) > modeGap))
		}
		if len(variables) > 1 && length > 0 {
			jumps = append(jumps, jump{slices.Clone(variables), [2]*mode{a, b}, length})
		}
	}
	return jumps
}

// nearer returns the end whose profile is nearer to a chain's state.
func (j *jump) nearer(c *Chain) int {
	lead := 0.0
	for _, v := range j.variables {
		from, to := c.Net.AtomsOf(v)
		for atom := from; atom < to; atom++ {
			first, second := j.ends[0].profile[atom], j.ends[1].profile[atom]
			lead += (second - first) * (2*float64(c.State[atom]) - first - second)
		}
	}
	return int(network.TruthOf(lead > 0))
}

// graft gives the variables the values that they have in a state.
func (j *jump) graft(c *Chain, state []network.Truth) {
	for _, v := range j.variables {
		from, to := c.Net.AtomsOf(v)
		for atom := from; atom < to; atom++ {
			c.set(atom, state[atom])
		}
	}
}

// sweep draws the variables in turn or, given a goal, sets them to it. It returns the
// logarithm of the chance that draws give that result.
func (j *jump) sweep(c *Chain, goal []network.Truth) float64 {
	const exponentialWork = 20
	c.Work += exponentialWork * len(j.variables)
	// Each chance is a weight over a total, both relative to the greatest weight. The totals
	// are multiplied, which spares a logarithm for each.
	const largeProduct = 1e200
	logChance, totals := 0.0, 1.0
	for _, v := range j.variables {
		var logWeight, total float64
		if from, to := c.Net.AtomsOf(v); to-from == 1 {
			logWeight, total = c.steerAtom(from, goal)
		} else {
			logWeight, total = c.steerBlock(from, to, goal)
		}
		logChance += logWeight
		totals *= total
		if totals > largeProduct {
			logChance, totals = logChance-math.Log(totals), 1
		}
	}
	return logChance - math.Log(totals)
}

func (c *Chain) steerAtom(atom network.Atom, goal []network.Truth) (logWeight, total float64) {
	field := c.Beta * c.field(atom)
	likelier, total := network.TruthOf(field > 0), 1+math.Exp(-math.Abs(field))
	truth := likelier
	if goal != nil {
		truth = goal[atom]
	} else if c.Random.Uniform()*total >= 1 {
		truth ^= 1
	}
	c.set(atom, truth)
	return -math.Abs(field) * float64(truth^likelier), total
}

func (c *Chain) steerBlock(from, to network.Atom, goal []network.Truth) (logWeight, total float64) {
	weights, total := c.conditional(from, to)
	chosen, likeliest := from, from+network.Atom(floats.MaxIdx(weights))
	if goal != nil {
		chosen += network.Atom(slices.Index(goal[from:to], network.True))
	} else {
		chosen += network.Atom(elimination.Pick(weights, c.Random.Uniform()*total))
	}
	logWeight = c.Beta * (c.field(chosen) - c.field(likeliest))
	c.choose(chosen)
	return logWeight, total
}

// jumpMove weighs modes against each other, whatever the barrier between them. It
// proposes one sweep from the other mode's state, and accepts by the Metropolis-Hastings
// rule, with the chance that a sweep from this mode's state would come back (Tjelmeland
// and Hegstad 2001; Jain and Neal 2004). The sweeps follow the present costs, so the
// modes may have been found under others.
type jumpMove struct {
	jumps []jump
	// before holds the state of the jump's variables. If isWhole is set, it holds all of the
	// chain that flips change.
	before  Chain
	isWhole bool
}

func (m *jumpMove) Apply(c *Chain) {
	for i := range m.jumps {
		// Equal modes would otherwise take strict turns.
		if c.Random.Below(4) > 0 {
			m.try(c, &m.jumps[i])
		}
	}
}

func (m *jumpMove) save(c *Chain, j *jump) {
	// Copying back is quicker than flipping back, unless the jump is a small part of the network.
	m.isWhole = j.length*(c.Size()/len(c.State)) > 2*c.copyWork()
	if m.isWhole {
		m.before.copyFrom(c)
		c.Work += 2 * c.copyWork()
		return
	}
	if m.before.State == nil {
		m.before.State = make([]network.Truth, len(c.State))
	}
	for _, v := range j.variables {
		from, to := c.Net.AtomsOf(v)
		copy(m.before.State[from:to], c.State[from:to])
	}
}

// undo returns to the state that save noted.
func (m *jumpMove) undo(c *Chain, j *jump) {
	if m.isWhole {
		c.copyFrom(&m.before)
	} else {
		j.graft(c, m.before.State)
	}
}

func (m *jumpMove) try(c *Chain, j *jump) {
	if logRatio := m.propose(c, j); c.Random.Uniform() >= math.Exp(logRatio) {
		m.undo(c, j)
	}
}

// propose makes the jump, and returns the logarithm of its acceptance ratio.
func (m *jumpMove) propose(c *Chain, j *jump) float64 {
	m.save(c, j)
	here, start := j.nearer(c), c.LogWeight
	j.graft(c, j.ends[here].state)
	back := j.sweep(c, m.before.State)
	j.graft(c, j.ends[1-here].state)
	forth := j.sweep(c, nil)
	if j.nearer(c) == here {
		return math.Inf(-1)
	}
	return c.Beta*(c.LogWeight-start) + back - forth
}

// escapeMargin is the log-odds from which a mode has no bearing on any answer.
const escapeMargin = 20

// escape leaves each mode that weighs far less in all than one state of the other.
// That is no Move, and serves only to start a chain: under hard clauses a jump may
// find no way back, and so be refused.
func (m *jumpMove) escape(c *Chain) {
	for i := range m.jumps {
		j := &m.jumps[i]
		m.save(c, j)
		here, needed := j.nearer(c), c.LogWeight+escapeMargin
		for _, v := range j.variables {
			needed += j.ends[here].entropy(c.Net, v)
		}
		j.graft(c, j.ends[1-here].state)
		if c.LogWeight < needed {
			m.undo(c, j)
		}
	}
}
