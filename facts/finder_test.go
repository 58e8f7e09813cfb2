package facts_test

import (
	"math/rand/v2"
	"testing"

	"github.com/athanor/athanor/facts"
)

func TestFinderAgreesWithItsTable(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		arity, size := 1+r.IntN(3), 1+r.Int32N(50)
		table, tuple := facts.NewTable(arity), make([]int32, arity)
		draw := func(least, end int32) []int32 {
			for column := range tuple {
				tuple[column] = least + r.Int32N(end-least)
			}
			return tuple
		}
		// The second round follows a change.
		for range 2 {
			for range r.IntN(400) {
				table.Add(draw(0, size))
			}
			table.Remove(draw(0, size))
			finder := table.Finder()
			for range 200 {
				if got, want := finder.Find(draw(-1, size+2)), table.Find(tuple); got != want {
					t.Fatalf("%v is found at %d among %d rows, want %d", tuple, got, table.Len(), want)
				}
			}
		}
	}
}
