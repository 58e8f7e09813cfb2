package tables

import (
	"io"
	"slices"
)

// Database is the facts of one group of rows.
type Database struct {
	// Name is fit to be part of a file's name. It is empty without a split.
	Name string

	conversion *Conversion
	group      int32
	// rows has an entry for each table.
	rows []rowsByGroup
}

type rowsByGroup map[int32][]int32

// Write writes the facts as a .db file.
func (d Database) Write(w io.Writer) error { return d.write(w, true) }

// WriteEvidence is Write without the columns of Options.HoldOut.
func (d Database) WriteEvidence(w io.Writer) error { return d.write(w, false) }

const chunkBytes = 64 << 10

func (d Database) write(w io.Writer, withHeldOut bool) error {
	var text []byte
	for _, p := range d.conversion.predicates {
		if p.heldOut && !withHeldOut {
			continue
		}
		rows := d.rows[slices.Index(d.conversion.tables, p.table)]
		for _, group := range []int32{everywhere, d.group} {
			for _, row := range rows[group] {
				if p.has(int(row)) && merge(d.group, p.args[len(p.args)-1].group(int(row))) != nowhere {
					text = p.appendFact(text, row)
				}
				if len(text) >= chunkBytes {
					if _, err := w.Write(text); err != nil {
						return err
					}
					text = text[:0]
				}
			}
		}
	}
	_, err := w.Write(text)
	return err
}

func (p *predicate) appendFact(text []byte, row int32) []byte {
	if p.truth != nil && p.truth.cells[row] == 0 {
		text = append(text, '!')
	}
	text = append(append(text, p.name...), '(')
	for _, arg := range p.args {
		if arg.of.isReal {
			return append(append(append(text[:len(text)-1], ") "...), arg.of.constants[arg.cells[row]]...), '\n')
		}
		text = append(append(text, arg.of.constants[arg.cells[row]]...), ',')
	}
	return append(text[:len(text)-1], ")\n"...)
}
