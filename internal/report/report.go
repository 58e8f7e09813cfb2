// Package report writes a table of results as aligned text, TSV, CSV or JSON.
package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/athanor/athanor/internal/delimited"
)

// Format is a way to write a Table.
type Format string

// The formats. Aligned is for people, and the only one that shortens numbers.
const (
	Aligned Format = "table"
	TSV     Format = "tsv"
	CSV     Format = "csv"
	JSON    Format = "json"
)

// Table is a result that is ready to be written.
type Table struct {
	header []string
	// rows may reuse its slice.
	rows iter.Seq[[]Cell]
}

// Cell is a number or a text. The zero value is an empty cell.
type Cell struct {
	kind   cellKind
	text   string
	number float64
}

type cellKind uint8

const (
	emptyCell cellKind = iota
	textCell
	countCell
	realCell
)

// Text returns a cell of text.
func Text(s string) Cell { return Cell{kind: textCell, text: s} }

// Count returns a cell with a whole number.
func Count[N ~int | ~int32 | ~int64 | ~uint32](n N) Cell {
	return Cell{kind: countCell, number: float64(n)}
}

// Real returns a cell with a number, such as a share. It is empty for NaN.
func Real(x float64) Cell {
	if math.IsNaN(x) {
		return Cell{}
	}
	return Cell{kind: realCell, number: x}
}

// Of returns a table with a row for each item. The header's names are separated
// by spaces, and cells appends an item's cells to an empty row.
func Of[T any](header string, items []T, cells func(row []Cell, item T) []Cell) Table {
	return Table{strings.Fields(header), func(yield func([]Cell) bool) {
		var row []Cell
		for _, item := range items {
			row = cells(row[:0], item)
			if !yield(row) {
				return
			}
		}
	}}
}

// String spells a real number as Python does: in the fewest digits that read back
// exactly, and with a point.
func (c Cell) String() string {
	switch c.kind {
	case countCell:
		return strconv.FormatInt(int64(c.number), 10)
	case realCell:
		if c.number == math.Trunc(c.number) {
			return strconv.FormatFloat(c.number, 'f', 1, 64)
		}
		return strconv.FormatFloat(c.number, 'g', -1, 64)
	default:
		return c.text
	}
}

// Without returns the table without the columns that drop picks, and without
// rows that thereby repeat the row before them.
func (t Table) Without(drop func(column string) bool) Table {
	return Table{slices.DeleteFunc(slices.Clone(t.header), drop), func(yield func([]Cell) bool) {
		var kept, previous []Cell
		for row := range t.rows {
			kept, previous = previous[:0], kept
			for i, c := range row {
				if !drop(t.header[i]) {
					kept = append(kept, c)
				}
			}
			if !slices.Equal(kept, previous) && !yield(kept) {
				return
			}
		}
	}}
}

// Write writes the table with its header.
func (t Table) Write(w io.Writer, format Format) error {
	out := bufio.NewWriter(w)
	var err error
	switch format {
	case Aligned:
		aligned := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		for fields := range t.spelled(forPeople) {
			fmt.Fprintln(aligned, strings.Join(fields, "\t"))
		}
		err = aligned.Flush()
	case TSV:
		err = t.writeDelimited(out, '\t')
	case CSV:
		err = t.writeDelimited(out, ',')
	case JSON:
		err = t.writeJSON(out)
	default:
		err = fmt.Errorf("unknown format %q", format)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

var lineEscapes = strings.NewReplacer("\t", `\t`, "\n", `\n`, "\r", `\r`)

func forPeople(c Cell) string {
	const last = 0.9999 // only a perfect share shows as 1
	if c.kind == realCell {
		if c.number < 1 {
			c.number = min(c.number, last)
		}
		return strconv.FormatFloat(c.number, 'f', 4, 64)
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, lineEscapes.Replace(c.String()))
}

// spelled yields the header and the rows as text.
func (t Table) spelled(spell func(Cell) string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		fields := slices.Clone(t.header)
		if !yield(fields) {
			return
		}
		for row := range t.rows {
			for i, c := range row {
				fields[i] = spell(c)
			}
			if !yield(fields) {
				return
			}
		}
	}
}

func (t Table) writeDelimited(w io.Writer, separator rune) error {
	out := delimited.NewWriter(w, separator)
	for fields := range t.spelled(Cell.String) {
		out.Write(fields...)
	}
	return out.Flush()
}

// writeJSON writes one array, with an object for each row.
func (t Table) writeJSON(out io.Writer) error {
	fmt.Fprint(out, "[")
	lead := "\n"
	for row := range t.rows {
		fmt.Fprint(out, lead+"  {")
		for i, c := range row {
			if i > 0 {
				fmt.Fprint(out, ", ")
			}
			fmt.Fprint(out, `"`+t.header[i]+`": `)
			switch c.kind {
			case emptyCell:
				fmt.Fprint(out, "null")
			case textCell:
				quoted, err := json.Marshal(c.text)
				if err != nil {
					return err
				}
				fmt.Fprintf(out, "%s", quoted)
			default:
				fmt.Fprint(out, c.String())
			}
		}
		fmt.Fprint(out, "}")
		lead = ",\n"
	}
	_, err := fmt.Fprint(out, "\n]\n")
	return err
}
