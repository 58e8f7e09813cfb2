package rdf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/athanor/athanor/graph/term"
	"github.com/athanor/athanor/internal/lines"
)

// scanner reads tokens. A method that reads a term appends it to the stack.
type scanner struct {
	lines *lines.Reader
	text  []byte // whole lines, so only space and long strings run past its end
	at    int
	// failure is why the text ended early, if it did.
	failure error

	stack    []byte
	base     string
	prefixes map[string]string
}

// refill moves on to the next lines, and reports whether there are any.
func (s *scanner) refill() bool {
	if s.failure != nil {
		return false
	}
	text, err := s.lines.Next()
	if err == nil {
		s.text, s.at = text, 0
	} else if !errors.Is(err, io.EOF) {
		s.failure, s.text, s.at = err, nil, 0
	}
	return err == nil
}

// peek returns the next byte, or 0 at the end.
func (s *scanner) peek() byte { return s.ahead(0) }

func (s *scanner) ahead(n int) byte {
	if s.at+n < len(s.text) {
		return s.text[s.at+n]
	}
	return 0
}

func (s *scanner) accept(b byte) bool {
	if s.peek() != b {
		return false
	}
	s.at++
	return true
}

func isLineEnd(b byte) bool { return b == '\n' || b == '\r' }
func isDigit(b byte) bool   { return b-'0' <= 9 }
func isLetter(b byte) bool  { return b|0x20-'a' < 26 }

func (s *scanner) skipBlanks() {
	for s.peek() == ' ' || s.peek() == '\t' {
		s.at++
	}
}

func (s *scanner) skipLine() {
	for s.at < len(s.text) && !isLineEnd(s.text[s.at]) {
		s.at++
	}
}

// byteOrderMark stands inside files that were joined.
const byteOrderMark = "\ufeff"

// skip passes white space and comments, and returns the next byte.
func (s *scanner) skip() byte {
	for {
		switch next := s.peek(); {
		case s.at == len(s.text):
			if !s.refill() {
				return 0
			}
		case next == ' ' || next == '\t' || isLineEnd(next):
			s.at++
		case next == '#':
			s.skipLine()
		case next == byteOrderMark[0] && bytes.HasPrefix(s.text[s.at:], []byte(byteOrderMark)):
			s.at += len(byteOrderMark)
		default:
			return next
		}
	}
}

func (s *scanner) errorf(at int, format string, args ...any) error {
	if s.failure != nil {
		return s.failure
	}
	return s.lines.Errorf(at, format, args...)
}

func (s *scanner) expected(what string) error {
	next, _ := utf8.DecodeRune(s.text[s.at:])
	switch {
	case s.at == len(s.text):
		return s.errorf(len(bytes.TrimRight(s.text, " \t\r\n")), "expected %s, but the file ends", what)
	case isLineEnd(s.peek()):
		return s.errorf(s.at, "expected %s, but the line ends", what)
	}
	return s.errorf(s.at, "expected %s, found %q", what, next)
}

// copyPlain copies bytes to the stack, up to one that is at most floor or is a,
// b or c. It tests eight at a time: subtracting from a byte that is too small
// sets its top bit, and the first such bit is never a stray borrow.
func (s *scanner) copyPlain(floor, a, b, c byte) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	floors, as, bs, cs := ones*uint64(floor+1), ones*uint64(a), ones*uint64(b), ones*uint64(c)
	text, n := s.text[s.at:], 0
	for ; n+8 <= len(text); n += 8 {
		word := binary.LittleEndian.Uint64(text[n:])
		if stops := ((word - floors) | ((word ^ as) - ones) | ((word ^ bs) - ones) | ((word ^ cs) - ones)) &^ word & tops; stops != 0 {
			n += bits.TrailingZeros64(stops) / 8
			break
		}
	}
	for n < len(text) && text[n] > floor && text[n] != a && text[n] != b && text[n] != c {
		n++
	}
	s.stack = append(s.stack, text[:n]...)
	s.at += n
}

