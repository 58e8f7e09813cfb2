package messages

import (
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/meanfield"
)

// renewal is the share of a message that a step replaces. Undamped messages oscillate
// where rules repel, and on short loops.
const renewal = 0.5

// maxCost stands in for that of a hard clause, so that every message can be divided out.
// It leaves a forbidden value two chances in a billion.
const maxCost = 20

var leastWeight = math.Exp(-maxCost)

// Scratch holds one run, for its derivatives. The zero value is ready to use.
type Scratch struct {
	// Forgets keeps two steps in place of all, for runs that need no Gradient. It must not change.
	Forgets        bool
	inputs, tables []float64
	// penalties holds that of each of the graph's Tallies.
	penalties []float64
	// messages and beliefs hold those before each step, and after the last.
	messages, beliefs [][]float64
	// shares holds what renew returned for each message of a pair, step by step.
	shares [][]float64
	// A value's belief is in proportion to the exponential of its log, times its product of
	// messages. pulls holds the mean fields by atom.
	logs, products, pulls []float64
	// weights holds the exponentials of weighed, over the largest of each variable's. Most
	// logs stay the same from step to step, so those are kept.
	weights, weighed []float64
	adjoints         adjoints
	// q holds the atoms' probabilities, as polynomials read them.
	q                          []float64
	cavities, outgoing, others []float64
	polynomials                meanfield.Scratch
}

func resized(x []float64, n int) []float64 { return slices.Grow(x[:0], n)[:n] }

func filled(x []float64, n int, value float64) []float64 {
	x = resized(x, n)
	for i := range x {
		x[i] = value
	}
	return x
}

// Run passes messages for some steps. It ends early, with nothing of use, if ctx does.
func (g *Graph) Run(ctx context.Context, s *Scratch, inputs []float64, steps int) {
	s.messages = slices.Grow(s.messages[:0], steps+1)[:steps+1]
	s.beliefs = slices.Grow(s.beliefs[:0], steps+1)[:steps+1]
	s.shares = slices.Grow(s.shares[:0], steps+1)[:steps+1]
	for step := range steps + 1 {
		if s.Forgets && step >= 2 {
			s.messages[step], s.beliefs[step], s.shares[step] = s.messages[step-2], s.beliefs[step-2], s.shares[0]
			continue
		}
		s.messages[step], s.beliefs[step] = resized(s.messages[step], g.messages), resized(s.beliefs[step], g.values())
		s.shares[step] = resized(s.shares[step], 2*len(g.pairs))
	}
	s.messages[0], s.pulls = filled(s.messages[0], g.messages, 1), filled(s.pulls, g.net.Atoms()+1, 0)
	g.pass(ctx, s, inputs)
}

// Resume makes another run as long as the last, from where that ended. Gradient does not apply to it.
func (g *Graph) Resume(ctx context.Context, s *Scratch, inputs []float64) {
	copy(s.messages[0], s.messages[len(s.messages)-1])
	g.pass(ctx, s, inputs)
}

func (g *Graph) pass(ctx context.Context, s *Scratch, inputs []float64) {
	s.inputs = inputs
	s.weights, s.weighed = resized(s.weights, g.values()), filled(s.weighed, g.values(), math.NaN())
	g.fillTables(s)
	s.penalties = s.penalties[:0]
	for _, cost := range inputs[g.net.Atoms():][:len(g.Tallies)] {
		s.penalties = append(s.penalties, penalty(cost))
	}
	g.believe(s, 0)
	for step := 0; step+1 < len(s.messages) && ctx.Err() == nil; step++ {
		at := g.passLong(s, step)
		g.passPairs(s, step, at)
		g.passMeanFields(s, step)
		g.believe(s, step+1)
	}
}

// Probabilities returns those of the atoms at the end of a run, until the next use of s.
func (g *Graph) Probabilities(s *Scratch) []float64 {
	return g.probabilities(s, len(s.beliefs)-1)[:g.net.Atoms()]
}

func (g *Graph) probabilities(s *Scratch, step int) []float64 {
	s.q = s.q[:0]
	for _, value := range g.valueOf {
		s.q = append(s.q, s.beliefs[step][value])
	}
	s.q = append(s.q, 1)
	return s.q
}

