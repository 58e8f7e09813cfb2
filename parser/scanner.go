package parser

import (
	"cmp"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/athanor/athanor/logic"
)

// ClosedWorldComment starts the comment in which a learned model lists the
// predicates that were evidence.
const ClosedWorldComment = "//closed-world:"

// TypeListComment starts a comment that holds a type list, and is read as one.
// Learned models use it, since scripts expect a formula on every other line.
const TypeListComment = "//type-list:"

// scanner splits text into statements, and those into tokens.
type scanner struct {
	lines lineReader
	// formulas turns on keywords, operators, type lists and continued lines.
	formulas bool

	line    string
	offset  int
	comment *logic.Error // what to say if the open /* is never closed

	closedWorld []string

	// The statement in hand.
	tokens  []token
	list    listReader
	mistake *logic.Error
	skipped int // tokens since the mistake
}

func (s *scanner) place() Place {
	return Place{file: s.lines.file, source: s.line, line: s.lines.number, offset: int32(s.offset)}
}

func (s *scanner) fail(err *logic.Error) {
	if s.mistake == nil {
		s.mistake = err
	}
}

// skipInLine passes over blanks and comments, and reports whether the line has
// a token left.
func (s *scanner) skipInLine() bool {
	for s.offset < len(s.line) {
		rest := s.line[s.offset:]
		switch first := rest[0]; {
		case s.comment != nil:
			inside, _, closed := strings.Cut(rest, "*/")
			s.offset += len(inside)
			if closed {
				s.offset, s.comment = s.offset+2, nil
			}
		case first == ' ':
			s.offset++
		case first == '/' && s.formulas && strings.HasPrefix(rest, TypeListComment) && strings.TrimLeftFunc(s.line[:s.offset], isBlank) == "":
			s.offset += len(TypeListComment)
		case first == '/' && byteAt(rest, 1) == '/':
			if names, ok := strings.CutPrefix(rest, ClosedWorldComment); ok && s.formulas {
				s.closedWorld = append(s.closedWorld, strings.FieldsFunc(names, func(r rune) bool { return r == ',' || isBlank(r) })...)
			}
			s.offset = len(s.line)
		case first == '/' && byteAt(rest, 1) == '*':
			s.comment = s.place().Errorf("the comment that opens here is never closed")
			s.offset += 2
		default:
			r, size := utf8.DecodeRuneInString(rest)
			if !isBlank(r) {
				return true
			}
			s.offset += size
		}
	}
	return false
}

// skip moves to the next token on any line, and reports whether there is one.
func (s *scanner) skip() bool {
	for !s.skipInLine() {
		s.line, s.offset = "", 0
		if !s.lines.fill() {
			return false
		}
		s.line = s.lines.next()
	}
	return true
}

// stop returns why there is no token left. In the end that is io.EOF.
func (s *scanner) stop() error {
	if unclosed := s.comment; unclosed != nil {
		s.comment = nil
		return unclosed
	}
	return s.lines.stop()
}

// statement fills s.tokens with the next statement and an end token.
func (s *scanner) statement() error {
	s.tokens, s.list, s.mistake, s.skipped = s.tokens[:0], listReader{}, nil, 0
	if !s.skip() {
		return s.stop()
	}
	end := token{kind: endToken}
	for more := true; more; more = s.skipInLine() || s.formulas && s.skip() && s.continues() {
		s.token()
		end.at = s.place()
	}
	if s.list.open {
		s.fail(s.last().at.Errorf("the list that opens here is never closed"))
	}
	s.tokens = append(s.tokens, end)
	if s.mistake != nil {
		return s.mistake
	}
	return nil
}

func (s *scanner) last() token {
	if len(s.tokens) == 0 {
		return token{}
	}
	return s.tokens[len(s.tokens)-1]
}

// continues reports whether the line at hand belongs to the statement before it:
// that one ends with an operator, or this one starts with one.
func (s *scanner) continues() bool {
	switch s.last().kind {
	case infixToken, boundToken, '=', ',', '(', '[', '+', '-', '*':
		return true
	}
	rest := s.line[s.offset:]
	if after, ok := strings.CutPrefix(rest, "v"); ok && !s.list.open {
		operand := strings.TrimLeftFunc(after, isBlank)
		return operand == "" || operand[0] == '!' || len(operand) < len(after) && operand[0] != '='
	}
	return s.list.open || strings.IndexByte("^)],", rest[0]) >= 0 || strings.HasPrefix(rest, "=>") || strings.HasPrefix(rest, "<=>")
}

