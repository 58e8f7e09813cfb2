package blp

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/athanor/athanor/facts"
)

func isName(text string) bool {
	return text != "" && !isDigit(text[0]) && !strings.ContainsFunc(text, func(r rune) bool { return !isNameRune(r) })
}

// spell writes a constant, in quotes where it would read as something else.
func spell(text string) string {
	if isName(text) && !startsVariable(text) || text != "" && numberLength(text) == len(text) {
		return text
	}
	return strconv.Quote(text)
}

// spellName writes the name of a predicate or a type.
func spellName(name string) string {
	if isName(name) {
		return name
	}
	return strconv.Quote(name)
}

func joined[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}

func call[T any](name string, args []T, text func(T) string) string {
	if len(args) == 0 {
		return name
	}
	return name + "(" + joined(args, text) + ")"
}

func stateList(states []string) string { return "{" + joined(states, spell) + "}" }

func (t *Type) String() string { return spellName(t.Name) }

func (t Term) String() string {
	if t.Variable {
		return t.Name
	}
	return call(spell(t.Name), t.Args, Term.String)
}

func (a Atom) String() string { return call(spellName(a.Pred.Name), a.Args, Term.String) }

func (l Literal) String() string {
	switch l.Test {
	case Fails:
		return "not " + l.Atom.String()
	case Equal:
		return fmt.Sprintf("%s = %s", l.Args[0], l.Args[1])
	case Unequal:
		return fmt.Sprintf("%s != %s", l.Args[0], l.Args[1])
	case OfType:
		return fmt.Sprintf("%s: %s", l.Args[0], l.Type)
	}
	return l.Atom.String()
}

func (o Observation) String() string {
	if o.Pred.Kind == Real {
		return o.Atom.String() + " = " + number(o.Value)
	}
	return o.Atom.String() + " = " + spell(o.Pred.States[int(o.Value)])
}

func (q Query) String() string {
	text := "?- " + joined(q.Atoms, Atom.String)
	if len(q.Evidence) > 0 {
		text += " | " + joined(q.Evidence, Observation.String)
	}
	return text
}

func number(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }

func rowLabel(parents []Atom, states []int32) string {
	names := make([]string, len(parents))
	for i, parent := range parents {
		names[i] = parent.Pred.States[states[i]]
	}
	return joined(names, spell)
}

func (c *Clause) rowText(row Row) string {
	head := c.Head.Pred
	if head.IsBoolean() {
		return number(row.P[True])
	}
	if head.Kind == Discrete {
		var entries []string
		for state, p := range row.P {
			entries = append(entries, spell(head.States[state])+": "+number(p))
		}
		return "[" + strings.Join(entries, ", ") + "]"
	}
	mean := number(row.Intercept)
	for i, parent := range c.Parents(Real) {
		if weight := row.Weights[i]; weight != 0 {
			sign := " + "
			if weight < 0 {
				sign = " - "
			}
			mean += sign + number(math.Abs(weight)) + " * " + parent.String()
		}
	}
	return "normal(" + mean + ", " + number(row.Variance) + ")"
}

// String spells the clause without its final period.
func (c *Clause) String() string {
	var text strings.Builder
	text.WriteString(c.Head.String())
	if len(c.Body) > 0 {
		neck := " | "
		if c.Head.Pred.Kind == Logical {
			neck = " :- "
		}
		text.WriteString(neck + joined(c.Body, Literal.String))
	}
	if c.Rows == nil {
		return text.String()
	}
	text.WriteString(" ~ ")
	if c.Fixed {
		text.WriteString("fixed ")
	}
	parents, sizes := c.Parents(Discrete), c.ParentSizes()
	if len(parents) == 0 {
		return text.String() + c.rowText(c.Rows[0])
	}
	text.WriteString("{\n")
	for states := range facts.Tuples(sizes) {
		fmt.Fprintf(&text, "  %s: %s;\n", rowLabel(parents, states), c.rowText(c.Rows[facts.Rank(states, sizes)]))
	}
	return text.String() + "}"
}

func (t *Type) declaration() string {
	if t.Members == nil {
		return "type " + t.String()
	}
	return fmt.Sprintf("type %s = {%s}", t, joined(t.Members, func(m Member) string { return call(spell(m.Name), m.Args, (*Type).String) }))
}

func (p *Predicate) declaration() string {
	text := call(spellName(p.Name), p.Args, (*Type).String)
	switch {
	case p.Kind == Logical:
		return "logical " + text
	case p.Kind == Real:
		text += ": " + realRange
	case !p.IsBoolean():
		text += ": " + stateList(p.States)
	}
	if p.Combine != "" {
		text += " combine " + string(p.Combine)
	}
	return "bayesian " + text
}

// Write writes the program so that it reads back as the same program.
func (p *Program) Write(w io.Writer) error {
	out := &sections{Writer: bufio.NewWriter(w)}
	writeSection(out, p.Types, (*Type).declaration)
	writeSection(out, p.Predicates, (*Predicate).declaration)
	writeSection(out, p.Facts, Atom.String)
	writeSection(out, p.Clauses, func(c *Clause) string {
		if c.Comment == "" {
			return c.String()
		}
		return "% " + strings.Join(strings.Fields(c.Comment), " ") + "\n" + c.String()
	})
	writeSection(out, p.Observations, Observation.String)
	writeSection(out, p.Queries, Query.String)
	return out.Flush()
}

// sections puts a blank line between groups of statements.
type sections struct {
	*bufio.Writer
	started bool
}

func writeSection[T any](out *sections, items []T, text func(T) string) {
	if out.started && len(items) > 0 {
		fmt.Fprintln(out)
	}
	for _, item := range items {
		fmt.Fprintf(out, "%s.\n", text(item))
		out.started = true
	}
}
