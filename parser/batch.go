package parser

import (
	"io"
	"slices"
	"strings"
	"unsafe"

	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
)

// Batch is what a run of lines of a database holds. Its strings are valid until it is filled
// again, so that reading makes no garbage. The zero value is empty.
type Batch struct {
	Facts []Fact
	// Mistakes are those of the lines that gave no facts. They stop at the first logic.MaxErrors.
	Mistakes logic.Errors
	// One of pracmln's own lines may follow the facts.
	Heading

	// text holds the lines that are left to the batch's own scanner.
	text    []byte
	scanner factScanner
}

// Heading is a line that only pracmln's databases have. At most one field is set.
type Heading struct {
	TypeList *Statement
	// Separator starts another database.
	Separator *Place
}

// FactReader cuts a database into batches that can be scanned on any core.
type FactReader struct{ scanner *factScanner }

// NewFactReader returns a reader of facts without real values, in Alchemy's syntax.
func NewFactReader(r io.Reader, file string) FactReader { return FactReader{newFactScanner(r, file)} }

// NewFactReader returns a reader of the dialect's facts, which may have real values.
func (d Dialect) NewFactReader(r io.Reader, file string) FactReader {
	s := newFactScanner(r, file)
	s.fileDialect, s.values = d, true
	return FactReader{s}
}

// Next gives a batch the next lines, and Scan must follow. It returns io.EOF at the end of
// the file. After any error the batch is empty.
func (r FactReader) Next(b *Batch) error {
	s := r.scanner
	b.Facts, b.Mistakes, b.Heading = b.Facts[:0], nil, Heading{}
	b.scanner.args, b.scanner.lines.unread = b.scanner.args[:0], ""
	isFresh := s.lines.unread == ""
	s.lines.fill()
	text := s.lines.run()
	if err := s.checkRoom(text); err != nil {
		return err
	}
	// Only a block comment or a type list makes a line depend on those above.
	if text == "" || s.comment != nil || s.fileDialect == Pracmln || strings.Contains(text, "/*") {
		s.lines.recycle = false
		return b.scanWith(s, len(s.lines.unread)-len(text))
	}
	s.lines.recycle = s.lines.recycle || isFresh
	b.text = append(b.text[:0], text...)
	b.scanner.fileDialect, b.scanner.values = s.fileDialect, s.values
	b.scanner.lines = lineReader{file: s.lines.file, unread: unsafe.String(&b.text[0], len(text)), number: s.lines.number, err: io.EOF}
	s.lines.pass(text)
	return nil
}

// bytesPerAtom is the most that a batch and its readers hold for an atom or an argument, with
// the arrays that they outgrow.
const bytesPerAtom = 500

// checkRoom is for a line with very many facts, which are scanned together.
func (s *factScanner) checkRoom(text string) error {
	if len(text) <= 2*fullBufferBytes {
		return nil
	}
	atoms := strings.Count(text, "(") + strings.Count(text, ",")
	return memory.Check(float64(atoms)*bytesPerAtom, "%s: reading so many facts on one line", s.lines.file)
}

// Scan fills the batch from its lines.
func (b *Batch) Scan() {
	if b.scanner.lines.unread != "" {
		_ = b.scanWith(&b.scanner, 0) // lines in memory cannot fail to be read
	}
}

// scanWith goes on until no more than some bytes are unread.
func (b *Batch) scanWith(s *factScanner, left int) error {
	s.batch, s.args, s.heading = b.Facts, b.scanner.args, Heading{}
	err := b.Mistakes.Gather(s.scan())
	for err == nil && len(s.lines.unread) > left && s.heading == (Heading{}) && !b.Mistakes.Full() {
		err = b.Mistakes.Gather(s.scan())
	}
	if err != nil {
		b.Mistakes = nil
		return err
	}
	b.Facts, b.scanner.args, b.Heading = s.batch, s.args, s.heading
	return nil
}

// Each visits the batches one after another, and handles errors as ReadFacts does.
func (r FactReader) Each(visit func(*Batch) error) error {
	var b Batch
	return collect(func() error {
		if err := r.Next(&b); err != nil {
			return err
		}
		b.Scan()
		var more logic.Errors
		if err := more.Gather(visit(&b)); err != nil {
			return err
		}
		return b.MistakesWith(more)
	})
}

// MistakesWith returns the batch's mistakes together with others, in the order of their lines.
func (b *Batch) MistakesWith(others ...logic.Errors) error {
	all := append(slices.Concat(others...), b.Mistakes...)
	slices.SortStableFunc(all, func(a, b *logic.Error) int { return a.Pos.Line - b.Pos.Line })
	return all.Err()
}
