package structure

import (
	"context"
	"slices"

	"github.com/athanor/athanor/logic"
)

// Two models predict alike if their losses differ by no more than slackNats, which chance
// does, or than slackShare, which the errors of message passing do on large data.
const (
	slackNats  = 2
	slackShare = 0.002
)

// nat returns the least that one nat is in a loss.
func (l *learner) nat() float64 {
	least := 1.0
	for _, p := range l.panels {
		if !l.fitting.isSummed {
			least = min(least, p.leastWeight)
		}
	}
	return least
}

// slack returns the rise in a loss that does not count, given what one nat is in the score.
func (l *learner) slack(loss, nat float64) float64 {
	if l.fitting.isSummed {
		nat = 1
	}
	return max(slackNats*nat, slackShare*loss)
}

// review returns the validation of a trial, or nil if that refuses it.
func (l *learner) review(ctx context.Context, t *trial) (*validation, error) {
	// Only a new tie can make one value take over. Most fail before that has to be tried.
	v, err := l.validateEdit(ctx, t.state, &t.edit, func(v *validation) bool {
		return t.added != nil && t.added.stage != untied && l.approves(t.edit, v)
	})
	if err != nil {
		return nil, err
	}
	if l.approves(t.edit, v) {
		return v, nil
	}
	l.noteConflict(t, v)
	return nil, nil
}

// approves reports whether the validation of an edit lets it pass. A new clause must predict
// better. A tie, or a shorter model, need only predict as well as the best so far: the tie
// pays where some of its group is known, as the edit's gain has shown.
func (l *learner) approves(e edit, v *validation) bool {
	if l.harmedBy(v) != nil || len(l.groups) > 1 && !l.isFair(v) {
		return false
	}
	loss := l.loss(v, l.panels...)
	if e.penalty > 0 && !e.added.isTie() {
		return loss < l.loss(l.validation, l.panels...) && (e.added.stage != chained || l.helps(v, e.added.mainly))
	}
	return loss <= l.leastLoss+l.slack(l.leastLoss, e.nat)
}

// helps reports whether a validation predicts a panel clearly better. A chain is priced for the target
// that it predicts, so what it gains by chance on a denser predicate must not pay for it.
func (l *learner) helps(v *validation, p *panel) bool {
	if p == nil {
		return false
	}
	before := l.loss(l.validation, p)
	return l.loss(v, p) < before-l.slack(before, p.leastWeight)
}

// noteConflict tells, once for each target, of a refused chain that would have predicted it far better.
func (l *learner) noteConflict(t *trial, v *validation) {
	harmed := l.harmedBy(v)
	if t.added == nil || t.added.stage != chained || harmed == nil {
		return
	}
	helped := t.added.mainly
	if helped == nil || helped.group == harmed.group || helped.hasConflict || l.loss(v, helped)*clearlyWorse >= l.loss(l.validation, helped) {
		return
	}
	helped.hasConflict = true
	l.Log.Warnf("%s is left out, since %s would be predicted worse than by its base rate. It predicts %s well: to keep it, name that in Options.Targets.",
		t.added.clause, harmed.pred.Name, helped.pred.Name)
}

// isFair reports whether the targets that a validation helps outweigh those that it clearly harms,
// each by the share of its base rate's loss. A sparse predicate has a small loss however badly it
// is predicted, so in a plain sum it would be given up for the others.
func (l *learner) isFair(v *validation) bool {
	balance := 0.0
	for _, p := range l.panels {
		before := l.loss(l.validation, p)
		change := l.loss(v, p) - before
		if change > 0 {
			change = max(0, change-l.slack(before, p.leastWeight))
		}
		if change != 0 {
			balance += change / l.baseLoss(p)
		}
	}
	return balance <= 0
}

func (l *learner) baseLoss(p *panel) float64 { return l.fitting.lossOf(p.rates) }

// harmedBy returns a panel that a validation takes below its base rate, or nil.
func (l *learner) harmedBy(v *validation) *panel {
	for _, p := range l.panels {
		bar := max(l.loss(l.validation, p), slightlyWorse*l.baseLoss(p))
		if !(l.loss(v, p) <= bar+l.slack(bar, p.leastWeight)) {
			return p
		}
	}
	return nil
}

// Ratios of a loss to that of the base rate.
const (
	// slightlyWorse is what a change may cost a target that nothing predicts. Its loss moves
	// by that much with any weight that it shares.
	slightlyWorse = 1.02
	// clearlyWorse is beyond what fitting a few weights to few atoms costs.
	clearlyWorse = 1.1
)

// confirm makes up for the work that the search spared itself. Where learned clauses then leave a
// target clearly worse than its base rate, the latest ones go.
func (l *learner) confirm(ctx context.Context) error {
	if l.validation.isRough {
		v, err := l.validate(ctx, l.state)
		if err != nil {
			return err
		}
		l.advance(l.state, v)
	}
	for m := l.suspect(); m != nil; m = l.suspect() {
		t := l.try(ctx, edit{dropped: []*member{m}})
		if l.isSampled {
			if err := l.countExactly(ctx, t.state, l.state.exact.Weights); err != nil {
				return err
			}
		}
		v, err := l.validate(ctx, t.state)
		if err != nil {
			return err
		}
		l.advance(t.state, v)
		l.record(Change{Removed: []*logic.Clause{m.clause}, Gain: t.gain})
	}
	return nil
}

// suspect returns the latest learned clause about a target that is clearly worse than both by
// its base rate and by the given model, or nil. Ties come first.
func (l *learner) suspect() *member {
	for _, p := range l.panels {
		bar := max(l.loss(l.given, p), l.baseLoss(p))
		if l.loss(l.validation, p) <= clearlyWorse*bar+l.slack(bar, p.leastWeight) {
			continue
		}
		for _, literals := range []int{2, 1} {
			for _, m := range slices.Backward(l.state.members) {
				if !m.isGiven && p.group.literalsOf(m.clause) >= literals {
					return m
				}
			}
		}
	}
	return nil
}

// advance makes a state the current one.
func (l *learner) advance(s *state, v *validation) {
	l.state, l.ranker, l.validation = s, newRanker(s, l.prior.StdDev, l.language.stage), v
	l.leastLoss = min(l.leastLoss, l.loss(v, l.panels...))
}
