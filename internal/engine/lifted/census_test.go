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
			logWeight += counts[1] * math.Log(1-math.Exp(-counts[0]*rates[0]-(counts[1]-1)*rates[1]-counts[2]*rates[2]))
		}
		logTotal, logMembers = logAdd(logTotal, logWeight), logAdd(logMembers, logWeight+math.Log(float64(last)))
	}
	divide(0, [3]float64{}, 0, 0)
	return logTotal, logMembers
}

func checkSearch(t *testing.T, seed uint64, c *census) {
	got := c.search(&budget{ctx: t.Context(), left: maxSteps})
	logTotal, logMembers := sumPlainly(c)
	if logSum := got.logBase + got.logScale + math.Log(got.total); !(math.Abs(logSum-logTotal) < 1e-8) {
		t.Errorf("seed %d: log total %v, want %v", seed, logSum, logTotal)
	}
	if members, want := got.members[len(c.populations)-1][0]/got.total, math.Exp(logMembers-logTotal); !(math.Abs(members-want) < 1e-7) {
		t.Errorf("seed %d: %v members, want %v", seed, members, want)
	}
}

func TestBoundsLoseNoWeight(t *testing.T) {
	for seed := range uint64(60) {
		checkSearch(t, seed, randomCensus(rand.New(rand.NewPCG(seed, 1))))
	}
}

func TestIntegralsMatchSearches(t *testing.T) {
	const cases, tolerance = 120, 2e-6
	integrated, worst := 0, 0.0
	for seed := range uint64(cases) {
		r := rand.New(rand.NewPCG(seed, 2))
		c := randomCensus(r)
		c.needs = nil
		for _, row := range c.pairs {
			for j := range row {
				row[j] = max(row[j], 0.69)
			}
		}
		// One population is of another type, and one has a kind that no other can take.
		c.kinds = append(c.kinds, traits{}, traits{of: 1}, traits{of: 1})
		c.populations = append(c.populations, population{3, []cell{{3, 0.3}}}, population{4, []cell{{4, 0}, {5, r.NormFloat64()}}})
		for i := range c.kinds {
			if i >= len(c.pairs) {
				c.pairs = append(c.pairs, nil)
			}
			for j := len(c.pairs[i]); j < len(c.kinds); j++ {
				c.pairs[i] = append(c.pairs[i], 0.02*math.Sin(float64(seed)+float64(i*j)))
			}
		}
		got, want := c.integrate(&budget{ctx: t.Context(), left: minSteps / 8}), c.search(&budget{ctx: t.Context(), left: maxSteps})
		if got == nil {
			continue
		}
		integrated++
		check := func(what string, got, want float64) {
			worst = max(worst, math.Abs(got-want))
			if !(math.Abs(got-want) <= tolerance) {
				t.Errorf("seed %d: %s is %v, want %v", seed, what, got, want)
			}
		}
		check("the log total", got.logBase+got.logScale+math.Log(got.total), want.logBase+want.logScale+math.Log(want.total))
		constants := 0.0
		for i, p := range c.populations {
			constants += float64(p.size)
			for j := range p.cells {
				check("a probability", got.members[i][j]/got.total/float64(p.size), want.members[i][j]/want.total/float64(p.size))
			}
		}
		for i := range c.kinds {
			for j := range c.kinds {
				check("a share of the pairs", got.pairs[i][j]/got.total/constants/constants, want.pairs[i][j]/want.total/constants/constants)
			}
		}
	}
	t.Logf("%d integrated, with errors up to %.2g", integrated, worst)
	if integrated < cases/2 {
		t.Errorf("only %d of %d cases are integrated", integrated, cases)
	}
}

// Kind 2 is kind 1 without a witness.
func TestMergedVariantsLoseNoWeight(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 3))
		c, scale := randomCensus(r), math.Pow(10, -3*r.Float64())
		rates := []float64{scale * float64(r.IntN(2)), scale * r.Float64()}
		c.kinds[2], c.needs = traits{isVariant: true, first: 1}, []need{{1, append(rates, rates[1])}}
		c.pairs[0][1], c.pairs[1][1] = max(c.pairs[0][1], 0.7), max(c.pairs[1][1], 0.7)
		c.pairs[0][2], c.pairs[1][2], c.pairs[2][2] = c.pairs[0][1]-rates[0], c.pairs[1][1]-rates[1], c.pairs[1][1]-2*rates[1]
		c.pairs[1][0], c.pairs[2][0], c.pairs[2][1] = c.pairs[0][1], c.pairs[0][2], c.pairs[1][2]
		if c.mergeVariants() == nil {
			t.Fatalf("seed %d: the variants are not merged", seed)
		}
		checkSearch(t, seed, c)
	}
}
