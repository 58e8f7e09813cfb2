package model_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/parser"
)

const unary = "P(t)\nQ(t)\n"

var foreignLines = map[string]string{
	"@2 P(x)":                     "Options.Dialect tuffy",
	"2 P(x), Q(x) => P(x)":        "Options.Dialect tuffy",
	"P(x) := Q(x).":               "Options.Dialect tuffy",
	"S(t first, t second)":        "Options.Dialect tuffy",
	"w: !P(w) v Q(w)":             "Options.Dialect tuffy",
	"1 P(?x)":                     "Options.Dialect pracmln",
	"1 P|Q(?x)":                   "Options.Dialect pracmln",
	"#fixweight":                  "Options.Dialect pracmln",
	"S(t,t?)":                     "Options.Dialect pracmln",
	"P(Q(x)) = 0.5":               "Options.Dialect pracmln",
	"$a = 3":                      "Options.Dialect pracmln",
	"P(x) => P(x++).":             "Options.Dialect lomrf",
	"P(x) => P(x--).":             "Options.Dialect lomrf",
	"1 P(x) :- Q(x)":              "Options.Dialect lomrf",
	"S(x,y) := x < y":             "RockIt's numeric syntax is not supported",
	"#fuzzy":                      "fuzzy truth (#fuzzy) is not supported",
	"count(P(x)) = 2.":            "count constraint is not supported",
	"|x| P(x) <= 1":               "RockIt's cardinality constraint is not supported",
	`1 \exists Y: (P(Y) | ~Q(Y))`: "WFOMC's syntax is not supported",
	"**S(t)":                      "completely specified predicate (**) is not supported",
}

func TestForeignSyntaxIsNamed(t *testing.T) {
	for line, want := range foreignLines {
		dialects := []parser.Dialect{parser.Alchemy}
		if strings.HasSuffix(want, "not supported") {
			dialects = parser.Dialects()
		}
		for _, dialect := range dialects {
			_, _, err := folder{"m.mln": unary + line}.load(t, model.Options{Dialect: dialect})
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s in %s: got %v, want %s", line, dialect, err, want)
			}
		}
	}
	for db, query := range map[string]string{"P(A)\n---\nP(B)": "Q", "t = {A}": "Q", "P(A)": "Q/1"} {
		_, _, err := folder{"m.mln": unary, "d.db": db}.load(t, model.Options{Queries: []string{query}})
		if err == nil || !strings.Contains(err.Error(), "needs Options.Dialect") {
			t.Errorf("%q, %s: got %v", db, query, err)
		}
	}
}

func TestBadRulesAreRefused(t *testing.T) {
	for rule, want := range map[string]string{
		"!P(x) :- Q(x).":       "one atom before :-",
		"P(x) := Q(x) v P(x).": "one atom before :=",
		"1 P(x) :- Q(x)":       "takes no weight",
		"S(x,x) :- Q(x).":      "allows only one value",
	} {
		_, _, err := folder{"m.mln": unary + "S(t,t!)\n" + rule}.load(t, model.Options{Dialect: parser.Tuffy})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", rule, err, want)
		}
	}
}

func TestBadWeightsAreRefused(t *testing.T) {
	for weight, want := range map[string]string{
		"log(0)": "-Inf", "log(-1)": "not a number", "1/0": "+Inf", "log(1,2)": "log with 2 arguments",
		"domSize(u)": "the type u is not declared", "$a": "$a is not defined",
	} {
		_, _, err := folder{"m.mln": unary + weight + " P(x)"}.load(t, model.Options{Dialect: parser.Pracmln})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", weight, err, want)
		}
	}
}

func TestFactsAndValuesMustAgree(t *testing.T) {
	for db, want := range map[string]string{
		"P(A) 0.7":            "as in 0.7 P(A)",
		"Q(A)":                "Q has real values",
		"!Q(A) 2":             "Q has real values",
		"0.7 Q(A)":            "Q has real values",
		"?Q(A)":               "unknown real values are not supported",
		"Q(A) 1,5":            "a decimal point, not a comma",
		"Q(A) -.5\nQ(A) +1e2": "Q(A) is 100 here, but -0.5 at d.db:1",
	} {
		_, _, err := folder{"m.mln": unary + "P(x) * Q(x)", "d.db": db}.load(t, model.Options{Unknowns: true, SoftEvidence: true})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", db, err, want)
		}
	}
}

