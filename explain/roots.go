package explain

import (
	"iter"
	"math/bits"
	"slices"
	"unsafe"
)

// universe numbers the examples of a sample: the positives, then the negatives.
type universe struct {
	Sides
	words int // in a bit set
	// balanced gives the negatives as much weight in all as the positives.
	balanced bool
}

func newUniverse(sides Sides) universe {
	return universe{Sides: sides, words: (sides.Positives + sides.Negatives + 63) / 64}
}

func (s *study) universeOf(examples sample) universe {
	u := newUniverse(examples.sides())
	u.balanced = s.Balance && u.Negatives > 0
	return u
}

// coverage uses whole weights and one division, so that equal scores are equal floats.
func (u universe) coverage(positives, negatives int) Coverage {
	ofPositive, ofNegative := 1, 1
	if u.balanced {
		ofPositive, ofNegative = u.Negatives, u.Positives
	}
	score := float64(2*positives*ofPositive) / float64((positives+u.Positives)*ofPositive+negatives*ofNegative)
	return Coverage{score, positives, negatives}
}

// coversAll reports whether there are two sides, and roots that hold both whole.
func (u universe) coversAll(r *roots) bool {
	return u.Negatives > 0 && r.size() == u.Positives+u.Negatives
}

// bound is the score of a set with these positives, once it has shed its negatives.
func (u universe) bound(positives int) float64 { return u.coverage(positives, 0).Score }

// roots is a set of examples. It is a sorted list while that is shorter than a
// bit set, so its cost follows its size even among a million examples. Values
// share their sets, which never change.
type roots struct {
	data                 []uint64
	positives, negatives int32
}

func (r *roots) size() int { return int(r.positives + r.negatives) }

func (r *roots) clone() *roots { return &roots{slices.Clone(r.data), r.positives, r.negatives} }

// key is equal for equal sets. It shares the set's memory.
func (r *roots) key() string {
	return unsafe.String((*byte)(unsafe.Pointer(unsafe.SliceData(r.data))), 8*len(r.data))
}

func (u universe) isList(r *roots) bool { return len(r.data) < u.words }

func (u universe) members(r *roots) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range r.data {
			if u.isList(r) {
				if !yield(int(word)) {
					return
				}
				continue
			}
			for ; word != 0; word &= word - 1 {
				if !yield(64*i + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// addTo sets the bits of r.
func (u universe) addTo(set []uint64, r *roots) {
	if u.isList(r) {
		for _, example := range r.data {
			set[example/64] |= 1 << (example % 64)
		}
		return
	}
	set = set[:len(r.data)]
	for i, word := range r.data {
		set[i] |= word
	}
}

func (u universe) bitSet(r *roots) []uint64 {
	set := make([]uint64, u.words)
	u.addTo(set, r)
	return set
}

func (u universe) count(set []uint64) (positives, negatives int) {
	whole := u.Positives / 64
	for _, word := range set[:whole] {
		positives += bits.OnesCount64(word)
	}
	for _, word := range set[whole:] {
		negatives += bits.OnesCount64(word)
	}
	if whole < len(set) {
		straddling := bits.OnesCount64(set[whole] & (1<<(u.Positives%64) - 1))
		positives, negatives = positives+straddling, negatives-straddling
	}
	return positives, negatives
}

// merger unites sets without allocating.
type merger struct {
	universe
	set, list []uint64
	result    roots
}

func newMerger(u universe) *merger { return &merger{universe: u, set: make([]uint64, u.words)} }

// unite returns the union of one or more sets. It is valid until the next call,
// unless it is passed through keep.
func (m *merger) unite(sets []*roots) *roots {
	if len(sets) == 1 {
		return sets[0]
	}
	total, largest := 0, sets[0]
	for _, r := range sets {
		total += r.size()
		if r.size() > largest.size() {
			largest = r
		}
	}
	m.list = m.list[:0]
	if total < m.words {
		for _, r := range sets {
			m.list = append(m.list, r.data...)
		}
		slices.Sort(m.list)
		m.list = slices.Compact(m.list)
		positives, _ := slices.BinarySearch(m.list, uint64(m.Positives))
		m.result = roots{m.list, int32(positives), int32(len(m.list) - positives)}
	} else {
		clear(m.set)
		for _, r := range sets {
			m.addTo(m.set, r)
		}
		m.adopt()
	}
	if m.result.size() == largest.size() {
		return largest
	}
	return &m.result
}

// adopt makes m.set the result.
func (m *merger) adopt() {
	positives, negatives := m.count(m.set)
	m.result = roots{m.set, int32(positives), int32(negatives)}
	if m.result.size() < m.words {
		m.list = m.list[:0]
		for example := range m.members(&m.result) {
			m.list = append(m.list, uint64(example))
		}
		m.result.data = m.list
	}
}

// keep makes a result of unite last.
func (m *merger) keep(r *roots) *roots {
	if r == &m.result {
		return r.clone()
	}
	return r
}

// singleton returns the set of one example.
func (u universe) singleton(example int) *roots {
	r := &roots{data: []uint64{uint64(example)}}
	if u.words == 1 {
		r.data[0] = 1 << example
	}
	if example < u.Positives {
		r.positives = 1
	} else {
		r.negatives = 1
	}
	return r
}
