package weights

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/chains"
	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/progress"
)

// learner is one run of learning.
type learner struct {
	Options
	model             *model.Model
	program           *bind.Program
	targets, evidence []*logic.Predicate
	// hard marks the weights that are enforced. In base they are infinite, and one
	// more follows for the definitions that grounding adds.
	hard  []bool
	base  []float64
	space *space
	// folds holds one likelihood, or one for each part that tuning holds out.
	folds []*likelihood

	atoms, clauses, sampledAtoms int
	streams                      int // of random numbers, used so far
	// isTrial marks a fit that only ranks priors, and so may stop sooner.
	isTrial bool
}

func (o *Options) chains() int { return max(2, cmp.Or(o.Chains, chains.DefaultChains)) }

// Learn finds the weights of a model that best fit its databases.
//
// If ctx ends after the data have been counted, Learn returns the weights so far
// beside the error.
func Learn(ctx context.Context, m *model.Model, options Options) (*Result, error) {
	limited := ctx
	if options.TimeLimit > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, options.TimeLimit)
		defer cancel()
	}
	l, err := prepare(ctx, m, options)
	if err != nil {
		return nil, err
	}
	m = l.model
	result := &Result{Evidence: l.evidence, PriorStdDev: l.priorStdDev()}
	var start []float64
	if len(l.folds) > 1 {
		if result.Trials, start, err = l.tune(limited); err != nil && ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			return nil, fmt.Errorf("choosing the prior: %w", err)
		}
		result.PriorStdDev = slices.MaxFunc(result.Trials, func(a, b Trial) int { return cmp.Compare(a.Score, b.Score) }).PriorStdDev
	}

	var best fit
	var unbounded []bool
	if l.NoPrior {
		best, unbounded = l.fitWithoutPrior(limited)
	} else {
		best = l.fit(limited, l.folds, result.PriorStdDev, start)
	}
	result.Weights = l.space.weightsAt(best.x)[:len(l.hard)]
	for i, w := range m.Theory.Weights {
		if l.hard[i] {
			result.Weights[i] = w.Mean
		} else if math.IsNaN(result.Weights[i]) || math.IsInf(result.Weights[i], 0) {
			return nil, logic.Errorf(w.Pos, "the weight of %s grew too large to compute with", w.Source)
		}
	}
	if result.MLN, err = m.Weighted(result.Weights, result.Evidence); err != nil {
		return nil, err
	}
	result.Iterations, result.Status, result.Precision = best.iterations, best.status(ctx.Err() != nil), best.precision
	result.Reason = l.reason(best, ctx.Err() != nil)
	if p := best.precision; p != nil && p.RestartSweeps > 0 {
		l.Log.Warnf("The chains of a large component cannot cross between its modes, so they were restarted from the data. The weights fit the states near the data, and may not be the optimum over all states.")
	}
	result.ClauseStatuses = l.statuses(unbounded)
	if l.Report && ctx.Err() == nil {
		if result.Clauses, err = l.describe(ctx, result, best); err != nil {
			return nil, err
		}
	}
	return result, ctx.Err()
}

// newLearner checks the options, and decides which weights are enforced.
func newLearner(ctx context.Context, m *model.Model, options Options) (*learner, error) {
	m, err := m.Resolve(ctx)
	if err != nil {
		return nil, err
	}
	l := &learner{Options: options, model: m, program: bind.Of(m.Theory)}
	switch {
	case !l.Generative && len(l.Targets) == 0:
		return nil, logic.OptionErrorf("Options.Targets", "discriminative learning, the default, needs Options.Targets to name the predicates to predict; for generative learning give Options.Generative")
	case l.Generative && l.SumOutMissing:
		return nil, logic.OptionErrorf("Options.SumOutMissing", "Options.SumOutMissing needs discriminative learning: give Options.Targets instead of Options.Generative")
	case slices.ContainsFunc(l.PriorStdDevs, func(s float64) bool { return !(s >= minStdDev && s <= maxStdDev) }):
		return nil, logic.OptionErrorf("Options.PriorStdDevs", "Options.PriorStdDevs must be between %g and %g", minStdDev, maxStdDev)
	case l.tuning() && len(m.Databases) < 2:
		return nil, logic.OptionErrorf("Options.PriorStdDevs", "choosing among several Options.PriorStdDevs values needs at least two databases and Options.MultipleDatabases")
	}
	if l.targets, l.evidence, err = m.Targets(l.Targets, l.Assumptions); err != nil {
		return nil, err
	}
	for _, db := range m.Databases {
		if len(db.Soft) > 0 {
			fact := db.Soft[0]
			return nil, logic.Errorf(logic.Pos{File: db.Name}, "%s has a probability, but soft evidence is for inference, not for training data", db.AtomName(fact.Pred, fact.Args))
		}
		if db.Len() == 0 && len(m.Databases) > 1 {
			l.Log.Warnf("%s has no facts.", db.Name)
		}
		for _, p := range m.Signature.Predicates {
			if unknown := db.Relations[p.ID].Unknown; unknown.Len() > 0 && !l.SumOutMissing {
				return nil, logic.Errorf(logic.Pos{File: db.Name}, "%s is unknown, and only Options.SumOutMissing learns from unknown atoms", db.AtomName(p, unknown.Row(0)))
			}
		}
	}
	for _, w := range m.Theory.Weights {
		l.hard = append(l.hard, w.Hard && !l.Generative)
	}
	if err := l.softenBroken(ctx); err != nil {
		return nil, err
	}
	for i, w := range m.Theory.Weights {
		if l.base = append(l.base, w.Mean); l.hard[i] {
			l.base[i] = math.Inf(1)
		}
	}
	l.base = append(l.base, math.Inf(1))
	return l, nil
}

