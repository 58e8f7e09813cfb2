package facts

import (
	"maps"
	"slices"
	"sync"

	"github.com/athanor/athanor/logic"
)

// membership knows why each constant is in its domain: it was declared, or some fact
// uses it. Formulas range over the domains, so one that has neither reason must go.
type membership struct {
	declared map[*logic.Type][]*Domain
	// uses counts, by type, the declarations of each constant and its mentions in the facts
	// that counted numbers. It is nil until something is taken away.
	uses    [][]int32
	counted int
	// used is, by type, the number of constants that have a use.
	used    []int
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
	db.useAll(t, constants, 1)
}

// Undeclare takes back a call of Declare with the same arguments.
func (db *Database) Undeclare(t *logic.Type, constants *Domain) {
	lists := db.members.declared[t]
	if i := slices.Index(lists, constants); i >= 0 {
		db.countUses()
		db.members.declared[t] = slices.Delete(lists, i, i+1)
		db.useAll(t, constants, -1)
	}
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
	m.uses, m.used, m.counted = make([][]int32, len(db.Domains)), make([]int, len(db.Domains)), 0
	for t, lists := range m.declared {
		for _, constants := range lists {
			db.useAll(t, constants, 1)
		}
	}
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
		m.use(p.Args[i], id, change)
	}
}

func (db *Database) useAll(t *logic.Type, constants *Domain, change int32) {
	if db.members.uses == nil {
		return
	}
	for id := range int32(constants.Len()) {
		db.members.use(t, db.Domains[t.ID].Find(constants.Name(id)), change)
	}
}

func (m *membership) use(t *logic.Type, id, change int32) {
	if missing := int(id) + 1 - len(m.uses[t.ID]); missing > 0 {
		m.uses[t.ID] = append(m.uses[t.ID], make([]int32, missing)...)
	}
	before := m.uses[t.ID][id]
	m.uses[t.ID][id] += change
	if before == 0 || before+change == 0 {
		m.used[t.ID] += int(change)
	}
}

// IsMember reports whether a constant is in its type. One that edits have left without a
// reason is not, although it keeps its number until Tidy. The number may be -1.
func (db *Database) IsMember(t *logic.Type, id int32) bool {
	uses := db.members.uses
	return id >= 0 && (uses == nil || int(id) < len(uses[t.ID]) && uses[t.ID][id] > 0)
}

// Members returns the number of constants for which IsMember holds.
func (db *Database) Members(t *logic.Type) int {
	if db.members.uses == nil {
		return db.Domains[t.ID].Len()
	}
	return db.members.used[t.ID]
}

// Unused returns the number of constants that Tidy would drop.
func (db *Database) Unused() int {
	unused := 0
	for id, used := range db.members.used {
		unused += db.Domains[id].Len() - used
	}
	return unused
}

// Tidy drops the constants that edits have left without a reason, and numbers the
// others anew. Learning and inference call it first, so a run of edits pays once.
func (db *Database) Tidy() {
	m := db.members
	m.tidying.Lock()
	defer m.tidying.Unlock()
	if db.Unused() == 0 {
		return
	}
	db.countUses()
	numbers := make([][]int32, len(db.Domains))
	for _, t := range db.Signature.Types {
		numbers[t.ID] = db.dropUnused(t)
	}
	m.uses, m.used = nil, nil
	*db.lookups = lookups{}
	db.renumberAll(numbers)
}

// Adopt gives a view other domains, by type, each of which is nil or includes its own. Many
// databases can then share the constants of a type, and whatever is worked out from those.
func (db *Database) Adopt(domains []*Domain) {
	numbers := make([][]int32, len(db.Domains))
	for id, domain := range domains {
		if domain == nil {
			continue
		}
		if own := db.Domains[id]; !domain.StartsWith(own) {
			for constant := range int32(own.Len()) {
				numbers[id] = append(numbers[id], domain.Find(own.Name(constant)))
			}
		}
		db.Domains[id] = domain
	}
	db.Values, db.Soft = maps.Clone(db.Values), slices.Clone(db.Soft)
	db.renumberAll(numbers)
}

// renumberAll takes the new number of each constant, for the types in which any changes.
func (db *Database) renumberAll(numbers [][]int32) {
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
		if db.IsMember(t, id) {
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
	for i, fact := range db.Soft {
		if fact.Pred == p {
			db.Soft[i].Args = rewrite(slices.Clone(fact.Args))
		}
	}
}
