package explain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/internal/delimited"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/progress"
)

// Example puts an entity, named as the graph names it, in a group.
type Example struct {
	Group, Entity string
}

// groupName spells a whole number in one way, so 01 and 1.0 are group 1.
func groupName(written string) string {
	digits, _ := delimited.Whole(written)
	if n, err := strconv.Atoi(digits); err == nil {
		return strconv.Itoa(n)
	}
	return written
}

// ExampleFile holds the rows of a file of examples. What they mean depends on
// the graph, which Resolve supplies.
type ExampleFile struct {
	path      string
	separator string
	// rows may start with a header, which is as wide as the others.
	rows []delimited.Row
	// first is 1 if the rows start with an index, and else 0.
	first int
	// headed says that the first row is surely a header.
	headed bool
	// titled says that rows of one cell stood above the first, and were skipped.
	titled bool
	// chosen is nil unless Choose has settled the columns.
	chosen *columns
}

// columns holds the places of a group and an entity in a row.
type columns struct{ group, entity int }

// ReadExamples reads rows that hold a group and an entity. An entity at the end
// of a row may hold the separator without being quoted, as IRIs often do.
func ReadExamples(path string) (*ExampleFile, error) {
	reader, rows, err := readList(path, delimited.Options{Columns: 2})
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s: there are no examples", path)
	}
	titles := max(0, slices.IndexFunc(rows, func(row delimited.Row) bool { return delimited.Filled(row.Cells) > 1 }))
	rows = rows[titles:]
	f := &ExampleFile{path: path, separator: string(reader.Separator), rows: rows, titled: titles > 0}
	if header := reader.Names(rows[0]); len(rows) > 1 && len(header) > 2 && delimited.IsIndexName(header[0]) {
		f.first = 1
		f.headed = rows[1].Cells[0] != "" // or else the first column is merely empty
		if len(header) > len(rows[0].Cells) {
			f.dropRepeats()
			f.rows[0].Cells = header
		}
	}
	var mistakes logic.Errors
	for i, row := range f.rows {
		row.Cells = f.joinBrackets(row.Cells)
		f.rows[i] = row
		if cells := row.Cells[min(f.first, len(row.Cells)):]; len(cells) < 2 || cells[0] == "" || strings.Join(cells[1:], "") == "" {
			mistakes = append(mistakes, reader.Errorf(row, "expected a group and an entity, separated by %q", reader.Separator))
		}
		if len(mistakes) == logic.MaxErrors {
			break
		}
	}
	return f, mistakes.Err()
}

// dropRepeats removes the copies of the first row that joined files have.
func (f *ExampleFile) dropRepeats() {
	header := f.rows[0]
	f.rows = slices.DeleteFunc(f.rows, func(row delimited.Row) bool { return row.Line > header.Line && row.Text == header.Text })
}

// joinBrackets mends a first cell such as <a,b> that was cut at its separator.
func (f *ExampleFile) joinBrackets(cells []string) []string {
	end := slices.IndexFunc(cells, func(cell string) bool { return strings.HasSuffix(cell, ">") })
	if !strings.HasPrefix(cells[0], "<") || end < 1 || end == len(cells)-1 {
		return cells
	}
	return slices.Replace(cells, 0, end+1, strings.Join(cells[:end+1], f.separator))
}

// Choose settles the columns of the groups and the entities, by their names in
// the header or by their places. These count from 1, unless one is 0.
func (f *ExampleFile) Choose(group, entity string) error {
	words := []string{group, entity}
	places, areNumbers := delimited.Places(words)
	if !areNumbers {
		var err error
		if places, err = delimited.Find(f.rows[0].Cells, words); err != nil {
			return logic.Errorf(logic.Pos{File: f.path, Line: f.rows[0].Line}, "%v", err)
		}
		f.headed = true
	}
	if places[0] == places[1] {
		return fmt.Errorf("%s: the groups and the entities need a column each", f.path)
	}
	for _, row := range f.rows {
		if len(row.Cells) <= slices.Max(places) || row.Cells[places[0]] == "" || row.Cells[places[1]] == "" {
			return logic.Errorf(logic.Pos{File: f.path, Line: row.Line}, "expected a group in column %d and an entity in column %d", places[0]+1, places[1]+1)
		}
	}
	f.chosen = &columns{places[0], places[1]}
	return nil
}

// reading is one way to take examples from the rows.
type reading struct {
	columns
	examples []Example
	// found counts the distinct entities that the graph has.
	found int
}

