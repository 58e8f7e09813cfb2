package flips

import (
	"fmt"
	"math"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/memory"
)

// cardinal is a number of atoms. Most atoms are counted by subtracting the others, so it
// must be exact where it is small, however large the numbers that it came from.
type cardinal struct {
	wrapped uint64
	rough   float64
}

func cardinalOf(n int) cardinal { return cardinal{uint64(n), float64(n)} }

func (a cardinal) plus(b cardinal) cardinal {
	return cardinal{a.wrapped + b.wrapped, a.rough + b.rough}
}

func (a cardinal) minus(b cardinal) cardinal {
	return cardinal{a.wrapped - b.wrapped, a.rough - b.rough}
}

func (a cardinal) times(b cardinal) cardinal {
	return cardinal{a.wrapped * b.wrapped, a.rough * b.rough}
}

func (a cardinal) value() float64 {
	if a.rough < math.MaxInt64 {
		return float64(a.wrapped)
	}
	return a.rough
}

// axis numbers the tuples of some of the head's arguments. A tuple may stand for others
// that are alike, which then have no position.
type axis struct {
	args []join.Arg
	// chosen lists the tuples. If it is nil they are the constants of one argument.
	chosen    *facts.Table
	constants int
	// counts says how many tuples each stands for, or is nil if that is one.
	counts []cardinal
}

func (a *axis) vars() join.Set { return join.SetOf(a.args...) }

func (a *axis) len() int {
	if a.chosen == nil {
		return a.constants
	}
	return a.chosen.Len()
}

func (a *axis) count(position int32) cardinal {
	if a.counts == nil {
		return cardinalOf(1)
	}
	return a.counts[position]
}

// bind sets the arguments to the tuple at a position.
func (a *axis) bind(binding []int32, position int32) {
	if a.chosen == nil {
		binding[a.args[0]] = position
		return
	}
	for i, value := range a.chosen.Row(int(position)) {
		binding[a.args[i]] = value
	}
}

// find returns the position of the arguments' tuple, or -1.
func (a *axis) find(binding []int32) int32 {
	if a.chosen == nil {
		return binding[a.args[0]]
	}
	var tuple [4]int32
	return int32(a.chosen.Find(join.Values(tuple[:0], a.args, binding)))
}

// restrict keeps the matches of a query that have a position.
func (a *axis) restrict(q join.Query) join.Query {
	if a.chosen != nil {
		q.Atoms = append(slices.Clip(q.Atoms), join.Atom{Table: a.chosen, Args: a.args})
	}
	return q
}

// axisOf returns the axis of one argument. It leaves out constants that are alike only
// if the predicate has too few facts to pay for a visit to each.
func (c *counting) axisOf(arg join.Arg) *axis {
	size := c.sizes[arg]
	all := &axis{args: []join.Arg{arg}, constants: int(size)}
	if isLarge(c.truth.Query.Atoms[0].Table, size) {
		return all
	}
	occurrences, onlyTables := occurrencesOf(arg, c.termsAndTruth())
	if !onlyTables || !c.cache.isCheap(occurrences, size) {
		return all
	}
	draft := axisDraft{args: all.args, classes: []*classes{c.cache.classesOf(occurrences, size)}, exceptions: facts.NewTable(1)}
	return draft.finish()
}

// axisDraft is an axis as a product of classes, less some exceptional tuples.
type axisDraft struct {
	args       []join.Arg
	classes    []*classes
	exceptions *facts.Table
}

// draftAxis divides the tuples of several arguments. Those in a table that is read at all
// of them are exceptions; the others are alike if their constants are.
func (c *counting) draftAxis(args []join.Arg) axisDraft {
	draft := axisDraft{args: args, exceptions: facts.NewTable(len(args))}
	tuple := make([]int32, len(args))
	var ordinary []flipTerm
	for _, t := range c.termsAndTruth() {
		covers := func(a join.Atom) bool { return join.SetOf(args...).Within(join.SetOf(a.Args...)) }
		onlyAtExceptions := false
		for _, a := range t.Query.Atoms {
			if !covers(a) || onlyAtExceptions {
				continue
			}
			onlyAtExceptions = !a.Negated
			columns := make([]int, len(args))
			for i, arg := range args {
				columns[i] = slices.Index(a.Args, arg)
			}
			for row := range bind.RowsOf(a.Table) {
				draft.exceptions.Add(facts.Pick(tuple, row, columns))
			}
		}
		if !onlyAtExceptions {
			t.Query.Atoms = slices.DeleteFunc(slices.Clone(t.Query.Atoms), covers)
			ordinary = append(ordinary, t)
		}
	}
	for _, arg := range args {
		occurrences, onlyTables := occurrencesOf(arg, ordinary)
		if onlyTables {
			draft.classes = append(draft.classes, c.cache.classesOf(occurrences, c.sizes[arg]))
		} else {
			draft.classes = append(draft.classes, apart(c.sizes[arg]))
		}
	}
	return draft
}

func (d axisDraft) classCounts() []int32 {
	counts := make([]int32, len(d.classes))
	for i, c := range d.classes {
		counts[i] = int32(len(c.sizes))
	}
	return counts
}

// len bounds the length of the axis.
func (d axisDraft) len() float64 {
	return facts.CountTuples(d.classCounts()) + float64(d.exceptions.Len())
}

// bytesPerLine is the memory that a line of the grid takes, with a few links.
const bytesPerLine = 150

func (d axisDraft) check(name string) error {
	if err := memory.Check(d.len()*bytesPerLine, "telling apart %.2g combinations of the arguments of %s", d.len(), name); err != nil {
		return err
	}
	if d.len() > bind.MaxAtoms {
		return fmt.Errorf("the arguments of %s other than one have %.3g combinations that the formulas tell apart, and the limit is %d", name, d.len(), bind.MaxAtoms)
	}
	return nil
}

func (d axisDraft) finish() *axis {
	a := &axis{args: d.args, chosen: d.exceptions, counts: slices.Repeat([]cardinal{cardinalOf(1)}, d.exceptions.Len())}
	shape, tuple := d.classCounts(), make([]int32, len(d.args))
	taken := make([]int, int(facts.CountTuples(shape)))
	for exception := range bind.RowsOf(d.exceptions) {
		for i, constant := range exception {
			tuple[i] = d.classes[i].of(constant)
		}
		taken[facts.Rank(tuple, shape)]++
	}
	for cell := range facts.Tuples(shape) {
		count := cardinalOf(1)
		for i, class := range cell {
			count = count.times(cardinalOf(d.classes[i].sizes[class]))
		}
		count = count.minus(cardinalOf(taken[facts.Rank(cell, shape)]))
		if count.value() > 0 {
			d.addOrdinary(a.chosen, cell, tuple, 0)
			a.counts = append(a.counts, count)
		}
	}
	return a
}

// addOrdinary adds the first tuple of a product of classes that a table lacks. Its
// constants before the i-th are given.
func (d axisDraft) addOrdinary(table *facts.Table, cell, tuple []int32, i int) (added bool) {
	if i == len(cell) {
		_, added = table.Add(tuple)
		return added
	}
	for tuple[i] = range d.classes[i].members(cell[i]) {
		if d.addOrdinary(table, cell, tuple, i+1) {
			return true
		}
	}
	return false
}
