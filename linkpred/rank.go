package linkpred

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/progress"
)

// End is one of a triple's two entities.
type End string

// The ends.
const (
	Head End = "head"
	Tail End = "tail"
)

func endOf(step graph.Step) End {
	if step.IsInverse() {
		return Head
	}
	return Tail
}

// Query asks for the missing end of a triple.
type Query struct {
	// Entity is the end that is given.
	Entity, Relation string
	Missing          End
	// Line is the query's place in its file, from 1.
	Line int
}

// Answer is a candidate for a query's missing end.
type Answer struct {
	Entity string
	// Probability is the chance that it is the answer, given that the graph lacks
	// exactly one. It sums to 1 over all candidates.
	Probability float64
	// Reasons holds the rules that speak for it most, if they were asked for.
	Reasons []Reason
}

// RankOptions adjusts Rank.
type RankOptions struct {
	// Top is the most answers to a query. Zero means all.
	Top int
	// Why adds each answer's reasons.
	Why bool
}

// Rank returns each query's answers, best first, without those that the graph
// holds. A query with an unknown entity or relation gets none, and a warning.
func (p *Predictor) Rank(ctx context.Context, queries []Query, options RankOptions) ([][]Answer, error) {
	top := len(p.index.entities)
	if options.Top < 0 {
		return nil, errors.New("RankOptions.Top must not be negative")
	}
	if options.Top > 0 {
		top = min(top, options.Top)
	}
	questions, err := p.resolve(queries)
	if err != nil {
		return nil, err
	}
	bytesPerAnswer := 64.0
	if options.Why {
		bytesPerAnswer = 1024
	}
	if err := memory.Check(bytesPerAnswer*float64(top)*float64(len(questions)), "holding %d answers to each of %d queries", top, len(questions)); err != nil {
		return nil, err
	}
	answers := make([][]Answer, len(queries))
	err = p.each(ctx, "Ranking", questions, func(j *judge, q asked) {
		best := j.best(top)
		if len(best) == 0 {
			return
		}
		total := j.totalOdds(best[0].score)
		list := make([]Answer, len(best))
		for i, c := range best {
			list[i] = Answer{Entity: p.data.Listing.Name(c.node), Probability: odds(c.score, best[0].score) / total}
		}
		if options.Why {
			for i, reasons := range p.reasons(j, q.question, best) {
				list[i].Reasons = reasons
			}
		}
		answers[q.place] = list
	})
	return answers, err
}

// resolve numbers the queries that can be answered, and warns of the others.
func (p *Predictor) resolve(queries []Query) ([]asked, error) {
	var (
		questions           []asked
		entities, relations []string
	)
	for place, query := range queries {
		if query.Missing != Head && query.Missing != Tail {
			return nil, fmt.Errorf("the missing end of a query is %q, and not head or tail", query.Missing)
		}
		from, hasEntity := lookUp(query.Entity, p.data.Listing, p.findEntity)
		relation, hasRelation := lookUp(query.Relation, p.data.Listing, p.model.findRelation)
		switch {
		case !hasRelation:
			relations = append(relations, strconv.Quote(query.Relation))
		case !hasEntity:
			entities = append(entities, strconv.Quote(query.Entity))
		case query.Missing == Tail:
			questions = append(questions, asked{question{from: from, step: relation.Forward(), hidden: nobody}, place})
		default:
			questions = append(questions, asked{question{from: from, step: relation.Forward().Reverse(), hidden: nobody}, place})
		}
	}
	warn := func(names []string, cause string) {
		if lost := len(names); lost > 0 {
			slices.Sort(names)
			p.log.Warnf("no answers to %d of %d queries, for %s: %s", lost, len(queries), cause, progress.Some(slices.Compact(names)))
		}
	}
	warn(relations, "an unknown relation, which the model lacks")
	warn(entities, "an unknown entity, which the graph lacks")
	return questions, nil
}

func (p *Predictor) findEntity(name string) (graph.Node, bool) {
	node, found := p.data.Listing.Find(name)
	return node, found && p.index.HasEdges(node)
}

// lookUp finds a name as it is written or, failing that, as RDF text would mean it.
func lookUp[T graph.Node | graph.Predicate](name string, names *graph.Listing, find func(string) (T, bool)) (T, bool) {
	readings := []string{name, strings.TrimSuffix(strings.TrimPrefix(name, "<"), ">"), `"` + name + `"`}
	if prefix, local, ok := strings.Cut(name, ":"); ok && names.Prefixes[prefix] != "" {
		readings = append(readings, names.Prefixes[prefix]+local)
	}
	for _, reading := range readings {
		if number, found := find(reading); found {
			return number, true
		}
	}
	return 0, false
}