// The range in which a prior's precision can be computed with.
const (
	minStdDev = 1e-50
	maxStdDev = 1e50
)

func (l *learner) tuning() bool { return len(l.PriorStdDevs) > 1 && !l.NoPrior }

// prepare counts or grounds the data.
func prepare(ctx context.Context, m *model.Model, options Options) (*learner, error) {
	l, err := newLearner(ctx, m, options)
	if err != nil {
		return nil, err
	}
	l.warnOfGaps()
	independent := l.Generative || l.targetsAreIndependent()
	var sets []*sparse.Set
	for _, databases := range l.split() {
		var fold *likelihood
		if independent {
			fold, err = l.count(ctx, databases, l.Generative && !l.SumAtoms)
		} else {
			fold, err = l.groundAll(ctx, databases)
		}
		if err != nil {
			return nil, err
		}
		l.folds, sets = append(l.folds, fold), append(sets, fold.sets()...)
	}
	if !independent {
		l.Log.Notef("Grounded %s over %s, of which %d are sampled.", progress.Count(l.clauses, "clause"), progress.Count(l.atoms, "atom"), l.sampledAtoms)
	}

	held := make([]bool, len(l.base))
	for i, base := range l.base {
		held[i] = math.IsInf(base, 1) || l.model.Theory.Weights[i].Fixed
	}
	l.space = newSpace(l.base, held, sets)
	for _, fold := range l.folds {
		fold.express(l.space)
	}
	return l, nil
}

// softenBroken stops enforcing the hard formulas that the data break.
func (l *learner) softenBroken(ctx context.Context) error {
	var blocksOf [][]int
	for _, db := range l.model.Databases {
		if l.SumOutMissing {
			db = model.Hide(db, nil, false, true)
			for _, p := range l.targets {
				db.Relations[p.ID].Open = !l.Assumptions.QueryEvidence
			}
		}
		violations, err := l.program.Violations(ctx, db, l.hard)
		if err != nil {
			return err
		}
		for _, v := range violations {
			if !l.hard[v.Weight] {
				continue
			}
			w := l.model.Theory.Weights[v.Weight]
			l.Log.Warnf("%s: %s breaks the hard formula %s (%s is false), so it is learned as a soft one and written back as hard.",
				w.Pos, db.Name, strings.TrimSuffix(w.Source, "."), cmp.Or(v.Example, "a grounding"))
			if blocksOf == nil {
				blocksOf = l.model.Theory.BlocksByWeight()
			}
			for _, b := range blocksOf[v.Weight] {
				for _, share := range l.model.Theory.Blocks[b].Shares {
					l.hard[share.Weight] = false
				}
			}
		}
	}
	return nil
}

// warnOfGaps names what the data leave out.
func (l *learner) warnOfGaps() {
	var empty, incomplete []string
	missing := 0.0
	for _, p := range l.model.Signature.Predicates {
		listed, blocks := 0, 0.0
		for _, db := range l.model.Databases {
			listed, blocks = listed+db.Relations[p.ID].Len(), blocks+model.MissingBlocks(db, p)
		}
		if blocks > 0 {
			missing, incomplete = missing+blocks, append(incomplete, p.Name)
		} else if listed == 0 && (!l.SumOutMissing || !slices.Contains(l.targets, p)) {
			empty = append(empty, p.Name)
		}
	}
	if len(empty) > 0 {
		l.Log.Warnf("No facts are given for %s, so all such atoms are taken as false.", strings.Join(empty, ", "))
	}
	if missing > 0 && !l.SumOutMissing {
		l.Log.Warnf("No true atom is given for %s of %s. Such a value is missing, so the ground clauses that touch it are left out (Options.SumOutMissing sums over it instead).",
			progress.Count(missing, "block"), strings.Join(incomplete, ", "))
	}
}

// sparseAtoms is the number of atoms beyond which the default generative prior
// would outweigh the averaged terms of a sparse predicate.
const sparseAtoms = 1e6

