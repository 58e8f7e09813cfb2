package rdf

import (
	"bytes"
	"context"
	"encoding/xml"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/athanor/athanor/graph/term"
	"github.com/athanor/athanor/internal/lines"
)

// xmlParser follows section 7 of "RDF 1.1 XML Syntax". Its methods are named
// after the productions there.
type xmlParser struct {
	*xmlTokens
	reader *Reader
	sink   Sink
	// identified holds the IRIs that an rdf:ID has made, since none may be made twice.
	identified map[string]bool
	buffer     []byte
}

// otherXML names the formats that people take for RDF/XML, by their root element.
var otherXML = map[string]string{
	"html": "a web page", "graphml": "GraphML", "gexf": "GEXF", "TriX": "TriX", "trix": "TriX",
	"sparql": "a SPARQL result in XML", "Ontology": "OWL/XML",
}

func (r *Reader) readXML(ctx context.Context, text io.Reader, file string, sink Sink) error {
	p := &xmlParser{xmlTokens: newXMLTokens(ctx, text, file), reader: r, sink: sink, identified: map[string]bool{}}
	document := &element{namespaces: map[string]string{"xml": xmlNamespace}, base: r.Base}
	return p.eachChild(document, func(root *element) error {
		for prefix, namespace := range root.namespaces {
			if prefix != "xml" {
				r.declare(prefix, namespace)
			}
		}
		if root.iri == term.RDF+"RDF" {
			return p.eachChild(root, func(child *element) error {
				_, err := p.nodeElement(child)
				return err
			})
		}
		// The document may also be a single node element.
		usesRDF := slices.ContainsFunc(root.attributes, func(a attribute) bool { return a.namespace == term.RDF })
		if name, known := otherXML[root.written.Local]; known && !usesRDF {
			return p.errorf("%s is not supported; save the graph as RDF/XML, Turtle or N-Triples", name)
		}
		if root.iri == root.written.Local {
			return p.errorf("this XML is not RDF/XML: its root is <%s>, not <rdf:RDF>", spell(root.written))
		}
		_, err := p.nodeElement(root)
		return err
	})
}

func isBlank(text []byte) bool { return len(bytes.Trim(text, " \t\r\n"+byteOrderMark)) == 0 }

// eachChild visits the elements in one that can hold no text. visit must read each to its end.
func (p *xmlParser) eachChild(parent *element, visit func(*element) error) error {
	for {
		token, err := p.next(parent)
		if err != nil || token == nil {
			return err
		}
		switch token := token.(type) {
		case xml.CharData:
			if !isBlank(token) {
				return p.errorf("expected an element, found the text %.40q", bytes.TrimSpace(token))
			}
		case *element:
			if err := visit(token); err != nil {
				return err
			}
		}
	}
}

func (p *xmlParser) emit(subject, predicate, object string) error {
	p.buffer = append(append(append(p.buffer[:0], subject...), predicate...), object...)
	afterPredicate := len(subject) + len(predicate)
	return p.sink(p.buffer[:len(subject)], p.buffer[len(subject):afterPredicate], p.buffer[afterPredicate:])
}

// The names in the RDF namespace that belong to the syntax.
var (
	syntaxAttributes = []string{"ID", "about", "nodeID", "resource", "parseType", "datatype"}
	neverTerms       = append([]string{"RDF", "aboutEach", "aboutEachPrefix", "bagID"}, syntaxAttributes...)
)

// checkName refuses a name without a namespace, and one that belongs to the syntax.
func (p *xmlParser) checkName(written xml.Name, iri, role string, alsoForbidden ...string) error {
	if iri == written.Local || !isIRI(iri) {
		return p.errorf("%s has no namespace, so it cannot be %s", spell(written), role)
	}
	if name, ok := strings.CutPrefix(iri, term.RDF); ok && (slices.Contains(neverTerms, name) || slices.Contains(alsoForbidden, name)) {
		return p.errorf("%s cannot be %s", spell(written), role)
	}
	return nil
}

// isIRI is false for what would be taken for a literal or a blank node.
func isIRI(name string) bool { return !term.IsLiteral(name) && !strings.HasPrefix(name, "_:") }

