// Package exact solves a ground network without sampling: by elimination if it is
// narrow, or by listing the few worlds that its hard clauses allow.
package exact

import (
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/engine/sat"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/random"
)

// Solver solves one network without sampling, for any costs that leave the same
// clauses hard. It eliminates variables if the network is narrow, and otherwise
// lists the few worlds that its hard clauses allow. It is safe for concurrent use
// with separate Scratch.
type Solver struct {
	// Tallies lists the tallies that the network uses. Costs and counts that
	// pass through its methods are in this order.
	Tallies []network.Tally
	numbers map[network.Tally]int32

	// charges lists the cells, or else the worlds, in which clauses are false.
	charges   []charge
	forbidden []int32

	tables *Tables
	plan   *elimination.Plan
	worlds [][]network.Truth
}

type charge struct{ place, tally int32 }

// Scratch is working memory for a Solver. The zero value is ready to use.
type Scratch struct {
	solver elimination.Solver
	values []int32
	worlds []float64
}

const (
	// maxDensity is the most tables for each variable that a narrow network can have.
	maxDensity = 256
	// cellsPerAtom lets large networks be exact if that takes less than sampling would.
	cellsPerAtom = 64
	// worldEffort relates the work of listing worlds to that of a table's cell.
	worldEffort = 4
)

// New prepares a network, or returns nil if its tables would hold more than
// about maxCells numbers beyond a few for each atom, or than memory does.
func New(n *network.Network, costs network.Costs, maxCells int) *Solver {
	e, _ := NewAmong(nil, n, costs, maxCells)
	return e
}

// The memory of a cell in which a clause is false, and of a cell of the plan with its beliefs.
const bytesPerCharge, bytesPerCell = 12, 32

// NewAmong is New for one of many networks, which may share plans. Lack of memory is an error.
func NewAmong(plans *elimination.Plans, n *network.Network, costs network.Costs, maxCells int) (*Solver, error) {
	e := &Solver{numbers: map[network.Tally]int32{}}
	// A chain of large blocks needs the square of each.
	squares := 0
	for v := range n.Variables() {
		from, to := n.AtomsOf(v)
		squares += int(to-from) * int(to-from+1)
	}
	limit := min(maxCells+cellsPerAtom*n.Atoms()+n.Literals()+min(squares, 4*maxCells), math.MaxInt32/2)
	if !isDense(n) {
		e.tables = NewTables(n, limit, maxDensity)
	}
	if e.tables != nil {
		e.plan = plans.Compile(&e.tables.Graph, limit)
	}
	// Listing a few worlds can beat even tables that fit.
	effort := worldEffort * maxCells
	if e.plan != nil {
		effort = min(effort, e.plan.Work()/worldEffort)
	}
	if e.listWorlds(n, costs, effort) {
		e.tables, e.plan = nil, nil
		return e, nil
	}
	if e.plan == nil {
		return nil, nil
	}
	bytes := float64(e.tables.falseCells)*bytesPerCharge + float64(e.plan.Cells())*bytesPerCell
	if err := memory.Check(bytes, "solving %d atoms exactly", n.Atoms()); err != nil {
		return nil, err
	}
	// Counting first spares copying tens of millions of charges as they grow.
	e.charges = make([]charge, 0, e.tables.falseCells)
	e.tables.eachCell(func(cell int, tally network.Tally) {
		if tally == forbidden {
			e.forbidden = append(e.forbidden, int32(cell))
		} else {
			e.charge(cell, tally)
		}
	})
	e.numbers = nil
	return e, nil
}

// NewList is New for a network that is known to be wide. It returns nil unless some
// effort lists all the legal worlds.
func NewList(n *network.Network, costs network.Costs, effort int) *Solver {
	e := &Solver{numbers: map[network.Tally]int32{}}
	if !e.listWorlds(n, costs, effort) {
		return nil
	}
	return e
}

func (e *Solver) charge(place int, tally network.Tally) {
	number, known := e.numbers[tally]
	if !known {
		number = int32(len(e.Tallies))
		e.numbers[tally] = number
		e.Tallies = append(e.Tallies, tally)
	}
	e.charges = append(e.charges, charge{int32(place), number})
}

// minWorlds is the fewest worlds that an effort must allow for a try to be worth it.
const minWorlds = 16

