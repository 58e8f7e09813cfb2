package model

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

// IsLocal reports whether the MLN is a set of clauses and weights that no database changes,
// so that a part of a database means alone what it means in the whole.
func (m *MLN) IsLocal() bool {
	return m.template == nil && len(m.rules) == 0 && len(m.constraints) == 0 && !m.Theory.DependsOnConstants() &&
		!slices.ContainsFunc(m.Theory.Features, func(f logic.Feature) bool { return f.Whole != nil })
}

// Excerpt returns a local MLN with some of its features, for a part of a database. It
// declares no constants, and opens no predicate that the database leaves closed.
func (m *MLN) Excerpt(features []logic.Feature) *MLN {
	part := *m
	part.Theory, part.ClosedWorld, part.shared = m.Theory.WithFeatures(features), m.Signature.Predicates, contents{}
	return &part
}

// DeclareIn gives a database the MLN's constants, as NewDatabase does. A database lacks some
// if it was made for the MLN that this one was learned from.
func (m *MLN) DeclareIn(db *facts.Database) { m.shared.declareIn(db) }
