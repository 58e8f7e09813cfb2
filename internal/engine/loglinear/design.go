package loglinear

import (
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
)

// Design gives the log-weight of each tally as a linear function of the variables.
type Design struct {
	Tallies *sparse.Set
	offsets []float64
	panels  *panels
	// others lists the tallies outside the panels, and shards cuts that list.
	others []int32
	shards Shards
}

func newDesign(tallies *sparse.Set, offsets []float64, variables int) *Design {
	d := &Design{Tallies: tallies, offsets: offsets}
	d.panels, d.others = findPanels(tallies, variables)
	d.shards = NewShards(len(d.others), func(i int) int { return 1 + tallies.Row(d.others[i]).Len() })
	return d
}

// Shards cuts a range of items into parts of like cost. The cuts depend on the
// items alone, so sums come out the same on any number of cores.
type Shards []int

const (
	// MaxShards bounds the vectors that a sum needs.
	MaxShards = 8
	// minShardCost is the work for which starting a goroutine pays.
	minShardCost = 20_000
)

// NewShards cuts the items from 0.
func NewShards(items int, cost func(item int) int) Shards {
	total := 0
	for item := range items {
		total += cost(item)
	}
	each := max(minShardCost, total/MaxShards+1)
	cuts, load := Shards{0}, 0
	for item := range items {
		load += cost(item)
		if load >= each || item+1 == items {
			cuts, load = append(cuts, item+1), 0
		}
	}
	return cuts
}

func (s Shards) count() int { return max(0, len(s)-1) }

func (s Shards) each(run func(shard, from, to int)) {
	parallel.Each(s.count(), func(_, i int) { run(i, s[i], s[i+1]) })
}

// Sum lets each shard add to a vector of its own, and adds those to dst in order.
func (s Shards) Sum(dst []float64, run func(shard, from, to int, into []float64)) {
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

// Times returns each tally's product with a direction.
func (d *Design) Times(direction []float64) []float64 {
	return d.timesTo(make([]float64, d.Tallies.Len()), direction)
}

func (d *Design) timesTo(products, direction []float64) []float64 {
	d.panels.times(products, direction)
	d.shards.each(func(_, from, to int) {
		for _, id := range d.others[from:to] {
			products[id] = d.Tallies.Row(id).Dot(direction)
		}
	})
	return products
}

// At returns each tally's log-weight.
func (d *Design) At(x []float64) []float64 {
	logWeights := d.Times(x)
	floats.Add(logWeights, d.offsets)
	return logWeights
}

// Combine adds each tally times its coefficient.
func (d *Design) Combine(dst, coefficients []float64) {
	d.panels.combine(dst, coefficients, &d.panels.byGroup)
	d.shards.Sum(dst, func(_, from, to int, into []float64) {
		for _, id := range d.others[from:to] {
			if coefficients[id] != 0 {
				d.Tallies.Row(id).AddTo(into, coefficients[id])
			}
		}
	})
}

// CombineSquares adds the squares of each tally's counts times its coefficient.
func (d *Design) CombineSquares(dst, coefficients []float64) {
	d.panels.combine(dst, coefficients, &d.panels.squares)
	for _, id := range d.others {
		AddSquares(dst, d.Tallies.Row(id), coefficients[id])
	}
}

// AddSquares adds scale times the square of each entry.
func AddSquares(dst []float64, v sparse.Vector, scale float64) {
	for k, i := range v.Index {
		dst[i] += scale * v.Value[k] * v.Value[k]
	}
}

// Band is every so many rows of the upper triangle of a square matrix.
type Band struct {
	matrix           []float64
	size, first, gap int
}

// WholeBand returns all rows.
func WholeBand(matrix []float64, size int) Band { return Band{matrix, size, 0, 1} }

// EachBand lets each core add to rows of its own. A cell's sum then has the same
// order on any number of cores, and no matrix is copied.
func EachBand(matrix []float64, size int, fill func(b Band)) {
	const minRows = 16
	bands := parallel.Workers(size / minRows)
	parallel.Each(bands, func(_, first int) { fill(Band{matrix, size, first, bands}) })
}

// AddOuter adds scale times v v'. The entries of v are in order.
func (b Band) AddOuter(v sparse.Vector, scale float64) {
	for k, i := range v.Index {
		if int(i)%b.gap == b.first {
			sparse.Vector{Index: v.Index[k:], Value: v.Value[k:]}.AddTo(b.matrix[int(i)*b.size:][:b.size], scale*v.Value[k])
		}
	}
}