// Resolve names the entities as the graph does, whether they were written in
// brackets or with a prefix. It drops a header row. Unless the columns were
// chosen, it finds the one that holds the entities, and takes the groups from
// the first other one.
func (f *ExampleFile) Resolve(g *graph.Graph, prefixes *Prefixes, log progress.Log) []Example {
	read := func(c columns, toEnd bool) reading {
		r, found := reading{columns: c}, map[string]bool{}
		for _, row := range f.rows {
			entity, known := prefixes.findNode(f.cell(row, c.entity, toEnd), g)
			r.examples = append(r.examples, Example{f.cell(row, c.group, false), entity})
			if known {
				found[entity] = true
			}
		}
		r.found = len(found)
		return r
	}
	var best reading
	if f.chosen != nil {
		best = read(*f.chosen, false)
	} else {
		best = f.bestReading(g, read)
		if best.columns != (columns{f.first, f.first + 1}) || len(f.rows[0].Cells) > f.first+2 && f.hasHeader(best.examples, g) {
			log.Notef("%s: the entities are in column %d, and the groups in column %d.", f.path, best.entity+1, best.group+1)
		}
	}
	if !f.hasHeader(best.examples, g) {
		if f.titled {
			log.Warnf("%s: the rows above line %d have only one cell, and are skipped", f.path, f.rows[0].Line)
		}
		return best.examples
	}
	log.Notef("%s: line %d is a header.", f.path, f.rows[0].Line)
	header := best.examples[0]
	return slices.DeleteFunc(best.examples, func(e Example) bool { return e == header })
}

func (f *ExampleFile) bestReading(g *graph.Graph, read func(c columns, toEnd bool) reading) reading {
	width := len(f.rows[0].Cells)
	best := read(columns{f.first, f.first + 1}, true)
	if width > f.first+2 && f.hasHeader(best.examples, g) {
		best = read(best.columns, false)
	}
	// Another reading must be plainly better: groups may be entities too, and the
	// start of an IRI may be another IRI.
	for entity := min(width, maxExampleColumns) - 1; entity >= f.first && 2*best.found <= len(f.rows); entity-- {
		other := read(columns{f.groupColumn(entity), entity}, false)
		if other.found > 2*best.found && 2*other.found >= len(f.rows) {
			best = other
		}
	}
	if group := f.groupColumn(best.entity); group != best.group {
		return read(columns{group, best.entity}, false)
	}
	return best
}

// maxExampleColumns bounds the search for the entities, each step of which looks up every row.
const maxExampleColumns = 16

// groupColumn returns the first column but the entities' that can hold groups.
// One in which nothing repeats, such as an index or a name, is passed over if
// just one other column has repeats.
func (f *ExampleFile) groupColumn(entity int) int {
	var others, repeating []int
	for place := f.first; place < min(len(f.rows[0].Cells), maxExampleColumns); place++ {
		if place == entity {
			continue
		}
		others = append(others, place)
		seen := map[string]bool{}
		for _, row := range f.rows {
			seen[f.cell(row, place, false)] = true
		}
		if len(seen) < len(f.rows) && len(seen) > 1 && !seen[""] {
			repeating = append(repeating, place)
		}
	}
	if len(repeating) == 1 {
		return repeating[0]
	}
	return others[0]
}

// cell returns a cell or, with toEnd, the rest of the row from there.
func (f *ExampleFile) cell(row delimited.Row, place int, toEnd bool) string {
	last := len(row.Cells) - 1
	for row.Cells[last] == "" { // a spreadsheet may add empty columns
		last--
	}
	switch {
	case place > last:
		return ""
	case place == last || !toEnd:
		return row.Cells[place]
	case strings.ContainsAny(row.Text, `"<`) || f.separator == " ":
		return strings.Join(row.Cells[place:last+1], f.separator)
	}
	// The text keeps the space in "Smith, J".
	rest := strings.SplitN(row.Text, f.separator, place+1)
	return strings.Trim(rest[len(rest)-1], f.separator+" ")
}

// hasHeader reports whether the first row names neither an entity nor a group.
func (f *ExampleFile) hasHeader(examples []Example, g *graph.Graph) bool {
	first := examples[0]
	others := slices.DeleteFunc(slices.Clone(examples), func(e Example) bool { return e == first })
	_, known := g.Find(first.Entity)
	_, notNumber := strconv.ParseFloat(first.Group, 64)
	return len(others) > 0 && (f.headed || !known && notNumber != nil && !strings.Contains(first.Entity, ":") &&
		!slices.ContainsFunc(others, func(e Example) bool { return e.Group == first.Group }))
}
