package parser

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/athanor/athanor/logic"
)

// transcript lists everything that a scanner reports.
func transcript(text string, results, grammarOnly bool) []string {
	s := newFactScanner(strings.NewReader(text), "d.db")
	s.results, s.grammarOnly = results, grammarOnly
	var lines []string
	err := s.each(func(f *Fact) error {
		lines = append(lines, fmt.Sprintf("%+v", *f))
		return nil
	})
	return append(lines, fmt.Sprint(err))
}

func checkFastPath(t *testing.T, text string) {
	for _, results := range []bool{false, true} {
		if diff := cmp.Diff(transcript(text, results, true), transcript(text, results, false)); diff != "" {
			t.Fatalf("%q: the grammar (-) and the fast path (+) differ:\n%s", text, diff)
		}
	}
}

// checkBatches compares with one scanner that reads line after line. Each batch is scanned
// only once the next has been cut.
func checkBatches(t *testing.T, text string) {
	for _, dialect := range []Dialect{Alchemy, Tuffy} {
		var want, got []string
		describe := func(f *Fact) string {
			return fmt.Sprint(f.At.Pos(), len(f.At.source), f.Truth, f.Atom(), f.Probability, f.Value)
		}
		wantErr := dialect.ReadFacts(strings.NewReader(text), "d.db", func(f *Fact) error {
			want = append(want, describe(f))
			return nil
		})
		reader := dialect.NewFactReader(strings.NewReader(text), "d.db")
		var mistakes logic.Errors
		batch, next := new(Batch), new(Batch)
		for err := error(nil); err == nil && !mistakes.Full(); batch, next = next, batch {
			err = reader.Next(next)
			batch.Scan()
			for i := range batch.Facts {
				got = append(got, describe(&batch.Facts[i]))
			}
			_ = mistakes.Gather(batch.Mistakes.Err())
		}
		if mistakes.Full() {
			got = got[:min(len(got), len(want))]
		}
		if fmt.Sprint(wantErr) != fmt.Sprint(mistakes.Err()) || !slices.Equal(got, want) {
			t.Fatalf("%.200q: batches give %d facts and %v, want %d and %v", text, len(got), mistakes.Err(), len(want), wantErr)
		}
	}
}

func TestBatchesOfLongFiles(t *testing.T) {
	usual := []string{"P(A%d)\n", "!S(A, %d) // c\r\n", "0.5 Q(\"%d\")\r", "B%d = f(A)\n\n"}
	long := strings.Repeat("P(A) ", fullBufferBytes/4)
	rare := []string{"/*", "*/", "*/", "/* c */ ", "P(a)\n", "P(A\r\n", `P("/*")`, long}
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 3))
		var text strings.Builder
		for i := range 8000 {
			fmt.Fprintf(&text, usual[random.IntN(len(usual))], i)
			if random.IntN(1000) == 0 {
				text.WriteString(rare[random.IntN(len(rare))])
			}
		}
		checkBatches(t, text.String())
	}
}

func TestFastPathAgreesWithGrammar(t *testing.T) {
	pieces := []string{
		"P(A)", "P(A)", "S(A, B)", `S("a)",-7)`, "Q(Zoë,東京)", "\n", "\n", "\n", "\r\n", "\r", " ", " ", "\t", "!", "?", "(", ")", ",",
		"P(", "A", "b", "1", "0.5", "e3", "-", `"`, `\`, "//", "/*", "*/", "=", "^", ".", "é", "\ufeff", "\xff", "'",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var text strings.Builder
		for range 1 + random.IntN(8) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkFastPath(t, text.String())
	}
}

func FuzzFacts(f *testing.F) {
	for _, seed := range []string{
		"P(A)\n!S(A, 7) ?Q(\"b\\\"c\") // note\r\nRain\n", "B = f(A)\n0.7 !P(A)\n/* x\n */ P(東)", "P(A) 0.83\nQ(A)^!P(B) 1e-05", "P(1A, 1.7, b).",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkFastPath(t, text)
		checkBatches(t, text)
	})
}

func readFacts(r io.Reader) (string, error) {
	var items []string
	err := ReadFacts(r, "d.db", func(f *Fact) error {
		sign := [...]string{"", "!", "?", FormatNumber(f.Probability) + " "}[f.Truth]
		items = append(items, fmt.Sprintf("%d:%s%s", f.At.Pos().Line, sign, f.Atom()))
		return nil
	})
	return strings.Join(items, " "), err
}

func TestFactForms(t *testing.T) {
	for text, want := range map[string]string{
		"P(A) P(B)!P(C)\n?P(D)":                    "1:P(A) 1:P(B) 1:!P(C) 2:?P(D)",
		"P(A)\r\n\r\nP(B)\rP(C)":                   "1:P(A) 3:P(B) 4:P(C)",
		"\ufeff! S ( A ,\t-3 )\u00a0\n\ufeffRain ": "1:!S(A,-3) 2:Rain",
		"P(007) P(12345678901234567890123)":        "1:P(007) 1:P(12345678901234567890123)",
		`S("a//b", "c\"/*") // d`:                  `1:S("a//b","c\"/*")`,
		"/* P(A)\nP(B) */ P(C) /**/ P(D)":          "2:P(C) 2:P(D)",
		`B = f(A, 1) 3 = g("x")`:                   `1:B = f(A,1) 1:3 = g("x")`,
		"0.7 P(A) 0.25 !P(B)\n1 P(C) 0 P(D)":       "1:0.7 P(A) 1:0.75 P(B) 2:P(C) 2:!P(D)",
		"größer(Émile,東京) v(Exist)":                "1:größer(Émile,東京) 1:v(Exist)",
	} {
		if got, err := readFacts(strings.NewReader(text)); got != want || err != nil {
			t.Errorf("%q: got %s (%v), want %s", text, got, err, want)
		}
	}
}

