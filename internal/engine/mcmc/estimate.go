package mcmc

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/parallel"
)

// Request says what to estimate beside the probability of each atom.
type Request struct {
	// Wanted marks the atoms that must be precise. Nil marks all.
	Wanted []bool
	// Events are tests of a state, whose probabilities follow those of the atoms.
	Events []func(state []network.Truth) bool
	// LogZ asks for the logarithm of the total weight.
	LogZ bool
	// Instead, if not nil, is called once if the chains turn out slow, with the work that they
	// still need. If it reports that the answers were found another way, they stop.
	Instead func(work float64) bool
}

// Estimates is the result of sampling.
type Estimates struct {
	Probabilities, Errors []float64
	LogZ, LogZError       float64
	// Steps is the number of sweeps that each chain made after its burn-in.
	Steps int
	// Particles counts those that took the chains' place.
	Particles int
	Stop      Stop
	// Disputed counts the wanted answers on which the chains still differ by more than
	// chance, so that they may be further off than their errors say.
	Disputed int

	// spread adds up how far the chains differ on the atoms on which they disagree.
	spread float64
	// unwantedError is the largest error of the atoms that are not wanted.
	unwantedError float64
	// memory is the most sweeps that a chain takes to forget an atom.
	memory float64
}

const (
	// firstSteps is how long each chain runs before its precision is first judged.
	firstSteps = 128
	// Batches lengthen with the run, so that they outlast the chain's memory.
	minBatch       = 8
	batchesPerPast = 12
	// spareWork is spent even if the answers seem precise sooner: some hundredths of a
	// second, in which rare states get a chance to show.
	spareWork     = 2e7
	maxSpareSteps = 1 << 14
	// maxWork ends a run that would never be precise, after about 30 CPU seconds.
	maxWork = 1.5e10
	// leastShare leaves each of many networks enough to be worth its start.
	leastShare = 0.01
	// slowWork is a second or two, which is what another method takes to show its worth.
	slowWork = 1e9
	// stuckWork is when chains that come no closer are taken to be stuck for good.
	stuckWork = 1e9
	// cheapLadder is the Size up to which tempering takes under a second, and is always used.
	cheapLadder = 1 << 13
	// unwantedSlack is how many times the precision other atoms' errors may be.
	unwantedSlack = 2
	// LogZSlack is how many times the precision the error of log Z may be.
	LogZSlack = 10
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
	events []func(state []network.Truth) bool
	// Over all batches, these add up each atom's sum, its square, and its product with the
	// batch's length. So long batches, which outlast the chain's memory, weigh the most.
	totals, squares, products []float64
	squaredLengths            float64
	batch                     []float64
	steps                     int
}

func newTracker(w *Walker, events []func(state []network.Truth) bool) *tracker {
	if w.ladder != nil {
		w.ladder.reset()
		w.ladder.Apply(w.chain)
	}
	n := len(w.State()) + len(events)
	return &tracker{
		Walker: w, events: events, batch: make([]float64, n),
		totals: make([]float64, n), squares: make([]float64, n), products: make([]float64, n),
	}
}

// runTo samples until it has some number of steps or ctx ends, and makes one at least.
func (t *tracker) runTo(ctx context.Context, steps int) {
	ofEvents := t.batch[len(t.State()):]
	for t.steps < steps && (t.steps == 0 || ctx.Err() == nil) {
		length, done := min(max(minBatch, t.steps/batchesPerPast), steps-t.steps), 0
		for ; done == 0 || done < length && ctx.Err() == nil; done++ {
			t.Step(t.batch)
			for i, holds := range t.events {
				ofEvents[i] += float64(network.TruthOf(holds(t.State())))
			}
		}
		for atom, sum := range t.batch {
			t.totals[atom] += sum
			t.squares[atom] += sum * sum
			t.products[atom] += sum * float64(done)
		}
		clear(t.batch)
		t.steps += done
		t.squaredLengths += float64(done) * float64(done)
	}
}

// estimator runs an ensemble in rounds of growing length.
type estimator struct {
	*Ensemble
	Request
	Estimates
	trackers []*tracker
	// stepWork is the work of one step of all chains, in the last round.
	stepWork float64
}

