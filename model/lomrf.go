package model

import (
	"slices"
	"strconv"
	"strings"

	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

var lomrfOperators = map[string]string{
	"Equals": "=", "NotEquals": "!=", "LessThan": "<", "LessThanEq": "<=", "GreaterThan": ">", "GreaterThanEq": ">=",
}

// withAlchemyBuiltins respells LoMRF's built-ins, unless the model declares their names.
func (l *loader) withAlchemyBuiltins(e *parser.Expr) *parser.Expr {
	return replaced(e, func(e *parser.Expr) *parser.Expr {
		if e.Kind != parser.Call || len(e.Args) == 0 || l.Signature.Predicate(e.Text) != nil || l.function(e.Text) != nil {
			return nil
		}
		respelled := *e
		switch operator := lomrfOperators[e.Text]; {
		case operator != "" && len(e.Args) == 2:
			respelled.Kind, respelled.Text = parser.Infix, operator
		case e.Text == "Substr":
			respelled.Text = logic.Substring.Name
		case e.Text == "prec" && len(e.Args) == 1:
			respelled = *infix("-", e.Args[0], &parser.Expr{Kind: parser.Number, Text: "1", At: e.At})
		default:
			return nil
		}
		return group(l.withAlchemyBuiltins(&respelled))
	})
}

// definiteClause is "head :- body", without any + marks.
type definiteClause struct{ head, body *parser.Expr }

// addDefinite adds "body => head" with the clause's weight, and keeps the clause for complete.
func (l *loader) addDefinite(s *parser.Statement) error {
	head, body := s.Body.Args[0], l.withAlchemyBuiltins(s.Body.Args[1])
	switch {
	case head.Kind != parser.Call || l.Signature.Predicate(head.Text) == nil && lomrfOperators[head.Text] != "":
		return head.At.Errorf("the head of a definite clause is one atom of a declared predicate")
	case anyPart(body, func(e *parser.Expr) bool {
		return e.Kind == parser.Quantifier || e.Kind == parser.Prefix && e.Text == "*"
	}):
		return s.Body.At.Errorf("the body of a definite clause takes no quantifier and no *")
	}
	head = l.withAlchemyBuiltins(head)
	s.Body = infix("=>", body, head)
	if err := l.addFormula(s); err != nil {
		return err
	}
	withoutPlus := func(e *parser.Expr) *parser.Expr {
		if e.Kind == parser.Prefix && e.Text == "+" {
			return e.Args[0]
		}
		return nil
	}
	l.definite = append(l.definite, definiteClause{replaced(head, withoutPlus), replaced(body, withoutPlus)})
	return nil
}

// complete adds the hard formulas by which a head holds only if some body for it does, and
// an atom is false if it differs from every head in its constants. This is LoMRF's
// decomposed form of Clark's completion.
func (l *loader) complete() error {
	var formulas []*parser.Expr
	seen := map[string]bool{}
	for _, clause := range l.definite {
		if key := shapeOf(clause.head); !seen[key] {
			seen[key] = true
			formulas = append(formulas, infix("=>", clause.head, l.reasonsFor(clause.head, true)))
		}
		general := withoutConstants(clause.head)
		if key := "any " + shapeOf(general); !seen[key] {
			seen[key] = true
			if someHead := l.reasonsFor(general, false); someHead != nil {
				formulas = append(formulas, infix("=>", general, someHead))
			}
		}
	}
	return gather(len(formulas), func(i int) error {
		return l.addFormula(&parser.Statement{At: formulas[i].At, Body: formulas[i], Hard: true, Dialect: parser.LoMRF})
	})
}

// shapeOf spells an atom with its variables numbered in order.
func shapeOf(atom *parser.Expr) string {
	var parts, variables []string
	anyPart(atom, func(e *parser.Expr) bool {
		part := e.Text + "/" + strconv.Itoa(len(e.Args))
		if isVariable(e) {
			variables = append(variables, e.Text)
			part = strconv.Itoa(slices.Index(variables, e.Text))
		}
		parts = append(parts, part)
		return false
	})
	return strings.Join(parts, " ")
}

// freshName returns a variable's name that is not in e.
func freshName(stem string, e *parser.Expr) string {
	for anyPart(e, func(part *parser.Expr) bool { return part.Text == stem }) {
		stem += "'"
	}
	return stem
}

func withoutConstants(atom *parser.Expr) *parser.Expr {
	count := 0
	return replaced(atom, func(e *parser.Expr) *parser.Expr {
		switch {
		case e.Kind == parser.Infix:
			return e
		case isConstant(e):
			count++
			return name(freshName("c"+strconv.Itoa(count), atom), e.At)
		}
		return nil
	})
}

// reasonsFor returns the formula by which some clause's head is the atom and, if asked, its
// body holds. It returns nil if that is always so.
func (l *loader) reasonsFor(atom *parser.Expr, withBodies bool) *parser.Expr {
	var reasons []*parser.Expr
	for _, clause := range l.definite {
		m := headMatch{terms: map[string]*parser.Expr{}}
		if !m.match(clause.head, atom) {
			continue
		}
		var witnesses, conditions []*parser.Expr
		inTermsOfAtom := func(e *parser.Expr) *parser.Expr {
			if !isVariable(e) || l.Signature.Predicate(e.Text) != nil && len(l.Signature.Predicate(e.Text).Args) == 0 {
				return nil
			}
			if m.terms[e.Text] == nil {
				m.terms[e.Text] = name(freshName(e.Text, infix("^", append([]*parser.Expr{atom}, witnesses...)...)), e.At)
				witnesses = append(witnesses, m.terms[e.Text])
			}
			return group(m.terms[e.Text])
		}
		for _, pair := range m.unsettled {
			conditions = append(conditions, infix("=", pair[1], replaced(pair[0], inTermsOfAtom)))
		}
		if withBodies {
			conditions = append(conditions, replaced(clause.body, inTermsOfAtom))
		}
		if len(conditions) == 0 {
			return nil
		}
		reason := infix("^", conditions...)
		if len(witnesses) > 0 {
			reason = &parser.Expr{Kind: parser.Quantifier, Text: "EXIST", Args: append(witnesses, group(reason)), At: reason.At}
		}
		reasons = append(reasons, reason)
	}
	return infix("v", reasons...)
}

// headMatch says when a clause's head is a given atom.
type headMatch struct {
	// terms holds the atom's term for some of the head's variables.
	terms map[string]*parser.Expr
	// unsettled pairs the terms of head and atom that must also be equal.
	unsettled [][2]*parser.Expr
}

// match reports false if the two can never be equal. As in LoMRF, different functions have
// different values, and so has one function for different arguments.
func (m *headMatch) match(head, atom *parser.Expr) bool {
	isSameOffset := head.Kind == parser.Infix && atom.Kind == parser.Infix && head.Text == atom.Text &&
		isConstant(head.Args[1]) && head.Args[1].Text == atom.Args[1].Text
	switch {
	case isVariable(head) && m.terms[head.Text] == nil:
		m.terms[head.Text] = atom
	case isVariable(head) && isVariable(atom) && m.terms[head.Text].Text == atom.Text:
	case isConstant(head) && isConstant(atom):
		return head.Text == atom.Text
	case isSameOffset, head.Kind == atom.Kind && (head.Kind == parser.Call || head.Kind == parser.Group):
		return head.Text == atom.Text && slices.EqualFunc(head.Args, atom.Args, m.match)
	default:
		m.unsettled = append(m.unsettled, [2]*parser.Expr{head, atom})
	}
	return true
}
