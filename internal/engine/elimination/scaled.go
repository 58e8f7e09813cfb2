package elimination

import (
	"math"
	"slices"
)

// Scaled is a Solver for weights instead of their logarithms. It needs no exponential and
// one logarithm, so it is several times faster, but it fails where weights leave its range.
// The zero value is ready to Load.
type Scaled struct {
	plan *SharedPlan
	// values holds the factors' tables and the messages, and beliefs their probabilities.
	values, beliefs []float64
	cells           []float64
}

// Every number that is multiplied, unless it is 0, lies between MinWeight and its inverse.
// A float64 holds the product of maxUnchecked of them, and of that with one more.
const (
	MinWeight    = 1e-50
	maxUnchecked = 3
)

// InRange reports whether a weight can be multiplied safely.
func InRange(weight float64) bool {
	return weight >= MinWeight && weight <= 1/MinWeight || weight == 0
}

func resized[T any](buffer []T, n int) []T { return slices.Grow(buffer[:0], n)[:n] }

// Load prepares the solver for a plan. It returns all factors' tables, one after another,
// for the caller to fill with weights that are InRange.
func (s *Scaled) Load(plan *SharedPlan) []float64 {
	s.plan, s.values = plan, resized(s.values, plan.values)
	return s.values[:plan.tableCells]
}

// Sum returns the logarithm of the total weight of all assignments. It reports false if that
// is 0, or a product has left the range.
func (s *Scaled) Sum() (logSum float64, ok bool) {
	s.cells = resized(s.cells, s.plan.cells)
	product, messages := 1.0, s.plan.messageStarts()
	for i := range s.plan.buckets {
		b := &s.plan.buckets[i]
		table := s.cells[b.start : b.start+b.rows*b.size]
		if !s.multiply(table, b.inputs) {
			return 0, false
		}
		message, total := s.values[messages[i]:][:b.rows], 0.0
		for row := range message {
			sum := 0.0
			for _, cell := range table[row*b.size:][:b.size] {
				sum += cell
			}
			message[row] = sum
			total += sum
		}
		// The table is left unscaled: Distribute needs only its ratio to each row's sum.
		scale := 1 / total
		for row, sum := range message {
			message[row] = sum * scale
			if !InRange(message[row]) {
				return 0, false
			}
		}
		product *= total
		if !InRange(product) {
			logSum, product = logSum+math.Log(product), 1
		}
	}
	for _, scalar := range s.plan.scalars {
		logSum += math.Log(s.values[s.plan.starts[scalar.source]])
	}
	return logSum + math.Log(product), true
}

// isLink reports whether a bucket is like a link of a chain, which is too small to go through
// once for each of its three inputs.
func isLink(inputs []input) bool {
	return len(inputs) == maxUnchecked && len(inputs[0].layout.high) == 1
}

// multiply fills a bucket's table with the product of its inputs.
func (s *Scaled) multiply(table []float64, inputs []input) bool {
	starts := s.plan.starts
	if isLink(inputs) {
		a, b, c := s.values[starts[inputs[0].source]:], s.values[starts[inputs[1].source]:], s.values[starts[inputs[2].source]:]
		inA, inB, inC := inputs[0].layout.low[:len(table)], inputs[1].layout.low[:len(table)], inputs[2].layout.low[:len(table)]
		for j := range table {
			table[j] = a[inA[j]] * b[inB[j]] * c[inC[j]]
		}
		return true
	}
	for j := range table {
		table[j] = 1
	}
	for i, in := range inputs {
		if i >= maxUnchecked && slices.ContainsFunc(table, func(cell float64) bool { return !InRange(math.Sqrt(cell)) }) {
			return false
		}
		low := in.layout.low
		for k, high := range in.layout.high {
			source, cells := s.values[starts[in.source]+high:], table[k*len(low):][:len(low)]
			for j, at := range low {
				cells[j] *= source[at]
			}
		}
	}
	return true
}

// Distribute returns, once after each Sum, the probability of each cell of the tables.
func (s *Scaled) Distribute() []float64 {
	p := s.plan
	s.beliefs = zeroed(s.beliefs, p.values)
	for _, scalar := range p.scalars {
		s.beliefs[p.starts[scalar.source]]++
	}
	messages := p.messageStarts()
	for i := len(p.buckets) - 1; i >= 0; i-- {
		b := &p.buckets[i]
		table := s.cells[b.start : b.start+b.rows*b.size]
		for row, belief := range s.beliefs[messages[i]:][:b.rows] {
			cells, sum := table[row*b.size:][:b.size], 0.0
			for _, cell := range cells {
				sum += cell
			}
			if sum > 0 {
				belief /= sum
			}
			for value := range cells {
				cells[value] *= belief
			}
		}
		s.addToInputs(table, b.inputs)
	}
	return s.beliefs[:p.tableCells]
}

// addToInputs adds each cell of a bucket's table to the places that it was made from.
func (s *Scaled) addToInputs(table []float64, inputs []input) {
	beliefs, starts := s.beliefs, s.plan.starts
	if isLink(inputs) {
		a, b, c := beliefs[starts[inputs[0].source]:], beliefs[starts[inputs[1].source]:], beliefs[starts[inputs[2].source]:]
		inA, inB, inC := inputs[0].layout.low[:len(table)], inputs[1].layout.low[:len(table)], inputs[2].layout.low[:len(table)]
		for j, cell := range table {
			a[inA[j]] += cell
			b[inB[j]] += cell
			c[inC[j]] += cell
		}
		return
	}
	for _, in := range inputs {
		low := in.layout.low
		for k, high := range in.layout.high {
			target, cells := beliefs[starts[in.source]+high:], table[k*len(low):][:len(low)]
			for j, at := range low {
				target[at] += cells[j]
			}
		}
	}
}

// SharedPlan is a plan in which equal factors have one table, whose belief is the sum of theirs.
type SharedPlan struct {
	*Plan
	// starts places each source. The tables fill tableCells of all the values.
	starts             []int32
	tableCells, values int
}

func (p *SharedPlan) messageStarts() []int32 { return p.starts[len(p.starts)-len(p.buckets):] }

// Sharing gives one table to the factors that have the same number. Numbers count from 0, in
// order of their first factors.
func (p *Plan) Sharing(numbers []int32) *SharedPlan {
	shared := &SharedPlan{Plan: p, starts: make([]int32, 0, len(numbers)+len(p.buckets))}
	var distinct []int32
	for f, number := range numbers {
		if int(number) == len(distinct) {
			distinct = append(distinct, int32(shared.tableCells))
			shared.tableCells += p.tableStarts[f+1] - p.tableStarts[f]
		}
		shared.starts = append(shared.starts, distinct[number])
	}
	shared.values = shared.tableCells
	for i := range p.buckets {
		shared.starts = append(shared.starts, int32(shared.values))
		shared.values += p.buckets[i].rows
	}
	return shared
}
