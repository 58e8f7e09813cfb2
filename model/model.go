// Package model reads and writes Markov logic networks, and applies them to data.
//
// Three values make a task. An MLN holds declarations and formulas, and never changes.
// A facts.Database holds one world's facts, and can be edited. A Query says what to
// ask. A Model puts them side by side for one call of weights.Learn or query.Run,
// and costs nothing to make:
//
//	mln, err := model.Parse(ctx, text, model.Options{})
//	db := mln.NewDatabase("evidence")
//	err = db.Set(facts.NewAtom("Smokes", "Ann"), true)
//	cancer, err := mln.ParseQueries("Cancer")
//	result, err := query.Run(ctx, mln.With(db).Asking(cancer...), query.Options{})
//
// Load reads all three from files.
package model

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/xrash/smetrics"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/progress"
)

// Options says what to load.
type Options struct {
	// Models and Databases are paths.
	Models, Databases []string
	// Dialect says whose meaning the models, databases and queries have. The zero value is Alchemy's.
	Dialect parser.Dialect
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
	// Queries are lists of queries as ParseQueries takes them, and QueryFiles are paths.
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

// MLN is a checked Markov logic network. It is safe for concurrent use.
type MLN struct {
	Signature *logic.Signature
	// Theory has a copy of each + formula for the constants that were known when the
	// MLN was made. Model.Resolve renews it for others.
	Theory *cnf.Theory
	// ClosedWorld lists the predicates that are declared with * or named in a
	// closed-world comment.
	ClosedWorld []*logic.Predicate

	// shared is what every database starts with, and mentioned the part that formulas name.
	shared, mentioned contents
	listed            map[*logic.Type]bool
	// template is nil if no formula has a + variable.
	template        *template
	funcs           map[string]*logic.Func
	tests           map[string]*logic.Test
	integerUses     []integerUse
	starred         []*logic.Predicate
	formulaMistakes []string

	// dialect and questionMarks say how queries are read.
	dialect       parser.Dialect
	questionMarks bool
	// allOpen leaves unlisted atoms unknown in inference, unless ClosedWorld has their predicate.
	allOpen     bool
	rules       []rule
	constraints []statedConstraint
}

// Model is an MLN with the databases that it is applied to, and what is asked of them.
type Model struct {
	*MLN
	Databases []*facts.Database
	Queries   []Query
}

// NewDatabase returns a database with the MLN's constants and no facts. It also
// serves any MLN that is learned from this one. Messages call it by its name.
func (m *MLN) NewDatabase(name string) *facts.Database {
	db := facts.NewDatabase(name, m.Signature)
	m.shared.declareIn(db)
	return db
}

// With applies the MLN to some databases.
func (m *MLN) With(databases ...*facts.Database) *Model {
	return &Model{MLN: m, Databases: databases}
}

// Asking returns the same MLN and databases with other queries.
func (m *Model) Asking(queries ...Query) *Model {
	return &Model{MLN: m.MLN, Databases: m.Databases, Queries: queries}
}

// WithTheory returns the model with other formulas over the same signature.
func (m *Model) WithTheory(theory *cnf.Theory) *Model {
	other := *m.MLN
	other.Theory, other.template = theory, nil
	return &Model{MLN: &other, Databases: m.Databases, Queries: m.Queries}
}

// Predicates resolves the names given to an option, without repeats.
func (m *MLN) Predicates(option string, names []string) ([]*logic.Predicate, error) {
	var found []*logic.Predicate
	for _, name := range names {
		name = strings.TrimSpace(name)
		if name == "" {
			continue
		}
		p := m.Signature.Predicate(name)
		if bare, arity, _ := strings.Cut(name, "/"); p == nil && m.dialect == parser.LoMRF {
			if named := m.Signature.Predicate(bare); named != nil && arity == strconv.Itoa(len(named.Args)) {
				p = named
			}
		}
		if p == nil {
			return nil, logic.OptionErrorf(option, "%s names %s, which is not a declared predicate%s", option, name, suggestPredicate(m.Signature, name))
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
