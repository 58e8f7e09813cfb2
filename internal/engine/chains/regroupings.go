package chains

import (
	"iter"
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/network"
)

// groups returns the stars that are tied both ways in the chain's state, each group
// in order, and the group of each star.
func (c *Chain) groups() (members [][]int32, groupOf []int32) {
	parent, isApart := network.NewPartition(int32(len(c.stars))), make([]bool, len(c.stars))
	for own, star := range c.stars {
		for _, r := range star {
			isApart[r.key/2] = isApart[r.key/2] || c.State[r.atom] == network.False
		}
		for _, r := range star {
			if !isApart[r.key/2] {
				parent.Join(int32(own), r.key/2)
			}
		}
		for _, r := range star {
			isApart[r.key/2] = false
		}
	}
	groupOf = make([]int32, len(c.stars))
	for star := range int32(len(c.stars)) {
		if root := parent.Root(star); root == star {
			groupOf[star], members = int32(len(members)), append(members, nil)
		} else {
			groupOf[star] = groupOf[root]
		}
		members[groupOf[star]] = append(members[groupOf[star]], star)
	}
	return members, groupOf
}

// factions returns the parts of a group that might leave it together: its members,
// and each union that forms as the two parts with the strongest mean tie are joined.
// A tie is the sum of the strengths of the atoms between two stars.
func (s *Sampler) factions(group []int32, strengths []float64) [][]int32 {
	n := len(group)
	ties, parts := make([]float64, n*n), make([][]int32, n)
	for i, star := range group {
		parts[i] = group[i : i+1]
		for _, r := range s.stars[star] {
			if j, found := slices.BinarySearch(group, r.key/2); found {
				ties[i*n+j] += strengths[r.atom]
			}
		}
	}
	all := slices.Clone(parts)
	for range n - 1 {
		first, second, strongest := 0, 0, math.Inf(-1)
		for i, a := range parts {
			for j, b := range parts[:i] {
				if pairs := float64(len(a) * len(b)); pairs > 0 && ties[i*n+j] > strongest*pairs {
					first, second, strongest = i, j, ties[i*n+j]/pairs
				}
			}
		}
		for i := range n {
			ties[first*n+i] += ties[second*n+i]
			ties[i*n+first] = ties[first*n+i]
		}
		parts[first], parts[second] = slices.Concat(parts[first], parts[second]), nil
		all = append(all, parts[first])
	}
	return all
}

// links holds the atoms between a faction and a group, by direction and truth.
type links [2][2][]int32

// regroupings yields sets of atoms whose flip keeps a transitive relation so: a
// faction makes or breaks its links to one group, in one direction or both, and
// breaks those to the rest of its own group that would then form a chain. Each set
// is valid until the next.
func (c *Chain) regroupings(strengths []float64) iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		members, groupOf := c.groups()
		isInside := make([]bool, len(c.stars))
		for own, group := range members {
			for _, faction := range c.factions(group, strengths) {
				for _, star := range faction {
					isInside[star] = true
				}
				// The faction's own group comes first.
				linked, places := []links{{}}, map[int32]int{int32(own): 0}
				for _, star := range faction {
					for _, r := range c.stars[star] {
						if isInside[r.key/2] {
							continue
						}
						place, isKnown := places[groupOf[r.key/2]]
						if !isKnown {
							place, linked = len(linked), append(linked, links{})
							places[groupOf[r.key/2]] = place
						}
						atoms := &linked[place][r.key%2][c.State[r.atom]]
						*atoms = append(*atoms, r.atom)
					}
				}
				for _, star := range faction {
					isInside[star] = false
				}
				if !yieldRelinkings(linked, yield) {
					return
				}
			}
		}
	}
}

func yieldRelinkings(linked []links, yield func([]int32) bool) bool {
	var atoms []int32
	for place, other := range linked {
		for _, directions := range [][]network.Truth{{0}, {1}, {0, 1}} {
			for truth := range network.Unknown {
				atoms = atoms[:0]
				for _, direction := range directions {
					atoms = append(atoms, other[direction][truth]...)
				}
				if len(atoms) == 0 {
					continue
				}
				for _, direction := range directions {
					// A new link must not be reached from the own group, and a broken one
					// must not be reached through it.
					if place > 0 {
						atoms = append(atoms, linked[0][direction^truth^1][network.True]...)
					}
				}
				if !yield(atoms) {
					return false
				}
			}
		}
	}
	return true
}
