package mcmc

import (
	"context"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/random"
)

// ladder is parallel tempering as a Move. Its own chains run at inverse temperatures
// from 1 down to 0, and neighbours exchange their states, even and odd pairs in turn
// (Syed and others 2022). Hard clauses have a finite penalty there, so that every state
// can be reached. Whenever the coldest chain is legal, it is drawn from the target, and
// trades states with the chain that the move is applied to.
type ladder struct {
	rungs   []*Chain
	penalty float64
	hard    []network.Clause
	// jumps lets rungs cross a sudden change of phase, which exchanges do not.
	jumps *jumpMove
	spare []network.Truth

	// Since the last reset: the steps, those at which the coldest was legal, and
	// what each pair of neighbours saw.
	steps, legal int
	pairs        []rungPair
}

type rungPair struct {
	refusals float64
	// up and down are logarithms of the totals of the weight halfway between the two
	// temperatures, over that at the hotter and at the colder one.
	up, down float64
}

const (
	firstRungs = 12
	maxRungs   = 64
	// rungsPerBarrier lets about half of the exchanges succeed, which is best.
	rungsPerBarrier = 2
	// minLegalShare is how often the coldest rung must be legal, or the penalty rises.
	minLegalShare = 0.5
)

// newLadder starts every rung at a chain's state.
func newLadder(c *Chain, jumps []jump) *ladder {
	l := &ladder{penalty: strongCost + c.strongest(c.clauses), jumps: &jumpMove{jumps: jumps}}
	for clause := range c.Net.Clauses() {
		if c.costs.IsHard(c.Net.Tally(clause)) {
			l.hard = append(l.hard, clause)
		}
	}
	softened := l.soften(c.Target)
	// Below this, not even all the clauses of an average atom hold a flip back.
	hottest := 1 / (l.penalty * max(1, float64(c.Net.Literals())/float64(c.Net.Atoms())))
	for rung := range firstRungs {
		l.rungs = append(l.rungs, softened.NewChain(c.State, random.New(c.Random.Next(), 0)))
		l.rungs[rung].Beta = math.Pow(hottest, float64(rung)/(firstRungs-2))
	}
	l.rungs[firstRungs-1].Beta = 0
	l.reset()
	return l
}

func (l *ladder) soften(t *Target) *Target {
	if !t.hasHard {
		return t
	}
	costs := slices.Clone(t.costs)
	for tally := range costs {
		if costs.IsHard(network.Tally(tally)) {
			costs[tally] = l.penalty
		}
	}
	return t.With(costs)
}

// aim follows a change of the target, or of the penalty.
func (l *ladder) aim(t *Target) {
	softened := l.soften(t)
	for _, rung := range l.rungs {
		rung.Aim(softened)
	}
}

func (l *ladder) reset() {
	l.steps, l.legal = 0, 0
	l.pairs = slices.Repeat([]rungPair{{up: math.Inf(-1), down: math.Inf(-1)}}, len(l.rungs)-1)
}

func (l *ladder) Apply(c *Chain) {
	if jumps := l.jumps.jumps; len(jumps) > 0 {
		l.jumps.try(l.rungs[c.Random.Below(len(l.rungs))], &jumps[c.Random.Below(len(jumps))])
	}
	for _, rung := range l.rungs {
		rung.Sweep(nil)
	}
	l.exchange(&c.Random)
	l.steps++
	coldest := l.rungs[0]
	if !slices.ContainsFunc(l.hard, func(clause network.Clause) bool { return !c.Net.Satisfies(coldest.State, clause) }) {
		l.legal++
		l.spare = append(l.spare[:0], c.State...)
		c.MoveTo(coldest.State)
		coldest.MoveTo(l.spare)
	}
	const exchangeWork = 60
	c.Work += clauseWork * len(l.hard)
	for _, rung := range l.rungs {
		c.Work += rung.Work + exchangeWork
		rung.Work = 0
	}
}

func (l *ladder) exchange(r *random.Source) {
	for i := range l.pairs {
		pair, cold, hot := &l.pairs[i], l.rungs[i], l.rungs[i+1]
		half := (cold.Beta - hot.Beta) / 2
		pair.up = logAdd(pair.up, half*hot.LogWeight)
		pair.down = logAdd(pair.down, -half*cold.LogWeight)
	}
	for i := l.steps % 2; i < len(l.pairs); i += 2 {
		cold, hot := l.rungs[i], l.rungs[i+1]
		chance := math.Exp(min(0, (cold.Beta-hot.Beta)*(hot.LogWeight-cold.LogWeight)))
		l.pairs[i].refusals += 1 - chance
		if r.Uniform() < chance {
			cold.Beta, hot.Beta = hot.Beta, cold.Beta
			l.rungs[i], l.rungs[i+1] = hot, cold
		}
	}
}

func logAdd(a, b float64) float64 { return max(a, b) + math.Log1p(math.Exp(-math.Abs(a-b))) }

// tune runs the ladder in rounds, after each of which it sets the penalty and the rungs.
func (l *ladder) tune(ctx context.Context, c *Chain) {
	const firstRound, lastRound, maxRaises = 16, 64, 12
	for steps, raises := firstRound, 0; steps <= lastRound && ctx.Err() == nil; {
		for l.reset(); l.steps < steps && ctx.Err() == nil; {
			l.Apply(c)
		}
		l.respace(c)
		if float64(l.legal) >= minLegalShare*float64(l.steps) || raises == maxRaises {
			steps *= 2
			continue
		}
		raises++
		l.penalty *= 1.5
		l.aim(c.Target)
		l.rungs[0].MoveTo(c.State)
	}
	l.reset()
}

// respace places the rungs so that all pairs refuse equally often.
func (l *ladder) respace(c *Chain) {
	// A floor keeps the barrier rising, so that it can be inverted.
	const leastRefusal = 0.01
	barrier := make([]float64, len(l.rungs))
	for i, pair := range l.pairs {
		barrier[i+1] = barrier[i] + leastRefusal + 2*pair.refusals/float64(max(2, l.steps))
	}
	total := barrier[len(barrier)-1]
	rungs := make([]*Chain, min(maxRungs, 2+int(rungsPerBarrier*total)))
	for k := range rungs {
		height := total * float64(k) / float64(len(rungs)-1)
		i := min(max(sort.SearchFloat64s(barrier, height), 1), len(barrier)-1)
		cold, hot := l.rungs[i-1], l.rungs[i]
		along := min(1, (height-barrier[i-1])/(barrier[i]-barrier[i-1]))
		rungs[k] = cold.NewChain(cold.State, random.New(c.Random.Next(), 0))
		rungs[k].Beta = cold.Beta + along*(hot.Beta-cold.Beta)
	}
	rungs[len(rungs)-1].Beta = 0
	l.rungs = rungs
}

// logZ estimates the logarithm of the total weight of the legal states, as a product of
// ratios between rungs (Meng and Wong 1996). At the hottest, all states weigh 1.
func (l *ladder) logZ() float64 {
	c := l.rungs[0]
	falses := make([]float64, len(c.finite))
	c.Net.CountFalse(falses, c.State, 1)
	logZ := -floats.Dot(falses, c.finite) - c.LogWeight
	for v := range c.Net.Variables() {
		from, to := c.Net.AtomsOf(v)
		logZ += math.Log(float64(max(2, to-from)))
	}
	for _, pair := range l.pairs {
		logZ += pair.up - pair.down
	}
	return logZ + math.Log(float64(max(1, l.legal))/float64(l.steps))
}
