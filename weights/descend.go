package weights

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/minimize"
)

// descent steps along a Method's directions, within a trust region. It judges a
// step by the gradients at its ends, since a sampled objective has no value (Lowd
// and Domingos 2007).
type descent struct {
	*learner
	objective *objective
	sampling  *sampling // nil if the objective is exact

	x, gradient []float64
	// radius is the most that one step may change a variable.
	radius float64
	// isDamped says that the radius held the last step back, maybe to far less than itself.
	isDamped bool
	// pace is the share of a Newton step that is taken. It falls when steps
	// overshoot, as noise makes them do, and the weights then average the samples
	// of several iterations.
	pace float64
	// What the methods remember of the last step.
	step, direction, lastGradient, rates []float64
	lastSize                             float64
}

const (
	firstRadius = 1
	leastPace   = 0.4
	// dampedGrowth widens the radius after a good step that it held back.
	dampedGrowth = 1.4
	// exactStep is the remaining Newton step at which a method that nears the
	// optimum only linearly has converged.
	exactStep = 1e-5
	// These end a run that no limit was given for.
	maxExactIterations   = 100_000
	maxSampledIterations = 300
	// maxFixedRateIterations is Alchemy's default. A given rate need never converge.
	maxFixedRateIterations = 100
)

func (l *learner) descend(ctx context.Context, o *objective, start []float64) fit {
	d := &descent{learner: l, objective: o, x: slices.Clone(start), radius: firstRadius, pace: 1}
	result := fit{objective: o, stop: minimize.IterationLimit}
	limit := maxExactIterations
	if len(o.sampled()) > 0 {
		d.sampling, limit = l.newSampling(o, start, func(t *sampledTerm) { t.scatter(ctx) }), maxSampledIterations
		if l.Method != Newton {
			limit *= 10
		}
	}
	if d.fixedRate() {
		limit = maxFixedRateIterations
	}
	limit = cmp.Or(l.MaxIterations, limit)

	for d.gradient = d.evaluate(ctx, d.x); ctx.Err() == nil; result.iterations++ {
		l.Log.Step("learning", result.iterations, 0)
		var newton []float64
		converged := false
		if d.sampling != nil {
			newton, converged = d.sampling.assess(ctx, d.gradient)
			result.precision = &d.sampling.precision
		} else if result.iterations == limit || floats.Norm(d.step, math.Inf(1)) < exactStep && result.iterations%10 == 0 {
			newton = minimize.NewSolver(o, o.size).Solve(d.gradient, newtonAccuracy)
			result.remaining = floats.Norm(newton, math.Inf(1))
			converged = result.remaining < exactStep
		}
		if converged {
			floats.Add(d.x, d.checked(ctx, newton, func(step []float64) []float64 { return step }))
			result.stop = minimize.Converged
			break
		}
		if result.iterations == limit {
			break
		}
		if d.sampling != nil && d.sampling.exhausted() {
			result.stop = minimize.Stalled
			break
		}
		if d.sampling != nil && d.sampling.isStuck {
			d.gradient = d.evaluate(ctx, d.x)
		} else {
			d.try(ctx, d.propose(ctx, newton))
		}
	}
	if result.x = d.x; ctx.Err() != nil && result.stop != minimize.Converged {
		result.stop = minimize.Cancelled
	}
	return result
}

// newtonAccuracy is asked of an iterative solution for a Newton step.
const newtonAccuracy = 0.03

func (l *learner) fixedRate() bool { return l.Method == Perceptron && l.LearningRate > 0 }

func (d *descent) hasModes() bool { return d.sampling != nil && d.sampling.modes() != nil }

func (d *descent) evaluate(ctx context.Context, x []float64) []float64 {
	if d.sampling != nil {
		d.sampling.draw(ctx, x)
	}
	gradient := make([]float64, len(x))
	d.objective.Evaluate(x, gradient)
	return gradient
}

func (d *descent) bend(direction []float64) float64 {
	product := make([]float64, len(direction))
	d.objective.AddProduct(product, direction)
	return floats.Dot(direction, product)
}

