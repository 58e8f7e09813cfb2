package explain

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/progress"
)

// Limits on the files of examples, prefixes and predicates.
const (
	// maxLineBytes is far above the longest IRI.
	maxLineBytes = 1 << 20
	// maxListBytes is room for some million examples.
	maxListBytes = 256 << 20
)

// Example puts an entity, named as the graph names it, in a group.
type Example struct {
	Group, Entity string
}

// groupName spells a whole number in one way, so 01 and 1.0 are group 1.
func groupName(written string) string {
	if n, err := strconv.Atoi(strings.TrimSuffix(written, ".0")); err == nil {
		return strconv.Itoa(n)
	}
	return written
}

// line is a line that is neither blank nor a comment.
type line struct {
	text string
	pos  logic.Pos
}

func (l line) errorf(format string, args ...any) *logic.Error {
	err := logic.Errorf(l.pos, format, args...)
	err.Source = l.text
	return err
}

func readLines(path string) ([]line, error) {
	text, err := files.OpenText(path)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	var lines []line
	scanner := bufio.NewScanner(text)
	scanner.Buffer(nil, maxLineBytes)
	pos, size := logic.Pos{File: path}, 0
	for scanner.Scan() {
		const bytesPerLine = 64 // so that blank lines count too
		if size += len(scanner.Bytes()) + bytesPerLine; size > maxListBytes {
			return nil, fmt.Errorf("%s: the list is larger than the limit of %d MiB", path, maxListBytes>>20)
		}
		for written := range strings.SplitSeq(scanner.Text(), "\r") {
			pos.Line++
			l := line{strings.TrimSpace(written), pos}
			if !utf8.ValidString(l.text) || strings.ContainsRune(l.text, 0) {
				return nil, l.errorf("this is not UTF-8 text; save the file as UTF-8")
			}
			if strings.Trim(l.text, ",;\t \"") != "" && l.text[0] != '#' {
				lines = append(lines, l)
			}
		}
	}
	if pos.Line++; errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return nil, logic.Errorf(pos, "the line is longer than the limit of %d MiB", maxLineBytes>>20)
	} else if scanner.Err() != nil {
		return nil, fmt.Errorf("%s: cannot read the file: %w", path, scanner.Err())
	}
	return lines, nil
}

// ReadBlacklist reads one predicate a line, as an IRI or a prefixed name.
func ReadBlacklist(path string) ([]string, error) {
	lines, err := readLines(path)
	var names []string
	for _, l := range lines {
		names = append(names, unquote(l.text))
	}
	return names, err
}

// ExampleFile holds the rows of a file of examples. What they mean depends on
// the graph, which Resolve supplies.
type ExampleFile struct {
	path      string
	separator byte
	rows      [][2]string
}

// ReadExamples reads rows that hold a group and an entity. They are split once,
// so an IRI may hold the separator: a tab, a comma, a semicolon or a space.
func ReadExamples(path string) (*ExampleFile, error) {
	lines, err := readLines(path)
	if err != nil {
		return nil, err
	}
	if len(lines) > 0 && strings.HasPrefix(lines[0].text, "sep=") { // Excel's hint
		lines = lines[1:]
	}
	if len(lines) == 0 {
		return nil, fmt.Errorf("%s: there are no examples", path)
	}
	separator := separatorOf(lines[len(lines)-1].text, lines)
	file := &ExampleFile{path: path, separator: separator}
	var mistakes logic.Errors
	for _, l := range lines {
		group, entity, _ := cutField(l.text, separator)
		if group == "" || entity == "" {
			if mistakes = append(mistakes, l.errorf("expected a group and an entity, separated by %q", separator)); len(mistakes) == logic.MaxErrors {
				break
			}
		}
		file.rows = append(file.rows, [2]string{group, entity})
	}
	return file, mistakes.Err()
}

