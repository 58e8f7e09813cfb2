package structure

import (
	"cmp"
	"math"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/logic"
)

// Extending every target, or every clause of a large model, by every predicate would take the
// square of their number. So many clauses are each extended by their partners alone: the
// predicates whose facts are about the same things far more, or far less, often than by chance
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

// role is one argument of a predicate, with one constant for each of its attributes. Things are
// the constants of the other types, numbered through all databases.
type role struct {
	pred   *logic.Predicate
	of     *logic.Type
	things []int32
}

// roles returns all that the facts have, and the number of things of each type.
func (l *language) roles(databases []*facts.Database) (roles []role, things []int) {
	things = make([]int, len(l.constants))
	numbers, plays := facts.NewTable(3), facts.NewTable(2)
	var values facts.Domain
	for _, db := range databases {
		for _, p := range l.usable {
			truth := db.Relations[p.ID].True
			for row := range truth.Len() {
				attributes := ""
				for arg, t := range p.Args {
					if l.constants[t.ID] != nil {
						attributes += db.Domains[t.ID].Name(truth.Row(row)[arg]) + ","
					}
				}
				for arg, t := range p.Args {
					if l.constants[t.ID] != nil {
						continue
					}
					number, isNew := numbers.Add([]int32{int32(p.ID), int32(arg), values.Add(attributes)})
					if isNew {
						roles = append(roles, role{pred: p, of: t})
					}
					thing := int32(things[t.ID]) + truth.Row(row)[arg]
					if _, isNew := plays.Add([]int32{int32(number), thing}); isNew {
						roles[number].things = append(roles[number].things, thing)
					}
				}
			}
		}
		for t := range things {
			things[t] += db.Domains[t].Len()
		}
	}
	return roles, things
}

// findPartners lists, for each predicate, those with a type of things in common, the strongest first.
func (l *language) findPartners(databases []*facts.Database) [][]partner {
	roles, things := l.roles(databases)
	rolesOf, own := make([][][]int, len(things)), make([][]role, len(l.isTarget))
	for t, count := range things {
		rolesOf[t] = make([][]int, count)
	}
	for number, r := range roles {
		own[r.pred.ID] = append(own[r.pred.ID], r)
		for _, thing := range r.things {
			rolesOf[r.of.ID][thing] = append(rolesOf[r.of.ID][thing], number)
		}
	}
	partners := make([][]partner, len(own))
	parallel.Each(len(own), func(_, id int) {
		best, shared := make([]partner, len(own)), make([]float64, len(roles))
		for _, r := range own[id] {
			clear(shared)
			for _, thing := range r.things {
				for _, other := range rolesOf[r.of.ID][thing] {
					shared[other]++
				}
			}
			for number, other := range roles {
				if other.of == r.of {
					expected := float64(len(r.things)) * float64(len(other.things)) / float64(things[r.of.ID])
					best[other.pred.ID] = partner{other.pred, max(best[other.pred.ID].nats, surprise(shared[number], expected))}
				}
			}
		}
		if len(own[id]) > 0 {
			best[id].nats = math.Inf(1)
		}
		best = strongestFirst(slices.DeleteFunc(best, func(p partner) bool { return p.pred == nil }))
		partners[id] = best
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
