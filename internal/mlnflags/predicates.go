package mlnflags

import (
	"errors"
	"regexp"
	"strings"
	"unicode"

	"github.com/athanor/athanor/internal/cli"
)

// Predicates declares a list of predicates as Alchemy takes it: separated by
// commas, semicolons or spaces, and with or without arguments, as in Q(x,y);R.
func Predicates(names *[]string, name, usage string) *cli.Flag {
	return cli.Func(name, usage, func(text string) error {
		text = regexp.MustCompile(`\([^()]*\)`).ReplaceAllString(text, " ")
		if strings.ContainsAny(text, "()") {
			return errors.New("the parentheses do not pair up")
		}
		*names = strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
		return nil
	})
}
