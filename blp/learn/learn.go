// Package learn finds a Bayesian logic program for one predicate of some
// databases, and cross-validates that.
//
// A body is a few slots, each empty or holding a template: a literal over a fixed
// set of variables. A particle swarm looks for the body that best covers the
// positives that earlier clauses have left. The clauses of several such coverings
// are pooled, and their probabilities are fitted together under noisy-or.
package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/parallel"
)

// Result is a learned program.
type Result struct {
	Program *blp.Program
	// Milestones follows each covering.
	Milestones [][]Milestone
}

// Learn learns from databases that share a signature. Each is a world of its own,
// in which the target's unlisted atoms are false, unless the options leave them out. If ctx ends after a clause has been
// found, Learn returns a program of the clauses so far together with the error.
func Learn(ctx context.Context, databases []*facts.Database, options Options) (*Result, error) {
	t, err := train(ctx, databases, nil, &options)
	if t == nil {
		return nil, err
	}
	return &Result{t.program(databases), t.milestones}, err
}

// theory is what training finds.
type theory struct {
	*language
	causes     Causes
	rules      []rule
	milestones [][]Milestone
}

// train passes over the atoms that heldOut lists for each database.
func train(ctx context.Context, databases []*facts.Database, heldOut []*facts.Table, options *Options) (*theory, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if len(databases) == 0 {
		return nil, errors.New("there is no database to learn from")
	}
	l, err := newLanguage(databases, options)
	if err != nil {
		return nil, err
	}
	w := newWorld(ctx, l, databases)
	j := newJudge(w, w.examples(heldOut, options.QueryEvidence), maxListed)
	switch {
	case j.positives.Len() == 0:
		return nil, fmt.Errorf("the training data have no true atom of %s", l.target.Name)
	case j.listed != nil && j.negatives == 0:
		return nil, fmt.Errorf("only listed atoms are learned from, but no false atom of %s is listed", l.target.Name)
	case len(l.templates) == 0:
		return nil, fmt.Errorf("the training data have no facts, beside those of %s, to build clauses from", l.target.Name)
	}
	options.Log.Notef("%s has %d true and %.0f false atoms. There are %d templates. Attribute types: %s.",
		l.target.Name, j.positives.Len(), j.negatives, len(l.templates), l.attributeNames(databases[0].Signature))

	t := &theory{language: l, causes: options.Causes, milestones: make([][]Milestone, options.Coverings)}
	found := make([][]body, options.Coverings)
	memos := make([]*memo, parallel.Workers(options.Coverings))
	for i := range memos {
		memos[i] = j.newMemo()
	}
	var done atomic.Int64
	err = parallel.Try(ctx, options.Coverings, func(worker, i int) error {
		found[i], t.milestones[i] = memos[worker].covering(ctx, options, i)
		options.Log.Step("Covering", int(done.Add(1)), options.Coverings)
		return ctx.Err()
	})
	bodies := slices.Concat(found...)
	if err != nil && len(bodies) == 0 {
		return nil, err
	}
	if j.tooCostly {
		options.Log.Warnf("some bodies were passed over, because their joins pass the limit of %.0f bindings", maxJoinWork)
	}
	// Clauses are of no use without probabilities, so an interrupt waits for those.
	w.ctx = context.WithoutCancel(ctx)
	if err != nil {
		// Joins that were cut short may have been remembered.
		clear(j.known)
		clear(memos[0].bodies)
	}
	counted, err := j.newSample(memos[0].distinct(bodies), options.Causes)
	if err != nil {
		return nil, err
	}
	t.rules = estimate(w.ctx, counted, options)
	clauses := t.rules[:len(t.rules)-1]
	if len(clauses) == 0 {
		options.Log.Warnf("no clause beats the base rate of %s, so every atom gets that rate", l.target.Name)
	}
	slices.SortStableFunc(clauses, func(a, b rule) int { return cmp.Compare(b.p, a.p) })
	return t, ctx.Err()
}

// predict returns the probability of each of some target atoms of a database, as
// a query to the theory's program would. Unknown evidence is summed out as in fitting.
func (t *theory) predict(ctx context.Context, db *facts.Database, atoms *facts.Table) []float64 {
	p := make([]float64, atoms.Len())
	count := newWorld(ctx, t.language, []*facts.Database{db}).eachCompletion(func(_ int, w *world) {
		logFailures := make([]float64, len(p))
		for _, r := range t.rules {
			logFailure := math.Log1p(-r.p)
			w.eachSum(w.causes(r.body, t.causes), atoms, func(row int, causes float64) { logFailures[row] += causes * logFailure })
		}
		for row, logFailure := range logFailures {
			p[row] -= math.Expm1(logFailure)
		}
	})
	for row := range p {
		p[row] /= float64(count)
	}
	return p
}
