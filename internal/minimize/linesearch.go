package minimize

import (
	"math"

	"gonum.org/v1/gonum/optimize"
)

// slopeSearch is a line search that takes nearly every unit step, and goes on below the
// rounding of the value by trusting the slope there (Hager and Zhang 2005).
type slopeSearch struct {
	value, slope, step float64
	// The minimum lies between the steps short and long, with those slopes.
	short, shortSlope, long, longSlope float64
	tries                              int
}

const (
	// The Wolfe conditions, at their usual values for quasi-Newton methods.
	decreaseFactor  = 1e-4
	curvatureFactor = 0.9
	// maxTries is far more than bisection needs to exhaust a step's digits that matter.
	maxTries = 40
)

const evaluation = optimize.FuncEvaluation | optimize.GradEvaluation

func (l *slopeSearch) Init(value, slope, step float64) optimize.Operation {
	*l = slopeSearch{value: value, slope: slope, step: step, shortSlope: slope, long: math.Inf(1)}
	return evaluation
}

func (l *slopeSearch) Iterate(value, slope float64) (optimize.Operation, float64, error) {
	isLower := value <= l.value+decreaseFactor*l.step*l.slope
	if math.Abs(value-l.value) <= roundingNoise*math.Abs(l.value) {
		isLower = slope <= -curvatureFactor*l.slope
	}
	switch {
	case !isLower:
		l.long, l.longSlope = l.step, slope
	case slope < curvatureFactor*l.slope:
		l.short, l.shortSlope = l.step, slope
	default:
		return optimize.MajorIteration, l.step, nil
	}
	l.tries++
	if l.tries == maxTries {
		return optimize.NoOperation, l.step, optimize.ErrLinesearcherFailure
	}
	l.step = l.next()
	return evaluation, l.step, nil
}

// next returns where the slope's secant is 0, but well inside the bracket.
func (l *slopeSearch) next() float64 {
	const stride, margin = 4, 0.1
	if math.IsInf(l.long, 1) {
		return stride * l.short
	}
	share := l.shortSlope / (l.shortSlope - l.longSlope)
	if !(share > 0 && share < 1) {
		share = 0.5
	}
	return l.short + min(max(share, margin), 1-margin)*(l.long-l.short)
}
