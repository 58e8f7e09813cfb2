package graph

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/athanor/athanor/internal/delimited"
	"github.com/athanor/athanor/logic"
)

// manyRows is how many rows must share a trait before that is more than chance.
const manyRows = 20

// table reads rows of triples. Its first rows settle how all are read.
type table struct {
	*loader
	reader *delimited.Reader
	path   string
	places places
	// width is the number of columns, and unused lists the empty ones among them.
	width  int
	unused []int
	// dotted says that every row ends in a period that is no part of its last label.
	dotted bool
	// numbered says that entities are integers, however a program has spelled them.
	numbered bool
}

func (l *loader) readTable(text io.Reader, path string) error {
	reader, err := delimited.NewReader(l.ctx, text, path, delimited.Options{Columns: len(places{}), Literals: true, Transient: true})
	if err != nil {
		return err
	}
	t := &table{loader: l, reader: reader, path: path}
	if err := t.findLayout(); err != nil {
		return err
	}
	var mistakes logic.Errors
	for !mistakes.Full() {
		row, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return errors.Join(mistakes.Err(), err)
		}
		if cells := row.Cells; t.isPlain(cells) {
			err = t.add(cells[t.places[0]], cells[t.places[1]], cells[t.places[2]])
		} else if !t.isComment(row) {
			err = t.addRow(row)
		}
		if err == nil {
			continue
		}
		if err := mistakes.Gather(err); err != nil {
			return err
		}
	}
	return mistakes.Err()
}

// isPlain is true of most rows, which hold three labels and nothing to tidy.
func (t *table) isPlain(cells []string) bool {
	return len(cells) == len(places{}) && t.width == len(cells) && !t.dotted &&
		cells[0] != "" && cells[0] != "#" && cells[1] != "" && cells[2] != "" && !strings.HasSuffix(cells[2], ".")
}

func (t *table) add(head, relation, tail string) error {
	if t.numbered {
		head, _ = delimited.Whole(head)
		tail, _ = delimited.Whole(tail)
	}
	return t.loader.add(head, relation, tail)
}

// isComment is careful, since a label may start with #.
func (t *table) isComment(row delimited.Row) bool {
	if t.reader.Separator == ' ' {
		return row.Cells[0] == "#"
	}
	return len(row.Cells) == 1 && strings.HasPrefix(row.Text, "#")
}

func (t *table) addRow(row delimited.Row) error {
	cells, hadDot := withoutDot(row.Cells, t.dotted)
	if t.dotted && !hadDot {
		return t.reader.Errorf(row, "the rows above end in a period, and this one does not; end all rows alike")
	}
	if len(cells) < t.width || delimited.Filled(cells[t.width:]) > 0 {
		return t.reader.Errorf(row, "expected %d fields separated by %s, found %d", t.width, delimited.SeparatorName(t.reader.Separator), len(cells))
	}
	for _, place := range t.unused {
		if cells[place] != "" {
			return t.reader.Errorf(row, "field %d is empty in the rows above, but not here", place+1)
		}
	}
	for _, place := range t.places {
		if cells[place] == "" {
			return t.reader.Errorf(row, "field %d of %d is empty", place+1, t.width)
		}
	}
	return t.add(cells[t.places[0]], cells[t.places[1]], cells[t.places[2]])
}

// withoutDot removes the period that ends a row in the manner of N-Triples, and
// the empty cells after it. One that touches a plain label, as in "Inc.", goes only if bare is set.
func withoutDot(cells []string, bare bool) (_ []string, hadDot bool) {
	last := len(cells) - 1
	for cells[last] == "" {
		last--
	}
	label, hadDot := strings.CutSuffix(cells[last], ".")
	switch {
	case !hadDot || last < len(places{})-1:
		return cells, false
	case label == "" && last >= len(places{}):
		return cells[:last], true
	case label == "":
		return cells, false
	case bare || strings.HasSuffix(label, " ") || label[0] == '<' && strings.HasSuffix(label, ">"):
		cells[last] = strings.TrimSpace(label)
		return cells, true
	}
	return cells, false
}

// findLayout finds the header and the three columns, and how labels are written.
func (t *table) findLayout() error {
	rows := slices.DeleteFunc(slices.Clone(t.reader.Sample), t.isComment)
	t.places, t.width = places{0, 1, 2}, len(places{})
	if len(rows) == 0 {
		return nil
	}
	if t.reader.Rival != 0 && t.reader.Separator != '\t' {
		return fmt.Errorf("%s: both %s and %s could separate the columns; save the table with tabs",
			t.path, delimited.SeparatorName(t.reader.Separator), delimited.SeparatorName(t.reader.Rival))
	}
	first := rows[0]
	var header []string
	// Titles may stand above a header. Without one, a short row is a mistake.
	at := slices.IndexFunc(rows, func(row delimited.Row) bool { return delimited.Filled(row.Cells) >= len(places{}) })
	if at >= 0 && t.isHeader(rows[at], t.reader.Below(rows[at])) {
		first = rows[at]
		header = t.reader.Names(first)
		t.reader.SkipHeader(first)
		rows = slices.DeleteFunc(t.reader.Below(first), t.isComment)
	}
	for i, row := range rows {
		rows[i].Cells, _ = withoutDot(slices.Clone(row.Cells), false)
	}
	if err := t.findColumns(header, rows); err != nil {
		return t.reader.Errorf(first, "%v", err)
	}
	if header != nil && slices.Max(t.places[:]) < len(header) {
		t.Log.Notef("%s: line %d is a header; the head is %q, the relation %q and the tail %q.",
			t.path, first.Line, header[t.places[0]], header[t.places[1]], header[t.places[2]])
	}
	rows = slices.DeleteFunc(rows, func(row delimited.Row) bool { return len(row.Cells) <= slices.Max(t.places[:]) })
	t.dotted, t.numbered = t.isDotted(rows), t.isNumbered(rows)
	return nil
}

