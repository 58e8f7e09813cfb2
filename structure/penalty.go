package structure

import (
	"math"
	"slices"

	"github.com/athanor/athanor/logic"
)

// No fixed penalty suits all data: chance gains more from 30 atoms than a real rule
// does from a sparse relation. The best of n useless clauses gains about log n nats,
// so by default a clause pays its description, which is the logarithm of the number
// of clauses like it, and a margin.

// margin is what the first clause pays beyond its description. With it, chance
// rarely supplies one.
const margin = 4.5

// easing times the logarithm of the number of clauses found is taken off the margin.
// As with false discovery rates, each finding makes the next more credible.
const easing = 2.0

// pathShare scales the description of a plain path. Few clauses are such paths.
const pathShare = 0.6

// keepShare is the part of its price that a learned clause must go on earning. Later
// clauses take over some of its gain without making it wrong.
const keepShare = 0.5

const (
	// givenNats is what a given clause must earn to stay. No search picked it, so it
	// pays only for its weight, as in Akaike's criterion.
	givenNats = 1
	// tieNats is added for a tie. It may pass without predicting better, so the score alone
	// must vouch for it, and checking one costs as much as counting thousands of clauses.
	tieNats = margin
	// constantTimes counts each constant twice: the small groups of atoms that
	// constants single out are alike in ways that the model does not know.
	constantTimes = 2
	// looseChainNats is added for a literal that hangs loose from an intermediate
	// variable. Its count mostly measures the size of the database.
	looseChainNats = 20
)

// description returns the nats that it takes to pick a clause: its target, and then
// the predicate, sign and arguments of each other literal, in any order.
func (l *language) description(c *logic.Clause) float64 {
	orders, _ := math.Lgamma(float64(len(c.Literals)))
	nats := math.Log(float64(len(l.targets))) + l.literalNats()*float64(len(c.Literals)-1) - orders
	met := map[*logic.Type]int{} // variables so far
	var seen, predicted varSet
	first := slices.IndexFunc(c.Literals, l.predicts)
	for i, literal := range slices.Concat(c.Literals[first:], c.Literals[:first]) {
		if l.predicts(literal) {
			predicted |= varsOf(literal)
		} else if !literal.Negated {
			nats += math.Ln2
		}
		for arg, term := range literal.Args {
			if !term.IsVar() {
				if literal.Pred != nil {
					nats += constantTimes * math.Log(float64(1+len(l.constants[literal.Pred.Args[arg].ID])))
				}
				continue
			}
			t, isNew := c.Vars[term.Var].Type, seen>>term.Var&1 == 0
			if i > 0 || !isNew {
				nats += math.Log(float64(met[t] + 1))
			}
			seen |= 1 << term.Var
			if isNew {
				met[t]++
			}
		}
	}
	if l.isPlainPath(c) {
		return pathShare * nats
	}
	shared := sharedVars(c.Literals)
	for _, literal := range c.Literals {
		if isLooseEnd(literal, shared) && varsOf(literal)&predicted == 0 {
			nats += looseChainNats
		}
	}
	return nats
}

// literalNats picks a usable predicate, or equality.
func (l *language) literalNats() float64 { return math.Log(float64(len(l.usable) + 1)) }

// penalties prices edits.
type penalties struct {
	// fixed is the user's penalty for each literal, or nil.
	fixed *float64
	// literal is the least that changing a literal adds to a description.
	literal float64
	// found is the number of learned clauses in the model.
	found int
}

func (t penalties) price(literals int, nats, nat float64) float64 {
	if t.fixed != nil {
		return *t.fixed * float64(literals)
	}
	return nats * nat
}

func (t penalties) margin() float64 { return max(0, margin-easing*math.Log(float64(1+t.found))) }

// least returns about the lowest price of a clause of some length.
func (t penalties) least(length int, nat float64) float64 {
	return t.price(length, t.margin()+pathShare*t.literal*float64(length-1), nat)
}

func (t penalties) add(c *candidate) edit {
	nats := t.margin() + c.description
	if c.isTie() {
		nats += tieNats
	}
	return edit{added: c, penalty: t.price(len(c.clause.Literals), nats, c.nat), nat: c.nat}
}

// keepNats is what a learned clause must earn to stay.
func keepNats(description float64) float64 { return keepShare * (margin/2 + description) }

func (t penalties) refund(m *member, nat float64) float64 {
	if m.isGiven {
		return t.price(len(m.clause.Literals), givenNats, nat)
	}
	return t.price(len(m.clause.Literals), keepNats(m.description), nat)
}

func (t penalties) drop(members ...*member) edit {
	e := edit{dropped: members}
	for _, m := range members {
		e.penalty, e.nat = e.penalty-t.refund(m, m.counts.nat), max(e.nat, m.counts.nat)
	}
	return e
}

// merge puts one clause in the place of several.
func (t penalties) merge(members []*member, c *candidate) edit {
	e := edit{added: c, dropped: members, penalty: t.price(len(c.clause.Literals), keepNats(c.description), c.nat), nat: c.nat}
	for _, m := range members {
		e.penalty -= t.refund(m, c.nat)
	}
	return e
}

func (t penalties) replace(m *member, r revision) edit {
	e := edit{added: r.candidate, dropped: []*member{m}, nat: r.nat}
	longer := r.description - m.description
	if saved := len(m.clause.Literals) - len(r.clause.Literals); saved > 0 && !m.isGiven {
		e.penalty = -t.price(saved, keepShare*max(-longer, t.literal), r.nat)
	} else {
		e.penalty = t.price(r.changed, max(t.margin(), margin/2)+max(longer, t.literal*float64(r.changed)), r.nat)
	}
	return e
}
