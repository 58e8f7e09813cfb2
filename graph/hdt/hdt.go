// Package hdt reads the compressed RDF format HDT in place, from bytes that are
// usually a memory map.
//
// It reads what hdt-cpp and hdt-java write: the dictionaries dictionaryFour,
// dictionaryFourPsfc and dictionaryMult, and bitmap triples in any order. Parse
// verifies every checksum, offset and identifier, so no later call can fail.
// Terms are spelled as package term describes.
package hdt

import (
	"context"
	"fmt"
	"strconv"

	"github.com/athanor/athanor/internal/parallel"
)

// Magic is how an HDT file starts.
const Magic = "$HDT"

// The formats that control blocks name.
const (
	namespace     = "<http://purl.org/HDT/hdt#"
	formatFile    = namespace + "HDTv1>"
	formatFour    = namespace + "dictionaryFour>"
	formatPsfc    = namespace + "dictionaryFourPsfc>"
	formatMult    = namespace + "dictionaryMult>"
	formatTriples = namespace + "triplesBitmap>"
)

// The kinds of control block, in file order.
const (
	blockGlobal = iota + 1
	blockHeader
	blockDictionary
	blockTriples
)

// Role is a term's place in a triple. Each role numbers its terms from 1.
type Role int

// The three roles.
const (
	Subject Role = iota
	Predicate
	Object
)

// Triple holds the numbers of three terms, indexed by Role.
type Triple [3]uint64

// File is a verified HDT file. It is safe for concurrent use, and refers to the
// bytes that it was parsed from.
type File struct {
	dictionary
	triples
}

// Parse verifies an HDT file. Other dictionary and triple formats are refused
// by name.
func Parse(ctx context.Context, data []byte) (*File, error) {
	return parse(ctx, &cursor{data: data})
}

func parse(ctx context.Context, c *cursor) (*File, error) {
	if global := c.control(blockGlobal, "the start of the file"); global.format != formatFile {
		c.unsupported("version", global.format)
	}
	header := c.control(blockHeader, "the header")
	length, err := strconv.ParseUint(header.properties["length"], 10, 64)
	if err != nil {
		c.corrupt("it has no length")
	}
	c.take(length)

	f := new(File)
	f.dictionary.read(c)
	f.triples.read(c)
	if c.err != nil {
		return nil, c.err
	}
	// Checksums go first: they name the likelier cause, plain damage.
	checks := append(c.checks, f.dictionary.checks()...) //nolint:gocritic // the cursor is finished
	checks = append(checks, f.triples.checks(&f.dictionary)...)
	if err := parallel.Try(ctx, len(checks), func(_, i int) error { return checks[i]() }); err != nil {
		return nil, err
	}
	return f, nil
}

func corruption(part, cause string) error {
	return fmt.Errorf("the HDT file is corrupt in %s: %s", part, cause)
}
