package learn

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// A covering stops after maxRejections searches in a row have failed.
	maxRejections = 3
	// literalCost makes the balanced fitness prefer the shorter of equal bodies.
	literalCost = 0.001
)

// Milestone is the state of a covering after one search.
type Milestone struct {
	Evaluations int
	Elapsed     time.Duration
	// Covered is the share of the training positives that the clauses cover.
	Covered float64
	// Fitness is that of the search's best body, or 0 if it found none.
	Fitness float64
}

func (f Fitness) of(p, n, remaining float64, literals int32) float64 {
	switch f {
	case Cover:
		return p
	case Precision:
		return p / (p + n)
	}
	return 2*p/(p+n+remaining) - literalCost*float64(literals)
}

// covering finds one clause after another, each for the positives that are left.
func (m *memo) covering(ctx context.Context, options *Options, number int) (bodies []body, milestones []Milestone) {
	began, all := time.Now(), m.positives.Len()
	remaining, left := slices.Repeat(bitset{math.MaxUint64}, (all+63)/64), float64(all)
	s := &seeker{Options: options, ctx: ctx, templates: len(m.templates), random: rand.New(rand.NewPCG(options.Seed, uint64(number)))}
	s.fitness = func(slots []int32) float64 {
		if !m.promising(slots, remaining) {
			return math.Inf(-1)
		}
		b := m.decode(slots)
		c := m.coverage(b)
		p := c.positives.countWithin(remaining)
		if p < minPositives {
			return math.Inf(-1)
		}
		return options.Fitness.of(float64(p), c.negatives, left, b.length)
	}
	for rejections := 0; left > options.Uncovered*float64(all) && len(bodies) < options.MaxClauses && rejections < maxRejections && ctx.Err() == nil; {
		best := s.search()
		b := m.decode(best.slots[:options.Slots])
		c := m.coverage(b)
		p := float64(c.positives.countWithin(remaining))
		rejections++
		if p >= minPositives && p/(p+c.negatives) > left/(left+m.negatives) {
			for i, word := range c.positives {
				remaining[i] &^= word
			}
			bodies, left, rejections = append(bodies, m.cleanUp(b)), left-p, 0
		}
		milestones = append(milestones, Milestone{s.evaluations, time.Since(began), 1 - left/float64(all), max(0, best.fitness)})
	}
	return bodies, milestones
}

// cleanUp deletes each literal whose removal lets no more negatives in.
func (m *memo) cleanUp(b body) body {
	negatives := m.coverage(b).negatives
	for i := range b.literals() {
		slots := b.templates
		slots[i] = empty
		shorter := m.decode(slots[:b.length])
		if c := m.coverage(shorter); c.positives != nil && c.negatives == negatives {
			return m.cleanUp(shorter)
		}
	}
	return b
}

// distinct keeps the shortest of the bodies that cover the same positives and as
// many negatives.
func (m *memo) distinct(bodies []body) []body {
	slices.SortStableFunc(bodies, func(a, b body) int { return int(a.length - b.length) })
	var kept []body
	for _, b := range bodies {
		c := m.coverage(b)
		if !slices.ContainsFunc(kept, func(other body) bool {
			known := m.coverage(other)
			return known.negatives == c.negatives && slices.Equal(known.positives, c.positives)
		}) {
			kept = append(kept, b)
		}
	}
	return kept
}
