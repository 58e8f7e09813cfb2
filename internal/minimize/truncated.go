package minimize

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// forcing is the share of its residual that each solution may leave. Far from the minimum
	// more accuracy is wasted, and near it each step still gains half a digit.
	forcing = 0.3
	// maxIdleSteps is how many steps in a row may lower neither the value nor the gradient.
	maxIdleSteps = 3
)

// truncatedNewton takes Newton steps that conjugate gradients solve roughly (Dembo and
// Steihaug 1983), and reports whether it converged. Unlike L-BFGS it keeps all that it has
// learned of the curvature within a step, which a weak prior makes necessary.
func (s *search) truncatedNewton(b Bounded) bool {
	next, leastBound := make([]float64, len(s.X)), math.Inf(1)
	solve := s.roughSolver(b)
	for idle := 0; idle < maxIdleSteps && !s.limited; idle++ {
		s.evaluate(s.X)
		bound := s.errorBound(b)
		if bound <= max(s.Tolerance, lastDigit) {
			s.Remaining = bound
			return s.settled(true)
		}
		step := solve()
		s.Remaining = floats.Norm(step, math.Inf(1))
		if s.Remaining <= s.Tolerance && s.ctx.Err() == nil {
			return s.settled(true)
		}
		if !s.backtrack(next, step) {
			return false
		}
		if bound < leastBound || s.value < s.Value-s.noise() {
			idle = -1
		}
		leastBound = min(leastBound, bound)
		s.iterated(next, s.value)
	}
	return false
}

// roughSolver returns the function that solves for a step from the point last evaluated. A
// small problem is preconditioned by an earlier Hessian, until that has cost as many products as
// a new one would.
func (s *search) roughSolver(b Bounded) func() []float64 {
	if s.isLarge {
		return func() []float64 { return newIterativeSolver(b, len(s.X)).Solve(s.gradient, forcing) }
	}
	var solver *Solver
	products := 0.0
	return func() []float64 {
		if products <= 0 {
			solver, products = NewSolver(b, len(s.X)), min(factorisationCost(b, len(s.X)), maxFactorisation)
			return solver.Solve(s.gradient, 0)
		}
		step, taken := solver.refine(s.gradient, forcing*forcing)
		products -= float64(taken)
		return step
	}
}

// backtrack halves a step until it lowers the value enough, and leaves its end in next.
func (s *search) backtrack(next, step []float64) bool {
	gain, length := floats.Dot(step, s.gradient), 1.0
	for range maxTries {
		value := s.evaluate(floats.AddScaledTo(next, s.X, -length, step))
		if s.ctx.Err() != nil {
			s.Stop, s.limited = Cancelled, true
			return false
		}
		if value <= s.Value-decreaseFactor*length*gain+s.noise() {
			return true
		}
		length /= 2
	}
	return false
}
