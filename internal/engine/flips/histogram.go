package flips

import (
	"math"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/sparse"
)

// hashOf hashes one entry of a vector, whose hash is the sum over its entries. For whole
// amounts that is linear, so a vector has the same hash however it was added up.
func hashOf(index int32, amount float64) uint64 {
	if whole := int64(amount); float64(whole) == amount {
		return uint64(whole) * (mix(uint64(index)) | 1)
	}
	return mix(mix(uint64(index)) ^ math.Float64bits(amount))
}

// histogram counts the false and the true atoms that have each vector of flip counts.
// A vector is found by its hash, and built only the first time.
type histogram struct {
	tallies *sparse.Set
	byHash  map[uint64]int32
	hashes  []uint64
	atoms   [][2]cardinal
	sum     sparse.Sum
}

func newHistogram() *histogram {
	return &histogram{tallies: sparse.NewSet(), byHash: map[uint64]int32{0: sparse.Empty}, hashes: []uint64{0}, atoms: make([][2]cardinal, 1)}
}

// plus returns the tally that a cell's credits make of another.
func (h *histogram) plus(tally int32, l *ledger, cell int32) int32 {
	hash := h.hashes[tally] + l.hash(cell)
	if known, isKnown := h.byHash[hash]; isKnown {
		return known
	}
	h.sum.AddVector(h.tallies.Row(tally), 1)
	l.addTo(&h.sum, cell)
	tally = h.tallies.Add(h.sum.Take())
	h.byHash[hash] = tally
	if int(tally) == len(h.hashes) {
		h.hashes, h.atoms = append(h.hashes, hash), append(h.atoms, [2]cardinal{})
	}
	return tally
}

// move gives some false atoms another tally, and maybe makes them true.
func (h *histogram) move(atoms cardinal, from, to int32, truth network.Truth) {
	h.atoms[from][network.False] = h.atoms[from][network.False].minus(atoms)
	h.atoms[to][truth] = h.atoms[to][truth].plus(atoms)
}

// merge adds the counts of another histogram, and uses it up. No tally can be made afterwards.
func (h *histogram) merge(other *histogram) {
	h.byHash, h.hashes = nil, nil
	if h.tallies.Len() < other.tallies.Len() {
		h.tallies, h.atoms, other = other.tallies, other.atoms, &histogram{tallies: h.tallies, atoms: h.atoms}
	}
	renumbered := h.tallies.Merge(other.tallies)
	h.atoms = append(h.atoms, make([][2]cardinal, h.tallies.Len()-len(h.atoms))...)
	for tally, atoms := range other.atoms {
		for truth, count := range atoms {
			own := &h.atoms[renumbered[tally]][truth]
			*own = own.plus(count)
		}
	}
}

func (h *histogram) choices() *Choices {
	isUsed := func(tally int32) bool {
		return h.atoms[tally][network.False].plus(h.atoms[tally][network.True]).value() > 0
	}
	choices := NewChoices(sparse.NewSet())
	for tally, own := range choices.Tallies.MergeSome(h.tallies, isUsed) {
		for truth, count := range h.atoms[tally] {
			if times := count.value(); times > 0 {
				choices.Observe([]int32{sparse.Empty, own}, truth, times)
			}
		}
	}
	return choices
}
