package model

import (
	"slices"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// factor checks the TERM of "F * TERM". The formula then also holds wherever an input of
// the term has no value.
func (c *checker) factor(f *cnf.Formula, e *parser.Expr) {
	if f.Kind == cnf.Hard {
		c.fail(e.At, "a hard formula takes no real-valued term")
	}
	var inputs []*logic.Formula
	input := func(l logic.Literal) *logic.Real {
		l.Negated = true
		i := slices.IndexFunc(inputs, func(known *logic.Formula) bool { return logic.CompareLiterals(known.Literal, l) == 0 })
		if i < 0 {
			i, l.Input = len(inputs), int32(len(inputs)+1)
			inputs = append(inputs, &logic.Formula{Literal: l})
		}
		return &logic.Real{Input: i + 1}
	}
	anyPart(e, func(part *parser.Expr) bool {
		named := func(bound bool) bool {
			return slices.ContainsFunc(c.vars, func(v variable) bool { return v.bound == bound && v.Name == part.Text })
		}
		if isVariable(part) && named(true) && !named(false) {
			c.fail(part.At, "the term weighs the whole formula, so it cannot use the quantified variable %s", part.Text)
		}
		return false
	})
	c.write(" * ")
	f.Sentence.Factor = c.real(e, func(e *parser.Expr) *logic.Real {
		switch p := c.Signature.Predicate(e.Text); {
		case p != nil && (e.Kind == parser.Call || e.Kind == parser.Name && len(p.Args) == 0):
			c.readAsReal(p, e.At)
			return input(c.atom(e).Literal)
		case isVariable(e):
			t := c.variable(e, nil)
			c.numbers = append(c.numbers, numberUse{terms: []logic.Term{t}, e: e, isReal: true})
			return input(logic.Literal{Test: logic.Numeric, Args: []logic.Term{t}})
		}
		return nil
	})
	f.Bracketed = true
	f.Sentence.Body = &logic.Formula{Op: logic.Or, Operands: append(inputs, f.Sentence.Body)}
}

func (c *checker) readAsReal(p *logic.Predicate, at parser.Place) {
	if p.HasBlocks() || p.IsFunction || p.IsDerived {
		c.fail(at, "%s is true or false, so it has no real value", p.Declaration())
		return
	}
	p.IsReal = true
}

// markReals applies the comments that name real-valued predicates.
func (l *loader) markReals() error {
	for _, name := range l.comments.RealValued {
		p := l.Signature.Predicate(name)
		if p == nil {
			continue
		}
		if p.HasBlocks() || p.IsFunction {
			return logic.Errorf(p.Pos, "%s is true or false, so a %s comment cannot name it", p.Declaration(), parser.RealValuedComment)
		}
		p.IsReal = true
	}
	for _, r := range l.rules {
		if r.head.Pred.IsReal {
			return r.at.Errorf("%s has real values, which no rule can derive", r.head.Pred.Name)
		}
	}
	return nil
}

func unknownRealError(option string, p *logic.Predicate) error {
	return logic.OptionErrorf(option, "%s names %s, which has real values: those can only be evidence, and unknown real values are not supported", option, p.Name)
}

// checkValue reports whether a fact has a number just if its predicate is real-valued.
func (c *factChecker) checkValue(f *parser.Fact, p *logic.Predicate) bool {
	switch {
	case !p.IsReal:
		c.refuse(f, "a number cannot follow %s, since no formula reads %s as a real value; soft evidence is written with its probability first, as in 0.7 %[1]s", f.Atom(), p.Name)
	case f.Truth == parser.Unknown:
		c.refuse(f, "unknown real values are not supported; leave %s out, and the groundings that need it are left out too", f.Atom())
	case f.Truth != parser.True || !f.HasValue:
		c.refuse(f, "%s has real values, so a fact is an atom and then its value, as in %s 2.5", p.Name, f.Atom())
	default:
		return true
	}
	return false
}
