package sparse

import (
	"math"
	"math/bits"
	"slices"
)

// Empty is the number of the empty vector in every Set.
const Empty = 0

// maxSlab is the most entries allocated at once. Slabs are never copied, so a
// large set needs little more memory than its contents.
const maxSlab = 1 << 16

// Set numbers distinct vectors in order of arrival. Vectors are equal if they
// list the same entries in the same order.
type Set struct {
	rows    []Vector
	hashes  []uint32
	slots   []int32 // open addressing; Empty marks a free slot
	slab    Vector
	entries int
}

// NewSet returns a set that holds only the empty vector.
func NewSet() *Set {
	return &Set{rows: make([]Vector, 1, 8), hashes: make([]uint32, 1, 8), slots: make([]int32, 16)}
}

// Len returns the number of vectors.
func (s *Set) Len() int { return len(s.rows) }

// Entries returns the total length of the vectors.
func (s *Set) Entries() int { return s.entries }

// Row returns a vector, which the caller must not change.
func (s *Set) Row(id int32) Vector { return s.rows[id] }

// Add returns the number of a vector, storing a copy if it is new.
func (s *Set) Add(v Vector) int32 {
	id, isNew := s.place(v, hash(v))
	if isNew {
		s.rows[id] = s.keep(v)
	}
	return id
}

// Merge adds the vectors of another set, sharing their memory, and returns the
// number that each has here.
func (s *Set) Merge(other *Set) []int32 {
	ids := make([]int32, other.Len())
	for id, v := range other.rows {
		ids[id], _ = s.place(v, other.hashes[id])
	}
	return ids
}

// Rewrite replaces each vector by what change makes of it in place. Vectors may
// then be equal, and none may be added.
func (s *Set) Rewrite(change func(v Vector) Vector) {
	s.entries, s.slots, s.hashes = 0, nil, nil
	for id, v := range s.rows {
		s.rows[id] = change(v)
		s.entries += s.rows[id].Len()
	}
}

// Dots returns the inner product of every vector with a dense one.
func (s *Set) Dots(dense []float64) []float64 {
	products := make([]float64, len(s.rows))
	for id, v := range s.rows {
		products[id] = v.Dot(dense)
	}
	return products
}

// Combine adds to a dense vector every vector times its coefficient.
func (s *Set) Combine(dense, coefficients []float64) {
	for id, coefficient := range coefficients {
		if coefficient != 0 {
			s.rows[id].AddTo(dense, coefficient)
		}
	}
}

func (s *Set) place(v Vector, hash uint32) (id int32, isNew bool) {
	if v.Len() == 0 {
		return Empty, false
	}
	mask := uint32(len(s.slots) - 1)
	i := hash & mask
	for ; s.slots[i] != Empty; i = (i + 1) & mask {
		id := s.slots[i]
		if s.hashes[id] == hash && slices.Equal(s.rows[id].Index, v.Index) && slices.Equal(s.rows[id].Value, v.Value) {
			return id, false
		}
	}
	id = int32(len(s.rows))
	s.slots[i] = id
	s.rows = append(s.rows, v)
	s.hashes = append(s.hashes, hash)
	s.entries += v.Len()
	if 2*len(s.rows) > len(s.slots) {
		s.grow()
	}
	return id, true
}

func (s *Set) grow() {
	s.slots = make([]int32, 2*len(s.slots))
	mask := uint32(len(s.slots) - 1)
	for id := 1; id < len(s.rows); id++ {
		i := s.hashes[id] & mask
		for s.slots[i] != Empty {
			i = (i + 1) & mask
		}
		s.slots[i] = int32(id)
	}
}

func (s *Set) keep(v Vector) Vector {
	n := v.Len()
	if s.slab.Len() < n {
		size := max(n, min(maxSlab, 2*s.entries))
		s.slab = Vector{make([]int32, size), make([]float64, size)}
	}
	kept := Vector{s.slab.Index[:n:n], s.slab.Value[:n:n]}
	s.slab = Vector{s.slab.Index[n:], s.slab.Value[n:]}
	copy(kept.Index, v.Index)
	copy(kept.Value, v.Value)
	return kept
}

func hash(v Vector) uint32 {
	h := uint64(0x243f6a8885a308d3)
	for k, i := range v.Index {
		high, low := bits.Mul64(h^uint64(uint32(i))^math.Float64bits(v.Value[k]), 0x9e3779b97f4a7c15)
		h = high ^ low
	}
	return uint32(h ^ h>>32)
}
