package linkpred

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/athanor/athanor/internal/delimited"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/logic"
)

// LoadQueries reads a file of queries, which may be gzipped.
func LoadQueries(ctx context.Context, path string) ([]Query, error) {
	text, err := files.OpenText(path)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	return ReadQueries(ctx, text, path)
}

// ReadQueries reads rows of head, relation and tail, with ? for one end. They are
// separated and quoted as in a table of triples. The name is for errors.
func ReadQueries(ctx context.Context, text io.Reader, name string) ([]Query, error) {
	reader, err := delimited.NewReader(ctx, text, name, delimited.Options{Columns: 3, Literals: true})
	if err != nil {
		return nil, err
	}
	var (
		queries  []Query
		mistakes logic.Errors
	)
	for !mistakes.Full() {
		row, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, errors.Join(mistakes.Err(), err)
		}
		query, err := parseQuery(row)
		switch {
		case err == nil:
			queries = append(queries, query)
		case strings.HasPrefix(row.Text, "#"), len(queries) == 0 && isHeader(row.Cells):
		default:
			mistakes = append(mistakes, reader.Errorf(row, "%v", err))
		}
	}
	if len(queries) == 0 && len(mistakes) == 0 {
		return nil, fmt.Errorf("%s holds no query", name)
	}
	return queries, mistakes.Err()
}

func isHeader(cells []string) bool {
	names := strings.ToLower(strings.TrimSpace(strings.Join(cells, " ")))
	return slices.Contains([]string{"head relation tail", "subject predicate object"}, names)
}

// atomQuery matches a query written as knows(Ann, ?).
var atomQuery = regexp.MustCompile(`^\s*([^\s(),]+)\(\s*([^,]*?)\s*,\s*([^,]*?)\s*\)\s*$`)

func parseQuery(row delimited.Row) (Query, error) {
	cells := row.Cells
	if atom := atomQuery.FindStringSubmatch(row.Text); atom != nil && !slices.Contains(cells, "?") {
		cells = []string{atom[2], atom[1], atom[3]}
	}
	for len(cells) > 3 && (cells[len(cells)-1] == "" || cells[len(cells)-1] == ".") {
		cells = cells[:len(cells)-1]
	}
	if len(cells) != 3 || slices.Contains(cells, "") {
		return Query{}, fmt.Errorf("expected head, relation and tail, as in Ann knows ?, but found %d fields; tabs or commas can separate names that hold spaces", delimited.Filled(cells))
	}
	head, relation, tail := cells[0], cells[1], cells[2]
	switch {
	case relation == "?" || (head == "?") == (tail == "?"):
		return Query{}, errors.New("a query has ? as either its head or its tail")
	case head == "?":
		return Query{tail, relation, Head, row.Line}, nil
	default:
		return Query{head, relation, Tail, row.Line}, nil
	}
}
