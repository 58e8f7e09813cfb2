package chains

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/athanor/athanor/internal/sparse"
)

// crowds exploits formulas such as "Student(x) ^ Staff(y) => Knows(x,y)", which
// bond nearly every atom of one predicate to nearly every atom of another, and in
// the same way. Such a tie acts through the number of true atoms on each side, and
// only the exceptions stay as bonds. A flip then costs its exceptions, not a whole
// crowd.
type crowds struct {
	of   []uint8
	ties [][]tie
}

type tie struct {
	crowd uint8
	kind  int32
}

// loner is the crowd of atoms that have no ties.
const loner = 0

// minCrowdBonds is the mean number of bonds of an atom from which looking for crowds pays.
const minCrowdBonds = 16

// findCrowds moves into ties the bonds that most pairs of two crowds have.
func (s *Sampler) findCrowds() {
	n := s.Net
	s.crowds = crowds{of: make([]uint8, n.Atoms()), ties: make([][]tie, 1)}
	if len(s.bonds) < minCrowdBonds*n.Atoms() {
		return
	}
	// A crowd is the atoms of one predicate that are the same value of their variables.
	numbers, members := map[[2]int32]uint8{}, make([][]int32, 1)
	for atom := range int32(n.Atoms()) {
		first, _ := n.AtomsOf(n.VariableOf(atom))
		key := [2]int32{n.Hint(n.VariableOf(atom)).Label, atom - first}
		if numbers[key] == loner && len(members) <= math.MaxUint8 {
			numbers[key], members = uint8(len(members)), append(members, nil)
		}
		s.crowds.of[atom] = numbers[key]
		members[numbers[key]] = append(members[numbers[key]], atom)
	}

	s.crowds.ties = make([][]tie, len(members))
	for crowd := 1; crowd < len(members); crowd++ {
		counts := map[tie]int{}
		for _, atom := range members[crowd] {
			for _, b := range s.bonds[s.bondStarts[atom]:s.bondStarts[atom+1]] {
				counts[tie{s.crowds.of[b.atom], b.kind}]++
			}
		}
		for _, t := range slices.SortedFunc(maps.Keys(counts), func(a, b tie) int { return cmp.Compare(a.crowd, b.crowd) }) {
			// Within a crowd, or between values of one block, an atom's own variable
			// would add to its field.
			if t.crowd != loner && 2*counts[t] > len(members[crowd])*len(members[t.crowd]) &&
				n.Hint(n.VariableOf(members[crowd][0])).Label != n.Hint(n.VariableOf(members[t.crowd][0])).Label {
				s.crowds.ties[crowd] = append(s.crowds.ties[crowd], t)
			}
		}
	}
	s.keepExceptions(members)
}

// keepExceptions subtracts the ties from the bonds.
func (s *Sampler) keepExceptions(members [][]int32) {
	var bonds []bond
	var sum sparse.Sum
	starts, kindWith := []int32{0}, make([]int32, s.Net.Atoms())
	for atom, crowd := range s.crowds.of {
		own := s.bonds[s.bondStarts[atom]:s.bondStarts[atom+1]]
		for _, b := range own {
			kindWith[b.atom] = b.kind
		}
		for _, t := range s.crowds.ties[crowd] {
			for _, other := range members[t.crowd] {
				if kindWith[other] != t.kind {
					sum.AddVector(s.kinds.Row(kindWith[other]), 1)
					sum.AddVector(s.kinds.Row(t.kind), -1)
					bonds = append(bonds, bond{other, s.kinds.Add(sum.Take())})
				}
				kindWith[other] = sparse.Empty
			}
		}
		for _, b := range own {
			if kindWith[b.atom] != sparse.Empty {
				bonds, kindWith[b.atom] = append(bonds, b), sparse.Empty
			}
		}
		starts = append(starts, int32(len(bonds)))
	}
	s.bonds, s.bondStarts = bonds, starts
	for atom, crowd := range s.crowds.of {
		if len(s.crowds.ties[crowd]) == 0 {
			s.crowds.of[atom] = loner
		}
	}
}

// moveCrowd follows an atom of a crowd whose truth has changed by step.
func (c *Chain) moveCrowd(crowd uint8, step int32) {
	c.crowdSizes[crowd] += step
	for _, t := range c.crowds.ties[crowd] {
		c.crowdFields[t.crowd] += float64(step) * c.gains[t.kind]
		if c.kindDrift != nil {
			c.kindDrift[t.kind] += step * c.crowdSizes[t.crowd]
		}
	}
}
