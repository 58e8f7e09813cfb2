package flips

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
)

// A quantifier is decided by whether it has a witness: a true instance of EXIST, or a false
// one of FORALL. In "EXIST y F(x,y) ^ O(y)" a flip changes at most one instance, which the
// flipped atom names. The quantifier then changes only if no other instance is a witness,
// and that needs just two tables: where there are witnesses, and where there is exactly one.
// So it multiplies out like a literal, and no grounding is visited.

// condition gives a value to an atom or a quantifier.
type condition struct {
	node  *logic.Formula
	value bool
}

// maxCases bounds the ways in which a formula is taken apart. Each costs a few joins.
const maxCases = 64

// casesOf returns disjoint lists of conditions under which a formula has a value, or false
// if there are too many.
func casesOf(f *logic.Formula, value bool) (cases [][]condition, fits bool) {
	var split func(path []condition)
	leaves := 0
	split = func(path []condition) {
		result, undecided := evaluate(f, path)
		switch {
		case leaves > maxCases:
		case undecided != nil:
			split(append(slices.Clip(path), condition{undecided, true}))
			split(append(slices.Clip(path), condition{undecided, false}))
		default:
			leaves++
			if result == value {
				cases = append(cases, path)
			}
		}
	}
	split(nil)
	return cases, leaves <= maxCases
}

// evaluate returns a formula's value under some conditions, or else a part that it depends on.
func evaluate(f *logic.Formula, given []condition) (value bool, undecided *logic.Formula) {
	if f.Op == logic.Atom || f.Op == logic.Exists || f.Op == logic.ForAll {
		at := slices.IndexFunc(given, func(c condition) bool { return c.node == f })
		if at < 0 {
			return false, f
		}
		return given[at].value, nil
	}
	trues := 0
	for i, operand := range f.Operands {
		value, undecided = evaluate(operand, given)
		value = value != (f.Op == logic.Not || f.Op == logic.Implies && i == 0)
		if undecided != nil || f.Op != logic.Iff && value == (f.Op != logic.And) {
			return value, undecided
		}
		if value {
			trues++
		}
	}
	return f.Op == logic.And || f.Op == logic.Iff && trues != 1, nil
}

// denial returns the literals that are false under the conditions on atoms, and the others.
func denial(conditions []condition) (literals []logic.Literal, quantifiers []condition) {
	for _, c := range conditions {
		if c.node.Op != logic.Atom {
			quantifiers = append(quantifiers, c)
			continue
		}
		l := c.node.Literal
		l.Negated = l.Negated != c.value
		literals = append(literals, l)
	}
	return literals, quantifiers
}

// quantifier is one of which a flip changes one instance at most, unless it has a path.
type quantifier struct {
	path *path
	// cases hold, one at a time, where an instance is a witness.
	cases []witnessCase
	// some and one hold where there is a witness, and exactly one.
	some, one join.Atom
}

// witnessCase holds where its clause is false and its decisions hold.
type witnessCase struct {
	*bind.Clause
	// nested are the quantifiers inside that a flip can change.
	nested []decision
}

// decision is a quantifier with or without a witness.
type decision struct {
	*quantifier
	witnessed bool
}

func decisionOf(q *quantifier, on condition) decision {
	return decision{q, on.value == (on.node.Op == logic.Exists)}
}

// observed returns the atom that holds where the facts make the decision.
func (d decision) observed() join.Atom {
	if d.witnessed {
		return d.some
	}
	return d.some.Not()
}

// quantifiedFlips returns the terms of a formula's flip counts, or false if it is not of
// the kind that multiplies out.
func quantifiedFlips(w *bind.World, f logic.Feature, pred *logic.Predicate) (terms []flipTerm, ok bool) {
	cases, fits := casesOf(f.Whole.Body, false)
	if !fits || f.Factor() != nil || len(f.Whole.Vars) > join.MaxVars || slices.ContainsFunc(f.Predicates(), w.HasMissingBlocks) {
		return nil, false
	}
	vars := slices.Clone(f.Whole.Vars)
	for _, v := range bind.BoundVars(f.Whole.Body) {
		vars[v].Existential = true
	}
	quantifiers := map[*logic.Formula]*quantifier{}
	for _, conditions := range cases {
		literals, onQuantifiers := denial(conditions)
		c, err := w.BindClause(&logic.Clause{Vars: vars, Literals: literals})
		if c == nil {
			return nil, err == nil
		}
		c.Members[0].Weight, c.Members[0].Scale = int32(f.Weight), f.Scale
		var decisions []decision
		for _, on := range onQuantifiers {
			if quantifiers[on.node] == nil {
				quantifiers[on.node] = bindQuantifier(w, f.Whole.Vars, on.node, pred)
			}
			if quantifiers[on.node] == nil {
				return nil, false
			}
			decisions = append(decisions, decisionOf(quantifiers[on.node], on))
		}
		more, err := flipTerms(w, c, decisions, pred)
		if err != nil {
			return nil, false
		}
		terms = append(terms, more...)
	}
	return terms, true
}

