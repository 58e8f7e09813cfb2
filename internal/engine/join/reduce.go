package join

import (
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/facts"
)

// Term is a multiple of a query, to be summed over the variables that the query
// mentions and that were not kept.
type Term struct {
	Coefficient float64
	Query       Query
}

// smallTable is the most rows worth storing for a partial sum that may be larger
// than its inputs. Larger ones are left to be streamed.
const smallTable = 1 << 20

// MaxWork is the most bindings that a plan should try: about half an hour of one
// core. Reduce leaves a sum that needs more undone, for the caller to refuse.
const MaxWork = 1e11

// Count returns the sum of a query's values over all bindings.
func Count(ctx context.Context, q Query) float64 {
	total := 0.0
	binding := make([]int32, len(q.Sizes))
	for _, term := range Reduce(ctx, q, 0, 0) {
		total += term.Coefficient * Compile(ctx, term.Query, 0, 0).Sum(binding)
	}
	return total
}

// Reduce rewrites the sum of a query over all variables outside keep as terms
// that are cheap to list.
//
// A negated atom that would force a loop over pairs of constants becomes "all
// minus the matches", so coefficients can be negative. In each term, the
// variables of every negated atom are therefore Linked, unless they all lie in
// listed: those whose combinations the caller goes through in any case.
func Reduce(ctx context.Context, q Query, keep, listed Set) []Term {
	var terms []Term
	var expand func(term Term)
	expand = func(term Term) {
		if ctx.Err() != nil || !term.simplify() {
			return
		}
		i := unlinkedNegation(term.Query, listed)
		if i < 0 {
			if term.sumOut(ctx, keep) {
				terms = append(terms, term)
			}
			return
		}
		all, matches := term, term
		all.Query.Atoms = slices.Delete(slices.Clone(term.Query.Atoms), i, i+1)
		matches.Query.Atoms[i].Negated = false
		matches.Coefficient = -term.Coefficient
		expand(all)
		expand(matches)
	}
	q.Atoms = slices.Clone(q.Atoms)
	expand(Term{1, q})
	return terms
}

// simplify removes the atoms that need no search, and reports whether the term
// can be other than zero.
func (t *Term) simplify() bool {
	atoms := t.Query.Atoms[:0]
	for _, a := range t.Query.Atoms {
		if SetOf(a.Args...) == 0 {
			t.Coefficient *= (&checks{atoms: []Atom{a}}).weight(nil)
			continue
		}
		if a.Table.Len() == 0 {
			if !a.Negated {
				return false
			}
			continue
		}
		twin := slices.IndexFunc(atoms, func(b Atom) bool { return b.Table == a.Table && slices.Equal(b.Args, a.Args) })
		if twin >= 0 && atoms[twin].Negated != a.Negated {
			return false
		}
		if twin < 0 || a.Table.Weighted() {
			atoms = append(atoms, a)
		}
	}
	t.Query.Atoms = atoms
	return t.Coefficient != 0
}

func unlinkedNegation(q Query, listed Set) int {
	return slices.IndexFunc(q.Atoms, func(a Atom) bool {
		vars := SetOf(a.Args...)
		lowest := vars & -vars
		return a.Negated && !vars.Within(listed) && !vars.Within(q.Linked(lowest))
	})
}

// sumOut replaces variables outside keep by tables of partial sums, as long as
// those stay small, and reports whether the term can be other than zero.
func (t *Term) sumOut(ctx context.Context, keep Set) bool {
	for v := range (First(len(t.Query.Sizes)) &^ keep &^ t.Query.Vars()).All() {
		t.Coefficient *= float64(t.Query.Sizes[v])
	}
	for onlyBounded := false; t.Coefficient != 0 && ctx.Err() == nil; {
		summed, remaining, plan, maxRows := cheapestSum(ctx, t.Query, keep, onlyBounded)
		if plan == nil {
			return true
		}
		_, rest := t.Query.Split(summed)
		args := slices.Collect(remaining.All())
		table := plan.tabulate(t.Query.Sizes, args, maxRows)
		if table == nil {
			onlyBounded = true // hubs have made the estimate far too low
			continue
		}
		rest.Atoms = append(rest.Atoms, Atom{Table: table, Args: args})
		t.Query = rest
		if !t.simplify() {
			return false
		}
	}
	return false
}

// cheapestSum picks the next variables to sum out, the variables of the table
// that replaces them, the plan that fills it, and the rows at which to give that
// up. The plan is nil if none pays.
func cheapestSum(ctx context.Context, q Query, keep Set, onlyBounded bool) (summed, remaining Set, plan *Plan, maxRows int) {
	open := q.Vars() &^ keep
	consider := func(vars Set) {
		touching, rest := q.Split(vars)
		scope := touching.Vars()
		others := scope & (keep | rest.Vars())
		if !scope.Within(touching.Linked(vars)) {
			return // a negated atom reaches further than the positive ones
		}
		bounded := others.Len() <= 1 || slices.ContainsFunc(touching.Atoms, func(a Atom) bool {
			return !a.Negated && others.Within(SetOf(a.Args...))
		})
		if !bounded && (onlyBounded || open.Within(scope&^others)) {
			return // the last sum costs no more when streamed
		}
		candidate := Compile(ctx, touching, 0, 0)
		if (bounded || candidate.Matches <= smallTable) && candidate.Work <= MaxWork && (plan == nil || candidate.Work < plan.Work) {
			if summed, remaining, plan, maxRows = scope&^others, others, candidate, 2*smallTable; bounded {
				maxRows = math.MaxInt
			}
		}
	}
	for v := range open.All() {
		consider(SetOf(v))
	}
	// Variables on a cycle may only go together.
	for rest := open; plan == nil && rest != 0; {
		group := rest & -rest
		for before := Set(0); before != group; {
			touching, _ := q.Split(group)
			before, group = group, touching.Vars()&open
		}
		consider(group)
		rest &^= group
	}
	return summed, remaining, plan, maxRows
}

// Tabulate returns the sum of the query's values for each tuple that the
// arguments take. The plan has no bound variables.
func (p *Plan) Tabulate(sizes []int32, args []Arg) *facts.Table {
	return p.tabulate(sizes, args, math.MaxInt)
}

// tabulate returns nil if a table of several columns would pass maxRows.
func (p *Plan) tabulate(sizes []int32, args []Arg, maxRows int) *facts.Table {
	table := facts.NewTable(len(args))
	binding := make([]int32, len(sizes))
	key := make([]int32, 0, len(args))
	if len(args) != 1 || !args[0].IsVar() {
		p.Each(binding, func(weight float64) bool {
			table.AddWeight(Values(key, args, binding), weight)
			return table.Len() <= maxRows
		})
		if table.Len() > maxRows {
			return nil
		}
		return table
	}
	totals := make([]float64, sizes[args[0]])
	p.Each(binding, func(weight float64) bool {
		totals[binding[args[0]]] += weight
		return true
	})
	for value, total := range totals {
		if total != 0 {
			table.AddWeight(append(key, int32(value)), total)
		}
	}
	return table
}
