package minimize

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/sparse"
)

// springs is the identity plus the outer product of each vector.
type springs []sparse.Vector

func (s springs) AddHessian(matrix []float64) {
	n := int(math.Sqrt(float64(len(matrix))))
	for i := range n {
		unit := make([]float64, n)
		unit[i] = 1
		s.AddProduct(matrix[i*n:][:n], unit)
	}
}

func (s springs) AddDiagonal(diagonal []float64) {
	floats.AddConst(1, diagonal)
	for _, v := range s {
		for k, i := range v.Index {
			diagonal[i] += v.Value[k] * v.Value[k]
		}
	}
}

func (s springs) AddProduct(product, direction []float64) {
	floats.Add(product, direction)
	for _, v := range s {
		v.AddTo(product, v.Dot(direction))
	}
}

// Only the first variables are tied, so that a large problem is as tangled as a small one.
const tied = 30

func randomVector(r *rand.Rand, length float64) (v sparse.Vector) {
	for _, i := range r.Perm(tied)[:4] {
		v.Append(int32(i), length*r.NormFloat64())
	}
	return v
}

func TestWalledStepsReachTheMinimum(t *testing.T) {
	for seed := range uint64(10) {
		r, size := rand.New(rand.NewPCG(seed, 0)), []int{tied, DenseLimit + 1}[seed%2]
		var hessian springs
		gradient := make([]float64, size)
		for i := range tied {
			hessian, gradient[i] = append(hessian, randomVector(r, 1)), 10*r.NormFloat64()
		}
		walled, walls := NewSolver(hessian, size).WithWalls(gradient), []Wall(nil)
		for round := range 3 {
			for range 15 {
				walls = append(walls, Wall{Normal: randomVector(r, 10), Height: 30*r.NormFloat64() - 30})
				walled.Add(walls[len(walls)-1])
			}
			got := walled.Step(t.Context())
			want := polish(slices.Clone(got[:tied]), hessian, gradient[:tied], walls)
			if off := floats.Distance(got, append(want, make([]float64, size-tied)...), math.Inf(1)); !(off < 0.05) {
				t.Fatalf("seed %d, round %d: the step is off by %v: %.2f, want %.2f", seed, round, off, got[:tied], want)
			}
		}
	}
}

// polish minimises along one variable after another, by bisection, until no slope is left.
func polish(step []float64, hessian springs, gradient []float64, walls []Wall) []float64 {
	slopes := func() []float64 {
		total := slices.Clone(gradient)
		hessian.AddProduct(total, step)
		for _, w := range walls {
			w.Normal.AddTo(total, 1/(1+math.Exp(-w.Height-w.Normal.Dot(step))))
		}
		return total
	}
	for floats.Norm(slopes(), 2) > 5e-3 {
		for i := range step {
			// The curvature is at least 1, so the root is no further than the slope.
			for reach := math.Abs(slopes()[i]) / 2; reach > 1e-7; reach /= 2 {
				step[i] -= math.Copysign(reach, slopes()[i])
			}
		}
	}
	return step
}
