package delimited

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	errQuote   = errors.New("bad quoting")
	errLongRow = errors.New("the row is too long")
)

// splitter cuts text into rows and cells. Most lines can be cut at every
// separator, which is several times quicker than encoding/csv. That takes over
// where a quoted cell holds a separator or a line break.
type splitter struct {
	*text
	options   Options
	separator string
	csv       *csv.Reader
	// unread is what encoding/csv has yet to take of the current line.
	unread string
	cells  []string

	// tabs is the commonest number of them in a line whose quotation marks pair up.
	tabs         int
	keepLiterals bool
}

func newSplitter(t *text, separator rune, options Options) *splitter {
	s := &splitter{text: t, options: options, separator: string(separator)}
	s.csv = csv.NewReader(s)
	s.csv.Comma, s.csv.LazyQuotes = separator, options.LazyQuotes
	s.csv.FieldsPerRecord, s.csv.ReuseRecord = -1, true
	s.csv.TrimLeadingSpace = separator != '\t' // or it would swallow blank cells
	if separator == '\t' {
		s.surveyTabs()
	}
	return s
}

// surveyTabs looks at the first lines. Many programs write quotation marks
// between tabs as they are, and others use them as CSV does.
func (s *splitter) surveyTabs() {
	counts := map[int]int{}
	for ahead := s.preview(); ahead.hasLine() && ahead.line < s.line+sampleRows; {
		line := ahead.nextLine()
		s.cut(line)
		tabs := len(s.cells) - 1
		if tabs == 0 || strings.Count(line, `"`)%2 == 1 || slices.ContainsFunc(s.cells, isOpen) {
			continue
		}
		counts[tabs]++
		if s.tabs == 0 || counts[tabs] > counts[s.tabs] {
			s.tabs = tabs
		}
		s.keepLiterals = s.keepLiterals || s.options.Literals && slices.ContainsFunc(s.cells, isBareText)
	}
}

// isBareText is true of a cell that a program which quotes all texts would have quoted.
func isBareText(cell string) bool {
	return !strings.Contains(cell, `"`) && cell != "NA" && strings.Trim(cell, "0123456789.e+-") != ""
}

// next fills in the next row. With errQuote and errLongRow it has no cells.
func (s *splitter) next(row *Row) error {
	for {
		s.rowStart = s.at
		if !s.hasLine() {
			return cmp.Or(s.err, io.EOF)
		}
		row.Line = s.line
		line := s.nextLine()
		if s.options.Comments && strings.HasPrefix(strings.TrimSpace(line), "#") || isSeparatorHint(line) {
			continue
		}
		var err error
		if s.cut(line) {
			err = s.unquote(row.Line)
		}
		row.Text = s.row()
		if err != nil {
			return err
		}
		if Filled(s.cells) > 0 && (s.separator != "|" || !isRule(line)) {
			row.Cells = s.cells
			return nil
		}
	}
}

// isRule recognises the line below the header of a table in Markdown, or from psql.
func isRule(line string) bool {
	return strings.Contains(line, "---") && strings.Trim(line, "-:+| \r\n") == ""
}

// isSeparatorHint recognises the line "sep=;" that is written for Excel.
func isSeparatorHint(line string) bool {
	if line[0] != 's' && line[0] != '"' {
		return false
	}
	hint, found := strings.CutPrefix(strings.TrimPrefix(line, `"`), "sep=")
	return found && strings.Trim(hint, separators+"\" \r\n") == ""
}

// cut splits a line at every separator, and reports whether a cell starts with
// a quotation mark.
func (s *splitter) cut(line string) (quoted bool) {
	cells, separator := s.cells[:0], s.separator
	for rest := strings.TrimSuffix(line[:len(line)-1], "\r"); ; {
		var end int
		if len(separator) == 1 {
			end = strings.IndexByte(rest, separator[0])
		} else {
			end = strings.Index(rest, separator)
		}
		cell := rest
		if end >= 0 {
			cell, rest = rest[:end], rest[end+len(separator):]
		}
		if cell == "" || !isPlain(cell[0]) || !isPlain(cell[len(cell)-1]) {
			cell = strings.TrimSpace(cell)
			quoted = quoted || strings.HasPrefix(cell, `"`)
		}
		if cell != "" || separator != " " {
			cells = append(cells, cell)
		}
		if end < 0 {
			s.cells = cells
			return quoted
		}
	}
}

// isPlain is true of a byte that is surely neither space nor a quotation mark.
func isPlain(b byte) bool { return '"' < b && b < utf8.RuneSelf }

// unquote finishes a row that cut has found quotation marks in.
func (s *splitter) unquote(line int) error {
	if s.options.LazyQuotes || slices.ContainsFunc(s.cells, isOpen) {
		firstLength := s.at - s.rowStart
		s.unread = s.held[s.rowStart:s.at]
		record, err := s.csv.Read()
		_, malformed := errors.AsType[*csv.ParseError](err)
		quotesMayBeText := s.separator == "\t" && !s.options.LazyQuotes
		switch {
		case s.err != nil:
			return s.err
		case err == nil && (!quotesMayBeText || !s.linesAreRows()):
			s.cells = s.cells[:0]
			for _, cell := range record {
				s.cells = append(s.cells, strings.TrimSpace(cell))
			}
			return nil
		case !quotesMayBeText && !malformed:
			return err
		}
		s.at, s.line = s.rowStart+firstLength, line+1
		s.cut(s.held[s.rowStart:s.at]) // reading on may have moved the line
		if !quotesMayBeText {
			return errQuote
		}
	}
	for i, cell := range s.cells {
		s.cells[i] = s.unquoteCell(cell)
	}
	return nil
}

// isOpen is true of the start of a quoted cell that was cut apart.
func isOpen(cell string) bool { return strings.HasPrefix(cell, `"`) && strings.Count(cell, `"`)%2 == 1 }

// linesAreRows reports whether each line of the row is complete by itself. Then
// its quotation marks pair up only by chance.
func (s *splitter) linesAreRows() bool {
	for line := range strings.Lines(s.row()) {
		if strings.Count(line, "\t") != s.tabs && strings.TrimSpace(line) != "" {
			return false
		}
	}
	return true
}

// unquoteCell leaves a cell such as "Ann"@en as it is, which is not quoted as a whole.
func (s *splitter) unquoteCell(cell string) string {
	if len(cell) < 2 || cell[0] != '"' || cell[len(cell)-1] != '"' {
		return cell
	}
	inside := cell[1 : len(cell)-1]
	escapes := []string{`""`, `\"`} // the second is that of R's write.table
	if s.keepLiterals {
		if !strings.ContainsAny(inside, `",`) { // Excel quotes a comma even between tabs
			return cell
		}
		escapes = escapes[:1]
	}
	for _, escape := range escapes {
		if strings.Count(inside, `"`) == strings.Count(inside, escape)*strings.Count(escape, `"`) {
			return strings.TrimSpace(strings.ReplaceAll(inside, escape, `"`))
		}
	}
	return cell
}

// Read feeds encoding/csv one line at a time, so that it takes none beyond its row.
func (s *splitter) Read(buffer []byte) (int, error) {
	if s.unread == "" {
		if s.at-s.rowStart > s.options.forLines().Limit() {
			return 0, errLongRow
		}
		if !s.hasLine() {
			return 0, io.EOF
		}
		s.unread = s.nextLine()
	}
	n := copy(buffer, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
