package weights

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/holdout"
	"github.com/athanor/athanor/internal/engine/loglinear"
	"github.com/athanor/athanor/internal/learning"
	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/internal/passing"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/progress"
)

// maximise finds the optimum of the likelihood or the pseudo-likelihood, or returns an
// outOfReach. partly is nil unless the data are partly labelled.
func (l *learner) maximise(ctx, limited context.Context, partly *passing.Trainer) (*solution, error) {
	if err := l.prepare(ctx); err != nil {
		return nil, err
	}
	if err := l.checkSampling(partly != nil); err != nil {
		return nil, err
	}
	l.warnOfDropped(l.Model.Signature.Predicates)
	if l.symmetric != nil {
		l.Log.Notef("The model is symmetric, so its likelihood is exact without grounding.")
	} else if !l.isCounted() {
		l.Log.Notef("Grounded %s over %s, of which %d are sampled.", progress.Count(l.clauses, "clause"), progress.Count(l.atoms, "atom"), l.sampledAtoms)
	}
	s := &solution{stdDev: l.priorStdDev()}
	var start []float64
	var err error
	if l.tuning() {
		s.trials, start, err = l.tune(limited)
		if err != nil {
			return nil, cmp.Or(ctx.Err(), fmt.Errorf("choosing the prior: %w", err))
		}
		s.stdDev = slices.MaxFunc(s.trials, func(a, b Trial) int { return cmp.Compare(a.Score, b.Score) }).PriorStdDev
	}
	if partly != nil {
		start = l.space.VariablesAt(partly.Train(limited).Weights[:len(l.Hard)])
	}
	if l.start != nil {
		start = l.space.VariablesAt(l.start)
	}
	var unbounded []bool
	if l.NoPrior {
		s.fit, unbounded, err = l.fitWithoutPrior(limited, start)
	} else {
		s.fit, err = l.fit(limited, l.folds, s.stdDev, start)
	}
	if err != nil {
		return nil, err
	}
	s.weights = l.space.WeightsAt(s.x)
	for _, v := range l.space.VariableOf {
		s.moved, s.unbounded = append(s.moved, v >= 0), append(s.unbounded, v >= 0 && unbounded != nil && unbounded[v])
	}
	return s, nil
}

// isCounted reports whether the objective is a plain sum of flip terms, so that nothing
// need be grounded: no ground clause can hold two target atoms.
func (l *learner) isCounted() bool {
	return l.Generative ||
		!l.NoExact && !l.SumOutMissing && !l.Assumptions.QueryEvidence && !slices.Contains(l.Hard, true) && !slices.Contains(l.IsCollective, true)
}

// prepare counts or grounds the data.
func (l *learner) prepare(ctx context.Context) error {
	var sets []*sparse.Set
	for _, databases := range l.split() {
		folds, err := l.likelihoodsOf(ctx, databases)
		if err != nil {
			return err
		}
		for _, fold := range folds {
			l.folds, sets = append(l.folds, fold), append(sets, fold.sets()...)
		}
	}
	l.space = loglinear.NewSpace(l.Base, l.Held(), sets)
	for _, fold := range l.folds {
		fold.express(l.space)
	}
	return nil
}

func (l *learner) likelihoodsOf(ctx context.Context, databases []*facts.Database) ([]*likelihood, error) {
	if l.symmetric != nil {
		return []*likelihood{{symmetric: l.newSymmetricTerm(ctx, databases)}}, nil
	}
	if !l.isCounted() {
		whole, err := l.groundAll(ctx, databases)
		return []*likelihood{whole}, err
	}
	folds := 1
	if l.tuning() && len(l.Model.Databases) == 1 {
		folds = holdout.Parts
	}
	return l.count(ctx, databases, l.Generative && !l.SumAtoms, folds)
}

