package graph

import (
	"context"
	"iter"
	"math"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/graph/term"
)

// Listing holds the triples of one or more files, numbered alike.
type Listing struct {
	// Files holds each file's triples as they came, repeats included.
	Files [][]Triple
	// Predicates holds the predicates' names, by number.
	Predicates []string
	// Prefixes maps the prefixes that Turtle and XML files declared to their namespaces.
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
		err := l.relay(func() (err error) {
			for i := 0; i < len(file) && err == nil; i++ {
				err = l.add(file[i][0], file[i][1], file[i][2])
			}
			return err
		})
		if err != nil {
			return nil, err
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
	return newRows(l.Nodes(), total, math.MaxInt, func(from, to int) iter.Seq[Triple] {
		return func(yield func(Triple) bool) {
			before := 0
			for _, list := range lists {
				for i := max(0, from-before); i < min(len(list), to-before); i++ {
					if !yield(list[i]) {
						return
					}
				}
				before += len(list)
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
