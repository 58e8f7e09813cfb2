package elimination

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/random"
)

// Guide draws weighted assignments of a graph that is too wide to eliminate, by sequential
// Monte Carlo. Particles take their values from the last turn to the first, as exact samples
// do, but by the messages of mini-buckets (Liu, Fisher and Ihler 2015). A particle's weight
// makes up for each split bucket, and particles are drawn again when their weights grow
// uneven. No particle depends on a start, so there is no mode to be stuck in.
type Guide struct {
	bounds *miniBuckets
	steps  []Step
	// weighted lists the turns with a split bucket at or below them, and plain the others,
	// at which draws are exact. Both go from the last turn.
	weighted, plain []int
	// starts places each variable's values among the marginals.
	starts []int
	// Cells is the total size of the mini-buckets' tables, which the time to make them follows.
	Cells float64
	// Work is that of one particle, in units of a nanosecond or two.
	Work float64
}

// thinning is how many particles there are for each that goes on to the plain turns. Weights
// have usually made more than that many alike.
const thinning = 4

// NewGuide takes the factors' logarithms, one table after another. It splits buckets into
// parts of up to maxCells cells, and returns nil if their messages would hold more than
// maxStored numbers, or ctx ends.
func NewGuide(ctx context.Context, g *Graph, order *Order, tables []float64, maxCells, maxStored float64) *Guide {
	m := newMiniBuckets(ctx, g, order, g.factors(tables), bySum, maxCells, maxStored)
	if m == nil {
		return nil
	}
	guide := &Guide{bounds: m, steps: order.Steps, starts: []int{0}, Cells: m.cells}
	for v, size := range g.sizes {
		guide.starts = append(guide.starts, guide.starts[v]+int(size))
	}
	isWeighted := make([]bool, len(order.Steps)+1)
	for turn, step := range order.Steps {
		if isWeighted[turn] || len(m.sent[turn]) > 1 {
			isWeighted[firstTurn(m.turns, step.Neighbours)] = true
			guide.weighted = append(guide.weighted, turn)
			guide.Work += guide.workOf(turn)
		} else {
			guide.plain = append(guide.plain, turn)
			guide.Work += guide.workOf(turn) / thinning
		}
	}
	slices.Reverse(guide.weighted)
	slices.Reverse(guide.plain)
	return guide
}

func (g *Guide) workOf(turn int) float64 {
	const valueWork = 6
	values := int(g.bounds.graph.sizes[g.steps[turn].Variable])
	work := valueWork * (1 + values)
	for _, f := range slices.Concat(g.bounds.own[turn], g.bounds.received[turn]) {
		work += len(f.scope)/2 + values
	}
	return float64(work)
}

// Population is the result of one run, with its working memory. The zero value is ready to use.
type Population struct {
	// LogSum is the logarithm of an unbiased estimate of the total weight. Results of
	// several runs are averaged with those estimates as their weights.
	LogSum float64

	*Guide
	size      int
	marginals []float64
	// columns holds, for each variable, its value in each particle.
	columns          [][]int32
	cells, ancestors []int32
	// logWeights holds each particle's, and weights their shares of the total.
	logWeights, weights []float64
	// table holds the particles' numbers for one value after another.
	table, peaks, scales, ones, rests []float64
}

// Run draws some number of particles.
func (p *Population) Run(g *Guide, size int, r *random.Source) {
	p.reset(g, size)
	for done, turn := range g.weighted {
		p.draw(turn, r)
		if len(g.bounds.sent[turn]) == 1 {
			continue
		}
		p.reweigh(turn)
		if p.effectiveSize() < float64(size)/2 {
			p.resample(g.weighted[:done+1], size, r)
		}
		if math.IsInf(p.LogSum, -1) {
			return
		}
	}
	p.effectiveSize()
	for _, turn := range g.weighted {
		v := g.steps[turn].Variable
		for i, value := range p.columns[v] {
			p.Marginal(v)[value] += p.weights[i]
		}
	}
	p.resample(g.weighted, max(1, size/thinning), r)
	for _, turn := range g.plain {
		p.draw(turn, r)
		// The chances of a draw vary less than its result.
		v := g.steps[turn].Variable
		for value := range p.Marginal(v) {
			p.Marginal(v)[value] = floats.Sum(p.table[value*p.size:][:p.size]) / float64(p.size)
		}
	}
}

func (p *Population) reset(g *Guide, size int) {
	p.Guide, p.size, p.LogSum = g, size, g.bounds.bound()
	p.marginals = zeroed(p.marginals, g.starts[len(g.steps)])
	p.logWeights = zeroed(p.logWeights, size)
	p.ones = slices.Repeat([]float64{1}, size)
	if p.columns == nil {
		p.columns = make([][]int32, len(g.steps))
	}
}

