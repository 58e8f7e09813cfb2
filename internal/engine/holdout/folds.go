// Package holdout divides target atoms into folds, so that what is held out is about new items.
package holdout

import (
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

// Folds divides target atoms for cross-validation: by database or, in a single one, by item.
type Folds struct {
	databases int
	items     ItemFolds
}

// NewFolds divides the atoms of some targets that are predicted together.
func NewFolds(databases []*facts.Database, targets []*logic.Predicate) *Folds {
	f := &Folds{databases: len(databases)}
	if len(databases) == 1 {
		f.items = NewItemFolds(databases[0], targets)
	}
	return f
}

// Len returns the number of folds.
func (f *Folds) Len() int {
	if f.databases == 1 {
		return Parts
	}
	return min(Parts, f.databases)
}

// Place says where an atom is held out.
type Place struct {
	// Fold is the one that predicts it.
	Fold    uint8
	touched FoldSet
}

// Teaches reports whether the weights that predict a fold may be fitted to the atom.
func (p Place) Teaches(fold int) bool { return !p.touched.Has(fold) }

// Of returns the place of an atom of one of the databases.
func (f *Folds) Of(database int, p *logic.Predicate, args []int32) Place {
	if f.databases > 1 {
		fold := database % f.Len()
		return Place{uint8(fold), 1 << fold}
	}
	fold, touched := f.items.Of(p, args)
	return Place{uint8(fold), touched}
}
