package patterns

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFoldersAsPublished(t *testing.T) {
	for names, want := range map[string]string{
		"train.txt valid.txt test.txt train2id.txt test_negatives.txt README .test.swp": "train.txt valid.txt test.txt",
		"Test.tsv.gz dev.tsv.gz training.tsv.gz":                                        "training.tsv.gz dev.tsv.gz Test.tsv.gz",
		"wn18-mlj12-train.txt wn18-mlj12-test.txt latest.txt":                           "wn18-mlj12-train.txt wn18-mlj12-test.txt",
		"train.txt train.txt.gz":                                                        "both train.txt and train.txt.gz could be the training part",
		"train.txt test_hard.txt":                                                       "unclear whether test_hard.txt is the testing part",
		"facts.txt":                                                                     "no file named train, valid or test",
	} {
		folder := t.TempDir()
		for _, name := range strings.Fields(names) {
			if err := os.WriteFile(filepath.Join(folder, name), nil, 0o666); err != nil {
				t.Fatal(err)
			}
		}
		files, _, err := Locate([]string{folder})
		got := strings.ReplaceAll(strings.Join(files, " "), folder+string(filepath.Separator), "")
		if err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v", names, got, err)
		}
	}
}

func TestRelationsAreNumberedOverAllParts(t *testing.T) {
	training, testing := triplesOf("a é b, a b b"), triplesOf("a Z b, a b new, b é a")
	for _, c := range []struct {
		Input
		relations string
		triples   int
	}{
		{Input{}, "Z b é", 5},
		{Input{Parts: []Part{Training}}, "Z b é", 2},
		{Input{TrainVocabulary: true}, "b é", 3},
	} {
		if d := datasetOf(c.Input, training, testing); strings.Join(d.Relations, " ") != c.relations || d.Len() != c.triples {
			t.Errorf("%+v gives %v and %d triples", c.Input, d.Relations, d.Len())
		}
	}
}

func TestPublishedGraphs(t *testing.T) {
	expected := must(filepath.Glob("../../shared/data/kg/*/expected-*.tsv"))
	if expected == nil {
		t.Skip("no reference data")
	}
	for _, path := range expected {
		var input Input
		options := DefaultOptions()
		switch filepath.Base(path) {
		case "expected-all.tsv":
			options.MinConfidence = 0
		case "expected-s10-c0.5.tsv":
			options.Thresholds = Thresholds{10, 0.5}
		case "expected-train.tsv":
			input.Parts = []Part{Training}
		case "expected-trainvocab.tsv":
			input.TrainVocabulary = true
		}
		d := must(Load(t.Context(), []string{filepath.Dir(path)}, input))
		var got []string
		var table strings.Builder
		if err := d.PatternTable(must(d.Patterns(t.Context(), options))).Write(&table, TSV); err != nil {
			t.Fatal(err)
		}
		for _, line := range strings.Split(strings.TrimSpace(table.String()), "\n")[1:] {
			row := strings.Split(line, "\t")
			got = append(got, row[4]+"\t"+row[1]+"\t"+row[2]+"\t"+row[3]+"\n")
		}
		want := slices.Sorted(strings.Lines(string(must(os.ReadFile(path)))))
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("%s: %.2000s", path, cmp.Diff(want, got))
		}
	}
}
