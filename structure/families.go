package structure

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/internal/engine/loglinear"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
)

// patternPool holds the patterns that may yet become families.
type patternPool struct {
	patterns []*pattern
	// met has the text of each pattern so far.
	met      map[string]bool
	proposed int
	// refused counts those in a row that did not keep their promise.
	refused int
}

// seedFamilies proposes the patterns of one and two literals or, once the clauses have had
// their turn, those of three. A long pattern can stand in for many plainer ones.
func (l *learner) seedFamilies(ctx context.Context, isLong bool) error {
	for _, p := range l.panels {
		unit := flipped(cnf.UnitClause(p.pred), 1)
		pairs := l.language.longerRules(unit, len(l.panels))
		rules := append([]*logic.Clause{unit}, pairs...)
		for i := 0; isLong && i < len(pairs) && len(rules) <= maxThorough; i++ {
			rules = append(rules, l.language.longerRules(pairs[i], len(l.panels))...)
		}
		if err := l.proposePatterns(ctx, rules, p); err != nil {
			return err
		}
	}
	return nil
}

func (l *learner) proposePatterns(ctx context.Context, rules []*logic.Clause, target *panel) error {
	var patterns []*pattern
	for _, rule := range rules {
		for _, p := range l.patternsOf(rule, target) {
			if text := p.shown().String(); !l.patternPool.met[text] {
				l.patternPool.met[text], l.patternPool.met[cnf.Key(p.fill([]string{"+y", "+x"}))] = true, true
				patterns = append(patterns, p)
			}
		}
	}
	l.patternPool.patterns, l.patternPool.proposed = append(l.patternPool.patterns, patterns...), l.patternPool.proposed+len(patterns)
	return parallel.Try(ctx, len(patterns), func(_, i int) error {
		l.rankPattern(ctx, patterns[i])
		return ctx.Err()
	})
}

// familyPrice returns the held-out nats that a family must gain. Its weights are paid for
// by being held out, which leaves the choice among the patterns. That counts twice: two labels
// that agree by chance each predict the other.
func (l *learner) familyPrice(p *pattern) float64 {
	if l.Penalty != nil {
		return *l.Penalty * float64(len(p.clause.Literals)) / p.panel.leastWeight
	}
	return margin + 2*math.Log(float64(l.patternPool.proposed))
}

// bestPattern takes out the one that promises most for its length, if that is more than some
// nats. Promises seldom grow with the model, so only the leader is ranked again.
func (l *learner) bestPattern(ctx context.Context, least float64) *pattern {
	n := &l.patternPool
	for ctx.Err() == nil {
		n.patterns = slices.DeleteFunc(n.patterns, func(p *pattern) bool { return p.promise <= l.familyPrice(p) })
		if len(n.patterns) == 0 {
			break
		}
		best := slices.MaxFunc(n.patterns, func(a, b *pattern) int {
			return cmp.Compare(a.promise/float64(len(a.clause.Literals)), b.promise/float64(len(b.clause.Literals)))
		})
		if best.promise <= least {
			break
		}
		if best.rankedAt == len(l.changes) {
			n.patterns = slices.DeleteFunc(n.patterns, func(p *pattern) bool { return p == best })
			return best
		}
		l.rankPattern(ctx, best)
	}
	return nil
}

// familyLead is how many times the best clause's gain a family must promise to go first.
// Where one clause has most of the gain, it is the plainer account.
const familyLead = 2

