package structure

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/engine/loglinear"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
)

// spelling is a state as a theory, with some sets of weights in that theory's numbering.
type spelling struct {
	theory  *cnf.Theory
	weights [][]float64
}

// spell leaves out the copies whose weights are too small in every set.
func (l *learner) spell(s *state, sets ...[]float64) *spelling {
	isKept := func(weight int) bool { return !slices.Contains(s.dropped, weightID(weight)) }
	spelled := &spelling{l.model.Theory.Keep(isKept), make([][]float64, len(sets))}
	for weight := range l.model.Theory.Weights {
		for i := 0; i < len(sets) && isKept(weight); i++ {
			spelled.weights[i] = append(spelled.weights[i], sets[i][weight])
		}
	}
	add := func(c *logic.Clause, weight weightID) {
		at := spelled.add(c)
		for i, set := range sets {
			spelled.weights[i][at] += set[weight]
		}
	}
	for _, m := range s.members {
		if !m.isGiven {
			add(m.clause, m.weight)
		}
	}
	for _, f := range s.families {
		for i, constants := range f.copies {
			weight := f.first + weightID(i)
			if slices.ContainsFunc(sets, func(set []float64) bool { return math.Abs(set[weight]) >= l.MinWeight }) {
				add(f.fill(constants), weight)
			}
		}
		for _, v := range f.plus {
			if t := f.clause.Vars[v].Type; !slices.Contains(spelled.theory.PlusTypes, t) {
				spelled.theory.PlusTypes = append(spelled.theory.PlusTypes, t)
			}
		}
	}
	spelled.theory.Finish()
	return spelled
}

// add returns the number of a clause's weights, which are 0 if it is new.
func (s *spelling) add(c *logic.Clause) int {
	at := s.theory.AddClause(c, cnf.Weighted, 0)
	for i, set := range s.weights {
		if at == len(set) {
			s.weights[i] = append(set, 0)
		}
	}
	return at
}

// with returns a spelling that also has a clause, unless that is nil.
func (s *spelling) with(c *logic.Clause) *spelling {
	longer := &spelling{theory: s.theory.Keep(func(int) bool { return true })}
	for _, set := range s.weights {
		longer.weights = append(longer.weights, slices.Clone(set))
	}
	if c != nil {
		longer.add(c)
		longer.theory.Finish()
	}
	return longer
}

// result fits the weights to all the data, and builds the theory. It passes over the steps
// that only improve them once limited has ended.
func (l *learner) result(ctx, limited context.Context) (*Result, error) {
	s, stdDev := l.state, l.fitting.stdDev
	if l.fitting.isSummed && !l.hasTies(s) && limited.Err() == nil {
		stdDev, l.validation = l.bestStdDev(stdDev, l.validation, func(stdDev float64, near *validation) *validation { return l.crossFit(ctx, s, near, stdDev) })
	}
	whole, score, err := l.fitAll(ctx, stdDev)
	if err != nil {
		return nil, err
	}
	spelled := l.spell(s, whole)
	if g := l.groups[0]; l.isPredictive() && !g.isTooLarge && (g.isTiedIn(s) || len(l.refusedTies) > 0) && limited.Err() == nil {
		retrained, err := l.retrain(limited, whole)
		if err != nil && limited.Err() == nil {
			return nil, err
		}
		if retrained != nil {
			spelled = retrained
		}
	}
	return &Result{
		Model: l.model.WithTheory(spelled.theory), Weights: spelled.weights[0], Evidence: l.likelihood.Evidence,
		Changes: l.changes, Score: score, HeldOut: l.heldOut(), Candidates: l.pool.counted, Skipped: l.pool.skipped,
	}, nil
}

