package tables

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/progress"
)

// Limits on a table.
const (
	// maxRowBytes is hundreds of times a spreadsheet's largest cell. It stops
	// an endless line, or an unclosed quotation, before that fills memory.
	maxRowBytes = 8 << 20
	// MaxColumns is as many as a spreadsheet has.
	MaxColumns = 16384
	// maxRows keeps line numbers within 32 bits.
	maxRows = 1 << 30
)

// Memory is checked as a table grows. Each distinct text also costs its slot
// in a hash table and its place among the constants.
const (
	checkEveryBytes = 2 << 20
	bytesPerCell    = 4
	bytesPerValue   = 80
)

// input watches the bytes of a file on their way to the CSV reader.
type input struct {
	io.Reader
	ctx context.Context
	// oldMac marks a file whose lines end in a carriage return alone.
	oldMac   bool
	sinceRow int
}

var errLongRow = fmt.Errorf("a row is longer than the limit of %d MiB; is a quotation mark left open?", maxRowBytes>>20)

func (in *input) Read(buffer []byte) (int, error) {
	if in.sinceRow > maxRowBytes {
		return 0, errLongRow
	}
	if err := in.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := in.Reader.Read(buffer)
	in.sinceRow += n
	if in.oldMac {
		copy(buffer, in.withNewlines(buffer[:n]))
	}
	return n, err
}

func (in *input) withNewlines(text []byte) []byte {
	if !in.oldMac {
		return text
	}
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
}

