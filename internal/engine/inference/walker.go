package inference

import (
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/ground"
)

// Walker draws a sequence of states whose distribution tends to the network's.
type Walker struct {
	method Method
	// chains holds one chain for each coldness. The first has coldness 1.
	chains   []*chain
	coldness []float64
	mover    mover
	jumper   jumper
	steps    int
}

// NewWalker starts a walk at a legal state. Walkers with the same seed and
// different streams are independent.
func (s *Sampler) NewWalker(method Method, state []ground.Truth, seed uint64, stream int) *Walker {
	w := &Walker{chains: []*chain{s.newChain(state, newRandom(seed, stream))}}
	w.SetMethod(method)
	return w
}

// maxRungs bounds the cost of tempering. A network that needs more is too large
// for it to help.
const maxRungs = 32

// SetMethod changes how the walk goes on.
func (w *Walker) SetMethod(method Method) {
	w.method, w.coldness = method, []float64{1}
	cold := w.chains[0]
	if method == Tempering {
		// At the hottest rung no clause, nor all those of an average atom, holds a flip back.
		total := 0.0
		for clause := range cold.net.Clauses() {
			total += min(math.Abs(cold.finite[cold.net.Tally(clause)]), 1) * float64(len(cold.net.Clause(clause)))
		}
		span := math.Log(2 * max(1, cold.strongest(), total/float64(cold.net.Variables())))
		spacing := min(math.Ln2, 2/math.Sqrt(float64(cold.net.Variables())))
		rungs := min(maxRungs, 1+int(math.Ceil(span/spacing)))
		for rung := 1; rung < rungs; rung++ {
			w.coldness = append(w.coldness, math.Exp(-span*float64(rung)/float64(rungs-1)))
		}
	}
	for len(w.chains) < len(w.coldness) {
		w.chains = append(w.chains, cold.fork())
	}
	w.chains = w.chains[:len(w.coldness)]
}

func (c *chain) fork() *chain {
	twin := *c
	twin.random = newRandom(c.random.next(), 0)
	twin.state, twin.fields, twin.supports = slices.Clone(c.state), slices.Clone(c.fields), slices.Clone(c.supports)
	twin.crowdSizes, twin.crowdFields = slices.Clone(c.crowdSizes), slices.Clone(c.crowdFields)
	twin.kindDrift, twin.tallyDrift, twin.values = slices.Clone(c.kindDrift), slices.Clone(c.tallyDrift), nil
	return &twin
}

// Refresh follows a change of the sampler's costs.
func (w *Walker) Refresh() {
	for _, c := range w.chains {
		c.refresh()
	}
	w.SetMethod(w.method)
}

// State returns the current state, which the caller must not change.
func (w *Walker) State() []ground.Truth { return w.chains[0].state }

// MoveTo goes on from another legal state.
func (w *Walker) MoveTo(state []ground.Truth) { w.chains[0].moveTo(state) }

// Scatter moves to a legal state far from where other chains start, and runs a
// burn-in. Kinds 0 and 1 start with every variable at its first and its last value,
// and the others at random. The error is a *Conflict.
func (w *Walker) Scatter(kind, burnIn int, stop func() bool) error {
	c := w.chains[0]
	state := randomState(c.net, &c.random, 0.5)
	if kind < 2 {
		clear(state)
		for v := range c.net.Variables() {
			if from, to := c.net.AtomsOf(v); to-from > 1 || kind == 1 {
				state[from+int32(kind)*(to-from-1)] = ground.True
			}
		}
	}
	if c.hasHard {
		var err error
		if state, err = LegalState(c.net, c.costs, state, c.random.next()); err != nil {
			return err
		}
	}
	for _, rung := range w.chains {
		rung.moveTo(state)
	}
	// A large network has no method that leaves the traps which only such a start
	// finds, so it is warmed and cooled again.
	warm := burnIn / 2 * int(ground.TruthOf(c.IsLarge() && !c.hasHard))
	for step := 0; step < burnIn && (step%minBatch != 0 || !stop()); step++ {
		if step < warm {
			c.sweep(float64(step+1+warm/4)/float64(warm+warm/4), nil)
		} else {
			w.Step(nil)
		}
	}
	return nil
}

// sliceWork is the cost of one literal in a step of MC-SAT, in visits to an atom.
const sliceWork = 4

// sweepsPerSlice spaces the steps of MC-SAT so that they take about half the time.
// Under hard clauses, without jumps, they may be the only moves, so none is skipped.
func (s *Sampler) sweepsPerSlice() int {
	if s.hasHard && !s.hasJumps() {
		return 1
	}
	return 1 + sliceWork*s.net.Literals()/s.net.Atoms()
}

const (
	regionSize = 9
	// variablesPerRegion makes regions cost about as much as the step of MC-SAT.
	variablesPerRegion = 256
)

// Step sweeps once over the variables, with whatever stronger moves are due. If
// sums is not nil, it adds an estimate of each atom's probability.
func (w *Walker) Step(sums []float64) {
	cold := w.chains[0]
	if w.method == MCSAT && w.steps%cold.sweepsPerSlice() == 0 {
		w.mover.slice(cold)
		for range 1 + cold.net.Variables()/variablesPerRegion {
			w.mover.region(cold, regionSize, false)
		}
	}
	if (w.method == Clusters || w.method == MCSAT) && cold.jumpsAt(w.steps) {
		w.jumper.jump(cold, 1)
	}
	cold.sweep(1, sums)
	for rung, c := range w.chains[1:] {
		c.sweep(w.coldness[rung+1], nil)
	}
	// Swapping even and odd neighbours in turn carries states along the ladder
	// faster than random swaps do (Okabe and others 2001).
	for rung := w.steps % 2; rung+1 < len(w.chains); rung += 2 {
		gain := (w.coldness[rung] - w.coldness[rung+1]) * (w.chains[rung+1].logWeight - w.chains[rung].logWeight)
		if gain >= 0 || cold.random.uniform() < math.Exp(gain) {
			w.chains[rung], w.chains[rung+1] = w.chains[rung+1], w.chains[rung]
		}
	}
	w.steps++
}

// sweepsPerStep converts a user's steps of the method into sweeps.
func (w *Walker) sweepsPerStep() int {
	if w.method == MCSAT {
		return w.chains[0].sweepsPerSlice()
	}
	return 1
}

// StepWork estimates the cost of a step, in visits to an atom.
func (w *Walker) StepWork() int {
	s := w.chains[0].Sampler
	const flipShare, sliceStart = 16, 2000
	work := len(w.chains) * (s.net.Atoms() + s.Size()/flipShare)
	if w.method == MCSAT {
		work += (sliceStart + 4*sliceWork*s.net.Literals()) / s.sweepsPerSlice()
	}
	return work
}

// TrackDrift makes Drift available. The walker must not have moved yet.
func (w *Walker) TrackDrift() {
	for _, c := range w.chains {
		c.trackDrift()
	}
}

// Drift adds, for each tally, how many more of its clauses are false now than
// in the first state.
func (w *Walker) Drift(counts []float64) { w.chains[0].drift(counts) }
