package query_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/query"
)

func loadDialect(t *testing.T, dialect parser.Dialect, mln, db, queries string) *model.Model {
	t.Helper()
	m, err := model.Load(t.Context(), model.Options{
		FS:     fstest.MapFS{"m.mln": {Data: []byte(mln)}, "e.db": {Data: []byte(db)}},
		Models: []string{"m.mln"}, Databases: []string{"e.db"}, Queries: []string{queries},
		Dialect: dialect, Unknowns: true, SoftEvidence: true,
	})
	if err != nil {
		t.Fatalf("%v\n%s", err, mln)
	}
	return m
}

// wantAnswers demands exactly these answers.
func wantAnswers(t *testing.T, m *model.Model, want map[string]float64, tolerance float64) {
	t.Helper()
	result, err := query.Run(t.Context(), m, query.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if len(result.Answers) != len(want) {
		t.Errorf("%d answers, want %d", len(result.Answers), len(want))
	}
	for _, a := range result.Answers {
		if p, ok := want[a.Text()]; !ok || !(math.Abs(a.Probability-p) <= tolerance) {
			t.Errorf("%s is %g, want %g (asked for: %t)", a.Text(), a.Probability, p, ok)
		}
	}
}

func sigmoid(logOdds float64) float64 { return 1 / (1 + math.Exp(-logOdds)) }

func TestDialectsHaveTheirToolsMeaning(t *testing.T) {
	type answers = map[string]float64
	const pqr = "P(t)\nQ(t)\nR(t)\n"
	e := math.E
	for name, c := range map[string]struct {
		dialect          parser.Dialect
		mln, db, queries string
		want             answers
	}{
		"weight expressions": {
			parser.Alchemy, "P(t)\nlog(0.9/0.1) P(A)\n-2^2 * .5 + 1 P(B)\n-log(1-0.75). P(C)\n1/4 [P(D)]\n2 ^ 3 ^ 0 !P(E)", "", "P",
			answers{"P(A)": 0.9, "P(B)": sigmoid(-1), "P(C)": 0.8, "P(D)": sigmoid(0.25), "P(E)": sigmoid(-2)},
		},
		"a weight by domain size": {parser.Alchemy, pqr + "log(domSize(t)) Q(x)", "P(A) Q(B) Q(C)", "Q", answers{"Q(A)": 0.75}},
		"only starred predicates are closed": {
			parser.Tuffy, "*P(t)\nQ(t)\nR(t)\n1 P(x) v Q(x) v R(x)", "P(A) Q(A) R(A) !P(B)", "R", answers{"R(B)": 2 * e / (3*e + 1)},
		},
		"commas, labels and conditions": {
			parser.Tuffy, "*Age(p who, int_ n)\nOld(p)\n[Label] \"a\"\n@2 Age(x,n), [n > 60 AND NOT n = 70 OR n < 1] => Old(x)\n1 Age(x,n),\n n <> 0 => Old(x)",
			"Age(A,61) Age(B,70) Age(C,0)", "Old(x)", answers{"Old(A)": sigmoid(3), "Old(B)": sigmoid(1), "Old(C)": sigmoid(2)},
		},
		"Tuffy's constants": {
			parser.Tuffy, "*P(t,u)\nQ(t)\n1 !P(x,0.5) v Q(x)\n2 Q(\"Ann\")\n4 Q(\"bo\")", "P(\"Ann\",0.5)\nP(bo,0.7)\nP(Ann,0.7)", `Q("Ann"),Q("bo")`,
			answers{"Q(Ann)": sigmoid(3), `Q("bo")`: sigmoid(4)},
		},
		"a variable of two types": {parser.Tuffy, "*P(t)\nQ(u)\n1 P(x) => Q(x)", "P(A) P(B) !Q(C)", "Q(A),Q(D)", answers{"Q(A)": sigmoid(1), "Q(D)": 0.5}},
		"atoms outside a scope are false": {
			parser.Tuffy, "*P(t)\nS(t,t)\nR(t)\n1 R(x) => S(x,x)\nS(x,y) := P(x), P(y), x != y.\nS(B,B) := P(B).", "P(A) P(B) S(C,C)", "S,R",
			answers{"S(A,B)": 0.5, "S(B,A)": 0.5, "S(B,B)": 2 * e / (3*e + 1), "R(A)": sigmoid(-1), "R(B)": (e + 1) / (3*e + 1), "R(C)": 0.5},
		},
		"datalog": {
			parser.Tuffy, "*E(t,t)\n*Far(t,t)\nQ(t)\nFar(x,z) :- E(x,y), E(y,z), !E(x,z).\n1 Far(x,z) => Q(z)", "E(A,B) E(B,C)", "Q",
			answers{"Q(A)": 0.5, "Q(B)": 0.5, "Q(C)": sigmoid(1)},
		},
		"a formula is weighed whole": {parser.Pracmln, pqr + "2 P(x) => (Q(x) <=> R(x))", "P(A)\nQ(A)", "R", answers{"R(A)": sigmoid(2)}},
		"v binds first without ?":    {parser.Pracmln, pqr + "1 P(x) ^ Q(x) v R(x)", "!P(A)\nQ(A)", "R", answers{"R(A)": 0.5}},
		"^ binds first with ?":       {parser.Pracmln, pqr + "1 P(?x) ^ Q(?x) v R(?x)", "!P(A)\nQ(A)", "R", answers{"R(A)": sigmoid(1)}},
		"EXIST ends at its parenthesis": {
			parser.Pracmln, pqr + "1 EXIST y (P(y)) => Q(x)", "P(A)\n!P(B)", "Q", answers{"Q(A)": sigmoid(1), "Q(B)": sigmoid(1)},
		},
		"pracmln's constants": {
			parser.Pracmln, "has(obj,kind)\nok(obj)\n1 ok(cup)\n$w = 2*3\n$w-4 has(?v,tea.n.01) ^ ok(?v) ^ ?v =/= pot", "has(cup,tea.n.01)\nhas(pot,tea.n.01)\nobj = {3rd,\n Jug}", "ok",
			answers{`ok("cup")`: sigmoid(3), `ok("pot")`: 0.5, `ok("3rd")`: 0.5, "ok(Jug)": 0.5},
		},
		"groups of predicates":      {parser.Pracmln, pqr + "1 P|Q(?x) ^ R|P(?x)", "P(A)\nQ(A)", "R", answers{"R(A)": sigmoid(2)}},
		"a constraint on a formula": {parser.Pracmln, pqr + "P(P(x) v Q(x)) = 0.3", "t = {A}", "P", answers{"P(A)": 0.2}},
		"at most one":               {parser.Pracmln, "S(t,u?)\nlogx(2) S(x,B)", "t = {A}\nu = {C}", "S", answers{"S(A,B)": 0.5, "S(A,C)": 0.25}},
		"#unique": {
			parser.Pracmln, "t = {A, B}\nS(t,t)\n#unique{+?x,+?y}\n1 S(+?x,+?y)", "", "S", answers{"S(A,A)": 0.5, "S(A,B)": sigmoid(1), "S(B,A)": 0.5, "S(B,B)": 0.5},
		},
		"a prior constraint comes before the evidence": {
			parser.Pracmln, pqr + "log(3) P(x) <=> Q(x)\nP(P(x)) = 0.2", "Q(A)", "P", answers{"P(A)": 0.2 * 3 / (0.2*3 + 0.8)},
		},
		"a constraint on attracting atoms": {
			parser.Pracmln, pqr + "3 P(x) ^ P(y) ^ !(x=y)\nP(P(x))=0.4", "t = {A,B,C}", "P", answers{"P(A)": 0.4, "P(B)": 0.4, "P(C)": 0.4},
		},
		"soft evidence is a posterior": {
			parser.Pracmln, pqr + "2 P(x)\nlog(3) P(x) ^ Q(x)\nR(R(A)) = 0.3", "0.1 P(A)", "P,Q,R", answers{"P(A)": 0.1, "Q(A)": 0.1*0.75 + 0.9*0.5, "R(A)": 0.3},
		},
		"LoMRF's arithmetic": {
			parser.LoMRF, "t = {0,...,2}\n" + pqr + "1 P(t) => Q(t++)\n2 P(t) => Q(t--)\n4 P(t) => R(prec(t))\n1 Equals(t,2) ^ t-1 =< 1 => R(t)", "P(1)", "Q/1,R/1",
			answers{"Q(0)": sigmoid(2), "Q(1)": 0.5, "Q(2)": sigmoid(1), "R(0)": sigmoid(4), "R(1)": 0.5, "R(2)": sigmoid(1)},
		},
		"LoMRF's arrows group alike": {parser.LoMRF, pqr + "1 P(x) <=> Q(x) => R(x)", "!P(A) !Q(A)", "R", answers{"R(A)": sigmoid(0.5)}},
		"tautologies get no share":   {parser.LoMRF, pqr + "2 !(P(x) <=> Q(x))", "P(A)", "Q", answers{"Q(A)": sigmoid(-1)}},
		"completion with functions": {
			parser.LoMRF, "On(f)\nP(t)\nf lit(t)\nf hot(t)\n1 On(lit(x)) :- P(x)\nOn(hot(y)) :- !P(y).", "L1 = lit(A) L2 = lit(B) H1 = hot(A) H2 = hot(B) P(A)", "On",
			answers{"On(L1)": sigmoid(1), "On(L2)": 0, "On(H1)": 0, "On(H2)": 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := loadDialect(t, c.dialect, c.mln, c.db, c.queries)
			wantAnswers(t, m, c.want, 1e-6)

			// What is written is Alchemy's syntax, and means the same in the dialect.
			var written strings.Builder
			if err := m.Write(&written); err != nil {
				t.Fatal(err)
			}
			loadDialect(t, parser.Alchemy, written.String(), "", m.Signature.Predicates[0].Name)
			wantAnswers(t, loadDialect(t, c.dialect, written.String(), c.db, c.queries), c.want, 1e-5)
		})
	}
}

// With hard clauses and known bodies, completion makes exactly the derivable atoms true.
func TestCompletionAgreesWithForwardChaining(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	constants, terms := []string{"A", "B", "C"}, []string{"A", "B", "x", "y", "z"}
	for range 60 {
		edges, db := map[[2]string]bool{}, ""
		want := map[string]float64{}
		for i := range 9 {
			pair := [2]string{constants[i/3], constants[i%3]}
			edges[pair] = r.IntN(2) == 0
			db += fmt.Sprintf("%sE(%s,%s)\n", map[bool]string{false: "!"}[edges[pair]], pair[0], pair[1])
			want[fmt.Sprintf("H(%s,%s)", pair[0], pair[1])] = 0
		}
		mln := "E(t,t)\nH(t,t)\n"
		for range 1 + r.IntN(3) {
			var a [6]string
			for i := range a {
				a[i] = terms[r.IntN(len(terms))]
			}
			mln += fmt.Sprintf("H(%s,%s) :- E(%s,%s) ^ !E(%s,%s).\n", a[0], a[1], a[2], a[3], a[4], a[5])
			for i := range 27 {
				of := strings.NewReplacer("x", constants[i/9], "y", constants[i/3%3], "z", constants[i%3]).Replace
				if edges[[2]string{of(a[2]), of(a[3])}] && !edges[[2]string{of(a[4]), of(a[5])}] {
					want[fmt.Sprintf("H(%s,%s)", of(a[0]), of(a[1]))] = 1
				}
			}
		}
		wantAnswers(t, loadDialect(t, parser.LoMRF, mln, db, "H/2"), want, 0)
		if t.Failed() {
			t.Fatal(mln, db)
		}
	}
}

func TestAConstraintThatCannotBeMetIsNamed(t *testing.T) {
	m := loadDialect(t, parser.Pracmln, "P(t)\nQ(t)\nP(x) => Q(x).\nP(P(x)) = 0.6\nP(Q(x)) = 0.3", "t = {A}", "P")
	if _, err := query.Run(t.Context(), m, query.Options{}); err == nil || !strings.Contains(err.Error(), "no weights were found") {
		t.Errorf("got %v", err)
	}
}
