package structure

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/progress"
)

// search improves the model with the clauses of each stage in turn.
func (l *learner) search(ctx context.Context) error {
	if err := l.adopt(ctx); err != nil {
		return err
	}
	for _, stage := range l.stages() {
		l.language.stage, l.ranker.stage = stage, stage
		for _, c := range l.pool.live {
			c.isExpanded = false
		}
		for _, m := range l.state.members {
			m.isRevised = false
		}
		for _, p := range l.panels {
			clear(p.refuted)
		}
		if err := l.improve(ctx); err != nil {
			return err
		}
	}
	return l.confirm(ctx)
}

// stages returns those that can have clauses, and names the targets that can have no tie.
func (l *learner) stages() []stage {
	var tooLarge []string
	for _, p := range l.panels {
		if !p.group.canHide() {
			tooLarge = append(tooLarge, p.pred.Name)
		}
	}
	if len(tooLarge) > 0 {
		l.Log.Notef("No new clause has two literals of %s: predicting all such atoms is too much work to check it.", progress.Some(tooLarge))
	}
	switch {
	case len(tooLarge) == len(l.panels):
		return []stage{untied}
	case len(l.groups) == 1:
		return []stage{untied, tied}
	}
	return []stage{untied, chained, tied}
}

// maxPrunings ends a search that goes round in circles. Beside a rule without exceptions, one
// variant of it after another can pay its way in, and then be pruned.
const maxPrunings = 4

// improve alternates between growing the model and pruning it, until neither gains.
// No clause enters the model twice.
func (l *learner) improve(ctx context.Context) error {
	if err := l.seed(ctx); err != nil {
		return err
	}
	for prunings := 0; prunings < maxPrunings; {
		before := l.progress()
		if err := l.addFamilies(ctx, true); err != nil {
			return err
		}
		if err := l.explore(ctx); err != nil {
			return err
		}
		if err := l.grow(ctx); err != nil {
			return err
		}
		if l.progress() > before {
			continue
		}
		if err := l.addFamilies(ctx, false); err != nil {
			return err
		}
		if err := l.prune(ctx); err != nil || l.progress() == before {
			return err
		}
		prunings++
	}
	return nil
}

// progress grows with each change, and with each candidate that is given up.
func (l *learner) progress() int { return len(l.changes) + l.refuted }

// propose puts clauses in the pool.
func (l *learner) propose(ctx context.Context, clauses []*logic.Clause) ([]*candidate, error) {
	for i, c := range clauses {
		clauses[i] = l.language.oriented(c)
	}
	defer func() { l.Log.Step("counting clauses", l.pool.counted, 0) }()
	return l.pool.find(ctx, clauses, l.ranker)
}

// maxThorough is the most clauses of three literals that are all tried. Counting them takes
// under a second, and finds interactions whose parts gain nothing.
const maxThorough = 3000

// seed fills the pool with all short clauses and the paths in the data.
func (l *learner) seed(ctx context.Context) error {
	units := l.language.units()
	if _, err := l.propose(ctx, slices.Concat(units, l.seeds)); err != nil {
		return err
	}
	if !l.isAffordable(2) {
		return nil
	}
	for _, unit := range units {
		if _, err := l.propose(ctx, l.language.extensions(unit, len(l.panels))); err != nil {
			return err
		}
	}
	if !l.isAffordable(3) {
		return nil
	}
	var triples []*logic.Clause
	for _, c := range l.pool.live {
		if len(c.clause.Literals) == 2 && len(triples) <= maxThorough {
			triples = append(triples, l.language.extensions(c.clause, 1)...)
		}
	}
	if len(triples) > maxThorough {
		triples = nil
	}
	_, err := l.propose(ctx, append(triples, l.language.paths(ctx, l.model.Databases, l.Seed)...))
	return err
}

// adopt makes members of the given clauses that may change, and keeps the others
// from being proposed.
func (l *learner) adopt(ctx context.Context) error {
	for _, f := range l.model.Theory.Features {
		if f.Clause != nil {
			l.pool.reserve(f.Clause)
		}
	}
	var sum accumulator
	for weight, clause := range l.revisable() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if clause == nil {
			continue
		}
		if counts := l.pool.count(ctx, clause, &sum); counts != nil {
			l.state.members = append(l.state.members, &member{weight: weightID(weight), clause: clause, description: counts.description, counts: counts, isGiven: true})
		}
	}
	return ctx.Err()
}

// isAffordable reports whether a clause of some length could pay its penalty, if it
// explained all that the model does not.
func (l *learner) isAffordable(length int) bool {
	nat := math.Inf(1)
	for _, p := range l.panels {
		nat = min(nat, p.leastWeight)
	}
	return length <= l.MaxLiterals && -l.state.fit.Score > l.penalties.least(length, nat)
}

// worthOf orders the edits that add a clause by their gain for each nat of its
// description. Plain clauses thus come first, and an elaborate one has to gain
// beside them, not only in their absence.
func (e edit) worthOf(gain float64) float64 {
	return gain / (e.nat * (margin/2 + e.added.description))
}

// worth is estimated without a refit.
func (e edit) worth() float64 {
	if g := e.added.gain - e.penalty; g < 0 {
		return g / e.penalty
	}
	return e.worthOf(e.added.gain - e.penalty)
}

func worthiest(edits []edit, count int) []edit {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(b.worth(), a.worth()) })
	return edits[:min(count, len(edits))]
}

