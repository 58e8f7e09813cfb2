// Package inference finds the marginals or the best state of a ground network. It
// cuts the network into components, and picks an engine for each.
package inference

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/athanor/athanor/internal/engine/elimination"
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
		var plans elimination.Plans
		err = parallel.Try(ctx, len(parts), func(worker, job int) error {
			solver, err := exact.NewAmong(&plans, parts[job].Network, costs, cells)
			if solver == nil {
				return err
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

// wideSolver solves a part afresh, and reports whether its share of the work or the time was too little.
type wideSolver func(ctx context.Context, job int, share float64) (wasCutShort bool, err error)

// solveWide shares the work and the time among some parts by their size. A small part may be the
// hard one, so those that were cut short then share what the others have left.
func solveWide(ctx context.Context, parts []network.Part, wide []int, o *Options, solve wideSolver) error {
	allowed := time.Until(o.Deadline)
	short, err := solveInShares(ctx, parts, wide, o, solve)
	// A second start repeats the first, so it must bring several times the work.
	const leastGain = 4
	hasTime := o.Deadline.IsZero() || time.Until(o.Deadline) > allowed/2
	if err == nil && hasTime && leastGain*sizeOf(parts, short...) <= sizeOf(parts, wide...) {
		_, err = solveInShares(ctx, parts, short, o, solve)
	}
	return err
}

func sizeOf(parts []network.Part, jobs ...int) (size float64) {
	for _, job := range jobs {
		size += float64(parts[job].Atoms() + parts[job].Literals())
	}
	return size
}

// solveInShares gives each part a context that ends when its share of the time does. It returns
// those that were cut short.
func solveInShares(ctx context.Context, parts []network.Part, wide []int, o *Options, solve wideSolver) (short []int, err error) {
	total := sizeOf(parts, wide...)
	var mutex sync.Mutex
	waiting, done := total, 0
	err = parallel.Try(ctx, len(wide), func(_, i int) error {
		job, limited := wide[i], ctx
		mutex.Lock()
		timeShare := min(1, float64(parallel.Workers(len(wide)))*sizeOf(parts, job)/waiting)
		waiting -= sizeOf(parts, job)
		mutex.Unlock()
		if !o.Deadline.IsZero() {
			var cancel context.CancelFunc
			limited, cancel = context.WithTimeout(ctx, time.Duration(timeShare*float64(time.Until(o.Deadline))))
			defer cancel()
		}
		wasCutShort, err := solve(limited, job, sizeOf(parts, job)/total)
		mutex.Lock()
		defer mutex.Unlock()
		if wasCutShort {
			short = append(short, job)
		}
		done++
		if len(wide) > 1 {
			o.Log.Step("components", done, len(wide))
		}
		return sat.InWhole(err, parts[job].Origins)
	})
	slices.Sort(short)
	return short, err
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
