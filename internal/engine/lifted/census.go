package lifted

import (
	"math"
	"slices"
)

// census is a sum over the ways to give each constant a kind. The weight of one way depends
// only on how many of each population have each kind.
type census struct {
	kinds       []traits
	populations []population
	// pairs holds the log-weight of two constants, by their kinds.
	pairs         [][]float64
	needs         []need
	logFactorials []float64
	// origin is the counts of the kinds in a heavy way, or nil until the first sum. Weights
	// of pairs are taken relative to it, since there may be a trillion pairs.
	origin []float64
	// isIntegrated says that the last sum was too much for a quick search.
	isIntegrated bool
}

type traits struct {
	// of is the ID of its type.
	of int
	// isNegative says that each constant of the kind changes the sign of the weight.
	isNegative bool
	// isVariant says that an earlier kind, first, differs only in which quantifiers hold.
	isVariant bool
	first     int
}

// population is some constants with the same choice of kinds.
type population struct {
	size  int
	cells []cell
}

type cell struct {
	kind      int
	logWeight float64
}

func (p *population) find(kind int) int {
	return slices.IndexFunc(p.cells, func(c cell) bool { return c.kind == kind })
}

func (p *population) add(kind int, logWeight float64) {
	if at := p.find(kind); at >= 0 {
		p.cells[at].logWeight = logAdd(p.cells[at].logWeight, logWeight)
	} else {
		p.cells = append(p.cells, cell{kind, logWeight})
	}
}

// ways returns the number of ways to divide the population among its cells.
func (p *population) ways() float64 {
	ways := 1.0
	for i := 1; i < len(p.cells); i++ {
		ways *= float64(p.size+i) / float64(i)
	}
	return ways
}

// need says that each constant of a kind must have a witness among the others. It has none
// with probability exp(-r), where r is the sum of their rates, by kind.
type need struct {
	kind  int
	rates []float64
}

// maxRate stands for a certain witness: its exponential is 0.
const maxRate = 1000

// sums holds sums over the ways, each weighted by its weight over exp(logBase + logScale).
type sums struct {
	// logBase is the log-weight of the pairs at the origin.
	logBase, logScale float64
	// absolute is the total without signs, and magnitude bounds the numbers whose sum is a
	// log-weight, and so its rounding.
	total, absolute, magnitude float64
	// members counts constants by population and cell, and pairs ordered pairs by kind.
	members, pairs [][]float64
	// odds sums, for each need, the odds against a witness if there were no such need.
	// oddsByPartner sums them over ordered pairs, by the kind of the second.
	odds          []float64
	oddsByPartner [][]float64
}

func square(size int) [][]float64 { return rectangle(size, size) }

func rectangle(rows, columns int) [][]float64 {
	all := make([][]float64, rows)
	for i := range all {
		all[i] = make([]float64, columns)
	}
	return all
}

// fewCounts is the most free counts whose heavy ways are fewer than a table's entries cost.
const fewCounts = 2

func (c *census) newSums() *sums {
	s := &sums{pairs: square(len(c.kinds)), odds: make([]float64, len(c.needs)), oddsByPartner: rectangle(len(c.needs), len(c.kinds))}
	for _, p := range c.populations {
		s.members = append(s.members, make([]float64, len(p.cells)))
	}
	return s
}

func (c *census) hasNegativeKinds() bool {
	return slices.ContainsFunc(c.kinds, func(t traits) bool { return t.isNegative })
}

// quickSearch is some milliseconds, which is about what an integral takes.
const quickSearch = 1 << 18

// sum returns nil if no way is possible or the budget is spent. A search is best where few ways
// count, and applies to every census, so it comes both first and last.
func (c *census) sum(b *budget) *sums {
	if !c.isIntegrated {
		if result, isDone := b.within(quickSearch, c.search); isDone {
			return result
		}
	}
	if result, _ := b.within(b.left/2, c.integrate); result != nil {
		c.isIntegrated = true
		return result
	}
	return c.search(b)
}

// search searches the largest of the populations with the same kinds. The others are first
// folded into one table of how many constants have each kind, unless there are so few counts
// to choose that searching them all is quicker.
func (c *census) search(b *budget) *sums {
	if v := c.mergeVariants(); v != nil {
		return v.search(b)
	}
	result := c.newSums()
	counts := 0
	for _, p := range c.populations {
		counts += len(p.cells) - 1
	}
	var searched, folded []int
	for i, p := range c.populations {
		rival := slices.IndexFunc(searched, func(j int) bool {
			return counts > fewCounts && slices.EqualFunc(p.cells, c.populations[j].cells, func(a, b cell) bool { return a.kind == b.kind })
		})
		switch {
		case len(p.cells) == 1 || rival >= 0 && p.size <= c.populations[searched[rival]].size:
			folded = append(folded, i)
		case rival >= 0:
			folded = append(folded, searched[rival])
			searched[rival] = i
		default:
			searched = append(searched, i)
		}
	}
	b.spend(float64(len(c.populations) + len(c.kinds)*len(c.kinds)))
	t := c.fold(b, folded)
	if t == nil {
		return nil
	}
	s := newSearch(c, b, t, searched, result)
	if !s.run() {
		return nil
	}
	t.unfold(s.ofEntry, result.members)
	return result
}

// sumsOfPair returns the sums over the ways in which one given constant of each of two
// populations is in a given cell, and the odds of their needs. The census has the sums all.
func (c *census) sumsOfPair(b *budget, all *sums, populations [2]int32, cells [2]cell) (given *sums, odds func(need, side int) float64) {
	isElsewhere := false
	for i, p := range c.populations {
		for side, own := range cells {
			isElsewhere = isElsewhere || i != int(populations[side]) && p.find(own.kind) >= 0
		}
	}
	if !isElsewhere {
		// The pairs of these kinds are all between these populations.
		first, second := c.populations[populations[0]].size, c.populations[populations[1]].size
		if populations[0] == populations[1] {
			second--
		}
		given = &sums{logBase: all.logBase, logScale: all.logScale - math.Log(float64(first)*float64(second)), total: all.pairs[cells[0].kind][cells[1].kind]}
		return given, func(need, side int) float64 { return all.oddsByPartner[need][cells[1-side].kind] }
	}
	fixed := *c
	fixed.populations = slices.Clone(c.populations)
	for side, own := range cells {
		fixed.populations[populations[side]].size--
		fixed.populations = append(fixed.populations, population{1, []cell{own}})
	}
	given = fixed.sum(b)
	return given, func(need, _ int) float64 { return given.odds[need] }
}
