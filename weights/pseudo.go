package weights

import (
	"context"

	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

// PseudoLikelihood is what generative learning makes of its options: the predicates that it
// predicts, and its prior. A search over many theories keeps those the same for all.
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
	p := &PseudoLikelihood{Targets: l.Predicted, Evidence: l.Evidence, PriorStdDev: traceStdDev}
	if !l.NoPrior {
		p.PriorStdDev = l.priorStdDev()
	}
	return p, nil
}
