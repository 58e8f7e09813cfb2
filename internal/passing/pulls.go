package passing

import (
	"slices"

	"github.com/athanor/athanor/internal/engine/loglinear"
	"github.com/athanor/athanor/internal/engine/messages"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/sparse"
)

// maxMetric is the most parameters whose Hessian is guessed at.
const maxMetric = 500

// measurePulls finds what each parameter adds to each held-out atom's log-odds in a single
// undamped step, and the Gauss-Newton matrix of that. A rule over all pairs moves each atom
// thousands of times as much as a unit clause does, and almost the same way; without the
// matrix, the search would crawl.
func (o *prediction) measurePulls(x []float64) {
	// The sums are of the squared pulls, of the atoms that have one, and each fold's matrix.
	// The 1 that follows the parameters has a place in each.
	size, cells := len(x)+1, 0
	if len(x) <= maxMetric {
		cells = size * size
	}
	sums := make([]float64, 2*size+o.folds*cells)
	o.eachRun(x, o.steps, sums, func(r *run, s *messages.Scratch, into []float64) {
		q, pulls := r.graph.Probabilities(s), make([]sparse.Vector, r.net.Atoms())
		if o.steps > 0 {
			r.graph.EachPull(q, func(atom network.Atom, input int32, pull float64) { pulls[atom].Append(r.rowOf[input], pull) })
		}
		var slopes, mean sparse.Sum
		for _, seen := range r.heldOut {
			from, to := r.net.AtomsOf(seen.Variable)
			matrix := loglinear.WholeBand(into[2*size+int(r.folds[seen.Variable])*cells:], size)
			for atom := from; atom < to; atom++ {
				slopes.AddVector(r.rows.Row(r.rowOf[atom]), 1)
				for k, row := range pulls[atom].Index {
					slopes.AddVector(r.rows.Row(row), pulls[atom].Value[k])
				}
				own := slopes.Take()
				loglinear.AddSquares(into, own, 1)
				for _, parameter := range own.Index {
					into[size+int(parameter)]++
				}
				if cells > 0 {
					matrix.AddOuter(own, q[atom])
					mean.AddVector(own, q[atom])
				}
			}
			matrix.AddOuter(mean.Take(), -1)
		}
	})
	o.squaredPulls, o.metrics = sums[:len(x)], nil
	for parameter := range x {
		o.squaredPulls[parameter] /= max(1, sums[size+parameter])
	}
	if cells > 0 {
		o.metrics = slices.Collect(slices.Chunk(sums[2*size:], cells))
	}
}

// metric returns the upper triangle of the matrix for the search in hand.
func (o *prediction) metric() []float64 {
	n := o.parameters
	metric := make([]float64, n*n)
	for i := range n {
		metric[i*n+i] = o.prior[i]
		for fold, matrix := range o.metrics {
			for j, entry := range matrix[i*(n+1):][:n] {
				if o.scores.Has(fold) && !o.isFrozen(i) && !o.isFrozen(j) {
					metric[i*n+j] += entry
				}
			}
		}
	}
	return metric
}
