package explain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/graph/hdt/hdttest"
	"github.com/athanor/athanor/internal/memory"
)

var (
	heuristics = []Heuristic{Entropy, CorrectedEntropy, ShortestFirst, LongestFirst}
	policies   = []Prune{GlobalLessOrEqual, GlobalLess, PathLessOrEqual, PathLess, NoPruning}
)

func lines(explanations []Explanation) (lines []string) {
	for _, e := range explanations {
		lines = append(lines, fmt.Sprintf("%v %.3f +%d -%d", e, e.Score, e.PositiveRoots, e.NegativeRoots))
	}
	return lines
}

func scores(explanations []Explanation) (scores []float64) {
	for _, e := range explanations {
		scores = append(scores, e.Score)
	}
	return scores
}

func TestExhaustiveSearchFollowsTheDefinitions(t *testing.T) {
	for seed := range uint64(48) {
		w := randomWorld(seed)
		options := Options{
			Prune: NoPruning, MaxLength: 1 + int(seed%3), Heuristic: heuristics[seed/4%4],
			Inverse: seed%5 < 2, Fold: seed%7 < 3, MinimumScore: []float64{0, 0, 0.4}[seed/3%3], Blacklist: []string{"q"}[:seed/24],
		}
		got, want := w.search(t, options).Explanations, w.naive().explain(options)
		if !slices.Equal(lines(got), lines(want)) || !slices.EqualFunc(got, want, func(a, b Explanation) bool { return a.Folded == b.Folded }) {
			t.Fatalf("seed %d: %.3000s", seed, cmp.Diff(want, got))
		}
	}
}

func TestPruningIsSound(t *testing.T) {
	saved := map[Prune]int{}
	for seed := range uint64(160) {
		w := randomWorld(seed)
		options := Options{Prune: NoPruning, MaxLength: 4, Heuristic: heuristics[seed/4%4], Fold: seed%3 == 0, Numeric: seed%5 == 0}
		all := w.search(t, options)
		for _, options.Prune = range policies {
			options.Top = []int{1, 3, 20}[seed/16%3]
			got := w.search(t, options)
			saved[options.Prune] += all.Rounds - got.Rounds
			want := all.Explanations[:min(options.Top, len(all.Explanations))]
			if got.Explanations[0].Score != want[0].Score {
				t.Fatalf("seed %d, %s: the best score is %v, want %v", seed, options.Prune, got.Explanations[0].Score, want[0].Score)
			}
			if options.Prune == GlobalLessOrEqual && !slices.Equal(scores(got.Explanations), scores(want)) ||
				(options.Prune == GlobalLess || options.Prune == NoPruning) && !slices.Equal(lines(got.Explanations), lines(want)) {
				t.Fatalf("seed %d, %s: %s", seed, options.Prune, cmp.Diff(lines(want), lines(got.Explanations)))
			}
		}
	}
	for policy, rounds := range saved {
		if (rounds > 0) != (policy != NoPruning && policy != PathLess) { // no bound is below its own path's best
			t.Errorf("%s saved %d rounds", policy, rounds)
		}
	}
}

func TestUnlimitedSearchEndsWithTheBestScore(t *testing.T) {
	for seed := uint64(0); seed < 120; seed += 4 {
		w := randomWorld(seed)
		deep := w.search(t, Options{Prune: NoPruning, MaxLength: 7, Top: 1}).Explanations[0]
		all := w.search(t, Options{Prune: NoPruning, Top: 5})
		for _, policy := range policies {
			got := w.search(t, Options{Prune: policy, Top: 5})
			if best := got.Explanations[0]; got.Stop != Finished || best.Score < deep.Score || best.Coverage != w.naive().coverage(best) {
				t.Fatalf("seed %d, %s: %v, but 7 steps give %v", seed, policy, lines(got.Explanations), deep.Score)
			}
			if policy[0] == 'g' && !slices.Equal(scores(got.Explanations), scores(all.Explanations)) {
				t.Fatalf("seed %d, %s: %s", seed, policy, cmp.Diff(lines(all.Explanations), lines(got.Explanations)))
			}
		}
	}
}

func TestResultsDependOnNeitherCoresNorFormat(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range uint64(16) {
		w := randomWorld(seed)
		options := Options{MaxLength: 4, Top: 10, Heuristic: heuristics[seed/4], Rounds: int(seed % 3 * 4), Inverse: true, Numeric: true, Fold: true, Combine: seed%5 == 0, Holdout: 0.3}
		runtime.GOMAXPROCS(1)
		want := w.search(t, options)

		path := filepath.Join(t.TempDir(), "g.hdt")
		if err := os.WriteFile(path, hdttest.Encode(w.triples, hdttest.Layout{}), 0o666); err != nil {
			t.Fatal(err)
		}
		g, err := graph.Open(t.Context(), path, graph.Options{})
		if err != nil {
			t.Fatal(err)
		}
		runtime.GOMAXPROCS(5)
		got, err := Search(t.Context(), g, w.examples, options)
		if diff := cmp.Diff(want, got); errors.Join(err, g.Close()) != nil || diff != "" {
			t.Fatalf("seed %d: %v %s", seed, err, diff)
		}
	}
}

