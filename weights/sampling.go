package weights

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/athanor/athanor/internal/engine/loglinear"
	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/internal/parallel"
)

// sampling is the estimator of an objective with sampled terms. It samples little
// while the optimum is far, and near it as much as it takes to tell.
type sampling struct {
	*learner
	ctx       context.Context
	objective *loglinear.Objective
	terms     []*sampledTerm
	precision Precision
	// shares holds each term's part in the squared error of the last gradient, and
	// lags the most sweeps that it takes for an effective sample of some count.
	shares, lags []float64
	// decrement is the last Newton step's squared length in posterior deviations.
	decrement float64
	// searches counts the times that modes were looked for again.
	searches int
	// polishes counts the steps that followed one which seemed the last.
	polishes int
}

const (
	firstSamples = 128
	// trialStep, in posterior deviations, is close enough to rank priors.
	trialStep = 0.5
	// A network so small that this much work, a few tenths of a second, is more than
	// convergence needs gets it in the last evaluation, for a closer answer.
	spareWork      = 2e8
	maxSpareSweeps = 1 << 14
	// maxSweeps is a hundred times what chains that mix need in one evaluation.
	maxSweeps = 1 << 17
)

func (l *learner) newSampling(ctx context.Context, o *loglinear.Objective, x []float64) *sampling {
	s := &sampling{ctx: ctx, learner: l, objective: o, terms: sampledTerms(o), decrement: math.Inf(1)}
	atoms := 0.0
	for _, t := range s.terms {
		atoms += float64(t.net.Atoms())
	}
	parallel.Each(len(s.terms), func(_, i int) {
		t := s.terms[i]
		if t.ensemble == nil {
			t.begin(ctx, x, &l.Options, l.streams+i, float64(t.net.Atoms())/atoms)
		}
		t.sweeps = s.leastSweeps()
	})
	l.streams += len(s.terms)
	return s
}

func (s *sampling) leastSweeps() int {
	// A covariance from fewer samples than it has rows is singular.
	samples := cmp.Or(s.Samples, max(firstSamples, min(s.objective.Size, minimize.DenseLimit)))
	return max(samples/s.chains(), 2*batchesPerChain)
}

func (s *sampling) sampleLess() {
	for _, t := range s.terms {
		t.sweeps = max(s.leastSweeps(), t.sweeps*3/4)
	}
}

func (s *sampling) save() {
	for _, t := range s.terms {
		t.save()
	}
}

func (s *sampling) restore() {
	for _, t := range s.terms {
		t.restore()
	}
}

func (s *sampling) gradientAt(ctx context.Context, x []float64) []float64 {
	draw(ctx, s.terms, x)
	return exactEstimator{s.objective}.gradientAt(ctx, x)
}

func (s *sampling) noise(slope, curvature float64) float64 {
	const deviations = 3
	// A step fits the error of the samples it came from, and so promises too much.
	return deviations*math.Sqrt(curvature/s.precision.EffectiveSamples) + math.Abs(slope)/4
}

// shorten follows the samples, reweighted, along a step (Geyer and Thompson 1992). A mode that
// is too light to bend the objective here can outweigh all else a short way on.
func (s *sampling) shorten(step, gradient []float64) []float64 {
	if s.Method != Newton {
		return step
	}
	slope, curvature := floats.Dot(gradient, step), s.objective.CurvatureAlong(step)
	var excesses []func(length float64) float64
	for _, t := range s.terms {
		if t.sign > 0 {
			excesses = append(excesses, t.excessAlong(step))
		}
	}
	change := func(length float64) float64 {
		total := length*slope + length*length*curvature/2
		for _, excess := range excesses {
			total += max(0, excess(length))
		}
		return total
	}
	// A mode's odds can change by many nats in a tenth of a step, so a fine search follows a coarse one.
	const coarse, fine, shortest = 0.9, 0.99, 1e-3
	length := 1.0
	shrink := func(ratio float64) {
		for length > shortest && change(ratio*length) < change(length) {
			length *= ratio
		}
	}
	shrink(coarse)
	if length < 1 {
		length /= coarse
		shrink(fine)
	}
	return floats.ScaleTo(make([]float64, len(step)), length, step)
}

// measure finds the Newton step of the last samples, and notes their precision.
func (s *sampling) measure(gradient []float64) (v verdict) {
	v.solver = minimize.NewSolver(s.objective, len(gradient))
	v.newton = v.solver.Solve(gradient, newtonAccuracy)
	steps := v.solver.Variances()
	for i, variance := range steps {
		steps[i] = math.Abs(v.newton[i]) / math.Sqrt(variance)
	}
	s.precision.Step, s.precision.EffectiveSamples = quantile(0.99, steps), s.measureErrors()
	return v
}

func quantile(share float64, values []float64) float64 {
	slices.Sort(values)
	return stat.Quantile(share, stat.Empirical, values, nil)
}

// measureErrors compares each count's variance with the squared error of its
// mean, and returns the effective sample size.
func (s *sampling) measureErrors() float64 {
	// A count that varies far less than the prior pulls has no say in the result.
	variances := slices.Repeat([]float64{s.objective.Precision}, s.objective.Size)
	errors, drawn := make([][]float64, len(s.terms)), 0
	for i, t := range s.terms {
		floats.Add(variances, t.variances())
		errors[i], drawn = t.meanErrors(), max(drawn, t.draws)
	}
	relative := make([]float64, len(variances))
	s.shares, s.lags = s.shares[:0], s.lags[:0]
	for i, t := range s.terms {
		floats.Div(errors[i], variances)
		floats.Add(relative, errors[i])
		s.lags = append(s.lags, floats.Max(errors[i])*float64(t.sweeps*len(t.ensemble.Walkers)))
	}
	for i := range s.terms {
		// The slowest counts weigh most, since they decide when to stop.
		s.shares = append(s.shares, floats.Dot(errors[i], relative))
	}
	return min(float64(drawn), 1/quantile(0.95, relative))
}

