package delimited

import (
	"encoding/csv"
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestWriterQuotesAndDisarms(t *testing.T) {
	for cell, want := range map[string]string{
		"plain":      "plain",
		`back\slash`: `back\slash`,
		`12" single`: `"12"" single"`,
		`"Ann"@en`:   `"""Ann""@en"`,
		"two\nlines": "\"two\nlines\"",
		"a\x00b":     `a\0b`,
		"=1+1":       "'=1+1",
		" =1+1":      "' =1+1",
		"＝1":         "'＝1",
		"@a":         "'@a",
		"+49 30":     "'+49 30",
		"-x":         "'-x",
		"-1+A1":      "'-1+A1",
		"-7":         "-7",
		"-1.5e-07":   "-1.5e-07",
	} {
		var text strings.Builder
		w := NewWriter(&text, '\t')
		w.Write(cell, "")
		if err := w.Flush(); err != nil || text.String() != want+"\t\n" {
			t.Errorf("%q is written as %q (%v), want %q", cell, text.String(), err, want)
		}
	}
}

func TestWrittenRowsReadBack(t *testing.T) {
	cell := rapid.StringOf(rapid.SampledFrom([]rune("a\"\\,\t\n' #é")))
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, 3, 3), 1, 5).Draw(t, "rows")
		separator := rapid.SampledFrom([]rune(",\t")).Draw(t, "separator")
		var text strings.Builder
		w := NewWriter(&text, separator)
		for _, row := range rows {
			w.Write(row...)
		}
		flushed := w.Flush()
		reader := csv.NewReader(strings.NewReader(text.String()))
		reader.Comma = separator
		got, err := reader.ReadAll()
		if err = errors.Join(flushed, err); err != nil || !slices.EqualFunc(got, rows, slices.Equal) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

type fullDisk struct{}

var errFull = errors.New("the disk is full")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestFlushReportsAnEarlierFailure(t *testing.T) {
	w := NewWriter(fullDisk{}, ',')
	w.Write(strings.Repeat("a", 1<<16))
	if err := w.Flush(); !errors.Is(err, errFull) {
		t.Errorf("got %v", err)
	}
}
