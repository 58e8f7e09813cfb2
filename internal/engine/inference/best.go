package inference

import (
	"context"
	"math"

	"github.com/athanor/athanor/internal/engine/best"
	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/engine/sat"
	"github.com/athanor/athanor/internal/random"
)

// Best is the result of MAP inference.
type Best struct {
	State []network.Truth
	// Atoms repeats the state as probabilities, and says where it is surely the best.
	Atoms []Estimate
	// Gap is the most by which another state can cost less. It is 0 if the state is optimal.
	Gap float64
}

const (
	// bestCells is the size of tables beyond which branch and bound is quicker.
	bestCells = 1 << 14
	// proofWork ends a search that finds no proof, after about ten seconds.
	proofWork = 6e9
)

// FindBest returns a state of the greatest weight, or else the best that it finds within
// its limits. If the hard clauses cannot all hold, the error is a *sat.Conflict. If ctx
// ends, any state that was found comes with the error.
func FindBest(ctx context.Context, n *network.Network, costs network.Costs, o Options) (result *Best, err error) {
	err = reduced(n, costs, func(r *sat.Reduction) error {
		parts := r.Components()
		found, err := solveBest(ctx, parts, costs, &o)
		result = joinBest(r, parts, found)
		return err
	})
	return result, err
}

func solveBest(ctx context.Context, parts []network.Part, costs network.Costs, o *Options) ([]best.Result, error) {
	found := make([]best.Result, len(parts))
	wide, err := solveNarrow(ctx, parts, costs, o, bestCells, func(job int, solver *exact.Solver, s *exact.Scratch) error {
		found[job] = best.Exactly(parts[job].Network, costs, solver, s)
		if found[job].State == nil {
			return contradiction(parts[job].Network, costs)
		}
		return nil
	})
	if err != nil {
		return found, err
	}
	return found, solveWide(ctx, parts, wide, o, func(ctx context.Context, job int, share float64) (wasCutShort bool, err error) {
		// The work of a proof has little to do with size.
		work := proofWork * max(share, 0.5/float64(len(wide)))
		total := int(work / 1e6)
		if !o.Deadline.IsZero() {
			work, total = math.Inf(1), 0
		}
		found[job], err = best.Search(ctx, parts[job].Network, costs, best.Options{
			Work: work, Flips: int(math.Ceil(share * float64(o.Flips))), Tries: o.Tries, Random: random.New(o.Seed, job),
			OnRound: func(work float64) { o.logFor(share).Step("searching", int(work/1e6), total) },
		})
		return found[job].Bound < found[job].Cost, err
	})
}

// joinBest returns nil if some part has no state.
func joinBest(r *sat.Reduction, parts []network.Part, found []best.Result) *Best {
	result := &Best{Atoms: make([]Estimate, len(r.Fixed))}
	state, isProved := make([]network.Truth, r.Atoms()), make([]bool, r.Atoms())
	for job, part := range parts {
		own := found[job]
		if own.State == nil {
			return nil
		}
		result.Gap += float64(part.Copies()) * (own.Cost - own.Bound)
		for i, atom := range part.Origins {
			state[atom] = own.State[i%part.Atoms()]
			isProved[atom] = own.Bound == own.Cost
		}
	}
	result.State = r.Expand(state)
	for atom, truth := range result.State {
		result.Atoms[atom] = Estimate{Probability: float64(truth), Exact: r.Fixed[atom] != network.Unknown || isProved[r.Images[atom].Atom()]}
	}
	return result
}
