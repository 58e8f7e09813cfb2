package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

// maxMistakes bounds the mistakes of each kind, since a generated model repeats them.
const maxMistakes = 100

// LikelyMistakes points out what is legal but often unmeant: a variable used once, names
// that differ only by case, and a predicate without facts.
func (m *Model) LikelyMistakes() []string {
	mistakes := slices.Clone(m.formulaMistakes)
	var predicates, types, factless []string
	for _, p := range m.Signature.Predicates {
		predicates = append(predicates, p.Name)
		if !slices.ContainsFunc(m.Databases, func(db *facts.Database) bool { return db.Relations[p.ID].Len() > 0 }) {
			factless = append(factless, fmt.Sprintf("%s: the predicate %s has no facts", lineOf(p.Pos), p.Name))
		}
	}
	for _, t := range m.Signature.Types {
		types = append(types, t.Name)
	}
	mistakes = slices.Concat(mistakes, caseMistakes("predicates", predicates), caseMistakes("types", types))
	for _, t := range m.Signature.Types {
		mistakes = append(mistakes, caseMistakes(t.Name+" constants", allConstants(m.Databases, t).Names())...)
	}
	return append(mistakes, factless...)
}

func caseMistakes(kind string, names []string) []string {
	var mistakes []string
	first := make(map[string]string, len(names))
	for _, name := range names {
		folded := strings.ToLower(logic.Unquote(name))
		earlier, seen := first[folded]
		switch {
		case !seen:
			first[folded] = name
		case len(mistakes) == maxMistakes:
			return mistakes
		case strings.EqualFold(earlier, name):
			mistakes = append(mistakes, fmt.Sprintf("the %s %s and %s differ only by case", kind, earlier, name))
		default:
			mistakes = append(mistakes, fmt.Sprintf("the %s %s and %s differ only by quotes or case", kind, earlier, name))
		}
	}
	return mistakes
}

// noteMistakes looks at the variables of the formula just checked.
func (c *checker) noteMistakes(pos logic.Pos) {
	note := func(format string, args ...any) {
		c.formulaMistakes = append(c.formulaMistakes, lineOf(pos).String()+": "+fmt.Sprintf(format, args...))
	}
	for v, known := range c.vars {
		if len(c.formulaMistakes) >= maxMistakes {
			return
		}
		stem, offset, _ := strings.Cut(known.Name, "-")
		switch {
		case logic.IsInteger(offset) && slices.ContainsFunc(c.vars, func(other variable) bool { return other.Name == stem }):
			c.options.Log.Warnf("%s: %s is the name of a variable; for a subtraction, write %s - %s", lineOf(pos), known.Name, stem, offset)
		case known.uses == 1 && c.atoms > 1 && !known.bound && !slices.Contains(c.plus, v) && known.Name[0] != '_':
			note("the variable %s is used only once", known.Name)
		}
		for _, earlier := range c.vars[:v] {
			if earlier.Name != known.Name && strings.EqualFold(earlier.Name, known.Name) {
				note("the variables %s and %s differ only by case", earlier.Name, known.Name)
			}
		}
		for _, constant := range c.constants {
			if strings.EqualFold(constant.name, known.Name) {
				note("the constant %s and the variable %s differ only by case", constant.name, known.Name)
				break
			}
		}
	}
}
