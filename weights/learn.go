package weights

import (
	"cmp"
	"context"
	"math"
	"strings"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/engine/loglinear"
	"github.com/athanor/athanor/internal/learning"
	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

// learner is one run of learning.
type learner struct {
	Options
	learning.Task

	// The rest serves the likelihood. folds holds one, or one for each part that tuning holds out.
	space                        *loglinear.Space
	folds                        []*likelihood
	atoms, clauses, sampledAtoms int
	symmetric                    map[*facts.Database]symmetricPart // nil unless symmetry solves them all
	streams                      int                               // of random numbers, used so far
	// flipSampler is nil if no flips may be sampled, and start if a fit begins at the prior.
	flipSampler *flips.Sampler
	start       []float64
	// isTrial marks a fit that only ranks priors, and so may stop sooner.
	isTrial bool
}

// solution is what either route of learning ends with.
type solution struct {
	weights []float64
	// moved marks the weights that the data bear on, and unbounded, unless it is nil,
	// those that only a prior would keep finite.
	moved, unbounded []bool
	stdDev           float64
	trials           []Trial
	fit
}

// fit is where an optimisation ended. Its objective was last evaluated there or, if it
// is sampled, one small step before. Message passing leaves no objective.
type fit struct {
	x          []float64
	objective  *loglinear.Objective
	iterations int
	stop       minimize.Stop
	remaining  float64
	precision  *Precision
	// isFromSample says that the objective holds a sample of some predicate's false atoms.
	isFromSample bool
	// lastMove is the most that drawing it again last changed a weight.
	lastMove float64
}

// Learn finds the weights of a model that best fit its databases.
//
// If ctx ends after the data have been counted, Learn returns the weights so far
// beside the error.
func Learn(ctx context.Context, m *model.Model, options Options) (*Result, error) {
	m, err := m.Resolve(ctx)
	if err != nil {
		return nil, err
	}
	return learn(ctx, m, options)
}

// learnAsGiven takes a resolved model, and each feature as it is.
func learnAsGiven(ctx context.Context, m *model.Model, options Options) (*Result, error) {
	limited := ctx
	if options.TimeLimit > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, options.TimeLimit)
		defer cancel()
	}
	l, err := newLearner(ctx, m, options)
	if err != nil {
		return nil, err
	}
	l.warnOfGaps()
	s, err := l.solve(ctx, limited)
	if err != nil {
		return nil, err
	}
	result := &Result{
		Weights: s.weights[:len(l.Hard)], Evidence: l.Evidence, PriorStdDev: s.stdDev, Trials: s.trials, ClauseStatuses: l.statuses(s),
		Iterations: s.iterations, Status: s.status(ctx.Err() != nil), Precision: s.precision, FromSample: s.isFromSample,
	}
	result.Reason = s.reason(result.Status)
	l.noteFewLabels(s)
	for i, w := range m.Theory.Weights {
		if l.Hard[i] {
			result.Weights[i] = w.Mean
		} else if math.IsNaN(result.Weights[i]) || math.IsInf(result.Weights[i], 0) {
			return nil, logic.Errorf(w.Pos, "the weight of %s grew too large to compute with", w.Source)
		}
	}
	result.MLN, err = m.Weighted(result.Weights, result.Evidence)
	if err != nil {
		return nil, err
	}
	if l.Report && ctx.Err() == nil {
		result.Clauses, err = l.describe(ctx, result, s.fit)
		if err != nil {
			return nil, err
		}
	}
	return result, ctx.Err()
}

// newLearner checks the options against a resolved model, and decides which weights are enforced.
func newLearner(ctx context.Context, m *model.Model, options Options) (*learner, error) {
	l := &learner{Options: options, Task: learning.Task{
		Model: m, Program: bind.Of(m.Theory), OnlyListed: options.Assumptions.QueryEvidence, UnlistedAreUnknown: options.SumOutMissing,
	}}
	if len(m.Databases) == 1 {
		l.Program.Log = l.Log
	}
	if err := options.check(); err != nil {
		return nil, err
	}
	var err error
	l.Predicted, l.Evidence, err = m.Targets(options.Targets, options.Assumptions)
	if err != nil {
		return nil, err
	}
	for _, db := range m.Databases {
		if err := l.checkDatabase(db); err != nil {
			return nil, err
		}
	}
	for _, w := range m.Theory.Weights {
		l.Hard = append(l.Hard, w.Hard && !l.Generative)
	}
	if err := l.softenBroken(ctx); err != nil {
		return nil, err
	}
	for i, w := range m.Theory.Weights {
		l.Base = append(l.Base, w.Mean)
		if l.Hard[i] {
			l.Base[i] = math.Inf(1)
		}
	}
	l.Base = append(l.Base, math.Inf(1))
	if !l.Generative {
		l.LocalTo, l.IsCollective = l.FindLocal()
	}
	return l, nil
}

func (l *learner) checkDatabase(db *facts.Database) error {
	if len(db.Soft) > 0 {
		fact := db.Soft[0]
		return logic.Errorf(logic.Pos{File: db.Name}, "%s has a probability, but soft evidence is for inference, not for training data", db.AtomName(fact.Pred, fact.Args))
	}
	if db.Len() == 0 && len(l.Model.Databases) > 1 {
		l.Log.Warnf("%s has no facts.", db.Name)
	}
	for _, p := range db.Signature.Predicates {
		if unknown := db.Relations[p.ID].Unknown; unknown.Len() > 0 && !l.SumOutMissing {
			return logic.Errorf(logic.Pos{File: db.Name}, "%s is unknown, and only Options.SumOutMissing learns from unknown atoms", db.AtomName(p, unknown.Row(0)))
		}
	}
	return nil
}

// softenBroken stops enforcing the hard formulas that the data break.
func (l *learner) softenBroken(ctx context.Context) error {
	var blocksOf [][]int
	for _, db := range l.Model.Databases {
		if l.SumOutMissing {
			db = model.Hide(db, nil, false, true)
			for _, p := range l.Predicted {
				db.Relations[p.ID].Open = !l.Assumptions.QueryEvidence
			}
		}
		violations, err := l.Program.Violations(ctx, db, l.Hard)
		if err != nil {
			return err
		}
		for _, v := range violations {
			if !l.Hard[v.Weight] {
				continue
			}
			w := l.Model.Theory.Weights[v.Weight]
			l.Log.Warnf("%s: %s breaks the hard formula %s (%s is false), so it is learned as a soft one and written back as hard.",
				w.Pos, db.Name, strings.TrimSuffix(w.Source, "."), cmp.Or(v.Example, "a grounding"))
			if blocksOf == nil {
				blocksOf = l.Model.Theory.BlocksByWeight()
			}
			for _, b := range blocksOf[v.Weight] {
				for _, share := range l.Model.Theory.Blocks[b].Shares {
					l.Hard[share.Weight] = false
				}
			}
		}
	}
	return nil
}
