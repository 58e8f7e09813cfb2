package mcmc

import (
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/random"
)

// findMovable marks the variables whose only neighbours are couplings, and reports
// whether two of them are coupled. Only they can change in clusters.
func (s *layout) findMovable() bool {
	n := s.Net
	s.movable = slices.Repeat([]bool{true}, int(n.Variables()))
	for atom := range network.Atom(n.Atoms()) {
		l := network.NewLit(atom, false)
		if s.classes.of[atom] != untied || len(s.triples.runsOf(atom)) > 0 || len(s.long.Of(l))+len(s.long.Of(l.Not())) > 0 {
			s.movable[n.VariableOf(atom)] = false
		}
	}
	for atom := range network.Atom(n.Atoms()) {
		couplings := s.couplings[s.couplingStarts[atom]:s.couplingStarts[atom+1]]
		if s.movable[n.VariableOf(atom)] && slices.ContainsFunc(couplings, func(b coupling) bool { return s.movable[n.VariableOf(b.atom)] }) {
			return true
		}
	}
	return false
}

// clusterMove changes whole clusters of variables (Swendsen and Wang 1987). That
// crosses in one move, at any size, between the modes of a network in which
// neighbours like to agree, and it swaps values that may not be shared.
//
// Each variable is offered one change: an atom flips, and a block takes the value
// that a random pairing matches with its own.
type clusterMove struct {
	// changes holds 1 for an atom that would turn true, and -1 for one that would turn false.
	changes []int8
	// flips holds the one or two atoms of each variable's change, or -1.
	flips    [][2]network.Atom
	parent   network.Partition[network.Variable]
	gains    []float64
	pairings map[int32][]int32
	// joints adds up, for each neighbour in touched, what changing both would gain
	// beyond changing each alone.
	joints  []float64
	touched []network.Variable
}

// pairing returns the partner of each value of a block.
func (k *clusterMove) pairing(size int32, r *random.Source) []int32 {
	if partners := k.pairings[size]; partners != nil {
		return partners
	}
	order, partners := make([]int32, size), make([]int32, size)
	for value := range size {
		other := r.Below(int(value) + 1)
		order[value], partners[value] = order[other], value
		order[other] = value
	}
	for i := 1; i < len(order); i += 2 {
		partners[order[i-1]], partners[order[i]] = order[i], order[i-1]
	}
	k.pairings[size] = partners
	return partners
}

// offer picks each variable's change.
func (k *clusterMove) offer(c *Chain) {
	if variables := len(c.movable); k.changes == nil {
		k.changes, k.pairings = make([]int8, len(c.State)), map[int32][]int32{}
		k.flips = make([][2]network.Atom, variables)
		k.parent = make([]network.Variable, variables)
		k.gains, k.joints = make([]float64, variables), make([]float64, variables)
	}
	clear(k.changes)
	clear(k.pairings)
	for v, movable := range c.movable {
		k.flips[v], k.parent[v], k.gains[v] = [2]network.Atom{-1, -1}, network.Variable(v), 0
		from, to := c.Net.AtomsOf(network.Variable(v))
		switch {
		case !movable:
		case to-from == 1:
			k.flips[v][0], k.changes[from] = from, 1-2*int8(c.State[from])
		default:
			current := c.chosen(from)
			if next := from + network.Atom(k.pairing(int32(to-from), &c.Random)[current-from]); next != current {
				k.flips[v], k.changes[current], k.changes[next] = [2]network.Atom{current, next}, -1, 1
			}
		}
	}
}

// Apply links pairs that are better changed together, each with some chance, and
// then changes each cluster by what it gains apart from those links.
//
// A joint gain J is J/2 for each of the two that changes, less J/2 if only one does.
func (k *clusterMove) Apply(c *Chain) {
	const variableWork = 30
	c.Work += variableWork*len(c.movable) + 3*len(c.couplings)
	k.offer(c)
	for v, flips := range k.flips {
		for _, atom := range flips {
			if atom < 0 {
				break
			}
			k.gains[v] += float64(k.changes[atom]) * c.field(atom)
			for _, b := range c.couplings[c.couplingStarts[atom]:c.couplingStarts[atom+1]] {
				if change := k.changes[atom] * k.changes[b.atom]; change != 0 && b.atom < atom {
					other := c.Net.VariableOf(b.atom)
					k.joints[other] += float64(change) * c.gains[b.kind]
					k.touched = append(k.touched, other)
				}
			}
		}
		for _, other := range k.touched {
			half := k.joints[other] / 2
			k.joints[other] = 0
			k.gains[v] += half
			k.gains[other] += half
			// The chance is below its exponent, which spares most exponentials.
			u := c.Random.Uniform()
			if u < c.Beta*half && u < -math.Expm1(-c.Beta*half) {
				k.parent.Join(network.Variable(v), other)
			}
		}
		k.touched = k.touched[:0]
	}
	for v, gain := range k.gains {
		if root := k.parent.Root(network.Variable(v)); int(root) != v {
			k.gains[root] += gain
		}
	}
	// A root is the first variable of its cluster, so its gain can become the decision.
	for v, flips := range k.flips {
		root := k.parent.Root(network.Variable(v))
		if int(root) == v {
			k.gains[root] = float64(network.TruthOf(c.Random.Uniform()*(1+math.Exp(-c.Beta*k.gains[root])) < 1))
		}
		for _, atom := range flips {
			if atom >= 0 && k.gains[root] == 1 {
				c.flip(atom)
			}
		}
	}
}
