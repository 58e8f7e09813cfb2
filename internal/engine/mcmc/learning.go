package mcmc

import (
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/parallel"
)

// Learning keeps an ensemble alive while the costs change, and draws counts of false
// clauses from it instead of atoms.

// SetCosts gives the chains new costs, under which the same clauses are hard.
func (e *Ensemble) SetCosts(costs network.Costs) {
	wasStiff := e.target.isStiff()
	e.target = e.target.With(costs)
	parallel.Each(len(e.Walkers), func(_, i int) {
		w := e.Walkers[i]
		w.chain.Aim(e.target)
		if w.ladder != nil {
			w.ladder.aim(e.target)
		}
		if e.target.isStiff() != wasStiff {
			w.chooseMoves(e.options.Method)
		}
		w.chooseProbes()
	})
}

// largeJump is the number of variables from which a mode can matter to a count although
// chains seldom visit it.
const largeJump = 24

// SearchAgain looks for the modes of the present costs, and reports whether it found one
// that is far from all that were known.
func (e *Ensemble) SearchAgain(ctx context.Context) bool {
	seed := e.random.Next()
	parallel.Each(len(e.modes), func(_, i int) { e.modes[i] = e.settleFrom(ctx, e.modes[i].state, seed, i) })
	known := slices.Clone(e.modes)
	e.search(ctx, e.Walkers[0].State())
	for _, w := range e.Walkers {
		w.jumps.jumps = e.jumps
		w.jumps.escape(w.chain)
		w.chooseProbes()
		if w.ladder != nil {
			w.ladder.jumps.jumps = e.jumps
			w.ladder.tune(ctx, w.chain)
		}
		w.chooseMoves(e.options.Method)
	}
	return slices.ContainsFunc(e.modes, func(m *mode) bool {
		return !slices.ContainsFunc(known, func(old *mode) bool { return !areApart(e.target.Net, m, old, largeJump) })
	})
}

// MoveTo goes on from another legal state.
func (w *Walker) MoveTo(state []network.Truth) { w.chain.MoveTo(state) }

// Drift adds, for each tally, how many more of its clauses are false now than in
// Options.Origin.
func (w *Walker) Drift(counts []float64) { w.chain.drift(counts) }

const (
	// maxProbes bounds the jumps that each sample tries.
	maxProbes = 4
	// probeChance keeps equal modes from taking strict turns.
	probeChance = 0.9
	// hopelessOdds is where a mode's weight is too small to move any count, with room for the
	// noise of one proposal.
	hopelessOdds = 40
)

// chooseProbes picks the large jumps whose lighter end may have a weight that matters.
// Of those that overlap it takes the largest, which bounds their work by a few sweeps.
func (w *Walker) chooseProbes() {
	w.probes = w.probes[:0]
	c, m := w.chain, w.jumps
	isTaken := make([]bool, c.Net.Variables())
	for i := 0; i < len(m.jumps) && m.jumps[i].length >= largeJump && len(w.probes) < maxProbes; i++ {
		j := &m.jumps[i]
		if slices.ContainsFunc(j.variables, func(v network.Variable) bool { return isTaken[v] }) {
			continue
		}
		logRatio := m.propose(c, j)
		m.undo(c, j)
		if math.Abs(logRatio) < hopelessOdds {
			w.probes = append(w.probes, j)
			for _, v := range j.variables {
				isTaken[v] = true
			}
		}
	}
}

// Weigh calls visit with the walker in states whose weights add up to 1, and which
// together are one sample. The last is its own state. The others are where large jumps
// would lead, with their chances (Frenkel 2004), so a mode that holds a millionth of the
// weight counts for that in every sample, though no chain ever enters it. The walker then
// makes those jumps, with those chances.
func (w *Walker) Weigh(visit func(weight float64)) {
	left, u := 1.0, w.chain.Random.Uniform()
	var taken *jump
	before := w.chain.Work
	for _, j := range w.probes {
		// The probes share the chance, as if one of them had been picked at random.
		chance := math.Exp(min(0, w.jumps.propose(w.chain, j))) * probeChance / float64(len(w.probes))
		if chance > math.Exp(-hopelessOdds) {
			visit(chance)
			left -= chance
		}
		if taken == nil && u >= left {
			taken = j
			w.proposed = append(w.proposed[:0], w.chain.State...)
		}
		w.jumps.undo(w.chain, j)
	}
	// The other moves keep their share, or a mode that no probe leaves would hold the chain for long.
	w.moves.sweepWork += w.chain.Work - before
	visit(left)
	if taken != nil {
		taken.graft(w.chain, w.proposed)
	}
}
