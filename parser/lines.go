package parser

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/athanor/athanor/logic"
)

const (
	// The buffer starts small, for runs over thousands of tiny files, and stops
	// growing while the facts of its lines, at ten times the size, still fit in cache.
	firstBufferBytes = 4 << 10
	fullBufferBytes  = 32 << 10
	// maxShownBytes is the longest source line that an error repeats.
	maxShownBytes = 2000
)

// Place is a position together with its source line. The zero value is nowhere.
type Place struct {
	file   string
	source string
	line   int32
	offset int32
}

// Pos returns the file, line and column.
func (p Place) Pos() logic.Pos {
	if p.line == 0 {
		return logic.Pos{File: p.file}
	}
	return logic.Pos{File: p.file, Line: int(p.line), Column: utf8.RuneCountInString(p.source[:p.offset]) + 1}
}

// Line returns the source line, or nothing if it is too long to show.
func (p Place) Line() string {
	if len(p.source) > maxShownBytes {
		return ""
	}
	return p.source
}

// Errorf returns an error at the place.
func (p Place) Errorf(format string, args ...any) *logic.Error {
	err := logic.Errorf(p.Pos(), format, args...)
	err.Source = strings.Clone(p.Line())
	return err
}

// lineReader hands out a file's lines, which end in LF, CRLF or CR.
type lineReader struct {
	file   string
	reader io.Reader
	// recycle reuses the buffer, which spoils the strings handed out before.
	recycle bool

	buffer  []byte
	partial []byte // the unfinished line at the end of the buffer
	unread  string // whole lines
	number  int32  // of the last line handed out
	err     error  // why there is nothing beyond unread
}

// fill reports whether there is another line.
func (r *lineReader) fill() bool {
	for r.unread == "" && r.err == nil {
		if len(r.partial) >= maxLineBytes {
			pos := logic.Pos{File: r.file, Line: int(r.number) + 1}
			r.err = logic.Errorf(pos, "the line is longer than the limit of %d MB", maxLineBytes>>20)
			break
		}
		if r.number > maxLines {
			r.err = logic.Errorf(logic.Pos{File: r.file}, "the file has more than the limit of %d lines", maxLines)
			break
		}
		size := max(firstBufferBytes, min(4*len(r.buffer), fullBufferBytes), min(4*len(r.partial), maxLineBytes))
		if !r.recycle || size > len(r.buffer) {
			r.buffer = make([]byte, size)
		}
		end := copy(r.buffer, r.partial)
		for end < len(r.buffer) && r.err == nil {
			var n int
			n, r.err = r.reader.Read(r.buffer[end:])
			end += n
		}
		whole := end
		if !errors.Is(r.err, io.EOF) {
			// A CR in the last byte may be half of a CRLF.
			whole = bytes.LastIndexAny(bytes.TrimSuffix(r.buffer[:end], []byte("\r")), "\r\n") + 1
			if r.err != nil {
				r.err = fmt.Errorf("%s: cannot read the file: %w", r.file, r.err)
			}
		}
		r.unread, r.partial = unsafe.String(unsafe.SliceData(r.buffer), whole), r.buffer[whole:end]
	}
	return r.unread != ""
}

// next returns the next line. It must follow a successful fill.
func (r *lineReader) next() string {
	end := 0
	for end < len(r.unread) && r.unread[end] != '\n' && r.unread[end] != '\r' {
		end++
	}
	return r.take(end)
}

// take returns the next line, given its length.
func (r *lineReader) take(length int) string {
	line, rest := r.unread[:length], r.unread[length:]
	if strings.HasPrefix(rest, "\r\n") {
		rest = rest[1:]
	}
	r.unread = rest[min(1, len(rest)):]
	r.number++
	return line
}

// run returns the next lines that fill a buffer, which are fewer than those unread only if
// a long line has made it grow.
func (r *lineReader) run() string {
	rest := lineReader{unread: r.unread[min(len(r.unread), fullBufferBytes):]}
	rest.next()
	return r.unread[:len(r.unread)-len(rest.unread)]
}

// pass moves on to the end of a run.
func (r *lineReader) pass(run string) {
	r.unread = r.unread[len(run):]
	r.number += int32(strings.Count(run, "\n"))
	for _, after, found := strings.Cut(run, "\r"); found; _, after, found = strings.Cut(after, "\r") {
		if byteAt(after, 0) != '\n' {
			r.number++
		}
	}
}

// stop returns the reason why the lines ended. After the first call it is io.EOF.
func (r *lineReader) stop() error {
	err := r.err
	r.err = io.EOF
	return err
}

// collect calls step until it returns io.EOF. It gathers mistakes in the input,
// and stops at once for any other error.
func collect(step func() error) error {
	var mistakes logic.Errors
	for !mistakes.Full() {
		err := step()
		if errors.Is(err, io.EOF) {
			break
		}
		err = mistakes.Gather(err)
		if err != nil {
			return err
		}
	}
	return mistakes.Err()
}
