package graph

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/graph/rdf"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/parser"
)

// maxListedTriples is how many triples are read into memory. It keeps the
// numbers of their nodes within 31 bits.
const maxListedTriples = math.MaxInt32 / 2

const (
	// batchBytes of names take about a millisecond to number, which dwarfs the
	// hand-over, and still fit the processor's cache.
	batchBytes = 128 << 10
	// checkBytes is how much a listing grows between checks on memory.
	checkBytes     = 8 << 20
	bytesPerTriple = 12
)

// loader builds a Listing. While one core scans text into a batch, another
// numbers the nodes of the batch before.
type loader struct {
	Options
	ctx        context.Context
	rdf        rdf.Reader
	predicates facts.Domain
	filling    *batch

	// The fields below belong to the numbering while it runs.
	numbering sync.WaitGroup
	full      *batch
	lookups   facts.NameBatch
	listing   *Listing
	triples   []Triple // of the current file
	total     int
	checkedAt int // the listing's size in bytes at the last check
}

// batch holds triples whose nodes are still names.
type batch struct {
	names   []byte
	triples []named
	// subject is where the last subject lies among the names.
	subject [2]int
}

// named gives the ends of a triple's names, each of which starts where the one
// before ends. A subject that repeats the last has no name, and the end -1.
type named struct {
	subjectEnd, objectEnd int
	predicate             Predicate
}

func newLoader(ctx context.Context, options Options) *loader {
	return &loader{
		Options: options, ctx: ctx, rdf: rdf.Reader{Base: options.Base},
		filling: new(batch), full: new(batch), listing: &Listing{FromFacts: true},
	}
}

var syntaxes = map[format]rdf.Syntax{formatNTriples: rdf.NTriples, formatNQuads: rdf.NQuads, formatTurtle: rdf.Turtle, formatAnyRDF: rdf.Any, formatXML: rdf.XML}

func (l *loader) read(in *input) error {
	var err error
	switch {
	case in.format == formatTable:
		err = l.readTable(in, in.path)
	case l.Columns.words != nil:
		err = fmt.Errorf("%s: Options.Columns chooses columns, but this is not a table", in.path)
	case in.format == formatFacts:
		err = l.readFacts(in)
	case in.format == formatHDT:
		err = l.readHDT(in)
	default:
		err = l.rdf.Read(l.ctx, in, in.path, syntaxes[in.format], func(subject, predicate, object []byte) error {
			return l.add(l.scoped(view(subject)), view(predicate), l.scoped(view(object)))
		})
	}
	err = l.endFile(in.format, err)
	if err != nil {
		return err
	}
	if triples := l.listing.Files[len(l.listing.Files)-1]; len(triples) == 0 {
		l.Log.Warnf("%s: the file has no triples", in.path)
	} else if in.format == formatTable {
		l.warnOfHeader(in.path, triples)
	}
	return nil
}

// scoped keeps the blank nodes of different files apart. From the second file on,
// their labels end in its number, in a way that no file can spell: _:b0[2].
func (l *loader) scoped(name string) string {
	if earlier := len(l.listing.Files); earlier > 0 && strings.HasPrefix(name, "_:") {
		return fmt.Sprintf("%s[%d]", name, earlier+1)
	}
	return name
}

// view lends bytes as a string to code that does not keep it.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// add does not keep its arguments.
func (l *loader) add(subject, predicate, object string) error {
	b := l.filling
	t := named{subjectEnd: -1, predicate: Predicate(l.predicates.Add(predicate))}
	// Many files are sorted, and a comparison is cheaper than a look-up.
	if len(b.triples) == 0 || string(b.names[b.subject[0]:b.subject[1]]) != subject {
		t.subjectEnd = len(b.names) + len(subject)
		b.subject, b.names = [2]int{len(b.names), t.subjectEnd}, append(b.names, subject...)
	}
	b.names = append(b.names, object...)
	t.objectEnd = len(b.names)
	b.triples = append(b.triples, t)
	if len(b.names)+len(b.triples) < batchBytes {
		return nil
	}
	return l.handOver()
}

func (l *loader) handOver() error {
	l.numbering.Wait()
	if err := l.checkSize(); err != nil {
		return err
	}
	l.filling, l.full = l.full, l.filling
	l.filling.names, l.filling.triples = l.filling.names[:0], l.filling.triples[:0]
	l.numbering.Go(l.number)
	return nil
}

// number looks the names up together. One by one, each would wait for memory once the
// names outgrow the processor's cache.
func (l *loader) number() {
	names, at := l.full.names, 0
	l.lookups.Reset()
	for _, t := range l.full.triples {
		if t.subjectEnd >= 0 {
			l.lookups.Queue(0, view(names[at:t.subjectEnd]))
			at = t.subjectEnd
		}
		l.lookups.Queue(0, view(names[at:t.objectEnd]))
		at = t.objectEnd
	}
	nodes := l.lookups.Add(&l.listing.names)
	var subject Node
	for _, t := range l.full.triples {
		if t.subjectEnd >= 0 {
			subject, nodes = Node(nodes[0]), nodes[1:]
		}
		l.keep(Triple{subject, t.predicate, Node(nodes[0])})
		nodes = nodes[1:]
	}
}

func (l *loader) keep(t Triple) {
	if len(l.triples) == cap(l.triples) {
		l.triples = slices.Grow(l.triples, len(l.triples)) // append would copy five times as much
	}
	l.triples = append(l.triples, t)
	l.total++
}

func (l *loader) checkSize() error {
	size := l.listing.names.Bytes() + l.predicates.Bytes() + bytesPerTriple*l.total
	if size < l.checkedAt+checkBytes {
		return l.ctx.Err()
	}
	l.checkedAt = size
	l.Log.Step("Reading triples", l.total, 0)
	if l.total > maxListedTriples-checkBytes {
		return fmt.Errorf("the graph reaches the limit of %d triples in memory; convert it to HDT", maxListedTriples)
	}
	// A growing array needs room for its larger copy.
	return memory.Check(2*float64(size), "reading more than %d triples", l.total)
}

// endFile finishes the numbering, also after the reading has failed.
func (l *loader) endFile(kind format, err error) error {
	if err == nil {
		err = l.handOver()
	}
	l.numbering.Wait()
	l.listing.Files = append(l.listing.Files, l.triples)
	l.listing.FromFacts = l.listing.FromFacts && kind == formatFacts
	l.triples = nil
	return err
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
			numbers[node] = Node(l.listing.names.Add(l.scoped(g.Name(node)))) + 1
		}
		return numbers[node] - 1
	}
	const triplesPerCheck = 1 << 12
	for t := range g.Triples() {
		l.keep(Triple{number(t.Subject), predicates[t.Predicate], number(t.Object)})
		if l.total%triplesPerCheck == 0 {
			if err := l.checkSize(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *loader) readFacts(in *input) error {
	others := 0
	err := parser.NewFactReader(in, in.path).Each(func(batch *parser.Batch) error {
		for i := range batch.Facts {
			fact := &batch.Facts[i]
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
