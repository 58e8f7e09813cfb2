package inference

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/ground"
	"github.com/athanor/athanor/internal/parallel"
)

// Best is the result of MAP inference.
type Best struct {
	State []ground.Truth
	// Atoms repeats the state as probabilities, and says where it is surely the best.
	Atoms []Estimate
}

// FindBest returns a state of the greatest weight: exactly where a component
// allows, and otherwise the best that local search finds. If the hard clauses
// cannot all hold, the error is a *Conflict.
func FindBest(ctx context.Context, n *ground.Network, costs Costs, o Options) (*Best, error) {
	state := make([]ground.Truth, n.Atoms())
	atoms := make([]Estimate, n.Atoms())
	settled, err := eachComponent(ctx, n, costs, nil, &o, func(job int, part ground.Part, exact *Exact, s *Scratch) (err error) {
		best := make([]ground.Truth, part.Atoms())
		if exact == nil {
			if best, err = search(ctx, part.Network, costs, &o, job, float64(part.Atoms())/float64(n.Atoms())); err != nil {
				return err
			}
		} else if !exact.best(s, exact.Own(nil, costs), best) {
			return contradiction(part.Network, costs)
		}
		for i, atom := range part.Origins {
			state[atom], atoms[atom] = best[i%len(best)], Estimate{Probability: float64(best[i%len(best)]), Exact: exact != nil}
		}
		return nil
	})
	for atom, truth := range settled {
		if truth != ground.Unknown {
			state[atom], atoms[atom] = truth, Estimate{Probability: float64(truth), Exact: true}
		}
	}
	return &Best{state, atoms}, err
}

// dislikes reports whether a clause is false or, if its cost is negative, true.
func (c Costs) dislikes(n *ground.Network, state []ground.Truth, clause int32) bool {
	cost := c[n.Tally(clause)]
	return cost != 0 && n.Satisfies(state, clause) == (cost < 0)
}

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

// search runs MaxWalkSAT from several legal states. Its noise leaves a large
// component good in some places and bad in others, so annealing follows, and then
// exact solutions of small regions until they stop helping.
func search(ctx context.Context, n *ground.Network, costs Costs, o *Options, job int, share float64) ([]ground.Truth, error) {
	sampler := NewSampler(n, costs)
	stop := func() bool { return ctx.Err() != nil || o.pastDeadline() }
	chains := make([]*chain, cmp.Or(o.Tries, defaultTries))
	err := parallel.Try(ctx, len(chains), func(_, try int) error {
		r := newRandom(o.Seed, job*len(chains)+try)
		state, err := LegalState(n, costs, randomState(n, &r, float64(min(try, 1))/2), r.next())
		if err != nil {
			return err
		}
		c := sampler.newChain(state, r)
		chains[try] = c
		const flipsPerCheck = 1 << 16
		for left := cmp.Or(int(math.Ceil(share*float64(o.Flips))), 1000+flipsPerAtom*n.Atoms()); left > 0 && !stop(); left -= flipsPerCheck {
			if c.walk(min(left, flipsPerCheck)) {
				return nil
			}
		}
		c.anneal(share, stop)
		c.polish(stop)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.MaxFunc(chains, func(a, b *chain) int { return cmp.Compare(a.logWeight, b.logWeight) }).state, ctx.Err()
}

// improvement is the least gain in log-weight that is not rounding.
const improvement = 1e-7

const (
	// walkNoise is the share of steps that repair a clause at random.
	walkNoise = 0.2
	// walkProbes is how many clauses a step may look at on average, before the
	// walk ends for lack of clauses to repair.
	walkProbes = 64
)

// walk is MaxWalkSAT (Kautz, Selman and Jiang 1997): it repairs one disliked
// clause after another. It ends in the best state it saw, and reports whether that
// leaves no clause disliked.
func (c *chain) walk(steps int) (perfect bool) {
	clauses, best := c.net.Clauses(), c.logWeight
	var sinceBest []int32
	for probes := steps*walkProbes + int(clauses); steps > 0 && probes > 0; steps-- {
		clause, seen := int32(c.random.below(int(clauses))), int32(0)
		for ; seen < clauses && !c.finite.dislikes(c.net, c.state, clause); seen++ {
			if clause++; clause == clauses {
				clause = 0
			}
		}
		if seen == clauses {
			return true
		}
		probes -= int(seen)
		for _, atom := range c.repair(clause) {
			if atom >= 0 {
				c.flip(atom)
				sinceBest = append(sinceBest, atom)
			}
		}
		if c.logWeight > best+improvement {
			best, sinceBest = c.logWeight, sinceBest[:0]
		}
	}
	for _, atom := range slices.Backward(sinceBest) {
		c.flip(atom)
	}
	return false
}

// repair picks a change towards what a clause's cost likes: the atoms to flip,
// of which the second is -1 outside a block.
func (c *chain) repair(clause int32) (flips [2]int32) {
	wantTrue, noisy := c.finite[c.net.Tally(clause)] > 0, c.random.uniform() < walkNoise
	best := math.Inf(-1)
	consider := func(first, second int32, gain float64) {
		if noisy {
			gain = 0
		}
		if gain += improvement * c.random.uniform(); gain > best {
			best, flips = gain, [2]int32{first, second}
		}
	}
	for _, l := range c.net.Clause(clause) {
		atom := l.Atom()
		from, to := c.net.AtomsOf(c.net.VariableOf(atom))
		switch {
		case l.Holds(c.state) == wantTrue:
		case to-from == 1:
			consider(atom, -1, c.gainOfFlip(atom))
		case c.state[atom] == ground.False:
			current := c.chosen(atom)
			consider(current, atom, c.field(atom)-c.field(current))
		default:
			for other := from; other < to; other++ {
				if other != atom {
					consider(atom, other, c.field(other)-c.field(atom))
				}
			}
		}
	}
	return flips
}

// anneal cools the chain slowly, and keeps the result if it is no worse.
func (c *chain) anneal(share float64, stop func() bool) {
	before, weight := slices.Clone(c.state), c.logWeight
	var j jumper
	sweeps := max(annealingSweeps, min(maxSpareSteps, int(share*annealingWork)/c.Size()))
	for sweep := 0; sweep < sweeps && !stop(); sweep++ {
		coldness := firstColdness * math.Pow(lastColdness/firstColdness, float64(sweep)/float64(sweeps-1))
		if c.jumpsAt(sweep) {
			j.jump(c, coldness)
		}
		c.sweep(coldness, nil)
	}
	if c.logWeight < weight {
		c.moveTo(before)
	}
}

func (c *chain) polish(stop func() bool) {
	var m mover
	for improved := true; improved; {
		before := c.logWeight
		for i := 0; i < 8+2*int(c.net.Variables())/polishRegion && !stop(); i++ {
			m.region(c, polishRegion, true)
		}
		improved = c.logWeight > before+improvement
	}
}
