// Package minimize is the one wrapper around gonum/optimize. It picks Newton's
// method, its truncated form or rescaled L-BFGS, and judges convergence by the distance
// that remains, since gonum often reports a failed line search at the optimum.
package minimize

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"
)

// Objective is a smooth function. If it is also a Curvature, that is used.
type Objective interface {
	// Evaluate returns the value at x, and fills in the gradient.
	Evaluate(x, gradient []float64) float64
}

// Stop says why a search ended.
type Stop uint8

// Only Converged means that the minimum was reached.
const (
	Converged Stop = iota
	SmallChange
	IterationLimit
	Stalled
	Cancelled
)

// DefaultTolerance leaves an error below the six digits that results are written with.
const DefaultTolerance = 1e-7

// lastDigit is the step that those digits cannot show. A search that rounding stalls
// within it has converged.
const lastDigit = 5e-6

// Settings bounds a search. The zero value runs until it converges.
type Settings struct {
	// Tolerance bounds the remaining Newton step of each variable or, without
	// curvature, its gradient.
	Tolerance float64
	// RelativeChange, if positive, stops at an iteration that changes the value
	// by less than that share of it.
	RelativeChange float64
	// Patience is the number of such iterations in a row that do not yet stop it.
	Patience int
	// Magnitude is the size of the numbers that cancel in the value, if any, and so of its rounding.
	Magnitude float64
	// MaxIterations is unlimited if it is 0.
	MaxIterations int
	// Rough ends the search when its steps are small, without Newton steps to measure
	// what remains. It forms no large Hessian.
	Rough bool
	// Near says that the start is likely to be close, so that plain Newton steps are tried first.
	Near        bool
	OnIteration func(iteration int)
}

// Result is where a search ended. The objective was last evaluated there.
type Result struct {
	X          []float64
	Value      float64
	Iterations int
	Stop       Stop
	// Remaining is the largest entry of what Tolerance bounds.
	Remaining float64
}

type search struct {
	Settings
	Result
	ctx       context.Context
	objective Objective
	curvature Curvature
	limited   bool
	isLarge   bool
	// smallChanges counts the last iterations that changed little.
	smallChanges int
	// The last evaluation, which gonum asks for in parts.
	at, gradient []float64
	value        float64
}

// Minimize searches from start, which it leaves as it is.
func Minimize(ctx context.Context, objective Objective, start []float64, settings Settings) Result {
	s := &search{Settings: settings, ctx: ctx, objective: objective, gradient: make([]float64, len(start))}
	s.curvature, _ = objective.(Curvature)
	if s.Tolerance == 0 {
		s.Tolerance = DefaultTolerance
	}
	s.X, s.isLarge = slices.Clone(start), IsLarge(objective, len(start))
	s.Value = s.evaluate(s.X)
	done := len(start) == 0 || s.descendByBound() || s.limited || s.Near && s.dense() && s.finish()
	for !done && !s.limited {
		before := s.Value
		if s.dense() {
			s.newton()
		} else {
			s.quasiNewton()
		}
		if s.Rough || s.finish() || s.limited {
			break
		}
		if !(s.Value < before) {
			s.Stop = Stalled
			s.settled(s.curvature != nil && s.Remaining <= lastDigit)
			break
		}
	}
	s.Value = s.evaluate(s.X)
	return s.Result
}

func (s *search) dense() bool {
	if s.Rough {
		return s.curvature != nil && len(s.X) <= roughNewtonLimit
	}
	return s.curvature != nil && !s.isLarge
}

func (s *search) evaluate(x []float64) float64 {
	if s.at == nil || !slices.Equal(x, s.at) {
		s.at = append(make([]float64, 0, len(x)), x...)
		s.value = s.objective.Evaluate(s.at, s.gradient)
	}
	return s.value
}

// iterated records a step, and reports whether a limit ends the search.
func (s *search) iterated(x []float64, value float64) bool {
	s.smallChanges++
	if !(math.Abs(value-s.Value) < s.RelativeChange*math.Abs(value)) {
		s.smallChanges = 0
	}
	copy(s.X, x)
	s.Value = value
	s.Iterations++
	if s.OnIteration != nil {
		s.OnIteration(s.Iterations)
	}
	switch {
	case s.ctx.Err() != nil:
		s.Stop = Cancelled
	case s.Iterations == s.MaxIterations:
		s.Stop = IterationLimit
	case s.smallChanges > s.Patience:
		s.Stop = SmallChange
	default:
		return false
	}
	s.limited = true
	return true
}

// watcher ends a run of gonum's when it returns true.
type watcher func(at *optimize.Location) bool

func (watcher) Init(int) {}

func (w watcher) Converged(at *optimize.Location) optimize.Status {
	if w(at) {
		return optimize.MethodConverge
	}
	return optimize.NotTerminated
}

