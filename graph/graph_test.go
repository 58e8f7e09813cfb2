package graph

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/athanor/athanor/graph/hdt/hdttest"
	"github.com/athanor/athanor/graph/term"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/progress"
)

// save compresses the content if the name ends in .gz.
func save(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	err := files.Write(t.Context(), path, func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// contents returns a file's distinct triples, and checks that Open and Read agree.
func contents(t *testing.T, path string, options Options) []string {
	t.Helper()
	g, err := Open(t.Context(), path, options)
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	listing, err := Read(t.Context(), []string{path}, options)
	if err != nil {
		t.Fatal(err)
	}
	listed, err := listing.Graph()
	if err != nil {
		t.Fatal(err)
	}
	var both [2][]string
	for i, g := range []*Graph{g, listed} {
		for triple := range g.Triples() {
			for _, node := range []Node{triple.Subject, triple.Object} {
				if found, ok := g.Find(g.Name(node)); !ok || found != node {
					t.Fatalf("%s is not found", g.Name(node))
				}
			}
			both[i] = append(both[i], g.Name(triple.Subject)+"|"+g.Predicates[triple.Predicate]+"|"+g.Name(triple.Object))
		}
		slices.Sort(both[i])
		both[i] = slices.Compact(both[i])
		if !slices.IsSorted(g.Predicates) {
			t.Errorf("predicates are out of order: %v", g.Predicates)
		}
	}
	if !slices.Equal(both[0], both[1]) {
		t.Errorf("Open gives %q, but Read %q", both[0], both[1])
	}
	return both[0]
}

var family = [][3]string{{"Bo", "likes", "Zoë"}, {"Al", "knows", "Bo"}, {"Al", "knows", "Bo"}}

func TestEveryFormatGivesTheSameGraph(t *testing.T) {
	const (
		tsv = "Bo\tlikes\tZoë\nAl\tknows\tBo\nAl\tknows\tBo\n"
		nt  = "# a comment\n<Bo> <likes> <Zo\\u00EB> .\n<Al>\t<knows>\t<Bo> .\n"
		ttl = "@prefix : <> .\n:Bo :likes :Zoë . :Al :knows :Bo, :Bo ."
		db  = "likes(Bo, Zoë) // a comment\n!likes(Al, Bo)\n?likes(Al, Al)\ntall(Al)\nBo = knows(Al)\n"
	)
	const xml = `<r:RDF xmlns:r="` + term.RDF + `" xmlns:k="k" xmlns:l="l">
		<r:Description r:about="Al"><k:nows><r:Description r:about="Bo"><l:ikes r:resource="Zoë"/></r:Description></k:nows></r:Description></r:RDF>`
	const latin = `<?xml version="1.0" encoding="ISO-8859-1"?>`
	encoded := string(hdttest.Encode(family, hdttest.Layout{}))
	for name, content := range map[string]string{
		"a.hdt": encoded, "a.hdt.gz": encoded, "hdt": encoded, "ops.hdt": string(hdttest.Encode(family, hdttest.Layout{Order: "OPS"})),
		"a.rdf": xml, "turtle.owl": ttl, "latin.owl.gz": latin + strings.ReplaceAll(xml, "ë", "\xeb"), "marked.xml": "\ufeff" + latin + xml,
		"a.nt": nt, "A.NT.gz": nt, "nt": nt, "a.ttl": ttl, "ttl": ttl, "a.db": db, "db": db,
		"a.nq": "<Bo> <likes> <Zoë> <g> .\n<Al> <knows> <Bo> .\n<Al> <knows> <Bo> _:g .", "nq": "<Bo> <likes> <Zoë> <g> .\n<Al> <knows> <Bo> .",
		"a.tsv": tsv, "a b.txt.gz": tsv, "bom": "\ufeff" + tsv, "crlf": strings.ReplaceAll(tsv, "\n", "\r\n"), "cr": strings.ReplaceAll(tsv, "\n", "\r"),
		"untidy": "\n\t\t\n Bo \tlikes\t Zoë \n\n\t\t\nAl\tknows\tBo", "header": "Head\tTail\tRelation\nBo\tZoë\tlikes\nAl\tBo\tknows\n",
		"a.csv": "subject,predicate,object\r\nBo, likes, \"Zoë\"\r\n,,\r\nAl,knows,Bo\r\n", "semicolons": "sep=;\n" + strings.ReplaceAll(tsv, "\t", ";"),
		"quoted": "\"Bo\"\t\"likes\"\t\"Zoë\"\n\"Al\"\t\"knows\"\t\"Bo\"\n",
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff([]string{"Al|knows|Bo", "Bo|likes|Zoë"}, contents(t, save(t, name, content), Options{})); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestLabelsAreOpaque(t *testing.T) {
	got := contents(t, save(t, "train.txt", "#1\t<r>\tNA\n007\tr_inverse\t7\n\"a\tb, c; d\tx\"y\n"), Options{})
	if want := []string{`"a|b, c; d|x"y`, "#1|<r>|NA", "007|r_inverse|7"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestDoubtfulTablesDrawAWarning(t *testing.T) {
	rows := strings.Repeat("a\tr\tb\n", 30)
	for text, want := range map[string]string{rows: "", "Kopf\tBezug\tEnde\n" + rows: "if it is a header", "\n": "no triples"} {
		var warning string
		contents(t, save(t, "a.tsv", text), Options{Log: progress.Log{OnWarning: func(line string) { warning = line }}})
		if !strings.Contains(warning, want) || want == "" && warning != "" {
			t.Errorf("%.20q draws %q", text, warning)
		}
	}
}

func TestTablesAsProgramsSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"pandas":               ",head,relation,tail\n0,Al,knows,Bo\n1,Bo,knows,Al\n",
		"pandas, other names":  "\twho\twhat\twhom\n4\tAl\tknows\tBo\n2\tBo\tknows\tAl\n",
		"pandas, no names":     ",0,1,2\n0,Al,knows,Bo\n1,Bo,knows,Al\n",
		"pandas, no index":     "0,1,2\nAl,knows,Bo\nBo,knows,Al\n",
		"pandas, no header":    "0,Al,knows,Bo\n1,Bo,knows,Al\n",
		"write.table":          `"V1" "V2" "V3"` + "\n" + `"1" "Al" "knows" "Bo"` + "\n" + `"2" "Bo" "knows" "Al"`,
		"write.table, tabs":    "head\trelation\ttail\n7\tAl\tknows\tBo\n9\tBo\tknows\tAl\n",
		"SPARQL":               "?s\t?p\t?o\nAl\tknows\tBo\nBo\tknows\tAl\n",
		"letters":              "h,t,r\nAl,Bo,knows\nBo,Al,knows\n",
		"wider":                "id,source,target,relation,weight\n1,Al,Bo,knows,0.5\n2,Bo,Al,knows,\n",
		"trailing separators":  "Al\tknows\tBo\t\nBo\tknows\tAl\n",
		"empty columns":        ";Al;knows;Bo;;\n;Bo;knows;Al;;\n",
		"title":                "Who knows whom,,\n,,\nhead,relation,tail\nAl,knows,Bo\nBo,knows,Al\n",
		"comment":              "# a graph\nAl knows Bo\nBo   knows Al \n",
		"bars":                 "Al|knows|Bo\nBo|knows|Al\n",
		"joined":               "\ufeffhead,relation,tail\r\nAl,knows,Bo\r\n\ufeffhead,relation,tail\r\nBo,knows,Al\r\n",
		"dots after a space":   "Al\tknows\tBo .\nBo\tknows\tAl\n",
		"dots in a column":     "Al knows Bo .\nBo knows Al .\n",
		"dots against a label": "Al\tknows\tBo.\nBo\tknows\tAl.\n",
	} {
		if got := contents(t, save(t, "a.txt", text), Options{}); !slices.Equal(got, []string{"Al|knows|Bo", "Bo|knows|Al"}) {
			t.Errorf("%s gives %q", name, got)
		}
	}
}

func TestLabelsInTables(t *testing.T) {
	for text, want := range map[string][]string{
		"<a>\t<r>\t<b>.\n<b>\t<r>\t<a> .\n":               {"<a>|<r>|<b>", "<b>|<r>|<a>"},
		"Al\tat\tAcme Inc.\nBo\tat\tZed Ltd.\n":           {"Al|at|Acme Inc.", "Bo|at|Zed Ltd."},
		"1,knows,2.0\n100000,knows,1e+05\n":               {"100000|knows|100000", "1|knows|2"},
		"v\tis\t1.0\nw\tis\t1\n":                          {"v|is|1.0", "w|is|1"},
		"s\tp\to\na\tq\tb\n":                              {"a|q|b", "s|p|o"},
		"a\tname\t\"Ann\"\na\tname\t\"Ann\"@en\n":         {`a|name|"Ann"`, `a|name|"Ann"@en`},
		"a\tr\t\"12\"\" single\"\na\tr\t\"two\nlines\"\n": {`a|r|12" single`, "a|r|two\nlines"},
		"a\tr\t\"open\nb\tr\tclosed\"\nc\tr\td\n":         {`a|r|"open`, `b|r|closed"`, "c|r|d"},
	} {
		if got := contents(t, save(t, "a.tsv", text), Options{}); !slices.Equal(got, want) {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestBlankNodesBelongToTheirFile(t *testing.T) {
	const text = "_:b <p> _:b .\n"
	encoded := string(hdttest.Encode([][3]string{{"_:b", "p", "_:b"}}, hdttest.Layout{}))
	listing, err := Read(t.Context(), []string{save(t, "a.nt", text), save(t, "b.ttl", text), save(t, "c.hdt", encoded)}, Options{})
	if want := [][]Triple{{{0, 0, 0}}, {{1, 0, 1}}, {{2, 0, 2}}}; err != nil || !cmp.Equal(listing.Files, want) {
		t.Errorf("got %v, %v", listing, err)
	}
}

func TestJoinedRDFFiles(t *testing.T) {
	if got := contents(t, save(t, "a.nt", "\ufeff<a> <p> <b> .\n\ufeff<b> <p> <a> .\n"), Options{}); !slices.Equal(got, []string{"a|p|b", "b|p|a"}) {
		t.Errorf("got %q", got)
	}
}

func TestColumns(t *testing.T) {
	const plain, wide = "Bo\tAl\tknows\n", ",when,whom,who,how\n0,1990,Bo,Al,knows\n"
	for _, c := range [][2]string{
		{"tail,head,relation", plain}, {"thr", plain}, {"O S P", plain}, {"1,2,0", plain}, {"2,3,1", plain},
		{"4,5,3", wide}, {"who,How,whom", wide}, {"year,tail,head,relation", wide}, {"id,year,tail,head,relation", wide},
		{"source,label,target", "source,target,type,label\nAl,Bo,Directed,knows\n"},
		{"first name,verb,last name", "verb,first name,last name\nknows,Al,Bo\n"},
	} {
		columns, err := ParseColumns(c[0])
		if err != nil {
			t.Fatal(err)
		}
		if got := contents(t, save(t, "a.tsv", c[1]), Options{Columns: columns}); !slices.Equal(got, []string{"Al|knows|Bo"}) {
			t.Errorf("%s gives %q", c[0], got)
		}
	}
	for _, order := range []string{"", "head,tail", "head,head,tail", "0,1,1", "h,r,x,y"} {
		if _, err := ParseColumns(order); err == nil {
			t.Errorf("%q is accepted", order)
		}
	}
}

func TestMistakesNameTheirCause(t *testing.T) {
	for _, c := range [][3]string{
		{"a.tsv", "a\tb\tc\n\na\tb\n", "a.tsv:3: expected 3 fields separated by tabs, found 2"},
		{"a.tsv", "a\tb\tc\na\tb\tc\td\n", "a.tsv:2: expected 3 fields separated by tabs, found 4"},
		{"a.txt", "a b c\nd e\n", "a.txt:2: expected 3 fields separated by spaces, found 2"},
		{"a.txt", "Mary Ann Lee\tBo\n", "a.txt:1: expected 3 fields separated by tabs, found 2"},
		{"a.tsv", "My graph\na\tb\tc\n", "a.tsv:1: expected 3 fields separated by tabs, found 1"},
		{"a.tsv", "a\tb\tc\t0.5\n", "a.tsv:1: expected 3 fields separated by tabs, found 4; to choose head, relation and tail, set Options.Columns"},
		{"a.csv", "source,target,type,label\na,b,Directed,knows\n", "found 4; to choose"},
		{"a.csv", "a,b;c;d,e\n", "both commas and semicolons could separate"},
		{"a.tsv", strings.Repeat("a\tr\tb.\n", 300) + "a\tr\tb\n", "a.tsv:301: the rows above end in a period"},
		{"a.tsv", strings.Repeat("\ta\tr\tb\n", 300) + "x\ta\tr\tb\n", "a.tsv:301: field 1 is empty in the rows above"},
		{"a.tsv", "a\x00\t\x00b\x00", "UTF-16 without a byte-order mark"},
		{"a.nt.bz2", "BZh51AY&SY", "bzip2 is not supported"},
		{"a.tar.gz", strings.Repeat("a", 257) + "ustar\x00", "a tar archive is not supported"},
		{"a.tsv", "a\t\tc\n", "a.tsv:1: field 2 of 3 is empty"},
		{"a.csv", "a,b,c\na,\"b,c\n", "a.csv:2: a quotation mark is stray or left open"},
		{"a.tsv", "a\tb\tZo\xeb\n", "a.tsv:1:7: this is not UTF-8"},
		{"a.hdt", "$H", "a.hdt: this is not an HDT file"},
		{"a.hdt", "$HDT\x01<ht", "a.hdt: the HDT file is truncated"},
		{"a.owl", "Prefix(:=<http://e.org/>)\n", "a.owl: OWL's functional syntax is not supported"},
		{"a.txt", `[ {"@id": "a"} ]`, "a.txt: JSON-LD or other JSON is not supported"},
		{"a.trig", "", "a.trig: TriG is not supported"},
		{"a.nt", "<!DOCTYPE html>\n<html lang='en'>", "a web page is not supported"},
		{"a.db", "SQLite format 3", "an SQLite database is not supported"},
		{"a.db", "likes(Al, Bo\n", "a.db:1:"},
	} {
		if _, err := Open(t.Context(), save(t, c[0], c[1]), Options{}); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: got %v, want %s", c[1], err, c[2])
		}
	}
}

func TestBothSpellingsOfAStringAreOneNode(t *testing.T) {
	triples := [][3]string{{"a", "p", `"x"`}, {"b", "p", `"x"` + term.StringSuffix}, {"c", "p", `"y"` + term.StringSuffix}}
	for _, dictionary := range []string{"dictionaryFour", "dictionaryFourPsfc", "dictionaryMult"} {
		// contents checks that each name is found at the node that bears it.
		got := contents(t, save(t, "a.hdt", string(hdttest.Encode(triples, hdttest.Layout{Dictionary: dictionary}))), Options{})
		if want := []string{`a|p|"x"`, `b|p|"x"`, `c|p|"y"`}; !slices.Equal(got, want) {
			t.Errorf("%s gives %q", dictionary, got)
		}
	}
}

func TestOlderHDTFiles(t *testing.T) {
	const integer = `"7"^^<` + term.XSD + "integer>"
	want := []string{"a|p|" + integer, `a|p|"x"`, `b|p|"x"`, `b|p|"y"^^z"`}
	bare := [][3]string{{"a", "p", `"7"^^` + term.XSD + "integer"}, {"a", "p", `"x"`}, {"b", "p", `"x"^^` + term.XSD + "string"}, {"b", "p", `"y"^^z"`}}
	bracketed := [][3]string{{"a", "p", integer}, bare[1], {"b", "p", `"x"`}, bare[3]}
	for name, file := range map[string][]byte{
		"bare datatypes": hdttest.Encode(bare, hdttest.Layout{}),
		"plain lengths":  hdttest.Encode(bracketed, hdttest.Layout{Dictionary: "dictionaryMult", PlainLengths: true}),
	} {
		if got := contents(t, save(t, "a.hdt", string(file)), Options{}); !slices.Equal(got, want) {
			t.Errorf("%s give %q", name, got)
		}
	}
}

func TestNothingIsWrittenBesideAnHDTFile(t *testing.T) {
	path := save(t, "a.hdt", string(hdttest.Encode(family, hdttest.Layout{})))
	contents(t, path, Options{})
	if entries, err := os.ReadDir(filepath.Dir(path)); err != nil || len(entries) != 1 {
		t.Errorf("the folder holds %v, %v", entries, err)
	}
}

func TestPublishedTextMatchesItsHDT(t *testing.T) {
	const folder = "../../shared/data/explain/"
	if _, err := os.Stat(folder); err != nil {
		t.Skip("no reference data")
	}
	sample := contents(t, folder+"hdt/sample.nt.gz", Options{})
	for _, name := range []string{"cpp", "cpp-ops", "cpp-block32", "java", "java-psfc", "java-mult"} {
		if diff := cmp.Diff(sample, contents(t, folder+"hdt/sample-"+name+".hdt", Options{})); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	var aifb [3][]string
	for i, name := range []string{"aifb.hdt", "aifb-java.hdt", "aifb.ttl.gz"} {
		for _, triple := range contents(t, folder+"graphs/"+name, Options{Base: "http://swrc.ontoware.org/ontology"}) {
			parts := strings.SplitN(triple, "|", 3)
			for j := range parts {
				if strings.HasPrefix(parts[j], "_:") {
					parts[j] = "_:" // the labels differ
				}
			}
			aifb[i] = append(aifb[i], strings.Join(parts, "|"))
		}
		slices.Sort(aifb[i])
		if !slices.Equal(aifb[0], aifb[i]) {
			t.Errorf("%s: %.2000s", name, cmp.Diff(aifb[0], aifb[i]))
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add("head\ttail\trelation\r\na\tb\tc\n")
	f.Add("a;\"b;\"\"\";c\n;;\n")
	f.Fuzz(func(t *testing.T, text string) {
		l := newLoader(context.Background(), Options{})
		if l.relay(func() error { return l.readTable(strings.NewReader(text), "f") }) == nil && slices.Contains(l.listing.names.Names(), "") {
			t.Error("an empty label is accepted")
		}
	})
}
