package structure

import (
	"cmp"
	"context"
	"slices"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/logic"
)

// maxRemovals is the most members whose removal is refitted in one pruning. A refit for each would
// cost the square of a large model.
const maxRemovals = 32

// prune removes the members, and the literals, that no longer earn their penalty.
func (l *learner) prune(ctx context.Context) error {
	promising := slices.DeleteFunc(l.removals(), func(r removal) bool { return r.gain <= 0 })
	if err := l.dropTogether(ctx, promising); err != nil {
		return err
	}
	edits, err := l.merges(ctx)
	if err != nil {
		return err
	}
	removals := l.removals()
	for _, r := range removals[:min(maxRemovals, len(removals))] {
		edits = append(edits, l.penalties.drop(r.member))
	}
	for _, m := range l.state.members {
		for _, r := range m.revisions {
			if e := l.penalties.replace(m, r); e.penalty < 0 && r.isAvailable() {
				edits = append(edits, e)
			}
		}
	}
	trials, err := l.gainful(ctx, edits)
	isGone := func(m *member) bool { return !slices.Contains(l.state.members, m) }
	for _, t := range trials {
		if !slices.ContainsFunc(t.dropped, isGone) {
			if err := l.accept(ctx, t); err != nil {
				return err
			}
		}
	}
	return err
}

// removal is a member, and the nats that its going would gain if the score were quadratic.
type removal struct {
	*member
	gain float64
}

// removals returns those that have not been refused, the best first.
func (l *learner) removals() (all []removal) {
	var own scratch
	for _, m := range l.state.members {
		m.counts.estimate = l.ranker.estimate(m.counts, &own)
		if !m.isNeeded {
			all = append(all, removal{m, (l.penalties.refund(m, m.counts.nat) - l.ranker.worthOf(m)) / m.counts.nat})
		}
	}
	slices.SortStableFunc(all, func(a, b removal) int { return cmp.Compare(b.gain, a.gain) })
	return all
}

// dropTogether removes several members at once, since each change costs a pass over all the data.
// It leaves those that would earn their price once the others are gone.
func (l *learner) dropTogether(ctx context.Context, removals []removal) error {
	var members []*member
	for _, r := range removals {
		members = append(members, r.member)
	}
	var own scratch
	for len(members) > 1 && ctx.Err() == nil {
		t, before := l.try(ctx, l.penalties.drop(members...)), len(members)
		without := newRanker(t.state, l.prior.StdDev, l.language.stage)
		members = slices.DeleteFunc(slices.Clone(members), func(m *member) bool {
			return without.estimate(m.counts, &own).gain > l.penalties.refund(m, m.counts.nat)
		})
		if len(members) == before {
			return l.accept(ctx, t)
		}
	}
	return ctx.Err()
}

// merges returns edits that put one clause in the place of several that each lack
// at most one of its atoms. Plain clauses enter first, so the parts of a real rule may have
// taken most of its gain.
func (l *learner) merges(ctx context.Context) ([]edit, error) {
	byAtoms := map[string][]*member{}
	for _, m := range l.state.members {
		if !m.isGiven {
			key := atomsKey(m.clause)
			byAtoms[key] = append(byAtoms[key], m)
		}
	}
	var wholes []edit
	met := map[string]bool{}
	for _, m := range l.state.members {
		for _, r := range m.revisions {
			if m.isGiven || len(r.clause.Literals) <= len(m.clause.Literals) || r.parts == nil {
				continue
			}
			key := atomsKey(r.clause)
			// Beside the same atoms under other signs, a whole may have nothing to add but brevity.
			parts := slices.Clone(byAtoms[key])
			if met[key] || parts == nil && r.gain < minMergeNats*r.nat {
				continue
			}
			met[key] = true
			for i := range r.clause.Literals {
				for _, part := range byAtoms[atomsKey(without(r.clause, i))] {
					if !slices.Contains(parts, part) {
						parts = append(parts, part)
					}
				}
			}
			if len(parts) > 1 {
				wholes = append(wholes, l.penalties.merge(parts, r.candidate))
			}
		}
	}
	slices.SortStableFunc(wholes, func(a, b edit) int { return cmp.Compare(b.added.gain/b.nat, a.added.gain/a.nat) })

	var edits []edit
	for _, whole := range wholes[:min(len(wholes), l.Finalists)] {
		variants, err := l.signVariants(ctx, whole.added)
		if err != nil {
			return nil, err
		}
		for _, c := range append(variants, whole.added) {
			if c.isAvailable() {
				edits = append(edits, l.penalties.merge(whole.dropped, c))
			}
		}
	}
	return edits, nil
}

// minMergeNats is the least that a whole must promise beside its parts: twice what a
// useless clause does.
const minMergeNats = 1

// atomsKey returns a text that clauses share if they differ only in their signs.
func atomsKey(c *logic.Clause) string {
	unsigned := flipped(c, 0)
	for i := range unsigned.Literals {
		unsigned.Literals[i].Negated = true
	}
	return cnf.Key(unsigned)
}
