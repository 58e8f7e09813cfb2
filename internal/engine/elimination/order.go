package elimination

import (
	"math"
	"slices"

	"github.com/athanor/athanor/internal/random"
)

// Step is one variable's turn in an elimination, with its neighbours at that time.
type Step struct {
	Variable   int32
	Neighbours []int32
}

// Order is a turn for every variable of a graph.
type Order struct {
	Steps []Step
	// Cells is the total size of the tables over each variable and its neighbours.
	Cells float64
}

func (o *Order) add(g *Graph, step Step) {
	o.Steps = append(o.Steps, step)
	o.Cells += g.Cells(step.Neighbours) * float64(g.sizes[step.Variable])
}

// turns returns the place of each variable in the order.
func (o *Order) turns() []int32 {
	turns := make([]int32, len(o.Steps))
	for turn, step := range o.Steps {
		turns[step.Variable] = int32(turn)
	}
	return turns
}

const (
	// cheapCells take less time to fill than a better order takes to find.
	cheapCells = 1 << 17
	// nearMiss is how far above a limit an order can be, with further tries still
	// likely to come under it.
	nearMiss = 1 << 7
	// searchShare is the work spent on finding an order, for each cell of its tables:
	// about a fifth of the time that filling them takes.
	searchShare = 1
)

// Order returns the best order that it finds, or nil if the tables of each would
// hold more than maxCells numbers. The result depends on the arguments alone.
func (g *Graph) Order(maxCells float64) *Order { return g.NearOrder(maxCells, 1) }

// NearOrder is Order with the same effort, but also returns one that is some times too large.
func (g *Graph) NearOrder(maxCells, times float64) *Order {
	best := g.smallestFirst(maxCells, nil)
	if maxCells <= cheapCells || best != nil && best.Cells <= cheapCells {
		return best
	}
	best = g.improve(best, nearMiss*maxCells, searchShare*maxCells)
	if best == nil || best.Cells > times*maxCells {
		return nil
	}
	return best
}

// WideOrder returns the best order that some work finds, however large its tables.
// It returns nil if that work finds none.
func (g *Graph) WideOrder(work float64) *Order { return g.improve(nil, math.MaxFloat64, work) }

// Persist searches for an order that passes a test, given one that nearly does. It spends
// up to some work, and returns the last and smallest that passed, or nil.
func (g *Graph) Persist(near *Order, work float64, passes func(order *Order) bool) (best *Order) {
	if g.Variables() > maxFillVariables {
		return nil
	}
	f := newFiller(g, g.adjacency())
	r := random.New(0, 1)
	// An order with a few more cells may need less memory.
	maxCells := 2 * near.Cells
	for try := 1; f.work < work; try++ {
		order := f.order(maxCells, work, try, &r)
		if order == nil {
			continue
		}
		if passes(order) {
			best, maxCells = order, order.Cells
			work = min(work, f.work+searchShare*order.Cells)
		}
		maxCells = min(maxCells, 2*order.Cells)
	}
	return best
}

// improve tries a sweep, which suits grids, and then randomised min-fill (Kjærulff
// 1990; Kask and others 2011), which suits most else.
func (g *Graph) improve(best *Order, maxCells, maxWork float64) *Order {
	keep := func(order *Order) {
		if order != nil && (best == nil || order.Cells < best.Cells) {
			best = order
			maxCells = order.Cells
			maxWork = min(maxWork, searchShare*maxCells)
		}
	}
	if best != nil {
		maxCells = best.Cells
		maxWork = min(maxWork, searchShare*maxCells)
	}
	if !g.isSparse(maxCells) {
		return best
	}
	adjacent := g.adjacency()
	keep(g.smallestFirst(min(maxCells, maxSweepCells), sweepLevels(adjacent)))
	if len(adjacent) > maxFillVariables {
		return best
	}
	// The first tries show whether the limit is within reach.
	const firstTries = 3
	f := newFiller(g, adjacent)
	r := random.New(0, 0)
	for try := 0; len(adjacent) > 0 && f.work < maxWork && (best != nil || try < firstTries); try++ {
		keep(f.order(maxCells, maxWork, try, &r))
	}
	return best
}

// maxSweepCells ends a sweep whose front has grown far beyond any table.
const maxSweepCells = 1 << 62

// isSparse reports whether there are so few factors that the tables might fit. Each
// edge belongs to the table of the end that goes first, and at least doubles it.
func (g *Graph) isSparse(maxCells float64) bool {
	pairs := 0
	for f := range g.ends {
		if g.Cells(g.Scope(f)) > maxCells {
			return false
		}
		if len(g.Scope(f)) == 2 {
			pairs++
		}
	}
	return float64(pairs) <= g.maxEdges(maxCells)
}

func (g *Graph) maxEdges(maxCells float64) float64 {
	n := float64(max(1, len(g.sizes)))
	return 2 * n * math.Log2(2+maxCells/n)
}

// adjacency lists the variables with which each shares a factor.
func (g *Graph) adjacency() [][]int32 {
	adjacent := make([][]int32, len(g.sizes))
	for f := range g.ends {
		for _, a := range g.Scope(f) {
			for _, b := range g.Scope(f) {
				if a != b {
					adjacent[a] = append(adjacent[a], b)
				}
			}
		}
	}
	for v, list := range adjacent {
		slices.Sort(list)
		adjacent[v] = slices.Compact(list)
	}
	return adjacent
}

// sweepLevels returns each variable's distance from a far end of the graph.
func sweepLevels(adjacent [][]int32) []int32 {
	levels := make([]int32, len(adjacent))
	queue := []int32{0}
	for range 2 {
		queue = append(queue[:0], queue[len(queue)-1])
		clear(levels)
		levels[queue[0]] = 1
		for i := 0; i < len(queue); i++ {
			for _, v := range adjacent[queue[i]] {
				if levels[v] == 0 {
					levels[v] = levels[queue[i]] + 1
					queue = append(queue, v)
				}
			}
		}
	}
	return levels
}
