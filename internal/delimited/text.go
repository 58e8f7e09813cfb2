package delimited

import (
	"errors"
	"io"
	"strings"
	"unsafe"

	"github.com/athanor/athanor/internal/lines"
)

// text yields lines, and can go back to the start of the current row.
type text struct {
	// source is nil once it has ended.
	source *lines.Reader
	err    error
	// borrows lets held be the source's own buffer.
	borrows bool
	// held has whole lines, which end in a line feed.
	held         string
	rowStart, at int
	// line is the number of the line that starts at at.
	line int
}

// preview returns a copy that ends with what is held.
func (t *text) preview() *text { return &text{held: t.held, at: t.at, rowStart: t.at, line: t.line} }

// readMore drops the rows that are done, and at least doubles the rest, so that
// a long row is copied only a few times. It reports whether there was more.
func (t *text) readMore() bool {
	rest := strings.Clone(t.held[t.rowStart:])
	t.at, t.rowStart = t.at-t.rowStart, 0
	if rest == "" && t.borrows {
		chunk := t.nextChunk()
		t.held = tidy(unsafe.String(unsafe.SliceData(chunk), len(chunk)))
		return t.held != ""
	}
	parts, added := []string{rest}, 0
	for t.source != nil && added <= len(rest) {
		chunk := tidy(string(t.nextChunk()))
		parts, added = append(parts, chunk), added+len(chunk)
	}
	t.held = strings.Join(parts, "")
	return added > 0
}

// nextChunk returns nil at the end, and overwrites the chunk before.
func (t *text) nextChunk() []byte {
	if t.source == nil {
		return nil
	}
	chunk, err := t.source.Next()
	if err != nil {
		t.source = nil
	}
	if !errors.Is(err, io.EOF) {
		t.err = err
	}
	return chunk
}

// tidy ends every line with a line feed, and removes the byte-order marks that
// joining files has left at the starts of lines.
func tidy(chunk string) string {
	if hasLoneReturn(chunk) {
		chunk = strings.ReplaceAll(strings.ReplaceAll(chunk, "\r\n", "\n"), "\r", "\n")
	}
	const mark = "\ufeff"
	if strings.Contains(chunk, mark) {
		chunk = strings.ReplaceAll(strings.TrimPrefix(chunk, mark), "\n"+mark, "\n")
	}
	if chunk != "" && !strings.HasSuffix(chunk, "\n") {
		chunk += "\n"
	}
	return chunk
}

func hasLoneReturn(chunk string) bool {
	for {
		at := strings.IndexByte(chunk, '\r')
		if at < 0 {
			return false
		}
		chunk = chunk[at+1:]
		if !strings.HasPrefix(chunk, "\n") {
			return true
		}
	}
}

func (t *text) hasLine() bool { return t.at < len(t.held) || t.readMore() }

// nextLine returns a line with its end. hasLine must be true.
func (t *text) nextLine() string {
	start := t.at
	t.at += strings.IndexByte(t.held[start:], '\n') + 1
	t.line++
	return t.held[start:t.at]
}

// row returns the lines that were taken since the row's start, without the last line end.
func (t *text) row() string { return strings.TrimSuffix(t.held[t.rowStart:t.at-1], "\r") }
