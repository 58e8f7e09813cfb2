package elimination

import (
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/facts"
)

// damping is the share of a message that a round keeps. Undamped messages
// oscillate on graphs with short loops.
const damping = 0.5

// leastMessage keeps messages positive, so that they can be divided out.
const leastMessage = 1e-300

// Propagate approximates each variable's marginal by loopy belief propagation
// (Pearl 1988), which is exact on a graph without loops. The tables hold the
// factors' logarithms, one after another.
//
// It stops when no marginal moves by more than tolerance in a round, and reports
// whether that happened within maxRounds and before ctx ended.
func Propagate(ctx context.Context, g *Graph, tables []float64, maxRounds int, tolerance float64) (marginals [][]float64, converged bool) {
	beliefs := make([][]float64, g.Variables()) // sums of the logarithms of incoming messages
	marginals = make([][]float64, g.Variables())
	for v, size := range g.sizes {
		beliefs[v], marginals[v] = make([]float64, size), make([]float64, size)
	}
	messages := make([][]float64, len(g.vars))
	for edge, v := range g.vars {
		messages[edge] = make([]float64, g.sizes[v])
	}
	weights := slices.Clone(tables)
	for f, rest := 0, weights; f < g.Factors(); f++ {
		cells := int(g.Cells(g.Scope(f)))
		Normalise(rest[:cells])
		rest = rest[cells:]
	}

	var update factorUpdate
	var scratch []float64
	for round := 0; round == 0 || round < maxRounds && !converged && ctx.Err() == nil; round++ {
		table, edges := weights, messages
		for f := range g.Factors() {
			scope := g.Scope(f)
			table = update.run(g, scope, table, edges[:len(scope)], beliefs, round > 0)
			edges = edges[len(scope):]
		}
		converged = true
		for v, belief := range beliefs {
			scratch = append(scratch[:0], belief...)
			Normalise(scratch)
			for value, p := range scratch {
				converged = converged && math.Abs(p-marginals[v][value]) <= tolerance
				marginals[v][value] = p
			}
		}
	}
	return marginals, converged
}

type factorUpdate struct {
	incoming, outgoing [][]float64
	sizes              []int32
}

// run renews one factor's messages, and returns the tables that follow its own.
func (u *factorUpdate) run(g *Graph, scope []int32, table []float64, messages, beliefs [][]float64, damped bool) []float64 {
	u.sizes = u.sizes[:0]
	for i, v := range scope {
		if i == len(u.incoming) {
			u.incoming, u.outgoing = append(u.incoming, nil), append(u.outgoing, nil)
		}
		u.sizes = append(u.sizes, g.sizes[v])
		u.incoming[i], u.outgoing[i] = u.incoming[i][:0], zeroed(u.outgoing[i], len(beliefs[v]))
		for value, belief := range beliefs[v] {
			u.incoming[i] = append(u.incoming[i], belief-messages[i][value])
		}
		Normalise(u.incoming[i])
	}
	for values := range facts.Tuples(u.sizes) {
		for i, value := range values {
			product := table[0]
			for j, other := range values {
				if j != i {
					product *= u.incoming[j][other]
				}
			}
			u.outgoing[i][value] += product
		}
		table = table[1:]
	}
	for i, v := range scope {
		peak := max(slices.Max(u.outgoing[i]), leastMessage)
		for value, weight := range u.outgoing[i] {
			weight /= peak
			if damped && len(scope) > 1 {
				weight = math.Pow(weight, 1-damping) * math.Exp(damping*messages[i][value])
			}
			renewed := math.Log(max(weight, leastMessage))
			beliefs[v][value] += renewed - messages[i][value]
			messages[i][value] = renewed
		}
	}
	return table
}
