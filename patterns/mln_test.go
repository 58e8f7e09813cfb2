package patterns

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/parser"
)

var awkwardLabels = []string{
	"a b", "a_b", "a_b_2", "a/b", "/film/film/genre", "http://e.org/o#knows", "knows", "Knows", "007", "7", "-1", "1.5", "-", "_", "+", "",
	"v", "x", "entity", "Exist", "FORALL", "plus", "lessThan", "substr", "isReturnValueOfF", "é", "父", "😀", "it's", "'", `"Knows"`, `C:\`, "a\nb", "// c", "/* c", "a,b)",
}

func TestPredicateNames(t *testing.T) {
	var triples [][3]string
	for _, label := range awkwardLabels {
		triples = append(triples, [3]string{"a", label, "b"})
	}
	d := datasetOf(Input{}, triples)
	names := d.PredicateNames()
	for label, want := range map[string]string{
		"a_b": "a_b", "a\nb": "a_b_3", "a b": "a_b_4", "/film/film/genre": "film_film_genre", "http://e.org/o#knows": "knows_2", "007": "r_007", "父": "父", "v": "v_2",
	} {
		if got := names[slices.Index(d.Relations, label)]; got != want {
			t.Errorf("%s is named %s, want %s", label, got, want)
		}
	}
}

// checkExport uses each label as a relation and as an entity.
func checkExport(t *testing.T, labels []string) {
	t.Helper()
	var triples [][3]string
	for i, label := range labels {
		next := labels[(i+1)%len(labels)]
		triples = append(triples, [3]string{label, label, next}, [3]string{next, next, label}, [3]string{label, next, label})
	}
	d := datasetOf(Input{}, triples)
	var mln, db bytes.Buffer
	if err := d.WriteMLN(&mln, must(d.Rules(t.Context(), Options{}))); err != nil || d.WriteFacts(&db) != nil {
		t.Fatal(err)
	}
	loaded, err := model.Load(t.Context(), model.Options{
		Models: []string{"m"}, Databases: []string{"d"}, FS: fstest.MapFS{"m": {Data: mln.Bytes()}, "d": {Data: db.Bytes()}},
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := len(loaded.Signature.Predicates); got != len(d.Relations) {
		t.Errorf("%d predicates for %d relations", got, len(d.Relations))
	}
	var got [][3]string
	err = parser.ReadFacts(&db, "d", func(fact *parser.Fact) error {
		got = append(got, [3]string{parser.Unquote(fact.Args[0]), d.Relations[slices.Index(d.PredicateNames(), fact.Predicate)], parser.Unquote(fact.Args[1])})
		return nil
	})
	byLabels := func(a, b [3]string) int { return slices.Compare(a[:], b[:]) }
	slices.SortFunc(got, byLabels)
	slices.SortFunc(triples, byLabels)
	if diff := cmp.Diff(slices.Compact(triples), got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestAnyLabelSurvivesExport(t *testing.T) { checkExport(t, awkwardLabels) }

func FuzzExport(f *testing.F) {
	f.Add("a b|a_b|-x|7")
	f.Fuzz(func(t *testing.T, labels string) {
		checkExport(t, strings.SplitN(strings.ToValidUTF8(labels, "?"), "|", 5))
	})
}
