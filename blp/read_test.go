package blp

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/athanor/athanor/logic"
)

const declarations = `type person. type gene = {a, b}. type time = {0, s(time)}.
logical knows(person, person). logical has(person, gene). logical at(time).
bayesian sick(person). bayesian copy(person): gene. bayesian height(person): real.
`

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"knows(al, bo)":                       `4:14: the statement ends too early, after ")"; it needs a final period`,
		"knows(al, bo)\nknows(bo, al).":       `5:1: unexpected "knows" after ")"; the line before may lack its period or separator`,
		"knows(al bo).":                       `4:10: unexpected "bo" after "al"`,
		"knows('al', bo).":                    `4:7: unexpected character '; names are quoted with "`,
		`knows("al, bo).`:                     `4:7: the quoted name that starts here is not closed on its line`,
		"knows(ren\xe9, bo).":                 `4:10: the text is not UTF-8; save the file in that encoding`,
		"sick(al) ~ 0,5.":                     `4:13: unexpected "," after "0"; a number takes a decimal point, not a comma`,
		"know(al, bo).":                       `4:1: the predicate know is not declared`,
		"knows(al).":                          `4:1: knows is declared with 2 arguments, but has 1 here`,
		"knows(Al, bo).":                      `4:7: Al is a variable; for a constant, write "Al" in quotes`,
		"has(al, c).":                         `4:9: c is not of the type gene`,
		"at(s(s(1))).":                        `4:8: 1 is not of the type time`,
		"at(s(0, 0)).":                        `4:4: s(_, _) is not of the type time`,
		"knows(X, Y) :- has(X, Y).":           `4:23: Y has the type gene here, but person before`,
		"knows(X, Y) :- has(X, a).":           `4:10: no atom of the body binds Y; add one, or its type as in "Y: person"`,
		"sick(X) | X: person, X != Y.":        `4:27: no atom of the body binds Y; add one, or its type as in "Y: person"`,
		"knows(X, X) :- sick(X).":             `4:16: sick is Bayesian, so a logical rule cannot use it`,
		"sick(X) :- knows(X, X).":             `4:9: sick is Bayesian, so its clauses take "|"`,
		"knows(al, bo) ~ 0.5.":                `4:1: knows is logical, so its rules take ":-" and no distribution`,
		"sick(X) | height(X).":                `4:11: height is real, so it cannot have the discrete child sick`,
		"sick(X) | copy(X) = a.":              `4:19: a body names the parent copy without a value; its states go in the table`,
		"at(0) :- at(0), not at(0).":          `4:21: "not" takes a logical predicate without rules, which at is not`,
		"sick(al) ~ 1.5.":                     `4:12: a probability lies between 0 and 1, and 1.5 does not`,
		"copy(al) ~ [0.5, 0.4].":              `4:12: the probabilities of copy(al) sum to 0.9, not 1`,
		"copy(al) ~ 0.5.":                     `4:12: copy needs a list in [ ] with a probability for each of {a, b}`,
		"copy(al) ~ [a: 0.5, a: 0.5].":        `4:21: a is listed twice`,
		"sick(X) | copy(X) ~ 0.5.":            `4:21: sick(X) has the parent copy(X), so it needs a table with a row for each state, as in {a: …; …}`,
		"sick(X) | copy(X) ~ {a: 1}.":         `4:1: the table of sick(X) has no row for b`,
		"sick(X) | copy(X) ~ {_: 1; b: 0}.":   `4:28: the rows above already cover this one`,
		"sick(X) | copy(X) ~ {o: 1}.":         `4:22: o is not a state of copy, which has {a, b}`,
		"height(al) ~ normal(1, 0).":          `4:24: a variance lies between 1e-50 and 1e+50`,
		"height(al) ~ normal(height(bo), 1).": `4:21: height(bo) must be a real atom that the body has once`,
		"height(al) = tall.":                  `4:14: expected a number within ±1e+50, not tall`,
		"?- knows(al, bo).":                   `4:4: knows(al, bo) is logical, so it is not a random variable`,
		"?- sick(al) | copy(al).":             `4:15: copy(al) needs "=" and a value`,
		"logical knows(person).":              `4:9: the predicate knows is already declared`,
		"logical p(thing).":                   `4:11: the type thing is not declared; write "type thing." above`,
		"bayesian p: gene combine noisy_or.":  `4:26: noisy_or needs the states {true, false}, which p does not have`,
		"bayesian p combine max.":             `4:20: the combining rules are noisy_or and average`,

		"at(" + strings.Repeat("s(", 100_000):                       `4:2003: the term is nested deeper than the limit of 1000 levels`,
		"sick(X) | sick(X)" + strings.Repeat(", sick(X)", 20) + ".": `4:1: the table of sick(X) has more than the limit of 1048576 cells`,
	} {
		err := new(Program).Parse(t.Context(), "f", declarations+text)
		if err == nil || err.Error() != "f:"+want {
			t.Errorf("%.60s\n got %v\nwant f:%s", text, err, want)
		}
	}
}

