package facts

import "github.com/athanor/athanor/logic"

// State is the way in which a database lists an atom.
type State uint8

// The states, as a .db file writes them.
const (
	True     State = iota // P(A)
	False                 // !P(A)
	Unknown               // ?P(A)
	Soft                  // 0.7 P(A)
	Real                  // P(A) 2.5
	Unlisted              // no line
)

// Fact is what a database says of an atom. As a value, an edit can be kept and undone.
type Fact struct {
	Atom
	State State
	// Number is the probability of a Soft atom, or the value of a Real one.
	Number float64
}

// Apply makes the database say a fact, whatever it said of the atom before. An error
// changes nothing.
func (db *Database) Apply(f Fact) error {
	switch f.State {
	case True, False:
		return db.Set(f.Atom, f.State == True)
	case Unknown:
		return db.SetUnknown(f.Atom)
	case Soft:
		return db.SetProbability(f.Atom, f.Number)
	case Real:
		return db.SetValue(f.Atom, f.Number)
	case Unlisted:
		return db.Unset(f.Atom)
	}
	return logic.Errorf(logic.Pos{}, "%s has the undefined state %d", f.Atom, f.State)
}

// Lookup returns what the database says of an atom.
func (db *Database) Lookup(a Atom) (Fact, error) {
	p, tuple, err := db.Find(a)
	if err != nil {
		return Fact{}, err
	}
	r := db.Relations[p.ID]
	switch {
	case r.True.Has(tuple) && p.IsReal:
		value, _ := db.Value(p, tuple)
		return Fact{a, Real, value}, nil
	case r.True.Has(tuple):
		return Fact{Atom: a, State: True}, nil
	case r.False.Has(tuple):
		return Fact{Atom: a, State: False}, nil
	case !r.Unknown.Has(tuple):
		return Fact{Atom: a, State: Unlisted}, nil
	}
	if soft := db.SoftFact(p, tuple); soft != nil {
		return Fact{a, Soft, soft.P}, nil
	}
	return Fact{Atom: a, State: Unknown}, nil
}

// Find returns an atom's predicate, and numbers its constants, with -1 for those that are new.
func (db *Database) Find(a Atom) (*logic.Predicate, []int32, error) {
	p, err := db.predicateOf(a)
	if err != nil {
		return nil, nil, err
	}
	return p, db.find(p, a), nil
}
