// Package inference finds the marginals or the best state of a ground network. It
// cuts the network into components, and picks an engine for each.
package inference

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/mcmc"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/engine/sat"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/progress"
)

// Options tunes inference. The zero value is ready to use.
type Options struct {
	Method mcmc.Method
	// NoExact uses Method even where an exact answer can be had.
	NoExact bool
	Seed    uint64
	// Chains is the number of independent chains, of which at least two run.
	Chains int
	// Precision is the standard error at which sampling stops.
	Precision float64
	// BurnIn is the number of sweeps that each chain discards. A negative one is 0.
	BurnIn int
	// MinSteps and MaxSteps bound each chain's sweeps after that, though MaxSteps
	// counts the steps of MC-SAT and the rounds of belief propagation. A MaxSteps of
	// 0 leaves only a limit on the total work.
	MinSteps, MaxSteps int
	// Deadline, unless it is zero, ends sampling and search with what they have. It
	// replaces the limit on the work of proving a state the best.
	Deadline time.Time
	// If either is set, the search for the best state begins with Tries runs of
	// MaxWalkSAT, each of Flips, which are divided among the components.
	Flips, Tries int
	Log          progress.Log
}

// Estimate is the probability of an atom.
type Estimate struct {
	Probability float64
	// StandardError is 0 for an exact answer, and for belief propagation.
	StandardError float64
	Exact         bool
}

// reduced calls solve on the reduction of a network. It names a conflict by the
// network's own clauses, which merged atoms would hide.
func reduced(n *network.Network, costs network.Costs, solve func(r *sat.Reduction) error) error {
	for merge := true; ; merge = false {
		r, err := sat.Reduce(n, costs, merge)
		if err != nil {
			return err
		}
		err = solve(r)
		if _, isConflict := errors.AsType[*sat.Conflict](err); !isConflict || !r.IsMerged {
			return sat.InWhole(err, r.Origins)
		}
	}
}

// solveNarrow solves the parts whose tables hold up to some cells, and returns the
// numbers of the others.
func solveNarrow(ctx context.Context, parts []network.Part, costs network.Costs, o *Options, cells int,
	solve func(job int, solver *exact.Solver, s *exact.Scratch) error,
) (wide []int, err error) {
	isSolved := make([]bool, len(parts))
	if !o.NoExact {
		scratch := make([]exact.Scratch, parallel.Workers(len(parts)))
		err = parallel.Try(ctx, len(parts), func(worker, job int) error {
			solver := exact.New(parts[job].Network, costs, cells)
			if solver == nil {
				return nil
			}
			isSolved[job] = true
			return sat.InWhole(solve(job, solver, &scratch[worker]), parts[job].Origins)
		})
	}
	for job := range parts {
		if !isSolved[job] {
			wide = append(wide, job)
		}
	}
	return wide, err
}

// solveWide gives each of some parts its share of the work, and a context that ends when
// its share of the time does.
func solveWide(ctx context.Context, parts []network.Part, wide []int, o *Options, solve func(ctx context.Context, job int, share float64) error) error {
	size := func(job int) float64 { return float64(parts[job].Atoms() + parts[job].Literals()) }
	total := 0.0
	for _, job := range wide {
		total += size(job)
	}
	var mutex sync.Mutex
	waiting, done := total, 0
	return parallel.Try(ctx, len(wide), func(_, i int) error {
		job, limited := wide[i], ctx
		mutex.Lock()
		timeShare := min(1, float64(parallel.Workers(len(wide)))*size(job)/waiting)
		waiting -= size(job)
		mutex.Unlock()
		if !o.Deadline.IsZero() {
			var cancel context.CancelFunc
			limited, cancel = context.WithTimeout(ctx, time.Duration(timeShare*float64(time.Until(o.Deadline))))
			defer cancel()
		}
		err := solve(limited, job, size(job)/total)
		mutex.Lock()
		defer mutex.Unlock()
		done++
		if len(wide) > 1 {
			o.Log.Step("components", done, len(wide))
		}
		return sat.InWhole(err, parts[job].Origins)
	})
}

// logFor lets only the greater part of a network report its progress.
func (o *Options) logFor(share float64) progress.Log {
	if share > 0.5 {
		return o.Log
	}
	return progress.Log{}
}

// contradiction explains why a network has no legal state.
func contradiction(n *network.Network, costs network.Costs) error {
	_, err := mcmc.LegalState(n, costs, make([]network.Truth, n.Atoms()), 0)
	return cmp.Or(err, errors.New("the weights are too large to compute with"))
}
