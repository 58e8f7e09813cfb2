package weights

import (
	"context"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/learning"
)

// clearlyFew is half of partlyLabelled, since joins count the groundings that merge or always
// hold, and the network does not.
const clearlyFew = learning.PartlyLabelled / 2

// fewTiesAreMissing reports whether counting alone shows that labels are seldom tied to missing
// ones, as at the ends of sequences of different lengths. That spares a second grounding.
func (l *learner) fewTiesAreMissing(ctx context.Context) bool {
	all, missing := 0.0, 0.0
	for _, db := range l.Model.Databases {
		w, err := l.Program.Bind(ctx, l.Hidden(db))
		if err != nil || len(w.Wholes) > 0 {
			return false
		}
		for _, c := range w.Clauses {
			open := slices.DeleteFunc(slices.Clone(c.Literals), func(lit bind.Literal) bool { return !w.Relations[lit.Pred.ID].HasOpenAtoms() })
			isUnusual := func(lit bind.Literal) bool {
				return lit.Wide != 0 || !lit.Pred.HasBlocks() || !slices.Contains(l.Predicted, lit.Pred)
			}
			if len(open) > 2 || len(open) == 2 && slices.ContainsFunc(open, isUnusual) {
				return false
			}
			if len(open) < 2 {
				continue
			}
			q := c.Where(func(_ int, lit bind.Literal) join.Atom { return w.MayBeFalse(c, lit) })
			count := func(atoms ...join.Atom) float64 {
				return join.Count(ctx, join.Query{Sizes: q.Sizes, Atoms: slices.Concat(q.Atoms, atoms), Filters: q.Filters})
			}
			first, second := isLabelled(db, open[0]), isLabelled(db, open[1])
			ties := count(first) + count(second)
			all, missing = all+ties, missing+ties-2*count(first, second)
		}
	}
	return missing <= clearlyFew*all
}

// isLabelled returns the atom that holds if a literal's block has a true atom.
func isLabelled(db *facts.Database, l bind.Literal) join.Atom {
	keyArgs := l.Pred.KeyArgs()
	atom := join.Atom{Table: db.Relations[l.Pred.ID].True.Project(keyArgs)}
	for _, column := range keyArgs {
		atom.Args = append(atom.Args, l.Args[column])
	}
	return atom
}
