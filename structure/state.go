package structure

import (
	"context"
	"maps"
	"slices"

	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/engine/loglinear"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
)

// weightID is a place in a list of weights. The given model's keep theirs, and each added
// clause gets a new one. That of a dropped clause is not used again.
type weightID int32

// state is a model with its fit. It never changes, so trials can share it.
type state struct {
	// members lists the clauses that the search may change.
	members []*member
	// dropped lists the weights that are gone.
	dropped   []weightID
	tallyings map[*panel]*tallying
	fit       *loglinear.Optimum
	// The copies of families have numbers too, but the tallyings count them all towards one
	// summary for each panel, or -1. summarised holds weights of the copies that it stands for.
	families   []*family
	summaries  map[*panel]weightID
	summarised []float64
	// If the panels are samples, all and exact are the choices and fit on all the data.
	all   *flips.Choices
	exact *loglinear.Optimum
}

type member struct {
	weight      weightID
	clause      *logic.Clause
	description float64
	counts      *candidate
	isGiven     bool
	// revisions lists the candidates that may take its place.
	revisions []revision
	// isNeeded marks a member whose removal was refused.
	isRevised, isNeeded bool
}

type revision struct {
	*candidate
	changed int // literals
}

// trialTolerance settles a score to far less than any penalty.
const trialTolerance = 1e-4

// edit is a change to the model: it adds a clause, drops members, or both.
type edit struct {
	added   *candidate
	dropped []*member
	penalty float64
	// nat is that of the clause concerned.
	nat float64
}

// apply returns the refitted state after an edit.
func (l *learner) apply(ctx context.Context, old *state, e edit) *state {
	s := &state{
		members: slices.Clone(old.members), tallyings: maps.Clone(old.tallyings),
		families: old.families, summaries: old.summaries, summarised: old.summarised,
	}
	start := slices.Clone(old.fit.Weights)
	added := weightID(len(start))
	var dropped []weightID
	for _, m := range e.dropped {
		dropped, s.members = append(dropped, m.weight), slices.DeleteFunc(s.members, func(other *member) bool { return other == m })
	}
	s.dropped = slices.Concat(old.dropped, dropped)
	if e.added != nil {
		s.members = append(s.members, &member{weight: added, clause: e.added.clause, description: e.added.description, counts: e.added})
		start = append(start, e.added.weight)
	}
	for _, p := range l.panels {
		var counts *part
		if e.added != nil {
			counts = e.added.partOn(p)
		}
		if counts != nil || slices.ContainsFunc(e.dropped, func(m *member) bool { return m.counts.partOn(p) != nil }) {
			s.tallyings[p] = p.retally(old.tallyings[p], dropped, added, counts)
		}
	}
	s.fit = loglinear.FitChoices(ctx, l.choicesOf(s), l.prior, start, trialTolerance)
	return s
}

// choicesOf joins those of all panels. A term for each would cost more than the small ones' work.
func (l *learner) choicesOf(s *state) *flips.Choices {
	if len(l.panels) == 1 {
		return s.tallyings[l.panels[0]].choices
	}
	all := flips.NewChoices(sparse.NewSet())
	for _, p := range l.panels {
		all.Merge(s.tallyings[p].choices, 1)
	}
	return all
}
