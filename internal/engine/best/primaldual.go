package best

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// primalDual solves a relaxation by the primal-dual hybrid gradient method, with diagonal
// steps (Pock and Chambolle 2011) and restarted Halpern iterations (Lu and Yang 2024).
// It needs only passes over the rows, and any multipliers give a true bound.
type primalDual struct {
	*relaxation
	// bound is the best so far. Under its multipliers, a column that is not at its
	// cheaper end adds the size of its reduced cost to that.
	bound   float64
	reduced []float64
	// next is the last step's result, current the iterate, and anchor the last restart.
	next, current, anchor point
	columnSteps           []float64
	// balance trades the length of primal steps for that of dual ones.
	balance               float64
	age, iterations       int
	firstMove, lastMove   float64
	gradient, extrapolate []float64
}

type point struct{ values, multipliers []float64 }

func (p point) set(from point) {
	copy(p.values, from.values)
	copy(p.multipliers, from.multipliers)
}

func newPrimalDual(r *relaxation) *primalDual {
	columns := len(r.prices)
	p := &primalDual{
		relaxation: r, bound: math.Inf(-1), reduced: make([]float64, columns), columnSteps: make([]float64, columns),
		gradient: make([]float64, columns), extrapolate: make([]float64, 2*columns),
	}
	for _, at := range []*point{&p.next, &p.current, &p.anchor} {
		*at = point{slices.Repeat([]float64{0.5}, columns), make([]float64, len(r.rows))}
	}
	for _, l := range r.literals {
		p.columnSteps[l.Atom()]++
	}
	for column, rows := range p.columnSteps {
		p.columnSteps[column] = 1 / max(1, rows)
	}
	// Multipliers are about as large as prices, and values about 1.
	p.balance = floats.Norm(r.prices, 1) / float64(columns)
	if p.balance == 0 {
		p.balance = 1
	}
	return p
}

// work returns that of one iteration.
func (p *primalDual) work() float64 {
	return float64(2*len(p.literals) + 6*len(p.rows) + 6*len(p.prices))
}

// price fills in the reduced costs under some multipliers, and returns their bound.
func (p *primalDual) price(reduced, multipliers []float64) float64 {
	// byLiteral is free between steps.
	byLiteral, bound, start := p.extrapolate, p.constant, 0
	clear(byLiteral)
	for i := range p.rows {
		r := &p.rows[i]
		if y := multipliers[i]; y != 0 {
			bound += y * r.need
			for _, l := range p.literals[start:r.end] {
				byLiteral[l] += y
			}
		}
		start = r.end
	}
	for column, price := range p.prices {
		reduced[column] = price - byLiteral[2*column] + byLiteral[2*column+1]
		bound -= byLiteral[2*column+1]
		if reduced[column] < 0 {
			bound += reduced[column]
		}
	}
	return bound
}

func clamp(x, low, high float64) float64 {
	if x < low {
		return low
	}
	if x > high {
		return high
	}
	return x
}

// step makes one iteration, and returns the squared length of its move.
func (p *primalDual) step() float64 {
	p.price(p.gradient, p.current.multipliers)
	p.age++
	p.iterations++
	pull, move := 1/float64(p.age+1), 0.0
	for column, x := range p.current.values {
		next := clamp(x-p.gradient[column]*p.columnSteps[column]/p.balance, 0, 1)
		reflected := 2*next - x
		p.next.values[column] = next
		p.extrapolate[2*column], p.extrapolate[2*column+1] = reflected, 1-reflected
		p.current.values[column] = reflected + pull*(p.anchor.values[column]-reflected)
		move += (next - x) * (next - x) * p.balance
	}
	start := 0
	for i, y := range p.current.multipliers {
		r := &p.rows[i]
		lack := r.need
		for _, l := range p.literals[start:r.end] {
			lack -= p.extrapolate[l]
		}
		next := clamp(y+lack*p.balance/float64(r.end-start), r.least, r.penalty)
		reflected := 2*next - y
		p.next.multipliers[i] = next
		p.current.multipliers[i] = reflected + pull*(p.anchor.multipliers[i]-reflected)
		move += (next - y) * (next - y) / p.balance
		start = r.end
	}
	return move
}

// A restart comes when the move has shrunk enough, or has shrunk a little and grows
// again, or after a share of all iterations (Applegate and others 2021).
const (
	sufficientDecay = 0.2
	necessaryDecay  = 0.8
	longestShare    = 0.36
	stepsPerCheck   = 8
)

// iterate makes about some number of iterations, and renews the bound.
func (p *primalDual) iterate(iterations int) {
	for range iterations {
		move := math.Sqrt(p.step())
		if p.age == 1 {
			p.firstMove, p.lastMove = move, move
		}
		if p.age%stepsPerCheck != 0 {
			continue
		}
		isStalled := move < necessaryDecay*p.firstMove && move > p.lastMove
		p.lastMove = move
		if move < sufficientDecay*p.firstMove || isStalled || float64(p.age) > longestShare*float64(p.iterations) {
			p.restart()
		}
	}
	// Huge costs round the small ones out of the sums, and that must not pass for a proof.
	const rounding = 1e-14
	size := math.Abs(p.constant) + floats.Norm(p.prices, 1) + floats.Norm(p.next.multipliers, 1)
	if bound := p.price(p.gradient, p.next.multipliers) - rounding*size; bound > p.bound {
		p.bound = bound
		copy(p.reduced, p.gradient)
	}
}

func (p *primalDual) restart() {
	primal, dual, start := 0.0, 0.0, 0
	for column, x := range p.next.values {
		primal += (x - p.anchor.values[column]) * (x - p.anchor.values[column]) / p.columnSteps[column]
	}
	for i, y := range p.next.multipliers {
		dual += (y - p.anchor.multipliers[i]) * (y - p.anchor.multipliers[i]) * float64(p.rows[i].end-start)
		start = p.rows[i].end
	}
	const least = 1e-20
	if primal > least && dual > least {
		p.balance = math.Sqrt(p.balance * math.Sqrt(dual/primal))
	}
	p.current.set(p.next)
	p.anchor.set(p.next)
	p.age = 0
}

// ceiling estimates how high the bound can still rise: to the cost of the values, with
// what the hard rows lack charged at the largest multiplier.
func (p *primalDual) ceiling() float64 {
	values, dearest := p.next.values, floats.Norm(p.next.multipliers, math.Inf(1))
	cost, start := p.constant+floats.Dot(p.prices, values), 0
	for _, r := range p.rows {
		lack := r.need
		for _, l := range p.literals[start:r.end] {
			lack -= math.Abs(float64(l&1) - values[l.Atom()])
		}
		if r.least < 0 {
			lack = math.Abs(lack)
		}
		cost += max(0, lack) * min(r.penalty, dearest)
		start = r.end
	}
	return cost
}
