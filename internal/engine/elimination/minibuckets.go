package elimination

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// miniBuckets bounds the best log-weight of every subtree from above. A bucket whose
// table would be too large is split, and each part chooses the variable's value for
// itself (Dechter and Rish 2003), after the parts have been made to agree on the best
// that each assignment of their shared variables allows (Ihler and others 2012).
//
// It can bound the total weight instead. Each of k parts then sums its k-th power, and
// takes the k-th root, as in Hölder's inequality (Liu and Ihler 2011).
type miniBuckets struct {
	graph *Graph
	turns []int32
	// For each turn: the graph's factors in its bucket, and the messages that it
	// receives and sends. The turn after the last receives those without variables.
	own, received, sent [][]*factor
	// cells is the total size of the parts' tables.
	cells float64
}

type miniBucket struct {
	scope   []int32 // in order of their turns
	factors []*factor
}

// reduction is how a variable is taken out of a table.
type reduction uint8

const (
	byMax reduction = iota
	bySum
)

// power returns that to which each of some parts is raised. The greatest is the limit of a sum.
func (r reduction) power(parts int) float64 {
	if r == byMax {
		return math.Inf(1)
	}
	return float64(parts)
}

// newMiniBuckets splits buckets into parts of up to maxCells cells. It returns nil if
// their messages would hold more than maxStored numbers, or ctx ends.
func newMiniBuckets(ctx context.Context, g *Graph, order *Order, factors []factor, r reduction, maxCells, maxStored float64) *miniBuckets {
	n := len(order.Steps) + 1
	m := &miniBuckets{graph: g, turns: order.turns(), own: make([][]*factor, n), received: make([][]*factor, n), sent: make([][]*factor, n)}
	for i := range factors {
		first := firstTurn(m.turns, factors[i].scope)
		m.own[first] = append(m.own[first], &factors[i])
	}
	stored := 0.0
	for turn, step := range order.Steps {
		parts := m.split(step.Variable, slices.Concat(m.own[turn], m.received[turn]), maxCells)
		for _, part := range parts {
			m.cells += g.Cells(part.scope)
			stored += g.Cells(part.scope[1:])
		}
		if stored > maxStored || ctx.Err() != nil {
			return nil
		}
		power := r.power(len(parts))
		if len(parts) > 1 {
			m.match(parts, power)
		}
		for _, part := range parts {
			message := &factor{scope: part.scope[1:], table: m.product(part).eliminate(mergeByPower(power))}
			first := firstTurn(m.turns, message.scope)
			m.received[first] = append(m.received[first], message)
			m.sent[turn] = append(m.sent[turn], message)
		}
	}
	return m
}

func (m *miniBuckets) product(part miniBucket) *product {
	return newProduct(m.graph.sizes, Step{part.scope[0], part.scope[1:]}, part.factors)
}

// split puts each factor, from the largest, into the part that it enlarges least.
func (m *miniBuckets) split(v int32, factors []*factor, maxCells float64) []miniBucket {
	slices.SortStableFunc(factors, func(a, b *factor) int { return cmp.Compare(len(b.table), len(a.table)) })
	var parts []miniBucket
	for _, f := range factors {
		chosen, least := len(parts), math.Inf(1)
		for i, part := range parts {
			growth := 1.0
			for _, u := range f.scope {
				if !slices.Contains(part.scope, u) {
					growth *= float64(m.graph.sizes[u])
				}
			}
			if growth < least && (growth == 1 || growth*m.graph.Cells(part.scope) <= maxCells) {
				chosen, least = i, growth
			}
		}
		if chosen == len(parts) {
			parts = append(parts, miniBucket{scope: []int32{v}})
		}
		part := &parts[chosen]
		part.factors = append(part.factors, f)
		for _, u := range f.scope {
			if !slices.Contains(part.scope, u) {
				part.scope = append(part.scope, u)
			}
		}
	}
	if parts == nil {
		return []miniBucket{{scope: []int32{v}}}
	}
	for _, part := range parts {
		slices.SortFunc(part.scope, func(a, b int32) int { return int(m.turns[a] - m.turns[b]) })
	}
	return parts
}

// match adds factors that cancel out, and give all parts the same marginals.
func (m *miniBuckets) match(parts []miniBucket, power float64) {
	shared := slices.Clone(parts[0].scope)
	for _, part := range parts[1:] {
		shared = slices.DeleteFunc(shared, func(v int32) bool { return !slices.Contains(part.scope, v) })
	}
	means := make([]float64, int(m.graph.Cells(shared)))
	shifts := make([]*factor, len(parts))
	for i, part := range parts {
		shifts[i] = m.product(part).onto(shared, len(means), power)
		for cell, x := range shifts[i].table {
			means[cell] += x / float64(len(parts))
		}
	}
	for i, shift := range shifts {
		for cell, mean := range means {
			if math.IsInf(mean, -1) {
				shift.table[cell] = mean
			} else {
				shift.table[cell] = mean - shift.table[cell]
			}
		}
		parts[i].factors = append(parts[i].factors, shift)
	}
}

func (m *miniBuckets) total(factors []*factor, assignment []int32) float64 {
	total := 0.0
	for _, f := range factors {
		total += f.at(m.graph.sizes, assignment)
	}
	return total
}

// bound returns a log-weight that no assignment exceeds.
func (m *miniBuckets) bound() float64 {
	last := len(m.turns)
	return m.total(m.own[last], nil) + m.total(m.received[last], nil)
}

// decode gives each variable, from the last, the value with the best bound.
func (m *miniBuckets) decode(order *Order) []int32 {
	assignment := make([]int32, len(m.turns))
	var logs []float64
	for turn, step := range slices.Backward(order.Steps) {
		logs = weighValues(logs, m.graph.sizes, step.Variable, slices.Concat(m.own[turn], m.received[turn]), assignment)
		assignment[step.Variable] = int32(slices.Index(logs, slices.Max(logs)))
	}
	return assignment
}
