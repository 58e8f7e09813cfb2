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

// New returns a finder, or nil if a clause has too many variables. Each feature must be a
// clause whose constants the database declares. hard has an entry for each weight.
func New(db *facts.Database, features []logic.Feature, hard []bool) *Finder {
	if slices.ContainsFunc(features, func(f logic.Feature) bool { return len(f.Clause.Vars) > maxVariables }) {
		return nil
	}
	return &Finder{db: db, features: features, hard: hard}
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
