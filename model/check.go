package model

import (
	"slices"
	"strings"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/progress"
)

// maxVariables bounds the variables of one formula. No clause with nearly as many
// could be grounded.
const maxVariables = 200

// checker resolves the names of one formula and types its variables. On the way
// it respells the formula for the learned file's comment.
type checker struct {
	*loader
	vars    []variable
	scope   []int // the quantified variables in sight, innermost last
	plus    []int
	stars   []*logic.Formula
	atoms   int
	text    []byte
	holes   []cnf.Hole // a variable's Index is its number until the end
	links   []link
	numbers []numberUse
	// constants says which domains the formula adds to. A query's are not the model's.
	constants []typedConstant
	mistake   *logic.Error
}

type variable struct {
	logic.Variable
	at    parser.Place
	bound bool
	// stated says that its type is written after it somewhere.
	stated bool
	uses   int
}

type typedConstant struct {
	of   *logic.Type
	name string
}

// reset readies the checker for the next formula, and keeps its buffers.
func (c *checker) reset(l *loader) {
	*c = checker{
		loader: l, vars: c.vars[:0], text: c.text[:0], holes: c.holes[:0], links: c.links[:0],
		numbers: c.numbers[:0], constants: c.constants[:0],
	}
}

func (c *checker) fail(at parser.Place, format string, args ...any) {
	if c.mistake == nil {
		c.mistake = at.Errorf(format, args...)
	}
}

func (c *checker) write(parts ...string) {
	for _, part := range parts {
		c.text = append(c.text, part...)
	}
}

func (c *checker) formula(l *loader, s *parser.Statement) (*cnf.Formula, error) {
	c.reset(l)
	f := &cnf.Formula{Weight: s.Weight, Pos: s.At.Pos(), Line: s.At.Line()}
	switch {
	case s.Hard:
		f.Kind = cnf.Hard
	case s.Fixed:
		f.Kind = cnf.Fixed
	case s.Weighted:
		f.Kind = cnf.Weighted
	}
	f.Bracketed = s.Body.Kind == parser.Group && s.Body.Text == "["
	if f.Bracketed {
		c.write("[")
		f.Sentence.Body = c.node(s.Body.Args[0])
		c.write("]")
	} else {
		f.Sentence.Body = c.node(s.Body)
	}
	if s.Factor != nil && c.mistake == nil {
		c.factor(f, s.Factor)
	}
	if c.mistake == nil {
		c.inferTypes()
	}
	if c.mistake != nil {
		return nil, c.mistake
	}
	for _, constant := range c.constants {
		l.shared.domain(constant.of).Add(constant.name)
		l.mentioned.domain(constant.of).Add(constant.name)
	}
	for _, hole := range c.holes {
		if !hole.IsStar {
			hole.Index = slices.Index(c.plus, hole.Index)
		}
		if hole.Index >= 0 {
			f.Holes = append(f.Holes, hole)
		}
	}
	f.Sentence.Vars, f.Plus, f.Stars, f.Text = c.variables(), c.plus, c.stars, string(c.text)
	c.noteMistakes(f.Pos)
	return f, nil
}

func (c *checker) variables() []logic.Variable {
	vars := make([]logic.Variable, len(c.vars))
	for v := range vars {
		vars[v] = c.vars[v].Variable
	}
	return vars
}

var connectives = map[string]logic.Op{"^": logic.And, "v": logic.Or, "=>": logic.Implies, "<=>": logic.Iff}

// node checks an expression that stands where a formula must.
func (c *checker) node(e *parser.Expr) *logic.Formula {
	op, connects := connectives[e.Text]
	switch {
	case c.mistake != nil:
	case e.Kind == parser.Name && e.Type == "", e.Kind == parser.Call:
		return c.atom(e)
	case e.Kind == parser.Quantifier:
		return c.quantifier(e)
	case e.Kind == parser.Group && e.Text == "[":
		c.fail(e.At, "square brackets enclose a whole formula; use parentheses for a part of one")
	case e.Kind == parser.Group:
		c.write("(")
		defer c.write(")")
		return c.node(e.Args[0])
	case e.Kind == parser.Prefix && (e.Text == "!" || e.Text == "*"):
		not := &logic.Formula{Op: logic.Not}
		if e.Text == "*" {
			c.holes = append(c.holes, cnf.Hole{From: len(c.text), To: len(c.text) + 1, Index: len(c.stars), IsStar: true})
			c.stars = append(c.stars, not)
		}
		c.write(e.Text)
		not.Operands = []*logic.Formula{c.node(e.Args[0])}
		return not
	case e.Kind == parser.Infix && connects:
		f := &logic.Formula{Op: op, Operands: make([]*logic.Formula, len(e.Args))}
		for i, operand := range e.Args {
			if i > 0 {
				c.write(" ", e.Text, " ")
			}
			f.Operands[i] = c.node(operand)
		}
		return f
	case e.Kind == parser.Infix && e.Text == "!=":
		return c.test(e, logic.Equal, true)
	case e.Kind == parser.Infix && c.tests[e.Text] != nil:
		return c.test(e, c.tests[e.Text], false)
	case e.Kind == parser.Infix && e.Text == "*":
		c.fail(e.At, `a real-valued term weighs a whole formula, and comes last, as in A(x) ^ B(x) * Length(x)`)
	default:
		c.fail(e.At, "expected a formula here, but %q makes a term", e.Text)
	}
	return nil
}

