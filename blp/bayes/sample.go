package bayes

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/internal/parallel"
)

const (
	// runs is the number of independent runs whose spread gives the standard error.
	runs = 32
	// By default a piece gets as many samples as defaultVisits of nodes allow,
	// within these bounds.
	defaultVisits                        = 1e8
	minDefaultSamples, maxDefaultSamples = 6400, 200_000
	// minWeighted is the effective sample below which weights give way to chains.
	minWeighted = 1000
	// minEffective is the effective sample below which no error can be trusted.
	minEffective = 100
)

// run holds the weighted sums of one independent run, divided by e^scale.
type run struct {
	scale, weight, squares float64
	// sums holds the weight of each state of each target. For a real one it holds
	// the sums of the distance from its centre, and of the square of that.
	sums []float64
	// best holds the piece's values in the heaviest sample.
	best []float64
}

// sampler estimates targets by likelihood weighting. Where the evidence is too
// unlikely for that, Markov chains take over from the heaviest samples.
type sampler struct {
	*inference
	piece, targets []NodeID
	// starts places each target among a run's sums.
	starts  []int
	centres []float64
	length  int
	runs    [runs]run
}

func (in *inference) sample(piece, targets []NodeID) error {
	s := &sampler{inference: in, piece: piece, targets: targets, starts: []int{0}, centres: make([]float64, len(targets))}
	samples := in.Samples
	if samples == 0 {
		samples = min(max(defaultVisits/len(piece), minDefaultSamples), maxDefaultSamples)
	}
	s.length = (samples + runs - 1) / runs
	first := in.newWorld(s.random(2 * runs))
	s.weigh(first)
	for i, v := range targets {
		s.starts = append(s.starts, s.starts[i]+max(2, len(in.Nodes[v].Pred.States)))
		s.centres[i] = first.values[v]
	}
	if err := parallel.Try(in.ctx, runs, func(_, i int) error { return s.weighted(i) }); err != nil {
		return err
	}
	starts := slices.DeleteFunc(slices.Clone(s.runs[:]), func(r run) bool { return r.best == nil })
	if len(starts) == 0 {
		return fmt.Errorf("none of %d samples fits the evidence, which is impossible or very unlikely: %s", samples, in.evidence(piece, -1))
	}
	if weight, squares := s.pool(); len(targets) == 0 || weight*weight/squares >= min(minWeighted, float64(samples)/2) {
		return s.estimate(false)
	}
	children := map[NodeID][]NodeID{}
	for _, v := range piece {
		in.Nodes[v].eachParent(func(parent NodeID) {
			if known := children[parent]; len(known) == 0 || known[len(known)-1] != v {
				children[parent] = append(known, v)
			}
		})
	}
	if err := parallel.Try(in.ctx, runs, func(_, i int) error { return s.chain(i, starts[i%len(starts)].best, children) }); err != nil {
		return err
	}
	return s.estimate(true)
}

func (s *sampler) random(stream int) *rand.Rand {
	return rand.New(rand.NewPCG(s.Seed, uint64(s.piece[0])<<8|uint64(stream)))
}

// weigh draws the unobserved nodes, and returns the logarithm of the likelihood.
func (s *sampler) weigh(w *world) float64 {
	logWeight := 0.0
	for _, v := range s.piece {
		if s.Nodes[v].Observed {
			logWeight += w.logDensity(v)
		} else {
			w.draw(v)
		}
	}
	return logWeight
}

func (s *sampler) newRun(i int, scale float64) *run {
	s.runs[i] = run{scale: scale, sums: make([]float64, s.starts[len(s.targets)])}
	return &s.runs[i]
}

func (r *run) rescale(scale float64) {
	shrink := math.Exp(r.scale - scale)
	floats.Scale(shrink, r.sums)
	r.scale, r.weight, r.squares = scale, r.weight*shrink, r.squares*shrink*shrink
}