func TestFactErrors(t *testing.T) {
	for text, want := range map[string]string{
		"P(1.7)":        `1:3: 1.7 is not a constant, because only whole numbers are; write "1.7"`,
		"S(1A)":         `1:3: 1A is neither a number nor a name; as a constant, write "1A"`,
		"P(2024-01-31)": `1:3: 2024-01-31 is neither a number nor a name; as a constant, write "2024-01-31"`,
		"S(É,émile)":    `1:5: émile is not a constant: a constant starts with a capital letter, or is an integer or a quoted string; write S(É,"émile")`,
		"P(A).":         "1:5: a fact takes no final period; write P(A)",
		"P(A":           "1:2: the parenthesis that opens here is not closed",
		"P(A))":         "1:5: this parenthesis closes nothing",
		"P(Mary Ann)":   `1:8: expected "," or ")" after "Mary", found "Ann"; write P("Mary Ann")`,
		"S(A;B)":        `1:4: expected "," or ")" after "A", found ";"`,
		"S(A,)":         `1:5: unexpected ")" after ","`,
		`P("A)`:         "1:3: the string that opens here is not closed on its line",
		"P(“A”)":        `1:3: the character '“' is not part of the language; write "`,
		"P(Zo\xeb)":     "1:5: the byte 0xEB is not UTF-8 text; save the file as UTF-8",
		"t = {A}":       `1:5: a database holds only facts; "{" belongs in a model file; a type list in a database needs Options.Dialect pracmln`,
		"P(A) ^ Q(A)":   `1:6: a database holds only facts; "^" belongs in a model file`,
		"1.5 P(A)":      "1:1: the probability 1.5 is not between 0 and 1",
		"0.5 ?P(A)":     `1:1: an atom takes a probability or "?", never both`,
		"0,5 P(A)":      "1:2: a number takes a decimal point, not a comma",
		"\n/* P(A)":     "2:1: the comment that opens here is never closed",
		"P(A) 0.7":      "1:6: a number cannot follow a fact here; soft evidence is written with its probability first, as in 0.7 P(A)",
	} {
		_, err := readFacts(strings.NewReader(text))
		if fmt.Sprint(err) != "d.db:"+want {
			t.Errorf("%q:\n got %v\nwant d.db:%s", text, err, want)
		}
		if mistake, ok := errors.AsType[*logic.Error](err); !ok || mistake.Source != strings.TrimSpace(text) {
			t.Errorf("%q: the error lacks its source line", text)
		}
	}
}

func TestMistakesShowWhatToWrite(t *testing.T) {
	for text, want := range map[string]string{
		"Slow(S1,00:05:00)":          `Slow(S1,"00:05:00")`,
		"Born(Al, 1/2/1990) // note": `Born(Al,"1/2/1990")`,
		`Mail(A@b.org, "x, y")`:      `Mail("A@b.org","x, y")`,
		"0.7 !Near(St. Ives,A)":      `0.7 !Near("St. Ives",A)`,
		"onRoad(S1) = R1":            "R1 = onRoad(S1)",
		"at(S1) = 12:30":             `"12:30" = at(S1)`,
		"r1 = onRoad(S1)":            `"r1" = onRoad(S1)`,
		"Slow(S1) = false":           "!Slow(S1)",
		"Slow(S1),":                  "Slow(S1)",
	} {
		if _, err := readFacts(strings.NewReader(text)); !strings.HasSuffix(fmt.Sprint(err), "; write "+want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestErrorsAreCapped(t *testing.T) {
	_, err := readFacts(strings.NewReader(strings.Repeat("P(a)\nP(B)\n", 100)))
	if list, _ := errors.AsType[logic.Errors](err); len(list) != logic.MaxErrors || list[19].Pos.Line != 39 {
		t.Errorf("got %v", err)
	}
}

func TestLinesAcrossBuffers(t *testing.T) {
	for pad := range 12 {
		var text, want strings.Builder
		text.WriteString(strings.Repeat(" ", pad))
		for i := range 6000 {
			name := fmt.Sprint("A", i)
			if i == 3000 {
				name += strings.Repeat("x", 3*fullBufferBytes)
			}
			fmt.Fprintf(&text, "P(%s)\r\n", name)
			fmt.Fprintf(&want, "%d%s", i+1, name)
		}
		var got strings.Builder
		err := NewFactReader(iotest.HalfReader(strings.NewReader(text.String())), "d.db").Each(func(batch *Batch) error {
			for _, f := range batch.Facts {
				fmt.Fprintf(&got, "%d%s", f.At.Pos().Line, f.Args[0])
			}
			return nil
		})
		if err != nil || got.String() != want.String() {
			t.Fatalf("with %d spaces in front, the facts differ (%v)", pad, err)
		}
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	_, err := readFacts(io.MultiReader(strings.NewReader("P(A)\n"), endless('A')))
	if want := "d.db:2: the line is longer than the limit of 64 MB"; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestTruncatedInputIsNotAnEnd(t *testing.T) {
	_, err := readFacts(io.MultiReader(strings.NewReader("P(A)\nRa"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	if want := "d.db: cannot read the file: unexpected EOF"; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
