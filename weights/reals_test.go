package weights_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"

	"gonum.org/v1/gonum/mat"

	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/weights"
)

func learnReals(t *testing.T, mln, db string, options weights.Options) *weights.Result {
	t.Helper()
	m, err := model.Load(t.Context(), model.Options{
		FS: fstest.MapFS{"m.mln": {Data: []byte(mln)}, "d.db": {Data: []byte(db)}}, Models: []string{"m.mln"}, Databases: []string{"d.db"},
	})
	if err != nil {
		t.Fatal(err)
	}
	result, err := weights.Learn(t.Context(), m, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// newtonRegression maximises the logistic likelihood, given each weight's prior precision.
func newtonRegression(t *testing.T, rows [][]float64, labels, precisions []float64) []float64 {
	t.Helper()
	n := len(precisions)
	w := mat.NewVecDense(n, nil)
	for range 30 {
		gradient, hessian := mat.NewVecDense(n, nil), mat.NewSymDense(n, nil)
		for k, precision := range precisions {
			gradient.SetVec(k, -precision*w.AtVec(k))
			hessian.SetSym(k, k, precision)
		}
		for i, row := range rows {
			x := mat.NewVecDense(n, row)
			p := 1 / (1 + math.Exp(-mat.Dot(w, x)))
			gradient.AddScaledVec(gradient, labels[i]-p, x)
			hessian.SymRankOne(hessian, p*(1-p), x)
		}
		var step mat.VecDense
		if err := step.SolveVec(hessian, gradient); err != nil {
			t.Fatal(err)
		}
		w.AddVec(w, &step)
	}
	return w.RawVector().Data
}

func TestLogisticRegressionAtAnyScale(t *testing.T) {
	const mln = "Y(r)\nX1(r)\nX2(r)\nX3(r)\nY(x)\nY(x) * X1(x)\nY(x) * X2(x)\nY(x) * X3(x)"
	r := rand.New(rand.NewPCG(1, 1))
	rows, labels := make([][]float64, 300), make([]float64, 300)
	for i := range rows {
		rows[i] = []float64{1, float64(2*r.IntN(2) - 1), 2 + r.NormFloat64(), r.NormFloat64()}
		if r.Float64() < 1/(1+math.Exp(-1-rows[i][1]+0.7*rows[i][2]-rows[i][3]/2)) {
			labels[i] = 1
		}
	}
	for _, scales := range [][]float64{{1, 1, 1, 1}, {1, 1e-3, 1, 1e4}, {1, 1e-12, 1e6, 1e15}} {
		var db strings.Builder
		for i, row := range rows {
			if labels[i] == 1 {
				fmt.Fprintf(&db, "Y(%d)\n", i)
			}
			for k := 1; k < len(row); k++ {
				fmt.Fprintf(&db, "X%d(%d) %v\n", k, i, row[k]*scales[k])
			}
		}
		for name, c := range map[string]struct {
			options weights.Options
			// precision is that of the weight times its scale.
			precision func(scale float64) float64
		}{
			"a given prior":        {weights.Options{PriorStdDevs: []float64{3}}, func(s float64) float64 { return 1 / (9 * max(s*s, 1e-6)) }},
			"the default prior":    {weights.Options{}, func(s float64) float64 { return 1 / (4 * max(s*s, 1)) }},
			"no prior":             {weights.Options{NoPrior: true, Report: true}, func(float64) float64 { return 0 }},
			"no prior, generative": {weights.Options{NoPrior: true, Generative: true}, func(float64) float64 { return 0 }},
		} {
			if c.options.PriorStdDevs != nil && scales[1] < 1e-3 {
				continue // that prior leaves nothing of the weight
			}
			var precisions []float64
			for _, scale := range scales {
				precisions = append(precisions, c.precision(scale))
			}
			c.options.Targets = []string{"Y"}
			result, want := learnReals(t, mln, db.String(), c.options), newtonRegression(t, rows, labels, precisions)
			for k, scale := range scales {
				written := result.MLN.Theory.Weights[k].Mean
				if !(math.Abs(written*scale-want[k]) < 1e-5) || result.Status != weights.Optimal || c.options.Report && result.Clauses[k].Weight != written {
					t.Errorf("%s, scales %v: weight %d is %g (%v), want %g", name, scales, k, written, result.Status, want[k]/scale)
				}
			}
		}
	}
}

// The weights are those that Alchemy 2 wrote with -g -gConvThresh 1e-12. It keeps one
// value for each constant whatever the predicate, so only one predicate can be compared.
func TestGenerativeWeightsOfSquaredDistancesAreAlchemys(t *testing.T) {
	const mln = `Ripe(fruit)
		Soft(fruit)
		Grade(fruit,grade)
		Mass(fruit)
		Ripe(f) => Soft(f)
		Ripe(f)
		Soft(f)
		Grade(f,g)
		Ripe(f) * (Mass(f) = 2)
		!Soft(f) * -(Mass(f) - 0.25)^2
		Grade(f,Top) * -(Mass(f) - 3.5)^2`
	const db = `Ripe(A) Ripe(B) Ripe(D) Ripe(F)
		Soft(A) Soft(C) Soft(D) Soft(F)
		Grade(A,Top) Grade(B,Low) Grade(C,Top)
		Mass(A) 1.5
		Mass(B) 2.25
		Mass(C) 4
		Mass(D) 0.75
		Mass(E) 3
		Mass(F) 1.125`
	result := learnReals(t, mln, db, weights.Options{Generative: true})
	for i, want := range []float64{1.09708, 1.09747, 0.000919922, -1.09803, 0.392638, 0.106371, 0.155718} {
		if !(math.Abs(result.Weights[i]-want) < 1e-5) {
			t.Errorf("weight %d is %g, want %g", i, result.Weights[i], want)
		}
	}
}

func TestEachRealPredicateHasItsOwnVariance(t *testing.T) {
	result := learnReals(t, "Door(seg)\nLen(seg)\nDepth(seg)\nDoor(s) * (Len(s) = 2)\nDoor(s) * (Depth(s) = 0)",
		"Door(A) Door(C)\nLen(A) 1\nLen(B) 4\nDepth(A) -3\nDepth(B) 1", weights.Options{Generative: true})
	for i, want := range []float64{1 / (2 * 5.0 / 2), 1 / (2 * 10.0 / 2)} {
		if !(math.Abs(result.Weights[i]-want) < 1e-9) {
			t.Errorf("weight %d is %g, want %g", i, result.Weights[i], want)
		}
	}
}
