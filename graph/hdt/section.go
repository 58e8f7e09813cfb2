package hdt

import (
	"bytes"
	"sort"

	"github.com/athanor/athanor/graph/hdt/internal/checksum"
)

// section is a sorted list of strings in front-coded blocks. A block's first
// string is whole; each other says how many bytes it shares with the one before.
type section struct {
	count, blockSize uint64
	offsets          sequence
	text             []byte
	// datatype is what a dictionaryMult leaves off this section's literals.
	datatype string

	// The check of the section fills these in. Strings count from 0.
	literals         []span
	namesStrings     bool // some literal names the datatype xsd:string
	hasBareDatatypes bool // some literal names its datatype without brackets
}

// span holds the numbers from to to-1.
type span struct{ from, to uint64 }

func (c *cursor) section() *section {
	start := c.preamble("section", 2)
	count, size, blockSize := c.number(), c.number(), c.number()
	c.verify(start, checksum.CRC8)
	s := &section{count: count, blockSize: blockSize, offsets: c.sequence()}
	s.text = c.bulk(size)
	if count > 0 && (count > size || blockSize == 0 || s.offsets.count < s.blocks()) {
		c.corrupt("a section's sizes disagree")
	}
	return s
}

func (s *section) blocks() uint64 {
	if s.count == 0 {
		return 0
	}
	return (s.count + s.blockSize - 1) / s.blockSize
}

// decoder steps through the strings of a section.
type decoder struct {
	rest    []byte
	current []byte
}

// next decodes one string, and reports whether it was well formed.
func (d *decoder) next(startsBlock bool) bool {
	var shared uint64
	if !startsBlock {
		var size int
		shared, size = vbyte(d.rest)
		if size == 0 || shared > uint64(len(d.current)) {
			return false
		}
		d.rest = d.rest[size:]
	}
	end := bytes.IndexByte(d.rest, 0)
	if end < 0 {
		return false
	}
	d.current = append(d.current[:shared], d.rest[:end]...)
	d.rest = d.rest[end+1:]
	return true
}

// each visits all strings, and reports whether they were well formed.
func (s *section) each(visit func(i uint64, stored []byte)) bool {
	d := decoder{rest: s.text}
	for block := range s.blocks() {
		if s.offsets.at(block) != uint64(len(s.text)-len(d.rest)) {
			return false
		}
		first := block * s.blockSize
		for i := first; i < min(s.count, first+s.blockSize); i++ {
			if !d.next(i == first) {
				return false
			}
			visit(i, d.current)
		}
	}
	return true
}

// at returns string i, built in buffer if it fits.
func (s *section) at(i uint64, buffer []byte) []byte {
	d := decoder{rest: s.text[s.offsets.at(i/s.blockSize):], current: buffer}
	for step := range i%s.blockSize + 1 {
		d.next(step == 0)
	}
	return d.current
}

func (s *section) find(stored []byte) (i uint64, found bool) {
	after := uint64(sort.Search(int(s.blocks()), func(block int) bool {
		rest := s.text[s.offsets.at(uint64(block)):]
		return bytes.Compare(rest[:bytes.IndexByte(rest, 0)], stored) > 0
	}))
	if after == 0 {
		return 0, false
	}
	first := (after - 1) * s.blockSize
	d := decoder{rest: s.text[s.offsets.at(after-1):]}
	for i := first; i < min(s.count, first+s.blockSize); i++ {
		d.next(i == first)
		if bytes.Equal(d.current, stored) {
			return i, true
		}
	}
	return 0, false
}
