package query

import (
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/ground"
	"github.com/athanor/athanor/internal/engine/inference"
	"github.com/athanor/athanor/internal/engine/mcmc"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
)

// solve answers the questions on the ground network. If ctx ends, a result may come with the error.
func (p *problem) solve(ctx context.Context) (*Result, error) {
	circuits, err := p.circuits()
	if err != nil {
		return nil, err
	}
	find := p.findMarginals
	if p.MAP {
		find = p.findBest
	}
	result, err := find(ctx, circuits)
	if result == nil || err != nil && ctx.Err() == nil {
		return nil, err
	}
	return p.finish(ctx, result)
}

// finish leaves out the answers that were not reached, or are not wanted.
func (p *problem) finish(ctx context.Context, result *Result) (*Result, error) {
	if ctx.Err() != nil {
		result.Status = Interrupted
	}
	all := result.Answers
	if result.Samples != nil {
		result.Answers = slices.Clone(all) // the samples point into them
	}
	result.Answers = slices.DeleteFunc(result.Answers, func(a Answer) bool { return math.IsNaN(a.Probability) })
	result.unanswered = len(all) - len(result.Answers)
	if p.LogZ && result.LogZ == nil || len(result.Samples) < p.Samples {
		result.unanswered++
	}
	answered := len(result.Answers)
	result.Answers = slices.DeleteFunc(result.Answers, func(a Answer) bool { return a.Probability < p.MinProbability })
	result.Omitted = p.unasked + answered - len(result.Answers)
	return result, ctx.Err()
}

func (p *problem) findBest(ctx context.Context, circuits []*bind.Circuit) (*Result, error) {
	best, err := inference.FindBest(ctx, p.Network, p.costs, p.Effort)
	if best == nil {
		return nil, err
	}
	result := &Result{IsMAP: true, Hidden: p.hidden(best.Atoms), Cost: p.cost(p.Groundings(best.State, len(p.weights)))}
	result.LowerBound = max(0, result.Cost-best.Gap)
	switch {
	case best.Gap == 0:
		result.LowerBound = result.Cost
	case p.Deadline.IsZero():
		result.Status = WorkLimit
	default:
		result.Status = TimeLimit
	}
	formulas := make([]Estimate, len(circuits))
	for i, circuit := range circuits {
		formulas[i] = Estimate{Probability: float64(network.TruthOf(holds(circuit, best.State))), Exact: best.Gap == 0}
	}
	p.fill(result, best.Atoms, formulas)
	return result, err
}

func holds(c *bind.Circuit, state []network.Truth) bool {
	return c.Holds(func(atom network.Atom) bool { return state[atom] == network.True })
}

// bytesPerSampledAtom covers an atom in a sample, from the engines to the result.
const bytesPerSampledAtom = 16

func (p *problem) findMarginals(ctx context.Context, circuits []*bind.Circuit) (*Result, error) {
	request := inference.Request{Formulas: circuits, LogZ: p.LogZ, Samples: p.Samples}
	if err := memory.Check(bytesPerSampledAtom*float64(p.Samples)*float64(8+p.Atoms()), "drawing %d samples of %d atoms", p.Samples, p.Atoms()); err != nil {
		return nil, err
	}
	if p.why == nil && p.Samples == 0 {
		request.Wanted = make([]bool, p.Atoms())
		for _, q := range p.asked {
			if number := p.numberOf(q); number >= 0 {
				request.Wanted[number] = true
			}
		}
	}
	m, err := inference.FindMarginals(ctx, p.Network, p.costs, request, p.Effort)
	if m == nil || err != nil && ctx.Err() == nil {
		return nil, err
	}
	result := &Result{Method: m.Method, Steps: max(m.Steps, m.Particles), Unsettled: m.Unsettled, Status: statusOf[m.Stop]}
	p.fill(result, m.Atoms, m.Formulas)
	for _, state := range m.Samples {
		result.Samples = append(result.Samples, p.trueIn(state, result.Answers, circuits))
	}
	if p.LogZ && err == nil {
		logZ := &LogZ{m.LogZ, m.LogZError}
		if err := p.addDecidedWeight(ctx, logZ); err != nil {
			return nil, err
		}
		result.LogZ = logZ
	}
	return result, err
}

// numberOf returns the atom of the network that a question asks for, or -1.
func (p *problem) numberOf(q question) network.Atom {
	if q.formula != nil {
		return -1
	}
	return p.Number(q.Pred, q.Args)
}

// fill gives a result its answers, and its explanation.
func (p *problem) fill(result *Result, atoms, formulas []Estimate) {
	result.Answers = make([]Answer, len(p.asked))
	for i, q := range p.asked {
		if q.formula == nil {
			result.Answers[i] = p.answer(q.Atom, p.estimate(q.Atom, atoms))
		} else {
			result.Answers[i] = Answer{Formula: q.formula.Text, Estimate: formulas[0]}
			formulas = formulas[1:]
		}
	}
	if p.why != nil {
		result.Explanation = p.explain(*p.why, atoms)
	}
}

func (p *problem) trueIn(state []network.Truth, answers []Answer, circuits []*bind.Circuit) []*Answer {
	world := []*Answer{}
	for i, q := range p.asked {
		isTrue := answers[i].Probability == 1
		if number := p.numberOf(q); number >= 0 {
			isTrue = state[number] == network.True
		} else if q.formula != nil {
			isTrue = holds(circuits[0], state)
			circuits = circuits[1:]
		}
		if isTrue {
			world = append(world, &answers[i])
		}
	}
	return world
}

// addDecidedWeight turns the network's log Z into the model's. The network leaves out
// what is the same in all worlds, so one world, counted both ways, gives the difference.
func (p *problem) addDecidedWeight(ctx context.Context, logZ *LogZ) error {
	state, err := mcmc.LegalState(p.Network, p.costs, make([]network.Truth, p.Atoms()), p.Seed)
	if err != nil {
		return err
	}
	counts, err := p.program.Counts(ctx, p.World(state), len(p.model.Theory.Weights))
	if err != nil {
		return err
	}
	logZ.Value += p.costs.Of(p.Network, state) + p.logWeightOf(counts)
	for _, fact := range p.evidence.Soft {
		if atom := p.Number(fact.Pred, fact.Args); atom >= 0 {
			logZ.Value += math.Log([]float64{1 - fact.P, fact.P}[state[atom]])
		}
	}
	return nil
}

// logWeightOf adds up the weights of the true groundings of a world.
func (p *problem) logWeightOf(counts []bind.Count) (total float64) {
	for _, block := range p.model.Theory.Blocks {
		for _, share := range block.Shares {
			switch count := counts[share.Weight]; {
			case block.Kind == cnf.Hard:
			case share.Sign > 0:
				total += share.Amount * count.True
			default: // a conjunction, which holds where its clause does not
				total += share.Amount * (count.Groundings - count.True)
			}
		}
	}
	return total
}

// cost charges each formula by the sign of its own weight, even where it shares a
// clause with another. It takes each weight's open groundings, and the false ones.
func (p *problem) cost(open, broken []float64) float64 {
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
		if q.formula == nil {
			asked[q.Pred].Add(q.Args)
		}
	}
	var hidden []Answer
	p.EachName(func(name ground.Atom, atom network.Atom) {
		if atoms[atom].Probability == 1 && !asked[name.Pred].Has(name.Args) {
			hidden = append(hidden, p.answer(name, atoms[atom]))
		}
	})
	return hidden
}
