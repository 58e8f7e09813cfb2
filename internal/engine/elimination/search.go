package elimination

import (
	"context"
	"math"
	"slices"
)

// Search finds an assignment of the greatest weight by branch and bound. It follows
// the tree of the buckets, so that independent subtrees are solved apart and equal
// ones once (Marinescu and Dechter 2009), under bounds from mini-buckets.
//
// Each Round takes a few times the work of the last. Its larger mini-buckets give
// tighter bounds, and in the end exact ones.
type Search struct {
	// Best is the best assignment that was found, or nil.
	Best []int32
	// LogWeight is that of Best. The caller may raise it to that of an assignment
	// which it knows, and then Best changes only for a better one.
	LogWeight float64
	// Bound is a log-weight that no assignment exceeds.
	Bound float64
	// Work counts the operations so far.
	Work float64

	graph    *Graph
	factors  []factor
	order    *Order
	maxCells float64
	effort   float64
	bounds   *miniBuckets

	orders    orderSearch
	orderWork float64
}

const (
	firstMiniBucket = 1 << 7
	firstEffort     = 1 << 18
	roundGrowth     = 4
	// maxSearchCells bounds the messages of the mini-buckets, to 512 MB.
	maxSearchCells = 1 << 26
	// maxOrderWork is some tenths of a second, in which the context goes unwatched.
	maxOrderWork = 1e8
	// slack is a gain too small to be told from rounding.
	slack = 1e-9
)

// NewSearch takes the factors' logarithms, one table after another.
func NewSearch(g *Graph, tables []float64) *Search {
	return &Search{
		LogWeight: math.Inf(-1), Bound: math.Inf(1),
		graph: g, factors: g.factors(tables), maxCells: firstMiniBucket, effort: firstEffort,
		orders: orderSearch{graph: g, maxCells: math.MaxFloat64, goal: math.MaxFloat64},
	}
}

// Round searches further, for up to some work. It reports false if the graph is too
// large for any round to help.
func (s *Search) Round(ctx context.Context, maxWork float64) bool {
	effort := min(s.effort, maxWork)
	s.orderWork += min(effort/2, maxOrderWork)
	s.orders.run(s.orderWork)
	order := s.orders.best
	if order == nil {
		return false
	}
	// Whole buckets need no search, so they are taken once the next few rounds would cost as much.
	const roundsAhead = 4
	maxCells := s.maxCells
	if order.Cells <= min(roundsAhead*s.Work, maxSearchCells) {
		maxCells = order.Cells
	}
	return s.round(ctx, order, maxCells, maxWork)
}

func (s *Search) round(ctx context.Context, order *Order, maxCells, maxWork float64) bool {
	if bounds := newMiniBuckets(ctx, s.graph, order, s.factors, byMax, maxCells, maxSearchCells); bounds != nil {
		s.order, s.bounds = order, bounds
		s.maxCells *= roundGrowth
	}
	if s.bounds == nil {
		return false
	}
	s.Bound = min(s.Bound, s.bounds.bound())
	s.offer(s.bounds.decode(s.order))
	// A cell is matched, and then eliminated, in a few passes.
	const cellWork = 4
	effort := min(maxWork, max(s.effort, cellWork*s.bounds.cells))
	s.Work += 2*effort + cellWork*s.bounds.cells
	s.effort = 2 * effort
	if s.Bound > s.LogWeight+slack {
		s.branch(ctx, effort)
	}
	return true
}

func (s *Search) offer(assignment []int32) {
	logWeight := 0.0
	for i := range s.factors {
		logWeight += s.factors[i].at(s.graph.sizes, assignment)
	}
	if logWeight > s.LogWeight {
		s.Best, s.LogWeight = assignment, logWeight
	}
}

func (s *Search) branch(ctx context.Context, effort float64) {
	b := newBrancher(ctx, s.bounds, s.order, effort)
	root := len(s.order.Steps)
	fixed := s.bounds.total(s.bounds.own[root], nil)
	_, found := b.solveChildren(root, s.bounds.total(s.bounds.received[root], nil), s.LogWeight-fixed)
	if found != nil {
		b.read(root, found)
		s.offer(b.assignment)
	}
	if b.effort > 0 {
		s.Bound = s.LogWeight
	}
}

// brancher is one depth-first search.
type brancher struct {
	*miniBuckets
	ctx        context.Context
	steps      []Step
	subtrees   []subtree
	assignment []int32
	// effort counts down the work that is left. At 0, bounds no longer hold.
	effort   float64
	visits   int
	memories int
}

// subtree is a turn, with all those whose messages reach it.
type subtree struct {
	// children starts with the one that the most messages leave.
	children []int
	// leaving lists the messages that go from the subtree to later turns. With those
	// without variables, in constant, they bound its log-weight.
	leaving  []*factor
	constant float64
	// memory is nil where no assignment of the neighbours can come up twice.
	memory map[uint64]result
	work   float64
	// own and rest hold, for each value, the bucket's log-weight and the children's bound.
	own, rest []float64
}

