package structure

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/engine/holdout"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
)

// sampling bounds the atoms that candidates are ranked on. Beyond it they are ranked
// on a sample, and only the change that wins is counted on all the data.
type sampling struct {
	// listed is the most atoms that are all listed, which the targets share. Of a target with more
	// than its share, at most drawn true ones and twice as many false ones are.
	listed, drawn float64
	databases     int
}

// defaultSampling keeps the count of a dense clause to some milliseconds.
var defaultSampling = sampling{listed: 1 << 18, drawn: 1 << 14, databases: 256}

// drawsPerFact false atoms for each true one say nearly as much as all of them would. A sample has
// that many however many targets there are, so its size follows the facts.
const drawsPerFact = 16

// shareOfAtoms returns the most atoms that one target may list. They share a total equally, and
// what the small ones leave goes to the others.
func (l *learner) shareOfAtoms(total float64) float64 {
	var sizes []float64
	for _, p := range l.language.targets {
		sizes = append(sizes, atomsOf(l.sources, p, l.QueryEvidence && !p.HasBlocks()))
	}
	slices.Sort(sizes)
	for len(sizes) > 1 && sizes[0] <= total/float64(len(sizes)) {
		sizes, total = sizes[1:], total-sizes[0]
	}
	return total / float64(len(sizes))
}

// source is a database that candidates are counted in. Its unknown atoms count as false in
// the conditions of other atoms.
type source struct {
	*facts.Database
	counter *flips.Counter
	// numbers holds, by type, each constant's number among those of all sources.
	numbers [][]int32
}

