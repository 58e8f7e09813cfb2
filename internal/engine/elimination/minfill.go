package elimination

import (
	"math"
	"math/bits"
	"slices"

	"github.com/athanor/athanor/internal/random"
)

// maxFillVariables bounds the matrix of edges to 8 MB, and a try to a tenth of a second.
const maxFillVariables = 1 << 13

// filler finds orders that eliminate first the variable whose neighbours lack the
// fewest edges.
type filler struct {
	graph          *Graph
	words          int
	first, present fillState
	// work counts the words and scores that were read, over all tries.
	work float64
}

type fillState struct {
	edges []uint64 // a row of bits for each variable
	// missing counts the pairs of each variable's neighbours that have no edge.
	missing []int32
}

func newFiller(g *Graph, adjacent [][]int32) *filler {
	n := len(adjacent)
	f := &filler{graph: g, words: (n + 63) / 64}
	f.present = fillState{make([]uint64, n*f.words), make([]int32, n)}
	for a, list := range adjacent {
		for _, b := range list {
			if int(b) < a {
				f.connect(int32(a), b)
			}
		}
	}
	f.first = fillState{slices.Clone(f.present.edges), slices.Clone(f.present.missing)}
	return f
}

func (f *filler) row(v int32) []uint64 { return f.present.edges[int(v)*f.words:][:f.words] }

func (f *filler) connect(a, b int32) {
	ofA, ofB, missing := f.row(a), f.row(b), f.present.missing
	for i, word := range ofA {
		missing[a] += int32(bits.OnesCount64(word &^ ofB[i]))
		missing[b] += int32(bits.OnesCount64(ofB[i] &^ word))
		for shared := word & ofB[i]; shared != 0; shared &= shared - 1 {
			missing[64*i+bits.TrailingZeros64(shared)]--
			f.work++
		}
	}
	ofA[b/64] |= 1 << (b % 64)
	ofB[a/64] |= 1 << (a % 64)
	f.work += float64(2 * f.words)
}

func (f *filler) neighbours(v int32) []int32 {
	var list []int32
	for i, word := range f.row(v) {
		for ; word != 0; word &= word - 1 {
			list = append(list, int32(64*i+bits.TrailingZeros64(word)))
		}
	}
	return list
}

// remove joins the neighbours of a variable to each other, and takes it out.
func (f *filler) remove(step Step) {
	v := step.Variable
	for i, a := range step.Neighbours {
		for _, b := range step.Neighbours[:i] {
			if f.row(a)[b/64]>>(b%64)&1 == 0 {
				f.connect(a, b)
			}
		}
	}
	for _, a := range step.Neighbours {
		f.row(a)[v/64] &^= 1 << (v % 64)
		for i, word := range f.row(a) {
			f.present.missing[a] -= int32(bits.OnesCount64(word &^ f.row(v)[i]))
		}
	}
	f.work += float64(len(step.Neighbours) * (len(step.Neighbours) + f.words))
}

// order makes one try. The first only breaks ties at random, and others also choose
// among near ties. It returns nil on reaching either limit.
func (f *filler) order(maxCells, maxWork float64, try int, r *random.Source) *Order {
	copy(f.present.edges, f.first.edges)
	copy(f.present.missing, f.first.missing)
	noise := []float64{1, 2, 4}[try%3]
	left, bias := make([]int32, f.graph.Variables()), make([]float64, f.graph.Variables())
	for v := range left {
		left[v] = int32(v)
		bias[v] = noise * r.Uniform()
	}
	order := &Order{}
	for len(left) > 0 {
		at, least := 0, math.Inf(1)
		for i, v := range left {
			missing := f.present.missing[v]
			if missing == 0 {
				at = i // it adds no edge, so no order gains by waiting
				break
			}
			if score := float64(missing) + bias[v]; score < least {
				at, least = i, score
			}
		}
		step := Step{left[at], f.neighbours(left[at])}
		left[at] = left[len(left)-1]
		left = left[:len(left)-1]
		const stepWork = 50
		f.work += float64(stepWork + len(left))
		order.add(f.graph, step)
		if order.Cells >= maxCells || try > 0 && f.work > maxWork || f.work > maxFillWork+maxWork {
			return nil
		}
		f.remove(step)
	}
	return order
}

// maxFillWork ends even the first try, after about a second.
const maxFillWork = 5e8