// markup holds an element's attributes, sorted out.
type markup struct {
	// syntax holds those of syntaxAttributes. IRIs are resolved, an ID is an IRI,
	// and a nodeID is a blank node.
	syntax map[string]string
	// properties holds predicates and objects.
	properties [][2]string
}

func (p *xmlParser) markupOf(e *element, allowed ...string) (markup, error) {
	m := markup{syntax: map[string]string{}}
	for _, a := range e.attributes {
		name := a.written.Local
		if strings.HasPrefix(strings.ToLower(spell(a.written)), "xml") {
			continue // reserved by XML
		}
		if a.namespace == "" && (name == "type" || slices.Contains(syntaxAttributes, name)) {
			a.namespace = term.RDF // as in the syntax of 1999
		}
		value, err := p.attributeValue(e, a)
		_, repeated := m.syntax[name]
		switch {
		case err != nil:
			return m, err
		case a.namespace == term.RDF && slices.Contains(allowed, name) && !repeated:
			m.syntax[name] = value
			continue
		}
		if err := p.checkName(a.written, a.namespace+name, "an attribute of <"+spell(e.written)+">", "li", "Description"); err != nil {
			return m, err
		}
		m.properties = append(m.properties, [2]string{a.namespace + name, value})
	}
	return m, nil
}

// attributeValue returns the term that an attribute stands for.
func (p *xmlParser) attributeValue(e *element, a attribute) (string, error) {
	name := a.written.Local
	if a.namespace != term.RDF {
		name = ""
	}
	if (name == "ID" || name == "nodeID") && !isXMLName(a.value) {
		return "", p.errorf("%s %q is not an XML name, which starts with a letter and has no colon or space", spell(a.written), a.value)
	}
	switch name {
	case "parseType":
		return a.value, nil
	case "nodeID":
		return "_:" + a.value, nil
	case "ID":
		iri := e.resolve("#" + a.value)
		if p.identified[iri] {
			return "", p.errorf("rdf:ID %q is used twice; refer to it with rdf:about=%q", a.value, "#"+a.value)
		}
		p.identified[iri] = true
		return iri, nil
	case "about", "resource", "datatype", "type":
		iri := e.resolve(a.value)
		if !isIRI(iri) {
			return "", p.errorf(`an IRI cannot start with " or _:`)
		}
		return iri, nil
	}
	return literal(a.value, e.language, ""), nil
}

func isXMLName(name string) bool {
	for i, r := range name {
		inside := unicode.IsDigit(r) || unicode.IsMark(r) || strings.ContainsRune("-.·", r)
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || !inside) {
			return false
		}
	}
	return name != ""
}

func literal(text, language, datatype string) string {
	switch {
	case datatype != "":
		return term.Canonical(`"` + text + `"^^<` + datatype + ">")
	case language != "":
		return `"` + text + `"@` + language
	}
	return `"` + text + `"`
}

// nodeOf returns the node that at most one of some attributes names, or else a
// new one, and gives it the properties among the attributes.
func (p *xmlParser) nodeOf(m markup, names ...string) (string, error) {
	var given []string
	for _, name := range names {
		if _, ok := m.syntax[name]; ok {
			given = append(given, name)
		}
	}
	var node string
	switch len(given) {
	case 0:
		node = p.reader.fresh()
	case 1:
		node = m.syntax[given[0]]
	default:
		return "", p.errorf("an element cannot have both rdf:%s and rdf:%s", given[0], given[1])
	}
	for _, property := range m.properties {
		if err := p.emit(node, property[0], property[1]); err != nil {
			return "", err
		}
	}
	return node, nil
}

func (p *xmlParser) nodeElement(e *element) (node string, err error) {
	if err := p.checkName(e.written, e.iri, "a node", "li"); err != nil {
		return "", err
	}
	m, err := p.markupOf(e, "ID", "about", "nodeID")
	if err != nil {
		return "", err
	}
	if e.iri != term.RDF+"Description" {
		m.properties = append(m.properties, [2]string{term.RDF + "type", e.iri})
	}
	node, err = p.nodeOf(m, "ID", "about", "nodeID")
	if err != nil {
		return "", err
	}
	return node, p.propertyElements(e, node)
}

