package minimize

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
)

// Bounded is a Curvature whose gradient bounds the distance to the minimum, so that no Newton
// step is needed to measure it.
type Bounded interface {
	Curvature
	// LeastCurvature holds along every direction and at every point. It is 0 if there is none.
	LeastCurvature() float64
	// Work estimates the operations of one evaluation.
	Work() float64
}

const (
	// A well-conditioned problem is solved within these iterations. A small one is left to
	// Newton's method sooner.
	boundIterations      = 200
	smallBoundIterations = 100
	// L-BFGS remembers as many steps as it can go through for the work of an evaluation. On a
	// chain model a hundred steps need a third of the evaluations that fifteen do.
	minMemory, maxMemory = 15, 100
)

// factorisationEvaluations is the most evaluations that a factorisation may cost in each
// iteration. L-BFGS can need fifty for each of Newton's, and dense operations are four times
// as fast as sparse ones.
const factorisationEvaluations = 200

// IsLarge reports whether a problem has too many variables for Newton's method.
func IsLarge(objective Objective, variables int) bool {
	b, isBounded := objective.(Bounded)
	if !isBounded || variables <= newtonLimit || variables > DenseLimit {
		return variables > newtonLimit
	}
	return math.Pow(float64(variables), 3)/3 > factorisationEvaluations*b.Work()
}

// descendByBound runs L-BFGS until the gradient proves it close enough, and reports whether
// it did. A large problem is close when the root mean square of the errors is.
func (s *search) descendByBound() bool {
	b, isBounded := s.objective.(Bounded)
	if !isBounded || s.Rough || b.LeastCurvature() == 0 {
		return false
	}
	n := float64(len(s.X))
	memory := min(maxMemory, max(minMemory, b.Work()/(4*n)))
	iterations, unit := boundIterations, b.LeastCurvature()*math.Sqrt(n)
	if !s.isLarge {
		iterations, unit = smallBoundIterations, b.LeastCurvature()
		// It is worth a try only if three factorisations would cost more.
		if len(s.X) > newtonLimit || smallBoundIterations*(b.Work()+4*memory*n) > n*n*n {
			return false
		}
	}
	end, isClose := s.Iterations+iterations, false
	method := &optimize.LBFGS{Store: int(memory), Linesearcher: &slopeSearch{}, GradStopThreshold: math.NaN()}
	s.run(method, s.scales(), func(float64) bool {
		s.Remaining = floats.Norm(s.gradient, 2) / unit
		isClose = s.Remaining <= max(s.Tolerance, lastDigit)
		return isClose || s.Iterations == end
	})
	return s.settled(isClose)
}
