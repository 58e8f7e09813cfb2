package minimize

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/sparse"
)

// Wall is a term log(1 + exp(Height + Normal·step)) of an objective. If the normal
// is long, the term is flat and then suddenly steep, which no quadratic can model.
type Wall struct {
	Normal sparse.Vector
	Height float64
}

// Logistic is the slope of a wall at some height.
func Logistic(height float64) float64 { return 1 / (1 + math.Exp(-height)) }

// StepWithin returns the step that minimises the solver's quadratic, with some
// gradient, plus the walls. It ascends the dual one wall at a time (Shalev-Shwartz
// and Zhang 2013), so walls that the step stays clear of cost next to nothing.
func (s *Solver) StepWithin(walls []Wall, gradient []float64, accuracy float64) []float64 {
	step := s.Solve(gradient, accuracy)
	floats.Scale(-1, step)
	// The step has been moved back by each wall's slope times its response.
	slopes, responses := make([]float64, len(walls)), make([]sparse.Vector, len(walls))
	stiffnesses := make([]float64, len(walls))
	balance := func(i int) (moved float64) {
		height := walls[i].Height + walls[i].Normal.Dot(step)
		if responses[i].Value == nil {
			if height < negligibleHeight {
				return 0
			}
			responses[i], stiffnesses[i] = s.respond(walls[i].Normal)
		}
		next := balancedHeight(height+stiffnesses[i]*slopes[i], stiffnesses[i])
		if moved = math.Abs(next - height); moved > heightTolerance/30 {
			slope := Logistic(next)
			if r := responses[i]; r.Index == nil {
				floats.AddScaled(step, slopes[i]-slope, r.Value)
			} else {
				r.AddTo(step, slopes[i]-slope)
			}
			slopes[i] = slope
		}
		return moved
	}
	order := rand.New(rand.NewPCG(1, 1))
	for range maxWallPasses {
		worst := 0.0
		for _, i := range order.Perm(len(walls)) {
			worst = max(worst, balance(i))
		}
		if worst < heightTolerance {
			break
		}
	}
	return step
}

const (
	negligibleHeight = -16
	heightTolerance  = 0.1
	maxWallPasses    = 200
)

// respond returns the inverse of the Hessian times a vector, and its product with
// the vector. For a small Hessian the result is dense and has no indices. For a
// large one the diagonal stands in.
func (s *Solver) respond(v sparse.Vector) (response sparse.Vector, stiffness float64) {
	if s.cholesky == nil {
		response = v.Clone()
		for k, i := range v.Index {
			response.Value[k] /= s.diagonal[i]
		}
		return response, floats.Dot(v.Value, response.Value)
	}
	response.Value = make([]float64, s.size)
	for k, i := range v.Index {
		floats.AddScaled(response.Value, v.Value[k], s.invert()[int(i)*s.size:][:s.size])
	}
	return response, v.Dot(response.Value)
}

// balancedHeight solves height + stiffness·Logistic(height) = target.
func balancedHeight(target, stiffness float64) float64 {
	if target > stiffness/2 {
		return -balancedHeight(stiffness-target, stiffness)
	}
	// Below zero the left side is convex, so Newton's method falls to the root from
	// any point above it, as each of these is.
	height := min(0, target, math.Log(2*(max(target, 0)+40)/stiffness))
	for step := math.Inf(1); step > 1e-4; height -= step {
		slope := Logistic(height)
		step = (height + stiffness*slope - target) / (1 + stiffness*slope*(1-slope))
	}
	return height
}
