package model

import (
	"slices"

	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// link holds the operands of a test, or of a computed argument of type result.
// A variable that no predicate types takes the type of what it is linked to.
type link struct {
	terms  []logic.Term
	test   *logic.Test
	result *logic.Type
	at     parser.Place
}

// numberUse holds the operands of a comparison or of arithmetic.
type numberUse struct {
	terms []logic.Term
	e     *parser.Expr
	// isReal says that any number will do.
	isReal bool
}

func (c *checker) setType(v int, t *logic.Type, at parser.Place) {
	switch known := &c.vars[v]; {
	case known.Type == nil:
		known.Type = t
	case t != nil && t != known.Type:
		c.fail(at, "the variable %s has the type %s here, but the type %s earlier", known.Name, t.Name, known.Type.Name)
	}
}

// typeOf is nil for constants, computed terms and variables not yet typed.
func (c *checker) typeOf(t logic.Term) *logic.Type {
	switch {
	case t.IsVar():
		return c.vars[t.Var].Type
	case t.Func != nil && t.Func.Apply == nil:
		return c.Signature.Predicate(t.Func.Name).Args[0]
	}
	return nil
}

// eachOperand visits the terms inside any computed functions.
func eachOperand(terms []logic.Term, visit func(logic.Term)) {
	for _, t := range terms {
		if t.Func != nil && t.Func.Apply != nil {
			eachOperand(t.Args, visit)
		} else {
			visit(t)
		}
	}
}

// spread gives a link's untyped variables its type, and reports whether it had any.
func (c *checker) spread(l link, fallback *logic.Type) (changed bool) {
	t := l.result
	eachOperand(l.terms, func(operand logic.Term) {
		if t == nil {
			t = c.typeOf(operand)
		}
	})
	if t == nil {
		t = fallback
	}
	eachOperand(l.terms, func(operand logic.Term) {
		if t != nil && operand.IsVar() && c.vars[operand.Var].Type == nil {
			c.vars[operand.Var].Type, changed = t, true
		}
	})
	return changed
}

func (c *checker) inferTypes() {
	// The firmest evidence goes first: an identity, then any link, then the types
	// that Alchemy's built-ins assume.
	isIdentity := func(l link) bool { return l.test == logic.Equal && l.terms[0].IsVar() && l.terms[1].IsVar() }
	assumed := func(l link) *logic.Type {
		if l.test == logic.Substring {
			return c.Signature.Type("string")
		}
		if isIdentity(l) {
			return nil
		}
		return c.Signature.Type("int")
	}
	for changed := true; changed; {
		changed = slices.ContainsFunc(c.links, func(l link) bool { return isIdentity(l) && c.spread(l, nil) }) ||
			slices.ContainsFunc(c.links, func(l link) bool { return c.spread(l, nil) }) ||
			slices.ContainsFunc(c.links, func(l link) bool { return c.spread(l, assumed(l)) })
	}
	for _, v := range c.vars {
		if v.uses == 0 {
			c.fail(v.at, "the quantified variable %s is used nowhere, so it has no type", v.Name)
		} else if v.Type == nil {
			c.fail(v.at, "the variable %s is the argument of no predicate, so it has no type; give it one as %[1]s:type", v.Name)
		}
	}
	for _, l := range c.links {
		if l.test == logic.Equal {
			c.checkIdentity(l)
		}
	}
	for _, use := range c.numbers {
		c.checkNumbers(use)
	}
}

func (c *checker) checkIdentity(l link) {
	isStated := func(t logic.Term) bool { return t.IsVar() && c.vars[t.Var].stated }
	if isStated(l.terms[0]) && isStated(l.terms[1]) {
		return
	}
	for side, t := range l.terms {
		own, other := c.typeOf(t), l.terms[1-side]
		if own != nil && other.Constant != "" {
			c.constants = append(c.constants, typedConstant{own, other.Constant})
		}
		if otherType := c.typeOf(other); own != nil && otherType != nil && own != otherType {
			c.fail(l.at, "the two sides have different types, %s and %s", own.Name, otherType.Name)
		}
	}
}

func (c *checker) checkNumbers(use numberUse) {
	for _, t := range use.terms {
		if t.Constant != "" && !logic.IsInteger(t.Constant) {
			c.fail(use.e.At, "%q needs integers, but is given %s", use.e.Text, t.Constant)
		}
		of := c.typeOf(t)
		if of != nil && !slices.ContainsFunc(c.integerUses, func(known integerUse) bool { return known.of == of && known.isReal == use.isReal }) {
			c.integerUses = append(c.integerUses, integerUse{of, use.e.Text, use.e.At, use.isReal})
		}
	}
}
