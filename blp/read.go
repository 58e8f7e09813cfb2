package blp

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// Load reads files, in order, as one program. Mistakes in them come back as a
// logic.Errors.
func Load(ctx context.Context, paths ...string) (*Program, error) {
	p := &Program{}
	for _, path := range paths {
		text, err := readText(path)
		if err != nil {
			return nil, err
		}
		if err := p.Parse(ctx, path, text); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Parse adds the statements of a text to the program. The name is for messages.
func (p *Program) Parse(ctx context.Context, name, text string) error {
	r := newReader(p, &p.Data, name, text)
	r.mayDefine = true
	return r.read(ctx)
}

// ParseData reads facts, observations and queries about the program's predicates.
func (p *Program) ParseData(ctx context.Context, name, text string) (*Data, error) {
	data := &Data{}
	return data, newReader(p, data, name, text).read(ctx)
}

// ParseQuery reads one query, whose "?-" and final period are optional.
func (p *Program) ParseQuery(ctx context.Context, name, text string) (Query, error) {
	text = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(text), "?-"), ".")
	data, err := p.ParseData(ctx, name, "?- "+strings.TrimSpace(text)+".")
	if err != nil {
		return Query{}, err
	}
	if len(data.Queries) != 1 || len(data.Facts)+len(data.Observations) > 0 {
		return Query{}, fmt.Errorf("%s: expected one query, not %q", name, text)
	}
	return data.Queries[0], nil
}

// LoadData is ParseData for a file. One whose name ends in .db is a database as
// the Markov logic commands read it.
func (p *Program) LoadData(ctx context.Context, path string) (*Data, error) {
	if files.Extension(path) == ".db" {
		return p.loadDatabase(ctx, path)
	}
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	return p.ParseData(ctx, path, text)
}

// bytesPerTextByte is the memory that facts take, from their text to their indexes.
const bytesPerTextByte = 20

