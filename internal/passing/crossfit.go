package passing

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/holdout"
	"github.com/athanor/athanor/internal/learning"
	"github.com/athanor/athanor/internal/minimize"
)

// stage is a cross-fitted model: local weights for each fold, and parameters over them.
type stage struct {
	local  *localModel
	stdDev float64
	// variables holds those of the local model without each fold.
	variables  [][]float64
	prediction *prediction
	minimize.Result
}

const (
	// firstStdDev suits a few thousand words, and priors are tried a factor apart from there.
	firstStdDev  = 0.3
	stdDevFactor = 10.0 / 3
	// firstShiftStdDev all but switches the collective rules off.
	firstShiftStdDev = 0.03
	// maxPriorSteps ends the search where the prior no longer matters.
	maxPriorSteps = 4
	// clearGain is the share of the held-out loss that a more complex choice must save.
	clearGain = 0.01
	// maxGuessRounds bounds self-training. The first round gives nearly all that it gains.
	maxGuessRounds = 2
	// FewWeights cannot overfit the items of one graph, so they keep the default prior.
	FewWeights = 30
)

// Trained is what training ends with.
type Trained struct {
	Weights []float64
	// Moved marks the weights that the data bear on.
	Moved  []bool
	StdDev float64
	// Trials holds the held-out score of each prior that was given.
	Trials     []struct{ PriorStdDev, Score float64 }
	Iterations int
	Stop       minimize.Stop
}

// Train returns what it has if ctx ends.
func (p *Trainer) Train(ctx context.Context) *Trained {
	s := &Trained{}
	best := p.choosePrior(ctx, p.newLocalModel(nil), s)
	whole := best.fitAll(ctx)
	best.prediction.plan(best.X, passingSteps)
	narrow := p.fitNarrowRules(best)
	shiftStdDev := p.chooseShiftPrior(ctx, best)
	best.Result = best.prediction.minimize(best.X, shiftStdDev, holdout.AllFolds)
	s.Iterations = best.Iterations
	if narrow != nil && best.isSettled() {
		best.X = best.prediction.hedge(narrow, best.X)
	}

	// The neighbours say much about an unlabelled item, from which its words can learn in
	// turn. Each fold's guesses are made without its labels, so these can still judge that.
	for round := 0; round < maxGuessRounds && p.GivesLabels && p.scales > 0 && best.isSettled(); round++ {
		next := p.fitFolds(ctx, p.newLocalModel(best.prediction.guess(best.X)), nil, best.stdDev)
		start := slices.Clone(best.X)
		clear(start[:p.scales])
		next.prediction.plan(start, passingSteps)
		next.Result = next.prediction.minimize(start, shiftStdDev, holdout.AllFolds)
		if !(next.Value < best.Value) {
			break
		}
		nextWhole := next.fitAll(ctx)
		if ctx.Err() != nil {
			break
		}
		isClear := next.Value < (1-clearGain)*best.Value
		best, whole, s.Iterations = next, nextWhole, s.Iterations+next.Iterations
		if !isClear {
			break
		}
	}

	if best.isSettled() {
		p.stabilise(ctx, best, shiftStdDev)
	}
	s.Weights, s.StdDev, s.Stop = p.weightsAt(whole, best.X), best.stdDev, best.Stop
	if ctx.Err() != nil {
		s.Stop = minimize.Cancelled
	} else if best.isSettled() {
		s.Stop = minimize.Converged
	}
	for weight := range p.Hard {
		s.Moved = append(s.Moved, p.shiftOf[weight] >= 0 || best.local.space.VariableOf[weight] >= 0)
	}
	return s
}

// isSettled reports whether the search ended because the loss no longer fell.
func (s *stage) isSettled() bool {
	return s.Stop != minimize.IterationLimit && s.Stop != minimize.Cancelled
}

// fitAll returns the local weights that all the labels give.
func (s *stage) fitAll(ctx context.Context) []float64 {
	all := s.local.terms[len(s.variables):]
	return s.local.space.WeightsAt(s.local.fit(ctx, all, s.variables, s.stdDev)[0])
}

