package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/graph/rdf"
	"github.com/athanor/athanor/internal/lines"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// maxListedTriples is how many triples are read into memory. It keeps the
// numbers of their nodes within 31 bits.
const maxListedTriples = math.MaxInt32 / 2

const (
	// batchBytes of names take far longer to number than to hand over, and still fit
	// the processor's cache.
	batchBytes = 128 << 10
	// checkBytes is how much a listing grows between checks on memory.
	checkBytes     = 8 << 20
	bytesPerTriple = 12
)

// loader builds a Listing. Text is scanned into batches, whose names are then numbered in order.
type loader struct {
	Options
	ctx context.Context
	rdf rdf.Reader
	// filling takes the triples of add, and handOver replaces it unless the reading has ended.
	filling  *batch
	handOver func() (goesOn bool)

	// The fields below belong to the numbering while it runs.
	predicates facts.Domain
	listing    *Listing
	triples    []Triple // of the current file
	total      int
	checkedAt  int // the listing's size in bytes at the last check
}

func newLoader(ctx context.Context, options Options) *loader {
	return &loader{Options: options, ctx: ctx, rdf: rdf.Reader{Base: options.Base}, listing: &Listing{FromFacts: true}}
}

var syntaxes = map[format]rdf.Syntax{formatNTriples: rdf.NTriples, formatNQuads: rdf.NQuads, formatTurtle: rdf.Turtle, formatAnyRDF: rdf.Any, formatXML: rdf.XML}

func (l *loader) read(in *input) error {
	var err error
	switch {
	case in.format == formatTable:
		err = l.relay(func() error { return l.readTable(in, in.path) })
	case l.Columns.words != nil:
		err = fmt.Errorf("%s: Options.Columns chooses columns, but this is not a table", in.path)
	case in.format == formatFacts:
		err = l.relay(func() error { return l.readFacts(in) })
	case in.format == formatHDT:
		err = l.readHDT(in)
	case syntaxes[in.format].IsByLine():
		err = l.readLines(in)
	default:
		err = l.relay(func() error {
			return l.rdf.Read(l.ctx, in, in.path, syntaxes[in.format], func(subject, predicate, object []byte) error {
				return l.add(l.scoped(view(subject)), view(predicate), l.scoped(view(object)))
			})
		})
	}
	if err != nil {
		return err
	}
	l.endFile(in.format)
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
	b.add(subject, predicate, object)
	if len(b.names)+len(b.ends) < batchBytes || l.handOver() {
		return nil
	}
	return errEnded
}

var errEnded = errors.New("the triples are no longer wanted")

// relay numbers the triples that a scanner adds. The cores take turns at running it.
func (l *loader) relay(scan func() error) (err error) {
	resume, stop := iter.Pull(func(yield func(struct{}) bool) {
		l.handOver = func() bool { return yield(struct{}{}) }
		err = scan()
	})
	hasMore := true
	failure := parallel.Relay(func(b *batch) error {
		if !hasMore {
			return io.EOF
		}
		l.filling = b
		_, hasMore = resume()
		return nil
	}, (*batch).hash, l.number)
	stop()
	return cmp.Or(failure, err)
}

// lineBatch is a batch with the lines that it comes from.
type lineBatch struct {
	batch
	lines lines.Reader
	err   error
}

// readLines scans on all cores.
func (l *loader) readLines(in *input) error {
	source := lines.NewReader(l.ctx, in, in.path, lines.Options{})
	scan := func(b *lineBatch) {
		b.err = l.rdf.ReadLines(&b.lines, syntaxes[in.format], func(subject, predicate, object []byte) error {
			b.add(l.scoped(view(subject)), view(predicate), l.scoped(view(object)))
			return nil
		})
		b.hash()
	}
	var mistakes logic.Errors
	err := parallel.Relay(func(b *lineBatch) error { return source.Split(&b.lines) }, scan, func(b *lineBatch) error {
		if err := mistakes.Gather(b.err); err != nil {
			return err
		}
		if mistakes.Full() {
			return io.EOF
		}
		return l.number(&b.batch)
	})
	return errors.Join(mistakes.Err(), err)
}

// number keeps the triples of a batch that has been hashed, and empties it.
func (l *loader) number(b *batch) error {
	ids := b.lookups.Add(&l.listing.names, &l.predicates)
	var subject Node
	for _, ends := range b.ends {
		if ends.subject != sameSubject {
			subject, ids = Node(ids[0]), ids[1:]
		}
		l.keep(Triple{subject, Predicate(ids[0]), Node(ids[1])})
		ids = ids[2:]
	}
	b.names, b.ends = b.names[:0], b.ends[:0]
	return l.checkSize()
}

func (l *loader) keep(t Triple) {
	if len(l.triples) == cap(l.triples) {
		l.triples = parallel.Grown(l.triples, 2*len(l.triples)) // append would copy five times as much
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
