package model

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/progress"
)

const (
	// maxIncludeDepth ends a cycle of #include that links hide from the paths.
	maxIncludeDepth = 100
	// maxIncludes ends files that each include the next twice over.
	maxIncludes = 10_000

	// propositionType is the argument that Alchemy gives a proposition when it
	// writes its declaration.
	propositionType = "AlchemyPropositionalType"
)

func (l *loader) readModels() error {
	later, databases := len(l.options.Models)-1, len(l.options.Databases)
	if l.options.MultipleDatabases && later == databases && later > 0 {
		l.own = make([]contents, databases)
	}
	return gather(len(l.options.Models), func(i int) error {
		l.target = &l.shared
		if i > 0 && l.own != nil {
			l.target = &l.own[i-1]
		}
		predicates, formulas := len(l.Signature.Predicates), len(l.Theory.Blocks)+len(l.waiting)
		if err := l.readModel(l.options.Models[i]); err != nil {
			return err
		}
		onlyLists := predicates == len(l.Signature.Predicates) && formulas == len(l.Theory.Blocks)+len(l.waiting)
		if i > 1 && onlyLists && l.options.MultipleDatabases && l.own == nil && databases > 1 {
			return logic.OptionErrorf("Options.Models", "%s follow the first model file, for %s: with Options.MultipleDatabases, give one file of constants for "+
				"each database, or #include %s to share it", progress.Count(later, "file"), progress.Count(databases, "database"), l.options.Models[i])
		}
		return nil
	})
}

func (l *loader) readModel(path string) error {
	if files.Extension(path) == ".db" {
		l.target.factFiles = append(l.target.factFiles, path)
		return nil
	}
	return l.read(path, func(r io.Reader) error { return l.readStatements(path, r) })
}

func (l *loader) readStatements(path string, r io.Reader) error {
	l.including = append(l.including, filepath.Clean(path))
	defer func() { l.including = l.including[:len(l.including)-1] }()
	comments, err := l.dialect.ReadModel(r, path, l.statement)
	l.comments.ClosedWorld = append(l.comments.ClosedWorld, comments.ClosedWorld...)
	l.comments.RealValued = append(l.comments.RealValued, comments.RealValued...)
	l.comments.ByPracmln = l.comments.ByPracmln || comments.ByPracmln
	return err
}

const (
	itemsPerMemoryCheck = 1 << 14
	// bytesPerItem is a statement's or a query's share of the lists and maps that
	// hold them, which need that much again whenever they grow.
	bytesPerItem = 250
)

// countItem counts a statement or a query, and refuses to read on without room.
func (l *loader) countItem(at parser.Place) error {
	l.items++
	if l.items%itemsPerMemoryCheck != 0 {
		return nil
	}
	if err := memory.Check(float64(l.items)*bytesPerItem, "going on after %d statements and queries", l.items); err != nil {
		return fmt.Errorf("%s: %w", lineOf(at.Pos()), err)
	}
	return nil
}

func (l *loader) statement(s *parser.Statement) error {
	if err := l.countItem(s.At); err != nil {
		return err
	}
	l.questionMarks = l.questionMarks || s.QuestionMarks
	switch s.Kind {
	case parser.Definition:
		return l.define(s)
	case parser.PriorConstraint, parser.PosteriorConstraint:
		return l.addConstraint(s)
	case parser.Include:
		return l.include(s)
	case parser.Function:
		return l.declareFunction(s)
	case parser.TypeList:
		t := l.Signature.AddType(s.Name)
		l.listed[t] = true
		domain := l.target.domain(t)
		// A growing domain holds its old tables beside the new ones.
		if err := memory.Check(2*float64(domain.Len()+len(s.Members))*bytesPerConstant, "the type %s", t.Name); err != nil {
			return s.At.Errorf("%w", err)
		}
		for _, member := range s.Members {
			domain.Add(member)
		}
		return nil
	}
	if d, ok := asDeclaration(s); ok && l.declares(d) {
		return l.declarePredicate(d)
	}
	if s.Doubt != nil {
		l.options.Log.Warnf("%v", s.Doubt)
	}
	switch isRule := s.Body.Kind == parser.Infix && (s.Body.Text == parser.Defines || s.Body.Text == parser.Scopes); {
	case isRule && s.Dialect == parser.LoMRF:
		return l.addDefinite(s)
	case isRule:
		return l.addRule(s)
	case s.Dialect == parser.Pracmln:
		return l.addGroups(s)
	}
	return l.addFormula(s)
}

