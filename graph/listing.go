package graph

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/graph/rdf"
	"github.com/athanor/athanor/graph/term"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/parser"
)

// MaxListedTriples is how many triples are read into memory. It keeps the
// numbers of their nodes within 31 bits.
const MaxListedTriples = math.MaxInt32 / 2

// Listing holds the triples of one or more files, numbered alike.
type Listing struct {
	// Files holds each file's triples as they came, repeats included.
	Files [][]Triple
	// Predicates holds the predicates' names, by number.
	Predicates []string
	// Prefixes maps the prefixes that Turtle files declared to their namespaces.
	Prefixes map[string]string
	// FromFacts says that all files were .db files, so every name is a constant.
	FromFacts bool

	names facts.Domain
}

// Read lists the triples of files in any format that Open reads.
func Read(ctx context.Context, paths []string, options Options) (*Listing, error) {
	l := newLoader(ctx, options)
	for _, path := range paths {
		in, err := openInput(path)
		if err != nil {
			return nil, err
		}
		err = l.read(in)
		in.Close()
		if err != nil {
			return nil, err
		}
	}
	return l.finish(), nil
}

// List is Read for triples of names that are already in memory.
func List(files ...[][3]string) (*Listing, error) {
	l := newLoader(context.Background(), Options{})
	for _, file := range files {
		for _, t := range file {
			if err := l.add(t[0], t[1], t[2]); err != nil {
				return nil, err
			}
		}
		l.endFile(formatTable)
	}
	return l.finish(), nil
}

// Nodes returns the number of nodes.
func (l *Listing) Nodes() int { return l.names.Len() }

// Name returns a node's term or label.
func (l *Listing) Name(node Node) string { return l.names.Name(int32(node)) }

// Find returns the node with a name.
func (l *Listing) Find(name string) (Node, bool) {
	id := l.names.Find(name)
	return Node(id), id >= 0
}

// IsLiteral reports whether a node is an RDF literal.
func (l *Listing) IsLiteral(node Node) bool { return !l.FromFacts && term.IsLiteral(l.Name(node)) }

// Index returns the rows of the given lists of triples, such as some of l.Files.
func (l *Listing) Index(lists ...[]Triple) (*Rows, error) {
	total := 0
	for _, list := range lists {
		total += len(list)
	}
	return NewRows(l.Nodes(), total, func(yield func(Triple) bool) {
		for _, list := range lists {
			for _, t := range list {
				if !yield(t) {
					return
				}
			}
		}
	})
}

// Graph returns the union of the files.
func (l *Listing) Graph() (*Graph, error) {
	rows, err := l.Index(l.Files...)
	if err != nil {
		return nil, err
	}
	names := &Listing{names: l.names, FromFacts: l.FromFacts} // lets the lists be collected
	return &Graph{Predicates: l.Predicates, Prefixes: l.Prefixes, vocabulary: names, adjacency: rows}, nil
}

// loader builds a Listing.
type loader struct {
	Options
	ctx        context.Context
	listing    *Listing
	rdf        rdf.Reader
	predicates facts.Domain
	triples    []Triple // of the current file
	last       Triple
	total      int
	// nameBytes and checkedAt pace the checks on memory.
	nameBytes, checkedAt int
}

func newLoader(ctx context.Context, options Options) *loader {
	return &loader{Options: options, ctx: ctx, listing: &Listing{FromFacts: true}, rdf: rdf.Reader{Base: options.Base}}
}

var syntaxes = map[format]rdf.Syntax{formatNTriples: rdf.NTriples, formatNQuads: rdf.NQuads, formatTurtle: rdf.Turtle, formatAnyRDF: rdf.Any}

func (l *loader) read(in *input) error {
	defer l.endFile(in.format)
	if l.Columns != (Columns{}) && in.format != formatTable {
		return fmt.Errorf("%s: an order of columns was given, but this is not a table", in.path)
	}
	switch in.format {
	case formatTable:
		return l.readTable(in, in.path)
	case formatFacts:
		return l.readFacts(in)
	case formatHDT:
		return l.readHDT(in)
	default:
		return l.rdf.Read(l.ctx, in, in.path, syntaxes[in.format], func(subject, predicate, object []byte) error {
			return l.add(view(subject), view(predicate), view(object))
		})
	}
}