// bindQuantifier counts a quantifier's witnesses. It returns nil if the flips of a
// predicate cannot be told from those counts.
func bindQuantifier(w *bind.World, vars []logic.Variable, node *logic.Formula, pred *logic.Predicate) *quantifier {
	cases, fits := casesOf(node.Operands[0], node.Op == logic.Exists)
	if !fits {
		return nil
	}
	q := &quantifier{}
	for _, conditions := range cases {
		c, ok := bindCase(w, vars, conditions, pred)
		if !ok {
			return nil
		}
		q.cases = append(q.cases, c)
	}
	var inner join.Set
	for _, v := range node.Bound {
		inner |= join.SetOf(join.Arg(v))
	}
	if len(q.cases) == 1 {
		inner = q.cases[0].projectAway(w, pred, inner)
	}
	changesOne := q.changesOneInstance(pred, inner, bind.BoundVars(node), len(vars))
	if !changesOne && !q.isPath(pred) {
		return nil
	}
	var outer join.Set
	for _, c := range q.cases {
		outer |= c.query(w).Vars() &^ inner
	}
	args := slices.Collect(outer.All())
	counts := facts.NewTable(len(args))
	for _, c := range q.cases {
		if !countMatches(w, c.query(w), inner, args, counts) {
			return nil
		}
	}
	q.some = atomWhere(counts, args, func(float64) bool { return true })
	q.one = atomWhere(counts, args, func(count float64) bool { return count == 1 })
	if changesOne {
		return q
	}
	q.path = q.newPath(w, pred, inner, counts)
	if q.path == nil {
		return nil
	}
	return q
}

func bindCase(w *bind.World, vars []logic.Variable, conditions []condition, pred *logic.Predicate) (c witnessCase, ok bool) {
	literals, onQuantifiers := denial(conditions)
	c.Clause, _ = w.BindClause(&logic.Clause{Vars: vars, Literals: literals})
	for _, on := range onQuantifiers {
		q := bindQuantifier(w, vars, on.node, pred)
		switch {
		case q == nil || q.path != nil: // whose changes name no instance of the outer quantifier
			return c, false
		case len(q.literalsOf(pred)) == 0:
			c.Side.Atoms = append(c.Side.Atoms, decisionOf(q, on).observed())
		default:
			c.nested = append(c.nested, decisionOf(q, on))
		}
	}
	return c, true
}

// query matches where the facts make the case hold.
func (c witnessCase) query(w *bind.World) join.Query {
	q := c.Where(func(_ int, l bind.Literal) join.Atom { return w.IsFalse(c.Clause, l) })
	for _, d := range c.nested {
		q.Atoms = append(q.Atoms, d.observed())
	}
	return q
}

// literalsOf lists the literals of a predicate in a quantifier, however deep.
func (q *quantifier) literalsOf(pred *logic.Predicate) []bind.Literal {
	var literals []bind.Literal
	for _, c := range q.cases {
		for _, l := range c.Literals {
			if l.Pred == pred {
				literals = append(literals, l)
			}
		}
		for _, d := range c.nested {
			literals = append(literals, d.literalsOf(pred)...)
		}
	}
	return literals
}

// bytesPerWitnessed is the memory of a row in the tables of a quantifier.
const bytesPerWitnessed = 64

// countMatches adds, for each tuple of some arguments, the number of values of the inner variables
// that match. It reports false if that takes too much time or memory.
func countMatches(w *bind.World, q join.Query, inner join.Set, args []join.Arg, counts *facts.Table) bool {
	plan := join.Compile(w.Context, q, 0, inner|join.SetOf(args...))
	binding, tuple := make([]int32, join.MaxVars), make([]int32, 0, len(args))
	var growth memory.Growth
	return bind.CheckWork(plan.Work) == nil && plan.Each(binding, func(float64) bool {
		counts.AddWeight(join.Values(tuple, args, binding), 1)
		return !growth.IsDue(counts.Len()) || float64(counts.Len())*bytesPerWitnessed < float64(memory.Available())
	})
}

func atomWhere(counts *facts.Table, args []join.Arg, holds func(count float64) bool) join.Atom {
	table := facts.NewTable(len(args))
	for row := range counts.Len() {
		if holds(counts.Weight(row)) {
			table.Add(counts.Row(row))
		}
	}
	return join.Atom{Table: table, Args: args}
}

