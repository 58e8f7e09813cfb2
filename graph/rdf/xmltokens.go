package rdf

import (
	"bufio"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"io"
	"maps"
	"regexp"

	"strings"

	"github.com/athanor/athanor/internal/lines"
	"github.com/athanor/athanor/logic"
)

const (
	xmlNamespace = "http://www.w3.org/XML/1998/namespace"
	// maxEntityBytes is far above a namespace, which is what RDF uses entities for.
	maxEntityBytes = 4 << 10
	maxEntities    = 10_000
)

// xmlTokens adds to encoding/xml what RDF needs: the prefixes as they were
// written, the base and language in scope, and the entities of a DOCTYPE.
type xmlTokens struct {
	ctx     context.Context
	file    string
	decoder *xml.Decoder
	source  *bufio.Reader
	// start is where the last token began.
	start logic.Pos

	longestEntity int
	// size bounds the token in hand, with its entities expanded.
	size            int
	previous        byte
	hasCharacterRef bool
}

// element is an open element.
type element struct {
	written    xml.Name // Space is the prefix
	iri        string
	attributes []attribute
	// namespaces, base and language are those in scope. Elements share the map.
	namespaces     map[string]string
	base, language string
	depth          int
}

// attribute is any but a declaration of a namespace.
type attribute struct {
	written          xml.Name
	namespace, value string
}

func newXMLTokens(ctx context.Context, text io.Reader, file string) *xmlTokens {
	t := &xmlTokens{ctx: ctx, file: file, source: bufio.NewReader(text)}
	t.decoder = xml.NewDecoder(t)
	t.decoder.Entity = map[string]string{}
	t.decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	return t
}

// Read is there only because xml.NewDecoder asks for it. The decoder calls ReadByte.
func (t *xmlTokens) Read(buffer []byte) (int, error) { return t.source.Read(buffer) }

var errLongToken = fmt.Errorf("a tag or text is longer than the limit of %d MiB", lines.MaxBytes>>20)

func (t *xmlTokens) ReadByte() (byte, error) {
	b, err := t.source.ReadByte()
	t.size++
	if t.previous == '&' {
		t.size += t.longestEntity
		t.hasCharacterRef = t.hasCharacterRef || b == '#'
	}
	t.previous = b
	if t.size > lines.MaxBytes {
		return 0, errLongToken
	}
	return b, err
}

func (t *xmlTokens) errorf(format string, args ...any) error {
	return logic.Errorf(t.start, format, args...)
}

// next returns the next token in an element, or nil at its end. A start tag
// comes as an *element.
func (t *xmlTokens) next(parent *element) (xml.Token, error) {
	if err := t.ctx.Err(); err != nil {
		return nil, err
	}
	line, column := t.decoder.InputPos()
	t.start, t.size, t.hasCharacterRef = logic.Pos{File: t.file, Line: line, Column: column}, 0, false
	token, err := t.decoder.RawToken()
	if err != nil {
		return nil, t.explain(err, parent)
	}
	switch token := token.(type) {
	case xml.StartElement:
		return t.open(token, parent)
	case xml.EndElement:
		if parent.depth == 0 || token.Name != parent.written {
			return nil, t.errorf("</%s> does not close the element that is open", spell(token.Name))
		}
		return nil, nil
	case xml.Directive:
		return token, t.declareEntities(string(token))
	}
	return token, nil
}

// explain returns nil for the proper end of the file.
func (t *xmlTokens) explain(err error, parent *element) error {
	malformed, isSyntax := errors.AsType[*xml.SyntaxError](err)
	switch {
	case errors.Is(err, io.EOF) && parent.depth == 0:
		return nil
	case errors.Is(err, io.EOF):
		return t.errorf("the file ends before </%s>", spell(parent.written))
	case isSyntax:
		return logic.Errorf(logic.Pos{File: t.file, Line: malformed.Line}, "this is not well-formed XML: %s", malformed.Msg)
	}
	return t.errorf("cannot read the file: %v", err)
}

func spell(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}

