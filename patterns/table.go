package patterns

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
	rows iter.Seq[[]cell]
}

// cell is a number or a text. The zero value is an empty cell.
type cell struct {
	kind   cellKind
	text   string
	number float64
}

type cellKind uint8

const (
	emptyCell cellKind = iota
	textCell
	countCell
	shareCell
)

func text(s string) cell                       { return cell{kind: textCell, text: s} }
func count[N int | int64 | Relation](n N) cell { return cell{kind: countCell, number: float64(n)} }
func fraction(x float64) cell                  { return cell{kind: shareCell, number: x} }

// String spells a share as Python does: in the fewest digits that read back
// exactly, and with a point.
func (c cell) String() string {
	switch c.kind {
	case countCell:
		return strconv.FormatInt(int64(c.number), 10)
	case shareCell:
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
	return Table{slices.DeleteFunc(slices.Clone(t.header), drop), func(yield func([]cell) bool) {
		var kept, previous []cell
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

func forPeople(c cell) string {
	const last = 0.9999 // only a perfect share shows as 1
	if c.kind == shareCell {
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
func (t Table) spelled(spell func(cell) string) iter.Seq[[]string] {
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
	for fields := range t.spelled(cell.String) {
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
