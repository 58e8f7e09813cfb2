package score_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/athanor/athanor/score"
)

var (
	nan   = math.NaN()
	alike = cmp.Options{cmpopts.EquateApprox(0, 1e-12), cmpopts.EquateNaNs()}
)

func ExampleMeasure() {
	m := score.Measure([]score.Prediction{{0.9, true}, {0.6, false}, {0.4, true}, {0.1, false}}, score.DefaultThreshold)
	fmt.Printf("AUC-PR %.4f, AUC-ROC %.2f, CLL %.4f, F1 %.1f\n", m.AUCPR, m.AUCROC, m.CLL, m.F1)
	// Output: AUC-PR 0.7917, AUC-ROC 0.75, CLL -0.5108, F1 0.5
}

func repeat(p float64, positives, negatives int) []score.Prediction {
	return append(slices.Repeat([]score.Prediction{{p, true}}, positives), slices.Repeat([]score.Prediction{{p, false}}, negatives)...)
}

func TestInterpolationWithinTies(t *testing.T) {
	// From 5 hits and 5 false alarms to 10 and 30, each hit brings 5 false alarms.
	curve := score.Rank(slices.Concat(repeat(0.9, 5, 5), repeat(0.5, 5, 25), repeat(0.1, 10, 1970))).PrecisionRecall()
	want := []score.Point{{0.25, 0.5}, {0.3, 6.0 / 16}, {0.35, 7.0 / 22}, {0.4, 8.0 / 28}, {0.45, 9.0 / 34}, {0.5, 0.25}}
	if diff := cmp.Diff(want, curve[5:11], alike); diff != "" {
		t.Error(diff)
	}
}

func TestEdgeCases(t *testing.T) {
	floor := math.Log(score.MinProbability)
	for name, c := range map[string]struct {
		predictions []score.Prediction
		want        score.Measures
	}{
		"nothing":       {nil, score.Measures{nan, nan, nan, nan, nan, nan, nan, nan}},
		"all false":     {repeat(0, 0, 3), score.Measures{nan, nan, 0, nan, nan, nan, 1, nan}},
		"all true":      {repeat(1, 3, 0), score.Measures{1, nan, 0, 1, 1, 1, 1, nan}},
		"one tie":       {repeat(0.5, 1, 3), score.Measures{0.25, 0.5, -math.Ln2, 0.25, 1, 0.4, 0.25, nan}},
		"none found":    {repeat(0, 1, 1), score.Measures{0.5, 0.5, floor / 2, 0, 0, 0, 0.5, nan}},
		"negative zero": {append(repeat(math.Copysign(0, -1), 0, 1), repeat(1, 1, 0)...), score.Measures{1, 1, 0, 1, 1, 1, 1, nan}},
	} {
		if diff := cmp.Diff(c.want, score.Measure(c.predictions, 0.5), alike); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

// slowAreas compares all pairs, and counts afresh for every true atom.
func slowAreas(predictions []score.Prediction) (pr, roc float64) {
	count := func(truth bool, matches func(p float64) bool) (n float64) {
		for _, other := range predictions {
			if other.True == truth && matches(other.P) {
				n++
			}
		}
		return n
	}
	always := func(float64) bool { return true }
	seen := map[float64]float64{}
	for _, a := range predictions {
		if !a.True {
			continue
		}
		above, tied := func(p float64) bool { return p > a.P }, func(p float64) bool { return p == a.P }
		roc += 1 - (count(false, above)+count(false, tied)/2)/count(false, always)
		precision := func(step float64) float64 {
			if count(true, above)+step == 0 {
				step = 1
			}
			hits := count(true, above) + step
			return hits / (hits + count(false, above) + step*count(false, tied)/count(true, tied))
		}
		pr += (precision(seen[a.P]) + precision(seen[a.P]+1)) / 2
		seen[a.P]++
	}
	return pr / count(true, always), roc / count(true, always)
}

func TestAreasAgainstCounting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		predictions, levels := make([]score.Prediction, random.IntN(30)), 1+random.IntN(20)
		for i := range predictions {
			predictions[i] = score.Prediction{P: float64(random.IntN(levels+1)) / float64(levels), True: random.IntN(3) == 0}
		}
		m := score.Measure(predictions, 0.5)
		if pr, roc := slowAreas(predictions); !cmp.Equal([]float64{pr, roc}, []float64{m.AUCPR, m.AUCROC}, alike) {
			t.Fatalf("%v: got %g and %g, want %g and %g", predictions, m.AUCPR, m.AUCROC, pr, roc)
		}
	}
}

func TestSummarizeSkipsUndefinedFolds(t *testing.T) {
	mean, spread := score.Summarize([]score.Measures{{AUCPR: 1, AUCROC: nan, CLL: nan}, {AUCPR: 3, AUCROC: 0.5, CLL: nan}})
	want := []score.Measures{{AUCPR: 2, AUCROC: 0.5, CLL: nan}, {AUCPR: math.Sqrt2, AUCROC: nan, CLL: nan}}
	if diff := cmp.Diff(want, []score.Measures{mean, spread}, alike); diff != "" {
		t.Error(diff)
	}
}

func TestCalibration(t *testing.T) {
	got := score.Rank(slices.Concat(repeat(1, 1, 0), repeat(0.8, 1, 2), repeat(0.1, 1, 4))).Calibration(4)
	if diff := cmp.Diff([]score.Point{{0.1, 0.2}, {0.85, 0.5}}, got, alike); diff != "" {
		t.Error(diff)
	}
}

func TestBlockAccuracySharesTies(t *testing.T) {
	predictions := []score.Prediction{
		{0.7, true}, {0.3, false}, // right
		{0.2, true}, {0.8, false}, // wrong
		{0.4, false}, {0.4, true}, {0.2, false}, // half right
		{0.9, false}, {0.1, false}, // no truth
	}
	if got := score.BlockAccuracy(predictions, []int32{0, 0, 1, 1, 2, 2, 2, 3, 3}); got != 0.5 {
		t.Errorf("got %v, want 0.5", got)
	}
}