// projectAway lets tables stand for the inner variables that no literal of a predicate has, and
// returns the others. For the flips of A, "EXIST y,z A(x,y) ^ B(y,z)" needs only the y with some B.
func (c witnessCase) projectAway(w *bind.World, pred *logic.Predicate, inner join.Set) join.Set {
	var named join.Set
	for _, l := range c.Literals {
		if l.Pred == pred {
			named |= join.SetOf(l.Args...)
		}
	}
	for _, d := range c.nested {
		named |= join.SetOf(d.some.Args...)
	}
	if named == 0 {
		return inner
	}
	all := c.query(w)
	rest, projected := project(w, all, inner&^named)
	_, kept := all.Split(projected)
	_, c.Side = c.Side.Split(projected)
	c.Side.Atoms = append(c.Side.Atoms, rest.Atoms[len(kept.Atoms):]...)
	c.Literals = slices.DeleteFunc(c.Literals, func(l bind.Literal) bool { return join.SetOf(l.Args...)&projected != 0 })
	return inner &^ projected
}

// project replaces the atoms and filters of some variables by tables of where those have a match,
// which come last. It returns the variables that time and memory allowed.
func project(w *bind.World, q join.Query, vars join.Set) (rest join.Query, projected join.Set) {
	for projected != vars {
		group := join.SetOf((vars &^ projected).Lowest())
		var touching join.Query
		for before := join.Set(0); before != group; {
			touching, rest = q.Split(group)
			before, group = group, group|touching.Vars()&vars
		}
		args := slices.Collect((touching.Vars() &^ group).All())
		counts := facts.NewTable(len(args))
		if !countMatches(w, touching, group, args, counts) {
			break
		}
		rest.Atoms = append(rest.Atoms, atomWhere(counts, args, func(float64) bool { return true }))
		q, projected = rest, projected|group
	}
	return q, projected
}

// changesOneInstance reports whether two instances whose literals name one block of a predicate
// are the same instance. The second instance has its own copy of each variable that is bound in
// the quantifier, which is numbered after all the formula's.
func (q *quantifier) changesOneInstance(pred *logic.Predicate, inner join.Set, bound []int, vars int) bool {
	copyOf := func(arg join.Arg) join.Arg {
		if slices.Contains(bound, int(arg)) {
			return arg + join.Arg(vars)
		}
		return arg
	}
	literals := q.literalsOf(pred)
	for _, first := range literals {
		for _, second := range literals {
			u, unifies := newUnifier(2*vars), true
			for _, column := range pred.KeyArgs() {
				unifies = unifies && u.unify(first.Args[column], copyOf(second.Args[column]))
			}
			for v := range inner.All() {
				if unifies && u.find(v) != u.find(copyOf(v)) {
					return false
				}
			}
		}
	}
	return true
}

// summandsOfDecision returns the parts of the truth of a decision after a flip.
func (e *flipExpansion) summandsOfDecision(d decision) []summand {
	all, sign := []summand{{sign: 1, atoms: []join.Atom{d.observed()}}}, 1.0
	if !d.witnessed {
		sign = -1
	}
	if d.path != nil {
		return append(all, e.changesOfPath(d.quantifier, sign)...)
	}
	// The flipped instance decides if there is no witness, or it is the only one.
	deciding := []summand{{sign: sign, atoms: []join.Atom{d.some.Not()}}}
	var changes []summand
	for _, c := range d.cases {
		products := []summand{{sign: 1, atoms: c.Side.Atoms, filters: c.Side.Filters}}
		for _, l := range c.Literals {
			products = e.times(products, e.summandsOf(c.Clause, l))
		}
		for _, nested := range c.nested {
			products = e.times(products, e.summandsOfDecision(nested))
		}
		// The first product is the case as observed.
		deciding = append(deciding, products[0].times(summand{sign: sign, atoms: []join.Atom{d.one}}))
		changes = append(changes, products[1:]...)
	}
	return append(all, e.times(deciding, changes)...)
}

// times multiplies out two sums, unless there have been too many products.
func (e *flipExpansion) times(left, right []summand) []summand {
	e.visited += len(left) * len(right)
	if e.visited > maxProducts {
		return left
	}
	var products []summand
	for _, a := range left {
		for _, b := range right {
			products = append(products, a.times(b))
		}
	}
	return products
}

func (a summand) times(b summand) summand {
	return summand{a.sign * b.sign, slices.Concat(a.atoms, b.atoms), slices.Concat(a.filters, b.filters), slices.Concat(a.namings, b.namings), a.hasHead || b.hasHead}
}
