// Package passing learns weights through message passing, where the likelihood is out of reach.
package passing

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/holdout"
	"github.com/athanor/athanor/internal/engine/messages"
	"github.com/athanor/athanor/internal/learning"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/progress"
)

// Trainer trains weights for what message passing predicts with them.
//
// A weight for each word fits its own labels so well that the rules which join targets
// would have nothing left to explain. So the local weights are fitted once without each
// fold, and the others to the labels that those have not seen (Wolpert 1992). One scale
// for each target says how far its local weights can be trusted on new data, and one for each
// of its + formulas how that differs from the rest.
type Trainer struct {
	learning.Task
	Settings
	databases []*arranged
	folds     int
	// GivesLabels says that a fold is predicted from the labels of the others too.
	GivesLabels bool
	// variables and labels count those of each target.
	variables, labels map[*logic.Predicate]float64

	// The parameters are the targets' scales, then the formulas', then shifts of single weights.
	// scaleOf, formulaOf and shiftOf hold each weight's, or -1.
	scaleOf, formulaOf, shiftOf []int32
	scales, parameters          int
	// isBias marks the weights of unit clauses.
	isBias []bool
	// scratch holds each worker's, for one prediction at a time.
	scratch []messages.Scratch
}

// Settings are the options of learning that bear on message passing.
type Settings struct {
	// PriorStdDevs, unless it is empty, are the priors to choose from.
	PriorStdDevs  []float64
	NoPrior       bool
	MaxIterations int
	Seed          uint64
	Log           progress.Log
}

// passingSteps is the length of a run of messages. With half as many, weights come to rely
// on the run being cut short, and sampling then predicts worse with them.
const passingSteps = 10

// NewTrainer grounds the task's databases.
func NewTrainer(ctx context.Context, t learning.Task, settings Settings) (*Trainer, error) {
	p := &Trainer{Task: t, Settings: settings, folds: holdout.Parts, variables: map[*logic.Predicate]float64{}, labels: map[*logic.Predicate]float64{}}
	err := learning.EachDatabase(ctx, p.Log, "grounding", t.Model.Databases,
		func(db *facts.Database) (*arranged, error) { return arrange(ctx, &t, db) },
		func(a *arranged) { p.databases = append(p.databases, a) })
	if err != nil {
		return nil, err
	}
	bytes, hasLabels, labels := 0.0, map[*logic.Predicate]bool{}, 0
	for _, a := range p.databases {
		bytes, labels = max(bytes, a.graph.Bytes(passingSteps)), labels+len(a.labels)
		for _, target := range a.targets {
			p.variables[target]++
		}
		for _, seen := range a.labels {
			p.labels[a.targets[seen.Variable]]++
			hasLabels[a.targets[seen.Variable]] = true
		}
	}
	ties, missing := 0.0, 0.0
	for _, a := range p.databases {
		own, ownMissing := a.ties(hasLabels)
		ties, missing = ties+own, missing+ownMissing
	}
	p.GivesLabels = labels >= learning.MinLabels && missing > learning.PartlyLabelled*ties
	if p.holdsOutDatabases() {
		p.folds = min(holdout.Parts, len(p.databases))
		for i, a := range p.databases {
			a.holdOutWhole(i % p.folds)
		}
	}
	p.numberParameters()
	return p, memory.Check(bytes*float64(parallel.Workers(p.folds)), "passing messages")
}

func (p *Trainer) holdsOutDatabases() bool { return !p.GivesLabels && len(p.databases) > 1 }

