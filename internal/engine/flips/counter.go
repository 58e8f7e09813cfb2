package flips

import (
	"context"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/logic"
)

// Counter gives the flip counts of single atoms in a database that is bound once,
// for a search that tries many clauses. It is safe for concurrent use.
type Counter struct{ w *bind.World }

// NewCounter binds a database that has no unknown atoms.
func NewCounter(ctx context.Context, p *bind.Program, db *facts.Database) (*Counter, error) {
	w, err := p.Bind(ctx, db)
	return &Counter{w}, err
}

// Queries is the flip counts of one predicate's atoms, as queries that have yet to run.
type Queries struct {
	arity int
	terms []flipTerm
}

// OfProgram returns the flip counts of the program's own features.
func (c *Counter) OfProgram(ctx context.Context, pred *logic.Predicate) (Queries, error) {
	terms, err := allFlipTerms(c.w.Within(ctx), pred)
	return Queries{len(pred.Args), terms}, err
}

// OfClause returns, for each predicate, the flip counts of a clause that need not
// be in the program. They count towards weight 0.
func (c *Counter) OfClause(ctx context.Context, clause *logic.Clause, preds []*logic.Predicate) ([]Queries, error) {
	all := make([]Queries, len(preds))
	w := c.w.Within(ctx)
	bound, err := w.BindClause(clause)
	for i, pred := range preds {
		all[i].arity = len(pred.Args)
		if bound != nil && err == nil {
			all[i].terms, err = flipTerms(w, bound, nil, pred)
		}
	}
	return all, err
}

// Args returns the arguments that the counts may depend on.
func (f Queries) Args() join.Set {
	var args join.Set
	for _, t := range f.terms {
		args |= t.Query.Vars() | join.SetOf(t.slots...)
	}
	return args & join.First(f.arity)
}

// AtomList lists atoms by some of their arguments, with a column for each.
type AtomList struct {
	*facts.Table
	Args join.Set
	// IsGrid says that the rows are all those of facts.Tuples, in its order.
	IsGrid bool
}

// Each reports the counts of the atoms in a list, in parts to be added up. The list's
// arguments include Args. Each gives up, and returns false, once it has met more than
// limit matches or expects to, or when ctx ends.
func (f Queries) Each(ctx context.Context, atoms AtomList, limit float64, visit func(row int, weight int32, amount float64)) bool {
	args := atoms.Args
	columns := slices.Collect(args.All())
	binding, tuple := make([]int32, join.MaxVars), make([]int32, 0, len(columns))
	rows := float64(atoms.Len())
	for i := range f.terms {
		t := &f.terms[i]
		row := -1
		onMatch := func(matches float64) bool {
			if weight, amount := t.credit(binding, matches); amount != 0 && row >= 0 {
				visit(row, weight, amount)
			}
			limit--
			return limit >= 0
		}
		// The matches either look up their atoms or, where the table is the
		// shorter list, are searched for from each atom.
		wanted := args | join.SetOf(t.slots...)
		fromFacts := join.Compile(ctx, t.Query, 0, wanted)
		if !atoms.IsGrid && len(columns) > 1 {
			// A sample of pairs leads from one argument to the few values of the other that it has.
			q := t.Query
			q.Atoms = append(slices.Clip(q.Atoms), join.Atom{Table: atoms.Table, Args: columns})
			if throughList := join.Compile(ctx, q, 0, wanted); 2*throughList.Work < fromFacts.Work {
				fromFacts = throughList
			}
		}
		if fromFacts.Work > 2*rows {
			fromAtoms := join.Compile(ctx, t.Query, args, wanted)
			if work := rows * (1 + fromAtoms.Work); work < min(fromFacts.Work, limit) {
				for row = 0; row < atoms.Len() && limit >= 0; row++ {
					for k, value := range atoms.Row(row) {
						binding[columns[k]] = value
					}
					fromAtoms.Each(binding, onMatch)
				}
				continue
			}
		}
		if fromFacts.Work > limit {
			return false
		}
		fromFacts.Each(binding, func(matches float64) bool {
			if atoms.IsGrid {
				row = 0
				for _, v := range columns {
					row = row*int(t.Query.Sizes[v]) + int(binding[v])
				}
			} else {
				row = atoms.Find(join.Values(tuple, columns, binding))
			}
			return onMatch(matches)
		})
	}
	return limit >= 0 && ctx.Err() == nil
}
