package weights

import (
	"context"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
)

// Folds divides target atoms for cross-validation: by database or, in a single one, by item.
type Folds struct {
	databases int
	items     itemFolds
}

// NewFolds divides the atoms of some targets that are predicted together.
func NewFolds(databases []*facts.Database, targets []*logic.Predicate) *Folds {
	f := &Folds{databases: len(databases)}
	if len(databases) == 1 {
		f.items = newItemFolds(databases[0], targets)
	}
	return f
}

// Len returns the number of folds.
func (f *Folds) Len() int {
	if f.databases == 1 {
		return heldOutFolds
	}
	return min(heldOutFolds, f.databases)
}

// Place says where an atom is held out.
type Place struct {
	// Fold is the one that predicts it.
	Fold    uint8
	touched foldSet
}

// Teaches reports whether the weights that predict a fold may be fitted to the atom.
func (p Place) Teaches(fold int) bool { return !p.touched.has(fold) }

// Of returns the place of an atom of one of the databases.
func (f *Folds) Of(database int, p *logic.Predicate, args []int32) Place {
	if f.databases > 1 {
		fold := database % f.Len()
		return Place{uint8(fold), 1 << fold}
	}
	fold, touched := f.items.of(p, args)
	return Place{uint8(fold), touched}
}

const (
	// maxNewtonWeights is the most for which forming a Hessian beats going without.
	maxNewtonWeights = 150
	// foldChange ends a larger fit, as a share of its loss. That is well under the
	// few nats by which models are told apart.
	foldChange = 1e-5
)

// FitFolds fits weights to each of some lists of choices, from a start for each. The lists
// share their tallies, which it leaves as they are. The prior's standard deviation is
// multiplied by each weight's spread.
func FitFolds(ctx context.Context, folds []*flips.Choices, prior Prior, spreads []float64, starts [][]float64) [][]float64 {
	// In units of its spread, every weight has the same prior.
	inUnits := func(weights []float64) []float64 {
		scaled := make([]float64, len(spreads))
		for i, weight := range weights {
			scaled[i] = weight / spreads[i]
		}
		return scaled
	}
	tallies, held := copyOf(folds[0].Tallies), make([]bool, len(spreads))
	copy(held, prior.Held)
	tallies.Rewrite(func(_ int32, tally sparse.Vector) int {
		for k, weight := range tally.Index {
			tally.Value[k] *= spreads[weight]
		}
		return tally.Len()
	})
	s := newSpace(inUnits(prior.Means), held, []*sparse.Set{tallies})
	d, settings := s.express(tallies), minimize.Settings{Near: true}
	if s.size() > maxNewtonWeights {
		settings = minimize.Settings{Rough: true, RelativeChange: foldChange}
	}
	fitted := slices.Clone(starts)
	parallel.Each(len(folds), func(_, i int) {
		o := &objective{terms: []term{newChoiceTerm(folds[i], d, s.size())}, size: s.size(), precision: 1 / (prior.StdDev * prior.StdDev)}
		fitted[i] = s.weightsAt(minimize.Minimize(ctx, o, s.variablesAt(inUnits(starts[i])), settings).X)
		for weight, spread := range spreads {
			fitted[i][weight] *= spread
		}
	})
	return fitted
}