func (l *loader) include(s *parser.Statement) error {
	if slices.Contains([]string{".cpp", ".cc", ".cxx", ".c", ".h"}, files.Extension(s.Name)) {
		return s.At.Errorf("linked-in C++ (%s) is not supported; a Go program can register functions and predicates of its own", s.Name)
	}
	path := s.Name
	if s.Dialect == parser.Pracmln {
		path = os.ExpandEnv(path)
	}
	if !filepath.IsAbs(path) {
		beside := filepath.Join(filepath.Dir(l.including[len(l.including)-1]), path)
		if _, err := l.stat(beside); err == nil {
			path = beside
		}
	}
	l.modelFiles++
	_, err := l.stat(path)
	switch {
	case err != nil:
		return s.At.Errorf("cannot open the included file %s, beside this one or in the working directory", s.Name)
	case slices.Contains(l.including, filepath.Clean(path)):
		return s.At.Errorf("the file %s includes itself", s.Name)
	case len(l.including) > maxIncludeDepth:
		return s.At.Errorf("#include is nested deeper than the limit of %d files; does %s include itself?", maxIncludeDepth, s.Name)
	case l.modelFiles > maxIncludes:
		return s.At.Errorf("the model has more than the limit of %d #include lines", maxIncludes)
	}
	err = l.readModel(path)
	if _, located := errors.AsType[*logic.Error](err); err != nil && !located && l.ctx.Err() == nil {
		return s.At.Errorf("%w", err)
	}
	return err
}

// declaration is a statement that has the form of one.
type declaration struct {
	name            string
	types           []string
	exclusive, plus []int
	// atMostOne holds the arguments with a "?".
	atMostOne []int
	starred   bool
	at        parser.Place
}

func asDeclaration(s *parser.Statement) (declaration, bool) {
	e := s.Body
	d := declaration{starred: e.Kind == parser.Prefix && e.Text == "*"}
	if d.starred {
		e = e.Args[0]
	}
	if strings.Contains(e.Text, "|") || s.Weighted || s.Hard || s.Factor != nil || e.Kind != parser.Name && e.Kind != parser.Call || e.Type != "" {
		return d, false
	}
	d.name, d.at = e.Text, e.At
	for i, arg := range e.Args {
		if arg.Exclusive {
			d.exclusive = append(d.exclusive, i)
		}
		if arg.AtMostOne && s.Dialect != parser.Pracmln {
			return d, false
		} else if arg.AtMostOne {
			d.atMostOne = append(d.atMostOne, i)
		}
		if arg.Kind == parser.Prefix && arg.Text == "+" {
			d.plus, arg = append(d.plus, i), arg.Args[0]
		}
		if arg.Kind != parser.Name || arg.Type != "" {
			return d, false
		}
		d.types = append(d.types, arg.Text)
	}
	if len(d.types) == 1 && d.types[0] == propositionType {
		d.types, d.exclusive, d.plus = []string{}, nil, nil
	}
	return d, true
}

// declares tells a declaration, new or repeated, from a formula of one atom.
func (l *loader) declares(d declaration) bool {
	p := l.Signature.Predicate(d.name)
	switch {
	case p == nil:
		return true
	case d.types == nil:
		return p.Pos == d.at.Pos() // a proposition's file is included twice
	}
	for i, name := range d.types {
		t := l.Signature.Type(name)
		isConstant := i < len(p.Args) && logic.StartsConstant(name) && t != p.Args[i]
		if t == nil || isConstant {
			return false
		}
	}
	return true
}

