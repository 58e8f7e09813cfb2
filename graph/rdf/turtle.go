package rdf

import (
	"github.com/athanor/athanor/graph/term"
)

// maxNesting bounds brackets within brackets, which real files nest a few deep,
// so that no input can exhaust the stack.
const maxNesting = 10_000

// statement reads a directive, or triples up to their dot.
func (p *parser) statement() error {
	p.stack = p.stack[:0]
	dotted := p.accept('@')
	var err error
	switch {
	case p.keyword("prefix", !dotted):
		err = p.prefix()
	case p.keyword("base", !dotted):
		p.base, err = p.namespace()
	case dotted:
		err = p.expected("prefix or base after '@'")
	default:
		dotted, err = true, p.triples()
	}
	if err != nil || !dotted {
		return err
	}
	p.skip()
	if !p.accept('.') {
		return p.expected("'.' to end the statement")
	}
	return nil
}

func (p *parser) prefix() error {
	p.skip()
	length := p.nameLength(false)
	name := string(p.text[p.at : p.at+length])
	p.at += length
	if !p.accept(':') {
		return p.expected("a prefix that ends in ':'")
	}
	namespace, err := p.namespace()
	if err != nil {
		return err
	}
	p.prefixes[name] = namespace
	p.reader.declare(name, namespace)
	return nil
}

func (p *parser) namespace() (string, error) {
	if p.skip() != '<' {
		return "", p.expected("<IRI>")
	}
	err := p.iri()
	return string(p.stack), err
}

func (p *parser) triples() error {
	bracketed := p.peek() == '['
	subject, err := p.node("a subject")
	if err != nil || bracketed && p.skip() == '.' {
		return err
	}
	return p.properties(subject)
}

// properties reads predicates with their objects.
func (p *parser) properties(subject place) error {
	for {
		predicate := place{from: len(p.stack)}
		p.skip()
		if p.keyword("a", false) {
			p.push(term.RDF + "type")
		} else if err := p.name("a predicate"); err != nil {
			return err
		}
		predicate.to = len(p.stack)
		for more := true; more; more = p.accept(',') {
			if err := p.object(subject, predicate); err != nil {
				return err
			}
			if next := p.skip(); p.syntax == Any && p.depth == 0 && (next == '<' || next == '_') {
				if _, err := p.node("a graph name"); err != nil {
					return err
				}
				return nil
			}
		}
		p.stack = p.stack[:predicate.from]
		if p.peek() != ';' {
			return nil
		}
		for p.skip() == ';' {
			p.at++
		}
		if p.peek() == '.' || p.peek() == ']' {
			return nil
		}
	}
}

// object reads an object and emits its triple.
func (p *parser) object(subject, predicate place) error {
	var err error
	from := len(p.stack)
	switch next := p.skip(); {
	case next == '"' || next == '\'':
		err = p.literal(true)
	case isDigit(next) || next == '+' || next == '-' || next == '.':
		err = p.number()
	case p.keyword("true", false):
		p.typed("true", "boolean")
	case p.keyword("false", false):
		p.typed("false", "boolean")
	default:
		_, err = p.node("an object")
	}
	if err == nil {
		err = p.emit(subject, predicate, place{from, len(p.stack)})
	}
	p.stack = p.stack[:from]
	return err
}

// node reads a term that can be a subject, and leaves only that on the stack.
func (p *parser) node(what string) (place, error) {
	var err error
	from := len(p.stack)
	switch next := p.peek(); next {
	case '_':
		err = p.blankNode()
	case '[', '(':
		p.depth++
		if p.depth > maxNesting {
			return place{}, p.errorf(p.at, "brackets are nested deeper than the limit of %d", maxNesting)
		}
		p.at++
		if next == '[' {
			err = p.bracketed()
		} else {
			err = p.collection()
		}
		p.depth--
	default:
		err = p.name(what)
	}
	return place{from, len(p.stack)}, err
}

func (p *parser) bracketed() error {
	subject := p.fresh()
	if p.skip() != ']' {
		if err := p.properties(subject); err != nil {
			return err
		}
	}
	if !p.accept(']') {
		return p.expected("']'")
	}
	return nil
}

// collection reads (a b …) as a linked list of blank nodes.
func (p *parser) collection() error {
	p.skip()
	if p.accept(')') {
		p.push(term.RDF + "nil")
		return nil
	}
	head := p.fresh()
	first, rest := p.push(term.RDF+"first"), p.push(term.RDF+"rest")
	for cell := head; ; {
		if err := p.object(cell, first); err != nil {
			return err
		}
		p.skip()
		if p.accept(')') {
			err := p.emit(cell, rest, p.push(term.RDF+"nil"))
			p.stack = p.stack[:head.to]
			return err
		}
		next := p.fresh()
		if err := p.emit(cell, rest, next); err != nil {
			return err
		}
		p.stack = append(p.stack[:rest.to], p.stack[next.from:]...)
		cell = place{rest.to, len(p.stack)}
	}
}

func (p *parser) push(spelled string) place {
	p.stack = append(p.stack, spelled...)
	return place{len(p.stack) - len(spelled), len(p.stack)}
}

func (p *parser) fresh() place { return p.push(p.reader.fresh()) }
