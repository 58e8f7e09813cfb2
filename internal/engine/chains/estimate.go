package chains

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/random"
)

const (
	// firstSteps is how long each chain runs before its precision is first judged.
	firstSteps = 128
	// Batches lengthen with the run, so that they outlast the chain's memory.
	minBatch       = 8
	batchesPerPast = 16
	// spareWork is spent on a whole network even if it seems precise enough
	// sooner: a few milliseconds, in which rare modes get a chance to show.
	spareWork = 1 << 22
	// MaxSpareSteps bounds the sweeps that spare work buys.
	MaxSpareSteps = 1 << 14
	// hopelessSteps is when the chains of a large component, if they still
	// disagree, are taken to be stuck for good.
	hopelessSteps = 2048
	// maxWork and maxSweeps end a component that would never settle, after a few minutes.
	maxWork   = 2e10
	maxSweeps = 1 << 20
)

// Chains disagree if their means differ far more than their batches would
// suggest, and by enough to matter.
const (
	disagreementRatio = 25
	disagreementGap   = 0.04
	// luckyRatio is how far the spread of a few chains' means can exceed its
	// expectation, in one atom of a million, by chance.
	luckyRatio = 10
)

// tracker is a walker with the batch means of its atoms' probabilities.
type tracker struct {
	*Walker
	// squares adds each batch's squared sum over its length.
	batch, totals, squares []float64
	steps, batches         int
}

func (t *tracker) reset() {
	clear(t.totals)
	clear(t.squares)
	t.steps, t.batches = 0, 0
}

// runTo samples until it has some number of steps or is told to stop, and always
// for at least one batch.
func (t *tracker) runTo(steps int, stop func() bool) {
	for t.steps < steps && (t.batches == 0 || !stop()) {
		length := min(max(minBatch, t.steps/batchesPerPast), steps-t.steps)
		for range length {
			t.Step(t.batch)
		}
		for atom, sum := range t.batch {
			t.totals[atom] += sum
			t.squares[atom] += sum * sum / float64(length)
		}
		clear(t.batch)
		t.steps, t.batches = t.steps+length, t.batches+1
	}
}

// Sample runs chains from scattered states until they are precise and agree. The
// share is the component's part of the whole network.
func (out *Outcome) Sample(ctx context.Context, n *network.Network, costs network.Costs, o *Options, job int, share float64) error {
	sampler := NewSampler(n, costs)
	out.Method, out.Errors = sampler.Suited(o.Method), make([]float64, n.Atoms())
	stop := func() bool { return ctx.Err() != nil || o.PastDeadline() }
	trackers := make([]*tracker, max(2, cmp.Or(o.Chains, DefaultChains)))
	err := parallel.Try(ctx, len(trackers), func(_, i int) error {
		r := random.New(o.Seed, job)
		t := &tracker{Walker: sampler.NewWalker(out.Method, RandomState(n, &r, 0), o.Seed, job*len(trackers)+i)}
		t.batch, t.totals, t.squares = make([]float64, n.Atoms()), make([]float64, n.Atoms()), make([]float64, n.Atoms())
		trackers[i] = t
		return t.Scatter(i, cmp.Or(o.BurnIn, DefaultBurnIn), stop)
	})
	if err != nil {
		return err
	}

	precision, work, restarted := cmp.Or(o.Precision, DefaultPrecision), 0.0, false
	stepWork := func() float64 { return float64(len(trackers) * trackers[0].StepWork()) }
	steps := max(firstSteps, o.MinSteps, min(MaxSpareSteps, int(share*spareWork/stepWork())))
	for {
		done, left := trackers[0].steps, min(o.MaxSteps, math.MaxInt32)*trackers[0].sweepsPerStep()-out.Steps
		if o.MaxSteps <= 0 {
			left = max(min(maxSweeps-out.Steps, int((maxWork-work)/stepWork())), firstSteps-done, o.MinSteps-done)
		}
		left = max(left, 1)
		last := steps-done >= left
		steps = min(steps, done+left)
		parallel.Each(len(trackers), func(_, i int) { trackers[i].runTo(steps, stop) })
		work += float64(steps-done) * stepWork()
		out.Steps += trackers[0].steps - done

		out.summarise(trackers)
		ratio := slices.Max(out.Errors) / precision
		if last || stop() || ratio <= 1 && !out.Unsettled {
			return ctx.Err()
		}
		needed := int(min(1.05*ratio*ratio*float64(steps), math.MaxInt32))
		if share > 0.5 {
			o.Log.Step("sampling", steps, max(steps, needed))
		}
		stronger := o.Method == Automatic && sampler.Stronger(out.Method) != out.Method
		if out.Unsettled && restarted && !stronger && sampler.IsLarge() && steps >= hopelessSteps {
			return nil
		}
		if out.Unsettled && (!restarted || stronger) && left-(steps-done) >= steps {
			// What went before now counts as burn-in. Slow forgetting of the start
			// is tried first, as it is the cheapest cause to cure.
			if restarted {
				out.Method = sampler.Stronger(out.Method)
			}
			for _, t := range trackers {
				t.reset()
				t.SetMethod(out.Method)
			}
			restarted = true
			continue
		}
		steps = min(max(needed, steps+steps/8), 4*steps)
	}
}

// summarise pools the chains, and judges their precision by batch means (Geyer
// 1992) and their agreement by the spread between them (Gelman and Rubin 1992).
func (out *Outcome) summarise(trackers []*tracker) {
	steps, freedom := 0.0, 0.0
	for _, t := range trackers {
		steps, freedom = steps+float64(t.steps), freedom+float64(t.batches-1)
	}
	betweens := make([]float64, len(out.Errors))
	allWithin, allBetween := 0.0, 0.0
	out.Unsettled = false
	for atom := range out.Errors {
		mean := 0.0
		for _, t := range trackers {
			mean += t.totals[atom] / steps
		}
		within, between, low, high := 0.0, 0.0, 1.0, 0.0
		for _, t := range trackers {
			own := t.totals[atom] / float64(t.steps)
			within += max(0, t.squares[atom]-own*t.totals[atom]) / max(1, freedom)
			between += float64(t.steps) * (own - mean) * (own - mean) / float64(len(trackers)-1)
			low, high = min(low, own), max(high, own)
		}
		if freedom == 0 {
			within = between
		}
		out.Unsettled = out.Unsettled || between > disagreementRatio*within && high-low > disagreementGap
		out.Probabilities[atom], out.Errors[atom], betweens[atom] = mean, within, between
		allWithin, allBetween = allWithin+within, allBetween+between
	}
	// Batches that are too short understate the variance; the chains' spread shows by how much.
	inflation := 1.0
	if allWithin > 0 {
		inflation = max(1, allBetween/allWithin)
	}
	for atom, within := range out.Errors {
		out.Errors[atom] = math.Sqrt(max(inflation*within, betweens[atom]/luckyRatio) / steps)
	}
}

// Outcome is what became of one component.
type Outcome struct {
	Probabilities, Errors []float64
	Method                Method
	Steps                 int
	Unsettled             bool
}
