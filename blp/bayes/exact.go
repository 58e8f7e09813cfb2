package bayes

import (
	"math"
	"slices"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/memory"
)

const (
	// maxCells bounds the elimination tables of one piece to about a second's
	// work, beyond what the piece's own tables need.
	maxCells = 1 << 25
	// bytesPerCell counts a table's entry, its message and their beliefs.
	bytesPerCell = 32
)

// selection picks a row of a clause by the states of the discrete parents. An
// argument is a variable of the factor graph, or an observed state.
type selection struct {
	clause  *blp.Clause
	parents []parent
}

type parent struct {
	join.Arg
	states int32
}

func (s *selection) row(states []int32) int {
	row := int32(0)
	for _, p := range s.parents {
		row = row*p.states + p.Value(states)
	}
	return int(row)
}

// link applies one cause of a discrete node to the result of the causes before
// it. A chain of links keeps the tables small however many causes there are.
type link struct {
	selection
	previous, result join.Arg
	// position counts the causes from 1.
	position int32
}

// mixture returns the probability that the link gives its result by keeping the
// previous one, and the probability that it draws from the clause instead.
func (l *link) mixture(states []int32) (kept, draws float64) {
	previous := l.previous.Value(states)
	draws = 1
	switch {
	case l.position == 1:
	case l.clause.Head.Pred.Combine == blp.Average:
		draws = 1 / float64(l.position)
	case previous == blp.True:
		draws = 0
	}
	if previous == l.result.Value(states) {
		kept = 1 - draws
	}
	return kept, draws
}

// circuit is a piece of a network as a factor graph: a factor for each link, and
// then one for each block.
type circuit struct {
	graph  elimination.Graph
	links  []link
	blocks []*block
	plan   *elimination.Plan
}

// compiler turns pieces into circuits.
type compiler struct {
	separator
	// places holds, for the unobserved nodes of the last piece, the variable of a
	// discrete one, and the number within its block of a real one.
	places []int32
	scope  []int32
}

func (n *Network) newCompiler() *compiler {
	return &compiler{separator: n.newSeparator(), places: make([]int32, len(n.Nodes))}
}

func (c *compiler) arg(v NodeID) join.Arg {
	if node := &c.Nodes[v]; node.Observed {
		return join.Const(int32(node.Value))
	}
	return join.Arg(c.places[v])
}

// include adds the variables among some arguments to the scope being built.
func (c *compiler) include(args ...join.Arg) {
	for _, a := range args {
		if a.IsVar() && !slices.Contains(c.scope, int32(a)) {
			c.scope = append(c.scope, int32(a))
		}
	}
}

func (c *compiler) selection(cause Cause) selection {
	s := selection{cause.Clause, make([]parent, len(cause.Discrete))}
	for i, v := range cause.Discrete {
		s.parents[i] = parent{c.arg(v), int32(len(c.Nodes[v].Pred.States))}
		c.include(s.parents[i].Arg)
	}
	return s
}

// compile returns nil if the piece's real nodes are too entangled to be exact.
func (c *compiler) compile(piece []NodeID) *circuit {
	k := &circuit{links: make([]link, 0, len(piece))}
	var reals []NodeID
	for _, v := range piece {
		node := &c.Nodes[v]
		if node.Pred.Kind == blp.Real {
			reals = append(reals, v)
			continue
		}
		states := int32(len(node.Pred.States))
		if !node.Observed {
			c.places[v] = k.graph.AddVariable(states)
		}
		allFail := node.Pred.Combine == blp.NoisyOr && node.Observed && node.Value == blp.False
		previous := join.Const(0)
		for i, cause := range node.Causes {
			c.scope = c.scope[:0]
			l := link{selection: c.selection(cause), previous: previous, result: c.arg(v), position: int32(i + 1)}
			if i+1 < len(node.Causes) && !allFail {
				l.result = join.Arg(k.graph.AddVariable(states))
			}
			c.include(l.previous, l.result)
			k.graph.AddFactor(c.scope...)
			k.links, previous = append(k.links, l), l.result
		}
	}
	for _, nodes := range c.split(reals, func(n *Node) bool { return n.Pred.Kind == blp.Real }) {
		b := c.block(&k.graph, nodes)
		if b == nil {
			return nil
		}
		k.blocks = append(k.blocks, b)
	}
	return k
}

// smallCells is what needs no look at the free memory.
const smallCells = 1 << 18

// prepare plans the elimination, and reports whether that is affordable.
func (k *circuit) prepare() bool {
	if k == nil {
		return false
	}
	own := 0.0
	for f := range k.graph.Factors() {
		own += k.graph.Cells(k.graph.Scope(f))
	}
	k.plan = elimination.Compile(&k.graph, int(min(maxCells+4*own, math.MaxInt32)))
	if k.plan == nil {
		return false
	}
	cells := own + float64(k.plan.Cells())
	return cells < smallCells || cells*bytesPerCell < float64(memory.Available())
}

// evaluator solves circuits, and keeps its memory from one to the next.
type evaluator struct {
	solver elimination.Solver
	// states holds a value for each variable. All are 0 between calls of cells.
	states []int32
}

// cells calls visit for each cell of a factor, with its assignment in states.
func (e *evaluator) cells(g *elimination.Graph, f int, visit func(cell int)) {
	scope := g.Scope(f)
	for cell := 0; ; cell++ {
		visit(cell)
		i := len(scope) - 1
		for ; i >= 0 && e.states[scope[i]]+1 == g.Size(scope[i]); i-- {
			e.states[scope[i]] = 0
		}
		if i < 0 {
			return
		}
		e.states[scope[i]]++
	}
}

// sum returns the logarithm of the probability of the piece's evidence, under
// the rows that the clauses now have.
func (e *evaluator) sum(k *circuit) float64 {
	if len(e.states) < k.graph.Variables() {
		e.states = make([]int32, k.graph.Variables())
	}
	e.solver.Load(k.plan)
	for f := range k.links {
		l, table := &k.links[f], e.solver.Table(f)
		e.cells(&k.graph, f, func(cell int) {
			kept, draws := l.mixture(e.states)
			table[cell] = math.Log(kept + draws*l.clause.Rows[l.row(e.states)].P[l.result.Value(e.states)])
		})
	}
	for i, b := range k.blocks {
		f := len(k.links) + i
		table := e.solver.Table(f)
		e.cells(&k.graph, f, func(cell int) { table[cell] = b.solve(e.states) })
	}
	return e.solver.Sum()
}

// components calls visit for each normal distribution in a block's posterior,
// with its share. It follows Distribute.
func (e *evaluator) components(k *circuit, block int, visit func(share float64)) {
	f, b := len(k.links)+block, k.blocks[block]
	beliefs := e.solver.Belief(f)
	e.cells(&k.graph, f, func(cell int) {
		if beliefs[cell] > 0 {
			b.solve(e.states)
			b.invert()
			visit(beliefs[cell])
		}
	})
}
