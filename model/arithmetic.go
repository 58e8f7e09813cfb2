package model

import (
	"math"
	"strconv"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// maxWeight is the parser's limit on a weight that is a plain number.
const maxWeight = 1e100

// real checks and respells arithmetic. leaf takes what is no number or operator, and
// returns nil if that is not its own either.
func (c *checker) real(e *parser.Expr, leaf func(*parser.Expr) *logic.Real) *logic.Real {
	if c.mistake != nil {
		return nil
	}
	if own := leaf(e); own != nil {
		return own
	}
	op := logic.FindRealOp(e.Text, len(e.Args))
	switch {
	case e.Kind == parser.Number:
		number, err := strconv.ParseFloat(e.Text, 64)
		if err != nil {
			c.fail(e.At, "the number %s is too large", e.Text)
		}
		c.write(e.Text)
		return &logic.Real{Number: number}
	case e.Kind == parser.Group:
		c.write("(")
		defer c.write(")")
		return c.real(e.Args[0], leaf)
	case op == nil && e.Kind == parser.Call:
		c.fail(e.At, "%s with %d arguments is neither a function of numbers nor a declared predicate%s", e.Text, len(e.Args), suggestPredicate(c.Signature, e.Text))
		return nil
	case op == nil:
		c.fail(e.At, "expected arithmetic here, not %q", e.Text)
		return nil
	}
	r := &logic.Real{Op: op}
	for i, operand := range e.Args {
		switch {
		case e.Kind == parser.Prefix:
			c.write(e.Text)
		case e.Kind == parser.Call && i == 0:
			c.write(e.Text, "(")
		case e.Kind == parser.Call:
			c.write(",")
		case i > 0 && e.Text == "^":
			c.write(e.Text)
		case i > 0:
			c.write(" ", e.Text, " ")
		}
		r.Operands = append(r.Operands, c.real(operand, leaf))
	}
	if e.Kind == parser.Call {
		c.write(")")
	}
	return r
}

// amount is a weight that is an expression. Its inputs are the sizes of types.
type amount struct {
	*logic.Real
	sizes []*logic.Type
	at    parser.Place
}

func (l *loader) checkAmount(e *parser.Expr) (*amount, error) {
	c, a := &l.checker, &amount{at: e.At}
	c.reset(l)
	a.Real = c.real(e, func(e *parser.Expr) *logic.Real {
		switch {
		case e.Kind == parser.Call && e.Text == parser.DomainSize && len(e.Args) == 1:
			t := l.Signature.Type(e.Args[0].Text)
			if t == nil {
				c.fail(e.At, "the type %s is not declared", e.Args[0].Text)
			}
			a.sizes = append(a.sizes, t)
			return &logic.Real{Input: len(a.sizes)}
		case e.Kind == parser.Name && e.Text[0] == '$':
			number, defined := l.numbers[e.Text]
			if !defined {
				c.fail(e.At, "%s is not defined above", e.Text)
			}
			return &logic.Real{Number: number}
		}
		return nil
	})
	if c.mistake != nil {
		return nil, c.mistake
	}
	return a, nil
}

// value computes the weight, given the constants of each type.
func (a *amount) value(constants []*facts.Domain) (float64, error) {
	sizes := make([]float64, len(a.sizes))
	for i, t := range a.sizes {
		sizes[i] = float64(constants[t.ID].Len())
		if sizes[i] == 0 {
			return 0, nil // there are no data yet
		}
	}
	weight := a.Eval(sizes)
	switch {
	case math.IsNaN(weight):
		return 0, a.at.Errorf("this weight is not a number")
	case math.Abs(weight) > maxWeight:
		return 0, a.at.Errorf("this weight is %g, which is past the limit of %g; a formula that must hold ends with a period instead", weight, maxWeight)
	}
	return weight, nil
}

// define gives a number the name that later weights know it by.
func (l *loader) define(s *parser.Statement) error {
	a, err := l.checkAmount(s.Body)
	if err != nil {
		return err
	}
	if a.sizes != nil {
		return s.At.Errorf("%s cannot depend on the data; write %s in the weight itself", s.Name, parser.DomainSize)
	}
	l.numbers[s.Name], err = a.value(nil)
	return err
}
