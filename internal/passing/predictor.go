package passing

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/holdout"
	"github.com/athanor/athanor/internal/engine/messages"
	"github.com/athanor/athanor/internal/learning"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

// Predictor passes messages over a model's databases with their targets hidden, for a search
// that has fitted weights without each of their holdout.Folds. Hard formulas count by those weights too.
type Predictor struct{ passing *Trainer }

// NewPredictor grounds a resolved model, whose targets may have unknown atoms.
func NewPredictor(ctx context.Context, m *model.Model, targets []*logic.Predicate, queryEvidence bool) (*Predictor, error) {
	t := learning.Task{Model: m, Program: bind.Of(m.Theory), Predicted: targets, OnlyListed: queryEvidence, Hard: make([]bool, len(m.Theory.Weights))}
	for _, p := range m.Signature.Predicates {
		if !slices.Contains(targets, p) {
			t.Evidence = append(t.Evidence, p)
		}
	}
	t.Base = append(make([]float64, len(t.Hard)), math.Inf(1))
	t.LocalTo, t.IsCollective = t.FindLocal()
	p, err := NewTrainer(ctx, t, Settings{})
	if err != nil {
		return nil, err
	}
	if len(p.databases) > 1 {
		p.GivesLabels, p.folds = false, min(holdout.Parts, len(p.databases))
		for i, a := range p.databases {
			a.holdOutWhole(i % p.folds)
		}
	}
	return &Predictor{p}, nil
}

// around returns the passing in which the weights that are not cross-fitted have some values.
func (p *Trainer) around(weights []float64) *Trainer {
	moved := *p
	moved.Base = slices.Clone(p.Base)
	for weight, value := range weights {
		if p.scaleOf[weight] < 0 {
			moved.Base[weight] = value
		}
	}
	return &moved
}

// Marginals is the held-out probabilities of the target atoms.
type Marginals struct {
	passing *Trainer
	// runs holds the same number for each database.
	runs []settledRun
}

type settledRun struct {
	*run
	inputs []float64
	// predicted holds the probabilities after the first steps.
	predicted []float64
	mode
}

// Predict takes the weights that were fitted without each fold. Where one run of messages
// predicts all folds, the rules that join targets have the mean of their weights.
func (r *Predictor) Predict(ctx context.Context, folds [][]float64) *Marginals {
	p, mean, runsEach := r.passing, make([]float64, len(folds[0])), 1
	for _, weights := range folds {
		floats.AddScaled(mean, 1/float64(len(folds)), weights)
	}
	if p.GivesLabels {
		runsEach = p.folds
	}
	runs := make([]settledRun, runsEach*len(p.databases))
	eachWithScratch(len(runs), func(s *messages.Scratch, i int) {
		ties := mean
		if len(runs) > 1 {
			ties = folds[i%p.folds]
		}
		run := p.around(ties).newRun(p.databases[i/runsEach], folds, i%runsEach)
		inputs := run.inputsAt(make([]float64, p.parameters))
		run.graph.Run(ctx, s, inputs, passingSteps)
		predicted := slices.Clone(run.graph.Probabilities(s))
		runs[i] = settledRun{run, inputs, predicted, run.settle(ctx, s, inputs)}
	})
	return &Marginals{p, runs}
}

func eachWithScratch(jobs int, do func(s *messages.Scratch, job int)) {
	scratch := slices.Repeat([]messages.Scratch{{Forgets: true}}, parallel.Workers(jobs))
	parallel.Each(jobs, func(worker, job int) { do(&scratch[worker], job) })
}

// WeighModes also tries the states in which one value has taken over, and keeps the likeliest.
// It costs twice as much as Predict.
func (m *Marginals) WeighModes(ctx context.Context) {
	modes := make([]mode, takeovers*len(m.runs))
	eachWithScratch(len(modes), func(s *messages.Scratch, i int) {
		r := &m.runs[i/takeovers]
		modes[i] = r.takeOver(ctx, s, r.inputs, r.predicted, i%takeovers, passingSteps)
	})
	for i := range m.runs {
		m.runs[i].mode = likeliestMode(append([]mode{m.runs[i].mode}, modes[i*takeovers:][:takeovers]...))
	}
}

// Of returns the probability of an atom of one of the databases, if the ground network has it.
func (m *Marginals) Of(database int, pred *logic.Predicate, args []int32) (probability float64, isGrounded bool) {
	a, runsEach := m.passing.databases[database], len(m.runs)/len(m.passing.databases)
	atom := a.number(pred, args)
	if atom < 0 {
		return 0, false
	}
	return m.runs[database*runsEach+int(a.folds[a.net.VariableOf(atom)])%runsEach].probabilities[atom], true
}

// Retrain moves weights that were fitted without each fold, and those fitted to all, to
// where messages predict best. It returns nil if that saves less than some nats even on the
// labels that it is fitted to.
func (r *Predictor) Retrain(ctx context.Context, folds [][]float64, whole []float64, nats float64) (newFolds [][]float64, newWhole []float64) {
	p := r.passing.around(whole)
	o, start := p.newPrediction(ctx, folds), make([]float64, p.parameters)
	o.frozen = make([]bool, p.parameters)
	for weight, w := range p.Model.Theory.Weights {
		if shift := p.shiftOf[weight]; w.Hard && shift >= 0 {
			o.frozen[shift] = true
		}
	}
	o.plan(start, passingSteps)
	best := o.minimize(start, learning.DefaultStdDev, holdout.AllFolds)
	if !(best.Value < o.loss(start, holdout.AllFolds)-nats) {
		return nil, nil
	}
	for fold, weights := range folds {
		x := o.minimize(start, learning.DefaultStdDev, ^holdout.FoldSet(1<<fold)).X
		newFolds = append(newFolds, p.weightsAt(weights, x)[:len(whole)])
	}
	return newFolds, p.weightsAt(whole, best.X)[:len(whole)]
}
