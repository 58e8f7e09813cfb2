package elimination

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Tree eliminates a graph once. It stores messages but no larger tables and, where
// even those are many, cuts the order into segments: it keeps the messages that leave
// a segment, and computes the others again on the way back (Griewank 1992).
type Tree struct {
	graph *Graph
	steps []Step
	// For each turn: the graph's factors in its bucket, the turns whose messages it
	// receives, the turn that receives its own or else len(steps), and that message.
	own      [][]*factor
	children [][]int
	parents  []int
	messages []*factor
	// segments holds the first turn of each, and the end.
	segments []int
	scalar   float64
	stored   float64
}

// NewTree prepares an order, and takes over the factors' logarithms, one table after another.
func NewTree(g *Graph, order *Order, tables []float64) *Tree {
	n := len(order.Steps)
	t := &Tree{
		graph: g, steps: order.Steps,
		own: make([][]*factor, n), children: make([][]int, n+1), parents: make([]int, n), messages: make([]*factor, n),
	}
	turns := order.turns()
	for _, f := range g.factors(tables) {
		if len(f.scope) == 0 {
			t.scalar += f.table[0]
			continue
		}
		t.scalar += f.normalise()
		first := firstTurn(turns, f.scope)
		t.own[first] = append(t.own[first], &f)
	}
	for turn, step := range t.steps {
		// The variables that go last vary fastest, so that a message is read in order.
		slices.SortFunc(step.Neighbours, func(a, b int32) int { return int(turns[a] - turns[b]) })
		parent := firstTurn(turns, step.Neighbours)
		t.parents[turn] = parent
		t.children[parent] = append(t.children[parent], turn)
		t.messages[turn] = &factor{scope: step.Neighbours}
	}
	t.stored = math.Inf(1)
	for cells := float64(minSegment); cells == minSegment || cells < order.Cells; cells *= 2 {
		if segments, stored := t.cut(cells); stored < t.stored {
			t.segments, t.stored = segments, stored
		}
	}
	return t
}

// firstTurn returns the earliest turn of some variables, or the number of turns.
func firstTurn(turns, scope []int32) int {
	first := len(turns)
	for _, v := range scope {
		first = min(first, int(turns[v]))
	}
	return first
}

// minSegment is the size of messages, 64 MB, that is not worth computing twice.
const minSegment = 1 << 23

// cut divides the turns into segments whose messages hold about some number of cells,
// and returns the most numbers that are then stored at once.
func (t *Tree) cut(maxCells float64) (segments []int, stored float64) {
	largest, kept := 0.0, 0.0
	for from := 0; from < len(t.steps); {
		to, cells := from, 0.0
		for ; to < len(t.steps) && cells < maxCells; to++ {
			cells += t.graph.Cells(t.steps[to].Neighbours)
		}
		for turn := from; turn < to; turn++ {
			if t.parents[turn] >= to {
				kept += t.graph.Cells(t.steps[turn].Neighbours)
			}
		}
		segments = append(segments, from)
		largest = max(largest, cells)
		from = to
	}
	// The way back replaces the messages that a turn received by their beliefs, and holds both for a while.
	beliefs := largest
	for _, children := range t.children {
		cells := 0.0
		for _, child := range children {
			cells += t.graph.Cells(t.steps[child].Neighbours)
		}
		beliefs = max(beliefs, cells)
	}
	return append(segments, len(t.steps)), kept + largest + beliefs
}

// Bytes estimates the most memory that the tree will hold.
func (t *Tree) Bytes() float64 { return 8 * t.stored }

func (t *Tree) inputs(turn int) []*factor {
	inputs := slices.Clone(t.own[turn])
	for _, child := range t.children[turn] {
		inputs = append(inputs, t.messages[child])
	}
	return inputs
}

