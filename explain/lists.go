package explain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/athanor/athanor/internal/delimited"
	"github.com/athanor/athanor/internal/files"
)

// Limits on the files of examples, prefixes and predicates.
const (
	// maxLineBytes is far above the longest IRI.
	maxLineBytes = 1 << 20
	// maxListBytes is room for some million examples.
	maxListBytes = 256 << 20
	// bytesPerCell is what a row and each of its cells take beside their text.
	bytesPerCell = 16
)

// readList returns the rows of a small file. Lines that start with # are skipped.
// The reader has ended, but still knows the layout and can word a mistake.
func readList(path string, options delimited.Options) (*delimited.Reader, []delimited.Row, error) {
	text, err := files.OpenText(path)
	if err != nil {
		return nil, nil, err
	}
	defer text.Close()
	tooLarge := fmt.Errorf("%s: the list is larger than the limit of %d MiB", path, maxListBytes>>20)
	limited := &io.LimitedReader{R: text, N: maxListBytes}
	options.Comments, options.MaxRowBytes = true, maxLineBytes
	reader, err := delimited.NewReader(context.Background(), limited, path, options)
	if err != nil {
		return nil, nil, err
	}
	var rows []delimited.Row
	for size := 0; ; {
		row, err := reader.Next()
		size += len(row.Text) + bytesPerCell*(len(row.Cells)+2)
		switch {
		case limited.N == 0 || size > maxListBytes:
			return nil, nil, tooLarge
		case errors.Is(err, io.EOF):
			return reader, rows, nil
		case err != nil:
			return nil, nil, err
		}
		row.Cells = slices.Clone(row.Cells)
		rows = append(rows, row)
	}
}

// ReadBlacklist reads one predicate a line, as an IRI or a prefixed name.
func ReadBlacklist(path string) ([]string, error) {
	_, rows, err := readList(path, delimited.Options{Separator: '\t'})
	var names []string
	for _, row := range rows {
		names = append(names, strings.TrimSpace(strings.Join(row.Cells, "\t")))
	}
	return names, err
}
