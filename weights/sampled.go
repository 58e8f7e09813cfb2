package weights

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/loglinear"
	"github.com/athanor/athanor/internal/engine/mcmc"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
)

// sampledTerm estimates the expected counts of some components, and their
// covariance, from chains that stay alive between evaluations.
type sampledTerm struct {
	*loglinear.Design
	net  *network.Network
	size int
	// sign is negative if the term sums over the missing values of the data.
	sign float64
	// start is the data, as far as they are known.
	// Counts are measured from there, so that samples near it are sparse.
	start []network.Truth

	ensemble *mcmc.Ensemble
	saved    [][]network.Truth

	// sweeps is how many each chain makes in an evaluation.
	sweeps int
	// samples holds each chain's draws of the true counts, one chain after another.
	samples []sample
	// draws counts them, where several with weights below 1 make one.
	draws int
	cuts  loglinear.Shards
	mean  []float64
	// sweepWork is what one sweep of every chain took in the last evaluation.
	sweepWork float64
	// hasSearched says that the modes were renewed for it.
	hasSearched bool
}

type sample struct {
	counts sparse.Vector
	weight float64
	batch  int
}

// begin starts the chains, in the mode of the data and in those that searches find. Chains
// that cannot leave the data would otherwise agree, and seem to have converged.
func (t *sampledTerm) begin(ctx context.Context, x []float64, o *Options, stream int, share float64) {
	// The start is legal, so there is no error.
	t.ensemble, _ = mcmc.NewEnsemble(ctx, t.net, t.At(x), mcmc.Options{
		Method: o.Sampler, Seed: o.Seed, Chains: o.chains(), Origin: t.start, Stream: stream, Share: share,
	})
}

// save notes the chains' states for restore, which undoes what a bad step did to them.
func (t *sampledTerm) save() {
	t.saved = t.saved[:0]
	for _, w := range t.ensemble.Walkers {
		t.saved = append(t.saved, slices.Clone(w.State()))
	}
}

func (t *sampledTerm) restore() {
	parallel.Each(len(t.ensemble.Walkers), func(_, i int) { t.ensemble.Walkers[i].MoveTo(t.saved[i]) })
}

// Past these, sweeps are thinned.
const (
	maxStoredSamples = 1 << 12
	maxStoredCounts  = 2e7
)

// draw samples all terms at x, with every chain as one job.
func draw(ctx context.Context, terms []*sampledTerm, x []float64) {
	if len(terms) == 0 {
		return
	}
	chains, countsPerSample := len(terms[0].ensemble.Walkers), 1.0
	for _, t := range terms {
		for _, sample := range t.samples {
			countsPerSample += float64(sample.counts.Len()) / float64(t.draws)
		}
	}
	room := max(batchesPerChain, min(maxStoredSamples, int(maxStoredCounts/countsPerSample)/chains))
	before := make([]float64, len(terms))
	parallel.Each(len(terms), func(_, i int) {
		t := terms[i]
		t.ensemble.SetCosts(t.At(x))
		// Modes move with the weights, so they are renewed whenever that costs less than the sweeps.
		t.hasSearched = t.ensemble.SearchWork() < t.sweepWork*float64(t.sweeps)
		if t.hasSearched {
			t.ensemble.SearchAgain(ctx)
		}
		before[i] = t.ensemble.Work()
	})
	drawn := make([][]sample, len(terms)*chains)
	parallel.Each(len(drawn), func(_, job int) { drawn[job] = terms[job/chains].drawChain(ctx, job%chains, room) })
	for i, t := range terms {
		_, perBatch := t.spacing(room)
		t.samples, t.draws = slices.Concat(drawn[i*chains:][:chains]...), chains*batchesPerChain*perBatch
		t.sweepWork = max(1, (t.ensemble.Work()-before[i])/float64(t.sweeps))
		t.summarise()
	}
}

// spacing returns the sweeps between a chain's draws, and the draws in a batch.
func (t *sampledTerm) spacing(room int) (thinning, perBatch int) {
	thinning = 1 + (t.sweeps-1)/room
	return thinning, max(1, t.sweeps/thinning/batchesPerChain)
}

func (t *sampledTerm) drawChain(ctx context.Context, chain, room int) (samples []sample) {
	w := t.ensemble.Walkers[chain]
	advance := func(steps int) {
		for ; steps > 0 && ctx.Err() == nil; steps-- {
			w.Step(nil)
		}
	}
	// The weights have moved a little, so the first sweeps are discarded.
	advance(t.sweeps/batchesPerChain + batchesPerChain)
	falses, counts := make([]float64, t.Tallies.Len()), make([]float64, t.size)
	thinning, perBatch := t.spacing(room)
	for i := 0; i < batchesPerChain*perBatch && ctx.Err() == nil; i++ {
		advance(thinning)
		w.Weigh(func(weight float64) {
			w.Drift(falses)
			for tally, drift := range falses {
				if drift != 0 {
					t.Tallies.Row(int32(tally)).AddTo(counts, -drift)
					falses[tally] = 0
				}
			}
			samples = append(samples, sample{sparse.Drain(counts), weight, chain*batchesPerChain + i/perBatch})
		})
	}
	return samples
}

