package loglinear

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/sparse"
)

// randomDocuments returns a tally for each class of each document. Some are spoiled by a
// count or a variable of their own.
func randomDocuments(r *rand.Rand, words, classes int) *sparse.Set {
	tallies := sparse.NewSet()
	for range 60 {
		own := r.Perm(words)[:1+r.IntN(words)]
		slices.Sort(own)
		count := float64(1 + r.IntN(2))
		for class := range classes {
			var tally sparse.Vector
			for _, word := range own {
				tally.Append(int32(class*words+word), count+float64(word%2))
			}
			switch last := tally.Len() - 1; r.IntN(10 * classes) {
			case 0:
				tally.Value[last]++
			case 1:
				tally.Index[last]++
			}
			tally.Append(int32(words*classes+1), 1)
			tallies.Add(tally)
		}
	}
	return tallies
}

func TestPanelsMultiplyAsTheirTallies(t *testing.T) {
	const words = 8
	r := rand.New(rand.NewPCG(1, 2))
	normal := func(size int) []float64 {
		vector := make([]float64, size)
		for i := range vector {
			vector[i] = r.NormFloat64()
		}
		return vector
	}
	for classes := 2; classes <= 13; classes++ {
		tallies, variables := randomDocuments(r, words, classes), words*classes+2
		d := newDesign(tallies, nil, variables)
		if len(d.others) > tallies.Len()/2 {
			t.Errorf("%d classes: %d of %d tallies are in no panel", classes, len(d.others), tallies.Len())
		}
		direction, coefficients := normal(variables), normal(tallies.Len())
		if got, want := d.Times(direction), tallies.Dots(direction); !floats.EqualApprox(got, want, 1e-12) {
			t.Errorf("%d classes: the products are %v, want %v", classes, got, want)
		}
		got, want := slices.Clone(direction), slices.Clone(direction)
		d.Combine(got, coefficients)
		d.CombineSquares(got, coefficients)
		tallies.Combine(want, coefficients)
		for id, coefficient := range coefficients {
			AddSquares(want, tallies.Row(int32(id)), coefficient)
		}
		if !floats.EqualApprox(got, want, 1e-12) {
			t.Errorf("%d classes: the sum is %v, want %v", classes, got, want)
		}
	}
}
