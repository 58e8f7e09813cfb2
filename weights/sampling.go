package weights

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/athanor/athanor/internal/engine/chains"
	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/internal/parallel"
)

// sampling decides how much to sample: little while the optimum is far, and near
// it as much as it takes to tell.
type sampling struct {
	*learner
	objective *objective
	terms     []*sampledTerm
	solver    *minimize.Solver
	precision Precision
	// shares holds each term's part in the squared error of the last gradient, and
	// lags the most sweeps that it takes for an effective sample of some count.
	shares, lags []float64
	// decrement is the last Newton step's squared length in posterior deviations.
	decrement float64
	// isStuck says that the chains disagreed and will now run longer or move
	// differently, so that no step should rest on their last samples.
	isStuck bool
	// restarts is nil while the chains run unbroken.
	restarts   *restarts
	hasResumed bool
}

const (
	firstSamples = 128
	// trialStep, in posterior deviations, is close enough to rank priors.
	trialStep = 0.5
	// A network so small that this many visits to atoms are more sweeps than
	// convergence needs gets them in the last evaluation, for a closer answer.
	spareWork      = 3e7
	maxSpareSweeps = 1 << 14
	// maxWork is the most visits to atoms in one evaluation: some minutes.
	maxWork   = 2e11
	maxSweeps = 1 << 20
)

func (l *learner) newSampling(o *objective, x []float64, onBegin func(*sampledTerm)) *sampling {
	s := &sampling{learner: l, objective: o, terms: o.sampled(), decrement: math.Inf(1)}
	parallel.Each(len(s.terms), func(_, i int) {
		t := s.terms[i]
		if t.sampler == nil {
			t.begin(x, &l.Options, l.streams+i)
			onBegin(t)
		}
		// A covariance from fewer samples than it has rows is singular.
		samples := cmp.Or(l.Samples, max(firstSamples, min(o.size, minimize.DenseLimit)))
		t.sweeps = max(samples/l.chains(), 2*batchesPerChain)
	})
	if slices.ContainsFunc(s.terms, func(t *sampledTerm) bool { return t.restartEvery > 0 }) {
		s.beginRestarts()
	}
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

func (s *sampling) exhausted() bool {
	work := 0.0
	for _, t := range s.terms {
		if work += float64(t.sweeps) * t.sweepWork(); t.sweeps > maxSweeps {
			return true
		}
	}
	return work > maxWork
}

// noise returns by how much sampling can misjudge the gain of a step with some curvature.
func (s *sampling) noise(bend float64) float64 {
	const deviations = 3
	return deviations * math.Sqrt(bend/s.precision.EffectiveSamples)
}

// measure returns the Newton step of the last samples, and notes their precision.
func (s *sampling) measure(ctx context.Context, gradient []float64) []float64 {
	s.solver = minimize.NewSolver(s.curvature(), len(gradient))
	var newton, steps []float64
	posterior := s.posterior()
	var solving sync.WaitGroup
	solving.Go(func() { newton = s.solve(ctx, gradient) })
	steps = posterior.Variances()
	solving.Wait()
	for v, variance := range steps {
		steps[v] = math.Abs(newton[v]) / math.Sqrt(variance)
	}
	s.precision.Step, s.precision.EffectiveSamples = quantile(0.99, steps), s.measureErrors()
	return newton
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

// assess returns the Newton step and whether it is the last, and sets the effort
// of the next evaluation.
func (s *sampling) assess(ctx context.Context, gradient []float64) (newton []float64, converged bool) {
	newton = s.measure(ctx, gradient)
	before := s.decrement
	s.decrement = floats.Dot(newton, gradient)
	isNearing := s.decrement < 0.7*before
	s.isStuck = false
	if s.restarts != nil && !s.hasResumed && s.runsForget() {
		s.resume(ctx)
		return newton, false
	}
	if s.precision.Converged() || s.isTrial && s.precision.Step < trialStep {
		return newton, !s.spendSpare()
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
	} else if !isNearing && (s.Method == Newton || s.modes() != nil) {
		s.sampleMore(1.25)
	}
	for i, t := range s.terms {
		// While steps still help, they may leave the weights at which chains are slow.
		if t.restartEvery == 0 && s.lags[i] <= slowMixing && apart[i] && !isNearing {
			t.sweeps, s.isStuck = max(t.sweeps, 4*sweeps[i]), true
		}
	}
	s.strengthen(apart)
	return newton, false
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

// strengthen moves chains that mix too slowly on to the next method. For a large
// component there is none, so if its chains stay apart, restarts begin.
func (s *sampling) strengthen(apart []bool) {
	for i, t := range s.terms {
		t.method = max(t.method, t.sampler.Suited(s.Sampler))
		switch {
		case s.lags[i] <= slowMixing:
		case t.sampler.IsLarge():
			if apart[i] && s.restarts == nil {
				s.beginRestarts()
			}
		case s.Sampler == chains.Automatic:
			t.method = t.sampler.Stronger(t.method)
		}
	}
	for _, t := range s.terms {
		if t.restartEvery > 0 && s.Sampler == chains.Automatic {
			// Jumps would make the runs take several times as long to converge.
			t.method = t.sampler.Cheapest()
		}
		for _, w := range t.walkers {
			w.SetMethod(t.method)
		}
	}
}
