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
	"github.com/athanor/athanor/internal/engine/holdout"
	"github.com/athanor/athanor/internal/engine/loglinear"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/weights"
)

// learner is one run of the search.
type learner struct {
	Options
	// model has the databases with their unknown atoms false, and databases has them as given.
	model      *model.Model
	databases  []*facts.Database
	fitting    fitting
	likelihood *weights.PseudoLikelihood
	prior      loglinear.Prior
	language   *language
	sources    []source
	// names holds, by type, the constants of all sources.
	names []*facts.Domain
	// isItem marks the types whose constants are the things to predict.
	isItem      map[*logic.Type]bool
	groups      []*group
	panels      []*panel
	isSampled   bool
	pool        *pool
	patternPool patternPool
	penalties   penalties
	// seeds lists the given clauses that start as candidates.
	seeds []*logic.Clause

	state   *state
	ranker  *ranker
	changes []Change
	// validation is that of the state, and given that of the given model.
	validation, given *validation
	// leastLoss is that of the best validation so far.
	leastLoss float64
	// refuted counts the new clauses that were refused, and refusedTies lists the first ties among them.
	refuted     int
	refusedTies []*logic.Clause
}

// Learn adds clauses to a model, and revises and removes its ordinary ones, as long
// as that improves the penalised score and held-out predictions bear it out. The model is left as it is. It should have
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
	err = l.search(limited)
	if err != nil && !errors.Is(err, limited.Err()) {
		return nil, err
	}
	result, err := l.result(context.WithoutCancel(ctx), limited)
	if err != nil {
		return nil, err
	}
	switch {
	case limited.Err() == nil:
		result.Status = Finished
	case ctx.Err() == nil:
		result.Status = TimeLimit
	default:
		result.Status = Interrupted
	}
	result.MLN, err = result.Model.Weighted(result.Weights, result.Evidence)
	if err != nil {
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
	l := &learner{Options: options, databases: m.Databases}
	m = m.With()
	for _, db := range l.databases {
		m.Databases = append(m.Databases, closed(db))
	}
	l.model = m
	generative := weights.Options{Targets: l.Targets, SumAtoms: l.SumAtoms, NoPrior: l.NoPrior}
	generative.Assumptions.QueryEvidence, generative.Log.OnWarning = l.QueryEvidence, l.Log.OnWarning
	if !l.isPredictive() {
		generative.Log.OnNote = l.Log.OnNote
	}
	if l.PriorStdDev != 0 {
		generative.PriorStdDevs = []float64{l.PriorStdDev}
	}
	l.likelihood, err = weights.NewPseudoLikelihood(ctx, m, generative)
	if err != nil {
		return nil, err
	}
	if err := l.checkLabels(); err != nil {
		return nil, err
	}
	l.fitting = fitting{stdDev: l.likelihood.PriorStdDev}
	if l.isPredictive() && l.PriorStdDev == 0 && !l.NoPrior {
		l.fitting = fitting{isSummed: true, stdDev: atomStdDev}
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
	l.penalties, l.patternPool.met = penalties{fixed: l.Penalty, literal: l.language.literalNats()}, map[string]bool{}
	l.pool = newPool(l.language, l.sources, l.panels)
	return l, nil
}

// checkLabels refuses unknown evidence, and listed labels that are all true.
func (l *learner) checkLabels() error {
	if len(l.likelihood.Targets) == 0 {
		return logic.OptionErrorf("Options.Targets", "the model has no predicate to predict")
	}
	for _, p := range l.model.Signature.Predicates {
		isTarget, negatives := slices.Contains(l.likelihood.Targets, p), 0
		for _, db := range l.databases {
			r := db.Relations[p.ID]
			negatives += r.False.Len()
			if r.Unknown.Len() > 0 && !isTarget {
				return logic.Errorf(logic.Pos{File: db.Name}, "%s is unknown, but only the atoms of Options.Targets may be", db.AtomName(p, r.Unknown.Row(0)))
			}
		}
		if l.QueryEvidence && isTarget && negatives == 0 && !p.HasBlocks() {
			return logic.OptionErrorf("Assumptions.QueryEvidence", "Assumptions.QueryEvidence learns from the listed atoms alone, but no false atom of %s is listed", p.Name)
		}
	}
	return nil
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

// openSources picks the databases that candidates are counted in, and binds a program to them.
func (l *learner) openSources(ctx context.Context, program *bind.Program, limits sampling) error {
	databases := slices.Clone(l.databases)
	if len(databases) > limits.databases {
		rand.New(rand.NewPCG(l.Seed, 0)).Shuffle(len(databases), func(i, j int) { databases[i], databases[j] = databases[j], databases[i] })
		databases = databases[:limits.databases]
	}
	for range l.model.Signature.Types {
		l.names = append(l.names, &facts.Domain{})
	}
	for _, db := range databases {
		counter, err := flips.NewCounter(ctx, program, closed(db))
		if err != nil {
			return err
		}
		s := source{db, counter, make([][]int32, len(l.names))}
		for t := range l.names {
			for _, name := range db.Domains[t].Names() {
				s.numbers[t] = append(s.numbers[t], l.names[t].Add(name))
			}
		}
		l.sources = append(l.sources, s)
	}
	l.isItem = map[*logic.Type]bool{}
	for _, p := range l.language.targets {
		l.isItem[holdout.ItemType(l.names, p)] = true
	}
	size := len(l.language.targets)
	if !l.isPredictive() {
		size = 1
		for i, db := range databases {
			databases[i] = closed(db)
		}
	}
	for targets := range slices.Chunk(l.language.targets, size) {
		g, err := l.newGroup(ctx, targets, databases)
		if err != nil {
			return err
		}
		l.groups = append(l.groups, g)
	}
	return nil
}

func (l *learner) fitGiven(ctx context.Context, limits sampling) error {
	program := bind.Of(l.model.Theory)
	// This also refuses a given formula that is too large to count.
	all, err := l.countAll(ctx, program, l.SumAtoms)
	if err != nil {
		return err
	}
	if err := l.openSources(ctx, program, limits); err != nil {
		return err
	}
	targets, copies := l.language.targets, float64(len(l.databases))/float64(len(l.sources))
	groupOf := func(target int) *group { return l.groups[target%len(l.groups)] }
	l.panels = make([]*panel, len(targets))
	tallyings := make([]*tallying, len(targets))
	limits.listed = l.shareOfAtoms(limits.listed)
	err = parallel.Try(ctx, len(targets), func(_, i int) (err error) {
		random := rand.New(rand.NewPCG(l.Seed, uint64(i)))
		l.panels[i], err = newPanel(targets[i], l.sources, groupOf(i).folds, copies, &l.Options, limits, random)
		if err == nil {
			tallyings[i], err = l.panels[i].tally(ctx)
		}
		return err
	})
	if err != nil {
		return err
	}
	s := &state{tallyings: map[*panel]*tallying{}, summaries: map[*panel]weightID{}}
	for i, p := range l.panels {
		s.tallyings[p], s.summaries[p], l.isSampled = tallyings[i], -1, l.isSampled || p.isSampled
		p.group = groupOf(i)
		p.group.panels = append(p.group.panels, p)
	}
	s.fit = loglinear.FitChoices(ctx, l.choicesOf(s), l.prior, l.prior.Means, trialTolerance)
	if l.isSampled {
		l.Log.Notef("The data are large, so candidates are ranked on a sample. Each accepted change is scored on all of them.")
		s.all = all
		s.exact = loglinear.FitChoices(ctx, all, l.prior, s.fit.Weights, 0)
	}
	l.validation, l.leastLoss = &validation{folds: slices.Repeat([][]float64{l.prior.Means}, l.groups[0].folds.Len())}, math.Inf(1)
	v, err := l.validate(ctx, s)
	if err == nil {
		l.given = v
		l.advance(s, v)
	}
	return err
}