// additions returns the edits that add a candidate of some length, or of any if it is 0.
func (l *learner) additions(candidates []*candidate, length int) []edit {
	var edits []edit
	for _, c := range candidates {
		if c.isAvailable() && (length == 0 || len(c.clause.Literals) == length) {
			edits = append(edits, l.penalties.add(c))
		}
	}
	return edits
}

// explore is one beam search. It extends the best clauses of each length in turn.
func (l *learner) explore(ctx context.Context) error {
	if err := l.ranker.rank(ctx, l.pool.live); err != nil {
		return err
	}
	for _, m := range l.state.members {
		if err := l.revise(ctx, m); err != nil {
			return err
		}
	}
	best, unchanged := math.Inf(-1), 0
	for length := 2; length <= l.MaxLiterals && l.isAffordable(length); length++ {
		beam := worthiest(l.additions(l.pool.live, length), l.BeamSize)
		if len(beam) == 0 {
			return nil
		}
		unchanged++
		if beam[0].worth() > best {
			best, unchanged = beam[0].worth(), 0
		}
		if unchanged >= l.Patience {
			return nil
		}
		var next []*logic.Clause
		for _, e := range beam {
			if c := e.added; !c.isExpanded {
				c.isExpanded = true
				next = slices.Concat(next, l.language.flips(c.clause, false), l.language.shortenings(c.clause))
				if l.isAffordable(length + 1) {
					next = append(next, l.language.extensions(c.clause, 1)...)
				}
			}
		}
		if _, err := l.propose(ctx, next); err != nil {
			return err
		}
	}
	return nil
}

// revise finds the clauses that may take a member's place.
func (l *learner) revise(ctx context.Context, m *member) error {
	if m.isRevised {
		return nil
	}
	shorter := l.language.shortenings(m.clause)
	clauses := slices.Concat(l.language.flips(m.clause, l.AllFlips), shorter, l.language.extensions(m.clause, len(l.state.members)))
	changed := make([]int, len(clauses))
	for i, c := range clauses {
		changed[i] = changedLiterals(m.clause, c)
	}
	// These promise nothing beside the member, but pruning needs them.
	found, err := l.propose(ctx, shorter)
	if err != nil {
		return err
	}
	for _, c := range found {
		l.pool.pin(c)
	}
	found, err = l.propose(ctx, clauses)
	for i, c := range found {
		if c != nil && !slices.ContainsFunc(m.revisions, func(r revision) bool { return r.candidate == c }) {
			m.revisions = append(m.revisions, revision{c, changed[i]})
		}
	}
	m.isRevised = err == nil
	return err
}

// changedLiterals compares a clause with one of its flips, extensions or shortenings.
func changedLiterals(old, revised *logic.Clause) (changed int) {
	if len(old.Literals) != len(revised.Literals) {
		return 1
	}
	for i, literal := range old.Literals {
		if literal.Negated != revised.Literals[i].Negated {
			changed++
		}
	}
	return changed
}

// shortlistSize is how many candidates are ranked again after each change, between
// beam searches. Ranking the whole pool would cost far more than the change.
const shortlistSize = 300

// staleShare is the part of the first change's worth below which a new search is due.
// By then the residuals have changed, and clauses that were never proposed may be worth more.
const staleShare = 0.5

// grow applies the best changes that the pool offers. It returns when the pool has
// gone stale: when the gains have fallen so far that a new search may find better.
func (l *learner) grow(ctx context.Context) error {
	var shortlist []*candidate
	for _, e := range slices.Concat(worthiest(l.additions(l.pool.live, 0), shortlistSize), worthiest(l.replacements(nil), shortlistSize)) {
		if !slices.Contains(shortlist, e.added) {
			shortlist = append(shortlist, e.added)
		}
	}
	for first := 0.0; ; {
		winner, err := l.winner(ctx, shortlist)
		if err != nil || winner == nil {
			return err
		}
		worth := winner.worthOf(winner.gain + winner.penalty)
		if worth < staleShare*first {
			return nil
		}
		winner, err = l.bestSigns(ctx, winner)
		if err != nil {
			return err
		}
		before := l.state
		if err := l.accept(ctx, winner); err != nil {
			return err
		}
		if l.state != before {
			first = cmp.Or(first, worth)
		}
		if err := l.ranker.rank(ctx, shortlist); err != nil {
			return err
		}
	}
}

// winner refits the best ranked edits, and returns the best that gains, or nil. If
// none does although all were expected to, the next ones get their turn.
func (l *learner) winner(ctx context.Context, shortlist []*candidate) (*trial, error) {
	additions, replacements := worthiest(l.additions(shortlist, 0), len(shortlist)), worthiest(l.replacements(shortlist), (l.Finalists+1)/2)
	for {
		finalists := additions[:min(l.Finalists, len(additions))]
		winner, err := l.best(ctx, slices.Concat(finalists, replacements))
		additions, replacements = additions[len(finalists):], nil
		if winner != nil || err != nil || len(additions) == 0 || additions[0].worth() <= 0 {
			return winner, err
		}
	}
}

// replacements returns the edits that put a candidate, no shorter, in a member's
// place. A nil list allows all candidates.
func (l *learner) replacements(among []*candidate) []edit {
	allowed := map[*candidate]bool{}
	for _, c := range among {
		allowed[c] = true
	}
	var edits []edit
	for _, m := range l.state.members {
		for _, r := range m.revisions {
			if e := l.penalties.replace(m, r); r.isAvailable() && e.penalty >= 0 && (among == nil || allowed[r.candidate]) {
				edits = append(edits, e)
			}
		}
	}
	return edits
}