func (c *checker) quantifier(e *parser.Expr) *logic.Formula {
	f := &logic.Formula{Op: logic.Exists}
	if e.Text == "FORALL" {
		f.Op = logic.ForAll
	}
	names, outside := e.Args[:len(e.Args)-1], len(c.scope)
	c.write(e.Text)
	separator := " "
	for _, name := range names {
		switch {
		case logic.StartsConstant(name.Text):
			c.fail(name.At, "%s is a constant, and only a variable can be quantified", name.Text)
		case slices.ContainsFunc(f.Bound, func(v int) bool { return c.vars[v].Name == name.Text }):
			c.fail(name.At, "the variable %s is quantified twice here", name.Text)
		}
		f.Bound = append(f.Bound, c.addVariable(name, true))
		if c.mistake != nil {
			return nil
		}
		c.write(separator, name.Text)
		separator = ","
	}
	c.write(" ")
	c.scope = append(c.scope, f.Bound...)
	f.Operands = []*logic.Formula{c.node(e.Args[len(names)])}
	c.scope = c.scope[:outside]
	return f
}

func (c *checker) atom(e *parser.Expr) *logic.Formula {
	p := c.Signature.Predicate(e.Text)
	switch {
	case p != nil:
		c.atoms++
		return &logic.Formula{Literal: logic.Literal{Pred: p, Args: c.arguments(e, len(p.Args), p.Args)}}
	case c.tests[e.Text] != nil:
		return c.test(e, c.tests[e.Text], false)
	case c.function(e.Text) != nil || c.funcs[e.Text] != nil:
		c.fail(e.At, "%s is a function, so it needs a predicate or a comparison around it", e.Text)
	default:
		c.fail(e.At, "the predicate %s is not declared%s", e.Text, suggestPredicate(c.Signature, e.Text))
	}
	return nil
}

func (c *checker) test(e *parser.Expr, test *logic.Test, negated bool) *logic.Formula {
	c.atoms++
	args := c.arguments(e, test.Arity, nil)
	if c.mistake != nil {
		return nil
	}
	c.links = append(c.links, link{terms: args, test: test, at: e.At})
	if slices.Contains(logic.IntegerTests(), test) {
		c.numbers = append(c.numbers, numberUse{terms: args, e: e})
	}
	return &logic.Formula{Literal: logic.Literal{Negated: negated, Test: test, Args: args}}
}

// arguments checks the operands of a call or an operator. types is nil if it is computed.
func (c *checker) arguments(e *parser.Expr, arity int, types []*logic.Type) []logic.Term {
	if len(e.Args) != arity {
		c.fail(e.At, "%s takes %s, but is given %d", e.Text, progress.Count(arity, "argument"), len(e.Args))
		return nil
	}
	terms := make([]logic.Term, arity)
	for i, arg := range e.Args {
		switch {
		case e.Kind == parser.Infix && i > 0:
			c.write(" ", e.Text, " ")
		case i > 0:
			c.write(",")
		case e.Kind == parser.Call:
			c.write(e.Text, "(")
		}
		if arg.Exclusive {
			c.fail(arg.At, `"!" after an argument belongs only in the first declaration of %s`, e.Text)
		}
		if arg.AtMostOne {
			c.fail(arg.At, `"?" cannot follow an argument here`)
		}
		var want *logic.Type
		if types != nil {
			want = types[i]
		}
		terms[i] = c.term(arg, want)
	}
	if arity == 0 {
		c.write(e.Text)
	} else if e.Kind == parser.Call {
		c.write(")")
	}
	return terms
}

