package messages

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/network"
)

// Label is the value that a variable was seen to have.
type Label struct {
	Variable network.Variable
	Value    int32
}

// LabelOf reads a variable in a state, and reports whether its value is known.
func LabelOf(n *network.Network, state []network.Truth, variable network.Variable) (Label, bool) {
	from, to := n.AtomsOf(variable)
	if to-from == 1 {
		return Label{variable, int32(state[from])}, state[from] != network.Unknown
	}
	value := slices.Index(state[from:to], network.True)
	return Label{variable, int32(value)}, value >= 0
}

// Loss returns minus the log-probability of some labels at the end of a run.
func (g *Graph) Loss(s *Scratch, labels []Label) float64 {
	loss := 0.0
	for _, l := range labels {
		// The belief itself may have underflowed.
		from, to := g.starts[l.Variable], g.starts[l.Variable+1]
		loss += slices.Max(s.logs[from:to]) - s.logs[from+l.Value] + math.Log(s.total(from, to)/s.products[from+l.Value])
	}
	return loss
}

// adjoints holds the loss's derivative in each quantity of one step.
type adjoints struct {
	inputs, tables, messages, beliefs, logs, pulls, q []float64
	outgoing, cavities                                []float64
}

// Gradient returns the derivative of Loss in each input, until the next use of s.
func (g *Graph) Gradient(ctx context.Context, s *Scratch, labels []Label) []float64 {
	a := &s.adjoints
	a.inputs, a.tables, a.messages = filled(a.inputs, g.Inputs(), 0), filled(a.tables, g.cells, 0), filled(a.messages, g.messages, 0)
	a.beliefs, a.logs, a.pulls = resized(a.beliefs, g.values()), filled(a.logs, g.values(), 0), filled(a.pulls, g.net.Atoms()+1, 0)
	step := len(s.beliefs) - 1
	for _, l := range labels {
		from, to := g.starts[l.Variable], g.starts[l.Variable+1]
		copy(a.logs[from:to], s.beliefs[step][from:to])
		a.logs[from+l.Value]--
	}
	for ; ctx.Err() == nil; step-- {
		for atom, value := range g.valueOf {
			a.inputs[atom] += a.logs[value]
			a.pulls[atom] += a.logs[value]
		}
		if step == 0 {
			break
		}
		clear(a.beliefs)
		at := g.undoLong(s, a, step-1)
		g.undoPairs(s, a, step-1, at)
		g.undoMeanFields(s, a, step-1)
		g.undoBeliefs(s.beliefs[step-1], a)
	}
	for i := range g.tables {
		t := &g.tables[i]
		for _, c := range t.clauses {
			t.eachFalseCell(c, func(cell int) { a.inputs[c.input] -= a.tables[cell] * (s.tables[cell] - leastWeight) })
		}
	}
	return a.inputs
}

func (g *Graph) undoBeliefs(beliefs []float64, a *adjoints) {
	for v := range g.net.Variables() {
		from, to := g.starts[v], g.starts[v+1]
		mean := 0.0
		for value := from; value < to; value++ {
			mean += beliefs[value] * a.beliefs[value]
		}
		for value := from; value < to; value++ {
			a.logs[value] = beliefs[value] * (a.beliefs[value] - mean)
		}
	}
}

// undoLong goes back through the beliefs after a step, and its messages from long clauses.
func (g *Graph) undoLong(s *Scratch, a *adjoints, step int) (at int) {
	for _, c := range g.long {
		old, renewed, own := s.messages[step][at:], s.messages[step+1][at:], a.messages[at:]
		cost := s.inputs[c.input]
		loss := penalty(cost)
		g.cavityFalsities(s, c, s.beliefs[step], old)
		// a.outgoing holds the derivative in each literal's product of the others.
		a.outgoing = a.outgoing[:0]
		for i, l := range c.literals {
			own[i] -= sign(l) * a.logs[g.valueOf[l.Atom()]] / renewed[i]
			if math.Abs(cost) < maxCost {
				a.inputs[c.input] -= renewal * own[i] * s.others[i] * (1 - loss)
			}
			a.outgoing = append(a.outgoing, -renewal*own[i]*loss)
		}
		a.cavities = undoProducts(a.cavities, s.cavities, a.outgoing)
		for i, l := range c.literals {
			value := g.valueOf[l.Atom()]
			f := falsity(l, s.beliefs[step][value])
			total := f + (1-f)*old[i]
			slope := a.cavities[i] / (total * total)
			a.beliefs[value] -= sign(l) * slope * old[i]
			own[i] = (1-renewal)*own[i] - slope*f*(1-f)
		}
		at += len(c.literals)
	}
	return at
}

