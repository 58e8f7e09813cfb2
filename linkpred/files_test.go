package linkpred

import (
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/patterns"
	"github.com/athanor/athanor/progress"
)

const smallModel = `linkpred model	1
new-pairs-only	false
least-mass	0.004
relation	0	"r"
predict	0
path	^0 0	4	3	2	false	0.5	1	1	0.5	0.25
constant	^0	"a"	"b"	9	8	7	false
linked	-1	0	0
entity-rules	^0	1	2	3
predict	^0
end
`

func TestModelsReadBackExactly(t *testing.T) {
	train, _ := society("", 60, 5)
	for i := range train {
		for j, name := range train[i] {
			train[i][j] = "\"=" + name + "\t\\ é\n"
		}
	}
	model := learn(t, dataOf(t, train), Options{})
	if !strings.Contains(text(t, model), "\nconstant\t") {
		t.Error("the model has no rule with constants")
	}
	for _, saved := range []string{text(t, model), strings.ReplaceAll(text(t, model), "\n", "\r\n")} {
		again, err := ReadModel(strings.NewReader(saved), "m")
		if err != nil {
			t.Fatal(err)
		}
		if text(t, again) != text(t, model) || !reflect.DeepEqual(again.Rules(), model.Rules()) {
			t.Error("the model changed")
		}
	}
}

func TestMistakesInModels(t *testing.T) {
	for _, c := range [][3]string{
		{"linkpred model", "a\tr", "m:1: this is not a model that linkpred learned"},
		{"model\t1", "model\t2", `m:1: the model has format version "2", and this program reads version 1; learn it again`},
		{"end\n", "", `m: the model is cut short: it lacks its last line, "end"`},
		{"end\n", "end\nend\n", "m:12: the model has already ended"},
		{"least-mass\t0.004\n", "", "m:10: the model lacks its line least-mass"},
		{"predict\t^0\n", "", "m:10: expected predict ^0"},
		{"^0 0", "^0 1", `m:6: expected the number of a relation, found "1"`},
		{"^0 0", "0 0 0 0 0 0 0", "m:6: a path has at most 6 steps"},
		{"4\t3\t2", "4\t5\t2", `m:6: expected a count from 0 to 4, found "5"`},
		{"-1", "NaN", `m:8: expected a number from -1e+06 to 1e+06, found "NaN"`},
		{"-1\t0", "-1", "m:8: the line has too few fields"},
		{"-1\t0", "-1\t0\t0", "m:8: the line has too many fields"},
		{`"a"`, "a", `m:7: expected a name in quotation marks, found "a"`},
		{"linked", "joined", `m:8: no line of a model starts with "joined"`},
	} {
		_, err := ReadModel(strings.NewReader(strings.Replace(smallModel, c[0], c[1], 1)), "m")
		if err == nil || err.Error() != c[2] {
			t.Errorf("%q for %q: got %v, want %s", c[1], c[0], err, c[2])
		}
	}
}

// Whatever is read must be usable, and give probabilities.
func FuzzReadModel(f *testing.F) {
	f.Add(smallModel)
	data := dataOf(f, triples{{"a", "r", "b"}, {"a", "r", "c"}, {"d", "r", "b"}, {"c", "r", "d"}})
	f.Fuzz(func(t *testing.T, saved string) {
		model, err := ReadModel(strings.NewReader(saved), "m")
		if err != nil {
			return
		}
		again, err := ReadModel(strings.NewReader(text(t, model)), "m")
		if err != nil || !reflect.DeepEqual(again.Rules(), model.Rules()) {
			t.Fatalf("the model does not read back: %v", err)
		}
		if err := WriteRules(io.Discard, patterns.JSON, model.Rules()); err != nil {
			t.Fatal(err)
		}
		p, err := NewPredictor(model, data, progress.Log{})
		if err != nil {
			return
		}
		answers, err := p.Rank(t.Context(), []Query{{"c", "r", Tail, 1}, {"b", "r", Head, 2}}, RankOptions{Why: true})
		if err != nil || slices.ContainsFunc(slices.Concat(answers...), func(a Answer) bool { return !(a.Probability >= 0 && a.Probability <= 1) }) {
			t.Fatalf("answers %v, error %v", answers, err)
		}
	})
}

func TestQueries(t *testing.T) {
	plain := []Query{{"Ann", "knows", Tail, 1}, {"007", "knows", Head, 2}}
	for saved, want := range map[string][]Query{
		"Ann\tknows\t?\n?\tknows\t007\n":              plain,
		"Ann knows ?\r\n?  knows 007":                 plain,
		"Ann;knows;?;\n?;knows;007;\n":                plain,
		`"Ann","knows","?"` + "\n?,knows,007":         plain,
		"knows(Ann, ?)\nknows(?,007)\n":               plain,
		"head,relation,tail\n\n\"Lee, A\",born in,?":  {{"Lee, A", "born in", Tail, 3}},
		"# whom?\n#1\tknows\t?\nf(a,b)\tknows\t?\t\n": {{"#1", "knows", Tail, 2}, {"f(a,b)", "knows", Tail, 3}},
		"<a:x> <a:p> ? .":                             {{"<a:x>", "<a:p>", Tail, 1}},
	} {
		got, err := ReadQueries(t.Context(), strings.NewReader(saved), "q")
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v", saved, got, err)
		}
	}
	for saved, want := range map[string]string{
		"a\tr\t?\na\tr\tb": "q:2: a query has ? as either its head or its tail",
		"?\tr\t?":          "q:1: a query has ? as either its head or its tail",
		"a\t?\tb":          "q:1: a query has ? as either its head or its tail",
		"New York in ?":    "q:1: expected head, relation and tail",
		"\n":               "q holds no query",
	} {
		if _, err := ReadQueries(t.Context(), strings.NewReader(saved), "q"); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", saved, err, want)
		}
	}
}

func FuzzReadQueries(f *testing.F) {
	f.Add("a\tr\t?\n?\tr\t\"b\"\n")
	f.Add("head,relation,tail\nr(a, ?)\n# c\n")
	f.Fuzz(func(t *testing.T, saved string) {
		queries, err := ReadQueries(t.Context(), strings.NewReader(saved), "q")
		if err != nil {
			return
		}
		line := 0
		for _, q := range queries {
			if q.Line <= line || q.Entity == "" || q.Entity == "?" || q.Relation == "" {
				t.Fatalf("read %+v after line %d", q, line)
			}
			line = q.Line
		}
	})
}