// term checks an expression that stands where a term of the type, if any, must.
func (c *checker) term(e *parser.Expr, want *logic.Type) logic.Term {
	switch {
	case c.mistake != nil:
	case e.Kind == parser.Name && !logic.StartsConstant(e.Text):
		return c.variable(e, want)
	case e.Kind == parser.Number && !logic.IsInteger(e.Text):
		c.fail(e.At, "%s is not a constant, because only whole numbers are; write %s", e.Text, parser.Quote(e.Text))
	case e.Kind == parser.Name && e.Type == "", e.Kind == parser.Number, e.Kind == parser.String:
		if want != nil {
			c.constants = append(c.constants, typedConstant{want, e.Text})
		}
		c.write(e.Text)
		return logic.Const(e.Text)
	case e.Kind == parser.Prefix && e.Text == "+":
		return c.plusVariable(e, want)
	case e.Kind == parser.Group && e.Text == "(":
		c.write("(")
		defer c.write(")")
		return c.term(e.Args[0], want)
	case e.Kind == parser.Call, e.Kind == parser.Infix && c.funcs[e.Text] != nil:
		return c.application(e, want)
	default:
		c.fail(e.At, "expected a variable, a constant or a function here, not %q", e.Text)
	}
	return logic.Term{}
}

func (c *checker) application(e *parser.Expr, want *logic.Type) logic.Term {
	if table := c.function(e.Text); table != nil {
		if want != nil && want != table.Args[0] {
			c.fail(e.At, "%s returns the type %s, but stands where the type %s is needed", e.Text, table.Args[0].Name, want.Name)
		}
		f := &logic.Func{Name: table.Name, Arity: len(table.Args) - 1}
		return logic.Term{Func: f, Args: c.arguments(e, f.Arity, table.Args[1:])}
	}
	f := c.funcs[e.Text]
	switch {
	case f != nil:
		t := logic.Term{Func: f, Args: c.arguments(e, f.Arity, nil)}
		if want != nil {
			c.links = append(c.links, link{terms: t.Args, result: want})
		}
		if slices.Contains(logic.IntegerFuncs(), f) {
			c.numbers = append(c.numbers, numberUse{terms: t.Args, e: e})
		}
		return t
	case c.Signature.Predicate(e.Text) != nil:
		c.fail(e.At, "%s is a predicate, so it has a value only in the term that weighs a formula, as in F * (%[1]s(x) = 2)", e.Text)
	default:
		c.fail(e.At, "the function %s is not declared", e.Text)
	}
	return logic.Term{}
}

func (c *checker) plusVariable(e *parser.Expr, want *logic.Type) logic.Term {
	name := e.Args[0]
	if name.Kind != parser.Name || logic.StartsConstant(name.Text) {
		c.fail(e.At, "+ marks a variable, and %s is none", name.Text)
		return logic.Term{}
	}
	t := c.variable(name, want)
	if c.vars[t.Var].bound {
		c.fail(e.At, "+ cannot mark the quantified variable %s", name.Text)
	}
	if !slices.Contains(c.plus, t.Var) {
		c.plus = append(c.plus, t.Var)
	}
	return t
}

func (c *checker) variable(e *parser.Expr, want *logic.Type) logic.Term {
	v := slices.IndexFunc(c.vars, func(known variable) bool { return !known.bound && known.Name == e.Text })
	for _, bound := range c.scope {
		if c.vars[bound].Name == e.Text {
			v = bound
		}
	}
	if v < 0 && strings.HasSuffix(e.Text, "--") {
		c.fail(e.At, "the name of a variable does not end in --")
	}
	if v < 0 {
		v = c.addVariable(e, false)
	}
	c.vars[v].uses++
	c.setType(v, want, e.At)
	from := len(c.text)
	c.write(e.Text)
	if e.Type != "" {
		stated := c.Signature.Type(e.Type)
		if stated == nil {
			c.fail(e.At, "the type %s is not declared", e.Type)
		}
		c.setType(v, stated, e.At)
		c.vars[v].stated = true
		c.write(":", e.Type)
	}
	c.holes = append(c.holes, cnf.Hole{From: from, To: len(c.text), Index: v})
	return logic.Var(v)
}

func (c *checker) addVariable(name *parser.Expr, bound bool) int {
	if len(c.vars) == maxVariables {
		c.fail(name.At, "the formula has more than the limit of %d variables", maxVariables)
	}
	c.vars = append(c.vars, variable{Variable: logic.Variable{Name: name.Text}, at: name.At, bound: bound})
	return len(c.vars) - 1
}
