package loglinear

import (
	"context"
	"slices"

	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
)

// Prior is a Gaussian prior. Weights beyond the end of Means have the mean 0.
type Prior struct {
	Means []float64
	// Held marks the weights that stay at their means.
	Held   []bool
	StdDev float64
}

// Optimum is the best weights for some choices.
type Optimum struct {
	Weights []float64
	// Score is the log-likelihood there, less the prior's penalty.
	Score float64

	objective *Objective
	space     *Space
}

// FitChoices optimises the weights from a start, which has an entry for each, until
// no step is larger than tolerance (zero is the optimiser's default). It leaves the choices as they
// are, so several fits may share them.
func FitChoices(ctx context.Context, choices *flips.Choices, prior Prior, start []float64, tolerance float64) *Optimum {
	base, held := make([]float64, len(start)), make([]bool, len(start))
	copy(base, prior.Means)
	copy(held, prior.Held)
	own := *choices
	own.Tallies = choices.Tallies.Clone()
	s := NewSpace(base, held, []*sparse.Set{own.Tallies})
	o := &Objective{Terms: []Term{s.TermOf(&own)}, Size: s.Size(), Precision: 1 / (prior.StdDev * prior.StdDev)}
	r := minimize.Minimize(ctx, o, s.VariablesAt(start), minimize.Settings{Tolerance: tolerance, Near: true})
	return &Optimum{Weights: s.WeightsAt(r.X), Score: -r.Value, objective: o, space: s}
}

// Covariance returns the inverse of the score's curvature: a row for each weight,
// which is nil if the weight cannot move. It returns nil if more than limit can.
func (o *Optimum) Covariance(limit int) [][]float64 {
	s := o.space
	if s.Size() == 0 || s.Size() > min(limit, minimize.DenseLimit) {
		return nil
	}
	solver := minimize.NewSolver(o.objective, s.Size())
	rows := make([][]float64, len(s.base))
	for weight, v := range s.VariableOf {
		if v < 0 {
			continue
		}
		direction := make([]float64, s.Size())
		direction[v] = s.Scale(v)
		rows[weight] = s.WeightsAt(solver.Solve(direction, 0))
		for other, base := range s.base {
			rows[weight][other] -= base
		}
	}
	return rows
}

const (
	// maxNewtonWeights is the most for which forming a Hessian beats going without.
	maxNewtonWeights = 150
	// foldChange ends a larger fit, as a share of its loss. That is well under the
	// few nats by which models are told apart.
	foldChange = 1e-5
)

// FitFolds fits weights to each of some lists of choices, from a start for each. The lists
// share their tallies, which it leaves as they are. The prior's standard deviation is
// multiplied by each weight's spread.
func FitFolds(ctx context.Context, folds []*flips.Choices, prior Prior, spreads []float64, starts [][]float64) [][]float64 {
	// In units of its spread, every weight has the same prior.
	inUnits := func(weights []float64) []float64 {
		scaled := make([]float64, len(spreads))
		for i, weight := range weights {
			scaled[i] = weight / spreads[i]
		}
		return scaled
	}
	tallies, held := folds[0].Tallies.Clone(), make([]bool, len(spreads))
	copy(held, prior.Held)
	tallies.Rewrite(func(_ int32, tally sparse.Vector) int {
		for k, weight := range tally.Index {
			tally.Value[k] *= spreads[weight]
		}
		return tally.Len()
	})
	s := NewSpace(inUnits(prior.Means), held, []*sparse.Set{tallies})
	d, settings := s.Express(tallies), minimize.Settings{Near: true}
	if s.Size() > maxNewtonWeights {
		settings = minimize.Settings{Rough: true, RelativeChange: foldChange}
	}
	fitted := slices.Clone(starts)
	parallel.Each(len(folds), func(_, i int) {
		o := &Objective{Terms: []Term{NewChoiceTerm(folds[i], d, s.Size())}, Size: s.Size(), Precision: 1 / (prior.StdDev * prior.StdDev)}
		fitted[i] = s.WeightsAt(minimize.Minimize(ctx, o, s.VariablesAt(inUnits(starts[i])), settings).X)
		for weight, spread := range spreads {
			fitted[i][weight] *= spread
		}
	})
	return fitted
}
