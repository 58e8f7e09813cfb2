package hdt

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/athanor/athanor/graph/hdt/internal/checksum"
)

// maxControlBytes bounds the search for the end of a control block's text. Real
// ones hold under 200 bytes.
const maxControlBytes = 1 << 16

// cursor walks through a file's structure. After the first error it stays put
// and yields zeros, so callers check once, at the end.
type cursor struct {
	data []byte
	at   int
	part string // what is being read, for messages
	err  error
	// checks verify the bulk data, and are left for later to run on all cores.
	checks []func() error
	// trusting skips checksums, so that a fuzzer can get past them.
	trusting bool
}

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *cursor) corrupt(cause string) { c.fail(corruption(c.part, cause)) }

func (c *cursor) unsupported(what, name string) {
	name = strings.TrimSuffix(strings.TrimPrefix(name, namespace), ">")
	c.fail(fmt.Errorf("the HDT %s %q is not supported; write the file again with the default options of rdf2hdt", what, name))
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.data)-c.at) {
		c.fail(fmt.Errorf("the HDT file is truncated: it ends in %s", c.part))
	}
	if c.err != nil {
		return nil
	}
	c.at += int(n)
	return c.data[c.at-int(n) : c.at]
}

func (c *cursor) byte() byte {
	if b := c.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (c *cursor) number() uint64 {
	value, size := vbyte(c.data[c.at:])
	if size == 0 {
		c.take(maxVByte)
		c.corrupt("a number has no end")
	}
	if c.take(uint64(size)) == nil {
		return 0
	}
	return value
}

// maxVByte keeps a number below 2⁵⁶, so that counting its bits cannot overflow.
const maxVByte = 8

// vbyte decodes seven bits a byte, low group first, up to a byte whose top bit
// is set. The size is 0 if there is no such byte.
func vbyte(data []byte) (value uint64, size int) {
	for i := 0; i < len(data) && i < maxVByte; i++ {
		value |= uint64(data[i]&0x7f) << (7 * i)
		if data[i] >= 0x80 {
			return value, i + 1
		}
	}
	return 0, 0
}

func (c *cursor) text() string {
	rest := c.data[c.at:]
	end := bytes.IndexByte(rest[:min(len(rest), maxControlBytes)], 0)
	if end < 0 {
		c.take(maxControlBytes + 1)
		c.corrupt("a name has no end")
	}
	return strings.TrimSuffix(string(c.take(uint64(end+1))), "\x00")
}

// verify checks what was read since start against the checksum that follows.
func (c *cursor) verify(start int, sum func([]byte) []byte) {
	want := sum(c.data[start:c.at])
	if !bytes.Equal(c.take(uint64(len(want))), want) && !c.trusting {
		c.corrupt("a checksum does not match")
	}
}

// bulk takes n bytes and their checksum.
func (c *cursor) bulk(n uint64) []byte {
	data, sum, part := c.take(n), c.take(4), c.part
	if !c.trusting {
		c.checks = append(c.checks, func() error {
			if !bytes.Equal(checksum.CRC32(data), sum) {
				return corruption(part, "a checksum does not match")
			}
			return nil
		})
	}
	return data
}

// preamble reads the byte that gives a structure's type, and returns its place.
func (c *cursor) preamble(what string, want byte) (start int) {
	start = c.at
	if got := c.byte(); got != want {
		c.fail(fmt.Errorf("the HDT file is corrupt or not supported: %s has a %s of type %d", c.part, what, got))
	}
	return start
}

type control struct {
	format     string
	properties map[string]string
}

func (c *cursor) control(kind byte, part string) control {
	c.part = part
	start := c.at
	if string(c.take(uint64(len(Magic)))) != Magic || c.byte() != kind {
		c.corrupt("its control block is missing")
	}
	block := control{format: c.text(), properties: map[string]string{}}
	for pair := range strings.SplitSeq(c.text(), ";") {
		key, value, _ := strings.Cut(pair, "=")
		block.properties[key] = value
	}
	c.verify(start, checksum.CRC16)
	return block
}
