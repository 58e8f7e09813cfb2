package tables

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRadixSortAgreesWithComparisons(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{0, 1, 2, 100, 70_000} {
		for kind, draw := range []func() float64{
			func() float64 { return 7 },
			func() float64 { return float64(random.IntN(90)) },
			func() float64 { return random.NormFloat64() * math.Pow(10, float64(random.IntN(600)-300)) },
		} {
			numbers := make([]float64, size)
			for i := range numbers {
				numbers[i] = draw()
			}
			if want := slices.Sorted(slices.Values(numbers)); !slices.Equal(radixSorted(numbers), want) {
				t.Errorf("%d numbers of kind %d are out of order", size, kind)
			}
		}
	}
}
