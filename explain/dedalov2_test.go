package explain

import (
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/progress"
)

// TestFaultsOfDedalov2 holds the right answer where dedalov2 gives a wrong one.
// Its other faults are covered by TestARoundThatIsCutShortIsDiscarded, the tests
// of the input files and of the command, and package graph.
func TestFaultsOfDedalov2(t *testing.T) {
	// Along p every example goes somewhere, and only the second step tells them apart.
	shedding := parseWorld("a p x, b p y, c p z, d p z, a k m, b k m, c k m, x q t, y q t, z q u", "a b", "c d")
	chain := parseWorld("a p c, b p d, c p e, d p f, e p g, f p h, g p t, h p t, t p t, n p n", "a b", "n")
	with := func(change func(*Options)) Options {
		options := DefaultOptions()
		change(&options)
		return options
	}
	type faultCase struct {
		world
		Options
		best string
	}
	cases := map[string]faultCase{
		"a length of 0 is no limit, and cycles end": {chain, Options{Prune: NoPruning}, "p -> p -> p -> p -| t 1.000 +2 -0"},
		"the defaults return something":             {shedding, DefaultOptions(), "p -> q -| t 1.000 +2 -0"},
		"the minimum score is inclusive":            {shedding, with(func(o *Options) { o.MinimumScore = 1 }), "p -> q -| t 1.000 +2 -0"},
		"the blacklist holds at every depth":        {shedding, with(func(o *Options) { o.Blacklist = []string{"q"} }), "k -| m 0.800 +2 -1"},
		"a repeated positive counts once":           {parseWorld("a p x, b p x, c p y, d p y", "a a b", "c d"), DefaultOptions(), "p -| x 1.000 +2 -0"},
		"an example that is only an object counts":  {parseWorld("a p b, c p d", "a b", "c d"), DefaultOptions(), "p -| b 0.667 +1 -0"},
		"an example on both sides counts on each":   {parseWorld("a p x", "a", "a"), DefaultOptions(), "p -| x 0.667 +1 -1"},
		"absent examples go before truncation":      {parseWorld("a p x, b p y, c p z", "gone a b", "c"), Options{Truncate: 1}, "p -| x 1.000 +1 -0"},
		"without balancing no negatives are needed": {parseWorld("a p x", "a", ""), Options{}, "p -| x 1.000 +1 -0"},
	}
	for _, policy := range policies {
		cases["a longer path can shed negatives under "+string(policy)] = faultCase{
			shedding, with(func(o *Options) { o.Prune, o.Top = policy, 1 }), "p -> q -| t 1.000 +2 -0",
		}
		cases["the bar is a score, not a bound, under "+string(policy)] = faultCase{
			chain, Options{Prune: policy, Top: 1, MaxLength: 4}, "p -> p -> p -> p -| t 1.000 +2 -0",
		}
	}
	for name, c := range cases {
		if got := lines(c.search(t, c.Options).Explanations); len(got) == 0 || got[0] != c.best {
			t.Errorf("%s: got %q, want %s first", name, got, c.best)
		}
	}
}

func TestCorrectedEntropyOfAValueThatAllShare(t *testing.T) {
	for n := 1; n < 200; n++ { // n times 1/n may round to above 1
		u := newUniverse(Sides{n, 0})
		var sets []*roots
		for i := range n {
			sets = append(sets, u.singleton(i))
		}
		if got := u.correctedEntropy([]value{{0, newMerger(u).unite(sets)}}); got != 0 {
			t.Fatalf("%d roots give %d", n, got)
		}
	}
}

