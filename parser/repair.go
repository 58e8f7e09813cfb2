package parser

import (
	"errors"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/athanor/athanor/logic"
)

// maxRepairBytes is the longest line that is worth showing again in a message.
const maxRepairBytes = 300

// looseFact matches one fact as other languages and hurried people write it.
var looseFact = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?P<front>[\d.]+\s+|[^\s=()]+\s*=\s*)?(?P<sign>[!?~¬]|\\\+)?\s*(?P<name>[\pL_][\pL\pN_'-]*)\s*` +
		`\((?P<args>[^();]*)\)\s*(?:=\s*(?P<value>[^=()]+?))?\s*[.,;]?\s*(?://.*)?$`)
})

// looseArgument matches up to the next comma outside quotation marks.
var looseArgument = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\s*(?:"(?:[^"\\]|\\.)*"|'[^']*'|“[^”]*”)\s*(?:,|$)|[^,]*(?:,|$)`)
})

// withRepair ends a mistake in a line of facts with what to write, where that is plain
// and the message does not say so yet.
func withRepair(err error) error {
	mistake, ok := errors.AsType[*logic.Error](err)
	if !ok || strings.Contains(mistake.Cause, "write ") {
		return err
	}
	if fact := repair(mistake.Source); fact != "" {
		mistake.Cause += "; write " + fact
	}
	return err
}

// repair returns the fact that a line seems to mean, or "" if it finds none or
// nothing to change.
func repair(line string) string {
	if len(line) > maxRepairBytes || !utf8.ValidString(line) || strings.Count(line, `"`)%2 == 1 {
		return ""
	}
	match := looseFact().FindStringSubmatch(line)
	if match == nil {
		return ""
	}
	part := func(name string) string { return strings.TrimSpace(match[looseFact().SubexpIndex(name)]) }
	var args []string
	for _, arg := range looseArgument().FindAllString(part("args"), -1) {
		args = append(args, asConstant(strings.TrimSuffix(arg, ",")))
	}
	sign := part("sign")
	if sign != "" && sign != "?" {
		sign = "!"
	}
	front, value := part("front"), part("value")
	if result, isMapping := strings.CutSuffix(front, "="); isMapping && value == "" {
		front, value = "", result
	}
	fact := strings.TrimSpace(front + " " + sign + FormatAtom(part("name"), args))
	switch value {
	case "", "true":
	case "false":
		fact = "!" + fact
	default:
		fact = asConstant(value) + " = " + fact
	}
	squeeze := strings.NewReplacer(" ", "", "\t", "")
	if strings.HasSuffix(part("args"), ",") || !isFact(fact) || squeeze.Replace(fact) == squeeze.Replace(line) {
		return ""
	}
	return fact
}

// asConstant quotes a text unless it is a constant. A blank one stays blank.
func asConstant(text string) string {
	text = strings.TrimSpace(text)
	if text == "" || plainConstantEnd(text, 0) == len(text) {
		return text
	}
	return Quote(strings.Trim(text, `'‘’“”„"`))
}

func isFact(text string) bool {
	s := newFactScanner(strings.NewReader(text), "")
	s.lines.fill()
	s.line = s.lines.next()
	return s.scanLine() == nil
}
