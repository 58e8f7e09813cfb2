package explain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/progress"
)

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestExamplesAsPeopleSaveThem(t *testing.T) {
	const paris, bern = "http://dbpedia.org/resource/Paris,_Texas;x", "http://e.org/Bérn"
	g := world{triples: [][3]string{{paris, "p", bern}}}.graph(t)
	prefixes := new(Prefixes)
	prefixes.Add("e", "http://e.org/")
	for _, text := range []string{
		"1,P\n2,B\n", "\ufeff1,P\r\n\r\n2,B", "1,P\r2,B\r", "# cities\n 1 , <P> \n,\n2,<B>\n", "1\tP\n2\tB\n", "1;P\n2;B\n", "1 P\n2  B\n",
		`"1","P"` + "\n" + `2,"<B>"`, "group,iri\n1,P\n2,B\n", "sep=;\n\"Group; id\";Entity name\n01;P;;\n2.0;B;;\n",
		"1,dbr:Paris,_Texas;x\n2,e:Bérn\n", "entity\tlabel\nP\t1\nB\t2\n", "\"P\",1\nB,2\n", "<P>,1\nB,2\n",
		",group,entity\n0,1,\"P\"\n1,2,B\n", "\tentity\tgroup\n0\tP\t1\n1\tB\t2\n", `"g" "e"` + "\n" + `"1" 1 "P"` + "\n" + `"2" 2 "B"`,
		"\ufeffgroup,iri\n1,P\n\ufeffgroup,iri\n2,B\n", "\t1\tP\n\t2\tB\n", "Cities,\n,\ngroup,iri\n1,P\n2,http://e.org/Be\u0301rn\n",
	} {
		file, err := ReadExamples(save(t, strings.NewReplacer("P\r", paris+"\r", "P\n", paris+"\n", "P>", paris+">", `P"`, paris+`"`, "P;", paris+";", "P\t", paris+"\t", "Bé", "Bé", "Be", "Be", "B", bern).Replace(text)))
		if err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		got := file.Resolve(g, prefixes, progress.Log{})
		if !slices.EqualFunc(got, []Example{{"1", paris}, {"2", bern}}, func(a, b Example) bool { return groupName(a.Group) == b.Group && a.Entity == b.Entity }) {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestNamedGroups(t *testing.T) {
	g := world{triples: [][3]string{{"a", "p", "b"}, {"Smith, J", "p", "7"}, {"a", "p", "two\nlines"}}}.graph(t)
	for text, want := range map[string][]Example{
		"party,who\n\"Red, \"\"old\"\"\",a\nNew Blue,b\n": {{`Red, "old"`, "a"}, {"New Blue", "b"}},
		"Red, old;a\nBlue;b\n":                            {{"Red, old", "a"}, {"Blue", "b"}},
		"team;who;note\nRed;a;new\nBlue;\"b\";\n":         {{"Red", "a"}, {"Blue", "b"}},
		"Red,Smith, J\nBlue,7.0\n":                        {{"Red", "Smith, J"}, {"Blue", "7"}},
		"Red,\"two\nlines\"\nBlue,b\n":                    {{"Red", "two\nlines"}, {"Blue", "b"}},
		"0,Red,a\n1,Blue,b\n2,Red,7\n":                    {{"Red", "a"}, {"Blue", "b"}, {"Red", "7"}},
		"nr,who,team\n1,a,Red\n2,b,Blue\n3,7,Red\n":       {{"Red", "a"}, {"Blue", "b"}, {"Red", "7"}},
		"Red,gone\nBlue,b\nRed,a\n":                       {{"Red", "gone"}, {"Blue", "b"}, {"Red", "a"}},
	} {
		if got := must(ReadExamples(save(t, text))).Resolve(g, nil, progress.Log{}); !slices.Equal(got, want) {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestChosenColumnsOfExamples(t *testing.T) {
	g := parseWorld("a p b", "", "").graph(t)
	for _, choice := range [][2]string{{"Team", "who"}, {"3", "2"}, {"2", "0"}} {
		file := must(ReadExamples(save(t, "who,who,team,size\na,a,Red,1\nb,b,Blue,1\n")))
		err := file.Choose(choice[0], choice[1])
		if got := file.Resolve(g, nil, progress.Log{}); err != nil || !slices.Equal(got, []Example{{"Red", "a"}, {"Blue", "b"}}) {
			t.Errorf("%q gives %q, %v", choice, got, err)
		}
		if file.Choose("colour", "who") == nil || file.Choose("1", "5") == nil {
			t.Error("a column that is not there is accepted")
		}
	}
}

func TestGroupsThatLookAlikeDrawAWarning(t *testing.T) {
	var warnings []string
	log := progress.Log{OnWarning: func(line string) { warnings = append(warnings, line) }}
	examples := []Example{{"Café", "a"}, {"CAFE\u0301.", "b"}, {"tea", "b"}}
	must(Search(t.Context(), parseWorld("a p b", "", "").graph(t), examples, Options{Log: log}))
	if len(warnings) != 1 || !strings.Contains(warnings[0], `"Café" and`) {
		t.Error(warnings)
	}
}

func TestMistakesInListsHaveLineNumbers(t *testing.T) {
	for text, want := range map[string]string{
		"1,a\r\n\r\nb\r\n2,c": "f:3: expected a group and an entity, separated by ','",
		"1,a\n2,\n":           "f:2: expected a group and an entity",
		"1,a\n2,caf\xe9\n":    "f:2:6: this is not UTF-8",
		"\n\n":                "f: there are no examples",
		"1,a\n" + strings.Repeat("x", maxLineBytes): "f:2: the line is longer",
	} {
		if _, err := ReadExamples(save(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %s", text, err, want)
		}
	}
	if _, err := ReadPrefixes(save(t, "a h://a/\n\nb\n")); err == nil || !strings.Contains(err.Error(), "f:3: expected an abbreviation") {
		t.Error(err)
	}
}

func TestPrefixes(t *testing.T) {
	prefixes := must(ReadPrefixes(save(t, "# a comment\nold h://a/\n\na\th://a/\r\nab h://a/b/ # deeper\n@prefix o: <h://a/o#> .\nPREFIX deep: <h://a/o#x/>\ngo,h://g/GO_\nisbn: urn:isbn:\nrdf h://mine/\n")))
	g := parseWorld("a p b", "", "").graph(t)
	for name, want := range map[string]string{
		"h://a/x": "a:x", "h://a/b/c/d": "ab:c/d", "h://a/o#x/y": "o:x/y", "h://g/GO_1": "go:1", "urn:isbn:9": "isbn:9", "h://mine/x": "rdf:x",
		`"text"`: "", "_:b1": "", `"1"^^<h://a/t>`: "", "h://other/": "", "http://www.w3.org/1999/02/22-rdf-syntax-ns#type": "",
	} {
		if want == "" {
			want = name
		}
		if got, withDefaults := prefixes.Shorten(name), prefixes.WithDefaults(g).Shorten(name); got != want || withDefaults != want {
			t.Errorf("%s gives %s and %s, want %s", name, got, withDefaults, want)
		}
	}
}

func FuzzExamples(f *testing.F) {
	f.Add("group,iri\n\"a,\"\"b\";<a>\n2\tb,,\n")
	f.Fuzz(func(t *testing.T, text string) {
		path := save(t, text)
		if prefixes, err := ReadPrefixes(path); err == nil && prefixes.Shorten(`"x"`) != `"x"` {
			t.Error("a literal is abbreviated")
		}
		if file, err := ReadExamples(path); err == nil && len(file.Resolve(parseWorld("a p b", "", "").graph(t), nil, progress.Log{})) == 0 {
			t.Error("no examples and no error")
		}
	})
}