// result is the best log-weight of a subtree or, without a solution, a bound on it.
type result struct {
	logWeight float64
	solution  *solution
}

type solution struct {
	value    int32
	children []*solution
}

// maxMemories bounds the remembered results, to about 300 MB.
const maxMemories = 1 << 22

func newBrancher(ctx context.Context, m *miniBuckets, order *Order, effort float64) *brancher {
	n := len(order.Steps)
	b := &brancher{miniBuckets: m, ctx: ctx, steps: order.Steps, subtrees: make([]subtree, n+1), assignment: make([]int32, n), effort: effort}
	for turn, step := range order.Steps {
		t, parent := &b.subtrees[turn], firstTurn(m.turns, step.Neighbours)
		const visitWork = 100
		t.work = visitWork
		for _, f := range slices.Concat(m.own[turn], m.received[turn], m.sent[turn]) {
			t.work += float64(4 + 2*len(f.scope))
		}
		for _, message := range m.sent[turn] {
			if len(message.scope) == 0 {
				t.constant += message.table[0]
			} else {
				t.leaving = append(t.leaving, message)
			}
		}
		above := &b.subtrees[parent]
		above.constant += t.constant
		for _, message := range t.leaving {
			if firstTurn(m.turns, message.scope) != parent {
				above.leaving = append(above.leaving, message)
			}
		}
		above.children = append(above.children, turn)
		if last := len(above.children) - 1; len(t.leaving) > len(b.subtrees[above.children[0]].leaving) {
			above.children[0], above.children[last] = turn, above.children[0]
		}
		if parent < n && len(step.Neighbours) <= len(order.Steps[parent].Neighbours) && m.graph.Cells(step.Neighbours) < 1<<63 {
			t.memory = map[uint64]result{}
		}
	}
	return b
}

// solve returns a subtree's best solution, given the values of later turns, if that
// exceeds a floor. The bound is that of its leaving messages.
func (b *brancher) solve(turn int, bound, floor float64) result {
	t, step := &b.subtrees[turn], b.steps[turn]
	if t.memory == nil {
		return b.branch(turn, bound, floor)
	}
	key := uint64(0)
	for _, v := range step.Neighbours {
		key = key*uint64(b.graph.sizes[v]) + uint64(b.assignment[v])
	}
	known, isKnown := t.memory[key]
	switch {
	case isKnown && known.logWeight <= floor+slack:
		return result{logWeight: known.logWeight}
	case known.solution != nil:
		return known
	}
	found := b.branch(turn, bound, floor)
	if b.memories < maxMemories {
		t.memory[key] = found
		b.memories++
	}
	return found
}

func (b *brancher) branch(turn int, bound, floor float64) result {
	t, v := &b.subtrees[turn], b.steps[turn].Variable
	const visitsPerCheck = 1 << 12
	b.effort -= t.work
	b.visits++
	if b.visits%visitsPerCheck == 0 && b.ctx.Err() != nil {
		b.effort = 0
	}
	passing := bound - b.total(b.sent[turn], b.assignment)
	t.own = weighValues(t.own, b.graph.sizes, v, b.own[turn], b.assignment)
	t.rest = weighValues(t.rest, b.graph.sizes, v, b.received[turn], b.assignment)
	best := result{logWeight: math.Inf(-1)}
	for b.effort > 0 {
		value := 0
		for other := range t.own {
			if t.own[other]+t.rest[other] > t.own[value]+t.rest[value] {
				value = other
			}
		}
		own, rest := t.own[value], t.rest[value]+passing
		t.own[value] = math.Inf(-1)
		if own+rest <= floor+slack {
			if best.solution == nil {
				best.logWeight = max(best.logWeight, own+rest)
			}
			break
		}
		b.assignment[v] = int32(value)
		logWeight, found := b.solveChildren(turn, rest, floor-own)
		if found != nil {
			found.value = int32(value)
			floor = own + logWeight
			best = result{floor, found}
		} else if best.solution == nil {
			best.logWeight = max(best.logWeight, own+logWeight)
		}
	}
	return best
}

// solveChildren is solve for the children of a turn together.
func (b *brancher) solveChildren(turn int, bound, floor float64) (float64, *solution) {
	children := b.subtrees[turn].children
	var few [4]*solution
	found := few[:0]
	solved := 0.0
	for i, child := range slices.Backward(children) {
		own := bound // all that is left, for the child whose own sum is dearest
		if i > 0 {
			own = b.subtrees[child].constant + b.total(b.subtrees[child].leaving, b.assignment)
		}
		bound -= own
		r := b.solve(child, own, floor-solved-bound)
		solved += r.logWeight
		if r.solution == nil {
			return solved + bound, nil
		}
		found = append(found, r.solution)
	}
	return solved, &solution{children: slices.Clone(found)}
}

// read copies the values of a solution's children into the assignment.
func (b *brancher) read(turn int, s *solution) {
	children := b.subtrees[turn].children
	for i, below := range s.children {
		child := children[len(children)-1-i]
		b.assignment[b.steps[child].Variable] = below.value
		b.read(child, below)
	}
}
