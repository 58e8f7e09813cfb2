// Package model loads .mln and .db files into a checked model, and writes a
// model back with learned weights.
package model

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/xrash/smetrics"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/progress"
)

// Options says what to load.
type Options struct {
	// Models and Databases are paths.
	Models, Databases []string
	// MultipleDatabases makes each database a world of its own. If there is one
	// more model file than databases, the type lists of each later model file
	// then go to its own database.
	MultipleDatabases bool
	// AddUnitClauses gives each predicate that lacks one a unit clause.
	AddUnitClauses bool
	// SkipUndeclared passes over the facts of undeclared predicates.
	SkipUndeclared bool
	// Unknowns accepts ?P(A), and SoftEvidence accepts 0.7 P(A).
	Unknowns, SoftEvidence bool
	// Queries are lists of queries as -q takes them, and QueryFiles are paths.
	Queries, QueryFiles []string
	Priors              cnf.Priors
	// Funcs and Tests are computed functions and predicates that formulas may
	// use by name. They replace built-in ones of the same name.
	Funcs []*logic.Func
	Tests []*logic.Test
	Log   progress.Log
	// FS, if set, is read instead of the disk. Its files are plain UTF-8.
	FS fs.FS
}

// Model is a checked model with its data.
type Model struct {
	Signature *logic.Signature
	Theory    *cnf.Theory
	// Databases has at least one entry, even if no file was given. Each domain
	// holds the constants of the model, then those of the facts, the queries,
	// and the other databases if a + variable has its type. No relation is open.
	Databases []*facts.Database
	// ClosedWorld lists the predicates that are declared with * or named in a
	// closed-world comment.
	ClosedWorld []*logic.Predicate
	Queries     []Query

	starred      []*logic.Predicate
	formulaSlips []string
}

// Query is a conjunction of literals over predicates. A bare predicate name is
// one literal whose variables all differ.
type Query struct {
	Vars     []logic.Variable
	Literals []logic.Literal
	// Text is the query without spaces, as a result file shows it.
	Text string
	Pos  logic.Pos
}

// Predicates resolves the names given to a flag, without repeats.
func (m *Model) Predicates(flag string, names []string) ([]*logic.Predicate, error) {
	var found []*logic.Predicate
	for _, name := range names {
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		p := m.Signature.Predicate(name)
		if p == nil {
			return nil, fmt.Errorf("-%s names %s, which is not a declared predicate%s",
				strings.TrimLeft(flag, "-"), name, suggestPredicate(m.Signature, name))
		}
		if !slices.Contains(found, p) {
			found = append(found, p)
		}
	}
	return found, nil
}

// suggestPredicate returns the end of a message that offers the nearest declared
// name, or nothing if none is near.
func suggestPredicate(signature *logic.Signature, typed string) string {
	best, suggestion := min(len(typed)/3+1, 4), ""
	for _, p := range signature.Predicates {
		if difference := len(p.Name) - len(typed); max(difference, -difference) >= best || len(typed) > maxSuggestedBytes {
			continue
		}
		if distance := smetrics.WagnerFischer(strings.ToLower(p.Name), strings.ToLower(typed), 1, 1, 1); distance < best {
			best, suggestion = distance, "; did you mean "+p.Name+"?"
		}
	}
	return suggestion
}

// maxSuggestedBytes is the longest name that gets a suggestion, whose cost is quadratic.
const maxSuggestedBytes = 200