// iri reads <…>.
func (s *scanner) iri() error {
	open, from := s.at, len(s.stack)
	s.at++
	if s.peek() == '<' {
		return s.errorf(open, "quoted triples (RDF-star) are not supported")
	}
	for {
		s.copyPlain(' ', '>', '<', '\\')
		switch next := s.peek(); {
		case next == '>':
			s.at++
			if s.base != "" && !hasScheme(s.stack[from:]) {
				s.stack = append(s.stack[:from], resolve(s.base, string(s.stack[from:]))...)
			}
			if from < len(s.stack) && s.stack[from] == '"' || bytes.HasPrefix(s.stack[from:], []byte("_:")) {
				return s.errorf(open, `an IRI cannot start with " or _:`)
			}
			return nil
		case next == '\\' && s.ahead(1)|0x20 == 'u':
			if err := s.escape(); err != nil {
				return err
			}
		case next == ' ':
			return s.errorf(s.at, "an IRI cannot hold a space: close it with '>', or write %%20")
		default:
			return s.expected("'>' to close the IRI")
		}
	}
}

// escape reads a backslash and what it introduces.
func (s *scanner) escape() error {
	if i := strings.IndexByte(`tbnrf"'\`, s.ahead(1)); i >= 0 {
		s.stack = append(s.stack, "\t\b\n\r\f\"'\\"[i])
		s.at += 2
		return nil
	}
	start := s.at
	code := s.codePoint()
	if utf16.IsSurrogate(code) { // as Java writes characters above U+FFFF
		code = utf16.DecodeRune(code, s.codePoint())
		if code == unicode.ReplacementChar {
			code = -1
		}
	}
	if !utf8.ValidRune(code) {
		return s.errorf(start, `this escape names no character; a backslash itself is written \\`)
	}
	s.stack = utf8.AppendRune(s.stack, code)
	return nil
}

// codePoint reads \uXXXX or \UXXXXXXXX, or returns -1.
func (s *scanner) codePoint() rune {
	end := s.at + 6
	if s.ahead(1) == 'U' {
		end += 4
	}
	if s.peek() != '\\' || s.ahead(1)|0x20 != 'u' || end > len(s.text) {
		return -1
	}
	code, err := strconv.ParseUint(string(s.text[s.at+2:end]), 16, 31)
	if err != nil {
		return -1
	}
	s.at = end
	return rune(code)
}

// literal reads a string with its language or datatype.
func (s *scanner) literal(turtle bool) error {
	s.stack = append(s.stack, '"')
	if err := s.quoted(turtle); err != nil {
		return err
	}
	s.stack = append(s.stack, '"')
	s.skipBlanks()
	if turtle {
		s.skip()
	}
	switch {
	case s.accept('@'):
		if !isLetter(s.peek()) {
			return s.expected("a language tag")
		}
		s.stack = append(s.stack, '@')
		for next := s.peek(); isLetter(next) || isDigit(next) || next == '-'; next = s.peek() {
			s.stack = append(s.stack, next)
			s.at++
		}
	case s.peek() == '^' && s.ahead(1) == '^':
		s.at += 2
		return s.datatype(turtle)
	}
	return nil
}

func (s *scanner) datatype(turtle bool) error {
	from := len(s.stack)
	s.stack = append(s.stack, "^^<"...)
	var err error
	s.skipBlanks()
	switch {
	case turtle:
		s.skip()
		err = s.name("a datatype")
	case s.peek() == '<':
		err = s.iri()
	default:
		err = s.expected("a datatype, as <IRI>")
	}
	s.stack = append(s.stack, '>')
	if string(s.stack[from:]) == term.StringSuffix {
		s.stack = s.stack[:from]
	}
	return err
}

// quoted reads the text between one or, in Turtle, three quotes.
func (s *scanner) quoted(turtle bool) error {
	quote, from := s.peek(), len(s.stack)
	tripled := func() bool { return s.ahead(1) == quote && s.ahead(2) == quote }
	long := turtle && tripled()
	s.at++
	if long {
		s.at += 2
	}
	var unclosed error // made before the opening quotes go out of sight
	for open := s.at - 1; ; {
		s.copyPlain('\r', quote, quote, '\\')
		switch next := s.peek(); {
		case next == quote && !long:
			s.at++
			return nil
		case next == quote && tripled() && s.ahead(3) != quote:
			s.at += 3
			return nil
		case next == '\\':
			if err := s.escape(); err != nil {
				return err
			}
		case !long && (isLineEnd(next) || s.at == len(s.text)):
			return s.errorf(open, "the string is not closed on its line")
		case s.at == len(s.text):
			if unclosed == nil {
				unclosed = s.errorf(open-2, "the string is not closed, or is longer than the limit of %d MiB", lines.MaxBytes>>20)
			}
			if len(s.stack)-from > lines.MaxBytes || !s.refill() {
				return unclosed
			}
		default:
			s.stack = append(s.stack, next)
			s.at++
		}
	}
}

// nameLength measures the name at the scanner's place. A local name may hold
// colons and escapes too. No name ends in a dot, which closes a statement.
func (s *scanner) nameLength(local bool) (length int) {
	for n := 0; ; {
		switch next := s.ahead(n); {
		case next == '.' && n > 0:
			n++
			continue
		case isLetter(next) || isDigit(next) || next == '_' || next == '-' && n > 0 || local && (next == ':' || next == '%'):
			n++
		case local && next == '\\' && strings.IndexByte(`_~.-!$&'()*+,;=/?#@%`, s.ahead(n+1)) >= 0:
			n += 2
		case next >= utf8.RuneSelf:
			c, size := utf8.DecodeRune(s.text[s.at+n:])
			if unicode.IsSpace(c) {
				return length
			}
			n += size
		default:
			return length
		}
		length = n
	}
}

