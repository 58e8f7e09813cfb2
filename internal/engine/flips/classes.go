package flips

import (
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

// A predicate with several arguments may have too many atoms to visit. Its atoms
// form a grid: the largest argument runs across, and the others down. Most flip
// terms are a product of a part for the line and a part for the column, so lines
// and columns fall into classes that those terms cannot tell apart. The other
// terms, and the true atoms, are sparse exceptions, found one line at a time.

// axis is the lines or the columns of the grid.
type axis struct {
	args  []int
	sizes []int32
	// classOf holds each position's class, and members the positions by class.
	classOf []int32
	members [][]int32
}

func (a *axis) vars() join.Set {
	var vars join.Set
	for _, arg := range a.args {
		vars |= join.SetOf(join.Arg(arg))
	}
	return vars
}

func (a *axis) bind(binding []int32, position int32) {
	var tuple [facts.MaxArity]int32
	facts.Place(binding, facts.Unrank(tuple[:], int(position), a.sizes), a.args)
}

// classify groups positions by all that the separable terms can see of them.
func (a *axis) classify(w *bind.World, separable []flipTerm) error {
	type part struct {
		plan  *join.Plan
		slots []join.Arg
	}
	var parts []part
	for _, t := range separable {
		own := t.Query.Linked(a.vars())
		q, _ := t.Query.Split(own)
		slots := join.SetOf(t.slots...) & own
		if len(q.Atoms)+len(q.Filters) > 0 || slots != 0 {
			plan := join.Compile(w.Context, q, a.vars(), slots)
			if err := checkTerm(w, &t, plan.Work*facts.CountTuples(a.sizes)); err != nil {
				return err
			}
			parts = append(parts, part{plan, slices.Collect(slots.All())})
		}
	}
	classes, binding := sparse.NewSet(), make([]int32, join.MaxVars)
	var signature sparse.Vector
	a.classOf = make([]int32, int(facts.CountTuples(a.sizes)))
	for position := range int32(len(a.classOf)) {
		a.bind(binding, position)
		signature.Reset()
		for i, p := range parts {
			if len(p.slots) == 0 {
				signature.Append(int32(i), p.plan.Sum(binding))
				continue
			}
			p.plan.Each(binding, func(matches float64) bool {
				signature.Append(int32(i), matches)
				for _, slot := range p.slots {
					signature.Append(binding[slot], 0)
				}
				return true
			})
		}
		class := classes.Add(signature)
		a.classOf[position] = class
		for len(a.members) <= int(class) {
			a.members = append(a.members, nil)
		}
		a.members[class] = append(a.members[class], position)
	}
	return nil
}

type grid struct {
	lines, columns axis
	// separable terms take a whole atom; coupled terms and trueAtoms take a line.
	separable, coupled []plannedTerm
	trueAtoms          *join.Plan
}

// bytesPerLine is the memory that classifying one line takes.
const bytesPerLine = 16

func classChoices(w *bind.World, pred *logic.Predicate, terms []flipTerm) (*Choices, error) {
	sizes := w.DB.Sizes(pred)
	across := slices.Index(sizes, slices.Max(sizes))
	var g grid
	var head []join.Arg
	for arg, size := range sizes {
		a := &g.lines
		if arg == across {
			a = &g.columns
		}
		a.args, a.sizes = append(a.args, arg), append(a.sizes, size)
		head = append(head, join.Arg(arg))
	}
	lines := facts.CountTuples(g.lines.sizes)
	if err := memory.Check(lines*bytesPerLine, "counting the flips of the %.3g atoms of %s", facts.CountTuples(sizes), pred.Name); err != nil {
		return nil, err
	}
	if lines > bind.MaxAtoms {
		return nil, logic.Errorf(pred.Pos, "the arguments of %s other than its largest have %.3g combinations, and the limit is %d", pred.Name, lines, bind.MaxAtoms)
	}

	var separable, coupled []flipTerm
	for _, t := range terms {
		if t.Query.Linked(g.columns.vars())&g.lines.vars() == 0 {
			separable = append(separable, t)
		} else {
			coupled = append(coupled, t)
		}
	}
	var err error
	if g.coupled, err = plan(w, coupled, len(sizes), g.lines.vars(), lines); err != nil {
		return nil, err
	}
	axes := []*axis{&g.lines, &g.columns}
	if err := parallel.Try(w.Context, len(axes), func(_, i int) error { return axes[i].classify(w, separable) }); err != nil {
		return nil, err
	}
	pairs := float64(len(g.lines.members)) * float64(len(g.columns.members))
	if g.separable, err = plan(w, separable, len(sizes), join.First(len(sizes)), pairs); err != nil {
		return nil, err
	}
	truth := join.Query{Sizes: sizes, Atoms: []join.Atom{{Table: w.Relations[pred.ID].Truth, Args: head}}}
	g.trueAtoms = join.Compile(w.Context, truth, g.lines.vars(), 0)

	// A job takes runs of lines of one class, until it has enough to be worth merging.
	var jobs [][][]int32
	load := itemsPerJob
	for _, class := range g.lines.members {
		for run := range slices.Chunk(class, itemsPerJob) {
			if load >= itemsPerJob {
				jobs, load = append(jobs, nil), 0
			}
			jobs[len(jobs)-1] = append(jobs[len(jobs)-1], run)
			load += len(run) + len(g.columns.members)/8
		}
	}
	scanners := make([]*lineScanner, parallel.Workers(len(jobs)))
	return collect(w.Context, pred, len(jobs), func(worker, job int, into *Choices) {
		if scanners[worker] == nil {
			scanners[worker] = &lineScanner{grid: &g, binding: make([]int32, join.MaxVars), last: make([]int32, sizes[across])}
		}
		for _, run := range jobs[job] {
			scanners[worker].count(run, into)
		}
	})
}

// lineScanner gathers the exceptions of one line at a time.
type lineScanner struct {
	*grid
	binding []int32
	// last holds, for each column in touched, its latest credit. Credit 0 ends a list.
	last    []int32
	touched []int32
	credits []credit
	sum     sparse.Sum
}

type credit struct {
	weight, previous int32
	amount           float64
}

// isTrueWeight stands for the atom's own truth among its credits.
const isTrueWeight = -1

// count observes every atom of some lines of one class.
func (s *lineScanner) count(lines []int32, into *Choices) {
	// Exceptions are counted by column class, difference from the class's flips, and truth.
	differences, exceptions := sparse.NewSet(), facts.NewTable(3)
	for _, line := range lines {
		s.scan(line)
		for _, column := range s.touched {
			truth := network.False
			for at := s.last[column]; at != 0; at = s.credits[at].previous {
				if c := s.credits[at]; c.weight == isTrueWeight {
					truth = network.True
				} else {
					s.sum.Add(c.weight, c.amount)
				}
			}
			s.last[column] = 0
			exceptions.AddWeight([]int32{s.columns.classOf[column], differences.Add(s.sum.Take()), int32(truth)}, 1)
		}
	}

	byClass := exceptions.Index(1)
	var usual sparse.Vector
	for class, columns := range s.columns.members {
		if len(columns) == 0 {
			continue
		}
		s.columns.bind(s.binding, columns[0])
		eachCredit(s.separable, s.binding, s.sum.Add)
		flips := s.sum.Take()
		usual.Index, usual.Value = append(usual.Index[:0], flips.Index...), append(usual.Value[:0], flips.Value...)
		ordinary := float64(len(lines)) * float64(len(columns))
		from, to := byClass.Range([]int32{int32(class)})
		for at := from; at < to; at++ {
			s.sum.AddVector(usual, 1)
			s.sum.AddVector(differences.Row(byClass.Rest[2*at]), 1)
			into.observeAtom(s.sum.Take(), network.Truth(byClass.Rest[2*at+1]), byClass.Weights[at])
			ordinary -= byClass.Weights[at]
		}
		if ordinary > 0 {
			into.observeAtom(usual, network.False, ordinary)
		}
	}
}

func (s *lineScanner) scan(line int32) {
	s.lines.bind(s.binding, line)
	s.touched, s.credits = s.touched[:0], append(s.credits[:0], credit{})
	across := s.columns.args[0]
	add := func(weight int32, amount float64) {
		column := s.binding[across]
		at := s.last[column]
		switch {
		case at == 0:
			s.touched = append(s.touched, column)
		case s.credits[at].weight == weight:
			s.credits[at].amount += amount
			return
		}
		s.last[column] = int32(len(s.credits))
		s.credits = append(s.credits, credit{weight, at, amount})
	}
	eachCredit(s.coupled, s.binding, add)
	s.trueAtoms.Each(s.binding, func(float64) bool {
		add(isTrueWeight, 1)
		return true
	})
}
