package facts

import (
	"slices"
	"unsafe"

	"github.com/athanor/athanor/internal/memory"
)

// A lookup in a large domain or table is a cache miss, and one after another they dominate
// reading. So whoever knows the next lookups asks for their memory early.
const (
	// Lookahead is how many lookups take as long as one miss.
	Lookahead = 16
	// cachedSlots stay in the cache anyway.
	cachedSlots = 1 << 12
	// cachedKeys do too, with their rows, even while a join reads other tables.
	cachedKeys = 1 << 16
)

// NameBatch adds many constants to their domains. The zero value is empty.
type NameBatch struct {
	keys    []nameKey
	domains []int32
	ids     []int32
}

// Reset empties the batch.
func (b *NameBatch) Reset() { b.keys, b.domains = b.keys[:0], b.domains[:0] }

// Queue appends a constant for one of the domains that Add is given. It hashes the name, which
// must stay valid until then, and touches no domain.
func (b *NameBatch) Queue(domain int, name string) {
	b.keys, b.domains = append(b.keys, nameKey{}), append(b.domains, int32(domain))
	b.keys[len(b.keys)-1].set(name)
}

// Add adds the constants in order and returns their numbers, in a reused slice.
func (b *NameBatch) Add(domains ...*Domain) []int32 {
	b.ids = slices.Grow(b.ids[:0], len(b.keys))[:len(b.keys)]
	keys, places := b.keys, b.domains
	for i := -2 * Lookahead; i < len(keys); i++ {
		if far := i + 2*Lookahead; far < len(keys) {
			domains[places[far]].prefetchSlot(&keys[far])
		}
		if near := i + Lookahead; near >= 0 && near < len(keys) && keys[near].packed == 0 {
			domains[places[near]].prefetchText(&keys[near])
		}
		if i >= 0 {
			b.ids[i] = domains[places[i]].add(&keys[i])
		}
	}
	return b.ids
}

func (d *Domain) prefetchSlot(key *nameKey) {
	if len(d.slots) > cachedSlots {
		memory.Prefetch(unsafe.Pointer(&d.slots[key.check&uint32(len(d.slots)-1)]))
	}
}

// prefetchText is for the first name that has the hash.
func (d *Domain) prefetchText(key *nameKey) {
	if len(d.slots) <= cachedSlots {
		return
	}
	mask := uint32(len(d.slots) - 1)
	for i := key.check & mask; d.slots[i].id != 0; i = (i + 1) & mask {
		if slot := d.slots[i]; slot.check == key.check && slot.span&packedBit == 0 {
			memory.Prefetch(unsafe.Pointer(&d.text[slot.span>>lengthBits]))
			return
		}
	}
}

// Prefetch speeds up a lookup of the tuple that comes about Lookahead others later.
func (t *Table) Prefetch(tuple []int32) {
	if len(t.slots) > cachedSlots {
		t.prefetch(tuple)
	}
}

// prefetch stands apart so that the test for a small table is inlined.
func (t *Table) prefetch(tuple []int32) {
	memory.Prefetch(unsafe.Pointer(&t.slots[uint32(hashTuple(tuple))&uint32(len(t.slots)-1)]))
}

// IsScattered reports whether an index has one key column, and is too large for the cache.
func (x *Index) IsScattered() bool { return x.keys == nil && len(x.starts) > cachedKeys }

// Prefetch speeds up reading the rows of some keys of a scattered index.
func (x *Index) Prefetch(keys []int32) {
	for _, key := range keys {
		if int(key) < len(x.starts) {
			memory.Prefetch(unsafe.Pointer(&x.starts[key]))
		}
	}
	for _, key := range keys {
		if int(key) < len(x.starts) && int(x.starts[key])*x.Width < len(x.Rest) {
			memory.Prefetch(unsafe.Pointer(&x.Rest[int(x.starts[key])*x.Width]))
		}
	}
}
