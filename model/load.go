package model

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/progress"
)

// contents is what model files add to a database.
type contents struct {
	constants []*facts.Domain // by type ID; may be short, or hold nil
	factFiles []string
}

func (c *contents) domain(t *logic.Type) *facts.Domain {
	for len(c.constants) <= t.ID {
		c.constants = append(c.constants, nil)
	}
	if c.constants[t.ID] == nil {
		c.constants[t.ID] = &facts.Domain{}
	}
	return c.constants[t.ID]
}

func (c *contents) declareIn(db *facts.Database) {
	for id, domain := range c.constants {
		if domain != nil {
			db.Declare(db.Signature.Types[id], domain)
		}
	}
}

// loader holds the state of one reading.
type loader struct {
	*MLN
	options Options
	ctx     context.Context

	databases []*facts.Database
	queries   []Query
	own       []contents // for each database, if it has a model file of its own
	target    *contents  // where the file in hand puts its lists

	including  []string // the model files that are open, outermost first
	modelFiles int
	items      int // statements and queries so far
	comments   parser.Comments
	// numbers holds those that $names stand for, and sized the weights that wait for the data.
	numbers  map[string]float64
	sized    map[*cnf.Formula]*amount
	definite []definiteClause
	// waiting holds the first formula with a + variable, and all after it, until
	// the data have given the constants.
	waiting []*cnf.Formula
	checker checker
}

func newLoader(ctx context.Context, options Options) *loader {
	signature := &logic.Signature{}
	mln := &MLN{Signature: signature, Theory: cnf.NewTheory(signature, options.Priors), listed: map[*logic.Type]bool{}}
	mln.dialect, mln.allOpen = options.Dialect, options.Dialect == parser.Tuffy
	return &loader{MLN: mln, options: options, ctx: ctx, numbers: map[string]float64{}, sized: map[*cnf.Formula]*amount{}}
}

// Load reads and checks an MLN, its databases and its queries. There is at least one
// database, even if no file is given. Mistakes come back as a logic.Errors.
func Load(ctx context.Context, options Options) (*Model, error) {
	l := newLoader(ctx, options)
	m, err := l.run(l.readModels, l.complete, l.markReals, l.readDatabases, l.readQueries)
	if err == nil {
		m.warnOfEmptyTypes(options.Log)
		l.noteMeaning(m.Theory)
	}
	return m, err
}

// Parse reads and checks an MLN from the text of a model file. The options that
// name files or queries play no part.
func Parse(ctx context.Context, text string, options Options) (*MLN, error) {
	l := newLoader(ctx, options)
	l.target = &l.shared
	m, err := l.run(func() error { return l.readStatements("model", strings.NewReader(text)) }, l.complete, l.markReals)
	if err != nil {
		return nil, err
	}
	if included := m.shared.factFiles; len(included) > 0 {
		return nil, logic.Errorf(logic.Pos{File: included[0]}, "the model includes these facts, which belong in a database")
	}
	return m.MLN, nil
}

// LoadDatabases reads the databases that the options name, for this MLN.
func (m *MLN) LoadDatabases(ctx context.Context, options Options) ([]*facts.Database, error) {
	l := &loader{MLN: m, options: options, ctx: ctx}
	if err := options.checkDialect(); err != nil {
		return nil, err
	}
	err := l.readDatabases()
	return l.databases, err
}

// run reads in steps, and finishes the MLN.
func (l *loader) run(steps ...func() error) (*Model, error) {
	for _, step := range append([]func() error{l.options.checkDialect, l.register}, steps...) {
		if err := step(); err != nil {
			return nil, err
		}
	}
	for _, p := range l.Signature.Predicates {
		if slices.Contains(l.starred, p) || slices.Contains(l.comments.ClosedWorld, p.Name) {
			l.ClosedWorld = append(l.ClosedWorld, p)
		}
	}
	if len(l.waiting) > 0 {
		l.template = &template{before: l.Theory, formulas: l.waiting, sized: l.sized, addUnitClauses: l.options.AddUnitClauses}
	} else {
		finish(l.Theory, l.options.AddUnitClauses)
	}
	resolved, err := l.With(l.databases...).Asking(l.queries...).resolve(l.ctx)
	if err != nil {
		return nil, err
	}
	return resolved.With(l.databases...).Asking(l.queries...), nil
}

