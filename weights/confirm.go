package weights

import (
	"context"
	"errors"

	"github.com/athanor/athanor/internal/engine/chains"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/model"
)

// Start is the state that fresh chains begin in.
type Start uint8

// The states that Confirm can start from.
const (
	FromData Start = iota
	FromAllFalse
)

// Confirm measures how far some weights are from the discriminative optimum, with
// fresh chains that make options.Samples sweeps in all. It fails if no component
// needs sampling.
func Confirm(ctx context.Context, m *model.Model, options Options, weights []float64, start Start) (Precision, error) {
	l, err := prepare(ctx, m, options)
	if err != nil {
		return Precision{}, err
	}
	o := l.objective(l.folds, l.priorStdDev(), func(fold *likelihood) []term { return fold.terms })
	if len(o.sampled()) == 0 {
		return Precision{}, errors.New("every component is solved exactly, so there are no chains to confirm")
	}
	x := l.space.variablesAt(weights)
	s := l.newSampling(o, x, func(*sampledTerm) {})
	if start == FromAllFalse {
		for _, t := range s.terms {
			state, err := chains.LegalState(t.net, t.at(x), make([]network.Truth, len(t.start)), l.Seed)
			if err != nil {
				return Precision{}, err
			}
			for _, w := range t.walkers {
				w.MoveTo(state)
			}
		}
	}
	draw(ctx, s.terms, x)
	gradient := make([]float64, len(x))
	o.Evaluate(x, gradient)
	s.measure(ctx, gradient)
	return s.precision, ctx.Err()
}
