package network

import "math"

// Dislikes reports whether a clause is false or, if its cost is negative, true.
func (c Costs) Dislikes(n *Network, state []Truth, clause Clause) bool {
	cost := c[n.Tally(clause)]
	return cost != 0 && n.Satisfies(state, clause) == (cost < 0)
}

// Costs holds the cost of a false clause, by the number of its tally.
type Costs []float64

// IsHard reports whether clauses with a tally must hold.
func (c Costs) IsHard(tally Tally) bool { return c[tally] > math.MaxFloat64 }

// AnyHard reports whether a network has a hard clause.
func (c Costs) AnyHard(n *Network) bool {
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
func (c Costs) Prohibitive(n *Network) float64 {
	total := float64(hardMargin)
	for clause := range n.Clauses() {
		if tally := n.Tally(clause); !c.IsHard(tally) {
			total += math.Abs(c[tally])
		}
	}
	return total
}

// Of returns the total cost of the clauses that are false in a state, or broken.
func (c Costs) Of(n *Network, state []Truth) float64 {
	total := c.OfBroken(n)
	for clause := range n.Clauses() {
		if !n.Satisfies(state, clause) {
			total += c[n.Tally(clause)]
		}
	}
	return total
}

// OfBroken returns the total cost of the clauses that were false when a network was cut.
func (c Costs) OfBroken(n *Network) float64 {
	total := 0.0
	for _, tally := range n.Broken {
		total += c[tally]
	}
	return total
}
