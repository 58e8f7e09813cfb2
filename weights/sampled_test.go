package weights

import (
	"strings"
	"testing"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/model"
)

// The first rule's weight is held down by a light mode in which most marks are given. Long
// runs of plain Gibbs sampling and of tempering both give 1.84.
func TestATinyModelWithALightModeConverges(t *testing.T) {
	t.Parallel()
	mln, err := model.Parse(t.Context(), `
		cook = {K1, K2, K3, K4}
		dish = {D1, D2, D3, D4}
		mark = {A, B, C, D, None}
		skill(cook, level)
		hard(dish, level)
		got(cook, dish, mark)
		above(mark, mark)
		made(cook, dish)
		got(k,d,m1) ^ got(j,d,m2) ^ above(m1,m2) => skill(k,High) ^ skill(j,Low)
		got(k,d,m1) ^ got(k,e,m2) ^ above(m1,m2) => hard(d,Low) ^ hard(e,High)
		skill(k,High) ^ hard(d,Low) ^ made(k,d) => got(k,d,A)
	`, model.Options{AddUnitClauses: true})
	if err != nil {
		t.Fatal(err)
	}
	db := mln.NewDatabase("marks")
	for _, fact := range strings.Fields(`above,A,B above,A,C above,B,C
		got,K1,D1,A got,K2,D1,C got,K1,D2,B got,K2,D3,B got,K3,D2,B got,K1,D3,None
		made,K1,D1 made,K2,D1 made,K1,D2 made,K2,D3 made,K3,D2 hard,D1,High hard,D2,Low skill,K1,High skill,K2,Low`) {
		words := strings.Split(fact, ",")
		if err := db.Set(facts.NewAtom(words[0], words[1:]...), true); err != nil {
			t.Fatal(err)
		}
	}
	result, err := Learn(t.Context(), mln.With(db), Options{Targets: []string{"got", "skill", "hard"}})
	if err != nil {
		t.Fatal(err)
	}
	if weight := result.Weights[0] + result.Weights[1]; weight < 1.7 || weight > 2 || result.Status != WithinNoise {
		t.Errorf("the weight is %v, with the status %v", weight, result.Status)
	}
}
