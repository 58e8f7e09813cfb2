package weights

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/loglinear"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
)

// exactPart is a component that is solved exactly, with how often it counts:
// negatively if it sums over the missing values of the data.
type exactPart struct {
	*exact.Repeated
	times float64
	// clauses counts the component's clauses by its own tallies.
	clauses []float64
	// expected holds the false clauses at the last evaluation.
	expected []float64
}

func newExactPart(part network.Part, solver *exact.Solver, sign float64) *exactPart {
	p := &exactPart{Repeated: exact.NewRepeated(solver), times: sign * float64(part.Copies()), clauses: make([]float64, len(solver.Tallies))}
	counts := map[network.Tally]float64{}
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
	*loglinear.Design
	observed []float64
	parts    []*exactPart
	cuts     loglinear.Shards
	size     int
	scratch  [loglinear.MaxShards + 1]exact.Expecter
	// costs are those of the last evaluation, and weights the last that were solved for.
	costs   []float64
	weights exact.Weights
	// probe is the largest change in a cost by which curvature is measured.
	probe float64
}

func newExactTerm(d *loglinear.Design, observed []float64, parts []*exactPart, size int) *exactTerm {
	t := &exactTerm{Design: d, observed: observed, parts: parts, size: size, cuts: loglinear.NewShards(len(parts), func(i int) int { return parts[i].Work() })}
	// Curvature is then right to six or seven digits. The sums of a large part round more,
	// so it needs a larger change.
	const leastProbe, smallPart = 1e-7, 1e4
	t.probe = leastProbe
	for _, p := range parts {
		t.probe = max(t.probe, leastProbe*math.Sqrt(floats.Sum(p.clauses)/smallPart))
	}
	return t
}

func (t *exactTerm) IsConvex() bool {
	return !slices.ContainsFunc(t.parts, func(p *exactPart) bool { return p.times < 0 })
}

func (t *exactTerm) Work() float64 {
	work := 2 * t.Tallies.Entries()
	for _, p := range t.parts {
		work += p.Work()
	}
	return float64(work)
}

func (t *exactTerm) Add(x, gradient []float64) float64 {
	costs := t.At(x)
	t.costs = costs
	t.weights.Set(costs)
	// The last place collects the value.
	excess := append(slices.Clone(t.observed), 0)
	for tally, count := range t.observed {
		if count != 0 {
			excess[len(costs)] += count * costs[tally]
		}
	}
	t.cuts.Sum(excess, func(shard, from, to int, into []float64) {
		for _, p := range t.parts[from:to] {
			var logSum float64
			logSum, p.expected = t.scratch[shard].Expect(p.Repeated, &t.weights, p.expected)
			into[len(costs)] += p.times * logSum
			for i, tally := range p.Tallies {
				into[tally] -= p.times * p.expected[i]
			}
		}
	})
	t.Combine(gradient, excess)
	return excess[len(costs)]
}

// AddDiagonal takes clauses to be independent.
func (t *exactTerm) AddDiagonal(diagonal []float64) {
	variances := make([]float64, t.Tallies.Len())
	for _, p := range t.parts {
		for i, tally := range p.Tallies {
			variances[tally] += max(0, p.times) * p.expected[i] * max(0, 1-p.expected[i]/p.clauses[i])
		}
	}
	t.CombineSquares(diagonal, variances)
}

// stepAlong returns the step along some slopes of the costs that measures curvature.
func (t *exactTerm) stepAlong(slopes []float64) float64 {
	return t.probe / floats.Norm(slopes, math.Inf(1))
}

func (t *exactTerm) AddProduct(product, direction []float64) {
	slopes := t.Times(direction)
	step := t.stepAlong(slopes)
	if math.IsInf(step, 1) {
		return
	}
	t.weights.Set(floats.AddScaledTo(slopes, t.costs, step, slopes))
	coefficients := make([]float64, len(slopes))
	t.cuts.Sum(coefficients, func(shard, from, to int, into []float64) {
		var moved []float64
		for _, p := range t.parts[from:to] {
			_, moved = t.scratch[shard].Expect(p.Repeated, &t.weights, moved)
			scale := p.times / step
			for i, tally := range p.Tallies {
				into[tally] += scale * (p.expected[i] - moved[i])
			}
		}
	})
	t.Combine(product, coefficients)
}

// AddHessian measures one variable at a time, in the parts that count it. Each job
// writes its own row, so even a single large part keeps all cores busy.
func (t *exactTerm) AddHessian(matrix []float64) {
	partsOf, talliesOf := make([][]*exactPart, t.size), make([]sparse.Vector, t.size)
	for _, p := range t.parts {
		for _, tally := range p.Tallies {
			for _, v := range t.Tallies.Row(int32(tally)).Index {
				if list := partsOf[v]; len(list) == 0 || list[len(list)-1] != p {
					partsOf[v] = append(list, p)
				}
			}
		}
	}
	for tally := range int32(t.Tallies.Len()) {
		row := t.Tallies.Row(tally)
		for k, v := range row.Index {
			talliesOf[v].Append(tally, row.Value[k])
		}
	}
	scratch := make([]exact.Expecter, parallel.Workers(t.size))
	weights := make([]exact.Weights, len(scratch))
	for worker := range weights {
		weights[worker].Set(slices.Clone(t.costs))
	}
	parallel.Each(t.size, func(worker, v int) {
		slopes, step := talliesOf[v], t.stepAlong(talliesOf[v].Value)
		for k, tally := range slopes.Index {
			weights[worker].SetOne(network.Tally(tally), t.costs[tally]+step*slopes.Value[k])
		}
		var moved []float64
		row := make([]float64, t.size)
		for _, p := range partsOf[v] {
			_, moved = scratch[worker].Expect(p.Repeated, &weights[worker], moved)
			for i, tally := range p.Tallies {
				t.Tallies.Row(int32(tally)).AddTo(row, p.times*(p.expected[i]-moved[i])/step)
			}
		}
		for _, tally := range slopes.Index {
			weights[worker].SetOne(network.Tally(tally), t.costs[tally])
		}
		floats.Add(matrix[v*t.size+v:(v+1)*t.size], row[v:])
	})
}
