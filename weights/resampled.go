package weights

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/progress"
)

// resamplings is how often flips are sampled again. The first sample follows the prior's
// mean, and the second a fit that may have missed the false atoms that matter most.
const resamplings = 2

// maximiseAndResample is maximise for an objective that may be a sum of flip terms. If some
// of those are sampled, it samples them again where the fit has led.
func (l *learner) maximiseAndResample(ctx, limited context.Context) (*solution, error) {
	l.flipSampler = &flips.Sampler{Weights: slices.Clone(l.Base)}
	s, err := l.maximise(ctx, limited, nil)
	sampled := l.flipSampler.Sampled()
	if err != nil || len(sampled) == 0 {
		return s, err
	}
	l.Log.Warnf("The atoms of %s have millions of different counts, so a weighted sample stands for the false ones.", progress.Some(sampled))
	l.Log = progress.Log{OnStep: l.Log.OnStep}
	for range resamplings {
		if s.stop != minimize.Converged {
			break
		}
		again := *l
		again.folds, again.space, again.start = nil, nil, s.weights[:len(l.Hard)]
		l.flipSampler.Weights = s.weights
		next, err := again.maximise(limited, limited, nil)
		if err != nil && limited.Err() == nil {
			return nil, err
		}
		if err != nil {
			s.stop = minimize.Cancelled
			break
		}
		next.iterations += s.iterations
		next.lastMove = floats.Distance(next.weights[:len(l.Hard)], again.start, math.Inf(1))
		*l, s = again, next
	}
	s.isFromSample = true
	return s, nil
}
