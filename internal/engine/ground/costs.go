package ground

import (
	"context"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
)

// Costs estimates, for each weight, the work of Ground.
func Costs(ctx context.Context, p *bind.Program, db *facts.Database, weights int) ([]bind.Cost, error) {
	w, err := p.Bind(ctx, db)
	if err == nil {
		err = restrictTo(w, nil)
	}
	if err != nil {
		return nil, err
	}
	return w.CostsOf(weights, func(c *bind.Clause) (steps float64, _ error) {
		for _, job := range groundingJobs(w, c) {
			steps += job.plan.Work
		}
		return steps, nil
	})
}
