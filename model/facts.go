package model

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// factReader fills one database, or several if its files have separators. Batches of lines go
// in relay: any core scans and checks them, then one at a time has its constants numbered,
// and one at a time is stored.
type factReader struct {
	*loader
	// sources holds the constants that each database starts with.
	sources []*contents

	// These belong to the numbering.
	databases []*facts.Database
	// begins is where the last database does: at a separator, or else at the top.
	begins              logic.Pos
	isUsed, isSeparated bool
	// seen counts the facts so far, and roomFor those at the last look at memory.
	seen, roomFor int

	// numbering is held by whoever reads or changes the domains.
	numbering sync.Mutex
	factStore
	mistakes logic.Errors
}

// factBatch is some lines on their way to a database.
type factBatch struct {
	parser.Batch
	factChecker
	// accepted holds the facts that are to be stored, and args their constants, end to end.
	accepted  []acceptedFact
	constants facts.NameBatch
	args      []int32

	db     *facts.Database
	begins logic.Pos
	// If a look at memory is due, seen counts the facts so far.
	seen int
}

type acceptedFact struct {
	*parser.Fact
	pred *logic.Predicate
}

// errManyMistakes ends a reading that has found as many as are shown.
var errManyMistakes = errors.New("too many mistakes")

func (r *factReader) readAll(paths []string, scratch *factBatch) error {
	r.spell = r.names
	source := factFiles{loader: r.loader, paths: paths}
	defer source.close()
	if err := parallel.RelayFrom(scratch, source.next, r.check, r.number, r.store); err != nil && !errors.Is(err, errManyMistakes) {
		return err
	}
	if len(r.conflicts) > 0 {
		r.locateConflicts(paths)
	}
	return r.mistakes.Err()
}

// factFiles cuts one file after another into batches.
type factFiles struct {
	*loader
	paths []string
	file  io.Closer
	lines parser.FactReader
}

func (f *factFiles) next(b *factBatch) error {
	for {
		if f.file != nil {
			if err := f.lines.Next(&b.Batch); !errors.Is(err, io.EOF) {
				return err
			}
			f.close()
		}
		if len(f.paths) == 0 {
			return io.EOF
		}
		file, err := f.open(f.paths[0])
		if err != nil {
			return err
		}
		f.file, f.lines = file, f.options.Dialect.NewFactReader(contextReader{f.ctx, file}, f.paths[0])
		f.paths = f.paths[1:]
	}
}

func (f *factFiles) close() {
	if f.file != nil {
		f.file.Close()
		f.file = nil
	}
}

func (r *factReader) check(b *factBatch) {
	b.Scan()
	b.factChecker = factChecker{loader: r.loader}
	b.accepted = slices.Grow(b.accepted[:0], len(b.Facts))
	b.constants.Reset()
	for i := range b.Facts {
		f := &b.Facts[i]
		if p := b.resolve(f); p != nil {
			b.accepted = append(b.accepted, acceptedFact{f, p})
			for column, name := range f.Args {
				b.constants.Queue(p.Args[column].ID, name)
			}
		}
	}
}

// factsPerCheck is how many facts are read between two looks at the free memory.
const factsPerCheck = 1 << 18

func (r *factReader) number(b *factBatch) error {
	r.numbering.Lock()
	defer r.numbering.Unlock()
	if len(b.Facts) > 0 {
		if err := r.use(); err != nil {
			return err
		}
	}
	b.db, b.begins, b.seen = r.databases[len(r.databases)-1], r.begins, 0
	b.args = b.constants.Add(b.db.Domains...)
	r.seen += len(b.Facts)
	if r.seen >= r.roomFor+factsPerCheck {
		b.seen, r.roomFor = r.seen, r.seen
	}
	if b.Separator != nil {
		// The next fact or type list starts the database, so that none is empty.
		r.begins, r.isSeparated = b.Separator.Pos(), r.isUsed
	} else if b.TypeList != nil {
		return b.refused.Gather(r.addTypeList(b.TypeList))
	}
	return nil
}

// start begins another database.
func (r *factReader) start(name string) *facts.Database {
	db := facts.NewDatabase(name, r.Signature)
	for _, source := range r.sources {
		source.declareIn(db)
	}
	r.databases = append(r.databases, db)
	return db
}

// use comes before each addition to the last database.
func (r *factReader) use() error {
	r.isUsed = true
	if !r.isSeparated {
		return nil
	}
	r.isSeparated = false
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
	r.databases[len(r.databases)-1].Declare(t, constants)
	return err
}

func (r *factReader) store(b *factBatch) error {
	if b.seen > 0 {
		if err := r.checkRoom(b.db, b.seen); err != nil {
			return fmt.Errorf("%s: %w", lineOf(b.Facts[0].At.Pos()), err)
		}
	}
	for name, count := range b.skipped {
		if r.skipped == nil {
			r.skipped = map[string]int{}
		}
		r.skipped[name] += count
	}
	if err := r.mistakes.Gather(b.MistakesWith(b.refused, r.addAll(b))); err != nil || !r.mistakes.Full() {
		return err
	}
	return errManyMistakes
}

// checkRoom makes sure that the largest table or domain could double.
func (r *factReader) checkRoom(db *facts.Database, seen int) error {
	largest := 0
	for _, relation := range db.Relations {
		largest = max(largest, relation.Len()*bytesPerFact*max(2, relation.True.Arity())/2)
	}
	r.numbering.Lock()
	for _, domain := range db.Domains {
		largest = max(largest, domain.Bytes())
	}
	r.numbering.Unlock()
	return memory.Check(2*float64(largest), "going on after %d facts", seen)
}

// names spells a tuple while later batches are numbered.
func (r *factReader) names(db *facts.Database, p *logic.Predicate, tuple []int32) []string {
	r.numbering.Lock()
	defer r.numbering.Unlock()
	names := make([]string, len(tuple))
	for column, id := range tuple {
		names[column] = db.Domains[p.Args[column].ID].Name(id)
	}
	return names
}
