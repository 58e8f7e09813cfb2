package weights

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/loglinear"
)

func (l *learner) fixedRate() bool { return l.Method == Perceptron && l.LearningRate > 0 }

func (l *learner) newStepper(ctx context.Context, o *loglinear.Objective) stepper {
	switch l.Method {
	case Newton:
		return newtonStepper{o}
	case Perceptron:
		return &lineStepper{objective: o, rates: l.perceptronRates(ctx), length: l.LearningRate, momentum: l.Momentum}
	}
	return &lineStepper{objective: o, isConjugate: l.Method == ConjugateGradient}
}

// newtonStepper needs an estimator that measures every gradient.
type newtonStepper struct{ objective *loglinear.Objective }

func (s newtonStepper) propose(gradient []float64, v verdict, radius float64) []float64 {
	newton := v.newton
	if floats.Norm(newton, math.Inf(1)) > radius {
		// Samples understate the curvature of counts that seldom change. Damping holds
		// those back without stunting the step of the others.
		damping := make([]float64, len(gradient))
		s.objective.AddDiagonal(damping)
		for i, slope := range gradient {
			damping[i] = max(0, math.Abs(slope)/radius-damping[i])
		}
		v.solver.Damp(damping)
		newton = v.solver.Solve(gradient, newtonAccuracy)
	}
	return floats.ScaleTo(make([]float64, len(newton)), -min(1, radius/floats.Norm(newton, math.Inf(1))), newton)
}

func (newtonStepper) forget() {}

// lineStepper scales the gradient for each variable, and steps along that line.
type lineStepper struct {
	objective *loglinear.Objective
	// rates holds the scales, or is nil to divide by the Hessian's diagonal.
	rates []float64
	// isConjugate adds a multiple of the last direction, by Polak and Ribière's rule.
	isConjugate bool
	// length is 0 unless it is fixed. momentum is the share of the last step that is added.
	length, momentum float64

	step, direction, gradient []float64
	// size is the last gradient's inner product with itself scaled.
	size float64
}

func (s *lineStepper) propose(gradient []float64, _ verdict, radius float64) []float64 {
	direction := make([]float64, len(gradient))
	if s.rates != nil {
		floats.MulTo(direction, s.rates, gradient)
	} else {
		s.objective.AddDiagonal(direction)
		floats.DivTo(direction, gradient, direction)
	}
	size := floats.Dot(direction, gradient)
	if s.isConjugate && s.direction != nil {
		floats.AddScaled(direction, max(0, (size-floats.Dot(direction, s.gradient))/s.size), s.direction)
	}
	length := s.length
	if length == 0 {
		// The minimum along the line, if the objective is as quadratic as it seems here.
		length = floats.Dot(direction, gradient) / max(s.objective.CurvatureAlong(direction), math.SmallestNonzeroFloat64)
		length = math.Copysign(min(math.Abs(length), radius/floats.Norm(direction, math.Inf(1))), length)
	}
	step := floats.ScaleTo(make([]float64, len(direction)), -length, direction)
	if s.step != nil {
		floats.AddScaled(step, s.momentum, s.step)
	}
	s.step, s.direction, s.gradient, s.size = step, direction, gradient, size
	return step
}

func (s *lineStepper) forget() { s.step, s.direction = nil, nil }

// perceptronRates divides each variable's rate by the true groundings of its clause.
func (l *learner) perceptronRates(ctx context.Context) []float64 {
	rates := slices.Repeat([]float64{1}, l.space.Size())
	if l.SameRate {
		return rates
	}
	// Counts that cannot be had only cost speed.
	counts, _ := l.counts(ctx)
	for weight, count := range counts {
		if v := l.space.VariableOf[weight]; v >= 0 {
			rates[v] = 1 / max(1, count.True)
		}
	}
	return rates
}