func (l *learner) priorStdDev() float64 {
	switch {
	case l.NoPrior:
		return math.Inf(1)
	case len(l.PriorStdDevs) > 0:
		return l.PriorStdDevs[0]
	case !l.Generative:
		return DefaultDiscriminativeStdDev
	}
	most, largest := 0.0, ""
	for _, db := range l.model.Databases {
		for _, p := range l.targets {
			if atoms := facts.CountTuples(db.Sizes(p)); atoms > most {
				most, largest = atoms, p.Name
			}
		}
	}
	if most <= sparseAtoms || l.SumAtoms {
		return DefaultGenerativeStdDev
	}
	l.Log.Notef("%s has %.3g atoms, so the prior's standard deviation is their square root, %.6g.", largest, most, math.Sqrt(most))
	return math.Sqrt(most)
}

// fit is where an optimisation ended. Its objective was last evaluated there or,
// if it is sampled, one small step before.
type fit struct {
	x          []float64
	objective  *objective
	iterations int
	stop       minimize.Stop
	remaining  float64
	precision  *Precision
}

func (l *learner) objective(folds []*likelihood, stdDev float64, termsOf func(*likelihood) []term) *objective {
	o := &objective{size: l.space.size(), precision: 1 / (stdDev * stdDev)}
	for _, fold := range folds {
		o.terms = append(o.terms, termsOf(fold)...)
	}
	return o
}

// roughly is close enough for a starting point, or to rank priors.
const roughly = 1e-3

// fit optimises the weights for some folds, from a start that may be nil.
func (l *learner) fit(ctx context.Context, folds []*likelihood, stdDev float64, start []float64) fit {
	o := l.objective(folds, stdDev, func(fold *likelihood) []term { return fold.terms })
	near := start != nil
	if start == nil {
		start = make([]float64, o.size)
		if slices.ContainsFunc(folds, func(fold *likelihood) bool { return fold.pseudo != nil }) {
			near = true
			rough := l.objective(folds, min(stdDev, DefaultGenerativeStdDev), func(fold *likelihood) []term { return fold.startTerms })
			start = minimize.Minimize(ctx, rough, start, minimize.Settings{Tolerance: roughly}).X
		} else if l.SumOutMissing {
			// The values of a predicate that is never seen are alike at the prior
			// mean, which is then a saddle that no gradient leaves.
			const nudge = 0.05
			r := rand.New(rand.NewPCG(l.Seed, 0))
			for i := range start {
				start[i] = nudge * min(1, stdDev) * r.NormFloat64()
			}
		}
	}
	if o.size > 0 && (len(o.sampled()) > 0 || l.Method != Newton && !l.Generative) {
		return l.descend(ctx, o, start)
	}
	settings := minimize.Settings{Near: near, MaxIterations: l.MaxIterations, OnIteration: func(i int) { l.Log.Step("learning", i, 0) }}
	if l.isTrial {
		settings.Tolerance = roughly
	}
	if l.Generative {
		settings.RelativeChange = l.RelativeChange
	}
	r := minimize.Minimize(ctx, o, start, settings)
	return fit{x: r.X, objective: o, iterations: r.Iterations, stop: r.Stop, remaining: r.Remaining}
}

// Without a prior, a trace of one stays to keep the weights finite. Those that
// still move when it is made a hundred times weaker have no optimum. Curvature
// that is measured or sampled cannot see so faint a pull, so it keeps more.
const (
	traceStdDev        = 1e5
	exactTraceStdDev   = 1e3
	sampledTraceStdDev = 100
	unboundedMove      = 0.2
)

func (l *learner) fitWithoutPrior(ctx context.Context) (best fit, unbounded []bool) {
	stdDev := traceStdDev
	if l.sampledAtoms > 0 {
		stdDev = sampledTraceStdDev
	} else if len(l.folds[0].exact) > 0 {
		stdDev = exactTraceStdDev
	}
	first := l.fit(ctx, l.folds, stdDev/10, nil)
	unbounded = make([]bool, len(first.x))
	if first.stop != minimize.Converged && first.stop != minimize.Stalled {
		return first, unbounded
	}
	best = l.fit(ctx, l.folds, stdDev, first.x)
	best.iterations += first.iterations
	for v := range unbounded {
		unbounded[v] = math.Abs(best.x[v])-math.Abs(first.x[v]) > unboundedMove
	}
	return best, unbounded
}

func (l *learner) reason(f fit, interrupted bool) string {
	distance := fmt.Sprintf("the remaining step is %.1g", f.remaining)
	if f.precision != nil {
		distance = fmt.Sprintf("the remaining step is %.2g posterior standard deviations, from %.0f effective samples", f.precision.Step, f.precision.EffectiveSamples)
		if sweeps := f.precision.RestartSweeps; sweeps > 0 {
			distance += fmt.Sprintf(" within %d sweeps of the data", sweeps)
		}
	}
	switch f.stop {
	case minimize.Converged:
		return distance
	case minimize.SmallChange:
		return "the objective changed by less than Options.RelativeChange; " + distance
	case minimize.IterationLimit:
		return "the limit on iterations was reached; " + distance
	case minimize.Stalled:
		return "no further progress could be made; " + distance
	}
	if interrupted {
		return "it was interrupted"
	}
	return "the time limit was reached"
}
