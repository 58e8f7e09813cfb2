package minimize

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

// stepFinder solves for the steps of a truncated Newton search, and chooses the preconditioner.
//
// Blocks spare nine products in ten where the data determine the variables. Where most directions
// have only the prior's curvature they triple them, and that can change on the way. So when
// solutions are slow, the other preconditioner is tried on the same system.
type stepFinder struct {
	*Solver
	objective Bounded
	// rival is the preconditioner that is not in use: nil for the diagonal, or for blocks that
	// have not been needed yet.
	rival       *blocks
	step, trial []float64
	// The blocks were measured, and the next contest is due, after these numbers of products.
	measured, contest int
}

const (
	// forcing is the share of its residual that each solution may leave. Far from the minimum
	// more accuracy is wasted: 0.1 takes a fifth more products.
	forcing = 0.5
	// blockProducts is about what it costs to measure the blocks.
	blockProducts = 20
	// With their measuring, blocks pay only if the diagonal needs that many times their products.
	blockAdvantage = 2
	// dampedReach is how far beyond the radius a damped solution may go. Damping holds each
	// variable to about the radius, so only several together take one there.
	dampedReach = 4
)

func newStepFinder(b Bounded, n int) *stepFinder {
	return &stepFinder{
		Solver:    &Solver{curvature: b, size: n, diagonal: make([]float64, n)},
		objective: b, step: make([]float64, n), trial: make([]float64, n),
	}
}

// find returns the step to subtract, which is valid until the next call.
//
// A solution ends when one variable passes the radius. If a few with hardly any curvature keep
// doing so, the others hardly move. A damped solution curbs just those few instead.
func (f *stepFinder) find(gradient []float64, radius float64, isDamped bool) []float64 {
	f.refresh()
	if isDamped {
		damping := make([]float64, f.size)
		for i, slope := range gradient {
			damping[i] = math.Abs(slope) / radius
		}
		f.Damp(damping)
		radius *= dampedReach
	}
	if f.products > f.measured+blockProducts {
		f.measure()
	}
	before := f.products
	f.solveWithin(f.step, gradient, forcing, radius, maxConjugateSteps)
	if spent := f.products - before; spent > blockProducts && f.products > f.contest && (f.blocks != nil || f.hasWeakPrior()) {
		f.challenge(gradient, radius, spent)
		f.contest = 2 * f.products
	}
	return f.step
}

// hasWeakPrior reports whether the data's curvature is far beyond the least. If it is not, blocks
// have little to undo, and a contest would cost more than all the solutions.
func (f *stepFinder) hasWeakPrior() bool {
	return stat.Mean(f.diagonal, nil) > maxCondition*f.objective.LeastCurvature()
}

func (f *stepFinder) measure() {
	if f.blocks != nil {
		f.blocks.measure(f.objective, f.damping)
		f.measured = f.products
	}
}

// challenge lets the rival solve the system that took some products, and keeps the winner.
func (f *stepFinder) challenge(gradient []float64, radius float64, products int) {
	if f.blocks == nil && f.rival == nil {
		groups := f.objective.Groups()
		if groups == nil {
			return
		}
		f.rival = newBlocks(groups, f.size)
	}
	f.blocks, f.rival = f.rival, f.blocks
	f.measure()
	if f.blocks == nil {
		products *= blockAdvantage
	} else {
		products /= blockAdvantage
	}
	limit := f.products + products
	f.solveWithin(f.trial, gradient, forcing, radius, products)
	if f.products < limit {
		f.step, f.trial = f.trial, f.step
	} else {
		f.blocks, f.rival = f.rival, f.blocks
	}
}