func (p *xmlParser) propertyElements(parent *element, subject string) error {
	members := 0
	return p.eachChild(parent, func(e *element) error {
		if err := p.checkName(e.written, e.iri, "a property", "Description"); err != nil {
			return err
		}
		predicate := e.iri
		if predicate == term.RDF+"li" {
			members++
			predicate = term.RDF + "_" + strconv.Itoa(members)
		}
		m, err := p.markupOf(e, "ID", "nodeID", "resource", "parseType", "datatype")
		if err != nil {
			return err
		}
		statement, reified := m.syntax["ID"]
		delete(m.syntax, "ID")
		object, err := p.object(e, m)
		if err != nil {
			return err
		}
		if reified {
			m = markup{syntax: map[string]string{"ID": statement}, properties: [][2]string{
				{term.RDF + "type", term.RDF + "Statement"}, {term.RDF + "subject", subject}, {term.RDF + "predicate", predicate}, {term.RDF + "object", object},
			}}
			if _, err := p.nodeOf(m, "ID"); err != nil {
				return err
			}
		}
		return p.emit(subject, predicate, object)
	})
}

// object reads the content of a property element.
func (p *xmlParser) object(e *element, m markup) (string, error) {
	others := len(m.syntax) + len(m.properties)
	parseType, hasParseType := m.syntax["parseType"]
	datatype, hasDatatype := m.syntax["datatype"]
	switch {
	case hasParseType && others > 1:
		return "", p.errorf("beside rdf:parseType, a property can have only rdf:ID")
	case hasDatatype && others > 1:
		return "", p.errorf("beside rdf:datatype, a property can have only rdf:ID")
	case parseType == "Resource":
		node := p.reader.fresh()
		return node, p.propertyElements(e, node)
	case parseType == "Collection":
		return p.collection(e)
	case hasParseType:
		var text strings.Builder
		err := p.writeContent(&text, e, map[string]string{"xml": xmlNamespace})
		return literal(text.String(), "", term.RDF+"XMLLiteral"), err
	case others == 0 || hasDatatype:
		return p.textOrNode(e, datatype)
	}
	node, err := p.nodeOf(m, "resource", "nodeID")
	if err != nil {
		return "", err
	}
	return node, p.eachChild(e, func(*element) error {
		return p.errorf("<%s> gives its value in attributes, so it must be empty", spell(e.written))
	})
}

func (p *xmlParser) textOrNode(e *element, datatype string) (string, error) {
	var text []byte
	for len(text) <= lines.MaxBytes {
		token, err := p.next(e)
		if err != nil || token == nil {
			return literal(string(text), e.language, datatype), err
		}
		switch token := token.(type) {
		case xml.CharData:
			text = append(text, token...)
		case *element:
			if !isBlank(text) || datatype != "" {
				return "", p.errorf(`<%s> holds both text and an element; for markup in a text, add rdf:parseType="Literal"`, spell(e.written))
			}
			node, err := p.nodeElement(token)
			if err != nil {
				return "", err
			}
			return node, p.eachChild(e, func(*element) error {
				return p.errorf("<%s> holds a second node; repeat the property for each", spell(e.written))
			})
		}
	}
	return "", p.errorf("%v", errLongToken)
}

// collection makes a linked list of the nodes in an element, and returns its head.
func (p *xmlParser) collection(e *element) (string, error) {
	head, last := term.RDF+"nil", ""
	err := p.eachChild(e, func(child *element) error {
		member, err := p.nodeElement(child)
		if err != nil {
			return err
		}
		cell := p.reader.fresh()
		if last == "" {
			head = cell
		} else if err := p.emit(last, term.RDF+"rest", cell); err != nil {
			return err
		}
		last = cell
		return p.emit(cell, term.RDF+"first", member)
	})
	if err != nil || last == "" {
		return head, err
	}
	return head, p.emit(last, term.RDF+"rest", term.RDF+"nil")
}
