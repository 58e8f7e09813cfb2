package model

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/logic"
)

// maxMistakes bounds the mistakes of each kind, since a generated model repeats them.
const maxMistakes = 100

// LikelyMistakes points out what is legal but often unmeant: a variable used once, names
// that differ only by case, and a predicate without facts.
func (m *Model) LikelyMistakes() []string {
	mistakes := slices.Clone(m.formulaMistakes)
	var predicates, types facts.Domain
	var factless []string
	for _, p := range m.Signature.Predicates {
		predicates.Add(p.Name)
		if !slices.ContainsFunc(m.Databases, func(db *facts.Database) bool { return db.Relations[p.ID].Len() > 0 }) {
			factless = append(factless, fmt.Sprintf("%s: the predicate %s has no facts", lineOf(p.Pos), p.Name))
		}
	}
	for _, t := range m.Signature.Types {
		types.Add(t.Name)
	}
	mistakes = slices.Concat(mistakes, caseMistakes("predicates", &predicates), caseMistakes("types", &types))
	for _, t := range m.Signature.Types {
		var constants *facts.Domain
		if len(m.Databases) == 1 {
			constants = m.Databases[0].Domains[t.ID]
		} else {
			constants = allConstants(m.Databases, t)
		}
		mistakes = append(mistakes, caseMistakes(t.Name+" constants", constants)...)
	}
	return append(mistakes, factless...)
}

// foldedNames is a run of a domain's names, without their case and quotes.
type foldedNames struct {
	from, to int32
	facts.NameBatch
}

// namesPerBatch take far longer to fold than to hand over.
const namesPerBatch = 1 << 11

func caseMistakes(kind string, names *facts.Domain) (mistakes []string) {
	var folded facts.Domain
	var firsts []int32 // the first name of each that is folded
	next := int32(0)
	cut := func(b *foldedNames) error {
		b.from, b.to = next, int32(min(names.Len(), int(next)+namesPerBatch))
		next = b.to
		if b.from == b.to {
			return io.EOF
		}
		return nil
	}
	fold := func(b *foldedNames) {
		b.Reset()
		for id := b.from; id < b.to; id++ {
			b.Queue(0, strings.ToLower(logic.Unquote(names.Name(id))))
		}
	}
	_ = parallel.Relay(cut, fold, func(b *foldedNames) error { // nothing fails
		for i, number := range b.Add(&folded) {
			id := b.from + int32(i)
			if int(number) == len(firsts) {
				firsts = append(firsts, id)
			} else if len(mistakes) < maxMistakes {
				mistakes = append(mistakes, caseMistake(kind, names.Name(firsts[number]), names.Name(id)))
			}
		}
		return nil
	})
	return mistakes
}

func caseMistake(kind, earlier, name string) string {
	if strings.EqualFold(earlier, name) {
		return fmt.Sprintf("the %s %s and %s differ only by case", kind, earlier, name)
	}
	return fmt.Sprintf("the %s %s and %s differ only by quotes or case", kind, earlier, name)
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
