package score

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// sheet gathers what the files of one fold say about each atom.
type sheet struct {
	Fold
	// results holds each method's file.
	results    []string
	wanted     patterns
	dialect    parser.Dialect
	signature  *logic.Signature
	predicates map[string]*atoms
	// order lists the predicates as they first appeared.
	order    []string
	warnings []string
	key      []byte
	// atoms and textBytes measure the sheet. Memory was last checked at checked atoms.
	atoms, textBytes, checked int
}

// atoms holds one predicate's atoms, numbered by their arguments.
type atoms struct {
	predicate string
	names     facts.Domain
	marks     []mark
	// p holds each method's probabilities, or NaN where it has none.
	p [][]float64

	// exclusive lists the arguments marked with "!". If there are any, blocks
	// numbers the others, and blockOf holds each atom's number.
	exclusive []int
	blocks    facts.Domain
	blockOf   []int32
}

// mark says where an atom is listed.
type mark uint8

const (
	listedTrue mark = 1 << iota
	listedFalse
	listedUnknown
	inEvidence
	// trueInEvidence fills a block as listedTrue does.
	trueInEvidence
	unwanted

	inTruth = listedTrue | listedFalse | listedUnknown
)

var truthMarks = map[parser.Truth]mark{parser.True: listedTrue, parser.False: listedFalse, parser.Unknown: listedUnknown}

// Memory is checked as a sheet grows.
const (
	checkEveryAtoms    = 1 << 16
	bytesPerAtom       = 100
	bytesPerPrediction = 40
)

// repeatTolerance lets an atom appear both raw and smoothed, as Alchemy writes
// ground queries.
const repeatTolerance = 1e-4

func newSheet(fold Fold, methods []Method, index int) *sheet {
	s := &sheet{Fold: fold, predicates: map[string]*atoms{}}
	for _, method := range methods {
		s.results = append(s.results, method.Results[index])
	}
	return s
}

func (s *sheet) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}

func (s *sheet) atomsOf(predicate string) *atoms {
	a := s.predicates[predicate]
	if a == nil {
		a = &atoms{predicate: predicate, p: make([][]float64, len(s.results))}
		if s.signature != nil && s.signature.Predicate(predicate) != nil {
			a.exclusive = s.signature.Predicate(predicate).Exclusive
		}
		s.predicates[predicate] = a
		s.order = append(s.order, predicate)
	}
	return a
}

// number returns the index of an atom, adding it if it is new.
func (s *sheet) number(a *atoms, args []string) int32 {
	id := a.names.AddBytes(s.join(args, nil))
	if int(id) < len(a.marks) {
		return id
	}
	s.atoms, s.textBytes = s.atoms+1, s.textBytes+len(s.key)
	a.marks = append(a.marks, 0)
	if !s.wanted.match(a.predicate, args) {
		a.marks[id] = unwanted
	}
	for method := range a.p {
		a.p[method] = append(a.p[method], math.NaN())
	}
	if len(a.exclusive) > 0 {
		a.blockOf = append(a.blockOf, a.blocks.AddBytes(s.join(args, a.exclusive)))
	}
	return id
}

// join spells all arguments but some, in a buffer that the next call reuses.
func (s *sheet) join(args []string, without []int) []byte {
	s.key = s.key[:0]
	for i, arg := range args {
		if !slices.Contains(without, i) {
			s.key = append(append(s.key, arg...), ',')
		}
	}
	return s.key
}

// markMissingBlocks marks as unknown the atoms of blocks that have no true one.
func (a *atoms) markMissingBlocks() {
	filled := make([]bool, a.blocks.Len())
	for id, block := range a.blockOf {
		filled[block] = filled[block] || a.marks[id]&(listedTrue|trueInEvidence) != 0
	}
	for id, block := range a.blockOf {
		if !filled[block] && a.marks[id]&inTruth == 0 {
			a.marks[id] |= listedUnknown
		}
	}
}