// Estimate samples until the chains agree and the wanted answers are precise, or until
// a limit. If ctx ends, it returns what it has.
func (e *Ensemble) Estimate(ctx context.Context, r Request) *Estimates {
	isCheap := e.options.Method == Automatic && float64(e.target.Size()) <= cheapLadder*e.options.Share
	if (isCheap || r.LogZ) && e.Method() != Tempering {
		e.temper(ctx)
	}
	s := &estimator{Ensemble: e, Request: r}
	s.restart()
	s.Stop = s.run(ctx)
	return &s.Estimates
}

// restart makes all steps so far a part of the burn-in.
func (s *estimator) restart() {
	s.trackers = s.trackers[:0]
	for _, w := range s.Walkers {
		s.trackers = append(s.trackers, newTracker(w, s.Events))
	}
}

func (s *estimator) run(ctx context.Context) Stop {
	o := &s.options
	steps, spread, doubts := s.firstSteps(), math.Inf(1), 0
	for {
		left, limit := s.stepsLeft()
		steps = min(steps, s.trackers[0].steps+max(1, left))
		s.round(ctx, steps)
		precision := cmp.Or(o.Precision, DefaultPrecision)
		shortfall := s.summarise() / precision
		left, _ = s.stepsLeft()
		spare := min(maxSpareSteps, int(spareWork*o.Share/s.stepWork))
		if s.unwantedError > unwantedSlack*precision && s.Work() < stuckWork*o.Share {
			// A wanted atom can seem precise while the chains are slow to visit the modes
			// that would change it. Other atoms show that.
			spare = max(spare, 2*steps)
		}
		isOver := left <= 0 || ctx.Err() != nil
		switch {
		case shortfall <= 1 && s.Disputed == 0 && (steps >= max(spare, o.MinSteps) || isOver) && s.trackers[0].steps >= minBatch:
			return Precise
		case ctx.Err() != nil:
			return Cancelled
		case left <= 0:
			return limit
		}
		needed := min(1.1*shortfall*shortfall*float64(steps), math.MaxInt32)
		if s.yields((needed - float64(steps)) * s.stepWork) {
			return WorkLimit
		}
		o.Log.Step("sampling", steps, max(steps, int(min(needed, float64(steps+left)))))
		if s.Disputed == 0 && needed <= float64(steps+left) || left < steps {
			steps = max(spare, min(max(int(needed), steps+steps/4), 4*steps))
			continue
		}
		// Slow forgetting of the start is the cheapest cause to cure, so it is tried first.
		doubts++
		switch {
		case doubts == 1 && s.Disputed > 0:
			s.restart()
		case o.MaxSteps == 0 && s.Strengthen(ctx):
			s.restart()
			steps, spread = s.firstSteps(), math.Inf(1)
		case s.Disputed > 0 && s.Method() != Tempering && o.MaxSteps == 0 && s.Work() > stuckWork*o.Share && s.spread > spread/math.Sqrt2:
			return Stuck
		default:
			steps, spread = 2*steps, s.spread
		}
	}
}

// yields gives Instead its turn, once the chains need much work, or have disagreed for some.
func (s *estimator) yields(needed float64) bool {
	limit := maxWork * max(s.options.Share, leastShare)
	if s.Disputed > 0 && s.Work() > slowWork/4 {
		needed = limit
	}
	if s.Instead == nil || needed < slowWork {
		return false
	}
	instead := s.Instead
	s.Instead = nil
	return instead(min(needed, limit))
}

func (s *estimator) firstSteps() int {
	if s.Method() == Tempering {
		return max(firstSteps*s.Stride(), s.options.MinSteps)
	}
	return max(firstSteps, s.options.MinSteps)
}

// stepsLeft returns how many more steps each chain may make, and the limit that says so.
func (s *estimator) stepsLeft() (int, Stop) {
	o := &s.options
	if o.MaxSteps > 0 {
		sweepsPerStep := 1
		if s.Method() == MCSAT && o.Method == MCSAT {
			sweepsPerStep = s.Stride()
		}
		return min(o.MaxSteps, math.MaxInt32)*sweepsPerStep - s.Steps, StepLimit
	}
	affordable := (maxWork*max(o.Share, leastShare) - s.Work()) / max(1, s.stepWork)
	return max(int(affordable), s.firstSteps()-s.trackers[0].steps), WorkLimit
}

