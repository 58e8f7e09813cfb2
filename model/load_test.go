package model_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

func checkDump(t *testing.T, m *model.Model, want ...string) {
	t.Helper()
	var got []string
	for i := range m.Databases {
		got = append(got, dump(m, i))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestConstantsComeInOrderOfAppearance(t *testing.T) {
	m := folder{
		"m.mln": "t = {L}\nP(t)\nu f(t)\nP(F) v P(x) v x = E\nt = {M, L}",
		"d.db":  `!P(007) P(7) ?P("L")` + "\nU = f(L)",
	}.mustLoad(t, model.Options{Unknowns: true, Queries: []string{"P(Q)"}})
	checkDump(t, m, `t={L,F,E,M,007,7,"L",Q} u={U} P(7) !P(007) ?P("L") isReturnValueOff(U,L)`)
}

func TestSeveralDatabases(t *testing.T) {
	files := folder{
		"m.mln": "S(t,u)\nS(x,+y)", "a.mln": "t = {OnlyA}", "b.mln": "t = {OnlyB}\n#include \"more.db\"",
		"a.txt": "S(A,X) S(B,Y)", "b.txt": "S(B,Z) S(C,X)", "more.db": "!S(D,Z)",
	}
	options := model.Options{Models: []string{"m.mln", "a.mln", "b.mln"}, Databases: []string{"a.txt", "b.txt"}}
	checkDump(t, files.mustLoad(t, options), "t={OnlyA,OnlyB,D,A,B,C} u={Z,X,Y} S(A,X) S(B,Y) S(B,Z) S(C,X) !S(D,Z)")
	options.MultipleDatabases = true
	m := files.mustLoad(t, options)
	checkDump(t, m, "t={OnlyA,A,B} u={X,Y,Z} S(A,X) S(B,Y)", "t={OnlyB,D,B,C} u={X,Y,Z} S(B,Z) S(C,X) !S(D,Z)")
	if len(m.Theory.Weights) != 3 {
		t.Errorf("got %d weights for three constants", len(m.Theory.Weights))
	}
	checkDump(t, files.mustLoad(t, model.Options{MultipleDatabases: true}), "t={} u={}")
}

func TestIncludeLooksBesideFirst(t *testing.T) {
	m := folder{
		"m.mln": `#include "parts/a.mln"` + "\n" + `#include "c.mln"`, "parts/a.mln": "#include \"b.mln\"\n#include \"c.mln\"",
		"parts/b.mln": "t = {Beside}", "b.mln": "t = {Outside}", "c.mln": "Rain\nP(t)",
	}.mustLoad(t, model.Options{})
	checkDump(t, m, "t={Beside}")
	if len(m.Theory.Weights) != 0 {
		t.Errorf("repeated declarations became formulas: %v", m.Theory.Weights)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const source, data = "t = {Zoë}\nS(t, t)\n1 S(x, y) =>\n S(y, x) v x = y\n", "S(Ann, Zoë)\n!S(Zoë, \"b\")\n"
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			if err != nil {
				t.Fatal(err)
			}
			return encoded
		}
	}
	clean := learned(t, folder{"m.mln": source, "d.db": data}.mustLoad(t, model.Options{}))
	for name, save := range map[string]func(string) string{
		"CRLF": strings.NewReplacer("\n", "\r\n").Replace, "CR": strings.NewReplacer("\n", "\r").Replace,
		"tabs": strings.NewReplacer(" ", "\t").Replace, "no final newline": strings.TrimSpace,
		"mark":     func(text string) string { return "\ufeff" + text },
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"gzip": func(text string) string {
			var packed bytes.Buffer
			w := gzip.NewWriter(&packed)
			if _, err := w.Write([]byte(text)); err != nil || w.Close() != nil {
				t.Fatal(err)
			}
			return packed.String()
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			m, err := model.Load(t.Context(), model.Options{
				Models: []string{writeFile(t, dir, "my model.mln", []byte(save(source)))}, Databases: []string{writeFile(t, dir, "d.db", []byte(save(data)))},
			})
			if err != nil {
				t.Fatal(err)
			}
			checkDump(t, m, `t={Zoë,Ann,"b"} S(Ann,Zoë) !S(Zoë,"b")`)
			if learned(t, m) != clean {
				t.Errorf("the model became\n%s", learned(t, m))
			}
		})
	}
}

func TestRangeOfAMillion(t *testing.T) {
	domain := folder{"m.mln": "t = {1,...,1000000}\nP(t)"}.mustLoad(t, model.Options{}).Databases[0].Domains[0]
	if domain.Len() != 1_000_000 || domain.Find("1000000") != 999_999 {
		t.Errorf("the type has %d constants", domain.Len())
	}
}

func TestWarnings(t *testing.T) {
	_, got, err := folder{
		"m.mln": "c = {Red}\nC(t,c!)\nP(u)\nS(t,t)\nEXIST y! S(x,y)\nS(i,i-1)",
		"d.db":  "C(A,Red)\nC(B,Blue)\nC(A,Red) C(A,Red)\nZ(A) Z(B) Y",
	}.load(t, model.Options{SkipUndeclared: true, Queries: []string{"S(A,Typo)"}})
	want := []string{
		`m.mln:5:8: this "!" negates what follows it; for "exactly one y", put "!" in the predicate's declaration`,
		"m.mln:6: i-1 is the name of a variable; for a subtraction, write i - 1",
		"ignored 2 repeated facts, starting with C(A,Red) at d.db:3",
		"skipped 3 facts of predicates that the model does not declare: Y, Z",
		`the data add 1 value to the listed values of the "!" type c: Blue`,
		"the queries add constants that neither the model nor the evidence has: Typo",
		"the type u has no constants, so its formulas have no groundings",
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(err, diff)
	}
}

