package tables

import (
	"math"
	"math/bits"

	"github.com/athanor/athanor/internal/parallel"
)

// digitBits keeps the counts of a pass in the nearest cache.
const digitBits = 11

// radixSorted sorts numbers in linear time, and spoils its argument. None may be NaN.
func radixSorted(numbers []float64) []float64 {
	differing := uint64(0)
	for _, x := range numbers {
		differing |= orderedBits(x) ^ orderedBits(numbers[0])
	}
	spare, parts := make([]float64, len(numbers)), parallel.Parts(len(numbers))
	for differing != 0 {
		shift := bits.TrailingZeros64(differing)
		differing &^= (1<<digitBits - 1) << shift
		buckets := parallel.NewBuckets[int32](parts, 1<<digitBits)
		parallel.Split(len(numbers), parts, func(part, from, to int) {
			counts := buckets.Of(part)
			for _, x := range numbers[from:to] {
				counts[orderedBits(x)>>shift%(1<<digitBits)]++
			}
		})
		buckets.Lay()
		parallel.Split(len(numbers), parts, func(part, from, to int) {
			places := buckets.Of(part)
			for _, x := range numbers[from:to] {
				next := &places[orderedBits(x)>>shift%(1<<digitBits)]
				spare[*next] = x
				*next++
			}
		})
		numbers, spare = spare, numbers
	}
	return numbers
}

// orderedBits rises with the number.
func orderedBits(x float64) uint64 {
	raw := math.Float64bits(x)
	return raw ^ (uint64(int64(raw)>>63) | 1<<63)
}
