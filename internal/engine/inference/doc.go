// Package inference finds marginals, expected counts and best states of ground
// networks: exactly where a component allows, and otherwise by sampling.
//
// It knows nothing of formulas. Costs gives, for each tally of a network, the
// log-weight that a false clause with that tally loses. A hard clause costs
// positive infinity.
package inference

import (
	"math"
	"math/bits"

	"github.com/athanor/athanor/internal/engine/ground"
)

// Costs holds the cost of a false clause, by the number of its tally.
type Costs []float64

// IsHard reports whether clauses with a tally must hold.
func (c Costs) IsHard(tally int32) bool { return c[tally] > math.MaxFloat64 }

// anyHard reports whether a network has a hard clause.
func (c Costs) anyHard(n *ground.Network) bool {
	for clause := range n.Clauses() {
		if c.IsHard(n.Tally(clause)) {
			return true
		}
	}
	return false
}

// hardMargin is how much less likely, as a log-weight, breaking a hard clause is
// than the worst that the soft ones can do: too little for a float64 to see.
const hardMargin = 40

// Prohibitive returns a finite cost that outweighs all of a network's soft clauses.
func (c Costs) Prohibitive(n *ground.Network) float64 {
	total := float64(hardMargin)
	for clause := range n.Clauses() {
		if tally := n.Tally(clause); !c.IsHard(tally) {
			total += math.Abs(c[tally])
		}
	}
	return total
}

// random is the wyrand generator. Its calls are inlined, which a sampler that
// draws for every atom needs and math/rand's sources do not allow.
type random uint64

// newRandom returns one of a seed's many independent streams.
func newRandom(seed uint64, stream int) random {
	r := random(seed)
	r = random(r.next() + uint64(stream))
	return random(r.next())
}

func (r *random) next() uint64 {
	*r += 0xa0761d6478bd642f
	high, low := bits.Mul64(uint64(*r), uint64(*r)^0xe7037ed1a0b428db)
	return high ^ low
}

func (r *random) uniform() float64 { return float64(int64(r.next()>>11)) * 0x1p-53 }

func (r *random) below(n int) int {
	high, _ := bits.Mul64(r.next(), uint64(n))
	return int(high)
}
