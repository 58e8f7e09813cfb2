package graph

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/athanor/athanor/graph/hdt"
	"github.com/athanor/athanor/internal/files"
)

type format int

const (
	formatTable format = iota
	formatHDT
	formatNTriples
	formatNQuads
	formatTurtle
	formatAnyRDF
	formatFacts
)

var formatsByExtension = map[string]format{
	".tsv": formatTable, ".csv": formatTable, ".hdt": formatHDT, ".db": formatFacts,
	".nt": formatNTriples, ".ntriples": formatNTriples, ".nq": formatNQuads, ".nquads": formatNQuads,
	".ttl": formatTurtle, ".turtle": formatTurtle, ".n3": formatTurtle,
}

// unsupported names what else people hand to a reader of graphs, by its start.
var unsupported = []struct{ start, advice string }{
	{"BZh9", "bzip2 is not supported; unpack the file"},
	{"\xfd7zXZ", "xz is not supported; unpack the file"},
	{"\x28\xb5\x2f\xfd", "Zstandard is not supported; unpack the file"},
	{"PK\x03\x04", "a ZIP archive or a workbook is not supported; unpack it, or save the sheet as text"},
	{"SQLite format", "an SQLite database is not supported; export its triples as text"},
	{"<?xml", "RDF/XML is not supported; convert the file to N-Triples or Turtle"},
	{"<rdf:RDF", "RDF/XML is not supported; convert the file to N-Triples or Turtle"},
}

// sniffBytes reaches past the comments that open a file.
const sniffBytes = 16 << 10

// input is an open file whose format is known.
type input struct {
	*bufio.Reader
	io.Closer
	path   string
	format format
}

func openInput(path string) (*input, error) {
	text, err := files.OpenText(path)
	if err != nil {
		return nil, err
	}
	in := &input{Reader: bufio.NewReaderSize(text, sniffBytes), Closer: text, path: path}
	start, err := in.Peek(sniffBytes)
	if err == nil || errors.Is(err, io.EOF) {
		in.format, err = formatOf(path, start)
	} else {
		err = fmt.Errorf("cannot read the file: %w", err)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), text.Close())
	}
	return in, nil
}

func formatOf(path string, start []byte) (format, error) {
	if bytes.HasPrefix(start, []byte(hdt.Magic)) {
		return formatHDT, nil
	}
	for _, kind := range unsupported {
		if bytes.HasPrefix(start, []byte(kind.start)) {
			return 0, errors.New(kind.advice)
		}
	}
	extension := files.Extension(path)
	if extension == ".jsonld" || extension == ".trig" {
		return 0, fmt.Errorf("the format %s is not supported; convert the file to N-Quads or Turtle", extension)
	}
	known, ok := formatsByExtension[extension]
	if known == formatHDT {
		return 0, fmt.Errorf("this is not an HDT file, or it is truncated: it does not start with %s", hdt.Magic)
	} else if ok {
		return known, nil
	}
	return sniff(start), nil
}

// sniff judges by the first line that is not a comment. Exactly three fields
// between tabs make a table, unless they also read as an RDF statement.
func sniff(start []byte) format {
	for line := range bytes.FieldsFuncSeq(start, func(c rune) bool { return c == '\n' || c == '\r' }) {
		switch line = bytes.TrimSpace(line); {
		case bytes.Count(line, []byte{'\t'}) == 2 && (line[len(line)-1] != '.' || bytes.IndexAny(line, "<_@") != 0):
			return formatTable
		case len(line) == 0 || line[0] == '#':
		case regexp.MustCompile(`^(<|_:|\[|@prefix|@base|(?i:prefix|base)\s[^\t]*<)`).Match(line):
			return formatAnyRDF
		case regexp.MustCompile(`^(//|/\*|[!?]?[\pL_][^\s,;]*\(.*\)\s*(//.*)?$)`).Match(line):
			return formatFacts
		default:
			return formatTable
		}
	}
	if bytes.Contains(start, []byte{'#'}) {
		return formatAnyRDF
	}
	return formatTable
}
