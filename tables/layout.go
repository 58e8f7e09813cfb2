package tables

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/athanor/athanor/logic"
)

// The layout is judged from the start of a file.
const (
	sampleBytes = 1 << 20
	sampleRows  = 200
)

const separators = ",;\t|"

// record is a row that is not empty.
type record struct {
	line  int
	cells []string
}

func (l Layout) reader(r io.Reader) *csv.Reader {
	reader := csv.NewReader(r)
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = l.Separator, -1, l.LazyQuotes
	reader.TrimLeadingSpace = l.Separator != '\t' // or it would swallow blank cells
	return reader
}

// trim removes the space around cells, and counts those that are not blank.
func trim(cells []string) (filled int) {
	for i, cell := range cells {
		if cells[i] = strings.TrimSpace(cell); cells[i] != "" {
			filled++
		}
	}
	return filled
}

// sample returns the first rows that can be read with the layout's separator.
func (l Layout) sample(start []byte) (rows []record) {
	reader := l.reader(bytes.NewReader(start))
	for len(rows) < sampleRows {
		cells, err := reader.Read()
		if _, malformed := errors.AsType[*csv.ParseError](err); malformed {
			continue
		}
		if err != nil {
			break
		}
		if line, _ := reader.FieldPos(0); trim(cells) > 0 && line >= l.Header && !isSeparatorHint(cells) {
			rows = append(rows, record{line, cells})
		}
	}
	return rows
}

// isSeparatorHint recognises the line "sep=;" that is written for Excel.
func isSeparatorHint(cells []string) bool {
	return len(cells) <= 2 && strings.HasPrefix(cells[0], "sep=") && len(cells[0]) <= len("sep=;")
}

// fit says how well a separator explains the sample: the rows of the commonest
// width, less the rows after the first of them that it does not split.
func fit(rows []record) int {
	widths, best := map[int]int{}, 0
	unsplit := 0
	for _, row := range rows {
		switch width := len(row.cells); {
		case width > 1:
			widths[width]++
			best = max(best, widths[width])
		case best > 0:
			unsplit++
		}
	}
	return best - unsplit
}

func (t *table) findSeparator(start []byte) error {
	if t.Layout.Separator != 0 {
		return nil
	}
	best, winners := 1, []rune(nil)
	for _, separator := range separators {
		layout := t.Layout
		layout.Separator = separator
		switch score := fit(layout.sample(start)); {
		case score > best:
			best, winners = score, []rune{separator}
		case score == best:
			winners = append(winners, separator)
		}
	}
	if len(winners) > 1 {
		return logic.Errorf(logic.Pos{File: t.Path}, "both %q and %q could separate the columns; say which with -sep", winners[0], winners[1])
	}
	t.Layout.Separator = append(winners, ',')[0]
	return nil
}

// findHeader returns the row of column names. Rows above it are titles: they
// fill only one cell, or no more than half of those that the table uses.
func (t *table) findHeader(rows []record) (record, error) {
	if len(rows) == 0 {
		return record{}, logic.Errorf(logic.Pos{File: t.Path}, "the table has no rows")
	}
	if t.Layout.Header != 0 {
		return rows[0], nil
	}
	var filled []int
	for _, row := range rows {
		filled = append(filled, trim(row.cells))
	}
	used := slices.Max(filled)
	at := slices.IndexFunc(filled, func(count int) bool { return count > used/2 || used == 1 })
	if at > 0 && used == 2 && len(rows[at-1].cells) == 2 && rows[at-1].cells[0] == "" {
		at-- // one named column beside the unnamed index that pandas writes
	}
	header := rows[at]
	for i, name := range header.cells {
		repeats := 0
		for _, row := range rows[at+1:] {
			if i < len(row.cells) && name != "" && row.cells[i] == name && !slices.Equal(row.cells, header.cells) {
				repeats++
			}
		}
		if _, isTruth := truthOf(name); looksNumeric(name) || repeats > 1 || isTruth && repeats > 0 {
			return record{}, logic.Errorf(logic.Pos{File: t.Path, Line: header.line},
				"%q looks like data, not like the name of a column; give the line of the names with -header %d, or -header 0 if there is none",
				name, header.line)
		}
	}
	return header, nil
}

// totalWords start the row that a spreadsheet adds below its data.
var totalWords = []string{"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"}

func isTotal(cells []string) bool {
	first := cells[slices.IndexFunc(cells, func(cell string) bool { return cell != "" })]
	return slices.Contains(totalWords, strings.ToLower(strings.TrimSuffix(first, ":")))
}
