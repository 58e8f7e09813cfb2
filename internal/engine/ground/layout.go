package ground

import (
	"context"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/sparse"
)

// Users often spell out with hard formulas what a network can hold by itself: that
// two atoms are equal, as in a symmetric relation, or that at most one of several is
// true. As one atom, and as a block, those can be eliminated and sampled far better.

// nameAtoms gives each open atom a variable of its own, or one with its block.
func (g *Grounding) nameAtoms() {
	for _, pred := range g.w.DB.Signature.Predicates {
		g.firstNames = append(g.firstNames, network.Atom(g.Atoms()))
		open, keyArgs := g.w.Relations[pred.ID].Open, pred.KeyArgs()
		g.open = append(g.open, open.Finder())
		isTransitive := g.w.IsTransitive(pred)
		for from := 0; from < open.Len(); {
			to, hint := from+1, network.Hint{Label: int32(pred.ID)}
			for pred.HasBlocks() && to < open.Len() &&
				!slices.ContainsFunc(keyArgs, func(arg int) bool { return open.Row(to)[arg] != open.Row(from)[arg] }) {
				to++
			}
			if isTransitive {
				hint.From, hint.To = open.Row(from)[0], open.Row(from)[1]
			}
			g.AddVariable(to-from, hint)
			from = to
		}
	}
	g.firstNames = append(g.firstNames, network.Atom(g.Atoms()))
	g.atomOf = network.UpTo(network.Atom(g.Atoms()))
	g.nameOf = g.atomOf
}

// hardPairs grounds the hard clauses of two literals over ordinary atoms.
func (g *Grounding) hardPairs(ctx context.Context, jobs []groundingJob, hard []bool) (*facts.Table, error) {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(job groundingJob) bool {
		return len(job.open) != 2 || slices.ContainsFunc(job.open, func(l bind.Literal) bool { return l.Wide != 0 || l.Pred.HasBlocks() }) ||
			!slices.ContainsFunc(job.clause.Members, func(m bind.Member) bool { return m.Weight < bind.FirstSum && hard[m.Weight] })
	})
	pairs := facts.NewTable(2)
	if len(jobs) == 0 {
		return pairs, nil
	}
	b := newBuilder(g.Clone(), hard, nil)
	b.net.Tallies = sparse.NewSet()
	if err := g.runAll(ctx, jobs, b); err != nil {
		return nil, err
	}
	b.finish()
	for clause := range b.net.Clauses() {
		literals := b.net.Clause(clause)
		if len(literals) == 2 && slices.ContainsFunc(b.net.Counts(b.net.Tally(clause)).Index, b.isHard) {
			pairs.Add([]int32{int32(literals[0]), int32(literals[1])})
		}
	}
	return pairs, nil
}

// minBlock is the fewest atoms that gain from being a block.
const minBlock = 3

// absorb lays the variables out again, given the hard clauses of two literals. A
// new block has a last, defined atom for "none of the others".
func (g *Grounding) absorb(pairs *facts.Table) (definitions []definition) {
	equal := network.NewPartition(network.Atom(g.Atoms()))
	for pair := range bind.RowsOf(pairs) {
		if a, b := network.Lit(pair[0]), network.Lit(pair[1]); a.Negated() != b.Negated() && pairs.Has([]int32{int32(a.Not()), int32(b.Not())}) {
			equal.Join(a.Atom(), b.Atom())
		}
	}
	exclusive := facts.NewTable(2)
	for pair := range bind.RowsOf(pairs) {
		if a, b := equal.Root(network.Lit(pair[0]).Atom()), equal.Root(network.Lit(pair[1]).Atom()); network.Lit(pair[0]).Negated() && network.Lit(pair[1]).Negated() && a != b {
			exclusive.Add([]int32{int32(min(a, b)), int32(max(a, b))})
		}
	}

	old, rivals := g.Network, exclusive.Index(1)
	g.Network, g.nameOf, g.atomOf = network.NewNetwork(old.Tallies), nil, slices.Repeat([]network.Atom{-1}, old.Atoms())
	for v := range old.Variables() {
		first, end := old.AtomsOf(v)
		if root := equal.Root(first); root != first || g.atomOf[first] >= 0 {
			g.atomOf[first] = g.atomOf[root]
			continue
		}
		names := []network.Atom{first}
		from, to := rivals.Range([]int32{int32(first)})
		for _, cell := range slices.Sorted(slices.Values(rivals.Rest[from:to])) {
			rival := network.Atom(cell)
			if g.atomOf[rival] < 0 && !slices.ContainsFunc(names, func(name network.Atom) bool { return !exclusive.Has([]int32{int32(name), cell}) }) {
				names = append(names, rival)
			}
		}
		hint, isNewBlock := old.Hint(v), len(names) >= minBlock
		if !isNewBlock {
			names = names[:0]
			for name := first; name < end; name++ {
				names = append(names, name)
			}
		}
		var literals []network.Lit
		for _, name := range names {
			g.atomOf[name], g.nameOf = network.Atom(len(g.nameOf)), append(g.nameOf, name)
			literals = append(literals, network.NewLit(g.atomOf[name], false))
		}
		if isNewBlock {
			definitions = append(definitions, definition{network.NewLit(network.Atom(len(g.nameOf)), true), literals})
			g.nameOf, hint = append(g.nameOf, -1), network.Hint{Label: hint.Label}
		}
		g.AddVariable(len(g.nameOf)-g.Atoms(), hint)
	}
	return definitions
}
