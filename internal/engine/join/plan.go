package join

import (
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/facts"
)

// Plan lists the matches of a query. It is safe for concurrent use with
// separate bindings.
type Plan struct {
	ctx   context.Context
	entry checks
	steps []step
	// Matches and Work estimate, for one run, the matches found and the
	// bindings tried. They take the facts to be spread evenly.
	Matches, Work float64
}

// step binds variables from the rows of an index or, without one, by counting
// one variable through its domain.
type step struct {
	index   *facts.Index
	key     []Arg
	columns []Arg
	// repeats marks the columns whose variable an earlier column binds. It is
	// nil if there are none.
	repeats []bool
	size    int32
	// next is the index of the next step, if this one's only column is its key and each lookup
	// would miss the cache.
	next *facts.Index
	checks
}

// checks are the atoms and filters whose last variable has just been bound.
type checks struct {
	members []membership
	atoms   []lookup
	filters []Filter
}

type lookup struct {
	Atom
	finder *facts.Finder
}

func lookupOf(a Atom) lookup { return lookup{a, a.Table.Finder()} }

// membership is a check of one variable against a table without weights.
type membership struct {
	bits     []uint64
	variable Arg
	wanted   bool
}

// Compile plans a query for runs in which the variables of bound are given. A
// run binds every other variable that the query mentions or that is in wanted.
//
// Once ctx ends, runs stop early. Whoever uses their results must check it first.
func Compile(ctx context.Context, q Query, bound, wanted Set) *Plan {
	plan := &Plan{ctx: ctx, Matches: 1}
	wanted |= q.Vars()
	pending := Query{Sizes: q.Sizes, Atoms: slices.Clone(q.Atoms), Filters: slices.Clone(q.Filters)}
	plan.entry = plan.takeChecks(&pending, bound)
	for !wanted.Within(bound) {
		var next step
		if i, fanOut := cheapestScan(pending, bound); i >= 0 {
			next = scanStep(pending.Atoms[i], bound)
			pending.Atoms = slices.Delete(pending.Atoms, i, i+1)
			plan.Matches *= fanOut
		} else {
			v := smallestDomain(q.Sizes, wanted&^bound)
			next = step{columns: []Arg{v}, size: q.Sizes[v]}
			plan.Matches *= float64(next.size)
		}
		plan.Work += plan.Matches
		bound |= SetOf(next.columns...)
		next.checks = plan.takeChecks(&pending, bound)
		if last := len(plan.steps) - 1; last >= 0 && plan.steps[last].scatters(next) {
			plan.steps[last].next = next.index
		}
		plan.steps = append(plan.steps, next)
	}
	return plan
}

func (s *step) scatters(next step) bool {
	return s.index != nil && next.index != nil && next.index.IsScattered() && slices.Equal(s.columns, next.key)
}

// takeChecks removes from pending what the bound variables decide.
func (p *Plan) takeChecks(pending *Query, bound Set) checks {
	var taken checks
	pending.Atoms = slices.DeleteFunc(pending.Atoms, func(a Atom) bool {
		if !SetOf(a.Args...).Within(bound) {
			return false
		}
		if len(a.Args) == 1 && a.Args[0].IsVar() && !a.Table.Weighted() {
			taken.members = append(taken.members, membership{a.Table.Members(), a.Args[0], !a.Negated})
		} else {
			taken.atoms = append(taken.atoms, lookupOf(a))
		}
		passing := min(1, fanOut(a, pending.Sizes, bound))
		if a.Negated {
			passing = 1 - passing
		}
		p.Matches *= passing
		return true
	})
	pending.Filters = slices.DeleteFunc(pending.Filters, func(f Filter) bool {
		decided := SetOf(f.Args...).Within(bound)
		if decided {
			taken.filters = append(taken.filters, f)
		}
		return decided
	})
	return taken
}

// fanOut estimates how many rows match an atom once the bound variables are fixed.
func fanOut(a Atom, sizes []int32, bound Set) float64 {
	rows := float64(a.Table.Len())
	var constants uint64
	var key []int32
	for column, arg := range a.Args {
		if !arg.IsVar() {
			constants |= 1 << column
			key = append(key, arg.Value(nil))
		}
	}
	if constants != 0 {
		from, to := a.Table.Index(constants).Range(key)
		rows = float64(to - from)
	}
	for v := range (SetOf(a.Args...) & bound).All() {
		rows /= float64(max(1, sizes[v]))
	}
	return rows
}

func cheapestScan(pending Query, bound Set) (atom int, rows float64) {
	atom, rows = -1, math.Inf(1)
	for i, a := range pending.Atoms {
		if a.Negated {
			continue
		}
		if estimate := fanOut(a, pending.Sizes, bound); estimate < rows {
			atom, rows = i, estimate
		}
	}
	return atom, rows
}

func smallestDomain(sizes []int32, among Set) Arg {
	best := Arg(-1)
	for v := range among.All() {
		if best < 0 || sizes[v] < sizes[best] {
			best = v
		}
	}
	return best
}

func scanStep(a Atom, bound Set) step {
	var s step
	var keyColumns uint64
	var repeats []bool
	for column, arg := range a.Args {
		if !arg.IsVar() || bound.Has(arg) {
			keyColumns |= 1 << column
			s.key = append(s.key, arg)
			continue
		}
		repeats = append(repeats, slices.Contains(s.columns, arg))
		s.columns = append(s.columns, arg)
	}
	if slices.Contains(repeats, true) {
		s.repeats = repeats
	}
	s.index = a.Table.Index(keyColumns)
	return s
}
