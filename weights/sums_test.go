package weights

import (
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/engine/loglinear"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/model"
)

func TestSumsOfWeightsHaveTheDerivativesOfTheirMembers(t *testing.T) {
	graph := labelledGraph(1, 60, 0.8, 1)
	m, err := oracle.Case{Model: graph.local + "0.1 !Word(+w,p) => Topic(p,+c)\n", Data: graph.training}.Load(model.Options{})
	if err != nil {
		t.Fatal(err)
	}
	base := make([]float64, len(m.Theory.Weights))
	for i, w := range m.Theory.Weights {
		base[i] = w.Mean
	}
	var results [2][]float64
	for i, sampler := range []*flips.Sampler{nil, {}} {
		all, err := sampler.Count(t.Context(), bind.Of(m.Theory), m.Databases[0], m.Signature.Predicates)
		if err != nil {
			t.Fatal(err)
		}
		choices := flips.NewChoices(sparse.NewSet())
		for _, part := range all {
			choices.Merge(part, 1)
		}
		l := &likelihood{choices: choices}
		s := loglinear.NewSpace(base, make([]bool, len(base)), l.sets())
		l.express(s)
		term, n, r := l.terms[0], s.Size(), rand.New(rand.NewPCG(1, 2))
		if (choices.Sums != nil) != (sampler != nil) {
			t.Fatalf("with sampler %v the sums are %v", sampler, choices.Sums)
		}
		x, gradient, product, hessian := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n*n)
		for v := range x {
			x[v] = r.NormFloat64() / 10
		}
		value := term.Add(x, gradient)
		term.AddProduct(product, x)
		term.AddHessian(hessian)
		var byHessian mat.VecDense
		byHessian.MulVec(mat.NewSymDense(n, hessian), mat.NewVecDense(n, x))
		results[i] = append(append(append(gradient, product...), byHessian.RawVector().Data...), value)
	}
	if !floats.EqualApprox(results[0], results[1], 1e-9) {
		t.Errorf("with sums the value and derivatives are off by %g", floats.Distance(results[0], results[1], 2))
	}
}