// view lends bytes as a string to code that does not keep it.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// add does not keep its arguments.
func (l *loader) add(subject, predicate, object string) error {
	// Most files are sorted, and a comparison is cheaper than a look-up.
	t, names := &l.last, &l.listing.names
	if l.total == 0 || names.Name(int32(t.Subject)) != subject {
		t.Subject = l.node(subject)
	}
	if l.total == 0 || l.predicates.Name(int32(t.Predicate)) != predicate {
		before := l.predicates.Len()
		t.Predicate = Predicate(l.predicates.Add(predicate))
		l.nameBytes += (l.predicates.Len() - before) * (len(predicate) + bytesPerName)
	}
	t.Object = l.node(object)
	return l.keep(*t)
}

// The memory that a name takes beside its text, and that a triple takes.
const bytesPerName, bytesPerTriple = 40, 12

// checkBytes is how much a listing grows between checks on memory and on the context.
const checkBytes = 8 << 20

func (l *loader) node(name string) Node {
	before := l.listing.names.Len()
	id := l.listing.names.Add(name)
	if int(id) == before {
		l.nameBytes += len(name) + bytesPerName
	}
	return Node(id)
}

func (l *loader) keep(t Triple) error {
	if len(l.triples) == cap(l.triples) {
		l.triples = slices.Grow(l.triples, len(l.triples)) // append would copy five times as much
	}
	l.triples = append(l.triples, t)
	if l.total++; l.total > MaxListedTriples {
		return fmt.Errorf("the graph has more than the limit of %d triples in memory", MaxListedTriples)
	}
	size := l.nameBytes + bytesPerTriple*l.total
	if size < l.checkedAt+checkBytes {
		return nil
	}
	l.checkedAt = size
	l.Log.Step("Reading triples", l.total, 0)
	if err := l.ctx.Err(); err != nil {
		return err
	}
	// A growing array needs room for its larger copy.
	return memory.Check(2*float64(size), "reading more than %d triples", l.total)
}

func (l *loader) endFile(kind format) {
	l.listing.Files = append(l.listing.Files, l.triples)
	l.listing.FromFacts = l.listing.FromFacts && kind == formatFacts
	l.triples = nil
}

// finish renumbers the predicates in bytewise order.
func (l *loader) finish() *Listing {
	names := l.predicates.Names()
	slices.SortFunc(names, strings.Compare)
	renumbered := make([]Predicate, len(names))
	for number, name := range names {
		renumbered[l.predicates.Find(name)] = Predicate(number)
	}
	for _, file := range l.listing.Files {
		for i := range file {
			file[i].Predicate = renumbered[file[i].Predicate]
		}
	}
	l.listing.Predicates, l.listing.Prefixes = names, l.rdf.Prefixes
	return l.listing
}

func (l *loader) readHDT(in *input) error {
	g, err := openHDT(l.ctx, in)
	if err != nil {
		return err
	}
	defer g.Close()
	if err := memory.Check(4*float64(g.Nodes())+bytesPerTriple*float64(g.Len()), "listing the %d triples of %s", g.Len(), in.path); err != nil {
		return err
	}
	predicates := make([]Predicate, len(g.Predicates))
	for i, name := range g.Predicates {
		predicates[i] = Predicate(l.predicates.Add(name))
	}
	numbers := make([]Node, g.Nodes()) // plus one, so that 0 is a node not yet met
	number := func(node Node) Node {
		if numbers[node] == 0 {
			numbers[node] = l.node(g.Name(node)) + 1
		}
		return numbers[node] - 1
	}
	for t := range g.Triples() {
		if err := l.keep(Triple{number(t.Subject), predicates[t.Predicate], number(t.Object)}); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) readFacts(in *input) error {
	others := 0
	err := parser.ReadFactBatches(in, in.path, func(batch []parser.Fact) error {
		for i := range batch {
			fact := &batch[i]
			if len(fact.Args) != 2 || fact.Truth != parser.True {
				others++
				continue
			}
			subject, object := fact.Args[0], fact.Args[1]
			if fact.IsMapping {
				subject, object = object, subject
			}
			if err := l.add(subject, fact.Predicate, object); err != nil {
				return err
			}
		}
		return l.ctx.Err()
	})
	if err == nil && others > 0 {
		l.Log.Notef("%s: left out %d facts that are not true or do not have two arguments.", in.path, others)
	}
	return err
}
