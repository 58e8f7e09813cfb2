// Package mcmc samples ground networks by Markov chain Monte Carlo.
//
// A Target is a network with its costs, and a Chain is one state of it. A Move changes
// a chain and leaves the target's distribution as it is. An Ensemble is the one
// controller of chains, for inference and learning alike: it searches for modes, starts
// chains in them, and chooses the moves.
package mcmc

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/sparse"
)

// Target is the distribution that some costs give a network. It never changes.
type Target struct {
	*layout
	// costs is as given. In finite, hard clauses have a prohibitive cost.
	costs, finite network.Costs
	hasHard       bool
	gains         []float64 // the log-weight of each kind
}

// layout holds a network in the form that its chains share, whatever the costs.
//
// Clauses of one or two literals become a polynomial in the atoms, so that all
// clauses on a pair of atoms are one coupling. Each term has a kind: a vector of the
// false clauses, by tally, that it adds when its atoms are true.
type layout struct {
	Net            *network.Network
	kinds          *sparse.Set
	atomKinds      []int32
	couplingStarts []int32
	couplings      []coupling
	classes        classes
	triples        triples
	// long lists, for each literal, places in longClauses.
	long        network.Lists[network.Lit, int32]
	longClauses []network.Clause
	movable     []bool
	stars       [][]ray
	hasClusters bool
	hasBlocks   bool
	// circuit holds the gates of the first costs' hard clauses, or is nil.
	circuit *circuit
	// clauses counts the clauses of each tally, and joint those with several literals.
	clauses, joint []int32
	occurrences    func() *network.Lists[network.Lit, network.Clause]
}

type coupling struct {
	atom network.Atom
	kind int32
}

// sign is the change in a literal's truth as its atom turns true.
func sign(l network.Lit) float64 { return float64(1 - 2*(l&1)) }

// NewTarget prepares a network for sampling.
func NewTarget(n *network.Network, costs network.Costs) *Target {
	s := &layout{Net: n, kinds: sparse.NewSet(), hasBlocks: int(n.Variables()) < n.Atoms()}
	s.occurrences = sync.OnceValue(func() *network.Lists[network.Lit, network.Clause] {
		all := n.Occurrences(nil)
		return &all
	})
	s.addPolynomial()
	s.findClasses()
	s.triples = newTriples(n)
	s.clauses, s.joint = make([]int32, len(costs)), make([]int32, len(costs))
	for clause := range n.Clauses() {
		s.clauses[n.Tally(clause)]++
		if len(n.Clause(clause)) > 1 {
			s.joint[n.Tally(clause)]++
		}
		if len(n.Clause(clause)) > 3 {
			s.longClauses = append(s.longClauses, clause)
		}
	}
	s.long = network.NewLists(2*n.Atoms(), func(add func(l network.Lit, place int32)) {
		for place, clause := range s.longClauses {
			for _, l := range n.Clause(clause) {
				add(l, int32(place))
			}
		}
	})
	s.hasClusters = s.findMovable()
	s.findStars()
	t := s.With(costs)
	s.circuit = t.findGates()
	return t
}

func (s *layout) addPolynomial() {
	n := s.Net
	short := n.Occurrences(func(clause network.Clause) bool { return len(n.Clause(clause)) <= 2 })
	type product struct {
		atom  network.Atom
		tally network.Tally
		sign  float64
	}
	var products []product
	var own, shared sparse.Sum
	s.couplingStarts = []int32{0}
	s.atomKinds = make([]int32, n.Atoms())
	for atom := range network.Atom(n.Atoms()) {
		products = products[:0]
		for _, l := range []network.Lit{network.NewLit(atom, false), network.NewLit(atom, true)} {
			for _, clause := range short.Of(l) {
				literals := n.Clause(clause)
				other := literals[0] ^ literals[len(literals)-1] ^ l
				if len(literals) == 2 {
					products = append(products, product{other.Atom(), n.Tally(clause), sign(l) * sign(other)})
				}
				if len(literals) == 1 || !other.Negated() {
					own.Add(int32(n.Tally(clause)), -sign(l))
				}
			}
		}
		s.atomKinds[atom] = s.kinds.Add(own.Take())
		slices.SortFunc(products, func(a, b product) int { return cmp.Compare(a.atom, b.atom) })
		for i, p := range products {
			shared.Add(int32(p.tally), p.sign)
			if i+1 == len(products) || products[i+1].atom != p.atom {
				if kind := s.kinds.Add(shared.Take()); kind != sparse.Empty {
					s.couplings = append(s.couplings, coupling{p.atom, kind})
				}
			}
		}
		s.couplingStarts = append(s.couplingStarts, int32(len(s.couplings)))
	}
}

// hugeCost is the size beyond which costs keep only their order. Larger ones would
// round the small ones out of the fields.
const hugeCost = 1e9

// hardMargin is how much less likely, as a log-weight, breaking a hard clause is
// than the worst that the soft ones can do: too little for a float64 to see.
const hardMargin = 40

// With returns the same network under other costs.
func (s *layout) With(costs network.Costs) *Target {
	t := &Target{layout: s, costs: costs, finite: make(network.Costs, len(costs))}
	prohibitive := float64(hardMargin)
	for tally, clauses := range s.clauses {
		cost := costs[tally]
		if size := math.Abs(cost); size > hugeCost {
			cost = math.Copysign(hugeCost*(1+math.Log(size/hugeCost)), cost)
		}
		t.finite[tally] = cost
		if costs.IsHard(network.Tally(tally)) {
			t.hasHard = t.hasHard || clauses > 0
		} else {
			prohibitive += float64(clauses) * math.Abs(cost)
		}
	}
	for tally, cost := range t.finite {
		t.finite[tally] = min(cost, prohibitive)
	}
	t.gains = s.kinds.Dots(t.finite)
	for kind := range t.gains {
		t.gains[kind] = -t.gains[kind]
	}
	return t
}

// strongest returns the largest soft cost among the tallies that have a count.
func (t *Target) strongest(counts []int32) float64 {
	largest := 0.0
	for tally, count := range counts {
		if count > 0 && !t.costs.IsHard(network.Tally(tally)) {
			largest = max(largest, math.Abs(t.finite[tally]))
		}
	}
	return largest
}

// Work is counted in updates of a neighbour's field, which take a nanosecond or two.
// It depends on the seed alone, so limits on it keep results the same everywhere.
const (
	visitWork  = 4 // to draw an atom
	flipWork   = 10
	clauseWork = 2 // to update a clause of three or more
)

// Size returns the work of drawing and flipping every atom once.
func (s *layout) Size() int {
	return (visitWork+flipWork)*s.Net.Atoms() + len(s.couplings) + clauseWork*(len(s.triples.others)+s.long.Len())
}

// eachNeighbour visits the atoms with which one shares a clause, apart from its class's ties.
func (s *layout) eachNeighbour(atom network.Atom, visit func(other network.Atom)) {
	for _, b := range s.couplings[s.couplingStarts[atom]:s.couplingStarts[atom+1]] {
		visit(b.atom)
	}
	for _, run := range s.triples.runsOf(atom) {
		for _, p := range s.triples.others[run.from:run.to] {
			visit(p.first)
			visit(p.second)
		}
	}
	for l := network.NewLit(atom, false); l.Atom() == atom; l++ {
		for _, place := range s.long.Of(l) {
			for _, other := range s.Net.Clause(s.longClauses[place]) {
				visit(other.Atom())
			}
		}
	}
}
