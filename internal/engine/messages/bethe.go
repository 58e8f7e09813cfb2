package messages

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// LogWeight estimates the logarithm of the total weight of the worlds that a run's last
// beliefs stand for, up to a constant of its inputs. It is minus Bethe's free energy (Yedidia,
// Freeman and Weiss 2005), and tells which of two settled runs found the likelier mode.
func (g *Graph) LogWeight(s *Scratch) float64 {
	last := len(s.beliefs) - 1
	beliefs, messages, total := s.beliefs[last], s.messages[last], 0.0
	for _, c := range g.long {
		allFalse := 1.0
		for i, l := range c.literals {
			f := falsity(l, beliefs[g.valueOf[l.Atom()]])
			// The variable took a positive literal's message as a gain for being true.
			weight := f/messages[i] + 1 - f
			if !l.Negated() {
				total += math.Log(messages[i])
			}
			total, allFalse = total+math.Log(weight), allFalse*f/messages[i]/weight
		}
		total += math.Log(1 - g.penaltyOf(s, c)*allFalse)
		messages = messages[len(c.literals):]
	}
	s.cavities, s.outgoing = resized(s.cavities, g.widest), resized(s.outgoing, g.widest)
	for _, p := range g.pairs {
		t := &g.tables[p.table]
		rows, size := t.rows, t.rows+t.columns
		cavities(s.cavities[:rows], beliefs[p.first:], messages)
		cavities(s.cavities[rows:size], beliefs[p.second:], messages[rows:])
		t.multiply(s.tables, s.cavities[:rows], s.cavities[rows:size], s.outgoing[:rows], s.outgoing[rows:size])
		total += math.Log(floats.Dot(s.cavities[:rows], s.outgoing[:rows]))
		messages = messages[size:]
	}
	for v := range g.net.Variables() {
		from, to := g.starts[v], g.starts[v+1]
		total += slices.Max(s.logs[from:to]) + math.Log(s.total(from, to))
	}
	q := g.probabilities(s, last)
	total -= floats.Dot(s.pulls[:g.net.Atoms()], q[:g.net.Atoms()])
	for i, cost := range g.polynomialInputs(s.inputs) {
		total -= cost * g.polynomials[i].Value(&s.polynomials, q)
	}
	return total
}
