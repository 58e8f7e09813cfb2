package weights

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// An ungrounded rule answers to a whole database at once, so a single database is one example
// for it. A transitive rule can be tuned to the very edge of merging two groups, which predicts
// that database best, and the next far worse than no rule at all. Such rules are therefore
// added last, and only as far as they also help on data with a somewhat different base rate.

// fitNarrowRules moves a stage to the optimum without the ungrounded rules, and returns that.
// It returns nil if there are none, or if other labels can judge them.
func (p *passing) fitNarrowRules(s *stage) []float64 {
	isWide := make([]bool, p.parameters)
	for _, f := range p.databases[0].ungrounded {
		if shift := p.shiftOf[f.Weight]; shift >= 0 {
			isWide[shift] = true
		}
	}
	if p.givesLabels || p.holdsOutDatabases() || !slices.Contains(isWide, true) {
		return nil
	}
	s.prediction.frozen = isWide
	s.X = s.prediction.minimize(s.X, DefaultDiscriminativeStdDev, allFolds).X
	s.prediction.frozen = nil
	s.prediction.plan(s.X, passingSteps)
	return s.X
}

// baseRateError is by how much the log-odds of new data may be off: two thirds more true atoms,
// or two fifths fewer.
const baseRateError = 0.5

// hedge halves the way from the narrow rules' optimum to that of all, while that lowers the
// mean loss at both ends of baseRateError.
func (o *prediction) hedge(narrow, x []float64) []float64 {
	risk := func(x []float64) (total float64) {
		for _, offset := range []float64{-baseRateError, baseRateError} {
			o.offset = offset
			total += o.loss(x, allFolds)
		}
		o.offset = 0
		return total
	}
	least := risk(x)
	for range maxWeakenings {
		half := floats.AddTo(make([]float64, len(x)), narrow, x)
		floats.Scale(0.5, half)
		own := risk(half)
		if !(own < least) {
			break
		}
		x, least = half, own
	}
	return x
}
