package weights

import (
	"context"
	"errors"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/engine/ground"
	"github.com/athanor/athanor/internal/engine/loglinear"
	"github.com/athanor/athanor/internal/engine/mcmc"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/engine/sat"
	"github.com/athanor/athanor/internal/learning"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

// likelihood is what some databases say about the weights.
type likelihood struct {
	// choices holds the variables that are independent of all others. For
	// generative learning that is taken to be all.
	choices *flips.Choices
	// pseudo holds the other variables in the same form, for a starting point.
	pseudo *flips.Choices

	// tallies are those of the ground network, and observed counts by tally the
	// false clauses that likelihood is measured from.
	tallies  *sparse.Set
	observed []float64
	exact    []*exactPart
	sampled  []*sampledTerm
	// symmetric, if not nil, stands for all of those.
	symmetric *symmetricTerm

	// terms and startTerms are the likelihood and its approximation in a space.
	terms, startTerms []loglinear.Term
}

func (l *likelihood) sets() []*sparse.Set {
	var sets []*sparse.Set
	if l.choices != nil {
		sums, _ := loglinear.UsedSums(l.choices)
		sets = append(sets, l.choices.Tallies, sums)
	}
	if l.tallies != nil {
		sets = append(sets, l.tallies)
	}
	if l.symmetric != nil {
		sets = append(sets, l.symmetric.tallies)
	}
	return sets
}

// express turns the likelihood into terms. Its tallies then count variables.
func (l *likelihood) express(s *loglinear.Space) {
	if l.symmetric != nil {
		l.symmetric.Design = s.Express(l.symmetric.tallies)
		l.terms = []loglinear.Term{l.symmetric}
	}
	if l.choices != nil {
		l.terms = []loglinear.Term{s.TermOf(l.choices)}
	}
	l.startTerms = slices.Clone(l.terms)
	if l.pseudo != nil {
		l.startTerms = append(l.startTerms, s.TermOf(l.pseudo))
	}
	if l.tallies != nil {
		d := s.Express(l.tallies)
		l.terms = append(l.terms, newExactTerm(d, l.observed, l.exact, s.Size()))
		for _, t := range l.sampled {
			t.Design, t.size = d, s.Size()
			l.terms = append(l.terms, t)
		}
	}
}

// count builds a likelihood from flip counts, averaged over each predicate's atoms in each
// database if asked. The atoms are dealt to some number of folds.
func (l *learner) count(ctx context.Context, databases []*facts.Database, average bool, folds int) ([]*likelihood, error) {
	all := make([]*likelihood, folds)
	for fold := range all {
		all[fold] = &likelihood{choices: flips.NewChoices(sparse.NewSet())}
	}
	err := learning.EachDatabase(ctx, l.Log, "counting", databases,
		func(db *facts.Database) ([]*flips.Choices, error) {
			return l.flipSampler.Count(ctx, l.Program, db, l.Predicted)
		},
		func(byPredicate []*flips.Choices) {
			for _, choices := range byPredicate {
				scale := 1.0
				if average {
					scale /= choices.Total()
				}
				if folds == 1 {
					all[0].choices.Absorb(choices, scale)
					continue
				}
				for fold, part := range deal(choices, folds) {
					all[fold].choices.Merge(part, scale)
				}
			}
		})
	return all, err
}

type groundedDatabase struct {
	*ground.Grounding
	data []network.Truth
}

func (l *learner) groundDatabase(ctx context.Context, db *facts.Database) (groundedDatabase, error) {
	g, err := ground.Ground(ctx, l.Program, model.Hide(db, l.Predicted, l.Assumptions.QueryEvidence, l.SumOutMissing), ground.Scope{Hard: l.Hard, Split: true})
	if err != nil {
		return groundedDatabase{}, err
	}
	return groundedDatabase{g, g.State(func(p *logic.Predicate, args []int32) network.Truth { return l.Observed(db, p, args) })}, nil
}

// groundAll builds the conditional likelihood from the databases' ground networks.
func (l *learner) groundAll(ctx context.Context, databases []*facts.Database) (*likelihood, error) {
	var whole *network.Network
	var data []network.Truth
	err := learning.EachDatabase(ctx, l.Log, "grounding", databases,
		func(db *facts.Database) (groundedDatabase, error) { return l.groundDatabase(ctx, db) },
		func(g groundedDatabase) {
			data = append(data, g.data...)
			if whole == nil {
				whole = g.Network
			} else {
				whole.Append(g.Network)
			}
		})
	if err != nil {
		return nil, err
	}
	result, err := l.divide(ctx, whole, data)
	if conflict, isConflict := errors.AsType[*sat.Conflict](err); isConflict {
		return nil, l.explain(conflict, whole.Tallies)
	}
	return result, err
}

func (l *learner) explain(conflict *sat.Conflict, tallies *sparse.Set) error {
	for _, clause := range conflict.Clauses {
		for _, weight := range tallies.Row(int32(clause.Tally)).Index {
			if int(weight) < len(l.Hard) && l.Hard[weight] {
				w := l.Model.Theory.Weights[weight]
				return logic.Errorf(w.Pos, "%w", &logic.Contradiction{
					Cause: "no values for the missing atoms satisfy the hard formula " + w.Source + ", given the data and the other hard formulas", Proved: conflict.Proved,
				})
			}
		}
	}
	return &logic.Contradiction{Cause: "the data cannot be completed: " + conflict.Error(), Proved: conflict.Proved}
}

// divide sorts a network's components by how they are solved.
func (l *learner) divide(ctx context.Context, whole *network.Network, data []network.Truth) (*likelihood, error) {
	costs := network.Costs(whole.Tallies.Dots(l.Base))
	_, free, err := sat.Settle(whole, costs, nil)
	if err != nil {
		return nil, err
	}
	net := free.Network
	net.Broken = nil // the same in every world
	data = statesOf(free.Origins, data)
	l.atoms, l.clauses = l.atoms+net.Atoms(), l.clauses+int(net.Clauses())
	result := &likelihood{tallies: net.Tallies, observed: make([]float64, net.Tallies.Len())}

	if l.SumOutMissing {
		_, missing, err := sat.Settle(net, costs, data)
		if err != nil {
			return nil, err
		}
		for _, tally := range missing.Broken {
			result.observed[tally]++
		}
		missing.Broken = nil
		if err := l.addComponents(ctx, result, missing.Components(), costs, statesOf(missing.Origins, data), -1); err != nil {
			return nil, err
		}
		return result, l.addComponents(ctx, result, net.Components(), costs, data, 1)
	}

	alone := make([]bool, net.Variables())
	parts := slices.DeleteFunc(net.Components(), func(part network.Part) bool {
		if part.Variables() > 1 || l.NoExact {
			return false
		}
		for _, atom := range part.Origins {
			alone[net.VariableOf(atom)] = true
		}
		return true
	})
	countAlone := func() {
		result.choices = flips.InNetwork(net, data, costs.IsHard, func(v network.Variable) bool { return alone[v] })
	}
	if len(parts) == 0 {
		countAlone()
		return &likelihood{choices: result.choices}, nil
	}
	for _, part := range parts {
		for origins := range slices.Chunk(part.Origins, part.Atoms()) {
			part.CountFalse(result.observed, statesOf(origins, data), 1)
		}
	}
	parallel.Do(
		func() { err = l.addComponents(ctx, result, parts, costs, data, 1) },
		countAlone,
		func() {
			result.pseudo = flips.InNetwork(net, data, costs.IsHard, func(v network.Variable) bool { return !alone[v] })
		},
	)
	return result, err
}

func statesOf(atoms []network.Atom, state []network.Truth) []network.Truth {
	own := make([]network.Truth, len(atoms))
	for i, atom := range atoms {
		own[i] = state[atom]
	}
	return own
}

const (
	// A component is solved some hundreds of times, so its tables must be smaller
	// than for inference. Many components share four times as much.
	exactCells    = 1 << 19
	minExactCells = 1 << 17
	// maxGroups bounds the stored samples. Further components are sampled together.
	maxGroups = 16
)

func (l *learner) addComponents(ctx context.Context, into *likelihood, parts []network.Part, costs network.Costs, data []network.Truth, sign float64) error {
	solved := make([]*exactPart, len(parts))
	cells := max(min(exactCells, 4*exactCells/max(1, len(parts))), minExactCells)
	var plans elimination.Plans
	err := parallel.Try(ctx, len(parts), func(_, i int) error {
		if l.NoExact {
			return nil
		}
		solver, err := exact.NewAmong(&plans, parts[i].Network, costs, cells)
		if solver != nil {
			solved[i] = newExactPart(parts[i], solver, sign)
		}
		return err
	})
	if err != nil {
		return err
	}

	var groups []*sampledTerm
	for i, part := range parts {
		if solved[i] != nil {
			into.exact = append(into.exact, solved[i])
			continue
		}
		for origins := range slices.Chunk(part.Origins, part.Atoms()) {
			start := statesOf(origins, data)
			if slices.Contains(start, network.Unknown) {
				start, err = mcmc.LegalState(part.Network, costs, start, l.Seed)
				if err != nil {
					return err
				}
			}
			// The term measures its counts from the start.
			part.CountFalse(into.observed, start, -sign)
			if sign > 0 {
				l.sampledAtoms += len(start)
			}
			if len(groups) < maxGroups {
				groups = append(groups, &sampledTerm{net: part.Network, sign: sign, start: start})
				if part.Copies() > 1 {
					groups[len(groups)-1].net = part.Clone()
				}
				continue
			}
			smallest := slices.MinFunc(groups, func(a, b *sampledTerm) int { return a.net.Literals() - b.net.Literals() })
			smallest.net.Append(part.Network)
			smallest.start = append(smallest.start, start...)
		}
	}
	// The largest go first, so that cores finish together.
	slices.SortStableFunc(groups, func(a, b *sampledTerm) int { return b.net.Literals() - a.net.Literals() })
	into.sampled = append(into.sampled, groups...)
	return nil
}
