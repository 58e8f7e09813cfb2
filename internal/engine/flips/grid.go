package flips

import (
	"slices"

	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
)

// A predicate with several arguments may have too many atoms to visit. They form a grid:
// one argument runs across, and the others down.
//
// All atoms start with no flip counts. The links that cover the most cells are added
// first, to whole rectangles of lines and columns that those links cannot tell apart.
// Smaller links then refine the rectangles that they touch. Terms that have no links, and
// the true atoms, come last, cell by cell. A rectangle costs one step whatever its size.
type grid struct {
	*counting
	linkage
	axes           [2]*axis
	lines, columns tree
	// lineEntries lists entries by node, columnEnds ends by link, and columnEntries entries by end.
	lineEntries, columnEntries network.Lists[int32, entry]
	columnEnds                 network.Lists[int32, int32]
	unlinked                   *agenda
	trueAtoms                  *join.Plan
	// steps walks the tree of the lines, parents first. Each is a node or, as ^position, a line.
	steps []int32
}

func (c *counting) gridChoices() (*Choices, error) {
	g := &grid{counting: c}
	if err := g.chooseAxes(); err != nil {
		return nil, err
	}
	var unlinked []flipTerm
	for i := range c.terms {
		f := c.factorise(&c.terms[i], g.axes)
		if f == nil {
			unlinked = append(unlinked, c.terms[i])
		} else if err := g.add(c, f, g.axes); err != nil {
			return nil, c.blame(f.term, err)
		}
	}
	var err error
	g.unlinked, err = c.newAgenda(unlinked, g.axes[lineSide], g.axes[lineSide].len())
	if err != nil {
		return nil, err
	}
	g.trueAtoms = join.Compile(c.Context, c.truth.Query, g.axes[lineSide].vars(), 0)
	g.arrange()
	jobs, err := g.cutJobs()
	if err != nil {
		return nil, err
	}
	return g.countOrSample(jobs)
}

// chooseAxes lets the argument run across that leaves the fewest lines.
func (g *grid) chooseAxes() error {
	if len(g.sizes) == 2 {
		across := join.Arg(slices.Index(g.sizes, slices.Max(g.sizes)))
		g.axes = [2]*axis{g.axisOf(1 - across), g.axisOf(across)}
		return nil
	}
	head := join.First(len(g.sizes))
	var best axisDraft
	for across := range head.All() {
		draft := g.draftAxis(slices.Collect((head &^ join.SetOf(across)).All()))
		if across == 0 || draft.len() < best.len() {
			best = draft
		}
	}
	if err := best.check(g.pred.Name); err != nil {
		return err
	}
	g.axes = [2]*axis{best.finish(), g.axisOf((head &^ join.SetOf(best.args...)).Lowest())}
	return nil
}

// arrange builds the trees and the lists that the walk reads.
func (g *grid) arrange() {
	trees := g.trees(g.axes)
	g.lines, g.columns = trees[lineSide], trees[columnSide]
	g.lineEntries = sortEntries(len(g.lines.parents), g.lines.entries, func(e entry) int32 { return e.position })
	g.columnEnds = network.NewLists(len(g.links), func(add func(key, item int32)) {
		for i, e := range g.ends[columnSide] {
			add(e.link, int32(i))
		}
	})
	g.columnEntries = sortEntries(len(g.ends[columnSide]), g.columns.entries, func(e entry) int32 { return e.end })
	g.lines.entries, g.columns.entries = g.lineEntries.All(), g.columnEntries.All()
	children := network.NewLists(len(g.lines.parents), func(add func(key, item int32)) {
		for position, leaf := range g.lines.leaves {
			add(leaf, ^int32(position))
		}
		for node := 1; node < len(g.lines.parents); node++ {
			add(g.lines.parents[node], int32(node))
		}
	})
	var walk func(node int32)
	walk = func(node int32) {
		for _, child := range children.Of(node) {
			g.steps = append(g.steps, child)
			if child >= 0 {
				walk(child)
			}
		}
	}
	walk(0)
}

// sortEntries puts the entries of each key together, since the walk reads them again and again.
func sortEntries(keys int, entries []entry, keyOf func(entry) int32) network.Lists[int32, entry] {
	return network.NewLists(keys, func(add func(key int32, e entry)) {
		for _, e := range entries {
			add(keyOf(e), e)
		}
	})
}

// Each job builds its own tallies, so jobs are few and large. Tests make them small.
const maxGridJobs = 16

var minGridJobWork = float64(1 << 19)

// cutJobs cuts the steps into runs of like work, or refuses them.
func (g *grid) cutJobs() ([][]int32, error) {
	linkWork := make([]float64, len(g.links))
	for _, e := range g.columns.entries {
		linkWork[g.ends[columnSide][e.end].link]++
	}
	nodeWork, termWork := make([]float64, len(g.lines.parents)), map[*flipTerm]float64{}
	lineWork := 1 + g.unlinked.work + g.trueAtoms.Work
	total := lineWork * float64(len(g.lines.leaves))
	var heaviest *flipTerm
	for _, e := range g.lines.entries {
		number := g.ends[lineSide][e.end].link
		term, work := g.links[number].term, linkWork[number]
		nodeWork[e.position] += work
		termWork[term] += work
		total += work
		if termWork[term] > termWork[heaviest] {
			heaviest = term
		}
	}
	if err := bind.CheckWork(total); err != nil {
		return nil, g.blame(heaviest, err)
	}
	var jobs [][]int32
	from, load := 0, 0.0
	for i, step := range g.steps {
		if step < 0 {
			load += lineWork
		} else {
			load += nodeWork[step]
		}
		if load >= max(minGridJobWork, total/maxGridJobs) || i+1 == len(g.steps) {
			jobs = append(jobs, g.steps[from:i+1])
			from, load = i+1, 0
		}
	}
	return jobs, nil
}