// fitAll returns the weights that all the data give, and the score. Without named targets
// or families, they are those of generative weight learning.
func (l *learner) fitAll(ctx context.Context, stdDev float64) (whole []float64, score float64, err error) {
	s, prior := l.state, l.prior
	prior.StdDev = stdDev
	choices, fit := l.choicesOf(s), s.fit
	if l.isSampled {
		choices, fit = s.all, s.exact
	}
	if !l.isPredictive() && len(s.families) == 0 {
		fit = loglinear.FitChoices(ctx, choices, prior, fit.Weights, 0)
		return fit.Weights, fit.Score, nil
	}
	var all *flips.Choices
	if l.isSampled {
		theory := l.countable(s, func(_ *family, weight weightID) (weightID, float64) { return weight, 1 })
		all, err = l.countAll(ctx, bind.Compile(theory), l.fitting.isSummed || l.SumAtoms)
		if err != nil {
			return nil, 0, err
		}
	} else {
		tallies, of := l.talliesOf(s)
		all = flips.NewChoices(tallies)
		for _, p := range l.panels {
			p.observe(all, of[p], l.fitting.weightOf)
		}
	}
	return loglinear.FitFolds(ctx, []*flips.Choices{all}, prior, l.spreads(s, stdDev), l.validation.folds[:1])[0], fit.Score, nil
}

// maxRetrainedTies is how many refused ties get a second chance. Each costs a training through messages.
const maxRetrainedTies = 3

// retrain trains the weights through messages, where that clearly predicts better. Pseudo-likelihood
// makes ties too strong, so the first that were refused are tried again in this way. It returns
// the best model so far, or nil for the one that it was given.
func (l *learner) retrain(ctx context.Context, whole []float64) (best *spelling, err error) {
	g, current := l.groups[0], l.spell(l.state, append([][]float64{whole}, l.validation.folds...)...)
	clauses := l.refusedTies
	if g.isTiedIn(l.state) {
		clauses = append([]*logic.Clause{nil}, clauses...)
	}
	for i, clause := range clauses {
		l.Log.Step("training through messages", i, len(clauses))
		trial := current.with(clause)
		predictor, err := l.predictor(ctx, g, trial.theory)
		if _, isTooLarge := errors.AsType[*memory.Error](err); isTooLarge {
			l.Log.Notef("The weights are not trained through messages: %v.", err)
			return best, nil
		}
		if err != nil {
			return best, err
		}
		predict := func(folds [][]float64) *validation {
			v := &validation{folds: l.validation.folds, forecasts: maps.Clone(l.validation.forecasts)}
			marginals := predictor.Predict(ctx, folds)
			marginals.WeighModes(ctx)
			v.record(g, marginals)
			return v
		}
		if g.hasDenseTies && clause == nil {
			if v := predict(trial.weights[1:]); ctx.Err() == nil {
				l.validation, g.hasDenseTies = v, false
			}
		}
		inNats := func(v *validation) (total float64) {
			for _, p := range l.panels {
				total += v.forecasts[p].nats
			}
			return total
		}
		loss := inNats(l.validation)
		price := max(margin, slackShare*loss)
		folds, trained := predictor.Retrain(ctx, trial.weights[1:], trial.weights[0], price)
		if folds == nil {
			continue
		}
		v := predict(folds)
		if ctx.Err() != nil || !(inNats(v) < loss-price) {
			continue
		}
		trial.weights = append([][]float64{trained}, folds...)
		best, current, l.validation = trial, trial, v
		l.Log.Notef("Training through messages saves %.3g nats on held-out atoms.", loss-inNats(v))
		if clause != nil {
			l.record(Change{Added: clause})
		}
	}
	return best, ctx.Err()
}

// heldOut scores each target that has atoms.
func (l *learner) heldOut() []HeldOut {
	var all []HeldOut
	for _, g := range l.groups {
		for _, p := range g.panels {
			if len(p.atoms) == 0 {
				continue
			}
			h := HeldOut{
				Predicate: p.pred, Model: p.measure(l.validation.forecasts[p].chances), BaseRate: p.measure(p.rates.chances),
				SeesNeighbours: (g.isTooLarge || g.hasDenseTies) && g.isTiedIn(l.state),
			}
			if h.Model.CLL < clearlyWorse*h.BaseRate.CLL {
				l.Log.Warnf("%s is predicted worse than by its base rate. The data may be too few, or a given formula that cannot change may not fit them.", p.pred.Name)
			}
			all = append(all, h)
		}
	}
	return all
}
