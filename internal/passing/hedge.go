package passing

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/holdout"
	"github.com/athanor/athanor/internal/engine/messages"
	"github.com/athanor/athanor/internal/learning"
)

// An ungrounded rule answers to a whole database at once, so a single database is one example
// for it. A transitive rule can be tuned so that two groups are about to merge when the run of
// messages ends. That predicts best, and in inference far worse than no rule at all. Such rules
// are therefore added last, and only as far as they help once the messages have settled.

// fitNarrowRules moves a stage to the optimum without the ungrounded rules, and returns that.
// It returns nil if there are none, or if other labels can judge them.
func (p *Trainer) fitNarrowRules(s *stage) []float64 {
	isWide := make([]bool, p.parameters)
	for _, f := range p.databases[0].ungrounded {
		if shift := p.shiftOf[f.Weight]; shift >= 0 {
			isWide[shift] = true
		}
	}
	if p.GivesLabels || p.holdsOutDatabases() || !slices.Contains(isWide, true) {
		return nil
	}
	s.prediction.frozen = isWide
	s.X = s.prediction.minimize(s.X, learning.DefaultStdDev, holdout.AllFolds).X
	s.prediction.frozen = nil
	s.prediction.plan(s.X, passingSteps)
	return s.X
}

// hedge halves the way from the narrow rules' optimum to that of all, while that clearly lowers
// the settled loss.
func (o *prediction) hedge(narrow, x []float64) []float64 {
	least := o.settledLoss(x)
	for range maxWeakenings {
		half := floats.AddTo(make([]float64, len(x)), narrow, x)
		floats.Scale(0.5, half)
		loss := o.settledLoss(half)
		if !(loss < (1-clearGain)*least) || o.ctx.Err() != nil {
			break
		}
		x, least = half, loss
	}
	return x
}

func (o *prediction) settledLoss(x []float64) float64 {
	total := []float64{0}
	o.scores = holdout.AllFolds
	o.eachRun(x, o.steps, total, func(r *run, s *messages.Scratch, into []float64) {
		r.converge(o.ctx, s, r.inputsAt(x))
		into[0] = r.graph.Loss(s, r.heldOut)
	})
	return total[0]
}
