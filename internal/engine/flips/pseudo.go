package flips

import (
	"cmp"
	"context"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
)

// Count returns, for each target predicate, the distribution of each of its
// atoms or blocks given the rest of a database. The database has no unknown
// atoms. Blocks without a true atom are left out.
func Count(ctx context.Context, p *bind.Program, db *facts.Database, targets []*logic.Predicate) ([]*Choices, error) {
	w, err := p.Bind(ctx, db)
	if err != nil {
		return nil, err
	}
	all := make([]*Choices, len(targets))
	return all, parallel.Try(ctx, len(targets), func(_, i int) (err error) {
		all[i], err = choicesOf(w, targets[i])
		return err
	})
}

// allFlipTerms returns the terms of every feature's flip counts on one predicate.
func allFlipTerms(w *bind.World, pred *logic.Predicate) ([]flipTerm, error) {
	var terms []flipTerm
	for _, c := range w.Clauses {
		more, err := flipTerms(w, c, pred)
		if err != nil {
			return nil, w.Program.Blame(c.Members[0].Weight, err)
		}
		terms = append(terms, more...)
	}
	whole, err := wholeFlips(w, pred)
	return append(terms, whole...), cmp.Or(err, w.Context.Err())
}

func choicesOf(w *bind.World, pred *logic.Predicate) (*Choices, error) {
	terms, err := allFlipTerms(w, pred)
	if err != nil {
		return nil, err
	}
	switch {
	case facts.CountTuples(w.DB.Sizes(pred)) == 0:
		return NewChoices(sparse.NewSet()), nil
	case pred.HasBlocks():
		return blockChoices(w, pred, terms)
	case len(pred.Args) <= 1:
		return atomChoices(w, pred, terms)
	}
	return classChoices(w, pred, terms)
}

// plannedTerm is a flip term planned for runs with part of the head given.
type plannedTerm struct {
	*flipTerm
	*join.Plan
}

// bytesPerCount is the cost of one non-zero count in a tally.
const bytesPerCount = 12

// plan prepares terms for the given number of runs.
func plan(w *bind.World, terms []flipTerm, arity int, given join.Set, runs float64) ([]plannedTerm, error) {
	planned := make([]plannedTerm, len(terms))
	for i := range terms {
		t := &terms[i]
		planned[i] = plannedTerm{t, join.Compile(w.Context, t.Query, given, join.First(arity)|join.SetOf(t.slots...))}
		if err := checkTerm(w, t, runs*planned[i].Work); err != nil {
			return nil, err
		}
	}
	return planned, nil
}

func checkTerm(w *bind.World, t *flipTerm, bindings float64) error {
	if t.clause == nil {
		return nil // whole formulas have been evaluated already
	}
	return w.Program.Blame(t.clause.Members[0].Weight, bind.CheckWork(bindings))
}

// eachCredit runs the terms under a binding, and reports what each match adds.
func eachCredit(terms []plannedTerm, binding []int32, visit func(weight int32, amount float64)) {
	var t *plannedTerm
	onMatch := func(matches float64) bool {
		if weight, amount := t.credit(binding, matches); amount != 0 {
			visit(weight, amount)
		}
		return true
	}
	for i := range terms {
		t = &terms[i]
		t.Each(binding, onMatch)
	}
}

const (
	// itemsPerJob and jobsPerWave are fixed, so that results do not depend on
	// the number of cores. A wave is merged before the next, to bound memory.
	itemsPerJob = 512
	jobsPerWave = 64
)

// collect runs jobs that each fill a list of choices, and merges them in order.
func collect(ctx context.Context, pred *logic.Predicate, jobs int, run func(worker, job int, into *Choices)) (*Choices, error) {
	var all *Choices
	for first := 0; first < jobs; first += jobsPerWave {
		wave := make([]*Choices, min(jobsPerWave, jobs-first))
		err := parallel.Try(ctx, len(wave), func(worker, i int) error {
			wave[i] = NewChoices(sparse.NewSet())
			run(worker, first+i, wave[i])
			return nil
		})
		if err != nil {
			return nil, err
		}
		before := 0
		if all == nil {
			all, wave = wave[0], wave[1:]
		} else {
			before = all.Tallies.Entries()
		}
		for _, part := range wave {
			all.Merge(part, 1)
		}
		if first+jobsPerWave < jobs {
			nextWave := 2 * bytesPerCount * float64(all.Tallies.Entries()-before)
			if err := memory.Check(nextWave, "counting more flips of %s", pred.Name); err != nil {
				return nil, err
			}
		}
	}
	if all == nil {
		all = NewChoices(sparse.NewSet())
	}
	return all, nil
}

func jobsFor(items int) int { return (items + itemsPerJob - 1) / itemsPerJob }

// itemsOf returns the range of items that a job covers.
func itemsOf(job, items int) (from, to int) {
	return job * itemsPerJob, min(items, (job+1)*itemsPerJob)
}

// atomChoices visits every atom of a predicate with at most one argument.
func atomChoices(w *bind.World, pred *logic.Predicate, terms []flipTerm) (*Choices, error) {
	arity, atoms := len(pred.Args), int(facts.CountTuples(w.DB.Sizes(pred)))
	planned, err := plan(w, terms, arity, join.First(arity), float64(atoms))
	if err != nil {
		return nil, err
	}
	return collect(w.Context, pred, jobsFor(atoms), func(_, job int, into *Choices) {
		binding := make([]int32, join.MaxVars)
		var flip sparse.Sum
		from, to := itemsOf(job, atoms)
		for atom := from; atom < to; atom++ {
			binding[0] = int32(atom)
			truth := network.TruthOf(w.Relations[pred.ID].Truth.Has(binding[:arity]))
			eachCredit(planned, binding, flip.Add)
			into.observeAtom(flip.Take(), truth, 1)
		}
	})
}

// blockChoices visits every block that has a true atom.
func blockChoices(w *bind.World, pred *logic.Predicate, terms []flipTerm) (*Choices, error) {
	b, truth := w.BlockOf(pred), w.Relations[pred.ID].Truth
	var key join.Set
	for _, column := range b.KeyArgs {
		key |= join.SetOf(join.Arg(column))
	}
	planned, err := plan(w, terms, len(pred.Args), key, float64(truth.Len()))
	if err != nil {
		return nil, err
	}
	values := facts.CountTuples(b.ValueSizes)
	if err := memory.Check(values*itemsPerJob*bytesPerCount, "listing the %.3g values of a block of %s", values, pred.Name); err != nil {
		return nil, err
	}
	return collect(w.Context, pred, jobsFor(truth.Len()), func(_, job int, into *Choices) {
		binding, scratch := make([]int32, join.MaxVars), slices.Clone(b.ValueSizes)
		value := func() int { return facts.Rank(facts.Pick(scratch, binding, pred.Exclusive), b.ValueSizes) }
		flips, tallies := make([]sparse.Sum, int(values)), make([]int32, int(values))
		from, to := itemsOf(job, truth.Len())
		for row := from; row < to; row++ {
			copy(binding, truth.Row(row))
			observed := value()
			eachCredit(planned, binding, func(weight int32, amount float64) { flips[value()].Add(weight, amount) })
			for v := range flips {
				tallies[v] = into.Tallies.Add(flips[v].Take())
			}
			into.Observe(tallies, observed, 1)
		}
	})
}
