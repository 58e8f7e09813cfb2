package flips

import (
	"cmp"
	"math"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
)

// blocks counts the flips of the blocks that have a true atom.
//
// A block may have very many values. Terms that reach many of them are run on one value
// of each class that they cannot tell apart, and the other terms list their few.
type blocks struct {
	*counting
	bind.Block
	keys *axis
	// alike, if not nil, divides the keys.
	alike  *classes
	listed *agenda
	// byClass are the terms that are run on each of samples, and classOf is nil if there
	// are none. A class has sizes values.
	byClass []plannedTerm
	classOf func(value int32) int32
	samples []int32
	sizes   []int
}

// manyValues is the number of a block's values from which a term is worth running by class.
const manyValues = 16

func (c *counting) blockChoices() (*Choices, error) {
	b := &blocks{counting: c, Block: c.BlockOf(c.pred)}
	values := facts.CountTuples(b.ValueSizes)
	if err := memory.Check(values*bytesPerCount, "listing the %.3g values of a block of %s", values, c.pred.Name); err != nil {
		return nil, err
	}
	b.keys = &axis{chosen: c.Relations[c.pred.ID].Truth.Project(b.KeyArgs)}
	for _, column := range b.KeyArgs {
		b.keys.args = append(b.keys.args, join.Arg(column))
	}
	b.sizes = []int{int(values)}
	if err := b.planTerms(); err != nil {
		return nil, err
	}
	scanners := make([]*blockScanner, parallel.Workers(b.distinct()))
	return c.collect(b.distinct(), b.listed.work+float64(len(b.sizes)), func(worker int, from, to int32, into *Choices) {
		if scanners[worker] == nil {
			scanners[worker] = &blockScanner{blocks: b, ledger: newLedger(int(values)), tallyOf: make([]int32, int(values)), binding: make([]int32, join.MaxVars)}
		}
		for i := from; i < to; i++ {
			rows := []int32{i}
			if b.alike != nil {
				rows = b.alike.joined[i]
			}
			scanners[worker].observe(rows, into)
		}
	})
}

// distinct returns the number of blocks that are counted.
func (b *blocks) distinct() int {
	if b.alike == nil {
		return b.keys.len()
	}
	return len(b.alike.sizes)
}

func (b *blocks) planTerms() (err error) {
	head := join.First(len(b.pred.Args))
	value := head &^ b.keys.vars()
	var listed, wide []flipTerm
	for _, t := range b.terms {
		_, onlyTables := occurrencesOf(value.Lowest(), []flipTerm{t})
		switch {
		case (t.Query.Vars()|join.SetOf(t.slots...))&value == 0:
			// What all values gain alike changes no probability.
		case value.Len() == 1 && onlyTables && join.Compile(b.Context, t.Query, b.keys.vars(), head).Matches > manyValues:
			wide = append(wide, t)
		default:
			listed = append(listed, t)
		}
	}
	if len(wide) > 0 && !b.classify(value.Lowest(), wide) {
		listed, wide = append(listed, wide...), nil
	}
	b.alike, err = b.alikeKeys(listed, wide)
	if err != nil {
		return err
	}
	for i := range wide {
		planned, err := b.plan(&wide[i], head, float64(b.distinct())*float64(len(b.samples)))
		if err != nil {
			return err
		}
		b.byClass = append(b.byClass, planned)
	}
	b.listed, err = b.newAgenda(listed, b.keys, b.distinct())
	return err
}

// classify divides the values by some terms, unless that leaves more classes than matches.
func (b *blocks) classify(value join.Arg, terms []flipTerm) bool {
	matches := 0.0
	for _, t := range terms {
		matches += join.Compile(b.Context, t.Query, b.keys.vars(), join.SetOf(value)).Matches
	}
	occurrences, _ := occurrencesOf(value, terms)
	alike := b.cache.classesOf(occurrences, b.ValueSizes[0])
	if float64(len(alike.sizes)*len(terms)) > matches {
		return false
	}
	b.classOf, b.sizes, b.samples = alike.of, alike.sizes, make([]int32, len(alike.sizes))
	for class := range b.samples {
		for b.samples[class] = range alike.members(int32(class)) {
			break
		}
	}
	return true
}

type blockScanner struct {
	*blocks
	ledger
	binding []int32
	sum     sparse.Sum
	// usual holds the flip counts of each class, and left its values that have no others.
	usual []sparse.Vector
	left  []int
	// tallyOf holds those of the values that have been touched.
	tallyOf []int32
	options []option
	list    sparse.Vector
}

// option is some values of a block that have the same tally.
type option struct {
	tally  int32
	values int
}

func (s *blockScanner) value() int32 {
	value := int32(0)
	for i, column := range s.pred.Exclusive {
		value = value*s.ValueSizes[i] + s.binding[column]
	}
	return value
}

// valueAt binds the true atom of a row, and returns its value.
func (s *blockScanner) valueAt(row int32) int32 {
	copy(s.binding, s.Relations[s.pred.ID].Truth.Row(int(row)))
	return s.value()
}

// observe records the blocks of some true atoms, which are alike.
func (s *blockScanner) observe(rows []int32, into *Choices) {
	for _, row := range rows {
		s.add(s.valueAt(row), 0, 0)
	}
	row := rows[len(rows)-1]
	s.listed.eachCredit(row, s.binding, func(weight int32, amount float64) { s.add(s.value(), weight, amount) })
	s.countClasses()

	s.options = s.options[:0]
	slices.Sort(s.touched)
	for _, value := range s.touched {
		class := int32(0)
		if s.classOf != nil {
			class = s.classOf(value)
		}
		s.left[class]--
		s.sum.AddVector(s.usual[class], 1)
		s.addTo(&s.sum, value)
		s.tallyOf[value] = into.Tallies.Add(s.sum.Take())
		s.options = append(s.options, option{s.tallyOf[value], 1})
	}
	s.reset()
	for class, values := range s.left {
		if values > 0 {
			s.options = append(s.options, option{into.Tallies.Add(s.usual[class]), values})
		}
	}
	s.mergeOptions()
	counts := into.countsFor(s.list)
	for _, row := range rows {
		option, _ := slices.BinarySearch(s.list.Index, s.tallyOf[s.valueAt(row)])
		counts[option]++
	}
}

func (s *blockScanner) countClasses() {
	s.left = append(s.left[:0], s.sizes...)
	if s.usual == nil {
		s.usual = make([]sparse.Vector, len(s.sizes))
	}
	for class, sample := range s.samples {
		s.binding[s.pred.Exclusive[0]] = sample
		eachCredit(s.byClass, s.binding, s.sum.Add)
		s.usual[class].Set(s.sum.Take())
	}
}

// mergeOptions lists each distinct tally with the logarithm of its number of values.
func (s *blockScanner) mergeOptions() {
	slices.SortFunc(s.options, func(a, b option) int { return cmp.Compare(a.tally, b.tally) })
	s.list.Reset()
	values := 0
	for i, o := range s.options {
		values += o.values
		if i+1 == len(s.options) || s.options[i+1].tally != o.tally {
			s.list.Append(o.tally, math.Log(float64(values)))
			values = 0
		}
	}
}
