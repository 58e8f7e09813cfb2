// Package join counts and lists the matches of conjunctive queries over tables
// of facts, at a cost that follows the facts and not the domain sizes.
//
// A Query is a product of atoms. Its value at a binding of its variables is the
// product of the weights of the rows that its positive atoms match, or 0 if one
// has no row, a negated atom has one, or a filter fails.
//
// Compile gives a Plan, which lists matches by nested index lookups. Reduce
// first sums unwanted variables out, and Count sums them all.
package join

import (
	"iter"
	"math/bits"

	"github.com/athanor/athanor/facts"
)

// MaxVars is the most variables a query may have: one per bit of a Set.
const MaxVars = 64

// Arg is a variable, numbered from 0, or a constant c, stored as -1-c.
type Arg int32

// Const returns the argument for a constant's number.
func Const(id int32) Arg { return Arg(^id) }

// IsVar reports whether the argument is a variable.
func (a Arg) IsVar() bool { return a >= 0 }

// Value returns the argument's constant under a binding.
func (a Arg) Value(binding []int32) int32 {
	if a >= 0 {
		return binding[a]
	}
	return int32(^a)
}

// Values appends the constants of several arguments to dst.
func Values(dst []int32, args []Arg, binding []int32) []int32 {
	for _, a := range args {
		dst = append(dst, a.Value(binding))
	}
	return dst
}

// Set is a set of variables.
type Set uint64

// SetOf returns the variables among the arguments.
func SetOf(args ...Arg) Set {
	var set Set
	for _, a := range args {
		if a.IsVar() {
			set |= 1 << a
		}
	}
	return set
}

// First returns the set of variables 0 to n-1.
func First(n int) Set { return 1<<n - 1 }

// Has reports whether the argument is a variable in the set.
func (s Set) Has(a Arg) bool { return a.IsVar() && s>>a&1 == 1 }

// Len returns the number of variables.
func (s Set) Len() int { return bits.OnesCount64(uint64(s)) }

// Lowest returns the first variable of a set that is not empty.
func (s Set) Lowest() Arg { return Arg(bits.TrailingZeros64(uint64(s))) }

// Within reports whether every variable is in the other set too.
func (s Set) Within(other Set) bool { return s&^other == 0 }

// All yields the variables in ascending order.
func (s Set) All() iter.Seq[Arg] {
	return func(yield func(Arg) bool) {
		for rest := uint64(s); rest != 0 && yield(Arg(bits.TrailingZeros64(rest))); {
			rest &= rest - 1
		}
	}
}

// Atom asks that a tuple be in a table or, if Negated, that it not be. The table
// of a negated atom has no weights.
type Atom struct {
	Table   *facts.Table
	Args    []Arg
	Negated bool
}

// Not returns the opposite atom.
func (a Atom) Not() Atom {
	a.Negated = !a.Negated
	return a
}

// Filter is a condition that is computed. Holds reads the values of the given
// arguments, which are the filter's own, from the binding.
type Filter struct {
	Args  []Arg
	Holds func(args []Arg, binding []int32) bool
	order *order
	weigh func(args []Arg, binding []int32) float64
}

// Weighing returns a filter that multiplies the query's value by a computed number.
func Weighing(args []Arg, weigh func(args []Arg, binding []int32) float64) Filter {
	return Filter{Args: args, weigh: weigh, Holds: func(args []Arg, binding []int32) bool { return weigh(args, binding) != 0 }}
}

// Weighs reports whether the filter was made by Weighing.
func (f Filter) Weighs() bool { return f.weigh != nil }

// Query is a conjunction of atoms and filters.
type Query struct {
	// Sizes holds the domain size of each variable.
	Sizes   []int32
	Atoms   []Atom
	Filters []Filter
}

// Vars returns the variables that the atoms and filters mention.
func (q Query) Vars() Set {
	var vars Set
	for _, a := range q.Atoms {
		vars |= SetOf(a.Args...)
	}
	for _, f := range q.Filters {
		vars |= SetOf(f.Args...)
	}
	return vars
}

// Rows returns the total size of the atoms' tables.
func (q Query) Rows() float64 {
	rows := 0
	for _, a := range q.Atoms {
		rows += a.Table.Len()
	}
	return float64(rows)
}

// Linked returns the given variables and all that positive atoms and filters
// connect to them.
func (q Query) Linked(vars Set) Set {
	for before := Set(0); before != vars; {
		before = vars
		for _, a := range q.Atoms {
			if own := SetOf(a.Args...); !a.Negated && own&vars != 0 {
				vars |= own
			}
		}
		for _, f := range q.Filters {
			if own := SetOf(f.Args...); own&vars != 0 {
				vars |= own
			}
		}
	}
	return vars
}

// links reports whether positive atoms and filters connect some variables.
func (q Query) links(vars Set) bool { return vars.Within(q.Linked(vars & -vars)) }

// Split separates the atoms and filters that mention any of the variables from
// those that do not.
func (q Query) Split(vars Set) (touching, rest Query) {
	touching.Sizes, rest.Sizes = q.Sizes, q.Sizes
	side := func(args []Arg) *Query {
		if SetOf(args...)&vars != 0 {
			return &touching
		}
		return &rest
	}
	for _, a := range q.Atoms {
		part := side(a.Args)
		part.Atoms = append(part.Atoms, a)
	}
	for _, f := range q.Filters {
		part := side(f.Args)
		part.Filters = append(part.Filters, f)
	}
	return touching, rest
}

// Substitute returns the query with each variable replaced.
func (q Query) Substitute(replace func(v Arg) Arg) Query {
	result := Query{Sizes: q.Sizes, Atoms: make([]Atom, len(q.Atoms))}
	for i, a := range q.Atoms {
		result.Atoms[i] = Atom{a.Table, SubstituteArgs(a.Args, replace), a.Negated}
	}
	for _, f := range q.Filters {
		result.Filters = append(result.Filters, Filter{SubstituteArgs(f.Args, replace), f.Holds, f.order, f.weigh})
	}
	return result
}

// SubstituteArgs returns the arguments with each variable replaced.
func SubstituteArgs(args []Arg, replace func(v Arg) Arg) []Arg {
	result := make([]Arg, len(args))
	for i, a := range args {
		if a.IsVar() {
			a = replace(a)
		}
		result[i] = a
	}
	return result
}
