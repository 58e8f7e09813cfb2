// Package graph presents HDT, N-Triples, N-Quads, Turtle, RDF/XML, tables of triples
// and the binary facts of a .db file as one kind of labelled, directed graph.
//
// Open gives a Graph to walk. It maps an HDT file and reads it in place, so that
// graph may exceed memory. Read gives the numbered triples of several files, for
// callers that build an index of their own.
//
// RDF terms are spelled as package term describes. Labels from tables and
// constants from .db files stay as they were written.
package graph

import (
	"context"
	"iter"
	"slices"

	"github.com/athanor/athanor/progress"
)

// Node numbers the subjects and objects of a graph from 0.
type Node uint32

// Predicate numbers the predicates of a graph from 0, in bytewise order.
type Predicate uint32

// Triple is one statement.
type Triple struct {
	Subject   Node
	Predicate Predicate
	Object    Node
}

// Options says how files are read. The zero value suits most.
type Options struct {
	// Columns chooses the head, the relation and the tail of a table.
	Columns Columns
	// Base resolves the relative IRIs of RDF text. If empty, they stay as written.
	Base string
	Log  progress.Log
}

// Graph is a set of triples, indexed by subject. It is safe for concurrent use.
type Graph struct {
	// Predicates holds the predicates' names, by number.
	Predicates []string
	// Prefixes maps the prefixes that a Turtle or XML file declared to their namespaces.
	Prefixes map[string]string

	vocabulary
	adjacency
	release func() error
}

type vocabulary interface {
	// Nodes returns the number of nodes.
	Nodes() int
	// Name returns a node's term or label.
	Name(Node) string
	// Find returns the node with a name.
	Find(name string) (Node, bool)
	// IsLiteral reports whether a node is an RDF literal.
	IsLiteral(Node) bool
}

type adjacency interface {
	// Len returns the number of triples.
	Len() int
	// HasEdges reports whether a node is a subject.
	HasEdges(Node) bool
	// AppendEdges appends a subject's edges, in order of predicate.
	AppendEdges([]Edge, Node) []Edge
}

// Open reads a graph from a file, which may be gzipped. The format follows from
// the file's extension or, failing that, from its first lines.
func Open(ctx context.Context, path string, options Options) (*Graph, error) {
	in, err := openInput(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if in.format == formatHDT {
		return openHDT(ctx, in)
	}
	l := newLoader(ctx, options)
	if err := l.read(in); err != nil {
		return nil, err
	}
	return l.finish().Graph()
}

// FromTriples returns the graph of named subjects, predicates and objects.
func FromTriples(triples [][3]string) (*Graph, error) {
	listing, err := List(triples)
	if err != nil {
		return nil, err
	}
	return listing.Graph()
}

// Close releases a mapped file. The graph cannot be used afterwards, but the
// names that it returned can.
func (g *Graph) Close() error {
	if g.release == nil {
		return nil
	}
	return g.release()
}

// FindPredicate returns the predicate with a name.
func (g *Graph) FindPredicate(name string) (Predicate, bool) {
	i := slices.Index(g.Predicates, name)
	return Predicate(i), i >= 0
}

// Triples yields every triple, in order of subject.
func (g *Graph) Triples() iter.Seq[Triple] {
	return func(yield func(Triple) bool) {
		var edges []Edge
		for subject := range Node(g.Nodes()) {
			edges = g.AppendEdges(edges[:0], subject)
			for _, edge := range edges {
				if !yield(Triple{subject, edge.Predicate(), edge.Node()}) {
					return
				}
			}
		}
	}
}

// Incoming indexes the edges by object, leaving out those that end in a literal.
// The index is built in memory, even for a mapped file.
func (g *Graph) Incoming() (*Rows, error) {
	return NewRows(g.Nodes(), g.Len(), func(yield func(Triple) bool) {
		for t := range g.Triples() {
			if !g.IsLiteral(t.Object) && !yield(Triple{t.Object, t.Predicate, t.Subject}) {
				return
			}
		}
	})
}
