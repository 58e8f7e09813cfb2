package delimited

import (
	"encoding/csv"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Writer writes a table that pandas and R read back whole, and in which a
// spreadsheet finds no formula.
type Writer struct {
	csv *csv.Writer
	row []string
}

// NewWriter returns a writer for the separator ',' or '\t'.
func NewWriter(w io.Writer, separator rune) *Writer {
	out := csv.NewWriter(w)
	out.Comma = separator
	return &Writer{csv: out}
}

// Write writes one row. An error waits for Flush.
func (w *Writer) Write(cells ...string) {
	w.row = w.row[:0]
	for _, cell := range cells {
		if isFormula(cell) {
			cell = "'" + cell
		}
		// pandas ends a cell at a NUL, and R loses the rest of the line.
		w.row = append(w.row, strings.ReplaceAll(cell, "\x00", `\0`))
	}
	_ = w.csv.Write(w.row) // its buffer remembers the error
}

// Flush ends the table, and returns the first error.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}

// formulaStarts includes the full-width signs, which East Asian spreadsheets accept.
const formulaStarts = "=+-@＝＋－＠"

var negativeNumber = regexp.MustCompile(`^-(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

func isFormula(cell string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(cell, unicode.IsSpace))
	return strings.ContainsRune(formulaStarts, first) && !negativeNumber.MatchString(cell)
}
