package cnf_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

func load(t *testing.T, source, data string, priors *cnf.Priors) (*model.Model, error) {
	options := model.Options{
		Models: []string{"m.mln"}, Databases: []string{"d.db"},
		FS: fstest.MapFS{"m.mln": {Data: []byte(source)}, "d.db": {Data: []byte(data)}},
	}
	if priors != nil {
		options.Priors = *priors
	}
	return model.Load(t.Context(), options)
}

func mustLoad(t *testing.T, source, data string) *model.Model {
	t.Helper()
	m, err := load(t, source, data, nil)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func allFeatures(t *testing.T, m *model.Model) []logic.Feature {
	t.Helper()
	expanded, err := m.Theory.Expand(m.Databases[0])
	if err != nil {
		t.Fatal(err)
	}
	return slices.Concat(m.Theory.Features, expanded)
}

func score(t *testing.T, m *model.Model, w world, domain []string) (total float64) {
	for _, f := range allFeatures(t, m) {
		truths, _ := countFeature(f, w, domain)
		total += m.Theory.Weights[f.Weight].Mean * f.Scale * truths
	}
	return total
}

func spellWeights(theory *cnf.Theory) string {
	var items []string
	for _, w := range theory.Weights {
		flags := ""
		for i, set := range []bool{w.Hard, w.Fixed, !w.Given} {
			if set {
				flags += []string{" hard", " fixed", " unset"}[i]
			}
		}
		items = append(items, fmt.Sprintf("%.4g%s %s", w.Mean, flags, w.Text))
	}
	return strings.Join(items, "; ")
}

const letters = "t = {1,2}\nP(t)\nQ(t)\nR(t)\nS(t,t)\nRain\nt f(t)\n"

func TestWeights(t *testing.T) {
	for _, test := range []struct {
		source string
		priors cnf.Priors
		want   string
	}{
		{source: "2 P(x) ^ Q(x)", want: "-2 !P(a1) v !Q(a1)"},
		{source: "P(x) ^ Q(x).", want: "10 hard P(a1); 10 hard Q(a1)"},
		{source: "2 P(x) ^ Q(x) ^ (R(x) v S(x,x))", want: "1 R(a1) v S(a1,a1); -1 !P(a1) v !Q(a1)"},
		{source: "4 !(P(x) <=> Q(x))", want: "1 P(a1) v !P(a1); 1 P(a1) v Q(a1); 1 !P(a1) v !Q(a1); 1 Q(a1) v !Q(a1)"},
		{source: "1 !(!P(x) v Q(x))\n2 !!P(x)", want: "-1 !P(a1) v Q(a1); 2 P(a1)"},
		{source: "1 S(x,y) v S(y,x) v S(x,x)\n2 S(x,y) v S(y,x) v S(y,y)", want: "3 S(a1,a1) v S(a1,a2) v S(a2,a1)"},
		{source: "1 S(x,y) v !(x != y)", want: "1 S(a1,a2) v a1 = a2"},
		{source: "1 x <= y v x >= y => S(x,y)", want: "0.5 S(a1,a2) v !(a1 <= a2); 0.5 S(a1,a2) v !(a1 >= a2)"},
		{source: "1 lessThan(x,y) v S(x,succ(y))", want: "1 S(a1,a2) v !(a2 = succ(a3:t)) v a1 < a3"},
		{source: "1 (EXIST y S(x,y)) => P(x)", want: "1 P(a1) v !S(a1,a2)"},
		{source: "1 !P(f(x))", want: "1 !P(a1) v !isReturnValueOff(a1,a2)"},
		{source: "1 P(f(x)) => Q(f(x))", want: "1 !P(a1) v Q(a1) v !isReturnValueOff(a1,a2)"},
		{source: "1 P(f(f(x)))", want: "1 P(a1) v !isReturnValueOff(a1,a2) v !isReturnValueOff(a2,a3)"},
		{source: "1 P(x) => Q(x + 1)", want: "1 !P(a1) v Q(a2) v !(a2 = a1 + 1)"},
		{source: "1 P(x) ^ y = x + 1 => Q(y)", want: "1 !P(a1) v Q(a2) v !(a2 = a1 + 1)"},
		{source: "1 *Rain ^ *P(x)", want: "-1 P(a1) v Rain; -1 !P(a1) v Rain; -1 P(a1) v !Rain; -1 !P(a1) v !Rain"},
		{source: "1 S(+xy,+x)", want: "1 S(1,1); 1 S(2,1); 1 S(1,2); 1 S(2,2)"},
		{source: "1 P(+x) v P(+y)", want: "1 P(1); 2 P(1) v P(2); 1 P(2)"},
		{source: "1 EXIST y S(+x,y) ^ P(x)", want: "1 EXIST y S(1,y) ^ P(1); 1 EXIST y S(2,y) ^ P(2)"},
		{source: "1 exist y S(x,y)\n2 EXIST  y S(x, y)", want: "3 EXIST y S(x,y)"},
		{source: "[P(x)]\n2 [P(x)]\n[P(x)].", want: "2 unset [P(x)]; 4 hard [P(x)]"},
		{source: "U(t,+t)", want: "0 U(a1,1); 0 U(a1,2)"},
		{source: "1.5. P(x)\nQ(x)", want: "1.5 fixed P(a1); 0 unset Q(a1)"},
		{source: "1.5. P(x)\n1 P(y)", want: "2.5 P(a1)"},
		{source: "-30 P(x)\nP(x).\n-3 Q(x)", want: "6 hard P(a1); -3 Q(a1)"},
		{source: "6 P(x) <=> Q(x)\nR(x).", priors: cnf.Priors{HardScale: 5}, want: "3 P(a1) v !Q(a1); 3 !P(a1) v Q(a1); 15 hard R(a1)"},
		{source: "P(x) <=> Q(x)", priors: cnf.Priors{Mean: 0.5}, want: "0.5 unset P(a1) v !Q(a1); 0.5 unset !P(a1) v Q(a1)"},
		{source: "P(x)\n-2 Q(x)", priors: cnf.Priors{Mean: 7, DefaultScale: 1.5}, want: "3 unset P(a1); -2 Q(a1)"},
	} {
		m, err := load(t, letters+test.source, "", &test.priors)
		if err != nil {
			t.Errorf("%s: %v", test.source, err)
		} else if got := spellWeights(m.Theory); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", test.source, got, test.want)
		}
	}
}

