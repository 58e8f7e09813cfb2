package query

import (
	"errors"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/excerpt"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/progress"
)

// transaction edits a database, and can tell what it changed or undo it. It keeps names,
// since a run over the whole database numbers the constants anew.
type transaction struct {
	db *facts.Database
	// replaced holds what was said of each edited atom before.
	replaced []facts.Fact
	// touched holds the constants of those atoms and of queries, as they were first met.
	touched  []touchedConstant
	declared map[*logic.Type]*facts.Domain
	// wereEmpty marks the predicates that had no facts.
	wereEmpty []bool
}

type touchedConstant struct {
	of        *logic.Type
	name      string
	wasMember bool
}

func (s *Session) begin() *transaction {
	t := &transaction{db: s.db, wereEmpty: make([]bool, len(s.db.Relations))}
	for id, r := range s.db.Relations {
		t.wereEmpty[id] = r.Len() == 0
	}
	return t
}

func isMember(db *facts.Database, t *logic.Type, name string) bool {
	return db.IsMember(t, db.Domains[t.ID].Find(name))
}

func (t *transaction) isEmpty() bool { return len(t.replaced) == 0 && len(t.touched) == 0 }

func (t *transaction) apply(edits []facts.Fact) error {
	for _, edit := range edits {
		p, tuple, err := t.db.Find(edit.Atom)
		if err != nil {
			return err
		}
		for i, id := range tuple {
			t.touched = append(t.touched, touchedConstant{p.Args[i], edit.Args[i], t.db.IsMember(p.Args[i], id)})
		}
	}
	for _, edit := range edits {
		old, err := t.db.Lookup(edit.Atom)
		if err == nil {
			err = t.db.Apply(edit)
		}
		if err != nil {
			return err
		}
		if old.State != edit.State || old.Number != edit.Number {
			t.replaced = append(t.replaced, old)
		}
	}
	return nil
}

// declare adds the constants that only the queries have to their types, as Run does.
func (t *transaction) declare(queries []model.Query, log progress.Log) {
	var names []string
	for _, q := range queries {
		for _, l := range q.Literals {
			for i, term := range l.Args {
				of := l.Pred.Args[i]
				if term.IsVar() || isMember(t.db, of, term.Constant) {
					continue
				}
				if t.declared == nil {
					t.declared = map[*logic.Type]*facts.Domain{}
				}
				if t.declared[of] == nil {
					t.declared[of] = &facts.Domain{}
				}
				if t.declared[of].Find(term.Constant) < 0 {
					t.declared[of].Add(term.Constant)
					t.touched = append(t.touched, touchedConstant{of: of, name: term.Constant})
					names = append(names, term.Constant)
				}
			}
		}
	}
	for of, constants := range t.declared {
		t.db.Declare(of, constants)
	}
	if names != nil {
		log.Warnf("the queries add constants that neither the model nor the evidence has: %s", progress.Some(names))
	}
}

// changes lists the differences so far. evidence says which predicates are open now.
func (t *transaction) changes(evidence *facts.Database) (changes excerpt.Changes) {
	for _, old := range t.replaced {
		if p, tuple, _ := t.db.Find(old.Atom); !slices.Contains(tuple, -1) {
			changes.Atoms = append(changes.Atoms, excerpt.Atom{Pred: p, Args: tuple})
		}
	}
	seen := map[excerpt.Constant]bool{}
	for _, touched := range t.touched {
		c := excerpt.Constant{Type: touched.of, ID: t.db.Domains[touched.of.ID].Find(touched.name)}
		switch isMember := t.db.IsMember(c.Type, c.ID); {
		case seen[c] || isMember == touched.wasMember:
		case isMember:
			changes.Joined = append(changes.Joined, c)
		default:
			changes.Left = append(changes.Left, c)
		}
		seen[c] = true
	}
	for _, p := range t.db.Signature.Predicates {
		if r := evidence.Relations[p.ID]; t.wereEmpty[p.ID] && r.Len() > 0 && !r.Open {
			changes.Closed = append(changes.Closed, p)
		}
	}
	return changes
}

// undo goes back through states that the database has been in, so it should not fail.
func (t *transaction) undo() (err error) {
	for of, constants := range t.declared {
		t.db.Undeclare(of, constants)
	}
	for _, old := range slices.Backward(t.replaced) {
		err = errors.Join(err, t.db.Apply(old))
	}
	return err
}
