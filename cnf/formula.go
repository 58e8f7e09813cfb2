// Package cnf turns a model's formulas into weights and the features they count.
//
// An ordinary formula becomes its clauses, and each distinct clause has one
// weight, whichever formulas it came from. An existential or bracketed formula
// has one weight of its own, which its features share. The clauses and prior
// means are those of Alchemy, so its users' weights keep their meaning.
package cnf

import (
	"slices"

	"github.com/athanor/athanor/logic"
)

// Kind says how a formula got its weight.
type Kind uint8

// The kinds of formula.
const (
	Unweighted Kind = iota // F
	Weighted               // 1.5 F
	Fixed                  // 1.5. F
	Hard                   // F.
	Implied                // a unit clause that the model does not spell out
)

// Formula is a type-checked formula as the model states it.
type Formula struct {
	// Sentence may apply a declared function: a Func without Apply, which has
	// the name of its table in the signature.
	Sentence logic.Sentence
	Kind     Kind
	Weight   float64
	// Bracketed asks for the formula to be counted whole.
	Bracketed bool
	// Plus lists the variables that give one copy for each constant.
	Plus []int
	// Unique lists places in Plus. Of those with one type, the constants of a copy ascend.
	Unique []int
	// DropsTautologies leaves the clauses that always hold, and repeated ones, without a share.
	DropsTautologies bool
	// Stars lists the Not nodes that give one copy with them and one without.
	Stars []*logic.Formula

	// Text is the formula as comments show it, once its Holes are filled.
	Text  string
	Holes []Hole
	Pos   logic.Pos
	// Line is the source line, for errors.
	Line string
}

// Hole is a span of a Formula's Text that differs between its copies.
type Hole struct {
	From, To int
	// Index is a place in Stars if IsStar is set, and otherwise in Plus.
	Index  int
	IsStar bool
}

func (f *Formula) errorf(format string, args ...any) *logic.Error {
	err := logic.Errorf(f.Pos, format, args...)
	err.Source = f.Line
	return err
}

// choice picks one copy of a formula.
type choice struct {
	constants []string // one for each of Plus
	positive  []bool   // one for each of Stars
}

// nextSigns steps through the signs, the last star fastest. It reports false when it
// is back at the start.
func (c choice) nextSigns() bool {
	for i := len(c.positive) - 1; i >= 0; i-- {
		c.positive[i] = !c.positive[i]
		if c.positive[i] {
			return true
		}
	}
	return false
}

func (f *Formula) textOf(c choice) string {
	if len(f.Holes) == 0 {
		return f.Text
	}
	text, from := make([]byte, 0, 128), 0
	for _, hole := range f.Holes {
		text, from = append(text, f.Text[from:hole.From]...), hole.To
		switch {
		case !hole.IsStar:
			text = append(text, c.constants[hole.Index]...)
		case c.positive[hole.Index]:
			text = append(text, ' ')
		default:
			text = append(text, '!')
		}
	}
	return string(append(text, f.Text[from:]...))
}

func (f *Formula) sentenceOf(c choice) *logic.Sentence {
	if len(f.Holes) == 0 {
		return &f.Sentence
	}
	vars := make([]logic.Variable, 0, len(f.Sentence.Vars)-len(f.Plus))
	env := make([]logic.Term, len(f.Sentence.Vars))
	for v, variable := range f.Sentence.Vars {
		if i := slices.Index(f.Plus, v); i >= 0 {
			env[v] = logic.Const(c.constants[i])
		} else {
			env[v], vars = logic.Var(len(vars)), append(vars, variable)
		}
	}
	return &logic.Sentence{Vars: vars, Body: f.copyNode(f.Sentence.Body, env, c.positive), Factor: f.Sentence.Factor}
}

func (f *Formula) copyNode(node *logic.Formula, env []logic.Term, positive []bool) *logic.Formula {
	if i := slices.Index(f.Stars, node); i >= 0 && positive[i] {
		return f.copyNode(node.Operands[0], env, positive)
	}
	copied := &logic.Formula{Op: node.Op, Literal: node.Literal, Operands: make([]*logic.Formula, len(node.Operands))}
	copied.Literal.Args = substitute(node.Literal.Args, env)
	for i, operand := range node.Operands {
		copied.Operands[i] = f.copyNode(operand, env, positive)
	}
	for _, v := range node.Bound {
		copied.Bound = append(copied.Bound, env[v].Var)
	}
	return copied
}

// substitute returns the terms with each variable replaced by its entry in env.
func substitute(terms, env []logic.Term) []logic.Term {
	if len(terms) == 0 {
		return nil
	}
	return substituteInto(make([]logic.Term, len(terms)), terms, env)
}

func substituteInto(replaced, terms, env []logic.Term) []logic.Term {
	for i, t := range terms {
		if t.IsVar() {
			t = env[t.Var]
		} else {
			t.Args = substitute(t.Args, env)
		}
		replaced[i] = t
	}
	return replaced
}

// identity returns the substitution that changes none of n variables.
func identity(n int) []logic.Term {
	env := make([]logic.Term, n)
	for v := range env {
		env[v].Var = v
	}
	return env
}

// anyNode reports whether f or a part of it passes the test.
func anyNode(f *logic.Formula, test func(*logic.Formula) bool) bool {
	return test(f) || slices.ContainsFunc(f.Operands, func(operand *logic.Formula) bool { return anyNode(operand, test) })
}

// mentions reports whether the term has a variable that passes the test.
func mentions(t logic.Term, test func(v int) bool) bool {
	if t.IsVar() {
		return test(t.Var)
	}
	return slices.ContainsFunc(t.Args, func(arg logic.Term) bool { return mentions(arg, test) })
}
