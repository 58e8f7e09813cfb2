package model

import (
	"slices"

	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// Dialects say with their own marks what Alchemy says with formulas. These functions
// build such formulas as if they had been written.

func name(text string, at parser.Place) *parser.Expr {
	return &parser.Expr{Kind: parser.Name, Text: text, At: at}
}

func group(e *parser.Expr) *parser.Expr {
	if e.Kind != parser.Infix && e.Kind != parser.Quantifier {
		return e
	}
	return &parser.Expr{Kind: parser.Group, Text: "(", Args: []*parser.Expr{e}, At: e.At}
}

// infix joins one or more operands.
func infix(operator string, operands ...*parser.Expr) *parser.Expr {
	if len(operands) == 1 {
		return operands[0]
	}
	e := &parser.Expr{Kind: parser.Infix, Text: operator, At: operands[0].At}
	for _, operand := range operands {
		e.Args = append(e.Args, group(operand))
	}
	return e
}

// generalAtom returns a predicate's atom over the variables a1, a2 and so on.
func generalAtom(predicate string, arity int, at parser.Place) *parser.Expr {
	e := &parser.Expr{Kind: parser.Call, Text: predicate, At: at}
	for v := range arity {
		e.Args = append(e.Args, name(logic.VarName(v), at))
	}
	return e
}

func isVariable(e *parser.Expr) bool { return e.Kind == parser.Name && !logic.StartsConstant(e.Text) }

func isConstant(e *parser.Expr) bool { return len(e.Args) == 0 && !isVariable(e) }

// replaced returns a copy of e in which replace has had its say on each part, from the
// top down. It returns nil to go on into a part.
func replaced(e *parser.Expr, replace func(*parser.Expr) *parser.Expr) *parser.Expr {
	if other := replace(e); other != nil {
		return other
	}
	copied := *e
	copied.Args = make([]*parser.Expr, len(e.Args))
	for i, arg := range e.Args {
		copied.Args[i] = replaced(arg, replace)
	}
	return &copied
}

// anyPart reports whether e or a part of it passes the test.
func anyPart(e *parser.Expr, test func(*parser.Expr) bool) bool {
	return test(e) || slices.ContainsFunc(e.Args, func(arg *parser.Expr) bool { return anyPart(arg, test) })
}

// addHard adds a hard formula that a statement implies.
func (l *loader) addHard(body *parser.Expr) error {
	return l.addFormula(&parser.Statement{At: body.At, Body: body, Hard: true})
}
