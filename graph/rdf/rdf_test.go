package rdf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	gonum "gonum.org/v1/gonum/graph/formats/rdf"
	"pgregory.net/rapid"

	"github.com/athanor/athanor/graph/term"
	"github.com/athanor/athanor/internal/lines"
	"github.com/athanor/athanor/logic"
)

func readFrom(text io.Reader, syntax Syntax) (triples []string, err error) {
	short := strings.NewReplacer(term.XSD, "xsd:", term.RDF, "rdf:")
	err = new(Reader).Read(context.Background(), text, "f", syntax, func(s, p, o []byte) error {
		triples = append(triples, short.Replace(fmt.Sprintf("%s %s %s", s, p, o)))
		return nil
	})
	return triples, err
}

func read(text string, syntax Syntax) ([]string, error) {
	return readFrom(strings.NewReader(text), syntax)
}

const prologue = "@prefix : <e:> .\n"

var turtleCases = map[string][]string{
	`:s a :C ; :p :a , :b ;; .`:                                 {"e:s rdf:type e:C", "e:s e:p e:a", "e:s e:p e:b"},
	`:s :p 1, -2.5, .5, 1.e3, +1E-2, true, 7.`:                  {`e:s e:p "1"^^<xsd:integer>`, `e:s e:p "-2.5"^^<xsd:decimal>`, `e:s e:p ".5"^^<xsd:decimal>`, `e:s e:p "1.e3"^^<xsd:double>`, `e:s e:p "+1E-2"^^<xsd:double>`, `e:s e:p "true"^^<xsd:boolean>`, `e:s e:p "7"^^<xsd:integer>`},
	`:s :p 'a"b', "\t\u00e9\U0001F600\uD83D\uDE00\\".`:          {`e:s e:p "a"b"`, "e:s e:p \"\té😀😀\\\""},
	":s :p \"\"\"a\n# \"\"b\"\"\", '''''', \"\" .":              {"e:s e:p \"a\n# \"\"b\"", `e:s e:p ""`, `e:s e:p ""`},
	`:s :p "a"@en-GB, "1"^^:t, "x"^^<` + term.XSD + `string> .`: {`e:s e:p "a"@en-GB`, `e:s e:p "1"^^<e:t>`, `e:s e:p "x"`},
	`[] :p [ :q [] ] . [ :r _:x.y ; ] .`:                        {"_:[2] e:q _:[3]", "_:[1] e:p _:[2]", "_:[4] e:r _:x.y"},
	`:s :p (), (:a (1)) .`: {
		"e:s e:p rdf:nil", "_:[1] rdf:first e:a", "_:[1] rdf:rest _:[2]", `_:[3] rdf:first "1"^^<xsd:integer>`,
		"_:[3] rdf:rest rdf:nil", "_:[2] rdf:first _:[3]", "_:[2] rdf:rest rdf:nil", "e:s e:p _:[1]",
	},
	`:a.b :1 :x\,y%20:z.#note`: {"e:a.b e:1 e:x,y%20:z"},
	`: : :é.`:                  {"e: e: e:é"},
	`PREFIX a: <x:> prefix true.x: <y:> a: a: true.x:1 .`:   {"x: x: y:1"},
	`<s> <#p> <> . @base <h://a/b/c> . <s> <#p> <../é> .`:   {"s #p ", "h://a/b/s h://a/b/c#p h://a/é"},
	`BASE <h://a/> base <b/> @prefix : <c#> . :s :p <?q> .`: {"h://a/b/c#s h://a/b/c#p h://a/b/?q"},
}

