package inference

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/ground"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/progress"
)

// Defaults for the zero values of Options.
const (
	DefaultChains    = 4
	DefaultPrecision = 0.005
	DefaultBurnIn    = 100
)

// Options tunes inference. The zero value is ready to use.
type Options struct {
	Method Method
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
	// Deadline, unless it is zero, ends sampling and local search with what they have.
	Deadline time.Time
	// Flips bounds each of the Tries of MaxWalkSAT, and is divided among the
	// components. Zero is a default.
	Flips, Tries int
	Log          progress.Log
}

func (o *Options) pastDeadline() bool { return !o.Deadline.IsZero() && time.Now().After(o.Deadline) }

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
	Method Method
	// Steps is the most sweeps that a chain made.
	Steps int
	// Unsettled counts the atoms of components in which the chains still
	// disagreed, or belief propagation still moved, when a limit was reached.
	Unsettled int
}

// eachComponent settles a network, and solves each distinct component of the rest.
func eachComponent(ctx context.Context, n *ground.Network, costs Costs, given []ground.Truth, o *Options,
	solve func(job int, part ground.Part, exact *Exact, s *Scratch) error,
) ([]ground.Truth, error) {
	settled, free, err := Settle(n, costs, given)
	if err != nil {
		return nil, err
	}
	parts := free.Components()
	scratch := make([]Scratch, parallel.Workers(len(parts)))
	cells := max(min(exactCells, 10*exactCells/max(1, len(parts))), minExactCells)
	return settled, parallel.Try(ctx, len(parts), func(worker, job int) error {
		part := parts[job]
		for i, atom := range part.Origins {
			part.Origins[i] = free.Origins[atom]
		}
		var exact *Exact
		if !o.NoExact {
			exact = NewExact(part.Network, costs, cells)
		}
		return inWhole(solve(job, part, exact, &scratch[worker]), part.Origins)
	})
}

// FindMarginals returns the probability of each atom, given those that are known
// in a state, which may be nil. If the hard clauses cannot all hold, the error is
// a *Conflict.
func FindMarginals(ctx context.Context, n *ground.Network, costs Costs, given []ground.Truth, o Options) (*Marginals, error) {
	result := &Marginals{Atoms: make([]Estimate, n.Atoms())}
	var mutex sync.Mutex
	settled, err := eachComponent(ctx, n, costs, given, &o, func(job int, part ground.Part, exact *Exact, s *Scratch) (err error) {
		out := outcome{probabilities: make([]float64, part.Atoms())}
		switch {
		case exact != nil:
			if math.IsInf(exact.Sum(s, exact.Own(nil, costs)), -1) {
				return contradiction(part.Network, costs)
			}
			exact.Marginals(s, out.probabilities)
		case o.Method == BeliefPropagation:
			err = out.propagate(ctx, part.Network, costs, &o)
		default:
			err = out.sample(ctx, part.Network, costs, &o, job, float64(part.Atoms())/float64(n.Atoms()))
		}
		if err != nil {
			return err
		}
		for i, atom := range part.Origins {
			e := Estimate{Probability: min(1, out.probabilities[i%part.Atoms()]), Exact: exact != nil}
			if out.errors != nil {
				e.StandardError = out.errors[i%part.Atoms()]
			}
			result.Atoms[atom] = e
		}
		if exact == nil {
			mutex.Lock()
			defer mutex.Unlock()
			result.Method, result.Steps = max(result.Method, out.method), max(result.Steps, out.steps)
			if out.unsettled {
				result.Unsettled += len(part.Origins)
			}
		}
		return nil
	})
	for atom, truth := range settled {
		if truth != ground.Unknown {
			result.Atoms[atom] = Estimate{Probability: float64(truth), Exact: true}
		}
	}
	return result, err
}

// outcome is what became of one component.
type outcome struct {
	probabilities, errors []float64
	method                Method
	steps                 int
	unsettled             bool
}

const (
	propagationRounds    = 1000
	propagationTolerance = 1e-7
	propagationBytes     = 40 // for each cell of the tables
)

func (out *outcome) propagate(ctx context.Context, n *ground.Network, costs Costs, o *Options) error {
	if _, err := LegalState(n, costs, make([]ground.Truth, n.Atoms()), o.Seed); err != nil {
		return err
	}
	t := newTables(n, math.MaxInt, math.MaxInt)
	if err := memory.Check(propagationBytes*float64(t.cells()), "belief propagation over %d clauses", n.Clauses()); err != nil {
		return err
	}
	logs := make([]float64, t.cells())
	t.eachCell(func(cell int, tally int32) {
		if tally == forbidden {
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
	marginals, converged := elimination.Propagate(limited, &t.graph, logs, cmp.Or(o.MaxSteps, propagationRounds), propagationTolerance)
	t.readMarginals(out.probabilities, func(v int32) []float64 { return marginals[v] })
	out.method, out.unsettled = BeliefPropagation, !converged
	return ctx.Err()
}
