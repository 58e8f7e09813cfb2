package facts

import (
	"runtime/debug"
	"slices"
	"unsafe"

	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
)

// hugeTable is the number of slots from which the outgrown arrays are worth
// returning at once. They fit no later request, and would add half to the peak.
const hugeTable = 1 << 23

// maxFillers each hash every row, so more would save little.
const maxFillers = 8

// grow doubles the slots. Whoever fills the table waits for that, so all cores help.
func (t *Table) grow() {
	t.slots = make([]uint32, max(8, 2*len(t.slots)))
	// Growing the cells in step spares append's many smaller copies.
	t.cells = parallel.Grown(t.cells, len(t.slots)/4*3*t.arity)
	if len(t.slots) >= hugeTable {
		debug.FreeOSMemory()
	}
	parts := min(parallel.Parts(t.rows), maxFillers)
	if parts == 1 {
		t.fillSlots(0, len(t.slots))
		return
	}
	spilled := make([][]placedRow, parts)
	parallel.Split(len(t.slots), parts, func(part, from, to int) { spilled[part] = t.fillSlots(from, to) })
	for _, row := range slices.Concat(spilled...) {
		t.place(row, noEnd)
	}
}

// noEnd lets a search wrap around.
const noEnd = -1

// placedRow is a row's entry, and the slot at which the search for it starts.
type placedRow struct{ home, entry uint32 }

// fillSlots enters the rows whose homes are in a range of slots, and returns those that run past its end.
func (t *Table) fillSlots(from, to int) (spilled []placedRow) {
	clear(t.slots[from:to]) // fresh pages that are read before they are written fault twice
	mask, end := uint32(len(t.slots)-1), to
	if to-from == len(t.slots) {
		end = noEnd
	}
	var block [256]placedRow
	for row := 0; row < t.rows; {
		own := 0
		for ; row < t.rows && own < len(block); row++ {
			hash := hashTuple(t.Row(row))
			block[own] = placedRow{uint32(hash) & mask, uint32(hash>>32)&^mask | uint32(row+1)}
			if uint32(hash)&mask-uint32(from) < uint32(to-from) {
				own++
			}
		}
		for i := -Lookahead; i < own; i++ {
			if ahead := i + Lookahead; ahead < own && len(t.slots) > cachedSlots {
				memory.Prefetch(unsafe.Pointer(&t.slots[block[ahead].home]))
			}
			if i >= 0 && !t.place(block[i], end) {
				spilled = append(spilled, block[i])
			}
		}
	}
	return spilled
}

// place puts a row in the first free slot from its home, unless the search reaches an end.
func (t *Table) place(row placedRow, end int) bool {
	for i := int(row.home); i != end; i++ {
		if slot := &t.slots[i&(len(t.slots)-1)]; *slot == 0 {
			*slot = row.entry
			return true
		}
	}
	return false
}
