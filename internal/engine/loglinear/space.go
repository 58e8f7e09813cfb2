package loglinear

import (
	"math"
	"math/bits"

	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/sparse"
)

// Space maps the optimiser's variables to weights: a weight is its base plus its
// scale times its variable. Every variable has the same prior, with mean zero.
//
// A weight that no tally counts has no variable. Weights that every tally counts
// alike, as those of words that always occur together do, move together at the
// optimum, so they share one.
type Space struct {
	base       []float64
	VariableOf []int32 // -1 for none
	// roots holds the root of the number of each variable's weights. Their scale is one over it.
	roots []float64
}

// NewSpace finds the variables of some tallies. Weights that are held keep their base.
func NewSpace(base []float64, held []bool, all []*sparse.Set) *Space {
	// Columns are told apart by a 64-bit hash, which is 0 only for an empty one.
	hashes, serial := make([]uint64, len(base)), uint64(0)
	for _, tallies := range all {
		for id := range int32(tallies.Len()) {
			serial++
			tally := tallies.Row(id)
			for k, weight := range tally.Index {
				// A sum of weights is among the tallies itself.
				if weight < bind.FirstSum {
					hashes[weight] += mix(mix(serial) ^ math.Float64bits(tally.Value[k]))
				}
			}
		}
	}
	s := &Space{base: base, VariableOf: make([]int32, len(base))}
	variables := make(map[uint64]int32, len(base))
	for weight, hash := range hashes {
		if hash == 0 || held[weight] {
			s.VariableOf[weight] = -1
			continue
		}
		v, known := variables[hash]
		if !known {
			v, s.roots = int32(len(s.roots)), append(s.roots, 0)
			variables[hash] = v
		}
		s.VariableOf[weight] = v
		s.roots[v]++
	}
	for v, members := range s.roots {
		s.roots[v] = math.Sqrt(members)
	}
	return s
}

func mix(x uint64) uint64 {
	high, low := bits.Mul64(x^0xa0761d6478bd642f, bits.RotateLeft64(x, 29)^0xe7037ed1a0b428db)
	return high ^ low
}

// Size returns the number of variables.
func (s *Space) Size() int { return len(s.roots) }

// Scale returns how far a variable's weights move with it.
func (s *Space) Scale(v int32) float64 { return 1 / s.roots[v] }

// WeightsAt returns the weights of a point.
func (s *Space) WeightsAt(x []float64) []float64 {
	weights := make([]float64, len(s.base))
	for weight, v := range s.VariableOf {
		weights[weight] = s.base[weight]
		if v >= 0 {
			weights[weight] += s.Scale(v) * x[v]
		}
	}
	return weights
}

// VariablesAt returns the point that comes nearest to some weights.
func (s *Space) VariablesAt(weights []float64) []float64 {
	x := make([]float64, s.Size())
	for weight, base := range s.base[:len(weights)] {
		if v := s.VariableOf[weight]; v >= 0 {
			x[v] += s.Scale(v) * (weights[weight] - base)
		}
	}
	return x
}

// Express rewrites tallies in place to count variables.
func (s *Space) Express(tallies *sparse.Set) *Design {
	offsets := make([]float64, tallies.Len())
	tallies.Rewrite(func(id int32, tally sparse.Vector) (kept int) {
		offsets[id] = tally.Dot(s.base)
		for k, weight := range tally.Index {
			// Variables are numbered by their first weights, and a tally that has
			// one weight of a variable has them all, so later ones break the order.
			if v := s.VariableOf[weight]; v >= 0 && (kept == 0 || v > tally.Index[kept-1]) {
				tally.Index[kept], tally.Value[kept] = v, tally.Value[k]*s.roots[v]
				kept++
			}
		}
		return kept
	})
	return newDesign(tallies, offsets, s.Size())
}