func (e *Solver) listWorlds(n *network.Network, costs network.Costs, effort int) bool {
	maxWorlds := effort / (n.Atoms() + int(n.Clauses()))
	if maxWorlds < minWorlds || !costs.AnyHard(n) {
		return false
	}
	var worlds [][]network.Truth
	p, consistent := sat.NewProver(n, costs, effort)
	if consistent && !p.Search(make([]network.Truth, n.Atoms()), func(state []network.Truth) bool {
		worlds = append(worlds, slices.Clone(state))
		return len(worlds) <= maxWorlds
	}) {
		return false
	}
	e.worlds = worlds
	for place, world := range worlds {
		for clause := range n.Clauses() {
			if !n.Satisfies(world, clause) {
				e.charge(place, n.Tally(clause))
			}
		}
	}
	e.numbers = nil
	return true
}

// Work estimates the operations of one solution.
func (e *Solver) Work() int {
	const exponential = 10
	if e.plan == nil {
		return len(e.charges) + exponential*len(e.worlds)
	}
	return len(e.charges) + e.plan.Work() + exponential*e.plan.Cells()
}

// Own returns the costs of the network's own tallies, reusing dst.
func (e *Solver) Own(dst []float64, costs network.Costs) []float64 {
	dst = dst[:0]
	for _, tally := range e.Tallies {
		dst = append(dst, costs[tally])
	}
	return dst
}

// load fills in the log-weight of every cell or world.
func (e *Solver) load(s *Scratch, own []float64) {
	var logs []float64
	if e.plan != nil {
		s.solver.Load(e.plan)
		logs = s.solver.Tables()
		s.values = slices.Grow(s.values[:0], e.tables.Graph.Variables())[:e.tables.Graph.Variables()]
	} else {
		s.worlds = append(s.worlds[:0], make([]float64, len(e.worlds))...)
		logs = s.worlds
	}
	for _, c := range e.charges {
		logs[c.place] -= own[c.tally]
	}
	for _, cell := range e.forbidden {
		logs[cell] = math.Inf(-1)
	}
}

// Sum returns the logarithm of the total weight of all worlds, which is minus
// infinity if none is legal. If one is, one of Expect, Marginals and repeated
// Sample may follow with the same Scratch.
func (e *Solver) Sum(s *Scratch, own []float64) float64 {
	e.load(s, own)
	switch {
	case e.plan != nil:
		return s.solver.Sum()
	case len(e.worlds) == 0:
		return math.Inf(-1)
	}
	return elimination.Normalise(s.worlds)
}

// Expect returns the expected number of false clauses of each tally, reusing dst.
func (e *Solver) Expect(s *Scratch, dst []float64) []float64 {
	beliefs := s.worlds
	if e.plan != nil {
		s.solver.Distribute()
		beliefs = s.solver.Beliefs()
	}
	dst = append(dst[:0], make([]float64, len(e.Tallies))...)
	for _, c := range e.charges {
		dst[c.tally] += beliefs[c.place]
	}
	return dst
}

// Marginals fills in the probability of each atom.
func (e *Solver) Marginals(s *Scratch, probabilities []float64) {
	if e.plan != nil {
		s.solver.Distribute()
		e.tables.ReadMarginals(probabilities, s.solver.Marginal)
		return
	}
	clear(probabilities)
	total := 0.0
	for i, world := range e.worlds {
		total += s.worlds[i]
		for atom, truth := range world {
			probabilities[atom] += s.worlds[i] * float64(truth)
		}
	}
	for atom := range probabilities {
		probabilities[atom] /= total
	}
}

// Sample draws a world, after Sum.
func (e *Solver) Sample(s *Scratch, r *random.Source, state []network.Truth) {
	if e.plan == nil {
		copy(state, e.worlds[elimination.Pick(s.worlds, r.Uniform())])
		return
	}
	s.solver.Sample(s.values, r.Uniform)
	e.tables.ReadState(state, s.values)
}

// Best fills in a world of the greatest weight, and reports whether any is legal.
func (e *Solver) Best(s *Scratch, own []float64, state []network.Truth) bool {
	e.load(s, own)
	if e.plan != nil {
		legal := !math.IsInf(s.solver.Max(s.values), -1)
		e.tables.ReadState(state, s.values)
		return legal
	}
	if len(e.worlds) > 0 {
		copy(state, e.worlds[slices.Index(s.worlds, slices.Max(s.worlds))])
	}
	return len(e.worlds) > 0
}
