package mcmc

import (
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/engine/sat"
)

// sliceMove is one step of MC-SAT (Poon and Domingos 2006), at inverse temperature 1.
// Each clause that is as its weight likes it is held so with probability
// 1-exp(-|weight|), and the state is drawn again from those that the held clauses allow.
//
// Unlike the original, unit clauses stay soft, and each connected piece is drawn
// exactly instead of by SampleSAT, whose draws are not uniform. A piece too wide
// for that keeps its state, which leaves the distribution right.
type sliceMove struct {
	scratch exact.Scratch
	own     []float64
	drawn   []network.Truth
}

// pieceCells bounds the tables of one piece.
const pieceCells = 1 << 11

// A piece with more literals than these allow is not worth trying to eliminate.
const (
	maxPieceLiterals = 1000
	maxPieceDensity  = 12
)

// The work of preparing an exact solution: once, and for each atom or literal.
const (
	pieceWork        = 3000
	pieceLiteralWork = 200
)

func (m *sliceMove) Apply(c *Chain) {
	const literalWork = 20
	c.Work += pieceWork + literalWork*(c.Net.Atoms()+c.Net.Literals())
	held, costs := hold(c)
	// The current state satisfies the held clauses, so they cannot conflict.
	_, free, _ := sat.Settle(held, costs, nil)
	for _, piece := range free.Components() {
		if piece.Literals() > maxPieceLiterals+maxPieceDensity*piece.Atoms() {
			continue
		}
		c.Work += pieceWork + pieceLiteralWork*(piece.Atoms()+piece.Literals())
		solver := exact.New(piece.Network, costs, pieceCells)
		if solver == nil {
			continue
		}
		c.Work += solver.Work()
		m.own = solver.Own(m.own, costs)
		solver.Sum(&m.scratch, m.own)
		m.drawn = slices.Grow(m.drawn[:0], piece.Atoms())[:piece.Atoms()]
		for origins := range slices.Chunk(piece.Origins, piece.Atoms()) {
			solver.Sample(&m.scratch, &c.Random, m.drawn)
			for atom, truth := range m.drawn {
				c.set(free.Origins[origins[atom]], truth)
			}
		}
	}
}

// hold returns the unit clauses, and as hard ones those that the step holds.
func hold(c *Chain) (*network.Network, network.Costs) {
	n, held := c.Net, network.NewNetwork(c.Net.Tallies)
	for v := range n.Variables() {
		from, to := n.AtomsOf(v)
		held.AddVariable(int(to-from), n.Hint(v))
	}
	costs, hard := append(slices.Clip(c.costs), math.Inf(1)), network.Tally(len(c.costs))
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
	return held, costs
}
