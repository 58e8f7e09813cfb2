// Package query answers queries on a Markov logic network: the probability of
// each queried atom given the evidence, or the most probable state.
package query

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/chains"
	"github.com/athanor/athanor/internal/engine/ground"
	"github.com/athanor/athanor/internal/engine/inference"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/engine/sat"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/progress"
)

type (
	// Effort tunes sampling and search. The zero value is ready to use.
	Effort = chains.Options
	// Method is a way to find marginals that cannot be had exactly.
	Method = chains.Method
	// Estimate is a probability with its standard error.
	Estimate = inference.Estimate
)

// The methods. Automatic starts with the cheapest sampler that suits the weights.
const (
	Automatic         = chains.Automatic
	Gibbs             = chains.Gibbs
	Clusters          = chains.Clusters
	MCSAT             = chains.MCSAT
	Tempering         = chains.Tempering
	BeliefPropagation = chains.BeliefPropagation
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
}

// Answer is the probability of a ground atom or conjunction. In a MAP state it is 0 or 1.
type Answer struct {
	// Pred is nil for a conjunction, which Conjunction spells.
	Pred        *logic.Predicate
	Args        []string
	Conjunction string
	Estimate
}

// Result holds the answers in query order, without atoms that the evidence lists.
type Result struct {
	Answers []Answer
	// Hidden lists the true atoms of a MAP state that were not asked for but bear
	// on those that were.
	Hidden []Answer
	// Cost is that of a MAP state: the weights of its false ground clauses plus the
	// absolute weights of its true negative ones, over those the evidence leaves open.
	Cost float64
	// Method is the strongest that any component needed for its marginals, and
	// Steps the most sweeps that a chain made.
	Method Method
	Steps  int
	// Unsettled counts the atoms whose chains still disagreed, or whose messages
	// still moved, when a limit was reached.
	Unsettled   int
	Explanation *Explanation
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
	why     *ground.Atom
}

