package logic

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsNameRune reports whether r may stand in a name after its first character.
func IsNameRune(r rune) bool {
	return r == '_' || r == '-' || r == '\'' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// StartsConstant reports whether a name is a constant rather than a variable:
// it starts with a capital, or with a letter of a script that has no case.
func StartsConstant(name string) bool {
	r, _ := utf8.DecodeRuneInString(name)
	return unicode.IsLetter(r) && !unicode.IsLower(r)
}

// IsInteger reports whether text is decimal digits after an optional minus sign.
func IsInteger(text string) bool {
	digits := strings.TrimPrefix(text, "-")
	for i := range len(digits) {
		if digits[i] < '0' || digits[i] > '9' {
			return false
		}
	}
	return digits != ""
}

// Quote spells any text as a constant. Integers and capitalised names stay as
// they are. Different texts give different constants, and Unquote inverts it.
func Quote(text string) string {
	if IsInteger(text) || StartsConstant(text) && !strings.ContainsFunc(text, func(r rune) bool { return !IsNameRune(r) }) {
		return text
	}
	return strconv.Quote(text)
}

// Unquote returns the text that a constant stands for. A backslash that starts
// no escape stays, as in "C:\data".
func Unquote(constant string) string {
	if len(constant) < 2 || constant[0] != '"' {
		return constant
	}
	rest := constant[1 : len(constant)-1]
	if !strings.Contains(rest, `\`) {
		return rest
	}
	text := make([]byte, 0, len(rest))
	for rest != "" {
		r, multibyte, tail, err := strconv.UnquoteChar(rest, '"')
		switch {
		case rest[0] != '\\' || err != nil:
			text, tail = append(text, rest[0]), rest[1:]
		case multibyte:
			text = utf8.AppendRune(text, r)
		default:
			text = append(text, byte(r))
		}
		rest = tail
	}
	return string(text)
}
