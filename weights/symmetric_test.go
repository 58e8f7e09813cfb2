package weights

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/model"
)

// Nine people are few enough for elimination.
func TestSymmetryLearnsWhatEliminationDoes(t *testing.T) {
	const people = 9
	r := rand.New(rand.NewPCG(1, 2))
	var data strings.Builder
	for x := range people {
		fmt.Fprintf(&data, "%sS(%d)\n%sO(%[2]d)\nT(%[2]d,K%[4]d)\n", "!"[:r.IntN(2)], x, "!"[:r.IntN(2)], r.IntN(2))
		fmt.Fprintf(&data, "F(%d,%d)\nF(%[2]d,%[1]d)\n", x, (x+1+r.IntN(3))%people)
	}
	for _, c := range []struct{ formulas, targets string }{
		{"F(x,y) ^ S(x) => S(y)\nO(x) => S(x)\n", "F S"},
		{"F(x,y) => F(y,x).\nF(x,y) ^ T(x,+k) => T(y,+k)\n", "F T"},
	} {
		m, err := oracle.Case{Model: "F(p,p)\nS(p)\nO(p)\nT(p,k!)\n" + c.formulas, Data: data.String()}.Load(model.Options{AddUnitClauses: true})
		if err != nil {
			t.Fatal(err)
		}
		lifted, err := newLearner(t.Context(), m, Options{Targets: strings.Fields(c.targets)})
		if err != nil {
			t.Fatal(err)
		}
		grounded := *lifted
		got, err := lifted.maximiseBySymmetry(t.Context(), t.Context())
		if got == nil || got.stop != minimize.Converged {
			t.Fatalf("%s: %+v, %v", c.formulas, got, err)
		}
		want, err := grounded.maximise(t.Context(), t.Context(), nil)
		if err != nil || grounded.sampledAtoms > 0 {
			t.Fatalf("%s: %d atoms are sampled, %v", c.formulas, grounded.sampledAtoms, err)
		}
		if !floats.EqualApprox(got.weights, want.weights, 1e-6) {
			t.Errorf("%s: %v, want %v", c.formulas, got.weights, want.weights)
		}
	}
}
