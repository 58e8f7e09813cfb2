package ground

import (
	"context"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/logic"
)

// Cost estimates the work that one weight causes.
type Cost struct {
	// Groundings counts the substitutions of its clauses, and Steps the bindings
	// that the joins are expected to try instead.
	Groundings, Steps float64
}

// Add adds another cost.
func (c *Cost) Add(other Cost) {
	c.Groundings += other.Groundings
	c.Steps += other.Steps
}

// CountingCosts estimates, for each weight, the work of Choices.
func (p *Program) CountingCosts(ctx context.Context, db *facts.Database, targets []*logic.Predicate, weights int) ([]Cost, error) {
	w, err := p.newWorld(ctx, db)
	if err != nil {
		return nil, err
	}
	return w.costs(weights, func(c *boundClause) (steps float64, err error) {
		for _, pred := range targets {
			terms, err := w.flipTerms(c, pred)
			if err != nil {
				return 0, err
			}
			for _, t := range terms {
				// Unconnected parts of a term are multiplied, not joined.
				for rest := t.Query; rest.Vars() != 0; {
					var part join.Query
					part, rest = rest.Split(rest.Linked(join.SetOf(rest.Vars().Lowest())))
					steps += join.Compile(w.ctx, part, 0, 0).Work
				}
			}
		}
		return steps, nil
	})
}

// GroundingCosts estimates, for each weight, the work of Ground.
func (p *Program) GroundingCosts(ctx context.Context, db *facts.Database, weights int) ([]Cost, error) {
	w, err := p.newWorld(ctx, db)
	if err == nil {
		err = w.restrictTo(nil)
	}
	if err != nil {
		return nil, err
	}
	return w.costs(weights, func(c *boundClause) (steps float64, _ error) {
		for _, job := range w.groundingJobs(c) {
			steps += job.plan.Work
		}
		return steps, nil
	})
}

func (w *world) costs(weights int, stepsOf func(c *boundClause) (float64, error)) ([]Cost, error) {
	costs := make([]Cost, weights)
	for _, c := range w.clauses {
		steps, err := stepsOf(c)
		if err != nil {
			return nil, w.program.blame(c.members[0].weight, err)
		}
		for _, m := range c.members {
			costs[m.weight].Add(Cost{facts.CountTuples(c.side.Sizes[:c.firstSlot]), steps / float64(len(c.members))})
		}
	}
	for _, f := range w.wholes {
		sizes, atoms := (&instantiator{w: w, sentence: f.Whole}).freeSizes()
		costs[f.Weight].Add(Cost{facts.CountTuples(sizes), atoms})
	}
	return costs, w.ctx.Err()
}
