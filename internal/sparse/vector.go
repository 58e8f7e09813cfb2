// Package sparse holds vectors of counts that are mostly zero, and sets that
// store each distinct vector once.
package sparse

import (
	"math"
	"slices"
)

// Vector lists the non-zero entries of a vector.
type Vector struct {
	Index []int32
	Value []float64
}

// Len returns the number of entries.
func (v Vector) Len() int { return len(v.Index) }

// Append adds an entry at the end.
func (v *Vector) Append(index int32, value float64) {
	v.Index = append(v.Index, index)
	v.Value = append(v.Value, value)
}

// Reset empties the vector and keeps its memory.
func (v *Vector) Reset() { v.Index, v.Value = v.Index[:0], v.Value[:0] }

// Set makes the vector a copy of another, and keeps its memory.
func (v *Vector) Set(other Vector) {
	v.Index, v.Value = append(v.Index[:0], other.Index...), append(v.Value[:0], other.Value...)
}

// Clone returns a copy.
func (v Vector) Clone() Vector { return Vector{slices.Clone(v.Index), slices.Clone(v.Value)} }

// Dot returns the inner product with a dense vector.
func (v Vector) Dot(dense []float64) float64 {
	sum := 0.0
	values := v.Value[:len(v.Index)]
	for k, i := range v.Index {
		sum += values[k] * dense[i]
	}
	return sum
}

// AddTo adds scale times the vector to a dense one.
func (v Vector) AddTo(dense []float64, scale float64) {
	values := v.Value[:len(v.Index)]
	for k, i := range v.Index {
		dense[i] += scale * values[k]
	}
}

// negligible separates rounding left by terms that cancel from real counts,
// which are whole numbers divided by at most the clauses of one formula.
const negligible = 1e-9

type entry struct {
	index int32
	value float64
}

// Sum adds up entries that arrive in any order. The zero value is empty.
type Sum struct {
	entries []entry
	order   []uint64
	result  Vector
}

// Add adds value to the entry at index.
func (s *Sum) Add(index int32, value float64) {
	if last := len(s.entries) - 1; last >= 0 && s.entries[last].index == index {
		s.entries[last].value += value
		return
	}
	s.entries = append(s.entries, entry{index, value})
}

// AddVector adds scale times v.
func (s *Sum) AddVector(v Vector, scale float64) {
	for k, i := range v.Index {
		s.Add(i, scale*v.Value[k])
	}
}

// Take returns the total in index order and starts again. The result is valid
// until the next call.
func (s *Sum) Take() Vector {
	// Sorting packed integers is several times faster than sorting entries.
	order := s.order[:0]
	for position, e := range s.entries {
		order = append(order, uint64(e.index)<<32|uint64(position))
	}
	if len(order) > 1 {
		slices.Sort(order)
	}
	s.result.Reset()
	total := 0.0
	for k, key := range order {
		total += s.entries[uint32(key)].value
		if k+1 < len(order) && order[k+1]>>32 == key>>32 {
			continue
		}
		if math.Abs(total) > negligible {
			s.result.Append(int32(key>>32), total)
		}
		total = 0
	}
	s.entries, s.order = s.entries[:0], order
	return s.result
}

// Drain returns the entries of a dense vector that are not zero, and clears it.
func Drain(dense []float64) Vector {
	entries := 0
	for _, value := range dense {
		if value != 0 {
			entries++
		}
	}
	v := Vector{Index: make([]int32, 0, entries), Value: make([]float64, 0, entries)}
	for i, value := range dense {
		if value != 0 {
			v.Append(int32(i), value)
			dense[i] = 0
		}
	}
	return v
}
