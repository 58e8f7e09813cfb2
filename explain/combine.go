package explain

import "slices"

// The search for combinations is a beam search over explanations with distinct
// roots. With these sizes it takes hundredths of a second for 1,000 examples.
const (
	// maxConditions is the most conditions in one combination. Longer ones
	// describe the examples more than they explain them.
	maxConditions = 4
	poolSize      = 2000
	beamWidth     = 200
)

// promise is the share of positives covered less the share of negatives. Unlike
// the score, it is high both for a broad part of a conjunction and for a narrow
// part of a disjunction, and near 0 for what covers examples at random.
func (u universe) promise(c Coverage) float64 {
	return float64(c.PositiveRoots)/float64(u.Positives) - float64(c.NegativeRoots)/float64(max(1, u.Negatives))
}

// combine adds to the winners the combinations that beat every single
// explanation, and in which every part raises the score.
func (s *search) combine() error {
	pool := s.parts.settle()
	toBeat := 0.0
	if singles := s.winners.settle(); len(singles) > 0 {
		toBeat = singles[0].Score
	}
	c := &combiner{merger: newMerger(s.universe), pacer: pacer{limits: s.limits}, pool: pool}
	for _, part := range pool {
		c.sets = append(c.sets, s.bitSet(part.roots))
	}
	found := newRanking(s.graph, s.Top, s.MinimumScore, true)
	defer func() {
		for _, combination := range found.kept {
			combination.folded = 0 // other ways to write the same are not counted
		}
		s.winners.merge(found)
	}()
	for _, operator := range []Operator{And, Or} {
		beam := pool
		for size := 2; size <= maxConditions && toBeat < 1; size++ {
			next := newRanking(s.graph, beamWidth, 0, true)
			for _, parent := range beam {
				if err := c.grow(parent, operator, next); err != nil {
					return err
				}
			}
			beam = next.settle()
			for _, combination := range beam {
				if combination.Score > toBeat && c.isMinimal(combination) {
					found.offer(combination, c.merger)
				}
			}
		}
	}
	return nil
}

type combiner struct {
	*merger
	pacer
	pool []*candidate
	sets [][]uint64 // the roots of the pool
}

// join sets to = a operator b.
func join(to, a, b []uint64, operator Operator) {
	if operator == And {
		for i := range to {
			to[i] = a[i] & b[i]
		}
		return
	}
	for i := range to {
		to[i] = a[i] | b[i]
	}
}

// grow offers the parent with each part of the pool that raises its score.
func (c *combiner) grow(parent *candidate, operator Operator, next *ranking) error {
	parentSet := c.bitSet(parent.roots)
	for i, part := range c.pool {
		if part == parent {
			break // each pair comes once
		}
		// The best that the two could do: their errors cancel as far as they can.
		hope := c.bound(min(parent.PositiveRoots, part.PositiveRoots))
		if operator == Or {
			hope = c.coverage(min(c.Positives, parent.PositiveRoots+part.PositiveRoots), max(parent.NegativeRoots, part.NegativeRoots)).Score
		}
		if hope < next.floor {
			continue
		}
		join(c.set, parentSet, c.sets[i], operator)
		coverage := c.coverage(c.count(c.set))
		if coverage.Score < next.floor || coverage.Score <= max(parent.Score, part.Score) {
			continue
		}
		parts := append(slices.Clone(parent.conditions()), part)
		slices.SortFunc(parts, next.compareConditions)
		c.adopt()
		next.offer(&candidate{Coverage: coverage, merit: coverage.Score, roots: &c.result, operator: operator, parts: parts}, c.merger)
	}
	return c.spend(len(c.pool) * c.words)
}

// isMinimal reports whether leaving out any one part lowers the score.
func (c *combiner) isMinimal(combination *candidate) bool {
	for omitted := range combination.parts {
		rest := slices.Delete(slices.Clone(combination.parts), omitted, omitted+1)
		set := c.bitSet(rest[0].roots)
		for _, part := range rest[1:] {
			join(set, set, c.bitSet(part.roots), combination.operator)
		}
		if c.coverage(c.count(set)).Score >= combination.Score {
			return false
		}
	}
	return true
}
