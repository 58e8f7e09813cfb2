package facts

import (
	"math"

	"github.com/athanor/athanor/logic"
)

// MaxValue bounds a real value, and a term over such values, so that sums of their squares
// stay finite.
const MaxValue = 1e100

// SetValue gives an atom of a real-valued predicate its value, as "Length(A) 0.42" does.
func (db *Database) SetValue(a Atom, value float64) error {
	p, err := db.predicateOf(a)
	switch {
	case err != nil:
		return err
	case !p.IsReal:
		return logic.Errorf(logic.Pos{}, "%s is true or false, since no formula reads %s as a number", a, p.Name)
	case !(math.Abs(value) <= MaxValue):
		return logic.Errorf(logic.Pos{}, "the value of %s is %g, which is not between -%g and %[3]g", a, value, MaxValue)
	}
	db.AddValue(p, db.list(p, a, db.Relations[p.ID].True), value)
	return nil
}

// AddValue records the value of a true atom that has none yet.
func (db *Database) AddValue(p *logic.Predicate, tuple []int32, value float64) {
	if db.Values == nil {
		db.Values = map[*logic.Predicate]*Table{}
	}
	if db.Values[p] == nil {
		db.Values[p] = NewTable(len(tuple))
	}
	db.Values[p].AddWeight(tuple, value)
}

// Value returns the real value of an atom, if it has one.
func (db *Database) Value(p *logic.Predicate, tuple []int32) (value float64, isGiven bool) {
	values := db.Values[p]
	if values == nil {
		return 0, false
	}
	row := values.Find(tuple)
	if row < 0 {
		return 0, false
	}
	return values.Weight(row), true
}

// booleanOf is predicateOf for the edits that do not suit a real-valued predicate.
func (db *Database) booleanOf(a Atom) (*logic.Predicate, error) {
	p, err := db.predicateOf(a)
	if err == nil && p.IsReal {
		return nil, logic.Errorf(logic.Pos{}, "%s has a real value: give it with SetValue, or leave it out with Unset", a)
	}
	return p, err
}
