package ground

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
)

// Mention is one grounding of a clause, as it was before the evidence was taken out.
type Mention struct {
	Weight int
	Scale  float64
	// Open holds the literals that the evidence leaves open.
	Open []Lit
	// Spell writes the whole ground clause.
	Spell func() string
}

// EachMention visits groundings that hold an open atom and that the evidence does
// not make true: at most limit for each literal. A mention is valid during its visit.
func (g *Grounding) EachMention(atom Atom, limit int, visit func(Mention)) {
	scratch := make([]int32, 0, facts.MaxArity)
	var open []Lit
	for _, c := range g.w.clauses {
		q := c.where(func(_ int, l literal) join.Atom { return g.w.mayBeFalse(c, l) })
		binding := make([]int32, len(c.domains))
		for _, from := range c.literals {
			if from.pred != atom.Pred || !from.match(atom.Args, binding) {
				continue
			}
			left := limit
			join.Compile(g.w.ctx, q, from.universal(), join.First(len(q.Sizes))).Each(binding, func(float64) bool {
				if m := c.memberAt(c.slots, binding); m != nil {
					open = g.appendOpen(open[:0], c, c.literals, binding, scratch)
					visit(Mention{int(m.weight), m.scale, open, func() string { return g.w.spell(c, binding) }})
				}
				left--
				return left > 0
			})
		}
	}
}

// match binds a literal's variables to make it name an atom, and reports whether it can.
func (l literal) match(atom, binding []int32) bool {
	for column, arg := range l.args {
		if arg.IsVar() {
			binding[arg] = atom[column]
		}
	}
	var named [8]int32
	return slices.Equal(join.Values(named[:0], l.args, binding), atom)
}
