package fit

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/blp/bayes"
	"github.com/athanor/athanor/internal/engine/elimination"
)

// objective is minus the logarithm of the likelihood and the prior.
//
// A discrete row's parameters are the log-odds of each state against the last. A
// real row has its mean at the parents' centres less the head's centre, its
// weights, and the logarithm of its variance. Each is measured in about its own
// standard error, so that all have a like curvature.
type objective struct {
	*fitter
	likelihood    *bayes.Likelihood
	units         []float64
	logLikelihood float64
}

// newObjective also returns the point that the clauses' rows now are.
func (f *fitter) newObjective(likelihood *bayes.Likelihood) (*objective, []float64) {
	o := &objective{fitter: f, likelihood: likelihood}
	o.tally()
	var parameters []float64
	add := func(value, unit float64) { parameters, o.units = append(parameters, value), append(o.units, unit) }
	for _, c := range f.free {
		for r, row := range c.Rows {
			unit := 1 / math.Sqrt(1+f.weight(c, r))
			if last := len(row.P) - 1; last >= 0 {
				for _, p := range row.P[:last] {
					add(math.Log(p/row.P[last]), unit)
				}
				continue
			}
			centres, deviation := f.tallies[c].Centres, math.Sqrt(row.Variance)
			add(row.Intercept+floats.Dot(row.Weights, centres[1:])-centres[0], unit*deviation)
			for i, parent := range c.Parents(blp.Real) {
				add(row.Weights[i], unit*deviation/f.spreads[parent.Pred.ID])
			}
			add(math.Log(row.Variance), unit)
		}
	}
	floats.Div(parameters, o.units)
	return o, parameters
}

func (o *objective) tally() {
	for _, t := range o.tallies {
		clear(t.Sums)
	}
	o.logLikelihood = o.likelihood.Evaluate(o.tallies)
}

// eachRow calls visit with each free row and its stretch of a vector.
func (o *objective) eachRow(vector []float64, visit func(c *blp.Clause, r int, row *blp.Row, own []float64)) {
	for _, c := range o.free {
		for r := range c.Rows {
			row := &c.Rows[r]
			width := len(row.P) - 1
			if row.P == nil {
				width = 2 + len(row.Weights)
			}
			visit(c, r, row, vector[:width])
			vector = vector[width:]
		}
	}
}

// Evaluate leaves the rows at x.
func (o *objective) Evaluate(x, gradient []float64) float64 {
	logPrior := 0.0
	o.eachRow(floats.MulTo(gradient, x, o.units), func(c *blp.Clause, _ int, row *blp.Row, own []float64) {
		if t := o.tallies[c]; row.P == nil {
			copy(row.Weights, own[1:])
			row.Intercept = own[0] + t.Centres[0] - floats.Dot(row.Weights, t.Centres[1:])
			row.Variance = o.floor(c) + math.Exp(own[len(own)-1])
			return
		}
		row.P[copy(row.P, own)] = 0
		logPrior += o.Alpha * (floats.Sum(own) - float64(len(row.P))*elimination.Normalise(row.P))
	})
	o.tally()
	o.eachRow(gradient, func(c *blp.Clause, r int, row *blp.Row, own []float64) {
		sums := o.tallies[c].Row(r)
		if row.P == nil {
			normalSlopes(sums, o.tallies[c].Centres, row, own)
			own[len(own)-1] *= 1 - o.floor(c)/row.Variance
			return
		}
		total := floats.Sum(sums) + o.Alpha*float64(len(sums))
		for state := range own {
			own[state] = sums[state] + o.Alpha - row.P[state]*total
		}
	})
	floats.Mul(gradient, o.units)
	floats.Scale(-1, gradient)
	if value := -o.logLikelihood - logPrior; !math.IsNaN(value) && !math.IsInf(value, 0) && !floats.HasNaN(gradient) {
		return value
	}
	clear(gradient)
	return math.MaxFloat64
}

// normalSlopes fills in the log-likelihood's slope in each parameter of a real row.
func normalSlopes(sums, centres []float64, row *blp.Row, slopes []float64) {
	// The residual is this combination of (1, head, parents).
	residual := []float64{centres[0] - row.Intercept - floats.Dot(row.Weights, centres[1:]), 1}
	for _, weight := range row.Weights {
		residual = append(residual, -weight)
	}
	products := make([]float64, len(residual))
	for i := range products {
		products[i] = floats.Dot(sums[i*len(residual):][:len(residual)], residual) / row.Variance
	}
	slopes[0] = products[0]
	copy(slopes[1:], products[2:])
	slopes[len(slopes)-1] = (floats.Dot(products, residual) - sums[0]) / 2
}
