package weights

import (
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
)

// design gives the log-weight of each tally as a linear function of the variables.
type design struct {
	tallies *sparse.Set
	offsets []float64
	panels  *panels
	// others lists the tallies outside the panels, and shards cuts that list.
	others []int32
	shards shards
}

func newDesign(tallies *sparse.Set, offsets []float64, variables int) *design {
	d := &design{tallies: tallies, offsets: offsets}
	d.panels, d.others = findPanels(tallies, variables)
	d.shards = shard(len(d.others), func(i int) int { return 1 + tallies.Row(d.others[i]).Len() })
	return d
}

// shards cuts a range of items into parts of like cost. The cuts depend on the
// items alone, so sums come out the same on any number of cores.
type shards []int

const (
	maxShards = 8
	// minShardCost is the work for which starting a goroutine pays.
	minShardCost = 20_000
)

func shard(items int, cost func(item int) int) shards {
	total := 0
	for item := range items {
		total += cost(item)
	}
	each := max(minShardCost, total/maxShards+1)
	cuts, load := shards{0}, 0
	for item := range items {
		load += cost(item)
		if load >= each || item+1 == items {
			cuts, load = append(cuts, item+1), 0
		}
	}
	return cuts
}

func (s shards) count() int { return max(0, len(s)-1) }

func (s shards) each(run func(shard, from, to int)) {
	parallel.Each(s.count(), func(_, i int) { run(i, s[i], s[i+1]) })
}

// sum lets each shard add to a vector of its own, and adds those to dst in order.
func (s shards) sum(dst []float64, run func(shard, from, to int, into []float64)) {
	parts := make([]*[]float64, s.count())
	s.each(func(shard, from, to int) {
		if shard == 0 {
			run(shard, from, to, dst)
			return
		}
		parts[shard] = borrow(len(dst))
		clear(*parts[shard])
		run(shard, from, to, *parts[shard])
	})
	for shard := 1; shard < len(parts); shard++ {
		floats.Add(dst, *parts[shard])
		spare.Put(parts[shard])
	}
}

// spare holds the vectors of earlier sums, which the next evaluation needs again.
var spare = sync.Pool{New: func() any { return new([]float64) }}

// borrow returns a spare vector with any contents.
func borrow(size int) *[]float64 {
	vector := spare.Get().(*[]float64)
	*vector = slices.Grow((*vector)[:0], size)[:size]
	return vector
}

// times returns each tally's product with a direction.
func (d *design) times(direction []float64) []float64 {
	return d.timesTo(make([]float64, d.tallies.Len()), direction)
}

func (d *design) timesTo(products, direction []float64) []float64 {
	d.panels.times(products, direction)
	d.shards.each(func(_, from, to int) {
		for _, id := range d.others[from:to] {
			products[id] = d.tallies.Row(id).Dot(direction)
		}
	})
	return products
}

// at returns each tally's log-weight.
func (d *design) at(x []float64) []float64 {
	logWeights := d.times(x)
	floats.Add(logWeights, d.offsets)
	return logWeights
}

// combine adds each tally times its coefficient.
func (d *design) combine(dst, coefficients []float64) {
	d.panels.combine(dst, coefficients, &d.panels.byGroup)
	d.shards.sum(dst, func(_, from, to int, into []float64) {
		for _, id := range d.others[from:to] {
			if coefficients[id] != 0 {
				d.tallies.Row(id).AddTo(into, coefficients[id])
			}
		}
	})
}

// combineSquares adds the squares of each tally's counts times its coefficient.
func (d *design) combineSquares(dst, coefficients []float64) {
	d.panels.combine(dst, coefficients, &d.panels.squares)
	for _, id := range d.others {
		addSquares(dst, d.tallies.Row(id), coefficients[id])
	}
}

func addSquares(dst []float64, v sparse.Vector, scale float64) {
	for k, i := range v.Index {
		dst[i] += scale * v.Value[k] * v.Value[k]
	}
}

// band is every so many rows of the upper triangle of a square matrix.
type band struct {
	matrix           []float64
	size, first, gap int
}

// eachBand lets each core add to rows of its own. A cell's sum then has the same
// order on any number of cores, and no matrix is copied.
func eachBand(matrix []float64, size int, fill func(b band)) {
	const minRows = 16
	bands := parallel.Workers(size / minRows)
	parallel.Each(bands, func(_, first int) { fill(band{matrix, size, first, bands}) })
}

// addOuter adds scale times v v'. The entries of v are in order.
func (b band) addOuter(v sparse.Vector, scale float64) {
	for k, i := range v.Index {
		if int(i)%b.gap == b.first {
			sparse.Vector{Index: v.Index[k:], Value: v.Value[k:]}.AddTo(b.matrix[int(i)*b.size:][:b.size], scale*v.Value[k])
		}
	}
}
