// Package loglinear turns tallies into functions of an optimiser's variables, and adds such terms
// and a Gaussian prior up to an objective. It has the term of independent choices.
package loglinear

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/internal/sparse"
)

// Term is one part of minus the log-likelihood.
type Term interface {
	// Add returns the value at x, and adds the gradient. A sampled term has no value.
	Add(x, gradient []float64) float64
	minimize.Curvature
}

// independentTerm is the loss of independent choices, whose Hessian is known in parts.
type independentTerm interface {
	Term
	eachOuter(add func(v sparse.Vector, scale float64))
}

// Objective is minus the log-posterior.
type Objective struct {
	Terms []Term
	Size  int
	// Precision is one over the prior's variance.
	Precision float64
	// FindGroups, if not nil, gives those of minimize.Bounded.
	FindGroups func() [][]int32
}

// Evaluate implements minimize.Objective.
func (o *Objective) Evaluate(x, gradient []float64) float64 {
	clear(gradient)
	value := 0.0
	for _, t := range o.Terms {
		value += t.Add(x, gradient)
	}
	floats.AddScaled(gradient, o.Precision, x)
	return value + o.Precision*floats.Dot(x, x)/2
}

// AddHessian implements minimize.Curvature.
func (o *Objective) AddHessian(matrix []float64) {
	for _, t := range o.Terms {
		t.AddHessian(matrix)
	}
	for i := range o.Size {
		matrix[i*o.Size+i] += o.Precision
	}
}

// AddDiagonal implements minimize.Curvature.
func (o *Objective) AddDiagonal(diagonal []float64) {
	for _, t := range o.Terms {
		t.AddDiagonal(diagonal)
	}
	floats.AddConst(o.Precision, diagonal)
}

// AddProduct implements minimize.Curvature.
func (o *Objective) AddProduct(product, direction []float64) {
	for _, t := range o.Terms {
		t.AddProduct(product, direction)
	}
	floats.AddScaled(product, o.Precision, direction)
}

// convexTerm is a term that may be convex, and knows the work of one evaluation.
type convexTerm interface {
	IsConvex() bool
	Work() float64
}

// LeastCurvature implements minimize.Bounded.
func (o *Objective) LeastCurvature() float64 {
	for _, t := range o.Terms {
		if c, ok := t.(convexTerm); !ok || !c.IsConvex() {
			return 0
		}
	}
	return o.Precision
}

// Work implements minimize.Bounded.
func (o *Objective) Work() float64 {
	work := 0.0
	for _, t := range o.Terms {
		if c, ok := t.(convexTerm); ok {
			work += c.Work()
		}
	}
	return work
}

// HasCheapProducts implements minimize.Bounded. Other terms measure theirs by an evaluation.
func (o *Objective) HasCheapProducts() bool {
	return !slices.ContainsFunc(o.Terms, func(t Term) bool {
		_, isChoices := t.(independentTerm)
		return !isChoices
	})
}

// Groups implements minimize.Bounded.
func (o *Objective) Groups() [][]int32 {
	if o.FindGroups == nil || !o.HasCheapProducts() {
		return nil
	}
	return o.FindGroups()
}

// EachOuter implements minimize.Bounded.
func (o *Objective) EachOuter(add func(v sparse.Vector, scale float64)) {
	for _, t := range o.Terms {
		t.(independentTerm).eachOuter(add)
	}
}

// CurvatureAlong returns the second derivative along a direction.
func (o *Objective) CurvatureAlong(direction []float64) float64 {
	product := make([]float64, len(direction))
	o.AddProduct(product, direction)
	return floats.Dot(direction, product)
}
