package weights

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/chains"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
)

// sampledTerm estimates the expected counts of some components, and their
// covariance, from chains that stay alive between evaluations.
type sampledTerm struct {
	*design
	net  *network.Network
	size int
	// sign is negative if the term sums over the missing values of the data.
	sign float64
	// start is where the chains begin: the data, as far as they are known.
	// Counts are measured from there, so that samples near it are sparse.
	start []network.Truth

	sampler *chains.Sampler
	method  chains.Method
	walkers []*chains.Walker
	saved   [][]network.Truth

	// sweeps is how many each chain makes in an evaluation.
	sweeps int
	// samples holds each chain's draws of the true counts, one chain after another.
	samples []sparse.Vector
	cuts    shards
	mean    []float64
}

func (t *sampledTerm) begin(x []float64, o *Options, stream int) {
	t.sampler = chains.NewSampler(t.net, t.at(x))
	t.method = t.sampler.Suited(o.Sampler)
	t.walkers = make([]*chains.Walker, o.chains())
	parallel.Each(len(t.walkers), func(_, i int) {
		t.walkers[i] = t.sampler.NewWalker(t.method, t.start, o.Seed, stream*len(t.walkers)+i)
		t.walkers[i].TrackDrift()
	})
}

// scatter sends every other chain far from the data. Chains that cannot leave the
// data would otherwise agree, and seem to have converged.
func (t *sampledTerm) scatter(ctx context.Context) {
	parallel.Each(len(t.walkers)/2, func(_, i int) {
		// A chain for which no other legal state is found stays at the data.
		_ = t.walkers[2*i+1].Scatter(2*i, chains.DefaultBurnIn, func() bool { return ctx.Err() != nil })
	})
}

// save notes the chains' states for restore, which undoes what a bad step did to them.
func (t *sampledTerm) save() {
	t.saved = t.saved[:0]
	for _, w := range t.walkers {
		t.saved = append(t.saved, slices.Clone(w.State()))
	}
}

func (t *sampledTerm) restore() {
	parallel.Each(len(t.walkers), func(_, i int) { t.walkers[i].MoveTo(t.saved[i]) })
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
	chains, countsPerSample := len(terms[0].walkers), 1.0
	for _, t := range terms {
		for _, sample := range t.samples {
			countsPerSample += float64(sample.Len()) / float64(len(t.samples))
		}
	}
	room := max(batchesPerChain, min(maxStoredSamples, int(maxStoredCounts/countsPerSample)/chains))
	thinnings := make([]int, len(terms))
	parallel.Each(len(terms), func(_, i int) {
		t := terms[i]
		t.sampler.SetCosts(t.at(x))
		thinnings[i] = 1 + (t.sweeps-1)/room
		perBatch := max(1, t.sweeps/thinnings[i]/batchesPerChain)
		t.samples = make([]sparse.Vector, chains*batchesPerChain*perBatch)
	})
	parallel.Each(len(terms)*chains, func(_, job int) {
		t := terms[job/chains]
		each := len(t.samples) / chains
		t.drawChain(ctx, job%chains, t.samples[job%chains*each:][:each], thinnings[job/chains])
	})
	for _, t := range terms {
		t.summarise()
	}
}

func (t *sampledTerm) drawChain(ctx context.Context, chain int, samples []sparse.Vector, thinning int) {
	w := t.walkers[chain]
	w.Refresh()
	advance := func(steps int) {
		for ; steps > 0 && ctx.Err() == nil; steps-- {
			w.Step(nil)
		}
	}
	// The weights have moved a little, so the first sweeps are discarded.
	advance(t.sweeps/batchesPerChain + batchesPerChain)
	falses, counts := make([]float64, t.tallies.Len()), make([]float64, t.size)
	for i := 0; i < len(samples) && ctx.Err() == nil; i++ {
		advance(thinning)
		w.Drift(falses)
		for tally, drift := range falses {
			if drift != 0 {
				t.tallies.Row(int32(tally)).AddTo(counts, -drift)
				falses[tally] = 0
			}
		}
		samples[i] = sparse.Drain(counts)
	}
}

func (t *sampledTerm) summarise() {
	t.cuts = shard(len(t.samples), func(i int) int { return 1 + t.samples[i].Len() })
	t.mean = make([]float64, t.size)
	t.each(t.mean, func(sample sparse.Vector, share float64, into []float64) { sample.AddTo(into, share) })
}

// each visits the samples with their share of the whole, and lets the visits add to dst.
func (t *sampledTerm) each(dst []float64, visit func(sample sparse.Vector, share float64, into []float64)) {
	t.cuts.sum(dst, func(_, from, to int, into []float64) {
		for _, sample := range t.samples[from:to] {
			visit(sample, 1/float64(len(t.samples)), into)
		}
	})
}

// add uses the samples that draw left.
func (t *sampledTerm) add(_, gradient []float64) float64 {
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
	eachBand(matrix, t.size, func(b band) {
		for _, sample := range t.samples {
			b.addOuter(sample, 1/float64(len(t.samples)))
		}
		b.addOuter(mean, -1)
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
	t.each(variances, func(sample sparse.Vector, share float64, into []float64) { addSquares(into, sample, share) })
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
	batches := batchesPerChain * len(t.walkers)
	squares, batch := make([]float64, t.size), make([]float64, t.size)
	for samples := range slices.Chunk(t.samples, len(t.samples)/batches) {
		floats.ScaleTo(batch, -1, t.mean)
		for _, sample := range samples {
			sample.AddTo(batch, 1/float64(len(samples)))
		}
		for v, deviation := range batch {
			squares[v] += deviation * deviation / float64(batches*(batches-1))
		}
	}
	return squares
}

// sweepWork is the cost of one sweep of every chain.
func (t *sampledTerm) sweepWork() float64 { return float64(len(t.walkers) * t.walkers[0].StepWork()) }
