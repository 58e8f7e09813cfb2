package best

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/engine/sat"
)

// brancher is branch and bound on the linear relaxation. An atom whose other value would
// cost more than the gap is fixed. What remains falls apart into components, which are
// solved apart, and by elimination once they are narrow.
type brancher struct {
	ctx   context.Context
	costs network.Costs
	grid
	// work counts down what may still be done.
	work    float64
	scratch exact.Scratch
}

// leafCells takes about as long as a relaxation of the same network.
const leafCells = 1 << 14

// setUpWork is the work, for each literal, of cutting out a network and relaxing it.
const setUpWork = 100

func (b *brancher) isOver() bool { return b.work <= 0 || b.ctx.Err() != nil }

// solve looks for a state of a connected network that costs less than a cutoff.
func (b *brancher) solve(n *network.Network, cutoff float64) Result {
	b.work -= setUpWork * float64(n.Atoms()+n.Literals())
	if solver := exact.New(n, b.costs, leafCells); solver != nil {
		b.work -= float64(solver.Work())
		return Exactly(n, b.costs, solver, &b.scratch)
	}
	return b.solveRelaxed(n, cutoff)
}

const (
	firstIterations = 32
	// Past maxIterations, branching raises the bound sooner.
	maxIterations = 1 << 14
	// The relaxation counts as solved when it can close no more than this share of the gap.
	solvedShare = 0.1
	// fixedShare is the share of the atoms whose fixing pays for a new relaxation.
	fixedShare = 0.25
)

func (b *brancher) solveRelaxed(n *network.Network, cutoff float64) Result {
	lp, best := newPrimalDual(relax(n, b.costs)), nothing()
	prover, isConsistent := sat.NewProver(n, b.costs, 0)
	if !isConsistent {
		return impossible()
	}
	for iterations := firstIterations; ; iterations += iterations / 2 {
		for done := 0; done < iterations && (done == 0 || !b.isOver()); done += firstIterations {
			lp.iterate(firstIterations)
			b.work -= firstIterations * lp.work()
		}
		best.Bound = b.roundUp(lp.bound)
		if !b.reaches(best.Bound, cutoff) {
			best.offer(b.round(n, prover, lp.next.values))
			cutoff = min(cutoff, best.Cost)
		}
		if b.reaches(best.Bound, cutoff) || b.isOver() {
			return best
		}
		given, fixed := b.fix(n, lp, cutoff)
		if float64(fixed) >= fixedShare*float64(n.Atoms()) {
			rest := b.solveGiven(n, given, cutoff)
			best.offer(rest)
			best.Bound = max(best.Bound, min(cutoff, rest.Bound))
			return best
		}
		if lp.ceiling()-lp.bound < solvedShare*(cutoff-lp.bound) || lp.iterations > maxIterations {
			return b.branch(n, lp, given, best, cutoff)
		}
	}
}

// round returns a legal state near some values, if a short search finds one.
func (b *brancher) round(n *network.Network, prover *sat.Prover, values []float64) Result {
	prefer := make([]network.Truth, n.Atoms())
	for v := range n.Variables() {
		from, to := n.AtomsOf(v)
		top := int(from) + slices.Index(values[from:to], slices.Max(values[from:to]))
		prefer[top] = network.TruthOf(to-from > 1 || values[top] > 0.5)
	}
	steps := 4 * (n.Atoms() + n.Literals())
	b.work -= 2 * float64(steps)
	state := prover.Find(prefer, steps)
	if state == nil {
		return nothing()
	}
	return Result{State: state, Cost: b.costs.Of(n, state)}
}

// fix returns the atoms that have their value in every state cheaper than a cutoff.
func (b *brancher) fix(n *network.Network, lp *primalDual, cutoff float64) (given []network.Truth, fixed int) {
	given = slices.Repeat([]network.Truth{network.Unknown}, n.Atoms())
	for atom, reduced := range lp.reduced[:n.Atoms()] {
		if b.reaches(b.roundUp(lp.bound+math.Abs(reduced)), cutoff) {
			given[atom] = network.TruthOf(reduced < 0)
			fixed++
		}
	}
	return given, fixed
}

