package minimize

import (
	"math"

	"github.com/athanor/athanor/internal/sparse"
)

// blocks is the part of a Hessian that lies within groups: the block Jacobi preconditioner.
// Under a weak prior, the curvature of one word's weights for all classes differs by many orders
// from one direction to another, which no diagonal can undo.
type blocks struct {
	groups []block
	places []place
	// touched lists the groups that have entries of the present vector.
	touched []int32
}

type block struct {
	variables []int32
	// cells holds the lower triangle by rows, and then its Cholesky factor.
	cells []float64
	// entries is the group's part of the present vector.
	entries sparse.Vector
}

// place is where a variable is among the groups.
type place struct{ group, member int32 }

func triangle(rows int) int { return rows * (rows + 1) / 2 }

func newBlocks(groups [][]int32, variables int) *blocks {
	b := &blocks{groups: make([]block, len(groups)), places: make([]place, variables)}
	for group, members := range groups {
		b.groups[group] = block{variables: members, cells: make([]float64, triangle(len(members)))}
		for member, v := range members {
			b.places[v] = place{int32(group), int32(member)}
		}
	}
	return b
}

// measure fills and factorises the blocks. The damping may be nil.
func (b *blocks) measure(objective Bounded, damping []float64) {
	for i := range b.groups {
		clear(b.groups[i].cells)
	}
	objective.EachOuter(b.addOuter)
	for v, extra := range damping {
		at := b.places[v]
		b.groups[at.group].cells[triangle(int(at.member)+1)-1] += extra
	}
	least := objective.LeastCurvature()
	for i := range b.groups {
		b.groups[i].factorise(least)
	}
}

// addOuter takes a vector whose entries are in order, as the members of each group are.
func (b *blocks) addOuter(v sparse.Vector, scale float64) {
	for k, i := range v.Index {
		at := b.places[i]
		own := &b.groups[at.group]
		if own.entries.Len() == 0 {
			b.touched = append(b.touched, at.group)
		}
		own.entries.Append(at.member, v.Value[k])
		own.entries.AddTo(own.cells[triangle(int(at.member)):], scale*v.Value[k])
	}
	for _, group := range b.touched {
		b.groups[group].entries.Reset()
	}
	b.touched = b.touched[:0]
}

// factorise adds a curvature in all directions. No pivot can be less, except by rounding.
func (b *block) factorise(least float64) {
	for i := range b.variables {
		row := b.cells[triangle(i):][:i+1]
		for j := range row {
			other := b.cells[triangle(j):][:j+1]
			for k := range j {
				row[j] -= row[k] * other[k]
			}
			if j < i {
				row[j] /= other[j]
			}
		}
		row[i] = math.Sqrt(max(0, row[i]) + least)
	}
}

// solve sets a vector to the inverse of the blocks times another.
func (b *blocks) solve(solution, right []float64) {
	for g := range b.groups {
		variables, cells := b.groups[g].variables, b.groups[g].cells
		for i, v := range variables {
			row, rest := cells[triangle(i):][:i+1], right[v]
			for j, other := range variables[:i] {
				rest -= row[j] * solution[other]
			}
			solution[v] = rest / row[i]
		}
		for i := len(variables) - 1; i >= 0; i-- {
			row := cells[triangle(i):][:i+1]
			own := solution[variables[i]] / row[i]
			solution[variables[i]] = own
			for j, other := range variables[:i] {
				solution[other] -= row[j] * own
			}
		}
	}
}
