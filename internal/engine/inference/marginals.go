// Package inference finds the marginals or the best state of a ground network. It
// cuts the network into components, and picks an engine for each.
package inference

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"

	"github.com/athanor/athanor/internal/engine/chains"
	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/engine/sat"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
)

// exactCells bounds the tables of one exact solution, to 128 MB and some tenths
// of a second. Many components share ten times as much.
const (
	exactCells = 1 << 23
	// minExactCells takes no longer than sampling a component would.
	minExactCells = 1 << 20
)

// Estimate is the probability of an atom.
type Estimate struct {
	Probability float64
	// StandardError is 0 for an exact answer, and for belief propagation.
	StandardError float64
	Exact         bool
}

// Marginals is the result of marginal inference.
type Marginals struct {
	Atoms []Estimate
	// Method is the strongest that any component needed, or Automatic if all were exact.
	Method chains.Method
	// Steps is the most sweeps that a chain made.
	Steps int
	// Unsettled counts the atoms of components in which the chains still
	// disagreed, or belief propagation still moved, when a limit was reached.
	Unsettled int
}

// eachComponent settles a network, and solves each distinct component of the rest.
func eachComponent(ctx context.Context, n *network.Network, costs network.Costs, given []network.Truth, o *chains.Options,
	solve func(job int, part network.Part, solver *exact.Solver, s *exact.Scratch) error,
) ([]network.Truth, error) {
	settled, free, err := sat.Settle(n, costs, given)
	if err != nil {
		return nil, err
	}
	parts := free.Components()
	scratch := make([]exact.Scratch, parallel.Workers(len(parts)))
	cells := max(min(exactCells, 10*exactCells/max(1, len(parts))), minExactCells)
	return settled, parallel.Try(ctx, len(parts), func(worker, job int) error {
		part := parts[job]
		for i, atom := range part.Origins {
			part.Origins[i] = free.Origins[atom]
		}
		var solver *exact.Solver
		if !o.NoExact {
			solver = exact.New(part.Network, costs, cells)
		}
		return sat.InWhole(solve(job, part, solver, &scratch[worker]), part.Origins)
	})
}

// FindMarginals returns the probability of each atom, given those that are known
// in a state, which may be nil. If the hard clauses cannot all hold, the error is
// a *sat.Conflict.
func FindMarginals(ctx context.Context, n *network.Network, costs network.Costs, given []network.Truth, o chains.Options) (*Marginals, error) {
	result := &Marginals{Atoms: make([]Estimate, n.Atoms())}
	var mutex sync.Mutex
	settled, err := eachComponent(ctx, n, costs, given, &o, func(job int, part network.Part, solver *exact.Solver, s *exact.Scratch) (err error) {
		out := chains.Outcome{Probabilities: make([]float64, part.Atoms())}
		switch {
		case solver != nil:
			if math.IsInf(solver.Sum(s, solver.Own(nil, costs)), -1) {
				return contradiction(part.Network, costs)
			}
			solver.Marginals(s, out.Probabilities)
		case o.Method == chains.BeliefPropagation:
			err = propagate(ctx, &out, part.Network, costs, &o)
		default:
			err = out.Sample(ctx, part.Network, costs, &o, job, float64(part.Atoms())/float64(n.Atoms()))
		}
		if err != nil {
			return err
		}
		for i, atom := range part.Origins {
			e := Estimate{Probability: min(1, out.Probabilities[i%part.Atoms()]), Exact: solver != nil}
			if out.Errors != nil {
				e.StandardError = out.Errors[i%part.Atoms()]
			}
			result.Atoms[atom] = e
		}
		if solver == nil {
			mutex.Lock()
			defer mutex.Unlock()
			result.Method, result.Steps = max(result.Method, out.Method), max(result.Steps, out.Steps)
			if out.Unsettled {
				result.Unsettled += len(part.Origins)
			}
		}
		return nil
	})
	for atom, truth := range settled {
		if truth != network.Unknown {
			result.Atoms[atom] = Estimate{Probability: float64(truth), Exact: true}
		}
	}
	return result, err
}

const (
	propagationRounds    = 1000
	propagationTolerance = 1e-7
	propagationBytes     = 40 // for each cell of the tables
)

func propagate(ctx context.Context, out *chains.Outcome, n *network.Network, costs network.Costs, o *chains.Options) error {
	if _, err := chains.LegalState(n, costs, make([]network.Truth, n.Atoms()), o.Seed); err != nil {
		return err
	}
	t := exact.NewTables(n, math.MaxInt, math.MaxInt)
	if err := memory.Check(propagationBytes*float64(t.Cells()), "belief propagation over %d clauses", n.Clauses()); err != nil {
		return err
	}
	logs := make([]float64, t.Cells())
	t.EachCell(func(cell int, tally int32) {
		if tally == exact.Forbidden {
			logs[cell] = math.Inf(-1)
		} else {
			logs[cell] -= costs[tally]
		}
	})
	limited := ctx
	if !o.Deadline.IsZero() {
		var cancel context.CancelFunc
		limited, cancel = context.WithDeadline(ctx, o.Deadline)
		defer cancel()
	}
	marginals, converged := elimination.Propagate(limited, &t.Graph, logs, cmp.Or(o.MaxSteps, propagationRounds), propagationTolerance)
	t.ReadMarginals(out.Probabilities, func(v int32) []float64 { return marginals[v] })
	out.Method, out.Unsettled = chains.BeliefPropagation, !converged
	return ctx.Err()
}

// contradiction explains why a network has no legal state.
func contradiction(n *network.Network, costs network.Costs) error {
	_, err := chains.LegalState(n, costs, make([]network.Truth, n.Atoms()), 0)
	return cmp.Or(err, errors.New("the weights are too large to compute with"))
}
