package facts

import (
	"hash/maphash"
	"slices"
	"unsafe"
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

// nameSlot repeats a name's place in the text, so that a lookup costs two cache
// misses instead of three.
type nameSlot struct {
	check uint32
	id    int32 // the constant's number plus one; 0 is a free slot
	span  uint64
}

// lengthBits splits nameSlot.span into an offset (high) and a length (low).
const lengthBits = 28

// MaxNameBytes is the longest constant that a Domain can hold.
const MaxNameBytes = 1<<lengthBits - 1

var nameSeed = maphash.MakeSeed()

// Len returns the number of constants.
func (d *Domain) Len() int { return len(d.ends) }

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
	return d.slot(name, hashName(name)).id - 1
}

// Add returns the number of a constant, adding it if it is new.
func (d *Domain) Add(name string) int32 { return d.add(name, hashName(name)) }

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

func hashName(name string) uint32 { return uint32(maphash.String(nameSeed, name)) }

func (d *Domain) add(name string, check uint32) int32 {
	if 4*len(d.ends) >= 3*len(d.slots) {
		d.grow()
	}
	slot := d.slot(name, check)
	if slot.id == 0 {
		span := uint64(len(d.text))<<lengthBits | uint64(len(name))
		d.text = append(d.text, name...)
		d.ends = append(d.ends, len(d.text))
		*slot = nameSlot{check: check, id: int32(len(d.ends)), span: span}
	}
	return slot.id - 1
}

// AddBytes is Add for a name in a reader's buffer, which it does not retain.
func (d *Domain) AddBytes(name []byte) int32 {
	return d.Add(unsafe.String(unsafe.SliceData(name), len(name)))
}

func (d *Domain) slot(name string, check uint32) *nameSlot {
	mask := uint32(len(d.slots) - 1)
	for i := check & mask; ; i = (i + 1) & mask {
		slot := &d.slots[i]
		if slot.id == 0 {
			return slot
		}
		if slot.check == check {
			start := slot.span >> lengthBits
			if string(d.text[start:start+slot.span&MaxNameBytes]) == name {
				return slot
			}
		}
	}
}

func (d *Domain) grow() {
	old := d.slots
	d.slots = make([]nameSlot, max(8, 2*len(old)))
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
