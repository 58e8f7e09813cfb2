package graph

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/athanor/athanor/graph/internal/lines"
	"github.com/athanor/athanor/logic"
)

// Columns holds the places of the subject, the predicate and the object in a
// table's rows, counted from 0.
type Columns [3]int

// columnNames lists what people call the three columns.
var columnNames = [3][]string{
	{"head", "subject", "source", "src", "from", "h", "s", "head_label", "head_id", "node1", "entity1"},
	{"relation", "predicate", "property", "rel", "type", "r", "p", "relation_label", "relation_id", "label"},
	{"tail", "object", "target", "dst", "to", "t", "o", "tail_label", "tail_id", "node2", "entity2"},
}

// ParseColumns reads an order of columns: their names, as in "head,tail,relation"
// or "htr", or the places of head, relation and tail, as in "0,2,1" or "1,3,2".
func ParseColumns(text string) (Columns, error) {
	words := strings.FieldsFunc(text, func(c rune) bool { return c == ',' || c == ' ' })
	if len(words) == 1 {
		words = strings.Split(words[0], "")
	}
	if columns, ok := columnsNamed(words); ok {
		return columns, nil
	}
	if sorted := slices.Sorted(slices.Values(words)); slices.Equal(sorted, []string{"0", "1", "2"}) || slices.Equal(sorted, []string{"1", "2", "3"}) {
		return Columns{slices.Index(sorted, words[0]), slices.Index(sorted, words[1]), slices.Index(sorted, words[2])}, nil
	}
	return Columns{}, fmt.Errorf("%q is not an order of columns; name each once, as in head,tail,relation", text)
}

func columnsNamed(words []string) (columns Columns, ok bool) {
	for role, names := range columnNames {
		columns[role] = slices.IndexFunc(words, func(word string) bool { return slices.Contains(names, strings.ToLower(word)) })
	}
	return columns, len(words) == 3 && slices.Min(columns[:]) >= 0
}

// warnOfHeader points out a first row that shares no label with the many others.
func (l *loader) warnOfHeader(path string, rows []Triple) {
	const manyRows = 20
	if len(rows) < manyRows {
		return
	}
	first := rows[0]
	inFirst := func(node Node) bool { return node == first.Subject || node == first.Object }
	if !slices.ContainsFunc(rows[1:], func(t Triple) bool {
		return t.Predicate == first.Predicate || inFirst(t.Subject) || inFirst(t.Object)
	}) {
		l.Log.Warnf("%s: the first row is read as a triple, but no other has its labels; if it is a header, name its columns head, relation and tail", path)
	}
}

// table reads rows of three labels. The first row settles how all are split.
type table struct {
	*loader
	path      string
	separator byte
	// quoted says that fields follow the rules of CSV. Between tabs they
	// normally do not, since a quote there is part of a label.
	quoted  bool
	columns Columns
	fields  []string
}

func (l *loader) readTable(text io.Reader, path string) error {
	t := &table{loader: l, path: path}
	reader := lines.NewReader(l.ctx, text, path)
	var mistakes logic.Errors
	for {
		chunk, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return mistakes.Err()
		} else if err != nil {
			return errors.Join(mistakes.Err(), err)
		}
		end := lines.End(chunk)
		for at, length := 0, 0; at < len(chunk); at += length + 1 {
			if length = bytes.IndexByte(chunk[at:], end); length < 0 {
				length = len(chunk) - at
			}
			cause, err := t.row(view(chunk[at : at+length]))
			if err != nil {
				return err
			} else if cause == "" {
				continue
			}
			mistake := reader.Errorf(at, "%s", cause)
			mistake.Pos.Column = 0
			if mistakes = append(mistakes, mistake); len(mistakes) == logic.MaxErrors {
				return mistakes
			}
		}
	}
}

// row adds a line's triple, or says what is wrong with the line.
func (t *table) row(line string) (cause string, err error) {
	first := t.separator == 0
	if first {
		if rest := strings.Trim(line, " \t\r,;"); rest == "" || rest == "sep=" { // the second is Excel's hint
			return "", nil
		}
		t.chooseSeparator(line)
	}
	fields, ok := t.split(line)
	empty := slices.Index(fields, "")
	switch {
	case !ok:
		return "a quoted field is not closed, or has text after its closing quote", nil
	case empty >= 0 && strings.Join(fields, "") == "":
		return "", nil
	case len(fields) != 3:
		if first {
			t.separator = 0 // a title must not turn every row into a mistake
			return fmt.Sprintf("expected 3 fields separated by tabs, commas or semicolons, found %d", len(fields)), nil
		}
		return fmt.Sprintf("expected 3 fields separated by %s, found %d", separatorNames[t.separator], len(fields)), nil
	case first && t.header(fields):
		return "", nil
	case empty >= 0:
		return fmt.Sprintf("field %d of 3 is empty", empty+1), nil
	}
	return "", t.add(fields[t.columns[0]], fields[t.columns[1]], fields[t.columns[2]])
}

var separatorNames = map[byte]string{'\t': "tabs", ',': "commas", ';': "semicolons"}

func (t *table) chooseSeparator(line string) {
	if strings.Contains(line, "\t") {
		t.separator = '\t'
		t.quoted = strings.HasPrefix(line, `"`) && strings.Count(line, "\"\t\"") == 2
		return
	}
	t.separator, t.quoted = ';', true
	if fields, _ := t.split(line); len(fields) != 3 {
		t.separator = ','
	}
}

// header settles the order of the columns, and reports whether the first row
// names them. Single letters are likelier to be labels.
func (t *table) header(fields []string) bool {
	named, ok := columnsNamed(fields)
	ok = ok && !slices.ContainsFunc(fields, func(field string) bool { return len(field) == 1 })
	switch {
	case t.Columns != Columns{}:
		t.columns = t.Columns
	case ok:
		t.columns = named
	default:
		t.columns = Columns{0, 1, 2}
	}
	if ok {
		t.Log.Notef("%s: the first row is a header.", t.path)
	}
	return ok
}

func (t *table) split(line string) (fields []string, ok bool) {
	t.fields = t.fields[:0]
	if t.quoted && strings.Contains(line, `"`) {
		reader := csv.NewReader(strings.NewReader(trim(line)))
		reader.Comma, reader.TrimLeadingSpace = rune(t.separator), t.separator != '\t'
		record, err := reader.Read()
		for _, field := range record {
			t.fields = append(t.fields, trim(field))
		}
		return t.fields, err == nil
	}
	for end := strings.IndexByte(line, t.separator); end >= 0; end = strings.IndexByte(line, t.separator) {
		t.fields, line = append(t.fields, trim(line[:end])), line[end+1:]
	}
	t.fields = append(t.fields, trim(line))
	return t.fields, true
}

func trim(field string) string {
	for field != "" && field[0] == ' ' {
		field = field[1:]
	}
	for field != "" && (field[len(field)-1] == ' ' || field[len(field)-1] == '\r') {
		field = field[:len(field)-1]
	}
	return field
}