func TestHeuristicsChooseTheNextPath(t *testing.T) {
	// Along p all four examples meet in two values each; along q they part in pairs.
	w := parseWorld("a z x, a p x, a p y, b p x, b p y, c p x, c p y, d p x, d p y, a q u, b q u, c q v, d q v, x n m, u n m, m n k", "a b", "c d")
	for heuristic, want := range map[Heuristic]string{Entropy: "q -> n", CorrectedEntropy: "p -> n", ShortestFirst: "p -> n"} {
		var second []string
		for _, e := range w.search(t, Options{Heuristic: heuristic, Rounds: 2}).Explanations {
			if path, _, _ := strings.Cut(e.String(), " -| "); len(e.Conditions[0].Path) == 2 {
				second = append(second, path)
			}
		}
		if !slices.Equal(second, []string{want}) {
			t.Errorf("%s extends to %v, want %s", heuristic, second, want)
		}
	}
	if got := lines(w.search(t, Options{Heuristic: LongestFirst, Rounds: 3}).Explanations); !slices.Contains(got, "p -> n -> n -| k 0.667 +2 -2") {
		t.Errorf("lpf gives %v", got)
	}
}

func TestThresholdsAreTheBestOfTheirPath(t *testing.T) {
	found := 0
	for seed := range uint64(24) {
		w := randomWorld(seed)
		n := w.naive()
		for _, e := range w.search(t, Options{MaxLength: 2, Numeric: true}).Explanations {
			c := e.Conditions[0]
			if c.Test == Equal {
				continue
			}
			found++
			if e.Coverage != n.coverage(e) {
				t.Fatalf("seed %d: %v has %v, want %v", seed, e, e.Coverage, n.coverage(e))
			}
			for limit := range 12 {
				c.Value = fmt.Sprintf(`"%d"`, limit)
				rival := n.coverage(Explanation{Conditions: []Condition{c}})
				// One value alone is an ordinary explanation.
				alone := false
				for value := range 12 {
					alone = alone || rival == n.coverage(Explanation{Conditions: []Condition{{Path: c.Path, Test: Equal, Value: fmt.Sprintf(`"%d"`, value)}}})
				}
				if rival.Score > e.Score && !alone {
					t.Fatalf("seed %d: %d beats %v", seed, limit, e)
				}
			}
		}
	}
	if found < 100 {
		t.Errorf("only %d thresholds", found)
	}
}

