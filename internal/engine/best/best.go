// Package best searches a ground network for a state of the greatest weight.
package best

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/chains"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/random"
)

const (
	defaultTries = 2
	flipsPerAtom = 10
	// annealingWork buys a small network more than the least number of sweeps.
	annealingWork = 1e8
	// The final temperature is where a weight of 0.02 decides a draw.
	annealingSweeps             = 100
	firstColdness, lastColdness = 0.3, 100
	polishRegion                = 16
)

// Search runs MaxWalkSAT from several legal states. Its noise leaves a large
// component good in some places and bad in others, so annealing follows, and then
// exact solutions of small regions until they stop helping.
func Search(ctx context.Context, n *network.Network, costs network.Costs, o *chains.Options, job int, share float64) ([]network.Truth, error) {
	sampler := chains.NewSampler(n, costs)
	stop := func() bool { return ctx.Err() != nil || o.PastDeadline() }
	tries := make([]*chains.Chain, cmp.Or(o.Tries, defaultTries))
	err := parallel.Try(ctx, len(tries), func(_, try int) error {
		r := random.New(o.Seed, job*len(tries)+try)
		state, err := chains.LegalState(n, costs, chains.RandomState(n, &r, float64(min(try, 1))/2), r.Next())
		if err != nil {
			return err
		}
		c := sampler.NewChain(state, r)
		tries[try] = c
		const flipsPerCheck = 1 << 16
		for left := cmp.Or(int(math.Ceil(share*float64(o.Flips))), 1000+flipsPerAtom*n.Atoms()); left > 0 && !stop(); left -= flipsPerCheck {
			if c.Walk(min(left, flipsPerCheck)) {
				return nil
			}
		}
		anneal(c, share, stop)
		polish(c, stop)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.MaxFunc(tries, func(a, b *chains.Chain) int { return cmp.Compare(a.LogWeight, b.LogWeight) }).State, ctx.Err()
}

// anneal cools the chain slowly, and keeps the result if it is no worse.
func anneal(c *chains.Chain, share float64, stop func() bool) {
	before, weight := slices.Clone(c.State), c.LogWeight
	var j chains.Jumper
	sweeps := max(annealingSweeps, min(chains.MaxSpareSteps, int(share*annealingWork)/c.Size()))
	for sweep := 0; sweep < sweeps && !stop(); sweep++ {
		coldness := firstColdness * math.Pow(lastColdness/firstColdness, float64(sweep)/float64(sweeps-1))
		if c.JumpsAt(sweep) {
			j.Jump(c, coldness)
		}
		c.Sweep(coldness, nil)
	}
	if c.LogWeight < weight {
		c.MoveTo(before)
	}
}

func polish(c *chains.Chain, stop func() bool) {
	var m chains.Mover
	for improved := true; improved; {
		before := c.LogWeight
		for i := 0; i < 8+2*int(c.Net.Variables())/polishRegion && !stop(); i++ {
			m.Region(c, polishRegion, true)
		}
		improved = c.LogWeight > before+chains.Improvement
	}
}
