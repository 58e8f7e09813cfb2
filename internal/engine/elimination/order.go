package elimination

import (
	"container/heap"
	"math"

	"github.com/athanor/athanor/facts"
)

// elimination is one variable's turn, with its neighbours at that time.
type elimination struct {
	variable   int32
	neighbours []int32
}

// candidates is a heap of variables, each packed below its score. Entries whose
// score has since changed are skipped when they surface.
type candidates []uint64

func (c candidates) Len() int           { return len(c) }
func (c candidates) Less(i, j int) bool { return c[i] < c[j] }
func (c candidates) Swap(i, j int)      { c[i], c[j] = c[j], c[i] }
func (c *candidates) Push(any)          {}
func (c *candidates) Pop() any          { *c = (*c)[:len(*c)-1]; return nil }

// push and pop bypass the interface values of container/heap, which allocate.
func (c *candidates) push(entry uint64) {
	*c = append(*c, entry)
	heap.Push(c, nil)
}

func (c *candidates) pop() uint64 {
	top := (*c)[0]
	heap.Pop(c)
	return top
}

// scoreUnit turns the logarithm of a table's size into an integer, so that
// scores can be raised and lowered without drift.
const scoreUnit = 64

// order eliminates first the variable that leaves the smallest table. It gives
// up as soon as the tables would pass maxCells in total.
func (g *Graph) order(maxCells int) ([]elimination, bool) {
	n := len(g.sizes)
	edges := facts.NewTable(2)
	adjacent := make([][]int32, n)
	score, weight := make([]int64, n), make([]int64, n)
	for v, size := range g.sizes {
		weight[v] = int64(math.Round(scoreUnit * math.Log2(float64(size))))
	}
	connect := func(clique []int32) {
		for i, a := range clique {
			for _, b := range clique[:i] {
				if _, isNew := edges.Add([]int32{min(a, b), max(a, b)}); isNew {
					adjacent[a], adjacent[b] = append(adjacent[a], b), append(adjacent[b], a)
					score[a] += weight[b]
					score[b] += weight[a]
				}
			}
		}
	}
	// Each edge belongs to the table of the end that goes first.
	maxEdges := float64(n) * math.Log2(2+float64(maxCells)/float64(max(n, 1)))
	for f := range g.ends {
		if g.Cells(g.Scope(f)) > float64(maxCells) || float64(edges.Len()) > 2*maxEdges {
			return nil, false
		}
		connect(g.Scope(f))
	}

	entry := func(v int32) uint64 { return uint64(min(score[v], math.MaxUint32))<<32 | uint64(v) }
	queue := make(candidates, n)
	for v := range queue {
		queue[v] = entry(int32(v))
	}
	heap.Init(&queue)
	gone := make([]bool, n)
	steps := make([]elimination, 0, n)
	for cells := 0.0; len(steps) < n; {
		top := queue.pop()
		v := int32(uint32(top))
		if gone[v] || top != entry(v) {
			continue
		}
		gone[v] = true
		neighbours := adjacent[v][:0]
		for _, u := range adjacent[v] {
			if !gone[u] {
				neighbours = append(neighbours, u)
				score[u] -= weight[v]
			}
		}
		if cells += g.Cells(neighbours) * float64(g.sizes[v]); cells > float64(maxCells) {
			return nil, false
		}
		connect(neighbours)
		for _, u := range neighbours {
			queue.push(entry(u))
		}
		steps = append(steps, elimination{v, neighbours})
	}
	return steps, true
}
