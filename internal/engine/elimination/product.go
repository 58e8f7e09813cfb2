package elimination

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/parallel"
)

// blockRows is the length from which a block amortises its loops, yet stays in cache.
const blockRows = 512

// product multiplies factors over a variable and its neighbours, one block of rows
// at a time, so that the whole table never exists. A row is an assignment of the
// neighbours. Only factors that vary both within and between blocks are read for
// every cell.
type product struct {
	sizes []int32
	Step
	// inner is the number of the last neighbours, which vary within a block.
	inner, rows, blocks int
	// base holds, for each value and row, the factors that are alike in all blocks.
	base            []float64
	constant, mixed []view
	// hasWeights says that all factors have, and then so has the result.
	hasWeights bool
}

// view maps a block, a value and a row to the cell outer[block] + value*stride + inner[row].
type view struct {
	table        []float64
	outer, inner []int32
	stride       int
	// isDirect says that inner[row] is row, so that a block is read as it lies.
	isDirect bool
}

func (w *view) start(block, value int) int { return int(w.outer[block]) + value*w.stride }

func (w *view) from(block, value int) []float64 { return w.table[w.start(block, value):] }

func newProduct(sizes []int32, step Step, factors []*factor) *product {
	p := &product{sizes: sizes, Step: step, rows: 1, blocks: 1}
	for _, v := range slices.Backward(step.Neighbours) {
		if p.rows < blockRows {
			p.rows *= int(sizes[v])
			p.inner++
		} else {
			p.blocks *= int(sizes[v])
		}
	}
	p.base = make([]float64, p.values()*p.rows)
	if len(factors) > 0 && factors[0].hasWeights {
		p.hasWeights = true
		floats.AddConst(1, p.base)
	}
	for _, f := range p.grouped(factors) {
		w := p.view(f)
		switch {
		case w.outer[len(w.outer)-1] == 0:
			for value := range p.values() {
				p.multiply(p.base[value*p.rows:][:p.rows], &w, 0, value)
			}
		case w.inner[len(w.inner)-1] == 0:
			p.constant = append(p.constant, w)
		default:
			p.mixed = append(p.mixed, w)
		}
	}
	return p
}

// groupBlocks is the size of a table that several factors are multiplied into: one that stays in cache.
const groupBlocks = 64

// grouped multiplies together the factors that vary with the same few outer variables. A
// dense bucket has hundreds, which would each be read for every cell.
func (p *product) grouped(factors []*factor) (result []*factor) {
	const leastGain = 4
	if p.blocks < leastGain*groupBlocks {
		return factors
	}
	outer, inner := p.Neighbours[:len(p.Neighbours)-p.inner], p.Neighbours[len(p.Neighbours)-p.inner:]
	graph := Graph{sizes: p.sizes}
	for len(factors) > 0 {
		var group, rest []*factor
		var varying []int32
		for _, f := range factors {
			wider := slices.DeleteFunc(slices.Clone(outer), func(v int32) bool { return !slices.Contains(varying, v) && !slices.Contains(f.scope, v) })
			if graph.Cells(wider) <= groupBlocks {
				group, varying = append(group, f), wider
			} else {
				rest = append(rest, f)
			}
		}
		// One or two cost little as they are, and may be alike in all rows.
		if len(group) <= 2 {
			return slices.Concat(result, group, rest)
		}
		result = append(result, newProduct(p.sizes, Step{p.Variable, slices.Concat(varying, inner)}, group).whole())
		factors = rest
	}
	return result
}

// whole returns the product as one table.
func (p *product) whole() *factor {
	f := &factor{scope: append([]int32{p.Variable}, p.Neighbours...), table: make([]float64, p.values()*p.blocks*p.rows), hasWeights: p.hasWeights}
	for i := range p.values() * p.blocks {
		p.fill(f.table[i*p.rows:][:p.rows], i%p.blocks, i/p.blocks)
	}
	return f
}

func (p *product) values() int { return int(p.sizes[p.Variable]) }

func (p *product) view(f *factor) view {
	axes := make([]axis, len(p.Neighbours))
	for i, v := range p.Neighbours {
		axes[i] = axisOf(p.sizes, f.scope, v)
	}
	split := len(axes) - p.inner
	w := view{table: f.table, outer: offsets(axes[:split]), inner: offsets(axes[split:]), stride: int(axisOf(p.sizes, f.scope, p.Variable).stride)}
	w.isDirect = len(f.scope) >= p.inner && slices.Equal(f.scope[len(f.scope)-p.inner:], p.Neighbours[split:])
	return w
}

