package structure

import (
	"cmp"
	"math"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/logic"
)

// Extending every target, or every clause of a large model, by every predicate would take the
// square of their number. So many clauses are each extended by their partners alone: the
// predicates whose facts are about the same things, or pairs, far more or less often than by chance
// (Friedman, Nachman and Pe'er, "The Sparse Candidate Algorithm", 1999).

// breadth is the fewest predicates that a clause is extended by, and the most clauses that are
// extended by all. That leaves the search over an ordinary schema complete.
const breadth = 16

// partner is a predicate, and the nats by which its things depart from chance beside another's.
type partner struct {
	pred *logic.Predicate
	nats float64
}

// extenders returns the predicates to extend a clause by, if it is one of so many.
func (l *language) extenders(c *logic.Clause, among int) []*logic.Predicate {
	limit := l.breadthAmong(among)
	if limit >= len(l.usable) {
		return l.usable
	}
	var near []partner
	for _, p := range (logic.Feature{Clause: c}).Predicates() {
		own := l.partners()[p.ID]
		near = append(near, own[:min(limit, len(own))]...)
	}
	var preds []*logic.Predicate
	isTaken := map[*logic.Predicate]bool{}
	for _, p := range strongestFirst(near) {
		if len(preds) < limit && !isTaken[p.pred] {
			preds, isTaken[p.pred] = append(preds, p.pred), true
		}
	}
	return preds
}

func (l *language) breadthAmong(clauses int) int {
	return max(breadth, breadth*len(l.usable)/max(1, clauses))
}

func strongestFirst(partners []partner) []partner {
	slices.SortFunc(partners, func(a, b partner) int { return cmp.Or(cmp.Compare(b.nats, a.nats), a.pred.ID-b.pred.ID) })
	return partners
}

// role is one argument of a predicate, or two in some order, with one constant for each of its
// attributes. Its things are the constants, or pairs of them, that have such a fact.
type role struct {
	pred *logic.Predicate
	// of holds the arguments' types, the second nil if there is one, and all counts their things.
	of     [2]*logic.Type
	all    float64
	things []int32
}

func newRole(databases []*facts.Database, p *logic.Predicate, first, second int) role {
	r := role{pred: p, of: [2]*logic.Type{p.Args[first]}}
	if second != first {
		r.of[1] = p.Args[second]
	}
	for _, db := range databases {
		sizes := db.Sizes(p)
		things := float64(sizes[first])
		if second != first {
			things *= float64(sizes[second])
		}
		r.all += things
	}
	return r
}

// roles returns all that the facts have, and the number of their things.
func (l *language) roles(databases []*facts.Database) (roles []role, count int) {
	numbers, things, plays := facts.NewTable(4), facts.NewTable(5), facts.NewTable(2)
	var values facts.Domain
	for _, p := range l.usable {
		var ofThings, ofValues []int
		for arg, t := range p.Args {
			if l.constants[t.ID] == nil {
				ofThings = append(ofThings, arg)
			} else {
				ofValues = append(ofValues, arg)
			}
		}
		for source, db := range databases {
			truth := db.Relations[p.ID].True
			for row := range truth.Len() {
				args, attributes := truth.Row(row), ""
				for _, arg := range ofValues {
					attributes += db.Domains[p.Args[arg].ID].Name(args[arg]) + ","
				}
				for _, first := range ofThings {
					for _, second := range ofThings {
						number, isNew := numbers.Add([]int32{int32(p.ID), int32(first), int32(second), values.Add(attributes)})
						if isNew {
							roles = append(roles, newRole(databases, p, first, second))
						}
						thing, _ := things.Add([]int32{int32(source), int32(p.Args[first].ID), args[first], int32(p.Args[second].ID), args[second]})
						if _, isNew := plays.Add([]int32{int32(number), int32(thing)}); isNew {
							roles[number].things = append(roles[number].things, int32(thing))
						}
					}
				}
			}
		}
	}
	return roles, things.Len()
}

// findPartners lists, for each predicate, those with a type of things in common, the strongest first.
func (l *language) findPartners(databases []*facts.Database) [][]partner {
	roles, things := l.roles(databases)
	own := make([][]role, len(l.isTarget))
	for _, r := range roles {
		own[r.pred.ID] = append(own[r.pred.ID], r)
	}
	rolesOf := network.NewLists(things, func(add func(thing, number int32)) {
		for number, r := range roles {
			for _, thing := range r.things {
				add(thing, int32(number))
			}
		}
	})
	partners := make([][]partner, len(own))
	parallel.Each(len(own), func(_, id int) {
		best, shared := make([]partner, len(own)), make([]float64, len(roles))
		for _, r := range own[id] {
			clear(shared)
			for _, thing := range r.things {
				for _, other := range rolesOf.Of(thing) {
					shared[other]++
				}
			}
			for number, other := range roles {
				if other.of == r.of {
					expected := float64(len(r.things)) * float64(len(other.things)) / r.all
					best[other.pred.ID] = partner{other.pred, max(best[other.pred.ID].nats, surprise(shared[number], expected))}
				}
			}
		}
		if len(own[id]) > 0 {
			best[id].nats = math.Inf(1)
		}
		partners[id] = strongestFirst(slices.DeleteFunc(best, func(p partner) bool { return p.pred == nil }))
	})
	return partners
}

// surprise returns the log-likelihood ratio of a Poisson count against its expectation.
func surprise(count, expected float64) float64 {
	if count == 0 {
		return expected
	}
	return count*math.Log(count/expected) - count + expected
}