// numberParameters gives a shift to every weight but the copies of a local + formula with
// evidence, which are too many, and scales to the local weights of targets with labels.
func (p *Trainer) numberParameters() {
	theory, held := p.Model.Theory, p.Held()
	isCounted := make([]bool, len(p.Base))
	for _, a := range p.databases {
		for tally := range int32(a.net.Tallies.Len()) {
			for _, weight := range a.net.Tallies.Row(tally).Index {
				isCounted[weight] = true
			}
		}
		for _, f := range a.ungrounded {
			// No mean field can be infinite, so a hard rule gets a weight for the time being.
			isCounted[f.Weight], held[f.Weight] = true, held[f.Weight] && !p.Hard[f.Weight]
		}
	}
	var isWord []bool
	p.isBias, isWord = p.kindsOfWeights()
	p.scaleOf = slices.Repeat([]int32{-1}, len(p.Base))
	p.shiftOf = slices.Repeat([]int32{-1}, len(p.Base))
	scaled := map[*logic.Predicate]int32{}
	for weight := range theory.Weights {
		if pred := p.LocalTo[weight]; p.labels[pred] > 0 && isCounted[weight] && !held[weight] {
			if _, isKnown := scaled[pred]; !isKnown {
				scaled[pred] = int32(len(scaled))
			}
			p.scaleOf[weight] = scaled[pred]
		}
	}
	p.scales = len(scaled)
	p.numberFormulas(isWord)
	p.parameters = p.scales
	for weight := range theory.Weights {
		_, isScaled := scaled[p.LocalTo[weight]]
		if isCounted[weight] && !held[weight] && (!isScaled || !isWord[weight]) {
			p.shiftOf[weight] = int32(p.parameters)
			p.parameters++
		}
	}
}

// numberFormulas gives a scale to each + formula of a target but its first. That shared words
// tell more than unshared ones shows only on items that the words were not fitted to. That takes
// whole databases: within one, a held-out pair has an item that they were fitted to.
func (p *Trainer) numberFormulas(isWord []bool) {
	p.formulaOf = slices.Repeat([]int32{-1}, len(p.Base))
	if !p.holdsOutDatabases() {
		return
	}
	numbers, hasFirst := map[logic.Pos]int32{}, make([]bool, p.scales)
	for weight, w := range p.Model.Theory.Weights {
		scale := p.scaleOf[weight]
		if scale < 0 || !isWord[weight] {
			continue
		}
		if _, isKnown := numbers[w.Pos]; !isKnown {
			numbers[w.Pos] = -1
			if hasFirst[scale] {
				numbers[w.Pos] = int32(p.scales)
				p.scales++
			}
			hasFirst[scale] = true
		}
		p.formulaOf[weight] = numbers[w.Pos]
	}
}

// kindsOfWeights marks those of unit clauses, and those of the other formulas that have several copies.
func (p *Trainer) kindsOfWeights() (isBias, isWord []bool) {
	theory := p.Model.Theory
	copies := map[logic.Pos]int{}
	isBias = make([]bool, len(theory.Weights))
	isWord = make([]bool, len(theory.Weights))
	for _, w := range theory.Weights {
		copies[w.Pos]++
	}
	for _, f := range theory.Features {
		isBias[f.Weight] = f.Clause != nil && len(f.Clause.Literals) == 1
		isWord[f.Weight] = !isBias[f.Weight] && copies[theory.Weights[f.Weight].Pos] > 1
	}
	return isBias, isWord
}

// mean returns a weight's prior mean, which for a hard one with a shift is 0.
func (p *Trainer) mean(weight int32) float64 {
	if p.shiftOf[weight] >= 0 && p.Hard[weight] {
		return 0
	}
	return p.Base[weight]
}

// start returns the parameters at which the collective weights are 0.
func (p *Trainer) start() []float64 {
	x, r := make([]float64, p.parameters), rand.New(rand.NewPCG(p.Seed, 0))
	isLatent := slices.ContainsFunc(p.Predicted, func(target *logic.Predicate) bool { return p.labels[target] == 0 })
	for weight, isCollective := range p.IsCollective {
		shift := p.shiftOf[weight]
		if shift >= 0 && isCollective {
			x[shift] = -p.mean(int32(weight))
		}
		if shift >= 0 && isLatent {
			x[shift] += learning.Nudge * r.NormFloat64()
		}
	}
	return x
}

// weightsAt joins local weights and parameters.
func (p *Trainer) weightsAt(local, x []float64) []float64 {
	weights := slices.Clone(p.Base)
	for weight, mean := range p.Base {
		if scale := p.scaleOf[weight]; scale >= 0 {
			weights[weight] += (1 + x[scale]) * (local[weight] - mean)
		}
		if formula := p.formulaOf[weight]; formula >= 0 {
			weights[weight] += x[formula] * (local[weight] - mean)
		}
		if shift := p.shiftOf[weight]; shift >= 0 {
			weights[weight] += x[shift]
		}
	}
	return weights
}
