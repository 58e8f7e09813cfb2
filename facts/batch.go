package facts

// A lookup in a large domain or table is a cache miss, and one after another they
// dominate reading. A batch first touches every slot that it will need, in a loop
// so short that the processor has many of the misses in flight at once.

// NameBatch adds many constants to their domains. The zero value is empty.
type NameBatch struct {
	names []queuedName
	ids   []int32
	// touched keeps the compiler from dropping the loads.
	touched uint64
}

type queuedName struct {
	nameKey
	domain *Domain
}

// Reset empties the batch.
func (b *NameBatch) Reset() { b.names = b.names[:0] }

// Queue appends a constant, whose name must stay valid until Add.
func (b *NameBatch) Queue(d *Domain, name string) {
	b.names = append(b.names, queuedName{keyOf(name), d})
}

// Add adds the constants in order and returns their numbers, in a reused slice.
func (b *NameBatch) Add() []int32 {
	touched := b.touched
	for i := range b.names {
		if q := &b.names[i]; len(q.domain.slots) > 0 {
			touched += q.domain.slots[q.check&uint32(len(q.domain.slots)-1)].span
		}
	}
	for i := range b.names {
		if q := &b.names[i]; q.packed == 0 && len(q.domain.slots) > 0 {
			touched += uint64(q.domain.touchText(q.check))
		}
	}
	b.touched, b.ids = touched, b.ids[:0]
	for i := range b.names {
		b.ids = append(b.ids, b.names[i].domain.add(b.names[i].nameKey))
	}
	return b.ids
}

// touchText reads both ends of the first name that has the hash.
func (d *Domain) touchText(check uint32) byte {
	mask := uint32(len(d.slots) - 1)
	for i := check & mask; d.slots[i].id != 0; i = (i + 1) & mask {
		if slot := d.slots[i]; slot.check == check && slot.span&packedBit == 0 {
			start := slot.span >> lengthBits
			return d.text[start] + d.text[start+slot.span&maxNameBytes-1]
		}
	}
	return 0
}

// WarmedTuples is enough for one TupleBatch to overlap their cache misses, and few enough to stay in the cache.
const WarmedTuples = 128

// TupleBatch speeds up the next lookups of some tuples. The zero value is empty.
type TupleBatch struct {
	slots   []*uint32
	touched uint32
}

// Reset empties the batch.
func (b *TupleBatch) Reset() { b.slots = b.slots[:0] }

// Queue appends a tuple that is about to be found in, or added to, a table.
func (b *TupleBatch) Queue(t *Table, tuple []int32) {
	if len(t.slots) > 0 {
		b.slots = append(b.slots, &t.slots[uint32(hashTuple(tuple))&uint32(len(t.slots)-1)])
	}
}

// Warm brings the tuples' slots into the cache.
func (b *TupleBatch) Warm() {
	touched := b.touched
	for _, slot := range b.slots {
		touched += *slot
	}
	b.touched = touched
}
