package weights

import (
	"context"

	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

// PseudoLikelihood is what generative learning makes of its options, for a search that
// counts many theories in the same databases, and fits them with FitChoices.
type PseudoLikelihood struct {
	Targets, Evidence []*logic.Predicate
	// PriorStdDev is the one that Learn would use. Without a prior it is the
	// trace of one that keeps the weights finite.
	PriorStdDev float64
}

// NewPseudoLikelihood checks a resolved model's data and the options as Learn does.
func NewPseudoLikelihood(ctx context.Context, m *model.Model, options Options) (*PseudoLikelihood, error) {
	options.Generative = true
	l, err := newLearner(ctx, m, options)
	if err != nil {
		return nil, err
	}
	l.warnOfGaps()
	l.warnOfDropped(m.Signature.Predicates)
	p := &PseudoLikelihood{Targets: l.targets, Evidence: l.evidence, PriorStdDev: traceStdDev}
	if !l.NoPrior {
		p.PriorStdDev = l.priorStdDev()
	}
	return p, nil
}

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

	fit   fit
	space *space
}

// FitChoices optimises the weights from a start, which has an entry for each, until
// no step is larger than tolerance (zero is Learn's). It leaves the choices as they
// are, so several fits may share them.
func FitChoices(ctx context.Context, choices *flips.Choices, prior Prior, start []float64, tolerance float64) *Optimum {
	base, held := make([]float64, len(start)), make([]bool, len(start))
	copy(base, prior.Means)
	copy(held, prior.Held)
	own := *choices
	own.Tallies = copyOf(choices.Tallies)
	s := newSpace(base, held, []*sparse.Set{own.Tallies})
	o := &objective{terms: []term{s.termOf(&own)}, size: s.size(), precision: 1 / (prior.StdDev * prior.StdDev)}
	r := minimize.Minimize(ctx, o, s.variablesAt(start), minimize.Settings{Tolerance: tolerance, Near: true})
	return &Optimum{Weights: s.weightsAt(r.X), Score: -r.Value, fit: fit{x: r.X, objective: o}, space: s}
}

// copyOf returns tallies that may be rewritten.
func copyOf(tallies *sparse.Set) *sparse.Set {
	own := sparse.NewSet()
	for id := range int32(tallies.Len()) {
		own.Add(tallies.Row(id))
	}
	return own
}

// Covariance returns the inverse of the score's curvature: a row for each weight,
// which is nil if the weight cannot move. It returns nil if more than limit can.
func (o *Optimum) Covariance(limit int) [][]float64 {
	s := o.space
	if s.size() == 0 || s.size() > min(limit, minimize.DenseLimit) {
		return nil
	}
	solver := minimize.NewSolver(o.fit.objective, s.size())
	rows := make([][]float64, len(s.base))
	for weight, v := range s.variableOf {
		if v < 0 {
			continue
		}
		direction := make([]float64, s.size())
		direction[v] = s.scale(v)
		rows[weight] = s.weightsAt(solver.Solve(direction, 0))
		for other, base := range s.base {
			rows[weight][other] -= base
		}
	}
	return rows
}
