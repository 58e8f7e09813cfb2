package tables

import (
	"io"
	"slices"

	"github.com/athanor/athanor/internal/parallel"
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

// passage is some facts of one predicate.
type passage struct {
	*predicate
	rows []int32
	text []byte
}

// passageRows take far longer to spell than to hand over.
const passageRows = 1 << 12

func (d Database) write(w io.Writer, withHeldOut bool) error {
	var waiting []passage
	for _, p := range d.conversion.predicates {
		if p.heldOut && !withHeldOut {
			continue
		}
		rows := d.rows[slices.Index(d.conversion.tables, p.table)]
		for _, group := range []int32{everywhere, d.group} {
			for some := range slices.Chunk(rows[group], passageRows) {
				waiting = append(waiting, passage{predicate: p, rows: some})
			}
		}
	}
	next := func(p *passage) error {
		if len(waiting) == 0 {
			return io.EOF
		}
		p.predicate, p.rows, p.text, waiting = waiting[0].predicate, waiting[0].rows, p.text[:0], waiting[1:]
		return nil
	}
	return parallel.Relay(next, d.spell, func(p *passage) error {
		_, err := w.Write(p.text)
		return err
	})
}

func (d Database) spell(p *passage) {
	for _, row := range p.rows {
		if p.has(int(row)) && merge(d.group, p.args[len(p.args)-1].group(int(row))) != nowhere {
			p.text = p.appendFact(p.text, row)
		}
	}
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