// declaredPrefix returns the prefix that an attribute declares.
func declaredPrefix(name xml.Name) (prefix string, ok bool) {
	if name.Space == "xmlns" {
		return name.Local, true
	}
	return "", name == xml.Name{Local: "xmlns"}
}

var attributeSpaces = strings.NewReplacer("\n", " ", "\t", " ")

func (t *xmlTokens) open(tag xml.StartElement, parent *element) (*element, error) {
	e := &element{written: tag.Name, namespaces: parent.namespaces, base: parent.base, language: parent.language, depth: parent.depth + 1}
	if e.depth > maxNesting {
		return nil, t.errorf("elements are nested deeper than the limit of %d", maxNesting)
	}
	shared := true
	for _, a := range tag.Attr {
		if prefix, ok := declaredPrefix(a.Name); ok && e.namespaces[prefix] != a.Value {
			if shared {
				e.namespaces, shared = maps.Clone(e.namespaces), false
			}
			e.namespaces[prefix] = a.Value
		}
	}
	if len(e.namespaces) > maxNamespaces {
		return nil, t.errorf("more than the limit of %d namespaces are in scope", maxNamespaces)
	}
	namespace, err := t.namespace(e, tag.Name.Space)
	if err != nil {
		return nil, err
	}
	e.iri = namespace + tag.Name.Local
	for _, a := range tag.Attr {
		if _, ok := declaredPrefix(a.Name); ok {
			continue
		}
		// XML reads a line break in a value as a space, unless it is written as &#10;.
		if !t.hasCharacterRef {
			a.Value = attributeSpaces.Replace(a.Value)
		}
		namespace := ""
		if a.Name.Space != "" {
			namespace, err = t.namespace(e, a.Name.Space)
			if err != nil {
				return nil, err
			}
		}
		e.attributes = append(e.attributes, attribute{a.Name, namespace, a.Value})
		switch a.Name {
		case xml.Name{Space: "xml", Local: "lang"}:
			e.language = a.Value
		case xml.Name{Space: "xml", Local: "base"}:
			e.base = e.resolve(a.Value)
		}
	}
	return e, nil
}

// maxNamespaces bounds the copy that an element makes when it declares one. Real
// files have a few dozen.
const maxNamespaces = 1000

func (t *xmlTokens) namespace(e *element, prefix string) (string, error) {
	namespace, declared := e.namespaces[prefix]
	if !declared && prefix != "" {
		return "", t.errorf("the prefix %s: is not declared", prefix)
	}
	return namespace, nil
}

func (e *element) resolve(reference string) string {
	if e.base == "" || schemeLength(reference) > 0 {
		return reference
	}
	return resolve(e.base, reference)
}

// declareEntities takes the entities that a DOCTYPE spells out. Those in other
// files are never fetched, and those with markup are not supported, so using
// either is an error.
func (t *xmlTokens) declareEntities(directive string) error {
	declaration := regexp.MustCompile(`<!ENTITY\s+([^\s%]+)\s+("[^"<]*"|'[^'<]*')`)
	reference := regexp.MustCompile(`&[^;&]+;`)
	for _, match := range declaration.FindAllStringSubmatch(directive, maxEntities+1) {
		name, value := match[1], match[2][1:len(match[2])-1]
		if _, declared := t.decoder.Entity[name]; declared {
			continue // the first declaration holds
		}
		if len(value) <= maxEntityBytes {
			value = reference.ReplaceAllStringFunc(value, t.expand)
		}
		if len(value) > maxEntityBytes || len(t.decoder.Entity) == maxEntities {
			return t.errorf("the entity %s passes the limit of %d entities of %d bytes", name, maxEntities, maxEntityBytes)
		}
		t.decoder.Entity[name], t.longestEntity = value, max(t.longestEntity, len(value))
	}
	return nil
}

// expand replaces a reference inside an entity.
func (t *xmlTokens) expand(reference string) string {
	if value, declared := t.decoder.Entity[reference[1:len(reference)-1]]; declared {
		return value
	}
	return html.UnescapeString(reference)
}
