package facts

import (
	"math/bits"
	"sync"
)

// Table is a set of tuples of constant numbers, in order of insertion. Each
// tuple has a weight, which is 1 unless AddWeight is used.
//
// A table is safe for concurrent readers. A change drops its indexes, and ends
// the use of those that were handed out.
type Table struct {
	arity   int
	rows    int
	cells   []int32
	weights []float64
	// slots is an open-addressing set. The low bits of an entry, as many as
	// index the slots, hold a row plus one; the rest hold spare bits of the
	// hash, so that most mismatches are seen without reading the row.
	slots []uint32

	mutex   sync.Mutex
	indexes []*Index
	members []uint64
	finder  *Finder
}

// MaxArity is the most columns that a Table can index.
const MaxArity = 64

// NewTable returns an empty table with the given number of columns.
func NewTable(arity int) *Table { return &Table{arity: arity} }

// Arity returns the number of columns.
func (t *Table) Arity() int { return t.arity }

// Len returns the number of rows.
func (t *Table) Len() int { return t.rows }

// Row returns a tuple, which the caller must not change.
func (t *Table) Row(row int) []int32 {
	return t.cells[row*t.arity : (row+1)*t.arity : (row+1)*t.arity]
}

// Weighted reports whether any row may have a weight other than 1.
func (t *Table) Weighted() bool { return t.weights != nil }

// Weight returns the weight of a row.
func (t *Table) Weight(row int) float64 {
	if t.weights == nil {
		return 1
	}
	return t.weights[row]
}

// Has reports whether the table holds the tuple.
func (t *Table) Has(tuple []int32) bool { return t.Find(tuple) >= 0 }

// Find returns the row of a tuple, or -1.
func (t *Table) Find(tuple []int32) int {
	if t.rows == 0 {
		return -1
	}
	row, _ := t.probe(tuple, hashTuple(tuple))
	return row
}

// Add inserts a copy of the tuple unless it is present, and returns its row.
func (t *Table) Add(tuple []int32) (row int, isNew bool) {
	if 4*(t.rows+1) > 3*len(t.slots) {
		t.grow()
	}
	hash := hashTuple(tuple)
	row, free := t.probe(tuple, hash)
	if row >= 0 {
		return row, false
	}
	t.changed()
	t.cells = append(t.cells, tuple...)
	t.rows++
	t.slots[free] = uint32(hash>>32)&^uint32(len(t.slots)-1) | uint32(t.rows)
	return t.rows - 1, true
}

// AddWeight adds to the weight of a tuple, which starts at 0. A table is filled
// by Add or by AddWeight, never both.
func (t *Table) AddWeight(tuple []int32, weight float64) {
	if row, isNew := t.Add(tuple); isNew {
		t.weights = append(t.weights, weight)
	} else {
		t.changed()
		t.weights[row] += weight
	}
}

func (t *Table) changed() {
	if t.indexes != nil || t.members != nil || t.finder != nil {
		t.indexes, t.members, t.finder = nil, nil, nil
	}
}

// Remove deletes a tuple, and reports whether it was present. The last row takes
// its place.
func (t *Table) Remove(tuple []int32) bool {
	if t.rows == 0 {
		return false
	}
	row, slot := t.probe(tuple, hashTuple(tuple))
	if row < 0 {
		return false
	}
	t.changed()
	t.vacate(slot)
	last := t.rows - 1
	if row < last {
		_, slot = t.probe(t.Row(last), hashTuple(t.Row(last)))
		t.slots[slot] -= uint32(last - row)
		copy(t.Row(row), t.Row(last))
	}
	if t.weights != nil {
		t.weights[row] = t.weights[last]
		t.weights = t.weights[:last]
	}
	t.rows, t.cells = last, t.cells[:last*t.arity]
	return true
}

// vacate frees a slot, and moves back the entries that a search could no longer
// reach across the gap (Knuth's algorithm R).
func (t *Table) vacate(gap uint32) {
	mask := uint32(len(t.slots) - 1)
	for i := (gap + 1) & mask; t.slots[i] != 0; i = (i + 1) & mask {
		home := uint32(hashTuple(t.Row(int(t.slots[i]&mask) - 1)))
		if (i-home)&mask >= (i-gap)&mask {
			t.slots[gap], gap = t.slots[i], i
		}
	}
	t.slots[gap] = 0
}

func (t *Table) probe(tuple []int32, hash uint64) (row int, slot uint32) {
	mask := uint32(len(t.slots) - 1)
	check := uint32(hash>>32) &^ mask
next:
	for i := uint32(hash) & mask; ; i = (i + 1) & mask {
		entry := t.slots[i]
		if entry == 0 {
			return -1, i
		}
		if entry&^mask != check {
			continue
		}
		row := int(entry&mask) - 1
		for c, value := range t.Row(row) {
			if tuple[c] != value {
				continue next
			}
		}
		return row, i
	}
}

func hashTuple(tuple []int32) uint64 {
	hash := uint64(0x243f6a8885a308d3)
	for _, value := range tuple {
		high, low := bits.Mul64(hash^uint64(uint32(value)), 0x9e3779b97f4a7c15)
		hash = high ^ low
	}
	return hash
}

// Union returns the tuples that are in either table. It may return one of them.
func Union(a, b *Table) *Table {
	if b.Len() == 0 {
		return a
	}
	if a.Len() == 0 {
		return b
	}
	both := NewTable(a.arity)
	for _, t := range []*Table{a, b} {
		for row := range t.Len() {
			both.Add(t.Row(row))
		}
	}
	return both
}

// Project returns the distinct tuples that the given columns take.
func (t *Table) Project(columns []int) *Table {
	projected := NewTable(len(columns))
	tuple := make([]int32, len(columns))
	for row := range t.rows {
		projected.Add(Pick(tuple, t.Row(row), columns))
	}
	return projected
}

// Pick copies the given columns of a tuple into dst, and returns it.
func Pick(dst, tuple []int32, columns []int) []int32 {
	dst = dst[:len(columns)]
	for i, column := range columns {
		dst[i] = tuple[column]
	}
	return dst
}

// Place is the inverse of Pick: it copies values into the given columns of a tuple.
func Place(tuple, values []int32, columns []int) {
	for i, column := range columns {
		tuple[column] = values[i]
	}
}
