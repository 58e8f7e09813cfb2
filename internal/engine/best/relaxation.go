package best

import (
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/network"
)

// relaxation is a network as a linear program, in which each atom is a number from 0 to 1.
// Its least cost is a lower bound on that of a state.
type relaxation struct {
	// The cost is constant, plus each column's price times its value, plus the rows'
	// penalties. The columns are the atoms, and then some that stand for clauses.
	constant float64
	prices   []float64
	rows     []row
	literals []network.Lit
}

// row asks that its literals add up to need at least, and charges for each unit that
// they lack. Its multiplier lies from least to penalty; a block's may be negative.
type row struct {
	end                  int // of its literals
	need, least, penalty float64
}

func relax(n *network.Network, costs network.Costs) *relaxation {
	r := &relaxation{prices: make([]float64, n.Atoms())}
	for v := range n.Variables() {
		if from, to := n.AtomsOf(v); to-from > 1 {
			for atom := from; atom < to; atom++ {
				r.literals = append(r.literals, network.NewLit(atom, false))
			}
			r.rows = append(r.rows, row{len(r.literals), 1, math.Inf(-1), math.Inf(1)})
		}
	}
	covered := eachClique(n, costs, func(literals []network.Lit, cost float64) { r.addRow(len(literals)-1, cost, literals...) })
	for clause := range n.Clauses() {
		literals, cost := n.Clause(clause), costs[n.Tally(clause)]
		switch {
		case covered[clause] || cost == 0:
		case len(literals) == 1 && !math.IsInf(cost, 1):
			r.charge(literals[0], cost)
		case cost > 0:
			r.addRow(1, cost, literals...)
		case len(literals) == 2:
			// Both are false if the first is, unless the second is true.
			r.charge(literals[0], cost)
			r.addRow(1, -cost, literals[0], literals[1].Not())
		default:
			holds := network.NewLit(network.Atom(len(r.prices)), false)
			r.prices = append(r.prices, 0)
			r.charge(holds, cost)
			for _, l := range literals {
				r.addRow(1, -cost, l.Not(), holds)
			}
		}
	}
	return r
}

// charge adds a cost for a literal's being false.
func (r *relaxation) charge(l network.Lit, cost float64) {
	if l.Negated() {
		r.prices[l.Atom()] += cost
	} else {
		r.constant += cost
		r.prices[l.Atom()] -= cost
	}
}

func (r *relaxation) addRow(need int, penalty float64, literals ...network.Lit) {
	r.literals = append(r.literals, literals...)
	r.rows = append(r.rows, row{end: len(r.literals), need: float64(need), penalty: penalty})
}

// cliqueWork is the work, for each clause, after which the search for cliques ends.
const cliqueWork = 64

// eachClique finds sets of three or more literals of which each two are a clause, and
// visits them with the cost that those share. Each false literal after the first costs at
// least that, whereas the clauses alone would let all be half true for nothing. It marks
// the clauses that it used: a soft one once at most.
func eachClique(n *network.Network, costs network.Costs, visit func(literals []network.Lit, cost float64)) (covered []bool) {
	covered = make([]bool, n.Clauses())
	pairs := n.Occurrences(func(clause network.Clause) bool { return len(n.Clause(clause)) == 2 && costs[n.Tally(clause)] > 0 })
	partner := func(clause network.Clause, l network.Lit) network.Lit {
		return n.Clause(clause)[0] ^ n.Clause(clause)[1] ^ l
	}
	// joined counts the members that a literal is joined to, as long as that is all of them.
	joined, isMember := make([]int32, 2*n.Atoms()), make([]bool, 2*n.Atoms())
	work := cliqueWork * pairs.Len()
	for seed := network.Clause(0); seed < n.Clauses() && work > 0; seed++ {
		cost := costs[n.Tally(seed)]
		if covered[seed] || len(n.Clause(seed)) != 2 || cost <= 0 {
			continue
		}
		// A clique of unequal costs would lose the differences.
		isUsable := func(clause network.Clause) bool {
			return costs[n.Tally(clause)] == cost && (!covered[clause] || math.IsInf(cost, 1))
		}
		var members []network.Lit
		admit := func(l network.Lit) {
			for _, clause := range pairs.Of(l) {
				if other := partner(clause, l); joined[other] == int32(len(members)) && isUsable(clause) {
					joined[other]++
				}
			}
			work -= len(pairs.Of(l))
			members = append(members, l)
		}
		first := n.Clause(seed)[0]
		admit(first)
		admit(n.Clause(seed)[1])
		for _, clause := range pairs.Of(first) {
			if other := partner(clause, first); joined[other] == int32(len(members)) {
				admit(other)
			}
		}
		for _, clause := range pairs.Of(first) {
			joined[partner(clause, first)] = 0
		}
		if len(members) < 3 {
			continue
		}
		for _, l := range members {
			isMember[l] = true
		}
		for _, l := range members {
			for _, clause := range pairs.Of(l) {
				covered[clause] = covered[clause] || isMember[partner(clause, l)] && isUsable(clause)
			}
		}
		for _, l := range members {
			isMember[l] = false
		}
		visit(slices.Clip(members), cost)
	}
	return covered
}
