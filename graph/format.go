package graph

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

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
	formatXML
	formatFacts
)

var formatsByExtension = map[string]format{
	".tsv": formatTable, ".csv": formatTable, ".hdt": formatHDT, ".db": formatFacts,
	".nt": formatNTriples, ".ntriples": formatNTriples, ".nq": formatNQuads, ".nquads": formatNQuads,
	".ttl": formatTurtle, ".turtle": formatTurtle, ".n3": formatTurtle,
}

// unsupported names the other formats of graphs, by their extensions and by how they start.
var unsupported = []struct{ name, extensions, start string }{
	{"JSON-LD or other JSON", ".jsonld .json .rj", `(\[\s*)?\{\s*"`},
	{"TriG", ".trig", ""},
	{"OWL's functional syntax", ".ofn", `Prefix\(\w*:=|Ontology\(<`},
	{"OWL's Manchester syntax", ".omn", `Prefix: |Ontology: `},
	{"OBO", ".obo", `format-version: `},
	{"Graphviz's DOT", ".dot .gv", `(strict )?(di)?graph( \S+)? ?\{`},
	{"GML", ".gml", `graph\s*\[`},
}

func startsWith(text []byte, pattern string) bool {
	return regexp.MustCompile(`^\s*(` + pattern + `)`).Match(text)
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
	file, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	in := &input{Closer: file, path: path}
	if err := in.start(file); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return in, nil
}

// start decodes the file, as an XML declaration says if it has one, and finds its format.
func (in *input) start(file io.Reader) error {
	raw := bufio.NewReaderSize(file, sniffBytes)
	start, err := raw.Peek(sniffBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("cannot read the file: %w", err)
	}
	encoding := ""
	if declared := regexp.MustCompile(`^<\?xml\s[^>]*encoding\s*=\s*["']([^"']+)`).FindSubmatch(start); declared != nil {
		encoding = string(declared[1])
	}
	if strings.HasPrefix(strings.ToLower(encoding), "utf") {
		encoding = "" // .NET declares UTF-16 whatever it writes, and that could not have matched
	}
	text, err := files.Decode(raw, encoding)
	if err != nil {
		return err
	}
	in.Reader = bufio.NewReaderSize(text, sniffBytes)
	start, err = in.Peek(sniffBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("cannot read the file: %w", err)
	}
	in.format, err = formatOf(in.path, start)
	return err
}

func formatOf(path string, start []byte) (format, error) {
	switch {
	case bytes.HasPrefix(start, []byte(hdt.Magic)):
		return formatHDT, nil
	case startsWith(start, `<\?xml|<!DOCTYPE|<!doctype|<!--|<html|<[\w.:-]+\s[^>]*xmlns`):
		return formatXML, nil // files named .owl or .rdf are often Turtle, so only the content tells
	}
	extension := files.Extension(path)
	_, isKnown := formatsByExtension[extension]
	for _, other := range unsupported {
		if slices.Contains(strings.Fields(other.extensions), extension) || !isKnown && other.start != "" && startsWith(start, other.start) {
			return 0, fmt.Errorf("%s is not supported; convert the file to N-Triples or Turtle", other.name)
		}
	}
	known, ok := formatsByExtension[extension]
	if known == formatHDT {
		return 0, fmt.Errorf("this is not an HDT file, or it is truncated: it does not start with %s", hdt.Magic)
	} else if ok {
		return known, nil
	}
	return sniff(start), nil
}

// sniff judges by the first line that is not a comment. Three fields or more
// between tabs make a table, unless they also read as an RDF statement. So do
// lines of three terms in brackets without a period.
func sniff(start []byte) format {
	for line := range bytes.FieldsFuncSeq(start, func(c rune) bool { return c == '\n' || c == '\r' }) {
		switch line = bytes.TrimSpace(line); {
		case bytes.Count(line, []byte{'\t'}) >= 2 && (!bytes.ContainsAny(line[len(line)-1:], ".;,") || bytes.IndexAny(line, "<_@") != 0):
			return formatTable
		case len(line) == 0 || line[0] == '#':
		case regexp.MustCompile(`^<\S+>[ ,;]+<\S+>[ ,;]+<\S+>$`).Match(line):
			return formatTable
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
