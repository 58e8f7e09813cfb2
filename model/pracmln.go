package model

import (
	"slices"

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

// addAtMostOne adds the hard formula that a "?" in a declaration stands for.
func (l *loader) addAtMostOne(p *logic.Predicate, arg int, at parser.Place) error {
	one, other := generalAtom(p.Name, len(p.Args), at), generalAtom(p.Name, len(p.Args), at)
	other.Args[arg] = name(logic.VarName(len(p.Args)), at)
	return l.addHard(infix("=>", infix("^", one, other), infix("=", one.Args[arg], other.Args[arg])))
}