// undoProducts returns the derivative in each factor, given those in productsOfOthers.
func undoProducts(dst, factors, slopes []float64) []float64 {
	n := len(factors)
	dst = resized(dst, 2*n)
	// Each side of a factor has a product, and a sum of its products with one factor
	// replaced by its slope.
	product, sum := 1.0, 0.0
	for i, factor := range factors {
		dst[i], dst[n+i] = sum, product
		product, sum = product*factor, sum*factor+product*slopes[i]
	}
	product, sum = 1, 0
	for i, factor := range slices.Backward(factors) {
		dst[i] = dst[i]*product + dst[n+i]*sum
		product, sum = product*factor, sum*factor+product*slopes[i]
	}
	return dst[:n]
}

// undoPairs goes back through the beliefs after a step, and its messages from pairs.
func (g *Graph) undoPairs(s *Scratch, a *adjoints, step, at int) {
	beliefs, old, renewed, own := s.beliefs[step], s.messages[step][at:], s.messages[step+1][at:], a.messages[at:]
	shares := s.shares[step]
	s.cavities, a.outgoing, a.cavities = resized(s.cavities, g.widest), resized(a.outgoing, g.widest), resized(a.cavities, g.widest)
	for k, p := range g.pairs {
		t := &g.tables[p.table]
		rows, size := t.rows, t.rows+t.columns
		ofFirst, ofSecond, toFirst, toSecond := s.cavities[:rows], s.cavities[rows:size], a.outgoing[:rows], a.outgoing[rows:size]
		cavities(ofFirst, beliefs[p.first:], old)
		cavities(ofSecond, beliefs[p.second:], old[rows:])
		undoRenewal(toFirst, own, a.logs[p.first:], old, renewed, shares[2*k])
		undoRenewal(toSecond, own[rows:], a.logs[p.second:], old[rows:], renewed[rows:], shares[2*k+1])
		t.multiply(s.tables, toFirst, toSecond, a.cavities[:rows], a.cavities[rows:size])
		t.addSlopes(a.tables, ofFirst, ofSecond, toFirst, toSecond)
		undoCavities(a.cavities[:rows], ofFirst, old, own, a.beliefs[p.first:])
		undoCavities(a.cavities[rows:size], ofSecond, old[rows:], own[rows:], a.beliefs[p.second:])
		old, renewed, own = old[size:], renewed[size:], own[size:]
	}
}

// undoRenewal adds to a renewed message's derivative that through the beliefs' logarithms,
// and sets the derivative in what was sent.
func undoRenewal(sent, own, logs, old, renewed []float64, share float64) {
	own, logs, old, renewed = own[:len(sent)], logs[:len(sent)], old[:len(sent)], renewed[:len(sent)]
	common := 0.0
	for i := range sent {
		own[i] += logs[i] / renewed[i]
		common += own[i] * (renewed[i] - (1-renewal)*old[i])
	}
	common /= renewal * float64(len(sent))
	for i := range sent {
		sent[i] = share * (own[i] - common)
	}
}

// undoCavities passes their derivatives on to the beliefs and to the old message.
func undoCavities(slopes, cavities, old, own, beliefs []float64) {
	cavities, old, own, beliefs = cavities[:len(slopes)], old[:len(slopes)], own[:len(slopes)], beliefs[:len(slopes)]
	for i, slope := range slopes {
		slope /= old[i]
		beliefs[i] += slope
		own[i] = (1-renewal)*own[i] - slope*cavities[i]
	}
}

func (g *Graph) undoMeanFields(s *Scratch, a *adjoints, step int) {
	if len(g.polynomials) == 0 {
		return
	}
	q, slopes := g.probabilities(s, step), g.polynomialInputs(a.inputs)
	a.q = filled(a.q, len(q), 0)
	for i, cost := range g.polynomialInputs(s.inputs) {
		slopes[i] -= renewal * g.polynomials[i].AddCurvature(&s.polynomials, q, a.pulls, -renewal*cost, a.q)
	}
	for atom, value := range g.valueOf {
		a.beliefs[value] += a.q[atom]
	}
	floats.Scale(1-renewal, a.pulls)
}
