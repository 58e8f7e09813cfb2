package minimize

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// A solution stops where the quadratic model is likely to fail, which spares a quarter
	// of the products. That radius starts at a weight of 1, and follows the steps that succeed.
	firstRadius, radiusGrowth = 1, 1.5
	// maxIdleSteps is how many steps in a row may lower neither the value nor the gradient.
	maxIdleSteps = 3
)

// truncatedNewton takes Newton steps that conjugate gradients solve roughly (Dembo and
// Steihaug 1983), and reports whether it converged. Unlike L-BFGS it keeps all that it has
// learned of the curvature within a step, which a weak prior makes necessary.
func (s *search) truncatedNewton(b Bounded) bool {
	next, leastBound := make([]float64, len(s.X)), math.Inf(1)
	radius, steps, isDamped := float64(firstRadius), newStepFinder(b, len(s.X)), false
	for idle := 0; idle < maxIdleSteps && !s.limited; idle++ {
		s.evaluate(s.X)
		bound := s.errorBound(b)
		if bound <= max(s.Tolerance, lastDigit) {
			s.Remaining = bound
			return s.settled(true)
		}
		step := steps.find(s.gradient, radius, isDamped)
		s.Remaining = floats.Norm(step, math.Inf(1))
		if s.Remaining <= min(s.Tolerance, radius) && s.ctx.Err() == nil {
			return s.settled(true)
		}
		switch length := s.backtrack(next, step); length {
		case 0:
			return false
		case 1:
			radius = max(radius, radiusGrowth*s.Remaining)
		default:
			radius, isDamped = length*s.Remaining, true
		}
		if bound < leastBound || s.value < s.Value-s.noise() {
			idle = -1
		}
		leastBound = min(leastBound, bound)
		s.iterated(next, s.value)
	}
	return false
}

// backtrack halves a step until it lowers the value enough, and leaves its end in next. It
// returns the share that it took, or 0 if none would do.
func (s *search) backtrack(next, step []float64) float64 {
	gain, length := floats.Dot(step, s.gradient), 1.0
	for range maxTries {
		value := s.evaluate(floats.AddScaledTo(next, s.X, -length, step))
		if s.ctx.Err() != nil {
			s.Stop, s.limited = Cancelled, true
			return 0
		}
		if value <= s.Value-decreaseFactor*length*gain+s.noise() {
			return length
		}
		length /= 2
	}
	return 0
}
