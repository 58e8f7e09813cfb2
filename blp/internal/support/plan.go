package support

import (
	"slices"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/internal/engine/join"
)

// step is a join over facts and tests or, without a plan, a call of one literal.
type step struct {
	plan *join.Plan
	call *literal
	// bound holds the variables that have values before the step.
	bound join.Set
}

// steps orders a body for calls that bind the given variables. What is known
// narrows the search first, so the order in which a body is written hardly matters.
func (m *Model) steps(r *rule, bound join.Set) []step {
	if known, found := r.plans[bound]; found {
		return known
	}
	var steps []step
	pending, known := slices.Clone(r.body), bound
	for len(pending) > 0 {
		q := join.Query{Sizes: make([]int32, r.vars)}
		before := known
		for len(pending) > 0 {
			next := mostUrgent(pending, known)
			l := pending[next]
			if l.isCall() {
				if len(q.Atoms)+len(q.Filters) == 0 {
					steps = append(steps, step{call: &l, bound: known})
					pending, known = slices.Delete(pending, next, next+1), known|varsOf(l.args)
				}
				break
			}
			m.addTo(&q, l)
			pending, known = slices.Delete(pending, next, next+1), known|varsOf(l.args)
		}
		if len(q.Atoms)+len(q.Filters) > 0 {
			steps = append(steps, step{plan: join.Compile(m.ctx, q, before, 0), bound: before})
		}
	}
	if r.plans == nil {
		r.plans = map[join.Set][]step{}
	}
	r.plans[bound] = steps
	return steps
}

// The order in which literals are taken. A literal is anchored if an argument is known.
const (
	decided = iota
	anchoredFacts
	groundLogicalCall
	groundBayesianCall
	anchoredCall
	freeFacts
	freeCall
	// An unbound type with constructors may have no end.
	freeType
	undecidedTest
)

func urgency(l literal, bound join.Set) int {
	ground := varsOf(l.args).Within(bound)
	anchored := slices.ContainsFunc(l.args, func(p pattern) bool { return p.vars.Within(bound) })
	switch {
	case ground && !l.isCall():
		return decided
	case l.test != blp.Holds:
		return undecidedTest
	case l.table != nil && anchored:
		return anchoredFacts
	case l.table != nil:
		return freeFacts
	case ground && l.relation.pred.Kind == blp.Logical:
		return groundLogicalCall
	case ground:
		return groundBayesianCall
	case anchored:
		return anchoredCall
	case l.relation.isType:
		return freeType
	}
	return freeCall
}

func mostUrgent(pending []literal, bound join.Set) int {
	best := 0
	for i, l := range pending {
		if urgency(l, bound) < urgency(pending[best], bound) {
			best = i
		}
	}
	return best
}

// addTo adds a test, or a literal that reads facts, to a join.
func (m *Model) addTo(q *join.Query, l literal) {
	vars := varsOf(l.args)
	if l.test == blp.Holds {
		atom := join.Atom{Table: l.table}
		for column, p := range l.args {
			atom.Args = append(atom.Args, p.Arg)
			if p.IsVar() {
				q.Sizes[p.Arg] = max(q.Sizes[p.Arg], int32(l.table.Index(1<<column).Keys()))
			}
		}
		q.Atoms = append(q.Atoms, atom)
		return
	}
	var tuple []int32
	q.Filters = append(q.Filters, join.Filter{Args: slices.Collect(vars.All()), Holds: func(_ []join.Arg, binding []int32) bool {
		tuple = m.build(tuple[:0], l.args, binding, vars)
		if l.test == blp.Fails {
			return !l.table.Has(tuple)
		}
		return (tuple[0] == tuple[1]) == (l.test == blp.Equal)
	}})
}
