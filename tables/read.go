package tables

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/delimited"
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

// Memory is checked as a table grows. Each distinct text also costs its place among the constants.
const (
	checkEveryBytes = 2 << 20
	bytesPerCell    = 4
	bytesPerValue   = 32
)

func readTable(ctx context.Context, source Source, log progress.Log) (*table, error) {
	layout := source.Layout
	file, err := files.OpenEncoded(source.Path, layout.Encoding)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := delimited.NewReader(ctx, file, source.Path, delimited.Options{
		Separator: layout.Separator, FirstLine: layout.Header, LazyQuotes: layout.LazyQuotes, MaxRowBytes: maxRowBytes,
		QuoteAdvice:    "Layout.LazyQuotes reads it as text, and Layout.Header LINE skips a title",
		EncodingAdvice: "name the file's encoding, as in Layout.Encoding windows-1252",
	})
	if err != nil {
		return nil, err
	}
	if reader.Rival != 0 {
		return nil, fmt.Errorf("%s: both %q and %q could separate the columns; say which with Layout.Separator", source.Path, reader.Separator, reader.Rival)
	}
	if reader.Separator == ' ' && layout.Separator == 0 {
		log.Notef("%s: spaces separate the columns. If there is only one, give Layout.Separator a comma.", source.Path)
	}
	t := &table{Source: source}
	t.Layout.Separator = reader.Separator
	header, err := t.findHeader(reader)
	if err != nil {
		return nil, err
	}
	if header.Line > reader.Sample[0].Line {
		log.Notef("%s: the column names are on line %d, and what stands above is skipped.", t.Path, header.Line)
	}
	if layout.Header != NoHeader {
		reader.SkipHeader(header)
		header.Cells = reader.Names(header)
	}
	if err := t.startColumns(header); err != nil {
		return nil, err
	}
	if err := t.readRows(reader, log); err != nil {
		return nil, err
	}
	if t.rows() == 0 {
		return nil, logic.Errorf(logic.Pos{File: t.Path, Line: header.Line}, "the table has no rows below its column names")
	}
	t.finishColumns()
	return t, nil
}

// checkMemory makes sure that the table could double, as its arrays do when they grow.
func (t *table) checkMemory() error {
	if t.rows() > maxRows {
		return fmt.Errorf("%s: the table passes the limit of %d rows", t.Path, maxRows)
	}
	size := 2 * t.bytes()
	for _, col := range t.columns {
		size += col.values.Len() * bytesPerValue
	}
	return memory.Check(float64(size+16*checkEveryBytes), "%s: reading on from row %d", t.Path, t.rows())
}

func (t *table) bytes() int {
	size := t.rows() * (len(t.columns) + 1) * bytesPerCell
	for _, col := range t.columns {
		size += col.values.Bytes()
	}
	return size
}

func (t *table) startColumns(header delimited.Row) error {
	if len(header.Cells) > MaxColumns {
		return logic.Errorf(logic.Pos{File: t.Path, Line: header.Line}, "the table passes the limit of %d columns", MaxColumns)
	}
	for _, name := range header.Cells {
		if t.Layout.Header == NoHeader {
			name = ""
		}
		t.columns = append(t.columns, &column{table: t, header: strings.Join(strings.Fields(name), " "), values: &facts.Domain{}})
	}
	return nil
}

// finishColumns names the columns that have no header, and drops them if
// they are empty.
func (t *table) finishColumns() {
	t.columns = slices.DeleteFunc(t.columns, func(col *column) bool { return col.header == "" && col.values.Len() == 0 })
	for i, col := range t.columns {
		col.isIndex = i == 0 && t.Layout.Header != NoHeader && delimited.IsIndexName(col.header) && col.every(logic.IsInteger)
		if col.header == "" {
			col.header = "column" + strconv.Itoa(i+1)
		}
	}
}
