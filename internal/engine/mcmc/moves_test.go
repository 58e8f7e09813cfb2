package mcmc

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/random"
	"github.com/athanor/athanor/internal/sparse"
)

// small is a network whose states can be listed. Each clause has a tally of its own.
type small struct {
	*network.Network
	costs network.Costs
}

func newSmall(sizes ...int) *small {
	s := &small{Network: network.NewNetwork(sparse.NewSet())}
	for _, size := range sizes {
		s.AddVariable(size, network.Hint{})
	}
	return s
}

func (s *small) add(cost float64, literals ...network.Lit) {
	slices.Sort(literals)
	s.AddClause(network.Tally(len(s.costs)), literals...)
	s.costs = append(s.costs, cost)
}

// addRandom adds clauses of up to some length, of which the last is hard.
func (s *small) addRandom(r *random.Source, clauses, longest int) *small {
	for i := range clauses {
		var literals []network.Lit
		for v := network.Variable(i) % s.Variables(); v < s.Variables() && len(literals) <= i%longest; v += 1 + network.Variable(r.Below(2)) {
			from, to := s.AtomsOf(v)
			literals = append(literals, network.NewLit(from+network.Atom(r.Below(int(to-from))), r.Below(2) == 0))
		}
		s.add(3*r.Uniform()-1, literals...)
	}
	s.add(math.Inf(1), network.NewLit(0, true), network.NewLit(network.Atom(s.Atoms()-1), true))
	return s
}

// groups is a symmetric, transitive relation over five constants. Some pairs weigh so
// much that offers are screened, though a longer clause makes up for it. With a gap, one
// pair has no atom, as if the evidence made it false.
func groups(r *random.Source, transitivity float64, hasGap bool) *small {
	const constants, missing, screened = 5, -1, screenMargin + 1
	s := newSmall()
	var pair [constants][constants]network.Lit
	for a := range int32(constants) {
		for b := range a {
			if hasGap && a == 4 && b == 0 {
				pair[a][b], pair[b][a] = missing, missing
				continue
			}
			pair[a][b] = network.NewLit(s.AddVariable(1, network.Hint{From: a, To: b}), false)
			pair[b][a] = pair[a][b]
			s.add(r.Uniform()-0.5, pair[a][b])
		}
	}
	s.add(screened, pair[0][1])
	s.add(screened, pair[0][1].Not(), pair[2][3], pair[2][4])
	s.add(screened, pair[2][3].Not())
	s.add(screened, pair[2][4].Not())
	for abc := range facts.Tuples([]int32{constants, constants, constants}) {
		switch a, b, c := abc[0], abc[1], abc[2]; {
		case a >= c || b == a || b == c || pair[a][b] == missing || pair[b][c] == missing:
		case pair[a][c] == missing:
			s.add(transitivity, pair[a][b].Not(), pair[b][c].Not())
		default:
			s.add(transitivity, pair[a][b].Not(), pair[b][c].Not(), pair[a][c])
		}
	}
	return s
}

// enumerate lists the states with their probabilities, and returns log Z.
func (s *small) enumerate(beta float64) (states [][]network.Truth, probabilities []float64, logZ float64) {
	var sizes []int32
	for v := range s.Variables() {
		from, to := s.AtomsOf(v)
		sizes = append(sizes, int32(max(2, to-from)))
	}
	for values := range facts.Tuples(sizes) {
		state := make([]network.Truth, s.Atoms())
		for v, value := range values {
			if from, to := s.AtomsOf(network.Variable(v)); to-from == 1 {
				state[from] = network.Truth(value)
			} else {
				state[from+network.Atom(value)] = network.True
			}
		}
		states = append(states, state)
		probabilities = append(probabilities, -beta*s.costs.Of(s.Network, state))
	}
	return states, probabilities, elimination.Normalise(probabilities)
}

// arbitraryJumps joins modes that have nothing to do with the network, which must not matter.
func arbitraryJumps(s *small, r *random.Source) []jump {
	var jumps []jump
	for first := range int32(2) {
		j := jump{variables: network.UpTo(s.Variables())[first:]}
		for end := range j.ends {
			j.ends[end] = &mode{state: RandomState(s.Network, r, 0.5)}
			for _, truth := range j.ends[end].state {
				j.ends[end].profile = append(j.ends[end].profile, (float64(truth)+r.Uniform())/2)
			}
		}
		// One is undone by flips, and the other by a copy.
		j.length = int(first) * 1000
		jumps = append(jumps, j)
	}
	return jumps
}

type moveFunc func(c *Chain)

func (f moveFunc) Apply(c *Chain) { f(c) }