func readTable(ctx context.Context, source Source, log progress.Log) (*table, error) {
	file, err := files.OpenText(source.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var text io.Reader = file
	if name := source.Layout.Encoding; name != "" {
		encoding, err := htmlindex.Get(name)
		if err != nil {
			return nil, fmt.Errorf("unknown encoding %q; a usual one is windows-1252", name)
		}
		text = encoding.NewDecoder().Reader(file)
	}
	buffered := bufio.NewReaderSize(text, sampleBytes)
	start, err := buffered.Peek(sampleBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", source.Path, err)
	}
	if bytes.IndexByte(start, 0) >= 0 {
		return nil, fmt.Errorf("%s: this is not a text file; save the sheet as CSV, or name its encoding with -encoding", source.Path)
	}
	in := &input{Reader: buffered, ctx: ctx}
	in.oldMac = !bytes.Contains(start, []byte("\r\n")) && bytes.Count(start, []byte("\r")) > bytes.Count(start, []byte("\n"))
	start = in.withNewlines(start)

	t := &table{Source: source}
	if err := t.findSeparator(start); err != nil {
		return nil, err
	}
	sample := t.Layout.sample(start)
	header, err := t.findHeader(sample)
	if err != nil {
		return nil, err
	}
	if header.line > sample[0].line {
		log.Notef("%s: the column names are on line %d, and what stands above is skipped.", t.Path, header.line)
	}
	if err := t.readRows(in, header, log); err != nil {
		return nil, err
	}
	t.finishColumns()
	return t, nil
}

func (t *table) readRows(in *input, header record, log progress.Log) error {
	if err := t.startColumns(header); err != nil {
		return err
	}
	reader := t.Layout.reader(in)
	reader.ReuseRecord = true
	// Rows wait here until it is known that they are not the footer.
	var waiting []record
	var last record
	for checked := 0; ; {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		in.sinceRow = 0
		if err != nil {
			if err := t.readError(err); err != nil {
				return err
			}
			continue
		}
		line, _ := reader.FieldPos(0)
		isHeader := t.Layout.Header != NoHeader
		if line < header.line || trim(cells) == 0 || isHeader && slices.Equal(cells, header.cells) {
			continue // joined files repeat their header
		}
		row := record{line, cells}
		if t.Layout.Footer > 0 {
			if waiting = append(waiting, record{line, slices.Clone(cells)}); len(waiting) <= t.Layout.Footer {
				continue
			}
			row, waiting = waiting[0], waiting[1:]
		}
		if err := t.addRow(row); err != nil {
			return err
		}
		last = record{row.line, append(last.cells[:0], row.cells...)}
		if volume := t.textBytes + t.rows()*len(t.columns)*bytesPerCell; volume-checked > checkEveryBytes {
			checked = volume
			log.Step("reading "+t.Path, t.rows(), 0)
			if err := t.checkMemory(); err != nil {
				return err
			}
		}
	}
	if t.rows() == 0 {
		return logic.Errorf(logic.Pos{File: t.Path, Line: header.line}, "the table has no rows below its column names")
	}
	if t.Layout.Footer == 0 && isTotal(last.cells) {
		return t.errorf(t.rows()-1, "the last row looks like a total; drop it with -footer 1, or keep it with -footer 0")
	}
	return nil
}

// readError explains an error of the CSV reader. It returns nil for a stray
// quotation mark above a header whose line was given.
func (t *table) readError(err error) error {
	malformed, ok := errors.AsType[*csv.ParseError](err)
	if !ok {
		return fmt.Errorf("%s: %w", t.Path, err)
	}
	if malformed.Line < t.Layout.Header {
		return nil
	}
	return logic.Errorf(logic.Pos{File: t.Path, Line: malformed.StartLine},
		"a quotation mark is stray or left open; -lazyQuotes reads it as text, and -header LINE skips a title")
}

// checkMemory makes sure that the table could double, as its arrays do when they grow.
func (t *table) checkMemory() error {
	if t.rows() > maxRows {
		return fmt.Errorf("%s: the table passes the limit of %d rows", t.Path, maxRows)
	}
	size := 2 * (t.textBytes + t.rows()*(len(t.columns)+1)*bytesPerCell)
	for _, col := range t.columns {
		size += col.values.Len() * bytesPerValue
	}
	return memory.Check(float64(size+16*checkEveryBytes), "%s: reading on from row %d", t.Path, t.rows())
}

func (t *table) startColumns(header record) error {
	if len(header.cells) > MaxColumns {
		return logic.Errorf(logic.Pos{File: t.Path, Line: header.line}, "the table passes the limit of %d columns", MaxColumns)
	}
	for _, name := range header.cells {
		if !utf8.ValidString(name) {
			return t.encodingError(header.line, name)
		}
		if t.Layout.Header == NoHeader {
			name = ""
		}
		t.columns = append(t.columns, &column{table: t, header: strings.Join(strings.Fields(name), " "), values: &facts.Domain{}})
	}
	return nil
}

func (t *table) encodingError(line int, text string) error {
	return logic.Errorf(logic.Pos{File: t.Path, Line: line},
		"%.40q is not UTF-8; name the file's encoding, as in -encoding windows-1252", text)
}

func (t *table) addRow(row record) error {
	if t.rows() == cap(t.lines) {
		// Doubling copies less than append's steps, and leaves fewer holes in memory.
		t.lines = slices.Grow(t.lines, t.rows()+1)
		for _, col := range t.columns {
			col.cells = slices.Grow(col.cells, cap(t.lines)-len(col.cells))
		}
	}
	t.lines = append(t.lines, int32(row.line))
	width := len(t.columns)
	if len(row.cells) > width && trim(row.cells[width:]) > 0 {
		return t.errorf(t.rows()-1, "the row has %d cells for %d columns; quote a cell that holds %q, or set -sep or -header",
			len(row.cells), width, t.Layout.Separator)
	}
	for i, col := range t.columns {
		if i >= len(row.cells) && col.header != "" && !t.Layout.Ragged {
			return t.errorf(t.rows()-1, "the row has %d cells for %d columns; -ragged reads the rest as blank, and -footer N drops notes at the end",
				len(row.cells), width)
		}
		if i >= len(row.cells) || row.cells[i] == "" || slices.Contains(t.Layout.Missing, row.cells[i]) {
			col.cells = append(col.cells, blank)
			col.blanks++
			continue
		}
		text, known := row.cells[i], col.values.Len()
		col.cells = append(col.cells, col.values.Add(text))
		if col.values.Len() > known {
			if !utf8.ValidString(text) {
				return t.encodingError(row.line, text)
			}
			t.textBytes += len(text)
		}
	}
	return nil
}

// finishColumns names the columns that have no header, and drops them if
// they are empty.
func (t *table) finishColumns() {
	t.columns = slices.DeleteFunc(t.columns, func(col *column) bool { return col.header == "" && col.values.Len() == 0 })
	for i, col := range t.columns {
		col.isIndex = i == 0 && col.header == "" && t.Layout.Header != NoHeader && col.countsRows()
		if col.header == "" {
			col.header = "column" + strconv.Itoa(i+1)
		}
	}
}

// countsRows recognises the row numbers that pandas and R write.
func (c *column) countsRows() bool { return c.isUnique() && c.every(logic.IsInteger) }