func TestEachMistakeCostsOneStatement(t *testing.T) {
	var mistakes logic.Errors
	err := new(Program).Parse(t.Context(), "f", declarations+"has(al, c). knows(al, bo).\r\nhas(al, @).\rhas(.")
	if !errors.As(err, &mistakes) || len(mistakes) != 3 || mistakes[2].Pos.Line != 6 || mistakes[1].Source != "has(al, @)." {
		t.Errorf("got %v", err)
	}
}

func written(t *testing.T, text string) string {
	t.Helper()
	var p Program
	if err := p.Parse(t.Context(), "f", text); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	var out strings.Builder
	if err := p.Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestWrite(t *testing.T) {
	const head = "type t. bayesian \"my-x\"(t): real. bayesian Coin(t): {-1, 1}. logical type(t).\n"
	got := written(t, head+`type("007"). type("Ann"). type("a \"b\""). type(東京).
		Coin(X) | type(X) ~ fixed [-1: 0.25, 1: 0.75].
		"my-x"(f(X)) | "my-x"(X), Coin(X), X != -3 ~ {-1: normal(-"my-x"(X) + 1 -3, 2); _: normal(0, 1e-3);}.
		Coin(007) = -1.`)
	want := `type t.

bayesian "my-x"(t): real.
bayesian Coin(t): {-1, 1}.
logical type(t).

type(007).
type("Ann").
type("a \"b\"").
type(東京).

Coin(X) | type(X) ~ fixed [-1: 0.25, 1: 0.75].
"my-x"(f(X)) | "my-x"(X), Coin(X), X != -3 ~ {
  -1: normal(-2 - 1 * "my-x"(X), 2);
  1: normal(0, 0.001);
}.

Coin(007) = -1.
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDatabase(t *testing.T) {
	var p Program
	if err := p.Parse(t.Context(), "f", declarations); err != nil {
		t.Fatal(err)
	}
	load := func(text string) (*Data, error) {
		path := filepath.Join(t.TempDir(), "data.db")
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		return p.LoadData(t.Context(), path)
	}
	data, err := load("knows(Al, \"b o\")\n!sick(Al)\n?sick(Cy)\ncopy(Al, \"b\")\nheight(Al, \"1.5\")\n")
	if err != nil {
		t.Fatal(err)
	}
	got := joined(data.Facts, Atom.String) + "; " + joined(data.Observations, Observation.String) + "; " + joined(data.Mentioned, Atom.String)
	if want := `knows("Al", "b o"); sick("Al") = false, copy("Al") = b, height("Al") = 1.5; sick("Cy")`; got != want {
		t.Errorf("got %s", got)
	}
	for text, want := range map[string]string{
		"has(Al, C)":                  `:1:1: "C" is not of the type gene`,
		"0.5 sick(Al)":                "evidence must be certain",
		"copy(Al)":                    "with its value as argument 2",
		"knows(Al,Bo)\n!knows(Al,Bo)": `:2:2: knows("Al", "Bo") is listed as both true and false`,
	} {
		if _, err := load(text); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

// FuzzParse checks that any text is refused or read back as it is written, and
// that the fast path for facts agrees with the grammar.
func FuzzParse(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.blp")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	f.Add(declarations + `has(al, a). at(0). height("A l") = -1.5. knows(a, b, c) = . knows(a; b). knows(a, b)). type(a) = b.`)
	f.Fuzz(func(t *testing.T, text string) {
		s := scanner{text: text, line: 1}
		for {
			tokens, err := s.statement()
			if err != nil || len(tokens) == 0 {
				break
			}
			if fast := new(plainFact).parse(tokens); fast != nil {
				slow, err := s.parse(tokens)
				if err != nil || !cmp.Equal(slow.Clause, fast, cmpopts.EquateEmpty()) {
					t.Fatalf("the grammar reads %v otherwise: %v", tokens, err)
				}
			}
		}
		var mistakes logic.Errors
		if err := new(Program).Parse(t.Context(), "f", text); errors.As(err, &mistakes) {
			return
		}
		once := written(t, text)
		if diff := cmp.Diff(once, written(t, once)); diff != "" {
			t.Error(diff)
		}
	})
}
