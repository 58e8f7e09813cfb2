// Package score measures how well predicted probabilities match the truth.
//
// Measure scores one set of predictions, and Summarize combines folds. Compare
// does both for result files, per predicate and method. Package chart draws the
// curves.
//
// A measure that the data leave undefined, such as AUC-ROC without a false
// atom, is NaN here. Reports write it as "-" or null.
package score

import (
	"math"
	"slices"
)

// Prediction is the probability given to an atom, and what the atom really is.
type Prediction struct {
	P    float64
	True bool
}

// DefaultThreshold is the usual probability from which an atom counts as
// predicted true.
const DefaultThreshold = 0.5

// MinProbability is the least that the log-likelihood credits to the truth, so
// that one certain mistake does not make it infinite. Result files have six
// digits, and cannot come closer to 1 without reaching it.
const MinProbability = 1e-6

// Measures describes one set of predictions.
type Measures struct {
	// AUCPR is the area under the precision-recall curve.
	AUCPR float64
	// AUCROC is the chance that a true atom ranks above a false one. A tie
	// counts half.
	AUCROC float64
	// CLL is the mean natural logarithm of the probability given to the truth.
	CLL float64
	// Precision, Recall, F1 and Accuracy depend on the threshold. If no atom
	// reaches it, but some are true, Precision is 0.
	Precision, Recall, F1, Accuracy float64
	// BlockAccuracy is set by those who know the blocks, from the function of that name.
	BlockAccuracy float64
}

// fields lets code treat all measures alike, in the order of reports.
func (m *Measures) fields() []*float64 {
	return []*float64{&m.AUCPR, &m.AUCROC, &m.CLL, &m.Precision, &m.Recall, &m.F1, &m.Accuracy, &m.BlockAccuracy}
}

// Measure scores predictions. An atom is predicted true if its probability is
// at least threshold.
func Measure(predictions []Prediction, threshold float64) Measures {
	return Rank(predictions).Measure(threshold)
}

// Ranking holds predictions from the most to the least probable, with ties
// grouped.
type Ranking struct {
	// Positives and Negatives count the true and the false atoms.
	Positives, Negatives int
	ties                 []tie
}

// tie counts the atoms that share one probability.
type tie struct {
	p                    float64
	positives, negatives int
}

// Rank orders predictions, whose probabilities must lie between 0 and 1.
func Rank(predictions []Prediction) Ranking {
	// Such floats order as their bits do, and leave a bit free for the truth.
	keys := make([]uint64, len(predictions))
	for i, prediction := range predictions {
		keys[i] = math.Float64bits(prediction.P) << 1
		if prediction.True {
			keys[i]++
		}
	}
	slices.Sort(keys)
	var r Ranking
	for _, key := range slices.Backward(keys) {
		truth := int(key & 1)
		r.add(tie{math.Float64frombits(key >> 1), truth, 1 - truth})
	}
	return r
}

// add appends atoms that are no more probable than any so far.
func (r *Ranking) add(t tie) {
	r.Positives += t.positives
	r.Negatives += t.negatives
	if last := len(r.ties) - 1; last >= 0 && r.ties[last].p == t.p {
		r.ties[last].positives += t.positives
		r.ties[last].negatives += t.negatives
	} else {
		r.ties = append(r.ties, t)
	}
}

// Measure is the function Measure for predictions that are already ranked.
func (r Ranking) Measure(threshold float64) Measures {
	var orderedPairs, likelihood, above, hits, falseAlarms float64
	for _, t := range r.ties {
		positives, negatives := float64(t.positives), float64(t.negatives)
		orderedPairs += negatives * (above + positives/2)
		above += positives
		likelihood += positives*math.Log(max(t.p, MinProbability)) + negatives*math.Log(max(1-t.p, MinProbability))
		if t.p >= threshold {
			hits += positives
			falseAlarms += negatives
		}
	}
	positives, negatives := float64(r.Positives), float64(r.Negatives)
	m := Measures{ // where a measure is undefined, its quotient is 0/0
		AUCPR:     r.areaUnderPrecisionRecall(),
		AUCROC:    orderedPairs / (positives * negatives),
		CLL:       likelihood / (positives + negatives),
		Precision: hits / (hits + falseAlarms),
		Recall:    hits / positives,
		F1:        2 * hits / (positives + hits + falseAlarms),
		Accuracy:  (hits + negatives - falseAlarms) / (positives + negatives),

		BlockAccuracy: math.NaN(),
	}
	if hits == 0 && positives > 0 {
		m.Precision = 0 // left undefined, a fold that finds nothing would raise the mean
	}
	return m
}

// BlockAccuracy returns the share of blocks in which the true atom is the likeliest, given
// the number of each prediction's block. A tie among n atoms counts 1/n. Blocks without a
// true atom are left out.
func BlockAccuracy(predictions []Prediction, blocks []int32) float64 {
	if len(blocks) == 0 {
		return math.NaN()
	}
	type leaders struct {
		tie
		hasTruth bool
	}
	all := make([]leaders, slices.Max(blocks)+1)
	for i, prediction := range predictions {
		b := &all[blocks[i]]
		b.hasTruth = b.hasTruth || prediction.True
		if prediction.P > b.p {
			b.tie = tie{p: prediction.P}
		}
		if prediction.P == b.p && prediction.True {
			b.positives++
		} else if prediction.P == b.p {
			b.negatives++
		}
	}
	right, scored := 0.0, 0.0
	for _, b := range all {
		if b.hasTruth {
			right, scored = right+float64(b.positives)/float64(b.positives+b.negatives), scored+1
		}
	}
	return right / scored
}

// Summarize returns the mean of each measure over folds, and its sample standard
// deviation. A fold counts only for the measures that it defines.
func Summarize(folds []Measures) (mean, spread Measures) {
	for i, field := range mean.fields() {
		var sum, squares float64
		var values []float64
		for _, fold := range folds {
			if value := *fold.fields()[i]; !math.IsNaN(value) {
				values = append(values, value)
				sum += value
			}
		}
		*field = sum / float64(len(values))
		for _, value := range values {
			squares += (value - *field) * (value - *field)
		}
		*spread.fields()[i] = math.Sqrt(squares / float64(max(0, len(values)-1)))
	}
	return mean, spread
}
