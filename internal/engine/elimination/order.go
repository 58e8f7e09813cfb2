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
	// searchShare is the work spent on finding an order, for each cell of its tables:
	// about a fifth of the time that filling them takes.
	searchShare = 1
	// nearMiss is how far above a limit the first orders can be, with a search still able
	// to come under it. On pedigrees it has gained a factor of 2^15.
	nearMiss = 1 << 16
	// bitsPerDoubling is the most that twice the work has been seen to take off the tables' size.
	bitsPerDoubling = 5
)

// Order returns the best order that it finds, or nil if the tables of each would
// hold more than maxCells numbers. The result depends on the arguments alone.
func (g *Graph) Order(maxCells float64) *Order {
	best := g.smallestFirst(maxCells, nil)
	if maxCells <= cheapCells || best != nil && best.Cells <= cheapCells {
		return best
	}
	s := orderSearch{graph: g, maxCells: nearMiss * maxCells, goal: maxCells, random: random.New(0, 0)}
	s.keep(best)
	s.run(searchShare * maxCells)
	if s.best == nil || s.best.Cells > maxCells {
		return nil
	}
	return s.best
}

// WideOrder returns the best order that some work finds, or nil if the tables of each
// would hold more than maxCells numbers. Each seed gives another.
func (g *Graph) WideOrder(maxCells, work float64, seed uint64) *Order {
	s := orderSearch{graph: g, maxCells: maxCells, goal: maxCells, random: random.New(seed, 0)}
	s.run(work)
	return s.best
}

// orderSearch tries a sweep, which suits grids. Then randomised min-fill (Kjærulff 1990;
// Kask and others 2011) and rotations of the best order take turns, with ever more work.
type orderSearch struct {
	graph  *Graph
	random random.Source
	best   *Order
	// No order beyond maxCells is kept, and the search ends once goal is out of reach.
	maxCells, goal float64

	// filler is nil before the first run, and for a graph that is too large or dense.
	filler   *filler
	adjacent [][]int32
	tries    int
	// annealed is the work of the rotations.
	annealed float64
}

func (s *orderSearch) keep(order *Order) {
	if order != nil && (s.best == nil || order.Cells < s.best.Cells) {
		s.best, s.maxCells = order, order.Cells
	}
}

// run goes on until the work of all runs reaches a limit, or more would not pay.
func (s *orderSearch) run(maxWork float64) {
	if s.adjacent == nil {
		s.begin()
	}
	if s.filler == nil {
		return
	}
	limit := func() float64 { return min(maxWork, searchShare*s.maxCells) }
	fill := func() {
		s.keep(s.filler.order(s.maxCells, limit(), s.tries, &s.random))
		s.tries++
	}
	// The first tries show whether the goal is within reach.
	const firstTries = 3
	for s.tries < firstTries && s.spent() < limit() {
		fill()
	}
	// Annealing for fewer passes than this only heats the tree. Many short turns gain more
	// on pedigrees than a few long ones, and annealing more than min-fill.
	const leastPasses, passWork, fillShare = 300, 100, 1.0 / 6
	for s.best != nil && s.spent() < limit() && s.best.Cells < s.goal*math.Pow(limit()/s.spent(), bitsPerDoubling) {
		turn := min(s.spent(), limit()-s.spent())
		for end := s.spent() + max(1, fillShare*turn); s.spent() < end; {
			fill()
		}
		if turn >= leastPasses*passWork*float64(len(s.adjacent)) {
			s.keep(newRotator(s.graph, s.adjacent, s.best).anneal(turn, &s.random))
			s.annealed += turn
		}
	}
}

func (s *orderSearch) spent() float64 { return s.filler.work + s.annealed }

func (s *orderSearch) begin() {
	g := s.graph
	if g.Variables() == 0 {
		s.keep(&Order{})
		return
	}
	if !g.isSparse(s.maxCells) {
		return
	}
	s.adjacent = g.adjacency()
	if g.Variables() <= maxFillVariables {
		s.filler = newFiller(g, s.adjacent)
		// The sweep is slow where it is bad, so an order that cuts it short comes first.
		s.keep(s.filler.order(s.maxCells, 0, 0, &s.random))
		s.tries++
	}
	s.keep(g.smallestFirst(min(s.maxCells, maxSweepCells), sweepLevels(s.adjacent, int32(s.random.Below(g.Variables())))))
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

// sweepLevels returns each variable's distance from the end of the graph that is furthest from a start.
func sweepLevels(adjacent [][]int32, start int32) []int32 {
	levels := make([]int32, len(adjacent))
	queue := []int32{start}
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
