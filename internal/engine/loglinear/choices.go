package loglinear

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/sparse"
)

// ChoiceTerm is the loss of independent choices: a multinomial logistic regression.
type ChoiceTerm struct {
	*Design
	choices *flips.Choices
	size    int
	parts   Shards
	// The values of choice i have the places from starts[i] in the next four lists.
	starts                  []int
	tallyOf                 []int32
	observed, probabilities []float64
	byValue                 []float64
	// totals holds how often each choice was seen.
	totals  []float64
	byTally []float64
}

// exponential is the work of one, in multiplications.
const exponential = 10

// NewChoiceTerm takes the design of the choices' tallies, over some number of variables.
func NewChoiceTerm(choices *flips.Choices, d *Design, size int) *ChoiceTerm {
	t := &ChoiceTerm{Design: d, choices: choices, size: size, starts: []int{0}, byTally: make([]float64, d.Tallies.Len())}
	for i := range choices.Len() {
		tallies, observed := choices.At(i)
		t.tallyOf, t.observed = append(t.tallyOf, tallies...), append(t.observed, observed...)
		t.starts, t.totals = append(t.starts, len(t.tallyOf)), append(t.totals, floats.Sum(observed))
	}
	t.probabilities, t.byValue = make([]float64, len(t.tallyOf)), make([]float64, len(t.tallyOf))
	t.parts = NewShards(choices.Len(), func(i int) int { return exponential * (t.starts[i+1] - t.starts[i]) })
	return t
}

// IsConvex is always true.
func (t *ChoiceTerm) IsConvex() bool { return true }

// Work estimates the operations of one evaluation.
func (t *ChoiceTerm) Work() float64 {
	return float64(2*t.Tallies.Entries() + exponential*len(t.probabilities))
}

// sumByTally adds up byValue for each tally.
func (t *ChoiceTerm) sumByTally() []float64 {
	clear(t.byTally)
	for place, tally := range t.tallyOf {
		t.byTally[tally] += t.byValue[place]
	}
	return t.byTally
}

// Add implements Term.
func (t *ChoiceTerm) Add(x, gradient []float64) float64 {
	logWeights := t.timesTo(t.byTally, x)
	floats.Add(logWeights, t.offsets)
	losses := make([]float64, t.parts.count())
	t.parts.each(func(part, from, to int) {
		loss := 0.0
		for i := from; i < to; i++ {
			loss += t.lossOf(i, logWeights)
		}
		losses[part] = loss
	})
	t.Combine(gradient, t.sumByTally())
	return floats.Sum(losses)
}

// lossOf sets the probabilities of a choice, and its residuals in byValue.
func (t *ChoiceTerm) lossOf(i int, logWeights []float64) (loss float64) {
	from, to := t.starts[i], t.starts[i+1]
	p, observed, residuals := t.probabilities[from:to], t.observed[from:to], t.byValue[from:to]
	top := math.Inf(-1)
	for value, tally := range t.tallyOf[from:to] {
		p[value] = logWeights[tally]
		top = max(top, p[value])
	}
	for value, logRepeats := range t.choices.LogRepeats(i) {
		p[value] -= top
		loss -= observed[value] * p[value]
		p[value] += logRepeats
	}
	loss += t.totals[i] * elimination.Normalise(p)
	for value, probability := range p {
		residuals[value] = t.totals[i]*probability - observed[value]
	}
	return loss
}

// AddDiagonal gives all values of a choice their mean variance. Raising them all
// alike changes nothing but the prior, and unequal scales would send the search
// along those nearly flat directions.
func (t *ChoiceTerm) AddDiagonal(diagonal []float64) {
	for i, total := range t.totals {
		from, to := t.starts[i], t.starts[i+1]
		mismatch, before := 0.0, 0.0
		for _, probability := range t.probabilities[from:to] {
			mismatch, before = mismatch+2*before*probability, before+probability
		}
		for place := from; place < to; place++ {
			t.byValue[place] = total * mismatch / float64(to-from)
		}
	}
	t.CombineSquares(diagonal, t.sumByTally())
}

// AddHessian implements Term.
func (t *ChoiceTerm) AddHessian(matrix []float64) {
	EachBand(matrix, t.size, func(b Band) { t.eachOuter(b.AddOuter) })
}

// eachOuter visits vectors whose scaled outer products add up to the Hessian.
func (t *ChoiceTerm) eachOuter(add func(v sparse.Vector, scale float64)) {
	var difference, mean sparse.Sum
	for i, total := range t.totals {
		tallies, p := t.tallyOf[t.starts[i]:t.starts[i+1]], t.probabilities[t.starts[i]:t.starts[i+1]]
		if len(tallies) == 2 && tallies[0] == sparse.Empty {
			add(t.Tallies.Row(tallies[1]), total*p[0]*p[1])
			continue
		}
		// Counts are taken relative to the likeliest value's, so that a
		// near-certain choice loses no digits.
		usual := t.Tallies.Row(tallies[floats.MaxIdx(p)])
		for value, tally := range tallies {
			difference.AddVector(t.Tallies.Row(tally), 1)
			difference.AddVector(usual, -1)
			counts := difference.Take()
			add(counts, total*p[value])
			mean.AddVector(counts, p[value])
		}
		add(mean.Take(), -total)
	}
}

// AddProduct implements Term.
func (t *ChoiceTerm) AddProduct(product, direction []float64) {
	slopes := t.timesTo(t.byTally, direction)
	t.parts.each(func(_, first, end int) {
		for i := first; i < end; i++ {
			from, to := t.starts[i], t.starts[i+1]
			tallies, p, changes := t.tallyOf[from:to], t.probabilities[from:to], t.byValue[from:to]
			mean := 0.0
			for value, tally := range tallies {
				mean += p[value] * slopes[tally]
			}
			for value, tally := range tallies {
				changes[value] = t.totals[i] * p[value] * (slopes[tally] - mean)
			}
		}
	})
	t.Combine(product, t.sumByTally())
}
