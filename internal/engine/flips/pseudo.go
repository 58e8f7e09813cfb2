package flips

import (
	"cmp"
	"context"
	"slices"
	"sync"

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
	return count(ctx, p, db, targets, nil)
}

func count(ctx context.Context, p *bind.Program, db *facts.Database, targets []*logic.Predicate, sampler *Sampler) ([]*Choices, error) {
	w, err := p.Bind(ctx, db)
	if err == nil && sampler != nil {
		w, err = w.Split(nil)
	}
	if err != nil {
		return nil, err
	}
	shared := &census{World: w, cache: newClassCache(w), targets: len(targets), sampler: sampler}
	all := make([]*Choices, len(targets))
	return all, parallel.Try(ctx, len(targets), func(_, i int) (err error) {
		c := &counting{census: shared, pred: targets[i], sizes: db.Sizes(targets[i])}
		all[i], err = c.choices()
		if err != nil {
			return err
		}
		if sampler != nil {
			all[i].Sums = p.Sums()
		}
		c.step(1, 1)
		return shared.keep(all[i])
	})
}

// census is what the predicates of one count share.
type census struct {
	*bind.World
	cache   *classCache
	targets int
	sampler *Sampler

	mutex sync.Mutex
	// done is the progress, in stepsPerTarget, and kept the tallies of the finished predicates.
	done, kept int
	growth     memory.Growth
}

// counting is the count of one predicate.
type counting struct {
	*census
	pred  *logic.Predicate
	sizes []int32
	terms []flipTerm
	// truth matches the true atoms. It has no weight.
	truth    flipTerm
	reported int
}

func (c *counting) choices() (_ *Choices, err error) {
	if facts.CountTuples(c.sizes) == 0 {
		return NewChoices(sparse.NewSet()), nil
	}
	c.terms, err = allFlipTerms(c.World, c.pred)
	if err != nil {
		return nil, err
	}
	head := slices.Collect(join.First(len(c.sizes)).All())
	c.truth.Query = join.Query{Sizes: c.sizes, Atoms: []join.Atom{{Table: c.Relations[c.pred.ID].Truth, Args: head}}}
	switch {
	case c.pred.HasBlocks():
		return c.blockChoices()
	case len(head) <= 1:
		return c.atomChoices()
	}
	return c.gridChoices()
}

func (c *counting) termsAndTruth() []flipTerm { return append(slices.Clip(c.terms), c.truth) }

// allFlipTerms returns the terms of every feature's flip counts on one predicate.
func allFlipTerms(w *bind.World, pred *logic.Predicate) ([]flipTerm, error) {
	var terms []flipTerm
	for _, c := range w.ClausesOf(pred) {
		more, err := flipTerms(w, c, nil, pred)
		if err != nil {
			return nil, w.Program.Blame(c.Members[0].Weight, err)
		}
		terms = append(terms, more...)
	}
	whole, err := wholeFlips(w, pred)
	return append(terms, whole...), cmp.Or(err, w.Context.Err())
}

// blame places an error at a term's formula, if it has one.
func (c *counting) blame(t *flipTerm, err error) error {
	if t == nil || t.clause == nil {
		return err
	}
	return c.Program.Blame(t.clause.Members[0].Weight, err)
}

// stepsPerTarget lets a predicate show progress before it is finished.
const stepsPerTarget = 100

// step reports that a part of the predicate's work is done.
func (c *counting) step(done, total int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	now := stepsPerTarget * done / total
	if now <= c.reported {
		return
	}
	c.done += now - c.reported
	c.reported = now
	c.Program.Log.Step("counting", c.done, stepsPerTarget*c.targets)
}

// The memory that a tally will take beyond what it has, as its tables double, are merged,
// and are learned from; and that of one of its counts, which may be copied once.
const (
	bytesPerTally = 300
	bytesPerCount = 12
)

// checkTallies refuses to go on with more tallies than can be learned from.
func (c *counting) checkTallies(tallies *sparse.Set) error {
	bytes := float64(tallies.Len())*bytesPerTally + float64(tallies.Entries())*bytesPerCount
	return memory.Check(bytes, "going on after %d different flip counts of %s", tallies.Len(), c.pred.Name)
}

// keep is checkTallies for all finished predicates together.
func (c *census) keep(choices *Choices) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.kept += choices.Tallies.Len()
	if !c.growth.IsDue(c.kept) {
		return nil
	}
	return memory.Check(float64(c.kept)*bytesPerTally, "learning from %d different flip counts", c.kept)
}

// workPerJob is the bindings that a job tries. It is fixed, so that results do not depend
// on the number of cores, and small, so that memory is checked often.
const workPerJob = 1 << 15

// collect lets jobs fill lists of choices from ranges of items, and merges them in order.
func (c *counting) collect(items int, workPerItem float64, run func(worker int, from, to int32, into *Choices)) (*Choices, error) {
	itemsPerJob := max(1, int(workPerJob/(1+workPerItem)))
	jobs := (items + itemsPerJob - 1) / itemsPerJob
	all := NewChoices(sparse.NewSet())
	var growth memory.Growth
	return all, parallel.InOrder(c.Context, jobs, func(worker, job int) (*Choices, error) {
		part := NewChoices(sparse.NewSet())
		run(worker, int32(job*itemsPerJob), int32(min(items, (job+1)*itemsPerJob)), part)
		return part, nil
	}, func(job int, part *Choices) error {
		all.Absorb(part, 1)
		c.step(job+1, jobs)
		if !growth.IsDue(all.Tallies.Entries() + len(all.observed)) {
			return nil
		}
		return cmp.Or(c.checkTallies(all.Tallies), all.checkRoom(c.pred))
	})
}

// atomChoices visits the atoms of a predicate with at most one argument.
func (c *counting) atomChoices() (*Choices, error) {
	atoms := &axis{chosen: facts.NewTable(0)}
	atoms.chosen.Add(nil)
	if len(c.sizes) == 1 {
		atoms = c.axisOf(0)
	}
	terms, err := c.newAgenda(c.terms, atoms, atoms.len())
	if err != nil {
		return nil, err
	}
	return c.collect(atoms.len(), terms.work+float64(len(terms.common)), func(_ int, from, to int32, into *Choices) {
		binding := make([]int32, join.MaxVars)
		var flip sparse.Sum
		for atom := from; atom < to; atom++ {
			atoms.bind(binding, atom)
			truth := network.TruthOf(c.Relations[c.pred.ID].Truth.Has(binding[:len(c.sizes)]))
			terms.eachCredit(atom, binding, flip.Add)
			into.observeAtom(flip.Take(), truth, atoms.count(atom).value())
		}
	})
}
