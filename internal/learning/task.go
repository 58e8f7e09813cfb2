// Package learning states what weights are to be learned from, for both routes to them.
package learning

import (
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/holdout"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/progress"
)

const (
	// DefaultStdDev is that of the discriminative prior.
	DefaultStdDev = 2
	// MinLabels gives each fold five labels to be judged on. With fewer, held-out scores are noise.
	MinLabels = 5 * holdout.Parts
	// PartlyLabelled is the share of missing labels from which the likelihood of the others
	// loses too much: the clauses that touch a missing one are left out of it.
	PartlyLabelled = 0.2
	// Nudge is the size of a random start. The values of a predicate that is never seen are
	// alike at the prior mean, which is then a saddle that no gradient leaves.
	Nudge = 0.05
	// SampledTraceStdDev is the faintest prior whose pull noisy or approximate gradients can show.
	SampledTraceStdDev = 100
)

// Task is a resolved model with what is to be learned from it.
type Task struct {
	Model   *model.Model
	Program *bind.Program
	// Predicted lists the targets, and Evidence the other predicates.
	Predicted, Evidence []*logic.Predicate
	// OnlyListed predicts just the atoms that the data list, and UnlistedAreUnknown reads the
	// others as unknown in place of false.
	OnlyListed, UnlistedAreUnknown bool
	// Hard marks the weights that are enforced. In Base they are infinite, and one
	// more follows for the definitions that grounding adds.
	Hard []bool
	Base []float64
	// LocalTo and IsCollective are as FindLocal gives them.
	LocalTo      []*logic.Predicate
	IsCollective []bool
}

// Held marks the weights that keep their base.
func (t *Task) Held() []bool {
	held := make([]bool, len(t.Base))
	for i, base := range t.Base {
		held[i] = math.IsInf(base, 1) || t.Model.Theory.Weights[i].Fixed
	}
	return held
}

// Hidden returns a database with every target unknown, even the blocks that lack a value.
func (t *Task) Hidden(db *facts.Database) *facts.Database {
	view := model.Hide(db, t.Predicted, t.OnlyListed, true)
	for _, p := range t.Evidence {
		view.Relations[p.ID].Open = view.Relations[p.ID].Open && t.UnlistedAreUnknown
	}
	return view
}

// Observed returns what the training data say of an atom.
func (t *Task) Observed(db *facts.Database, p *logic.Predicate, args []int32) network.Truth {
	isTrue := db.Relations[p.ID].True.Has(args)
	if t.UnlistedAreUnknown && !isTrue && !db.Relations[p.ID].False.Has(args) || db.Relations[p.ID].Unknown.Has(args) {
		return network.Unknown
	}
	return network.TruthOf(isTrue)
}

// FindLocal returns, for each weight whose ground clauses each have one target atom, that
// atom's predicate. The other weights with a target are collective.
func (t *Task) FindLocal() (localTo []*logic.Predicate, isCollective []bool) {
	theory := t.Model.Theory
	localTo = make([]*logic.Predicate, len(theory.Weights))
	isCollective = make([]bool, len(theory.Weights))
	// The predicates of an expanded formula are the same in every database.
	expanded, _ := theory.Expand(t.Model.Databases[0])
	for i, f := range slices.Concat(theory.Features, expanded) {
		targets := slices.DeleteFunc(f.Predicates(), func(p *logic.Predicate) bool { return !slices.Contains(t.Predicted, p) })
		if len(targets) == 0 {
			continue
		}
		isLocal := len(targets) == 1 && i < len(theory.Features) && f.Whole == nil && !slices.ContainsFunc(f.Clause.Literals, func(literal logic.Literal) bool {
			return literal.Pred == targets[0] && slices.ContainsFunc(literal.Args, func(arg logic.Term) bool { return arg.IsVar() && f.Clause.Vars[arg.Var].Existential })
		})
		isCollective[f.Weight] = isCollective[f.Weight] || !isLocal
		localTo[f.Weight] = targets[0]
		if isCollective[f.Weight] {
			localTo[f.Weight] = nil
		}
	}
	return localTo, isCollective
}

// EachDatabase prepares databases side by side, and hands over the results in order.
func EachDatabase[T any](ctx context.Context, log progress.Log, step string, databases []*facts.Database,
	prepare func(db *facts.Database) (T, error), use func(T),
) error {
	// Waves bound the results that wait for their turn.
	const wave = 64
	var watch memory.Watch
	for first := 0; first < len(databases); first += wave {
		log.Step(step, first, len(databases))
		results := make([]T, min(wave, len(databases)-first))
		err := parallel.Try(ctx, len(results), func(_, i int) (err error) {
			if err := watch.Check("going on %s after %d of %d databases", step, first+i, len(databases)); err != nil {
				return err
			}
			results[i], err = prepare(databases[first+i])
			return err
		})
		if err != nil {
			return err
		}
		for _, result := range results {
			use(result)
		}
	}
	return nil
}
