package minimize

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// whitened is an objective in coordinates in which a metric is the identity.
type whitened struct {
	objective Objective
	origin    []float64
	// root is the metric's Cholesky factor, and unit the length of the first Newton step in it.
	root blas64.Triangular
	unit float64
	// The evaluation at the origin.
	value    float64
	gradient []float64
}

// InMetric is Minimize for an objective without curvature, given a rough guess at its
// Hessian: the upper triangle of a square matrix stored by rows, which it overwrites.
func InMetric(ctx context.Context, objective Objective, start, metric []float64, settings Settings) Result {
	n := len(start)
	if n == 0 {
		return Minimize(ctx, objective, start, settings)
	}
	solver, root := &Solver{size: n, matrix: metric}, &mat.TriDense{}
	solver.factorise()
	solver.cholesky.UTo(root)
	w := &whitened{objective: objective, origin: start, root: root.RawTriangular(), unit: 1}
	gradient := make([]float64, n)
	w.value = w.Evaluate(make([]float64, n), gradient)
	// L-BFGS makes its first step of length 1.
	w.unit = max(floats.Norm(gradient, 2), DefaultTolerance)
	w.gradient = floats.ScaleTo(gradient, w.unit, gradient)
	result := Minimize(ctx, w, make([]float64, n), settings)
	result.X = w.point(result.X)
	return result
}

func (w *whitened) solve(transpose blas.Transpose, vector []float64) {
	blas64.Trsv(transpose, w.root, blas64.Vector{N: len(vector), Data: vector, Inc: 1})
	floats.Scale(w.unit, vector)
}

func (w *whitened) point(y []float64) []float64 {
	x := slices.Clone(y)
	w.solve(blas.NoTrans, x)
	floats.Add(x, w.origin)
	return x
}

// Evaluate implements Objective.
func (w *whitened) Evaluate(y, gradient []float64) float64 {
	if w.gradient != nil && floats.Norm(y, 1) == 0 {
		copy(gradient, w.gradient)
		return w.value
	}
	value := w.objective.Evaluate(w.point(y), gradient)
	w.solve(blas.Trans, gradient)
	return value
}
