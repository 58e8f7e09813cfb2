package structure

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/score"
	"github.com/athanor/athanor/weights"
)

// validation is a model's cross-validation: its weights are fitted without each fold in turn,
// and predict that fold with its group hidden.
type validation struct {
	// folds holds the weights without each fold.
	folds [][]float64
	// chances holds each atom's held-out probability.
	chances map[*panel][]float64
	// isRough says that some messages were not passed again, or not from every start.
	isRough bool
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

// loss is minus the held-out log-probability of some panels, with terms weighed as in fitting.
func (l *learner) loss(v *validation, panels ...*panel) (total float64) {
	for _, p := range panels {
		total += p.loss(v.chances[p], l.fitting)
	}
	return total
}

func (p *panel) loss(chances []float64, f fitting) (total float64) {
	for i, chance := range chances {
		switch a := &p.atoms[i]; {
		case a.isTrue:
			total -= f.weightOf(a) * math.Log(max(chance, leastChance))
		case !p.pred.HasBlocks():
			total -= f.weightOf(a) * math.Log(max(1-chance, score.MinProbability))
		}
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
	for fold := range choices {
		choices[fold] = flips.NewChoices(tallies)
		for _, p := range l.panels {
			p.observe(choices[fold], of[p], func(a *atom) float64 {
				if !a.Teaches(fold) {
					return 0
				}
				return l.fitting.weightOf(a)
			})
		}
	}
	prior := l.prior
	prior.StdDev = stdDev
	v := &validation{folds: weights.FitFolds(ctx, choices, prior, l.spreads(s, stdDev), earlier.folds), chances: map[*panel][]float64{}}
	for _, p := range l.panels {
		chances := make([]float64, len(p.atoms))
		for i, id := range of[p] {
			chances[i] = tallies.Row(id).Dot(v.folds[p.atoms[i].Fold])
			if !p.pred.HasBlocks() {
				chances[i] = 1 / (1 + math.Exp(-chances[i]))
			}
		}
		for _, b := range p.blocks {
			elimination.Normalise(chances[b.from:b.to])
		}
		v.chances[p] = chances
	}
	return v
}

// validate cross-validates a state. Passing messages is costly, so after an edit the tied groups that
// it does not name keep their chances. weighsModes is as for weights.Predictor.
func (l *learner) validate(ctx context.Context, s *state, e *edit, weighsModes bool) (*validation, error) {
	v := l.crossFit(ctx, s, l.validation, l.fitting.stdDev)
	spelled := sync.OnceValue(func() *spelling { return l.spell(s, v.folds...) })
	for _, g := range l.groups {
		switch {
		case !g.canHide() || !g.isTiedIn(s):
		case e != nil && !g.isNamedIn(*e):
			v.isRough = true
			for _, p := range g.panels {
				v.chances[p] = l.validation.chances[p]
			}
		default:
			predictor, err := l.predictor(ctx, g, spelled().theory)
			if err != nil {
				return nil, err
			}
			v.record(g, predictor.Predict(ctx, spelled().weights, weighsModes))
			v.isRough = v.isRough || !weighsModes
		}
	}
	return v, ctx.Err()
}

func (l *learner) predictor(ctx context.Context, g *group, theory *cnf.Theory) (*weights.Predictor, error) {
	return weights.NewPredictor(ctx, l.model.WithTheory(theory).With(g.databases...), g.targets, l.QueryEvidence)
}

// record replaces the chances of a group's atoms, but for those that no clause touches.
func (v *validation) record(g *group, marginals weights.Marginals) {
	for _, p := range g.panels {
		chances := slices.Clone(v.chances[p])
		for source, atoms := range p.whole.cells {
			for row := range atoms.Len() {
				if chance, isTouched := marginals(source, p.pred, atoms.Row(row)); isTouched {
					chances[p.whole.starts[source]+row] = chance
				}
			}
		}
		v.chances[p] = chances
	}
}

// baseRates predicts each atom by the share of true ones outside its fold: among all or, in a
// block, among those of its value.
func (p *panel) baseRates(folds int) []float64 {
	if p.rates != nil {
		return p.rates
	}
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
	for i, a := range p.atoms {
		own := seen[values[i]*folds+int(a.Fold)]
		p.rates = append(p.rates, own[network.True]/(own[network.True]+own[network.False]))
	}
	return p.rates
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