// Marginal returns the probability of each value of a variable, unless LogSum is minus infinity.
func (p *Population) Marginal(v int32) []float64 { return p.marginals[p.starts[v]:p.starts[v+1]] }

// Size returns the number of particles that a run ended with, all of equal weight.
func (p *Population) Size() int { return p.size }

// Assignment returns one of those.
func (p *Population) Assignment(particle int) []int32 {
	assignment := make([]int32, len(p.columns))
	for v, column := range p.columns {
		assignment[v] = column[particle]
	}
	return assignment
}

// locate finds each particle's cell of a factor, with one variable at value 0, and returns
// that variable's stride.
func (p *Population) locate(f *factor, open int32) (openStride int) {
	p.cells = zeroed(p.cells, p.size)
	cells, stride := p.cells, int32(1)
	for _, v := range slices.Backward(f.scope) {
		if v == open {
			openStride = int(stride)
		} else {
			for i, value := range p.columns[v][:len(cells)] {
				cells[i] += value * stride
			}
		}
		stride *= p.bounds.graph.sizes[v]
	}
	return openStride
}

// draw gives each particle a value for a turn's variable, and leaves the chances in table.
func (p *Population) draw(turn int, r *random.Source) {
	v := p.steps[turn].Variable
	values := int(p.bounds.graph.sizes[v])
	p.table = zeroed(p.table, values*p.size)
	for _, f := range slices.Concat(p.bounds.own[turn], p.bounds.received[turn]) {
		stride := p.locate(f, v)
		for value := range values {
			gather(p.table[value*p.size:], f.table[value*stride:], p.cells)
		}
	}
	p.peaks, p.scales = resized(p.peaks, p.size), resized(p.scales, p.size)
	split(p.table, p.peaks, p.scales, p.ones)
	p.columns[v] = zeroed(p.columns[v], p.size)
	// A value is the number of running totals that a uniform number passes. Rounding must not
	// let it pass the last that is positive.
	const belowOne = 1 - 1e-12
	column := p.columns[v]
	p.rests = resized(p.rests, p.size)
	for i := range column {
		p.rests[i] = belowOne * r.Uniform()
	}
	for value := range values - 1 {
		for i, chance := range p.table[value*p.size:][:p.size] {
			p.rests[i] -= chance
			column[i] += int32(^math.Float64bits(p.rests[i]) >> 63)
		}
	}
}

// reweigh follows a draw at a split bucket: the whole bucket's sum replaces its parts' messages.
func (p *Population) reweigh(turn int) {
	p.weights = zeroed(p.weights, p.size)
	for _, message := range p.bounds.sent[turn] {
		p.locate(message, p.steps[turn].Variable)
		gather(p.weights, message.table, p.cells)
	}
	for i, foreseen := range p.weights {
		if math.IsInf(p.peaks[i], -1) {
			p.logWeights[i] = math.Inf(-1)
		} else {
			p.logWeights[i] += p.peaks[i] - math.Log(p.scales[i]) - foreseen
		}
	}
}

// effectiveSize moves the mean weight into LogSum, and returns how many equal particles
// would be worth as much.
func (p *Population) effectiveSize() float64 {
	p.weights = append(p.weights[:0], p.logWeights...)
	logMean := Normalise(p.weights) - math.Log(float64(p.size))
	p.LogSum += logMean
	floats.AddConst(-logMean, p.logWeights)
	return 1 / floats.Dot(p.weights, p.weights)
}

// resample picks particles by their weights, at evenly spaced points (Kitagawa 1996).
func (p *Population) resample(drawn []int, size int, r *random.Source) {
	p.ancestors = p.ancestors[:0]
	reached, last := r.Uniform(), int32(0)
	for i, weight := range p.weights {
		if weight > 0 {
			last = int32(i)
		}
		reached += weight * float64(size)
		for len(p.ancestors) < min(size, int(reached)) {
			p.ancestors = append(p.ancestors, last)
		}
	}
	for len(p.ancestors) < size { // after rounding
		p.ancestors = append(p.ancestors, last)
	}
	for _, turn := range drawn {
		column := &p.columns[p.steps[turn].Variable]
		p.cells = resized(p.cells, size)
		for i, ancestor := range p.ancestors {
			p.cells[i] = (*column)[ancestor]
		}
		*column, p.cells = p.cells, *column
	}
	p.size = size
	p.logWeights = zeroed(p.logWeights, size)
}