// Each move is applied to exact draws, which must stay exact. A wrong acceptance ratio
// shows in the chi-squared statistic, since no sweep comes between to hide it.
func TestMovesKeepTheDistribution(t *testing.T) {
	r := random.New(1, 0)
	pairwise, mixed := newSmall(3, 1, 4, 1, 1).addRandom(&r, 16, 2), newSmall(3, 1, 1, 1, 1, 1).addRandom(&r, 16, 4)
	floats.Scale(5, pairwise.costs)
	jumps := arbitraryJumps(mixed, &r)
	probing := &Walker{moves: &schedule{}, jumps: &jumpMove{}, probes: []*jump{&jumps[0], &jumps[1]}}
	for name, test := range map[string]struct {
		*small
		move  Move
		beta  float64
		draws int
	}{
		"sweeps":            {mixed, moveFunc(func(c *Chain) { c.Sweep(nil) }), 0.7, 20000},
		"clusters":          {pairwise, &clusterMove{}, 0.3, 20000},
		"hard stars":        {groups(&r, math.Inf(1), false), &starMove{}, 1, 10000},
		"soft stars":        {groups(&r, 2, false), &starMove{}, 0.9, 10000},
		"hard splits":       {groups(&r, math.Inf(1), false), &splitMove{}, 1, 10000},
		"soft splits":       {groups(&r, 2, false), &splitMove{}, 0.9, 10000},
		"stars with a gap":  {groups(&r, 1, true), &starMove{}, 1, 10000},
		"splits with a gap": {groups(&r, 1, true), &splitMove{}, 1, 10000},
		"jumps":             {mixed, &jumpMove{jumps: jumps}, 0.7, 20000},
		"gates":             {gates(&r), &gateMove{}, 0.7, 20000},
		"regions":           {mixed, &RegionMove{}, 1, 3000},
		"MC-SAT":            {mixed, &sliceMove{}, 1, 3000},
		"probes":            {mixed, moveFunc(func(c *Chain) { probing.chain = c; probing.Weigh(func(float64) {}) }), 1, 20000},
	} {
		r := random.New(5, 0)
		states, want, _ := test.enumerate(test.beta)
		c := NewTarget(test.Network, test.costs).NewChain(states[0], random.New(2, 0))
		c.Beta = test.beta
		counts, moved := make([]float64, len(states)), 0
		for range test.draws {
			start := states[elimination.Pick(want, r.Uniform())]
			c.MoveTo(start)
			test.move.Apply(c)
			test.move.Apply(c)
			counts[slices.IndexFunc(states, func(s []network.Truth) bool { return slices.Equal(s, c.State) })]++
			moved += int(network.TruthOf(!slices.Equal(start, c.State)))
		}
		if z := chiSquared(counts, want); !(z < 4) || moved < test.draws/10 {
			t.Errorf("%s: the counts are %.1f deviations off, and %d of %d draws moved", name, z, moved, test.draws)
		}
	}
}

// chiSquared returns the statistic in standard deviations above its mean.
func chiSquared(counts, probabilities []float64) float64 {
	const fewest = 5
	draws, statistic, cells := floats.Sum(counts), 0.0, 0.0
	rare, rareExpected := 0.0, 0.0
	for i, p := range probabilities {
		switch expected := draws * p; {
		case p == 0 && counts[i] > 0:
			return math.Inf(1)
		case expected < fewest:
			rare += counts[i]
			rareExpected += expected
		default:
			statistic += (counts[i] - expected) * (counts[i] - expected) / expected
			cells++
		}
	}
	statistic += (rare - rareExpected) * (rare - rareExpected) / max(rareExpected, fewest)
	return (statistic - cells) / math.Sqrt(2*cells)
}

// gates has plain atoms, and then some that hard clauses define from earlier ones.
func gates(r *random.Source) *small {
	const inputs, outputs = 4, 3
	s := newSmall(slices.Repeat([]int{1}, inputs+outputs)...)
	for output := network.Atom(inputs); output < inputs+outputs; output++ {
		a, b, either := network.NewLit(output-inputs, r.Below(2) == 0), network.NewLit(output-1, r.Below(2) == 0), network.NewLit(output, output == inputs)
		s.add(math.Inf(1), a.Not(), either)
		s.add(math.Inf(1), b.Not(), either)
		s.add(math.Inf(1), a, b, either.Not())
	}
	return s.addRandom(r, 10, 2)
}

func TestExchangesKeepTheDistribution(t *testing.T) {
	r := random.New(4, 0)
	s := newSmall(3, 1, 1, 1, 1, 1).addRandom(&r, 16, 4)
	states, cold, _ := s.enumerate(1)
	_, hot, _ := s.enumerate(0.1)
	target := NewTarget(s.Network, s.costs)
	l := &ladder{rungs: []*Chain{target.NewChain(states[0], r), target.NewChain(states[0], r)}}
	l.rungs[1].Beta = 0.1
	l.reset()
	counts := make([]float64, len(states))
	for range 20000 {
		l.rungs[0].MoveTo(states[elimination.Pick(cold, r.Uniform())])
		l.rungs[1].MoveTo(states[elimination.Pick(hot, r.Uniform())])
		l.exchange(&r)
		counts[slices.IndexFunc(states, func(s []network.Truth) bool { return slices.Equal(s, l.rungs[0].State) })]++
	}
	if z := chiSquared(counts, cold); !(z < 4) {
		t.Errorf("the counts are %.1f deviations off", z)
	}
}

// The chain has no move but the ladder, whose exchanges alone give it the distribution.
func TestTheLadderGivesTheDistributionAndLogZ(t *testing.T) {
	r := random.New(3, 0)
	s := newSmall(3, 1, 1, 1, 1, 1).addRandom(&r, 16, 4)
	floats.Scale(2, s.costs)
	states, want, logZ := s.enumerate(1)
	c := NewTarget(s.Network, s.costs).NewChain(states[slices.Index(want, slices.Max(want))], r)
	l := newLadder(c, nil)
	l.tune(t.Context(), c)
	// Under so low a penalty, the coldest rung is often illegal.
	l.penalty = 0.5
	l.aim(c.Target)
	counts := make([]float64, len(states))
	for range 10000 {
		for range 6 {
			l.Apply(c)
		}
		counts[slices.IndexFunc(states, func(s []network.Truth) bool { return slices.Equal(s, c.State) })]++
	}
	if z := chiSquared(counts, want); !(z < 4) || math.Abs(l.logZ()-logZ) > 0.03 {
		t.Errorf("the counts are %.1f deviations off, and log Z is %v, want %v", z, l.logZ(), logZ)
	}
}
