package structure

import (
	"math"

	"github.com/athanor/athanor/logic"
)

// tariff prices changes to the model.
//
// No fixed penalty suits all data: chance gains more from 30 atoms than a real rule
// does from a sparse relation. The best of n useless clauses gains about log n nats,
// so a clause pays the logarithm of the number of clauses like it, and a margin.
type tariff struct {
	// fixed is the user's penalty for each literal, or nil.
	fixed *float64
	// first and further are the nats of a clause's first literal and of each other.
	first, further float64
}

const margin = 3.0

const share = 1.0

const (
	// givenNats is what a given clause must gain to stay. No search picked it, so it
	// pays only for its weight, as in Akaike's criterion.
	givenNats = 1.0
)

func newTariff(l *language, units []*logic.Clause, fixed *float64) tariff {
	extensions := 0
	for _, c := range units {
		extensions += len(l.extensions(c))
	}
	n := float64(max(1, len(units)))
	return tariff{fixed, math.Log(n), share * math.Log(1+float64(extensions)/n)}
}

func (t tariff) price(literals int, nats, nat float64) float64 {
	if t.fixed != nil {
		return *t.fixed * float64(literals)
	}
	return nats * nat
}

func (t tariff) ofClause(length int, nat float64) float64 {
	return t.price(length, margin+t.first+t.further*float64(length-1), nat)
}

func (t tariff) add(c *candidate) edit {
	return edit{added: c, penalty: t.ofClause(len(c.clause.Literals), c.nat), nat: c.nat}
}

func (t tariff) drop(m *member) edit {
	length, nat := len(m.clause.Literals), m.counts.nat
	if m.isGiven {
		return edit{dropped: m, penalty: -t.price(length, givenNats, nat), nat: nat}
	}
	return edit{dropped: m, penalty: -t.ofClause(length, nat), nat: nat}
}

func (t tariff) replace(m *member, r revision) edit {
	e := edit{added: r.candidate, dropped: m, nat: r.nat}
	if saved := len(m.clause.Literals) - len(r.clause.Literals); saved > 0 && !m.isGiven {
		e.penalty = -t.price(saved, t.further*float64(saved), r.nat)
	} else {
		e.penalty = t.price(r.changed, margin+t.further*float64(r.changed), r.nat)
	}
	return e
}
