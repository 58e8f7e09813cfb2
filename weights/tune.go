package weights

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/engine/inference"
	"github.com/athanor/athanor/internal/engine/network"
)

// maxFolds bounds the fits that tuning makes. More databases than this are held
// out in groups.
const maxFolds = 20

// split returns the databases of each fold.
func (l *learner) split() [][]*facts.Database {
	if !l.tuning() {
		return [][]*facts.Database{l.Model.Databases}
	}
	folds := make([][]*facts.Database, min(maxFolds, len(l.Model.Databases)))
	for i, db := range l.Model.Databases {
		folds[i%len(folds)] = append(folds[i%len(folds)], db)
	}
	return folds
}

// deal shares out the observations of some choices, one by one, among some folds. Each has its
// own tallies, since it rewrites them in place.
func deal(choices *flips.Choices, folds int) []*flips.Choices {
	parts, r := make([]*flips.Choices, folds), rand.New(rand.NewPCG(1, 1))
	for fold := range parts {
		parts[fold] = flips.NewChoices(choices.Tallies.Clone())
		parts[fold].Sums = choices.Sums
	}
	for i := range choices.Len() {
		_, observed := choices.At(i)
		for value, times := range observed {
			for turn, fold := range r.Perm(folds) {
				if share := math.Floor((times + float64(turn)) / float64(folds)); share > 0 {
					parts[fold].ObserveAs(choices, i, value, share)
				}
			}
		}
	}
	return parts
}

// tune scores each prior on held-out folds. It also returns a point near the
// optimum of the best.
func (l *learner) tune(ctx context.Context) (trials []Trial, start []float64, err error) {
	// Each fit starts where its neighbour ended, and the strongest prior is the
	// easiest to begin with.
	stdDevs := slices.Compact(slices.Sorted(slices.Values(l.PriorStdDevs)))
	if len(l.folds) == 1 {
		trials, err = l.tuneByPredicting(ctx, stdDevs)
		return trials, nil, err
	}
	rough := *l
	rough.Log.OnStep, rough.isTrial = nil, true
	ends := make([][]float64, len(l.folds))
	best := math.Inf(-1)
	for i, stdDev := range stdDevs {
		trial := Trial{PriorStdDev: stdDev}
		for held, fold := range l.folds {
			l.Log.Step("choosing the prior", i*len(l.folds)+held, len(stdDevs)*len(l.folds))
			if i == 0 && held > 0 {
				ends[held] = ends[held-1]
			}
			others, err := rough.fit(ctx, slices.Delete(slices.Clone(l.folds), held, held+1), stdDev, ends[held])
			if err != nil {
				return nil, nil, err
			}
			ends[held] = others.x
			score, err := l.score(ctx, fold, ends[held])
			if err != nil {
				return nil, nil, err
			}
			trial.Score += score
		}
		trials = append(trials, trial)
		if trial.Score > best {
			best, start = trial.Score, ends[0]
		}
	}
	l.streams = rough.streams
	return trials, start, ctx.Err()
}

// tuneByPredicting scores priors on one database whose targets depend on each other.
func (l *learner) tuneByPredicting(ctx context.Context, stdDevs []float64) ([]Trial, error) {
	var trials []Trial
	splits := l.holdOut()
	for i, stdDev := range stdDevs {
		l.Log.Step("choosing the prior", i, len(stdDevs))
		options := l.Options
		options.PriorStdDevs = []float64{stdDev}
		predicted, _, err := l.crossValidate(ctx, splits, l.Model.Theory, options)
		if err != nil {
			return nil, err
		}
		trials = append(trials, Trial{stdDev, predicted.logLikelihood()})
	}
	return trials, nil
}

// Held-out marginals need only rank the priors.
const (
	scorePrecision = 0.02
	scoreSteps     = 1000
	leastMarginal  = 1e-6
)

// score returns the log-likelihood of a fold. A component that is sampled gives
// the sum of the logarithms of its variables' marginals instead.
func (l *learner) score(ctx context.Context, fold *likelihood, x []float64) (float64, error) {
	total := 0.0
	for _, t := range fold.terms {
		sampled, isSampled := t.(*sampledTerm)
		if !isSampled {
			total -= t.Add(x, make([]float64, len(x)))
			continue
		}
		options := inference.Options{NoExact: true, Method: l.Sampler, Seed: l.Seed, Precision: scorePrecision, MaxSteps: scoreSteps}
		marginals, err := inference.FindMarginals(ctx, sampled.net, sampled.At(x), inference.Request{}, options)
		if err != nil {
			return 0, err
		}
		for v := range sampled.net.Variables() {
			from, to := sampled.net.AtomsOf(v)
			p := 1 - marginals.Atoms[from].Probability
			if value := slices.Index(sampled.start[from:to], network.True); value >= 0 {
				p = marginals.Atoms[int(from)+value].Probability
			}
			total += sampled.sign * math.Log(max(p, leastMarginal))
		}
	}
	return total, ctx.Err()
}
