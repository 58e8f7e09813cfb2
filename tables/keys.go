package tables

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// nearlyUnique is the share of distinct cells from which a first column is taken
// for a key with mistakes, not for a category.
const nearlyUnique = 0.9

// findKeys gives a type to each table that lists things. Tables with the surest
// and largest keys go first, so that a column of another table that repeats
// their values is seen to be a reference, even if it is unique too.
func (c *Conversion) findKeys() error {
	var candidates []*column
	for _, t := range c.tables {
		for _, col := range t.withRole("") {
			if col.values.Len() == 0 || col.isIndex {
				col.role = Ignored
			}
		}
		if chosen := t.withRole(Key); len(chosen) > 1 {
			return fmt.Errorf("%s and %s cannot both be the key; to make a relation, name them with tables.Reference", chosen[0], chosen[1])
		}
		if col := t.keyCandidate(); col != nil {
			candidates = append(candidates, col)
		}
	}
	slices.SortStableFunc(candidates, func(a, b *column) int {
		return cmp.Or(b.keyRank()-a.keyRank(), b.values.Len()-a.values.Len(), len(b.table.columns)-len(a.table.columns))
	})
	for _, col := range candidates {
		if col.role != Key && c.repeatsAnotherKey(col) {
			continue
		}
		if err := col.checkKey(); err != nil {
			return err
		}
		if err := c.makeKey(col); err != nil {
			return err
		}
	}
	return nil
}

// keyRank says how surely a column is a key: by choice, by name or by place.
func (c *column) keyRank() int {
	_, isIdentifier := c.stem()
	switch {
	case c.role == Key:
		return 3
	case c.namesOwnRows() && (isIdentifier || c.isUnique()):
		return 2
	}
	return 1
}

func (t *table) keyCandidate() *column {
	open := t.withRole("", Key)
	if len(open) == 0 {
		return nil
	}
	best := slices.MaxFunc(open, func(a, b *column) int { return a.keyRank() - b.keyRank() })
	if best.keyRank() > 1 {
		return best
	}
	first := open[0]
	if first.isUnique() && first.couldName() && !first.isMeasured() {
		return first
	}
	for _, col := range open {
		if _, isIdentifier := col.stem(); col.isUnique() && (isIdentifier || strings.EqualFold(col.header, "name")) && len(open) > 2 {
			return col
		}
	}
	if float64(first.values.Len()) >= nearlyUnique*float64(t.rows()) && first.couldName() && !first.isIntegral() && len(open) > 2 {
		return first
	}
	return nil
}

func (c *column) isIntegral() bool {
	return c.every(func(text string) bool { return logic.IsInteger(text) || isMissingWord(text) })
}

// couldName is false for fractions and for yes and no, which name nothing.
func (c *column) couldName() bool {
	return c.isIntegral() || !c.every(func(text string) bool { return looksNumeric(text) || isMissingWord(text) }) && !c.isYesNo()
}

// isMeasured tells integers that are distinct by chance, such as salaries, from
// serial numbers, which are named as such, or rise, or start with zeros.
func (c *column) isMeasured() bool {
	if _, isIdentifier := c.stem(); isIdentifier || !c.isIntegral() {
		return false
	}
	texts := c.values.Names()
	rising := slices.IsSortedFunc(texts, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	return !rising && !slices.ContainsFunc(texts, hasLeadingZero)
}

func (c *Conversion) repeatsAnotherKey(col *column) bool {
	of, err := c.referredType(col, col.keyRank() == 1 || !col.isUnique())
	return of != nil || err != nil // findReferences reports the error
}

func (c *column) checkKey() error {
	advice := fmt.Sprintf("correct the table, choose another column with tables.Key, or use tables.Reference %q", c.String())
	for row, cell := range c.cells {
		switch {
		case cell == blank:
			return c.table.errorf(row, "the key %s is blank; %s", c, advice)
		case int(cell) != row:
			return c.table.errorf(row, "the key %s repeats %q from line %d; %s", c, c.values.Name(cell), c.table.lines[cell], advice)
		}
	}
	return nil
}

// entityName returns the name of the type whose members a column lists.
func (c *column) entityName() (string, error) {
	if c.typeName != "" {
		if !parser.IsName(c.typeName) || logic.StartsConstant(c.typeName) || reservedTypeNames()[c.typeName] {
			return "", fmt.Errorf("%q cannot name a type; use a word that starts with a small letter", c.typeName)
		}
		return c.typeName, nil
	}
	parts, isIdentifier := c.stem()
	if len(parts) == 0 || c.role == Key && !isIdentifier {
		parts = tableWords(c.table)
	}
	return typeName(parts), nil
}

func (c *Conversion) makeKey(col *column) error {
	col.role = Key
	name, err := col.entityName()
	if err != nil {
		return err
	}
	col.table.subject = []*column{col}
	if of := c.entityType(name); of != nil && (col.typeName != "" || of.key != nil && of.key.typeName != "") {
		c.refer(col, of)
		col.role = Key
		return nil
	}
	col.of = c.addType(name, col.values)
	col.of.isEntity, col.of.key = true, col
	return nil
}

func (c *Conversion) entityType(name string) *constantType {
	for _, t := range c.types {
		if t.isEntity && t.name == name {
			return t
		}
	}
	return nil
}

// findSubject decides what the rows of a table without a key are about.
func (c *Conversion) findSubject(t *table) error {
	if t.subject != nil {
		return nil
	}
	references, open := t.withRole(Reference), t.withRole("")
	if len(references) == 1 && references[0].isUnique() {
		references[0].role, t.subject = Key, references // more about things that another table lists
		return nil
	}
	if len(references)+len(open) == 2 && len(t.withRole(YesNo, Category, Number, Real, Text)) == 0 {
		if err := c.pairUp(open); err != nil {
			return err
		}
	}
	references = t.withRole(Reference)
	if len(references) > 1 {
		t.subject = references
		return nil
	}
	numbers := &column{table: t, header: "(row number)", values: &facts.Domain{}}
	for row := range t.rows() {
		numbers.cells = append(numbers.cells, numbers.values.Add(strconv.Itoa(row+1)))
	}
	t.columns = slices.Insert(t.columns, 0, numbers)
	return c.makeKey(numbers)
}

// pairUp reads a table of two columns of names as a list of pairs.
func (c *Conversion) pairUp(open []*column) error {
	if slices.ContainsFunc(open, func(col *column) bool { return !col.couldName() || col.isYesNo() }) {
		return nil
	}
	if len(open) == 2 && max(open[0].overlap(open[1].values), open[1].overlap(open[0].values)) >= 0.5 {
		open[0].typeName, open[1].typeName = "item", "item"
	} else if slices.ContainsFunc(open, (*column).isIntegral) {
		return nil
	}
	for _, col := range open {
		if err := c.referToNew(col); err != nil {
			return err
		}
	}
	return nil
}
