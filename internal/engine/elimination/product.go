package elimination

import (
	"math"
	"slices"
	"sync"

	"github.com/athanor/athanor/internal/parallel"
)

// factor is a table of logarithms, in which the last variable changes fastest.
type factor struct {
	scope []int32
	table []float64
}

// factors cuts tables that lie one after another.
func (g *Graph) factors(tables []float64) []factor {
	factors := make([]factor, g.Factors())
	for f := range factors {
		cells := int(g.Cells(g.Scope(f)))
		factors[f] = factor{g.Scope(f), tables[:cells]}
		tables = tables[cells:]
	}
	return factors
}

func (f *factor) at(sizes, assignment []int32) float64 {
	cell := 0
	for _, v := range f.scope {
		cell = cell*int(sizes[v]) + int(assignment[v])
	}
	return f.table[cell]
}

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
}

// view maps a block, a value and a row to the cell outer[block] + value*stride + inner[row].
type view struct {
	table        []float64
	outer, inner []int32
	stride       int
}

func (w *view) from(block, value int) []float64 { return w.table[int(w.outer[block])+value*w.stride:] }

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
	for _, f := range factors {
		w := p.view(f)
		switch {
		case w.outer[len(w.outer)-1] == 0:
			for value := range p.values() {
				gather(p.base[value*p.rows:], w.from(0, value), w.inner)
			}
		case w.inner[len(w.inner)-1] == 0:
			p.constant = append(p.constant, w)
		default:
			p.mixed = append(p.mixed, w)
		}
	}
	return p
}

func (p *product) values() int { return int(p.sizes[p.Variable]) }

func (p *product) view(f *factor) view {
	axes := make([]axis, len(p.Neighbours))
	for i, v := range p.Neighbours {
		axes[i] = axisOf(p.sizes, f.scope, v)
	}
	split := len(axes) - p.inner
	return view{f.table, offsets(axes[:split]), offsets(axes[split:]), int(axisOf(p.sizes, f.scope, p.Variable).stride)}
}

func gather(cells, source []float64, places []int32) {
	cells = cells[:len(places)]
	for row, at := range places {
		cells[row] += source[at]
	}
}

// fill writes a block's logarithms for one value.
func (p *product) fill(cells []float64, block, value int) {
	shift := 0.0
	for i := range p.constant {
		shift += p.constant[i].from(block, value)[0]
	}
	for row, x := range p.base[value*p.rows:][:len(cells)] {
		cells[row] = x + shift
	}
	for i := range p.mixed {
		gather(cells, p.mixed[i].from(block, value), p.mixed[i].inner)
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

func mergeByMax(into, cells []float64) {
	for row, x := range cells[:len(into)] {
		into[row] = max(into[row], x)
	}
}

// log(1+exp(-gap)) is read from Taylor series at close points, several times faster
// than it is computed, to within 2e-12. Beyond the last point it is below rounding.
const (
	softplusRange = 37
	softplusSteps = 128 // for each unit
)

var softplusTable = sync.OnceValue(func() *[softplusRange*softplusSteps + 1][4]float64 {
	var table [softplusRange*softplusSteps + 1][4]float64
	for i := range table {
		e := math.Exp(-float64(i) / softplusSteps)
		p := e / (1 + e)
		table[i] = [4]float64{math.Log1p(e), -p, p * (1 - p) / 2, -p * (1 - p) * (1 - 2*p) / 6}
	}
	return &table
})

func mergeBySum(into, cells []float64) {
	table := softplusTable()
	for row, x := range cells[:len(into)] {
		sum, gap := max(into[row], x), math.Abs(into[row]-x)
		if gap < softplusRange {
			point := int(gap*softplusSteps + 0.5)
			terms, d := &table[point], gap-float64(point)/softplusSteps
			sum += terms[0] + d*(terms[1]+d*(terms[2]+d*terms[3]))
		}
		into[row] = sum
	}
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
		if len(marginal) == 2 {
			splitInTwo(table[:p.rows], table[p.rows:], belief[block*p.rows:])
		} else {
			split(table, peaks, totals, belief[block*p.rows:])
		}
		for value := range marginal {
			cells, sum := table[value*p.rows:][:p.rows], 0.0
			for _, x := range cells {
				sum += x
			}
			marginal[value] += sum
			for i := range views {
				target := views[i].from(block, value)
				for row, at := range views[i].inner[:len(cells)] {
					target[at] += cells[row]
				}
			}
		}
	}
	return marginal
}

// negligible is a probability whose products would be subnormal, and many times slower.
const negligible = 1e-150

func expOrZero(x float64) float64 {
	const logNegligible = -345
	if x > logNegligible {
		return math.Exp(x)
	}
	return 0
}

// split turns the logarithms of a block, one value after another, into probabilities
// that add up to each row's belief.
func split(table, peaks, totals, belief []float64) {
	copy(peaks, table)
	clear(totals)
	for cells := range slices.Chunk(table, len(peaks)) {
		mergeByMax(peaks, cells)
	}
	for cells := range slices.Chunk(table, len(peaks)) {
		for row, x := range cells {
			cells[row] = expOrZero(x - peaks[row])
			totals[row] += cells[row]
		}
	}
	for row, total := range totals {
		totals[row] = 0
		if belief[row] > negligible {
			totals[row] = belief[row] / total
		}
	}
	for cells := range slices.Chunk(table, len(peaks)) {
		for row := range cells {
			cells[row] *= totals[row]
		}
	}
}

// splitInTwo is split with half the exponentials.
func splitInTwo(first, second, belief []float64) {
	for row, x := range first {
		if belief[row] <= negligible {
			first[row], second[row] = 0, 0
			continue
		}
		gap := x - second[row]
		odds := expOrZero(-math.Abs(gap))
		likelier := belief[row] / (1 + odds)
		first[row], second[row] = likelier, likelier*odds
		if gap < 0 {
			first[row], second[row] = second[row], first[row]
		}
	}
}

// maxOnto returns the greatest logarithm for each assignment of some variables.
func (p *product) maxOnto(scope []int32, cells int) *factor {
	f := &factor{scope, slices.Repeat([]float64{math.Inf(-1)}, cells)}
	w, logs := p.view(f), make([]float64, p.rows)
	for block := range p.blocks {
		for value := range p.values() {
			p.fill(logs, block, value)
			target := w.from(block, value)
			for row, at := range w.inner {
				target[at] = max(target[at], logs[row])
			}
		}
	}
	return f
}
