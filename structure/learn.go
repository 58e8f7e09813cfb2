package structure

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/weights"
)

// learner is one run of the search.
type learner struct {
	Options
	model      *model.Model
	likelihood *weights.PseudoLikelihood
	prior      weights.Prior
	language   *language
	sources    []source
	panels     []*panel
	isSampled  bool
	pool       *pool
	tariff     tariff
	// seeds lists the given clauses that start as candidates.
	seeds []*logic.Clause

	state   *state
	screen  *screen
	changes []Change
	// refuted counts the new clauses that gained on the sample alone.
	refuted int
}

// Learn adds clauses to a model, and revises and removes its ordinary ones, as long
// as that improves the penalised score. The model is left as it is. It should have
// been loaded with unit clauses.
//
// If ctx ends after the given model has been fitted, Learn returns the best model so
// far beside the error.
func Learn(ctx context.Context, m *model.Model, options Options) (*Result, error) {
	return learn(ctx, m, options, defaultSampling)
}

func learn(ctx context.Context, m *model.Model, options Options, limits sampling) (*Result, error) {
	limited := ctx
	if options.TimeLimit > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, options.TimeLimit)
		defer cancel()
	}
	l, err := newLearner(ctx, m, options, limits)
	if err != nil {
		return nil, err
	}
	if err = l.search(limited); err != nil && !errors.Is(err, limited.Err()) {
		return nil, err
	}
	result := l.result(context.WithoutCancel(ctx))
	switch {
	case err == nil:
		result.Status = Finished
	case ctx.Err() == nil:
		result.Status = TimeLimit
	default:
		result.Status = Interrupted
	}
	if result.MLN, err = result.Model.Weighted(result.Weights, result.Evidence); err != nil {
		return nil, err
	}
	if result.Status == Interrupted {
		return result, ctx.Err()
	}
	return result, nil
}

// newLearner fits the given model.
func newLearner(ctx context.Context, m *model.Model, options Options, limits sampling) (*learner, error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	m, err := m.Resolve(ctx)
	if err != nil {
		return nil, err
	}
	l := &learner{Options: options, model: m}
	fitting := weights.Options{Targets: l.Targets, SumAtoms: l.SumAtoms, NoPrior: l.NoPrior}
	fitting.Log.OnNote, fitting.Log.OnWarning = l.Log.OnNote, l.Log.OnWarning
	if l.PriorStdDev != 0 {
		fitting.PriorStdDevs = []float64{l.PriorStdDev}
	}
	if l.likelihood, err = weights.NewPseudoLikelihood(ctx, m, fitting); err != nil {
		return nil, err
	}
	l.language = newLanguage(m, l.likelihood.Targets, &l.Options)
	if l.FromEmpty {
		revisable := l.revisable()
		for _, clause := range revisable {
			if clause != nil {
				l.seeds = append(l.seeds, clause)
			}
		}
		l.model = m.WithTheory(m.Theory.Keep(func(weight int) bool { return revisable[weight] == nil }))
	}
	l.prior.StdDev = l.searchStdDev()
	for _, w := range l.model.Theory.Weights {
		l.prior.Means, l.prior.Held = append(l.prior.Means, w.Mean), append(l.prior.Held, w.Fixed)
	}
	if err := l.fitGiven(ctx, limits); err != nil {
		return nil, err
	}
	l.pool = newPool(l.language, l.sources, l.panels)
	l.screen = newScreen(l.state, l.prior.StdDev)
	return l, nil
}

// atomStdDev is the least that the search's default prior is worth against single
// atoms. Under a stronger one, a copy of a clause would gain by sharing its weight.
const atomStdDev = 2

func (l *learner) searchStdDev() float64 {
	stdDev := l.likelihood.PriorStdDev
	if l.PriorStdDev != 0 || l.SumAtoms {
		return stdDev
	}
	for _, db := range l.model.Databases {
		for _, p := range l.language.targets {
			stdDev = max(stdDev, atomStdDev*math.Sqrt(facts.CountTuples(db.Sizes(p))))
		}
	}
	return stdDev
}