func gather(cells, source []float64, places []int32) {
	cells = cells[:len(places)]
	for row, at := range places {
		cells[row] += source[at]
	}
}

func (p *product) multiply(cells []float64, w *view, block, value int) {
	source := w.from(block, value)
	switch {
	case w.isDirect && p.hasWeights:
		floats.Mul(cells, source[:len(cells)])
	case w.isDirect:
		floats.Add(cells, source[:len(cells)])
	case p.hasWeights:
		for row, at := range w.inner[:len(cells)] {
			cells[row] *= source[at]
		}
	default:
		gather(cells, source, w.inner)
	}
}

// fill writes a block's cells for one value.
func (p *product) fill(cells []float64, block, value int) {
	base := p.base[value*p.rows:][:len(cells)]
	if p.hasWeights {
		scale := 1.0
		for i := range p.constant {
			scale *= p.constant[i].from(block, value)[0]
		}
		floats.ScaleTo(cells, scale, base)
	} else {
		shift := 0.0
		for i := range p.constant {
			shift += p.constant[i].from(block, value)[0]
		}
		copy(cells, base)
		floats.AddConst(shift, cells)
	}
	for i := range p.mixed {
		p.multiply(cells, &p.mixed[i], block, value)
	}
}

// blocksPerJob is enough work to be worth another core.
const blocksPerJob = 128

// eliminate returns the message that is left when merge has taken the variable out.
func (p *product) eliminate(merge func(into, cells []float64)) []float64 {
	message := make([]float64, p.blocks*p.rows)
	parallel.Each((p.blocks+blocksPerJob-1)/blocksPerJob, func(_, job int) {
		cells := make([]float64, p.rows)
		for block := job * blocksPerJob; block < min(p.blocks, (job+1)*blocksPerJob); block++ {
			into := message[block*p.rows:][:p.rows]
			p.fill(into, block, 0)
			for value := 1; value < p.values(); value++ {
				p.fill(cells, block, value)
				merge(into, cells)
			}
		}
	})
	return message
}

// distribute shares the probability of each row among the values. It adds the cells'
// probabilities to the tables of some factors, and returns the variable's marginal.
func (p *product) distribute(belief []float64, targets []*factor) []float64 {
	views := make([]view, len(targets))
	for i, f := range targets {
		views[i] = p.view(f)
	}
	marginal := make([]float64, p.values())
	table := make([]float64, p.values()*p.rows)
	peaks, totals := make([]float64, p.rows), make([]float64, p.rows)
	for block := range p.blocks {
		for value := range marginal {
			p.fill(table[value*p.rows:][:p.rows], block, value)
		}
		switch belief := belief[block*p.rows:]; {
		case p.hasWeights:
			shareOut(table, totals, belief)
		case len(marginal) == 2:
			splitInTwo(table[:p.rows], table[p.rows:], peaks, belief)
		default:
			split(table, peaks, totals, belief)
		}
		for value := range marginal {
			cells := table[value*p.rows:][:p.rows]
			marginal[value] += floats.Sum(cells)
			for i := range views {
				target := views[i].from(block, value)
				if views[i].isDirect {
					floats.Add(target[:len(cells)], cells)
					continue
				}
				for row, at := range views[i].inner[:len(cells)] {
					target[at] += cells[row]
				}
			}
		}
	}
	return marginal
}

// onto takes out all but some variables, as mergeByPower does.
func (p *product) onto(scope []int32, cells int, power float64) *factor {
	f := &factor{scope: scope, table: slices.Repeat([]float64{math.Inf(-1)}, cells)}
	w, logs := p.view(f), make([]float64, p.rows)
	eachBlock := func(visit func(start int)) {
		for block := range p.blocks {
			for value := range p.values() {
				p.fill(logs, block, value)
				visit(w.start(block, value))
			}
		}
	}
	eachBlock(func(start int) {
		peaks := f.table[start:]
		for row, at := range w.inner {
			peaks[at] = max(peaks[at], logs[row])
		}
	})
	if math.IsInf(power, 1) {
		return f
	}
	totals := make([]float64, cells)
	eachBlock(func(start int) {
		peaks, sums := f.table[start:], totals[start:]
		for row, at := range w.inner {
			logs[row] = power * (logs[row] - peaks[at])
		}
		Exponentiate(logs)
		for row, at := range w.inner {
			sums[at] += logs[row]
		}
	})
	for cell, total := range totals {
		f.table[cell] += math.Log(total) / power
	}
	return f
}