func (s *sampler) record(r *run, w *world, weight float64) {
	r.weight, r.squares = r.weight+weight, r.squares+weight*weight
	for i, v := range s.targets {
		if sums := r.sums[s.starts[i]:]; s.Nodes[v].Pred.Kind == blp.Real {
			x := w.values[v] - s.centres[i]
			sums[0], sums[1] = sums[0]+weight*x, sums[1]+weight*x*x
		} else {
			sums[int(w.values[v])] += weight
		}
	}
}

func (s *sampler) weighted(i int) error {
	r, w := s.newRun(i, -math.MaxFloat64), s.newWorld(s.random(i))
	for n := 0; n < s.length && s.ctx.Err() == nil; n++ {
		logWeight := s.weigh(w)
		if logWeight > r.scale {
			r.rescale(logWeight)
			r.best = r.best[:0]
			for _, v := range s.piece {
				r.best = append(r.best, w.values[v])
			}
		}
		s.record(r, w, math.Exp(logWeight-r.scale))
	}
	return s.ctx.Err()
}

func (s *sampler) chain(i int, start []float64, children map[NodeID][]NodeID) error {
	r, w := s.newRun(i, 0), s.newWorld(s.random(runs+i))
	for j, v := range s.piece {
		w.values[v] = start[j]
	}
	burnIn := s.length / 4
	for n := -burnIn; n < s.length && s.ctx.Err() == nil; n++ {
		for _, v := range s.piece {
			if !s.Nodes[v].Observed {
				w.resample(v, children[v])
			}
		}
		if n >= 0 {
			s.record(r, w, 1)
		}
	}
	return s.ctx.Err()
}

// pool brings the runs to one scale, and returns their totals.
func (s *sampler) pool() (weight, squares float64) {
	scale := math.Inf(-1)
	for _, r := range s.runs {
		scale = max(scale, r.scale)
	}
	for i := range s.runs {
		s.runs[i].rescale(scale)
		weight, squares = weight+s.runs[i].weight, squares+s.runs[i].squares
	}
	return weight, squares
}

// average returns the weighted mean of one of the sums, and its standard error.
func (s *sampler) average(sum int, weight float64) (mean, standardError float64) {
	for i := range s.runs {
		mean += s.runs[i].sums[sum] / weight
	}
	spread := 0.0
	for i := range s.runs {
		gap := s.runs[i].sums[sum] - mean*s.runs[i].weight
		spread += gap * gap
	}
	return mean, math.Sqrt(spread*runs/(runs-1)) / weight
}

func (s *sampler) estimate(fromChains bool) error {
	weight, squares := s.pool()
	for i, v := range s.targets {
		m, effective := s.wanted[v], math.Inf(1)
		note := func(variance, standardError float64) {
			if variance > 1e-12 {
				effective = min(effective, variance/(standardError*standardError))
			}
		}
		for state := range s.Nodes[v].Pred.States {
			p, standardError := s.average(s.starts[i]+state, weight)
			// A state that no sample had may still be as likely as one sample.
			m.P = append(m.P, min(p, 1))
			m.Errors = append(m.Errors, max(standardError, squares/(weight*weight)))
			note(p*(1-p), standardError)
		}
		if s.Nodes[v].Pred.Kind == blp.Real {
			shift, standardError := s.average(s.starts[i], weight)
			square, _ := s.average(s.starts[i]+1, weight)
			m.Mean, m.Variance, m.Errors = s.centres[i]+shift, max(0, square-shift*shift), []float64{standardError}
			note(m.Variance, standardError)
			if math.IsNaN(m.Variance) || math.IsInf(m.Variance, 0) {
				return s.outOfRange(v)
			}
		}
		if fromChains && effective < minEffective {
			return fmt.Errorf("sampling cannot estimate %s: its %d chains disagree after %d steps each; more samples may help", s.Atom(v), runs, s.length)
		}
	}
	return nil
}
