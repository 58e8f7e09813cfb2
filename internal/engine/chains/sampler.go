// Package chains samples ground networks by Markov chain Monte Carlo.
package chains

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/sparse"
)

// Sampler holds a network in the form that its chains share.
//
// Clauses of one or two literals become a polynomial in the atoms, so that all
// clauses on a pair of atoms are one bond. Each term has a kind: a vector of the
// false clauses, by tally, that it adds when its atoms are true.
type Sampler struct {
	Net        *network.Network
	kinds      *sparse.Set
	atomKinds  []int32
	bondStarts []int32
	bonds      []bond
	crowds     crowds
	// triples lists, from tripleStarts of each literal, its clauses of three.
	tripleStarts []int32
	triples      []triple
	// long lists, for each literal, places in longClauses.
	long        network.Lists
	longClauses []int32
	movable     []bool
	stars       [][]ray
	hasClusters bool
	hasBlocks   bool

	// costs is as given. In finite, hard clauses have a prohibitive cost.
	costs, finite network.Costs
	hasHard       bool
	gains         []float64 // the log-weight of each kind

	occurrences func() *network.Lists
}

type bond struct{ atom, kind int32 }

// triple is a clause of three literals, as one of them sees it.
type triple struct {
	first, second network.Lit
	tally         int32
}

// sign is the change in a literal's truth as its atom turns true.
func sign(l network.Lit) float64 { return float64(1 - 2*(l&1)) }

// NewSampler prepares a network for sampling.
func NewSampler(n *network.Network, costs network.Costs) *Sampler {
	s := &Sampler{Net: n, kinds: sparse.NewSet(), hasBlocks: int(n.Variables()) < n.Atoms()}
	s.occurrences = sync.OnceValue(func() *network.Lists {
		all := n.Occurrences(nil)
		return &all
	})
	s.addPolynomial()
	s.findCrowds()
	s.addTriples()
	for clause := range n.Clauses() {
		if len(n.Clause(clause)) > 3 {
			s.longClauses = append(s.longClauses, clause)
		}
	}
	s.long = network.NewLists(2*n.Atoms(), func(add func(key, item int32)) {
		for place, clause := range s.longClauses {
			for _, l := range n.Clause(clause) {
				add(int32(l), int32(place))
			}
		}
	})
	s.hasClusters = s.findMovable()
	s.findStars()
	s.SetCosts(costs)
	return s
}

func (s *Sampler) addPolynomial() {
	n := s.Net
	short := n.Occurrences(func(clause int32) bool { return len(n.Clause(clause)) <= 2 })
	type product struct {
		atom, tally int32
		sign        float64
	}
	var products []product
	var own, shared sparse.Sum
	s.bondStarts = []int32{0}
	s.atomKinds = make([]int32, n.Atoms())
	for atom := range int32(n.Atoms()) {
		products = products[:0]
		for _, l := range []network.Lit{network.NewLit(atom, false), network.NewLit(atom, true)} {
			for _, clause := range short.Of(int32(l)) {
				literals := n.Clause(clause)
				other := literals[0] ^ literals[len(literals)-1] ^ l
				if len(literals) == 2 {
					products = append(products, product{other.Atom(), n.Tally(clause), sign(l) * sign(other)})
				}
				if len(literals) == 1 || !other.Negated() {
					own.Add(n.Tally(clause), -sign(l))
				}
			}
		}
		s.atomKinds[atom] = s.kinds.Add(own.Take())
		slices.SortFunc(products, func(a, b product) int { return cmp.Compare(a.atom, b.atom) })
		for i, p := range products {
			shared.Add(p.tally, p.sign)
			if i+1 == len(products) || products[i+1].atom != p.atom {
				if kind := s.kinds.Add(shared.Take()); kind != sparse.Empty {
					s.bonds = append(s.bonds, bond{p.atom, kind})
				}
			}
		}
		s.bondStarts = append(s.bondStarts, int32(len(s.bonds)))
	}
}

func (s *Sampler) addTriples() {
	n := s.Net
	three := n.Occurrences(func(clause int32) bool { return len(n.Clause(clause)) == 3 })
	s.tripleStarts = make([]int32, 1, 2*n.Atoms()+1)
	s.triples = make([]triple, 0, three.Len())
	for l := range network.Lit(2 * n.Atoms()) {
		for _, clause := range three.Of(int32(l)) {
			literals := n.Clause(clause)
			at := slices.Index(literals, l)
			s.triples = append(s.triples, triple{literals[(at+1)%3], literals[(at+2)%3], n.Tally(clause)})
		}
		s.tripleStarts = append(s.tripleStarts, int32(len(s.triples)))
	}
}

// hugeCost is the size beyond which costs keep only their order. Larger ones would
// round the small ones out of the fields.
const hugeCost = 1e9

// SetCosts changes the costs. Existing chains must be refreshed before they move.
func (s *Sampler) SetCosts(costs network.Costs) {
	s.costs, s.finite, s.hasHard = costs, slices.Clone(costs), false
	for tally, cost := range costs {
		if size := math.Abs(cost); size > hugeCost {
			s.finite[tally] = math.Copysign(hugeCost*(1+math.Log(size/hugeCost)), cost)
		}
	}
	if slices.Contains(costs, math.Inf(1)) {
		s.hasHard = costs.AnyHard(s.Net)
		prohibitive := s.finite.Prohibitive(s.Net)
		for tally, cost := range s.finite {
			s.finite[tally] = min(cost, prohibitive)
		}
	}
	s.gains = s.kinds.Dots(s.finite)
	for kind := range s.gains {
		s.gains[kind] = -s.gains[kind]
	}
}

// strongest returns the largest cost of a clause that ties variables together.
func (s *Sampler) strongest() float64 {
	largest := 0.0
	for clause := range s.Net.Clauses() {
		if len(s.Net.Clause(clause)) > 1 {
			largest = max(largest, math.Abs(s.finite[s.Net.Tally(clause)]))
		}
	}
	return largest
}

// Size estimates the work of flipping every atom once.
func (s *Sampler) Size() int { return s.Net.Atoms() + len(s.bonds) + len(s.triples) + s.long.Len() }