func TestMistakes(t *testing.T) {
	m := folder{"m.mln": "P(t)\np(t)\nS(t,t)\nS(x,y) ^ S(x,_z) => P(X)\nS(x,+y) => P(x)\nS(x,y)", "d.db": `P(Ann) P(ANN) S(Bob,"Bob")`}.mustLoad(t, model.Options{})
	want := []string{
		"m.mln:4: the constant X and the variable x differ only by case",
		"m.mln:4: the variable y is used only once",
		"the predicates P and p differ only by case",
		"the t constants Ann and ANN differ only by case",
		`the t constants Bob and "Bob" differ only by quotes or case`,
		"m.mln:2: the predicate p has no facts",
	}
	if diff := cmp.Diff(want, m.LikelyMistakes()); diff != "" {
		t.Error(diff)
	}
}

func TestSoftEvidence(t *testing.T) {
	m := folder{"m.mln": "P(t)", "d.db": "0.25 !P(A)\n0.75 P(A)\n1 P(B)"}.mustLoad(t, model.Options{SoftEvidence: true})
	checkDump(t, m, "t={A,B} P(B) ?P(A)")
	if soft := m.Databases[0].Soft; len(soft) != 1 || soft[0].P != 0.75 || soft[0].Pos.Line != 1 {
		t.Errorf("got %+v", soft)
	}
}

func TestQueries(t *testing.T) {
	m := folder{"m.mln": "P(t)\nS(t,t)\nRain\nP(+x)", "q": "S(A, x)\n\nRain // today"}.
		mustLoad(t, model.Options{Queries: []string{`S; S(x,x),P("a,b") ^ !P(B),`}, QueryFiles: []string{"q"}})
	var got []string
	for _, q := range m.Queries {
		got = append(got, fmt.Sprint(q.Text, " ", len(q.Vars), " ", len(q.Literals)))
	}
	want := []string{"S 2 1", "S(x,x) 1 1", `P("a,b")^!P(B) 0 2`, "S(A,x) 1 1", "Rain 0 1"}
	if !slices.Equal(got, want) || len(m.Theory.Weights) != 3 {
		t.Errorf("got %q and %d weights", got, len(m.Theory.Weights))
	}
}

func TestRegisteredFunctionsAndPredicates(t *testing.T) {
	m := folder{"m.mln": "P(t)\nt twice(t)\nshort(t)\nshort(x) => P(twice(x))"}.mustLoad(t, model.Options{
		Funcs: []*logic.Func{{Name: "twice", Arity: 1, Apply: func(args []string) (string, bool) { return args[0] + args[0], true }}},
		Tests: []*logic.Test{{Name: "short", Arity: 1, Holds: func(args []string) bool { return len(args[0]) < 2 }}},
	})
	c := m.Theory.Features[0].Clause
	valueOf := func(v int) string { return []string{"AA", "A"}[v] }
	if c.String() != "P(a1) v !(a1 = twice(a2:t)) v !short(a2)" || c.Literals[1].Holds(valueOf) || c.Literals[2].Holds(valueOf) {
		t.Errorf("got %v", c)
	}
}

func TestReadList(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir("data", 0o755); err != nil {
		t.Fatal(err)
	}
	beside := writeFile(t, "data", "b.db", nil)
	writeFile(t, "data", "my a.db", nil)
	writeFile(t, ".", "my a.db", nil)
	got, err := model.ReadList(writeFile(t, "data", "list", []byte("\ufeffmy a.db \r\n\r\n \r\nb.db\r\ngone.db")))
	if want := []string{"my a.db", beside, "gone.db"}; !slices.Equal(got, want) || err != nil {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}

func TestPublishedModelsLoad(t *testing.T) {
	dir := shared(t, "data/mln")
	paths, err := filepath.Glob(filepath.Join(dir, "*", "*.mln"))
	if err != nil || len(paths) == 0 {
		t.Fatal("no models: ", err)
	}
	for _, path := range paths {
		options := model.Options{Models: []string{path}, AddUnitClauses: true}
		// A file of exact weights lists clauses only, and follows its model.
		if strings.HasPrefix(filepath.Base(path), "exact") {
			options.Models = slices.DeleteFunc(slices.Clone(paths), func(other string) bool {
				return filepath.Dir(other) != filepath.Dir(path) || strings.Contains(filepath.Base(other), "exact")
			})
			options.Models = append(options.Models, path)
		}
		if declarations := filepath.Join(filepath.Dir(path), "decl.mln"); slices.Contains(paths, declarations) {
			options.Models = slices.Compact([]string{declarations, path})
		}
		m, err := model.Load(t.Context(), options)
		if err != nil {
			t.Error(err)
		} else {
			checkFixedPoint(t, m)
		}
	}
}
