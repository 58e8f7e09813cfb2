package cnf

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

// converter distributes one sentence into clauses. measure must come first.
type converter struct {
	// db gives the constants of existentials that cannot stay lifted.
	db *facts.Database
	// vars starts as the sentence's. Each visit to a quantifier adds fresh ones.
	vars []logic.Variable
	// env holds the present meaning of each of the sentence's variables. It is
	// nil outside all quantifiers.
	env    []logic.Term
	lifted []*logic.Formula
}

// literal is a literal whose functions are still in place.
type literal struct {
	logic.Literal
	// ofWitness says that a function takes one of an existential's constants.
	// Where it is undefined, that constant is no witness.
	ofWitness bool
}

type disjunction []literal

func newConverter(s *logic.Sentence, db *facts.Database) *converter {
	return &converter{db: db, vars: slices.Clip(s.Vars)}
}

func (c *converter) domainOf(v int) *facts.Domain { return c.db.Domains[c.vars[v].Type.ID] }

func (c *converter) clauses(f *logic.Formula, negated bool) []disjunction {
	switch f.Op {
	case logic.Atom:
		return []disjunction{{c.literal(f.Literal, negated)}}
	case logic.Not:
		return c.clauses(f.Operands[0], !negated)
	case logic.Exists, logic.ForAll:
		return c.quantifier(f, negated)
	case logic.Iff:
		// (a v !b) ^ (!a v b), or negated, (a ^ !b) v (!a ^ b).
		a, b := f.Operands[0], f.Operands[1]
		return combine(negated,
			combine(!negated, c.clauses(a, false), c.clauses(b, true)),
			combine(!negated, c.clauses(a, true), c.clauses(b, false)))
	}
	parts := make([][]disjunction, len(f.Operands))
	for i, operand := range f.Operands {
		parts[i] = c.clauses(operand, negated != (f.Op == logic.Implies && i == 0))
	}
	return combine(negated == (f.Op == logic.And), parts...)
}

func (c *converter) literal(l logic.Literal, negated bool) literal {
	converted := literal{Literal: l}
	converted.Negated = l.Negated != negated
	if c.env != nil {
		converted.Args = substitute(l.Args, c.env)
		converted.ofWitness = looksUp(l, func(v int) bool { return !c.env[v].IsVar() })
	}
	return converted
}

func (c *converter) quantifier(f *logic.Formula, negated bool) []disjunction {
	if c.env == nil {
		c.env = identity(len(c.vars))
	}
	exists := negated == (f.Op == logic.ForAll)
	if !exists || slices.Contains(c.lifted, f) {
		for _, v := range f.Bound {
			fresh := c.vars[v]
			fresh.Existential = exists
			c.env[v], c.vars = logic.Var(len(c.vars)), append(c.vars, fresh)
		}
		return c.clauses(f.Operands[0], negated)
	}
	var parts [][]disjunction
	c.assign(f.Bound, c.env, func() { parts = append(parts, c.clauses(f.Operands[0], negated)) })
	return combine(true, parts...)
}

// assign calls visit with env set to each choice of constants for the variables.
func (c *converter) assign(vars []int, env []logic.Term, visit func()) {
	for tuple := range facts.Tuples(c.sizesOf(vars)) {
		for i, v := range vars {
			env[v] = logic.Const(c.domainOf(v).Name(tuple[i]))
		}
		visit()
	}
}

func (c *converter) sizesOf(vars []int) []int32 {
	sizes := make([]int32, len(vars))
	for i, v := range vars {
		sizes[i] = int32(c.domainOf(v).Len())
	}
	return sizes
}

// combine returns the CNF of the disjunction or conjunction of some CNFs.
func combine(or bool, parts ...[]disjunction) []disjunction {
	if !or {
		return slices.Concat(parts...)
	}
	sizes := make([]int32, len(parts))
	for i, part := range parts {
		sizes[i] = int32(len(part))
	}
	product := make([]disjunction, 0, int(facts.CountTuples(sizes)))
	for picks := range facts.Tuples(sizes) {
		width := 0
		for i, pick := range picks {
			width += len(parts[i][pick])
		}
		joined := make(disjunction, 0, width)
		for i, pick := range picks {
			joined = append(joined, parts[i][pick]...)
		}
		product = append(product, joined)
	}
	return product
}

// signed is a clause of a formula. A sign of -1 marks merged units.
type signed struct {
	literals disjunction
	sign     float64
}

// mergeUnits returns the clauses among which a formula's weight is divided. Two or
// more soft units become one clause of their negations, so that a conjunction is
// rewarded only when all of it holds.
func (c *converter) mergeUnits(all []disjunction, kind Kind) []signed {
	converted := make([]signed, 0, len(all))
	units := 0
	for _, d := range all {
		if c.isUnit(d) {
			units++
		}
	}
	var merged disjunction
	for _, d := range all {
		if kind == Hard || units < 2 || !c.isUnit(d) {
			converted = append(converted, signed{d, 1})
			continue
		}
		l := d[0]
		l.Negated = !l.Negated
		merged = append(merged, l)
	}
	if merged != nil {
		converted = append(converted, signed{merged, -1})
	}
	return converted
}

func (c *converter) isUnit(d disjunction) bool {
	first := d[0]
	differs := func(l literal) bool { return logic.CompareLiterals(l.Literal, first.Literal) != 0 }
	isExistential := func(t logic.Term) bool { return t.IsVar() && c.vars[t.Var].Existential }
	return !first.ofWitness && !slices.ContainsFunc(d[1:], differs) && !slices.ContainsFunc(first.Args, isExistential)
}
