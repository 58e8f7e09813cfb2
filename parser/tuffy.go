package parser

import (
	"slices"
	"strings"

	"github.com/athanor/athanor/logic"
)

// tuffyConstant drops needless quotes, since in Tuffy "Ann" is Ann.
func tuffyConstant(quoted string) string {
	if bare := logic.Unquote(quoted); logic.Quote(bare) == bare {
		return bare
	}
	return quoted
}

func unquoteTuffy(batch []Fact) {
	for _, f := range batch {
		for i, arg := range f.Args {
			if arg[0] == '"' {
				f.Args[i] = tuffyConstant(arg)
			}
		}
	}
}

// openTuffy passes over a clause's label, and notes the @ that fixes its weight.
func (s *scanner) openTuffy() {
	for _, label := range []string{"[Label]", "[+Label]", "[Label+]"} {
		if strings.HasPrefix(s.line[s.offset:], label) {
			name := skipSpaces(s.line, s.offset+len(label))
			if end := stringEnd(s.line, name); end > 0 && s.line[name] == '"' {
				s.offset = end
				s.skip()
			}
		}
	}
	if byteAt(s.line, s.offset) == '@' && !strings.Contains(s.line, Defines) {
		s.offset, s.fixed = skipSpaces(s.line, s.offset+1), true
	}
}

var tuffyWords = map[string]token{
	"AND": {kind: infixToken, text: "^"}, "OR": {kind: infixToken, text: "v"}, "NOT": {kind: '!', text: "!"},
}

func (s *scanner) respellTuffy() *logic.Error {
	if isBareAtom(s.tokens) {
		if s.tokens[0].kind == '*' && s.tokens[1].kind == '*' {
			return s.tokens[0].at.Errorf("unexpected **")
		}
		s.tokens = withoutArgumentNames(s.tokens)
		return nil
	}
	tokens := s.tokens
	depth, condition := 0, 0
	for i := range tokens {
		t := &tokens[i]
		switch word, isWord := tuffyWords[t.text]; {
		case t.kind == '[' && i > 0 && tokens[i-1].kind == infixToken:
			*t, condition = mark("(", *t), condition+1
		case t.kind == ']' && condition > 0:
			*t, condition = mark(")", *t), condition-1
		case t.kind == '(':
			depth++
		case t.kind == ')':
			depth--
		case t.kind == ',' && depth == 0 && tokens[i+1].kind != boundToken:
			t.kind, t.text = infixToken, "^"
		case t.kind == nameToken && isWord && condition > 0:
			t.kind, t.text = word.kind, word.text
		case t.kind == stringToken && tokens[0].kind != includeToken:
			t.text = tuffyConstant(t.text)
		}
	}
	if tokens[0].kind == nameToken && tokens[1].kind == ':' && (len(tokens) < 5 || tokens[3].kind != '=') {
		// "w: F" is F times the number that w stands for.
		one, end := token{kind: weightToken, text: "1", at: tokens[0].at}, len(tokens)-1
		s.tokens = slices.Concat([]token{one}, tokens[2:end], []token{{kind: timesToken, text: "*", at: one.at}, tokens[0], tokens[end]})
		s.fixed = true
	}
	return nil
}

// isBareAtom reports whether a statement has the form of a declaration: marks, a name,
// and one list of arguments.
func isBareAtom(tokens []token) bool {
	open := slices.IndexFunc(tokens, func(t token) bool { return t.kind != '*' && t.kind != '+' && t.kind != nameToken })
	return open > 0 && tokens[open].kind == '(' && closer(tokens, open) == len(tokens)-2
}

// withoutArgumentNames turns "+P(type name)" into "P(type)". Neither part bears on the meaning.
func withoutArgumentNames(tokens []token) []token {
	var kept []token
	inside := false
	for i, t := range tokens {
		inside = inside || t.kind == '('
		isName := inside && tokens[i-1].kind == nameToken && (t.kind == nameToken || t.text == "v")
		if !isName && (i > 0 || t.kind != '+') {
			kept = append(kept, t)
		}
	}
	return kept
}
