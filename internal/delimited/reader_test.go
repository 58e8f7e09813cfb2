package delimited

import (
	"context"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func readAll(text string, options Options) (rows [][]string, lines []int, err error) {
	r, err := NewReader(context.Background(), strings.NewReader(text), "f", options)
	for err == nil {
		var row Row
		if row, err = r.Next(); err == nil {
			var cells []string
			for _, cell := range row.Cells {
				cells = append(cells, strings.Clone(cell))
			}
			rows, lines = append(rows, cells), append(lines, row.Line)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return rows, lines, err
}

// plainly reads with encoding/csv alone.
func plainly(text string, separator rune) (rows [][]string, lines []int, err error) {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord = separator, -1
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return rows, lines, nil
		}
		if err != nil {
			return nil, nil, err
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		if line, _ := r.FieldPos(0); Filled(cells) > 0 {
			rows, lines = append(rows, cells), append(lines, line)
		}
	}
}

func TestReaderAgreesWithEncodingCSV(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		separator := rapid.SampledFrom([]rune(",;\t§")).Draw(t, "separator")
		// Between tabs, lines that are each a whole row are read as such, so a
		// cell does not have both a tab and a line break.
		inner := rapid.SampledFrom([]string{"\t", "\n"}).Draw(t, "inner")
		cell := rapid.StringOf(rapid.SampledFrom([]rune("ab\"\\,; é§" + inner)))
		records := rapid.SliceOfN(rapid.SliceOfN(cell, 3, 3), 1, 8).Draw(t, "records")
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = separator, rapid.Bool().Draw(t, "crlf")
		written := w.WriteAll(append([][]string{{"x", "y", "z"}}, records...))
		want, wantLines, plainErr := plainly(text.String(), separator)
		got, lines, err := readAll(text.String(), Options{Separator: separator})
		if err := errors.Join(written, plainErr, err); err != nil || !cmp.Equal(got, want) || !slices.Equal(lines, wantLines) {
			t.Fatalf("%q gives %q on lines %v (%v), want %q on %v", text.String(), got, lines, err, want, wantLines)
		}
	})
}

func TestQuotedCellsSpanChunks(t *testing.T) {
	text := strings.Repeat("a,\""+strings.Repeat("line\r\n", 70_000)+"\",b\r\nc,d,e\r\n", 6)
	want, wantLines, plainErr := plainly(text, ',')
	for _, transient := range []bool{false, true} {
		got, lines, err := readAll(text, Options{Transient: transient})
		if err := errors.Join(plainErr, err); err != nil || !cmp.Equal(got, want) || !slices.Equal(lines, wantLines) {
			t.Errorf("got rows on lines %v (%v), want %v", lines, err, wantLines)
		}
	}
}

// Every row opens a quotation, so some look ahead into the next chunk and come back.
func TestStrayQuotesAcrossChunks(t *testing.T) {
	want := [][]string{{"a", "b"}}
	text := []byte("a\tb\n")
	for i := 0; len(text) < 2*sampleBytes; i++ {
		row := []string{strconv.Itoa(i), `"open` + strings.Repeat("x", i%300)}
		want, text = append(want, row), append(text, strings.Join(row, "\t")+"\n"...)
	}
	if got, _, err := readAll(string(text), Options{Transient: true}); err != nil || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %d rows (%v) that differ from the %d written", len(got), err, len(want))
	}
}

func TestForms(t *testing.T) {
	for text, want := range map[string][][]string{
		"a,b\rc,\"d\ne\"\r":               {{"a", "b"}, {"c", "d\ne"}},
		"sep=;\r\na;b\n;\n\ufeffc ; d":    {{"a", "b"}, {"c", "d"}},
		"a  b\n\"c d\" e\n":               {{"a", "b"}, {"c d", "e"}},
		"a,b\n5\" disk,\"c\"@en\n":        {{"a", "b"}, {`5" disk`, `"c"@en`}},
		"a\tb\n\"c\td\ne\tf\"\n":          {{"a", "b"}, {`"c`, "d"}, {"e", `f"`}},
		"\"a\"\t\"b\"\n\"5\\\" disk\"\t1": {{"a", "b"}, {`5" disk`, "1"}},
		"|a|b|\n|---|:--|\n|c|-|\n":       {{"", "a", "b", ""}, {"", "c", "-", ""}},
		"a b c\n1 2 3\n4 5 6\n7  8\n":     {{"a", "b", "c"}, {"1", "2", "3"}, {"4", "5", "6"}, {"7", "8"}},
		"full name\nAnn Lee\nBo van Ek\n": {{"full name"}, {"Ann Lee"}, {"Bo van Ek"}},
	} {
		if got, _, err := readAll(text, Options{}); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`{"id":1,"plan":"a"}` + "\n" + `{"id":2,"plan":"b"}`: "f: this is JSON",
		"<!DOCTYPE html>\n<p>a,b</p>":                        "f: this is HTML",
		"a,b\n\"5\\\" disk\",c\nd,e":                         `f:2: a quotation mark is escaped as \"`,
	} {
		if _, _, err := readAll(text, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestAnOpenQuotationStopsAtTheLimit(t *testing.T) {
	_, _, err := readAll("a,b\n\"c,d\n"+strings.Repeat("e,f\n", 1<<20), Options{MaxRowBytes: 1 << 20})
	if err == nil || !strings.Contains(err.Error(), "f:2: the row is longer than the limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestWhole(t *testing.T) {
	for spelling, cases := range map[Spelling]map[string]string{
		Plain:    {"7": "7", "007": "007", "-12345678901234567890": "-12345678901234567890"},
		Float:    {"1.0": "1", "-2,0": "-2", "-0.0": "0", "3.00": "3", "1e+05": "100000", "2.5e+07": "25000000", "1.200000000000000000e+01": "12"},
		Rounded:  {"1.23457E+11": "1.23457E+11", "1.2e+18": "1.2e+18", "9007199254740992.0": "9007199254740992.0"},
		NotWhole: {"": "", "-": "-", "1.5": "1.5", "1.000": "1.000", "01.0": "01.0", "1e5": "1e5", "1.25e+01": "1.25e+01", "1.": "1."},
	} {
		for cell, want := range cases {
			if got, how := Whole(cell); got != want || how != spelling {
				t.Errorf("%q gives %q and %v", cell, got, how)
			}
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add("a,\"b\n\"\"c\",d\r\n,,\n")
	f.Add("\"a\tb\n\"c\"\t\"d\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, options := range []Options{{}, {Columns: 3, Literals: true, Comments: true}, {LazyQuotes: true, FirstLine: 2}} {
			rows, lines, _ := readAll(text, options)
			if slices.ContainsFunc(rows, func(cells []string) bool { return Filled(cells) == 0 }) || !slices.IsSorted(lines) {
				t.Errorf("got %q on lines %v", rows, lines)
			}
		}
		want, _, err := plainly(text, ',')
		if err != nil || strings.ContainsAny(text, "\r\ufeff=") {
			return
		}
		if got, _, err := readAll(text, Options{Separator: ','}); err == nil && !strings.Contains(text, ` "`) && !cmp.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
