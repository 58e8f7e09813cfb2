package weights

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/loglinear"
	"github.com/athanor/athanor/internal/minimize"
)

// estimator measures the objective, exactly or from samples. After gradientAt, the
// objective's curvature is that of the same point.
type estimator interface {
	gradientAt(ctx context.Context, x []float64) []float64
	// assess judges the distance to the optimum. isDue asks for that even if it is costly.
	assess(gradient []float64, isDue bool) verdict
	// noise returns by how much the gain of a step with some slope and curvature can be misjudged.
	noise(slope, curvature float64) float64
	// shorten cuts a step short where the objective is known to rise, although its curvature here does not show it.
	shorten(step, gradient []float64) []float64
	// save notes the state that restore returns to after a bad step.
	save()
	restore()
}

// verdict is what an estimator makes of its last gradient.
type verdict struct {
	// newton is the Newton step, to be subtracted, and solver the Hessian that gave it. They
	// are nil if the distance was not measured.
	newton      []float64
	solver      *minimize.Solver
	isConverged bool
	// isUnreliable asks for the gradient again, so that no step rests on this one.
	isUnreliable bool
	// err is an outOfReach if the optimum cannot be found.
	err error
}

// stepper proposes steps, none of which changes a variable by more than a radius.
type stepper interface {
	propose(gradient []float64, v verdict, radius float64) []float64
	// forget is called when a step is refused.
	forget()
}

// descent is a trust-region search. It judges a step by the gradients at its ends, since a
// sampled objective has no value (Lowd and Domingos 2007).
type descent struct {
	estimator
	stepper
	objective         *loglinear.Objective
	x, gradient, step []float64
	radius            float64
	// takesAll accepts every step, as a given learning rate asks.
	takesAll bool
}

const (
	// firstRadius changes the odds of a grounding by at most a factor of e.
	firstRadius = 1
	// These end a run that no limit was given for. Methods other than Newton's near the
	// optimum only linearly.
	maxNewtonIterations  = 300
	maxSampledIterations = 3000
	maxExactIterations   = 100_000
	// maxFixedRateIterations is Alchemy's default. A given rate need never converge.
	maxFixedRateIterations = 100
)

func (l *learner) descend(ctx context.Context, o *loglinear.Objective, start []float64) (fit, error) {
	d := &descent{stepper: l.newStepper(ctx, o), objective: o, x: slices.Clone(start), radius: firstRadius, takesAll: l.fixedRate()}
	result := fit{objective: o, stop: minimize.IterationLimit}
	limit := maxExactIterations
	d.estimator = exactEstimator{o}
	if len(sampledTerms(o)) > 0 {
		s := l.newSampling(ctx, o, start)
		d.estimator, result.precision, limit = s, &s.precision, maxSampledIterations
	}
	if l.fixedRate() {
		limit = maxFixedRateIterations
	} else if l.Method == Newton {
		limit = maxNewtonIterations
	}
	limit = cmp.Or(l.MaxIterations, limit)

	for d.gradient = d.gradientAt(ctx, d.x); ctx.Err() == nil; result.iterations++ {
		l.Log.Step("learning", result.iterations, 0)
		v := d.assess(d.gradient, result.iterations == limit || floats.Norm(d.step, math.Inf(1)) < exactStep && result.iterations%iterationsPerCheck == 0)
		if v.err != nil {
			return result, v.err
		}
		result.remaining = floats.Norm(v.newton, math.Inf(1))
		if v.isConverged {
			floats.Add(d.x, d.shorten(floats.ScaleTo(make([]float64, len(d.x)), -1, v.newton), d.gradient))
			result.stop = minimize.Converged
			break
		}
		if result.iterations == limit {
			break
		}
		if v.isUnreliable {
			d.gradient = d.gradientAt(ctx, d.x)
		} else {
			d.try(ctx, d.shorten(d.propose(d.gradient, v, d.radius), d.gradient))
		}
	}
	result.x = d.x
	if ctx.Err() != nil && result.stop != minimize.Converged {
		result.stop = minimize.Cancelled
	}
	return result, nil
}

// try takes a step, or refuses it, and sets the radius by the usual rule (Nocedal and
// Wright 2006, algorithm 4.1).
func (d *descent) try(ctx context.Context, step []float64) {
	slope, curvature := floats.Dot(d.gradient, step), d.objective.CurvatureAlong(step)
	next, noise := floats.AddTo(make([]float64, len(step)), d.x, step), d.noise(slope, curvature)
	d.save()
	gradient := d.gradientAt(ctx, next)
	if ctx.Err() != nil {
		return
	}
	predicted, gained := -slope-curvature/2, noise-(slope+floats.Dot(gradient, step))/2
	longest := floats.Norm(step, math.Inf(1))
	switch {
	case d.takesAll:
	case !(gained >= 0):
		d.radius, d.step = longest/4, nil
		d.forget()
		d.restore()
		d.gradient = d.gradientAt(ctx, d.x)
		return
	case gained < predicted/4:
		d.radius = longest / 2
	case gained > predicted*3/4:
		d.radius = max(d.radius, 2*longest)
	}
	d.x, d.gradient, d.step = next, gradient, step
}

// exactEstimator serves an objective without sampled terms.
type exactEstimator struct{ *loglinear.Objective }

const (
	// exactStep is the remaining Newton step at which a method that nears the optimum
	// only linearly has converged. That step is then taken, which gives the sixth digit.
	exactStep = 1e-5
	// iterationsPerCheck keeps the Hessians that measure it to a small share of the time.
	iterationsPerCheck = 10
	// newtonAccuracy is asked of an iterative solution for a Newton step.
	newtonAccuracy = 0.03
)

func (e exactEstimator) gradientAt(_ context.Context, x []float64) []float64 {
	gradient := make([]float64, len(x))
	e.Evaluate(x, gradient)
	return gradient
}

func (e exactEstimator) assess(gradient []float64, isDue bool) (v verdict) {
	if isDue {
		v.solver = minimize.NewSolver(e.Objective, e.Size)
		v.newton = v.solver.Solve(gradient, newtonAccuracy)
		v.isConverged = floats.Norm(v.newton, math.Inf(1)) < exactStep
	}
	return v
}

func (exactEstimator) shorten(step, _ []float64) []float64 { return step }
func (exactEstimator) noise(_, _ float64) float64          { return 0 }
func (exactEstimator) save()                               {}
func (exactEstimator) restore()                            {}
