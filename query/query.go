// Package query answers queries on a Markov logic network: the probability of
// each queried atom or formula given the evidence, log Z, samples, or the most probable state.
package query

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/ground"
	"github.com/athanor/athanor/internal/engine/inference"
	"github.com/athanor/athanor/internal/engine/mcmc"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/engine/sat"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/progress"
)

type (
	// Effort tunes sampling and search. The zero value is ready to use.
	Effort = inference.Options
	// Method is a way to find marginals that cannot be had exactly.
	Method = mcmc.Method
	// Estimate is a probability with its standard error.
	Estimate = inference.Estimate
)

// The methods. Automatic uses the moves that suit the network.
const (
	Automatic         = mcmc.Automatic
	Gibbs             = mcmc.Gibbs
	Clusters          = mcmc.Clusters
	MCSAT             = mcmc.MCSAT
	Tempering         = mcmc.Tempering
	Particles         = mcmc.Particles
	BeliefPropagation = mcmc.BeliefPropagation
)

// Options says how to answer. The zero value finds marginals.
type Options struct {
	Effort
	Assumptions model.Assumptions
	// MAP asks for the most probable state instead of marginals.
	MAP bool
	// BreakHardClauses, where the hard formulas cannot all hold, counts only the
	// worlds that break the fewest of their groundings.
	BreakHardClauses bool
	// Why names a ground atom to explain.
	Why string
	// LogZ asks for the logarithm of the total weight of the worlds that agree with the
	// evidence. The whole network is then grounded.
	LogZ bool
	// Samples is the number of worlds to draw.
	Samples int
	// MinProbability leaves out the answers that are less probable.
	MinProbability float64

	// isExcerpt says that the database is part of one that a Session has checked. Alone, it
	// may seem to break a hard formula, or to lack values.
	isExcerpt bool
}

func (o *Options) check() error {
	switch {
	case o.Samples < 0:
		return logic.OptionErrorf("Options.Samples", "Options.Samples cannot be negative")
	case !(o.MinProbability >= 0 && o.MinProbability <= 1):
		return logic.OptionErrorf("Options.MinProbability", "Options.MinProbability must be from 0 to 1")
	case o.Samples > 0 && (o.MAP || o.Method == BeliefPropagation):
		return logic.OptionErrorf("Options.Samples", "Options.Samples goes neither with the most probable state nor with belief propagation")
	case o.LogZ && (o.MAP || o.Method == BeliefPropagation):
		return logic.OptionErrorf("Options.LogZ", "Options.LogZ goes neither with the most probable state nor with belief propagation")
	case o.LogZ && o.BreakHardClauses:
		return logic.OptionErrorf("Options.LogZ", "Options.LogZ does not go with Options.BreakHardClauses: a world that breaks a hard formula has no weight")
	}
	return nil
}

// problem is a model grounded for its queries.
type problem struct {
	Options
	model    *model.Model
	evidence *facts.Database
	program  *bind.Program
	scope    ground.Scope
	*ground.Grounding
	// weights holds those of the theory, then that of definitions and that of soft evidence.
	weights []float64
	costs   network.Costs
	asked   []question
	// unasked counts the queried atoms that cannot reach MinProbability.
	unasked int
	why     *ground.Atom
}

// Run answers a model's queries given its one database. If the evidence and the hard
// formulas cannot all hold, the error holds a *logic.Contradiction. If ctx ends, the
// answers so far, if there are any, come with the error.
func Run(ctx context.Context, m *model.Model, options Options) (*Result, error) {
	if options.Deadline.IsZero() {
		return run(ctx, m, options)
	}
	limited, cancel := context.WithDeadline(ctx, options.Deadline.Add(Grace))
	defer cancel()
	result, err := run(limited, m, options)
	switch {
	case ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded):
		return result, err
	case result == nil || result.unanswered > 0:
		return nil, ErrTooLate()
	}
	result.Status = TimeLimit
	return result, nil
}

// Grace is how long after Options.Deadline a run may go on, to have some answer to each question.
const Grace = 500 * time.Millisecond

// ErrTooLate returns the error of a run that had no answers when its time was up.
func ErrTooLate() error {
	return logic.OptionErrorf("Options.Deadline", "the time limit was reached (Options.Deadline) before there was an answer to each query")
}

func run(ctx context.Context, m *model.Model, options Options) (*Result, error) {
	p, err := newProblem(ctx, m, options)
	if err != nil {
		return nil, err
	}
	if result, err := p.solveBySymmetry(ctx); result != nil || err != nil {
		return result, err
	}
	if err := p.ground(ctx, false); err != nil {
		return nil, err
	}
	p.Log.Notef("Grounded %s over %s.", progress.Count(int(p.Clauses()), "clause"), progress.Count(p.Atoms(), "atom"))
	result, err := p.solve(ctx)
	if _, isConflict := errors.AsType[*sat.Conflict](err); isConflict {
		// Only clauses can be named or broken.
		if err := p.ground(ctx, true); err != nil {
			return nil, err
		}
		result, err = p.solve(ctx)
	}
	if _, isConflict := errors.AsType[*sat.Conflict](err); isConflict && p.BreakHardClauses {
		p.Log.Warnf("The hard formulas cannot all hold, so as few of their groundings as possible are broken.")
		p.soften()
		result, err = p.solve(ctx)
	}
	if conflict, isConflict := errors.AsType[*sat.Conflict](err); isConflict {
		return nil, p.describe(conflict)
	}
	return result, err
}

