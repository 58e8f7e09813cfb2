package chains

import (
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/random"
)

// Walker draws a sequence of states whose distribution tends to the network's.
type Walker struct {
	method Method
	// chains holds one chain for each coldness. The first has coldness 1.
	chains   []*Chain
	coldness []float64
	mover    Mover
	jumper   Jumper
	steps    int
}

// NewWalker starts a walk at a legal state. Walkers with the same seed and
// different streams are independent.
func (s *Sampler) NewWalker(method Method, state []network.Truth, seed uint64, stream int) *Walker {
	w := &Walker{chains: []*Chain{s.NewChain(state, random.New(seed, stream))}}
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
		for clause := range cold.Net.Clauses() {
			total += min(math.Abs(cold.finite[cold.Net.Tally(clause)]), 1) * float64(len(cold.Net.Clause(clause)))
		}
		span := math.Log(2 * max(1, cold.strongest(), total/float64(cold.Net.Variables())))
		spacing := min(math.Ln2, 2/math.Sqrt(float64(cold.Net.Variables())))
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

func (c *Chain) fork() *Chain {
	twin := *c
	twin.Random = random.New(c.Random.Next(), 0)
	twin.State, twin.fields, twin.supports = slices.Clone(c.State), slices.Clone(c.fields), slices.Clone(c.supports)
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
func (w *Walker) State() []network.Truth { return w.chains[0].State }

// MoveTo goes on from another legal state.
func (w *Walker) MoveTo(state []network.Truth) { w.chains[0].MoveTo(state) }

// Scatter moves to a legal state far from where other chains start, and runs a
// burn-in. Kinds 0 and 1 start with every variable at its first and its last value,
// and the others at random. The error is a *Conflict.
func (w *Walker) Scatter(kind, burnIn int, stop func() bool) error {
	c := w.chains[0]
	state := RandomState(c.Net, &c.Random, 0.5)
	if kind < 2 {
		clear(state)
		for v := range c.Net.Variables() {
			if from, to := c.Net.AtomsOf(v); to-from > 1 || kind == 1 {
				state[from+int32(kind)*(to-from-1)] = network.True
			}
		}
	}
	if c.hasHard {
		var err error
		if state, err = LegalState(c.Net, c.costs, state, c.Random.Next()); err != nil {
			return err
		}
	}
	for _, rung := range w.chains {
		rung.MoveTo(state)
	}
	// A large network has no method that leaves the traps which only such a start
	// finds, so it is warmed and cooled again.
	warm := burnIn / 2 * int(network.TruthOf(c.IsLarge() && !c.hasHard))
	for step := 0; step < burnIn && (step%minBatch != 0 || !stop()); step++ {
		if step < warm {
			c.Sweep(float64(step+1+warm/4)/float64(warm+warm/4), nil)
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
	return 1 + sliceWork*s.Net.Literals()/s.Net.Atoms()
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
		for range 1 + cold.Net.Variables()/variablesPerRegion {
			w.mover.Region(cold, regionSize, false)
		}
	}
	if (w.method == Clusters || w.method == MCSAT) && cold.JumpsAt(w.steps) {
		w.jumper.Jump(cold, 1)
	}
	cold.Sweep(1, sums)
	for rung, c := range w.chains[1:] {
		c.Sweep(w.coldness[rung+1], nil)
	}
	// Swapping even and odd neighbours in turn carries states along the ladder
	// faster than random swaps do (Okabe and others 2001).
	for rung := w.steps % 2; rung+1 < len(w.chains); rung += 2 {
		gain := (w.coldness[rung] - w.coldness[rung+1]) * (w.chains[rung+1].LogWeight - w.chains[rung].LogWeight)
		if gain >= 0 || cold.Random.Uniform() < math.Exp(gain) {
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
	work := len(w.chains) * (s.Net.Atoms() + s.Size()/flipShare)
	if w.method == MCSAT {
		work += (sliceStart + 4*sliceWork*s.Net.Literals()) / s.sweepsPerSlice()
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
