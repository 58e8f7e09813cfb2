package model

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// factStore puts facts in their tables, and holds each to those before it.
type factStore struct {
	findings
	conflicts []conflict
	spell     func(*facts.Database, *logic.Predicate, []int32) []string

	// db is that of the batch in hand, and after is where it begins.
	db    *facts.Database
	after logic.Pos
	// keys holds, by ID for each block predicate and function, the keys that have a value.
	keys    []*keyTable
	refused logic.Errors
}

type keyTable struct {
	*facts.Table
	columns []int
	scratch []int32
}

// conflict is an error that should also name the line of an earlier atom. Lines
// are not stored with the facts, so they are found by reading again.
type conflict struct {
	err       *logic.Error
	predicate string
	args      []string
	after     logic.Pos // where its database begins
}

// addAll returns the mistakes that a batch makes with the facts before it.
func (s *factStore) addAll(b *factBatch) logic.Errors {
	if s.db != b.db {
		s.db, s.after, s.keys = b.db, b.begins, make([]*keyTable, len(b.db.Relations))
	}
	s.refused = nil
	args, later := b.args, b.args
	for i := -facts.Lookahead; i < len(b.accepted) && !s.refused.Full(); i++ {
		if ahead := i + facts.Lookahead; ahead < len(b.accepted) {
			f := b.accepted[ahead]
			s.prefetch(f.pred, later[:len(f.Args)])
			later = later[len(f.Args):]
		}
		if i >= 0 {
			f := b.accepted[i]
			s.addFact(f.Fact, f.pred, args[:len(f.Args)])
			args = args[len(f.Args):]
		}
	}
	return s.refused
}

func (s *factStore) prefetch(p *logic.Predicate, tuple []int32) {
	relation := &s.db.Relations[p.ID]
	relation.True.Prefetch(tuple)
	relation.False.Prefetch(tuple)
	relation.Unknown.Prefetch(tuple)
	if keys := s.keys[p.ID]; keys != nil {
		keys.Prefetch(facts.Pick(keys.scratch, tuple, keys.columns))
	}
}

func (s *factStore) tableFor(p *logic.Predicate, truth parser.Truth) *facts.Table {
	switch relation := &s.db.Relations[p.ID]; truth {
	case parser.True:
		return relation.True
	case parser.False:
		return relation.False
	default:
		return relation.Unknown
	}
}

var truthNames = [...]string{parser.True: "true", parser.False: "false", parser.Unknown: "unknown"}

func (s *factStore) addFact(f *parser.Fact, p *logic.Predicate, tuple []int32) {
	table := s.tableFor(p, f.Truth)
	if relation := &s.db.Relations[p.ID]; relation.Len() > table.Len() {
		for truth := parser.True; truth <= parser.Unknown; truth++ {
			if other := s.tableFor(p, truth); other != table && other.Has(tuple) {
				s.contradict(f, p, tuple, truth)
				return
			}
		}
	}
	_, isNew := table.Add(tuple)
	switch {
	case !isNew:
		s.repeat(f, p, tuple)
	case f.HasValue:
		s.db.AddValue(p, tuple, f.Value)
	case f.Truth == parser.Soft:
		s.db.AddSoft(facts.SoftFact{Pred: p, Args: slices.Clone(tuple), P: f.Probability, Pos: f.At.Pos()})
	case f.Truth == parser.True && (p.IsFunction || p.HasBlocks()):
		s.claimKey(f, p, tuple)
	}
}

func (s *factStore) repeat(f *parser.Fact, p *logic.Predicate, tuple []int32) {
	if earlier, _ := s.db.Value(p, tuple); earlier != f.Value {
		s.refuse(f, p, tuple, "%s is %v here, but %v", f.Atom(), f.Value, earlier)
		return
	}
	if f.Truth >= parser.Unknown && s.probability(p, tuple) != f.Probability {
		s.contradict(f, p, tuple, parser.Unknown)
		return
	}
	if s.repeats == 0 {
		s.firstRepeat = fmt.Sprintf("%s at %s", f.Atom(), lineOf(f.At.Pos()))
	}
	s.repeats++
}

