package weights

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/parallel"
)

// exactPart is a component that is solved exactly, with how often it counts:
// negatively if it sums over the missing values of the data.
type exactPart struct {
	*exact.Solver
	times float64
	// clauses counts the component's clauses by its own tallies.
	clauses []float64
	// costs and expected are those of the last evaluation.
	costs, expected []float64
}

func newExactPart(part network.Part, solver *exact.Solver, sign float64) *exactPart {
	p := &exactPart{Solver: solver, times: sign * float64(part.Copies()), clauses: make([]float64, len(solver.Tallies))}
	counts := map[int32]float64{}
	for clause := range part.Clauses() {
		counts[part.Tally(clause)]++
	}
	for i, tally := range solver.Tallies {
		p.clauses[i] = counts[tally]
	}
	return p
}

// exactTerm is the cost of the clauses that the data make false, plus the
// logarithm of each exact component's total weight.
type exactTerm struct {
	*design
	observed []float64
	parts    []*exactPart
	cuts     shards
	size     int
	scratch  [maxShards + 1]exact.Scratch
}

func newExactTerm(d *design, observed []float64, parts []*exactPart, size int) *exactTerm {
	return &exactTerm{design: d, observed: observed, parts: parts, size: size, cuts: shard(len(parts), func(i int) int { return parts[i].Work() })}
}

func (t *exactTerm) add(x, gradient []float64) float64 {
	costs := t.at(x)
	// The last place collects the value.
	excess := append(slices.Clone(t.observed), 0)
	for tally, count := range t.observed {
		if count != 0 {
			excess[len(costs)] += count * costs[tally]
		}
	}
	t.cuts.sum(excess, func(shard, from, to int, into []float64) {
		for _, p := range t.parts[from:to] {
			p.costs = p.Own(p.costs, costs)
			into[len(costs)] += p.times * p.Sum(&t.scratch[shard], p.costs)
			p.expected = p.Expect(&t.scratch[shard], p.expected)
			for i, tally := range p.Tallies {
				into[tally] -= p.times * p.expected[i]
			}
		}
	})
	t.combine(gradient, excess)
	return excess[len(costs)]
}

// AddDiagonal takes clauses to be independent.
func (t *exactTerm) AddDiagonal(diagonal []float64) {
	variances := make([]float64, t.tallies.Len())
	for _, p := range t.parts {
		for i, tally := range p.Tallies {
			variances[tally] += max(0, p.times) * p.expected[i] * max(0, 1-p.expected[i]/p.clauses[i])
		}
	}
	t.combineSquares(diagonal, variances)
}

// probe returns the largest change in a cost by which curvature is measured. The
// result is right to six or seven digits. The sums of a large part round more, so
// it needs a larger change.
func (p *exactPart) probe() float64 {
	const least, smallPart = 1e-7, 1e4
	return least * math.Sqrt(max(1, floats.Sum(p.clauses)/smallPart))
}

// covary returns the covariance of the part's false counts with their sum along
// slopes, which it overwrites.
func (p *exactPart) covary(s *exact.Scratch, slopes []float64) []float64 {
	steepest := floats.Norm(slopes, math.Inf(1))
	if steepest == 0 {
		return slopes
	}
	step := p.probe() / steepest
	p.Sum(s, floats.AddScaledTo(slopes, p.costs, step, slopes))
	moved := p.Expect(s, slopes)
	for i := range moved {
		moved[i] = p.times * (p.expected[i] - moved[i]) / step
	}
	return moved
}

func (t *exactTerm) AddProduct(product, direction []float64) {
	slopes := t.times(direction)
	coefficients := make([]float64, len(slopes))
	t.cuts.sum(coefficients, func(shard, from, to int, into []float64) {
		var own []float64
		for _, p := range t.parts[from:to] {
			own = p.covary(&t.scratch[shard], p.Own(own, slopes))
			for i, tally := range p.Tallies {
				into[tally] += own[i]
			}
		}
	})
	t.combine(product, coefficients)
}

// AddHessian measures one variable at a time, in the parts that count it. Each job
// writes its own row, so even a single large part keeps all cores busy.
func (t *exactTerm) AddHessian(matrix []float64) {
	partsOf := make([][]*exactPart, t.size)
	for _, p := range t.parts {
		for _, tally := range p.Tallies {
			for _, v := range t.tallies.Row(tally).Index {
				if list := partsOf[v]; len(list) == 0 || list[len(list)-1] != p {
					partsOf[v] = append(list, p)
				}
			}
		}
	}
	scratch := make([]exact.Scratch, parallel.Workers(t.size))
	parallel.Each(t.size, func(worker, v int) {
		var own []float64
		row := make([]float64, t.size)
		for _, p := range partsOf[v] {
			own = own[:0]
			for _, tally := range p.Tallies {
				slope := 0.0
				if at, found := slices.BinarySearch(t.tallies.Row(tally).Index, int32(v)); found {
					slope = t.tallies.Row(tally).Value[at]
				}
				own = append(own, slope)
			}
			own = p.covary(&scratch[worker], own)
			for i, tally := range p.Tallies {
				t.tallies.Row(tally).AddTo(row, own[i])
			}
		}
		floats.Add(matrix[v*t.size+v:(v+1)*t.size], row[v:])
	})
}
