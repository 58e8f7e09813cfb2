// Package lines reads text in chunks of whole lines, so that a scanner never
// meets half a token.
package lines

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/athanor/athanor/logic"
)

const (
	// MaxBytes is the longest line. The largest real ones, polygons written as
	// literals, hold a few megabytes.
	MaxBytes = 64 << 20
	// chunkBytes fits the processor's second-level cache.
	chunkBytes = 128 << 10
)

// Options adjusts a Reader. The zero value suits most.
type Options struct {
	// MaxBytes is a lower limit on a line than the package's. It is a power of two.
	MaxBytes int
	// EncodingAdvice says what to do about text that is not UTF-8.
	EncodingAdvice string
}

// Limit returns the longest line.
func (o Options) Limit() int { return cmp.Or(o.MaxBytes, MaxBytes) }

// Advice returns EncodingAdvice or its default.
func (o Options) Advice() string { return cmp.Or(o.EncodingAdvice, "save the file as UTF-8") }

// Reader yields chunks of valid UTF-8.
type Reader struct {
	ctx     context.Context
	source  io.Reader
	name    string
	options Options

	buffer []byte
	chunk  []byte // the start of the buffer
	before int    // lines in earlier chunks
	ended  bool
	// isWaiting says that Split has left a chunk for Next.
	isWaiting bool
}

// NewReader returns a reader whose errors name the given file.
func NewReader(ctx context.Context, source io.Reader, name string, options Options) *Reader {
	return &Reader{ctx: ctx, source: source, name: name, options: options, buffer: make([]byte, 0, chunkBytes)}
}

// Next returns the next chunk, which replaces the last, or io.EOF. Only the
// final chunk may lack a line end. After io.EOF, Errorf still refers to it.
func (r *Reader) Next() ([]byte, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	if r.isWaiting {
		r.isWaiting = false
		return r.chunk, nil
	}
	if r.ended {
		return nil, io.EOF
	}
	r.before += countLines(r.chunk)
	r.buffer, r.chunk = r.buffer[:copy(r.buffer, r.buffer[len(r.chunk):])], nil
	for r.chunk == nil {
		if len(r.buffer) == cap(r.buffer) {
			if len(r.buffer) >= r.options.Limit() {
				return nil, logic.Errorf(logic.Pos{File: r.name, Line: r.before + 1}, "the line is longer than the limit of %d MiB", r.options.Limit()>>20)
			}
			r.buffer = append(make([]byte, 0, 2*len(r.buffer)), r.buffer...)
		}
		if err := r.fill(); err != nil {
			return nil, fmt.Errorf("%s: cannot read the file: %w", r.name, err)
		}
		end := bytes.LastIndexByte(r.buffer, '\n') + 1
		if r.ended {
			end = len(r.buffer)
		} else if end == 0 {
			end = bytes.LastIndexByte(r.buffer[:len(r.buffer)-1], '\r') + 1
		}
		if end > 0 || r.ended {
			r.chunk = r.buffer[:end]
		}
	}
	if !utf8.Valid(r.chunk) {
		at := 0
		for c, size := utf8.DecodeRune(r.chunk); c != utf8.RuneError || size > 1; c, size = utf8.DecodeRune(r.chunk[at:]) {
			at += size
		}
		return nil, r.Errorf(at, "this is not UTF-8 text; %s", r.options.Advice())
	}
	return r.chunk, nil
}

// Split makes part a reader of the next chunk alone, which another core can then scan. Its lines
// keep their numbers. The errors are those of Next.
func (r *Reader) Split(part *Reader) error {
	chunk, err := r.Next()
	chunk = append(part.chunk[:0], chunk...)
	*part = Reader{ctx: r.ctx, name: r.name, chunk: chunk, before: r.before, ended: true, isWaiting: true}
	return err
}

// fill is not io.ReadFull, whose io.ErrUnexpectedEOF at the end of a file cannot
// be told from that of a truncated gzip stream.
func (r *Reader) fill() error {
	for len(r.buffer) < cap(r.buffer) && !r.ended {
		n, err := r.source.Read(r.buffer[len(r.buffer):cap(r.buffer)])
		r.buffer = r.buffer[:len(r.buffer)+n]
		r.ended = errors.Is(err, io.EOF)
		if err != nil && !r.ended {
			return err
		}
	}
	return nil
}

// End returns the byte that ends the lines of a text: LF, or CR if it has no LF.
func End(text []byte) byte {
	if bytes.IndexByte(text, '\n') < 0 {
		return '\r'
	}
	return '\n'
}

func countLines(text []byte) int { return bytes.Count(text, []byte{End(text)}) }

// Errorf returns an error at an offset in the current chunk.
func (r *Reader) Errorf(offset int, format string, args ...any) *logic.Error {
	end := []byte{End(r.chunk)}
	start := bytes.LastIndex(r.chunk[:offset], end) + 1
	line, _, _ := bytes.Cut(r.chunk[start:], end)
	err := logic.Errorf(logic.Pos{
		File:   r.name,
		Line:   r.before + bytes.Count(r.chunk[:start], end) + 1,
		Column: utf8.RuneCount(r.chunk[start:offset]) + 1,
	}, format, args...)
	err.Source = string(line)
	return err
}
