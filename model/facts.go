package model

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/progress"
)

// factReader fills one database. Facts come in batches and go through in stages,
// so that the cache misses of one stage overlap.
type factReader struct {
	*loader
	findings
	// db is the last of the databases, and begins at a separator or else at the top.
	db        *facts.Database
	begins    logic.Pos
	databases []*facts.Database
	// sources holds the constants that each starts with.
	sources             []*contents
	isUsed, isSeparated bool

	// keys holds, for each block predicate and function, the keys that have a value.
	keys      map[*logic.Predicate]*keyTable
	soft      map[string]float64
	conflicts []conflict
	mistakes  logic.Errors
	// seen counts the facts so far, and roomFor those at the last look at memory.
	seen, roomFor int
	// serial numbers the fact at hand, and firstRepeatSerial that of firstRepeat.
	serial, firstRepeatSerial int
	path                      string
	plain                     *plainFacts

	last       *logic.Predicate
	predicates []*logic.Predicate // of each fact in the batch; nil if it is passed over or plain
	constants  facts.NameBatch
	tuples     facts.TupleBatch
	others     []int32 // the arguments of the facts that are not plain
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

// start begins another database.
func (r *factReader) start(name string) {
	r.db, r.keys, r.soft = facts.NewDatabase(name, r.Signature), nil, nil
	for _, source := range r.sources {
		source.declareIn(r.db)
	}
	r.databases = append(r.databases, r.db)
}

// separate starts another database at the next fact or type list, so that no separator
// makes an empty one.
func (r *factReader) separate(at parser.Place) error {
	r.begins, r.isSeparated = at.Pos(), r.isUsed
	return nil
}

// use comes before each addition to the database in hand.
func (r *factReader) use() error {
	r.isUsed = true
	if !r.isSeparated {
		return nil
	}
	r.isSeparated = false
	r.awaitPlain()
	r.start(lineOf(r.begins).String())
	if len(r.databases)%databasesPerMemoryCheck != 0 {
		return nil
	}
	return memory.Check(reserveShare*float64(memory.InUse()), "going on after %d databases", len(r.databases))
}

func (r *factReader) addTypeList(list *parser.Statement) error {
	t, constants := r.Signature.Type(list.Name), &facts.Domain{}
	if t == nil && r.options.SkipUndeclared {
		return nil
	} else if t == nil {
		return list.At.Errorf("the type %s is not declared (Options.SkipUndeclared passes over such lists)", list.Name)
	}
	for _, member := range list.Members {
		constants.Add(member)
	}
	err := r.use()
	r.db.Declare(t, constants)
	return err
}

func (r *factReader) readAll(paths []string) error {
	r.plain = newPlainFacts(len(r.Signature.Predicates))
	err := gather(len(paths), func(i int) error {
		r.path = paths[i]
		defer r.awaitPlain()
		return r.read(paths[i], func(file io.Reader) error {
			return r.options.Dialect.ReadDatabase(file, paths[i], parser.DatabaseVisitor{Facts: r.addBatch, TypeList: r.addTypeList, Separator: r.separate})
		})
	})
	if len(r.conflicts) > 0 {
		r.locateConflicts(paths)
	}
	return err
}

func (r *factReader) addBatch(batch []parser.Fact) error {
	if len(batch) == 0 {
		return nil
	}
	if err := r.use(); err != nil {
		return err
	}
	r.seen += len(batch)
	if r.seen >= r.roomFor+factsPerCheck {
		if err := r.checkRoom(); err != nil {
			return fmt.Errorf("%s: %w", lineOf(batch[0].At.Pos()), err)
		}
	}
	r.predicates, r.mistakes = r.predicates[:0], r.mistakes[:0]
	r.constants.Reset()
	for i := range batch {
		p := r.resolve(&batch[i])
		r.predicates = append(r.predicates, p)
		if p != nil {
			for column, name := range batch[i].Args {
				r.constants.Queue(r.db.Domains[p.Args[column].ID], name)
			}
		}
	}
	ids := r.constants.Add()
	r.tuples.Reset()
	r.others = r.others[:0]
	rest := ids
	for i, p := range r.predicates {
		if p == nil {
			continue
		}
		tuple := rest[:len(p.Args)]
		rest = rest[len(tuple):]
		if r.handOver(&batch[i], p, tuple, r.seen-len(batch)+i) {
			r.predicates[i] = nil
			continue
		}
		r.tuples.Queue(r.tableFor(p, batch[i].Truth), tuple)
		r.others = append(r.others, tuple...)
	}
	r.tuples.Warm()
	ids = r.others
	for i, p := range r.predicates {
		if p != nil {
			r.serial = r.seen - len(batch) + i
			r.addFact(&batch[i], p, ids[:len(p.Args)])
			ids = ids[len(p.Args):]
		}
	}
	slices.SortStableFunc(r.mistakes, func(a, b *logic.Error) int { return a.Pos.Line - b.Pos.Line })
	return r.mistakes.Err()
}

// factsPerCheck is how many facts are read between two looks at the free memory.
const factsPerCheck = 1 << 18

// checkRoom makes sure that the largest table or domain could double.
func (r *factReader) checkRoom() error {
	r.awaitPlain()
	r.roomFor = r.seen
	largest := 0
	for _, relation := range r.db.Relations {
		largest = max(largest, relation.Len()*bytesPerFact*max(2, relation.True.Arity())/2)
	}
	for _, domain := range r.db.Domains {
		largest = max(largest, domain.Bytes())
	}
	return memory.Check(2*float64(largest), "going on after %d facts", r.seen)
}

func (r *factReader) refuse(f *parser.Fact, format string, args ...any) {
	r.mistakes = append(r.mistakes, f.At.Errorf(format, args...))
}

// resolve returns the predicate of a fact, or nil if the fact is not to be added.
func (r *factReader) resolve(f *parser.Fact) *logic.Predicate {
	p := r.last
	if f.IsMapping {
		p = r.function(f.Predicate)
	} else if p == nil || p.Name != f.Predicate {
		p = r.Signature.Predicate(f.Predicate)
		r.last = p
	}
	switch {
	case p != nil && (f.HasValue || p.IsReal) && !r.checkValue(f, p):
	case p != nil && len(p.Args) == len(f.Args) && f.Truth <= parser.False:
		return p
	case r.mistakes.Full():
	case p == nil:
		r.undeclared(f)
	case len(p.Args) != len(f.Args) && f.IsMapping:
		r.refuse(f, "%s takes %s, but is given %d", f.Predicate, progress.Count(len(p.Args)-1, "argument"), len(f.Args)-1)
	case len(p.Args) != len(f.Args):
		r.refuse(f, "%s takes %s, but is given %d", f.Predicate, progress.Count(len(p.Args), "argument"), len(f.Args))
	case p.IsFunction:
		r.refuse(f, "%s is the table of a function, so %s must be true or false", p.Name, f.Atom())
	case f.Truth == parser.Unknown && !r.options.Unknowns:
		r.refuse(f, "%s is unknown, and learning takes only true and false atoms; use Options.SumOutMissing to sum it out", f.Atom())
	case f.Truth == parser.Soft && !r.options.SoftEvidence:
		r.refuse(f, "%s has a probability, but soft evidence is for infer, not for training data", f.Atom())
	default:
		return p
	}
	return nil
}

func (r *factReader) undeclared(f *parser.Fact) {
	if len(f.Args) == 0 && strings.EqualFold(f.Predicate, "not") { // skipping it would make the atom true
		r.refuse(f, `a false atom is written with "!" in place of %q, as in !P(A)`, f.Predicate)
		return
	}
	if r.options.SkipUndeclared {
		if r.skipped == nil {
			r.skipped = map[string]int{}
		}
		r.skipped[strings.Clone(f.Predicate)]++
		return
	}
	noun, suggestion := "function", ""
	if !f.IsMapping {
		noun, suggestion = "predicate", suggestPredicate(r.Signature, f.Predicate)
	}
	r.refuse(f, "the %s %s is not declared (Options.SkipUndeclared passes over such facts)%s", noun, f.Predicate, suggestion)
}

func (r *factReader) tableFor(p *logic.Predicate, truth parser.Truth) *facts.Table {
	switch relation := &r.db.Relations[p.ID]; truth {
	case parser.True:
		return relation.True
	case parser.False:
		return relation.False
	default:
		return relation.Unknown
	}
}

var truthNames = [...]string{parser.True: "true", parser.False: "false", parser.Unknown: "unknown"}

func (r *factReader) addFact(f *parser.Fact, p *logic.Predicate, tuple []int32) {
	table := r.tableFor(p, f.Truth)
	if relation := &r.db.Relations[p.ID]; relation.Len() > table.Len() {
		for truth := parser.True; truth <= parser.Unknown; truth++ {
			if other := r.tableFor(p, truth); other != table && other.Has(tuple) {
				r.contradict(f, p, tuple, truth)
				return
			}
		}
	}
	_, isNew := table.Add(tuple)
	switch {
	case !isNew:
		r.repeat(f, p, tuple)
	case f.HasValue:
		r.db.AddValue(p, tuple, f.Value)
	case f.Truth == parser.Soft:
		if r.soft == nil {
			r.soft = map[string]float64{}
		}
		r.soft[r.db.AtomName(p, tuple)] = f.Probability
		r.db.Soft = append(r.db.Soft, facts.SoftFact{Pred: p, Args: slices.Clone(tuple), P: f.Probability, Pos: f.At.Pos()})
	case f.Truth == parser.True && (p.IsFunction || p.HasBlocks()):
		r.claimKey(f, p, tuple)
	}
}

func (r *factReader) repeat(f *parser.Fact, p *logic.Predicate, tuple []int32) {
	if earlier, _ := r.db.Value(p, tuple); earlier != f.Value {
		r.refuse(f, "%w", logic.Contradictionf("%s is %v here, but %v", f.Atom(), f.Value, earlier))
		r.referTo(p, tuple)
		return
	}
	if f.Truth >= parser.Unknown && r.soft[f.Atom()] != f.Probability {
		r.contradict(f, p, tuple, parser.Unknown)
		return
	}
	if r.repeats == 0 || r.serial < r.firstRepeatSerial {
		r.firstRepeat, r.firstRepeatSerial = fmt.Sprintf("%s at %s", f.Atom(), lineOf(f.At.Pos())), r.serial
	}
	r.repeats++
}

func (r *factReader) contradict(f *parser.Fact, p *logic.Predicate, tuple []int32, earlier parser.Truth) {
	describe := func(truth parser.Truth, probability float64) string {
		if truth >= parser.Unknown && probability != 0 {
			return "given the probability " + parser.FormatNumber(probability)
		}
		return truthNames[truth]
	}
	r.refuse(f, "%w", logic.Contradictionf("%s is %s here, but %s", f.Atom(), describe(f.Truth, f.Probability), describe(earlier, r.soft[f.Atom()])))
	r.referTo(p, tuple)
}

// claimKey refuses a second value for a block or for a function's arguments.
func (r *factReader) claimKey(f *parser.Fact, p *logic.Predicate, tuple []int32) {
	keys := r.keys[p]
	if keys == nil {
		columns := p.KeyArgs()
		if p.IsFunction {
			columns = columns[1:]
		}
		if r.keys == nil {
			r.keys = map[*logic.Predicate]*keyTable{}
		}
		keys = &keyTable{facts.NewTable(len(columns)), columns, make([]int32, len(columns))}
		r.keys[p] = keys
	}
	key := facts.Pick(keys.scratch, tuple, keys.columns)
	if _, isNew := keys.Add(key); isNew || r.mistakes.Full() {
		return
	}
	table, other := r.db.Relations[p.ID].True, make([]int32, len(key))
	row := 0
	for !slices.Equal(facts.Pick(other, table.Row(row), keys.columns), key) {
		row++
	}
	first := table.Row(row)
	if p.IsFunction {
		value := r.db.Domains[p.Args[0].ID].Name(first[0])
		r.refuse(f, "%w", logic.Contradictionf("%s gives the function a second value; it is already %s", f.Atom(), value))
		r.referTo(p, first)
		return
	}
	r.refuse(f, "%w", logic.Contradictionf("%s is a second true atom where %s allows exactly one; %s is true", f.Atom(), p.Declaration(), r.db.AtomName(p, first)))
	r.referTo(p, first)
}

// referTo has the last mistake end with the line of an earlier atom.
func (r *factReader) referTo(p *logic.Predicate, earlier []int32) {
	args := make([]string, len(earlier))
	for column, id := range earlier {
		args[column] = r.db.Domains[p.Args[column].ID].Name(id)
	}
	r.conflicts = append(r.conflicts, conflict{r.mistakes[len(r.mistakes)-1], p.Name, args, r.begins})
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
	visitor := parser.DatabaseVisitor{
		Facts: func(batch []parser.Fact) error {
			return gather(len(batch), func(i int) error { return locate(&batch[i]) })
		},
		TypeList:  func(*parser.Statement) error { return nil },
		Separator: func(parser.Place) error { return nil },
	}
	for _, path := range paths {
		// A pipe cannot be read again, and a later file's line would be the wrong one.
		if info, err := r.stat(path); err != nil || !info.Mode().IsRegular() {
			break
		}
		// The file's other mistakes are known from the first reading.
		if errors.Is(r.read(path, func(file io.Reader) error { return r.options.Dialect.ReadDatabase(file, path, visitor) }), errAllLocated) {
			break
		}
	}
	for _, c := range r.conflicts {
		c.err.Cause += " earlier"
	}
}
