package flips

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
)

// Sampler is Count for models in which nearly every pair of constants may have flip counts
// of its own, as when a relation is in a hundred rules.
//
// Such a predicate keeps all its true atoms, and a weighted sample of the false ones. The
// sample favours those that some weights make probable, since only they pull on the optimum
// (Fithian and Hastie 2014), so it is best drawn again with weights that were fitted to it.
type Sampler struct {
	Weights []float64

	mutex   sync.Mutex
	sampled []target
}

type target struct {
	db   *facts.Database
	pred *logic.Predicate
}

// Count is the package's Count, with samples and sums of weights where they are needed. A nil
// sampler takes neither. It is safe for concurrent use.
func (s *Sampler) Count(ctx context.Context, p *bind.Program, db *facts.Database, targets []*logic.Predicate) ([]*Choices, error) {
	return count(ctx, p, db, targets, s)
}

// Sampled returns the names of the predicates that have been sampled, in order.
func (s *Sampler) Sampled() []string {
	var names []string
	for _, t := range s.sampled {
		names = append(names, t.pred.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Learning takes a second or so for each hundred thousand distinct flip counts, so a predicate
// may have maxExact, or exactPerFact for each fact of the database. Tests lower the first.
var maxExact = 1 << 19

const (
	exactPerFact = 2
	// A sample has at least an eighth of maxExact atoms, and samplesPerFact for each true one.
	// Its noise is then a small part of the data's own.
	samplesPerFact = 32
	// maxScanned is the most cells that are worth a look each: a minute's work.
	maxScanned = 1e10
)

var errTooManyTallies = errors.New("too many distinct flip counts")

// exactLimit returns the number of tallies at which the grid gives way to a sample.
func (g *grid) exactLimit() int {
	if g.sampler == nil || float64(len(g.lines.leaves))*float64(len(g.columns.leaves)+len(g.columns.parents)) > maxScanned {
		return math.MaxInt
	}
	return max(maxExact, exactPerFact*g.DB.Len())
}

// countOrSample counts the grid, unless that has been or turns out to be too much.
func (g *grid) countOrSample(jobs [][]int32) (*Choices, error) {
	s, own := g.sampler, target{g.DB, g.pred}
	if s == nil {
		return g.count(jobs)
	}
	s.mutex.Lock()
	isSampled := slices.Contains(s.sampled, own)
	s.mutex.Unlock()
	if !isSampled {
		choices, err := g.count(jobs)
		if !errors.Is(err, errTooManyTallies) {
			return choices, err
		}
		s.mutex.Lock()
		s.sampled = append(s.sampled, own)
		s.mutex.Unlock()
	}
	return g.sample()
}

// candidate is a cell of the grid. Those of the highest priority make the sample (Duffield,
// Lund and Thorup 2007). Both numbers are logarithms.
type candidate struct {
	line, column         int32
	importance, priority float64
}

// scanner finds the log-odds of every cell, a line at a time.
type scanner struct {
	*grid
	// sums holds the value of each sum of the weights.
	weights, sums []float64
	binding       []int32
	// ofNode holds what the present path of the lines' tree adds at each node of the columns,
	// and inNode the same with the nodes above it. ofCell holds what the present line adds.
	ofNode, inNode, ofCell []float64
	logCounts              []float64
	// leaf is the node of the lines that inNode is for.
	leaf int32

	size  int
	kept  []candidate
	floor float64
	trues []candidate
}

func (g *grid) sample() (*Choices, error) {
	columns, nodes := g.axes[columnSide], len(g.columns.parents)
	s := &scanner{
		grid: g, weights: g.sampler.Weights, binding: make([]int32, join.MaxVars), floor: math.Inf(-1),
		ofNode: make([]float64, nodes), inNode: make([]float64, nodes), ofCell: make([]float64, columns.len()),
		size: max(maxExact/8, samplesPerFact*g.truth.Query.Atoms[0].Table.Len()),
	}
	if sums := g.Program.Sums(); sums != nil {
		s.sums = sums.Dots(s.weights)
	}
	for column := range int32(columns.len()) {
		s.logCounts = append(s.logCounts, math.Log(columns.count(column).value()))
	}
	path := []int32{0}
	for i, step := range g.steps {
		for ; path[len(path)-1] != g.parentOf(step); path = path[:len(path)-1] {
			g.eachLinkCredit(path[len(path)-1], s.binding, func(ofColumns []entry, _ int32, _ float64) {
				for _, e := range ofColumns {
					s.ofNode[e.position] = 0
				}
			})
		}
		if step < 0 {
			s.scan(^step)
		} else {
			path = append(path, step)
			g.eachLinkCredit(step, s.binding, func(ofColumns []entry, weight int32, amount float64) {
				for _, e := range ofColumns {
					s.ofNode[e.position] += s.valueOf(weight) * amount * e.value
				}
			})
		}
		if err := g.Context.Err(); err != nil {
			return nil, err
		}
		g.step(i+1, len(g.steps))
	}
	s.trim()
	return s.choices()
}

func (s *scanner) valueOf(weight int32) float64 {
	if weight >= bind.FirstSum {
		return s.sums[weight-bind.FirstSum]
	}
	return s.weights[weight]
}

// scan offers the false atoms of a line to the sample.
func (s *scanner) scan(line int32) {
	lines, columns := s.axes[lineSide], s.axes[columnSide]
	if s.leaf != s.lines.leaves[line] {
		s.leaf = s.lines.leaves[line]
		inNode, ofNode, parents := s.inNode, s.ofNode[:len(s.inNode)], s.columns.parents[:len(s.inNode)]
		for node := 1; node < len(inNode); node++ {
			inNode[node] = inNode[parents[node]] + ofNode[node]
		}
	}
	lines.bind(s.binding, line)
	s.unlinked.eachCredit(line, s.binding, func(weight int32, amount float64) {
		if column := columns.find(s.binding); column >= 0 {
			s.ofCell[column] += s.valueOf(weight) * amount
		}
	})
	s.trueAtoms.Each(s.binding, func(float64) bool {
		if column := columns.find(s.binding); column >= 0 {
			s.trues = append(s.trues, candidate{line: line, column: column})
			s.ofCell[column] = math.Inf(-1)
		}
		return true
	})
	logLines, seed := math.Log(lines.count(line).value()), mix(uint64(s.pred.ID)<<32|uint64(line))
	inNode, ofCell, logCounts := s.inNode, s.ofCell, s.logCounts
	for column, leaf := range s.columns.leaves {
		logOdds := inNode[leaf] + ofCell[column]
		ofCell[column] = 0
		// The root of the probability also serves weights that are some way off.
		importance := logLines + logCounts[column] + (logOdds-math.Abs(logOdds))/4
		// A cell draws the same number each time, so that successive samples are alike.
		draw := mix(seed+uint64(column)) | 1
		if importance+float64(bits.LeadingZeros64(draw)+1)*math.Ln2 > s.floor {
			s.offer(candidate{line, int32(column), importance, importance - math.Log(float64(draw)/(1<<64))})
		}
	}
}

func (s *scanner) offer(c candidate) {
	if c.priority > s.floor {
		s.kept = append(s.kept, c)
	}
	if len(s.kept) == 2*s.size {
		s.trim()
	}
}

func (s *scanner) trim() {
	if len(s.kept) > s.size {
		slices.SortFunc(s.kept, func(a, b candidate) int { return cmp.Compare(b.priority, a.priority) })
		s.floor, s.kept = s.kept[s.size].priority, s.kept[:s.size]
	}
}

// choices counts the flips of the true atoms and of the sample.
func (s *scanner) choices() (*Choices, error) {
	terms := make([]plannedTerm, len(s.terms))
	for i := range terms {
		var err error
		terms[i], err = s.plan(&s.terms[i], join.First(len(s.sizes)), float64(s.size))
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(s.kept, func(a, b candidate) int { return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.column, b.column)) })
	choices := NewChoices(sparse.NewSet())
	var flip sparse.Sum
	for truth, cells := range [2][]candidate{network.False: s.kept, network.True: s.trues} {
		for _, c := range cells {
			s.axes[lineSide].bind(s.binding, c.line)
			s.axes[columnSide].bind(s.binding, c.column)
			eachCredit(terms, s.binding, flip.Add)
			times := s.axes[lineSide].count(c.line).times(s.axes[columnSide].count(c.column)).value()
			if network.Truth(truth) == network.False {
				times *= max(1, math.Exp(s.floor-c.importance))
			}
			choices.observeAtom(flip.Take(), network.Truth(truth), times)
		}
	}
	// A choice of one value costs nothing, and makes the total that of the atoms.
	choices.Observe([]int32{sparse.Empty}, 0, facts.CountTuples(s.sizes)-choices.Total())
	return choices, s.Context.Err()
}
