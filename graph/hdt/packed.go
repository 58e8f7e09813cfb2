package hdt

import (
	"encoding/binary"
	"math/bits"

	"github.com/athanor/athanor/graph/hdt/internal/checksum"
)

// load reads eight bytes, with zeros past the end.
func load(data []byte, at uint64) uint64 {
	if at+8 <= uint64(len(data)) {
		return binary.LittleEndian.Uint64(data[at:])
	}
	return loadTail(data, at)
}

func loadTail(data []byte, at uint64) (word uint64) {
	for i := at; i < uint64(len(data)); i++ {
		word |= uint64(data[i]) << (8 * (i - at))
	}
	return word
}

// sequence is a list of numbers of one width, packed low bits first.
type sequence struct {
	data               []byte
	count, width, mask uint64
}

func (c *cursor) sequence() sequence {
	start := c.preamble("sequence", 1)
	s := sequence{width: uint64(c.byte()), count: c.number()}
	c.verify(start, checksum.CRC8)
	if s.width > 64 {
		c.corrupt("a sequence is wider than 64 bits")
	}
	s.mask = 1<<s.width - 1
	s.data = c.bulk((s.width*s.count + 7) / 8)
	return s
}

func (s *sequence) at(i uint64) uint64 {
	bit := i * s.width
	value := load(s.data, bit/8) >> (bit % 8)
	if s.width > 57 {
		value |= loadTail(s.data[:min(uint64(len(s.data)), bit/8+9)], bit/8+8) << (64 - bit%8)
	}
	return value & s.mask
}

// within reports whether entries from to to-1 all lie between 1 and limit.
func (s *sequence) within(from, to, limit uint64) bool {
	for i := from; i < to; i++ {
		if s.at(i)-1 >= limit {
			return false
		}
	}
	return true
}

// listsPerSample trades the memory of a bitmap's index, a quarter of a bit for
// each list, against a scan of a few words to find one.
const listsPerSample = 256

// bitmap cuts a sequence into lists: a set bit closes a list.
type bitmap struct {
	data    []byte
	size    uint64
	lists   uint64
	samples []uint64 // where every listsPerSample-th list starts
}

func (c *cursor) bitmap() bitmap {
	start := c.preamble("bitmap", 1)
	b := bitmap{size: c.number()}
	c.verify(start, checksum.CRC8)
	b.data = c.bulk((b.size + 7) / 8)
	return b
}

func (b *bitmap) closes(i uint64) bool { return b.data[i/8]>>(i%8)&1 != 0 }

// index prepares start for a sequence of the given length, and reports whether
// the bitmap fits it. Writers disagree on the bitmap of an empty sequence.
func (b *bitmap) index(length uint64) bool {
	if b.size < length || length > 0 && !b.closes(length-1) {
		return false
	}
	b.samples = []uint64{0}
	for at := uint64(0); at < length; at += 64 {
		word := load(b.data, at/8) & (1<<min(64, length-at) - 1)
		ones := uint64(bits.OnesCount64(word))
		if next := uint64(len(b.samples)) * listsPerSample; b.lists+ones >= next {
			b.samples = append(b.samples, at+pastOnes(word, next-b.lists))
		}
		b.lists += ones
	}
	return true
}

// start returns the place where a list starts, counting lists from 0.
func (b *bitmap) start(list uint64) uint64 {
	at, skip := b.samples[list/listsPerSample], list%listsPerSample
	if skip == 0 {
		return at
	}
	word := load(b.data, at/64*8) >> (at % 64) << (at % 64)
	for at &^= 63; ; word = load(b.data, at/8) {
		ones := uint64(bits.OnesCount64(word))
		if ones >= skip {
			return at + pastOnes(word, skip)
		}
		skip -= ones
		at += 64
	}
}

// pastOnes returns the place just past the n-th set bit of a word, for n ≥ 1.
func pastOnes(word, n uint64) (place uint64) {
	for half := uint64(32); half > 0; half /= 2 {
		if ones := uint64(bits.OnesCount64(word & (1<<half - 1))); ones < n {
			n -= ones
			word >>= half
			place += half
		}
	}
	return place + 1
}
