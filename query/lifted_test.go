package query_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/query"
)

// askPeople answers some queries, and reports whether symmetry did.
func askPeople(t *testing.T, people int, formulas, evidence, queries string, options query.Options) (result *query.Result, isLifted bool) {
	t.Helper()
	declarations := fmt.Sprintf("p = {1,...,%d}\nk = {A,B,C}\nRain\nS(p)\nO(p)\nF(p,p)\nTopic(p,k!)\n", people)
	m, err := oracle.Case{Model: declarations + formulas, Data: evidence}.Load(model.Options{Queries: []string{queries}, SoftEvidence: true})
	if err != nil {
		t.Fatal(err)
	}
	options.Log.OnNote = func(line string) { isLifted = isLifted || strings.Contains(line, "symmetric") }
	result, err = query.Run(t.Context(), m, options)
	if err != nil {
		t.Fatal(err)
	}
	return result, isLifted
}

// Elimination is exact on nine people too, and asking why keeps symmetry out.
func TestSymmetryAgreesWithElimination(t *testing.T) {
	for _, c := range []struct{ formulas, evidence, queries string }{
		{"0.4 F(x,y) ^ S(x) => S(y)\n-1 F(x,y)\n0.7 O(x) => S(x)\n-0.3 S(x) ^ Rain\n", "O(1)\nO(2)\nS(3)\n0.8 S(4)\n0.1 S(5)\n", "S,Rain,F,S(1) ^ !S(2),EXIST x S(x) ^ O(x)"},
		{"F(x,y) => F(y,x).\n!F(x,x).\n0.5 F(x,y) ^ Topic(x,k) => Topic(y,k)\n0.3 Topic(x,A)\n", "Topic(1,B)\n!Topic(2,A)\n", "Topic,F(1,2),F(3,4)"},
		{"0.2 [S(x) <=> S(y)]\n-0.5 [S(x) ^ S(y) ^ O(x)]\n", "O(1)\n", "S"},
	} {
		got, isLifted := askPeople(t, 9, c.formulas, c.evidence, c.queries, query.Options{LogZ: true})
		want, _ := askPeople(t, 9, c.formulas, c.evidence, c.queries, query.Options{LogZ: true, Why: "S(9)"})
		if !isLifted || !(math.Abs(got.LogZ.Value-want.LogZ.Value) < 1e-8) {
			t.Errorf("%s: lifted is %t, and log Z %v, want %v", c.formulas, isLifted, got.LogZ, want.LogZ)
		}
		for i, answer := range want.Answers {
			if !answer.Exact || !(math.Abs(got.Answers[i].Probability-answer.Probability) < 1e-9) {
				t.Errorf("%s: %+v, want %+v", c.formulas, got.Answers[i], answer)
			}
		}
	}
}

// Such weights make everybody smoke, which leaves the other atoms to themselves. The
// log-weights of the worlds are in the trillions.
func TestSymmetryKeepsItsDigitsAtAMillionPeople(t *testing.T) {
	const people = 1_000_000
	formulas := "3 O(x) ^ S(x) => S(y)\n3 !F(x,y) v S(x) v S(y)\n1 O(x)\n"
	result, isLifted := askPeople(t, people, formulas, "S(1)\n", "O(2),F(2,3),S(2)", query.Options{Assumptions: model.Assumptions{Open: []string{"O"}}})
	for i, want := range []float64{1 / (1 + math.Exp(-1)), 0.5, 1} {
		if got := result.Answers[i]; !isLifted || !(math.Abs(got.Probability-want) < 1e-7) {
			t.Errorf("%+v, want %v", got, want)
		}
	}
}
