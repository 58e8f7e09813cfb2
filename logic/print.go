package logic

import (
	"slices"
	"strconv"
	"strings"
)

// Declaration spells the predicate as a model declares it.
func (p *Predicate) Declaration() string {
	if len(p.Args) == 0 {
		return p.Name
	}
	args := make([]string, len(p.Args))
	for i, t := range p.Args {
		args[i] = t.Name
		if slices.Contains(p.Exclusive, i) {
			args[i] += "!"
		}
	}
	return p.Name + "(" + strings.Join(args, ",") + ")"
}

// Format spells the literal, with nameOf's spelling for each variable. Passing
// the variables' values gives a ground literal.
func (l Literal) Format(nameOf func(v int) string) string {
	return string(l.appendTo(nil, nameOf))
}

// String spells the clause so that it reads back as the same clause. A variable
// whose type no literal would reveal is written as name:type.
func (c *Clause) String() string {
	typed := c.typedVars()
	nameOf := func(v int) string {
		name := c.Vars[v].Name
		if name == "" {
			name = VarName(v)
		}
		if !typed[v] && c.Vars[v].Type != nil {
			typed[v] = true
			return name + ":" + c.Vars[v].Type.Name
		}
		return name
	}
	text := make([]byte, 0, 128)
	separator := "EXIST "
	for v, variable := range c.Vars {
		if variable.Existential {
			text = append(append(text, separator...), nameOf(v)...)
			separator = ","
		}
	}
	if len(text) > 0 {
		text = append(text, ' ')
	}
	for i, l := range c.Literals {
		if i > 0 {
			text = append(text, " v "...)
		}
		text = l.appendTo(text, nameOf)
	}
	return string(text)
}

// typedVars marks the arguments of predicates, and what they are said to equal.
// Variables of different types may be equated only if both types are stated.
func (c *Clause) typedVars() []bool {
	typed := make([]bool, len(c.Vars))
	var stated []int
	for _, l := range c.Literals {
		for _, arg := range l.Args {
			if l.Pred != nil && arg.IsVar() {
				typed[arg.Var] = true
			}
		}
	}
	for _, l := range c.Literals {
		if l.Test == Equal && l.Args[0].IsVar() && l.Args[1].IsVar() {
			a, b := l.Args[0].Var, l.Args[1].Var
			if c.Vars[a].Type != c.Vars[b].Type {
				stated = append(stated, a, b)
			} else if typed[a] || typed[b] {
				typed[a], typed[b] = true, true
			}
		}
	}
	for _, v := range stated {
		typed[v] = false
	}
	return typed
}

// VarName returns the name that variable v has in a canonical clause.
func VarName(v int) string {
	if v < 9 {
		return "a1a2a3a4a5a6a7a8a9"[2*v : 2*v+2]
	}
	return "a" + strconv.Itoa(v+1)
}

func (l Literal) appendTo(text []byte, nameOf func(v int) string) []byte {
	if l.Negated {
		text = append(text, '!')
	}
	switch {
	case l.Pred != nil:
		return appendCall(text, l.Pred.Name, l.Args, nameOf)
	case l.Test.Infix == "":
		return appendCall(text, l.Test.Name, l.Args, nameOf)
	}
	return appendInfix(text, l.Test.Infix, l.Args, l.Negated, false, nameOf)
}

func (t Term) appendTo(text []byte, parenthesised bool, nameOf func(v int) string) []byte {
	switch {
	case t.IsVar():
		return append(text, nameOf(t.Var)...)
	case t.Func == nil:
		return append(text, t.Constant...)
	case t.Func.Infix == "":
		return appendCall(text, t.Func.Name, t.Args, nameOf)
	}
	return appendInfix(text, t.Func.Infix, t.Args, parenthesised, true, nameOf)
}

// appendInfix always guards a compound left operand, since a line that starts
// with "2 * x" would read as a weight.
func appendInfix(text []byte, operator string, args []Term, parenthesised, guardRight bool, nameOf func(v int) string) []byte {
	if parenthesised {
		text = append(text, '(')
	}
	text = args[0].appendTo(text, true, nameOf)
	text = append(append(append(text, ' '), operator...), ' ')
	text = args[1].appendTo(text, guardRight, nameOf)
	if parenthesised {
		text = append(text, ')')
	}
	return text
}

func appendCall(text []byte, name string, args []Term, nameOf func(v int) string) []byte {
	text = append(text, name...)
	if len(args) == 0 {
		return text
	}
	separator := byte('(')
	for _, arg := range args {
		text = arg.appendTo(append(text, separator), false, nameOf)
		separator = ','
	}
	return append(text, ')')
}
