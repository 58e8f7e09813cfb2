package linkpred

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/patterns"
	"github.com/athanor/athanor/progress"
	"github.com/athanor/athanor/score"
)

// Evaluation holds the measures of a model on held-out triples.
type Evaluation struct {
	Overall Measures
	// Relations holds those with held-out triples, in bytewise order.
	Relations []Measures
}

// Measures describes the ranks of a relation's held-out tails and heads.
type Measures struct {
	// Relation is empty for all together.
	Relation           string
	Both, Tails, Heads score.RankMeasures
}

func newMeasures(relation string, tails, heads []score.Standing) Measures {
	return Measures{relation, score.MeasureRanks(slices.Concat(tails, heads)), score.MeasureRanks(tails), score.MeasureRanks(heads)}
}

// Evaluate ranks the tail and the head of each distinct triple of a held-out part,
// among the entities of all parts. Ranks are filtered: no other answer that any
// part holds counts against one. Entities that training lacks tie for the last
// place, and all tie for a relation that the model lacks.
func (p *Predictor) Evaluate(ctx context.Context, part patterns.Part) (*Evaluation, error) {
	if part == patterns.Training {
		return nil, fmt.Errorf("the %s part is not held out", part)
	}
	if len(p.data.files(part)) == 0 {
		return nil, fmt.Errorf("there are no %s triples to score", part)
	}
	// Relations that the model lacks are numbered after its own.
	relations := slices.Clone(p.model.relations)
	for _, name := range p.data.relations(part) {
		if _, known := p.model.findRelation(name); !known {
			relations = append(relations, name)
		}
	}
	if unknown := relations[len(p.model.relations):]; len(unknown) > 0 {
		p.log.Warnf("the model does not know %s of the %s part, so all candidates tie: %s", progress.Count(len(unknown), "relation"), part, progress.Some(unknown))
	}
	scored, err := p.data.index(relations, part)
	if err != nil {
		return nil, err
	}
	heldOut, err := p.data.index(relations, patterns.Validation, patterns.Testing)
	if err != nil {
		return nil, err
	}
	standings, err := p.standings(ctx, scored, heldOut)
	if err != nil {
		return nil, err
	}

	evaluation := new(Evaluation)
	var tails, heads []score.Standing
	for number, name := range relations {
		step := graph.Predicate(number).Forward()
		if len(standings[step]) > 0 {
			evaluation.Relations = append(evaluation.Relations, newMeasures(name, standings[step], standings[step.Reverse()]))
			tails, heads = append(tails, standings[step]...), append(heads, standings[step.Reverse()]...)
		}
	}
	if len(tails) == 0 {
		return nil, fmt.Errorf("all %s triples are training triples too", part)
	}
	if repeated := scored.Len()/2 - len(tails); repeated > 0 {
		p.log.Warnf("the %s part shares %s with training; those are not scored", part, progress.Count(repeated, "triple"))
	}
	slices.SortFunc(evaluation.Relations, func(a, b Measures) int { return strings.Compare(a.Relation, b.Relation) })
	evaluation.Overall = newMeasures("", tails, heads)
	return evaluation, nil
}

// standings places each answer that scored holds, by step.
func (p *Predictor) standings(ctx context.Context, scored, heldOut *index) ([][]score.Standing, error) {
	var questions []asked
	standings := make([][]score.Standing, scored.steps())
	for step := range graph.Step(scored.steps()) {
		for _, from := range scored.starts[step] {
			if int(step) < p.index.steps() {
				questions = append(questions, asked{question{from: from, step: step, hidden: nobody}, len(questions)})
				continue
			}
			tie := score.Standing{Level: scored.Nodes() - len(heldOut.Follow(from, step))}
			standings[step] = append(standings[step], slices.Repeat([]score.Standing{tie}, len(scored.Follow(from, step)))...)
		}
	}
	results := make([][]score.Standing, len(questions))
	err := p.each(ctx, "Ranking", questions, func(j *judge, q asked) {
		results[q.place] = j.standingsOf(q.question, scored.Follow(q.from, q.step), heldOut.Follow(q.from, q.step))
	})
	for _, q := range questions {
		standings[q.step] = append(standings[q.step], results[q.place]...)
	}
	return standings, err
}

// standingsOf places the answers to the question that was last considered. The
// filtered ones include them.
func (j *judge) standingsOf(q question, answers, filtered []graph.Edge) []score.Standing {
	known := j.Follow(q.from, q.step)
	var scores []float32
	for _, edge := range answers {
		if !leadsTo(known, edge.Node()) {
			scores = append(scores, j.take(edge.Node()))
		}
	}
	rivals := j.Nodes() - len(known)
	for _, edge := range filtered {
		if !leadsTo(known, edge.Node()) {
			j.take(edge.Node())
			rivals--
		}
	}
	standings := make([]score.Standing, len(scores))
	for i, s := range scores {
		standings[i] = j.standing(s)
		if s == leftOut {
			standings[i].Level = rivals - standings[i].Above
		}
	}
	return standings
}
