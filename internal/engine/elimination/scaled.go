package elimination

import (
	"math"
	"slices"
)

// Scaled is a Solver for weights instead of their logarithms. It needs no exponential and
// one logarithm, so it is several times faster, but it fails where weights leave its range.
// The zero value is ready to Load.
type Scaled struct {
	plan *Plan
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
func (s *Scaled) Load(plan *Plan) []float64 {
	s.plan, s.values = plan, resized(s.values, plan.valueCount)
	return s.values[:plan.tableStarts[len(plan.tableStarts)-1]]
}

// Sum returns the logarithm of the total weight of all assignments. It reports false if that
// is 0, or a product has left the range.
func (s *Scaled) Sum() (logSum float64, ok bool) {
	s.cells = resized(s.cells, s.plan.cells)
	product := 1.0
	for i := range s.plan.buckets {
		b := &s.plan.buckets[i]
		table := s.cells[b.start : b.start+b.rows*b.size]
		if !s.multiply(table, b.inputs) {
			return 0, false
		}
		message, total := s.values[b.message:b.message+b.rows], 0.0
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
	for _, at := range s.plan.scalars {
		logSum += math.Log(s.values[at])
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
	if isLink(inputs) {
		a, b, c := s.values[inputs[0].start:], s.values[inputs[1].start:], s.values[inputs[2].start:]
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
			source, cells := s.values[in.start+int(high):], table[k*len(low):][:len(low)]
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
	s.beliefs = zeroed(s.beliefs, p.valueCount)
	for _, at := range p.scalars {
		s.beliefs[at]++
	}
	for i := len(p.buckets) - 1; i >= 0; i-- {
		b := &p.buckets[i]
		table := s.cells[b.start : b.start+b.rows*b.size]
		for row, belief := range s.beliefs[b.message : b.message+b.rows] {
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
		addToInputs(s.beliefs, table, b.inputs)
	}
	return s.beliefs[:p.tableStarts[len(p.tableStarts)-1]]
}

// addToInputs adds each cell of a bucket's table to the places that it was made from.
func addToInputs(beliefs, table []float64, inputs []input) {
	if isLink(inputs) {
		a, b, c := beliefs[inputs[0].start:], beliefs[inputs[1].start:], beliefs[inputs[2].start:]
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
			target, cells := beliefs[in.start+int(high):], table[k*len(low):][:len(low)]
			for j, at := range low {
				target[at] += cells[j]
			}
		}
	}
}

// Sharing returns a plan in which factors with the same number have one table, whose belief
// is the sum of theirs. Numbers count from 0, in order of their first factors.
func (p *Plan) Sharing(numbers []int32) *Plan {
	shared := *p
	shared.tableStarts = []int{0}
	for f, number := range numbers {
		if int(number)+1 == len(shared.tableStarts) {
			shared.tableStarts = append(shared.tableStarts, shared.tableStarts[number]+p.tableStarts[f+1]-p.tableStarts[f])
		}
	}
	firstMessage := p.tableStarts[len(numbers)]
	saved := firstMessage - shared.tableStarts[len(shared.tableStarts)-1]
	moved := func(start int) int {
		if start >= firstMessage {
			return start - saved
		}
		f, _ := slices.BinarySearch(p.tableStarts, start)
		return shared.tableStarts[numbers[f]]
	}
	shared.valueCount -= saved
	shared.scalars, shared.buckets = slices.Clone(p.scalars), slices.Clone(p.buckets)
	for i, start := range p.scalars {
		shared.scalars[i] = moved(start)
	}
	inputs := make([]input, 0, len(numbers)+len(p.buckets))
	for i, b := range p.buckets {
		for _, in := range b.inputs {
			inputs = append(inputs, input{moved(in.start), in.layout})
		}
		shared.buckets[i].inputs, shared.buckets[i].message = inputs[len(inputs)-len(b.inputs):], moved(b.message)
	}
	return &shared
}
