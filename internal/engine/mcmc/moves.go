package mcmc

import "math"

// Move changes the state of a chain, and leaves the distribution at the chain's inverse
// temperature as it is. It adds what it does to the chain's Work. A Move holds scratch
// space, so each chain has its own.
type Move interface {
	Apply(c *Chain)
}

// schedule applies moves between a chain's sweeps, each so seldom that it takes a set
// share of the work. The periods change only when plan is called: if they followed the
// state, the distribution would be wrong.
type schedule struct {
	moves []scheduled
	steps int
	// sweepWork is the work of the steps without the moves.
	sweepWork int
}

type scheduled struct {
	Move
	// share is the work that it gets, for each unit that the sweeps take.
	share              float64
	period, uses, work int
}

// A ladder gets the most work, since where it is needed nothing else helps.
const moveShare, ladderShare = 0.5, 4

// add puts in a move, which is first applied at the next step.
func (s *schedule) add(m Move, share float64) {
	s.moves = append(s.moves, scheduled{Move: m, share: share})
}

// lastPeriod returns the number of steps between uses of the move that was added last.
func (s *schedule) lastPeriod() int { return max(1, s.moves[len(s.moves)-1].period) }

// step applies the moves that are due, and then sweeps.
func (s *schedule) step(c *Chain, sums []float64) {
	isNew := false
	for i := range s.moves {
		m := &s.moves[i]
		if m.period == 0 || s.steps%m.period == 0 {
			before := c.Work
			m.Apply(c)
			m.work += c.Work - before
			m.uses++
		}
		isNew = isNew || m.period == 0
	}
	before := c.Work
	c.Sweep(sums)
	s.sweepWork += c.Work - before
	s.steps++
	// Planning ever more seldom leaves the limit of the chain as it is.
	if isNew || s.steps&(s.steps-1) == 0 {
		s.plan()
	}
}

func (s *schedule) plan() {
	sweep := float64(s.sweepWork) / float64(s.steps)
	for i := range s.moves {
		m := &s.moves[i]
		m.period = max(1, int(math.Round(float64(m.work)/float64(m.uses)/(m.share*sweep))))
	}
}

// strongCost is the cost from which a clause can hold single flips back for long.
const strongCost = 4

// isStiff reports whether some clauses are hard, or nearly so.
func (t *Target) isStiff() bool { return t.hasHard || t.strongest(t.joint) >= strongCost }

// jointMoves returns the moves of many variables that cost little more than their flips.
func (t *Target) jointMoves() *schedule {
	s := &schedule{}
	if t.hasClusters {
		s.add(&clusterMove{}, moveShare)
	}
	if len(t.stars) > 0 {
		s.add(&starMove{}, moveShare)
		s.add(&splitMove{}, moveShare)
	}
	if t.circuit != nil {
		s.add(&gateMove{}, moveShare)
	}
	return s
}

// Anneal sweeps while the inverse temperature goes by equal ratios from first to last,
// with joint moves in between. It ends sooner if stop says so.
func (c *Chain) Anneal(first, last float64, sweeps int, stop func() bool) {
	moves := c.jointMoves()
	for sweep := 0; sweep < sweeps && !stop(); sweep++ {
		c.Beta = first * math.Pow(last/first, float64(sweep+1)/float64(sweeps))
		moves.step(c, nil)
	}
	c.Beta = 1
}