func TestAnotherToolsModelGetsOneLine(t *testing.T) {
	for mln, want := range map[string]string{
		"*R(t)\n" + unary + "1 P(x) v Q(x) v R(x)":             "Options.Dialect tuffy",
		"// domain declarations\n" + unary + "1 P(x) <=> Q(x)": "Options.Dialect pracmln",
		"// domain declarations\n" + unary + "1 P(x) => Q(x)":  "",
		"*P(t)\nQ(t)\n1 P(x) => Q(x)":                          "",
	} {
		_, warnings, err := folder{"m.mln": mln, "d.db": "P(A)"}.load(t, model.Options{Queries: []string{"Q"}})
		if err != nil || len(warnings) != min(1, len(want)) || !strings.Contains(strings.Join(warnings, ""), want) {
			t.Errorf("%s: got %v, %v", mln, warnings, err)
		}
	}
}

func TestSeparatorsSplitDatabases(t *testing.T) {
	options := model.Options{Dialect: parser.Pracmln}
	m := folder{"m.mln": unary, "d.db": "---\nP(a)\r\n---\r\n\n---\n/*\n---\n*/ t = {B}\n!P(a)\n---\n"}.mustLoad(t, options)
	var got []string
	for i := range m.Databases {
		got = append(got, dump(m, i))
	}
	if want := []string{`t={"a"} P("a")`, `t={B,"a"} !P("a")`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	_, _, err := folder{"m.mln": unary, "d.db": "P(a)\n---\nP(a)\n!P(a)"}.load(t, options)
	if err == nil || !strings.HasSuffix(err.Error(), "but true at d.db:3") {
		t.Errorf("got %v", err)
	}
}

func TestPracmlnSpellsIncludesInFourWays(t *testing.T) {
	t.Setenv("MODELS", "parts")
	for _, path := range []string{`"parts/p.mln"`, "<parts/p.mln>", "parts/p.mln // why", `"$MODELS/p.mln"`} {
		m := folder{"m.mln": "#include " + path + "\n1 P(?x)", "parts/p.mln": unary}.mustLoad(t, model.Options{Dialect: parser.Pracmln})
		if len(m.Signature.Predicates) != 2 {
			t.Errorf("%s: got %d predicates", path, len(m.Signature.Predicates))
		}
	}
}

func TestDialectsFixWeights(t *testing.T) {
	for dialect, formulas := range map[parser.Dialect]string{parser.Tuffy: "@-1 P(x)\n1 Q(x)", parser.Pracmln: "#fixweight\n// why\n-1 P(x)\n1 Q(x)"} {
		weights := folder{"m.mln": unary + formulas}.mustLoad(t, model.Options{Dialect: dialect}).Theory.Weights
		if !weights[0].Fixed || weights[0].Mean != -1 || weights[1].Fixed {
			t.Errorf("%s: got %+v", dialect, weights)
		}
	}
}

// Whatever loads in a dialect is written as a model that loads in Alchemy's.
func FuzzDialects(f *testing.F) {
	for line := range foreignLines {
		for dialect := range uint8(len(parser.Dialects())) {
			f.Add(dialect, line, "P(1)\n---\nt = {a}")
			f.Add(dialect, line, `Q("2")`)
		}
	}
	f.Add(uint8(2), "#unique{+?x,+?y}\nlog(2)*3 EXIST ?z (P(?z)) ^ Q(+?x) v !Q(+?y) ^ ?z =/= a.b", "P(a)")
	f.Add(uint8(0), "-log(2)*3 P(x) ^ x*2 < 3 v P(y) * -(Q(x + 1)-.5)^2**-1/max(Q(y),y)", "Q(1) -2.5e3")
	f.Add(uint8(1), "(P((x))) :- Q(x), !P(y), x != y.", "Q(1)")
	f.Add(uint8(1), "[Label] \"l\" 1 P(x), [x > 1 && x < 3] => Q(x)", "P(1)")
	f.Fuzz(func(t *testing.T, pick uint8, formulas, db string) {
		if strings.Contains(formulas+db, "...") || strings.Count(formulas, "*")+strings.Count(formulas, "+")+strings.Count(formulas, "<=>") > 8 {
			t.Skip("too large to be quick")
		}
		dialects := parser.Dialects()
		m, _, err := folder{"m.mln": unary + formulas, "d.db": db}.load(t, model.Options{Dialect: dialects[int(pick)%len(dialects)]})
		if err != nil {
			return
		}
		written := learned(t, m)
		if _, _, err := (folder{"m.mln": written}).load(t, model.Options{}); err != nil {
			t.Fatalf("%v\n%s", err, written)
		}
	})
}
