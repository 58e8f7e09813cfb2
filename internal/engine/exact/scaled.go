package exact

import (
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/sparse"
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
		w.SetOne(network.Tally(tally), cost)
	}
}

// SetOne changes one of those costs.
func (w *Weights) SetOne(tally network.Tally, cost float64) {
	w.costs[tally] = cost
	weight := math.Exp(-cost)
	if !elimination.InRange(weight) || weight == 0 && !w.costs.IsHard(tally) {
		weight = math.NaN()
	}
	w.weights[tally] = weight
}

// Repeated is a solver that is run again and again, as in learning. Equal tables, such as
// the links of a chain, are filled and read once.
type Repeated struct {
	*Solver
	// shared is nil if the solver lists worlds.
	shared    *elimination.SharedPlan
	charges   []charge
	forbidden []int32
}

// NewRepeated finds a solver's equal tables.
func NewRepeated(e *Solver) *Repeated {
	r := &Repeated{Solver: e}
	if e.plan == nil {
		return r
	}
	starts := e.tables.starts
	chargeAt := func(i int32) charge {
		if int(i) < len(e.charges) {
			return e.charges[i]
		}
		return charge{e.forbidden[int(i)-len(e.charges)], forbidden}
	}
	isIn := func(table int, i int32) bool {
		return int(i) < len(e.charges)+len(e.forbidden) && int(chargeAt(i).place) >= starts[table] && int(chargeAt(i).place) < starts[table+1]
	}
	// A table's charges come in runs, of which only the first are listed.
	runs := network.NewLists(len(starts)-1, func(add func(table, first int32)) {
		table := 0
		for i := range int32(len(e.charges) + len(e.forbidden)) {
			if i == 0 || !isIn(table, i) {
				next, _ := slices.BinarySearch(starts, int(chargeAt(i).place)+1)
				table = next - 1
				add(int32(table), i)
			}
		}
	})
	distinct, numbers, start := sparse.NewSet(), make([]int32, len(starts)-1), int32(0)
	var spelling sparse.Vector
	for f := range numbers {
		// A table is spelled by its size, and then the tally at each cell that has one.
		spelling.Reset()
		spelling.Append(int32(starts[f+1]-starts[f]), 0)
		for _, first := range runs.Of(int32(f)) {
			for i := first; isIn(f, i); i++ {
				spelling.Append(chargeAt(i).place-int32(starts[f]), float64(chargeAt(i).tally))
			}
		}
		known := distinct.Len()
		numbers[f] = distinct.Add(spelling) - 1
		if distinct.Len() == known {
			continue
		}
		for k, cell := range spelling.Index[1:] {
			if tally := int32(spelling.Value[k+1]); tally == forbidden {
				r.forbidden = append(r.forbidden, start+cell)
			} else {
				r.charges = memory.Append(r.charges, charge{start + cell, tally})
			}
		}
		start += spelling.Index[0]
	}
	r.shared = e.plan.Sharing(numbers)
	return r
}

// Expecter is working memory for a Repeated. The zero value is ready to use.
type Expecter struct {
	scaled  elimination.Scaled
	scratch Scratch
	own     []float64
}

// Expect is a solver's Sum and then its Expect. It multiplies weights where their range allows.
func (x *Expecter) Expect(r *Repeated, w *Weights, dst []float64) (logSum float64, expected []float64) {
	logSum, ok := x.sumScaled(r, w)
	if !ok {
		x.own = r.Own(x.own, w.costs)
		logSum = r.Sum(&x.scratch, x.own)
		return logSum, r.Expect(&x.scratch, dst)
	}
	beliefs := x.scaled.Distribute()
	dst = append(dst[:0], make([]float64, len(r.Tallies))...)
	for _, c := range r.charges {
		dst[c.tally] += beliefs[c.place]
	}
	return logSum, dst
}

func (x *Expecter) sumScaled(r *Repeated, w *Weights) (logSum float64, ok bool) {
	if r.shared == nil {
		return 0, false
	}
	tables := x.scaled.Load(r.shared)
	for cell := range tables {
		tables[cell] = 1
	}
	for _, c := range r.charges {
		weight := tables[c.place] * w.weights[r.Tallies[c.tally]]
		if !elimination.InRange(weight) {
			return 0, false
		}
		tables[c.place] = weight
	}
	for _, cell := range r.forbidden {
		tables[cell] = 0
	}
	return x.scaled.Sum()
}
