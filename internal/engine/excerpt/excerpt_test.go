package excerpt_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/excerpt"
	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

const declarations = "P(t)\nQ(t)\nS(t,t)\nHas(t,word)\nBoss(t,t!)\n"

func listed(db *facts.Database) string {
	var atoms []string
	for _, p := range db.Signature.Predicates {
		for table, row := db.Relations[p.ID].True, 0; row < table.Len(); row++ {
			atoms = append(atoms, db.AtomName(p, table.Row(row)))
		}
	}
	slices.Sort(atoms)
	return strings.Join(atoms, " ")
}

// Each case has a thousand other facts, and far fewer steps.
func TestAnExcerptHoldsWhatBearsOnAnAtom(t *testing.T) {
	var others, words strings.Builder
	for i := range 250 {
		fmt.Fprintf(&others, "S(X%d,Y%[1]d) Q(X%[1]d) Has(X%[1]d,W1) Boss(X%[1]d,C)\n", i)
		fmt.Fprintf(&words, "0.1 Has(x,W%d) => P(x)\n", i)
	}
	for _, c := range []struct {
		name, formulas, data, want string
		features                   int
	}{
		{"a chain ends at evidence", "1 S(x,y) ^ P(x) => P(y)", "S(A,B) S(B,C) S(C,D) !P(C)", "S(A,B) S(B,C)", 1},
		{"a family", words.String(), "Has(A,W1) Has(A,W7) Has(B,W2)", "Has(A,W1) Has(A,W7)", 2},
		{"a witness", "1 EXIST y S(x,y) v P(x)\n1 S(x,x) => P(x)\n1 Q(x) => P(x)", "S(A,B) Q(A)", "Q(A)", 1},
		{"a large block", "1 Boss(x,y) ^ Q(y) => P(x)", "Boss(A,B) Boss(B,C) Boss(C,C) Q(B)", "Boss(A,B) Boss(B,C) Boss(C,C) Q(B)", 1},
		{"all pairs", "1 P(x) => P(y)", "", "too large", 0},
	} {
		m, err := oracle.Case{Model: declarations + c.formulas, Data: others.String() + c.data}.Load(model.Options{Queries: []string{"P(A)"}})
		if err != nil {
			t.Fatal(err)
		}
		evidence, _, err := m.Evidence(m.Databases[0], []*logic.Predicate{m.Signature.Predicate("P")}, model.Assumptions{})
		if err != nil {
			t.Fatal(err)
		}
		got, features := "too large", 0
		finder := excerpt.New(m.Databases[0], m.Theory.Features, make([]bool, len(m.Theory.Weights)))
		if e := finder.Around(m.Queries[0].Literals, evidence, 100); e != nil {
			got, features = listed(e.Database), len(e.Features)
		}
		if got != c.want || features != c.features {
			t.Errorf("%s: got %d features and %s, want %d and %s", c.name, features, got, c.features, c.want)
		}
	}
}
