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

// quantifier is one whose instances have no quantifiers of their own.
type quantifier struct {
	// cases are false, one at a time, where an instance is a witness.
	cases []*bind.Clause
	// some and one hold where there is a witness, and exactly one.
	some, one join.Atom
}

// decision is a quantifier with or without a witness.
type decision struct {
	*quantifier
	witnessed bool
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
			decisions = append(decisions, decision{quantifiers[on.node], on.value == (on.node.Op == logic.Exists)})
		}
		more, err := flipTerms(w, c, decisions, pred)
		if err != nil {
			return nil, false
		}
		terms = append(terms, more...)
	}
	return terms, true
}

// bytesPerWitnessed is the memory of a row in the tables of a quantifier.
const bytesPerWitnessed = 64

// bindQuantifier counts a quantifier's witnesses. It returns nil if the flips of a
// predicate cannot be told from those counts.
func bindQuantifier(w *bind.World, vars []logic.Variable, node *logic.Formula, pred *logic.Predicate) *quantifier {
	body := node.Operands[0]
	cases, fits := casesOf(body, node.Op == logic.Exists)
	if !fits || len(bind.BoundVars(body)) > 0 {
		return nil
	}
	q := &quantifier{}
	var queries []join.Query
	var inner, outer join.Set
	for _, conditions := range cases {
		literals, _ := denial(conditions)
		c, _ := w.BindClause(&logic.Clause{Vars: vars, Literals: literals})
		q.cases = append(q.cases, c)
		queries = append(queries, c.Where(func(_ int, l bind.Literal) join.Atom { return w.IsFalse(c, l) }))
		outer |= queries[len(queries)-1].Vars()
	}
	for _, v := range node.Bound {
		inner |= join.SetOf(join.Arg(v))
	}
	if !q.changesOneInstance(pred, inner) {
		return nil
	}
	args := slices.Collect((outer &^ inner).All())
	counts, binding, tuple := facts.NewTable(len(args)), make([]int32, join.MaxVars), make([]int32, 0, len(args))
	var growth memory.Growth
	for _, query := range queries {
		plan := join.Compile(w.Context, query, 0, outer|inner)
		if bind.CheckWork(plan.Work) != nil {
			return nil
		}
		finished := plan.Each(binding, func(float64) bool {
			counts.AddWeight(join.Values(tuple, args, binding), 1)
			return !growth.IsDue(counts.Len()) || float64(counts.Len())*bytesPerWitnessed < float64(memory.Available())
		})
		if !finished {
			return nil
		}
	}
	q.some, q.one = join.Atom{Table: facts.NewTable(len(args)), Args: args}, join.Atom{Table: facts.NewTable(len(args)), Args: args}
	for row := range counts.Len() {
		q.some.Table.Add(counts.Row(row))
		if counts.Weight(row) == 1 {
			q.one.Table.Add(counts.Row(row))
		}
	}
	return q
}

// changesOneInstance reports whether a block of a predicate names the one instance that it
// can change: all its literals have each inner variable at the same argument of the key.
func (q *quantifier) changesOneInstance(pred *logic.Predicate, inner join.Set) bool {
	var literals []bind.Literal
	for _, c := range q.cases {
		for _, l := range c.Literals {
			if l.Pred == pred {
				literals = append(literals, l)
			}
		}
	}
	if len(literals) == 0 {
		return true
	}
	var named join.Set
	for _, column := range pred.KeyArgs() {
		arg := literals[0].Args[column]
		if !slices.ContainsFunc(literals, func(l bind.Literal) bool { return l.Args[column] != arg }) {
			named |= join.SetOf(arg)
		}
	}
	return inner.Within(named)
}

// summandsOfDecision returns the parts of the truth of a decision after a flip.
func (e *flipExpansion) summandsOfDecision(d decision) []summand {
	all, sign := []summand{{sign: 1, atoms: []join.Atom{d.some}}}, 1.0
	if !d.witnessed {
		all[0].atoms[0], sign = d.some.Not(), -1
	}
	// The flipped instance decides if there is no witness, or it is the only one.
	deciding := []summand{{sign: sign, atoms: []join.Atom{d.some.Not()}}}
	var changes []summand
	for _, c := range d.cases {
		products := []summand{{sign: 1, atoms: c.Side.Atoms, filters: c.Side.Filters}}
		for _, l := range c.Literals {
			products = e.times(products, e.summandsOf(c, l))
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