func (s *estimator) round(ctx context.Context, steps int) {
	before, work := s.trackers[0].steps, s.Work()
	// Chains take turns in short stretches, so that all have run if ctx ends.
	const stretchWork = 1e8
	for reached := before; reached < steps && (reached == 0 || ctx.Err() == nil); {
		stretch := max(minBatch, reached/batchesPerPast, int(stretchWork/max(s.stepWork, float64(s.target.Size()))))
		reached = min(steps, reached+stretch)
		parallel.Each(len(s.trackers), func(_, i int) { s.trackers[i].runTo(ctx, reached) })
	}
	done := s.trackers[0].steps - before
	s.Steps += done
	s.stepWork = (s.Work() - work) / float64(max(1, done))
}

// summarise pools the chains, and judges their precision by batch means (Geyer 1992)
// and their agreement by the spread between them (Gelman and Rubin 1992). It returns
// the largest error of a wanted answer.
func (s *estimator) summarise() float64 {
	n := len(s.trackers[0].totals)
	s.Probabilities, s.Errors = make([]float64, n), make([]float64, n)
	steps, freedom := 0.0, 0.0
	for _, t := range s.trackers {
		steps += float64(t.steps)
		freedom += float64(t.steps) - t.squaredLengths/float64(t.steps)
	}
	isWanted := func(atom int) bool { return atom >= s.target.Net.Atoms() || s.Wanted == nil || s.Wanted[atom] }
	withins, betweens := make([]float64, n), make([]float64, n)
	s.spread, s.Disputed = 0, 0
	for atom := range n {
		mean := 0.0
		for _, t := range s.trackers {
			mean += t.totals[atom] / steps
		}
		within, between, low, high := 0.0, 0.0, 1.0, 0.0
		for _, t := range s.trackers {
			own := t.totals[atom] / float64(t.steps)
			within += max(0, t.squares[atom]-2*own*t.products[atom]+own*own*t.squaredLengths) / max(1, freedom)
			between += float64(t.steps) * (own - mean) * (own - mean) / float64(len(s.trackers)-1)
			low, high = min(low, own), max(high, own)
		}
		if freedom == 0 {
			within = between
		}
		if isWanted(atom) && between > disagreementRatio*within && high-low > disagreementGap {
			s.spread += high - low
			s.Disputed++
		}
		s.Probabilities[atom], withins[atom], betweens[atom] = min(1, mean), within, between
	}
	// Batches that are too short understate the variance; the chains' spread shows by how much.
	inflation := 1.0
	if allWithin := stat.Mean(withins, nil); allWithin > 0 {
		inflation = max(1, min(disagreementRatio, stat.Mean(betweens, nil)/allWithin))
	}
	largest := 0.0
	s.memory, s.unwantedError = 1, 0
	for atom, p := range s.Probabilities {
		variance := max(inflation*withins[atom], betweens[atom]/luckyRatio)
		if betweens[atom] > disagreementRatio*withins[atom] {
			variance = betweens[atom]
		}
		// A state that no step saw may still have about the chance of one step.
		s.Errors[atom] = min(0.5, max(math.Sqrt(variance/steps), 1/(steps+1)))
		if isWanted(atom) {
			largest = max(largest, s.Errors[atom])
			s.memory = max(s.memory, variance/max(p*(1-p), disagreementGap))
		} else {
			s.unwantedError = max(s.unwantedError, s.Errors[atom])
		}
	}
	if s.Request.LogZ {
		s.summariseLogZ()
		largest = max(largest, s.LogZError/LogZSlack)
	}
	return largest
}

func (s *estimator) summariseLogZ() {
	var logZs []float64
	for _, w := range s.Walkers {
		logZs = append(logZs, w.ladder.logZ())
	}
	mean, deviation := stat.MeanStdDev(logZs, nil)
	// A few chains can agree by luck, so only half of them count.
	deviation /= math.Sqrt(float64(len(logZs)) / 2)
	s.Estimates.LogZ, s.LogZError = mean, max(deviation, 1/float64(s.Steps))
}

// Draw returns states from each chain in turn, so far apart that the estimates show
// them to be nearly independent. If ctx ends, the rest follow each other closely.
func (e *Ensemble) Draw(ctx context.Context, count int, estimates *Estimates) [][]network.Truth {
	const memories = 3
	apart := int(min(memories*estimates.memory, float64(estimates.Steps)))
	states := make([][]network.Truth, count)
	parallel.Each(len(e.Walkers), func(_, chain int) {
		for i := chain; i < count; i += len(e.Walkers) {
			for step := 0; step < apart && ctx.Err() == nil; step++ {
				e.Walkers[chain].Step(nil)
			}
			states[i] = slices.Clone(e.Walkers[chain].State())
		}
	})
	return states
}
