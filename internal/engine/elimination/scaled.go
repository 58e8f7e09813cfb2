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
	s.cells = resized(s.cells, s.plan.scaledCells)
	product, messages, cells := 1.0, s.plan.messageStarts(), s.cells
	for i := range s.plan.buckets {
		b := &s.plan.buckets[i]
		message := s.values[messages[i]:][:b.rows]
		sums, ok := message, false
		if b.isLink {
			sums, ok = s.sumLink(b, cells)
		} else {
			ok = s.sumTable(b, cells, sums)
		}
		if !ok {
			return 0, false
		}
		cells = cells[b.scaledCells():]
		total := 0.0
		for _, sum := range sums {
			total += sum
		}
		// The table is left unscaled: Distribute needs only its ratio to each row's sum.
		scale := 1 / total
		for row, sum := range sums {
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

// canMultiply reports whether products of maxUnchecked weights or more can take another.
func canMultiply(products []float64) bool {
	return !slices.ContainsFunc(products, func(product float64) bool { return !InRange(math.Sqrt(product)) })
}

// sumTable fills a bucket's cells with the product of its inputs, and adds up each row.
func (s *Scaled) sumTable(b *bucket, cells, sums []float64) bool {
	table, starts := cells[:b.rows*b.size], s.plan.starts
	for j := range table {
		table[j] = 1
	}
	for i, in := range b.inputs {
		if i >= maxUnchecked && !canMultiply(table) {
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
	for row := range sums {
		sum := 0.0
		for _, cell := range table[row*b.size:][:b.size] {
			sum += cell
		}
		sums[row] = sum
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
	messages, end := p.messageStarts(), len(s.cells)
	for i := len(p.buckets) - 1; i >= 0; i-- {
		b := &p.buckets[i]
		end -= b.scaledCells()
		if ofRows := s.beliefs[messages[i]:][:b.rows]; b.isLink {
			s.distributeLink(b, s.cells[end:], ofRows)
		} else {
			s.distributeTable(b, s.cells[end:], ofRows)
		}
	}
	return s.beliefs[:p.tableCells]
}

// distributeTable shares the probability of each row among its cells, and adds each cell to the
// places that it was made from.
func (s *Scaled) distributeTable(b *bucket, table, ofRows []float64) {
	for row, belief := range ofRows {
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
	beliefs, starts := s.beliefs, s.plan.starts
	for _, in := range b.inputs {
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
