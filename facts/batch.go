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
	domain *Domain
	name   string
	check  uint32
}

// Reset empties the batch.
func (b *NameBatch) Reset() { b.names = b.names[:0] }

// Queue appends a constant, whose name must stay valid until Add.
func (b *NameBatch) Queue(d *Domain, name string) {
	b.names = append(b.names, queuedName{d, name, hashName(name)})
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
		if q := &b.names[i]; len(q.domain.text) > 0 {
			touched += uint64(q.domain.text[q.domain.slots[q.check&uint32(len(q.domain.slots)-1)].span>>lengthBits])
		}
	}
	b.touched, b.ids = touched, b.ids[:0]
	for i := range b.names {
		q := &b.names[i]
		b.ids = append(b.ids, q.domain.add(q.name, q.check))
	}
	return b.ids
}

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
