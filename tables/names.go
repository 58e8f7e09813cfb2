package tables

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// words cuts a header into lower-case words, at punctuation and where a capital
// follows a small letter.
func words(header string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range header {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
	})
}

func capitalise(word string) string {
	first, size := utf8.DecodeRuneInString(word)
	return string(unicode.ToUpper(first)) + word[size:]
}

// camel joins words, with a capital for each but the first. If the result would
// not start as it must, prefix goes in front.
func camel(parts []string, starts func(rune) bool, prefix string) string {
	if first, _ := utf8.DecodeRuneInString(strings.Join(parts, "")); !starts(first) {
		parts = append([]string{prefix}, parts...)
	}
	name := parts[0]
	for _, part := range parts[1:] {
		name += capitalise(part)
	}
	return name
}

func typeName(parts []string) string { return camel(parts, unicode.IsLower, "value") }

func predicateName(parts []string) string { return capitalise(camel(parts, unicode.IsLetter, "has")) }

// tableWords returns the name of one row of a table: customer for customers.
func tableWords(t *table) []string {
	parts := words(t.Name())
	if len(parts) == 0 {
		return []string{"row"}
	}
	switch last := &parts[len(parts)-1]; {
	case *last == "people":
		*last = "person"
	case strings.HasSuffix(*last, "ies") && *last != "movies" && len(*last) > 4:
		*last = strings.TrimSuffix(*last, "ies") + "y"
	case strings.HasSuffix(*last, "sses") || strings.HasSuffix(*last, "ches"):
		*last = strings.TrimSuffix(*last, "es")
	case len(*last) > 2 && !strings.HasSuffix(*last, "ss") && !strings.HasSuffix(*last, "us"):
		*last = strings.TrimSuffix(*last, "s")
	}
	return parts
}

// identifierWords end the header of a column that names things.
var identifierWords = []string{"id", "key", "uuid", "nr"}

// stem returns a column's header without a last word such as "id", and whether
// it had one.
func (c *column) stem() (parts []string, isIdentifier bool) {
	parts = words(c.header)
	if last := len(parts) - 1; last >= 0 && slices.Contains(identifierWords, parts[last]) {
		return parts[:last], true
	}
	return parts, false
}

// namesOwnRows recognises id, customer_id and customer in the table customers.
func (c *column) namesOwnRows() bool {
	parts, isIdentifier := c.stem()
	return isIdentifier && len(parts) == 0 || strings.Join(parts, "") == strings.Join(tableWords(c.table), "")
}

// mentions reports whether a column's header names a type, as customer_id and
// referring_customer do.
func (c *column) mentions(t *constantType) bool {
	parts, _ := c.stem()
	for i := range parts {
		if strings.EqualFold(strings.Join(parts[i:], ""), t.name) {
			return true
		}
	}
	return len(parts) > 0 && t.key != nil && slices.Equal(words(c.header), words(t.key.header))
}

// nameSet hands out names that differ from each other.
type nameSet map[string]bool

// reservedTypeNames holds the words to which models give a meaning of their own.
func reservedTypeNames() nameSet {
	return nameSet{"v": true, "int": true, "float": true, "string": true, "exist": true, "forall": true}
}

// claim takes the first free choice, or else numbers the last. Names that differ
// only in case count as one, as they do on some file systems.
func (s nameSet) claim(choices ...string) string {
	for i := 0; ; i++ {
		name := choices[min(i, len(choices)-1)]
		if i >= len(choices) {
			name += "_" + strconv.Itoa(i-len(choices)+2)
		}
		if folded := strings.ToLower(name); !s[folded] {
			s[folded] = true
			return name
		}
	}
}
