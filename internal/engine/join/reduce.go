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
	binding := make([]int32, MaxVars)
	for _, term := range Reduce(ctx, q, 0, 0) {
		total += term.Coefficient * Compile(ctx, term.Query, 0, 0).Sum(binding)
	}
	return total
}

// Reduce rewrites the sum of a query over all variables outside keep as terms
// that are cheap to list. A term may have more variables than the query.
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
		i := negationOverPairs(term.Query, listed)
		if i < 0 {
			var hubs Set
			term.Query, hubs = term.Query.joinThroughTrees(listed)
			if term.sumOut(ctx, keep, hubs) {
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
			t.Coefficient *= (&checks{atoms: []lookup{lookupOf(a)}}).weight(nil)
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

// negationOverPairs returns a negated atom that would be tried on far more bindings
// than there are facts, or -1. Either nothing links its variables, or only a hub does.
func negationOverPairs(q Query, listed Set) int {
	return slices.IndexFunc(q.Atoms, func(a Atom) bool {
		vars := SetOf(a.Args...)
		if !a.Negated || vars.Within(listed) || q.covers(vars) {
			return false
		}
		narrow := q.withoutOrders()
		return !narrow.links(vars) || !narrow.linksAround(vars, q.hubs()&^vars)
	})
}

// covers reports whether the tuples of some variables are no more than the rows of one
// atom, or the constants of one type.
func (q Query) covers(vars Set) bool {
	return vars.Len() <= 1 || slices.ContainsFunc(q.Atoms, func(a Atom) bool {
		return !a.Negated && vars.Within(SetOf(a.Args...))
	})
}

// linksAround reports whether some variables stay linked without going through others.
func (q Query) linksAround(vars, avoided Set) bool {
	return q.Substitute(func(v Arg) Arg {
		if avoided.Has(v) {
			return Const(0)
		}
		return v
	}).links(vars)
}

// hubDegree is how many times a join may multiply its rows before it is worth a second
// query to avoid it.
const hubDegree = 16

// hubs returns the variables on which two atoms would join into far more rows than they
// have: those of a small type, or with a few very popular constants.
func (q Query) hubs() Set {
	var once, twice Set
	for _, a := range q.Atoms {
		if a.Negated || SetOf(a.Args...).Len() < 2 {
			continue
		}
		var own Set
		for column, v := range a.Args {
			if v.IsVar() && a.Table.Index(1<<column).Crowding() > hubDegree {
				own |= SetOf(v)
			}
		}
		twice |= once & own
		once |= own
	}
	return twice
}

// sumOut replaces variables outside keep by tables of partial sums, as long as
// those stay small, and reports whether the term can be other than zero.
func (t *Term) sumOut(ctx context.Context, keep, hubs Set) bool {
	for v := range (First(len(t.Query.Sizes)) &^ keep &^ t.Query.Vars()).All() {
		t.Coefficient *= float64(t.Query.Sizes[v])
	}
	for t.Coefficient != 0 && ctx.Err() == nil {
		sum := cheapestSum(ctx, t.Query, keep, hubs)
		if sum.plan == nil {
			return true
		}
		args := slices.Collect(sum.remaining.All())
		table := sum.plan.tabulate(t.Query.Sizes, args, sum.maxRows)
		if table == nil {
			hubs = t.Query.Vars() // some have made the estimate far too low
			continue
		}
		_, t.Query = t.Query.Split(sum.summed)
		t.Query.Atoms = append(t.Query.Atoms, Atom{Table: table, Args: args})
		if !t.simplify() {
			return false
		}
	}
	return false
}

// partialSum replaces some variables by a table over the remaining ones that they touch.
type partialSum struct {
	summed, remaining Set
	// plan fills the table, and is given up at maxRows.
	plan    *Plan
	maxRows int
}

// cheapestSum picks the next variables to sum out. The plan is nil if none pays. Hubs
// go only into a table that cannot outgrow the facts.
func cheapestSum(ctx context.Context, q Query, keep, hubs Set) partialSum {
	var best partialSum
	open := q.Vars() &^ keep
	consider := func(vars Set) {
		touching, rest := q.Split(vars)
		scope := touching.Vars()
		if !scope.Within(touching.Linked(vars)) {
			return // a negated atom reaches further than the positive ones
		}
		sum := partialSum{remaining: scope & (keep | rest.Vars()), maxRows: math.MaxInt}
		sum.summed = scope &^ sum.remaining
		bounded := touching.covers(sum.remaining)
		// The last sum costs no more when streamed.
		if !bounded && (open.Within(sum.summed) || sum.summed&hubs != 0) {
			return
		}
		sum.plan = Compile(ctx, touching, 0, 0)
		if !bounded {
			if sum.plan.Matches > max(smallTable, touching.Rows()) {
				return
			}
			sum.maxRows = int(2 * max(smallTable, touching.Rows()))
		}
		if sum.plan.Work <= MaxWork && (best.plan == nil || sum.plan.Work < best.plan.Work) {
			best = sum
		}
	}
	for v := range open.All() {
		consider(SetOf(v))
	}
	// Variables on a cycle may only go together.
	for rest := open; best.plan == nil && rest != 0; {
		group := rest & -rest
		for before := Set(0); before != group; {
			touching, _ := q.Split(group)
			before, group = group, touching.Vars()&open
		}
		consider(group)
		rest &^= group
	}
	return best
}

// rowCost is the cost of adding to a table's row, in cells of an array.
const rowCost = 32

// Tabulate returns the sum of the query's values for each tuple that the
// arguments take. The plan has no bound variables.
func (p *Plan) Tabulate(sizes []int32, args []Arg) *facts.Table {
	return p.tabulate(sizes, args, math.MaxInt)
}

// tabulate returns nil if the table would pass maxRows.
func (p *Plan) tabulate(sizes []int32, args []Arg, maxRows int) *facts.Table {
	table := facts.NewTable(len(args))
	binding := make([]int32, len(sizes))
	key := make([]int32, 0, len(args))
	// An array beats the table, unless most of it would stay empty.
	if len(args) != 1 || !args[0].IsVar() || p.Matches*rowCost < float64(sizes[args[0]]) {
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
