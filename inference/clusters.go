package inference

import (
	"math"
	"slices"

	"github.com/athanor/athanor/ground"
)

// findMovable marks the ordinary atoms whose only neighbours are bonds, and
// reports whether two of them are bonded. Only they can flip in clusters.
func (s *Sampler) findMovable() bool {
	s.movable = make([]bool, s.net.Atoms())
	for atom := range int32(len(s.movable)) {
		from, to := s.net.AtomsOf(s.net.VariableOf(atom))
		l := ground.NewLit(atom, false)
		s.movable[atom] = to-from == 1 && s.crowds.of[atom] == loner && s.tripleStarts[l] == s.tripleStarts[l+2] &&
			len(s.long.Of(int32(l)))+len(s.long.Of(int32(l.Not()))) == 0
	}
	for atom, movable := range s.movable {
		if movable && slices.ContainsFunc(s.bonds[s.bondStarts[atom]:s.bondStarts[atom+1]], func(b bond) bool { return s.movable[b.atom] }) {
			return true
		}
	}
	return false
}

// clusterer flips whole clusters of atoms (Swendsen and Wang 1987). That crosses
// in one move between the modes of a network in which neighbours like to agree,
// at any size.
type clusterer struct {
	parent  []int32
	gains   []float64
	chances []float64
}

func (k *clusterer) root(atom int32) int32 {
	for k.parent[atom] != atom {
		k.parent[atom] = k.parent[k.parent[atom]]
		atom = k.parent[atom]
	}
	return atom
}

// step links the pairs that are as their bonds like them, each with some chance,
// and flips each cluster by what its atoms gain apart from those bonds.
//
// A bond of gain J is J/2 for agreeing, plus J/2 for each true atom.
func (k *clusterer) step(c *chain) {
	k.parent, k.gains, k.chances = k.parent[:0], k.gains[:0], k.chances[:0]
	for _, gain := range c.gains {
		k.chances = append(k.chances, -math.Expm1(-math.Abs(gain)/2))
	}
	for atom, truth := range c.state {
		k.parent = append(k.parent, int32(atom))
		gain := c.gains[c.atomKinds[atom]]
		for _, b := range c.bonds[c.bondStarts[atom]:c.bondStarts[atom+1]] {
			if !c.movable[atom] {
				break
			}
			if !c.movable[b.atom] {
				gain += c.gains[b.kind] * float64(c.state[b.atom])
				continue
			}
			gain += c.gains[b.kind] / 2
			if int(b.atom) < atom && c.random.uniform() < k.chances[b.kind] && (c.state[b.atom] == truth) == (c.gains[b.kind] > 0) {
				first, second := k.root(int32(atom)), k.root(b.atom)
				k.parent[max(first, second)] = min(first, second)
			}
		}
		k.gains = append(k.gains, gain*(1-2*float64(truth)))
	}
	for atom, gain := range k.gains {
		if root := k.root(int32(atom)); int(root) != atom {
			k.gains[root] += gain
		}
	}
	// A root is the first atom of its cluster, so its gain can become the decision.
	for atom, movable := range c.movable {
		root := k.root(int32(atom))
		if int(root) == atom {
			k.gains[root] = float64(ground.TruthOf(movable && c.random.uniform()*(1+math.Exp(-k.gains[root])) < 1))
		}
		if k.gains[root] == 1 {
			c.flip(int32(atom))
		}
	}
}