func readText(path string) (string, error) {
	file, err := files.OpenText(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var text strings.Builder
	const chunk = 8 << 20
	for {
		n, err := io.Copy(&text, io.LimitReader(file, chunk))
		switch {
		case err != nil:
			return "", fmt.Errorf("%s: cannot read the file: %w", path, err)
		case text.Len() > maxFileBytes:
			return "", fmt.Errorf("%s: the file is longer than the limit of %d MB", path, maxFileBytes>>20)
		case n < chunk:
			return text.String(), nil
		}
		if err := memory.Check(float64(text.Len())*bytesPerTextByte, "reading %s", path); err != nil {
			return "", err
		}
	}
}

// reader checks statements and adds them to a program and its data.
type reader struct {
	scanner
	program   *Program
	data      *Data
	mayDefine bool
	// variables holds the type of each variable of the current statement, or nil
	// where that is not known.
	variables map[string]*Type
}

func newReader(p *Program, data *Data, name, text string) *reader {
	return &reader{scanner: scanner{file: name, text: text, line: 1}, program: p, data: data, variables: map[string]*Type{}}
}

func (r *reader) read(ctx context.Context) error {
	var mistakes logic.Errors
	var plain plainFact
	for !mistakes.Full() && ctx.Err() == nil {
		tokens, err := r.statement()
		if err == nil {
			if len(tokens) == 0 {
				break
			}
			clear(r.variables)
			if fact := plain.parse(tokens); fact != nil {
				err = r.addClause(fact)
			} else {
				err = r.add(tokens)
			}
		}
		err = mistakes.Gather(err)
		if err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return mistakes.Err()
}

func (r *reader) add(tokens []token) error {
	tree, err := r.parse(tokens)
	switch {
	case err != nil:
		return err
	case tree.Query != nil:
		return r.addQuery(tree.Query)
	case tree.Clause != nil:
		return r.addClause(tree.Clause)
	case !r.mayDefine:
		return r.errorf(tokens[0], "a declaration belongs in the program, not in its data")
	case tree.Type != nil:
		return r.addType(tree.Type)
	}
	return r.addPredicate(tree.Predicate)
}

// factsPerMemoryCheck spaces the checks on a database, whose length is not known.
const factsPerMemoryCheck = 1 << 20

// bytesPerFact is the memory of a fact, its text and its share of the indexes.
const bytesPerFact = 300

func (p *Program) loadDatabase(ctx context.Context, path string) (*Data, error) {
	file, err := files.OpenText(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, count := &Data{Closed: true}, 0
	var denied []Observation
	err = parser.ReadFacts(file, path, func(f *parser.Fact) error {
		count++
		if count%factsPerMemoryCheck == 0 {
			if err := memory.Check(float64(count)*bytesPerFact, "reading %s", path); err != nil {
				return err
			}
		}
		o, err := p.fromDatabase(f)
		switch {
		case err != nil:
			return f.At.Errorf("%v", err)
		case f.Truth == parser.Unknown && o.Pred.Kind == Logical:
			data.Facts = append(data.Facts, o.Atom)
		case f.Truth == parser.Unknown:
			data.Mentioned = append(data.Mentioned, o.Atom)
		case o.Pred.Kind != Logical:
			data.Observations = append(data.Observations, o)
		case f.Truth == parser.True:
			data.Facts = append(data.Facts, o.Atom)
		default:
			denied = append(denied, o)
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	return data, data.deny(denied)
}

// deny records that logical atoms are false, which still names their constants.
func (d *Data) deny(denied []Observation) error {
	if len(denied) == 0 {
		return nil
	}
	places := map[string]logic.Pos{}
	for _, o := range denied {
		places[o.Atom.String()] = o.Pos
		d.Mentioned = append(d.Mentioned, o.Atom)
	}
	for _, fact := range d.Facts {
		if pos, found := places[fact.String()]; found {
			return logic.Errorf(pos, "%s is listed as both true and false", fact)
		}
	}
	return nil
}

// fromDatabase converts a fact. A predicate that is neither logical nor Boolean
// has its value as one more argument.
func (p *Program) fromDatabase(f *parser.Fact) (o Observation, err error) {
	name := f.Predicate
	if f.IsMapping {
		name = parser.FunctionPrefix + name
	}
	o.Pred, o.Pos = p.Predicate(name), f.At.Pos()
	if o.Pred == nil {
		return o, fmt.Errorf("the predicate %s is not declared", name)
	}
	if f.Truth == parser.Unknown && o.Pred.Kind == Logical {
		listing := p.Predicate(name + UnknownSuffix)
		if listing == nil || listing.Kind != Logical {
			return o, fmt.Errorf("%s is logical, so it cannot be unknown", f.Atom())
		}
		o.Pred = listing
	}
	args := f.Args
	hasValue := o.Pred.Kind != Logical && !o.Pred.IsBoolean()
	switch {
	case f.Truth == parser.Soft:
		return o, fmt.Errorf("%s has a probability, but evidence must be certain", f.Atom())
	case hasValue && (len(args) != len(o.Pred.Args)+1 || f.Truth == parser.False):
		return o, fmt.Errorf("%s is listed without \"!\", with its value as argument %d", name, len(o.Pred.Args)+1)
	case hasValue:
		o.Value, err = o.Pred.value(logic.Unquote(args[len(args)-1]))
		if err != nil {
			return o, err
		}
		args = args[:len(args)-1]
	case len(args) != len(o.Pred.Args):
		return o, o.Pred.wrongArity(len(args))
	case f.Truth == parser.False:
		o.Value = False
	}
	o.Args = make([]Term, len(args))
	for i, arg := range args {
		o.Args[i].Name = logic.Unquote(arg)
		if _, err := o.Pred.Args[i].admit(o.Args[i].Name, 0); err != nil {
			return o, err
		}
	}
	return o, nil
}
