package inference

import (
	"context"

	"github.com/athanor/athanor/internal/engine/best"
	"github.com/athanor/athanor/internal/engine/chains"
	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/network"
)

// Best is the result of MAP inference.
type Best struct {
	State []network.Truth
	// Atoms repeats the state as probabilities, and says where it is surely the best.
	Atoms []Estimate
}

// FindBest returns a state of the greatest weight: exactly where a component
// allows, and otherwise the best that local search finds. If the hard clauses
// cannot all hold, the error is a *sat.Conflict.
func FindBest(ctx context.Context, n *network.Network, costs network.Costs, o chains.Options) (*Best, error) {
	state := make([]network.Truth, n.Atoms())
	atoms := make([]Estimate, n.Atoms())
	settled, err := eachComponent(ctx, n, costs, nil, &o, func(job int, part network.Part, solver *exact.Solver, s *exact.Scratch) (err error) {
		own := make([]network.Truth, part.Atoms())
		if solver == nil {
			if own, err = best.Search(ctx, part.Network, costs, &o, job, float64(part.Atoms())/float64(n.Atoms())); err != nil {
				return err
			}
		} else if !solver.Best(s, solver.Own(nil, costs), own) {
			return contradiction(part.Network, costs)
		}
		for i, atom := range part.Origins {
			state[atom], atoms[atom] = own[i%len(own)], Estimate{Probability: float64(own[i%len(own)]), Exact: solver != nil}
		}
		return nil
	})
	for atom, truth := range settled {
		if truth != network.Unknown {
			state[atom], atoms[atom] = truth, Estimate{Probability: float64(truth), Exact: true}
		}
	}
	return &Best{state, atoms}, err
}
