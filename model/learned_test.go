package model_test

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/athanor/athanor/model"
)

const crews = `day = {1,...,3}
Wet(day)
*Shift(day,crew!)
Frost(AlchemyPropositionalType)
crew lead(day)
0.4 Wet(d) => exist c Shift(d, c)
-0.5 Wet(d)^Shift(d,Red)
Wet(d) => !Shift(d,"a@b").
2. Frost
1 Frost v Frost
1 Wet(d) ^ Frost ^ (Shift(d,lead(d)) v d < 2)
3 [Wet(d) <=> Frost]
EXIST d Shift(d,+c).
`

const crewsLearned = `//predicate declarations
Wet(day)
Shift(day,crew!)
Frost
isReturnValueOflead(crew,day)

//function declarations
crew lead(day)

//type-list: crew = {Red, "a@b"}

//closed-world: Shift

// -0.5    Wet(d) ^ Shift(d,Red)
0.5     !Wet(a1) v !Shift(a1,Red)

// Wet(d) => !Shift(d,"a@b").
!Wet(a1) v !Shift(a1,"a@b").

// 2       Frost
2.      Frost

// 1       Frost v Frost
1       Frost

// 1       Wet(d) ^ Frost ^ (Shift(d,lead(d)) v d < 2)
0.5     Shift(a1,a2) v !isReturnValueOflead(a2,a1) v a1 < 2
-0.5    !Wet(a1) v !Frost

// 3       [Wet(d) <=> Frost]
3       [Wet(d) <=> Frost]

// 0       Wet(a1)
0       Wet(a1)

// 0       Shift(a1,a2!)
0       Shift(a1,a2)

// 0.4     Wet(d) => EXIST c Shift(d,c)
0.4  Wet(d) => EXIST c Shift(d,c)

// EXIST d Shift(d,Red).
EXIST d Shift(d,Red).

// EXIST d Shift(d,"a@b").
EXIST d Shift(d,"a@b").

`

func TestLearnedLayout(t *testing.T) {
	m := folder{"m.mln": crews}.mustLoad(t, model.Options{AddUnitClauses: true})
	if diff := cmp.Diff(crewsLearned, learned(t, m)); diff != "" {
		t.Error(diff)
	}
	weights := means(m)
	weights[0] = math.NaN()
	if m.WriteLearned(io.Discard, weights, nil) == nil {
		t.Error("NaN was written")
	}
}

func TestAThousandRoundTripsChangeNothing(t *testing.T) {
	again := func(text string) string {
		return learned(t, folder{"m.mln": text}.mustLoad(t, model.Options{AddUnitClauses: true}))
	}
	second := again(crewsLearned)
	text := second
	for range 1000 {
		text = again(text)
	}
	if diff := cmp.Diff(second, text); diff != "" || !strings.Contains(text, "//closed-world: Shift\n") {
		t.Error(diff, text)
	}
}

// checkFixedPoint reads a model's learned file, and wants the same weights and
// clauses. The file after that must not grow.
func checkFixedPoint(t *testing.T, m *model.Model) {
	t.Helper()
	text := learned(t, m)
	back, _, err := folder{"m.mln": text}.load(t, model.Options{})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	if len(back.Theory.Weights) != len(m.Theory.Weights) {
		t.Fatalf("%d weights came back as %d:\n%s", len(m.Theory.Weights), len(back.Theory.Weights), text)
	}
	came := map[string]bool{}
	for _, w := range back.Theory.Weights {
		came[w.Text] = true
	}
	for _, w := range m.Theory.Weights {
		if !came[w.Text] {
			t.Fatalf("%s did not come back:\n%s", w.Text, text)
		}
	}
	second := learned(t, back)
	if third := learned(t, folder{"m.mln": second}.mustLoad(t, model.Options{})); strings.Count(third, "\n") > strings.Count(second, "\n") {
		t.Fatalf("the file grows:\n%s", cmp.Diff(second, third))
	}
}

