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
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/score"
	"github.com/athanor/athanor/weights"
)

// verdict is a model's cross-validation: its weights are fitted without each fold in turn,
// and predict that fold with its group hidden.
type verdict struct {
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
func (l *learner) loss(v *verdict, panels ...*panel) (total float64) {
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
				if weight != s.summaries[p] {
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

// crossFit fits a state's weights without each fold, from those of an earlier verdict. It
// predicts each atom from the truth of all others.
func (l *learner) crossFit(ctx context.Context, s *state, earlier *verdict, stdDev float64) *verdict {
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
	v := &verdict{folds: weights.FitFolds(ctx, choices, prior, l.spreads(s, stdDev), earlier.folds), chances: map[*panel][]float64{}}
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

// judge cross-validates a state. Passing messages is costly, so after an edit the tied groups that
// it does not name keep their chances. weighsModes is as for weights.Predictor.
func (l *learner) judge(ctx context.Context, s *state, e *edit, weighsModes bool) (*verdict, error) {
	v := l.crossFit(ctx, s, l.verdict, l.fitting.stdDev)
	spelled := sync.OnceValue(func() *spelling { return l.spell(s, v.folds...) })
	for _, g := range l.groups {
		switch {
		case !g.canHide() || !g.isTiedIn(s):
		case e != nil && !g.isNamedIn(*e):
			v.isRough = true
			for _, p := range g.panels {
				v.chances[p] = l.verdict.chances[p]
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
func (v *verdict) record(g *group, marginals weights.Marginals) {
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

// Two models predict alike if their losses differ by no more than slackNats, which chance
// does, or than slackShare, which the errors of message passing do on large data.
const (
	slackNats  = 2
	slackShare = 0.002
)

// nat returns the least that one nat is in a loss.
func (l *learner) nat() float64 {
	least := 1.0
	for _, p := range l.panels {
		if !l.fitting.isSummed {
			least = min(least, p.leastWeight)
		}
	}
	return least
}

// slack returns the rise in a loss that does not count, given what one nat is in the score.
func (l *learner) slack(loss, nat float64) float64 {
	if l.fitting.isSummed {
		nat = 1
	}
	return max(slackNats*nat, slackShare*loss)
}

// review returns the verdict on a trial, or nil if that refuses it.
func (l *learner) review(ctx context.Context, t *trial) (*verdict, error) {
	v, err := l.judge(ctx, t.state, &t.edit, false)
	// Only a new tie can make one value take over. Most fail before that has to be tried.
	if err == nil && t.added != nil && t.added.stage != untied && l.approves(t.edit, v) {
		v, err = l.judge(ctx, t.state, &t.edit, true)
	}
	if err != nil {
		return nil, err
	}
	if l.approves(t.edit, v) {
		return v, nil
	}
	l.noteConflict(t, v)
	return nil, nil
}

// approves reports whether the verdict on an edit lets it pass. A new clause must predict
// better. A tie, or a shorter model, need only predict as well as the best so far: the tie
// pays where some of its group is known, as the edit's gain has shown.
func (l *learner) approves(e edit, v *verdict) bool {
	if l.harmedBy(v) != nil || len(l.groups) > 1 && !l.isFair(v) {
		return false
	}
	loss := l.loss(v, l.panels...)
	if e.penalty > 0 && !e.added.isTie() {
		return loss < l.loss(l.verdict, l.panels...)
	}
	return loss <= l.leastLoss+l.slack(l.leastLoss, e.nat)
}

// noteConflict tells, once for each target, of a refused clause that would have predicted it far better.
func (l *learner) noteConflict(t *trial, v *verdict) {
	harmed := l.harmedBy(v)
	if t.added == nil || harmed == nil {
		return
	}
	helped := t.added.mainly
	if helped == nil || helped.group == harmed.group || helped.hasConflict || l.loss(v, helped)*clearlyWorse >= l.loss(l.verdict, helped) {
		return
	}
	helped.hasConflict = true
	l.Log.Warnf("%s is left out, since %s would be predicted worse than by its base rate. It predicts %s well: to keep it, name that in Options.Targets.",
		t.added.clause, harmed.pred.Name, helped.pred.Name)
}

// isFair reports whether the targets that a verdict helps outweigh those that it clearly harms,
// each by the share of its base rate's loss. A sparse predicate has a small loss however badly it
// is predicted, so in a plain sum it would be given up for the others.
func (l *learner) isFair(v *verdict) bool {
	balance := 0.0
	for _, p := range l.panels {
		before := l.loss(l.verdict, p)
		change := l.loss(v, p) - before
		if change > 0 {
			change = max(0, change-l.slack(before, p.leastWeight))
		}
		if change != 0 {
			balance += change / l.baseLoss(p)
		}
	}
	return balance <= 0
}

func (l *learner) baseLoss(p *panel) float64 {
	return p.loss(p.baseRates(len(l.verdict.folds)), l.fitting)
}

// harmedBy returns a panel that a verdict takes below its base rate, or nil.
func (l *learner) harmedBy(v *verdict) *panel {
	for _, p := range l.panels {
		bar := max(l.loss(l.verdict, p), l.baseLoss(p))
		if !(l.loss(v, p) <= bar+l.slack(bar, p.leastWeight)) {
			return p
		}
	}
	return nil
}

// clearlyWorse is a ratio of losses beyond what fitting a few weights to few atoms costs.
const clearlyWorse = 1.1

// confirm makes up for the work that the search spared itself. Where learned clauses then leave a
// target clearly worse than its base rate, the latest ones go.
func (l *learner) confirm(ctx context.Context) error {
	if l.verdict.isRough {
		v, err := l.judge(ctx, l.state, nil, true)
		if err != nil {
			return err
		}
		l.advance(l.state, v)
	}
	for m := l.suspect(); m != nil; m = l.suspect() {
		t := l.try(ctx, edit{dropped: []*member{m}})
		if l.isSampled {
			if err := l.countExactly(ctx, t.state, l.state.exact.Weights); err != nil {
				return err
			}
		}
		v, err := l.judge(ctx, t.state, nil, true)
		if err != nil {
			return err
		}
		l.advance(t.state, v)
		l.record(Change{Removed: []*logic.Clause{m.clause}, Gain: t.gain})
	}
	return nil
}

// suspect returns the latest learned clause about a target that is clearly worse than both by
// its base rate and by the given model, or nil. Ties come first.
func (l *learner) suspect() *member {
	for _, p := range l.panels {
		bar := max(l.loss(l.given, p), l.baseLoss(p))
		if l.loss(l.verdict, p) <= clearlyWorse*bar+l.slack(bar, p.leastWeight) {
			continue
		}
		for _, literals := range []int{2, 1} {
			for _, m := range slices.Backward(l.state.members) {
				if !m.isGiven && p.group.literalsOf(m.clause) >= literals {
					return m
				}
			}
		}
	}
	return nil
}

// advance makes a state the current one.
func (l *learner) advance(s *state, v *verdict) {
	l.state, l.screen, l.verdict = s, newScreen(s, l.prior.StdDev, l.language.stage), v
	l.leastLoss = min(l.leastLoss, l.loss(v, l.panels...))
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