// probability is 0 for an atom without soft evidence.
func (s *factStore) probability(p *logic.Predicate, tuple []int32) float64 {
	if soft := s.db.SoftFact(p, tuple); soft != nil {
		return soft.P
	}
	return 0
}

func (s *factStore) contradict(f *parser.Fact, p *logic.Predicate, tuple []int32, earlier parser.Truth) {
	describe := func(truth parser.Truth, probability float64) string {
		if truth >= parser.Unknown && probability != 0 {
			return "given the probability " + parser.FormatNumber(probability)
		}
		return truthNames[truth]
	}
	s.refuse(f, p, tuple, "%s is %s here, but %s", f.Atom(), describe(f.Truth, f.Probability), describe(earlier, s.probability(p, tuple)))
}

// claimKey refuses a second value for a block or for a function's arguments.
func (s *factStore) claimKey(f *parser.Fact, p *logic.Predicate, tuple []int32) {
	keys := s.keys[p.ID]
	if keys == nil {
		columns := p.KeyArgs()
		if p.IsFunction {
			columns = columns[1:]
		}
		keys = &keyTable{facts.NewTable(len(columns)), columns, make([]int32, len(columns))}
		s.keys[p.ID] = keys
	}
	key := facts.Pick(keys.scratch, tuple, keys.columns)
	if _, isNew := keys.Add(key); isNew || s.refused.Full() {
		return
	}
	table, other := s.db.Relations[p.ID].True, make([]int32, len(key))
	row := 0
	for !slices.Equal(facts.Pick(other, table.Row(row), keys.columns), key) {
		row++
	}
	first := table.Row(row)
	rival := facts.Atom{Predicate: p.Name, Args: s.spell(s.db, p, first)}
	if p.IsFunction {
		s.refuse(f, p, first, "%s gives the function a second value; it is already %s", f.Atom(), rival.Args[0])
	} else {
		s.refuse(f, p, first, "%s is a second true atom where %s allows exactly one; %s is true", f.Atom(), p.Declaration(), rival)
	}
}

// refuse notes a contradiction, whose text is to end with the line of an earlier atom.
func (s *factStore) refuse(f *parser.Fact, p *logic.Predicate, earlier []int32, format string, args ...any) {
	err := f.At.Errorf("%w", logic.Contradictionf(format, args...))
	s.refused = append(s.refused, err)
	s.conflicts = append(s.conflicts, conflict{err, p.Name, s.spell(s.db, p, earlier), s.after})
}

var errAllLocated = errors.New("every conflict has its line")

func (r *factReader) locateConflicts(paths []string) {
	locate := func(f *parser.Fact) error {
		r.conflicts = slices.DeleteFunc(r.conflicts, func(c conflict) bool {
			matches := slices.Equal(c.args, f.Args) && (c.predicate == f.Predicate || f.IsMapping && c.predicate == parser.FunctionPrefix+f.Predicate)
			matches = matches && (f.At.Pos().File != c.after.File || f.At.Pos().Line > c.after.Line)
			if matches {
				c.err.Cause += " at " + lineOf(f.At.Pos()).String()
			}
			return matches
		})
		if len(r.conflicts) == 0 {
			return errAllLocated
		}
		return nil
	}
	visit := func(b *parser.Batch) error {
		return gather(len(b.Facts), func(i int) error { return locate(&b.Facts[i]) })
	}
	for _, path := range paths {
		// A pipe cannot be read again, and a later file's line would be the wrong one.
		if info, err := r.stat(path); err != nil || !info.Mode().IsRegular() {
			break
		}
		// The file's other mistakes are known from the first reading.
		if errors.Is(r.read(path, func(file io.Reader) error { return r.options.Dialect.NewFactReader(file, path).Each(visit) }), errAllLocated) {
			break
		}
	}
	for _, c := range r.conflicts {
		c.err.Cause += " earlier"
	}
}
