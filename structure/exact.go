package structure

import (
	"context"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/loglinear"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
)

// countable returns a state's features. The copy of a family that has some weight counts as
// ofCopy says.
func (l *learner) countable(s *state, ofCopy func(f *family, own weightID) (weight weightID, scale float64)) bind.Theory {
	given := l.model.Theory
	isDropped := func(f logic.Feature) bool { return slices.Contains(s.dropped, weightID(f.Weight)) }
	theory := bind.Theory{Features: slices.DeleteFunc(slices.Clone(given.Features), isDropped), Expand: given.Expand}
	for _, m := range s.members {
		if !m.isGiven {
			theory.Features = append(theory.Features, logic.Feature{Weight: int(m.weight), Scale: 1, Clause: m.clause})
		}
	}
	for _, f := range s.families {
		for i, constants := range f.copies {
			if weight, scale := ofCopy(f, f.first+weightID(i)); scale != 0 {
				theory.Features = append(theory.Features, logic.Feature{Weight: int(weight), Scale: scale, Clause: f.fill(constants)})
			}
		}
	}
	return theory
}

// countExactly fits a state to all the data, where the panels are only samples.
func (l *learner) countExactly(ctx context.Context, s *state, start []float64) (err error) {
	theory := l.countable(s, func(f *family, own weightID) (weightID, float64) { return s.summaries[f.panel], s.summarised[own] })
	s.all, err = l.countAll(ctx, bind.Compile(theory), l.SumAtoms)
	if err != nil {
		return err
	}
	start = append(slices.Clip(start), s.fit.Weights[len(start):]...)
	s.exact = loglinear.FitChoices(ctx, s.all, l.prior, start, 0)
	return ctx.Err()
}

// countAll returns the choices that a program gives the labels of all databases.
func (l *learner) countAll(ctx context.Context, program *bind.Program, isSummed bool) (*flips.Choices, error) {
	all := flips.NewChoices(sparse.NewSet())
	for batch := range slices.Chunk(l.databases, batchSize) {
		counted := make([][]*flips.Choices, len(batch))
		err := parallel.Try(ctx, len(batch), func(_, i int) (err error) {
			counted[i], err = l.countLabels(ctx, program, batch[i])
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, choices := range slices.Concat(counted...) {
			if isSummed {
				all.Merge(choices, 1)
			} else if total := choices.Total(); total > 0 {
				all.Merge(choices, 1/total)
			}
		}
	}
	return all, nil
}

// countLabels returns each target's choices in one database. Counting takes every atom that
// is not true for false, so the unknown ones are taken out again.
func (l *learner) countLabels(ctx context.Context, program *bind.Program, given *facts.Database) ([]*flips.Choices, error) {
	db := closed(given)
	all, err := flips.Count(ctx, program, db, l.language.targets)
	if err != nil {
		return nil, err
	}
	for i, p := range l.language.targets {
		r := given.Relations[p.ID]
		listed, times := r.Unknown, -1.0
		if p.HasBlocks() || listed.Len() == 0 && !l.QueryEvidence {
			continue
		}
		if l.QueryEvidence {
			all[i], listed, times = flips.NewChoices(sparse.NewSet()), facts.Union(r.True, r.False), 1
		}
		counter, err := flips.NewCounter(ctx, program, db)
		if err != nil {
			return nil, err
		}
		tallies, err := tallyAtoms(ctx, counter, p, flips.AtomList{Table: listed, Args: join.First(len(p.Args))}, all[i].Tallies)
		if err != nil {
			return nil, err
		}
		for row, tally := range tallies {
			all[i].Observe([]int32{sparse.Empty, tally}, int(network.TruthOf(r.True.Has(listed.Row(row)))), times)
		}
	}
	return all, nil
}

// closed returns a database whose unknown atoms are false.
func closed(db *facts.Database) *facts.Database {
	view := db.View()
	for _, p := range db.Signature.Predicates {
		view.Relations[p.ID].Unknown = facts.NewTable(len(p.Args))
	}
	return view
}
