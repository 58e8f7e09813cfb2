package rdf

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/athanor/athanor/graph/term"
)

func inRDF(content string) string {
	return `<rdf:RDF xmlns:rdf="` + term.RDF + `" xmlns="e:" xmlns:o="o:">` + "\n" + content + "\n</rdf:RDF>"
}

func about(properties string) string {
	return inRDF(`<rdf:Description rdf:about="e:s">` + properties + `</rdf:Description>`)
}

var xmlCases = map[string][]string{
	inRDF(`<City rdf:about="e:s" o:name="a` + "\n" + `b" rdf:type="e:T"/>`):                            {`e:s o:name "a b"`, "e:s rdf:type e:T", "e:s rdf:type e:City"},
	about(`<p>a &amp; <![CDATA[<b>]]><!-- c --></p><p/>`):                                              {`e:s e:p "a & <b>"`, `e:s e:p ""`},
	about(`<p rdf:datatype="` + term.XSD + `int">7</p><p rdf:datatype="` + term.XSD + `string">7</p>`): {`e:s e:p "7"^^<xsd:int>`, `e:s e:p "7"`},
	about(`<p xml:lang="fr"><C o:q="x"><q xml:lang="">y</q></C></p>`):                                  {`_:[1] o:q "x"@fr`, "_:[1] rdf:type e:C", `_:[1] e:q "y"`, "e:s e:p _:[1]"},
	about(`<p rdf:resource="e:o"/><p rdf:nodeID="b" o:q="x&#10;y"> </p>`):                              {"e:s e:p e:o", "_:b o:q \"x\ny\"", "e:s e:p _:b"},
	about(`<rdf:li>a</rdf:li><p rdf:parseType="Resource"><rdf:li>b</rdf:li></p><rdf:li>c</rdf:li>`): {
		`e:s rdf:_1 "a"`, `_:[1] rdf:_1 "b"`, "e:s e:p _:[1]", `e:s rdf:_2 "c"`,
	},
	about(`<p rdf:parseType="Collection"><rdf:Description rdf:about="e:a"/><rdf:Description rdf:about="e:b"/></p><q rdf:parseType="Collection"/>`): {
		"_:[1] rdf:first e:a", "_:[1] rdf:rest _:[2]", "_:[2] rdf:first e:b", "_:[2] rdf:rest rdf:nil", "e:s e:p _:[1]", "e:s e:q rdf:nil",
	},
	about(`<p rdf:parseType="Literal">1 &lt; <b o:z='"' a="1"><o:i/></b></p>`): {
		`e:s e:p "1 &lt; <b xmlns="e:" xmlns:o="o:" a="1" o:z="&quot;"><o:i></o:i></b>"^^<rdf:XMLLiteral>`,
	},
	inRDF(`<rdf:Description xml:base="h://a/b/c#d" rdf:ID="s"><p rdf:ID="t" rdf:resource="../o"/></rdf:Description>`): {
		"h://a/b/c#t rdf:type rdf:Statement", "h://a/b/c#t rdf:subject h://a/b/c#s", "h://a/b/c#t rdf:predicate e:p", "h://a/b/c#t rdf:object h://a/o", "h://a/b/c#s e:p h://a/o",
	},
	`<?xml version="1.0" encoding="UTF-16"?><!DOCTYPE rdf:RDF [ <!-- <!ENTITY a "no"> --> <!ENTITY a "h://a/"> <!ENTITY b '&a;b&#35;'> ]>` +
		about(`<x:p xmlns:x="&b;" rdf:resource="&b;o"/>`): {"e:s h://a/b#p h://a/b#o"},
	`<City xmlns="e:" xmlns:r="` + term.RDF + `" r:about="e:s"/>`: {"e:s rdf:type e:City"},
}

func TestXML(t *testing.T) {
	for text, want := range xmlCases {
		got, err := read(text, XML)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", text, err, diff)
		}
	}
}

func TestXMLMistakes(t *testing.T) {
	laughs := `<!ENTITY e0 "ha">`
	for i := range 30 {
		laughs += fmt.Sprintf(`<!ENTITY e%d "&e%d;&e%d;">`, i+1, i, i)
	}
	for text, want := range map[string]string{
		inRDF(`<x:C/>`):                              "f:2:1: the prefix x: is not declared",
		inRDF(`<C></D>`):                             "f:2:4: </D> does not close",
		inRDF(`<C o:p="a & b"/>`):                    "f:2: this is not well-formed XML",
		inRDF(`<C rdf:about="e:s" rdf:nodeID="b"/>`): "both rdf:about and rdf:nodeID",
		inRDF(`<C rdf:ID="a"/><C rdf:ID="a"/>`):      `rdf:ID "a" is used twice`,
		inRDF(`<C rdf:ID="1"/>`):                     "not an XML name",
		inRDF(`<C rdf:resource="e:s"/>`):             "rdf:resource cannot be an attribute of <C>",
		inRDF(`<C rdf:about="_:b"/>`):                "an IRI cannot start with",
		inRDF(`<C name="Lyon"/>`):                    "name has no namespace",
		inRDF(`<C>Lyon</C>`):                         `found the text "Lyon"`,
		about(`<p>a <b>c</b></p>`):                   `rdf:parseType="Literal"`,
		about(`<p><C/><C/></p>`):                     "a second node",
		about(`<p rdf:resource="e:o">a</p>`):         `found the text "a"`,
		strings.TrimSuffix(inRDF(""), "</rdf:RDF>"):  "the file ends before </rdf:RDF>",
		inRDF(strings.Repeat("<C><p>", maxNesting)):  "nested deeper than the limit",
		`<Ontology xmlns="o:" ontologyIRI="e:"/>`:    "OWL/XML is not supported",
		`<graphml/>`:                                 "GraphML is not supported",
		`<list><item/></list>`:                       "this XML is not RDF/XML",
		"<!DOCTYPE a [" + laughs + "]>" + about(""):  "passes the limit",
		`<!DOCTYPE a [<!ENTITY x SYSTEM "other.txt">]>` + about("<p>&x;</p>"):                                                         "invalid character entity &x;",
		`<!DOCTYPE a [<!ENTITY x "` + strings.Repeat("a", maxEntityBytes) + `">]>` + about("<p>"+strings.Repeat("&x;", 1<<15)+"</p>"): "longer than the limit",
	} {
		if _, err := read(text, XML); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s: got %v, want %s", text, err, want)
		}
	}
}

func FuzzXML(f *testing.F) {
	for text := range xmlCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		triples, _ := read(text, XML)
		if slices.ContainsFunc(triples, term.IsLiteral) {
			t.Errorf("a literal is a subject: %q", triples)
		}
	})
}
