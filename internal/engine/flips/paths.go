package flips

import (
	"math/bits"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/logic"
)

// In "EXIST z F(x,z) ^ F(z,y)" a flip can change several instances. But all literals of F have one
// sign, so a flip one way can only make witnesses, and the other way only unmake them. It makes the
// first if some literals name the atom and the others hold already. It unmakes the last if every
// witness needs the atom.

// path is a quantifier with one case, in which all literals of the flipped predicate have one sign.
type path struct {
	// wantsTrue says that witnesses need true atoms.
	wantsTrue bool
	// needed holds the outer variables followed by an atom that all their witnesses need.
	needed *facts.Table
	outer  []join.Arg
	inner  join.Set
	// completions has one for each choice of the literals that name the atom.
	completions []completion
}

// completion is what else a witness needs if some literals hold. It has no other inner
// variables than they have.
type completion struct {
	literals []bind.Literal
	rest     join.Query
}

// maxPathLiterals keeps the choices of completions, which are multiplied out, to 127.
const maxPathLiterals = 3

func (q *quantifier) isPath(pred *logic.Predicate) bool {
	own := q.literalsOf(pred)
	return len(q.cases) == 1 && len(q.cases[0].nested) == 0 && !pred.HasBlocks() && len(own) <= maxPathLiterals &&
		!slices.ContainsFunc(own, func(l bind.Literal) bool { return l.Negated != own[0].Negated })
}

// newPath returns nil if it is too much work. witnesses counts those of each tuple of the outer
// variables.
func (q *quantifier) newPath(w *bind.World, pred *logic.Predicate, inner join.Set, witnesses *facts.Table) *path {
	c, own := q.cases[0], q.literalsOf(pred)
	p := &path{wantsTrue: own[0].Negated, outer: q.some.Args, inner: inner}
	for chosen := uint(1); chosen < 1<<len(own); chosen++ {
		next, named := completion{rest: c.Side}, join.Set(0)
		next.rest.Atoms = slices.Clone(c.Side.Atoms)
		choice := chosen
		for _, l := range c.Literals {
			isNamed := l.Pred == pred && choice&1 == 1
			if l.Pred == pred {
				choice >>= 1
			}
			if isNamed {
				next.literals, named = append(next.literals, l), named|join.SetOf(l.Args...)
			} else {
				next.rest.Atoms = append(next.rest.Atoms, w.IsFalse(c.Clause, l))
			}
		}
		var projected join.Set
		next.rest, projected = project(w, next.rest, inner&^named)
		if projected != inner&^named {
			return nil
		}
		p.completions = append(p.completions, next)
	}
	p.findNeeded(w, c, own, witnesses)
	return p
}

// findNeeded counts the witnesses that use each atom of the first.
func (p *path) findNeeded(w *bind.World, c witnessCase, own []bind.Literal, witnesses *facts.Table) {
	uses, isSeen := facts.NewTable(len(p.outer)+len(own[0].Args)), make([]bool, witnesses.Len())
	binding := make([]int32, join.MaxVars)
	var key []int32
	var rows []int
	join.Compile(w.Context, c.query(w), 0, p.inner|join.SetOf(p.outer...)).Each(binding, func(float64) bool {
		key, rows = join.Values(key[:0], p.outer, binding), rows[:0]
		outer := witnesses.Find(key)
		for _, l := range own {
			key = join.Values(key[:len(p.outer)], l.Args, binding)
			if row := uses.Find(key); !slices.Contains(rows, row) && (row >= 0 || !isSeen[outer]) {
				uses.AddWeight(key, 1)
				rows = append(rows, uses.Find(key))
			}
		}
		isSeen[outer] = true
		return true
	})
	p.needed = facts.NewTable(uses.Arity())
	for row := range uses.Len() {
		if tuple := uses.Row(row); uses.Weight(row) == witnesses.Weight(witnesses.Find(tuple[:len(p.outer)])) {
			p.needed.Add(tuple)
		}
	}
}

// changesOfPath returns the corrections to whether there is a witness, each times a sign.
func (e *flipExpansion) changesOfPath(q *quantifier, sign float64) []summand {
	p := q.path
	unmade := []summand{{sign: 1, atoms: []join.Atom{{Table: p.needed, Args: slices.Concat(p.outer, e.head)}}}}
	// That some completion holds is multiplied out by inclusion and exclusion.
	var made []summand
	for chosen := uint(1); chosen < 1<<len(p.completions); chosen++ {
		product := summand{sign: float64(2*(bits.OnesCount(chosen)%2) - 1), atoms: []join.Atom{q.some.Not()}}
		for i, c := range p.completions {
			if chosen>>i&1 == 1 {
				product = product.times(e.summandOfCompletion(p, c))
			}
		}
		made = append(made, product)
	}
	// The head's being true is worth both changes. Emptying it undoes the one that has happened.
	emptied := summand{sign: -sign}
	filled, undone := summand{sign: sign, hasHead: true}, unmade
	if !p.wantsTrue {
		emptied.sign, filled.sign, undone = sign, -sign, made
	}
	return slices.Concat(e.times([]summand{emptied}, undone), e.times([]summand{filled}, slices.Concat(unmade, made)))
}

// summandOfCompletion lets the head's arguments stand for the inner variables, so that several
// completions can be multiplied.
func (e *flipExpansion) summandOfCompletion(p *path, c completion) summand {
	inHead := func(v join.Arg) join.Arg {
		for _, l := range c.literals {
			if column := slices.Index(l.Args, v); column >= 0 && p.inner.Has(v) {
				return e.head[column]
			}
		}
		return v
	}
	rest := c.rest.Substitute(inHead)
	s := summand{sign: 1, atoms: rest.Atoms, filters: rest.Filters}
	for _, l := range c.literals {
		l.Args = join.SubstituteArgs(l.Args, inHead)
		s.namings = append(s.namings, naming{l, e.head})
	}
	return s
}
