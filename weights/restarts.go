package weights

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/minimize"
)

// restarts is the state of sampling while large components make many short runs
// from the data, which is contrastive divergence (Hinton 2002). Unbroken chains
// would each stay in some mode, and say nothing of how likely that is.
type restarts struct {
	// smooth is the objective without modes.
	smooth fadingHessian
	terms  []term
	// modes is nil if no component has a transitive relation.
	modes *modeTerm
}

const (
	// restartSweeps is the length of a run from the data.
	restartSweeps = 128
	// firstRuns bounds a chain's runs at first. Effort that was raised for stuck
	// chains says nothing of what runs need.
	firstRuns = 24
)

func (s *sampling) beginRestarts() {
	smooth := *s.objective
	s.restarts = &restarts{smooth: fadingHessian{Curvature: &smooth}, terms: smooth.terms}
	s.isStuck, s.precision.RestartSweeps = true, restartSweeps
	var scouted []*sampledTerm
	for _, t := range s.terms {
		if !t.sampler.IsLarge() {
			continue
		}
		t.restartEvery, t.sweeps = restartSweeps, min(t.sweeps, firstRuns*restartSweeps)
		// Steps at a given rate cannot allow for modes, and with missing values there is
		// no one state of the data for them to rival.
		if t.scout == nil && !s.fixedRate() && !s.SumOutMissing {
			t.scout = t.sampler.NewScout(t.start)
		}
		if t.scout != nil {
			scouted = append(scouted, t)
		}
	}
	if scouted != nil {
		s.restarts.modes = newModeTerm(scouted)
		s.objective.terms = append(slices.Clip(smooth.terms), s.restarts.modes)
	}
}

// runsForget reports whether all short runs forget their start quickly. Unbroken
// chains may then have been stuck only at weights that have since been left.
func (s *sampling) runsForget() bool {
	for i, t := range s.terms {
		if t.restartEvery > 0 && s.lags[i] > restartSweeps/2 {
			return false
		}
	}
	return true
}

// resume gives unbroken chains one more chance.
func (s *sampling) resume(ctx context.Context) {
	s.objective.terms, s.restarts = s.restarts.terms, nil
	s.hasResumed, s.isStuck, s.precision.RestartSweeps = true, true, 0
	for _, t := range s.terms {
		if t.restartEvery > 0 {
			t.restartEvery = 0
			t.scatter(ctx)
		}
	}
}

func (s *sampling) modes() *modeTerm {
	if s.restarts == nil {
		return nil
	}
	return s.restarts.modes
}

// draw samples at x. Later steps search for modes as they are planned.
func (s *sampling) draw(ctx context.Context, x []float64) {
	if m := s.modes(); m != nil && m.x == nil {
		m.search(ctx, x)
	}
	draw(ctx, s.terms, x)
}

// curvature returns what the steps from the last samples are to be solved in.
func (s *sampling) curvature() minimize.Curvature {
	if s.restarts == nil {
		return s.objective
	}
	return &s.restarts.smooth
}

// solve returns the Newton step, which leads downhill when it is subtracted.
func (s *sampling) solve(ctx context.Context, gradient []float64) []float64 {
	if m := s.modes(); m != nil {
		m.plan(s.solver, gradient)
		return m.newton(ctx)
	}
	return s.solver.Solve(gradient, newtonAccuracy)
}

// posterior returns the solver that gives the posterior's variances, which modes make smaller.
func (s *sampling) posterior() *minimize.Solver {
	if s.modes() != nil {
		return minimize.NewSolver(s.objective, s.objective.size)
	}
	return s.solver
}

// smoothPart returns the last gradient without what modes added.
func (s *sampling) smoothPart(gradient []float64) []float64 {
	if m := s.modes(); m != nil {
		gradient = slices.Clone(gradient)
		m.addUnseen(gradient, -1)
	}
	return gradient
}

// fadingHessian averages the Hessians of recent iterations. A run from the data
// seldom slips into another mode, but the counts then change by hundreds. Without
// a memory of that, the prior would pull the weights straight back to where it happens.
type fadingHessian struct {
	minimize.Curvature
	past []float64
}

// fading is the share of the average that the past keeps.
const fading = 0.6

func (h *fadingHessian) AddHessian(matrix []float64) {
	current := make([]float64, len(matrix))
	if h.Curvature.AddHessian(current); h.past != nil {
		floats.Scale(1-fading, current)
		floats.AddScaled(current, fading, h.past)
	}
	h.past = current
	floats.Add(matrix, current)
}