// run lets a gonum method work on the variables divided by scales, until near
// says that it is close enough.
func (s *search) run(method optimize.Method, scales []float64, near func(step float64) bool) {
	x := make([]float64, len(scales))
	problem := optimize.Problem{
		Func: func(scaled []float64) float64 { return s.evaluate(floats.MulTo(x, scaled, scales)) },
		Grad: func(gradient, scaled []float64) {
			s.evaluate(floats.MulTo(x, scaled, scales))
			floats.MulTo(gradient, s.gradient, scales)
		},
		Hess: func(hessian *mat.SymDense, unscaled []float64) {
			s.evaluate(unscaled)
			hessian.Zero()
			s.curvature.AddHessian(hessian.RawSymmetric().Data)
		},
	}
	// An objective that was cut short has no values that could end a line search.
	problem.Status = func() (optimize.Status, error) {
		if s.ctx.Err() == nil {
			return optimize.NotTerminated, nil
		}
		s.Stop, s.limited = Cancelled, true
		return optimize.Failure, nil
	}
	started := false
	settings := &optimize.Settings{Converger: watcher(func(at *optimize.Location) bool {
		if !started {
			started = true
			return false
		}
		step := floats.Distance(floats.MulTo(x, at.X, scales), s.X, math.Inf(1))
		return s.iterated(x, at.F) || near(step)
	})}
	// The watcher has kept the best point, and an error means only that rounding
	// ended the line search.
	_, _ = optimize.Minimize(problem, floats.DivTo(make([]float64, len(scales)), s.X, scales), settings, method)
}

// newtonLimit is the most variables for which a Hessian in every iteration pays.
const newtonLimit = 1000

// roughNewtonLimit is the same where a few digits are enough.
const roughNewtonLimit = 100

// handOver is the size of step at which L-BFGS leaves the rest to finish.
const handOver = 1e-3

func (s *search) newton() {
	// Asking the slope to fall further than a unit step down an exponential makes
	// it fall lets the line search stride across long tails.
	method := &optimize.Newton{Linesearcher: &optimize.Bisection{CurvatureFactor: 0.3}, GradStopThreshold: math.NaN()}
	s.run(method, slices.Repeat([]float64{1}, len(s.X)), func(step float64) bool { return step < staleAfter/10 })
}

// rescaleEvery is how many iterations of L-BFGS share one set of scales, at first.
const rescaleEvery = 30

// scales returns the unit of each variable, from the curvature at the present point.
func (s *search) scales() []float64 {
	scales := make([]float64, len(s.X))
	s.evaluate(s.X)
	if s.curvature == nil {
		floats.AddConst(1, scales)
		return scales
	}
	s.curvature.AddDiagonal(scales)
	for i, curvature := range preconditioner(scales) {
		scales[i] = 1 / math.Sqrt(curvature)
	}
	return scales
}

func (s *search) quasiNewton() {
	for length, near := rescaleEvery, false; !near && !s.limited; length *= 2 {
		end := s.Iterations + length
		method := &optimize.LBFGS{GradStopThreshold: math.NaN()}
		if s.curvature == nil {
			// Such evaluations are costly, and interpolation needs fewer than bisection.
			method.Linesearcher = &optimize.MoreThuente{DecreaseFactor: 1e-4, CurvatureFactor: 0.9}
		}
		s.run(method, s.scales(), func(step float64) bool {
			if s.curvature == nil {
				near = floats.Norm(s.gradient, math.Inf(1)) <= s.Tolerance
				return near
			}
			near = step < handOver
			return near || s.Iterations == end
		})
		near = near || s.Iterations != end
	}
}

const (
	// finishAccuracy is asked of each iterative solution while finishing.
	finishAccuracy = 1e-2
	// roundingNoise is the share of the value that rounding may hide.
	roundingNoise = 1e-13
	// A Hessian costs many gradients, so it serves until the variables have moved
	// by staleAfter, or a step shrinks by less than contraction.
	staleAfter  = 1.0
	contraction = 0.3
)

// noise returns the change in the value that rounding may hide.
func (s *search) noise() float64 { return roundingNoise * (1 + math.Abs(s.Value) + s.Magnitude) }

// finish takes plain Newton steps, which need no line search and so can go below
// the rounding of the value. It reports whether they converged.
func (s *search) finish() bool {
	s.evaluate(s.X)
	if s.curvature == nil {
		s.Remaining = floats.Norm(s.gradient, math.Inf(1))
		return s.settled(s.Remaining <= s.Tolerance || s.Remaining*s.Remaining <= roundingNoise*math.Abs(s.Value))
	}
	var solver *Solver
	for lastGain, lastStep, moved := math.Inf(1), math.Inf(1), 0.0; s.ctx.Err() == nil; {
		var step []float64
		if solver != nil && s.dense() && moved < staleAfter {
			step = solver.Solve(s.gradient, finishAccuracy)
		}
		if step == nil || floats.Norm(step, math.Inf(1)) > contraction*lastStep {
			solver, moved = NewSolver(s.curvature, len(s.X)), 0
			// A step that is expected to be the last need only be measured roughly.
			step = solver.Solve(s.gradient, min(contraction, max(finishAccuracy, s.Tolerance/(lastStep*finishAccuracy)/4)))
		}
		gain, noise := floats.Dot(step, s.gradient), s.noise()
		s.Remaining = floats.Norm(step, math.Inf(1))
		// Along a flat direction the step is rounding in the gradient, and never shrinks.
		if s.Remaining <= s.Tolerance || gain <= noise && gain > lastGain/2 {
			return s.settled(true)
		}
		if s.limited {
			return false
		}
		next := floats.SubTo(step, s.X, step)
		if !(s.evaluate(next) <= s.Value+noise) {
			return false
		}
		lastGain, lastStep, moved = gain, s.Remaining, moved+s.Remaining
		s.iterated(next, s.value)
	}
	s.Stop, s.limited = Cancelled, true
	return false
}

func (s *search) settled(converged bool) bool {
	if converged {
		s.Stop = Converged
	}
	return converged
}
