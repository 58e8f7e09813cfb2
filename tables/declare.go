package tables

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/progress"
)

// predicate gives at most one fact for each row of a table.
type predicate struct {
	name  string
	table *table
	args  []*column
	// isBlock makes the last argument exclusive.
	isBlock bool
	// truth, if not nil, says whether the atom is true.
	truth *column
	// repeats marks the rows whose fact an earlier row gives. It may be nil.
	repeats []bool
	heldOut bool
}

func (p *predicate) String() string {
	var types []string
	for _, arg := range p.args {
		types = append(types, arg.of.name)
	}
	if p.isReal() {
		types = types[:len(types)-1]
	}
	if p.isBlock {
		types[len(types)-1] += "!"
	}
	return p.name + "(" + strings.Join(types, ", ") + ")"
}

// has reports whether a row gives a fact.
func (p *predicate) has(row int) bool {
	for _, arg := range p.args {
		if arg.cells[row] == blank {
			return false
		}
	}
	return p.repeats == nil || !p.repeats[row]
}

// findRepeats marks the rows that repeat a fact, and counts them.
func (p *predicate) findRepeats() (count int) {
	seen, tuple := facts.NewTable(len(p.args)), make([]int32, len(p.args))
	repeats := make([]bool, p.table.rows())
	for row := range repeats {
		for i, arg := range p.args {
			tuple[i] = arg.cells[row]
		}
		if _, isNew := seen.Add(tuple); !isNew && p.has(row) {
			repeats[row] = true
			count++
		}
	}
	p.repeats = repeats
	return count
}

func (c *Conversion) addPredicate(t *table, parts []string, args ...*column) *predicate {
	name := c.predicateNames.claim(predicateName(parts), predicateName(append(tableWords(t), parts...)))
	p := &predicate{name: name, table: t, args: args}
	c.predicates = append(c.predicates, p)
	return p
}

func (c *Conversion) declare() error {
	for _, t := range c.tables {
		if slices.ContainsFunc(t.columns, func(col *column) bool { return col.heldOut && (col.of == nil || col.role == Key) }) {
			return fmt.Errorf("%s: a column to hold out gives no predicate of its own", t.Path)
		}
		if len(t.subject) >= facts.MaxArity {
			return fmt.Errorf("%s: a relation may have at most %d references", t.Path, facts.MaxArity-1)
		}
		if t.isRelation() {
			c.declareRelation(t)
		} else {
			c.declareAttributes(t)
		}
	}
	for _, p := range c.predicates {
		if p.isReal() && p.repeats != nil {
			if err := p.checkOneValue(); err != nil {
				return err
			}
		}
	}
	for _, t := range c.tables {
		c.declareMembers(t)
	}
	for _, t := range c.types {
		t.constants = make([]string, t.members.Len())
		parallel.Ranges(len(t.constants), func(from, to int) {
			for id := from; id < to; id++ {
				t.constants[id] = t.members.Name(int32(id))
				if !t.isReal {
					t.constants[id] = parser.Quote(t.constants[id])
				}
			}
		})
	}
	return nil
}

func (c *Conversion) declareAttributes(t *table) {
	key := t.subject[0]
	for _, col := range t.withRole(Reference, YesNo, Category, Number, Real, Text) {
		parts := words(col.header)
		if stem, _ := col.stem(); col.role == Reference && len(stem) > 0 {
			parts = stem
		}
		p := c.addPredicate(t, parts, key, col)
		col.predicate, p.heldOut = p, col.heldOut
		if col.role == Real {
			continue // a blank has no value, and that is missing
		}
		// An atom that is not listed is false, so only a block can be missing.
		canBeBlock := col.role != Reference && col.role != Text
		switch absent := col.blanks + key.of.members.Len() - t.rows(); {
		case col.role == YesNo && absent == 0:
			p.args, p.truth = p.args[:1], col
		case canBeBlock && absent > 0 && col.of.members.Len() == 1:
			// A block of one value would give it to every row.
			c.options.Log.Notef("%s has one value or none, so %s is false for the %s without it.", col, p.name, progress.Count(absent, "row"))
		case canBeBlock:
			p.isBlock = true
		case absent > 0:
			block := *p
			block.isBlock = true
			c.options.Log.Warnf("%s is blank for %s, which reads as having none: %s is false there. If a blank means unknown, declare it as %s",
				col, progress.Count(absent, "row"), p.name, &block)
		}
	}
}

