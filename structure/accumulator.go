package structure

import (
	"math/bits"

	"github.com/athanor/athanor/internal/sparse"
)

// accumulator is a sparse.Sum for many entries in a known range: it adds in place
// instead of sorting.
type accumulator struct {
	totals []float64
	// touched has a bit for each total.
	touched []uint64
	result  sparse.Vector
}

// resize prepares an empty accumulator for indexes below n.
func (a *accumulator) resize(n int) {
	words := (n + 63) / 64
	if words > cap(a.touched) {
		a.totals, a.touched = make([]float64, 64*words), make([]uint64, words)
	}
	a.touched = a.touched[:words]
}

func (a *accumulator) add(index int32, value float64) {
	a.totals[index] += value
	a.touched[index>>6] |= 1 << (index & 63)
}

func (a *accumulator) addVector(v sparse.Vector, scale float64) {
	for k, index := range v.Index {
		a.add(index, scale*v.Value[k])
	}
}

// take returns the totals in index order, valid until the next call, and starts again.
func (a *accumulator) take() sparse.Vector {
	a.result.Reset()
	for i, word := range a.touched {
		for ; word != 0; word &= word - 1 {
			index := 64*i + bits.TrailingZeros64(word)
			if a.totals[index] != 0 {
				a.result.Append(int32(index), a.totals[index])
				a.totals[index] = 0
			}
		}
	}
	clear(a.touched)
	return a.result
}
