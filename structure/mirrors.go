package structure

import (
	"slices"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

// Evidence is often symmetric, as Friends is. Each of its literals then has two spellings, and
// most clauses that the search meets are others respelled. One that holds both looks far rarer
// to the join planner than it is, and so would pass the limits on work.

// mirror is two arguments that every fact of a predicate may swap.
type mirror [2]int

// findMirror returns the first of a predicate, or nil.
func findMirror(databases []*facts.Database, p *logic.Predicate) *mirror {
	for b := range p.Args {
		for a := range b {
			breaks := func(db *facts.Database) bool {
				truth, swapped := db.Relations[p.ID].True, make([]int32, len(p.Args))
				for row := range truth.Len() {
					copy(swapped, truth.Row(row))
					swapped[a], swapped[b] = swapped[b], swapped[a]
					if !truth.Has(swapped) {
						return true
					}
				}
				return false
			}
			if p.Args[a] == p.Args[b] && !slices.ContainsFunc(databases, breaks) {
				return &mirror{a, b}
			}
		}
	}
	return nil
}

func (m *mirror) of(literal logic.Literal) logic.Literal {
	literal.Args = slices.Clone(literal.Args)
	literal.Args[m[0]], literal.Args[m[1]] = literal.Args[m[1]], literal.Args[m[0]]
	return literal
}

// sameAtom reports whether two literals name one atom, or its mirror image.
func (l *language) sameAtom(a, b logic.Literal) bool {
	if a.Pred != b.Pred {
		return false
	}
	a.Negated = b.Negated
	m := l.mirrors[a.Pred]
	return logic.CompareLiterals(a, b) == 0 || m != nil && logic.CompareLiterals(m.of(a), b) == 0
}

// key returns a text that all spellings of a clause share. Only its first literals are
// respelled, since each doubles the work.
func (l *language) key(c *logic.Clause) string {
	spellings := []*logic.Clause{c}
	for i, literal := range c.Literals {
		if m := l.mirrors[literal.Pred]; m != nil && len(spellings) < 1<<maxRepeats {
			for _, spelling := range spellings {
				other := flipped(spelling, 0)
				other.Literals[i] = m.of(literal)
				spellings = append(spellings, other)
			}
		}
	}
	key := cnf.Key(c)
	for _, other := range spellings[1:] {
		key = min(key, cnf.Key(other))
	}
	return key
}
