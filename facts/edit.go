package facts

import (
	"slices"
	"strings"

	"github.com/athanor/athanor/logic"
)

// Atom names a ground atom. Its arguments are constants as a .db file spells them.
type Atom struct {
	Predicate string
	Args      []string
}

// NewAtom returns the atom over any texts, each quoted if it is no constant as it stands.
func NewAtom(predicate string, texts ...string) Atom {
	args := make([]string, len(texts))
	for i, text := range texts {
		args[i] = logic.Quote(text)
	}
	return Atom{predicate, args}
}

func (a Atom) String() string {
	if len(a.Args) == 0 {
		return a.Predicate
	}
	return a.Predicate + "(" + strings.Join(a.Args, ",") + ")"
}

// Set makes an atom true or false, whatever was said of it before. A second value
// for a block or a function is a *logic.Contradiction. An error changes nothing.
func (db *Database) Set(a Atom, truth bool) error {
	p, err := db.booleanOf(a)
	if err != nil {
		return err
	}
	if !truth {
		db.list(p, a, db.Relations[p.ID].False)
		return nil
	}
	if rival := db.rivalOf(p, a); rival != nil {
		return logic.Contradictionf("%s cannot be true while %s is, since %s allows only one", a, db.AtomName(p, rival), p.Declaration())
	}
	db.list(p, a, db.Relations[p.ID].True)
	return nil
}

// SetUnknown leaves an atom open, as ?P(A) does.
func (db *Database) SetUnknown(a Atom) error {
	_, _, err := db.open(a)
	return err
}

// SetProbability gives soft evidence, as 0.7 P(A) does.
func (db *Database) SetProbability(a Atom, probability float64) error {
	if probability == 0 || probability == 1 {
		return db.Set(a, probability == 1)
	}
	if !(probability > 0 && probability < 1) {
		return logic.Errorf(logic.Pos{}, "the probability of %s is %g, which is not between 0 and 1", a, probability)
	}
	p, tuple, err := db.open(a)
	if err == nil {
		db.AddSoft(SoftFact{Pred: p, Args: tuple, P: probability})
	}
	return err
}

// Unset forgets what was said of an atom, if anything. A constant that is not
// declared leaves its type with its last fact.
func (db *Database) Unset(a Atom) error {
	p, err := db.predicateOf(a)
	if err == nil {
		db.countUses()
		db.unlist(p, db.find(p, a))
	}
	return err
}

func (db *Database) predicateOf(a Atom) (*logic.Predicate, error) {
	p := db.Signature.Predicate(a.Predicate)
	switch {
	case p == nil:
		return nil, logic.Errorf(logic.Pos{}, "the predicate %s is not declared", a.Predicate)
	case len(p.Args) != len(a.Args):
		return nil, logic.Errorf(logic.Pos{}, "%s does not have the arguments of %s", a, p.Declaration())
	case slices.Contains(a.Args, ""):
		return nil, logic.Errorf(logic.Pos{}, "%s has an empty argument", a)
	}
	return p, nil
}

// find numbers an atom's constants, with -1 for those that are new.
func (db *Database) find(p *logic.Predicate, a Atom) []int32 {
	tuple := make([]int32, len(a.Args))
	for i, name := range a.Args {
		tuple[i] = db.Domains[p.Args[i].ID].Find(name)
	}
	return tuple
}

// rivalOf returns another true atom of the same block or function call, or nil.
func (db *Database) rivalOf(p *logic.Predicate, a Atom) []int32 {
	columns := p.Exclusive
	if p.IsFunction {
		columns = []int{0}
	}
	if len(columns) == 0 {
		return nil
	}
	own := db.find(p, a)
	pattern := slices.Clone(own)
	for _, column := range columns {
		pattern[column] = Any
	}
	for other := range db.Matching(db.Relations[p.ID].True, pattern) {
		if !slices.Equal(other, own) {
			return other
		}
	}
	return nil
}

func (db *Database) open(a Atom) (*logic.Predicate, []int32, error) {
	p, err := db.booleanOf(a)
	if err != nil {
		return nil, nil, err
	}
	if p.IsFunction {
		return nil, nil, logic.Errorf(logic.Pos{}, "%s is the table of a function, so %s must be true or false", p.Name, a)
	}
	return p, db.list(p, a, db.Relations[p.ID].Unknown), nil
}

// list moves an atom to one of its relation's tables.
func (db *Database) list(p *logic.Predicate, a Atom, table *Table) []int32 {
	tuple := make([]int32, len(a.Args))
	for i, name := range a.Args {
		tuple[i] = db.Domains[p.Args[i].ID].Add(name)
	}
	db.unlist(p, tuple)
	db.addRow(table, tuple)
	db.use(p, tuple, 1)
	return tuple
}

func (db *Database) unlist(p *logic.Predicate, tuple []int32) {
	r := db.Relations[p.ID]
	if r.Unknown.Has(tuple) {
		db.removeSoft(p, tuple)
	}
	if values := db.Values[p]; values != nil {
		values.Remove(tuple)
	}
	if db.removeRow(r.True, tuple) || db.removeRow(r.False, tuple) || db.removeRow(r.Unknown, tuple) {
		db.use(p, tuple, -1)
	}
}
