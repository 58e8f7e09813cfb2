package learn

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/parser"
)

// rule is a body with its probability. The leak's body is empty.
type rule struct {
	body body
	p    float64
	// positives and failures count the causes that the body gives to each positive
	// that it covers, and to all negatives together.
	positives []share
	failures  float64
	// doubted counts those of each head that hangs on unknown evidence, in each completion.
	doubted []share
}

type share struct {
	positive int
	causes   float64
}

func (r *rule) successes() (total float64) {
	for _, s := range r.positives {
		total += s.causes
	}
	return total
}

// causes returns the expected number over all heads.
func (r *rule) causes() float64 {
	total := r.successes() + r.failures
	for _, s := range r.doubted {
		total += s.causes / completions
	}
	return total
}

// tally counts the causes of each body and, last, of the leak.
func (w *world) tally(e examples, bodies []body, kind Causes) []rule {
	rules := make([]rule, len(bodies)+1)
	parallel.Each(len(rules), func(_, i int) {
		r := &rules[i]
		if i < len(bodies) {
			r.body = bodies[i]
		}
		q := w.causes(r.body, kind)
		w.eachSum(q, e.positives, func(row int, causes float64) { r.positives = append(r.positives, share{row, causes}) })
		if e.listed != nil {
			w.eachSum(q, e.listed, func(row int, causes float64) {
				if e.isNegative(e.listed.Row(row)) {
					r.failures += causes
				}
			})
			return
		}
		r.failures = w.total(q) - r.successes()
		w.eachSum(q, e.excluded, func(_ int, causes float64) { r.failures -= causes })
	})
	return rules
}

// noisyOr is minus the logarithm of the likelihood and the prior, in the logarithm
// of each rule's hazard -log(1-p). It equals package fit's objective for the
// written program, but has no term for each negative.
type noisyOr struct {
	sample
	alpha float64
	// slopes holds each positive's hazard, and then its term's slope in that. doubtSlopes
	// does the same for the doubtful heads.
	slopes, doubtSlopes []float64
}

// logChance returns log(1-exp(-hazard)) and its slope.
func logChance(hazard float64) (value, slope float64) {
	return math.Log(-math.Expm1(-hazard)), 1 / math.Expm1(hazard)
}

// maxLogHazard keeps the arithmetic finite when a line search overshoots.
const maxLogHazard = 100

func hazardAt(x float64) float64 { return math.Exp(min(max(x, -maxLogHazard), maxLogHazard)) }

func (o *noisyOr) Evaluate(x, gradient []float64) float64 {
	clear(o.slopes)
	clear(o.doubtSlopes)
	for i, r := range o.rules {
		hazard := hazardAt(x[i])
		for _, s := range r.positives {
			o.slopes[s.positive] += s.causes * hazard
		}
		for _, s := range r.doubted {
			o.doubtSlopes[s.positive] += s.causes * hazard
		}
	}
	total := 0.0
	for i, isTrue := range o.doubts {
		total += logMeanChance(o.doubtSlopes[i*completions:][:completions], isTrue)
	}
	for i, hazard := range o.slopes {
		value, slope := logChance(hazard)
		total, o.slopes[i] = total+value, slope
	}
	for i, r := range o.rules {
		hazard := hazardAt(x[i])
		prior, slope := logChance(hazard)
		total += o.alpha*prior - (r.failures+o.alpha)*hazard
		slope = o.alpha*slope - r.failures - o.alpha
		for _, s := range r.positives {
			slope += s.causes * o.slopes[s.positive]
		}
		for _, s := range r.doubted {
			slope += s.causes * o.doubtSlopes[s.positive]
		}
		gradient[i] = -slope * hazard
	}
	return -total
}

const (
	// tolerance bounds the gradient, which is measured in positives.
	tolerance = 1e-6
	maxRounds = 2000
	// minSupport is how many positives a clause must explain, in expectation, to stay.
	minSupport = 0.01
	// leastStart is a probability from which the ascent can still rise.
	leastStart = 1e-6
)

// estimate gives the rules their probabilities, and drops those that explain nothing.
func estimate(ctx context.Context, s sample, options *Options) []rule {
	rules := s.rules
	start := make([]float64, len(rules))
	for i := range rules {
		r := &rules[i]
		r.p = (r.successes() + options.Alpha) / (r.successes() + r.failures + 2*options.Alpha)
		if !(r.p > 0) {
			r.p = leastStart // all its positives hang on unknown evidence
		}
		start[i] = math.Log(min(r.p, 0.5) / 2)
	}
	if options.Estimator != Counted {
		objective := &noisyOr{s, options.Alpha, make([]float64, s.positives), make([]float64, len(s.doubts)*completions)}
		found := minimize.Minimize(ctx, objective, start, minimize.Settings{Tolerance: tolerance, MaxIterations: maxRounds})
		for i, x := range found.X {
			rules[i].p = -math.Expm1(-hazardAt(x))
		}
	}
	useless := func(r rule) bool { return r.body.length > 0 && r.p*r.causes() < minSupport }
	if slices.ContainsFunc(rules, useless) {
		s.rules = slices.DeleteFunc(rules, useless)
		return estimate(ctx, s, options)
	}
	for i := range rules {
		rules[i].p = rounded(rules[i].p)
	}
	return rules
}

// rounded keeps the digits that files are written with.
func rounded(p float64) float64 {
	p, _ = strconv.ParseFloat(parser.FormatNumber(p), 64)
	return p
}
