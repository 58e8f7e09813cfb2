package minimize

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/stat"

	"github.com/athanor/athanor/internal/sparse"
)

// Bounded is a Curvature whose gradient bounds the distance to the minimum, so that no Newton
// step is needed to measure it.
type Bounded interface {
	Curvature
	// LeastCurvature holds along every direction and at every point. It is 0 if there is none.
	LeastCurvature() float64
	// Work estimates the operations of one evaluation.
	Work() float64
	// HasCheapProducts reports whether AddProduct costs much less than an evaluation.
	HasCheapProducts() bool
	// Groups divides the variables into small groups, each in order, that are tied far more closely
	// within than to others. If it returns nil, EachOuter is not called.
	Groups() [][]int32
	// EachOuter visits vectors whose scaled outer products add up to the Hessian, less the least
	// curvature.
	EachOuter(add func(v sparse.Vector, scale float64))
}

const (
	// boundIterations is a round of L-BFGS, in which a well-conditioned problem gains several digits.
	boundIterations = 100
	// L-BFGS remembers as many steps as it can go through for the work of an evaluation. On a
	// chain model a hundred steps need a third of the evaluations that fifteen do.
	minMemory, maxMemory = 15, 100
)

// factorisationEvaluations is the most evaluations that a factorisation may cost in each
// iteration. The iterative methods can need fifty for each of Newton's steps, and dense
// operations are four times as fast as sparse ones.
const factorisationEvaluations = 200

// IsLarge reports whether a problem has too many variables for Newton's method.
func IsLarge(objective Objective, variables int) bool {
	b, isBounded := objective.(Bounded)
	if !isBounded || variables <= newtonLimit || variables > DenseLimit {
		return variables > newtonLimit
	}
	return math.Pow(float64(variables), 3)/3 > factorisationEvaluations*b.Work()
}

// descendByBound tries the methods that need no Hessian, and reports whether one converged.
func (s *search) descendByBound() bool {
	b, isBounded := s.objective.(Bounded)
	if !isBounded || s.Rough || b.LeastCurvature() == 0 {
		return false
	}
	return s.quasiNewtonByBound(b) || s.isLarge && s.truncatedNewton(b)
}

// errorBound bounds the distance to the minimum from the point last evaluated. For a large
// problem that is the root mean square of the errors.
func (s *search) errorBound(b Bounded) float64 {
	bound := floats.Norm(s.gradient, 2) / b.LeastCurvature()
	if s.isLarge {
		return bound / math.Sqrt(float64(len(s.X)))
	}
	return bound
}

// maxCondition is the ratio of a typical variable's curvature to the least beyond which L-BFGS
// does not reach the bound. It is under 30 for models of words with the default prior of
// discriminative learning, and over 1,000 with that of generative learning.
const maxCondition = 100

func (s *search) isWellConditioned(b Bounded) bool {
	diagonal := make([]float64, len(s.X))
	b.AddDiagonal(diagonal)
	// A few stiff variables cost L-BFGS a few iterations each, which only a small problem lacks.
	mean := stat.Mean
	if s.isLarge {
		mean = stat.GeometricMean
	}
	return mean(diagonal, nil) <= maxCondition*b.LeastCurvature()
}

// quasiNewtonByBound runs L-BFGS until the gradient proves it close enough, and reports
// whether it did.
func (s *search) quasiNewtonByBound(b Bounded) bool {
	n := float64(len(s.X))
	memory := min(maxMemory, max(minMemory, b.Work()/(4*n)))
	if !s.isLarge {
		// It is worth a try only if three factorisations would cost more.
		if len(s.X) > newtonLimit || boundIterations*(b.Work()+4*memory*n) > n*n*n {
			return false
		}
	}
	if s.isLarge && b.HasCheapProducts() || !s.isWellConditioned(b) {
		return false
	}
	end, isClose := s.Iterations+boundIterations, false
	s.Remaining = s.errorBound(b)
	before, least := s.Remaining, s.Remaining
	method := &optimize.LBFGS{Store: int(memory), Linesearcher: &slopeSearch{}, GradStopThreshold: math.NaN()}
	s.run(method, s.scales(), func(float64) bool {
		s.Remaining = s.errorBound(b)
		isClose = s.Remaining <= max(s.Tolerance, lastDigit)
		least = min(least, s.Remaining)
		// A large search that still gains a digit in each round goes on.
		if s.Iterations == end && s.isLarge && least < before/10 {
			end, before = end+boundIterations, least
		}
		return isClose || s.Iterations == end
	})
	return s.settled(isClose)
}
