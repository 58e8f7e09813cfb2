package bind

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
)

// In "!HasWord(+w,p) => Spam(p)" a page has a false grounding for nearly every word. So the family
// is split in two: all words, less those that the page has. The first part is the same for every
// page, and is one clause whose weight is a sum of the family's.

// FirstSum is the index that stands for sum 0 among the weights. It is beyond any theory's.
const FirstSum = 1 << 30

// minSummed is the constants of a slot from which their sum is much less work than each alone.
const minSummed = 32

// splitFamily is two families that are false as often as one.
type splitFamily struct {
	// literal holds the slot that all sums out.
	literal      logic.Literal
	slot         int
	all, present *family
}

// splitting holds the families of a program that can be split, and their sums.
type splitting struct {
	families map[*family]splitFamily
	sums     *sparse.Set
}

func newSplitting(families []*family) splitting {
	var s splitting
	for _, f := range families {
		literal, slot := f.absentLiteral()
		if literal < 0 {
			continue
		}
		if s.sums == nil {
			s = splitting{map[*family]splitFamily{}, sparse.NewSet()}
		}
		s.families[f] = splitFamily{f.clause.Literals[literal], slot, f.summedOver(literal, slot, s.sums), f.denying(literal)}
	}
	return s
}

// absentLiteral finds the slot with the most constants that only one literal has, which is false
// where a fact is absent. It returns -1 if there is none, or no other atom.
func (f *family) absentLiteral() (literal, slot int) {
	literal, most := -1, minSummed-1
	isExistential := func(t logic.Term) bool { return t.IsVar() && f.clause.Vars[t.Var].Existential }
	for i := range f.constants {
		var holders []int
		atoms := 0
		for k, l := range f.clause.Literals {
			if slices.ContainsFunc(l.Args, func(t logic.Term) bool { return t.IsVar() && t.Var == f.firstSlot+i }) {
				holders = append(holders, k)
			}
			if l.Pred != nil {
				atoms++
			}
		}
		only := f.clause.Literals[holders[0]]
		if f.constants[i].Len() > most && len(holders) == 1 && atoms > 1 && !only.Negated && !slices.ContainsFunc(only.Args, isExistential) {
			literal, slot, most = holders[0], i, f.constants[i].Len()
		}
	}
	return literal, slot
}

// denying returns the family that takes back the groundings in which a literal holds.
func (f *family) denying(literal int) *family {
	denied := &family{clause: f.clause, firstSlot: f.firstSlot, membership: f.membership}
	denied.clause.Literals, denied.Members = slices.Clone(f.clause.Literals), slices.Clone(f.Members)
	denied.clause.Literals[literal].Negated = true
	for i := range denied.Members {
		denied.Members[i].Scale *= -1
	}
	return denied
}

// summedOver returns the family without a literal. Its slot keeps just the first constant, whose
// members count for those of all.
func (f *family) summedOver(literal, slot int, sums *sparse.Set) *family {
	all := &family{clause: f.clause, firstSlot: f.firstSlot, membership: membership{choices: facts.NewTable(len(f.constants)), constants: f.constants}}
	all.clause.Literals = slices.Delete(slices.Clone(f.clause.Literals), literal, literal+1)
	var totals []sparse.Sum
	tuple := make([]int32, len(f.constants))
	for member, m := range f.Members {
		copy(tuple, f.choices.Row(member))
		tuple[slot] = 0
		row, isNew := all.choices.Add(tuple)
		if isNew {
			totals = append(totals, sparse.Sum{})
		}
		totals[row].Add(m.Weight, m.Scale)
	}
	for i := range totals {
		all.Members = append(all.Members, Member{FirstSum + sums.Add(totals[i].Take()), 1})
	}
	return all
}

// Sums returns the weights that each sum adds up, or nil if Split has none to give.
func (p *Program) Sums() *sparse.Set { return p.splitting().sums }

// Split returns the same world with families over absent facts in two parts, so that members may
// have sums for weights. Those with a hard member stay whole. hard may be nil.
func (w *World) Split(hard []bool) (*World, error) {
	if w.Program.Sums() == nil {
		return w, nil
	}
	split := *w
	split.Clauses = nil
	for _, c := range w.Clauses {
		parts, ok := w.Program.splitting().families[c.family]
		if !ok || !w.canSplit(c, parts) || hard != nil && slices.ContainsFunc(c.Members, func(m Member) bool { return hard[m.Weight] }) {
			split.Clauses = append(split.Clauses, c)
			continue
		}
		for _, f := range []*family{parts.all, parts.present} {
			part, err := w.bindFamily(f)
			if err != nil {
				return nil, w.Program.Blame(c.Members[0].Weight, err)
			}
			if f == parts.all {
				w.requireBlock(part, w.bindLiteral(parts.literal, 0))
			}
			split.Clauses = append(split.Clauses, part)
		}
	}
	split.indexClauses()
	return &split, nil
}

// canSplit reports whether every member has a grounding wherever another has, and the
// evidence decides the literal in each.
func (w *World) canSplit(c *Clause, parts splitFamily) bool {
	l, slot := w.bindLiteral(parts.literal, 0), join.Arg(c.firstSlot+parts.slot)
	isKey := slices.ContainsFunc(l.Pred.KeyArgs(), func(column int) bool { return l.Args[column] == slot })
	return len(c.rowMembers) == len(c.Members) && !w.Relations[l.Pred.ID].HasOpenAtoms() && (!isKey || !w.HasMissingBlocks(l.Pred))
}
