// Package term defines how every graph reader spells an RDF term, which is the
// way HDT dictionaries do:
//
//	http://example.org/ada                            an IRI, without brackets
//	_:b1                                              a blank node
//	"Ada"  "Ada"@en  "36"^^<http://…/XMLSchema#int>   literals, with nothing escaped
//
// Two terms are the same if their Canonical spellings are equal.
package term

import "strings"

// Namespaces that the readers need.
const (
	RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
	XSD = "http://www.w3.org/2001/XMLSchema#"
)

// StringSuffix is the datatype that a plain literal has without saying so.
const StringSuffix = "^^<" + XSD + "string>"

// IsLiteral reports whether a term is a literal.
func IsLiteral(term string) bool { return strings.HasPrefix(term, `"`) }

// Canonical drops the datatype of an xsd:string literal.
func Canonical(term string) string {
	if IsLiteral(term) {
		return strings.TrimSuffix(term, StringSuffix)
	}
	return term
}

// Literal is a literal taken apart. At most one of Language and Datatype is set.
type Literal struct {
	Text, Language, Datatype string
}

// ParseLiteral takes a literal apart. It reports false for any other term.
func ParseLiteral(term string) (Literal, bool) {
	end := strings.LastIndexByte(term, '"')
	if !IsLiteral(term) || end == 0 {
		return Literal{}, false
	}
	literal, suffix := Literal{Text: term[1:end]}, term[end+1:]
	if language, ok := strings.CutPrefix(suffix, "@"); ok {
		literal.Language = language
	} else if datatype, ok := strings.CutPrefix(suffix, "^^<"); ok {
		literal.Datatype = strings.TrimSuffix(datatype, ">")
	} else if suffix != "" {
		return Literal{}, false
	}
	return literal, true
}