// send computes a turn's message, and returns what it took off to keep it near zero,
// since a long chain would otherwise lose digits.
func (t *Tree) send(turn int) float64 {
	p, message := t.product(turn), t.messages[turn]
	merge := mergeBySum
	if p.hasWeights {
		merge = floats.Add
	}
	message.table, message.hasWeights = p.eliminate(merge), p.hasWeights
	return message.normalise()
}

func (t *Tree) product(turn int) *product {
	inputs := t.inputs(turn)
	agree(inputs)
	return newProduct(t.graph.sizes, t.steps[turn], inputs)
}

// Sum returns the logarithm of the total weight of all assignments, which is minus
// infinity if all are forbidden. If not, one call of Marginals or Sample may follow.
func (t *Tree) Sum(ctx context.Context) (float64, error) {
	total := t.scalar
	for s, to := range t.segments[1:] {
		for turn := t.segments[s]; turn < to; turn++ {
			if err := ctx.Err(); err != nil {
				return 0, err
			}
			total += t.send(turn)
			for _, child := range t.children[turn] {
				if child >= t.segments[s] && to < len(t.steps) {
					t.messages[child].table = nil
				}
			}
		}
	}
	for _, root := range t.children[len(t.steps)] {
		t.messages[root].useWeights(false)
		total += t.messages[root].table[0]
	}
	return total, nil
}

// backward visits the turns from the last, each with the messages that it received.
func (t *Tree) backward(ctx context.Context, visit func(turn int)) error {
	for s := len(t.segments) - 2; s >= 0; s-- {
		from, to := t.segments[s], t.segments[s+1]
		for turn := from; turn < to && ctx.Err() == nil; turn++ {
			if t.messages[turn].table == nil && t.parents[turn] < to {
				t.send(turn)
			}
		}
		for turn := to - 1; turn >= from; turn-- {
			if err := ctx.Err(); err != nil {
				return err
			}
			visit(turn)
			for _, child := range t.children[turn] {
				t.messages[child].table = nil
			}
		}
	}
	return nil
}

// Marginals returns the probability of each value of each variable.
func (t *Tree) Marginals(ctx context.Context) ([][]float64, error) {
	marginals := make([][]float64, len(t.steps))
	beliefs := make([][]float64, len(t.steps))
	for _, root := range t.children[len(t.steps)] {
		beliefs[root] = []float64{1}
	}
	return marginals, t.backward(ctx, func(turn int) {
		var targets []*factor
		for _, child := range t.children[turn] {
			beliefs[child] = make([]float64, len(t.messages[child].table))
			targets = append(targets, &factor{scope: t.messages[child].scope, table: beliefs[child]})
		}
		marginals[t.steps[turn].Variable] = t.product(turn).distribute(beliefs[turn], targets)
		beliefs[turn] = nil
	})
}

// Sample fills in independent assignments, given a source of uniform numbers in [0,1).
func (t *Tree) Sample(ctx context.Context, assignments [][]int32, uniform func() float64) error {
	var logs []float64
	return t.backward(ctx, func(turn int) {
		v, inputs := t.steps[turn].Variable, t.inputs(turn)
		for _, f := range inputs {
			f.useWeights(false)
		}
		for _, assignment := range assignments {
			logs = weighValues(logs, t.graph.sizes, v, inputs, assignment)
			Normalise(logs)
			assignment[v] = int32(Pick(logs, uniform()))
		}
	})
}

// weighValues returns what some factors give each value of a variable, reusing dst.
func weighValues(dst []float64, sizes []int32, v int32, factors []*factor, assignment []int32) []float64 {
	dst = zeroed(dst, int(sizes[v]))
	for _, f := range factors {
		cell, stride := 0, 0
		for _, u := range f.scope {
			cell *= int(sizes[u])
			stride *= int(sizes[u])
			if u == v {
				stride = 1
			} else {
				cell += int(assignment[u])
			}
		}
		for value := range dst {
			dst[value] += f.table[cell+value*stride]
		}
	}
	return dst
}
