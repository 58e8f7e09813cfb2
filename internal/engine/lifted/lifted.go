// Package lifted solves symmetric models exactly, without grounding them.
//
// It applies if no formula speaks of more than two interchangeable constants at a time, and
// the evidence is about single constants. The atoms that are private to a pair of constants
// then sum out, and what remains depends only on how many constants are of each kind (Van den
// Broeck 2011; Beame, Van den Broeck, Gribkoff and Suciu 2015).
//
// Constants that are not interchangeable are named: the values of a block, those that a
// formula mentions, and those of a small type that would be a third variable. Formulas are
// grounded over these, and over two anonymous constants, X and Y. That leaves atoms and
// rules of three scopes: the world, one constant, and a pair.
//
//	names.go       chooses the features, and the constants to name
//	rules.go       grounds them over X and Y
//	settings.go    applies the evidence, and sums over the atoms of one scope
//	solve.go       turns the scopes into kinds and their weights, and back
//	census.go      sums over the numbers of constants of each kind, by one of these:
//	search.go      goes through the counts that matter, with fold.go and variants.go
//	integral.go    makes the constants independent given a few normal variables, with saddle.go
package lifted

import (
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/logic"
)

// Options says what to lift.
type Options struct {
	// Wanted, if not nil, leaves out the predicates that cannot affect these.
	Wanted []*logic.Predicate
	// Always lifts even what grounding would solve as easily.
	Always bool
}

// Model is some features and a database, arranged by symmetry. It is safe for concurrent use.
type Model struct {
	*template
	// features are those that are lifted, and others the rest.
	features, others []logic.Feature
	world            *setting
	classes          []class
	// classOf holds, by type, the class of each anonymous constant.
	classOf [][]int32
	pairs   map[*scope]*setting
	// logFactorials reaches the size of the largest class.
	logFactorials []float64
	// groundings is the size of the ground network, roughly.
	groundings float64
}

// Compile arranges features for a database. It returns nil if they are not symmetric, or
// if there is nothing to gain.
func Compile(features []logic.Feature, db *facts.Database, options Options) *Model {
	// Real values tell constants apart.
	if slices.ContainsFunc(features, func(f logic.Feature) bool { return f.Factor() != nil }) {
		return nil
	}
	features, others, open := relevant(features, db, options.Wanted)
	n := newNames(db, open)
	mayPay := func() bool {
		return options.Always || slices.ContainsFunc(features, func(f logic.Feature) bool { return n.joinsManyPairs(f, open) })
	}
	if !mayPay() || !n.nameAllTold(features) || !mayPay() {
		return nil
	}
	t := newTemplate(features, n, open)
	if t == nil {
		return nil
	}
	m := &Model{template: t, features: features, others: others}
	if !m.applyEvidence() || !options.Always && !m.pays() {
		return nil
	}
	return m
}

// maxIndependentClasses is the most classes for which pairs that the evidence has made
// independent are still counted by class. Answers take a sum for each pair of classes.
const maxIndependentClasses = 32

// openPairs estimates the groundings on several constants that the evidence leaves open. A
// rule that only holds along a few listed links has few, however many constants there are.
// It is infinite where a join cannot tell.
func (m *Model) openPairs() float64 {
	// Planning a join runs none, so it needs no end.
	w, err := bind.Compile(bind.Theory{}).Bind(context.Background(), m.db)
	total := 0.0
	for _, f := range m.features {
		if err != nil || f.Clause == nil || slices.ContainsFunc(f.Clause.Vars, func(v logic.Variable) bool { return v.Existential }) {
			return math.Inf(1)
		}
		if len(f.Clause.Vars) < 2 {
			continue
		}
		var c *bind.Clause
		c, err = w.BindClause(f.Clause)
		if c != nil {
			open := c.Where(func(_ int, l bind.Literal) join.Atom { return w.MayBeFalse(c, l) })
			total += join.Compile(w.Context, open, 0, join.First(len(open.Sizes))).Matches
		}
	}
	return total
}

// pays reports whether grounding would have much more to do.
func (m *Model) pays() bool {
	m.groundings = min(m.groundings, m.openPairs())
	if m.groundings < minPairs {
		return false
	}
	isCoupled := func(c class) bool { return len(c.shared) > 0 }
	return len(m.classes) <= maxIndependentClasses || slices.ContainsFunc(m.classes, isCoupled)
}

// Counts counts the groundings of all features as if none of the lifted ones were ever
// false. That is what a solution leaves out, if all predicates are wanted.
func (m *Model) Counts(ctx context.Context, weights int) ([]bind.Count, error) {
	features := slices.Clone(m.others)
	same := logic.Const("same")
	for _, f := range m.features {
		s := sentenceOf(f)
		tautology := &logic.Clause{Vars: slices.Clone(s.Vars), Literals: []logic.Literal{{Test: logic.Equal, Args: []logic.Term{same, same}}}}
		for _, v := range bind.BoundVars(s.Body) {
			tautology.Vars[v].Existential = true
		}
		features = append(features, logic.Feature{Weight: f.Weight, Scale: f.Scale, Clause: tautology})
	}
	return bind.Compile(bind.Theory{Features: features}).Counts(ctx, m.db, weights)
}

// FalseCounts returns, for each weight, the false groundings of the lifted features times
// their scales, in a database that has no unknown atoms.
func (m *Model) FalseCounts(ctx context.Context, db *facts.Database, weights int) ([]float64, error) {
	counts, err := bind.Compile(bind.Theory{Features: m.features}).Counts(ctx, db, weights)
	falses := make([]float64, len(counts))
	for weight, count := range counts {
		falses[weight] = count.False
	}
	return falses, err
}

// OpenWeights lists the weights of the rules that the evidence may leave open.
func (m *Model) OpenWeights() []int32 {
	var weights []int32
	for _, s := range m.scopes {
		for _, r := range s.rules {
			if r.weight != definition {
				weights = append(weights, r.weight)
			}
		}
	}
	slices.Sort(weights)
	return slices.Compact(weights)
}
