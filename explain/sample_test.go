package explain

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// lopsided has 10 positives, of which 8 like tea, against one negative in 25. All
// are adults but the first tenth of the negatives. Every positive has 30 traits,
// of which number k is shared by a share of the negatives that grows with k.
func lopsided(negatives int) (w world) {
	random := rand.New(rand.NewPCG(1, 0))
	for i := range 10 + negatives {
		name, group, age := fmt.Sprint("e", i), "1", "adult"
		if i >= 10 {
			group = "2"
		}
		if i >= 10 && i < 10+negatives/10 {
			age = "child"
		}
		w.examples = append(w.examples, Example{group, name})
		w.triples = append(w.triples, [3]string{name, "is", age}, [3]string{name, "a", "person"})
		if i < 8 || i >= 10 && i%25 == 0 {
			w.triples = append(w.triples, [3]string{name, "likes", "tea"})
		}
		for k := range 30 {
			if i < 10 || random.Float64() < 0.5+float64(k)/2000 {
				w.triples = append(w.triples, [3]string{name, "has", fmt.Sprint("trait", k)})
			}
		}
	}
	return w
}

func TestTheOrderOfExamplesDoesNotMatter(t *testing.T) {
	for _, negatives := range []int{100, 2 * enoughExamples} {
		w := lopsided(negatives)
		for _, options := range []Options{{Top: 5}, {Top: 5, Holdout: 0.3, Fold: true}, {Rounds: 2, Heuristic: ShortestFirst}} {
			options.Group, options.Balance = "1", true
			want := w.search(t, options)
			slices.Reverse(w.examples)
			if diff := cmp.Diff(want, w.search(t, options)); diff != "" {
				t.Errorf("%d negatives: %s", negatives, diff)
			}
		}
	}
}

func TestBalancedScoresAreThoseOfAllExamples(t *testing.T) {
	// The larger world is sampled, and needs more than one judge.
	for _, negatives := range []int{100, examplesPerJudge + 500} {
		w := lopsided(negatives)
		roots := map[string]*Sides{}
		for _, triple := range w.triples {
			if roots[triple[2]] == nil {
				roots[triple[2]] = new(Sides)
			}
			if len(triple[0]) == len("e9") {
				roots[triple[2]].Positives++
			} else {
				roots[triple[2]].Negatives++
			}
		}
		var want []float64
		for _, r := range roots {
			tp, fp := float64(r.Positives)/10, float64(r.Negatives)/float64(negatives)
			want = append(want, 2*tp/(tp+fp+1))
		}
		slices.Sort(want)
		slices.Reverse(want)
		const top, tolerance = 12, 1e-12
		g, near := w.graph(t), func(a, b float64) bool { return math.Abs(a-b) < tolerance }
		for _, options := range []Options{{Top: top}, {MinimumScore: want[top-1] - tolerance}} {
			options.Balance, options.MaxLength = true, 1
			got := must(Search(t.Context(), g, w.examples, options))
			if len(got.Explanations) < top || !slices.EqualFunc(scores(got.Explanations)[:top], want[:top], near) ||
				got.Sides != (Sides{10, negatives}) || got.Explanations[0].Conditions[0].Value != "tea" {
				t.Errorf("%d negatives: got %q, want the scores %v", negatives, lines(got.Explanations), want[:top])
			}
		}
	}
}

func TestSkipCommon(t *testing.T) {
	const triples = "a is thing, b is thing, a likes tea"
	for want, w := range map[string]world{
		"[likes -| tea 1.000 +1 -0]":                         parseWorld(triples, "a", "b"),
		"[is -| thing 1.000 +2 -0 likes -| tea 0.667 +1 -0]": parseWorld(triples, "a b", ""),
	} {
		if got := fmt.Sprint(lines(w.search(t, Options{SkipCommon: true}).Explanations)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestGroupByCountsAnEntityWithTwoValuesOnOneSide(t *testing.T) {
	w := parseWorld("a in red, b in red, b in blue, c in red, d in blue, a p x, b p x, c p x, d p y", "", "")
	results := must(SearchAll(t.Context(), w.graph(t), nil, Options{GroupBy: "in", Top: 1}))
	var got []string
	for _, r := range results {
		got = append(got, fmt.Sprint(r.Group, r.Sides, lines(r.Explanations)))
	}
	if want := []string{"red{3 1} [p -| x 1.000 +3 -0]", "blue{2 2} [p -| y 0.667 +1 -0]"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
