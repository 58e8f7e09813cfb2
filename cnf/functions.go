package cnf

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

func isDeclared(t logic.Term) bool { return t.Func != nil && t.Func.Apply == nil }

func hasDeclared(t logic.Term) bool { return isDeclared(t) || slices.ContainsFunc(t.Args, hasDeclared) }

// needsLookup reports whether an argument of l must give way to a variable. A
// test computes its own arguments, but cannot read a database.
func needsLookup(l logic.Literal, arg logic.Term) bool {
	return arg.Func != nil && (l.Pred != nil || hasDeclared(arg))
}

// looksUp reports whether such an argument has a variable that passes the test.
func looksUp(l logic.Literal, test func(v int) bool) bool {
	return slices.ContainsFunc(l.Args, func(arg logic.Term) bool { return needsLookup(l, arg) && mentions(arg, test) })
}

// flattener replaces functions by variables. Each gets a guard: a literal that
// is true unless the variable has the function's value.
type flattener struct {
	signature *logic.Signature
	vars      []logic.Variable
	guards    []logic.Literal
	results   []int // the variable of each guard
}

func (f *flattener) literal(l logic.Literal) logic.Literal {
	if !slices.ContainsFunc(l.Args, func(arg logic.Term) bool { return needsLookup(l, arg) }) {
		return l
	}
	var types []*logic.Type
	if l.Pred != nil {
		types = l.Pred.Args
	}
	l.Args = f.terms(l.Args, types)
	return l
}

// terms flattens arguments of the given types. Without types, they belong to
// something computed and may stay computed themselves.
func (f *flattener) terms(terms []logic.Term, types []*logic.Type) []logic.Term {
	flat := slices.Clone(terms)
	for i, t := range terms {
		switch {
		case isDeclared(t):
			table := f.signature.Predicate(t.Func.Name)
			flat[i] = f.result(table.Args[0], logic.Literal{Pred: table}, f.terms(t.Args, table.Args[1:]))
		case t.Func != nil:
			flat[i].Args = f.terms(t.Args, nil)
			if types != nil {
				flat[i] = f.result(types[i], logic.Literal{Test: logic.Equal}, flat[i:i+1])
			}
		}
	}
	return flat
}

// result returns the variable that the guard defines from args.
func (f *flattener) result(t *logic.Type, guard logic.Literal, args []logic.Term) logic.Term {
	guard.Negated, guard.Args = true, append([]logic.Term{{}}, args...)
	for i, v := range f.results {
		guard.Args[0].Var = v
		if f.vars[v].Type == t && logic.CompareLiterals(guard, f.guards[i]) == 0 {
			return logic.Var(v)
		}
	}
	v := len(f.vars)
	guard.Args[0].Var = v
	f.vars = append(f.vars, logic.Variable{Name: logic.VarName(v), Type: t})
	f.guards, f.results = append(f.guards, guard), append(f.results, v)
	return logic.Var(v)
}

// flatClause returns the canonical clause that says d without functions.
func flatClause(signature *logic.Signature, vars []logic.Variable, d disjunction) *logic.Clause {
	f := flattener{signature: signature, vars: slices.Clip(vars)}
	literals := make([]logic.Literal, len(d))
	for i, l := range d {
		literals[i] = f.literal(l.Literal)
	}
	clause := logic.Clause{Vars: f.vars, Literals: append(literals, f.guards...)}
	return clause.Canonical()
}

// pinnedVars lists the variables that must be constants before the functions of
// d's witnesses can be looked up.
func pinnedVars(d disjunction) []int {
	var pinned []int
	for _, l := range d {
		for _, arg := range l.Args {
			if l.ofWitness && needsLookup(l.Literal, arg) {
				arg.EachVar(func(v int) { pinned = append(pinned, v) })
			}
		}
	}
	slices.Sort(pinned)
	return slices.Compact(pinned)
}

// lookUpWitnesses substitutes env in d, and replaces its witnesses' functions by
// their values. A guard would not do: one undefined witness would excuse the clause.
func lookUpWitnesses(db *facts.Database, d disjunction, env []logic.Term) disjunction {
	kept := make(disjunction, 0, len(d))
next:
	for _, l := range d {
		l.Args = substitute(l.Args, env)
		for i, arg := range l.Args {
			if !l.ofWitness || !needsLookup(l.Literal, arg) {
				continue
			}
			value, defined := evaluate(db, arg)
			if !defined || l.Pred != nil && db.Domains[l.Pred.Args[i].ID].Find(value) < 0 {
				continue next
			}
			l.Args[i] = logic.Const(value)
		}
		kept = append(kept, l)
	}
	return kept
}

// evaluate returns the value of a ground term in db.
func evaluate(db *facts.Database, t logic.Term) (value string, defined bool) {
	if t.Func == nil {
		return t.Constant, true
	}
	args := make([]string, len(t.Args))
	for i, arg := range t.Args {
		args[i], defined = evaluate(db, arg)
		if !defined {
			return "", false
		}
	}
	if !isDeclared(t) {
		return t.Func.Apply(args)
	}
	table := db.Signature.Predicate(t.Func.Name)
	key := make([]int32, len(args))
	for i, arg := range args {
		key[i] = db.Domains[table.Args[i+1].ID].Find(arg)
		if key[i] < 0 {
			return "", false
		}
	}
	index := db.Relations[table.ID].True.Index((1<<len(args) - 1) << 1)
	from, to := index.Range(key)
	if from == to {
		return "", false
	}
	return db.Domains[table.Args[0].ID].Name(index.Rest[from]), true
}