// Run answers a model's queries given its one database. If the evidence and the hard
// formulas cannot all hold, the error holds a *logic.Contradiction.
func Run(ctx context.Context, m *model.Model, options Options) (*Result, error) {
	p, err := newProblem(ctx, m, options)
	if err == nil {
		err = p.ground(ctx, false)
	}
	if err != nil {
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
	m, err := m.Resolve(ctx)
	if err != nil {
		return nil, err
	}
	m, err = fitted(ctx, m, &options.Assumptions, options)
	if err != nil {
		return nil, err
	}
	p := &problem{Options: options, model: m}
	if p.scope.Hard, err = p.readWeights(); err != nil {
		return nil, err
	}
	if p.scope.Wanted, err = p.readQueries(); err != nil {
		return nil, err
	}
	p.program = bind.Of(m.Theory)
	violations, err := p.program.Violations(ctx, p.evidence, p.scope.Hard)
	if err != nil {
		return nil, err
	}
	return p, p.refuse(violations)
}

func (p *problem) ground(ctx context.Context, plain bool) (err error) {
	p.scope.Plain = plain
	if p.Grounding, err = ground.Ground(ctx, p.program, p.evidence, p.scope); err != nil {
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
		p.weights, hard = append(p.weights, weight), append(hard, w.Hard)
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
		p.AddClause(p.Tallies.Add(tally), network.NewLit(atom, fact.P < 0.5))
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

func (p *problem) solve(ctx context.Context) (*Result, error) {
	result := &Result{}
	var atoms []inference.Estimate
	if p.MAP {
		best, err := inference.FindBest(ctx, p.Network, p.costs, p.Effort)
		if err != nil {
			return nil, err
		}
		atoms, result.Cost = best.Atoms, p.cost(best.State)
		result.Hidden = p.hidden(best.Atoms)
	} else {
		marginals, err := inference.FindMarginals(ctx, p.Network, p.costs, nil, p.Effort)
		if err != nil {
			return nil, err
		}
		atoms, result.Method, result.Steps, result.Unsettled = marginals.Atoms, marginals.Method, marginals.Steps, marginals.Unsettled
	}
	result.Answers = make([]Answer, len(p.asked))
	for i, q := range p.asked {
		if q.conjuncts == nil {
			result.Answers[i] = p.answer(q.Atom, p.estimate(q.Atom, atoms))
			continue
		}
		estimate, err := p.conjunction(ctx, q.conjuncts, atoms)
		if err != nil {
			return nil, err
		}
		result.Answers[i] = Answer{Conjunction: q.text, Estimate: estimate}
	}
	if p.why != nil {
		result.Explanation = p.explain(*p.why, atoms)
	}
	return result, ctx.Err()
}

// cost charges each formula by the sign of its own weight, even where it shares a
// clause with another.
func (p *problem) cost(state []network.Truth) float64 {
	open, broken := p.Groundings(state, len(p.weights))
	cost := broken[len(broken)-1] // soft evidence
	for _, block := range p.model.Theory.Blocks {
		for _, share := range block.Shares {
			if weight := share.Sign * share.Amount; block.Kind != cnf.Hard {
				cost += weight*broken[share.Weight] - min(0, weight*open[share.Weight]) + share.Cancelled*math.Abs(open[share.Weight])
			}
		}
	}
	return cost
}

func (p *problem) estimate(atom ground.Atom, atoms []inference.Estimate) inference.Estimate {
	if number := p.Number(atom.Pred, atom.Args); number >= 0 {
		return atoms[number]
	}
	return inference.Estimate{Probability: float64(network.TruthOf(p.IsTrue(atom.Pred, atom.Args))), Exact: true}
}

func (p *problem) answer(atom ground.Atom, estimate inference.Estimate) Answer {
	args := make([]string, len(atom.Args))
	for i, id := range atom.Args {
		args[i] = p.evidence.Domains[atom.Pred.Args[i].ID].Name(id)
	}
	return Answer{Pred: atom.Pred, Args: args, Estimate: estimate}
}

func (p *problem) hidden(atoms []inference.Estimate) []Answer {
	asked := map[*logic.Predicate]*facts.Table{}
	for _, pred := range p.model.Signature.Predicates {
		asked[pred] = facts.NewTable(len(pred.Args))
	}
	for _, q := range p.asked {
		if q.conjuncts == nil {
			asked[q.Pred].Add(q.Args)
		}
	}
	var hidden []Answer
	p.EachName(func(name ground.Atom, atom int32) {
		if atoms[atom].Probability == 1 && !asked[name.Pred].Has(name.Args) {
			hidden = append(hidden, p.answer(name, atoms[atom]))
		}
	})
	return hidden
}

// conjunction multiplies the probability of each literal given those before it.
func (p *problem) conjunction(ctx context.Context, conjuncts []conjunct, atoms []inference.Estimate) (inference.Estimate, error) {
	joint := inference.Estimate{Probability: 1, Exact: true}
	var given []network.Truth
	for _, c := range conjuncts {
		if given != nil {
			marginals, err := inference.FindMarginals(ctx, p.Network, p.costs, given, p.Effort)
			if conflict, isConflict := errors.AsType[*sat.Conflict](err); isConflict && conflict.Proved {
				return inference.Estimate{Exact: true}, nil
			} else if err != nil {
				return joint, err
			}
			atoms = marginals.Atoms
		}
		e := p.estimate(c.Atom, atoms)
		if c.negated {
			e.Probability = 1 - e.Probability
		}
		joint = inference.Estimate{
			Probability:   joint.Probability * e.Probability,
			StandardError: math.Hypot(joint.StandardError*e.Probability, e.StandardError*joint.Probability),
			Exact:         joint.Exact && e.Exact,
		}
		if joint.Probability == 0 {
			break
		}
		if number := p.Number(c.Pred, c.Args); number >= 0 && !p.MAP {
			if given == nil {
				given = slices.Repeat([]network.Truth{network.Unknown}, p.Atoms())
			}
			given[number] = network.TruthOf(!c.negated)
		}
	}
	return joint, nil
}

// spell writes a ground clause of the network.
func (p *problem) spell(literals []network.Lit) string {
	parts := make([]string, len(literals))
	for i, l := range literals {
		if parts[i] = p.atomName(l.Atom()); l.Negated() {
			parts[i] = "!" + parts[i]
		}
	}
	return strings.Join(parts, " v ")
}
