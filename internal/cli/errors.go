package cli

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/athanor/athanor/logic"
)

// excerptRunes is how much of a long source line shows on each side of the caret.
const excerptRunes = 100

// formatError gives each mistake in err a line that starts with ERROR, and
// shows its place in the source if that is known.
func formatError(err error, spellings *strings.Replacer) string {
	mistakes := mistakesIn(err)
	var lines []string
	for _, mistake := range mistakes[:min(len(mistakes), logic.MaxErrors)] {
		lines = append(lines, "ERROR: "+printable(spellings.Replace(mistake.Error())))
		if mistake.Source != "" {
			lines = append(lines, excerpt(mistake.Source, mistake.Pos.Column)...)
		}
	}
	if len(mistakes) >= logic.MaxErrors {
		lines = append(lines, "Too many mistakes; there may be more.")
	}
	return strings.Join(lines, "\n")
}

// mistakesIn takes joined errors apart, and keeps the words that wrappers add.
func mistakesIn(err error) []logic.Error {
	whole := []logic.Error{{Cause: err.Error()}}
	var parts []error
	switch e := err.(type) { //nolint:errorlint // each level of wrapping is looked at in turn
	case *logic.Error:
		return []logic.Error{*e}
	case interface{ Unwrap() []error }:
		parts = e.Unwrap()
	case interface{ Unwrap() error }:
		parts = []error{e.Unwrap()}
	}
	var (
		mistakes []logic.Error
		texts    []string
	)
	for _, part := range parts {
		if part != nil {
			mistakes = append(mistakes, mistakesIn(part)...)
			texts = append(texts, part.Error())
		}
	}
	before, after, found := strings.Cut(err.Error(), strings.Join(texts, "\n"))
	if !found || len(mistakes) == 0 {
		return whole
	}
	mistakes[0].Cause = before + mistakes[0].Cause
	mistakes[len(mistakes)-1].Cause += after
	return mistakes
}

// excerpt returns a source line and, if the column is known, a caret below it.
func excerpt(source string, column int) []string {
	line := []rune(printable(strings.TrimRight(source, "\r\n")))
	at := min(max(column-1, 0), len(line))
	before, after := string(line[:at]), string(line[at:])
	if at > excerptRunes {
		before = "..." + string(line[at-excerptRunes:at])
	}
	if len(line)-at > excerptRunes {
		after = string(line[at:at+excerptRunes]) + "..."
	}
	if column == 0 {
		return []string{"  " + after}
	}
	return []string{"  " + before + after, "  " + blank(before) + "^"}
}

// blank returns white space as wide as text is on a terminal.
func blank(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case r == '\t':
			b.WriteRune(r)
		case unicode.Is(unicode.Mn, r):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			b.WriteString("  ")
		default:
			b.WriteByte(' ')
		}
	}
	return b.String()
}

// printable keeps the bytes of a binary file from acting on the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' && r != '\n' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
