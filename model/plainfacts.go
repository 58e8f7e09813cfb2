package model

import (
	"fmt"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// plainFacts fills tables on another core while their file is read. It takes the facts that can
// be no mistake: the true atoms of an ordinary predicate that has had no others.
type plainFacts struct {
	pipe *parallel.Pipe[plainBatch]
	// isMixed marks, by ID, the predicates that have had another kind of fact.
	isMixed []bool

	// The rest belongs to the other core until the pipe has been waited for.
	tuples  facts.TupleBatch
	repeats int
	// firstRepeat is the first of those, and repeated its arguments.
	firstRepeat plainFact
	repeated    []int32
}

type plainBatch struct {
	facts []plainFact
	args  []int32
}

type plainFact struct {
	pred  *logic.Predicate
	table *facts.Table
	// line is in the file at hand, and serial counts the facts of all files.
	line, serial int
}

// plainBatchSize takes far longer to add than to hand over.
const plainBatchSize = 1 << 12

func newPlainFacts(predicates int) *plainFacts {
	p := &plainFacts{isMixed: make([]bool, predicates)}
	p.pipe = parallel.NewPipe(func(batch *plainBatch) error {
		p.add(batch)
		return nil
	})
	return p
}

func (p *plainFacts) add(batch *plainBatch) {
	args := batch.args
	for some := range slices.Chunk(batch.facts, facts.WarmedTuples) {
		p.tuples.Reset()
		rest := args
		for _, f := range some {
			p.tuples.Queue(f.table, rest[:len(f.pred.Args)])
			rest = rest[len(f.pred.Args):]
		}
		p.tuples.Warm()
		for _, f := range some {
			tuple := args[:len(f.pred.Args)]
			args = args[len(tuple):]
			if _, isNew := f.table.Add(tuple); isNew {
				continue
			}
			if p.repeats == 0 {
				p.firstRepeat, p.repeated = f, slices.Clone(tuple)
			}
			p.repeats++
		}
	}
	batch.facts, batch.args = batch.facts[:0], batch.args[:0]
}

// handOver gives a fact to the other core if it is plain, and otherwise makes sure that this
// one has the predicate's tables to itself.
func (r *factReader) handOver(f *parser.Fact, p *logic.Predicate, tuple []int32, serial int) (isPlain bool) {
	if r.plain.isMixed[p.ID] || p.IsFunction || p.IsReal || p.HasBlocks() {
		return false
	}
	if f.Truth != parser.True || f.HasValue {
		r.plain.isMixed[p.ID] = true
		r.awaitPlain()
		return false
	}
	batch := r.plain.pipe.Batch
	batch.facts = append(batch.facts, plainFact{p, r.db.Relations[p.ID].True, f.At.LineNumber(), serial})
	batch.args = append(batch.args, tuple...)
	if len(batch.facts) == plainBatchSize {
		_ = r.plain.pipe.Send() // adding cannot fail
	}
	return true
}

// awaitPlain returns once the tables hold every fact so far.
func (r *factReader) awaitPlain() {
	p := r.plain
	_ = p.pipe.Wait() // as in handOver
	if p.repeats > 0 && (r.repeats == 0 || p.firstRepeat.serial < r.firstRepeatSerial) {
		at := logic.Pos{File: r.path, Line: p.firstRepeat.line}
		r.firstRepeat, r.firstRepeatSerial = fmt.Sprintf("%s at %s", r.db.AtomName(p.firstRepeat.pred, p.repeated), at), p.firstRepeat.serial
	}
	r.repeats += p.repeats
	p.repeats = 0
}
