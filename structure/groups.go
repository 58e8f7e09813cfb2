package structure

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/holdout"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

// group is some targets that are predicted together, from all other predicates. Named
// targets are one group. Otherwise each predicate is its own.
//
// A tie is a clause with several literals of one group. Without ties, pseudo-likelihood is
// the likelihood of a prediction. With them it sees neighbours that a prediction does not.
type group struct {
	targets []*logic.Predicate
	panels  []*panel
	folds   *holdout.Folds
	// databases holds the sources, in which only these targets may have unknown atoms.
	databases []*facts.Database
	// hidden gives the largest of them without the targets' truth, and maxGroundings is the
	// most that a tie may have there.
	hidden        func() (*bind.World, error)
	maxGroundings float64
	// givenTies lists the weights of the given model's.
	givenTies []weightID
	// isTooLarge marks a group with too many atoms to pass messages over, and hasDenseTies one whose
	// given ties have too many groundings to do so after each change.
	isTooLarge, hasDenseTies bool
}

const (
	// maxPredictedAtoms take some seconds to ground and to pass messages over.
	maxPredictedAtoms = 1 << 20
	// A tie may leave baseGroundings open, or groundingsPerAtom for each atom. Inference
	// then takes seconds, or follows the size of its answer.
	baseGroundings    = 500_000
	groundingsPerAtom = 32
)

// newGroup takes the databases of the sources.
func (l *learner) newGroup(ctx context.Context, targets []*logic.Predicate, databases []*facts.Database) (*group, error) {
	g := &group{targets: targets, databases: databases, folds: holdout.NewFolds(databases, targets)}
	var largest *facts.Database
	total, most := 0.0, -1.0
	for _, db := range databases {
		atoms := 0.0
		for _, p := range targets {
			if l.QueryEvidence && !p.HasBlocks() {
				atoms += float64(db.Relations[p.ID].Len())
			} else {
				atoms += facts.CountTuples(db.Sizes(p))
			}
		}
		total += atoms
		if atoms > most {
			largest, most = db, atoms
		}
	}
	// Every group is predicted after a change, so they share the limits.
	share := float64(len(targets)) / float64(len(l.language.targets))
	g.isTooLarge = total > share*maxPredictedAtoms
	// So do the databases of a fold.
	ofFold := min(1, float64(g.folds.Len())*most/max(1, total))
	g.maxGroundings = share * max(ofFold*baseGroundings, groundingsPerAtom*most)
	g.hidden = sync.OnceValues(func() (*bind.World, error) {
		return bind.Compile(bind.Theory{}).Bind(ctx, model.Hide(largest, targets, l.QueryEvidence, true))
	})
	expanded, err := l.model.Theory.Expand(largest)
	groundings := 0.0
	for _, f := range slices.Concat(l.model.Theory.Features, expanded) {
		isWide := f.Clause == nil || slices.ContainsFunc(f.Clause.Vars, func(v logic.Variable) bool { return v.Existential })
		if own := g.count(f.Predicates()); own > 1 || own == 1 && isWide {
			g.givenTies = append(g.givenTies, weightID(f.Weight))
			switch {
			case f.Whole != nil:
				groundings += g.circuitAtoms(f)
			case !isWide:
				groundings += g.groundings(ctx, f.Clause, estimated)
			}
		}
	}
	g.hasDenseTies = groundings > g.maxGroundings
	return g, err
}

// count returns how many of some predicates are the group's.
func (g *group) count(predicates []*logic.Predicate) (own int) {
	for _, p := range predicates {
		if slices.Contains(g.targets, p) {
			own++
		}
	}
	return own
}

func (g *group) literalsOf(c *logic.Clause) (own int) {
	for _, literal := range c.Literals {
		if slices.Contains(g.targets, literal.Pred) {
			own++
		}
	}
	return own
}

// canHide reports whether messages can predict the group after each change.
func (g *group) canHide() bool { return !g.isTooLarge && !g.hasDenseTies }

// isNamedIn reports whether a clause that an edit adds or drops has a literal of the group.
func (g *group) isNamedIn(e edit) bool {
	return e.added != nil && g.literalsOf(e.added.clause) > 0 ||
		slices.ContainsFunc(e.dropped, func(m *member) bool { return g.literalsOf(m.clause) > 0 })
}

// isTiedIn reports whether a state has a tie of the group.
func (g *group) isTiedIn(s *state) bool {
	return slices.ContainsFunc(g.givenTies, func(weight weightID) bool { return !slices.Contains(s.dropped, weight) }) ||
		slices.ContainsFunc(s.members, func(m *member) bool { return g.literalsOf(m.clause) > 1 })
}

func (l *learner) hasTies(s *state) bool {
	return slices.ContainsFunc(l.groups, func(g *group) bool { return g.isTiedIn(s) })
}

// estimated takes the facts to be spread evenly. It is quick, and can be far below join.Count.
func estimated(ctx context.Context, q join.Query) float64 {
	return join.Compile(ctx, q, 0, 0).Matches
}

// groundings measures the ground clauses that a query for the group leaves open.
func (g *group) groundings(ctx context.Context, clause *logic.Clause, measure func(context.Context, join.Query) float64) float64 {
	w, err := g.hidden()
	if err != nil {
		return math.Inf(1)
	}
	w = w.Within(ctx)
	c, err := w.BindClause(clause)
	if c == nil || err != nil {
		return 0 // counting the clause meets the same error
	}
	return measure(ctx, c.Where(func(_ int, literal bind.Literal) join.Atom { return w.MayBeFalse(c, literal) }))
}

// circuitAtoms is groundings for a quantified formula, each of whose atoms costs like a clause.
func (g *group) circuitAtoms(f logic.Feature) float64 {
	w, err := g.hidden()
	if err != nil {
		return math.Inf(1)
	}
	return w.CircuitAtoms(f)
}

// canQuery reports whether every group that a clause ties could still be queried with it.
func (p *pool) canQuery(ctx context.Context, c *logic.Clause, measure func(context.Context, join.Query) float64) bool {
	var groups []*group
	preds, _ := p.targetsOf(c)
	for _, pred := range preds {
		if g := p.panels[pred].group; !slices.Contains(groups, g) {
			groups = append(groups, g)
		}
	}
	return !slices.ContainsFunc(groups, func(g *group) bool {
		return g.literalsOf(c) > 1 && (!g.canHide() || g.groundings(ctx, c, measure) > g.maxGroundings)
	})
}
