package parser

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/athanor/athanor/logic"
)

// tokenKind is all that the grammar knows of a token. A punctuation mark that
// has a role of its own is its own kind.
type tokenKind byte

const (
	nameToken tokenKind = iota + 1
	numberToken
	weightToken // a number that opens a formula
	stringToken
	listToken // a whole {…}
	includeToken
	quantifierToken
	boundToken // a variable after a quantifier
	infixToken // an operator that is never anything else
	endToken
	amountToken // stands before and after a weight that is an expression
	timesToken  // the * between a formula and its real-valued term
)

type token struct {
	kind tokenKind
	text string
	at   Place
}

// endsOperand reports whether an operator, rather than an operand, would follow.
func (k tokenKind) endsOperand() bool {
	return k == nameToken || k == numberToken || k == stringToken || k == ')' || k == ']'
}

// asciiName marks the ASCII bytes that may stand in a name.
var asciiName = func() (table [256]bool) {
	for b := range rune(utf8.RuneSelf) {
		table[b] = logic.IsNameRune(b)
	}
	return table
}()

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// byteAt returns text[i], or 0 past the end.
func byteAt(text string, i int) byte {
	if i < len(text) {
		return text[i]
	}
	return 0
}

// isBlank also passes over byte-order marks, which joining files leaves inside.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

// nameEnd returns where the run of name characters from i ends.
func nameEnd(text string, i int) int {
	for {
		for i < len(text) && asciiName[text[i]] {
			i++
		}
		if byteAt(text, i) < utf8.RuneSelf {
			return i
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if !logic.IsNameRune(r) {
			return i
		}
		i += size
	}
}

func startsName(text string) bool {
	r, _ := utf8.DecodeRuneInString(strings.TrimPrefix(text, "-"))
	return r == '_' || unicode.IsLetter(r)
}

func digitsEnd(text string, i int) int {
	for isDigit(byteAt(text, i)) {
		i++
	}
	return i
}

// numberEnd returns where the unsigned number at i ends. A period belongs to it
// only before a digit or an exponent, so "2." is a 2 and a period.
func numberEnd(text string, i int) int {
	end := digitsEnd(text, i)
	mantissa := end
	if byteAt(text, end) == '.' {
		mantissa = digitsEnd(text, end+1)
		if mantissa > end+1 {
			end = mantissa
		}
	}
	if byteAt(text, mantissa)|0x20 == 'e' {
		exponent := mantissa + 1
		if sign := byteAt(text, exponent); sign == '-' || sign == '+' {
			exponent++
		}
		if isDigit(byteAt(text, exponent)) {
			return digitsEnd(text, exponent)
		}
	}
	return end
}

// stringEnd returns where the string that opens at i ends, or -1 if its line
// ends first.
func stringEnd(text string, i int) int {
	escaped := false
	for i++; i < len(text) && text[i] != '\n' && text[i] != '\r'; i++ {
		if text[i] == '"' && !escaped {
			return i + 1
		}
		escaped = text[i] == '\\' && !escaped
	}
	return -1
}

// constantError says why a token is no constant, or returns nil.
func constantError(t token) *logic.Error {
	switch {
	case t.kind == stringToken, t.kind == numberToken && logic.IsInteger(t.text),
		t.kind == nameToken && logic.StartsConstant(t.text):
		return nil
	case t.kind == numberToken:
		return t.at.Errorf("%s is not a constant, because only whole numbers are; write %s", t.text, Quote(t.text))
	case t.kind == nameToken:
		return t.at.Errorf("%s is not a constant: a constant starts with a capital letter, or is an integer or a quoted string", t.text)
	}
	return t.at.Errorf("expected a constant, found %q", t.text)
}

// lookalikes suggests the spelling of symbols from papers and other languages.
var lookalikes = map[rune]string{
	'∧': "^", '&': "^", '∨': "v", '|': "v", '¬': "!", '~': "!", '→': "=>", '⇒': "=>", '↔': "<=>", '⇔': "<=>",
	'∃': "EXIST", '∀': "FORALL", '≠': "!=", '≤': "<=", '≥': ">=", '−': "-", '…': "...",
	'“': `"`, '”': `"`, '„': `"`, '‘': `"`, '\'': `"`, '#': "// for a comment",
}

// strayError explains the character that starts text.
func strayError(at Place, text string) *logic.Error {
	r, size := utf8.DecodeRuneInString(text)
	switch {
	case r == 0 || r == utf8.RuneError && size == 1:
		return at.Errorf("the byte 0x%02X is not UTF-8 text; save the file as UTF-8", text[0])
	case lookalikes[r] != "":
		return at.Errorf("the character %q is not part of the language; write %s", r, lookalikes[r])
	}
	return at.Errorf("the character %q is not part of the language", r)
}

// IsName reports whether text can name a predicate or a type.
func IsName(text string) bool { return startsName(text) && nameEnd(text, 0) == len(text) }

// IsKeyword reports whether a name, with no parenthesis after it, could be read
// as an operator or a quantifier.
func IsKeyword(name string) bool { return name == "v" || isQuantifier(name) }

func isQuantifier(name string) bool {
	return strings.EqualFold(name, "EXIST") || strings.EqualFold(name, "FORALL")
}
