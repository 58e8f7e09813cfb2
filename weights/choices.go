package weights

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/factor"
	"github.com/athanor/athanor/ground"
	"github.com/athanor/athanor/internal/sparse"
)

// choiceTerm is the loss of independent choices: a multinomial logistic regression.
type choiceTerm struct {
	*design
	choices *ground.Choices
	size    int
	parts   shards
	// probabilities holds those of choice i's values from starts[i].
	starts        []int
	probabilities []float64
}

func newChoiceTerm(choices *ground.Choices, s *space) *choiceTerm {
	t := &choiceTerm{design: s.express(choices.Tallies), choices: choices, size: s.size(), starts: make([]int, choices.Len()+1)}
	for i := range choices.Len() {
		tallies, _ := choices.At(i)
		t.starts[i+1] = t.starts[i] + len(tallies)
	}
	t.probabilities = make([]float64, t.starts[choices.Len()])
	const exponential = 10
	t.parts = shard(choices.Len(), func(i int) int { return exponential * (t.starts[i+1] - t.starts[i]) })
	return t
}

// each visits the choices, and lets the visits add to dst.
func (t *choiceTerm) each(dst []float64, visit func(shard int, tallies []int32, observed, p, into []float64)) {
	t.parts.sum(dst, func(shard, from, to int, into []float64) {
		for i := from; i < to; i++ {
			tallies, observed := t.choices.At(i)
			visit(shard, tallies, observed, t.probabilities[t.starts[i]:t.starts[i+1]], into)
		}
	})
}

func (t *choiceTerm) add(x, gradient []float64) float64 {
	logWeights := t.at(x)
	// The last place collects the loss.
	residuals := make([]float64, len(logWeights)+1)
	t.each(residuals, func(_ int, tallies []int32, observed, p, into []float64) {
		total, top := 0.0, logWeights[tallies[0]]
		for value, tally := range tallies {
			total, top = total+observed[value], max(top, logWeights[tally])
		}
		loss := 0.0
		for value, tally := range tallies {
			p[value] = logWeights[tally] - top
			loss -= observed[value] * p[value]
		}
		into[len(logWeights)] += loss + total*factor.Normalise(p)
		for value, tally := range tallies {
			into[tally] += total*p[value] - observed[value]
		}
	})
	t.combine(gradient, residuals)
	return residuals[len(logWeights)]
}

// variances returns, for each tally, the variance of how often it is chosen.
func (t *choiceTerm) variances() []float64 {
	variances := make([]float64, t.tallies.Len())
	t.each(variances, func(_ int, tallies []int32, observed, p, into []float64) {
		total := floats.Sum(observed)
		for value, tally := range tallies {
			others := 1 - p[value]
			if len(p) == 2 {
				others = p[1-value]
			}
			into[tally] += total * p[value] * others
		}
	})
	return variances
}

func (t *choiceTerm) AddDiagonal(diagonal []float64) { t.combineSquares(diagonal, t.variances()) }

func (t *choiceTerm) AddHessian(matrix []float64) {
	scratch := make([]struct {
		sum  sparse.Sum
		mean sparse.Vector
	}, t.parts.count())
	t.each(matrix, func(shard int, tallies []int32, observed, p, into []float64) {
		total, s := floats.Sum(observed), &scratch[shard]
		if len(tallies) == 2 && tallies[0] == sparse.Empty {
			addOuter(into, t.size, t.tallies.Row(tallies[1]), total*p[0]*p[1])
			return
		}
		// Counts are taken relative to the likeliest value's, so that a near-certain
		// choice loses no digits.
		likeliest := slices.Index(p, slices.Max(p))
		usual := t.tallies.Row(tallies[likeliest])
		s.mean.Reset()
		for value, tally := range tallies {
			if value == likeliest {
				continue
			}
			s.sum.AddVector(t.tallies.Row(tally), 1)
			s.sum.AddVector(usual, -1)
			difference := s.sum.Take()
			addOuter(into, t.size, difference, total*p[value])
			for k, i := range difference.Index {
				s.mean.Append(i, p[value]*difference.Value[k])
			}
		}
		s.sum.AddVector(s.mean, 1)
		addOuter(into, t.size, s.sum.Take(), -total)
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