func read[T any](ctx context.Context, s *sheet, path string, parse func(io.Reader, string, func(T) error) error, visit func(T) error) error {
	file, err := files.OpenText(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return parse(file, path, func(item T) error {
		if s.atoms >= s.checked+checkEveryAtoms {
			s.checked = s.atoms
			// The arrays must be able to double, and then be ranked.
			needed := float64(s.atoms+checkEveryAtoms)*float64(bytesPerAtom+bytesPerPrediction*len(s.results)) + 2*float64(s.textBytes)
			if err := memory.Check(needed, "%s: reading on from atom %d", path, s.atoms); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return visit(item)
	})
}

func (s *sheet) readResults(ctx context.Context) error {
	for method, path := range s.results {
		if err := read(ctx, s, path, parser.ReadResults, func(result *parser.Result) error {
			if result.Conjunction != "" {
				s.warnf("%s: conjunctions are not scored", path)
				return nil
			}
			a := s.atomsOf(result.Predicate)
			id := s.number(a, result.Args)
			if earlier := a.p[method][id]; math.Abs(earlier-result.Value) > repeatTolerance {
				return result.At.Errorf("%s already has the probability %g; give each fold a file of its own",
					parser.FormatAtom(result.Predicate, result.Args), earlier)
			}
			a.p[method][id] = result.Value
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// readTruth reads the evidence and the truth about the given predicates.
func (s *sheet) readTruth(ctx context.Context, predicates []string) error {
	scored := map[string]*atoms{}
	for _, name := range predicates {
		scored[name] = s.atomsOf(name)
	}
	for _, path := range s.Evidence {
		if err := read(ctx, s, path, s.dialect.ReadFacts, func(f *parser.Fact) error {
			if scored[f.Predicate] != nil && f.HasValue {
				return valueError(f)
			}
			if a := scored[f.Predicate]; a != nil && (f.Truth == parser.True || f.Truth == parser.False) {
				id := s.number(a, f.Args)
				a.marks[id] |= inEvidence
				if f.Truth == parser.True {
					a.marks[id] |= trueInEvidence
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	err := read(ctx, s, s.Truth, s.dialect.ReadFacts, func(f *parser.Fact) error {
		if a := scored[f.Predicate]; a != nil {
			return s.addTruth(a, f)
		}
		return nil
	})
	for _, a := range scored {
		a.markMissingBlocks()
	}
	return err
}

func valueError(f *parser.Fact) error {
	return f.At.Errorf("a number follows %s, but an atom to score is true or false; are the results given in place of the facts?", f.Atom())
}

func (s *sheet) addTruth(a *atoms, f *parser.Fact) error {
	id, listed := s.number(a, f.Args), truthMarks[f.Truth]
	if f.Truth == parser.Soft {
		return f.At.Errorf("the truth about %s cannot be a probability", f.Atom())
	}
	if f.HasValue {
		return valueError(f)
	}
	if a.marks[id]&inTruth&^listed != 0 {
		return f.At.Errorf("an earlier line says otherwise about %s", f.Atom())
	}
	a.marks[id] |= listed
	if a.marks[id] != listedTrue {
		return nil
	}
	for method, path := range s.results {
		if math.IsNaN(a.p[method][id]) {
			return f.At.Errorf("%s is true, but %s has no prediction for it; name the evidence with Fold.Evidence or the queries with Options.Queries, and take a MAP state from query.Result.Answers",
				f.Atom(), path)
		}
	}
	return nil
}

// rank orders one method's predictions for one predicate, and scores its blocks.
func (s *sheet) rank(predicate string, method int) (ranking Ranking, blockAccuracy float64) {
	a, path := s.predicates[predicate], s.results[method]
	var freshIDs, givenIDs []int
	var inTruthFile bool
	var skipped, floored int
	for id, marks := range a.marks {
		inTruthFile = inTruthFile || marks&inTruth != 0
		prediction := Prediction{a.p[method][id], marks&listedTrue != 0}
		switch {
		case marks&(listedUnknown|unwanted) != 0:
		case marks&inEvidence != 0:
			if !math.IsNaN(prediction.P) {
				givenIDs = append(givenIDs, id)
			}
		case !math.IsNaN(prediction.P):
			freshIDs = append(freshIDs, id)
		case slices.ContainsFunc(a.p, func(other []float64) bool { return !math.IsNaN(other[id]) }):
			skipped++
		}
	}
	// A prediction of evidence is no achievement, unless all are of that kind:
	// then inference ran with -queryEvidence, and did not see their values.
	if len(freshIDs) == 0 {
		freshIDs = givenIDs
	} else if len(givenIDs) > 0 {
		s.warnf("%s: %d atoms of %s were evidence, and are not scored", path, len(givenIDs), predicate)
	}
	fresh := make([]Prediction, len(freshIDs))
	var blocks []int32
	// A query for one value leaves nothing to choose among.
	hasWholeBlocks := a.blockOf != nil && !slices.ContainsFunc(a.marks, func(m mark) bool { return m&unwanted != 0 })
	for i, id := range freshIDs {
		prediction := Prediction{a.p[method][id], a.marks[id]&listedTrue != 0}
		fresh[i] = prediction
		if hasWholeBlocks {
			blocks = append(blocks, a.blockOf[id])
		}
		if prediction.True && prediction.P < MinProbability || !prediction.True && prediction.P > 1-MinProbability {
			floored++
		}
	}
	ranking = Rank(fresh)
	if len(fresh) > 0 && !inTruthFile {
		s.warnf("%s has no fact of %s, so all its atoms count as false", s.Truth, predicate)
	}
	if skipped > 0 {
		s.warnf("%s lacks %d atoms of %s that another method predicts, so their scores are not comparable", path, skipped, predicate)
	}
	if len(ranking.ties) == 1 && ranking.ties[0].p == 1 {
		s.warnf("%s lists only true atoms of %s; query.Result.Answers has the false ones too", path, predicate)
	}
	if floored > 0 {
		s.warnf("%s gives the truth a probability below %g for %d atoms of %s; CLL counts it as that", path, MinProbability, floored, predicate)
	}
	return ranking, BlockAccuracy(fresh, blocks)
}
