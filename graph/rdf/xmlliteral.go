package rdf

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/athanor/athanor/internal/lines"
)

var (
	textEscapes  = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#xD;")
	valueEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;", "\t", "&#x9;", "\n", "&#xA;", "\r", "&#xD;")
)

// writeContent writes what an element holds as exclusive canonical XML, which is
// the text of an rdf:XMLLiteral. declared holds the namespaces that the text has so far.
func (t *xmlTokens) writeContent(text *strings.Builder, parent *element, declared map[string]string) error {
	for text.Len() <= lines.MaxBytes {
		token, err := t.next(parent)
		if err != nil || token == nil {
			return err
		}
		switch token := token.(type) {
		case xml.CharData:
			text.WriteString(textEscapes.Replace(string(token)))
		case xml.Comment:
			fmt.Fprintf(text, "<!--%s-->", token)
		case xml.ProcInst:
			fmt.Fprintf(text, "<?%s?>", strings.TrimSpace(token.Target+" "+string(token.Inst)))
		case *element:
			if err := t.writeContent(text, token, writeStartTag(text, token, declared)); err != nil {
				return err
			}
			fmt.Fprintf(text, "</%s>", spell(token.written))
		}
	}
	return t.errorf("%v", errLongToken)
}

// writeStartTag declares the namespaces that the tag itself uses, unless an outer
// one has. It returns those that are then declared.
func writeStartTag(text *strings.Builder, e *element, declared map[string]string) map[string]string {
	prefixes := []string{e.written.Space}
	for _, a := range e.attributes {
		if a.written.Space != "" {
			prefixes = append(prefixes, a.written.Space)
		}
	}
	slices.Sort(prefixes)
	fmt.Fprintf(text, "<%s", spell(e.written))
	for _, prefix := range prefixes {
		if namespace := e.namespaces[prefix]; declared[prefix] != namespace {
			declared = maps.Clone(declared)
			declared[prefix] = namespace
			fmt.Fprintf(text, ` %s="%s"`, strings.TrimSuffix("xmlns:"+prefix, ":"), valueEscapes.Replace(namespace))
		}
	}
	slices.SortFunc(e.attributes, func(a, b attribute) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.written.Local, b.written.Local))
	})
	for _, a := range e.attributes {
		fmt.Fprintf(text, ` %s="%s"`, spell(a.written), valueEscapes.Replace(a.value))
	}
	text.WriteString(">")
	return declared
}