func (g *grid) count(jobs [][]int32) (*Choices, error) {
	all := newHistogram()
	all.atoms[sparse.Empty][network.False] = g.lines.sizes[0].times(g.columns.sizes[0])
	err := parallel.InOrder(g.Context, len(jobs), func(_, job int) (*histogram, error) { return g.walk(jobs[job]) },
		func(job int, part *histogram) error {
			all.merge(part)
			g.step(job+1, len(jobs))
			return g.check(all)
		})
	if err != nil {
		return nil, err
	}
	return all.choices(), nil
}

func (g *grid) check(h *histogram) error {
	if h.tallies.Len() > g.exactLimit() {
		return errTooManyTallies
	}
	return g.checkTallies(h.tallies)
}

// walker holds the tallies of the columns along one path of the lines' tree.
type walker struct {
	*grid
	*histogram
	// The ledger's cells are the nodes of the columns, and then the single columns.
	ledger
	// tallyOf is -1 for a node of the columns that the path leaves with its parent's tally.
	tallyOf []int32
	path    []visit
	// given lists the nodes that have a tally, in the order of the path.
	given   []int32
	binding []int32
}

type visit struct {
	node       int32
	firstGiven int
}

// walk counts how some consecutive steps change the histogram.
func (g *grid) walk(steps []int32) (*histogram, error) {
	nodes := len(g.columns.parents)
	w := &walker{
		grid: g, histogram: newHistogram(), ledger: newLedger(nodes + len(g.columns.leaves)),
		tallyOf: slices.Repeat([]int32{-1}, nodes), path: []visit{{}}, binding: make([]int32, join.MaxVars),
	}
	w.tallyOf[0] = sparse.Empty
	w.descendTo(g.parentOf(steps[0]))
	var growth memory.Growth
	for _, step := range steps {
		w.ascendTo(g.parentOf(step))
		if step < 0 {
			w.countLine(^step)
		} else {
			w.enter(step, g.lines.sizes[step])
		}
		if err := g.Context.Err(); err != nil {
			return nil, err
		}
		if !growth.IsDue(w.tallies.Entries()) {
			continue
		}
		if err := g.check(w.histogram); err != nil {
			return nil, err
		}
	}
	return w.histogram, nil
}

func (g *grid) parentOf(step int32) int32 {
	if step < 0 {
		return g.lines.leaves[^step]
	}
	return g.lines.parents[step]
}

// descendTo enters the nodes that an earlier job has counted.
func (w *walker) descendTo(node int32) {
	if node > 0 {
		w.descendTo(w.lines.parents[node])
		w.enter(node, cardinal{})
	}
}

func (w *walker) ascendTo(node int32) {
	for last := len(w.path) - 1; w.path[last].node != node; last-- {
		for _, given := range w.given[w.path[last].firstGiven:] {
			w.tallyOf[given] = -1
		}
		w.given, w.path = w.given[:w.path[last].firstGiven], w.path[:last]
	}
}

// tally returns the present tally of a node of the columns.
func (w *walker) tally(node int32) int32 {
	for w.tallyOf[node] < 0 {
		node = w.columns.parents[node]
	}
	return w.tallyOf[node]
}

// eachLinkCredit reports what the links of a node of the lines add to the nodes of the columns:
// an amount times the value of each of some entries.
func (g *grid) eachLinkCredit(node int32, binding []int32, visit func(ofColumns []entry, weight int32, amount float64)) {
	for _, e := range g.lineEntries.Of(node) {
		own := g.ends[lineSide][e.end]
		g.bind(binding, lineSide, own)
		for _, other := range g.columnEnds.Of(own.link) {
			g.bind(binding, columnSide, g.ends[columnSide][other])
			if weight, amount := g.links[own.link].term.credit(binding, e.value); amount != 0 {
				visit(g.columnEntries.Of(other), weight, amount)
			}
		}
	}
}

// enter adds the links of a node, for the given number of its lines.
func (w *walker) enter(node int32, lines cardinal) {
	w.path = append(w.path, visit{node, len(w.given)})
	w.eachLinkCredit(node, w.binding, func(ofColumns []entry, weight int32, amount float64) {
		for _, e := range ofColumns {
			w.add(e.position, weight, amount*e.value)
		}
	})
	for _, cell := range w.touched {
		before := w.tally(cell)
		w.tallyOf[cell] = w.plus(before, &w.ledger, cell)
		w.move(lines.times(w.columns.sizes[cell]), before, w.tallyOf[cell], network.False)
	}
	w.given = append(w.given, w.touched...)
	w.reset()
}

// countLine adds the terms without links and the true atoms of one line.
func (w *walker) countLine(line int32) {
	lines, columns, firstCell := w.axes[lineSide], w.axes[columnSide], int32(len(w.columns.parents))
	lines.bind(w.binding, line)
	w.unlinked.eachCredit(line, w.binding, func(weight int32, amount float64) {
		if column := columns.find(w.binding); column >= 0 {
			w.add(firstCell+column, weight, amount)
		}
	})
	count := func(column int32, truth network.Truth) {
		cell, before := firstCell+column, w.tally(w.columns.leaves[column])
		after := before
		if w.last[cell] != 0 {
			after = w.plus(before, &w.ledger, cell)
			w.last[cell] = 0
		}
		w.move(lines.count(line).times(columns.count(column)), before, after, truth)
	}
	w.trueAtoms.Each(w.binding, func(float64) bool {
		if column := columns.find(w.binding); column >= 0 {
			count(column, network.True)
		}
		return true
	})
	for _, cell := range w.touched {
		if w.last[cell] != 0 {
			count(cell-firstCell, network.False)
		}
	}
	w.reset()
}
