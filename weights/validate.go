package weights

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/progress"
	"github.com/athanor/athanor/query"
	"github.com/athanor/athanor/score"
)

// Validation is how well one target is predicted on held-out data, with all folds pooled.
type Validation struct {
	Predicate *logic.Predicate
	// Local is for the model without the rules that join targets. It is nil if there are none.
	Model, Local, BaseRate *score.Measures
}

// Validate learns from all but one fold of the data in turn, and predicts that fold. It
// scores the model beside two simpler ones.
func Validate(ctx context.Context, m *model.Model, options Options) ([]Validation, error) {
	m, err := m.Resolve(ctx)
	if err != nil {
		return nil, err
	}
	if len(options.Targets) == 0 {
		return nil, logic.OptionErrorf("Options.Targets", "validation needs Options.Targets to name the predicates to predict")
	}
	log := options.Log
	options.Log = progress.Log{}
	l, err := newLearner(ctx, m, options)
	if err != nil {
		return nil, err
	}
	splits := l.holdOut()
	log.Step("validating", 0, 2)
	full, passedMessages, err := l.crossValidate(ctx, splits, m.Theory, options)
	if err != nil {
		return nil, err
	}
	var local predictions
	if _, isCollective := l.FindLocal(); slices.Contains(isCollective, true) {
		log.Step("validating", 1, 2)
		// Message passing chooses its prior, and the links must not get the credit for that.
		options.passesMessages = passedMessages
		local, _, err = l.crossValidate(ctx, splits, m.Theory.Keep(func(weight int) bool { return !isCollective[weight] }), options)
		if err != nil {
			return nil, err
		}
	}
	var all []Validation
	for _, p := range l.Predicted {
		if own := full[p]; own != nil {
			all = append(all, Validation{p, own.measure(), local[p].measure(), own.baseRate().measure()})
		}
	}
	return all, nil
}

// predictions holds those of each target.
type predictions map[*logic.Predicate]*predicted

// predicted lists held-out atoms. For a predicate with blocks, it also numbers each atom's
// block and value.
type predicted struct {
	atoms          []score.Prediction
	blocks, values []int32
}

func (p *predicted) measure() *score.Measures {
	if p == nil {
		return nil
	}
	measures := score.Measure(p.atoms, score.DefaultThreshold)
	measures.BlockAccuracy = score.BlockAccuracy(p.atoms, p.blocks)
	return &measures
}

// baseRate predicts each atom by the share of true ones among those of its value.
func (p *predicted) baseRate() *predicted {
	valueOf := func(atom int) int32 {
		if p.values == nil {
			return 0
		}
		return p.values[atom]
	}
	all, positives := map[int32]float64{}, map[int32]float64{}
	for i, a := range p.atoms {
		all[valueOf(i)]++
		positives[valueOf(i)] += float64(network.TruthOf(a.True))
	}
	rated := &predicted{atoms: slices.Clone(p.atoms), blocks: p.blocks}
	for i := range rated.atoms {
		rated.atoms[i].P = positives[valueOf(i)] / all[valueOf(i)]
	}
	return rated
}

func (all predictions) logLikelihood() (total float64) {
	for _, target := range slices.SortedFunc(maps.Keys(all), func(a, b *logic.Predicate) int { return a.ID - b.ID }) {
		for _, a := range all[target].atoms {
			if a.True {
				total += math.Log(max(a.P, score.MinProbability))
			} else if !target.HasBlocks() {
				total += math.Log(max(1-a.P, score.MinProbability))
			}
		}
	}
	return total
}

// crossValidate learns and infers as a user would, once for each split. It also reports
// whether some were learned through message passing.
func (l *learner) crossValidate(ctx context.Context, splits []split, theory *cnf.Theory, options Options) (all predictions, passedMessages bool, err error) {
	options.Log, options.Report = progress.Log{}, false
	var names []string
	for _, p := range l.Predicted {
		names = append(names, p.Name)
	}
	asked, err := l.Model.ParseQueries(strings.Join(names, ","))
	if err != nil {
		return nil, false, err
	}
	inferring := query.Options{Assumptions: model.Assumptions{QueryEvidence: l.Assumptions.QueryEvidence}, BreakHardClauses: true}
	inferring.Seed, inferring.Precision, inferring.MaxSteps = l.Seed, scorePrecision, scoreSteps
	all, numbers := predictions{}, &blockNumbers{}
	for _, s := range splits {
		learned, err := learn(ctx, l.Model.WithTheory(theory).With(s.training...), options)
		if err != nil {
			return nil, false, fmt.Errorf("learning without a fold: %w", err)
		}
		passedMessages = passedMessages || learned.Status == Approximate && !learned.FromSample
		for _, t := range s.tests {
			result, err := query.Run(ctx, learned.MLN.With(t.evidence).Asking(asked...), inferring)
			if err != nil {
				return nil, false, fmt.Errorf("predicting a fold: %w", err)
			}
			l.record(all, numbers, t, result.Answers)
		}
	}
	return all, passedMessages, nil
}

// blockNumbers numbers the blocks of all tests, and their values by name.
type blockNumbers struct {
	blocks int32
	values facts.Domain
}

// record adds the answers that are held out, and whose truth is known.
func (l *learner) record(all predictions, numbers *blockNumbers, t test, answers []query.Answer) {
	labelled, firsts := map[*logic.Predicate]*facts.Table{}, map[*logic.Predicate]int32{}
	for _, p := range l.Predicted {
		if p.HasBlocks() {
			labelled[p], firsts[p] = t.truth.Relations[p.ID].True.Project(p.KeyArgs()), numbers.blocks
			numbers.blocks += int32(labelled[p].Len())
		}
	}
	var args, key []int32
	for _, a := range answers {
		p := a.Pred
		args = args[:0]
		for i, name := range a.Args {
			args = append(args, t.truth.Domains[p.Args[i].ID].Find(name))
		}
		block, truth := 0, l.Observed(t.truth, p, args)
		if p.HasBlocks() {
			key = facts.Pick(slices.Grow(key, len(args)), args, p.KeyArgs())
			block = labelled[p].Find(key)
		}
		if block < 0 || truth == network.Unknown && !p.HasBlocks() || slices.Contains(args, -1) || !t.isScored(p, args) {
			continue
		}
		if all[p] == nil {
			all[p] = &predicted{}
		}
		own := all[p]
		own.atoms = append(own.atoms, score.Prediction{P: a.Probability, True: truth == network.True})
		if p.HasBlocks() {
			value := ""
			for _, arg := range p.Exclusive {
				value += a.Args[arg] + ","
			}
			own.blocks, own.values = append(own.blocks, firsts[p]+int32(block)), append(own.values, numbers.values.Add(value))
		}
	}
}
