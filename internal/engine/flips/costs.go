package flips

import (
	"context"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/logic"
)

// Costs estimates, for each weight, the work of Choices.
func Costs(ctx context.Context, p *bind.Program, db *facts.Database, targets []*logic.Predicate, weights int) ([]bind.Cost, error) {
	w, err := p.Bind(ctx, db)
	if err != nil {
		return nil, err
	}
	return w.CostsOf(weights, func(c *bind.Clause) (steps float64, err error) {
		for _, pred := range targets {
			terms, err := flipTerms(w, c, nil, pred)
			if err != nil {
				return 0, err
			}
			for _, t := range terms {
				// Unconnected parts of a term are multiplied, not joined.
				for rest := t.Query; rest.Vars() != 0; {
					var part join.Query
					part, rest = rest.Split(rest.Linked(join.SetOf(rest.Vars().Lowest())))
					steps += join.Compile(w.Context, part, 0, 0).Work
				}
			}
		}
		return steps, nil
	})
}
