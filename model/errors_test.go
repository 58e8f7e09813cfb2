package model_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

const stable = "Rides(rider,horse!)\nFit(rider)\nCalm(horse)\nhorse dam(horse)\n"

func checkError(t *testing.T, files folder, options model.Options, want string) {
	t.Helper()
	_, _, err := files.load(t, options)
	if fmt.Sprint(err) != want {
		t.Errorf("%v:\n got %v\nwant %s", files, err, want)
	}
	if mistake, ok := errors.AsType[*logic.Error](err); ok && mistake.Source == "" {
		t.Errorf("%v has no source line", err)
	}
}

func TestFormulaErrors(t *testing.T) {
	for source, want := range map[string]string{
		"Rides(r) => Fit(r)":           "1: Rides takes 2 arguments, but is given 1",
		"Fit(r) => calm(h)":            "11: the predicate calm is not declared; did you mean Calm?",
		"1 Tired(h)":                   "3: the predicate Tired is not declared",
		"Fit(x) => Calm(x)":            "16: the variable x has the type horse here, but the type rider earlier",
		"Fit(r) ^ Calm(h) => r = h":    "23: the two sides have different types, rider and horse",
		"Fit(dam(h))":                  "5: dam returns the type horse, but stands where the type rider is needed",
		"Calm(sire(h))":                "6: the function sire is not declared",
		"Calm(h) v dam(h)":             "11: dam is a function, so it needs a predicate or a comparison around it",
		"Fit(r) v x = y":               "10: the variable x is the argument of no predicate, so it has no type; give it one as x:type",
		"Fit(r) v x:cat = Tom":         "10: the type cat is not declared",
		"EXIST other Fit(r)":           "7: the quantified variable other is used nowhere, so it has no type",
		"EXIST h Rides(r,+h)":          "17: + cannot mark the quantified variable h",
		"EXIST h,h Calm(h)":            "9: the variable h is quantified twice here",
		"EXIST H Calm(H)":              "7: H is a constant, and only a variable can be quantified",
		"Fit(+Ann)":                    "5: + marks a variable, and Ann is none",
		"Fit(1.7)":                     `5: 1.7 is not a constant, because only whole numbers are; write "1.7"`,
		"Rides(r,h!) => Fit(r)":        `9: "!" after an argument belongs only in the first declaration of Rides`,
		"Fit(r) ^ [Calm(h)]":           "10: square brackets enclose a whole formula; use parentheses for a part of one",
		"Fit(r) v r + 1":               `12: expected a formula here, but "+" makes a term`,
		"Fit(!r)":                      `5: expected a variable, a constant or a function here, not "!"`,
		"Fit(r) v r < Ann":             `12: "<" needs integers, but is given Ann`,
		"Fit(r) v Fit(Ann) v r < 3":    `23: "<" needs integers, but the type rider has the constant Ann`,
		"Exist":                        "1: Exist is a word of the language, so it cannot name a proposition",
		"Fit(horse)":                   "1: this differs from the declaration Fit(rider) at m.mln:2",
		"Rides(rider,horse)":           "1: this differs from the declaration Rides(rider,horse!) at m.mln:1",
		"Fit(r) * Calm(h).":            "10: a hard formula takes no real-valued term",
		"Fit(r) * Rides(r,h)":          "10: Rides(rider,horse!) is true or false, so it has no real value",
		"EXIST h Rides(r,h) * Calm(h)": "27: the term weighs the whole formula, so it cannot use the quantified variable h",
		`#include "gone.mln"`:          "10: cannot open the included file gone.mln, beside this one or in the working directory",
		`#include "./m.mln"`:           "10: the file ./m.mln includes itself",
		`#include "f.cpp"`:             "10: linked-in C++ (f.cpp) is not supported; a Go program can register functions and predicates of its own",
	} {
		checkError(t, folder{"m.mln": stable + source}, model.Options{}, "m.mln:5:"+want)
	}
}

