package weights

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/holdout"
	"github.com/athanor/athanor/internal/learning"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

// split is one fold of a cross-validation.
type split struct {
	training []*facts.Database
	tests    []test
}

// test is a database to predict from, and the one that holds the truth.
type test struct {
	evidence, truth *facts.Database
	isScored        func(p *logic.Predicate, args []int32) bool
}

// holdOut divides the data into folds. Where many labels are missing, it hides those of some
// items and keeps the others as evidence. Otherwise it holds out whole databases or, of a
// single one, some items with all their facts.
func (l *learner) holdOut() []split {
	databases, isPartly := l.Model.Databases, l.lacksManyLabels()
	if len(databases) > 1 && !isPartly {
		splits := make([]split, min(holdout.Parts, len(databases)))
		for i, db := range databases {
			for fold := range splits {
				if s := &splits[fold]; fold == i%len(splits) {
					s.tests = append(s.tests, test{l.withoutLabels(db, everyAtom), db, everyAtom})
				} else {
					s.training = append(s.training, db)
				}
			}
		}
		return splits
	}
	splits := make([]split, holdout.Parts)
	for _, db := range databases {
		items := holdout.NewItemFolds(db, l.Predicted)
		for fold := range splits {
			isHeldOut := func(p *logic.Predicate, args []int32) bool {
				own, _ := items.Of(p, args)
				return own == fold && items.Types[p.ID] != nil
			}
			var training, evidence *facts.Database
			if isPartly {
				training = l.withoutLabels(db, isHeldOut)
				evidence = training
			} else {
				training, evidence = l.withoutItems(db, items, fold), l.withoutLabels(db, everyAtom)
			}
			s := &splits[fold]
			s.training = append(s.training, training)
			s.tests = append(s.tests, test{evidence, db, isHeldOut})
		}
	}
	return splits
}

func everyAtom(*logic.Predicate, []int32) bool { return true }

// lacksManyLabels reports whether every target that has labels can lack some, and many are missing.
func (l *learner) lacksManyLabels() bool {
	labels, missing := 0.0, 0.0
	for _, p := range l.Predicted {
		own, all := 0.0, 0.0
		for _, db := range l.Model.Databases {
			if r := db.Relations[p.ID]; p.HasBlocks() {
				own, all = own+float64(r.True.Len()), all+float64(r.True.Len())+model.MissingBlocks(db, p)
			} else {
				own, all = own+float64(r.True.Len()+r.False.Len()), all+facts.CountTuples(db.Sizes(p))
			}
		}
		if own > 0 && !p.HasBlocks() && !l.SumOutMissing || l.Assumptions.QueryEvidence {
			return false
		}
		if own > 0 {
			labels, missing = labels+own, missing+all-own
		}
	}
	return missing > learning.PartlyLabelled*(labels+missing)
}

// withoutLabels returns a view that lacks some facts of the targets. Where only listed atoms
// are predicted, inference hides them itself.
func (l *learner) withoutLabels(db *facts.Database, isHidden func(p *logic.Predicate, args []int32) bool) *facts.Database {
	view := db.View()
	if l.Assumptions.QueryEvidence {
		return view
	}
	for _, p := range l.Predicted {
		view.Relations[p.ID] = filtered(db.Relations[p.ID], func(args []int32) bool { return !isHidden(p, args) })
	}
	return view
}

// filtered returns the facts that keep accepts, as it leaves their arguments.
func filtered(r facts.Relation, keep func(args []int32) bool) facts.Relation {
	var args []int32
	for _, table := range []**facts.Table{&r.True, &r.False, &r.Unknown} {
		all, kept := *table, facts.NewTable((*table).Arity())
		for row := range all.Len() {
			args = append(args[:0], all.Row(row)...)
			switch {
			case !keep(args):
			case all.Weighted():
				kept.AddWeight(args, all.Weight(row))
			default:
				kept.Add(args)
			}
		}
		*table = kept
	}
	return r
}

// withoutItems returns a view that lacks the items of a fold, but for those that hard
// formulas name, which could not hold without them.
func (l *learner) withoutItems(db *facts.Database, items holdout.ItemFolds, fold int) *facts.Database {
	named := map[string]bool{}
	for _, f := range l.Model.Theory.Features {
		for i := 0; l.Hard[f.Weight] && f.Clause != nil && i < len(f.Clause.Literals); i++ {
			for _, term := range f.Clause.Literals[i].Args {
				named[term.Constant] = true
			}
		}
	}
	view, numbers := db.View(), map[*logic.Type][]int32{}
	for t, folds := range items.Folds {
		view.Domains[t.ID], numbers[t] = &facts.Domain{}, slices.Repeat([]int32{-1}, len(folds))
		for item, name := range db.Domains[t.ID].Names() {
			if int(folds[item]) != fold || named[name] {
				numbers[t][item] = view.Domains[t.ID].Add(name)
			}
		}
	}
	for _, p := range db.Signature.Predicates {
		view.Relations[p.ID] = filtered(db.Relations[p.ID], func(args []int32) bool {
			for i, t := range p.Args {
				if numbers[t] != nil {
					args[i] = numbers[t][args[i]]
				}
			}
			return !slices.Contains(args, -1)
		})
	}
	return view
}