// blankNode reads _:label.
func (s *scanner) blankNode() error {
	start := s.at
	s.at++
	if !s.accept(':') {
		return s.expected("':' after '_'")
	}
	length := s.nameLength(true)
	if length == 0 {
		return s.expected("a blank node's label")
	}
	s.at += length
	s.stack = append(s.stack, s.text[start:s.at]...)
	return nil
}

// name reads an IRI, in brackets or prefixed.
func (s *scanner) name(what string) error {
	if s.peek() == '<' {
		return s.iri()
	}
	length := s.nameLength(false)
	if s.ahead(length) != ':' || s.peek() == '_' {
		return s.expected(what)
	}
	namespace, declared := s.prefixes[string(s.text[s.at:s.at+length])]
	if !declared {
		return s.errorf(s.at, "the prefix %s: is not declared", s.text[s.at:s.at+length])
	}
	s.at += length + 1
	s.stack = append(s.stack, namespace...)
	length = s.nameLength(true)
	for _, b := range s.text[s.at : s.at+length] {
		if b != '\\' {
			s.stack = append(s.stack, b)
		}
	}
	s.at += length
	return nil
}

// keyword reads a bare word if it comes next, in any case if so asked.
func (s *scanner) keyword(word string, anyCase bool) bool {
	if s.peek()|0x20 != word[0] || s.nameLength(false) != len(word) || s.ahead(len(word)) == ':' {
		return false
	}
	found := string(s.text[s.at : s.at+len(word)])
	if found != word && (!anyCase || !strings.EqualFold(found, word)) {
		return false
	}
	s.at += len(word)
	return true
}

// number reads a bare integer, decimal or double.
func (s *scanner) number() error {
	digits := func(n int) int {
		for isDigit(s.ahead(n)) {
			n++
		}
		return n
	}
	signed := func(n int) int {
		if s.ahead(n) == '+' || s.ahead(n) == '-' {
			n++
		}
		return n
	}
	exponentAt := func(n int) bool { return s.ahead(n)|0x20 == 'e' && isDigit(s.ahead(signed(n+1))) }

	n, datatype := digits(signed(0)), "integer"
	whole := n > signed(0)
	if s.ahead(n) == '.' && (isDigit(s.ahead(n+1)) || whole && exponentAt(n+1)) {
		n, datatype = digits(n+1), "decimal"
	} else if !whole {
		return s.expected("an object")
	}
	if exponentAt(n) {
		n, datatype = digits(signed(n+1)), "double"
	}
	s.typed(string(s.text[s.at:s.at+n]), datatype)
	s.at += n
	return nil
}

func (s *scanner) typed(text, datatype string) {
	for _, part := range [...]string{`"`, text, `"^^<` + term.XSD, datatype, ">"} {
		s.stack = append(s.stack, part...)
	}
}