func TestFactErrors(t *testing.T) {
	training, evidence := model.Options{}, model.Options{Unknowns: true, SoftEvidence: true}
	for _, test := range []struct {
		options    model.Options
		data, want string
	}{
		{training, "Calm(A,B)", "1:1: Calm takes 1 argument, but is given 2"},
		{training, "A = dam(B,C)", "1:5: dam takes 1 argument, but is given 2"},
		{training, "Fitt(A)", "1:1: the predicate Fitt is not declared (Options.SkipUndeclared passes over such facts); did you mean Fit?"},
		{training, "A = sire(B)", "1:5: the function sire is not declared (Options.SkipUndeclared passes over such facts)"},
		{training, "?Fit(Bob)", "1:2: Fit(Bob) is unknown, and learning takes only true and false atoms; use Options.SumOutMissing to sum it out"},
		{training, "0.7 Fit(Bob)", "1:5: Fit(Bob) has a probability, but soft evidence is for infer, not for training data"},
		{training, "Fit(B)\nFit(A)\n\n!Fit(A)", "4:2: Fit(A) is false here, but true at d.db:2"},
		{training, "A = dam(B)\nC = dam(B)", "2:5: C = dam(B) gives the function a second value; it is already A at d.db:1"},
		{training, "Rides(A,S)\nRides(A,M)", "2:1: Rides(A,M) is a second true atom where Rides(rider,horse!) allows exactly one; Rides(A,S) is true at d.db:1"},
		{training, "!Fit(A)\nFit(A)\nCalm\nCalm(b)", "2:1: Fit(A) is true here, but false at d.db:1\nd.db:3:1: Calm takes 1 argument, but is given 0\n" +
			"d.db:4:6: b is not a constant: a constant starts with a capital letter, or is an integer or a quoted string; write Calm(\"b\")"},
		{evidence, "?Fit(A)\nFit(A)", "2:1: Fit(A) is true here, but unknown at d.db:1"},
		{evidence, "0.7 Fit(A)\n0.6 Fit(A)", "2:5: Fit(A) is given the probability 0.6 here, but given the probability 0.7 at d.db:1"},
		{evidence, "?isReturnValueOfdam(A,B)", "1:2: isReturnValueOfdam is the table of a function, so isReturnValueOfdam(A,B) must be true or false"},
	} {
		checkError(t, folder{"m.mln": stable, "d.db": test.data}, test.options, "d.db:"+test.want)
	}
}

func TestErrorsAcrossFiles(t *testing.T) {
	files := folder{"m.mln": stable, "a.db": "Fit(A)", "b.db": "\n!Fit(A)", "c.mln": "rider = {A}"}
	checkError(t, files, model.Options{Databases: []string{"a.db", "b.db"}}, "b.db:2:2: Fit(A) is false here, but true at a.db:1")
	checkError(t, files, model.Options{Databases: []string{"gone.db"}}, "gone.db: cannot open the file: file does not exist")
	checkError(t, files, model.Options{Queries: []string{"Fitt,Fit(r) v Calm(h)"}}, "Options.Queries:1:1: the predicate Fitt is not declared; did you mean Fit?\n"+
		`Options.Queries:1:13: the query Fit(r) v Calm(h) has the free variable r, which only a single atom may have: bind it with EXIST or FORALL`)
	checkError(t, files, model.Options{Models: []string{"m.mln", "c.mln", "c.mln"}, Databases: []string{"a.db", "b.db", "a.db"}, MultipleDatabases: true},
		"2 files follow the first model file, for 3 databases: with Options.MultipleDatabases, give one file of constants for each database, or #include c.mln to share it")

	_, err := files.mustLoad(t, model.Options{}).Predicates("-ne", []string{"Fit", "rides"})
	if want := "-ne names rides, which is not a declared predicate; did you mean Rides?"; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestDoublingIncludesAreRefused(t *testing.T) {
	files := folder{"m.mln": `#include "0"`, "40": ""}
	for i := range 40 {
		files[fmt.Sprint(i)] = strings.Repeat(fmt.Sprintf("#include \"%d\"\n", i+1), 2)
	}
	if _, _, err := files.load(t, model.Options{}); !strings.Contains(fmt.Sprint(err), "limit of 10000 #include lines") {
		t.Errorf("got %v", err)
	}
}

func TestLoadStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := model.Load(ctx, model.Options{Models: []string{writeFile(t, t.TempDir(), "m.mln", []byte(stable))}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