func TestFeaturesOfUndividedFormulas(t *testing.T) {
	for source, want := range map[string]string{
		"P(x) => EXIST y S(x,y)":                 "1 EXIST a2 !P(a1) v S(a1,a2)",
		"P(x) <=> EXIST y S(x,y)":                "0.5 P(a1) v !S(a1,a2); 0.5 EXIST a2 !P(a1) v S(a1,a2)",
		"EXIST x FORALL y S(x,y)":                "1 S(1,a1) v S(2,a2)",
		"EXIST y S(x,y) ^ Q(y)":                  "0.25 S(a1,1) v S(a1,2); 0.25 Q(2) v S(a1,1); 0.25 Q(1) v S(a1,2); 0.25 Q(1) v Q(2)",
		"[P(x) ^ Q(x) ^ !R(x)]":                  "-1 !P(x) v !Q(x) v R(x)",
		"[P(x) ^ Q(x)].":                         "1 P(x); 1 !P(x) v Q(x)",
		"[P(x) <=> Q(y)]":                        "1 P(x) v !Q(y); 1 !P(x) v Q(y)",
		"[P(x) ^ FORALL y S(x,y)]":               "-1 EXIST y !P(x) v !S(x,y)",
		"[EXIST y S(x,y) ^ Q(y)]":                "1 whole",
		"t = {1,...,30}\nEXIST y S(x,y) ^ Q(y).": "1 whole",
		"U(u)\nEXIST y U(y) ^ P(x)":              "",
	} {
		var items []string
		for _, f := range allFeatures(t, mustLoad(t, letters+source, "")) {
			if f.Clause != nil {
				items = append(items, fmt.Sprint(f.Scale, " ", f.Clause))
			} else {
				items = append(items, fmt.Sprint(f.Scale, " whole"))
			}
		}
		if got := strings.Join(items, "; "); got != want {
			t.Errorf("%s:\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestExplosionsAreRefused(t *testing.T) {
	const advice = "; enclose it in [ ] to count it whole"
	for source, want := range map[string]string{
		"t = {1,...,22}\nEXIST y S(x,y) ^ Q(y)":       "9:1: the formula would expand over the constants of d.db to 4194304 clauses, and the limit is 100000" + advice,
		strings.Repeat("P(x) ^ Q(x) v ", 60) + "R(x)": "8:1: the formula would expand to 1.2e+18 clauses, and the limit is 100000" + advice,
		strings.Repeat("P(x) <=> ", 900) + "R(x)":     "8:1: the formula would expand to more than 1e308 clauses, and the limit is 100000" + advice,
		"t = {1,...,5000}\nS(+x,+y)":                  "9:1: with every + and * filled in, the formula has 25000000 clauses, and the limit for a model is 10000000",
	} {
		m, err := load(t, letters+source, "", nil)
		if err == nil {
			_, err = m.Theory.Expand(m.Databases[0])
		}
		if fmt.Sprint(err) != "m.mln:"+want {
			t.Errorf("%.40s:\n got %v\nwant m.mln:%s", source, err, want)
		}
	}
}

func TestEditingATheory(t *testing.T) {
	m := mustLoad(t, letters+"2 P(x) <=> Q(x)\n1 Q(y) => P(y)\n3 EXIST y S(x,y) ^ Q(y)", "")
	if got := fmt.Sprint(m.Theory.BlocksByWeight()); got != "[[0 1] [0] [2]]" {
		t.Errorf("the weights belong to %s", got)
	}
	removed := m.Theory.Features[1].Clause
	kept := m.Theory.Keep(func(weight int) bool { return weight != 1 })
	added := kept.AddClause(cnf.UnitClause(m.Signature.Predicate("R")), cnf.Weighted, -1)
	kept.Finish()
	const want = "2 P(a1) v !Q(a1); 3 EXIST y S(x,y) ^ Q(y); -1 R(a1)"
	if got := spellWeights(kept); got != want || added != 2 || kept.Find(removed) != -1 || m.Theory.Find(removed) != 1 {
		t.Errorf("got %s, want %s", got, want)
	}
	if expanded, err := kept.Expand(m.Databases[0]); err != nil || len(expanded) != 4 || expanded[0].Weight != 1 {
		t.Errorf("expanded to %v (%v)", expanded, err)
	}
}