// propose returns the method's next step. Only a Newton step can allow for modes.
func (d *descent) propose(ctx context.Context, newton []float64) []float64 {
	direction := make([]float64, len(d.x))
	switch {
	case d.Method == Newton || d.hasModes():
		if d.isDamped = floats.Norm(newton, math.Inf(1)) > d.radius; d.isDamped {
			// Samples understate the curvature of counts that seldom change. Damping
			// holds those back without stunting the step of the others.
			for v, slope := range d.sampling.smoothPart(d.gradient) {
				direction[v] = math.Abs(slope) / d.radius
			}
			d.sampling.solver.Damp(direction)
			newton = d.sampling.solve(ctx, d.gradient)
		}
		return d.checked(ctx, newton, d.shorten)
	case d.Method == Perceptron:
		floats.MulTo(direction, d.perceptronRates(ctx), d.gradient)
	default:
		d.objective.AddDiagonal(direction)
		floats.DivTo(direction, d.gradient, direction)
	}
	if d.Method == ConjugateGradient && d.direction != nil {
		beta := (floats.Dot(direction, d.gradient) - floats.Dot(direction, d.lastGradient)) / d.lastSize
		d.lastSize = floats.Dot(direction, d.gradient)
		if beta > 0 {
			floats.AddScaled(direction, beta, d.direction)
		}
	} else {
		d.lastSize = floats.Dot(direction, d.gradient)
	}
	d.direction, d.lastGradient = direction, d.gradient

	length := d.LearningRate
	if !d.fixedRate() {
		// The minimum along the line, if the objective is as quadratic as it seems here.
		length = floats.Dot(direction, d.gradient) / max(d.bend(direction), math.SmallestNonzeroFloat64)
		length = math.Copysign(min(math.Abs(length), d.radius/floats.Norm(direction, math.Inf(1))), length)
	}
	step := floats.ScaleTo(make([]float64, len(d.x)), -length, direction)
	if d.Method == Perceptron && d.step != nil {
		floats.AddScaled(step, d.Momentum, d.step)
	}
	return step
}

// checked turns a Newton step into one to take. If a search at its end finds
// likely modes that it did not allow for, it is solved for again.
func (d *descent) checked(ctx context.Context, newton []float64, shorten func([]float64) []float64) []float64 {
	const maxSearches = 3
	stepOf := func(newton []float64) []float64 {
		return shorten(floats.ScaleTo(make([]float64, len(d.x)), -1, newton))
	}
	step := stepOf(newton)
	for search, isSurprised := 0, d.hasModes(); isSurprised && search < maxSearches; search++ {
		isSurprised = d.sampling.modes().search(ctx, floats.AddTo(make([]float64, len(d.x)), d.x, step))
		step = stepOf(d.sampling.modes().newton(ctx))
	}
	return step
}

// shorten keeps a step to the pace and the trust region.
func (d *descent) shorten(step []float64) []float64 {
	floats.Scale(d.pace, step)
	if longest := floats.Norm(step, math.Inf(1)); longest > d.radius {
		floats.Scale(d.radius/longest, step)
	}
	return step
}

// perceptronRates divides each variable's rate by the true groundings of its clause.
func (d *descent) perceptronRates(ctx context.Context) []float64 {
	if d.rates != nil {
		return d.rates
	}
	d.rates = slices.Repeat([]float64{1}, len(d.x))
	if d.SameRate {
		return d.rates
	}
	// Counts that cannot be had only cost speed.
	counts, _ := d.counts(ctx)
	for weight, count := range counts {
		if v := d.space.variableOf[weight]; v >= 0 {
			d.rates[v] = 1 / max(1, count.True)
		}
	}
	return d.rates
}

// try takes a step, or shrinks the trust region if that turns out badly.
func (d *descent) try(ctx context.Context, step []float64) {
	slope, bend := floats.Dot(d.gradient, step), d.bend(step)
	next := floats.AddTo(make([]float64, len(step)), d.x, step)
	noise := 0.0
	if d.sampling != nil {
		// A step fits the error of the samples it came from, and so promises too much.
		noise = d.sampling.noise(bend) + math.Abs(slope)/4
		d.sampling.save()
	}
	gradient := d.evaluate(ctx, next)
	if ctx.Err() != nil {
		return
	}
	predicted, gained := -slope-bend/2, -(slope+floats.Dot(gradient, step))/2
	longest := floats.Norm(step, math.Inf(1))
	switch {
	case d.fixedRate():
	case !(gained >= -noise):
		d.radius, d.step, d.direction = longest/4, nil, nil
		if d.sampling != nil {
			d.sampling.restore()
		}
		d.gradient = d.evaluate(ctx, d.x)
		return
	case gained+noise < predicted/4:
		d.radius = longest / 2
	case gained+noise > predicted*3/4 && d.isDamped:
		d.radius = max(dampedGrowth*d.radius, 2*longest)
	case gained+noise > predicted*3/4:
		d.radius = max(d.radius, 2*longest)
	}
	// The slopes at the step's ends tell where along it the minimum lay.
	if rise := floats.Dot(gradient, step) - slope; rise > 0 {
		d.pace = max(leastPace, min(1, d.pace*-slope/rise))
	} else {
		d.pace = 1
	}
	d.x, d.gradient, d.step = next, gradient, step
}
