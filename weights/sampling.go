package weights

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/athanor/athanor/inference"
	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/internal/parallel"
)

// sampling decides how much to sample: little while the optimum is far, and near
// it as much as it takes to tell.
type sampling struct {
	*learner
	objective *objective
	terms     []*sampledTerm
	// sweeps is how many each chain makes in an evaluation.
	sweeps    int
	effort    effort
	precision Precision
	// stored is the size of the last samples, in counts for each sample of a chain.
	stored float64
}

const (
	firstSamples = 128
	// A network so small that this many visits to atoms take more sweeps than
	// convergence needs gets them in the last evaluation, for a closer answer.
	spareWork      = 3e7
	maxSpareSweeps = 1 << 14
	// Past these, sweeps are thinned.
	maxStoredSamples = 1 << 13
	maxStoredCounts  = 2e7
	// maxWork is the most visits to atoms in one evaluation: some minutes.
	maxWork   = 3e10
	maxSweeps = 1 << 20
)

func (l *learner) newSampling(o *objective, x []float64) *sampling {
	s := &sampling{learner: l, objective: o, terms: o.sampled(), sweeps: cmp.Or(l.Samples, firstSamples) / l.chains()}
	s.sweeps = max(s.sweeps, 2*batchesPerChain)
	parallel.Each(len(s.terms), func(_, i int) {
		if s.terms[i].sampler == nil {
			s.terms[i].begin(x, &l.Options, l.streams+i)
		}
	})
	l.streams += len(s.terms)
	return s
}

var debugStart = time.Now()

func (s *sampling) draw(ctx context.Context, x []float64) {
	room := min(maxStoredSamples, int(maxStoredCounts/max(1, s.stored)))
	e := effort{burnIn: s.sweeps/8 + batchesPerChain, thinning: 1 + (s.sweeps-1)/max(room, batchesPerChain)}
	e.samples = batchesPerChain * max(1, s.sweeps/e.thinning/batchesPerChain)
	draw(ctx, s.terms, x, e)
	s.effort, s.stored = e, 0
	for _, t := range s.terms {
		for _, sample := range t.samples {
			s.stored += float64(sample.Len()) / float64(e.samples)
		}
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

// sweepWork is the cost of one sweep of every chain.
func (s *sampling) sweepWork() float64 {
	work := 0
	for _, t := range s.terms {
		work += len(t.walkers) * t.walkers[0].StepWork()
	}
	return float64(work)
}

func (s *sampling) exhausted() bool {
	return s.sweeps > maxSweeps || float64(s.sweeps)*s.sweepWork() > maxWork
}

// noise returns by how much sampling can misjudge the gain of a step with some curvature.
func (s *sampling) noise(bend float64) float64 {
	const deviations = 3
	return deviations * math.Sqrt(bend/s.precision.EffectiveSamples)
}

// effectiveSamples compares, for each variable, the variance of its count with
// the squared error of its mean.
func (s *sampling) effectiveSamples() float64 {
	variances, errors := make([]float64, s.objective.size), make([]float64, s.objective.size)
	for _, t := range s.terms {
		floats.Add(variances, t.variances())
		floats.Add(errors, t.meanErrors())
	}
	drawn := float64(len(s.terms[0].samples))
	var sizes []float64
	for v, variance := range variances {
		// A count that varies far less than the prior pulls has no say in the result.
		sizes = append(sizes, min(drawn, (variance+s.objective.precision)/errors[v]))
	}
	slices.Sort(sizes)
	return max(1, stat.Quantile(0.05, stat.Empirical, sizes, nil))
}

// measure returns the Newton step of the last samples, and notes their precision.
func (s *sampling) measure(gradient []float64) []float64 {
	solver := minimize.NewSolver(s.objective, len(gradient), nil)
	newton := solver.Solve(gradient, newtonAccuracy)
	steps, _ := solver.Variances()
	for v, variance := range steps {
		steps[v] = math.Abs(newton[v]) / math.Sqrt(variance)
	}
	slices.Sort(steps)
	s.precision = Precision{Step: stat.Quantile(0.99, stat.Empirical, steps, nil), EffectiveSamples: s.effectiveSamples()}
	return newton
}

// assess returns the Newton step and whether it is the last, and sets the effort
// of the next evaluation.
func (s *sampling) assess(gradient []float64) (newton []float64, converged bool) {
	newton = s.measure(gradient)
	if os.Getenv("DEBUG") != "" {
		fmt.Fprintf(os.Stderr, "%.2fs n=%d sweeps=%d %+v maxstep=%.3g decrement=%.3g stored=%.0f %v\n", time.Since(debugStart).Seconds(), len(newton), s.sweeps, s.precision, floats.Norm(newton, math.Inf(1)), floats.Dot(newton, gradient), s.stored, s.terms[0].method)
	}
	spare := int(min(spareWork/s.sweepWork(), maxSpareSweeps))
	if s.precision.Converged() {
		converged = s.sweeps >= spare
		s.sweeps = max(s.sweeps, spare)
		return newton, converged
	}
	// The largest of the weights' errors, here and in the step that led here.
	const largestError = 5
	if noise := largestError / math.Sqrt(s.precision.EffectiveSamples); s.precision.Step < noise {
		s.strengthen()
		// Enough for the error alone to pass the test, most of the time.
		const enough = 1600
		s.sweeps = int(float64(s.sweeps) * min(4, max(1.25, enough/s.precision.EffectiveSamples)))
	}
	return newton, false
}

// slowMixing is the number of sweeps for each effective sample at which stronger
// moves are likely to pay.
const slowMixing = 200

// strengthen moves chains that mix too slowly on to the next method.
func (s *sampling) strengthen() {
	if s.Sampler != inference.Automatic {
		return
	}
	for _, t := range s.terms {
		method := max(t.method, t.sampler.Suited(s.Sampler))
		variances, errors := t.variances(), t.meanErrors()
		for v, variance := range variances {
			if float64(s.sweeps*len(t.walkers))*errors[v] > slowMixing*(variance+s.objective.precision) {
				method = min(t.method+1, inference.Tempering)
			}
		}
		t.method = method
		for _, w := range t.walkers {
			w.SetMethod(method)
		}
	}
}
