package cnf

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

// ascends reports whether a choice of constants is one that Unique allows.
func (f *Formula) ascends(domains []*facts.Domain, constants []string) bool {
	for n, later := range f.Unique {
		for _, earlier := range f.Unique[:n] {
			if d := domains[later]; d == domains[earlier] && d.Find(constants[earlier]) >= d.Find(constants[later]) {
				return false
			}
		}
	}
	return true
}

// withoutTautologies drops the clauses that hold a literal and its negation, and repeats.
// If all are tautologies, one stays.
func withoutTautologies(clauses []signed) []signed {
	var kept []signed
	for _, clause := range clauses {
		isSame := func(other signed) bool {
			return other.sign == clause.sign && other.literals.within(clause.literals) && clause.literals.within(other.literals)
		}
		hasOpposite := func(l literal) bool {
			l.Negated = !l.Negated
			return disjunction{l}.within(clause.literals)
		}
		if !slices.ContainsFunc(clause.literals, hasOpposite) && !slices.ContainsFunc(kept, isSame) {
			kept = append(kept, clause)
		}
	}
	if kept == nil {
		return clauses[:1]
	}
	return kept
}

func (d disjunction) within(other disjunction) bool {
	return !slices.ContainsFunc(d, func(l literal) bool {
		return !slices.ContainsFunc(other, func(o literal) bool { return logic.CompareLiterals(l.Literal, o.Literal) == 0 })
	})
}
