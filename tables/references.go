package tables

import (
	"fmt"
	"slices"

	"github.com/athanor/athanor/facts"
)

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
// mayLink says that the column's table may be a relation.
func (c *Conversion) referredType(col *column, mayLink bool) (*constantType, error) {
	matches := c.typesHolding(col)
	if len(matches) == 0 {
		return nil, nil
	}
	of := matches[0]
	if !col.mentions(of) && col.role != Reference && col.isIntegral() && !col.hintsAtReference() {
		// Ages and counts lie among serial numbers by chance, and so do other serial numbers.
		_, isIdentifier := col.stem()
		switch {
		case of.key == nil:
			return nil, nil
		case mayLink && c.leadsLinks(col):
		case isIdentifier && col.keyRank() == 1 && (mayLink || col.values.Len() > of.members.Len()/fewOfType):
			return nil, fmt.Errorf("%s: the numbers of %s may be those of %s only by chance; say what they are with tables.Reference %q, tables.Reference %q or tables.Category",
				col.table.Path, col, of.name, col.String()+"="+of.name, col.String()+"=other")
		default:
			return nil, nil
		}
	}
	if len(matches) > 1 {
		return nil, fmt.Errorf("%s: the values of %s are members of both %s and %s; say which with tables.Reference %q, or use tables.Number or tables.Category",
			col.table.Path, col, of.name, matches[1].name, col.String()+"="+of.name)
	}
	return of, nil
}

// fewOfType says that a column with under a tenth as many values as a type has
// members, such as store_id beside many customers, is about something else.
const fewOfType = 10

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
var linkWords = []string{
	"by", "from", "to", "source", "target", "parent", "manager", "friend", "referrer", "referred", "referee",
	"follower", "followed", "sender", "recipient",
}

func (c *column) hintsAtReference() bool {
	parts, _ := c.stem()
	return len(parts) > 0 && slices.Contains(linkWords, parts[len(parts)-1])
}

// leadsLinks reports whether a column is one of two that start a table, and that
// both lie in a type without naming it. Beside a person_id, a column of small
// integers is more likely that person's age.
func (c *Conversion) leadsLinks(col *column) bool {
	open := col.table.withRole("", Reference)
	if len(open) < 2 || !slices.Contains(open[:2], col) {
		return false
	}
	return !slices.ContainsFunc(open[:2], func(lead *column) bool {
		matches := c.typesHolding(lead)
		return len(matches) == 0 || lead.mentions(matches[0])
	})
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
		c.options.Log.Warnf("%s has %d values that %s lacks, such as %q; they are kept, with all their cells blank",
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
