package parser_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/athanor/athanor/parser"
)

func TestFormatNumberMatchesC(t *testing.T) {
	for x, want := range map[float64]string{
		math.Copysign(0, -1): "0", 0.5: "0.5", -2: "-2", 1e-7: "1e-07", 0.0001: "0.0001", 100000: "100000", 999999.5: "1e+06",
		1234567: "1.23457e+06", 0.26260449: "0.262604", 120000.4: "120000", 1e100: "1e+100",
		parser.Smooth(0): "4.9995e-05", parser.Smooth(1): "0.99995",
	} {
		if got := parser.FormatNumber(x); got != want {
			t.Errorf("%v: got %s, want %s", x, got, want)
		}
	}
}

func readResults(text string) (string, error) {
	var items []string
	err := parser.ReadResults(strings.NewReader(text), "r", func(r *parser.Result) error {
		items = append(items, fmt.Sprint(r.Predicate, r.Args, r.Conjunction, "=", r.Value))
		return nil
	})
	return strings.Join(items, " "), err
}

func TestResultsReadBack(t *testing.T) {
	var text strings.Builder
	w := parser.NewResultWriter(&text)
	w.Value(`P(A,"b c")`, parser.Smooth(0))
	w.Value("Q(A)^!P(B)", 0.25)
	w.Value("Rain", 0)
	w.Atom("Q(B)")
	if want := "P(A,\"b c\") 4.9995e-05\nQ(A)^!P(B) 0.25\nRain 0\nQ(B)\n"; w.Flush() != nil || text.String() != want {
		t.Errorf("wrote %q, want %q", text.String(), want)
	}
	const want = `P[A "b c"]=4.9995e-05 []Q(A)^!P(B)=0.25 Rain[]=0 Q[B]=1`
	if got, err := readResults(text.String()); got != want || err != nil {
		t.Errorf("read %s (%v), want %s", got, err, want)
	}
	w.Value("P(A)", math.NaN())
	if w.Flush() == nil {
		t.Error("NaN was written")
	}
}

func TestResultErrors(t *testing.T) {
	for text, want := range map[string]string{
		"P(A) 1.5": "r:1:1: the probability 1.5 of P(A) is not between 0 and 1",
		"0.5 P(A)": "r:1:5: a result is an atom and then its probability, as in P(A) 0.83",
		"P(A) nan": `r:1:6: expected a probability after P(A), found "nan"`,
		"P(A) 0,5": "r:1:7: a number takes a decimal point, not a comma",
	} {
		if _, err := readResults(text); fmt.Sprint(err) != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestAnyTextBecomesAConstant(t *testing.T) {
	texts := rapid.OneOf(rapid.String(), rapid.StringMatching(`[Aa0\-\\"ë東' \n]{0,4}`),
		rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	for seed := range 3000 {
		text := texts.Example(seed)
		var got []string
		err := parser.ReadFacts(strings.NewReader("P("+parser.Quote(text)+")"), "d.db", func(f *parser.Fact) error {
			got = append(got, f.Args...)
			return nil
		})
		if err != nil || len(got) != 1 || parser.Unquote(got[0]) != text {
			t.Fatalf("%q came back as %q (%v)", text, got, err)
		}
	}
	for text, want := range map[string]string{"c001": `"c001"`, "Mary Ann": `"Mary Ann"`, "Zoë": "Zoë", "007": "007", "": `""`} {
		if got := parser.Quote(text); got != want {
			t.Errorf("Quote(%q) = %s, want %s", text, got, want)
		}
	}
	if got := parser.Unquote(`"C:\data"`); got != `C:\data` {
		t.Errorf("got %s", got)
	}
}
