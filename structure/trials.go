package structure

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/progress"
)

// trial is an edit after a refit of all weights.
type trial struct {
	edit
	// state is nil in a trial that was only scored.
	state *state
	// gain is the change in the score less the penalty.
	gain float64
	// weight is that of the added clause.
	weight float64
}

// minNats is the least gain that is not rounding, whatever the penalty.
const minNats = 1e-3

func (l *learner) try(ctx context.Context, e edit) *trial {
	s := l.apply(ctx, l.state, e)
	t := &trial{edit: e, state: s, gain: s.fit.Score - l.state.fit.Score - e.penalty}
	if e.added != nil {
		t.weight = s.fit.Weights[len(s.fit.Weights)-1]
	}
	return t
}

// gains reports whether a trial is worth applying. A clause whose weight is too
// small is never worth adding, and always worth dropping.
func (l *learner) gains(t *trial) bool {
	if t.added == nil {
		return t.gain > 0 || !slices.ContainsFunc(t.dropped, func(m *member) bool { return math.Abs(l.state.fit.Weights[m.weight]) >= l.MinWeight })
	}
	return t.gain > minNats*t.nat && math.Abs(t.weight) >= l.MinWeight
}

// gainful scores edits side by side, and returns those that gain, the best first.
func (l *learner) gainful(ctx context.Context, edits []edit) ([]*trial, error) {
	trials := make([]*trial, len(edits))
	err := parallel.Try(ctx, len(edits), func(_, i int) error {
		trials[i] = l.try(ctx, edits[i])
		trials[i].state = nil // many states would not fit in memory
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	for _, t := range trials {
		if t.dropped == nil && t.gain > 0 && math.Abs(t.weight) < l.MinWeight {
			t.added.isTooLight = true
		}
	}
	trials = slices.DeleteFunc(trials, func(t *trial) bool { return !l.gains(t) })
	slices.SortStableFunc(trials, func(a, b *trial) int { return cmp.Compare(b.gain, a.gain) })
	return trials, nil
}

// hopeless is the share of its penalty that an estimate must reach to be refitted. Estimates
// of weak effects are within a few tenths of their refits.
const hopeless = 0.25

// best returns the edit that gains most, or nil.
func (l *learner) best(ctx context.Context, edits []edit) (*trial, error) {
	trials, err := l.gainful(ctx, slices.DeleteFunc(edits, func(e edit) bool {
		return e.added.gain < hopeless*e.penalty || e.dropped == nil && e.added.isTooLight
	}))
	if len(trials) == 0 {
		return nil, err
	}
	return slices.MaxFunc(trials, func(a, b *trial) int { return cmp.Compare(a.worthOf(a.gain), b.worthOf(b.gain)) }), nil
}

// maxSignedLiterals is the longest clause for which all signs of a winner are tried. Each
// of the 2ⁿ variants must be counted, after every change.
const maxSignedLiterals = 4

// signVariants returns the available candidates that have the same atoms as another.
func (l *learner) signVariants(ctx context.Context, c *candidate) ([]*candidate, error) {
	found, err := l.pool.find(ctx, l.language.flips(c.clause, len(c.clause.Literals) <= maxSignedLiterals), l.ranker)
	var variants []*candidate
	for _, other := range found {
		if other != nil && other.isAvailable() && !slices.Contains(variants, other) {
			variants = append(variants, other)
		}
	}
	return variants, cmp.Or(err, l.ranker.rank(ctx, variants))
}

// bestSigns compares a winner with the same atoms under other signs. Beside the
// model's shorter clauses, several often fit equally well. The one that reads as a
// rule, with a positive weight and a target as its conclusion, then wins.
func (l *learner) bestSigns(ctx context.Context, winner *trial) (*trial, error) {
	found, err := l.signVariants(ctx, winner.added)
	if err != nil {
		return nil, err
	}
	var edits []edit
	for _, c := range found {
		if e := winner.edit; c.gain > e.added.gain/2 {
			e.added = c
			edits = append(edits, e)
		}
	}
	trials, err := l.gainful(ctx, edits)
	return slices.MaxFunc(append([]*trial{winner}, trials...), func(a, b *trial) int {
		return cmp.Compare(a.gain+a.nat*l.readability(a), b.gain+b.nat*l.readability(b))
	}), err
}

// readability is a preference among clauses, in fractions of a nat.
func (l *learner) readability(t *trial) float64 {
	const positiveWeight, oddLiteral = 1.0, 0.2
	nats, hasConclusion := 0.0, false
	if t.weight > 0 {
		nats = positiveWeight
	}
	for _, literal := range t.added.clause.Literals {
		switch {
		case literal.Negated:
		case l.language.predicts(literal) && !hasConclusion:
			hasConclusion = true
		default:
			nats -= oddLiteral
		}
	}
	return nats
}

// accept applies an edit if it gains on the model as it now is, and on all the data, and if the
// held-out atoms approve.
func (l *learner) accept(ctx context.Context, planned *trial) error {
	if planned.added != nil && !planned.added.isAvailable() {
		return nil
	}
	t := l.try(ctx, planned.edit)
	if ctx.Err() != nil || !l.gains(t) {
		return ctx.Err()
	}
	if t.added != nil {
		l.pool.spend(t.added)
	}
	if t.added != nil && !l.pool.canQuery(ctx, t.added.clause, join.Count) {
		l.pool.skipped++
		l.refuse(t)
		return ctx.Err()
	}
	if l.isSampled {
		err := l.countExactly(ctx, t.state, l.state.exact.Weights)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		// The given model could be counted, so an error refuses only the new clause.
		isCounted := err == nil
		if isCounted {
			t.gain = t.state.exact.Score - l.state.exact.Score - t.penalty
		} else {
			l.pool.skipped++
		}
		if !isCounted || !l.gains(t) {
			l.refuse(t)
			return nil
		}
	}
	v, err := l.review(ctx, t)
	if err != nil {
		return err
	}
	if v == nil {
		l.keepForRetraining(t)
		l.refuse(t)
		return nil
	}
	isBetter := v == l.validation || l.loss(v, l.panels...) < l.leastLoss
	l.advance(t.state, v)
	l.penalties.found = len(slices.DeleteFunc(slices.Clone(t.state.members), func(m *member) bool { return m.isGiven }))
	change := Change{Gain: t.gain, Penalty: t.penalty}
	if c := t.added; c != nil {
		change.Added = c.clause
		if c.mainly != nil && isBetter {
			c.mainly.refuted[c.isTie()] = 0
		}
	}
	for _, m := range t.dropped {
		change.Removed = append(change.Removed, m.clause)
	}
	l.record(change)
	return nil
}

func (l *learner) refuse(t *trial) {
	if c := t.added; c != nil && c.mainly != nil {
		c.mainly.refuted[c.isTie()]++
		l.refuted++
	}
	if t.added == nil && len(t.dropped) == 1 {
		t.dropped[0].isNeeded = true
	}
}

// keepForRetraining keeps a refused tie for a second chance, unless one with the same atoms has that.
func (l *learner) keepForRetraining(t *trial) {
	if t.added == nil || !t.added.isTie() || t.dropped != nil || len(l.refusedTies) == maxRetrainedTies {
		return
	}
	if !slices.ContainsFunc(l.refusedTies, func(c *logic.Clause) bool { return atomsKey(c) == atomsKey(t.added.clause) }) {
		l.refusedTies = append(l.refusedTies, t.added.clause)
	}
}

func (l *learner) record(change Change) {
	l.changes = append(l.changes, change)
	var removed []string
	for _, c := range change.Removed {
		removed = append(removed, c.String())
	}
	switch list := strings.Join(removed, " and "); {
	case change.Copies > 0:
		l.Log.Notef("gain %-9.3g added %s, with %s", change.Gain, change.Added, progress.Count(change.Copies, "weight"))
	case change.Removed == nil:
		l.Log.Notef("gain %-9.3g added %s", change.Gain, change.Added)
	case change.Added == nil:
		l.Log.Notef("gain %-9.3g removed %s", change.Gain, removed[0])
		for _, text := range removed[1:] {
			l.Log.Notef("%14s and %s", "", text)
		}
	default:
		l.Log.Notef("gain %-9.3g added %s in place of %s", change.Gain, change.Added, list)
	}
}
