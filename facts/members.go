package facts

import (
	"slices"
	"sync"

	"github.com/athanor/athanor/logic"
)

// membership knows why each constant is in its domain: it was declared, or some fact
// uses it. Formulas range over the domains, so one that has neither reason must go.
type membership struct {
	declared map[*logic.Type][]*Domain
	// uses counts the mentions of each constant, by type, in the facts that counted
	// numbers. It is nil until a fact is unset.
	uses    [][]int32
	counted int
	// unused is the number of constants whose uses have fallen to 0 since the last Tidy.
	unused  int
	tidying sync.Mutex
}

// Declare keeps some constants in a type, whether or not a fact uses them. They must
// not change afterwards.
func (db *Database) Declare(t *logic.Type, constants *Domain) {
	if db.members.declared == nil {
		db.members.declared = map[*logic.Type][]*Domain{}
	}
	db.members.declared[t] = append(db.members.declared[t], constants)
	db.Domains[t.ID].AddAll(constants)
}

// AddConstants declares any texts as constants of a type, as NewAtom spells them.
func (db *Database) AddConstants(typeName string, texts ...string) error {
	t := db.Signature.Type(typeName)
	if t == nil {
		return logic.Errorf(logic.Pos{}, "the type %s is not declared", typeName)
	}
	constants := &Domain{}
	for _, text := range texts {
		constants.Add(logic.Quote(text))
	}
	db.Declare(t, constants)
	return nil
}

// countUses counts afresh, unless every change to the tables has been followed.
func (db *Database) countUses() {
	m := db.members
	if m.uses != nil && m.counted == db.Len() {
		return
	}
	m.uses, m.counted = make([][]int32, len(db.Domains)), 0
	for _, p := range db.Signature.Predicates {
		for _, table := range db.Relations[p.ID].tables() {
			for row := range table.Len() {
				db.use(p, table.Row(row), 1)
			}
		}
	}
}

// use follows the coming (1) or going (-1) of a fact.
func (db *Database) use(p *logic.Predicate, tuple []int32, change int32) {
	m := db.members
	if m.uses == nil {
		return
	}
	m.counted += int(change)
	for i, id := range tuple {
		t := p.Args[i]
		if missing := db.Domains[t.ID].Len() - len(m.uses[t.ID]); missing > 0 {
			m.uses[t.ID] = append(m.uses[t.ID], make([]int32, missing)...)
		}
		m.uses[t.ID][id] += change
		if !db.isMember(t, id) {
			m.unused++
		}
	}
}

func (db *Database) isMember(t *logic.Type, id int32) bool {
	if uses := db.members.uses[t.ID]; int(id) < len(uses) && uses[id] > 0 {
		return true
	}
	name := db.Domains[t.ID].Name(id)
	return slices.ContainsFunc(db.members.declared[t], func(d *Domain) bool { return d.Find(name) >= 0 })
}

// Tidy drops the constants that edits have left without a reason, and numbers the
// others anew. Learning and inference call it first, so a run of edits pays once.
func (db *Database) Tidy() {
	m := db.members
	m.tidying.Lock()
	defer m.tidying.Unlock()
	if m.unused == 0 {
		return
	}
	db.countUses()
	numbers := make([][]int32, len(db.Domains))
	for _, t := range db.Signature.Types {
		numbers[t.ID] = db.dropUnused(t)
	}
	m.uses, m.unused = nil, 0
	for _, p := range db.Signature.Predicates {
		if slices.ContainsFunc(p.Args, func(t *logic.Type) bool { return numbers[t.ID] != nil }) {
			db.renumber(p, numbers)
		}
	}
}

// dropUnused returns each constant's new number, or nil if none is dropped.
func (db *Database) dropUnused(t *logic.Type) []int32 {
	old, kept := db.Domains[t.ID], &Domain{}
	numbers := make([]int32, old.Len())
	for id := range int32(old.Len()) {
		if db.isMember(t, id) {
			numbers[id] = kept.Add(old.Name(id))
		}
	}
	if kept.Len() == old.Len() {
		return nil
	}
	db.Domains[t.ID] = kept
	return numbers
}

func (db *Database) renumber(p *logic.Predicate, numbers [][]int32) {
	rewrite := func(tuple []int32) []int32 {
		for i, t := range p.Args {
			if numbers[t.ID] != nil {
				tuple[i] = numbers[t.ID][tuple[i]]
			}
		}
		return tuple
	}
	renewed := NewRelation(len(p.Args))
	renewed.Open = db.Relations[p.ID].Open
	var tuple []int32
	for i, table := range db.Relations[p.ID].tables() {
		for row := range table.Len() {
			tuple = append(tuple[:0], table.Row(row)...)
			renewed.tables()[i].Add(rewrite(tuple))
		}
	}
	db.Relations[p.ID] = renewed
	if values := db.Values[p]; values != nil {
		db.Values[p] = nil
		for row := range values.Len() {
			db.AddValue(p, rewrite(slices.Clone(values.Row(row))), values.Weight(row))
		}
	}
	for _, fact := range db.Soft {
		if fact.Pred == p {
			rewrite(fact.Args)
		}
	}
}
