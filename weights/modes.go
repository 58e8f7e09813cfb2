package weights

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
)

// modeTerm adds what short runs from the data miss: the modes that scouts find.
// Without it, weights may make the merger of two groups e^5000 times as likely as
// the data, since no run ever gets there.
//
// Each mode counts as a yes-or-no choice of its own, whose odds are those of its
// best state. That is near the truth as long as modes are rare or share no atoms.
type modeTerm struct {
	terms []*sampledTerm
	// modes has a list for each term, in the order of its scout's.
	modes [][]mode
	// x is the point of the last evaluation, if any.
	x []float64
	// walled is the plan of the step from there, if any.
	walled *minimize.Walled
}

type mode struct {
	// Its log-odds are the offset plus the counts times the variables.
	counts sparse.Vector
	offset float64
	// chance is its probability at the last evaluation, and unseen the part of that
	// which the samples did not show. Both are 0 if it was found since.
	chance, unseen float64
}

func newModeTerm(terms []*sampledTerm) *modeTerm {
	return &modeTerm{terms: terms, modes: make([][]mode, len(terms))}
}

// surprising is the log-odds of a new mode from which a step is planned anew.
const surprising = 3

// search adds the modes that matter at x, and reports whether one was surprising.
func (m *modeTerm) search(ctx context.Context, x []float64) bool {
	likeliest := make([]float64, len(m.terms))
	parallel.Each(len(m.terms), func(_, i int) {
		t := m.terms[i]
		t.sampler.SetCosts(t.at(x))
		likeliest[i] = t.scout.Search(ctx)
	})
	counts := make([]float64, len(x))
	for i, t := range m.terms {
		for _, found := range t.scout.Modes[len(m.modes[i]):] {
			for k, tally := range found.Falses.Index {
				t.tallies.Row(tally).AddTo(counts, -found.Falses.Value[k])
			}
			near := mode{counts: sparse.Drain(counts), offset: -found.Falses.Dot(t.offsets)}
			if m.modes[i] = append(m.modes[i], near); m.walled != nil {
				m.addWall(&near)
			}
		}
	}
	return floats.Max(likeliest) > surprising
}

func (m *modeTerm) each(visit func(near *mode)) {
	for _, modes := range m.modes {
		for i := range modes {
			visit(&modes[i])
		}
	}
}

// add uses the sightings that draw left.
func (m *modeTerm) add(x, gradient []float64) float64 {
	m.x, m.walled = slices.Clone(x), nil
	for i, t := range m.terms {
		for k := range m.modes[i] {
			near, sightings := &m.modes[i][k], 0
			for _, byMode := range t.sightings {
				sightings += byMode[k]
			}
			near.chance = minimize.Logistic(near.logOdds(x))
			near.unseen = max(0, near.chance-float64(sightings)/float64(len(t.samples)))
		}
	}
	m.addUnseen(gradient, 1)
	return 0
}

func (m *modeTerm) addUnseen(gradient []float64, scale float64) {
	m.each(func(near *mode) { near.counts.AddTo(gradient, scale*near.unseen) })
}

// plan prepares the Newton step for the last gradient, in which only the solver's
// part of the objective is taken as quadratic. A mode's log-odds may change by
// hundreds within one step.
func (m *modeTerm) plan(solver *minimize.Solver, gradient []float64) {
	gradient = slices.Clone(gradient)
	m.each(func(near *mode) { near.counts.AddTo(gradient, -near.chance) })
	m.walled = solver.WithWalls(gradient)
	m.each(m.addWall)
}

func (m *modeTerm) addWall(near *mode) {
	m.walled.Add(minimize.Wall{Normal: near.counts, Height: near.logOdds(m.x)})
}

// newton returns the planned step, to be subtracted. It allows for the modes found since.
func (m *modeTerm) newton(ctx context.Context) []float64 {
	return floats.ScaleTo(make([]float64, len(m.x)), -1, m.walled.Step(ctx))
}

func (near *mode) logOdds(x []float64) float64 { return near.offset + near.counts.Dot(x) }

func (near *mode) bend() float64 { return near.unseen * (1 - near.chance) }

func (m *modeTerm) AddHessian(matrix []float64) {
	const negligibleBend = 1e-12
	eachBand(matrix, len(m.x), func(b band) {
		m.each(func(near *mode) {
			if near.bend() > negligibleBend {
				b.addOuter(near.counts, near.bend())
			}
		})
	})
}

func (m *modeTerm) AddDiagonal(diagonal []float64) {
	m.each(func(near *mode) { addSquares(diagonal, near.counts, near.bend()) })
}

func (m *modeTerm) AddProduct(product, direction []float64) {
	m.each(func(near *mode) { near.counts.AddTo(product, near.bend()*near.counts.Dot(direction)) })
}
