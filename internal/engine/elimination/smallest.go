package elimination

import (
	"container/heap"
	"math"

	"github.com/athanor/athanor/facts"
)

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

// scoreBits hold the logarithm of a table's size, below the variable's level.
const scoreBits = 12

// smallestFirst eliminates first the variable that leaves the smallest table, among
// those of the lowest level if there are levels. It returns nil as soon as the tables
// would pass maxCells in total.
func (g *Graph) smallestFirst(maxCells float64, levels []int32) *Order {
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
					adjacent[a] = append(adjacent[a], b)
					adjacent[b] = append(adjacent[b], a)
					score[a] += weight[b]
					score[b] += weight[a]
				}
			}
		}
	}
	maxEdges := g.maxEdges(maxCells)
	for f := range g.ends {
		if g.Cells(g.Scope(f)) > maxCells || float64(edges.Len()) > maxEdges {
			return nil
		}
		connect(g.Scope(f))
	}

	entry := func(v int32) uint64 {
		rank := min(score[v], 1<<scoreBits-1)
		if levels != nil {
			rank += int64(levels[v]) << scoreBits
		}
		return uint64(min(rank, math.MaxUint32))<<32 | uint64(v)
	}
	queue := make(candidates, n)
	for v := range queue {
		queue[v] = entry(int32(v))
	}
	heap.Init(&queue)
	gone := make([]bool, n)
	order := &Order{Steps: make([]Step, 0, n)}
	for len(order.Steps) < n {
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
		order.add(g, Step{v, neighbours})
		if order.Cells > maxCells {
			return nil
		}
		connect(neighbours)
		for _, u := range neighbours {
			queue.push(entry(u))
		}
	}
	return order
}

// Steps returns a quick order of any size, for callers that eliminate something other
// than tables. It reports false if the tables would hold more than maxCells numbers.
func (g *Graph) Steps(maxCells int) ([]Step, bool) {
	order := g.smallestFirst(float64(maxCells), nil)
	if order == nil {
		return nil, false
	}
	return order.Steps, true
}
