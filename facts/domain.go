package facts

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/athanor/athanor/internal/parallel"
)

// Domain numbers the constants of one type from 0, in order of appearance. The
// zero value is empty and ready to use. It is safe for concurrent readers.
//
// Names share one buffer and are found by open addressing, so a million
// constants cost the garbage collector nothing.
type Domain struct {
	text  []byte
	slots []nameSlot
	ends  []int
}

// nameSlot holds a short name itself, and a longer one's place in the text, so
// that a lookup costs one or two cache misses instead of three.
type nameSlot struct {
	check uint32
	id    int32 // the constant's number plus one; 0 is a free slot
	span  uint64
}

const (
	// lengthBits splits nameSlot.span into an offset (high) and a length (low).
	lengthBits = 28
	// packedBit marks a span that instead holds a 1 and then the name's bytes.
	packedBit      = 1 << 63
	maxPackedBytes = 7
)

// nameKey is a name made ready for lookup.
type nameKey struct {
	name   string
	packed uint64 // the span, if the name is short
	check  uint32
}

// set fills a key in place. A copy would have to wait for these narrower stores.
func (k *nameKey) set(name string) {
	k.name = name
	if len(name) > maxPackedBytes {
		k.packed, k.check = 0, uint32(maphash.String(nameSeed, name))
		return
	}
	packed := uint64(1)
	for i := range len(name) {
		packed = packed<<8 | uint64(name[i])
	}
	high, low := bits.Mul64(packed^packedSeed, 0x9e3779b97f4a7c15)
	k.packed, k.check = packed|packedBit, uint32(high^low>>32)
}

// maxNameBytes is the longest constant that a Domain can hold.
const maxNameBytes = 1<<lengthBits - 1

var (
	nameSeed   = maphash.MakeSeed()
	packedSeed = maphash.String(nameSeed, "")
)

// Len returns the number of constants.
func (d *Domain) Len() int { return len(d.ends) }

// Bytes returns the memory that the domain holds.
func (d *Domain) Bytes() int {
	return cap(d.text) + len(d.slots)*int(unsafe.Sizeof(nameSlot{})) + cap(d.ends)*int(unsafe.Sizeof(0))
}

// Name returns constant id as it was written.
func (d *Domain) Name(id int32) string {
	start := 0
	if id > 0 {
		start = d.ends[id-1]
	}
	name := d.text[start:d.ends[id]]
	return unsafe.String(unsafe.SliceData(name), len(name)) // the text is only ever appended to
}

// Names returns all constants in order.
func (d *Domain) Names() []string {
	names := make([]string, d.Len())
	for id := range names {
		names[id] = d.Name(int32(id))
	}
	return names
}

// Find returns the number of a constant, or -1.
func (d *Domain) Find(name string) int32 {
	if len(d.slots) == 0 {
		return -1
	}
	var key nameKey
	key.set(name)
	return d.slot(&key).id - 1
}

// Add returns the number of a constant, adding it if it is new.
func (d *Domain) Add(name string) int32 {
	var key nameKey
	key.set(name)
	return d.add(&key)
}

// AddAll adds the constants of another domain, in their order.
func (d *Domain) AddAll(other *Domain) {
	if d.Len() == 0 {
		*d = Domain{slices.Clone(other.text), slices.Clone(other.slots), slices.Clone(other.ends)}
		return
	}
	for id := range int32(other.Len()) {
		d.Add(other.Name(id))
	}
}

// Includes reports whether every constant of another domain is in this one.
func (d *Domain) Includes(other *Domain) bool {
	if d.StartsWith(other) {
		return true
	}
	for id := range int32(other.Len()) {
		if d.Find(other.Name(id)) < 0 {
			return false
		}
	}
	return true
}

// StartsWith reports whether the first constants are another domain's, in its order.
func (d *Domain) StartsWith(other *Domain) bool {
	return d == other || d.Len() >= other.Len() && bytes.HasPrefix(d.text, other.text) && slices.Equal(d.ends[:other.Len()], other.ends)
}

// With returns the domain itself if it includes another, and otherwise a copy that does.
func (d *Domain) With(other *Domain) *Domain {
	if d.Includes(other) {
		return d
	}
	both := &Domain{}
	both.AddAll(d)
	both.AddAll(other)
	return both
}

func (d *Domain) add(key *nameKey) int32 {
	if 4*len(d.ends) >= 3*len(d.slots) {
		d.grow()
	}
	slot := d.slot(key)
	if slot.id == 0 {
		span := cmp.Or(key.packed, uint64(len(d.text))<<lengthBits|uint64(len(key.name)))
		d.text = append(d.text, key.name...)
		d.ends = append(d.ends, len(d.text))
		*slot = nameSlot{check: key.check, id: int32(len(d.ends)), span: span}
	}
	return slot.id - 1
}

// AddBytes is Add for a name in a reader's buffer, which it does not retain.
func (d *Domain) AddBytes(name []byte) int32 {
	return d.Add(unsafe.String(unsafe.SliceData(name), len(name)))
}

func (d *Domain) slot(key *nameKey) *nameSlot {
	mask := uint32(len(d.slots) - 1)
	for i := key.check & mask; ; i = (i + 1) & mask {
		if slot := &d.slots[i]; slot.id == 0 || slot.check == key.check && d.holds(slot.span, key) {
			return slot
		}
	}
}

func (d *Domain) holds(span uint64, key *nameKey) bool {
	if span&packedBit != 0 {
		return span == key.packed
	}
	start := span >> lengthBits
	return string(d.text[start:start+span&maxNameBytes]) == key.name
}

func (d *Domain) grow() {
	old := d.slots
	d.slots = make([]nameSlot, max(8, 2*len(old)))
	// Growing these in step spares append's many smaller copies.
	d.ends, d.text = parallel.Grown(d.ends, len(d.slots)/4*3), parallel.Grown(d.text, len(d.text)/4*9)
	// Fresh pages that are read before they are written fault twice.
	parallel.Ranges(len(d.slots), func(from, to int) { clear(d.slots[from:to]) })
	mask := uint32(len(d.slots) - 1)
	for _, slot := range old {
		if slot.id == 0 {
			continue
		}
		i := slot.check & mask
		for d.slots[i].id != 0 {
			i = (i + 1) & mask
		}
		d.slots[i] = slot
	}
}
