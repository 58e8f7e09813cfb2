package minimize

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Curvature gives an objective's second derivatives at the point it last
// evaluated. Each method adds to its result.
type Curvature interface {
	// AddHessian fills the upper triangle of a square matrix stored by rows.
	AddHessian(matrix []float64)
	// AddDiagonal may approximate: it only sets the scale of each variable.
	AddDiagonal(diagonal []float64)
	AddProduct(product, direction []float64)
}

// DenseLimit is the most variables for which the Hessian is formed. Factorising
// it takes about a second there.
const DenseLimit = 2500

// Solver solves linear systems in a Hessian: by Cholesky's method if it is small,
// and otherwise by preconditioned conjugate gradients.
type Solver struct {
	curvature Curvature
	size      int
	// A small Hessian is in matrix, and a large one's diagonal in diagonal.
	matrix, diagonal []float64
	damping          []float64
	cholesky         *mat.Cholesky
	inverse          []float64 // nil until it is needed
	// scratch holds the working vectors of conjugate gradients.
	scratch []float64
	// blocks, if not nil, precondition them in place of the diagonal, and products counts their steps.
	blocks   *blocks
	products int
}

// NewSolver prepares the Hessian of n variables.
func NewSolver(c Curvature, n int) *Solver {
	if n > DenseLimit {
		return newIterativeSolver(c, n)
	}
	s := &Solver{curvature: c, size: n, matrix: make([]float64, n*n)}
	c.AddHessian(s.matrix)
	s.factorise()
	return s
}

func newIterativeSolver(c Curvature, n int) *Solver {
	s := &Solver{curvature: c, size: n, diagonal: make([]float64, n)}
	s.refresh()
	return s
}

// refresh takes a large Hessian's diagonal at the point last evaluated, without damping.
func (s *Solver) refresh() {
	s.damping = nil
	clear(s.diagonal)
	s.curvature.AddDiagonal(s.diagonal)
}

// Damp adds a diagonal to the Hessian. It may be called once.
func (s *Solver) Damp(damping []float64) {
	if s.matrix == nil {
		s.damping = damping
		floats.Add(s.diagonal, damping)
		return
	}
	for i, extra := range damping {
		s.matrix[i*s.size+i] += extra
	}
	s.factorise()
}

// The share by which a diagonal is raised starts just above rounding. A matrix that the
// largest does not mend holds no numbers, and gives way to the identity.
const minRidge, maxRidge = 1e-12, 1e6

func (s *Solver) factorise() {
	matrix, n := s.matrix, s.size
	s.cholesky, s.inverse = &mat.Cholesky{}, nil
	// Away from a minimum, or by rounding, the matrix may not be positive definite.
	for ridge := minRidge; !s.cholesky.Factorize(mat.NewSymDense(n, matrix)); ridge *= 10 {
		for i := range n {
			matrix[i*n+i] += ridge * (1 + math.Abs(matrix[i*n+i]))
			if ridge > maxRidge {
				clear(matrix[i*n:][:n])
				matrix[i*n+i] = 1
			}
		}
	}
}

// preconditioner pulls a Hessian's diagonal towards its least entry, in place.
// With many more variables than data, most directions have only the prior's
// curvature, and the plain diagonal would spread those far apart (Hsia, Chiang and
// Lin 2018).
func preconditioner(diagonal []float64) []float64 {
	const share = 0.01
	least := floats.Min(diagonal)
	for i, curvature := range diagonal {
		diagonal[i] = least + share*(curvature-least)
	}
	return diagonal
}

// maxConjugateSteps bounds one iterative solution.
const maxConjugateSteps = 500

// Solve returns the inverse of the Hessian times a vector. An iterative solution
// stops when its residual has shrunk by the factor accuracy.
func (s *Solver) Solve(right []float64, accuracy float64) []float64 {
	if s.cholesky == nil {
		solver := *s // with scratch of its own, so that several solutions can run at once
		return solver.solveWithin(make([]float64, len(right)), right, accuracy, math.Inf(1), maxConjugateSteps)
	}
	n := len(right)
	solution := make([]float64, n)
	// The only error is a warning about the condition, which comes with a solution.
	_ = s.cholesky.SolveVecTo(mat.NewVecDense(n, solution), mat.NewVecDense(n, right))
	return solution
}

// solveWithin is an iterative Solve that also stops once an entry of the solution passes a radius.
// It fills in the solution, and returns it.
func (s *Solver) solveWithin(solution, right []float64, accuracy, radius float64, steps int) []float64 {
	n := len(right)
	if s.scratch == nil {
		s.scratch = make([]float64, 5*n)
	}
	vector := func(i int) []float64 { return s.scratch[i*n:][:n] }
	residual, scales, scaled, direction, product := vector(0), vector(1), vector(2), vector(3), vector(4)
	clear(solution)
	clear(direction)
	copy(residual, right)
	copy(scales, s.diagonal)
	preconditioner(scales)
	first, previous := 0.0, math.Inf(1)
	for step := range steps {
		// The residual is measured by the diagonal under either preconditioner, so that they compare.
		size := floats.Dot(floats.DivTo(scaled, residual, scales), residual)
		if step == 0 {
			first = size
		}
		if size <= accuracy*accuracy*first {
			break
		}
		if s.blocks != nil {
			s.blocks.solve(scaled, residual)
			size = floats.Dot(scaled, residual)
		}
		floats.AddScaledTo(direction, scaled, size/previous, direction)
		s.multiply(product, direction)
		s.products++
		curvature := floats.Dot(direction, product)
		if curvature <= 0 {
			if step == 0 {
				copy(solution, scaled)
			}
			break
		}
		floats.AddScaled(solution, size/curvature, direction)
		if slices.ContainsFunc(solution, func(entry float64) bool { return math.Abs(entry) > radius }) {
			break
		}
		floats.AddScaled(residual, -size/curvature, product)
		previous = size
	}
	return solution
}

// multiply sets product to a large Hessian times a direction.
func (s *Solver) multiply(product, direction []float64) {
	clear(product)
	if s.damping != nil {
		floats.MulTo(product, s.damping, direction)
	}
	s.curvature.AddProduct(product, direction)
}

// Variances returns the diagonal of the inverse Hessian. For a large Hessian it
// returns the inverse of its diagonal instead, which is too small.
func (s *Solver) Variances() (variances []float64) {
	if s.cholesky == nil {
		for _, curvature := range s.diagonal {
			variances = append(variances, 1/curvature)
		}
		return variances
	}
	for i := range s.size {
		variances = append(variances, s.invert()[i*s.size+i])
	}
	return variances
}

// invert returns the inverse of a small Hessian, by rows.
func (s *Solver) invert() []float64 {
	if n := s.size; s.inverse == nil {
		s.inverse = make([]float64, n*n)
		_ = s.cholesky.InverseTo(mat.NewSymDense(n, s.inverse)) // as in Solve
		for i := range n {
			for j := range i {
				s.inverse[i*n+j] = s.inverse[j*n+i]
			}
		}
	}
	return s.inverse
}
