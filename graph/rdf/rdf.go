// Package rdf reads N-Triples, N-Quads, Turtle and RDF/XML as a stream of triples,
// spelled as package term describes, in their canonical form.
//
// It follows the RDF 1.1 grammars, but lets pass what published dumps hold:
// relative IRIs without a base, which stay as written, and the characters {}|^`
// in an IRI. The graph name of a quad is dropped.
package rdf

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/athanor/athanor/internal/lines"
	"github.com/athanor/athanor/logic"
)

// Syntax names a way of writing triples.
type Syntax int

// The syntaxes. Any accepts the three that are not XML, for text that came without a name.
const (
	Any Syntax = iota
	NTriples
	NQuads
	Turtle
	XML
)

// Sink receives a triple. The bytes are valid only during the call. An error
// ends the reading.
type Sink func(subject, predicate, object []byte) error

// Reader reads the files of one graph. The zero value is ready to use.
//
// A blank node keeps its label, so the caller must keep those of different files
// apart. One without a label is given _:[1], _:[2] and so on, which no file can spell.
type Reader struct {
	// Base resolves relative IRIs until a file declares its own.
	Base string
	// Prefixes gathers the prefixes that the files declare, without their colons.
	Prefixes map[string]string

	unlabelled int
}

func (r *Reader) declare(prefix, namespace string) {
	if r.Prefixes == nil {
		r.Prefixes = map[string]string{}
	}
	r.Prefixes[prefix] = namespace
}

func (r *Reader) fresh() string {
	r.unlabelled++
	return fmt.Sprintf("_:[%d]", r.unlabelled)
}

// Read passes each triple of a text to the sink. The text is UTF-8, whatever an
// XML declaration says. Mistakes are logic.Errors that name the file. Turtle and
// XML are read up to their first one.
func (r *Reader) Read(ctx context.Context, text io.Reader, file string, syntax Syntax, sink Sink) error {
	if syntax == XML {
		return r.readXML(ctx, text, file, sink)
	}
	return r.ReadLines(lines.NewReader(ctx, text, file, lines.Options{}), syntax, sink)
}

// IsByLine reports whether each line of the syntax can be read by itself.
func (s Syntax) IsByLine() bool { return s == NTriples || s == NQuads }

// ReadLines is Read for any syntax but XML. Where that IsByLine, many calls may run at once.
func (r *Reader) ReadLines(text *lines.Reader, syntax Syntax, sink Sink) error {
	p := &parser{
		scanner: scanner{lines: text, base: r.Base, prefixes: map[string]string{}},
		reader:  r, syntax: syntax, sink: sink,
	}
	var mistakes logic.Errors
	for p.skip(); p.at < len(p.text) && len(mistakes) < logic.MaxErrors; p.skip() {
		byLine := syntax.IsByLine()
		var err error
		if byLine {
			err = p.line()
		} else {
			err = p.statement()
		}
		if err == nil {
			continue
		}
		mistake, ok := errors.AsType[*logic.Error](err)
		if p.failure != nil {
			break // the mistake only follows from the missing text
		} else if !ok {
			return err
		}
		mistakes = append(mistakes, mistake)
		if !byLine {
			break
		}
		p.skipLine()
	}
	return errors.Join(mistakes.Err(), p.failure)
}

// parser holds the grammars above the scanner's tokens. Terms are built on the
// scanner's stack, and named by where they start and end on it.
type parser struct {
	scanner
	reader *Reader
	syntax Syntax
	sink   Sink
	depth  int
}

// place is a term's extent on the stack.
type place struct{ from, to int }

func (p *parser) emit(subject, predicate, object place) error {
	return p.sink(p.stack[subject.from:subject.to], p.stack[predicate.from:predicate.to], p.stack[object.from:object.to])
}

// line reads one line of N-Triples or N-Quads.
func (p *parser) line() error {
	p.stack = p.stack[:0]
	var terms [4]place
	for i := range terms {
		var err error
		terms[i].from = len(p.stack)
		switch next := p.peek(); {
		case i == 3 && (next == '.' || p.syntax == NTriples):
		case next == '<':
			err = p.iri()
		case next == '_' && i != 1:
			err = p.blankNode()
		case next == '"' && i == 2:
			err = p.literal(false)
		default:
			err = p.expected([...]string{"a subject, as <IRI> or _:label", "a predicate, as <IRI>", `an object, as <IRI>, _:label or "text"`, "a graph name or '.'"}[i])
		}
		if err != nil {
			return err
		}
		terms[i].to = len(p.stack)
		p.skipBlanks()
	}
	if !p.accept('.') {
		return p.expected("'.' after the third term")
	}
	return p.emit(terms[0], terms[1], terms[2])
}
