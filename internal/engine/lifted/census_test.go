package lifted

import (
	"math"
	"math/rand/v2"
	"testing"
)

// randomCensus has too many ways for all to be visited, and often several modes.
func randomCensus(r *rand.Rand) *census {
	const kinds = 3
	c := &census{kinds: make([]traits, kinds), pairs: square(kinds)}
	sizes := [][]int{{400}, {60, 8}, {25, 5, 3}}[r.IntN(3)]
	for _, size := range sizes {
		p := population{size: size}
		for kind := range kinds {
			p.add(kind, r.NormFloat64())
		}
		c.populations = append(c.populations, p)
	}
	strength := []float64{1, 4, 100}[r.IntN(3)] / float64(sizes[0])
	for i := range kinds {
		for j := range i + 1 {
			c.pairs[i][j] = 0.7 + strength*r.NormFloat64()
			if i > 0 && r.IntN(10) == 0 {
				c.pairs[i][j] = impossible
			}
			c.pairs[j][i] = c.pairs[i][j]
		}
	}
	if r.IntN(2) == 0 {
		c.needs = []need{{1, []float64{0, strength * r.Float64(), strength * r.Float64()}}}
	}
	for n := range sizes[0] + 1 {
		logFactorial, _ := math.Lgamma(float64(n + 1))
		c.logFactorials = append(c.logFactorials, logFactorial)
	}
	return c
}

// sumPlainly visits every way. It returns the log of the total, and of the total times the
// last population's members of kind 0.
func sumPlainly(c *census) (logTotal, logMembers float64) {
	logTotal, logMembers = impossible, impossible
	var divide func(i int, counts [3]float64, logWeight float64, last int)
	divide = func(i int, counts [3]float64, logWeight float64, last int) {
		if i < len(c.populations) {
			p := c.populations[i]
			for first := range p.size + 1 {
				for second := range p.size - first + 1 {
					more, weight := counts, logWeight+c.logFactorials[p.size]
					for kind, n := range [3]int{first, second, p.size - first - second} {
						more[kind] += float64(n)
						weight += float64(n)*p.cells[kind].logWeight - c.logFactorials[n]
					}
					divide(i+1, more, weight, first)
				}
			}
			return
		}
		for a := range counts {
			for b := range counts {
				if pairs := orderedPairs(counts[:], a, b); pairs > 0 {
					logWeight += c.pairs[a][b] * pairs / 2
				}
			}
		}
		if len(c.needs) > 0 && counts[1] > 0 {
			rates := c.needs[0].rates
			logWeight += counts[1] * math.Log(1-math.Exp(-(counts[1]-1)*rates[1]-counts[2]*rates[2]))
		}
		logTotal, logMembers = logAdd(logTotal, logWeight), logAdd(logMembers, logWeight+math.Log(float64(last)))
	}
	divide(0, [3]float64{}, 0, 0)
	return logTotal, logMembers
}

func TestBoundsLoseNoWeight(t *testing.T) {
	for seed := range uint64(60) {
		c := randomCensus(rand.New(rand.NewPCG(seed, 1)))
		got := c.sum(&budget{ctx: t.Context(), left: maxSteps})
		logTotal, logMembers := sumPlainly(c)
		if logSum := got.logBase + got.logScale + math.Log(got.total); !(math.Abs(logSum-logTotal) < 1e-8) {
			t.Errorf("seed %d: log total %v, want %v", seed, logSum, logTotal)
		}
		if members, want := got.members[len(c.populations)-1][0]/got.total, math.Exp(logMembers-logTotal); !(math.Abs(members-want) < 1e-7) {
			t.Errorf("seed %d: %v members, want %v", seed, members, want)
		}
	}
}
