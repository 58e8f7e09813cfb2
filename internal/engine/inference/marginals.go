package inference

import (
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/mcmc"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/engine/sat"
)

// Request says what to find beside the probability of each atom.
type Request struct {
	// Wanted marks the atoms that must be precise. Nil marks all.
	Wanted   []bool
	Formulas []*bind.Circuit
	LogZ     bool
	// Samples is the number of whole states to draw.
	Samples int
}

// Marginals is the result of marginal inference. A probability that was not reached
// before the context ended is not a number.
type Marginals struct {
	Atoms, Formulas []Estimate
	// LogZ is the logarithm of the total weight, if that was asked for.
	LogZ, LogZError float64
	Samples         [][]network.Truth
	Run
}

// Run tells how the answers that are not exact were found.
type Run struct {
	// Method is the strongest that any component needed, or Automatic if all were exact.
	Method mcmc.Method
	// Steps is the most sweeps that a chain made.
	Steps int
	// Particles is the most that a component had in place of chains.
	Particles int
	// Stop is the worst reason for which the work on a component ended.
	Stop mcmc.Stop
	// Unsettled counts the wanted atoms on which the chains still disagreed at that time,
	// or the atoms of components in which belief propagation still moved.
	Unsettled int
}

func (r *Run) add(other Run, copies int) {
	r.Method = max(r.Method, other.Method)
	r.Steps = max(r.Steps, other.Steps)
	r.Particles = max(r.Particles, other.Particles)
	r.Stop = max(r.Stop, other.Stop)
	r.Unsettled += copies * other.Unsettled
}

// wasCutShort reports whether a greater share of the work or the time could have done better.
func (r *Run) wasCutShort() bool { return r.Stop >= mcmc.WorkLimit }

// narrowCells is the size of tables up to which keeping them all is quickest.
const narrowCells = 1 << 17

// FindMarginals returns the probability of each atom. If the hard clauses cannot all
// hold, the error is a *sat.Conflict. If ctx ends, what is known comes with the error.
func FindMarginals(ctx context.Context, n *network.Network, costs network.Costs, request Request, o Options) (result *Marginals, err error) {
	err = reduced(n, costs, func(r *sat.Reduction) error {
		parts := r.Components()
		tasks := newTasks(r, parts, costs, request, &o)
		wide, err := solveNarrow(ctx, parts, costs, &o, narrowCells, func(job int, solver *exact.Solver, s *exact.Scratch) error {
			return tasks[job].useSolver(solver, s)
		})
		if err == nil {
			// Each formula may take as long as all the atoms.
			timed := o.withTimeShare(1 / float64(1+min(1, len(request.Formulas))))
			err = solveWide(ctx, parts, wide, timed, func(limited context.Context, job int, share float64) (bool, error) {
				err := tasks[job].solve(limited, share)
				return tasks[job].Run.wasCutShort(), err
			})
		}
		result = join(r, parts, tasks, request)
		result.LogZ -= costs.OfBroken(r.Network)
		if err == nil && len(request.Formulas) > 0 {
			err = result.findFormulas(ctx, r, costs, request.Formulas, &o)
		}
		return err
	})
	return result, err
}

func newTasks(r *sat.Reduction, parts []network.Part, costs network.Costs, request Request, o *Options) []task {
	wanted := r.Marked(request.Wanted)
	tasks := make([]task, len(parts))
	for job, part := range parts {
		t := task{Options: o, net: part.Network, costs: costs, stream: job, samples: request.Samples * part.Copies()}
		t.request.LogZ = request.LogZ
		if wanted != nil {
			t.request.Wanted = make([]bool, part.Atoms())
			for i, atom := range part.Origins {
				t.request.Wanted[i%part.Atoms()] = t.request.Wanted[i%part.Atoms()] || wanted[atom]
			}
		}
		tasks[job] = t
	}
	return tasks
}

var unanswered = Estimate{Probability: math.NaN()}

func join(r *sat.Reduction, parts []network.Part, tasks []task, request Request) *Marginals {
	result := &Marginals{Atoms: make([]Estimate, len(r.Fixed)), Formulas: slices.Repeat([]Estimate{unanswered}, len(request.Formulas))}
	atoms, isWhole := slices.Repeat([]Estimate{unanswered}, r.Atoms()), true
	for job, part := range parts {
		t := &tasks[job]
		if t.probabilities == nil {
			isWhole = false
			continue
		}
		for i, atom := range part.Origins {
			atoms[atom] = t.estimate(i % part.Atoms())
		}
		result.add(t.Run, part.Copies())
		result.LogZ += float64(part.Copies()) * t.logZ
		result.LogZError = math.Hypot(result.LogZError, float64(part.Copies())*t.logZError)
	}
	for atom, truth := range r.Fixed {
		if truth != network.Unknown {
			result.Atoms[atom] = Estimate{Probability: float64(truth), Exact: true}
			continue
		}
		result.Atoms[atom] = atoms[r.Images[atom].Atom()]
		if r.Images[atom].Negated() {
			result.Atoms[atom].Probability = 1 - result.Atoms[atom].Probability
		}
	}
	if !isWhole {
		result.LogZ = math.NaN()
		return result
	}
	state := make([]network.Truth, r.Atoms())
	for sample := range request.Samples {
		for job, part := range parts {
			for i, atom := range part.Origins {
				state[atom] = tasks[job].states[i/part.Atoms()*request.Samples+sample][i%part.Atoms()]
			}
		}
		result.Samples = append(result.Samples, r.Expand(state))
	}
	return result
}
