package tables_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/tables"
)

var pieces = []string{"c001", "Mary Ann", "Zoë", "007", "7", "東京", `"`, `\`, ",", ";", "a\nb", "(", ")", "//", "/*", "v", "x\ty", "'", "!", "}", "😀", "EXIST", "..."}

func awkwardTexts(random *rand.Rand, count int) []string {
	var texts []string
	for len(texts) < count {
		text := ""
		for range 1 + random.IntN(3) {
			text += pieces[random.IntN(len(pieces))]
		}
		if !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

func asCSV(separator rune, header string, rows [][]string) string {
	var text strings.Builder
	w := csv.NewWriter(&text)
	w.Comma = separator
	_ = w.WriteAll(append([][]string{strings.Fields(header)}, rows...))
	return text.String()
}

// load reads a conversion back as learning would, and lists each database's
// facts as a predicate and then its arguments' texts.
func load(t *testing.T, c *tables.Conversion) (databases [][][]string) {
	t.Helper()
	folder := t.TempDir()
	options := model.Options{Models: []string{filepath.Join(folder, "m.mln")}, MultipleDatabases: true}
	outputs := []files.Output{{Path: options.Models[0], Write: c.WriteDeclarations}}
	for _, d := range c.Databases {
		options.Databases = append(options.Databases, filepath.Join(folder, d.Name+".db"))
		outputs = append(outputs, files.Output{Path: filepath.Join(folder, d.Name+".db"), Write: d.Write})
	}
	if err := files.WriteAll(t.Context(), outputs...); err != nil {
		t.Fatal(err)
	}
	m, err := model.Load(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	for _, db := range m.Databases {
		var all [][]string
		for _, p := range m.Signature.Predicates {
			for truth, table := range map[string]*facts.Table{"yes": db.Relations[p.ID].True, "no": db.Relations[p.ID].False} {
				for row := range table.Len() {
					fact := []string{p.Name}
					for i, id := range table.Row(row) {
						fact = append(fact, parser.Unquote(db.Domains[p.Args[i].ID].Name(id)))
					}
					if len(p.Args) == 1 {
						fact = append(fact, truth)
					}
					all = append(all, fact)
				}
			}
		}
		databases = append(databases, all)
	}
	return databases
}

// inBin reports whether a cell is a bin's number, or the number that a category kept.
func inBin(cell, bin string) bool {
	number, _ := strconv.ParseFloat(cell, 64)
	var low, high float64
	if n, _ := fmt.Sscanf(bin, "From%gTo%g", &low, &high); n > 0 {
		return number >= low && (n == 1 || number < high)
	}
	if n, _ := fmt.Sscanf(bin, "Below%g", &high); n > 0 {
		return number < high
	}
	return cell == bin
}

func TestTablesToFactsAndBack(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		keys, labels, blanks := awkwardTexts(random, 4+random.IntN(20)), awkwardTexts(random, 3), random.IntN(3)
		cell := func(choices ...string) string {
			if random.IntN(4) < blanks {
				return ""
			}
			return choices[random.IntN(len(choices))]
		}
		var people, links [][]string
		for _, key := range keys {
			people = append(people, []string{key, cell("L"+labels[0], "l"+labels[1], labels[2]+"z"), cell("yes", "no"), cell(fmt.Sprint(float64(random.IntN(99)-20) / 4))})
			links = append(links, []string{keys[random.IntN(len(keys))], key})
		}
		separator, options := []rune(",;\t")[random.IntN(3)], tables.Options{Folds: random.IntN(4), Seed: seed}
		c, err := convert(t.TempDir(), options, "people", asCSV(separator, "id label active size", people), "links", asCSV(separator, "a b", links))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}

		back, home, linksBack := map[string][]string{}, map[string]int{}, [][]string(nil)
		for fold, database := range load(t, c) {
			for _, fact := range database {
				mentioned := fact[1:2]
				if fact[0] == "Links" {
					linksBack, mentioned = append(linksBack, fact[1:]), fact[1:]
				}
				for _, key := range mentioned {
					if back[key] == nil {
						back[key], home[key] = []string{key, "", "", ""}, fold
					}
					if home[key] != fold {
						t.Errorf("seed %d: %q is in two folds", seed, key)
					}
				}
				if at := slices.Index([]string{"", "Label", "Active", "Size"}, fact[0]); at > 0 {
					back[fact[1]][at] += fact[2]
				}
			}
		}
		for _, want := range people {
			got := back[want[0]]
			if got != nil && want[3] != "" && inBin(want[3], got[3]) {
				got[3] = want[3]
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("seed %d: %s", seed, diff)
			}
		}
		kept := slices.DeleteFunc(slices.Clone(links), func(link []string) bool { return home[link[0]] != home[link[1]] })
		slices.SortFunc(kept, slices.Compare)
		slices.SortFunc(linksBack, slices.Compare)
		if !slices.EqualFunc(kept, linksBack, slices.Equal) || len(back) != len(people) || c.Links != len(links) || c.Dropped != len(links)-len(kept) {
			t.Fatalf("seed %d: links %q came back as %q, with %d dropped", seed, kept, linksBack, c.Dropped)
		}
	}
}
