package parser

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/athanor/athanor/logic"
)

// constraintPattern matches P(f) = p, and the two forms that hold given the evidence.
const constraintPattern = `^\s*(P|R|SE)\(.*\)\s*=\s*[\d.][\d.e-]*\s*(//.*)?$`

// maxPracmlnBytes bounds a model file, which is held in memory to be read twice.
const maxPracmlnBytes = 256 << 20

// findGrammar tells pracmln's two grammars apart. If a file has a ?variable, every
// other name in it is a constant. It returns a reader of the same text.
func findGrammar(r io.Reader, file string) (same io.Reader, questionMarks bool, err error) {
	text, err := io.ReadAll(io.LimitReader(r, maxPracmlnBytes+1))
	if err != nil {
		return nil, false, logic.Errorf(logic.Pos{File: file}, "cannot read the file: %w", err)
	}
	if len(text) > maxPracmlnBytes {
		return nil, false, logic.Errorf(logic.Pos{File: file}, "the file is longer than the limit of %d MB for this dialect", maxPracmlnBytes>>20)
	}
	s := newScanner(bytes.NewReader(text), file, Pracmln)
	for bytes.IndexByte(text, '?') >= 0 && !questionMarks && s.skip() {
		_ = s.statement() // the second reading reports mistakes
		questionMarks = slices.ContainsFunc(s.tokens, isQuestionVariable)
	}
	return bytes.NewReader(text), questionMarks, nil
}

func isQuestionVariable(t token) bool { return len(t.text) > 1 && t.text[0] == '?' }

// openPracmln notes the statements that are no formulas. It reads the directives,
// which bear on the next formula.
func (s *scanner) openPracmln() {
	for s.skip() {
		rest := s.line[s.offset:]
		word := rest[:wordEnd(rest, 1)]
		list, _, closed := strings.Cut(strings.TrimSpace(rest[len(word):]), "}")
		switch {
		case word == "#fixweight":
			s.fixed, s.offset = true, s.offset+len(word)
		case word == "#group": // it only shifts learned weights by a constant
			s.offset = len(s.line)
		case word == "#unique" && closed:
			s.unique = strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune("{+, \t", r) })
			s.offset += strings.IndexByte(rest, '}') + 1
		default:
			s.constraint = (word == "P" || word == "R" || word == "SE") && matches(constraintPattern, rest)
			s.arithmetic = rest[0] == '$' && strings.HasPrefix(list, "=")
			return
		}
	}
}

func (s *scanner) pracmlnToken(text string) (token, int) {
	if s.last().kind == includeToken && text[0] != '"' {
		name, _, _ := strings.Cut(text, " //")
		return token{kind: stringToken, text: `"` + strings.Trim(name, "<> \t") + `"`}, len(name)
	}
	if end := nameEnd(text, 1); text[0] == '?' && end > 1 {
		return token{kind: s.nameKind(text[:end], text[end:]), text: text[:end]}, end
	}
	end := nameEnd(text, 0)
	if end == 0 || byteAt(text, end) != '|' {
		return token{}, 0
	}
	for byteAt(text, end) == '|' && startsName(text[end+1:]) {
		end = nameEnd(text, end+1)
	}
	if byteAt(text, end) != '(' || len(s.tokens) == 0 {
		return token{}, 0
	}
	return token{kind: nameToken, text: text[:end]}, end // a group of predicates
}

// variableName spells ?x as a variable of Alchemy's.
func variableName(name string) string {
	bare, marked := strings.CutPrefix(name, "?")
	if first, _ := utf8.DecodeRuneInString(bare); marked && (!unicode.IsLower(first) || IsKeyword(bare)) {
		return "_" + bare
	}
	return bare
}

func (s *scanner) respellPracmln() *logic.Error {
	switch {
	case s.tokens[0].kind == includeToken, len(s.tokens) > 2 && s.tokens[2].kind == listToken:
		return nil
	case !s.constraint && isBareAtom(s.tokens) && !slices.ContainsFunc(s.tokens, isQuestionVariable):
		return nil
	}
	return s.respellFormula()
}

func (s *scanner) respellFormula() *logic.Error {
	s.respellNames()
	if err := checkNesting(s.tokens); err != nil {
		return err
	}
	s.tokens = closeScopes(s.tokens)
	return nil
}

func (s *scanner) respellNames() {
	inWeight, inAtom := false, false
	isEquation := func(i int) bool { return i >= 0 && (s.tokens[i].kind == '=' || s.tokens[i].text == "!=") }
	for i := range s.tokens {
		switch t := &s.tokens[i]; {
		case t.kind == amountToken:
			inWeight = !inWeight
		case t.kind == '(' || t.kind == ')':
			inAtom = t.kind == '(' && i > 0 && s.tokens[i-1].kind == nameToken && s.tokens[i-1].text != DomainSize
		case isQuestionVariable(*t):
			t.text = variableName(t.text)
		case !s.questionMarks || inWeight || t.kind != nameToken || t.text[0] == '$' || s.tokens[i+1].kind == '(':
		case inAtom || isEquation(i-1) || isEquation(i+1):
			*t = Pracmln.constant(*t)
		}
	}
}

// closeScopes ends the scope of "EXIST x (F)" at its parenthesis.
func closeScopes(tokens []token) []token {
	closed := make([]token, 0, len(tokens))
	var ends []int
	for i, t := range tokens {
		if t.kind == quantifierToken {
			open := i + 1
			for tokens[open].kind == boundToken || tokens[open].kind == ',' {
				open++
			}
			if tokens[open].kind == '(' && !slices.Contains([]tokenKind{')', ']', '.', endToken}, tokens[closer(tokens, open)+1].kind) {
				closed, ends = append(closed, mark("(", t)), append(ends, closer(tokens, open))
			}
		}
		closed = append(closed, t)
		if last := len(ends) - 1; last >= 0 && ends[last] == i {
			closed, ends = append(closed, mark(")", t)), ends[:last]
		}
	}
	return closed
}

// takeConstraint cuts "P(f) = p" down to f.
func (s *scanner) takeConstraint(into *Statement) *logic.Error {
	end := len(s.tokens) - 1
	if end < 5 || closer(s.tokens, 1) != end-3 {
		return s.tokens[0].at.Errorf("a probability constraint is written as in P(Smokes(x)) = 0.2")
	}
	value := s.tokens[end-1]
	value.text = logic.Unquote(value.text)
	b := builder{}
	into.Kind, into.Weight = PriorConstraint, b.value(value)
	if s.tokens[0].text != "P" {
		into.Kind = PosteriorConstraint
	}
	if b.mistake != nil || into.Weight <= 0 || into.Weight >= 1 {
		return value.at.Errorf("the probability %s is not strictly between 0 and 1; for certainty, write a hard formula", value.text)
	}
	s.tokens = append(s.tokens[2:end-3], s.tokens[end])
	return nil
}
