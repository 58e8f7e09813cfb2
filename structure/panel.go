package structure

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
)

// sampling bounds the atoms that candidates are ranked on. Beyond it they are ranked
// on a sample, and only the change that wins is counted on all the data.
type sampling struct {
	// listed is the most atoms of a predicate that are all listed. Of more, about
	// drawn true ones and as many false ones are.
	listed, drawn float64
	databases     int
}

// defaultSampling keeps the count of a dense clause to some milliseconds.
var defaultSampling = sampling{listed: 1 << 18, drawn: 1 << 14, databases: 64}

// source is a database that candidates are counted in.
type source struct {
	*facts.Database
	counter *flips.Counter
}

// panel numbers the atoms of one target predicate through all sources. The atoms
// of a block lie together, and those of a missing block are left out.
type panel struct {
	pred   *logic.Predicate
	atoms  []atom
	blocks []block
	// whole has a cell for each atom.
	whole     *view
	isSampled bool
	// refuted counts the clauses in a row that gained mainly here, but on the sample alone.
	refuted int
	// leastWeight is the smallest that one term has in the score.
	leastWeight float64

	mutex sync.Mutex
	views map[join.Set]*view
}

type atom struct {
	// weight is that of the atom's term in the score. It includes copies, the number
	// of atoms that this one stands for.
	weight, copies float64
	isTrue         bool
}

type block struct{ from, to, observed int }

// view sees a panel through some arguments only. The atoms that agree in those are
// a cell, and a clause that ignores the other arguments has one count for each cell.
type view struct {
	panel *panel
	args  join.Set
	// cells lists each source's cells, which are numbered from its start.
	cells  []flips.AtomList
	starts []int
	// members lists the atoms of each cell.
	members *facts.Index
}

func (v *view) len() int { return v.starts[len(v.cells)] }

func (v *view) atomsOf(cell int32) []int32 {
	from, to := v.members.Range([]int32{cell})
	return v.members.Rest[from:to]
}

// bytesPerAtom covers an atom in a panel, its views and their statistics.
const bytesPerAtom = 400

// newPanel lists a predicate's atoms. Each source stands for copies databases.
func newPanel(pred *logic.Predicate, sources []source, copies float64, sumAtoms bool, limits sampling, random *rand.Rand) (*panel, error) {
	p := &panel{pred: pred, isSampled: copies > 1, leastWeight: 1, views: map[join.Set]*view{}}
	total := 0.0
	for _, s := range sources {
		terms, values := termsOf(s.Database, pred)
		total += terms * values
	}
	var lists []flips.AtomList
	for _, s := range sources {
		terms, values := termsOf(s.Database, pred)
		quota := math.Inf(1)
		if total > limits.listed {
			quota, p.isSampled = math.Ceil(2*limits.drawn/values/float64(len(sources))), true
		}
		if err := memory.Check(min(quota, terms)*values*bytesPerAtom, "listing the atoms of %s", pred.Name); err != nil {
			return nil, err
		}
		l := lister{panel: p, db: s.Database, table: facts.NewTable(len(pred.Args)), random: random, copies: copies, scale: 1}
		if !sumAtoms {
			l.scale /= terms
			p.leastWeight = min(p.leastWeight, l.scale)
		}
		if pred.HasBlocks() {
			l.listBlocks(quota)
		} else {
			l.listAtoms(quota)
		}
		lists = append(lists, flips.AtomList{Table: l.table, IsGrid: !pred.HasBlocks() && terms <= quota})
	}
	p.whole = &view{cells: lists}
	p.whole = p.view(join.First(len(pred.Args)))
	return p, nil
}

// termsOf returns the terms that a predicate gives the score, and the atoms in each.
func termsOf(db *facts.Database, pred *logic.Predicate) (terms, values float64) {
	sizes := db.Sizes(pred)
	if !pred.HasBlocks() {
		return facts.CountTuples(sizes), 1
	}
	return float64(db.Relations[pred.ID].True.Len()), facts.CountTuples(facts.Pick(slices.Clone(sizes), sizes, pred.Exclusive))
}

// lister adds one database to a panel.
type lister struct {
	*panel
	db            *facts.Database
	table         *facts.Table
	random        *rand.Rand
	scale, copies float64
}

func (l *lister) add(args []int32, isTrue bool, copies float64) {
	l.table.Add(args)
	l.atoms = append(l.atoms, atom{l.scale * l.copies * copies, l.copies * copies, isTrue})
}

// eachTrue visits at most quota true atoms, one from each of as many equal stretches.
func (l *lister) eachTrue(quota float64, visit func(args []int32, copies float64)) {
	truth := l.db.Relations[l.pred.ID].True
	count := int(min(quota, float64(truth.Len())))
	for i := range count {
		from, to := i*truth.Len()/count, (i+1)*truth.Len()/count
		visit(truth.Row(from+l.random.IntN(to-from)), float64(to-from))
	}
}

func (l *lister) listAtoms(quota float64) {
	sizes, truth := l.db.Sizes(l.pred), l.db.Relations[l.pred.ID].True
	if facts.CountTuples(sizes) <= quota {
		for args := range facts.Tuples(sizes) {
			l.add(args, truth.Has(args), 1)
		}
		return
	}
	l.eachTrue(math.Ceil(quota/2), func(args []int32, copies float64) { l.add(args, true, copies) })
	drawn, args := facts.NewTable(len(sizes)), make([]int32, len(sizes))
	for range int(quota) {
		for i, size := range sizes {
			args[i] = l.random.Int32N(size)
		}
		if !truth.Has(args) {
			drawn.Add(args)
		}
	}
	for row := range drawn.Len() {
		l.add(drawn.Row(row), false, (facts.CountTuples(sizes)-float64(truth.Len()))/float64(drawn.Len()))
	}
}

