package exact

import (
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/network"
)

// Weights holds the costs of tallies with their exponentials, which many networks can share.
type Weights struct {
	costs network.Costs
	// weights is NaN where it is out of range.
	weights []float64
}

// Set takes new costs, and keeps them.
func (w *Weights) Set(costs network.Costs) {
	w.costs, w.weights = costs, slices.Grow(w.weights[:0], len(costs))[:len(costs)]
	for tally, cost := range costs {
		w.SetOne(int32(tally), cost)
	}
}

// SetOne changes one of those costs.
func (w *Weights) SetOne(tally int32, cost float64) {
	w.costs[tally] = cost
	weight := math.Exp(-cost)
	if !elimination.InRange(weight) || weight == 0 && !w.costs.IsHard(tally) {
		weight = math.NaN()
	}
	w.weights[tally] = weight
}

// Expecter solves networks again and again, as learning does. The zero value is ready to use.
type Expecter struct {
	scaled  elimination.Scaled
	scratch Scratch
	own     []float64
}

// Expect is a solver's Sum and then its Expect. It multiplies weights where their range allows.
func (x *Expecter) Expect(e *Solver, w *Weights, dst []float64) (logSum float64, expected []float64) {
	logSum, ok := x.sumScaled(e, w)
	if !ok {
		x.own = e.Own(x.own, w.costs)
		logSum = e.Sum(&x.scratch, x.own)
		return logSum, e.Expect(&x.scratch, dst)
	}
	beliefs := x.scaled.Distribute()
	dst = append(dst[:0], make([]float64, len(e.Tallies))...)
	for _, c := range e.charges {
		dst[c.tally] += beliefs[c.place]
	}
	return logSum, dst
}

func (x *Expecter) sumScaled(e *Solver, w *Weights) (logSum float64, ok bool) {
	if e.plan == nil {
		return 0, false
	}
	x.own = e.Own(x.own, w.weights)
	tables := x.scaled.Load(e.plan)
	for cell := range tables {
		tables[cell] = 1
	}
	for _, c := range e.charges {
		weight := tables[c.place] * x.own[c.tally]
		if !elimination.InRange(weight) {
			return 0, false
		}
		tables[c.place] = weight
	}
	for _, cell := range e.forbidden {
		tables[cell] = 0
	}
	return x.scaled.Sum()
}