func TestUnusableExamplesNameTheRealCause(t *testing.T) {
	for want, c := range map[string]struct {
		positives, negatives string
		Options
	}{
		"no negative examples":                         {"a", "gone", DefaultOptions()},
		"no example of group 1 is in the graph":        {"gone", "a", DefaultOptions()},
		`no example is in group 7; the groups are "1"`: {"a", "", Options{Group: "07"}},
		`its entities look like "a"`:                   {"gone", "", Options{}},
		"no positives to spare":                        {"a", "x", Options{Holdout: 0.5}},
		`unknown heuristic "best"`:                     {"a", "x", Options{Heuristic: "best"}},
	} {
		w := parseWorld("a p x", c.positives, c.negatives)
		if _, err := Search(t.Context(), w.graph(t), w.examples, c.Options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

const referenceFolder = "../../shared/data/explain"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// TestRecordedAnswers replays dedalov2's output on AIFB and CoDEx-M.
func TestRecordedAnswers(t *testing.T) {
	table, err := os.ReadFile(filepath.Join(referenceFolder, "cases.tsv"))
	if err != nil {
		t.Skip("no reference data")
	}
	// Where its pruning is faulty, these are the best scores without pruning.
	best := map[string]string{"a17": "0.867", "a18": "0.867"}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		fields := strings.Split(row, "\t")
		t.Run(fields[0], func(t *testing.T) {
			options := referenceOptions(fields[4])
			g := must(graph.Open(t.Context(), filepath.Join(referenceFolder, fields[1]), graph.Options{}))
			defer g.Close()
			examples := must(ReadExamples(filepath.Join(referenceFolder, fields[2]))).Resolve(g, nil, progress.Log{})
			if fields[3] == "legacy" {
				options.Top = 1
				got := fmt.Sprintf("%.3f", must(Search(t.Context(), g, examples, options)).Explanations[0].Score)
				if want, ok := best[fields[0]]; ok && got != want || !ok && got != "1.000" {
					t.Errorf("the best score is %s", got)
				}
				return
			}
			var written strings.Builder
			if err := Write(&written, TSV, []*Result{must(Search(t.Context(), g, examples, options))}, options.Prefixes); err != nil {
				t.Fatal(err)
			}
			file := must(files.OpenText(filepath.Join(referenceFolder, "expected", fields[0]+".tsv.gz")))
			defer file.Close()
			got, want := asRecorded(written.String()), slices.Collect(strings.Lines(string(must(io.ReadAll(file)))))
			slices.Sort(got)
			if !slices.Equal(got, want) {
				t.Errorf("%.2000s", cmp.Diff(want, got))
			}
		})
	}
}

// asRecorded spells the rows of a TSV with the backslashes of the recorded answers.
func asRecorded(table string) (rows []string) {
	table = strings.NewReplacer(`\`, `\\`, "\r", `\r`).Replace(table) // first, since encoding/csv drops a carriage return
	reader := csv.NewReader(strings.NewReader(table))
	reader.Comma = '\t'
	for _, cells := range must(reader.ReadAll())[1:] {
		cells[1] = strings.NewReplacer("\t", `\t`, "\n", `\n`).Replace(cells[1])
		rows = append(rows, strings.Join(cells, "\t")+"\n")
	}
	return rows
}

func referenceOptions(text string) Options {
	given := map[string]string{}
	for _, pair := range strings.Fields(text) {
		name, value, _ := strings.Cut(pair, "=")
		given[name] = value
	}
	number := func(name string) float64 {
		n, _ := strconv.ParseFloat(given[name], 64)
		return n
	}
	options := Options{
		Group: given["groupid"], Truncate: int(number("truncate")), Balance: given["balance"] != "false",
		Heuristic: Heuristic(given["heuristic"]), Prune: Prune(given["prune"]),
		MaxLength: int(number("complete")) % 99, Rounds: int(number("rounds")), MinimumScore: number("minimum_score"),
	}
	if name, ok := given["blacklist"]; ok {
		options.Blacklist = must(ReadBlacklist(filepath.Join(referenceFolder, "graphs", name)))
	}
	if name, ok := given["prefix"]; ok {
		options.Prefixes = must(ReadPrefixes(filepath.Join(referenceFolder, "graphs", name)))
	}
	return options
}
