package mcmc

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/sparse"
)

// classes exploit formulas such as "Student(x) ^ Staff(y) => Knows(x,y)", which
// couple nearly every atom of one predicate to nearly every atom of another, and in
// the same way. Such a tie acts through the number of true atoms on each side, and
// only the exceptions stay as couplings. A flip then costs its exceptions, not a whole
// class.
type classes struct {
	of   []uint8
	ties [][]tie
}

type tie struct {
	class uint8
	kind  int32
}

// untied is the class of atoms that have no ties.
const untied = 0

// minClassCouplings is the mean number of couplings of an atom from which looking for classes pays.
const minClassCouplings = 16

// findClasses moves into ties the couplings that most pairs of two classes have.
func (s *layout) findClasses() {
	n := s.Net
	s.classes = classes{of: make([]uint8, n.Atoms()), ties: make([][]tie, 1)}
	if len(s.couplings) < minClassCouplings*n.Atoms() {
		return
	}
	// A class is the atoms of one predicate that are the same value of their variables.
	numbers, members := map[[2]int32]uint8{}, make([][]network.Atom, 1)
	for atom := range network.Atom(n.Atoms()) {
		first, _ := n.AtomsOf(n.VariableOf(atom))
		key := [2]int32{n.Hint(n.VariableOf(atom)).Label, int32(atom - first)}
		if numbers[key] == untied && len(members) <= math.MaxUint8 {
			numbers[key] = uint8(len(members))
			members = append(members, nil)
		}
		s.classes.of[atom] = numbers[key]
		members[numbers[key]] = append(members[numbers[key]], atom)
	}

	s.classes.ties = make([][]tie, len(members))
	for class := 1; class < len(members); class++ {
		counts := map[tie]int{}
		for _, atom := range members[class] {
			for _, b := range s.couplings[s.couplingStarts[atom]:s.couplingStarts[atom+1]] {
				counts[tie{s.classes.of[b.atom], b.kind}]++
			}
		}
		for _, t := range slices.SortedFunc(maps.Keys(counts), func(a, b tie) int { return cmp.Compare(a.class, b.class) }) {
			// Within a class, or between values of one block, an atom's own variable
			// would add to its field.
			if t.class != untied && 2*counts[t] > len(members[class])*len(members[t.class]) &&
				n.Hint(n.VariableOf(members[class][0])).Label != n.Hint(n.VariableOf(members[t.class][0])).Label {
				s.classes.ties[class] = append(s.classes.ties[class], t)
			}
		}
	}
	s.keepExceptions(members)
}

// keepExceptions subtracts the ties from the couplings.
func (s *layout) keepExceptions(members [][]network.Atom) {
	var couplings []coupling
	var sum sparse.Sum
	starts, kindWith := []int32{0}, make([]int32, s.Net.Atoms())
	for atom, class := range s.classes.of {
		own := s.couplings[s.couplingStarts[atom]:s.couplingStarts[atom+1]]
		for _, b := range own {
			kindWith[b.atom] = b.kind
		}
		for _, t := range s.classes.ties[class] {
			for _, other := range members[t.class] {
				if kindWith[other] != t.kind {
					sum.AddVector(s.kinds.Row(kindWith[other]), 1)
					sum.AddVector(s.kinds.Row(t.kind), -1)
					couplings = append(couplings, coupling{other, s.kinds.Add(sum.Take())})
				}
				kindWith[other] = sparse.Empty
			}
		}
		for _, b := range own {
			if kindWith[b.atom] != sparse.Empty {
				couplings = append(couplings, b)
				kindWith[b.atom] = sparse.Empty
			}
		}
		starts = append(starts, int32(len(couplings)))
	}
	s.couplings, s.couplingStarts = couplings, starts
	for atom, class := range s.classes.of {
		if len(s.classes.ties[class]) == 0 {
			s.classes.of[atom] = untied
		}
	}
}

// moveClass follows an atom of a class whose truth has changed by step.
func (c *Chain) moveClass(class uint8, step int32) {
	c.classSizes[class] += step
	for _, t := range c.classes.ties[class] {
		c.classFields[t.class] += float64(step) * c.gains[t.kind]
		if c.kindDrift != nil {
			c.kindDrift[t.kind] += step * c.classSizes[t.class]
		}
	}
}
