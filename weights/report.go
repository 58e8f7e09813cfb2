package weights

import (
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/learning"
	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/logic"
)

// ClauseStatus says whether the data moved a weight and, if not, why.
type ClauseStatus string

// The statuses.
const (
	Learned ClauseStatus = "learned"
	Fixed   ClauseStatus = "fixed"
	Hard    ClauseStatus = "hard"
	// NoQueryAtom is a clause without a target predicate. It keeps its prior mean.
	NoQueryAtom ClauseStatus = "no query atom"
	// NeverGrounded is a clause whose count no target atom can change, as it has
	// no groundings or the evidence decides them all. It keeps its prior mean.
	NeverGrounded ClauseStatus = "never grounded"
	// Unbounded is a weight that would grow for ever, as there is no prior.
	Unbounded ClauseStatus = "unbounded without a prior"
)

// Clause describes one weight. Counts are summed over the databases.
type Clause struct {
	Clause         string  `json:"clause"`
	Weight         float64 `json:"weight"`
	PriorMean      float64 `json:"prior_mean"`
	TrueGroundings float64 `json:"true_groundings"`
	// ExpectedCount is the number of true groundings that the learned model expects
	// given the evidence. It and PosteriorStdDev are nil for generative learning,
	// for message passing, and where they have no meaning.
	ExpectedCount   *float64     `json:"expected_count,omitempty"`
	PosteriorStdDev *float64     `json:"posterior_std_dev,omitempty"`
	Status          ClauseStatus `json:"status"`
}

func (l *learner) statuses(s *solution) []ClauseStatus {
	statuses := slices.Repeat([]ClauseStatus{NeverGrounded}, len(l.Hard))
	// The predicates of an expanded formula are the same in every database.
	expanded, _ := l.Model.Theory.Expand(l.Model.Databases[0])
	mentionsTarget := make([]bool, len(l.Hard))
	for _, features := range [][]logic.Feature{l.Model.Theory.Features, expanded} {
		for _, f := range features {
			statuses[f.Weight] = NoQueryAtom
			if slices.ContainsFunc(f.Predicates(), func(p *logic.Predicate) bool { return slices.Contains(l.Predicted, p) }) {
				mentionsTarget[f.Weight] = true
			}
		}
	}
	for i, w := range l.Model.Theory.Weights {
		switch {
		case w.Hard:
			statuses[i] = Hard
		case w.Fixed:
			statuses[i] = Fixed
		case s.unbounded != nil && s.unbounded[i]:
			statuses[i] = Unbounded
		case s.moved[i]:
			statuses[i] = Learned
		case mentionsTarget[i]:
			statuses[i] = NeverGrounded
		}
	}
	return statuses
}

// counts adds up the databases' counts.
func (l *learner) counts(ctx context.Context) ([]bind.Count, error) {
	total := make([]bind.Count, len(l.Hard))
	return total, learning.EachDatabase(ctx, l.Log, "counting groundings", l.Model.Databases,
		func(db *facts.Database) ([]bind.Count, error) { return l.Program.Counts(ctx, db, len(total)) },
		func(counts []bind.Count) {
			for i, count := range counts {
				total[i].Groundings += count.Groundings
				total[i].True += count.True
			}
		})
}

func (l *learner) describe(ctx context.Context, result *Result, f fit) ([]Clause, error) {
	counts, err := l.counts(ctx)
	if err != nil {
		return nil, err
	}
	var gradient, variances []float64
	if !l.Generative && f.objective != nil && len(f.x) > 0 {
		draw(ctx, sampledTerms(f.objective), f.x)
		gradient = make([]float64, len(f.x))
		f.objective.Evaluate(f.x, gradient)
		variances = minimize.NewSolver(f.objective, len(f.x)).Variances()
	}
	clauses := make([]Clause, len(counts))
	for i, w := range l.Model.Theory.Weights {
		c := &clauses[i]
		*c = Clause{Clause: w.Text, Weight: result.Weights[i], PriorMean: w.Mean, TrueGroundings: counts[i].True, Status: result.ClauseStatuses[i]}
		if l.Generative || f.objective == nil || w.Fixed || w.Hard {
			continue
		}
		expected, variance := c.TrueGroundings, 1/f.objective.Precision
		if v := l.space.VariableOf[i]; v >= 0 {
			expected += l.space.Scale(v) * (gradient[v] - f.objective.Precision*f.x[v])
			// Between weights that share a variable, only the prior decides.
			variance += (variances[v] - variance) * l.space.Scale(v) * l.space.Scale(v)
		}
		if !l.SumOutMissing {
			c.ExpectedCount = &expected
		}
		if !l.NoPrior || c.Status == Learned {
			c.PosteriorStdDev = new(math.Sqrt(max(0, variance)))
		}
	}
	return clauses, ctx.Err()
}
