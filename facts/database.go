// Package facts stores databases: numbered constants, typed domains and indexed
// relations.
package facts

import (
	"slices"

	"github.com/athanor/athanor/logic"
)

// Relation holds what a database says of one predicate. The three tables are
// disjoint, and their columns are numbered by the argument types' domains.
type Relation struct {
	True, False, Unknown *Table
	// Open makes atoms that are in no table unknown instead of false.
	Open bool
}

// NewRelation returns a closed relation without facts.
func NewRelation(arity int) Relation {
	return Relation{True: NewTable(arity), False: NewTable(arity), Unknown: NewTable(arity)}
}

func (r Relation) tables() [3]*Table { return [3]*Table{r.True, r.False, r.Unknown} }

// Len returns the number of listed atoms.
func (r Relation) Len() int { return r.True.Len() + r.False.Len() + r.Unknown.Len() }

// SoftFact is evidence that multiplies the odds of an atom by P/(1-P).
type SoftFact struct {
	Pred *logic.Predicate
	Args []int32
	P    float64
	Pos  logic.Pos
}

// Database is one world: a domain for each type and a relation for each
// predicate of its signature, both indexed by ID.
//
// Several goroutines may read or query a database while none edits it.
type Database struct {
	// Name says in messages where the facts came from.
	Name      string
	Signature *logic.Signature
	Domains   []*Domain
	Relations []Relation
	// Soft lists soft evidence. Its atoms are also in their Unknown tables.
	Soft []SoftFact
	// Values holds the true atoms of each real-valued predicate that has any, with their
	// values as weights.
	Values map[*logic.Predicate]*Table

	members *membership
	lookups *lookups
}

// NewDatabase returns an empty database.
func NewDatabase(name string, signature *logic.Signature) *Database {
	db := &Database{Name: name, Signature: signature, members: &membership{}, lookups: &lookups{}}
	db.Extend()
	return db
}

// Extend makes room for what the signature has gained since the last call.
func (db *Database) Extend() {
	for range db.Signature.Types[len(db.Domains):] {
		db.Domains = append(db.Domains, &Domain{})
	}
	for _, p := range db.Signature.Predicates[len(db.Relations):] {
		db.Relations = append(db.Relations, NewRelation(len(p.Args)))
	}
}

// View returns a database that shares this one's domains and tables, but whose
// domains and relations can be replaced or opened without changing it. A view is
// not for editing, and lasts until the next edit of its source.
func (db *Database) View() *Database {
	view := *db
	view.Domains, view.Relations, view.members = slices.Clone(db.Domains), slices.Clone(db.Relations), &membership{}
	view.lookups = &lookups{}
	return &view
}

// Len returns the number of listed atoms.
func (db *Database) Len() int {
	total := 0
	for _, r := range db.Relations {
		total += r.Len()
	}
	return total
}

// Sizes returns the domain size of each argument of p.
func (db *Database) Sizes(p *logic.Predicate) []int32 {
	sizes := make([]int32, len(p.Args))
	for i, t := range p.Args {
		sizes[i] = int32(db.Domains[t.ID].Len())
	}
	return sizes
}

// AtomName spells a ground atom as a .db file does.
func (db *Database) AtomName(p *logic.Predicate, args []int32) string {
	names := make([]string, len(args))
	for i, id := range args {
		names[i] = db.Domains[p.Args[i].ID].Name(id)
	}
	return Atom{p.Name, names}.String()
}
