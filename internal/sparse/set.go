package sparse

import (
	"math"
	"math/bits"
	"slices"

	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
)

// Empty is the number of the empty vector in every Set.
const Empty = 0

// Entries are allocated a slab at a time. Slabs are never copied, so a large set needs little
// more memory than its contents.
const minSlab, maxSlab = 16, 1 << 16

// Set numbers distinct vectors in order of arrival. Vectors are equal if they
// list the same entries in the same order.
type Set struct {
	rows  []span
	slots []int32 // open addressing; Empty marks a free slot
	slabs []Vector
	// free is what is left of the slab that new vectors go to.
	free    span
	entries int
}

// span places a vector in a slab. It holds no pointer, so the garbage collector skips the rows.
type span struct {
	slab, from, to, hash uint32
}

// NewSet returns a set that holds only the empty vector.
func NewSet() *Set {
	return &Set{rows: make([]span, 1, 8), slots: make([]int32, 16), slabs: make([]Vector, 1)}
}

// Clone returns a copy that may be rewritten. The set itself has not been.
func (s *Set) Clone() *Set {
	own := NewSet()
	for id := range int32(s.Len()) {
		own.Add(s.Row(id))
	}
	return own
}

// Len returns the number of vectors.
func (s *Set) Len() int { return len(s.rows) }

// Entries returns the total length of the vectors.
func (s *Set) Entries() int { return s.entries }

// Row returns a vector, which the caller must not change.
func (s *Set) Row(id int32) Vector {
	at := s.rows[id]
	slab := &s.slabs[at.slab]
	return Vector{slab.Index[at.from:at.to:at.to], slab.Value[at.from:at.to:at.to]}
}

// Add returns the number of a vector, storing a copy if it is new.
func (s *Set) Add(v Vector) int32 {
	if v.Len() == 0 {
		return Empty
	}
	hash := hash(v)
	slot := s.find(v, hash)
	if *slot != Empty {
		return *slot
	}
	return s.insert(slot, s.keep(v, hash))
}

// Merge adds the vectors of another set, sharing their memory, and returns the
// number that each has here.
func (s *Set) Merge(other *Set) []int32 { return s.MergeSome(other, func(int32) bool { return true }) }

// MergeSome is Merge for the vectors that pass a test. The others get the number Empty.
func (s *Set) MergeSome(other *Set, isWanted func(id int32) bool) []int32 {
	ids := make([]int32, other.Len())
	// Only the slabs that hold a new vector are kept.
	slabs := make([]uint32, len(other.slabs))
	for id := int32(1); int(id) < len(ids); id++ {
		if !isWanted(id) {
			continue
		}
		at := other.rows[id]
		slot := s.find(other.Row(id), at.hash)
		if *slot != Empty {
			ids[id] = *slot
			continue
		}
		if slabs[at.slab] == 0 {
			slabs[at.slab] = uint32(len(s.slabs))
			s.slabs = append(s.slabs, other.slabs[at.slab])
		}
		at.slab = slabs[at.slab]
		ids[id] = s.insert(slot, at)
	}
	return ids
}

// Rewrite lets change shorten each vector in place, and return its new length. It is called
// for several at once. Vectors may then be equal, and none may be added.
func (s *Set) Rewrite(change func(id int32, v Vector) (length int)) {
	s.entries, s.slots = 0, nil
	parallel.Each((len(s.rows)+rowsPerJob-1)/rowsPerJob, func(_, job int) {
		for id := int32(job * rowsPerJob); int(id) < min(len(s.rows), (job+1)*rowsPerJob); id++ {
			s.rows[id].to = s.rows[id].from + uint32(change(id, s.Row(id)))
		}
	})
	for _, at := range s.rows {
		s.entries += int(at.to - at.from)
	}
}

// rowsPerJob is enough work to be worth another core.
const rowsPerJob = 1 << 12

// Dots returns the inner product of every vector with a dense one.
func (s *Set) Dots(dense []float64) []float64 {
	products := make([]float64, len(s.rows))
	for id := range products {
		products[id] = s.Row(int32(id)).Dot(dense)
	}
	return products
}

// Combine adds to a dense vector every vector times its coefficient.
func (s *Set) Combine(dense, coefficients []float64) {
	for id, coefficient := range coefficients {
		if coefficient != 0 {
			s.Row(int32(id)).AddTo(dense, coefficient)
		}
	}
}

// find returns the slot that holds a vector's number, or the free one that it belongs in.
func (s *Set) find(v Vector, hash uint32) *int32 {
	mask := uint32(len(s.slots) - 1)
	i := hash & mask
	for ; s.slots[i] != Empty; i = (i + 1) & mask {
		if s.rows[s.slots[i]].hash != hash {
			continue
		}
		if known := s.Row(s.slots[i]); slices.Equal(known.Index, v.Index) && slices.Equal(known.Value, v.Value) {
			break
		}
	}
	return &s.slots[i]
}

func (s *Set) insert(slot *int32, at span) int32 {
	id := int32(len(s.rows))
	*slot = id
	s.rows = memory.Append(s.rows, at)
	s.entries += int(at.to - at.from)
	if 2*len(s.rows) > len(s.slots) {
		s.grow()
	}
	return id
}

func (s *Set) grow() {
	s.slots = make([]int32, 2*len(s.slots))
	mask := uint32(len(s.slots) - 1)
	for id := 1; id < len(s.rows); id++ {
		i := s.rows[id].hash & mask
		for s.slots[i] != Empty {
			i = (i + 1) & mask
		}
		s.slots[i] = int32(id)
	}
}

func (s *Set) keep(v Vector, hash uint32) span {
	n := uint32(v.Len())
	if s.free.to-s.free.from < n {
		size := max(v.Len(), min(maxSlab, s.entries+minSlab))
		s.free = span{slab: uint32(len(s.slabs)), to: uint32(size)}
		s.slabs = append(s.slabs, Vector{make([]int32, size), make([]float64, size)})
	}
	at, slab := span{s.free.slab, s.free.from, s.free.from + n, hash}, s.slabs[s.free.slab]
	s.free.from = at.to
	copy(slab.Index[at.from:], v.Index)
	copy(slab.Value[at.from:], v.Value)
	return at
}

func hash(v Vector) uint32 {
	h := uint64(0x243f6a8885a308d3)
	for k, i := range v.Index {
		high, low := bits.Mul64(h^uint64(uint32(i))^math.Float64bits(v.Value[k]), 0x9e3779b97f4a7c15)
		h = high ^ low
	}
	return uint32(h ^ h>>32)
}
