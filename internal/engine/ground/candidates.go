package ground

import (
	"cmp"
	"math"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/logic"
)

// push is a literal through which a clause can make atoms more probable.
type push struct {
	clause  *bind.Clause
	literal bind.Literal
	// plans lists the literal's instances at which the evidence leaves the clause open.
	plans   []*join.Plan
	matches float64
	// most is what it can add to one atom's log-odds.
	most float64
}

// Candidates lists the atoms of a predicate that may reach some log-odds, at a cost that
// follows their number. The others stay below it whatever the state of their neighbours:
// no clause pushes them up, or only some that are too weak. It returns nil if most atoms may.
func Candidates(w *bind.World, pred *logic.Predicate, weights []float64, logOdds float64) (*facts.Table, error) {
	if pred.HasBlocks() || slices.ContainsFunc(w.Wholes, func(f logic.Feature) bool { return slices.Contains(f.Predicates(), pred) }) {
		return nil, nil
	}
	ceiling, pushes := pushesOn(w, pred, weights)
	// The pushes that reach the most atoms are the first to be granted to all.
	slices.SortStableFunc(pushes, func(a, b push) int { return cmp.Compare(b.matches, a.matches) })
	var listed []push
	matches := 0.0
	for _, p := range pushes {
		if ceiling+p.most < logOdds {
			ceiling += p.most
		} else {
			listed = append(listed, p)
			matches += p.matches
		}
	}
	if !(ceiling < logOdds) || matches >= facts.CountTuples(w.DB.Sizes(pred)) {
		return nil, nil
	}
	if err := bind.CheckOpenAtoms(pred, matches); err != nil {
		return nil, err
	}
	candidates := facts.NewTable(len(pred.Args))
	binding, scratch := make([]int32, join.MaxVars), make([]int32, 0, facts.MaxArity)
	for _, p := range listed {
		for _, plan := range p.plans {
			plan.Each(binding, func(float64) bool {
				p.clause.EachInstance(p.literal, p.literal.Wide, binding, scratch, func(args []int32) { candidates.Add(args) })
				return true
			})
		}
	}
	for _, fact := range w.DB.Soft {
		if fact.Pred == pred {
			candidates.Add(fact.Args)
		}
	}
	return candidates, w.Context.Err()
}

// pushesOn also returns the log-odds that unit clauses give every atom.
func pushesOn(w *bind.World, pred *logic.Predicate, weights []float64) (base float64, pushes []push) {
	for _, c := range w.Clauses {
		for _, l := range c.Literals {
			if l.Pred != pred {
				continue
			}
			most := strongestPush(c, l, weights)
			isOnce := l.Wide == 0 && l.Universal().Len() == len(c.Domains) && !c.HasFactor()
			switch {
			case isOnce && len(c.Domains) == len(l.Args) && len(c.Literals) == 1 && len(c.Side.Atoms)+len(c.Side.Filters)+len(c.Slots) == 0:
				base += most
			case isOnce && most > 0:
				pushes = append(pushes, newPush(w, c, l, most))
			case most > 0 || c.HasFactor():
				pushes = append(pushes, newPush(w, c, l, math.Inf(1)))
			}
		}
	}
	return base, pushes
}

func strongestPush(c *bind.Clause, l bind.Literal, weights []float64) float64 {
	most := math.Inf(-1)
	for _, m := range c.Members {
		cost := m.Scale * weights[m.Weight]
		if l.Negated {
			cost = -cost
		}
		most = max(most, cost)
	}
	return most
}

func newPush(w *bind.World, c *bind.Clause, l bind.Literal, most float64) push {
	p, keep := push{clause: c, literal: l, most: most}, l.Universal()
	q := c.Unweighted(c.Where(func(_ int, l bind.Literal) join.Atom { return w.MayBeFalse(c, l) }))
	for _, term := range join.Reduce(w.Context, q, keep, keep) {
		// Terms that subtract only take away, and listing too much is safe.
		if term.Coefficient > 0 {
			plan := join.Compile(w.Context, term.Query, 0, keep)
			p.plans = append(p.plans, plan)
			p.matches += plan.Matches * c.Instances(l)
		}
	}
	return p
}
