package minimize

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/sparse"
)

// regressions is a sum of small convex problems that share no variable. Each alone is
// solved by Cholesky's method, which makes the twin of the methods for large ones.
type regressions struct {
	// rows holds, for each block, the features of some logistic terms.
	rows      [][][]float64
	variances [][]float64
}

const blockSize = 4

// randomRegressions has features whose scales differ a thousandfold.
func randomRegressions(count int) *regressions {
	r, b := rand.New(rand.NewPCG(1, 2)), &regressions{}
	for range count {
		scale, rows := math.Pow(10, 3*r.Float64()-1), make([][]float64, 2*blockSize)
		for i := range rows {
			for range blockSize {
				rows[i] = append(rows[i], scale*r.NormFloat64())
			}
		}
		b.rows = append(b.rows, rows)
	}
	return b
}

func (b *regressions) Evaluate(x, gradient []float64) float64 {
	copy(gradient, x)
	value := floats.Dot(x, x) / 2
	b.variances = make([][]float64, len(b.rows))
	for k, rows := range b.rows {
		for _, row := range rows {
			margin := floats.Dot(row, x[k*blockSize:][:blockSize])
			p := 1 / (1 + math.Exp(-margin))
			value += max(margin, 0) + math.Log1p(math.Exp(-math.Abs(margin)))
			floats.AddScaled(gradient[k*blockSize:][:blockSize], p, row)
			b.variances[k] = append(b.variances[k], p*(1-p))
		}
	}
	return value
}

func (b *regressions) eachEntry(visit func(i, j int, value float64)) {
	for k, rows := range b.rows {
		for i := range blockSize {
			visit(k*blockSize+i, k*blockSize+i, 1)
			for j := range blockSize {
				for term, row := range rows {
					visit(k*blockSize+i, k*blockSize+j, b.variances[k][term]*row[i]*row[j])
				}
			}
		}
	}
}

func (b *regressions) AddHessian(matrix []float64) {
	b.eachEntry(func(i, j int, value float64) { matrix[i*len(b.rows)*blockSize+j] += value })
}

func (b *regressions) AddDiagonal(diagonal []float64) {
	b.eachEntry(func(i, j int, value float64) {
		if i == j {
			diagonal[i] += value
		}
	})
}

func (b *regressions) AddProduct(product, direction []float64) {
	b.eachEntry(func(i, j int, value float64) { product[i] += value * direction[j] })
}

func (b *regressions) one(k int) *regressions { return &regressions{rows: b.rows[k : k+1]} }

func TestConjugateGradientsMatchCholesky(t *testing.T) {
	whole := randomRegressions(DenseLimit/blockSize + 1)
	n := len(whole.rows) * blockSize
	gradient := make([]float64, n)
	whole.Evaluate(make([]float64, n), gradient)
	solver := NewSolver(whole, n)
	if solver.cholesky != nil {
		t.Fatal("the large Hessian was factorised")
	}
	got := solver.Solve(gradient, 1e-10)
	for k := range whole.rows {
		part, own := whole.one(k), make([]float64, blockSize)
		part.Evaluate(make([]float64, blockSize), own)
		if want := NewSolver(part, blockSize).Solve(own, 0); !floats.EqualApprox(got[k*blockSize:][:blockSize], want, 1e-4) {
			t.Fatalf("block %d: got %v, want %v", k, got[k*blockSize:][:blockSize], want)
		}
	}
}

func TestRescaledLBFGSMatchesNewton(t *testing.T) {
	whole := randomRegressions(newtonLimit/blockSize + 1)
	got := Minimize(t.Context(), whole, make([]float64, len(whole.rows)*blockSize), Settings{})
	if got.Stop != Converged || got.Iterations <= rescaleEvery {
		t.Fatalf("stopped with %d after %d iterations, and should converge after a rescaling", got.Stop, got.Iterations)
	}
	for k := range whole.rows {
		want := Minimize(t.Context(), whole.one(k), make([]float64, blockSize), Settings{}).X
		if !floats.EqualApprox(got.X[k*blockSize:][:blockSize], want, 1e-6) {
			t.Fatalf("block %d: got %v, want %v", k, got.X[k*blockSize:][:blockSize], want)
		}
	}
}

// bounded tells the search that the penalty of its blocks bounds their curvature.
type bounded struct {
	*regressions
	products int
	groups   [][]int32
}

func (b *bounded) Groups() [][]int32 { return b.groups }

func (b *bounded) EachOuter(add func(v sparse.Vector, scale float64)) {
	for k, rows := range b.rows {
		for term, row := range rows {
			add(sparse.Vector{Index: b.groups[k], Value: row}, b.variances[k][term])
		}
	}
}

func (*bounded) LeastCurvature() float64 { return 1 }

func (*bounded) HasCheapProducts() bool { return false }

func (b *bounded) Work() float64 { return float64(len(b.rows) * 4 * blockSize * blockSize) }

func (b *bounded) AddProduct(product, direction []float64) {
	b.products++
	b.regressions.AddProduct(product, direction)
}

func TestBoundedSearchesMatchNewton(t *testing.T) {
	for _, c := range []struct {
		name        string
		scale       float64
		isTruncated bool
	}{{"strong prior", 0.01, false}, {"weak prior", 10, true}} {
		whole := &bounded{regressions: randomRegressions(newtonLimit/blockSize + 1)}
		for _, rows := range whole.rows {
			for _, row := range rows {
				floats.Scale(c.scale, row)
			}
		}
		got := Minimize(t.Context(), whole, make([]float64, len(whole.rows)*blockSize), Settings{})
		if got.Stop != Converged || (whole.products > 0) != c.isTruncated || got.Iterations >= 2*boundIterations {
			t.Fatalf("%s: stopped with %d after %d iterations and %d products", c.name, got.Stop, got.Iterations, whole.products)
		}
		for k := range whole.rows {
			want := Minimize(t.Context(), whole.one(k), make([]float64, blockSize), Settings{}).X
			if !floats.EqualApprox(got.X[k*blockSize:][:blockSize], want, 1e-4) {
				t.Fatalf("%s, block %d: got %v, want %v", c.name, k, got.X[k*blockSize:][:blockSize], want)
			}
		}
	}
}

func TestBlocksSpareMostProducts(t *testing.T) {
	whole := &bounded{regressions: randomRegressions(newtonLimit/blockSize + 1)}
	for k, rows := range whole.rows {
		// As with a word's weights for all classes, raising all alike changes hardly more than the penalty.
		for _, row := range rows {
			floats.AddConst(-floats.Sum(row)/blockSize, row)
			floats.Scale(10, row)
		}
		rows[0][0]++
		first := int32(k * blockSize)
		whole.groups = append(whole.groups, []int32{first, first + 1, first + 2, first + 3})
	}
	got := Minimize(t.Context(), whole, make([]float64, len(whole.rows)*blockSize), Settings{})
	// The diagonal alone takes over ten thousand.
	if got.Stop != Converged || whole.products > 500 {
		t.Fatalf("stopped with %d after %d products", got.Stop, whole.products)
	}
	for k := range whole.rows {
		want := Minimize(t.Context(), whole.one(k), make([]float64, blockSize), Settings{}).X
		if !floats.EqualApprox(got.X[k*blockSize:][:blockSize], want, 1e-5) {
			t.Fatalf("block %d: got %v, want %v", k, got.X[k*blockSize:][:blockSize], want)
		}
	}
}