func TestQuantities(t *testing.T) {
	typed := func(text, datatype string) string {
		return `"` + text + `"^^<http://www.w3.org/2001/XMLSchema#` + datatype + ">"
	}
	for name, want := range map[string]quantity{
		"007": {numbers, 7}, `"-1.5e2"`: {numbers, -150}, typed(" +3 ", "int"): {numbers, 3},
		typed("1970", "gYear"): {dates, 0}, "1970-01-02": {dates, 86400}, `"1970-02"`: {dates, 31 * 86400},
		typed("+1970-01-01T02:00:01.5+01:00", "dateTime"): {dates, 3601.5}, typed("-0044-03-15", "date"): {dates, -63549360000},
		typed("NaN", "double"): {}, typed("12", "hexBinary"): {}, `"5"@en`: {}, `"5"^^<http://e.org/inch>`: {},
		"0x10": {}, "1e999": {}, "1234-56": {}, "Q5": {}, "": {},
	} {
		if got := quantityOf(name); got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
}

func TestCombinations(t *testing.T) {
	and := parseWorld("a p x, a q y, b p x, b q y, c p x, d q y", "a b", "c d")
	or := parseWorld("a p x, b q y, c r z, d p w", "a b c", "d")
	for want, w := range map[string]world{"p -| x AND q -| y 1.000 +2 -0": and, "p -| x OR q -| y OR r -| z 1.000 +3 -0": or} {
		if got := lines(w.search(t, Options{MaxLength: 2, Top: 1, Combine: true, MinimumScore: 0.9}).Explanations); !slices.Equal(got, []string{want}) {
			t.Errorf("got %v, want %s", got, want)
		}
	}
	for seed := range uint64(24) {
		w := randomWorld(seed)
		n, options := w.naive(), Options{MaxLength: 1, Top: 10}
		singles := n.explain(options)
		options.Combine = true
		got := w.search(t, options).Explanations
		for _, e := range got {
			if e.Coverage != n.coverage(e) || e.Operator != "" && e.Score <= singles[0].Score {
				t.Fatalf("seed %d: %v has %v, want %v and above %v", seed, e, e.Coverage, n.coverage(e), singles[0].Score)
			}
		}
		for _, a := range singles[:min(12, len(singles))] {
			for _, b := range singles[:min(12, len(singles))] {
				for _, operator := range []Operator{And, Or} {
					if pair := (Explanation{Conditions: slices.Concat(a.Conditions, b.Conditions), Operator: operator}); n.coverage(pair).Score > got[0].Score {
						t.Fatalf("seed %d: %v beats %v", seed, pair, got[0])
					}
				}
			}
		}
	}
}

func TestHoldoutSplitsTheExamples(t *testing.T) {
	for seed := range uint64(24) {
		w := randomWorld(4*seed + 2 + seed%2)
		if len(w.examples) < 12 {
			continue
		}
		result := w.search(t, Options{MaxLength: 2, Top: 30, Holdout: 0.3, Seed: seed, Numeric: true, Inverse: true, Combine: seed%3 == 0})
		if all := float64(result.Positives + result.Holdout.Positives); result.Holdout.Positives != int(0.3*all+0.5) {
			t.Fatalf("held out %v beside %v", result.Holdout, result.Sides)
		}
		for _, e := range result.Explanations {
			whole, h := w.naive().coverage(e), e.Holdout
			if e.PositiveRoots+h.PositiveRoots != whole.PositiveRoots || e.NegativeRoots+h.NegativeRoots != whole.NegativeRoots ||
				h.Score != 2*float64(h.PositiveRoots)/float64(h.PositiveRoots+h.NegativeRoots+result.Holdout.Positives) {
				t.Fatalf("seed %d: %v has %v and %v, but %v in all", seed, e, e.Coverage, h, whole)
			}
		}
	}
}

func TestHoldoutExposesAnExplanationThatOnlyNamesExamples(t *testing.T) {
	result := parseWorld("a id 1, b id 2, c id 3, d id 4, e id 5, f id 6", "a b c", "d e f").search(t, Options{MaxLength: 1, Combine: true, Holdout: 0.3})
	if best := result.Explanations[0]; best.Score != 1 || best.Holdout.Score != 0 {
		t.Errorf("%v scores %v, and %v on the holdout", best, best.Score, best.Holdout.Score)
	}
}

// countdown is a context that ends at its n-th check.
type countdown struct {
	context.Context
	checks chan struct{}
}

func (c countdown) Err() error {
	select {
	case c.checks <- struct{}{}:
		return nil
	default:
		return context.Canceled
	}
}

// A limit inside a round must not let a half-built set of roots be scored.
func TestARoundThatIsCutShortIsDiscarded(t *testing.T) {
	w := parseWorld("n z x", "", "n")
	for i := range 4 {
		example, hub := "e"+strconv.Itoa(i), "h"+strconv.Itoa(i)
		w.examples, w.triples = append(w.examples, Example{"1", example}), append(w.triples, [3]string{example, "p", hub})
		for j := range workPerCheck / 2 {
			w.triples = append(w.triples, [3]string{hub, "q", strconv.Itoa(j)})
		}
	}
	g, outcomes := w.graph(t), map[string]bool{}
	for checks := range 9 {
		result, err := Search(countdown{t.Context(), make(chan struct{}, checks)}, g, w.examples, Options{Group: "1", MaxLength: 2, Top: 1})
		if err != nil {
			t.Fatal(err)
		}
		outcomes[fmt.Sprint(lines(result.Explanations), string(result.Stop))] = true
	}
	want := map[string]bool{"[]an interrupt": true, "[p -| h0 0.400 +1 -0]an interrupt": true, "[p -> q -| 0 1.000 +4 -0]": true}
	if diff := cmp.Diff(want, outcomes); diff != "" {
		t.Error(diff)
	}
}

func TestLimitsSayWhyTheSearchEnded(t *testing.T) {
	w := randomWorld(3)
	for want, options := range map[Stop]Options{
		RoundLimit: {Rounds: 3}, TimeLimit: {Runtime: 20 * time.Millisecond}, MemoryLimit: {MemoryLimit: memory.InUse() + 10<<20},
	} {
		options.Prune, options.Inverse, options.Top = NoPruning, true, 5
		var last error
		for e, err := range Explanations(t.Context(), w.graph(t), w.examples, options) {
			last = err
			if err == nil && e.Score == 0 {
				t.Errorf("%v is among the best", e)
			}
		}
		if !errors.Is(last, want) {
			t.Errorf("ended with %v, want %v", last, want)
		}
	}
}
