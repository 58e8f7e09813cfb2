package parser

import (
	"cmp"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/athanor/athanor/logic"
)

// Learned models say in comments what Alchemy's syntax cannot, since scripts expect a
// formula on every other line. These start the ones that are read back.
const (
	// ClosedWorldComment lists the predicates that were evidence.
	ClosedWorldComment = "//closed-world:"
	// RealValuedComment lists predicates whose facts have numbers.
	RealValuedComment = "//real-valued:"
	// TypeListComment holds a type list.
	TypeListComment = "//type-list:"
	// RuleComment holds one of Tuffy's rules.
	RuleComment = "//evidence-rule:"
	// ConstraintComment holds a probability constraint.
	ConstraintComment = "//probability-constraint:"
)

// Comments is what the comments of a model file say.
type Comments struct {
	ClosedWorld, RealValued []string
	// ByPracmln says that the file has a heading that pracmln or ProbCog writes.
	ByPracmln bool
}

// scanner splits text into statements, and those into tokens.
type scanner struct {
	lines lineReader
	// formulas turns on keywords, operators, type lists and continued lines.
	formulas bool
	// fileDialect holds for every statement but one in a comment, which is on carrierLine.
	fileDialect, carriedDialect Dialect
	carrierLine                 int32
	// questionMarks says that only names with a "?" are variables.
	questionMarks bool

	line    string
	offset  int
	comment *logic.Error // what to say if the open /* is never closed

	comments Comments

	// The statement in hand.
	pending
	tokens []token
}

// pending is what is known of a statement besides its tokens.
type pending struct {
	dialect Dialect
	list    listReader
	mistake *logic.Error
	skipped int // tokens since the mistake
	// arithmetic says that a weight or a real-valued term may be under way.
	arithmetic bool
	// A dialect's marks ahead of the statement.
	fixed, constraint bool
	unique            []string
}

func newScanner(r io.Reader, file string, dialect Dialect) *scanner {
	return &scanner{lines: lineReader{file: file, reader: r}, formulas: true, fileDialect: dialect}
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
		case first == '/' && byteAt(rest, 1) == '/':
			s.offset += s.lineComment(rest)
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

var carriers = map[string]Dialect{TypeListComment: Alchemy, RuleComment: Tuffy, ConstraintComment: Pracmln}

// lineComment notes what a comment says, and returns how much of it is no statement.
func (s *scanner) lineComment(text string) int {
	if !s.formulas {
		return len(text)
	}
	heading := text[:strings.IndexByte(text, ':')+1]
	names := func() []string {
		return strings.FieldsFunc(text[len(heading):], func(r rune) bool { return r == ',' || isBlank(r) })
	}
	switch {
	case carriers[heading] != "" && strings.TrimLeftFunc(s.line[:s.offset], isBlank) == "":
		s.carriedDialect, s.carrierLine = carriers[heading], s.lines.number
		return len(heading)
	case heading == ClosedWorldComment:
		s.comments.ClosedWorld = append(s.comments.ClosedWorld, names()...)
	case heading == RealValuedComment:
		s.comments.RealValued = append(s.comments.RealValued, names()...)
	case text == "// domain declarations", text == "// mutual exclusiveness and exhaustiveness":
		s.comments.ByPracmln = true
	}
	return len(text)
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
	s.tokens, s.pending = s.tokens[:0], pending{dialect: s.fileDialect}
	if s.formulas && s.skip() {
		s.open()
	}
	if !s.skip() {
		return s.stop()
	}
	if s.formulas {
		s.weight()
	}
	end := token{kind: endToken}
	end.at = s.place()
	for more := s.offset < len(s.line); more; more = s.skipInLine() || (s.formulas || s.list.open) && s.skip() && s.continues() {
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

// open reads what a dialect puts ahead of a statement.
func (s *scanner) open() {
	if s.lines.number == s.carrierLine {
		s.dialect = s.carriedDialect
	}
	switch s.dialect {
	case Tuffy:
		s.openTuffy()
	case Pracmln:
		s.openPracmln()
	}
}

// weight reads a weight that is an expression, between two marks.
func (s *scanner) weight() {
	length := weightEnd(s.line[s.offset:])
	if length == 0 {
		return
	}
	line, start := s.line, s.offset
	s.tokens = append(s.tokens, token{kind: amountToken, at: s.place()})
	for s.arithmetic = true; s.offset < start+length; s.offset = skipSpaces(line, s.offset) {
		s.token()
	}
	s.tokens, s.arithmetic = append(s.tokens, token{kind: amountToken, text: line[start : start+length], at: s.place()}), false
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
	var t token
	length := 0
	if !s.dialect.isAlchemy() {
		t, length = s.dialectToken(rest)
	}
	if length == 0 {
		t.kind, length = s.classify(at, rest)
		t.text = rest[:length]
	}
	t.at = at
	s.offset += length
	kind := t.kind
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
		} else if err := s.list.add(s.dialect.constant(t)); err != nil {
			s.fail(err)
		}
	case len(s.tokens) == maxTokens:
		tooLong := s.tokens[0].at.Errorf("the statement is longer than the limit of %d names and symbols", maxTokens)
		s.fail(cmp.Or(checkNesting(s.tokens), tooLong))
		s.giveUp()
	default:
		if kind == '{' && (s.formulas || s.dialect == Pracmln) {
			t.kind, s.list.open = listToken, true
		}
		if last := s.last().kind; kind == '*' && s.formulas && last.endsOperand() && last != numberToken {
			s.arithmetic = true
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
	if s.arithmetic {
		if kind, length := s.arithmeticToken(text); length > 0 {
			return kind, length
		}
	}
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
	opening := len(s.tokens) == 0 || !s.formulas && s.last().kind == ')'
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

// isSubtrahend tells "3-x" from a date such as 2024-01-31, which is a mistake.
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
func startsVariable(text string) bool { return startsName(strings.TrimLeft(text, "+?")) }
