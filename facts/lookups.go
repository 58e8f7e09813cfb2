package facts

import (
	"iter"
	"math"
	"slices"

	"github.com/athanor/athanor/logic"
)

// lookups are the indexes that follow edits, each in constant time. An Index is quicker to
// join with, but a change drops it. They are built on first use, so even reading through
// them counts as an edit where goroutines share the database.
type lookups struct {
	columns map[*Table][]*rowLists
	// soft holds the atoms of Database.Soft, with their places there as weights.
	soft      map[*logic.Predicate]*Table
	softFacts int
}

// rowLists links the rows of a table that have the same value in one column. Rows are
// stored plus one, so that 0 ends a list.
type rowLists struct {
	byValue []rowList
	byRow   []rowLinks
}

type (
	rowList  struct{ first, length int32 }
	rowLinks struct{ previous, next int32 }
)

func (x *rowLists) of(value int32) rowList {
	if value < 0 || int(value) >= len(x.byValue) {
		return rowList{}
	}
	return x.byValue[value]
}

func (x *rowLists) link(row int, value int32) {
	if missing := int(value) + 1 - len(x.byValue); missing > 0 {
		x.byValue = append(x.byValue, make([]rowList, missing)...)
	}
	if row == len(x.byRow) {
		x.byRow = append(x.byRow, rowLinks{})
	}
	list := &x.byValue[value]
	x.byRow[row] = rowLinks{next: list.first}
	if list.first != 0 {
		x.byRow[list.first-1].previous = int32(row + 1)
	}
	list.first = int32(row + 1)
	list.length++
}

func (x *rowLists) unlink(row int, value int32) {
	list, links := &x.byValue[value], x.byRow[row]
	if links.previous == 0 {
		list.first = links.next
	} else {
		x.byRow[links.previous-1].next = links.next
	}
	if links.next != 0 {
		x.byRow[links.next-1].previous = links.previous
	}
	list.length--
}

// listsOf returns a table's lists by column, or nil if none is built. It forgets those
// that missed a change to the table.
func (db *Database) listsOf(t *Table) []*rowLists {
	columns := db.lookups.columns[t]
	for column, x := range columns {
		if x != nil && len(x.byRow) != t.Len() {
			columns[column] = nil
		}
	}
	return columns
}

func (db *Database) addRow(t *Table, tuple []int32) {
	columns := db.listsOf(t)
	row, _ := t.Add(tuple)
	for column, x := range columns {
		if x != nil {
			x.link(row, tuple[column])
		}
	}
}

// removeRow follows Table.Remove, in which the last row takes the place of the one that goes.
func (db *Database) removeRow(t *Table, tuple []int32) bool {
	row, last := t.Find(tuple), t.Len()-1
	if row < 0 {
		return false
	}
	for column, x := range db.listsOf(t) {
		if x == nil {
			continue
		}
		x.unlink(row, tuple[column])
		if row < last {
			x.unlink(last, t.Row(last)[column])
			x.link(row, t.Row(last)[column])
		}
		x.byRow = x.byRow[:last]
	}
	return t.Remove(tuple)
}

// Any stands for every constant in a pattern.
const Any = math.MinInt32

// shortest returns the shortest list that holds all matches of a pattern. The lists are nil
// if the pattern names no constant.
func (db *Database) shortest(t *Table, pattern []int32) (lists *rowLists, list rowList) {
	columns := db.listsOf(t)
	for column, value := range pattern {
		if value == Any {
			continue
		}
		if columns == nil {
			if db.lookups.columns == nil {
				db.lookups.columns = map[*Table][]*rowLists{}
			}
			columns = make([]*rowLists, t.arity)
			db.lookups.columns[t] = columns
		}
		if columns[column] == nil {
			columns[column] = &rowLists{byRow: make([]rowLinks, 0, t.Len())}
			for row := range t.Len() {
				columns[column].link(row, t.Row(row)[column])
			}
		}
		if own := columns[column].of(value); lists == nil || own.length < list.length {
			lists, list = columns[column], own
		}
	}
	return lists, list
}

// Candidates returns the number of rows that Matching looks at.
func (db *Database) Candidates(t *Table, pattern []int32) int {
	lists, list := db.shortest(t, pattern)
	if lists == nil {
		return t.Len()
	}
	return int(list.length)
}

// Matching yields the rows of one of the database's tables that agree with a pattern.
func (db *Database) Matching(t *Table, pattern []int32) iter.Seq[[]int32] {
	agrees := func(want, got int32) bool { return want == Any || want == got }
	return func(yield func([]int32) bool) {
		lists, list := db.shortest(t, pattern)
		if lists == nil {
			for row := 0; row < t.Len() && yield(t.Row(row)); {
				row++
			}
			return
		}
		for at := list.first; at != 0; at = lists.byRow[at-1].next {
			row := t.Row(int(at - 1))
			if slices.EqualFunc(pattern, row, agrees) && !yield(row) {
				return
			}
		}
	}
}

// SoftFact returns the soft evidence on an atom, or nil.
func (db *Database) SoftFact(p *logic.Predicate, tuple []int32) *SoftFact {
	if place := db.softPlace(p, tuple); place >= 0 {
		return &db.Soft[place]
	}
	return nil
}

func (db *Database) softPlace(p *logic.Predicate, tuple []int32) int {
	l := db.lookups
	if l.softFacts != len(db.Soft) {
		l.soft, l.softFacts = nil, 0
		for _, fact := range db.Soft {
			l.appendSoft(fact)
		}
	}
	places := l.soft[p]
	if places == nil || !places.Has(tuple) {
		return -1
	}
	return int(places.Weight(places.Find(tuple)))
}

func (l *lookups) appendSoft(fact SoftFact) {
	if l.soft == nil {
		l.soft = map[*logic.Predicate]*Table{}
	}
	if l.soft[fact.Pred] == nil {
		l.soft[fact.Pred] = NewTable(len(fact.Args))
	}
	l.soft[fact.Pred].AddWeight(fact.Args, float64(l.softFacts))
	l.softFacts++
}

// AddSoft records the soft evidence on an unknown atom that has none yet.
func (db *Database) AddSoft(fact SoftFact) {
	if db.lookups.softFacts == len(db.Soft) {
		db.lookups.appendSoft(fact)
	}
	db.Soft = append(db.Soft, fact)
}

func (db *Database) removeSoft(p *logic.Predicate, tuple []int32) {
	place, last := db.softPlace(p, tuple), len(db.Soft)-1
	if place < 0 {
		return
	}
	moved := db.Soft[last]
	db.lookups.soft[moved.Pred].AddWeight(moved.Args, float64(place-last))
	db.lookups.soft[p].Remove(tuple)
	db.lookups.softFacts--
	db.Soft[place] = moved
	db.Soft = db.Soft[:last]
}