// separatorOf picks the separator that splits most lines and, among those, a
// tab or else the one that comes first in a typical line.
func separatorOf(typical string, lines []line) byte {
	best, most, earliest := byte(','), 0, 0
	for _, separator := range []byte("\t,; ") {
		count := 0
		for _, l := range append(slices.Clip(lines), line{text: typical}) {
			if _, _, at := cutField(l.text, separator); at >= 0 {
				count++
			}
		}
		_, _, at := cutField(typical, separator)
		if separator == ' ' && 2*most > count {
			break // spaces also occur beside a separator, and in a title
		}
		if count > most || count == most && best != '\t' && at < earliest {
			best, most, earliest = separator, count, at
		}
	}
	return best
}

// cutField splits a line at its first separator outside quotes and brackets,
// and returns that separator's place, or -1.
func cutField(text string, separator byte) (first, rest string, at int) {
	skip := 0
	if strings.HasPrefix(text, `"`) {
		skip = quotedLength(text)
	} else if strings.HasPrefix(text, "<") {
		skip = strings.IndexByte(text, '>') + 1
	}
	if at = strings.IndexByte(text[skip:], separator); at < 0 {
		return unquote(text), "", -1
	}
	at += skip
	return unquote(text[:at]), unquote(text[at+1:]), at
}

// quotedLength measures a quoted field, in which "" stands for a quote.
func quotedLength(text string) int {
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			if i++; i == len(text) || text[i] != '"' {
				return i
			}
		}
	}
	return 0
}

func unquote(field string) string {
	field = strings.TrimSpace(field)
	if strings.HasPrefix(field, `"`) && quotedLength(field) == len(field) {
		return strings.TrimSpace(strings.ReplaceAll(field[1:len(field)-1], `""`, `"`))
	}
	return field
}

// Resolve names the entities as the graph does, whether they were written in
// brackets or with a prefix. It drops a header row and further columns, and
// swaps the first two if the entities come first.
func (f *ExampleFile) Resolve(g *graph.Graph, prefixes *Prefixes, log progress.Log) []Example {
	find := func(written string) (string, bool) {
		// A spreadsheet may add empty columns.
		for _, name := range slices.Concat(prefixes.readings(written, g), prefixes.readings(unquote(strings.TrimRight(written, ",; \t")), g)) {
			if _, ok := g.Find(name); ok {
				return name, true
			}
		}
		return written, false
	}
	read := func(rows [][2]string, entityColumn int) (examples []Example, distinct int) {
		found := map[string]bool{}
		for _, row := range rows {
			entity, ok := find(row[entityColumn])
			if examples = append(examples, Example{row[1-entityColumn], entity}); ok {
				found[entity] = true
			}
		}
		return examples, len(found)
	}
	narrow := slices.Clone(f.rows)
	for i := range narrow {
		narrow[i][1], _, _ = cutField(narrow[i][1], f.separator)
	}
	examples, distinct := read(f.rows, 1)
	if wideHeader := narrow[0] != f.rows[0] && isHeader(examples, g); wideHeader {
		examples, distinct = read(narrow, 1)
	}
	// Another reading must be plainly better: groups may be entities too, and the
	// start of an IRI may be another IRI.
	for _, entityColumn := range []int{1, 0} {
		if 2*distinct > len(examples) {
			break
		}
		if other, more := read(narrow, entityColumn); more > 2*distinct && 2*more > len(examples) {
			log.Notef("%s: the entities are in column %d, and the groups in column %d.", f.path, entityColumn+1, 2-entityColumn)
			examples, distinct = other, more
		}
	}
	if isHeader(examples, g) {
		log.Notef("%s: the first row is a header.", f.path)
		return examples[1:]
	}
	return examples
}

// isHeader reports whether the first row names neither an entity nor a group.
func isHeader(examples []Example, g *graph.Graph) bool {
	first := examples[0]
	_, known := g.Find(first.Entity)
	_, notNumber := strconv.ParseFloat(first.Group, 64)
	return !known && notNumber != nil && len(examples) > 1 && !strings.Contains(first.Entity, ":") &&
		!slices.ContainsFunc(examples[1:], func(e Example) bool { return e.Group == first.Group })
}
