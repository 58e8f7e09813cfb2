package delimited

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/athanor/athanor/internal/lines"
	"github.com/athanor/athanor/logic"
)

// Options says how a file is read. The zero value suits a table of any width.
type Options struct {
	// Separator is found from the first rows if it is zero.
	Separator rune
	// Columns is how many cells the caller needs in a row, or zero for all.
	Columns int
	// FirstLine is where the table starts. What stands above is not read.
	FirstLine int
	// Comments skips the lines that start with #.
	Comments bool
	// LazyQuotes lets a quoted cell hold quotation marks that are not doubled.
	LazyQuotes bool
	// Literals keeps the quotation marks of a cell such as "Ann" between tabs,
	// where no program would have had to add them, unless all texts have them.
	Literals bool
	// Transient saves a copy of the file. The strings of a row are then valid only
	// until the next is read.
	Transient bool
	// MaxRowBytes is a power of two. The default is lines.MaxBytes.
	MaxRowBytes int
	// QuoteAdvice and EncodingAdvice say what to do about quotation marks that make
	// no sense, and about text that is not UTF-8. Both have defaults.
	QuoteAdvice, EncodingAdvice string
}

func (o Options) forLines() lines.Options {
	return lines.Options{MaxBytes: o.MaxRowBytes, EncodingAdvice: o.EncodingAdvice}
}

// Row is a row with at least one cell that is not blank.
type Row struct {
	// Line is where the row starts.
	Line int
	// Cells have no space around them.
	Cells []string
	// Text is the row as it was written.
	Text string
}

// Reader reads a table row by row. It takes any line ends, and skips blank rows,
// Excel's "sep=" line, and the byte-order marks of files that were joined.
type Reader struct {
	// Separator is the one in use. A space stands for any number of them.
	Separator rune
	// Rival is a separator that fits the first rows as well, or zero.
	Rival rune
	// Sample holds the first rows that can be read. Next yields them too.
	Sample []Row

	name     string
	options  Options
	splitter *splitter
	header   []string
}

// The layout is judged from the start of a file.
const (
	sampleBytes = 1 << 20
	sampleRows  = 200
)

// NewReader reads the start of a file, whose name is for errors.
func NewReader(ctx context.Context, source io.Reader, name string, options Options) (*Reader, error) {
	text := &text{source: lines.NewReader(ctx, source, name, options.forLines()), line: 1}
	for more := true; more && len(text.held) < sampleBytes; {
		more = text.readMore()
	}
	if text.err != nil {
		return nil, text.err
	}
	if strings.Contains(text.held, "\x00") {
		return nil, fmt.Errorf("%s: this is not text, or is UTF-16 without a byte-order mark; %s", name, options.forLines().Advice())
	}
	if format := markupOf(text.held); format != "" {
		return nil, fmt.Errorf("%s: this is %s, not delimited text; export the data as CSV", name, format)
	}
	for text.line < options.FirstLine && text.hasLine() {
		text.nextLine()
	}
	r := &Reader{name: name, options: options, Separator: options.Separator}
	if r.Separator == 0 {
		r.Separator, r.Rival = r.findSeparator(text)
	}
	r.Sample = r.sample(text, r.Separator)
	text.borrows = options.Transient
	r.splitter = newSplitter(text, r.Separator, options)
	return r, nil
}

// markupOf names the formats whose commas might pass for separators.
func markupOf(text string) string {
	start := strings.ToLower(strings.Join(strings.Fields(text[:min(len(text), 64)]), ""))
	for prefix, format := range map[string]string{
		`{"`: "JSON", `[{"`: "JSON", `[["`: "JSON", "<?xml": "XML", "<!doctypehtml": "HTML", "<tableborder": "HTML",
	} {
		if strings.HasPrefix(start, prefix) {
			return format
		}
	}
	return ""
}

// Next returns the next row, or io.EOF. The following call reuses its slice of cells.
func (r *Reader) Next() (row Row, err error) {
	err = r.splitter.next(&row)
	for err == nil && r.header != nil && slices.Equal(row.Cells, r.header) {
		err = r.splitter.next(&row)
	}
	if err != nil {
		return Row{}, r.explain(err, row)
	}
	return row, nil
}

func (r *Reader) explain(err error, row Row) error {
	switch {
	case errors.Is(err, errLongRow):
		return logic.Errorf(r.pos(row), "the row is longer than the limit of %d MiB; is a quotation mark left open?", r.options.forLines().Limit()>>20)
	case errors.Is(err, errQuote) && strings.Contains(row.Text, `\"`):
		return r.Errorf(row, `a quotation mark is escaped as \", and CSV doubles it; in R, give write.table qmethod = "double"`)
	case errors.Is(err, errQuote):
		return r.Errorf(row, "a quotation mark is stray or left open; %s",
			cmp.Or(r.options.QuoteAdvice, "put the cell in quotation marks, and double those inside it"))
	}
	return err
}

// SkipHeader says that a row of the sample names the columns. Next then starts
// below it, and skips it where joined files repeat it.
func (r *Reader) SkipHeader(header Row) {
	r.SkipAbove(header.Line)
	r.header = header.Cells
}

// Names returns the cells of a header in the sample, after an empty one if the
// rows start with the names that R leaves without a header.
func (r *Reader) Names(header Row) []string {
	if r.hasRowNames(header) {
		return append([]string{""}, header.Cells...)
	}
	return header.Cells
}

// SkipAbove makes Next start at a line of the sample.
func (r *Reader) SkipAbove(line int) {
	for r.splitter.line < line && r.splitter.hasLine() {
		r.splitter.nextLine()
	}
}

// Below returns the rows of the sample that follow a header and do not repeat it.
func (r *Reader) Below(header Row) []Row {
	return slices.DeleteFunc(slices.Clone(r.Sample), func(row Row) bool {
		return row.Line < header.Line || slices.Equal(row.Cells, header.Cells)
	})
}

// hasRowNames recognises R's write.table, and pandas between spaces. Except between
// tabs it takes a sign in the header, since an extra cell may come of a decimal comma.
func (r *Reader) hasRowNames(header Row) bool {
	rows, width := r.Below(header), len(header.Cells)+1
	return (r.Separator == '\t' || mayOmitRowNames(header)) &&
		!slices.ContainsFunc(rows, func(row Row) bool { return len(row.Cells) != width || row.Cells[0] == "" }) &&
		slices.ContainsFunc(rows, func(row Row) bool { return row.Cells[width-1] != "" })
}

func mayOmitRowNames(header Row) bool { return header.Text[0] == '"' || header.Text[0] == ' ' }

// Errorf returns a mistake in a row.
func (r *Reader) Errorf(row Row, format string, args ...any) *logic.Error {
	err := logic.Errorf(r.pos(row), format, args...)
	firstLine, _, _ := strings.Cut(row.Text, "\n")
	err.Source = strings.Clone(strings.TrimSuffix(firstLine, "\r"))
	return err
}

func (r *Reader) pos(row Row) logic.Pos { return logic.Pos{File: r.name, Line: row.Line} }

// sample returns the first rows that can be read with a separator.
func (r *Reader) sample(start *text, separator rune) []Row {
	var rows []Row
	s := newSplitter(start.preview(), separator, r.options)
	for tried := 0; tried < sampleRows; tried++ {
		var row Row
		err := s.next(&row)
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			rows = append(rows, Row{row.Line, slices.Clone(row.Cells), row.Text})
		}
	}
	return rows
}
