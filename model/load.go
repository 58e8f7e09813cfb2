package model

import (
	"bytes"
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
	"github.com/athanor/athanor/internal/memory"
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

// loader holds the state of one Load.
type loader struct {
	*Model
	options Options
	ctx     context.Context

	shared contents
	own    []contents // for each database, if it has a model file of its own
	target *contents  // where the file in hand puts its lists

	including   []string // the model files that are open, outermost first
	modelFiles  int
	items       int // statements and queries so far
	funcs       map[string]*logic.Func
	tests       map[string]*logic.Test
	listed      map[*logic.Type]bool
	integerUses []integerUse
	closedNames []string
	// waiting holds the first formula with a + variable, and all after it, until
	// the data have given the constants.
	waiting []*cnf.Formula
	checker checker
}

// Load reads and checks a model, its databases and its queries. Mistakes in them
// come back as a logic.Errors.
func Load(ctx context.Context, options Options) (*Model, error) {
	signature := &logic.Signature{}
	l := &loader{
		options: options, ctx: ctx, listed: map[*logic.Type]bool{},
		Model: &Model{Signature: signature, Theory: cnf.NewTheory(signature, options.Priors)},
	}
	for _, step := range []func() error{l.register, l.readModels, l.readDatabases, l.readQueries, l.convertWaiting, l.checkIntegers} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if options.AddUnitClauses {
		l.Theory.AddUnitClauses()
	}
	l.Theory.Finish()
	for _, p := range signature.Predicates {
		if slices.Contains(l.starred, p) || slices.Contains(l.closedNames, p.Name) {
			l.ClosedWorld = append(l.ClosedWorld, p)
		}
	}
	l.warnOfEmptyTypes()
	return l.Model, nil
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
			return fmt.Errorf("the registered function %q needs a legal name, an Arity and Apply, and no Infix", f.Name)
		}
		l.funcs[f.Name] = f
	}
	for _, t := range l.options.Tests {
		if !parser.IsName(t.Name) || t.Holds == nil || t.Arity < 1 || t.Infix != "" {
			return fmt.Errorf("the registered predicate %q needs a legal name, an Arity and Holds, and no Infix", t.Name)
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
	if len(f.Plus) > 0 || len(l.waiting) > 0 {
		l.waiting = append(l.waiting, f)
		return nil
	}
	return l.Theory.Add(l.ctx, f, nil)
}

// convertWaiting gives every database all the constants of the + types, and then
// converts the formulas that waited for them.
func (l *loader) convertWaiting() error {
	dbs := l.Databases
	plus := make([]*facts.Domain, len(l.Signature.Types))
	for _, f := range l.waiting {
		for _, v := range f.Plus {
			id := f.Sentence.Vars[v].Type.ID
			if plus[id] != nil {
				continue
			}
			plus[id] = dbs[0].Domains[id]
			for _, db := range dbs[1:] {
				plus[id].AddAll(db.Domains[id])
			}
			if err := roomForCopies(len(dbs)-1, plus[id]); err != nil {
				return err
			}
			for _, db := range dbs[1:] {
				db.Domains[id].AddAll(plus[id])
			}
		}
	}
	return gather(len(l.waiting), func(i int) error {
		f := l.waiting[i]
		l.waiting[i] = nil
		return l.Theory.Add(l.ctx, f, plus)
	})
}

// integerUse is the first place where a type's constants are read as numbers.
type integerUse struct {
	of        *logic.Type
	operation string
	at        parser.Place
}

// checkIntegers refuses arithmetic on names, which would be silently undefined.
func (l *loader) checkIntegers() error {
	return gather(len(l.integerUses), func(i int) error {
		use := l.integerUses[i]
		for _, db := range l.Databases {
			domain := db.Domains[use.of.ID]
			for id := range int32(domain.Len()) {
				if !logic.IsInteger(domain.Name(id)) {
					return use.at.Errorf("%q needs integers, but the type %s has the constant %s", use.operation, use.of.Name, domain.Name(id))
				}
			}
		}
		return nil
	})
}

func (l *loader) warnOfEmptyTypes() {
	var empty []string
	for _, t := range l.Signature.Types {
		if !slices.ContainsFunc(l.Databases, func(db *facts.Database) bool { return db.Domains[t.ID].Len() > 0 }) {
			empty = append(empty, t.Name)
		}
	}
	switch {
	case len(empty) == 1:
		l.options.Log.Warnf("the type %s has no constants, so its formulas have no groundings", empty[0])
	case len(empty) > 1:
		l.options.Log.Warnf("the types %s have no constants, so their formulas have no groundings", progress.Some(empty))
	}
}

// maxListBytes bounds a file of paths. It holds a million long ones.
const maxListBytes = 64 << 20

// bytesPerPath covers the copies of a path that loading makes.
const bytesPerPath = 200

// ReadList returns the paths in a file that has one on each line, as -l takes it.
// A relative path is looked up in the working directory, and then beside the list.
func ReadList(path string) ([]string, error) {
	file, err := files.OpenText(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxListBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: cannot read the file: %w", path, err)
	}
	if len(text) > maxListBytes {
		return nil, fmt.Errorf("%s: the list is longer than the limit of %d MB", path, maxListBytes>>20)
	}
	if err := memory.Check(float64(bytes.Count(text, []byte("\n")))*bytesPerPath, "reading the files listed in %s", path); err != nil {
		return nil, err
	}
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	var paths []string
	for line := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == '\n' || r == '\r' }) {
		listed := strings.TrimSpace(line)
		if listed == "" {
			continue
		}
		if beside := filepath.Join(filepath.Dir(path), listed); beside != listed && !exists(listed) && exists(beside) {
			listed = beside
		}
		paths = append(paths, listed)
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s: the list names no database", path)
	}
	return paths, nil
}
