package mcmc

import (
	"cmp"
	"context"
	"slices"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/random"
)

// Ensemble runs independent chains on one network. Agreement among chains proves
// nothing if they share a mode, so it first searches for modes. It starts the chains in
// different ones, and lets them jump between all.
type Ensemble struct {
	options Options
	target  *Target
	// Walkers may be stepped side by side.
	Walkers []*Walker
	modes   []*mode
	jumps   []jump
	random  random.Source
}

// Walker is a chain with its moves.
type Walker struct {
	chain  *Chain
	moves  *schedule
	jumps  *jumpMove
	ladder *ladder
	// probes are the jumps that Weigh tries.
	probes   []*jump
	proposed []network.Truth
	method   Method
}

const (
	// searchWork is spent on searches beyond one for each chain: about a tenth of a second.
	searchWork = 6e7
	// maxSearches find a narrow mode that one search in ten reaches, all but once in a million runs.
	maxSearches = 128
	// maxLadder is the Size up to which tempering is tried when chains disagree. Beyond,
	// too few states would travel the ladder within the limit on work.
	maxLadder = 1 << 18
	// maxSlicedDensity is the most literals for each atom at which a step of MC-SAT
	// still leaves pieces that can move.
	maxSlicedDensity = 32
	// maxRegionLiterals is the size beyond which listing each literal's clauses takes
	// longer than the regions would get.
	maxRegionLiterals = 1 << 22
)

// NewEnsemble searches for modes, starts the chains and burns them in. If ctx ends, it
// cuts that short. The error is a *sat.Conflict.
func NewEnsemble(ctx context.Context, n *network.Network, costs network.Costs, o Options) (*Ensemble, error) {
	o.Chains = max(2, cmp.Or(o.Chains, DefaultChains))
	o.BurnIn = max(0, cmp.Or(o.BurnIn, DefaultBurnIn))
	o.Share = cmp.Or(o.Share, 1)
	e := &Ensemble{options: o, target: NewTarget(n, costs), Walkers: make([]*Walker, o.Chains), random: random.New(o.Seed, o.Stream)}
	legal := o.Origin
	if legal != nil {
		e.modes = append(e.modes, e.settleFrom(ctx, legal, e.random.Next(), 0))
	} else if e.target.hasHard {
		var err error
		legal, err = LegalState(n, costs, make([]network.Truth, n.Atoms()), o.Seed)
		if err != nil {
			return nil, err
		}
	}
	found := e.search(ctx, legal)
	starts := slices.Concat(e.modes, slices.DeleteFunc(found, func(m *mode) bool { return slices.Contains(e.modes, m) }))
	seed := e.random.Next()
	parallel.Each(o.Chains, func(_, i int) {
		w := &Walker{jumps: &jumpMove{jumps: e.jumps}}
		start := starts[i%len(starts)].state
		if o.Origin == nil {
			w.chain = e.target.NewChain(start, random.New(seed, i))
		} else {
			w.chain = e.target.NewChain(o.Origin, random.New(seed, i))
			w.chain.trackDrift()
			w.chain.MoveTo(start)
		}
		w.jumps.escape(w.chain)
		w.chooseMoves(o.Method)
		e.Walkers[i] = w
	})
	if o.Method == Tempering {
		e.temper(ctx)
	}
	// The searches were the greater part of the burn-in.
	parallel.Each(o.Chains, func(_, i int) {
		for step := 0; step < o.BurnIn/settlingShare && ctx.Err() == nil; step++ {
			e.Walkers[i].Step(nil)
		}
	})
	return e, nil
}

// settlingShare is the part of the burn-in that comes after the searches.
const settlingShare = 5

func (e *Ensemble) settleFrom(ctx context.Context, state []network.Truth, seed uint64, stream int) *mode {
	return e.target.NewChain(state, random.New(seed, stream)).settle(ctx, e.options.BurnIn/2)
}

// workPerSearch supposes that a quarter of the atoms flip in a sweep.
func (e *Ensemble) workPerSearch() float64 {
	return float64(1 + max(1, e.options.BurnIn)*e.target.Size()/4)
}

func (e *Ensemble) searches() int {
	return max(e.options.Chains, min(maxSearches, int(searchWork*e.options.Share/e.workPerSearch())))
}

// SearchWork estimates the work of a search for modes.
func (e *Ensemble) SearchWork() float64 { return float64(e.searches()) * e.workPerSearch() }

// search keeps the modes that are new, and returns all that it found.
func (e *Ensemble) search(ctx context.Context, legal []network.Truth) []*mode {
	sweeps := e.options.BurnIn - e.options.BurnIn/settlingShare
	found := make([]*mode, e.searches())
	seed := e.random.Next()
	parallel.Each(len(found), func(_, search int) {
		if search == 0 || ctx.Err() == nil {
			found[search] = e.target.searchMode(ctx, search, sweeps, legal, random.New(seed, search))
		}
	})
	found = slices.DeleteFunc(found, func(m *mode) bool { return m == nil })
	e.modes = distinct(e.target.Net, slices.Concat(e.modes, found))
	e.jumps = e.target.findJumps(e.modes)
	return found
}

func (w *Walker) chooseMoves(method Method) {
	t := w.chain.Target
	w.moves, w.method = &schedule{}, Gibbs
	if method != Gibbs {
		w.moves = t.jointMoves()
		if len(w.jumps.jumps) > 0 {
			w.moves.add(w.jumps, moveShare)
		}
	}
	isStrong := method == MCSAT || method != Gibbs && method != Clusters && t.isStiff()
	if isStrong && t.Net.Literals() <= maxRegionLiterals {
		w.moves.add(&RegionMove{}, moveShare)
	}
	if len(w.moves.moves) > 0 {
		w.method = Clusters
	}
	if method == MCSAT || isStrong && t.Net.Literals() <= maxSlicedDensity*t.Net.Atoms() {
		w.moves.add(&sliceMove{}, moveShare)
		w.method = MCSAT
	}
	if w.ladder != nil {
		w.moves.add(w.ladder, ladderShare)
		w.method = Tempering
	}
}

// Strengthen adds tempering if the method allows it and it may help, and reports whether it did.
func (e *Ensemble) Strengthen(ctx context.Context) bool {
	if e.options.Method != Automatic || e.Method() == Tempering || e.target.Size() > maxLadder {
		return false
	}
	e.temper(ctx)
	return true
}

func (e *Ensemble) temper(ctx context.Context) {
	parallel.Each(len(e.Walkers), func(_, i int) {
		w := e.Walkers[i]
		w.ladder = newLadder(w.chain, e.jumps)
		w.ladder.tune(ctx, w.chain)
		w.chooseMoves(e.options.Method)
		w.Step(nil)
	})
}

// Method returns the strongest method in use.
func (e *Ensemble) Method() Method { return e.Walkers[0].method }

// Stride returns the sweeps between two steps of tempering or, if asked for, of MC-SAT.
func (e *Ensemble) Stride() int {
	if e.Method() == Tempering || e.options.Method == MCSAT {
		return e.Walkers[0].moves.lastPeriod()
	}
	return 1
}

// Work returns what has been done to all chains.
func (e *Ensemble) Work() float64 {
	work := 0
	for _, w := range e.Walkers {
		work += w.chain.Work
	}
	return float64(work)
}

// Step sweeps once over the variables, after whatever other moves are due. If sums is
// not nil, it adds an estimate of each atom's probability.
func (w *Walker) Step(sums []float64) { w.moves.step(w.chain, sums) }

// State returns the current state, which the caller must not change.
func (w *Walker) State() []network.Truth { return w.chain.State }
