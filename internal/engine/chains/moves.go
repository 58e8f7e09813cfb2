package chains

import (
	"math"
	"math/bits"
	"slices"

	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/engine/sat"
)

// Mover makes the moves that change many variables of a chain at once. Each cuts
// out a piece of the network and solves it exactly.
type Mover struct {
	scratch exact.Scratch
	own     []float64
	drawn   []network.Truth
	cutter  *network.Cutter
	inside  []bool
}

// pieceCells bounds the tables of one piece.
const pieceCells = 1 << 11

// slice is one step of MC-SAT (Poon and Domingos 2006). Each clause that is as
// its weight likes it is held so with probability 1-exp(-|weight|), and the state
// is drawn again from those that the held clauses allow.
//
// Unlike the original, unit clauses stay soft, and each connected piece is drawn
// exactly instead of by SampleSAT, whose draws are not uniform. A piece too wide
// for that keeps its state, which leaves the distribution right.
func (m *Mover) slice(c *Chain) {
	n, held := c.Net, network.NewNetwork(c.Net.Tallies)
	for v := range n.Variables() {
		from, to := n.AtomsOf(v)
		held.AddVariable(int(to-from), n.Hint(v))
	}
	costs, hard := append(slices.Clip(c.costs), math.Inf(1)), int32(len(c.costs))
	chances := make([]float64, len(c.costs))
	for tally, cost := range c.costs {
		chances[tally] = -math.Expm1(-math.Abs(cost))
	}
	for clause := range n.Clauses() {
		literals, tally := n.Clause(clause), n.Tally(clause)
		switch {
		case len(literals) == 1:
			held.AddClause(tally, literals...)
		case c.Random.Uniform() >= chances[tally] || n.Satisfies(c.State, clause) != (costs[tally] > 0):
		case costs[tally] > 0:
			held.AddClause(hard, literals...)
		default:
			for _, l := range literals {
				held.AddClause(hard, l.Not())
			}
		}
	}
	// The current state satisfies the held clauses, so they cannot conflict.
	_, free, _ := sat.Settle(held, costs, nil)
	for _, piece := range free.Components() {
		if piece.Literals() > maxPieceLiterals+maxPieceDensity*piece.Atoms() {
			continue
		}
		exact := exact.New(piece.Network, costs, pieceCells)
		if exact == nil {
			continue
		}
		m.own = exact.Own(m.own, costs)
		exact.Sum(&m.scratch, m.own)
		m.drawn = slices.Grow(m.drawn[:0], piece.Atoms())[:piece.Atoms()]
		for origins := range slices.Chunk(piece.Origins, piece.Atoms()) {
			exact.Sample(&m.scratch, &c.Random, m.drawn)
			for atom, truth := range m.drawn {
				c.set(free.Origins[origins[atom]], truth)
			}
		}
	}
}

// A piece with more literals than these allow is not worth trying to eliminate.
const (
	maxPieceLiterals = 1000
	maxPieceDensity  = 12
)

// Region picks variables around a random one, with about 2^size states, whatever the state, and
// draws them exactly given the rest or, if greedy, gives them their best values.
// Whether they are too wide for that depends only on the rest, so skipping them
// then leaves the distribution right.
func (m *Mover) Region(c *Chain, size int, greedy bool) {
	n, occurrences := c.Net, c.occurrences()
	if m.cutter == nil {
		m.cutter, m.inside = network.NewCutter(n), make([]bool, n.Variables())
	}
	variables := m.grow(c, size)
	slices.Sort(variables)
	var clauses []int32
	var before []network.Truth
	for _, v := range variables {
		from, to := n.AtomsOf(v)
		before = append(before, c.State[from:to]...)
		for atom := from; atom < to; atom++ {
			c.State[atom] = network.Unknown
		}
		for l := network.NewLit(from, false); l.Atom() < to; l++ {
			for _, clause := range occurrences.Of(int32(l)) {
				// Each clause is taken once, for its first variable in the region.
				first := slices.IndexFunc(n.Clause(clause), func(l network.Lit) bool { return m.inside[n.VariableOf(l.Atom())] })
				if n.Clause(clause)[first] == l {
					clauses = append(clauses, clause)
				}
			}
		}
	}
	piece := m.cutter.Cut(variables, clauses, c.State)
	for atom, origin := range piece.Origins {
		c.State[origin], m.inside[n.VariableOf(origin)] = before[atom], false
	}

	exact := exact.New(piece.Network, c.finite, pieceCells)
	if exact == nil {
		return
	}
	m.own = exact.Own(m.own, c.finite)
	if greedy {
		exact.Best(&m.scratch, m.own, before)
	} else {
		exact.Sum(&m.scratch, m.own)
		exact.Sample(&m.scratch, &c.Random, before)
	}
	for atom, origin := range piece.Origins {
		c.set(origin, before[atom])
	}
}

// grow marks variables as inside, following clauses the more readily the more
// they cost.
func (m *Mover) grow(c *Chain, size int) []int32 {
	const triesPerVariable = 8
	n := c.Net
	variables := []int32{int32(c.Random.Below(int(n.Variables())))}
	m.inside[variables[0]] = true
	bitsOf := func(v int32) int {
		from, to := n.AtomsOf(v)
		return bits.Len32(uint32(max(1, to-from-1)))
	}
	for try, used := 0, bitsOf(variables[0]); try < triesPerVariable*size && used < size; try++ {
		from, to := n.AtomsOf(variables[c.Random.Below(len(variables))])
		clauses := c.occurrences().Of(int32(network.NewLit(from, false)) + int32(c.Random.Below(2*int(to-from))))
		if len(clauses) == 0 {
			continue
		}
		clause := clauses[c.Random.Below(len(clauses))]
		literals := n.Clause(clause)
		v := n.VariableOf(literals[c.Random.Below(len(literals))].Atom())
		if !m.inside[v] && c.Random.Uniform() < math.Abs(c.finite[n.Tally(clause)]) {
			variables, m.inside[v], used = append(variables, v), true, used+bitsOf(v)
		}
	}
	return variables
}
