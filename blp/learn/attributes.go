package learn

import (
	"fmt"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

// What makes a type look like an attribute rather than a kind of thing.
const (
	// maxAttributeValues is the most constants of such a type, unless "!" marks it.
	maxAttributeValues = 20
	maxBlockValues     = 100
	// minUses is the least mean number of facts for each constant.
	minUses = 3
	// maxValuesPerThing allows a few things to have two values.
	maxValuesPerThing = 1.1
	// minSharing is the least mean number of databases that use each constant, if
	// several use the type.
	minSharing = 1.25
)

// attributeTypes tells of each type whether clauses may name its constants.
func attributeTypes(databases []*facts.Database, target *logic.Predicate, background []*logic.Predicate, named []string) ([]bool, error) {
	signature := databases[0].Signature
	attributes := make([]bool, len(signature.Types))
	for _, name := range named {
		t := signature.Type(name)
		if t == nil {
			return nil, fmt.Errorf("the attribute %s is not a declared type", name)
		}
		attributes[t.ID] = true
	}
	if named == nil {
		for _, t := range signature.Types {
			attributes[t.ID] = isAttribute(databases, append(slices.Clone(background), target), t)
		}
	}
	return attributes, nil
}

// isAttribute reports whether a type has few constants, which recur, and of which
// the other arguments of each of its predicates pick one.
func isAttribute(databases []*facts.Database, predicates []*logic.Predicate, t *logic.Type) bool {
	var used facts.Domain
	uses, pairs, users, onlyBlocks := 0, 0, 0, true
	for _, db := range databases {
		here := make([]bool, db.Domains[t.ID].Len())
		before := uses
		for _, p := range predicates {
			table := db.Relations[p.ID].True
			for column, other := range p.Args {
				if other != t || table.Len() == 0 {
					continue
				}
				onlyBlocks = onlyBlocks && slices.Contains(p.Exclusive, column)
				uses += table.Len()
				for row := range table.Len() {
					if id := table.Row(row)[column]; !here[id] {
						here[id], pairs = true, pairs+1
						used.Add(db.Domains[t.ID].Name(id))
						if used.Len() > maxBlockValues {
							return false
						}
					}
				}
			}
		}
		if uses > before {
			users++
		}
	}
	switch values := used.Len(); {
	case uses == 0:
		return false
	case onlyBlocks:
		return true
	case values > maxAttributeValues || uses < minUses*values || users > 1 && float64(pairs) < minSharing*float64(values):
		return false
	}
	return !slices.ContainsFunc(predicates, func(p *logic.Predicate) bool { return !determines(databases, p, t) })
}

// determines reports whether the other arguments of a predicate nearly fix those
// of a type.
func determines(databases []*facts.Database, p *logic.Predicate, t *logic.Type) bool {
	var others []int
	for column, other := range p.Args {
		if other != t {
			others = append(others, column)
		}
	}
	if len(others) == len(p.Args) {
		return true
	}
	rows, things := 0, 0
	for _, db := range databases {
		table := db.Relations[p.ID].True
		rows, things = rows+table.Len(), things+table.Project(others).Len()
	}
	return float64(rows) <= maxValuesPerThing*float64(things)
}

// constantsOf returns the constants that a type has in any database.
func constantsOf(databases []*facts.Database, t *logic.Type) *facts.Domain {
	all := &facts.Domain{}
	for _, db := range databases {
		all.AddAll(db.Domains[t.ID])
	}
	return all
}
