package weights

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/athanor/athanor/internal/engine/chains"
	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/internal/parallel"
)

// sampling is the estimator of an objective with sampled terms. It samples little
// while the optimum is far, and near
// it as much as it takes to tell.
type sampling struct {
	*learner
	objective *objective
	terms     []*sampledTerm
	precision Precision
	// shares holds each term's part in the squared error of the last gradient, and
	// lags the most sweeps that it takes for an effective sample of some count.
	shares, lags []float64
	// decrement is the last Newton step's squared length in posterior deviations.
	decrement float64
}

const (
	firstSamples = 128
	// trialStep, in posterior deviations, is close enough to rank priors.
	trialStep = 0.5
	// A network so small that this many visits to atoms are more sweeps than
	// convergence needs gets them in the last evaluation, for a closer answer.
	spareWork      = 3e7
	maxSpareSweeps = 1 << 14
	// maxSweeps is a hundred times what chains that mix need in one evaluation.
	maxSweeps = 1 << 17
)

func (l *learner) newSampling(ctx context.Context, o *objective, x []float64) *sampling {
	s := &sampling{learner: l, objective: o, terms: o.sampled(), decrement: math.Inf(1)}
	parallel.Each(len(s.terms), func(_, i int) {
		t := s.terms[i]
		if t.sampler == nil {
			t.begin(x, &l.Options, l.streams+i)
			t.scatter(ctx)
		}
		// A covariance from fewer samples than it has rows is singular.
		samples := cmp.Or(l.Samples, max(firstSamples, min(o.size, minimize.DenseLimit)))
		t.sweeps = max(samples/l.chains(), 2*batchesPerChain)
	})
	l.streams += len(s.terms)
	return s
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
	variances := slices.Repeat([]float64{s.objective.precision}, s.objective.size)
	errors, drawn := make([][]float64, len(s.terms)), 0
	for i, t := range s.terms {
		floats.Add(variances, t.variances())
		errors[i], drawn = t.meanErrors(), max(drawn, len(t.samples))
	}
	relative := make([]float64, len(variances))
	s.shares, s.lags = s.shares[:0], s.lags[:0]
	for i, t := range s.terms {
		floats.Div(errors[i], variances)
		floats.Add(relative, errors[i])
		s.lags = append(s.lags, floats.Max(errors[i])*float64(t.sweeps*len(t.walkers)))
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
		v.isConverged = !s.spendSpare()
		return v
	}
	// Chains that remember a whole batch may remember far longer.
	var apart []bool
	var sweeps []int
	for i, t := range s.terms {
		apart, sweeps = append(apart, s.lags[i] > 0.75*float64(t.sweeps)/batchesPerChain), append(sweeps, t.sweeps)
	}
	// The largest of the weights' errors, here and in the step that led here.
	const largestError = 5
	// enough samples let the error alone pass the test, most of the time.
	const enough = 1000
	if s.precision.Step < largestError/math.Sqrt(s.precision.EffectiveSamples) {
		s.sampleMore(min(4, max(1.5, enough/s.precision.EffectiveSamples)))
	} else if !isNearing && s.Method == Newton {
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

// spendSpare raises the effort to what is too cheap to save, and reports whether it did.
func (s *sampling) spendSpare() (raised bool) {
	work := 0.0
	for _, t := range s.terms {
		work += t.sweepWork()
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
		roots[i] = math.Sqrt(s.shares[i] * float64(t.sweeps) / t.sweepWork())
		total += roots[i] * t.sweepWork()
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

// strengthen moves chains that mix too slowly on to the next method. It returns an
// outOfReach if none is left to help.
func (s *sampling) strengthen(apart []bool) error {
	for i, t := range s.terms {
		t.method = max(t.method, t.sampler.Suited(s.Sampler))
		isSlow := s.lags[i] > slowMixing
		if isSlow && apart[i] && t.sampler.IsLarge() || t.sweeps > maxSweeps {
			return outOfReach("the chains do not mix")
		}
		if isSlow && s.Sampler == chains.Automatic {
			t.method = t.sampler.Stronger(t.method)
		}
		for _, w := range t.walkers {
			w.SetMethod(t.method)
		}
	}
	return nil
}