// isHeader reports whether a row names the columns of those below it.
func (t *table) isHeader(row delimited.Row, below []delimited.Row) bool {
	anyBelow := func(place int, test func(cell string) bool) bool {
		return slices.ContainsFunc(below, func(row delimited.Row) bool { return place < len(row.Cells) && test(row.Cells[place]) })
	}
	var named [3]bool
	var letters string
	for _, name := range row.Cells {
		if role := roleOf(name); role >= 0 && len(name) > 1 {
			named[role] = true
		} else if role >= 0 {
			letters += strings.ToLower(name)
		}
	}
	switch {
	case named == [3]bool{true, true, true} || t.Columns.words != nil && t.Columns.namesAreIn(row.Cells):
		return true
	case len(below) == 0:
		return false
	case delimited.IsIndexName(row.Cells[0]) && delimited.Filled(row.Cells[1:]) >= len(places{}) && below[0].Cells[0] != "":
		return true
	case slices.Contains([]string{"hrt", "htr", "spo"}, letters):
		// Single letters are labels if the other relations are letters too.
		relation := slices.IndexFunc(row.Cells, func(name string) bool { return roleOf(name) == 1 })
		return !anyBelow(relation, func(cell string) bool { return len(cell) == 1 && strings.Trim(cell, "0123456789") != "" })
	case areNumbered(row.Cells, "", 0): // pandas, for columns without names
		return !anyBelow(1, func(cell string) bool { return strings.Trim(cell, "0123456789") == "" })
	}
	return areNumbered(row.Cells, "V", 1) || areNumbered(row.Cells, "X", 1) // R
}

// areNumbered recognises names such as V1, V2 and V3.
func areNumbered(names []string, prefix string, first int) bool {
	for i, name := range names {
		if name != prefix+strconv.Itoa(first+i) {
			return false
		}
	}
	return true
}

func (t *table) findColumns(header []string, rows []delimited.Row) (err error) {
	used := usedColumns(header, rows)
	if len(used) > 0 {
		t.width = max(t.width, used[len(used)-1]+1)
	}
	for place := range t.width {
		if len(used) >= len(places{}) && !slices.Contains(used, place) {
			t.unused = append(t.unused, place)
		}
	}
	if len(used) > len(places{}) && used[0] == 0 {
		if header != nil && delimited.IsIndexName(header[0]) {
			used = used[1:]
		} else if header == nil && len(used) == len(places{})+1 && delimited.CountsRows(rows) {
			t.Log.Notef("%s: the first column counts the rows.", t.path)
			used = used[1:]
		}
	}
	named, hasRoles := rolesIn(header)
	switch {
	case t.Columns.words != nil:
		t.places, err = t.Columns.locate(header, used)
		t.width = max(t.width, slices.Max(t.places[:])+1)
	case hasRoles:
		t.places = named
	case len(used) == len(places{}):
		t.places = places(used)
	case len(used) > len(places{}):
		return fmt.Errorf("expected 3 fields separated by %s, found %d; to choose head, relation and tail, set Options.Columns to their names or places",
			delimited.SeparatorName(t.reader.Separator), len(used))
	}
	return err
}

// usedColumns lists the columns that have a name or a cell. Without a header the
// commonest width counts, so that one long row is a mistake, and not all others.
func usedColumns(header []string, rows []delimited.Row) (used []int) {
	width, counts := len(header), map[int]int{}
	for _, row := range rows {
		counts[len(row.Cells)]++
		if header == nil && counts[len(row.Cells)] > counts[width] {
			width = len(row.Cells)
		}
	}
	for place := range width {
		hasCell := func(row delimited.Row) bool { return place < len(row.Cells) && row.Cells[place] != "" }
		if header != nil && header[place] != "" || slices.ContainsFunc(rows, hasCell) {
			used = append(used, place)
		}
	}
	return used
}

// isDotted reports whether the periods that touch the last labels end the rows.
func (t *table) isDotted(rows []delimited.Row) bool {
	if t.places[2] != t.width-1 {
		return false
	}
	heads, linked := map[string]bool{}, false
	for _, row := range rows {
		heads[row.Cells[t.places[0]]] = true
	}
	for _, row := range rows {
		tail, hadDot := strings.CutSuffix(row.Cells[t.places[2]], ".")
		if !strings.HasSuffix(strings.TrimSpace(row.Text), ".") || strings.HasSuffix(row.Cells[t.places[0]], ".") {
			return false
		}
		linked = linked || hadDot && heads[tail]
	}
	return linked || len(rows) >= manyRows
}

// isNumbered reports whether all heads and tails are whole numbers.
func (t *table) isNumbered(rows []delimited.Row) bool {
	return !slices.ContainsFunc(rows, func(row delimited.Row) bool {
		_, head := delimited.Whole(row.Cells[t.places[0]])
		_, tail := delimited.Whole(row.Cells[t.places[2]])
		return head == delimited.NotWhole || tail == delimited.NotWhole
	})
}

// warnOfHeader points out a first row that shares no label with the many others.
func (l *loader) warnOfHeader(path string, rows []Triple) {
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
