package parser

import (
	"cmp"
	"strings"

	"github.com/athanor/athanor/logic"
)

// ExprKind is the form of an Expr.
type ExprKind uint8

// The forms of an Expr, and what its Text and Args hold.
const (
	Name       ExprKind = iota // a bare name
	Call                       // a name and its arguments
	Number                     // a number as written
	String                     // a string with its quotes
	Prefix                     // "!", "*", "+" or "-", and one operand
	Infix                      // an operator and two operands; "^" and "v" may have more
	Quantifier                 // "EXIST" or "FORALL", the names that it binds, and its scope
	Group                      // "(" or "[", and what it encloses
)

// Expr is a formula, a term or a declaration as it was written.
type Expr struct {
	Kind ExprKind
	// Exclusive marks an argument that is followed by "!", and AtMostOne one that "?" follows.
	Exclusive, AtMostOne bool
	depth                int32
	Text                 string
	// Type is the t of a name written x:t.
	Type string
	Args []*Expr
	At   Place
}

// comparisons is the precedence of "=". The operators from there up bind tighter
// than "!".
const comparisons = 6

// The operators of rules, which only dialects have.
const (
	Defines = ":-"
	Scopes  = ":="
)

// precedence is 0 for what is no operator. All operators group to the left.
func precedence(operator string) int {
	switch operator {
	case Defines, Scopes:
		return 1
	case "<=>":
		return 2
	case "=>":
		return 3
	case "v":
		return 4
	case "^":
		return 5
	case "=", "!=", "<", "<=", ">", ">=":
		return comparisons
	case "+", "-":
		return 7
	case "*", "/", "%":
		return 8
	}
	return 0
}

// builder fills a shape's tree with one statement's tokens.
type builder struct {
	tokens       []token
	mistake      *logic.Error
	isArithmetic bool
	// regrouped gives an operator the precedence of another, as the dialect does.
	regrouped map[string]string
}

func (b *builder) token(r ref) token { return b.tokens[r.Pos.Offset] }

func (b *builder) fail(err *logic.Error) {
	if b.mistake == nil {
		b.mistake = err
	}
}

func (b *builder) expr(kind ExprKind, r ref, args ...*Expr) *Expr {
	t := b.token(r)
	e := &Expr{Kind: kind, Text: t.text, At: t.at, Args: args}
	for _, arg := range args {
		b.deepen(e, arg)
	}
	return e
}

func (b *builder) deepen(e, arg *Expr) {
	e.depth = max(e.depth, arg.depth+1)
	if e.depth > maxNesting && b.mistake == nil {
		b.fail(tooDeep(e.At))
	}
}

func (b *builder) chain(n *chainNode) *Expr {
	e, _ := b.climb(n.First, n.Links, 0)
	return e
}

// climb applies the links that bind tighter than floor, and returns the rest.
func (b *builder) climb(first *operandNode, links []*linkNode, floor int) (*Expr, []*linkNode) {
	var left *Expr
	if b.isArithmetic {
		left, links = b.power(first, links)
	} else if sign := first.Prefix.Type; (sign == '!' || sign == '*') && floor < comparisons {
		left, links = b.climb(first.Operand, links, comparisons-1)
		left = b.expr(Prefix, first.Prefix, left)
	} else {
		left = b.operand(first)
	}
	for len(links) > 0 {
		link := links[0]
		operator := b.token(link.Operator)
		level := precedence(cmp.Or(b.regrouped[operator.text], operator.text))
		if level == 0 && operator.text != "..." {
			b.fail(operator.at.Errorf("unexpected %q", operator.text))
		} else if level == 0 {
			b.fail(operator.at.Errorf(`"..." belongs in a range, as in t = {1,...,20}`))
		}
		if level <= floor {
			break
		}
		var right *Expr
		right, links = b.climb(link.Operand, links[1:], level)
		left, right = b.enclosed(left, operator.text), b.enclosed(right, operator.text)
		if left.Kind == Infix && left.Text == operator.text && (left.Text == "^" || left.Text == "v") {
			left.Args = append(left.Args, right)
			b.deepen(left, right)
		} else {
			left = b.expr(Infix, link.Operator, left, right)
		}
	}
	return left, links
}

// enclosed puts parentheses around an operand that dialects group differently, so that
// its text means the same in all of them.
func (b *builder) enclosed(operand *Expr, operator string) *Expr {
	if operand.Kind != Infix || b.regrouped[operator] == "" || b.regrouped[operand.Text] == "" || operand.Text == operator {
		return operand
	}
	return &Expr{Kind: Group, Text: "(", Args: []*Expr{operand}, At: operand.At, depth: operand.depth}
}

func (b *builder) operand(n *operandNode) *Expr {
	switch {
	case n.Call != nil:
		return b.call(n.Call)
	case present(n.Prefix):
		return b.expr(Prefix, n.Prefix, b.operand(n.Operand))
	case present(n.Open):
		return b.expr(Group, n.Open, b.chain(n.Inner))
	case present(n.Quantifier):
		args := make([]*Expr, 0, len(n.Bound)+1)
		for _, bound := range n.Bound {
			args = append(args, b.expr(Name, bound.Name))
		}
		e := b.expr(Quantifier, n.Quantifier, append(args, b.chain(n.Scope))...)
		e.Text = strings.ToUpper(e.Text)
		return e
	case b.token(n.Constant).kind == stringToken:
		return b.expr(String, n.Constant)
	}
	return b.expr(Number, n.Constant)
}

func (b *builder) call(n *callNode) *Expr {
	if !present(n.Open) {
		e := b.expr(Name, n.Name)
		if present(n.Type) {
			e.Type = b.token(n.Type).text
		}
		return e
	}
	args := make([]*Expr, len(n.Args))
	for i, arg := range n.Args {
		args[i] = b.chain(arg.Value)
		args[i].Exclusive, args[i].AtMostOne = arg.Mark.Type == '!', arg.Mark.Type == '?'
	}
	return b.expr(Call, n.Name, args...)
}
