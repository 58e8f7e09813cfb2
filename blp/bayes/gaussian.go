package bayes

import (
	"math"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/join"
)

// maxBlockWork bounds, to a few seconds, the multiplications of one block over
// all states of its discrete parents.
const maxBlockWork = 2e8

// block is a set of real nodes that unobserved ones connect. Given the states of
// their discrete parents they are jointly normal, so the block acts on those as
// one factor: the density of its evidence.
//
// It is solved by a sparse LDLᵀ factorisation of the precision matrix, and the
// covariances within that pattern follow by Takahashi's recurrence.
type block struct {
	members []member
	// unknowns lists the unobserved nodes.
	unknowns []NodeID
	steps    []elimination.Step
	// entries numbers the pairs of unknowns that the factorisation touches.
	entries *facts.Table
	// matrix holds the precisions, then their factors, and after invert the covariances.
	matrix, mean []float64
}

// member is a real node. Under the average rule a hidden choice picks its cause.
type member struct {
	choice join.Arg
	causes []equation
}

// equation is a cause. Its operands are the head and then the real parents.
type equation struct {
	selection
	operands []operand
}

// operand is an unknown or, if that is negative, an observed value.
type operand struct {
	unknown int32
	value   float64
}

func (c *compiler) block(g *elimination.Graph, nodes []NodeID) *block {
	b := &block{entries: facts.NewTable(2)}
	var pattern elimination.Graph
	var switches []int32
	for _, v := range nodes {
		node := &c.Nodes[v]
		if !node.Observed {
			c.places[v] = pattern.AddVariable(2)
			b.unknowns = append(b.unknowns, v)
		}
		m := member{choice: join.Const(0)}
		if len(node.Causes) > 1 {
			m.choice = join.Arg(g.AddVariable(int32(len(node.Causes))))
		}
		for _, cause := range node.Causes {
			c.scope = switches
			c.include(m.choice)
			e := equation{selection: c.selection(cause)}
			switches, c.scope = c.scope, nil
			if g.Cells(switches) > maxBlockWork {
				return nil
			}
			for _, u := range append([]NodeID{v}, cause.Real...) {
				o := operand{-1, c.Nodes[u].Value}
				if !c.Nodes[u].Observed {
					o.unknown = c.places[u]
					c.include(join.Arg(o.unknown))
				}
				e.operands = append(e.operands, o)
			}
			pattern.AddFactor(c.scope...)
			m.causes = append(m.causes, e)
		}
		b.members = append(b.members, m)
	}
	var ok bool
	b.steps, ok = pattern.Steps(math.MaxInt)
	if !ok {
		return nil
	}
	work := float64(len(nodes))
	for _, step := range b.steps {
		b.entries.Add([]int32{step.Variable, step.Variable})
		for _, u := range step.Neighbours {
			b.entries.Add([]int32{min(u, step.Variable), max(u, step.Variable)})
		}
		work += float64(len(step.Neighbours) * len(step.Neighbours))
	}
	if cells := g.Cells(switches); cells > 1 && work*cells > maxBlockWork {
		return nil
	}
	b.matrix = make([]float64, b.entries.Len())
	b.mean = make([]float64, len(b.unknowns))
	g.AddFactor(switches...)
	return b
}

func (b *block) at(i, j int32) *float64 {
	return &b.matrix[b.entries.Find([]int32{min(i, j), max(i, j)})]
}

func (b *block) expected(o operand) float64 {
	if o.unknown < 0 {
		return o.value
	}
	return b.mean[o.unknown]
}

// covariance follows invert.
func (b *block) covariance(x, y operand) float64 {
	if x.unknown < 0 || y.unknown < 0 {
		return 0
	}
	return *b.at(x.unknown, y.unknown)
}

func (m *member) chosen(states []int32) (*equation, *blp.Row) {
	e := &m.causes[m.choice.Value(states)]
	return e, &e.clause.Rows[e.row(states)]
}

// coefficient returns an operand's factor in the head's distance from its mean.
func coefficient(row *blp.Row, operand int) float64 {
	if operand == 0 {
		return 1
	}
	return -row.Weights[operand-1]
}

// residual returns the head's distance from its mean, with the unknowns at theirs.
func (b *block) residual(e *equation, row *blp.Row) float64 {
	r := -row.Intercept
	for i, o := range e.operands {
		r += coefficient(row, i) * b.expected(o)
	}
	return r
}

// solve finds the means of the unknowns, and returns the logarithm of the density
// of the evidence.
func (b *block) solve(states []int32) float64 {
	clear(b.matrix)
	clear(b.mean)
	pull := make([]float64, len(b.mean))
	for i := range b.members {
		e, row := b.members[i].chosen(states)
		offset := b.residual(e, row)
		for j, x := range e.operands {
			if x.unknown < 0 {
				continue
			}
			scaled := coefficient(row, j) / row.Variance
			pull[x.unknown] -= scaled * offset
			for k, y := range e.operands {
				if y.unknown >= x.unknown {
					*b.at(x.unknown, y.unknown) += scaled * coefficient(row, k)
				}
			}
		}
	}
	twiceLog := 0.0
	for _, step := range b.steps {
		v := step.Variable
		pivot := *b.at(v, v)
		twiceLog += math.Log(2 * math.Pi / pivot)
		for i, u := range step.Neighbours {
			ratio := *b.at(v, u) / pivot
			pull[u] -= ratio * pull[v]
			for _, w := range step.Neighbours[i:] {
				*b.at(u, w) -= ratio * *b.at(v, w)
			}
		}
	}
	for i := len(b.steps) - 1; i >= 0; i-- {
		v := b.steps[i].Variable
		for _, u := range b.steps[i].Neighbours {
			pull[v] -= *b.at(v, u) * b.mean[u]
		}
		b.mean[v] = pull[v] / *b.at(v, v)
	}
	for i := range b.members {
		e, row := b.members[i].chosen(states)
		r := b.residual(e, row)
		twiceLog -= r*r/row.Variance + math.Log(2*math.Pi*row.Variance) + 2*math.Log(float64(len(b.members[i].causes)))
	}
	return twiceLog / 2
}

// invert replaces the factors that solve left by covariances.
func (b *block) invert() {
	var ratios []float64
	for i := len(b.steps) - 1; i >= 0; i-- {
		v, neighbours := b.steps[i].Variable, b.steps[i].Neighbours
		pivot := *b.at(v, v)
		ratios = ratios[:0]
		for _, u := range neighbours {
			ratios = append(ratios, *b.at(v, u)/pivot)
		}
		variance := 1 / pivot
		for j, u := range neighbours {
			covariance := 0.0
			for k, w := range neighbours {
				covariance -= ratios[k] * *b.at(u, w)
			}
			*b.at(v, u) = covariance
			variance -= ratios[j] * covariance
		}
		*b.at(v, v) = variance
	}
}