// panel numbers the atoms of one target predicate through all sources. The atoms
// of a block lie together, and those without a label are left out.
type panel struct {
	pred    *logic.Predicate
	group   *group
	sources []source
	atoms   []atom
	blocks  []block
	// whole has a cell for each atom.
	whole     *view
	isSampled bool
	// refuted counts the clauses in a row that gained mainly here, but were refused. Ties have their own count.
	refuted map[bool]int
	// hasConflict says that a good clause for it was refused for the sake of another.
	hasConflict bool
	// rates is the forecast of its base rates.
	rates forecast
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
	holdout.Place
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
func newPanel(pred *logic.Predicate, sources []source, folds *holdout.Folds, copies float64, o *Options, limits sampling, random *rand.Rand) (*panel, error) {
	onlyListed := o.QueryEvidence && !pred.HasBlocks()
	p := &panel{pred: pred, sources: sources, refuted: map[bool]int{}, isSampled: copies > 1, leastWeight: 1, views: map[join.Set]*view{}}
	truths := 0
	for _, s := range sources {
		truths += s.Relations[pred.ID].True.Len()
	}
	total, drawn := atomsOf(sources, pred, onlyListed), min(2*limits.drawn, max(limits.listed, drawsPerFact*float64(truths)))
	var lists []flips.AtomList
	for i, s := range sources {
		terms, values := termsOf(s.Database, pred, onlyListed)
		quota := math.Inf(1)
		if total > max(limits.listed, drawn) && !onlyListed {
			quota, p.isSampled = math.Ceil(drawn/values/float64(len(sources))), true
		}
		if err := memory.Check(min(quota, terms)*values*bytesPerAtom, "listing the atoms of %s", pred.Name); err != nil {
			return nil, err
		}
		l := lister{panel: p, db: s.Database, source: i, folds: folds, table: facts.NewTable(len(pred.Args)), random: random, copies: copies, scale: 1}
		if !o.SumAtoms {
			l.scale /= terms
			p.leastWeight = min(p.leastWeight, l.scale)
		}
		switch {
		case pred.HasBlocks():
			l.listBlocks(quota)
		case onlyListed:
			l.listLabels()
		default:
			l.listAtoms(quota)
		}
		lists = append(lists, flips.AtomList{Table: l.table, IsGrid: !pred.HasBlocks() && !onlyListed && terms <= quota && s.Relations[pred.ID].Unknown.Len() == 0})
	}
	p.whole = &view{cells: lists}
	p.whole = p.view(join.First(len(pred.Args)))
	p.rates = p.baseRates(folds.Len())
	return p, nil
}

func atomsOf(sources []source, pred *logic.Predicate, onlyListed bool) (total float64) {
	for _, s := range sources {
		terms, values := termsOf(s.Database, pred, onlyListed)
		total += terms * values
	}
	return total
}

// termsOf returns the terms that a predicate gives the score, and the atoms in each.
func termsOf(db *facts.Database, pred *logic.Predicate, onlyListed bool) (terms, values float64) {
	sizes, r := db.Sizes(pred), db.Relations[pred.ID]
	if onlyListed {
		return float64(r.True.Len() + r.False.Len()), 1
	}
	if !pred.HasBlocks() {
		return facts.CountTuples(sizes) - float64(r.Unknown.Len()), 1
	}
	return float64(r.True.Len()), facts.CountTuples(facts.Pick(slices.Clone(sizes), sizes, pred.Exclusive))
}

// lister adds one database to a panel.
type lister struct {
	*panel
	db            *facts.Database
	source        int
	folds         *holdout.Folds
	table         *facts.Table
	random        *rand.Rand
	scale, copies float64
}

func (l *lister) add(args []int32, isTrue bool, copies float64) {
	l.table.Add(args)
	l.atoms = append(l.atoms, atom{l.scale * l.copies * copies, l.copies * copies, isTrue, l.folds.Of(l.source, l.pred, args)})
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

func (l *lister) listLabels() {
	r := l.db.Relations[l.pred.ID]
	for _, table := range []*facts.Table{r.True, r.False} {
		for row := range table.Len() {
			l.add(table.Row(row), table == r.True, 1)
		}
	}
}

func (l *lister) listAtoms(quota float64) {
	sizes, truth, unknown := l.db.Sizes(l.pred), l.db.Relations[l.pred.ID].True, l.db.Relations[l.pred.ID].Unknown
	labels := facts.CountTuples(sizes) - float64(unknown.Len())
	if labels <= quota {
		for args := range facts.Tuples(sizes) {
			if !unknown.Has(args) {
				l.add(args, truth.Has(args), 1)
			}
		}
		return
	}
	l.eachTrue(math.Ceil(quota/2), func(args []int32, copies float64) { l.add(args, true, copies) })
	drawn, args := facts.NewTable(len(sizes)), make([]int32, len(sizes))
	for range int(quota) {
		for i, size := range sizes {
			args[i] = l.random.Int32N(size)
		}
		if !truth.Has(args) && !unknown.Has(args) {
			drawn.Add(args)
		}
	}
	for row := range drawn.Len() {
		l.add(drawn.Row(row), false, (labels-float64(truth.Len()))/float64(drawn.Len()))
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
func (p *panel) tally(ctx context.Context) (*tallying, error) {
	tallies, of := sparse.NewSet(), make([]int32, 0, len(p.atoms))
	for i, s := range p.sources {
		own, err := tallyAtoms(ctx, s.counter, p.pred, p.whole.cells[i], tallies)
		if err != nil {
			return nil, err
		}
		of = append(of, own...)
	}
	return p.tallying(tallies, of), nil
}

// tallyAtoms returns the tally that a counter's program gives each atom of a list.
func tallyAtoms(ctx context.Context, counter *flips.Counter, pred *logic.Predicate, atoms flips.AtomList, tallies *sparse.Set) ([]int32, error) {
	queries, err := counter.OfProgram(ctx, pred)
	if err != nil {
		return nil, err
	}
	counts, of := make([]sparse.Vector, atoms.Len()), make([]int32, atoms.Len())
	queries.Each(ctx, atoms, math.Inf(1), func(row int, weight int32, amount float64) {
		if v := &counts[row]; v.Len() > 0 && v.Index[v.Len()-1] == weight {
			v.Value[v.Len()-1] += amount
		} else {
			v.Append(weight, amount)
		}
	})
	var sum sparse.Sum
	for row, v := range counts {
		sum.AddVector(v, 1)
		of[row] = tallies.Add(sum.Take())
	}
	return of, ctx.Err()
}

func (p *panel) tallying(tallies *sparse.Set, of []int32) *tallying {
	t := &tallying{of, flips.NewChoices(tallies)}
	p.observe(t.choices, of, fitting{}.weightOf)
	return t
}

// observe adds the panel's terms to some choices, given each atom's tally there.
func (p *panel) observe(choices *flips.Choices, of []int32, weightOf func(*atom) float64) {
	if p.pred.HasBlocks() {
		for _, b := range p.blocks {
			if weight := weightOf(&p.atoms[b.from]); weight > 0 {
				choices.Observe(of[b.from:b.to], b.observed, weight)
			}
		}
		return
	}
	seen := make([][2]float64, choices.Tallies.Len())
	for i := range p.atoms {
		a := &p.atoms[i]
		seen[of[i]][network.TruthOf(a.isTrue)] += weightOf(a)
	}
	for id, times := range seen {
		for truth, weight := range times {
			if weight > 0 {
				choices.Observe([]int32{sparse.Empty, int32(id)}, truth, weight)
			}
		}
	}
}

// retally returns the tallying after some weights are dropped and one, the highest,
// is added with the counts of a part, which may be nil.
func (p *panel) retally(old *tallying, dropped []weightID, added weightID, counts *part) *tallying {
	tallies := sparse.NewSet()
	var scratch sparse.Vector
	derive := func(id int32, count float64) int32 {
		scratch.Reset()
		tally := old.choices.Tallies.Row(id)
		for k, weight := range tally.Index {
			if !slices.Contains(dropped, weightID(weight)) {
				scratch.Append(weight, tally.Value[k])
			}
		}
		if count != 0 {
			scratch.Append(int32(added), count)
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
	return p.tallying(tallies, of)
}
