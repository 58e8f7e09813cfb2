package excerpt

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

// Constant is a constant in the numbering of the database.
type Constant struct {
	Type *logic.Type
	ID   int32
}

// Changes lists what some edits did to a database.
type Changes struct {
	// Atoms are listed in another way than before.
	Atoms []Atom
	// Joined and Left are the constants that came into their types, and went.
	Joined, Left []Constant
	// Closed are the predicates that were open, and are no longer.
	Closed []*logic.Predicate
}

// MayContradict reports whether evidence that broke no hard clause and left each block a
// value may have stopped doing so. It also reports true if it cannot tell in limit steps.
func (f *Finder) MayContradict(changes Changes, evidence *facts.Database, limit int) bool {
	w := f.newWalk(evidence, limit)
	if slices.ContainsFunc(changes.Closed, func(p *logic.Predicate) bool { return len(f.ofHard[p.ID]) > 0 }) {
		return true
	}
	joined := map[*logic.Type]int{}
	for _, c := range changes.Joined {
		joined[c.Type]++
	}
	for t, count := range joined {
		if f.db.Members(t) == count && w.isRangedOver(t, func(*literal) bool { return true }) {
			return true
		}
	}
	return slices.ContainsFunc(changes.Left, w.mayBeMissed) || slices.ContainsFunc(changes.Joined, w.constantBreaks) ||
		slices.ContainsFunc(changes.Atoms, w.atomBreaks) || w.steps <= 0
}

// isRangedOver reports whether a block, or a hard clause's EXIST, ranges over a type in some
// literal that passes a test.
func (w *walk) isRangedOver(t *logic.Type, test func(l *literal) bool) bool {
	for _, p := range w.db.Signature.Predicates {
		if slices.ContainsFunc(p.Exclusive, func(column int) bool { return p.Args[column] == t }) && test(&literal{Literal: logic.Literal{Pred: p}}) {
			return true
		}
	}
	for _, c := range w.hardClauses {
		if !slices.ContainsFunc(c.Vars, func(v logic.Variable) bool { return v.Existential && v.Type == t }) {
			continue
		}
		isWide := func(l literal) bool { return l.wide != 0 }
		if !slices.ContainsFunc(c.literals, isWide) || slices.ContainsFunc(c.literals, func(l literal) bool { return isWide(l) && test(&l) }) {
			return true
		}
	}
	return false
}

// mayBeMissed reports whether a constant that left may have been the last hope of a block or
// an existential, or the last rival of a block's value.
func (w *walk) mayBeMissed(c Constant) bool {
	return w.isRangedOver(c.Type, func(l *literal) bool {
		r := &w.evidence.Relations[l.Pred.ID]
		return l.Negated || r.Open && r.False.Len() > 0 || l.Pred.HasBlocks() && (l.wide != 0 || w.db.Members(c.Type) <= 1)
	})
}

func (w *walk) constantBreaks(joined Constant) bool {
	for _, c := range w.hardClauses {
		for v, variable := range c.Vars {
			w.binding[v] = joined.ID
			if variable.Type == joined.Type && !variable.Existential && w.isBroken(c, 1<<v) {
				return true
			}
		}
	}
	return false
}

func (w *walk) atomBreaks(atom Atom) bool {
	p := atom.Pred
	if !p.HasBlocks() {
		return w.breaksClause(p, atom.Args)
	}
	block := blockOf(p, atom.Args)
	if w.valuesLeft(p, block) == 0 {
		return true
	}
	return len(w.ofHard[p.ID]) > 0 && !w.eachAtom(p, block, func(other []int32) bool { return !w.breaksClause(p, other) })
}

// breaksClause reports whether an atom is, or was until a constant left, in a false grounding.
func (w *walk) breaksClause(p *logic.Predicate, atom []int32) bool {
	return slices.ContainsFunc(w.ofHard[p.ID], func(o occurrence) bool {
		if !w.match(o.literal, atom) {
			return false
		}
		bound := o.literal.vars & o.universal
		for v, variable := range o.Vars {
			if bound.has(v) && !w.db.IsMember(variable.Type, w.binding[v]) {
				return false
			}
		}
		return w.isBroken(o.clause, bound)
	})
}

// isBroken reports whether the binding of some variables leads to a false grounding.
func (w *walk) isBroken(c *clause, bound variables) bool {
	stop := func([]int32) bool { return false }
	s := search{walk: w, clause: c, most: isFalse, visit: func() bool {
		return slices.ContainsFunc(c.literals, func(l literal) bool {
			return l.wide != 0 && (!w.eachInstance(c, &l, isTrue, stop) || !w.eachInstance(c, &l, isOpen, stop))
		})
	}}
	return !s.from(bound)
}