// assess also sets the effort of the next evaluation.
func (s *sampling) assess(gradient []float64, _ bool) verdict {
	v, before := s.measure(gradient), s.decrement
	s.decrement = floats.Dot(v.newton, gradient)
	isNearing := s.decrement < 0.7*before
	if s.precision.Converged() || s.isTrial && s.precision.Step < trialStep {
		v.isUnreliable = s.findsNewMode()
		v.isConverged = !v.isUnreliable && !s.needsPolish(v.newton) && !s.spendSpare()
		return v
	}
	// Chains that remember a whole batch may remember far longer.
	var apart []bool
	var sweeps []int
	for i, t := range s.terms {
		apart = append(apart, s.lags[i] > 0.75*float64(t.sweeps)/batchesPerChain)
		sweeps = append(sweeps, t.sweeps)
	}
	// The largest of the weights' errors, here and in the step that led here.
	const largestError = 5
	// A step of this many errors would be plain from half the samples.
	const plainStep = 4 * largestError
	// enough samples let the error alone pass the test, most of the time.
	const enough = 1000
	switch {
	case s.precision.Step < largestError/math.Sqrt(s.precision.EffectiveSamples):
		s.sampleMore(min(4, max(1.5, enough/s.precision.EffectiveSamples)))
	case s.precision.Step > plainStep/math.Sqrt(s.precision.EffectiveSamples):
		s.sampleLess()
	case !isNearing && s.Method == Newton:
		s.sampleMore(1.25)
	}
	for i, t := range s.terms {
		// While steps still help, they may leave the weights at which chains are slow.
		if s.lags[i] <= slowMixing && apart[i] && !isNearing {
			t.sweeps, v.isUnreliable = max(t.sweeps, 4*sweeps[i]), true
		}
	}
	v.err = s.strengthen(apart)
	return v
}

// needsPolish reports that a last step is not to be trusted, since the curvature changes along
// it. Near a light mode, a Newton step takes only one nat off that mode's odds.
func (s *sampling) needsPolish(newton []float64) bool {
	const maxPolishes, maxError = 6, 0.2
	excess := 0.0
	for _, t := range s.terms {
		if t.sign > 0 {
			excess += t.excessAlong(newton)(-1)
		}
	}
	if s.isTrial || s.polishes == maxPolishes || math.Abs(excess) <= maxError*s.decrement/2 {
		return false
	}
	s.polishes++
	return true
}

// maxSearches ends the searches of a network that has too many modes to list.
const maxSearches = 3

// findsNewMode searches under weights that seem final. A mode can become heavy as the weights
// move, with no chain near enough to notice.
func (s *sampling) findsNewMode() bool {
	if s.searches == maxSearches {
		return false
	}
	s.searches++
	isNew := make([]bool, len(s.terms))
	parallel.Each(len(s.terms), func(_, i int) { isNew[i] = !s.terms[i].hasSearched && s.terms[i].ensemble.SearchAgain(s.ctx) })
	return slices.Contains(isNew, true)
}

// spendSpare raises the effort to what is too cheap to save, and reports whether it did.
func (s *sampling) spendSpare() (raised bool) {
	work := 0.0
	for _, t := range s.terms {
		work += t.sweepWork
	}
	for _, t := range s.terms {
		if spare := int(min(spareWork/work, maxSpareSweeps)); 2*t.sweeps < spare {
			t.sweeps, raised = spare, true
		}
	}
	return raised
}

// sampleMore divides the squared error by a factor at the least cost: each term's
// sweeps go as the root of its error for each unit of work (Neyman 1934).
func (s *sampling) sampleMore(factor float64) {
	roots, total := make([]float64, len(s.terms)), 0.0
	for i, t := range s.terms {
		roots[i] = math.Sqrt(s.shares[i] * float64(t.sweeps) / t.sweepWork)
		total += roots[i] * t.sweepWork
	}
	target := floats.Sum(s.shares) / factor
	for i, t := range s.terms {
		sweeps := float64(t.sweeps)
		wanted := factor * sweeps
		if target > 0 {
			wanted = roots[i] * total / target
		}
		// A term that seems precise may not yet have shown its rare states.
		t.sweeps = int(min(max(wanted, math.Sqrt(factor)*sweeps), 2*factor*sweeps))
	}
}

// slowMixing is the number of sweeps for each effective sample from which a chain needs help.
const slowMixing = 150

// maxTempered is the number of variables beyond which tempering costs a learner, which
// samples many times over, more than passing messages instead would lose.
const maxTempered = 500

// strengthen tempers chains that mix too slowly. It returns an outOfReach if that cannot help.
func (s *sampling) strengthen(apart []bool) error {
	for i, t := range s.terms {
		isSlow, isLarge := s.lags[i] > slowMixing, t.net.Variables() > maxTempered
		if isSlow && apart[i] && isLarge || t.sweeps > maxSweeps {
			return outOfReach("the chains do not mix")
		}
		if isSlow && !isLarge {
			t.ensemble.Strengthen(s.ctx)
		}
	}
	return nil
}
