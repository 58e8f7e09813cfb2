package query

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/progress"
)

const (
	// fitTolerance is the error in log-odds that no longer shows in six digits.
	fitTolerance = 1e-7
	// fitDeviations is how many standard errors a sampled probability may be off.
	fitDeviations = 3
	// maxFitSteps ends the search where constraints contradict each other. Those that
	// do not take about ten.
	maxFitSteps = 100
	// maxShift keeps a step from rounding a probability to 0 or 1.
	maxShift = 4
)

// fitted returns a resolved model with its weights shifted to meet its probability constraints:
// first those without the evidence, then those with it.
// It adds the predicates that the evidence leaves open for that to the assumptions.
func fitted(ctx context.Context, m *model.Model, assumed *model.Assumptions, options Options) (*model.Model, error) {
	all, err := m.Constraints()
	if err != nil || len(all) == 0 {
		return m, err
	}
	log, queries := options.Log, m.Queries
	if assumed.QueryEvidence {
		return nil, logic.OptionErrorf("Assumptions.QueryEvidence", "stated probabilities cannot be met with Assumptions.QueryEvidence")
	}
	asked := slices.Clone(queries)
	for _, c := range all {
		if c.Posterior {
			asked = append(asked, c.Query)
		}
	}
	assumed.Open = slices.Clone(assumed.Open)
	for _, q := range asked {
		for _, l := range q.Literals {
			if !slices.Contains(assumed.Open, l.Pred.Name) {
				assumed.Open = append(assumed.Open, l.Pred.Name)
			}
		}
	}
	options.Assumptions = *assumed
	options.MAP, options.Why, options.Log = false, "", progress.Log{}
	for _, posterior := range []bool{false, true} {
		f := fitter{model: m, options: options}
		f.constraints = slices.DeleteFunc(slices.Clone(all), func(c model.Constraint) bool { return c.Posterior != posterior })
		if len(f.constraints) == 0 {
			continue
		}
		shifts, err := f.solve(ctx)
		if err != nil {
			return nil, err
		}
		m, err = m.Shifted(ctx, f.constraints, shifts)
		if err != nil {
			return nil, err
		}
	}
	log.Notef("Shifted weights to meet %s.", progress.Count(len(all), "probability constraint"))
	return m.Asking(queries...), nil
}

// fitter looks for the shifts that meet some constraints.
type fitter struct {
	model       *model.Model
	options     Options
	constraints []model.Constraint
}

// solve is Broyden's method on the errors in log-odds. Its first step is that of iterative
// proportional fitting, which is exact for one ground formula and overshoots for a formula
// whose groundings attract each other; a step that does not help is halved.
func (f *fitter) solve(ctx context.Context) ([]float64, error) {
	n := len(f.constraints)
	shifts := make([]float64, n)
	gaps, worst, err := f.measure(ctx, shifts)
	// The inverse Jacobian is the identity plus the outer products of these pairs.
	var us, vs [][]float64
	inverse := func(x []float64) []float64 {
		product := slices.Clone(x)
		for k := range us {
			floats.AddScaled(product, floats.Dot(vs[k], x), us[k])
		}
		return product
	}
	length := 1.0
	for range maxFitSteps {
		if err != nil || worst < 0 {
			return shifts, err
		}
		step := inverse(gaps)
		floats.Scale(length*min(1, maxShift/floats.Norm(step, math.Inf(1))), step)
		next := floats.AddTo(make([]float64, n), shifts, step)
		nextGaps, nextWorst, failure := f.measure(ctx, next)
		if failure != nil {
			return nil, failure
		}
		gain := floats.SubTo(make([]float64, n), gaps, nextGaps)
		if square := floats.Dot(gain, gain); square > 0 && floats.Dot(gain, step) > 0 {
			floats.Sub(step, inverse(gain))
			floats.Scale(1/square, step)
			us, vs = append(us, step), append(vs, gain)
		}
		length /= 2
		if nextWorst < 0 || floats.Norm(nextGaps, 2) < floats.Norm(gaps, 2) {
			shifts, gaps, worst, length = next, nextGaps, nextWorst, 1
		}
	}
	c := f.constraints[max(worst, 0)]
	return nil, logic.Errorf(c.Query.Pos, "no weights were found that give %s the probability %g: the hard formulas, the evidence or other stated probabilities may rule it out", c.Query.Text, c.P)
}

// measure returns by how much each constraint's log-odds fall short, and which is furthest
// off, or -1 if all are met.
func (f *fitter) measure(ctx context.Context, shifts []float64) (gaps []float64, worst int, err error) {
	m, err := f.model.Shifted(ctx, f.constraints, shifts)
	if err != nil {
		return nil, 0, err
	}
	options := f.options
	if !f.constraints[0].Posterior {
		options.Assumptions = model.Assumptions{}
		m = m.With(withoutFacts(m.Databases[0]))
	}
	m.Queries = nil
	for _, c := range f.constraints {
		m.Queries = append(m.Queries, c.Query)
	}
	result, err := Run(ctx, m, options)
	if err != nil {
		return nil, 0, err
	}
	answers := map[string]Estimate{}
	for _, a := range result.Answers {
		answers[a.Text()] = a.Estimate
	}
	logOdds := func(p float64) float64 { return math.Log(p / (1 - p)) }
	worst = -1
	for i, c := range f.constraints {
		found, isOpen := answers[c.Query.Text]
		if !isOpen {
			return nil, 0, logic.Errorf(c.Query.Pos, "%s cannot have the probability %g, since the evidence lists it", c.Query.Text, c.P)
		}
		const least = 1e-12
		gaps = append(gaps, logOdds(c.P)-logOdds(min(max(found.Probability, least), 1-least)))
		isMet := math.Abs(gaps[i]) < fitTolerance || math.Abs(found.Probability-c.P) < fitDeviations*found.StandardError
		if !isMet && (worst < 0 || math.Abs(gaps[i]) > math.Abs(gaps[worst])) {
			worst = i
		}
	}
	return gaps, worst, nil
}

func withoutFacts(db *facts.Database) *facts.Database {
	view := db.View()
	view.Soft = nil
	for _, p := range db.Signature.Predicates {
		if !p.IsAlwaysEvidence() {
			view.Relations[p.ID] = facts.NewRelation(len(p.Args))
			view.Relations[p.ID].Open = true
		}
	}
	return view
}