func TestTurtle(t *testing.T) {
	for text, want := range turtleCases {
		got, err := read(prologue+text, Turtle)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", text, err, diff)
		}
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range []struct {
		syntax     Syntax
		text, want string
	}{
		{Turtle, "<s> <p> x:o .", "f:1:9: the prefix x: is not declared"},
		{Turtle, "<s> <p> <o>\n<s> <p> <o> .", "f:2:1: expected '.' to end the statement, found '<'"},
		{Turtle, "<s> <p> <o> ;\n\n", "f:1:14: expected a predicate, but the file ends"},
		{Turtle, "\n<s> <p> '''a\nb", "f:2:9: the string is not closed, or is longer than the limit of 64 MiB"},
		{Turtle, "<s> <p> [ <q> <o> .", "f:1:19: expected ']', found '.'"},
		{Turtle, "<s> <p> ( 1", "f:1:12: expected an object, but the file ends"},
		{Turtle, `"s" <p> <o> .`, `f:1:1: expected a subject, found '"'`},
		{Turtle, "<< <s> <p> <o> >> <p> 1 .", "f:1:1: quoted triples (RDF-star) are not supported"},
		{Turtle, "<s> <p> " + strings.Repeat("(", 100_000), "f:1:10009: brackets are nested deeper than the limit of 10000"},
		{NTriples, "<é> <p> <a b> .", "f:1:11: an IRI cannot hold a space: close it with '>', or write %20"},
		{NTriples, `<s> <p> "C:\docs" .`, `f:1:12: this escape names no character; a backslash itself is written \\`},
		{NTriples, "<s> <p> \"caf\xe9\" .", "f:1:13: this is not UTF-8 text; save the file as UTF-8"},
		{NTriples, "<s> <p> <o> <g> .", "f:1:13: expected '.' after the third term, found '<'"},
		{NTriples, "<s> <p>\r\n<s> <p> <o> .\r\n<s> <p> \"a\r\n", `f:1:8: expected an object, as <IRI>, _:label or "text", but the line ends` + "\nf:3:9: the string is not closed on its line"},
		{NTriples, strings.Repeat("<s> <p> <o> .\n", 50_000) + "<s> _:p <o> .", "f:50001:5: expected a predicate, as <IRI>, found '_'"},
	} {
		if _, err := read(c.text, c.syntax); err == nil || err.Error() != c.want {
			t.Errorf("%.50q: got %v, want %s", c.text, err, c.want)
		}
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestAnEndlessLineIsRefused(t *testing.T) {
	if _, err := readFrom(endless('a'), Turtle); err == nil || !strings.Contains(err.Error(), fmt.Sprint(lines.MaxBytes>>20, " MiB")) {
		t.Error(err)
	}
}

func TestAFailedReadIsNotTheEndOfTheFile(t *testing.T) {
	text := io.MultiReader(strings.NewReader("<s> <p> <o> .\n"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := readFrom(text, NTriples); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Error(err)
	}
}

func TestStatementsSpanChunks(t *testing.T) {
	long := strings.Repeat("a line\n", 50_000)
	got, err := read("<s> <p> '''"+long+"'''"+strings.Repeat(" ,\n<o>", 100_000)+" .", Turtle)
	if err != nil || len(got) != 100_001 || got[0] != `s p "`+long+`"` || got[100_000] != "s p o" {
		t.Errorf("%d triples, %v", len(got), err)
	}
}

func TestResolve(t *testing.T) {
	for reference, want := range map[string]string{
		"": "h://a/b/c/d;p?q", "g": "h://a/b/c/g", "./g/": "h://a/b/c/g/", "/g": "h://a/g", "//g": "h://g",
		"?y": "h://a/b/c/d;p?y", "#s": "h://a/b/c/d;p?q#s", ".": "h://a/b/c/", "..": "h://a/b/", "../../../g": "h://a/g",
		"g/../h?y/../x": "h://a/b/c/h?y/../x", "..g": "h://a/b/c/..g",
	} {
		if got := resolve("h://a/b/c/d;p?q#f", reference); got != want {
			t.Errorf("%q gives %s, want %s", reference, got, want)
		}
	}
}

func TestAgreesWithGonum(t *testing.T) {
	iri := rapid.StringMatching(`<http://e\.org/([a-z#é]|\\u00E8){0,20}>`)
	node := rapid.OneOf(iri, rapid.StringMatching(`_:[a-z]([a-z.-]{0,3}[0-9])?`))
	literal := rapid.StringMatching(`"([a-z #<>.'é😀]|\\[tnr"\\]|\\u0041|\\U0001F600){0,20}"(@en(-GB)?|\^\^<http://e\.org/t>)?`)
	rapid.Check(t, func(t *rapid.T) {
		line := strings.Join([]string{
			node.Draw(t, "subject"), iri.Draw(t, "predicate"), rapid.OneOf(node, literal).Draw(t, "object"),
			rapid.OneOf(node, rapid.Just("")).Draw(t, "graph"), ".",
		}, " ")
		statement, err := gonum.ParseNQuad(line)
		if err != nil {
			t.Fatal(err)
		}
		var want []string
		for _, part := range []gonum.Term{statement.Subject, statement.Predicate, statement.Object} {
			text, qualifier, kind, _ := part.Parts()
			switch {
			case kind == gonum.Blank:
				text = "_:" + text
			case kind == gonum.Literal && strings.Contains(qualifier, ":"):
				text = `"` + text + `"^^<` + qualifier + ">"
			case kind == gonum.Literal:
				text = `"` + text + `"` + qualifier
			}
			want = append(want, text)
		}
		for _, syntax := range []Syntax{NQuads, Any} {
			if got, err := read(line, syntax); err != nil || !slices.Equal(got, []string{strings.Join(want, " ")}) {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
		}
	})
}

// FuzzRead also checks that whatever is valid N-Triples means the same as Turtle.
func FuzzRead(f *testing.F) {
	for text := range turtleCases {
		f.Add(prologue + text)
	}
	f.Add("<s> <p> \"a\\n\"@en .\n_:b <p> \"1\"^^<t> . # note\n")
	f.Fuzz(func(t *testing.T, text string) {
		var results [Turtle + 1][]string
		var errs [Turtle + 1]error
		for syntax := range Turtle + 1 {
			results[syntax], errs[syntax] = read(text, syntax)
			if mistake, ok := errors.AsType[*logic.Error](errs[syntax]); errs[syntax] != nil && (!ok || mistake.Pos.Line == 0) {
				t.Errorf("an error without a line: %v", errs[syntax])
			}
		}
		if errs[NTriples] == nil && (errs[Turtle] != nil || !slices.Equal(results[NTriples], results[Turtle])) {
			t.Errorf("N-Triples gives %q, but Turtle %q, %v", results[NTriples], results[Turtle], errs[Turtle])
		}
	})
}