// declareRelation makes no blocks, since every pair that is not related would
// be a missing one.
func (c *Conversion) declareRelation(t *table) {
	relation := c.addPredicate(t, words(t.Name()), t.subject...)
	incomplete := 0
	for row := range t.rows() {
		if !relation.has(row) {
			incomplete++
		}
	}
	if incomplete > 0 {
		c.options.Log.Warnf("%s: no link is written for %s with a blank reference, so %s is false there", t.Path, progress.Count(incomplete, "row"), relation.name)
	}
	repeats := relation.findRepeats()
	if repeats > 0 {
		c.options.Log.Notef("%s: %d rows repeat a link, which is written once.", t.Path, repeats)
	}
	for _, col := range t.subject {
		col.predicate, relation.heldOut = relation, relation.heldOut || col.heldOut
	}
	for _, col := range t.withRole(YesNo, Category, Number, Real, Text) {
		p := c.addPredicate(t, words(col.header), append(slices.Clone(t.subject), col)...)
		col.predicate, p.heldOut = p, col.heldOut || relation.heldOut // or it would give the link away
		if repeats > 0 {
			p.findRepeats()
		} else if col.role == YesNo && col.blanks == 0 {
			p.args, p.truth = t.subject, col
		}
		if col.blanks > 0 && col.role != Real {
			c.options.Log.Warnf("%s is blank for %s, which reads as having no value: %s is false there, since a relation has no blocks",
				col, progress.Count(col.blanks, "row"), p.name)
		}
	}
}

// declareMembers lists a table's keys in a predicate of their own if one of them
// might be in no other fact, since a database knows only the constants of its facts.
func (c *Conversion) declareMembers(t *table) {
	if t.isRelation() {
		return
	}
	key, attributes := t.subject[0], t.withRole(YesNo, Category, Number, Real, Text)
	for row := range t.rows() {
		if !slices.ContainsFunc(attributes, func(col *column) bool { return col.cells[row] != blank && !col.heldOut }) {
			key.predicate = c.addPredicate(t, append([]string{"is"}, tableWords(t)...), key)
			return
		}
	}
}

// WriteDeclarations writes the types and predicates as the start of a model.
// The values of blocks are listed, so that every database has all of them.
func (c *Conversion) WriteDeclarations(w io.Writer) error {
	var text strings.Builder
	for _, p := range c.predicates {
		if of := p.args[len(p.args)-1].of; p.isBlock {
			fmt.Fprintf(&text, "%s = {%s}\n", of.name, strings.Join(of.constants, ", "))
		}
	}
	for _, t := range c.tables {
		fmt.Fprintf(&text, "\n// Table %q\n", t.Name())
		for _, p := range c.predicates {
			if p.table == t {
				fmt.Fprintln(&text, p)
			}
			if p.table == t && p.isReal() {
				fmt.Fprintln(&text, parser.RealValuedComment, p.name)
			}
		}
	}
	_, err := io.WriteString(w, strings.TrimPrefix(text.String(), "\n"))
	return err
}

// Describe writes a table of what each column became.
func (c *Conversion) Describe(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "column\trole\tdeclaration\tblank\tvalues")
	for _, t := range c.tables {
		for _, col := range t.columns {
			declaration, values := "-", "-"
			if col.of != nil {
				values = col.of.describe()
			}
			if col.predicate != nil {
				declaration = col.predicate.String()
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\n", col, col.role, declaration, col.blanks, values)
		}
	}
	return table.Flush()
}

// describedValues shows all the bins of the default options.
const describedValues = DefaultBins

func (t *constantType) describe() string {
	if t.isEntity {
		return fmt.Sprintf("%d of type %s", len(t.constants), t.name)
	}
	return fmt.Sprintf("%.100s", progress.AtMost(describedValues, t.constants))
}
