package structure

import (
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/engine/loglinear"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/passing"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/score"
)

// validation is a model's cross-validation: its weights are fitted without each fold in turn,
// and predict that fold with its group hidden.
type validation struct {
	// folds holds the weights without each fold.
	folds     [][]float64
	forecasts map[*panel]forecast
	// isRough says that some messages were not passed again, or not from every start.
	isRough bool
}

// forecast is the held-out probability of each atom of a panel. loss is minus the log-probability of
// their truth, with terms weighed as in the score, and nats the same with every atom counted once.
type forecast struct {
	chances    []float64
	loss, nats float64
}

func (p *panel) forecast(chances []float64) forecast {
	f := forecast{chances: chances}
	// Neighbours often have the same chance, and then need no logarithm.
	last, log := 1.0, 0.0
	for i, chance := range chances {
		a := &p.atoms[i]
		switch {
		case a.isTrue:
			chance = max(chance, leastChance)
		case p.pred.HasBlocks():
			continue
		default:
			chance = max(1-chance, score.MinProbability)
		}
		if chance != last {
			last, log = chance, math.Log(chance)
		}
		f.loss, f.nats = f.loss-a.weight*log, f.nats-a.copies*log
	}
	return f
}

// fitting says how the weights that are written get fitted.
type fitting struct {
	// isSummed gives every atom the same say, which is what predicts best. Otherwise the
	// terms weigh as in the score.
	isSummed bool
	stdDev   float64
}

func (f fitting) weightOf(a *atom) float64 {
	if f.isSummed {
		return a.copies
	}
	return a.weight
}

func (f fitting) lossOf(c forecast) float64 {
	if f.isSummed {
		return c.nats
	}
	return c.loss
}

// loss is minus the held-out log-probability of some panels, with terms weighed as in fitting.
func (l *learner) loss(v *validation, panels ...*panel) (total float64) {
	for _, p := range panels {
		total += l.fitting.lossOf(v.forecasts[p])
	}
	return total
}

// leastChance is below the base rate of any relation that can be held.
const leastChance = 1e-15

// spreads returns the factor on the standard deviation of each of a state's weights.
// Those of families do not follow the one that is tried for the others.
func (l *learner) spreads(s *state, stdDev float64) []float64 {
	spreads := slices.Repeat([]float64{1}, len(s.fit.Weights))
	for _, f := range s.families {
		for i := range f.copies {
			spreads[int(f.first)+i] = f.stdDev / atomStdDev * l.fitting.stdDev / stdDev
		}
	}
	return spreads
}

// talliesOf returns each atom's tally under a state's real weights: those of the families'
// copies take the place of the one that sums them up.
func (l *learner) talliesOf(s *state) (*sparse.Set, map[*panel][]int32) {
	tallies, of := sparse.NewSet(), map[*panel][]int32{}
	var sum sparse.Sum
	for _, p := range l.panels {
		t := s.tallyings[p]
		of[p] = make([]int32, len(p.atoms))
		if !slices.ContainsFunc(s.families, func(f *family) bool { return f.panel == p }) {
			renumbered := tallies.Merge(t.choices.Tallies)
			for i, id := range t.of {
				of[p][i] = renumbered[id]
			}
			continue
		}
		for i, id := range t.of {
			tally := t.choices.Tallies.Row(id)
			for k, weight := range tally.Index {
				if weightID(weight) != s.summaries[p] {
					sum.Add(weight, tally.Value[k])
				}
			}
			for _, f := range s.families {
				if f.panel == p {
					sum.AddVector(f.counts[i], 1)
				}
			}
			of[p][i] = tallies.Add(sum.Take())
		}
	}
	return tallies, of
}

// crossFit fits a state's weights without each fold, from those of an earlier validation. It
// predicts each atom from the truth of all others.
func (l *learner) crossFit(ctx context.Context, s *state, earlier *validation, stdDev float64) *validation {
	tallies, of := l.talliesOf(s)
	choices := make([]*flips.Choices, len(earlier.folds))
	parallel.Each(len(choices), func(_, fold int) {
		choices[fold] = flips.NewChoices(tallies)
		for _, p := range l.panels {
			p.observe(choices[fold], of[p], func(a *atom) float64 {
				if !a.Teaches(fold) {
					return 0
				}
				return l.fitting.weightOf(a)
			})
		}
	})
	prior := l.prior
	prior.StdDev = stdDev
	v := &validation{folds: loglinear.FitFolds(ctx, choices, prior, l.spreads(s, stdDev), earlier.folds), forecasts: map[*panel]forecast{}}
	logWeights, logistics := make([][]float64, len(v.folds)), make([][]float64, len(v.folds))
	parallel.Each(len(v.folds), func(_, fold int) {
		logWeights[fold] = tallies.Dots(v.folds[fold])
		for _, logWeight := range logWeights[fold] {
			logistics[fold] = append(logistics[fold], 1/(1+math.Exp(-logWeight)))
		}
	})
	forecasts := make([]forecast, len(l.panels))
	parallel.Each(len(l.panels), func(_, number int) {
		p, byTally := l.panels[number], logistics
		if p.pred.HasBlocks() {
			byTally = logWeights
		}
		chances := make([]float64, len(p.atoms))
		for i, id := range of[p] {
			chances[i] = byTally[p.atoms[i].Fold][id]
		}
		for _, b := range p.blocks {
			elimination.Normalise(chances[b.from:b.to])
		}
		forecasts[number] = p.forecast(chances)
	})
	for number, p := range l.panels {
		v.forecasts[p] = forecasts[number]
	}
	return v
}