// branch tries both values of the atom that is furthest from either, in the most rows.
func (b *brancher) branch(n *network.Network, lp *primalDual, given []network.Truth, best Result, cutoff float64) Result {
	chosen, top := 0, -1.0
	for atom, x := range lp.next.values[:n.Atoms()] {
		const leastDoubt = 1e-3
		if score := (leastDoubt + min(x, 1-x)) / lp.columnSteps[atom]; score > top && given[atom] == network.Unknown {
			chosen, top = atom, score
		}
	}
	given[chosen] = network.TruthOf(lp.next.values[chosen] > 0.5)
	bound := cutoff
	for range 2 {
		if b.isOver() {
			return best
		}
		side := b.solveGiven(n, given, cutoff)
		best.offer(side)
		cutoff = min(cutoff, best.Cost)
		bound = min(bound, side.Bound)
		given[chosen] ^= 1
	}
	best.Bound = max(best.Bound, bound)
	return best
}

// solveGiven is solve among the states that agree with some atoms.
func (b *brancher) solveGiven(n *network.Network, given []network.Truth, cutoff float64) Result {
	b.work -= setUpWork * float64(n.Atoms()+n.Literals()) / 4
	state, free, err := sat.Settle(n, b.costs, given)
	if err != nil {
		return impossible()
	}
	total := Result{State: state, Cost: b.costs.OfBroken(free.Network)}
	total.Bound = total.Cost
	// The largest goes last, when the others have left it the tightest cutoff.
	parts := free.Components()
	slices.SortStableFunc(parts, func(a, b network.Part) int { return cmp.Compare(a.Literals(), b.Literals()) })
	for _, part := range parts {
		total.Bound += float64(part.Copies()) * leastCost(part.Network, b.costs)
	}
	for _, part := range parts {
		if b.reaches(total.Bound, cutoff) {
			return Result{Cost: math.Inf(1), Bound: total.Bound}
		}
		copies, least := float64(part.Copies()), leastCost(part.Network, b.costs)
		total.Bound -= copies * least
		own := b.solve(part.Network, (cutoff-total.Bound)/copies)
		total.Bound += copies * max(least, own.Bound)
		total.Cost += copies * own.Cost
		for i, atom := range part.Origins {
			if own.State != nil {
				state[free.Origins[atom]] = own.State[i%part.Atoms()]
			}
		}
	}
	if math.IsInf(total.Cost, 1) {
		total.State = nil
	}
	return total
}

// leastCost is a bound that takes no work: that of making every clause as its cost likes it.
func leastCost(n *network.Network, costs network.Costs) float64 {
	total := 0.0
	for clause := range n.Clauses() {
		total += min(0, costs[n.Tally(clause)])
	}
	return total
}

// grid is what is known of the costs that states can have.
type grid struct {
	// spacing divides every cost, or is 0.
	spacing float64
	// tolerance is the gap that counts as none.
	tolerance float64
}

func newGrid(n *network.Network, costs network.Costs) grid {
	// Weights have few decimals when people write them, and are divided among few clauses.
	const units, maxUnits = 120_000, 1 << 50
	divisor, isWhole, smallest := int64(0), true, 1.0
	for clause := range n.Clauses() {
		cost := math.Abs(costs[n.Tally(clause)])
		if cost == 0 || math.IsInf(cost, 1) {
			continue
		}
		smallest = min(smallest, cost)
		whole := math.Round(cost * units)
		isWhole = isWhole && whole < maxUnits && math.Abs(cost*units-whole) < 1e-12*whole
		for rest := int64(min(whole, maxUnits)); isWhole && rest != 0; {
			divisor, rest = rest, divisor%rest
		}
	}
	g := grid{tolerance: max(1e-9, 1e-6*smallest)}
	if isWhole {
		g.spacing = float64(divisor) / units
	}
	return g
}

// roundUp raises a bound to the next cost that a state can have.
func (g grid) roundUp(bound float64) float64 {
	const rounding = 0.01
	if g.spacing == 0 {
		return bound
	}
	return math.Ceil(bound/g.spacing-rounding) * g.spacing
}

// reaches reports whether a bound rules out every cost below a cutoff.
func (g grid) reaches(bound, cutoff float64) bool {
	const rounding = 1e-13
	return math.IsInf(bound, 1) || bound >= cutoff-g.tolerance-rounding*math.Abs(bound)
}