// revisable returns, for each given weight, its clause if the search may change it.
// That leaves out unit clauses, those without a target, and those of a hard, fixed,
// existential or bracketed formula, or of one with + or *.
func (l *learner) revisable() []*logic.Clause {
	theory := l.model.Theory
	clauses := make([]*logic.Clause, len(theory.Weights))
	for _, f := range theory.Features {
		if c := f.Clause; c != nil && len(c.Literals) > 1 && max(len(c.Literals), len(c.Vars)) <= MaxClauseSize && slices.ContainsFunc(c.Literals, l.language.predicts) {
			clauses[f.Weight] = c
		}
	}
	copies := map[logic.Pos]int{}
	for _, b := range theory.Blocks {
		copies[b.Pos]++
	}
	for _, b := range theory.Blocks {
		if b.Undivided || b.Kind == cnf.Hard || b.Kind == cnf.Fixed || b.Pos.Line > 0 && copies[b.Pos] > 1 {
			for _, share := range b.Shares {
				clauses[share.Weight] = nil
			}
		}
	}
	return clauses
}

func (l *learner) fitGiven(ctx context.Context, limits sampling) error {
	databases := slices.Clone(l.model.Databases)
	if len(databases) > limits.databases {
		rand.New(rand.NewPCG(l.Seed, 0)).Shuffle(len(databases), func(i, j int) { databases[i], databases[j] = databases[j], databases[i] })
		databases = databases[:limits.databases]
	}
	program := bind.Of(l.model.Theory)
	for _, db := range databases {
		counter, err := flips.NewCounter(ctx, program, db)
		if err != nil {
			return err
		}
		l.sources = append(l.sources, source{db, counter})
	}
	// This also refuses a given formula that is too large to count.
	all, err := l.likelihood.Count(ctx, program)
	if err != nil {
		return err
	}

	targets, copies := l.language.targets, float64(len(l.model.Databases))/float64(len(databases))
	l.panels = make([]*panel, len(targets))
	tallyings := make([]*tallying, len(targets))
	err = parallel.Try(ctx, len(targets), func(_, i int) (err error) {
		random := rand.New(rand.NewPCG(l.Seed, uint64(i)))
		if l.panels[i], err = newPanel(targets[i], l.sources, copies, l.SumAtoms, limits, random); err == nil {
			tallyings[i], err = l.panels[i].tally(ctx, l.sources)
		}
		return err
	})
	if err != nil {
		return err
	}
	l.state = &state{tallyings: map[*panel]*tallying{}}
	for i, p := range l.panels {
		l.state.tallyings[p], l.isSampled = tallyings[i], l.isSampled || p.isSampled
	}
	l.state.fit = weights.FitChoices(ctx, l.choicesOf(l.state), l.prior, l.prior.Means, trialTolerance)
	if l.isSampled {
		l.Log.Notef("The data are large, so candidates are ranked on a sample. Each accepted change is scored on all of them.")
		l.state.all = all
		l.state.exact = weights.FitChoices(ctx, []*flips.Choices{all}, l.prior, l.state.fit.Weights, 0)
	}
	return ctx.Err()
}

// result fits the weights as generative weight learning would, and builds the theory.
func (l *learner) result(ctx context.Context) *Result {
	s, prior := l.state, l.prior
	prior.StdDev = l.likelihood.PriorStdDev
	choices, start := l.choicesOf(s), s.fit.Weights
	if l.isSampled {
		choices, start = []*flips.Choices{s.all}, s.exact.Weights
	}
	fit := weights.FitChoices(ctx, choices, prior, start, 0)

	isKept := func(weight int) bool { return !slices.Contains(s.dropped, int32(weight)) }
	learned := l.model.WithTheory(l.model.Theory.Keep(isKept))
	r := &Result{
		Model: learned, Evidence: l.likelihood.Evidence, Changes: l.changes, Score: fit.Score,
		Candidates: l.pool.counted, Skipped: l.pool.skipped,
	}
	for weight := range l.model.Theory.Weights {
		if isKept(weight) {
			r.Weights = append(r.Weights, fit.Weights[weight])
		}
	}
	for _, m := range s.members {
		if m.isGiven {
			continue
		}
		if at := learned.Theory.AddClause(m.clause, cnf.Weighted, 0); at < len(r.Weights) {
			r.Weights[at] += fit.Weights[m.weight]
		} else {
			r.Weights = append(r.Weights, fit.Weights[m.weight])
		}
	}
	learned.Theory.Finish()
	return r
}
