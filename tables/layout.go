package tables

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/athanor/athanor/internal/delimited"
	"github.com/athanor/athanor/logic"
)

// findHeader returns the row of column names. Rows above it are titles: they
// fill only one cell, or no more than half of those that the table uses.
func (t *table) findHeader(reader *delimited.Reader) (delimited.Row, error) {
	rows := reader.Sample
	if len(rows) == 0 {
		if _, err := reader.Next(); err != nil && !errors.Is(err, io.EOF) {
			return delimited.Row{}, err
		}
		return delimited.Row{}, logic.Errorf(logic.Pos{File: t.Path}, "the table has no rows")
	}
	if t.Layout.Header != 0 {
		return rows[0], nil
	}
	var filled []int
	for _, row := range rows {
		filled = append(filled, delimited.Filled(row.Cells))
	}
	used := slices.Max(filled)
	at := slices.IndexFunc(filled, func(count int) bool { return count > used/2 || used == 1 })
	if at > 0 && used == 2 && slices.Index(reader.Names(rows[at-1]), "") == 0 && len(reader.Names(rows[at-1])) == 2 {
		at-- // one named column beside the unnamed index that pandas and R write
	}
	header := rows[at]
	below := reader.Below(header)
	for i, name := range reader.Names(header) {
		repeats := 0
		for _, row := range below {
			if i < len(row.Cells) && name != "" && row.Cells[i] == name {
				repeats++
			}
		}
		if _, isTruth := truthOf(name); looksNumeric(name) || repeats > 1 || isTruth && repeats > 0 {
			return delimited.Row{}, logic.Errorf(logic.Pos{File: t.Path, Line: header.Line},
				"%q looks like data, not like the name of a column; give the line of the names with Layout.Header %d, or Layout.Header 0 if there is none",
				name, header.Line)
		}
	}
	return header, nil
}

// totalWords start the row that a spreadsheet adds below its data.
var totalWords = []string{"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"}

func isTotal(cells []string) bool {
	first := cells[slices.IndexFunc(cells, func(cell string) bool { return cell != "" })]
	first = strings.TrimSuffix(first, ":")
	return slices.ContainsFunc(totalWords, func(word string) bool { return len(word) == len(first) && strings.EqualFold(word, first) })
}
