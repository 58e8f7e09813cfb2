package weights

import (
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/learning"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/progress"
)

// learn takes a resolved model. It brings real-valued terms to a common size, since the
// optimisers' tolerances and the default priors are meant for counts.
func learn(ctx context.Context, m *model.Model, options Options) (*Result, error) {
	if !slices.ContainsFunc(m.Theory.Features, func(f logic.Feature) bool { return f.Factor() != nil }) {
		return learnAsGiven(ctx, m, options)
	}
	theory := *m.Theory
	theory.Weights, theory.Features = slices.Clone(theory.Weights), slices.Clone(theory.Features)
	if options.Generative {
		if err := setGaussians(&theory, m.Databases, options.Log); err != nil {
			return nil, err
		}
	}
	units := unitsOf(ctx, &theory, m.Databases, options)
	for i := range theory.Features {
		if unit, isScaled := units[theory.Features[i].Weight]; isScaled {
			theory.Features[i].Scale /= unit
		}
	}
	for weight, unit := range units {
		theory.Weights[weight].Mean *= unit
	}
	result, stopped := learnAsGiven(ctx, m.WithTheory(&theory), options)
	if result == nil {
		return nil, stopped
	}
	for weight, unit := range units {
		result.Weights[weight] /= unit
	}
	var err error
	result.MLN, err = m.Weighted(result.Weights, result.Evidence)
	if err == nil && result.Clauses != nil {
		err = describeReals(ctx, m, units, result)
	}
	if err != nil {
		return nil, err
	}
	return result, stopped
}

// ordinarySize is the least root mean square of a term that keeps the default prior as it
// is. Probabilities and similarities lie above it.
const ordinarySize = 0.1

// unitsOf returns what to divide each real-valued term by. A prior that is given holds
// for the weights as they are written. The default one would pin the weight of a very small
// term, so below ordinarySize it widens until it is that of a term of size 1.
func unitsOf(ctx context.Context, theory *cnf.Theory, databases []*facts.Database, options Options) map[int]float64 {
	units := map[int]float64{}
	if len(options.PriorStdDevs) > 0 && !options.NoPrior {
		return units
	}
	seen := map[int]bool{}
	for _, f := range theory.Features {
		if f.Factor() == nil || seen[f.Weight] || theory.Weights[f.Weight].Fixed {
			continue
		}
		seen[f.Weight] = true
		norm, count := 0.0, 0.0
		for _, db := range databases {
			bind.SampleFactor(ctx, db, f, func(value float64) { norm, count = math.Hypot(norm, f.Scale*value), count+1 })
		}
		switch size := norm / math.Sqrt(count); {
		case count == 0 || size < 1/facts.MaxValue:
		case options.NoPrior:
			units[f.Weight] = size
		case size < ordinarySize:
			units[f.Weight] = max(size, size*size/(ordinarySize*ordinarySize))
		}
	}
	return units
}

// describeReals puts the report on real-valued terms in the model's own units. Their
// groundings are counted plainly, so no expected count compares with that.
func describeReals(ctx context.Context, m *model.Model, units map[int]float64, result *Result) error {
	counts, err := (&learner{Task: learning.Task{Model: m, Program: bind.Of(m.Theory), Hard: make([]bool, len(m.Theory.Weights))}}).counts(ctx)
	if err != nil {
		return err
	}
	for _, f := range m.Theory.Features {
		if c := &result.Clauses[f.Weight]; f.Factor() != nil {
			c.Weight, c.PriorMean, c.TrueGroundings, c.ExpectedCount = result.Weights[f.Weight], m.Theory.Weights[f.Weight].Mean, counts[f.Weight].True, nil
		}
	}
	for weight, unit := range units {
		if stdDev := result.Clauses[weight].PosteriorStdDev; stdDev != nil {
			*stdDev /= unit
		}
	}
	return nil
}

// setGaussians does in generative learning what Alchemy does with "F * (X(s) = c)". It
// takes X to be normal around c, so the weight is 1/(2 variance) whatever F is, and the other
// weights are learned without that formula.
func setGaussians(theory *cnf.Theory, databases []*facts.Database, log progress.Log) error {
	set := map[int]bool{}
	for _, f := range theory.Features {
		if f.Factor() == nil || set[f.Weight] || theory.Weights[f.Weight].Fixed {
			continue
		}
		mean, isGaussian := f.Factor().GaussianMean()
		if !isGaussian || f.Inputs()[0].Pred == nil {
			continue
		}
		w := &theory.Weights[f.Weight]
		squares, values := squaredDistances(databases, f.Inputs()[0], mean)
		if values > 0 && squares == 0 {
			return logic.Errorf(w.Pos, "every value in %s is %g, so its weight of 1/(2 variance) is infinite", w.Source, mean)
		}
		if values > 0 {
			w.Mean, w.Fixed, set[f.Weight] = values/(2*squares), true, true
		}
	}
	if len(set) == 0 {
		return nil
	}
	log.Notef("As in Alchemy, the weight of a squared distance is 1/(2 × its mean over all values), which sets %s. Discriminative learning fits them to predict.",
		progress.Count(len(set), "weight"))
	theory.Features = slices.DeleteFunc(theory.Features, func(f logic.Feature) bool { return set[f.Weight] })
	return nil
}

// squaredDistances sums over the values of an atom's instances, and counts them.
func squaredDistances(databases []*facts.Database, atom logic.Literal, mean float64) (squares, count float64) {
	for _, db := range databases {
		values := db.Values[atom.Pred]
		for row := 0; values != nil && row < values.Len(); row++ {
			if isInstance(db, atom, values.Row(row)) {
				distance := values.Weight(row) - mean
				squares += distance * distance
				count++
			}
		}
	}
	return squares, count
}

func isInstance(db *facts.Database, atom logic.Literal, tuple []int32) bool {
	for i, t := range atom.Args {
		first := slices.IndexFunc(atom.Args, func(other logic.Term) bool { return other.IsVar() && other.Var == t.Var })
		if t.IsVar() && tuple[i] != tuple[first] || !t.IsVar() && db.Domains[atom.Pred.Args[i].ID].Name(tuple[i]) != t.Constant {
			return false
		}
	}
	return true
}
