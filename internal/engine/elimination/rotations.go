package elimination

import (
	"math"
	"slices"

	"github.com/athanor/athanor/internal/random"
)

// rotator improves an order by simulated annealing on its tree, in which each variable
// hangs from the first of its neighbours to be eliminated. A rotation makes a variable and
// its parent change places. That changes the tables of those two alone, so a try takes a
// few dozen operations, where min-fill builds a whole order.
type rotator struct {
	graph    *Graph
	adjacent [][]int32
	nodes    []node
	// A variable is marked if marks holds the number of the present try.
	marks []int
	tries int
	spare []int32
	// work counts the variables that were read.
	work float64
}

type node struct {
	parent   int32
	children []int32
	// neighbours lists the variables above that the subtree touches, and rows counts
	// their assignments.
	neighbours []int32
	rows       float64
}

const noParent = -1

func newRotator(g *Graph, adjacent [][]int32, order *Order) *rotator {
	t := &rotator{graph: g, adjacent: adjacent, nodes: make([]node, len(adjacent)), marks: make([]int, len(adjacent))}
	turns := order.turns()
	for _, step := range order.Steps {
		n := &t.nodes[step.Variable]
		n.parent, n.neighbours, n.rows = noParent, slices.Clone(step.Neighbours), g.Cells(step.Neighbours)
		if len(step.Neighbours) > 0 {
			n.parent = order.Steps[firstTurn(turns, step.Neighbours)].Variable
			t.nodes[n.parent].children = append(t.nodes[n.parent].children, step.Variable)
		}
	}
	return t
}

// Annealing goes from where a third of the rotations that double two tables are taken, to
// where few are. Any hotter, and the tree's large-scale shape is lost.
const firstTemperature, lastTemperature = 0.7, 0.2

// anneal returns the best order that it passes within some work, if that is better than the first.
func (t *rotator) anneal(work float64, r *random.Source) (best *Order) {
	// Copying an order takes as long as a pass over the tree, so it must gain something.
	const gain = 0.95
	for least := t.cells(); t.work < work; {
		temperature := firstTemperature * math.Pow(lastTemperature/firstTemperature, t.work/work)
		for v := range t.nodes {
			t.try(int32(v), temperature, r)
		}
		if t.cells() < gain*least {
			best = t.order()
			least = best.Cells
		}
	}
	return best
}

func (t *rotator) cells() (total float64) {
	t.work += float64(1 + len(t.nodes))
	for v := range t.nodes {
		total += t.nodes[v].rows * float64(t.graph.sizes[v])
	}
	return total
}

// try judges a rotation by the ratio of the two tables, not by the total. So small tables
// stay small, and cannot later be what makes a large one larger.
func (t *rotator) try(v int32, temperature float64, r *random.Source) {
	parent := t.nodes[v].parent
	if parent == noParent {
		return
	}
	t.spare = t.appendNeighboursBelow(t.spare[:0], v)
	rows, size, parentSize := t.graph.Cells(t.spare), float64(t.graph.sizes[v]), float64(t.graph.sizes[parent])
	before := size*t.nodes[v].rows + parentSize*t.nodes[parent].rows
	after := size*t.nodes[parent].rows + parentSize*rows
	if after <= before || math.Log(after/before) < -temperature*math.Log(r.Uniform()) {
		t.rotate(v, rows)
	}
}

// appendNeighboursBelow appends the neighbours that a variable's parent would have below it.
func (t *rotator) appendNeighboursBelow(list []int32, v int32) []int32 {
	parent := t.nodes[v].parent
	t.tries++
	mark := func(variables []int32) {
		t.work += float64(len(variables))
		for _, u := range variables {
			t.marks[u] = t.tries
		}
	}
	mark(t.adjacent[parent])
	for _, child := range t.nodes[parent].children {
		if child != v {
			mark(t.nodes[child].neighbours)
		}
	}
	for _, child := range t.nodes[v].children {
		if slices.Contains(t.nodes[child].neighbours, parent) {
			mark(t.nodes[child].neighbours)
		}
	}
	const tryWork = 25
	t.work += float64(tryWork + len(t.nodes[parent].neighbours))
	for _, u := range t.nodes[parent].neighbours {
		if t.marks[u] == t.tries {
			list = append(list, u)
		}
	}
	return append(list, v)
}

// rotate puts a variable above its parent, whose new neighbours are in spare. The parent
// takes over the subtrees that touch it.
func (t *rotator) rotate(v int32, rows float64) {
	parent := t.nodes[v].parent
	rising, sinking := &t.nodes[v], &t.nodes[parent]
	rising.neighbours, sinking.neighbours, t.spare = sinking.neighbours, t.spare, rising.neighbours
	rising.rows, sinking.rows = sinking.rows, rows
	if sinking.parent != noParent {
		siblings := t.nodes[sinking.parent].children
		siblings[slices.Index(siblings, parent)] = v
	}
	rising.parent, sinking.parent = sinking.parent, v
	at := slices.Index(sinking.children, v)
	sinking.children = slices.Delete(sinking.children, at, at+1)
	kept := rising.children[:0]
	for _, child := range rising.children {
		if slices.Contains(t.nodes[child].neighbours, parent) {
			t.nodes[child].parent = parent
			sinking.children = append(sinking.children, child)
		} else {
			kept = append(kept, child)
		}
	}
	kept = append(kept, parent)
	rising.children = kept
}

// order lists each subtree whole, so that few messages wait at a time.
func (t *rotator) order() *Order {
	order := &Order{}
	var visit func(v int32)
	visit = func(v int32) {
		for _, child := range t.nodes[v].children {
			visit(child)
		}
		order.add(t.graph, Step{v, slices.Clone(t.nodes[v].neighbours)})
	}
	for v := range t.nodes {
		if t.nodes[v].parent == noParent {
			visit(int32(v))
		}
	}
	return order
}
