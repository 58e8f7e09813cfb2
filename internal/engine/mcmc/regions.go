package mcmc

import (
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/network"
)

// RegionMove picks variables around a random one, whatever the state, and draws them
// exactly given the rest, at inverse temperature 1. Whether they are too wide for that
// depends only on the rest, so skipping them then leaves the distribution right.
//
// It needs to know nothing of the constraints: two rows of a matching, or the pairs
// among a few items of an order, are regions like any other.
type RegionMove struct {
	scratch exact.Scratch
	own     []float64
	cutter  *network.Cutter
	inside  []bool
}

// Apply draws a region.
func (m *RegionMove) Apply(c *Chain) {
	m.solve(c, func(solver *exact.Solver, state []network.Truth) {
		solver.Sum(&m.scratch, m.own)
		solver.Sample(&m.scratch, &c.Random, state)
	})
}

// Improve gives a region its best values.
func (m *RegionMove) Improve(c *Chain) {
	m.solve(c, func(solver *exact.Solver, state []network.Truth) { solver.Best(&m.scratch, m.own, state) })
}

// Regions have minRegion to maxRegion variables, and each doubling gets equal work.
const (
	minRegion      = 3
	maxRegion      = 512
	regionAtomCell = 64 // the cells of the tables that each atom allows
)

func (m *RegionMove) solve(c *Chain, choose func(solver *exact.Solver, state []network.Truth)) {
	size := 1 / (1.0/maxRegion + c.Random.Uniform()*(1.0/minRegion-1.0/maxRegion))
	piece := m.cut(c, m.grow(c, int(size)))
	c.Work += pieceWork + pieceLiteralWork*(piece.Atoms()+piece.Literals())
	solver := exact.New(piece.Network, c.costs, pieceCells+regionAtomCell*piece.Atoms())
	if solver == nil {
		return
	}
	c.Work += solver.Work()
	m.own = solver.Own(m.own, c.costs)
	state := make([]network.Truth, piece.Atoms())
	choose(solver, state)
	for atom, origin := range piece.Origins {
		c.set(origin, state[atom])
	}
}

// cut returns what the clauses say of the variables that grow marked, and unmarks them.
func (m *RegionMove) cut(c *Chain, variables []network.Variable) network.Part {
	n, occurrences := c.Net, c.occurrences()
	var clauses []network.Clause
	var before []network.Truth
	for _, v := range variables {
		from, to := n.AtomsOf(v)
		before = append(before, c.State[from:to]...)
		for atom := from; atom < to; atom++ {
			c.State[atom] = network.Unknown
		}
		for l := network.NewLit(from, false); l.Atom() < to; l++ {
			const occurrenceWork = 15
			c.Work += occurrenceWork * len(occurrences.Of(l))
			for _, clause := range occurrences.Of(l) {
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
		c.State[origin] = before[atom]
		m.inside[n.VariableOf(origin)] = false
	}
	return piece
}

// grow marks variables as inside, following clauses the more readily the more they
// cost, and returns them in order.
func (m *RegionMove) grow(c *Chain, size int) []network.Variable {
	const triesPerVariable = 16
	n := c.Net
	if m.cutter == nil {
		m.cutter, m.inside = network.NewCutter(n), make([]bool, n.Variables())
	}
	variables := []network.Variable{network.Variable(c.Random.Below(int(n.Variables())))}
	m.inside[variables[0]] = true
	size = min(size, int(n.Variables()))
	for try := 0; try < triesPerVariable*size && len(variables) < size; try++ {
		from, to := n.AtomsOf(variables[c.Random.Below(len(variables))])
		clauses := c.occurrences().Of(network.NewLit(from, false) + network.Lit(c.Random.Below(2*int(to-from))))
		if len(clauses) == 0 {
			continue
		}
		clause := clauses[c.Random.Below(len(clauses))]
		literals := n.Clause(clause)
		v := n.VariableOf(literals[c.Random.Below(len(literals))].Atom())
		if !m.inside[v] && c.Random.Uniform() < math.Abs(c.finite[n.Tally(clause)]) {
			variables = append(variables, v)
			m.inside[v] = true
		}
	}
	slices.Sort(variables)
	return variables
}
