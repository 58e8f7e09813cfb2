package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// applyUnique reads the #unique ahead of a formula.
func applyUnique(f *cnf.Formula, s *parser.Statement) error {
	for _, unique := range s.Unique {
		i := slices.IndexFunc(f.Plus, func(v int) bool { return f.Sentence.Vars[v].Name == unique })
		if i < 0 {
			return s.At.Errorf("#unique names %s, which is no + variable of this formula", unique)
		}
		f.Unique = append(f.Unique, i)
	}
	return nil
}

// maxGroupCopies bounds the formulas that the groups of one stand for.
const maxGroupCopies = 100_000

// addGroups adds a copy of a formula for each choice of one predicate from each group p|q.
func (l *loader) addGroups(s *parser.Statement) error {
	var first *parser.Expr
	copies := 1.0
	anyPart(s.Body, func(e *parser.Expr) bool {
		if e.Kind == parser.Call && strings.Contains(e.Text, "|") {
			first, copies = cmp.Or(first, e), copies*float64(1+strings.Count(e.Text, "|"))
		}
		return false
	})
	if first == nil {
		return l.addFormula(s)
	}
	if copies > maxGroupCopies {
		return s.At.Errorf("the formula's groups of predicates give %.3g copies, and the limit is %d", copies, maxGroupCopies)
	}
	for predicate := range strings.SplitSeq(first.Text, "|") {
		copied := *s
		copied.Body = replaced(s.Body, func(e *parser.Expr) *parser.Expr {
			if e != first {
				return nil
			}
			return &parser.Expr{Kind: parser.Call, Text: predicate, Args: e.Args, At: e.At}
		})
		if err := l.addGroups(&copied); err != nil {
			return err
		}
	}
	return nil
}

// addAtMostOne adds the hard formula that a "?" in a declaration stands for.
func (l *loader) addAtMostOne(p *logic.Predicate, arg int, at parser.Place) error {
	one, other := generalAtom(p.Name, len(p.Args), at), generalAtom(p.Name, len(p.Args), at)
	other.Args[arg] = name(logic.VarName(len(p.Args)), at)
	return l.addHard(infix("=>", infix("^", one, other), infix("=", one.Args[arg], other.Args[arg])))
}
