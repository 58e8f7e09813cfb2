package weights

import (
	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/sparse"
)

// choiceTerm is the loss of independent choices: a multinomial logistic regression.
type choiceTerm struct {
	*design
	choices *flips.Choices
	size    int
	parts   shards
	// probabilities holds those of choice i's values from starts[i].
	starts        []int
	probabilities []float64
}

// exponential is the work of one, in multiplications.
const exponential = 10

func newChoiceTerm(choices *flips.Choices, d *design, size int) *choiceTerm {
	t := &choiceTerm{design: d, choices: choices, size: size, starts: make([]int, choices.Len()+1)}
	for i := range choices.Len() {
		tallies, _ := choices.At(i)
		t.starts[i+1] = t.starts[i] + len(tallies)
	}
	t.probabilities = make([]float64, t.starts[choices.Len()])
	t.parts = shard(choices.Len(), func(i int) int { return exponential * (t.starts[i+1] - t.starts[i]) })
	return t
}

// termOf rewrites the tallies of some choices in place, to count variables.
func (s *space) termOf(choices *flips.Choices) *choiceTerm {
	return newChoiceTerm(choices, s.express(choices.Tallies), s.size())
}

func (t *choiceTerm) isConvex() bool { return true }

func (t *choiceTerm) work() float64 {
	return float64(2*t.tallies.Entries() + exponential*len(t.probabilities))
}

// each visits the choices, and lets the visits add to dst.
func (t *choiceTerm) each(dst []float64, visit func(i int, tallies []int32, observed, p, into []float64)) {
	t.parts.sum(dst, func(_, from, to int, into []float64) {
		for i := from; i < to; i++ {
			tallies, observed := t.choices.At(i)
			visit(i, tallies, observed, t.probabilities[t.starts[i]:t.starts[i+1]], into)
		}
	})
}

func (t *choiceTerm) add(x, gradient []float64) float64 {
	logWeights := t.at(x)
	// The last place collects the loss.
	residuals := make([]float64, len(logWeights)+1)
	t.each(residuals, func(i int, tallies []int32, observed, p, into []float64) {
		total, top := 0.0, logWeights[tallies[0]]
		for value, tally := range tallies {
			total, top = total+observed[value], max(top, logWeights[tally])
		}
		loss, logRepeats := 0.0, t.choices.LogRepeats(i)
		for value, tally := range tallies {
			p[value] = logWeights[tally] - top
			loss -= observed[value] * p[value]
			p[value] += logRepeats[value]
		}
		into[len(logWeights)] += loss + total*elimination.Normalise(p)
		for value, tally := range tallies {
			into[tally] += total*p[value] - observed[value]
		}
	})
	t.combine(gradient, residuals)
	return residuals[len(logWeights)]
}

// AddDiagonal gives all values of a choice their mean variance. Raising them all
// alike changes nothing but the prior, and unequal scales would send the search
// along those nearly flat directions.
func (t *choiceTerm) AddDiagonal(diagonal []float64) {
	variances := make([]float64, t.tallies.Len())
	t.each(variances, func(_ int, tallies []int32, observed, p, into []float64) {
		mismatch, before := 0.0, 0.0
		for _, probability := range p {
			mismatch, before = mismatch+2*before*probability, before+probability
		}
		variance := floats.Sum(observed) * mismatch / float64(len(p))
		for _, tally := range tallies {
			into[tally] += variance
		}
	})
	t.combineSquares(diagonal, variances)
}

func (t *choiceTerm) AddHessian(matrix []float64) {
	eachBand(matrix, t.size, func(b band) {
		var difference, mean sparse.Sum
		for i := range t.choices.Len() {
			tallies, observed := t.choices.At(i)
			total, p := floats.Sum(observed), t.probabilities[t.starts[i]:t.starts[i+1]]
			if len(tallies) == 2 && tallies[0] == sparse.Empty {
				b.addOuter(t.tallies.Row(tallies[1]), total*p[0]*p[1])
				continue
			}
			// Counts are taken relative to the likeliest value's, so that a
			// near-certain choice loses no digits.
			usual := t.tallies.Row(tallies[floats.MaxIdx(p)])
			for value, tally := range tallies {
				difference.AddVector(t.tallies.Row(tally), 1)
				difference.AddVector(usual, -1)
				counts := difference.Take()
				b.addOuter(counts, total*p[value])
				mean.AddVector(counts, p[value])
			}
			b.addOuter(mean.Take(), -total)
		}
	})
}

func (t *choiceTerm) AddProduct(product, direction []float64) {
	slopes := t.times(direction)
	coefficients := make([]float64, len(slopes))
	t.each(coefficients, func(_ int, tallies []int32, observed, p, into []float64) {
		total, mean := 0.0, 0.0
		for value, tally := range tallies {
			total, mean = total+observed[value], mean+p[value]*slopes[tally]
		}
		for value, tally := range tallies {
			into[tally] += total * p[value] * (slopes[tally] - mean)
		}
	})
	t.combine(product, coefficients)
}
