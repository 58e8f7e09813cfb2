package passing

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/holdout"
	"github.com/athanor/athanor/internal/engine/messages"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/logic"
)

// A run of messages is short, and starts from the local rules. Weights can exploit that: ties
// so strong that one class would in the end take over the whole graph predict well for ten
// steps, and then fail in inference, which weighs all states. So the predictions must also
// hold in a long run, and outweigh the states in which one value has taken over.

const (
	// settlingRuns is how many more runs the messages get to settle.
	settlingRuns = 4
	// maxDrift is the share of the variables that may then differ. Small groups may stay
	// stuck, and samplers turn those.
	maxDrift = 0.1
	// weakening is the factor by which the collective weights are cut until that holds.
	weakening = 0.75
	// maxWeakenings leaves a twentieth of them. What is still unstable then is so by its fixed
	// and hard rules.
	maxWeakenings = 10
)

// stabilise weakens a stage's collective weights as far as needed, and fits the others again.
func (p *Trainer) stabilise(ctx context.Context, s *stage, shiftStdDev float64) {
	o, x := s.prediction, slices.Clone(s.X)
	isCollective := make([]bool, p.parameters)
	weaken := func() {
		for weight, shift := range p.shiftOf[:len(p.Hard)] {
			if shift >= 0 && p.IsCollective[weight] {
				mean := p.mean(int32(weight))
				x[shift], isCollective[shift] = weakening*(mean+x[shift])-mean, true
			}
		}
	}
	for cuts := range maxWeakenings {
		if o.drift(x) <= maxDrift || ctx.Err() != nil {
			s.X = x
			if cuts > 0 {
				p.Log.Notef("The rules that join targets keep %.0f%% of their fitted weights. With more, one value would take over.", 100*math.Pow(weakening, float64(cuts)))
			}
			return
		}
		weaken()
		o.frozen = isCollective
		x = o.minimize(x, shiftStdDev, holdout.AllFolds).X
	}
}

// drift returns the share of the variables that the likeliest settled messages predict
// otherwise than a short run does.
func (o *prediction) drift(x []float64) float64 {
	var sums [2]float64
	o.scores = holdout.AllFolds
	o.eachRun(x, o.steps, sums[:], func(r *run, s *messages.Scratch, into []float64) {
		if r.fold > 0 {
			return // the same graph with other labels
		}
		predicted := slices.Clone(r.graph.Probabilities(s))
		inputs := r.inputsAt(x)
		modes := []mode{r.settle(o.ctx, s, inputs)}
		for rank := range takeovers {
			modes = append(modes, r.takeOver(o.ctx, s, inputs, predicted, rank, o.steps))
		}
		into[0] = r.distance(predicted, likeliestMode(modes).probabilities)
		into[1] = float64(r.net.Variables())
	})
	return sums[0] / max(1, sums[1])
}

// settledChange is the mean move of a probability in one run, below which messages have settled.
const settledChange = 1e-5

// converge resumes a run until its probabilities stay put, and returns them.
func (r *run) converge(ctx context.Context, s *messages.Scratch, inputs []float64) []float64 {
	q := slices.Clone(r.graph.Probabilities(s))
	for range settlingRuns {
		r.graph.Resume(ctx, s, inputs)
		moved := floats.Distance(q, r.graph.Probabilities(s), 1)
		copy(q, r.graph.Probabilities(s))
		if moved <= settledChange*float64(len(q)) {
			break
		}
	}
	return q
}

// mode is where messages settle, and how likely that is.
type mode struct {
	probabilities []float64
	logWeight     float64
}

// takeovers is how many values of each target may take over: its likeliest, and its second.
const takeovers = 2

// settle returns the mode that a run which has just ended goes on to.
func (r *run) settle(ctx context.Context, s *messages.Scratch, inputs []float64) mode {
	return mode{r.converge(ctx, s, inputs), r.graph.LogWeight(s)}
}

// takeOver returns the mode that is reached from the values of some rank in a prediction.
func (r *run) takeOver(ctx context.Context, s *messages.Scratch, inputs, predicted []float64, rank, steps int) mode {
	r.graph.Run(ctx, s, r.takenOver(inputs, predicted, rank), steps)
	return r.settle(ctx, s, inputs)
}

func likeliestMode(modes []mode) mode {
	return slices.MaxFunc(modes, func(a, b mode) int { return cmp.Compare(a.logWeight, b.logWeight) })
}

// distance adds up each variable's largest difference between two sets of probabilities.
func (r *run) distance(a, b []float64) (total float64) {
	for v := range r.net.Variables() {
		from, to := r.net.AtomsOf(v)
		total += floats.Distance(a[from:to], b[from:to], math.Inf(1))
	}
	return total
}

// takenOver returns inputs that give every free variable of a target the same value: that of
// some rank in the predictions.
func (r *run) takenOver(inputs, predicted []float64, rank int) []float64 {
	type kind struct {
		target *logic.Predicate
		atoms  network.Atom
	}
	totals := map[kind][]float64{}
	for v, target := range r.targets {
		from, to := r.net.AtomsOf(network.Variable(v))
		k := kind{target, to - from}
		if totals[k] == nil {
			totals[k] = make([]float64, to-from)
		}
		floats.Add(totals[k], predicted[from:to])
	}
	for _, total := range totals {
		for range rank {
			total[floats.MaxIdx(total)] = 0
		}
	}
	forced := slices.Clone(inputs)
	for v, target := range r.targets {
		// Half of certain leaves the given labels as they are.
		if from, to := r.net.AtomsOf(network.Variable(v)); to-from == 1 {
			forced[from] += certain * (float64(rank) - 0.5)
		} else {
			forced[int(from)+floats.MaxIdx(totals[kind{target, to - from}])] += certain / 2
		}
	}
	return forced
}