// addFamilies adds those that predict better. If yields is set, it stops where a clause comes
// first. Otherwise the clauses have had their turn, and longer patterns are proposed.
func (l *learner) addFamilies(ctx context.Context, yields bool) error {
	if l.language.stage != untied {
		return nil
	}
	if err := l.seedFamilies(ctx, !yields); err != nil {
		return err
	}
	for l.patternPool.refused < maxRefuted && len(l.patternPool.patterns) > 0 {
		least := 0.0
		for _, e := range l.additions(l.pool.live, 0) {
			if yields && e.added.gain > e.penalty {
				least = max(least, familyLead*e.added.gain/e.nat)
			}
		}
		p := l.bestPattern(ctx, least)
		if p == nil {
			break
		}
		isAdded, err := l.tryFamily(ctx, p)
		if err != nil {
			return err
		}
		if !isAdded {
			l.patternPool.refused++
			continue
		}
		l.patternPool.refused = 0
		if yields {
			err = l.ranker.rank(ctx, l.pool.live)
		} else {
			err = l.proposePatterns(ctx, l.language.longerRules(p.clause, 1), p.panel)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// tryFamily adds a pattern to the model, under the prior that predicts best, if it earns its price.
func (l *learner) tryFamily(ctx context.Context, p *pattern) (isAdded bool, err error) {
	f := l.newFamily(ctx, p, weightID(len(l.state.fit.Weights)))
	if f == nil {
		return false, ctx.Err()
	}
	s := *l.state
	s.families = append(slices.Clip(s.families), f)
	s.fit = &loglinear.Optimum{Weights: append(slices.Clip(s.fit.Weights), make([]float64, len(f.copies))...)}
	v := l.validation
	f.stdDev, v = l.bestStdDev(p.stdDev, v, func(stdDev float64, near *validation) *validation {
		f.stdDev = stdDev
		return l.crossFit(ctx, &s, near, l.fitting.stdDev)
	})
	if l.hasTies(&s) {
		v, err = l.validate(ctx, &s)
		if err != nil {
			return false, err
		}
	}
	gain := l.validation.forecasts[f.panel].nats - v.forecasts[f.panel].nats
	if ctx.Err() != nil || !(gain > l.familyPrice(p)) {
		return false, ctx.Err()
	}
	l.summarise(ctx, &s, f.panel, v)
	if l.isSampled {
		err = l.countExactly(ctx, &s, nil)
	}
	err = cmp.Or(err, ctx.Err())
	if err != nil {
		return false, err
	}
	change := Change{Added: p.shown(), Copies: len(f.copies), Gain: s.fit.Score - l.state.fit.Score}
	l.advance(&s, v)
	l.record(change)
	return true, nil
}

// maxStdDevSteps ends the search for a prior where it no longer matters.
const maxStdDevSteps = 4

// bestStdDev doubles or halves a prior's standard deviation while that clearly lowers the held-out loss.
func (l *learner) bestStdDev(first float64, near *validation, try func(stdDev float64, near *validation) *validation) (float64, *validation) {
	const clearNats = 1 // a smaller gain does not pay for the one choice that it takes
	stdDev, best := first, try(first, near)
	for _, factor := range []float64{2, 0.5} {
		for range maxStdDevSteps {
			v := try(stdDev*factor, best)
			if !(l.loss(v, l.panels...) < l.loss(best, l.panels...)-clearNats*l.nat()) {
				break
			}
			stdDev, best = stdDev*factor, v
		}
		if stdDev != first {
			break
		}
	}
	return stdDev, best
}

// summaryStep rounds a summary, so that atoms go on sharing their tallies.
const summaryStep = 0.125

// summarise gives a state one weight for all the families of a panel. Its flip count is what
// they add to an atom's log-odds when that is held out. Clauses are then ranked as cheaply as
// without families, and against what those predict rather than what they have memorised.
func (l *learner) summarise(ctx context.Context, s *state, p *panel, v *validation) {
	var counts sparse.Vector
	for i, a := range p.atoms {
		logOdds := 0.0
		for _, f := range s.families {
			if f.panel == p {
				logOdds += f.counts[i].Dot(v.folds[a.Fold])
			}
		}
		counts.Append(int32(i), summaryStep*math.Round(logOdds/summaryStep))
	}
	summary, dropped := weightID(len(s.fit.Weights)), []weightID{s.summaries[p]}
	s.tallyings, s.summaries = maps.Clone(s.tallyings), maps.Clone(s.summaries)
	s.tallyings[p], s.summaries[p] = p.retally(s.tallyings[p], dropped, summary, &part{view: p.whole, Vector: counts}), summary
	s.summarised = v.folds[0]
	s.fit = loglinear.FitChoices(ctx, l.choicesOf(s), l.prior, append(slices.Clip(s.fit.Weights), 1), trialTolerance)
}