// validate cross-validates a state.
func (l *learner) validate(ctx context.Context, s *state) (*validation, error) {
	return l.validateEdit(ctx, s, nil, func(*validation) bool { return true })
}

// validateEdit spares work. Passing messages is costly, so the tied groups that an edit does not name keep
// their chances. The others' modes are weighed only if the validation without that deserves it.
func (l *learner) validateEdit(ctx context.Context, s *state, e *edit, deserves func(*validation) bool) (*validation, error) {
	v := l.crossFit(ctx, s, l.validation, l.fitting.stdDev)
	var passed []*group
	for _, g := range l.groups {
		switch {
		case !g.canHide() || !g.isTiedIn(s):
		case e != nil && !g.isNamedIn(*e):
			v.isRough = true
			for _, p := range g.panels {
				v.forecasts[p] = l.validation.forecasts[p]
			}
		default:
			passed = append(passed, g)
		}
	}
	if passed == nil {
		return v, ctx.Err()
	}
	spelled, marginals := l.spell(s, v.folds...), make([]*passing.Marginals, len(passed))
	err := parallel.Try(ctx, len(passed), func(_, i int) error {
		predictor, err := l.predictor(ctx, passed[i], spelled.theory)
		if err == nil {
			marginals[i] = predictor.Predict(ctx, spelled.weights)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, g := range passed {
		v.record(g, marginals[i])
	}
	if !deserves(v) {
		v.isRough = true
		return v, nil
	}
	for i, g := range passed {
		marginals[i].WeighModes(ctx)
		v.record(g, marginals[i])
	}
	return v, ctx.Err()
}

func (l *learner) predictor(ctx context.Context, g *group, theory *cnf.Theory) (*passing.Predictor, error) {
	return passing.NewPredictor(ctx, l.model.WithTheory(theory).With(g.databases...), g.targets, l.QueryEvidence)
}

// record replaces the chances of a group's atoms, but for those that no clause touches.
func (v *validation) record(g *group, marginals *passing.Marginals) {
	for _, p := range g.panels {
		chances := slices.Clone(v.forecasts[p].chances)
		for source, atoms := range p.whole.cells {
			for row := range atoms.Len() {
				if chance, isTouched := marginals.Of(source, p.pred, atoms.Row(row)); isTouched {
					chances[p.whole.starts[source]+row] = chance
				}
			}
		}
		v.forecasts[p] = p.forecast(chances)
	}
}

// baseRates predicts each atom by the share of true ones outside its fold: among all or, in a
// block, among those of its value.
func (p *panel) baseRates(folds int) forecast {
	var names facts.Domain
	values := make([]int, len(p.atoms))
	for source, atoms := range p.whole.cells {
		for row := range atoms.Len() {
			name := "="
			for _, arg := range p.pred.Exclusive {
				name += p.sources[source].Domains[p.pred.Args[arg].ID].Name(atoms.Row(row)[arg]) + ","
			}
			values[p.whole.starts[source]+row] = int(names.Add(name))
		}
	}
	// Half an atom of each truth value keeps a rate from 0 and 1.
	seen := slices.Repeat([][2]float64{{0.5, 0.5}}, names.Len()*folds)
	for i, a := range p.atoms {
		for fold := range folds {
			if a.Teaches(fold) {
				seen[values[i]*folds+fold][network.TruthOf(a.isTrue)] += a.copies
			}
		}
	}
	rates := make([]float64, len(p.atoms))
	for i, a := range p.atoms {
		own := seen[values[i]*folds+int(a.Fold)]
		rates[i] = own[network.True] / (own[network.True] + own[network.False])
	}
	return p.forecast(rates)
}

// measure scores the chances of a panel's atoms as mlnscore would.
func (p *panel) measure(chances []float64) Measures {
	predictions, m, total := make([]score.Prediction, len(chances)), Measures{AUCPR: math.NaN()}, 0.0
	isComplete := true
	for i, a := range p.atoms {
		predictions[i] = score.Prediction{P: chances[i], True: a.isTrue}
		ofTruth := chances[i]
		if !a.isTrue {
			ofTruth = 1 - ofTruth
		}
		m.CLL += a.copies * math.Log(max(ofTruth, score.MinProbability))
		total += a.copies
		isComplete = isComplete && a.copies == p.atoms[0].copies
	}
	m.CLL /= total
	if isComplete {
		m.AUCPR = score.Measure(predictions, score.DefaultThreshold).AUCPR
	}
	return m
}
