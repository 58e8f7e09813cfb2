// Package best finds a state of a ground network that has the least cost, and proves it.
//
// No one method suits all networks, so three take turns, with ever more work: branch and
// bound under mini-buckets, for networks that are nearly narrow; branch and bound under
// a linear relaxation, for assignments, orders, covers and neighbours that agree; and
// local search, which gives the other two a state to beat.
package best

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/mcmc"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/random"
)

// Result is the best state that was found.
type Result struct {
	// State is nil if none was found, and then Cost is infinite.
	State []network.Truth
	Cost  float64
	// Bound is a cost that no state is below. It equals Cost if that is proved least.
	Bound float64
}

func nothing() Result    { return Result{Cost: math.Inf(1), Bound: math.Inf(-1)} }
func impossible() Result { return Result{Cost: math.Inf(1), Bound: math.Inf(1)} }

func (r *Result) offer(other Result) {
	if other.Cost < r.Cost {
		r.State, r.Cost = other.State, other.Cost
	}
}

// Exactly returns the best state of a network that has an exact solver.
func Exactly(n *network.Network, costs network.Costs, solver *exact.Solver, s *exact.Scratch) Result {
	state := make([]network.Truth, n.Atoms())
	if !solver.Best(s, solver.Own(nil, costs), state) {
		return impossible()
	}
	cost := costs.Of(n, state)
	return Result{state, cost, cost}
}

// Options tunes Search.
type Options struct {
	// Work limits it, in units of a nanosecond or two.
	Work float64
	// If either is set, it begins with Tries runs of MaxWalkSAT, of Flips each.
	Flips, Tries int
	Random       random.Source
	// OnRound, if not nil, learns the work so far.
	OnRound func(work float64)
}

type searcher struct {
	Options
	Result
	grid
	ctx   context.Context
	net   *network.Network
	costs network.Costs
	spent float64

	// These are made when they are first needed.
	tables  *exact.Tables
	buckets *elimination.Search
	target  *mcmc.Target
	// isTooWide says that mini-buckets cannot help.
	isTooWide bool
}

const (
	firstWork   = 1 << 20
	roundGrowth = 3
	// firstPasses lets the first round of a large network do some good.
	firstPasses = 1000
)

// Search returns the best state of a connected network that it finds before its work is
// spent or ctx ends. The error is a *sat.Conflict.
func Search(ctx context.Context, n *network.Network, costs network.Costs, o Options) (Result, error) {
	state, err := mcmc.LegalState(n, costs, make([]network.Truth, n.Atoms()), o.Random.Next())
	if err != nil {
		return nothing(), err
	}
	s := &searcher{Options: o, Result: nothing(), grid: newGrid(n, costs), ctx: ctx, net: n, costs: costs}
	s.Bound = leastCost(n, costs)
	s.keep(state)
	if o.Flips > 0 || o.Tries > 0 {
		s.walk()
	}
	methods := []func(work float64){s.useBuckets, s.useRelaxation, s.useLocalSearch}
	work := max(firstWork, firstPasses*float64(n.Atoms()+n.Literals()))
	for isLast := false; !isLast && !s.isDone(); work *= roundGrowth {
		// A round that the next could not outdo takes all that is left.
		if left := (o.Work - s.spent) / float64(len(methods)); left < (1+roundGrowth)*work {
			work, isLast = max(left, firstWork), true
		}
		for _, method := range methods {
			if !s.isDone() {
				method(work)
			}
		}
		if o.OnRound != nil {
			o.OnRound(s.spent)
		}
	}
	if s.reaches(s.Bound, s.Cost) {
		s.Bound = s.Cost
	}
	return s.Result, nil
}

func (s *searcher) isDone() bool { return s.reaches(s.Bound, s.Cost) || s.ctx.Err() != nil }

func (s *searcher) keep(state []network.Truth) {
	s.offer(Result{State: slices.Clone(state), Cost: s.costs.Of(s.net, state)})
}

func (s *searcher) useBuckets(work float64) {
	if s.isTooWide {
		return
	}
	if s.buckets == nil {
		// Large tables wait for a round that can afford to pass over them many times.
		const passes = 64
		s.tables = exact.NewSparseTables(s.net, work/passes)
		if s.tables == nil {
			return
		}
		s.buckets = elimination.NewSearch(&s.tables.Graph, s.tables.Logs(s.costs))
	}
	b := s.buckets
	b.LogWeight = max(b.LogWeight, -s.Cost)
	before := b.Work
	for b.Work < before+work && !s.isTooWide && !s.isDone() {
		s.isTooWide = !b.Round(s.ctx, work)
		if b.Best != nil {
			state := make([]network.Truth, s.net.Atoms())
			s.tables.ReadState(state, b.Best)
			s.keep(state)
		}
		s.Bound = max(s.Bound, s.roundUp(-b.Bound))
	}
	s.spent += b.Work - before
}

func (s *searcher) useRelaxation(work float64) {
	b := &brancher{ctx: s.ctx, costs: s.costs, grid: s.grid, work: work}
	found := b.solveRelaxed(s.net, s.Cost)
	if found.State != nil {
		s.keep(found.State)
	}
	s.Bound = max(s.Bound, found.Bound)
	s.spent += work
}

func (s *searcher) newChain(state []network.Truth) *mcmc.Chain {
	if s.target == nil {
		s.target = mcmc.NewTarget(s.net, s.costs)
	}
	return s.target.NewChain(state, random.New(s.Random.Next(), 0))
}

// Annealing ends where a weight of 0.02 decides a draw.
const firstBeta, lastBeta = 0.3, 100

// useLocalSearch anneals, and then solves regions of the best state exactly.
func (s *searcher) useLocalSearch(work float64) {
	c := s.newChain(s.State)
	c.Anneal(firstBeta, lastBeta, max(2, int(work)/c.Size()), func() bool { return s.ctx.Err() != nil })
	s.keep(c.State)
	c.MoveTo(s.State)
	var regions mcmc.RegionMove
	for float64(c.Work) < work && s.ctx.Err() == nil {
		regions.Improve(c)
	}
	s.keep(c.State)
	s.spent += float64(c.Work)
}

func (s *searcher) walk() {
	const flipsPerAtom, flipsPerCheck = 10, 1 << 16
	for try := 0; try < max(1, s.Tries) && !s.isDone(); try++ {
		state, err := mcmc.LegalState(s.net, s.costs, mcmc.RandomState(s.net, &s.Random, 0.5), s.Random.Next())
		if err != nil {
			continue // a legal state is known already
		}
		c := s.newChain(state)
		for left := cmp.Or(s.Flips, flipsPerAtom*s.net.Atoms()); left > 0 && s.ctx.Err() == nil; left -= flipsPerCheck {
			if c.Walk(min(left, flipsPerCheck)) {
				break
			}
		}
		s.keep(c.State)
	}
}
