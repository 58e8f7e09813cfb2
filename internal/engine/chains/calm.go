package chains

import (
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/network"
)

// An atom is calm if its flip would lose more than calmLoss. In a confident model
// nearly all atoms are, and drawing a number for each would be most of a sweep.
const calmLoss = 7

// lossSigns turns an atom's field into the loss of its flip, by its truth.
var lossSigns = [2]float64{-1, 1}

// skipCalm returns the first atom from some atom on that is not calm, or len(fields).
func skipCalm(fields []float64, state []network.Truth, atom int) int {
	state = state[:len(fields)]
	for uint(atom) < uint(len(fields)) && fields[atom]*lossSigns[state[atom]&1] > calmLoss {
		atom++
	}
	return atom
}

func (c *Chain) isMostlyCalm() bool {
	if c.hasBlocks || slices.ContainsFunc(c.crowds.ties, func(ties []tie) bool { return len(ties) > 0 }) {
		return false
	}
	others := 0
	for atom := skipCalm(c.fields, c.State, 0); atom < len(c.State); atom = skipCalm(c.fields, c.State, atom+1) {
		others++
	}
	return 4*others < len(c.State)
}

// sweepCalm makes the moves of sweep with the same chances, but passes over calm
// atoms. Each is woken with the greatest chance that a calm atom has of a flip, and
// then flips with its own share of that.
func (c *Chain) sweepCalm() {
	table, atoms, waking := logisticTable(), len(c.State), 1/(1+math.Exp(calmLoss))
	perAtom := math.Log1p(-waking)
	gap := func() int { return int(math.Log(1-c.Random.Uniform()) / perAtom) }
	for atom, woken := 0, gap(); ; atom++ {
		if atom = skipCalm(c.fields[:min(woken, atoms)], c.State, atom); atom == atoms {
			return
		}
		loss, u := c.fields[atom]*lossSigns[c.State[atom]], c.Random.Uniform()
		if atom == woken {
			if woken += 1 + gap(); loss > calmLoss {
				u *= waking
			}
		}
		if u < table.at(-loss*logisticSteps) {
			c.flip(int32(atom))
		}
	}
}
