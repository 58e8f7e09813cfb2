package weights_test

import (
	"math"
	"testing"
	"testing/fstest"

	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/weights"
)

// Two of the 6 atoms in scope are true. The 19 outside it say nothing about the weight.
func TestAtomsOutsideAScopeAreNoExamples(t *testing.T) {
	m, err := model.Load(t.Context(), model.Options{
		FS: fstest.MapFS{
			"m.mln": {Data: []byte("*N(t)\nS(t,t)\n0 S(x,y)\nS(x,y) := N(x), N(y), x != y.")},
			"d.db":  {Data: []byte("N(A) N(B) N(C) !N(D) !N(E) S(A,B) S(B,A)")},
		},
		Models: []string{"m.mln"}, Databases: []string{"d.db"}, Dialect: parser.Tuffy,
	})
	if err != nil {
		t.Fatal(err)
	}
	result, err := weights.Learn(t.Context(), m, weights.Options{Targets: []string{"S"}, NoPrior: true})
	if err != nil {
		t.Fatal(err)
	}
	if want := math.Log(2.0 / 4); !(math.Abs(result.Weights[0]-want) < 1e-5) {
		t.Errorf("the weight is %g, want %g", result.Weights[0], want)
	}
}