func (l *lister) listBlocks(quota float64) {
	sizes := l.db.Sizes(l.pred)
	valueSizes := facts.Pick(slices.Clone(sizes), sizes, l.pred.Exclusive)
	l.eachTrue(quota, func(observed []int32, copies float64) {
		b, args := block{from: len(l.atoms)}, slices.Clone(observed)
		for value := range facts.Tuples(valueSizes) {
			for i, column := range l.pred.Exclusive {
				args[column] = value[i]
			}
			isTrue := slices.Equal(args, observed)
			if isTrue {
				b.observed = len(l.atoms) - b.from
			}
			l.add(args, isTrue, copies)
		}
		b.to = len(l.atoms)
		l.blocks = append(l.blocks, b)
	})
}

func (p *panel) view(args join.Set) *view {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if v := p.views[args]; v != nil {
		return v
	}
	var columns []int
	for arg := range args.All() {
		columns = append(columns, int(arg))
	}
	v := &view{panel: p, args: args, starts: []int{0}}
	members, tuple := facts.NewTable(2), make([]int32, len(columns))
	for i, atoms := range p.whole.cells {
		cells := facts.NewTable(len(columns))
		for row := range atoms.Len() {
			cell, _ := cells.Add(facts.Pick(tuple, atoms.Row(row), columns))
			members.Add([]int32{int32(v.starts[i] + cell), int32(members.Len())})
		}
		v.cells, v.starts = append(v.cells, flips.AtomList{Table: cells, Args: args, IsGrid: atoms.IsGrid && atoms.Len() > 0}), append(v.starts, v.starts[i]+cells.Len())
	}
	v.members = members.Index(1)
	p.views[args] = v
	return v
}

// tallying is the flip counts that a model gives a panel's atoms.
type tallying struct {
	// of holds each atom's tally, among those of the choices.
	of      []int32
	choices *flips.Choices
}

// tally counts the given model.
func (p *panel) tally(ctx context.Context, sources []source) (*tallying, error) {
	tallies, of := sparse.NewSet(), make([]int32, len(p.atoms))
	for i, s := range sources {
		queries, err := s.counter.OfProgram(ctx, p.pred)
		if err != nil {
			return nil, err
		}
		counts := make([]sparse.Vector, p.whole.cells[i].Len())
		queries.Each(ctx, p.whole.cells[i], math.Inf(1), func(row int, weight int32, amount float64) {
			if v := &counts[row]; v.Len() > 0 && v.Index[v.Len()-1] == weight {
				v.Value[v.Len()-1] += amount
			} else {
				v.Append(weight, amount)
			}
		})
		var sum sparse.Sum
		for row, v := range counts {
			sum.AddVector(v, 1)
			of[p.whole.starts[i]+row] = tallies.Add(sum.Take())
		}
	}
	return p.observe(tallies, of), ctx.Err()
}

func (p *panel) observe(tallies *sparse.Set, of []int32) *tallying {
	t := &tallying{of, flips.NewChoices(tallies)}
	if p.pred.HasBlocks() {
		for _, b := range p.blocks {
			t.choices.Observe(of[b.from:b.to], b.observed, p.atoms[b.from].weight)
		}
		return t
	}
	seen := make([][2]float64, tallies.Len())
	for i, a := range p.atoms {
		seen[of[i]][network.TruthOf(a.isTrue)] += a.weight
	}
	for id, times := range seen {
		for truth, weight := range times {
			if weight > 0 {
				t.choices.Observe([]int32{sparse.Empty, int32(id)}, truth, weight)
			}
		}
	}
	return t
}

// retally returns the tallying after some weights are dropped and one, the highest,
// is added with the counts of a part, which may be nil.
func (p *panel) retally(old *tallying, dropped []int32, added int32, counts *part) *tallying {
	tallies := sparse.NewSet()
	var scratch sparse.Vector
	derive := func(id int32, count float64) int32 {
		scratch.Reset()
		tally := old.choices.Tallies.Row(id)
		for k, weight := range tally.Index {
			if !slices.Contains(dropped, weight) {
				scratch.Append(weight, tally.Value[k])
			}
		}
		if count != 0 {
			scratch.Append(added, count)
		}
		return tallies.Add(scratch)
	}
	// Atoms of one tally mostly have the same count, so the last answer is kept.
	type answer struct {
		count   float64
		id      int32
		isKnown bool
	}
	last := make([]answer, old.choices.Tallies.Len())
	of, done := make([]int32, len(old.of)), make([]bool, len(old.of))
	assign := func(atom int32, count float64) {
		a := &last[old.of[atom]]
		if !a.isKnown || a.count != count {
			*a = answer{count, derive(old.of[atom], count), true}
		}
		of[atom], done[atom] = a.id, true
	}
	if counts != nil {
		for k, cell := range counts.Index {
			for _, atom := range counts.view.atomsOf(cell) {
				assign(atom, counts.Value[k])
			}
		}
	}
	for atom, isDone := range done {
		if !isDone {
			assign(int32(atom), 0)
		}
	}
	return p.observe(tallies, of)
}