func FuzzModel(f *testing.F) {
	const declarations = "t = {1,2}\nP(t)\nS(t,t!)\nRain\nt f(t)\n"
	for _, seed := range []string{
		crews, "*P(x) ^ *Rain v S(+x,+y)", "1.5. P(x) <=> (x < y v P(y + 1))\n v Rain", "[FORALL x P(f(x)) <=> EXIST y S(x,y) ^ x != y].",
		"EXIST x FORALL y S(x,f(y)) ^ substr(concat(x,\"a\"),y)", "*U(u,+t)\nu = {A \"b\"} /* c */\n#include \"d.db\"", "(2 * x:t) >= 3.",
	} {
		f.Add(seed, "P(1) !S(1,2)\n2 = f(1)\n?Rain\n0.5 P(3)")
	}
	f.Fuzz(func(t *testing.T, source, data string) {
		// Large ranges and many copies are legal, and only slow the search.
		if strings.Contains(source, "...") && source != crews || strings.Count(source, "*")+strings.Count(source, "+") > 6 {
			t.Skip()
		}
		m, _, err := folder{"m.mln": declarations + source, "d.db": data}.load(t, model.Options{AddUnitClauses: true, Unknowns: true, SoftEvidence: true})
		if err != nil {
			return
		}
		m.LikelyMistakes()
		if _, err := m.Theory.Expand(m.Databases[0]); err == nil && len(m.Theory.Weights) < 500 {
			checkFixedPoint(t, m)
		}
	})
}

// outline returns a learned file's blocks without their weights: the comment
// without spaces, and then the canonical clauses, sorted.
func outline(t *testing.T, text string, withComments bool) []string {
	paragraphs := strings.Split(strings.ReplaceAll(text, "\r", ""), "\n// ")
	var blocks []string
	for _, paragraph := range paragraphs[1:] {
		comment, clauses, _ := strings.Cut(paragraph, "\n")
		words := strings.Fields(comment)
		if !strings.HasSuffix(comment, ".") {
			words = words[1:]
		}
		var lines []string
		for _, w := range (folder{"m.mln": paragraphs[0] + "\n" + clauses}).mustLoad(t, model.Options{}).Theory.Weights {
			lines = append(lines, w.Text+map[bool]string{true: "."}[w.Hard])
		}
		slices.Sort(lines)
		if withComments {
			lines = append([]string{strings.Join(words, "")}, lines...)
		}
		blocks = append(blocks, strings.Join(lines, "\n"))
	}
	return blocks
}

func TestBlocksMatchAlchemy(t *testing.T) {
	cases, err := filepath.Glob(filepath.Join(shared(t, "conformance/learnwts"), "*", "args"))
	if err != nil || len(cases) == 0 {
		t.Fatal("no cases: ", err)
	}
	for _, path := range cases {
		name := filepath.Base(filepath.Dir(path))
		t.Run(name, func(t *testing.T) {
			t.Chdir(filepath.Dir(path))
			m, err := model.Load(t.Context(), optionsOf(t, strings.Fields(readFile(t, "args"))))
			if err != nil {
				t.Fatal(err)
			}
			ours := learned(t, m)
			// Literal order follows the declarations, which Alchemy shuffles.
			header, _, _ := strings.Cut(ours, "\n// ")
			theirHeader, theirs, _ := strings.Cut(readFile(t, "alchemy.mln"), "\n// ")
			if both := (folder{"m.mln": theirHeader + header}).mustLoad(t, model.Options{}); len(both.Signature.Predicates) != len(m.Signature.Predicates) {
				t.Errorf("the declarations differ:\n%s\n%s", theirHeader, header)
			}
			withComments := name != "function" && name != "fixed-weight"
			if diff := cmp.Diff(outline(t, header+"\n// "+theirs, withComments), outline(t, ours, withComments)); diff != "" {
				t.Error(diff)
			}
			checkFixedPoint(t, m)
		})
	}
}

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func optionsOf(t *testing.T, args []string) model.Options {
	value := func(flag string) []string { return strings.Split(args[slices.Index(args, flag)+1], ",") }
	options := model.Options{
		Models: value("-i"), Databases: value("-t"),
		MultipleDatabases: slices.Contains(args, "-multipleDatabases"), AddUnitClauses: !slices.Contains(args, "-noAddUnitClauses"),
	}
	if slices.Contains(args, "-l") {
		var err error
		if options.Databases, err = model.ReadList(value("-l")[0]); err != nil {
			t.Fatal(err)
		}
	}
	return options
}
