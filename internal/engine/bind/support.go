package bind

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/logic"
)

// A quantifier is decided by few of its instances: in "EXIST y F(x,y) ^ O(y)" by the
// friends of x. Those are found by a semi-join, and the others are never built.

// support lists values of some variables, outside which a formula cannot have one of its
// truth values.
type support struct {
	vars  []join.Arg
	plans []*join.Plan
}

// maxAlternatives bounds the joins of one support. Conditions that would multiply them
// further are left out, which only makes it larger.
const maxAlternatives = 16

// conditions returns clauses of which one is false wherever a formula has a value.
func (in *instantiator) conditions(f *logic.Formula, value bool) [][]logic.Literal {
	anywhere := [][]logic.Literal{nil}
	switch f.Op {
	case logic.Atom:
		l := f.Literal
		if l.Pred != nil && l.Pred == in.Varying {
			return anywhere
		}
		l.Negated = l.Negated != value
		return [][]logic.Literal{{l}}
	case logic.Not:
		return in.conditions(f.Operands[0], !value)
	case logic.Iff:
		left, right := f.Operands[0], f.Operands[1]
		if left.Op == logic.Iff || right.Op == logic.Iff {
			return anywhere // each level would double the work
		}
		return either(both(in.conditions(left, true), in.conditions(right, value)), both(in.conditions(left, false), in.conditions(right, !value)))
	case logic.Exists, logic.ForAll:
		// No type is empty, so what holds of all instances holds of some.
		return in.conditions(f.Operands[0], value)
	}
	needsAll := (f.Op == logic.And) == value
	var clauses [][]logic.Literal
	if needsAll {
		clauses = anywhere
	}
	for i, operand := range f.Operands {
		own := in.conditions(operand, value != (f.Op == logic.Implies && i == 0))
		if needsAll {
			clauses = both(clauses, own)
		} else {
			clauses = either(clauses, own)
		}
	}
	return clauses
}

func either(a, b [][]logic.Literal) [][]logic.Literal {
	clauses := slices.Concat(a, b)
	if len(clauses) > maxAlternatives || slices.ContainsFunc(clauses, func(c []logic.Literal) bool { return len(c) == 0 }) {
		return [][]logic.Literal{nil}
	}
	return clauses
}

func both(a, b [][]logic.Literal) [][]logic.Literal {
	if len(a)*len(b) > maxAlternatives {
		return a
	}
	var clauses [][]logic.Literal
	for _, first := range a {
		for _, second := range b {
			clauses = append(clauses, slices.Concat(first, second))
		}
	}
	return clauses
}

// supportOf plans the values of some variables at which a formula may have a value, once the bound
// variables are given. It returns nil if going through all values is as good.
func (in *instantiator) supportOf(f *logic.Formula, value bool, bound join.Set, listed []int) *support {
	// A missing block must be noticed wherever it is touched.
	if in.mayTouchMissing || len(in.sentence.Vars) > join.MaxVars {
		return nil
	}
	s, vars := &support{}, setOf(listed)
	for _, v := range listed {
		s.vars = append(s.vars, join.Arg(v))
	}
	for _, literals := range in.conditions(f, value) {
		c, err := in.w.BindClause(&logic.Clause{Vars: in.sentence.Vars, Literals: literals})
		if err != nil {
			return nil
		}
		q := c.Where(func(_ int, l Literal) join.Atom { return in.w.MayBeFalse(c, l) })
		// Only a positive atom is worth looking for among the instances of an inner quantifier.
		_, q = q.Split(^(bound | vars | positiveVars(q)))
		s.plans = append(s.plans, join.Compile(in.w.Context, q, bound, vars))
	}
	if s.work() >= facts.CountTuples(in.sizesOf(listed)) {
		return nil
	}
	return s
}

func setOf(vars []int) join.Set {
	var set join.Set
	for _, v := range vars {
		set |= join.SetOf(join.Arg(v))
	}
	return set
}

func positiveVars(q join.Query) join.Set {
	var vars join.Set
	for _, a := range q.Atoms {
		if !a.Negated {
			vars |= join.SetOf(a.Args...)
		}
	}
	return vars
}

// work estimates the bindings that one listing tries.
func (s *support) work() float64 {
	work := 0.0
	for _, plan := range s.plans {
		work += plan.Work
	}
	return work
}

// list returns the distinct values of the variables. It overwrites all that are not bound.
func (s *support) list(binding []int32) *facts.Table {
	values, tuple := facts.NewTable(len(s.vars)), make([]int32, 0, len(s.vars))
	for _, plan := range s.plans {
		plan.Each(binding, func(float64) bool {
			values.Add(join.Values(tuple, s.vars, binding))
			return true
		})
	}
	return values
}