func (t *sampledTerm) summarise() {
	t.cuts = loglinear.NewShards(len(t.samples), func(i int) int { return 1 + t.samples[i].counts.Len() })
	t.mean = make([]float64, t.size)
	t.each(t.mean, func(sample sparse.Vector, share float64, into []float64) { sample.AddTo(into, share) })
}

// each visits the samples with their share of the whole, and lets the visits add to dst.
func (t *sampledTerm) each(dst []float64, visit func(sample sparse.Vector, share float64, into []float64)) {
	t.cuts.Sum(dst, func(_, from, to int, into []float64) {
		for _, sample := range t.samples[from:to] {
			visit(sample.counts, sample.weight/float64(t.draws), into)
		}
	})
}

// Add uses the samples that draw left.
func (t *sampledTerm) Add(_, gradient []float64) float64 {
	floats.AddScaled(gradient, t.sign, t.mean)
	return 0
}

// The covariance of the missing values is left out, as in EM: subtracting an
// estimate of it could make the Hessian indefinite.

func (t *sampledTerm) AddHessian(matrix []float64) {
	if t.sign < 0 {
		return
	}
	var mean sparse.Vector
	for v, count := range t.mean {
		if count != 0 {
			mean.Append(int32(v), count)
		}
	}
	loglinear.EachBand(matrix, t.size, func(b loglinear.Band) {
		for _, sample := range t.samples {
			b.AddOuter(sample.counts, sample.weight/float64(t.draws))
		}
		b.AddOuter(mean, -1)
	})
}

func (t *sampledTerm) AddDiagonal(diagonal []float64) {
	if t.sign > 0 {
		floats.Add(diagonal, t.variances())
	}
}

func (t *sampledTerm) AddProduct(product, direction []float64) {
	if t.sign < 0 {
		return
	}
	mean := floats.Dot(t.mean, direction)
	t.each(product, func(sample sparse.Vector, share float64, into []float64) {
		sample.AddTo(into, share*(sample.Dot(direction)-mean))
	})
}

func (t *sampledTerm) variances() []float64 {
	variances := make([]float64, t.size)
	t.each(variances, func(sample sparse.Vector, share float64, into []float64) { loglinear.AddSquares(into, sample, share) })
	for v, mean := range t.mean {
		variances[v] = max(0, variances[v]-mean*mean)
	}
	return variances
}

// batchesPerChain leaves batches long enough to outlast a chain's memory.
const batchesPerChain = 8

// meanErrors returns the estimated squared error of each mean, from the spread of
// the means of batches. Chains that disagree widen that spread.
func (t *sampledTerm) meanErrors() []float64 {
	batches := batchesPerChain * len(t.ensemble.Walkers)
	squares, batch := make([]float64, t.size), make([]float64, t.size)
	rest := t.samples
	for number := range batches {
		floats.ScaleTo(batch, -1, t.mean)
		for ; len(rest) > 0 && rest[0].batch == number; rest = rest[1:] {
			rest[0].counts.AddTo(batch, rest[0].weight*float64(batches)/float64(t.draws))
		}
		for v, deviation := range batch {
			squares[v] += deviation * deviation / float64(batches*(batches-1))
		}
	}
	return squares
}

// excessAlong returns by how much log Z rises more, along some of a step, than the samples'
// mean and covariance foretell.
func (t *sampledTerm) excessAlong(step []float64) func(length float64) float64 {
	mean, variance := floats.Dot(t.mean, step), 0.0
	gains, logs := make([]float64, len(t.samples)), make([]float64, len(t.samples))
	for i, sample := range t.samples {
		gains[i] = sample.counts.Dot(step) - mean
		variance += sample.weight * gains[i] * gains[i] / float64(t.draws)
	}
	return func(length float64) float64 {
		for i, sample := range t.samples {
			logs[i] = math.Log(sample.weight/float64(t.draws)) + length*gains[i]
		}
		return floats.LogSumExp(logs) - length*length*variance/2
	}
}

// sampledTerms returns the terms whose gradient is an estimate.
func sampledTerms(o *loglinear.Objective) []*sampledTerm {
	var all []*sampledTerm
	for _, t := range o.Terms {
		if s, ok := t.(*sampledTerm); ok {
			all = append(all, s)
		}
	}
	return all
}
