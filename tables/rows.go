package tables

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/delimited"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/progress"
)

// A batch of rows takes far longer to store than to hand over, and stays in the cache.
const (
	batchCells = 1 << 12
	batchBytes = 1 << 17
)

// rowBatch holds some rows, each with a cell for every column.
type rowBatch struct {
	lines   []int32
	cells   []string
	lookups facts.NameBatch
}

// rowSource cuts the rows above a table's footer into batches.
type rowSource struct {
	*table
	reader *delimited.Reader
	// waiting holds rows until it is known that they are not the footer.
	waiting     []delimited.Row
	endsInTotal bool
}

func (t *table) readRows(reader *delimited.Reader, log progress.Log) error {
	source, checked := rowSource{table: t, reader: reader}, 0
	var values []*facts.Domain
	for _, col := range t.columns {
		values = append(values, col.values)
	}
	err := parallel.Relay(source.fill, t.hash, func(b *rowBatch) error {
		t.store(b, b.lookups.Add(values...))
		volume := t.bytes()
		if volume-checked <= checkEveryBytes {
			return nil
		}
		checked = volume
		log.Step("reading "+t.Path, t.rows(), 0)
		return t.checkMemory()
	})
	if err == nil && t.Layout.Footer == 0 && source.endsInTotal {
		return t.errorf(t.rows()-1, "the last row looks like a total; drop it with Layout.Footer 1, or keep it with Layout.Footer 0")
	}
	return err
}

func (s *rowSource) fill(b *rowBatch) error {
	b.lines, b.cells = b.lines[:0], b.cells[:0]
	for size := 0; size < batchBytes && len(b.cells) < batchCells; {
		row, err := s.next()
		if errors.Is(err, io.EOF) && len(b.lines) > 0 {
			break
		}
		if err := cmp.Or(err, s.checkWidth(row)); err != nil {
			return err
		}
		b.lines, b.cells = append(b.lines, int32(row.Line)), append(b.cells, row.Cells[:min(len(row.Cells), len(s.columns))]...)
		for len(b.cells) < len(b.lines)*len(s.columns) {
			b.cells = append(b.cells, "")
		}
		size += len(row.Text)
		s.endsInTotal = isTotal(row.Cells)
	}
	return nil
}

func (s *rowSource) next() (delimited.Row, error) {
	if s.Layout.Footer <= 0 {
		return s.reader.Next()
	}
	for len(s.waiting) <= s.Layout.Footer {
		row, err := s.reader.Next()
		if err != nil {
			return row, err
		}
		row.Cells = slices.Clone(row.Cells)
		s.waiting = append(s.waiting, row)
	}
	row := s.waiting[0]
	s.waiting = s.waiting[1:]
	return row, nil
}

func (t *table) checkWidth(row delimited.Row) error {
	at, cells, width := logic.Pos{File: t.Path, Line: row.Line}, len(row.Cells), len(t.columns)
	switch {
	case cells > width && delimited.Filled(row.Cells[width:]) > 0:
		return logic.Errorf(at, "the row has %d cells for %d columns; quote a cell that holds %q, or set Layout.Separator or Layout.Header",
			cells, width, t.Layout.Separator)
	case cells < width && !t.Layout.Ragged && slices.ContainsFunc(t.columns[cells:], func(col *column) bool { return col.header != "" }):
		return logic.Errorf(at, "the row has %d cells for %d columns; Layout.Ragged reads the rest as blank, and Layout.Footer N drops notes at the end",
			cells, width)
	}
	return nil
}

// hash empties the cells that stand for a blank, and queues the others column by column.
func (t *table) hash(b *rowBatch) {
	b.lookups.Reset()
	for column := range t.columns {
		for i := column; i < len(b.cells); i += len(t.columns) {
			if b.cells[i] == "" || slices.Contains(t.Layout.Missing, b.cells[i]) {
				b.cells[i] = ""
			} else {
				b.lookups.Queue(column, b.cells[i])
			}
		}
	}
}

// store takes the numbers of the cells that hash has queued.
func (t *table) store(b *rowBatch, values []int32) {
	room := cap(t.lines)
	if rows := t.rows() + len(b.lines); rows > room {
		room = max(rows, 2*room) // doubling copies less than append's steps, and leaves fewer holes in memory
	}
	t.lines = append(parallel.Grown(t.lines, room), b.lines...)
	for column, col := range t.columns {
		cells := parallel.Grown(col.cells, room)
		for i := column; i < len(b.cells); i += len(t.columns) {
			if b.cells[i] == "" {
				cells = append(cells, blank)
				col.blanks++
				continue
			}
			cells, values = append(cells, values[0]), values[1:]
		}
		col.cells = cells
	}
}
