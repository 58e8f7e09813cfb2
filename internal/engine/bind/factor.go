package bind

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/logic"
)

// factor is the real-valued term of a clause or a sentence, in the numbering of one database.
type factor struct {
	db     *facts.Database
	term   *logic.Real
	vars   []logic.Variable
	inputs []logic.Literal // by their Input, less one
	// args holds the arguments of all the inputs in a row.
	args []join.Arg
}

func (w *World) newFactor(term *logic.Real, vars []logic.Variable, literals []logic.Literal) *factor {
	f := &factor{db: w.DB, term: term, vars: vars}
	f.inputs = slices.DeleteFunc(slices.Clone(literals), func(l logic.Literal) bool { return l.Input == 0 })
	slices.SortFunc(f.inputs, func(a, b logic.Literal) int { return int(a.Input) - int(b.Input) })
	for _, l := range f.inputs {
		for i, t := range l.Args {
			switch {
			case t.IsVar():
				f.args = append(f.args, join.Arg(t.Var))
			case l.Pred != nil:
				f.args = append(f.args, join.Const(w.constant(l.Pred.Args[i], t.Constant)))
			}
		}
	}
	return f
}

// stackInputs is the most inputs, and arguments of one, that are read without allocating.
const stackInputs = 8

// at returns the term's value, or 0 if an input has none. A join may have renamed the args.
func (f *factor) at(args []join.Arg, binding []int32) float64 {
	var key [stackInputs]int32
	values := make([]float64, 0, stackInputs)
	for _, l := range f.inputs {
		value, isGiven := 0.0, false
		switch {
		case l.Pred != nil:
			value, isGiven = f.db.Value(l.Pred, join.Values(key[:0], args[:len(l.Args)], binding))
			args = args[len(l.Args):]
		case l.Args[0].IsVar():
			value, isGiven = logic.NumberOf(f.name(l.Args[0].Var, args[0].Value(binding)))
			args = args[1:]
		default:
			value, isGiven = logic.NumberOf(l.Args[0].Constant)
		}
		if !isGiven {
			return 0
		}
		values = append(values, value)
	}
	return f.term.Eval(values)
}

func (f *factor) name(v int, constant int32) string {
	return f.db.Domains[f.vars[v].Type.ID].Name(constant)
}

func isComputable(value float64) bool { return math.Abs(value) <= facts.MaxValue }

// check refuses a grounding where the term is no number, or too large.
func (f *factor) check(binding []int32) error {
	value := f.at(f.args, binding)
	if isComputable(value) {
		return nil
	}
	var where []string
	for _, l := range f.inputs {
		l.Negated = false
		where = append(where, l.Format(func(v int) string { return f.name(v, binding[v]) }))
	}
	return fmt.Errorf("the real-valued term is %g for %v, and it must be a number between -%g and %[3]g", value, where, facts.MaxValue)
}

// bindFactor has a clause's side conditions weigh each grounding by its term. If one input
// has all the term's variables, that takes a table no larger than the facts. Otherwise, as
// for the distance between two positions, it is computed where the join gets to.
func (w *World) bindFactor(c *Clause) error {
	if c.clause.Factor == nil {
		return nil
	}
	f := w.newFactor(c.clause.Factor, c.clause.Vars, c.clause.Literals)
	vars := join.SetOf(f.args...)
	weigh := join.Weighing(f.args, func(args []join.Arg, binding []int32) float64 {
		if value := f.at(args, binding); isComputable(value) {
			return value
		}
		return 0 // it is refused below, unless no grounding needs it
	})
	covering := slices.IndexFunc(c.Literals, func(l Literal) bool {
		return l.Pred.IsReal && l.Negated && l.Wide == 0 && join.SetOf(l.Args...) == vars
	})
	needed := c.Where(func(_ int, l Literal) join.Atom { return w.MayBeFalse(c, l) })
	if covering >= 0 {
		needed = join.Query{Sizes: c.Side.Sizes, Atoms: []join.Atom{w.IsFalse(c, c.Literals[covering])}}
	}
	if covering >= 0 || f.term.CanFail() {
		if err := w.checkFactor(f, needed); err != nil {
			return err
		}
	}
	if covering < 0 {
		c.Side.Filters = append(c.Side.Filters, weigh)
		return nil
	}
	args := slices.Collect(vars.All())
	needed.Filters = []join.Filter{weigh}
	c.factors = join.Compile(w.Context, needed, 0, vars).Tabulate(c.Domains, args)
	c.Side.Atoms = append(c.Side.Atoms, join.Atom{Table: c.factors, Args: args})
	return nil
}

func (w *World) checkFactor(f *factor, groundings join.Query) error {
	plan, binding := join.Compile(w.Context, groundings, 0, join.SetOf(f.args...)), make([]int32, len(groundings.Sizes))
	err := CheckWork(plan.Work)
	if err != nil {
		return err
	}
	plan.Each(binding, func(float64) bool {
		err = f.check(binding)
		return err == nil
	})
	return err
}

// Unweighted returns a query of the clause's without its real factor, so that it counts
// groundings, and no sum cancels.
func (c *Clause) Unweighted(q join.Query) join.Query {
	if c.clause.Factor == nil {
		return q
	}
	q.Atoms = slices.DeleteFunc(slices.Clone(q.Atoms), func(a join.Atom) bool { return a.Table == c.factors })
	q.Filters = slices.DeleteFunc(slices.Clone(q.Filters), join.Filter.Weighs)
	return q
}

// sampledFactors is how many values of a term are enough to tell its order of magnitude.
const sampledFactors = 1000

// SampleFactor visits some of the values other than 0 that a feature's real factor takes.
func SampleFactor(ctx context.Context, db *facts.Database, feature logic.Feature, visit func(value float64)) {
	var vars []logic.Variable
	if feature.Whole != nil {
		vars = feature.Whole.Vars
	} else {
		vars = feature.Clause.Vars
	}
	if len(vars) > join.MaxVars {
		return
	}
	f, q := (&World{DB: db}).newFactor(feature.Factor(), vars, feature.Inputs()), join.Query{}
	for _, v := range vars {
		q.Sizes = append(q.Sizes, int32(db.Domains[v.Type.ID].Len()))
	}
	args := f.args
	for _, l := range f.inputs {
		if l.Pred != nil {
			q.Atoms, args = append(q.Atoms, join.Atom{Table: db.Relations[l.Pred.ID].True, Args: args[:len(l.Args)]}), args[len(l.Args):]
		} else if l.Args[0].IsVar() {
			args = args[1:]
		}
	}
	binding, left := make([]int32, len(vars)), sampledFactors
	join.Compile(ctx, q, 0, join.SetOf(f.args...)).Each(binding, func(float64) bool {
		if value := f.at(f.args, binding); value != 0 && isComputable(value) {
			visit(value)
		}
		left--
		return left > 0
	})
}

// HasFactor reports whether the clause has a real-valued term.
func (c *Clause) HasFactor() bool { return c.clause.Factor != nil }
