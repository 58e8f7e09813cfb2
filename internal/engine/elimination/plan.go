package elimination

import (
	"encoding/binary"
	"slices"
	"sync"
)

// Plan is an elimination order with its table layout. It holds no numbers, so
// any number of Solvers may share it.
type Plan struct {
	buckets []bucket
	sizes   []int32
	// tableStarts places each factor's table in a Solver's values. The messages
	// follow the last table, up to valueCount.
	tableStarts []int
	valueCount  int
	// scalars lists the tables and messages that have no variable.
	scalars     []input
	valueStarts []int // of each variable among the marginals
	cells, work int
	// scaledCells is the cells that Scaled keeps, which are few for a link.
	scaledCells int
}

// bucket eliminates one variable. Its table has a row for each assignment of the
// neighbours, and in each row a cell for each value of the variable.
type bucket struct {
	Step
	size, rows int
	start      int // of its table among the conditionals
	message    int // of its result among the values
	inputs     []input
	isLink     bool
	matrix     matrix
}

type input struct {
	// source numbers the factors' tables and then the buckets' messages, and start places it.
	source int32
	start  int
	layout *layout
}

// layout maps cell i*len(low)+j of a bucket to place high[i]+low[j] of an input.
// Two short lists do the work of one as long as the table.
type layout struct{ high, low []int32 }

// lowCells is the length from which layout.low amortises the outer loop.
const lowCells = 128

// Cells returns the total size of the plan's elimination tables.
func (p *Plan) Cells() int { return p.cells }

// Work returns the number of table entries that one pass reads.
func (p *Plan) Work() int { return p.work }

// Compile plans the elimination of a graph. It returns nil if the elimination
// tables would hold more than maxCells numbers in total.
func Compile(g *Graph, maxCells int) *Plan {
	order := g.Order(float64(maxCells))
	if order == nil {
		return nil
	}
	steps := order.Steps
	p := &Plan{buckets: make([]bucket, len(steps)), sizes: g.sizes, valueStarts: make([]int, len(steps)+1)}
	turn := make([]int, len(steps))
	for i, step := range steps {
		turn[step.Variable] = i
		p.valueStarts[i+1] = p.valueStarts[i] + int(g.sizes[i])
		b := bucket{Step: step, size: int(g.sizes[step.Variable]), rows: int(g.Cells(step.Neighbours)), start: p.cells}
		p.cells += b.size * b.rows
		p.buckets[i] = b
	}

	layouts := layouts{sizes: g.sizes, known: map[string]*layout{}}
	source := int32(-1)
	place := func(scope []int32) (start int) {
		source, start = source+1, p.valueCount
		p.valueCount += int(g.Cells(scope))
		if len(scope) == 0 {
			p.scalars = append(p.scalars, input{source: source, start: start})
			return start
		}
		first := slices.MinFunc(scope, func(a, b int32) int { return turn[a] - turn[b] })
		b := &p.buckets[turn[first]]
		b.inputs = append(b.inputs, input{source, start, layouts.find(b.Step, scope)})
		p.work += b.size * b.rows
		return start
	}
	for f := range g.ends {
		p.tableStarts = append(p.tableStarts, place(g.Scope(f)))
	}
	p.tableStarts = append(p.tableStarts, p.valueCount)
	for i := range p.buckets {
		p.buckets[i].message = place(p.buckets[i].Neighbours)
	}
	p.findLinks()
	return p
}

// Plans lets equal small graphs, such as sequences of one length, share a plan, which then stays
// in the cache. The zero value is ready to use, and safe for concurrent use.
type Plans struct {
	mutex sync.Mutex
	known map[string]*Plan
}

const (
	// maxSharedScopes is the size above which a graph is not expected to occur twice.
	maxSharedScopes = 1 << 12
	// maxSharedPlans bounds the memory of plans that are used once.
	maxSharedPlans = 1 << 10
)

// Compile is the package's Compile. A nil receiver shares nothing.
func (p *Plans) Compile(g *Graph, maxCells int) *Plan {
	if p == nil || len(g.vars) > maxSharedScopes {
		return Compile(g, maxCells)
	}
	var key []byte
	for _, list := range [][]int32{{int32(len(g.sizes)), int32(len(g.ends))}, g.sizes, g.ends, g.vars} {
		key, _ = binary.Append(key, binary.NativeEndian, list)
	}
	p.mutex.Lock()
	plan := p.known[string(key)]
	p.mutex.Unlock()
	if plan != nil && plan.cells <= maxCells {
		return plan
	}
	// Only a cheap order is the same under every limit that it fits.
	plan = Compile(g, min(maxCells, cheapCells))
	if plan == nil {
		return Compile(g, maxCells)
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.known == nil || len(p.known) == maxSharedPlans {
		p.known = map[string]*Plan{}
	}
	p.known[string(key)] = plan
	return plan
}

// layouts shares equal layouts, of which a long chain has only a few.
type layouts struct {
	sizes []int32
	known map[string]*layout
	axes  []axis
	key   []byte
}

// axis is one variable of a bucket, with its stride in an input.
type axis struct{ size, stride int32 }

func axisOf(sizes, scope []int32, v int32) axis {
	a := axis{size: sizes[v]}
	if at := slices.Index(scope, v); at >= 0 {
		a.stride = 1
		for _, later := range scope[at+1:] {
			a.stride *= sizes[later]
		}
	}
	return a
}

func (l *layouts) find(step Step, scope []int32) *layout {
	l.axes, l.key = l.axes[:0], l.key[:0]
	addAxis := func(v int32) {
		a := axisOf(l.sizes, scope, v)
		l.axes = append(l.axes, a)
		l.key = binary.AppendUvarint(binary.AppendUvarint(l.key, uint64(a.size)), uint64(a.stride))
	}
	for _, v := range step.Neighbours {
		addAxis(v)
	}
	addAxis(step.Variable)
	if known := l.known[string(l.key)]; known != nil {
		return known
	}
	split := len(l.axes)
	for cells := 1; split > 0 && cells < lowCells; split-- {
		cells *= int(l.axes[split-1].size)
	}
	made := &layout{high: offsets(l.axes[:split]), low: offsets(l.axes[split:])}
	l.known[string(l.key)] = made
	return made
}

// offsets lists the place of every assignment of some axes, the last changing fastest.
func offsets(axes []axis) []int32 {
	cells := 1
	for _, a := range axes {
		cells *= int(a.size)
	}
	all := make([]int32, cells)
	done := 1
	for _, a := range slices.Backward(axes) {
		for value := int32(1); value < a.size; value++ {
			copies := all[int(value)*done:][:done]
			for i, at := range all[:done] {
				copies[i] = at + value*a.stride
			}
		}
		done *= int(a.size)
	}
	return all
}
