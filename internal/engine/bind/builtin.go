package bind

import (
	"context"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/logic"
)

// bindTest adds to a clause's side conditions that a computed literal is false.
// Where it can, it turns the test into a table, which joins can start from.
func (w *World) bindTest(c *Clause, test logic.Literal) {
	vars := slices.Collect(varsOf(test.Args...).All())
	domainOf := func(v int) *facts.Domain { return w.DB.Domains[c.clause.Vars[v].Type.ID] }
	fails := func(args []join.Arg, binding []int32) bool {
		return !test.Holds(func(v int) string {
			return domainOf(v).Name(args[slices.Index(vars, join.Arg(v))].Value(binding))
		})
	}
	if len(vars) <= 1 {
		only := join.Query{Sizes: c.Domains, Filters: []join.Filter{{Args: vars, Holds: fails}}}
		c.Side.Atoms = append(c.Side.Atoms, join.Atom{Table: matchesOf(w.Context, only, vars), Args: vars})
		return
	}
	for side, result := range test.Args {
		if test.Test != logic.Equal || len(vars) > 2 || !result.IsVar() {
			continue
		}
		term := test.Args[1-side]
		inputs := slices.Collect(varsOf(term).All())
		if len(inputs) != 1 {
			continue
		}
		input := int(inputs[0])
		var pairs *facts.Table
		if term.IsVar() {
			pairs = w.Identity(c.clause.Vars[input].Type, c.clause.Vars[result.Var].Type)
		} else {
			pairs = graphOf(term, domainOf(input), domainOf(result.Var))
		}
		c.Side.Atoms = append(c.Side.Atoms, join.Atom{Table: pairs, Args: append(inputs, join.Arg(result.Var)), Negated: !test.Negated})
		return
	}
	if comparison, isComparison := w.comparisonOf(c, test); isComparison {
		c.Side.Filters = append(c.Side.Filters, comparison.filter())
		c.comparisons = append(c.comparisons, comparison)
		return
	}
	c.Side.Filters = append(c.Side.Filters, join.Filter{Args: vars, Holds: fails})
}

func varsOf(terms ...logic.Term) join.Set {
	var vars join.Set
	for _, term := range terms {
		term.EachVar(func(v int) { vars |= join.SetOf(join.Arg(v)) })
	}
	return vars
}

// matchesOf lists the tuples that the arguments take in a query's matches.
func matchesOf(ctx context.Context, q join.Query, args []join.Arg) *facts.Table {
	table, binding, tuple := facts.NewTable(len(args)), make([]int32, len(q.Sizes)), make([]int32, 0, len(args))
	join.Compile(ctx, q, 0, join.SetOf(args...)).Each(binding, func(float64) bool {
		table.Add(join.Values(tuple, args, binding))
		return true
	})
	return table
}

// graphOf pairs each value of a term's one variable with the term's value.
func graphOf(term logic.Term, inputs, results *facts.Domain) *facts.Table {
	pairs := facts.NewTable(2)
	for input := range int32(inputs.Len()) {
		if name, defined := term.Eval(func(int) string { return inputs.Name(input) }); defined {
			if result := results.Find(name); result >= 0 {
				pairs.Add([]int32{input, result})
			}
		}
	}
	return pairs
}