// declare returns the predicate of a declaration, which must agree with any
// earlier one.
func (l *loader) declare(d declaration) (*logic.Predicate, error) {
	if len(d.types) > facts.MaxArity {
		return nil, d.at.Errorf("%s has more than the limit of %d arguments", d.name, facts.MaxArity)
	}
	types := make([]*logic.Type, len(d.types))
	for i, name := range d.types {
		types[i] = l.Signature.AddType(name)
	}
	p := l.Signature.Predicate(d.name)
	if p == nil {
		p = l.Signature.AddPredicate(d.name, types...)
		p.Exclusive, p.Pos = d.exclusive, d.at.Pos()
	}
	if !slices.Equal(p.Args, types) || !slices.Equal(p.Exclusive, d.exclusive) {
		return nil, d.at.Errorf("this differs from the declaration %s at %s", p.Declaration(), lineOf(p.Pos))
	}
	return p, nil
}

func (l *loader) declarePredicate(d declaration) error {
	if slices.ContainsFunc(l.options.Tests, func(t *logic.Test) bool { return t.Name == d.name }) {
		return nil // the program computes it
	}
	if len(d.types) == 0 && parser.IsKeyword(d.name) {
		return d.at.Errorf("%s is a word of the language, so it cannot name a proposition", d.name)
	}
	p, err := l.declare(d)
	if err != nil {
		return err
	}
	if d.starred {
		l.starred = append(l.starred, p)
	}
	if len(d.atMostOne) > 1 {
		return d.at.Errorf(`only one argument takes a "?"`)
	} else if len(d.atMostOne) == 1 {
		return l.addAtMostOne(p, d.atMostOne[0], d.at)
	}
	if len(d.plus) == 0 {
		return nil
	}
	unit := cnf.UnitClause(p)
	f := &cnf.Formula{
		Sentence: logic.Sentence{Vars: unit.Vars, Body: &logic.Formula{Literal: unit.Literals[0]}},
		Kind:     cnf.Implied, Plus: d.plus, Pos: p.Pos, Text: p.Name,
	}
	separator, others := "(", 0
	for v := range p.Args {
		f.Text, separator = f.Text+separator, ","
		if i := slices.Index(d.plus, v); i >= 0 {
			f.Holes = append(f.Holes, cnf.Hole{From: len(f.Text), To: len(f.Text), Index: i})
		} else {
			f.Text, others = f.Text+logic.VarName(others), others+1
		}
	}
	f.Text += ")"
	return l.add(f)
}

func (l *loader) declareFunction(s *parser.Statement) error {
	d, ok := asDeclaration(s)
	if !ok || len(d.types) == 0 || d.exclusive != nil || d.plus != nil {
		return s.Body.At.Errorf("a function is declared with the names of types only, as in %s %s(type)", s.Name, d.name)
	}
	if slices.ContainsFunc(l.options.Funcs, func(f *logic.Func) bool { return f.Name == d.name }) {
		return nil // the program computes it
	}
	if parser.IsKeyword(s.Name) {
		return s.At.Errorf("%s is a word of the language, so it cannot name a function's type", s.Name)
	}
	if l.Signature.Predicate(s.Name) != nil && l.Signature.Type(s.Name) == nil {
		return s.Body.At.Errorf("expected an operator or the end of the line after %q, found %q", s.Name, d.name)
	}
	d.name, d.types = parser.FunctionPrefix+d.name, append([]string{s.Name}, d.types...)
	p, err := l.declare(d)
	if err == nil {
		p.IsFunction = true
	}
	return err
}

// function returns the table of a declared function, or nil.
func (m *MLN) function(name string) *logic.Predicate {
	if p := m.Signature.Predicate(parser.FunctionPrefix + name); p != nil && p.IsFunction {
		return p
	}
	return nil
}

// lineOf drops the column from a place that a message only refers to.
func lineOf(pos logic.Pos) logic.Pos { return logic.Pos{File: pos.File, Line: pos.Line} }
