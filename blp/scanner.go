package blp

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/athanor/athanor/logic"
)

// Limits on input. Each is far above real use, and stops a damaged file before it
// exhausts memory or the stack.
const (
	// maxFileBytes bounds a .blp file, which is read whole. It holds some ten
	// million facts.
	maxFileBytes = 256 << 20
	// maxTokens bounds a statement. The grammar needs about a kilobyte for each.
	maxTokens = 500_000
	// maxNesting bounds the depth of a term, which every later stage recurses on.
	maxNesting = 1000
	// maxTableCells bounds the table of one clause, which wildcards can make far
	// larger than its text.
	maxTableCells = 1 << 20
	// maxLiterals bounds a body, whose order is planned in quadratic time.
	maxLiterals = 200
)

type token = lexer.Token

const (
	nameToken lexer.TokenType = iota + 1
	numberToken
	stringToken
	signToken
	strayToken
)

// scanner splits a text into statements. Its tokens have no column.
type scanner struct {
	file, text string
	offset     int
	line       int
	tokens     []token
}

func isNameRune(r rune) bool {
	if r < utf8.RuneSelf {
		return r == '_' || r|0x20 >= 'a' && r|0x20 <= 'z' || isDigit(byte(r))
	}
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func startsVariable(name string) bool {
	r, _ := utf8.DecodeRuneInString(name)
	return r == '_' || unicode.IsUpper(r)
}

// skipSpace passes over white space and comments.
func (s *scanner) skipSpace() {
	for s.offset < len(s.text) {
		rest := s.text[s.offset:]
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case r == '%' || strings.HasPrefix(rest, "//"):
			size = lineLength(rest)
		case r == '\n' || r == '\r' && !strings.HasPrefix(rest, "\r\n"):
			s.line++
		case !unicode.IsSpace(r) && r != '\ufeff': // cat leaves a byte-order mark between files
			return
		}
		s.offset += size
	}
}

func lineLength(text string) int {
	if end := strings.IndexAny(text, "\r\n"); end >= 0 {
		return end
	}
	return len(text)
}

func digitsEnd(text string, from int) int {
	for from < len(text) && isDigit(text[from]) {
		from++
	}
	return from
}

// numberLength returns the length of the number that starts a text, or 0.
func numberLength(text string) int {
	start := len(text) - len(strings.TrimPrefix(text, "-"))
	end := digitsEnd(text, start)
	if end == start {
		return 0
	}
	for _, marks := range [][]string{{"."}, {"e", "e-", "e+", "E", "E-", "E+"}} {
		for _, mark := range marks {
			if from := end + len(mark); strings.HasPrefix(text[end:], mark) && digitsEnd(text, from) > from {
				end = digitsEnd(text, from)
				break
			}
		}
	}
	return end
}

// nextToken measures the token that starts a text. After an operand, a minus
// sign subtracts and so is no part of a number.
func nextToken(text string, afterOperand bool) (kind lexer.TokenType, length int) {
	r, size := utf8.DecodeRuneInString(text)
	switch {
	case isDigit(text[0]) || r == '-' && !afterOperand && numberLength(text) > 0:
		return numberToken, numberLength(text)
	case isNameRune(r):
		if end := strings.IndexFunc(text, func(r rune) bool { return !isNameRune(r) }); end >= 0 {
			return nameToken, end
		}
		return nameToken, len(text)
	case r == '"':
		for i := 1; i < len(text) && text[i] != '\n' && text[i] != '\r'; i++ {
			if text[i] == '"' {
				return stringToken, i + 1
			}
			if strings.HasPrefix(text[i:], `\"`) || strings.HasPrefix(text[i:], `\\`) {
				i++
			}
		}
		return strayToken, lineLength(text)
	case strings.HasPrefix(text, ":-") && numberLength(text[1:]) == 0, strings.HasPrefix(text, "?-"), strings.HasPrefix(text, "!="):
		return signToken, 2
	case strings.ContainsRune("()[]{},;:.|~=+-*", r):
		return signToken, 1
	}
	return strayToken, size
}

// statement returns the tokens up to the next period, in a reused slice. It
// returns none at the end of the text.
func (s *scanner) statement() ([]token, error) {
	s.tokens = s.tokens[:0]
	var mistake error
	afterOperand, depth := false, 0
	for s.skipSpace(); s.offset < len(s.text); s.skipSpace() {
		kind, length := nextToken(s.text[s.offset:], afterOperand)
		t := token{Type: kind, Value: s.text[s.offset : s.offset+length], Pos: lexer.Position{Offset: s.offset, Line: s.line}}
		s.offset += length
		afterOperand = kind != signToken || t.Value == ")"
		switch t.Value {
		case "(":
			depth++
		case ")":
			depth = max(0, depth-1)
		}
		switch {
		case mistake != nil:
		case kind == strayToken || kind == stringToken && !utf8.ValidString(t.Value):
			mistake = s.stray(t)
		case depth > maxNesting:
			mistake = s.errorf(t, "the term is nested deeper than the limit of %d levels", maxNesting)
		case len(s.tokens) == maxTokens:
			s.offset = len(s.text)
			return nil, s.errorf(s.tokens[0], "the statement is longer than the limit of %d tokens", maxTokens)
		default:
			s.tokens = append(s.tokens, t)
		}
		if t.Value == "." {
			break
		}
	}
	return s.tokens, mistake
}

func (s *scanner) stray(t token) error {
	switch {
	case !utf8.ValidString(t.Value) || t.Value == "\x00":
		return s.errorf(t, "the text is not UTF-8; save the file in that encoding")
	case t.Value[0] == '"':
		return s.errorf(t, "the quoted name that starts here is not closed on its line")
	case strings.ContainsAny(t.Value, "'‘’“”"):
		return s.errorf(t, `unexpected character %s; names are quoted with "`, t.Value)
	}
	return s.errorf(t, "unexpected character %q", t.Value)
}

// place returns a token's line.
func (s *scanner) place(t token) logic.Pos { return logic.Pos{File: s.file, Line: t.Pos.Line} }

// maxShownBytes is the longest source line that an error repeats.
const maxShownBytes = 2000

func (s *scanner) errorf(at token, format string, args ...any) error {
	start := strings.LastIndexAny(s.text[:at.Pos.Offset], "\r\n") + 1
	pos := s.place(at)
	pos.Column = utf8.RuneCountInString(s.text[start:at.Pos.Offset]) + 1
	err := logic.Errorf(pos, format, args...)
	if length := lineLength(s.text[start:]); length <= maxShownBytes {
		err.Source = s.text[start : start+length]
	}
	return err
}