func newProblem(ctx context.Context, m *model.Model, options Options) (*problem, error) {
	if len(m.Databases) > 1 {
		return nil, logic.OptionErrorf("Model.Databases", "inference takes one database")
	}
	if err := options.check(); err != nil {
		return nil, err
	}
	m, err := m.Resolve(ctx)
	if err == nil {
		err = m.CheckTemplates()
	}
	if err != nil {
		return nil, err
	}
	m, err = fitted(ctx, m, &options.Assumptions, options)
	if err != nil {
		return nil, err
	}
	p := &problem{Options: options, model: m}
	p.scope.Hard, err = p.readWeights()
	if err != nil {
		return nil, err
	}
	p.program = bind.Of(m.Theory)
	p.program.Log = p.Log
	p.scope.Wanted, err = p.readQueries(ctx)
	if err != nil {
		return nil, err
	}
	if p.LogZ {
		p.scope.Wanted = nil
	}
	if p.isExcerpt {
		return p, nil
	}
	return p, p.checkHardFormulas(ctx)
}

func (p *problem) checkHardFormulas(ctx context.Context) error {
	violations, err := p.program.Violations(ctx, p.evidence, p.scope.Hard)
	if err != nil {
		return err
	}
	return p.refuse(violations)
}

func (p *problem) ground(ctx context.Context, plain bool) (err error) {
	p.scope.Plain, p.scope.Split = plain, !plain
	p.Grounding, err = ground.Ground(ctx, p.program, p.evidence, p.scope)
	if err != nil {
		return err
	}
	p.addSoftEvidence()
	p.costs = p.Tallies.Dots(p.weights)
	return nil
}

// maxWeight keeps sums of weights finite, and leaves the small ones some digits.
const maxWeight = 1e100

func (p *problem) readWeights() (hard []bool, err error) {
	var mistakes logic.Errors
	for _, w := range p.model.Theory.Weights {
		weight := w.Mean
		switch isRepeat := len(mistakes) > 0 && mistakes[len(mistakes)-1].Pos == w.Pos; {
		case w.Hard:
			weight = math.Inf(1)
		case isRepeat || len(mistakes) == logic.MaxErrors:
		case !w.Given:
			mistakes = append(mistakes, logic.Errorf(w.Pos, "the formula %s has no weight: give it one, end it with a period, or run learnwts first", w.Source))
		case math.Abs(weight) > maxWeight:
			mistakes = append(mistakes, logic.Errorf(w.Pos, "the weight of %s is beyond %g: end a formula with a period to make it hard", w.Source, maxWeight))
		}
		p.weights = append(p.weights, weight)
		hard = append(hard, w.Hard)
	}
	p.weights = append(p.weights, math.Inf(1), 1)
	return hard, mistakes.Err()
}

func (p *problem) addSoftEvidence() {
	for _, fact := range p.evidence.Soft {
		atom := p.Number(fact.Pred, fact.Args)
		if atom < 0 {
			continue
		}
		tally := sparse.Vector{Index: []int32{int32(len(p.weights) - 1)}, Value: []float64{math.Abs(math.Log(fact.P / (1 - fact.P)))}}
		p.AddClause(p.AddTally(tally), network.NewLit(atom, fact.P < 0.5))
	}
}

// soften gives hard formulas a weight that outweighs all the others.
func (p *problem) soften() {
	formulas := len(p.model.Theory.Weights)
	least := 1.0 // an existential's clauses each count for a fraction
	for tally := range int32(p.Tallies.Len()) {
		row := p.Tallies.Row(tally)
		for k, weight := range row.Index {
			if int(weight) < formulas && math.IsInf(p.weights[weight], 1) {
				least = min(least, row.Value[k])
			}
		}
	}
	// A clause that is both hard and weighted keeps its weight.
	weights := slices.Clone(p.weights)
	for i, w := range p.model.Theory.Weights {
		weights[i] = w.Soft
	}
	prohibitive := network.Costs(p.Tallies.Dots(weights)).Prohibitive(p.Network) / least
	for i, w := range p.model.Theory.Weights {
		if w.Hard {
			weights[i] += prohibitive
		}
	}
	p.costs = p.Tallies.Dots(weights)
}

// spell writes a ground clause of the network.
func (p *problem) spell(literals []network.Lit) string {
	parts := make([]string, len(literals))
	for i, l := range literals {
		parts[i] = p.atomName(l.Atom())
		if l.Negated() {
			parts[i] = "!" + parts[i]
		}
	}
	return strings.Join(parts, " v ")
}
