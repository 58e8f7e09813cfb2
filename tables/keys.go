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
			return fmt.Errorf("%s and %s cannot both be the key; to make a relation, name them with -ref", chosen[0], chosen[1])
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
	advice := fmt.Sprintf("correct the table, choose another column with -key, or use -ref %q", c.String())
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
	if of := c.entityType(col.typeName); of != nil {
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

// overlapSample is how many values of a column are looked up to judge an overlap.
const overlapSample = 1000

// overlap returns the share of a column's distinct texts that are among members.
func (c *column) overlap(members *facts.Domain) float64 {
	var tried, found float64
	for id := 0; id < c.values.Len(); id += 1 + c.values.Len()/overlapSample {
		if text := c.values.Name(int32(id)); members.Find(text) >= 0 {
			tried, found = tried+1, found+1
		} else if !isMissingWord(text) {
			tried++
		}
	}
	return found / max(tried, 1)
}

// referredType returns the type that holds most of a column's values, or nil.
//
// Ages and counts lie among serial numbers by chance, so integers need a sign in
// the header too. With mayLink, it is also enough to be one of two leading
// columns that both lie in a type.
func (c *Conversion) referredType(col *column, mayLink bool) (*constantType, error) {
	matches := c.typesHolding(col)
	if named := slices.DeleteFunc(slices.Clone(matches), func(t *constantType) bool { return !col.mentions(t) }); len(named) > 0 {
		matches = named
	} else if len(matches) > 0 && col.role != Reference && col.isIntegral() && !col.hintsAtReference() && (!mayLink || !c.leadsLinks(col)) {
		return nil, nil
	}
	switch len(matches) {
	case 0:
		return nil, nil
	case 1:
		return matches[0], nil
	}
	return nil, fmt.Errorf("%s: the values of %s are members of both %s and %s; say which with -ref %q, or use -number or -category",
		col.table.Path, col, matches[0].name, matches[1].name, col.String()+"="+matches[0].name)
}

// typesHolding returns the types that hold the largest share of a column's
// values, if that is more than half.
func (c *Conversion) typesHolding(col *column) []*constantType {
	var matches []*constantType
	best := 0.0
	for _, t := range c.types {
		share := col.overlap(t.members)
		if col.mentions(t) && share > 0 {
			share++ // a name outweighs a few unknown values
		}
		if share > best {
			best, matches = share, nil
		}
		if share == best && share > 0.5 {
			matches = append(matches, t)
		}
	}
	return matches
}

// linkWords are headers that point at another row.
var linkWords = []string{"by", "parent", "manager", "referrer"}

func (c *column) hintsAtReference() bool {
	parts, _ := c.stem()
	return len(parts) > 0 && slices.Contains(linkWords, parts[len(parts)-1])
}

func (c *Conversion) leadsLinks(col *column) bool {
	open := col.table.withRole("", Reference)
	if len(open) < 2 || !slices.Contains(open[:2], col) {
		return false
	}
	return !slices.ContainsFunc(open[:2], func(lead *column) bool { return lead.of == nil && len(c.typesHolding(lead)) == 0 })
}

// refer makes a column's cells members of a type, adding those that it lacks.
func (c *Conversion) refer(col *column, of *constantType) {
	known := of.members.Len()
	col.assign(Reference, of, func(_ int32, text string) int32 {
		if isMissingWord(text) && of.key != nil {
			return of.members.Find(text)
		}
		return of.members.Add(text)
	})
	if added := of.members.Len() - known; added > 0 && of.key != nil {
		c.options.Log.Warnf("%s has %d values that %s lacks, such as %q; they are kept, and all else about them is missing",
			col, added, of.key, of.members.Name(int32(known)))
	}
}

// referToNew makes a reference to a type that no table lists.
func (c *Conversion) referToNew(col *column) error {
	name, err := col.entityName()
	if err != nil {
		return err
	}
	of := c.entityType(name)
	if of == nil {
		of = c.addType(name, &facts.Domain{})
		of.isEntity = true
	}
	c.refer(col, of)
	return nil
}

func (c *Conversion) findReferences() error {
	for _, t := range c.tables {
		for _, col := range t.withRole("", Reference) {
			if err := c.findReference(col); err != nil {
				return err
			}
		}
	}
	for _, t := range c.tables {
		if err := c.findSubject(t); err != nil {
			return err
		}
	}
	return nil
}

func (c *Conversion) findReference(col *column) error {
	if col.typeName != "" {
		return c.referToNew(col)
	}
	if col.role == "" && !col.couldName() {
		return nil
	}
	keyless := col.table.subject == nil
	of, err := c.referredType(col, keyless)
	_, isIdentifier := col.stem()
	switch {
	case err != nil:
		return err
	case of != nil:
		c.refer(col, of)
	case col.role == Reference || isIdentifier && keyless:
		return c.referToNew(col)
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
	if len(references)+len(open) == 2 && len(t.withRole(YesNo, Category, Number, Text)) == 0 {
		if err := c.pairUp(open); err != nil {
			return err
		}
	}
	if references = t.withRole(Reference); len(references) > 1 {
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
