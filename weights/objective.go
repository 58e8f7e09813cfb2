package weights

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/internal/sparse"
)

// term is one part of minus the log-likelihood.
type term interface {
	// add returns the value at x, and adds the gradient. A sampled term has no value.
	add(x, gradient []float64) float64
	minimize.Curvature
}

// independentTerm is the loss of independent choices, whose Hessian is known in parts.
type independentTerm interface {
	term
	eachOuter(add func(v sparse.Vector, scale float64))
}

// objective is minus the log-posterior.
type objective struct {
	terms []term
	size  int
	// precision is one over the prior's variance.
	precision float64
	// groups, if not nil, gives those of minimize.Bounded.
	groups func() [][]int32
}

// Evaluate implements minimize.Objective.
func (o *objective) Evaluate(x, gradient []float64) float64 {
	clear(gradient)
	value := 0.0
	for _, t := range o.terms {
		value += t.add(x, gradient)
	}
	floats.AddScaled(gradient, o.precision, x)
	return value + o.precision*floats.Dot(x, x)/2
}

// AddHessian implements minimize.Curvature.
func (o *objective) AddHessian(matrix []float64) {
	for _, t := range o.terms {
		t.AddHessian(matrix)
	}
	for i := range o.size {
		matrix[i*o.size+i] += o.precision
	}
}

// AddDiagonal implements minimize.Curvature.
func (o *objective) AddDiagonal(diagonal []float64) {
	for _, t := range o.terms {
		t.AddDiagonal(diagonal)
	}
	floats.AddConst(o.precision, diagonal)
}

// AddProduct implements minimize.Curvature.
func (o *objective) AddProduct(product, direction []float64) {
	for _, t := range o.terms {
		t.AddProduct(product, direction)
	}
	floats.AddScaled(product, o.precision, direction)
}

// convexTerm is a term that may be convex, and knows the work of one evaluation.
type convexTerm interface {
	isConvex() bool
	work() float64
}

// LeastCurvature implements minimize.Bounded.
func (o *objective) LeastCurvature() float64 {
	for _, t := range o.terms {
		if c, ok := t.(convexTerm); !ok || !c.isConvex() {
			return 0
		}
	}
	return o.precision
}

// Work implements minimize.Bounded.
func (o *objective) Work() float64 {
	work := 0.0
	for _, t := range o.terms {
		if c, ok := t.(convexTerm); ok {
			work += c.work()
		}
	}
	return work
}

// HasCheapProducts implements minimize.Bounded. Other terms measure theirs by an evaluation.
func (o *objective) HasCheapProducts() bool {
	return !slices.ContainsFunc(o.terms, func(t term) bool {
		_, isChoices := t.(independentTerm)
		return !isChoices
	})
}

// Groups implements minimize.Bounded.
func (o *objective) Groups() [][]int32 {
	if o.groups == nil || !o.HasCheapProducts() {
		return nil
	}
	return o.groups()
}

// EachOuter implements minimize.Bounded.
func (o *objective) EachOuter(add func(v sparse.Vector, scale float64)) {
	for _, t := range o.terms {
		t.(independentTerm).eachOuter(add)
	}
}

func (o *objective) curvatureAlong(direction []float64) float64 {
	product := make([]float64, len(direction))
	o.AddProduct(product, direction)
	return floats.Dot(direction, product)
}

// sampled returns the terms whose gradient is an estimate.
func (o *objective) sampled() []*sampledTerm {
	var all []*sampledTerm
	for _, t := range o.terms {
		if s, ok := t.(*sampledTerm); ok {
			all = append(all, s)
		}
	}
	return all
}