func (p *Trainer) fitFolds(ctx context.Context, local *localModel, start [][]float64, stdDev float64) *stage {
	s := &stage{local: local, stdDev: stdDev, variables: local.fit(ctx, local.terms[:p.folds], start, stdDev)}
	weights := make([][]float64, p.folds)
	for fold, x := range s.variables {
		weights[fold] = local.space.WeightsAt(x)
	}
	p.poolShifted(weights)
	s.prediction = p.newPrediction(ctx, weights)
	return s
}

// poolShifted gives the weights that have shifts their mean in every fold. A bias fitted without
// a fold is lowest where that fold has most true atoms, and a negative scale would read that off.
func (p *Trainer) poolShifted(folds [][]float64) {
	for weight, shift := range p.shiftOf {
		if shift < 0 || p.scaleOf[weight] < 0 {
			continue
		}
		mean := 0.0
		for _, weights := range folds {
			mean += weights[weight] / float64(len(folds))
		}
		for _, weights := range folds {
			weights[weight] = mean
		}
	}
}

// choosePrior returns the local weights that predict best by themselves, once they are scaled.
func (p *Trainer) choosePrior(ctx context.Context, local *localModel, s *Trained) *stage {
	tried := 0
	try := func(stdDev float64, start [][]float64) *stage {
		p.Log.Step("choosing the prior", tried, 0)
		tried++
		trial := p.fitFolds(ctx, local, start, stdDev)
		trial.prediction.plan(p.start(), 0)
		trial.Result = trial.prediction.minimize(p.start(), learning.DefaultStdDev, holdout.AllFolds)
		return trial
	}
	if p.NoPrior {
		return try(learning.SampledTraceStdDev, nil)
	}
	if len(p.PriorStdDevs) > 0 {
		var best *stage
		for _, stdDev := range slices.Compact(slices.Sorted(slices.Values(p.PriorStdDevs))) {
			trial := try(stdDev, nil)
			s.Trials = append(s.Trials, struct{ PriorStdDev, Score float64 }{stdDev, -trial.Value})
			if best == nil || trial.Value < best.Value {
				best = trial
			}
		}
		return best
	}
	best := try(firstStdDev, nil)
	for _, factor := range []float64{stdDevFactor, 1 / stdDevFactor} {
		for step := 0; step < maxPriorSteps && ctx.Err() == nil; step++ {
			trial := try(best.stdDev*factor, best.variables)
			if !(trial.Value < (1-clearGain)*best.Value) {
				break
			}
			best = trial
		}
		if best.stdDev != firstStdDev {
			break
		}
	}
	return best
}

// chooseShiftPrior returns the standard deviation of the shifts that best predicts each fold
// from the others, and moves the stage near to their optimum. Even a few can overfit whole
// databases: a rule over all pairs can tell three of them apart by their sizes.
func (p *Trainer) chooseShiftPrior(ctx context.Context, s *stage) float64 {
	switch {
	case p.NoPrior || len(p.PriorStdDevs) > 0:
		return s.stdDev
	case p.parameters-p.scales <= FewWeights && !p.holdsOutDatabases():
		return learning.DefaultStdDev
	}
	// The folds of one graph are alike, and each fit passes over all of it, so one split serves.
	judges := []holdout.FoldSet{0b00011}
	if p.holdsOutDatabases() {
		judges = nil
		for fold := range p.folds {
			judges = append(judges, 1<<fold)
		}
	}
	best := 0.0
	bestLoss := math.Inf(1)
	x := slices.Repeat([][]float64{s.X}, len(judges))
	for step := range maxPriorSteps + 1 {
		p.Log.Step("choosing the prior", step, 0)
		stdDev := firstShiftStdDev * math.Pow(stdDevFactor, float64(step))
		loss := 0.0
		mean := make([]float64, p.parameters)
		for i, judge := range judges {
			x[i] = s.prediction.minimize(x[i], stdDev, ^judge).X
			loss += s.prediction.loss(x[i], judge)
			floats.AddScaled(mean, 1/float64(len(judges)), x[i])
		}
		if !(loss < bestLoss) || ctx.Err() != nil {
			break
		}
		best, bestLoss, s.X = stdDev, loss, mean
	}
	return cmp.Or(best, learning.DefaultStdDev)
}
