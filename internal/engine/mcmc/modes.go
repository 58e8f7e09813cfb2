package mcmc

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/random"
)

// mode is where a short run stayed.
type mode struct {
	// state is the run's last, and profile each atom's probability during it.
	state   []network.Truth
	profile []float64
	// freeEnergy is the mean log-weight plus the atoms' entropies. It only ranks modes.
	freeEnergy float64
}

// Searches take turns. The even ones start where all atoms of a predicate are alike, as
// they are in the modes of a symmetric model. The odd ones anneal.
const (
	allFirst = iota
	annealed
	allLast
	// withoutUnits anneals without the unit clauses. They can bar the way to a mode in
	// which the other clauses more than pay for them.
	withoutUnits
)

// searchMode makes one of the searches, in about some number of sweeps. It starts from a
// given legal state if it finds none of its own.
func (t *Target) searchMode(ctx context.Context, search, sweeps int, legal []network.Truth, r random.Source) *mode {
	state := t.startOf(search, &r)
	if t.hasHard {
		var err error
		// There are many searches, so each gets a part of the effort of one that must succeed.
		const parts = 32
		state, err = legalState(t.Net, t.costs, state, r.Next(), maxSearchSteps/parts)
		if err != nil {
			state = legal
		}
	}
	if search%2 == 0 {
		return t.NewChain(state, r).settle(ctx, sweeps)
	}
	c := t.reweighted(search, &r).NewChain(state, r)
	c.Anneal(firstBeta, lastBeta, sweeps/2, func() bool { return ctx.Err() != nil })
	c.Aim(t)
	return c.settle(ctx, sweeps-sweeps/2)
}

// Annealing ends colder than the target, to reach modes that are narrow but heavy.
const firstBeta, lastBeta = 0.1, 2

func (t *Target) startOf(search int, r *random.Source) []network.Truth {
	if search%2 == 1 {
		return RandomState(t.Net, r, 0.5)
	}
	state, salt := make([]network.Truth, t.Net.Atoms()), r.Next()
	for v := range t.Net.Variables() {
		from, to := t.Net.AtomsOf(v)
		values := max(2, int(to-from))
		ofPredicate := random.New(salt, int(t.Net.Hint(v).Label))
		value := ofPredicate.Below(values)
		switch search {
		case allFirst:
			value = 0
		case allLast:
			value = values - 1
		}
		if to-from == 1 {
			state[from] = network.Truth(value)
		} else {
			state[int(from)+value] = network.True
		}
	}
	return state
}

// reweighted returns the target of an annealed search. Modes arise where formulas
// compete, so later searches give each formula a random say.
func (t *Target) reweighted(search int, r *random.Source) *Target {
	if search == annealed {
		return t
	}
	const maxFactor = 10
	costs := slices.Clone(t.costs)
	for tally := range t.joint {
		switch {
		case costs.IsHard(network.Tally(tally)):
		case search != withoutUnits:
			costs[tally] *= math.Pow(maxFactor, 2*r.Uniform()-1)
		case t.joint[tally] == 0:
			costs[tally] = 0
		}
	}
	return t.With(costs)
}

// settle runs the chain, and describes the second half of the run.
func (c *Chain) settle(ctx context.Context, sweeps int) *mode {
	c.Anneal(1, 1, sweeps/2, func() bool { return ctx.Err() != nil })
	m := &mode{state: c.State, profile: make([]float64, len(c.State))}
	done := 0
	for ; done == 0 || done < sweeps/2 && ctx.Err() == nil; done++ {
		c.Sweep(m.profile)
		m.freeEnergy += c.LogWeight
	}
	m.freeEnergy /= float64(done)
	for atom := range m.profile {
		m.profile[atom] /= float64(done)
	}
	for v := range c.Net.Variables() {
		m.freeEnergy += m.entropy(c.Net, v)
	}
	return m
}

func (m *mode) entropy(n *network.Network, v network.Variable) float64 {
	term := func(p float64) float64 {
		if p <= 0 {
			return 0
		}
		return -p * math.Log(p)
	}
	from, to := n.AtomsOf(v)
	if to-from == 1 {
		return term(m.profile[from]) + term(1-m.profile[from])
	}
	entropy := 0.0
	for _, p := range m.profile[from:to] {
		entropy += term(p)
	}
	return entropy
}

// gap returns the most by which a variable's atoms differ in two modes.
func gap(n *network.Network, a, b *mode, v network.Variable) float64 {
	largest := 0.0
	from, to := n.AtomsOf(v)
	for atom := from; atom < to; atom++ {
		largest = max(largest, math.Abs(a.profile[atom]-b.profile[atom]))
	}
	return largest
}

// Two runs are in different modes if two variables differ by more than their noise
// explains. Those that differ by less may still follow them.
const (
	modeGap     = 0.4
	followerGap = 0.1
)

// areApart reports whether at least some number of variables tell two modes apart.
func areApart(n *network.Network, a, b *mode, variables int) bool {
	for v := network.Variable(0); v < n.Variables() && variables > 0; v++ {
		if gap(n, a, b, v) > modeGap {
			variables--
		}
	}
	return variables == 0
}

// maxModes bounds the modes that are kept, since they share the work of the jumps.
const maxModes = 8

// distinct returns the heaviest modes that differ from each other, from the heaviest.
func distinct(n *network.Network, found []*mode) []*mode {
	found = slices.Clone(found)
	slices.SortStableFunc(found, func(a, b *mode) int { return cmp.Compare(b.freeEnergy, a.freeEnergy) })
	var kept []*mode
	for _, m := range found {
		isSame := func(other *mode) bool { return !areApart(n, m, other, 2) }
		if len(kept) < maxModes && !slices.ContainsFunc(kept, isSame) {
			kept = append(kept, m)
		}
	}
	return kept
}