// token reads one token. After a mistake it keeps going, to find the end of the
// statement.
func (s *scanner) token() {
	at, rest := s.place(), s.line[s.offset:]
	kind, length := s.classify(at, rest)
	s.offset += length
	t := token{kind: kind, text: rest[:length], at: at}
	if s.mistake != nil {
		s.skipped++
	}
	switch {
	case s.skipped > maxTokens:
		s.giveUp()
	case kind == 0:
	case s.list.open:
		if s.mistake != nil {
			s.list.open = kind != '}'
		} else if err := s.list.add(t); err != nil {
			s.fail(err)
		}
	case len(s.tokens) == maxTokens:
		tooLong := s.tokens[0].at.Errorf("the statement is longer than the limit of %d names and symbols", maxTokens)
		s.fail(cmp.Or(checkNesting(s.tokens), tooLong))
		s.giveUp()
	default:
		if kind == '{' && s.formulas {
			t.kind, s.list.open = listToken, true
		}
		s.tokens = append(s.tokens, t)
	}
}

// giveUp drops the rest of a file in which a statement seems never to end.
func (s *scanner) giveUp() {
	s.offset, s.lines.unread, s.lines.err = len(s.line), "", io.EOF
}

// classify returns the kind and length of the token that starts text. The kind
// of a mistake is 0.
func (s *scanner) classify(at Place, text string) (tokenKind, int) {
	first := text[0]
	if start, ok := s.startsNumber(text); ok {
		return s.number(at, text, numberEnd(text, start))
	}
	switch {
	case startsName(text):
		end := nameEnd(text, 0)
		return s.nameKind(text[:end], text[end:]), end
	case first == '"':
		if end := stringEnd(text, 0); end > 0 {
			return stringToken, end
		}
		s.fail(at.Errorf("the string that opens here is not closed on its line"))
		return 0, len(text)
	case strings.HasPrefix(text, "<=>"):
		return infixToken, 3
	case strings.HasPrefix(text, "..."):
		return infixToken, 3
	case strings.HasPrefix(text, "=>"), byteAt(text, 1) == '=' && strings.IndexByte("<>!", first) >= 0:
		return infixToken, 2
	case strings.IndexByte("<>/%", first) >= 0:
		return infixToken, 1
	case first == '^' && s.formulas:
		return infixToken, 1
	case strings.IndexByte("()[]{},;.:!?=+-*^", first) >= 0:
		return tokenKind(first), 1
	case strings.HasPrefix(text, "#include"):
		return includeToken, len("#include")
	}
	if s.mistake == nil {
		s.fail(strayError(at, text))
	}
	_, size := utf8.DecodeRuneInString(text)
	return 0, size
}

// startsNumber returns where the digits of a number start. After an operand, a
// sign is an operator.
func (s *scanner) startsNumber(text string) (int, bool) {
	opening := len(s.tokens) == 0
	start := 0
	switch text[0] {
	case '-':
		afterWeight := len(s.tokens) == 1 && s.tokens[0].kind == numberToken
		if s.formulas && s.last().kind.endsOperand() && !afterWeight {
			return 0, false
		}
		start = 1
	case '+':
		if !opening {
			return 0, false
		}
		start = 1
	}
	digit := start
	if byteAt(text, start) == '.' && opening {
		digit++
	}
	return start, isDigit(byteAt(text, digit))
}

func (s *scanner) number(at Place, text string, end int) (tokenKind, int) {
	// A weight may touch its formula, and "3-x" is a subtraction.
	touches := s.formulas && (len(s.tokens) == 0 || byteAt(text, end) == '-' && !s.list.open && isSubtrahend(text[end+1:]))
	if tail := nameEnd(text, end); tail > end && !touches {
		if s.mistake == nil {
			s.fail(at.Errorf("%s is neither a number nor a name; as a constant, write %s", text[:tail], Quote(text[:tail])))
		}
		return 0, tail
	}
	return numberToken, end
}

// isSubtrahend tells "3-x" from a date such as 2024-01-31, which is a slip.
func isSubtrahend(text string) bool { return !isDigit(byteAt(text, 0)) }

func (s *scanner) nameKind(name, rest string) tokenKind {
	if !s.formulas || s.list.open {
		return nameToken
	}
	last := s.last().kind
	switch {
	case last == quantifierToken, last == ',' && len(s.tokens) > 1 && s.tokens[len(s.tokens)-2].kind == boundToken:
		return boundToken
	case name == "v" && last.endsOperand() && (len(s.tokens) > 1 || last == nameToken):
		return infixToken
	case last == '=' || s.last().text == "!=":
	case isQuantifier(name) && startsVariable(strings.TrimLeftFunc(rest, isBlank)):
		return quantifierToken
	}
	return nameToken
}

// startsVariable tells a quantifier from a constant or predicate of that name.
func startsVariable(text string) bool { return startsName(strings.TrimPrefix(text, "+")) }
