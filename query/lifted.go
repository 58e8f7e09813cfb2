package query

import (
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/lifted"
	"github.com/athanor/athanor/logic"
)

// symmetric is a problem that is solved without grounding.
type symmetric struct {
	*problem
	features []logic.Feature
	options  lifted.Options
	solution *lifted.Solution
}

// solveBySymmetry returns nil unless the model is symmetric, and that answers every question.
func (p *problem) solveBySymmetry(ctx context.Context) (*Result, error) {
	if p.NoExact || p.MAP || p.Samples > 0 || p.why != nil {
		return nil, nil
	}
	expanded, err := p.model.Theory.Expand(p.evidence)
	if err != nil {
		return nil, err
	}
	s := symmetric{problem: p, features: slices.Concat(p.model.Theory.Features, expanded)}
	if wanted := p.scope.Wanted; wanted != nil {
		s.options.Wanted = append([]*logic.Predicate{}, wanted.Predicates...)
		for _, atom := range wanted.Atoms {
			s.options.Wanted = append(s.options.Wanted, atom.Pred)
		}
	}
	m := lifted.Compile(s.features, p.evidence, s.options)
	if m != nil {
		s.solution = m.Solve(ctx, p.weights)
	}
	if s.solution == nil {
		return nil, ctx.Err()
	}
	result := &Result{Answers: make([]Answer, len(p.asked))}
	for i, q := range p.asked {
		var ok bool
		result.Answers[i], ok = s.answerTo(ctx, q)
		if !ok {
			return nil, ctx.Err()
		}
	}
	if p.LogZ {
		result.LogZ, err = s.logZ(ctx)
		if err != nil {
			return nil, err
		}
	}
	p.Log.Notef("The model is symmetric, so it is solved without grounding.")
	return p.finish(ctx, result)
}

func (s symmetric) answerTo(ctx context.Context, q question) (answer Answer, ok bool) {
	if q.formula == nil {
		probability, ok := s.solution.Probability(q.Pred, q.Args)
		return s.answer(q.Atom, Estimate{Probability: probability, Exact: true}), ok
	}
	// A formula's probability is the share of the weight that is left if it is hard.
	hard := len(s.model.Theory.Weights)
	s.options.Always = true
	m := lifted.Compile(append(slices.Clip(s.features), logic.Feature{Weight: hard, Scale: 1, Whole: q.formula.Formula}), s.evidence, s.options)
	// Beyond this, the difference of two logarithms has fewer than six digits.
	const maxLogSum = 1e9
	if m == nil || !slices.Contains(m.OpenWeights(), int32(hard)) || math.Abs(s.solution.LogSum) > maxLogSum {
		return answer, false
	}
	given := m.Solve(ctx, s.weights)
	if given == nil {
		return answer, false
	}
	probability := min(1, math.Exp(given.LogSum-s.solution.LogSum))
	return Answer{Formula: q.formula.Text, Estimate: Estimate{Probability: probability, Exact: true}}, true
}

func (s symmetric) logZ(ctx context.Context) (*LogZ, error) {
	counts, err := s.solution.Counts(ctx, len(s.model.Theory.Weights))
	if err != nil {
		return nil, err
	}
	logZ := &LogZ{Value: s.solution.LogSum + s.logWeightOf(counts)}
	for _, fact := range s.evidence.Soft {
		logZ.Value += math.Log(max(fact.P, 1-fact.P))
	}
	return logZ, nil
}
