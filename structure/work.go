package structure

import (
	"math"
	"slices"

	"github.com/athanor/athanor/logic"
)

// Literals that form a tree are counted in a pass over their facts. On a cycle, some
// variable's facts must be paired with each other, and a few hubs can make those pairs
// far more than the join planner, which knows only averages, expects.

// hubs holds, for each argument of each predicate, the root of the sum of its
// constants' squared degrees in the source where that is largest. The product of two
// bounds the pairs of their facts that share a constant.
type hubs [][]float64

func newHubs(signature *logic.Signature, sources []source) hubs {
	h := make(hubs, len(signature.Predicates))
	for _, p := range signature.Predicates {
		h[p.ID] = make([]float64, len(p.Args))
		for _, s := range sources {
			truth := s.Relations[p.ID].True
			for arg, size := range s.Sizes(p) {
				degrees, squares := make([]float64, size), 0.0
				for row := range truth.Len() {
					degree := &degrees[truth.Row(row)[arg]]
					squares, *degree = squares+2**degree+1, *degree+1
				}
				h[p.ID][arg] = max(h[p.ID][arg], math.Sqrt(squares))
			}
		}
	}
	return h
}

// work estimates the pairs that counting a clause has to list. Two target literals
// may name the same atom, which can close a cycle.
func (h hubs) work(c *logic.Clause, isTarget func(logic.Literal) bool) float64 {
	most := h.cycleWork(c.Literals, func(v int) int { return v })
	for i, a := range c.Literals {
		for _, b := range c.Literals[:i] {
			if a.Pred != b.Pred || !isTarget(a) {
				continue
			}
			most = max(most, h.cycleWork(c.Literals, func(v int) int {
				at := slices.IndexFunc(a.Args, func(t logic.Term) bool { return t.IsVar() && t.Var == v })
				if at >= 0 && b.Args[at].IsVar() {
					return b.Args[at].Var
				}
				return v
			}))
		}
	}
	return most
}

// cycleWork strips the tree-like parts from some renamed literals, as Graham's
// reduction does, and returns the pairs at the cheapest variable that is left.
func (h hubs) cycleWork(literals []logic.Literal, rename func(v int) int) float64 {
	edges := make([]varSet, len(literals))
	for i, literal := range literals {
		for _, t := range literal.Args {
			if t.IsVar() {
				edges[i] |= 1 << rename(t.Var)
			}
		}
	}
	for range literals {
		for i := range edges {
			var others varSet
			for j, other := range edges {
				if j != i {
					others |= other
				}
			}
			edges[i] &= others
			for j, other := range edges {
				// A test has no facts that could stand for those of a relation.
				canHold := literals[j].Pred != nil || edges[i].len() == 1
				if j != i && edges[i]&^other == 0 && canHold {
					edges[i] = 0
				}
			}
		}
	}
	cheapest, first := 0.0, map[int]float64{}
	for i, literal := range literals {
		for arg, t := range literal.Args {
			if literal.Pred == nil || !t.IsVar() || edges[i]>>rename(t.Var)&1 == 0 {
				continue
			}
			v, own := rename(t.Var), h[literal.Pred.ID][arg]
			if other, isMet := first[v]; isMet && (cheapest == 0 || own*other < cheapest) {
				cheapest = own * other
			}
			first[v] = own
		}
	}
	return cheapest
}
