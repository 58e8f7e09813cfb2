package weights

import (
	"fmt"
	"testing"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/model"
)

// The exact optimum, by a sum over counts, is 0.05997. Chains that stay near the data
// give 0.0624, at which a mode where all are sick and none vaccinated holds 8%.
func TestAModeThatNoChainVisitsBoundsTheWeight(t *testing.T) {
	t.Parallel()
	mln, err := model.Parse(t.Context(), "S(p)\nV(p)\nS(x) ^ !V(x) ^ S(y) ^ !V(y)\n", model.Options{AddUnitClauses: true})
	if err != nil {
		t.Fatal(err)
	}
	var databases []*facts.Database
	for i, exposed := range []int{0, 0, 1, 4, 0, 5, 0, 1} {
		db := mln.NewDatabase(fmt.Sprint(i))
		for person := range 60 {
			name := fmt.Sprint("P", person)
			if db.Set(facts.NewAtom("S", name), person <= exposed) != nil || db.Set(facts.NewAtom("V", name), person >= exposed && person <= exposed+20) != nil {
				t.Fatal("a fact was refused")
			}
		}
		databases = append(databases, db)
	}
	result, err := Learn(t.Context(), mln.With(databases...), Options{Targets: []string{"S", "V"}, NoExact: true})
	if err != nil {
		t.Fatal(err)
	}
	if weight := -result.Weights[0]; weight < 0.055 || weight > 0.0606 || result.Status != WithinNoise {
		t.Errorf("the weight is %v, with the status %v", weight, result.Status)
	}
}
