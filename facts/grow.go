package facts

import (
	"runtime/debug"
	"unsafe"

	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
)

const (
	// hugeTable is the number of slots from which the outgrown arrays are worth
	// returning at once. They fit no later request, and would add half to the peak.
	hugeTable = 1 << 23
	// rowsPerCore take far longer to move than another core does to wake.
	rowsPerCore = 1 << 15
)

// cores returns how many should share a pass over the rows.
func (t *Table) cores() int { return parallel.Workers(t.rows / rowsPerCore) }

// share returns the bounds of one of some equal parts of n things.
func share(n, part, parts int) (from, to int) { return n * part / parts, n * (part + 1) / parts }

// grow doubles the slots. Whoever fills the table waits for that, so all cores help.
func (t *Table) grow() {
	t.slots = make([]uint32, max(8, 2*len(t.slots)))
	// Growing the cells in step spares append's many smaller copies.
	old := t.cells
	t.cells = make([]int32, len(old), len(t.slots)/4*3*t.arity)
	if t.rows < 2*rowsPerCore {
		copy(t.cells, old)
		t.fillSlots(0, len(t.slots))
		return
	}
	parts := t.cores()
	parallel.Each(parts, func(_, part int) {
		from, to := share(len(old), part, parts)
		copy(t.cells[from:to], old[from:to])
	})
	if len(t.slots) >= hugeTable {
		debug.FreeOSMemory()
	}
	spilled := make([][]placedRow, parts)
	parallel.Each(parts, func(_, part int) { spilled[part] = t.fillSlots(share(len(t.slots), part, parts)) })
	for _, rows := range spilled {
		for _, row := range rows {
			t.place(row, -1)
		}
	}
}

// placedRow is a row's entry, and the slot at which the search for it starts.
type placedRow struct{ home, entry uint32 }

// fillSlots enters the rows whose homes are in a range of slots, and returns those that run past its end.
func (t *Table) fillSlots(from, to int) (spilled []placedRow) {
	clear(t.slots[from:to]) // fresh pages that are read before they are written fault twice
	mask, end := uint32(len(t.slots)-1), to
	if to-from == len(t.slots) {
		end = -1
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
