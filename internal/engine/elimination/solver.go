package elimination

import (
	"math"
	"slices"
)

// Solver holds the numbers of one elimination. The zero value is ready to Load,
// and keeps its memory from one plan to the next.
type Solver struct {
	plan *Plan
	// values holds the factors' tables and the messages, as logarithms, so that
	// no weight is too large or small. beliefs holds their probabilities.
	values, beliefs []float64
	// conditionals holds each variable's distribution given its neighbours.
	conditionals []float64
	marginals    []float64
}

func zeroed[T any](buffer []T, n int) []T {
	buffer = resized(buffer, n)
	clear(buffer)
	return buffer
}

// Load prepares the solver for a plan, with every table at logarithm 0.
func (s *Solver) Load(plan *Plan) {
	s.plan = plan
	s.values = zeroed(s.values, plan.valueCount)
}

// Table returns the logarithms of factor f, for the caller to fill. Minus
// infinity forbids an assignment.
func (s *Solver) Table(f int) []float64 {
	return s.values[s.plan.tableStarts[f]:s.plan.tableStarts[f+1]]
}

// Tables returns all factors' tables, one after another.
func (s *Solver) Tables() []float64 { return s.values[:s.plan.tableStarts[len(s.plan.tableStarts)-1]] }

// Sum returns the logarithm of the total weight of all assignments, which is
// minus infinity if all are forbidden. If not, Distribute and Sample may follow.
func (s *Solver) Sum() float64 { return s.eliminate(Normalise) }

// Max fills in an assignment of the greatest weight, and returns its logarithm.
// Ties go to lower values.
func (s *Solver) Max(assignment []int32) float64 {
	best := s.eliminate(slices.Max[[]float64])
	s.assign(assignment, func(row []float64) int { return slices.Index(row, slices.Max(row)) })
	return best
}

// Sample draws an assignment, given a source of uniform numbers in [0,1).
func (s *Solver) Sample(assignment []int32, uniform func() float64) {
	s.assign(assignment, func(row []float64) int { return Pick(row, uniform()) })
}

// Pick returns the value at which the running total of a distribution passes u.
func Pick(probabilities []float64, u float64) int {
	picked := 0
	for value, p := range probabilities {
		if p > 0 {
			picked = value
			u -= p
			if u < 0 {
				break
			}
		}
	}
	return picked
}

// Normalise turns logarithms of weights into probabilities in place, and returns
// the logarithm of their total. If all weights are zero, so are the results.
func Normalise(row []float64) float64 {
	top := 0
	for i, x := range row {
		if x > row[top] {
			top = i
		}
	}
	peak := row[top]
	if math.IsInf(peak, -1) {
		clear(row)
		return peak
	}
	others := 0.0
	for i, x := range row {
		if i != top {
			row[i] = math.Exp(x - peak)
			others += row[i]
		}
	}
	row[top] = 1
	scale := 1 / (1 + others)
	for i := range row {
		row[i] *= scale
	}
	// The series keeps the digits of a term near zero that may count a trillion
	// times, and is several times faster than math.Log1p.
	const small = 1e-3
	if x := others; x < small {
		return peak + x*(1-x*(1.0/2-x*(1.0/3-x*(1.0/4-x/5))))
	}
	return peak + math.Log(1+others)
}

func (s *Solver) eliminate(reduce func(row []float64) float64) float64 {
	s.conditionals = zeroed(s.conditionals, s.plan.cells)
	total := 0.0
	for i := range s.plan.buckets {
		b := &s.plan.buckets[i]
		table := s.conditionals[b.start : b.start+b.rows*b.size]
		for _, in := range b.inputs {
			low := in.layout.low
			for k, high := range in.layout.high {
				source, cells := s.values[in.start+int(high):], table[k*len(low):][:len(low)]
				for j, at := range low {
					cells[j] += source[at]
				}
			}
		}
		message, peak := s.values[b.message:b.message+b.rows], -math.MaxFloat64
		for row := range message {
			message[row] = reduce(table[row*b.size:][:b.size])
			if message[row] > peak {
				peak = message[row]
			}
		}
		// Messages are kept near zero, or a long chain would lose digits.
		for row := range message {
			message[row] -= peak
		}
		total += peak
	}
	for _, scalar := range s.plan.scalars {
		total += s.values[scalar.start]
	}
	return total
}

func (s *Solver) assign(assignment []int32, choose func(row []float64) int) {
	for i := len(s.plan.buckets) - 1; i >= 0; i-- {
		b := &s.plan.buckets[i]
		row := 0
		for _, v := range b.Neighbours {
			row = row*int(s.plan.sizes[v]) + int(assignment[v])
		}
		assignment[b.Variable] = int32(choose(s.conditionals[b.start+row*b.size:][:b.size]))
	}
}

// Distribute computes, once after each Sum, every Marginal and Belief. Sample
// cannot follow it.
func (s *Solver) Distribute() {
	p := s.plan
	s.beliefs = zeroed(s.beliefs, p.valueCount)
	s.marginals = zeroed(s.marginals, p.valueStarts[len(p.buckets)])
	for _, scalar := range p.scalars {
		s.beliefs[scalar.start] = 1
	}
	for i := len(p.buckets) - 1; i >= 0; i-- {
		b := &p.buckets[i]
		table := s.conditionals[b.start : b.start+b.rows*b.size]
		marginal := s.Marginal(b.Variable)
		for row, belief := range s.beliefs[b.message : b.message+b.rows] {
			cells := table[row*b.size:][:len(marginal)]
			for value := range marginal {
				cells[value] *= belief
				marginal[value] += cells[value]
			}
		}
		for _, in := range b.inputs {
			low := in.layout.low
			for k, high := range in.layout.high {
				target, cells := s.beliefs[in.start+int(high):], table[k*len(low):][:len(low)]
				for j, at := range low {
					target[at] += cells[j]
				}
			}
		}
	}
}

// Marginal returns the probability of each value of a variable.
func (s *Solver) Marginal(v int32) []float64 {
	return s.marginals[s.plan.valueStarts[v]:s.plan.valueStarts[v+1]]
}

// Belief returns the probability of each cell of factor f's table.
func (s *Solver) Belief(f int) []float64 {
	return s.beliefs[s.plan.tableStarts[f]:s.plan.tableStarts[f+1]]
}

// Beliefs returns the probability of each cell of Tables.
func (s *Solver) Beliefs() []float64 { return s.beliefs[:len(s.Tables())] }
