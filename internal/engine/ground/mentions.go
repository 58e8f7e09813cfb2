package ground

import (
	"fmt"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/network"
)

// Mention is one grounding of a clause, as it was before the evidence was taken out.
type Mention struct {
	Weight int
	Scale  float64
	// Open holds the literals that the evidence leaves open.
	Open []network.Lit
	// Spell writes the whole ground clause.
	Spell func() string
}

// EachMention visits groundings that hold an open atom and that the evidence does
// not make true: at most limit for each literal. A mention is valid during its visit.
func (g *Grounding) EachMention(atom Atom, limit int, visit func(Mention)) {
	scratch := make([]int32, 0, facts.MaxArity)
	var open []network.Lit
	for _, c := range g.w.Clauses {
		q := c.Where(func(_ int, l bind.Literal) join.Atom { return g.w.MayBeFalse(c, l) })
		binding := make([]int32, len(c.Domains))
		for _, from := range c.Literals {
			if from.Pred != atom.Pred || !from.Match(atom.Args, binding) {
				continue
			}
			left := limit
			join.Compile(g.w.Context, q, from.Universal(), join.First(len(q.Sizes))).Each(binding, func(factor float64) bool {
				if m := c.MemberAt(c.Slots, binding); m != nil {
					open = g.appendOpen(open[:0], c, c.Literals, binding, scratch)
					visit(Mention{int(m.Weight), m.Scale * factor, open, func() string {
						if c.HasFactor() {
							return fmt.Sprintf("%s * %.6g", g.w.Spell(c, binding), factor)
						}
						return g.w.Spell(c, binding)
					}})
				}
				left--
				return left > 0
			})
		}
	}
}