func (g *Graph) fillTables(s *Scratch) {
	s.tables = filled(s.tables, g.cells, 0)
	for i := range g.tables {
		t := &g.tables[i]
		for _, c := range t.clauses {
			cost := min(s.inputs[c.input], math.MaxFloat32)
			t.eachFalseCell(c, func(cell int) { s.tables[cell] -= cost })
		}
		cells := s.tables[t.offset:][:t.rows*t.columns]
		top := slices.Max(cells)
		for cell, log := range cells {
			cells[cell] = math.Exp(log-top) + leastWeight
		}
	}
}

// believe multiplies each value's incoming messages. It takes a logarithm only when a
// product nears the end of a float's range.
func (g *Graph) believe(s *Scratch, step int) {
	s.logs, s.products = filled(s.logs, g.values(), 0), filled(s.products, g.values(), 1)
	logs, products, messages := s.logs, s.products, s.messages[step]
	absorb := func(value int32, message float64) {
		// No product within these can make up for a weight that has underflowed.
		const least, most = 1e-100, 1e100
		product := products[value] * message
		if product < least || product > most {
			logs[value] += math.Log(product)
			product = 1
		}
		products[value] = product
	}
	for _, c := range g.long {
		for i, l := range c.literals {
			if l.Negated() {
				absorb(g.valueOf[l.Atom()], messages[i])
			} else {
				absorb(g.valueOf[l.Atom()], 1/messages[i])
			}
		}
		messages = messages[len(c.literals):]
	}
	for _, p := range g.pairs {
		t := &g.tables[p.table]
		if t.rows+t.columns == 4 {
			absorb(p.first, messages[0])
			absorb(p.first+1, messages[1])
			absorb(p.second, messages[2])
			absorb(p.second+1, messages[3])
			messages = messages[4:]
			continue
		}
		for i, message := range messages[:t.rows] {
			absorb(p.first+int32(i), message)
		}
		for i, message := range messages[t.rows:][:t.columns] {
			absorb(p.second+int32(i), message)
		}
		messages = messages[t.rows+t.columns:]
	}
	for atom, value := range g.valueOf {
		logs[value] += s.inputs[atom] + s.pulls[atom]
	}
	beliefs := s.beliefs[step]
	for v := range g.net.Variables() {
		from, to := g.starts[v], g.starts[v+1]
		if !slices.Equal(logs[from:to], s.weighed[from:to]) {
			s.weigh(from, to)
		}
		share := 1 / s.total(from, to)
		for value := from; value < to; value++ {
			beliefs[value] = s.weights[value] * products[value] * share
		}
	}
}

// weigh renews the weights of one variable's values.
func (s *Scratch) weigh(from, to int32) {
	top := slices.Max(s.logs[from:to])
	for value := from; value < to; value++ {
		s.weighed[value], s.weights[value] = s.logs[value], 1
		if s.logs[value] != top {
			s.weights[value] = math.Exp(s.logs[value] - top)
		}
	}
}

func (s *Scratch) total(from, to int32) (total float64) {
	for value := from; value < to; value++ {
		total += s.weights[value] * s.products[value]
	}
	return total
}

// penalty returns the share of its weight that a world loses by breaking a long clause.
func penalty(cost float64) float64 { return -math.Expm1(-max(-maxCost, min(maxCost, cost))) }

func (g *Graph) penaltyOf(s *Scratch, c longClause) float64 {
	return s.penalties[int(c.input)-g.net.Atoms()]
}

// cavityFalsities sets the chance that each literal of a long clause is false, were the
// clause not there, and the products of those.
func (g *Graph) cavityFalsities(s *Scratch, c longClause, beliefs, messages []float64) {
	s.cavities = s.cavities[:0]
	for i, l := range c.literals {
		f := falsity(l, beliefs[g.valueOf[l.Atom()]])
		s.cavities = append(s.cavities, f/(f+(1-f)*messages[i]))
	}
	s.others = productsOfOthers(s.others, s.cavities)
}

