package inference

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/mcmc"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/random"
)

// task is the marginal inference of one network, by whichever engine suits it.
type task struct {
	*Options
	net     *network.Network
	costs   network.Costs
	request mcmc.Request
	stream  int
	samples int
	outcome
}

type outcome struct {
	// probabilities is nil until the task is done, and errors unless it was sampled.
	probabilities, errors []float64
	logZ, logZError       float64
	states                [][]network.Truth
	Run                   Run
}

func (t *task) estimate(atom int) Estimate {
	e := Estimate{Probability: t.probabilities[atom], Exact: t.Run.Method == mcmc.Automatic}
	if t.errors != nil {
		// What no chain saw, or always saw, is not certain.
		e.StandardError = t.errors[atom]
		margin := leastSampled
		if t.Run.Stop != mcmc.Precise {
			margin = max(margin, 0.5/float64(1+t.Run.Particles+t.Run.Steps*max(2, cmp.Or(t.Chains, mcmc.DefaultChains))))
		}
		e.Probability = max(margin, min(e.Probability, 1-margin))
	}
	return e
}

// leastSampled keeps sampled probabilities off 0 and 1. After a run that was cut short,
// half a sample does.
const leastSampled = 1e-9

const (
	// cellsPerSecond is how fast a slow core gets through wide tables, there and back.
	cellsPerSecond = 5e7
	// All components together may take wideCells, a few seconds' worth. Each may take
	// leastWideCells, since sampling it would take as long.
	wideCells      = 6e8
	leastWideCells = 1 << 24
	// listEffort is some tenths of a second.
	listEffort = 1 << 25
	// sharedBytes is the memory up to which components are eliminated side by side.
	sharedBytes = 1 << 27
)

// solve picks an engine for a network that is not narrow. When ctx ends, it answers as
// well as it can by then.
func (t *task) solve(ctx context.Context, share float64) error {
	t.outcome = outcome{}
	err := t.tryExact(ctx, share)
	switch {
	case err != nil || t.probabilities != nil:
		return err
	case t.Method == mcmc.BeliefPropagation:
		return t.propagate(ctx)
	}
	return t.sample(ctx, share)
}

// tryExact leaves the task undone if that would take too long.
func (t *task) tryExact(ctx context.Context, share float64) error {
	if t.NoExact {
		return nil
	}
	cells := max(wideCells*share, leastWideCells) + float64(cellsPerAtom*t.net.Atoms())
	if deadline, isLimited := ctx.Deadline(); isLimited {
		// Some time must be left for sampling if the estimate is wrong.
		const timeShare = 0.7
		cells = min(cells, timeShare*cellsPerSecond*time.Until(deadline).Seconds())
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(timeShare*float64(time.Until(deadline))))
		defer cancel()
	}
	wide, effort := exact.NewWide(t.net, t.costs, cells), listEffort*max(share, 0.1)
	if wide != nil {
		effort = min(effort, wide.Cells/16)
	}
	if solver := exact.NewList(t.net, t.costs, int(effort)); solver != nil {
		return t.useSolver(solver, &exact.Scratch{})
	}
	if wide == nil {
		return nil
	}
	if err := t.useWide(ctx, wide); ctx.Err() == nil {
		return err
	}
	return nil
}

// cellsPerAtom is the elimination that takes as long as sampling an atom would.
const cellsPerAtom = 1 << 12

func (t *task) useSolver(solver *exact.Solver, s *exact.Scratch) error {
	t.logZ = solver.Sum(s, solver.Own(nil, t.costs))
	if math.IsInf(t.logZ, -1) {
		return contradiction(t.net, t.costs)
	}
	r := random.New(t.Seed, t.stream)
	for range t.samples {
		state := make([]network.Truth, t.net.Atoms())
		solver.Sample(s, &r, state)
		t.states = append(t.states, state)
	}
	t.probabilities = make([]float64, t.net.Atoms())
	solver.Marginals(s, t.probabilities)
	return nil
}

// largeElimination lets one at a time hold more than sharedBytes.
var largeElimination sync.Mutex

func (t *task) useWide(ctx context.Context, wide *exact.Wide) (err error) {
	if wide.Bytes() > sharedBytes {
		largeElimination.Lock()
		defer largeElimination.Unlock()
	}
	if err := memory.Check(wide.Bytes(), "the exact answer for %d atoms", t.net.Atoms()); err != nil {
		return fmt.Errorf("%w; Options.NoExact samples instead", err)
	}
	t.logZ, err = wide.Sum(ctx)
	if err != nil {
		return err
	}
	if math.IsInf(t.logZ, -1) {
		return contradiction(t.net, t.costs)
	}
	probabilities := make([]float64, t.net.Atoms())
	err = wide.Marginals(ctx, probabilities)
	if err == nil && t.samples > 0 {
		_, err = wide.Sum(ctx)
	}
	if err == nil && t.samples > 0 {
		r := random.New(t.Seed, t.stream)
		t.states, err = wide.Sample(ctx, t.samples, &r)
	}
	if err == nil {
		t.probabilities = probabilities
	}
	return err
}

const (
	propagationRounds    = 1000
	propagationTolerance = 1e-7
	propagationBytes     = 40 // for each cell of the tables
)

func (t *task) propagate(ctx context.Context) error {
	if _, err := mcmc.LegalState(t.net, t.costs, make([]network.Truth, t.net.Atoms()), t.Seed); err != nil {
		return err
	}
	tables := exact.NewTables(t.net, math.MaxInt, math.MaxInt)
	if err := memory.Check(propagationBytes*float64(tables.Cells()), "belief propagation over %d clauses", t.net.Clauses()); err != nil {
		return err
	}
	marginals, converged := elimination.Propagate(ctx, &tables.Graph, tables.Logs(t.costs), cmp.Or(t.MaxSteps, propagationRounds), propagationTolerance)
	t.probabilities = make([]float64, t.net.Atoms())
	tables.ReadMarginals(t.probabilities, func(v int32) []float64 { return marginals[v] })
	t.Run = Run{Method: mcmc.BeliefPropagation}
	switch {
	case converged:
		return nil
	case ctx.Err() != nil:
		t.Run.Stop = mcmc.Cancelled
	case t.MaxSteps > 0:
		t.Run.Stop = mcmc.StepLimit
	default:
		t.Run.Stop = mcmc.WorkLimit
	}
	t.Run.Unsettled = t.net.Atoms()
	return nil
}

// withTimeShare returns options whose deadline leaves the rest of the time for later work.
func (o *Options) withTimeShare(share float64) *Options {
	timed := *o
	if !o.Deadline.IsZero() {
		timed.Deadline = time.Now().Add(time.Duration(share * float64(time.Until(o.Deadline))))
	}
	return &timed
}
