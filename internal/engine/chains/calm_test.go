package chains

import (
	"math"
	"testing"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/random"
	"github.com/athanor/athanor/internal/sparse"
)

// Pairs of atoms are tied so that a flip of one makes the other restless, or calm again.
func TestCalmSweepsKeepTheDistribution(t *testing.T) {
	const pairs, sweeps, tie = 500, 8000, 3.0
	for _, loss := range []float64{calmLoss - 1, calmLoss + 0.5, calmLoss + 2} {
		n := network.NewNetwork(sparse.NewSet())
		for range pairs {
			// The first likes to be false, and the second to be true.
			first, second := network.NewLit(n.AddVariable(1, network.Hint{}), true), network.NewLit(n.AddVariable(1, network.Hint{}), false)
			n.AddClause(0, first)
			n.AddClause(0, second)
			n.AddClause(1, first, second)
		}
		start := make([]network.Truth, n.Atoms())
		for pair := range pairs {
			start[2*pair+1] = network.True
		}
		c := NewSampler(n, network.Costs{loss, -tie}).NewChain(start, random.New(1, 0))
		if want := loss > calmLoss; c.isCalm != want {
			t.Errorf("loss %v: calm is %v, want %v", loss, c.isCalm, want)
		}
		var strays [2]float64
		for range sweeps {
			c.sweepCalm()
			for atom, truth := range c.State {
				strays[atom%2] += float64(truth ^ start[atom])
			}
		}
		one, both := math.Exp(-loss), math.Exp(tie-2*loss)
		want := pairs * sweeps * (one + both) / (1 + 2*one + both)
		for _, got := range strays {
			if math.Abs(got-want) > 4*math.Sqrt(want) {
				t.Errorf("loss %v: atoms strayed %v times, want about %.0f", loss, got, want)
			}
		}
	}
}
