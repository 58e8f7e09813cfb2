package facts

import (
	"math/rand/v2"
	"testing"
)

func TestRemovalMatchesAMap(t *testing.T) {
	for seed := range uint64(20) {
		r, side := rand.New(rand.NewPCG(seed, 0)), int32(2+seed)
		table, want := NewTable(2), map[[2]int32]bool{}
		for range 2000 {
			tuple := [2]int32{r.Int32N(side), r.Int32N(side)}
			if r.IntN(2) == 0 {
				table.Add(tuple[:])
				want[tuple] = true
			} else {
				if table.Remove(tuple[:]) != want[tuple] {
					t.Fatalf("seed %d: removing %v", seed, tuple)
				}
				delete(want, tuple)
			}
			listed := 0
			for second := range side {
				other := [2]int32{tuple[0], second}
				if table.Has(other[:]) != want[other] {
					t.Fatalf("seed %d: %v is lost or left behind", seed, other)
				}
				if want[other] {
					listed++
				}
			}
			if from, to := table.Index(1).Range(tuple[:1]); to-from != listed || table.Len() != len(want) {
				t.Fatalf("seed %d: the index has %d rows for %d, want %d", seed, to-from, tuple[0], listed)
			}
		}
	}
}
