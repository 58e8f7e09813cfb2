package ground

import (
	"slices"

	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/sparse"
)

// summedClauses gathers the ground clauses that count sums of weights. Each such count becomes a
// clause of its own, so that its long tally is stored once.
type summedClauses struct {
	counts []sumCount
	// The literals of count i end at ends[i].
	literals []network.Lit
	ends     []int
}

type sumCount struct {
	sum   int32
	count float64
}

// takeFrom keeps the sums among a clause's counts, and returns the other counts.
func (s *summedClauses) takeFrom(counts sparse.Vector, literals []network.Lit) sparse.Vector {
	own, _ := slices.BinarySearch(counts.Index, bind.FirstSum)
	for k := own; k < counts.Len(); k++ {
		s.counts = memory.Append(s.counts, sumCount{counts.Index[k] - bind.FirstSum, counts.Value[k]})
		s.literals = append(memory.WithRoom(s.literals, len(literals)), literals...)
		s.ends = memory.Append(s.ends, len(s.literals))
	}
	return sparse.Vector{Index: counts.Index[:own], Value: counts.Value[:own]}
}

// addSummed spells out the sums, in clauses and in baselines.
func (b *builder) addSummed(s *summedClauses) {
	tallies, start := map[sumCount]network.Tally{}, 0
	var counts sparse.Sum
	for i, c := range s.counts {
		tally, isKnown := tallies[c]
		if !isKnown {
			counts.AddVector(b.sums.Row(c.sum), c.count)
			tally = b.net.AddTally(counts.Take())
			tallies[c] = tally
		}
		b.net.AddClause(tally, s.literals[start:s.ends[i]]...)
		start = s.ends[i]
	}
	for sum, base := range b.sumBaselines {
		members := b.sums.Row(int32(sum))
		for k, weight := range members.Index {
			b.baselines[weight].open += members.Value[k] * base.open
			b.baselines[weight].broken += members.Value[k] * base.broken
		}
	}
}