// passLong renews the messages of the long clauses, and returns how many those are.
func (g *Graph) passLong(s *Scratch, step int) (at int) {
	for _, c := range g.long {
		old, renewed, loss := s.messages[step][at:], s.messages[step+1][at:], g.penaltyOf(s, c)
		g.cavityFalsities(s, c, s.beliefs[step], old)
		for i, others := range s.others {
			renewed[i] = (1-renewal)*old[i] + renewal*(1-loss*others)
		}
		at += len(c.literals)
	}
	return at
}

// cavities divides a variable's beliefs by a factor's message, as if that factor were not there.
func cavities(dst, beliefs, message []float64) {
	beliefs, message = beliefs[:len(dst)], message[:len(dst)]
	for i := range dst {
		dst[i] = beliefs[i] / message[i]
	}
}

// renew mixes an old message with a new one, which it first gives the mean 1. It returns the
// factor that the new one got.
func renew(dst, old, sent []float64) (share float64) {
	dst, old = dst[:len(sent)], old[:len(sent)]
	total := 0.0
	for _, weight := range sent {
		total += weight
	}
	share = renewal * float64(len(sent)) / total
	for i, weight := range sent {
		dst[i] = (1-renewal)*old[i] + share*weight
	}
	return share
}

// passPairs renews the messages of the pairs: to the first variable of each, then to the second.
func (g *Graph) passPairs(s *Scratch, step, at int) {
	beliefs, old, renewed := s.beliefs[step], s.messages[step][at:], s.messages[step+1][at:]
	shares := s.shares[step]
	s.cavities, s.outgoing = resized(s.cavities, g.widest), resized(s.outgoing, g.widest)
	for k, p := range g.pairs {
		t := &g.tables[p.table]
		rows, size := t.rows, t.rows+t.columns
		if size == 4 {
			shares[2*k], shares[2*k+1] = passAtoms((*[4]float64)(renewed), (*[4]float64)(old), (*[4]float64)(s.tables[t.offset:]),
				(*[2]float64)(beliefs[p.first:]), (*[2]float64)(beliefs[p.second:]))
			old, renewed = old[size:], renewed[size:]
			continue
		}
		ofFirst, ofSecond, toFirst, toSecond := s.cavities[:rows], s.cavities[rows:size], s.outgoing[:rows], s.outgoing[rows:size]
		cavities(ofFirst, beliefs[p.first:], old)
		cavities(ofSecond, beliefs[p.second:], old[rows:])
		t.multiply(s.tables, ofFirst, ofSecond, toFirst, toSecond)
		shares[2*k], shares[2*k+1] = renew(renewed, old, toFirst), renew(renewed[rows:], old[rows:], toSecond)
		old, renewed = old[size:], renewed[size:]
	}
}

// passAtoms is a step of passPairs for two ordinary atoms, whose loops would cost three times their work.
func passAtoms(renewed, old, cells *[4]float64, first, second *[2]float64) (firstShare, secondShare float64) {
	a0, a1, b0, b1 := first[0]/old[0], first[1]/old[1], second[0]/old[2], second[1]/old[3]
	toA0, toA1 := cells[0]*b0+cells[1]*b1, cells[2]*b0+cells[3]*b1
	toB0, toB1 := cells[0]*a0+cells[2]*a1, cells[1]*a0+cells[3]*a1
	firstShare, secondShare = 2*renewal/(toA0+toA1), 2*renewal/(toB0+toB1)
	renewed[0], renewed[1] = (1-renewal)*old[0]+firstShare*toA0, (1-renewal)*old[1]+firstShare*toA1
	renewed[2], renewed[3] = (1-renewal)*old[2]+secondShare*toB0, (1-renewal)*old[3]+secondShare*toB1
	return firstShare, secondShare
}

func (g *Graph) polynomialInputs(inputs []float64) []float64 {
	return inputs[g.net.Atoms()+len(g.Tallies):]
}

func (g *Graph) passMeanFields(s *Scratch, step int) {
	if len(g.polynomials) == 0 {
		return
	}
	for atom := range s.pulls {
		s.pulls[atom] *= 1 - renewal
	}
	q := g.probabilities(s, step)
	for i, cost := range g.polynomialInputs(s.inputs) {
		if cost != 0 {
			g.polynomials[i].AddGradient(&s.polynomials, q, -renewal*cost, s.pulls)
		}
	}
}
