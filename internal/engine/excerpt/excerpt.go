// Package excerpt finds the part of a database that bears on some atoms, at a cost that
// does not depend on the rest. The other engines plan each join for whole tables, which is
// quicker for each fact but must look at all of them.
//
// From an open atom it follows the groundings that the evidence does not satisfy, and notes
// their constants. The excerpt is every fact over those constants. Each grounding in it is
// one of the whole database, with the same evidence, and none that touches the atoms' component
// is missing. So the atoms have the same distribution in both.
package excerpt

import (
	"math/bits"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

// Finder holds a theory's clauses in the numbering of a database, which may be edited
// between its searches.
type Finder struct {
	db       *facts.Database
	features []logic.Feature
	hard     []bool
	// domains are those that the clauses are numbered by. Tidying replaces them.
	domains []*facts.Domain
	// all and ofHard list the literals by predicate.
	all, ofHard [][]occurrence
	hardClauses []*clause
}

// variables is a set of a clause's variables.
type variables uint64

const maxVariables = 64

func (s variables) has(v int) bool { return s>>v&1 == 1 }
func (s variables) lowest() int    { return bits.TrailingZeros64(uint64(s)) }

type clause struct {
	*logic.Clause
	feature   int
	literals  []literal
	universal variables
}

type literal struct {
	logic.Literal
	// constants holds the numbers of a predicate's arguments, with facts.Any for a variable.
	constants []int32
	// A literal with wide variables is the disjunction of its instances over them.
	vars, wide variables
}

type occurrence struct {
	*clause
	literal *literal
}

// New returns a finder, or nil if a clause has too many variables. Each feature must be a
// clause whose constants the database declares. hard has an entry for each weight.
func New(db *facts.Database, features []logic.Feature, hard []bool) *Finder {
	if slices.ContainsFunc(features, func(f logic.Feature) bool { return len(f.Clause.Vars) > maxVariables }) {
		return nil
	}
	return &Finder{db: db, features: features, hard: hard}
}

// number compiles the clauses, unless the constants still have their numbers.
func (f *Finder) number() {
	if f.all != nil && slices.Equal(f.domains, f.db.Domains) {
		return
	}
	f.domains, f.hardClauses = slices.Clone(f.db.Domains), nil
	f.all, f.ofHard = make([][]occurrence, len(f.db.Relations)), make([][]occurrence, len(f.db.Relations))
	for i, feature := range f.features {
		c, isHard := f.compile(i), f.hard[feature.Weight]
		if isHard {
			f.hardClauses = append(f.hardClauses, c)
		}
		for j := range c.literals {
			l := &c.literals[j]
			if l.Pred == nil {
				continue
			}
			f.all[l.Pred.ID] = append(f.all[l.Pred.ID], occurrence{c, l})
			if isHard {
				f.ofHard[l.Pred.ID] = append(f.ofHard[l.Pred.ID], occurrence{c, l})
			}
		}
	}
}

func (f *Finder) compile(feature int) *clause {
	c := &clause{Clause: f.features[feature].Clause, feature: feature}
	for v, variable := range c.Vars {
		if !variable.Existential {
			c.universal |= 1 << v
		}
	}
	for _, source := range c.Literals {
		l := f.compileLiteral(source)
		l.wide = l.vars &^ c.universal
		c.literals = append(c.literals, l)
	}
	return c
}

func (f *Finder) compileLiteral(source logic.Literal) literal {
	l := literal{Literal: source}
	for column, term := range source.Args {
		term.EachVar(func(v int) { l.vars |= 1 << v })
		switch {
		case source.Pred == nil:
		case term.IsVar():
			l.constants = append(l.constants, facts.Any)
		default:
			l.constants = append(l.constants, f.db.Domains[source.Pred.Args[column].ID].Find(term.Constant))
		}
	}
	return l
}

// Excerpt is a part of a database, and the features that apply to the wanted atoms in it.
type Excerpt struct {
	Database *facts.Database
	Features []logic.Feature
}

// Around returns the excerpt for the instances of some literals, whose constants the database
// has. evidence is a view of the database that says which predicates are open. The result is
// nil if the search took more than limit steps.
func (f *Finder) Around(wanted []logic.Literal, evidence *facts.Database, limit int) *Excerpt {
	g := newGathering(f.newWalk(evidence, limit))
	for _, source := range wanted {
		g.want(f.compileLiteral(source))
	}
	for next := 0; next < len(g.queue) && g.steps > 0; next++ {
		g.follow(g.queue[next])
	}
	return g.excerpt()
}