func finish(theory *cnf.Theory, addUnitClauses bool) {
	if addUnitClauses {
		theory.AddUnitClauses()
	}
	theory.Finish()
}

// register indexes the computed functions and predicates by name and operator.
func (l *loader) register() error {
	l.funcs, l.tests = map[string]*logic.Func{}, map[string]*logic.Test{"=": logic.Equal}
	for _, f := range append(logic.IntegerFuncs(), logic.Concat) {
		l.funcs[f.Name], l.funcs[f.Infix] = f, f
	}
	for _, t := range append(logic.IntegerTests(), logic.Substring) {
		l.tests[t.Name], l.tests[t.Infix] = t, t
	}
	for _, f := range l.options.Funcs {
		if !parser.IsName(f.Name) || f.Apply == nil || f.Arity < 1 || f.Infix != "" {
			return logic.OptionErrorf("Options.Funcs", "the registered function %q needs a legal name, an Arity and Apply, and no Infix", f.Name)
		}
		l.funcs[f.Name] = f
	}
	for _, t := range l.options.Tests {
		if !parser.IsName(t.Name) || t.Holds == nil || t.Arity < 1 || t.Infix != "" {
			return logic.OptionErrorf("Options.Tests", "the registered predicate %q needs a legal name, an Arity and Holds, and no Infix", t.Name)
		}
		l.tests[t.Name] = t
	}
	return nil
}

func (l *loader) open(path string) (io.ReadCloser, error) {
	if l.options.FS == nil {
		return files.OpenText(path)
	}
	file, err := l.options.FS.Open(filepath.ToSlash(filepath.Clean(path)))
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s: cannot open the file: %w", path, pathErr.Err)
	}
	return file, err
}

func (l *loader) stat(path string) (fs.FileInfo, error) {
	if l.options.FS == nil {
		return os.Stat(path)
	}
	return fs.Stat(l.options.FS, filepath.ToSlash(filepath.Clean(path)))
}

// read opens a file for the length of one call.
func (l *loader) read(path string, use func(io.Reader) error) error {
	file, err := l.open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(contextReader{l.ctx, file})
}

// contextReader ends a long read when its context does.
type contextReader struct {
	ctx context.Context
	io.Reader
}

func (r contextReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// gather runs n steps and joins their mistakes. Any other error ends it at once.
func gather(n int, step func(i int) error) error {
	var all logic.Errors
	for i := 0; i < n && !all.Full(); i++ {
		if err := all.Gather(step(i)); err != nil {
			return err
		}
	}
	return all.Err()
}

func (l *loader) add(f *cnf.Formula) error {
	if len(f.Plus) > 0 || l.sized[f] != nil || len(l.waiting) > 0 {
		l.waiting = append(l.waiting, f)
		return nil
	}
	return l.Theory.Add(l.ctx, f, nil)
}

func (m *Model) warnOfEmptyTypes(log progress.Log) {
	var empty []string
	asked := constantsOf(m.Queries)
	for _, t := range m.Signature.Types {
		if asked.domain(t).Len() == 0 && !slices.ContainsFunc(m.Databases, func(db *facts.Database) bool { return db.Domains[t.ID].Len() > 0 }) {
			empty = append(empty, t.Name)
		}
	}
	switch {
	case len(empty) == 1:
		log.Warnf("the type %s has no constants, so its formulas have no groundings", empty[0])
	case len(empty) > 1:
		log.Warnf("the types %s have no constants, so their formulas have no groundings", progress.Some(empty))
	}
}
