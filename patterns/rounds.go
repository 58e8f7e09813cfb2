package patterns

import (
	"context"
	"iter"
	"slices"

	"github.com/athanor/athanor/internal/parallel"
)

// team is the miners that share one p. The first holds their counts between rounds.
type team []*miner

// mineBody finds the compositions whose body starts with p.
func (t team) mineBody(ctx context.Context, p Relation) error {
	lead := t[0]
	groups := lead.groups[p]
	rest := extentOf(groups)
	for some := range rounds(groups) {
		if err := t.share(ctx, some, (*miner).boundCompositions); err != nil {
			return err
		}
		done := extentOf(some)
		rest = extent{rest.edges - done.edges, rest.widths - done.widths}
		// Better bounds are no longer worth a look at each edge that is left.
		if misses := t.allowMisses(rest); lead.left != nil && misses <= float64(rest.edges) {
			break
		}
	}
	for some := range rounds(groups) {
		if len(lead.left) == 0 {
			break
		}
		if err := t.share(ctx, some, (*miner).countCompositions); err != nil {
			return err
		}
		t.leave(slices.DeleteFunc(lead.left, func(q Relation) bool {
			return slices.ContainsFunc(t, func(m *miner) bool { return m.spare[q] <= 0 })
		}))
	}
	t.leave(nil)
	for q := range lead.counts[mostHits].all() {
		t.allow(Relation(q), plenty)
	}
	lead.report(p)
	return lead.err
}

// groupsPerJob makes a job worth its hand-over.
const groupsPerJob = 16

// rounds yields growing parts of the groups, so that taking stock after each costs little.
func rounds(groups []group) iter.Seq[[]group] {
	return func(yield func([]group) bool) {
		for from := 0; from < len(groups); {
			to := min(len(groups), from+from/2+groupsPerJob)
			if !yield(groups[from:to]) {
				return
			}
			from = to
		}
	}
}

// extent sums over some groups their edges, and the longest runs of their heads.
type extent struct{ edges, widths int64 }

func extentOf(groups []group) (e extent) {
	for _, g := range groups {
		e.edges, e.widths = e.edges+int64(g.to-g.from), e.widths+int64(g.widest)
	}
	return e
}

// allowMisses works out how many misses each q can afford, from the bounds so far and the
// extent of the groups that they lack. It returns the sum of those.
func (t team) allowMisses(rest extent) (misses float64) {
	lead, left, ruledOut := t[0], []Relation{}, 0
	bounds := &lead.counts[mostHits]
	judge := func(q int, most int64) {
		// Rounding must never rule out a rule that lies exactly on the threshold.
		const margin = 1 + 1e-9
		most += min(rest.widths, rest.edges*int64(lead.longest[q]))
		spare := int64(min(plenty, float64(most)/lead.thresholds.MinConfidence*margin)) - most + 1
		if lead.counts[sureMisses].get(q) >= spare || lead.spare[q] <= 0 {
			spare = 0
			ruledOut++
		} else {
			left, misses = append(left, Relation(q)), misses+float64(spare)
		}
		t.allow(Relation(q), spare)
	}
	for q, most := range bounds.all() {
		judge(q, most)
	}
	// The other groups may lead to a q that has not been met.
	if rest.edges > 0 && searchCost*(lead.relations-ruledOut) >= lead.relations {
		left = nil
	}
	for q := 0; q < lead.relations && rest.edges > 0 && left != nil; q++ {
		if bounds.get(q) == 0 {
			bounds.add(q, 1)
			judge(q, 1)
		}
	}
	t.leave(left)
	return misses
}

func (t team) allow(q Relation, misses int64) {
	for _, m := range t {
		m.spare[q] = misses
	}
}

func (t team) leave(left []Relation) {
	for _, m := range t {
		m.left = left
	}
}

// share visits some groups, and gathers the counts in the first miner.
func (t team) share(ctx context.Context, groups []group, visit func(*miner, group)) error {
	work := func(core, job int) error {
		for _, g := range groups[job*groupsPerJob : min(len(groups), (job+1)*groupsPerJob)] {
			visit(t[core], g)
		}
		return ctx.Err()
	}
	jobs := (len(groups) + groupsPerJob - 1) / groupsPerJob
	if len(t) == 1 {
		for job := range jobs {
			if err := work(0, job); err != nil {
				return err
			}
		}
		return nil
	}
	err := parallel.Try(ctx, jobs, work)
	for _, m := range t[1:] {
		for kind := range counterCount {
			t[0].counts[kind].absorb(&m.counts[kind])
		}
	}
	return err
}