// priorStdDev returns the one that is given, or the default. Generative terms are averaged,
// so the default grows with the atoms: it is never stronger for each than the discriminative one.
func (l *learner) priorStdDev() float64 {
	switch {
	case l.NoPrior:
		return math.Inf(1)
	case len(l.PriorStdDevs) > 0:
		return l.PriorStdDevs[0]
	case !l.Generative:
		return DefaultDiscriminativeStdDev
	case l.SumAtoms:
		return DefaultGenerativeStdDev
	}
	most, largest := 0.0, ""
	for _, db := range l.Model.Databases {
		for _, p := range l.Predicted {
			if atoms := facts.CountTuples(db.Sizes(p)); atoms > most {
				most, largest = atoms, p.Name
			}
		}
	}
	stdDev := max(DefaultGenerativeStdDev, DefaultDiscriminativeStdDev*math.Sqrt(most))
	if stdDev > DefaultGenerativeStdDev {
		l.Log.Notef("%s has %.3g atoms, so the prior's standard deviation is %.6g.", largest, most, stdDev)
	}
	return stdDev
}

func (l *learner) objective(folds []*likelihood, stdDev float64, termsOf func(*likelihood) []loglinear.Term) *loglinear.Objective {
	o := &loglinear.Objective{Size: l.space.Size(), Precision: 1 / (stdDev * stdDev), FindGroups: l.groups}
	for _, fold := range folds {
		o.Terms = append(o.Terms, termsOf(fold)...)
	}
	return o
}

// roughly is close enough for a starting point, or to rank priors.
const roughly = 1e-3

// fit optimises the weights for some folds, from a start that may be nil.
func (l *learner) fit(ctx context.Context, folds []*likelihood, stdDev float64, start []float64) (fit, error) {
	o := l.objective(folds, stdDev, func(fold *likelihood) []loglinear.Term { return fold.terms })
	near := start != nil
	if start == nil {
		start = make([]float64, o.Size)
		isLarge := minimize.IsLarge(o, o.Size) && o.LeastCurvature() > 0
		// L-BFGS ends later from the optimum of the pseudo-likelihood than from the prior's mean.
		if slices.ContainsFunc(folds, func(fold *likelihood) bool { return fold.pseudo != nil }) && !isLarge {
			near = true
			rough := l.objective(folds, min(stdDev, DefaultGenerativeStdDev), func(fold *likelihood) []loglinear.Term { return fold.startTerms })
			start = minimize.Minimize(ctx, rough, start, minimize.Settings{Tolerance: roughly}).X
		} else if l.SumOutMissing {
			r := rand.New(rand.NewPCG(l.Seed, 0))
			for i := range start {
				start[i] = learning.Nudge * min(1, stdDev) * r.NormFloat64()
			}
		}
	}
	if o.Size > 0 && (len(sampledTerms(o)) > 0 || l.Method != Newton && !l.Generative) {
		return l.descend(ctx, o, start)
	}
	settings := minimize.Settings{Near: near, MaxIterations: l.MaxIterations, OnIteration: func(i int) { l.Log.Step("learning", i, 0) }}
	for _, part := range l.symmetric {
		settings.Magnitude = max(settings.Magnitude, floats.Norm(part.observed, 1))
	}
	if l.isTrial {
		settings.Tolerance = roughly
	}
	if l.Generative {
		settings.RelativeChange = l.RelativeChange
	}
	r := minimize.Minimize(ctx, o, start, settings)
	return fit{x: r.X, objective: o, iterations: r.Iterations, stop: r.Stop, remaining: r.Remaining}, nil
}

// Without a prior, a trace of one stays to keep the weights finite. Those that
// still move when it is made a hundred times weaker have no optimum. Curvature
// that is measured or sampled cannot see so faint a pull, so it keeps more.
const (
	traceStdDev      = 1e5
	exactTraceStdDev = 1e3
	unboundedMove    = 0.2
)

func (l *learner) fitWithoutPrior(ctx context.Context, start []float64) (best fit, unbounded []bool, err error) {
	stdDev := traceStdDev
	if l.sampledAtoms > 0 {
		stdDev = learning.SampledTraceStdDev
	} else if len(l.folds[0].exact) > 0 || l.symmetric != nil {
		stdDev = exactTraceStdDev
	}
	first, err := l.fit(ctx, l.folds, stdDev/10, start)
	if err != nil || first.stop != minimize.Converged && first.stop != minimize.Stalled {
		return first, nil, err
	}
	best, err = l.fit(ctx, l.folds, stdDev, first.x)
	if err != nil {
		return best, nil, err
	}
	unbounded = make([]bool, len(first.x))
	best.iterations += first.iterations
	for v := range unbounded {
		unbounded[v] = math.Abs(best.x[v])-math.Abs(first.x[v]) > unboundedMove
	}
	return best, unbounded, nil
}
