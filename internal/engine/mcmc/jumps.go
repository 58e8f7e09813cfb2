package mcmc

import (
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/network"
)

// jump is a connected set of variables in which two modes differ. A large network has
// many, each of which changes by itself.
type jump struct {
	variables []int32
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
	parts, tied := network.NewPartition(n.Variables()), int32(-1)
	for atom := range int32(n.Atoms()) {
		v := n.VariableOf(atom)
		if !differs[v] {
			continue
		}
		s.eachNeighbour(atom, func(other int32) {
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
	members := network.NewLists(len(differs), func(add func(key, item int32)) {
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
	const logarithmWork = 30
	c.Work += logarithmWork * len(j.variables)
	logChance := 0.0
	for _, v := range j.variables {
		from, to := c.Net.AtomsOf(v)
		// The values of a plain atom are false and true, and those of a block its atoms.
		c.values = c.values[:0]
		if to-from == 1 {
			c.values = append(c.values, 0)
		}
		for atom := from; atom < to; atom++ {
			c.values = append(c.values, c.Beta*c.field(atom))
		}
		logChance -= elimination.Normalise(c.values)
		chosen := from
		switch {
		case to-from == 1 && goal == nil:
			c.set(from, network.TruthOf(c.Random.Uniform() < c.values[1]))
		case to-from == 1:
			c.set(from, goal[from])
		case goal == nil:
			chosen += int32(elimination.Pick(c.values, c.Random.Uniform()))
			c.choose(chosen)
		default:
			chosen += int32(slices.Index(goal[from:to], network.True))
			c.choose(chosen)
		}
		logChance += c.Beta * c.field(chosen) * float64(c.State[chosen])
	}
	return logChance
}

// jumpMove weighs modes against each other, whatever the barrier between them. It
// proposes one sweep from the other mode's state, and accepts by the Metropolis-Hastings
// rule, with the chance that a sweep from this mode's state would come back (Tjelmeland
// and Hegstad 2001; Jain and Neal 2004). The sweeps follow the present costs, so the
// modes may have been found under others.
type jumpMove struct {
	jumps  []jump
	before []network.Truth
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
	if m.before == nil {
		m.before = make([]network.Truth, len(c.State))
	}
	for _, v := range j.variables {
		from, to := c.Net.AtomsOf(v)
		copy(m.before[from:to], c.State[from:to])
	}
}

func (m *jumpMove) try(c *Chain, j *jump) {
	if logRatio := m.propose(c, j); c.Random.Uniform() >= math.Exp(logRatio) {
		j.graft(c, m.before)
	}
}

// propose makes the jump, and returns the logarithm of its acceptance ratio.
func (m *jumpMove) propose(c *Chain, j *jump) float64 {
	m.save(c, j)
	here, start := j.nearer(c), c.LogWeight
	j.graft(c, j.ends[here].state)
	back := j.sweep(c, m.before)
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
			j.graft(c, m.before)
		}
	}
}
