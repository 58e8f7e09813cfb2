package explain

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/progress"
)

// study holds what the searches for all groups share.
type study struct {
	Options
	graph *graph.Graph
	// incoming is nil unless edges are also walked backwards.
	incoming *graph.Rows
	banned   []bool // by predicate
	labels   *labeller
	groups   []string
	// members are in random order, unless the first are asked for.
	members []member
	// hasSampled keeps one note from being repeated for every group.
	hasSampled bool
}

// member is an example that is in the graph.
type member struct {
	group string
	node  graph.Node
}

func newStudy(g *graph.Graph, examples []Example, options Options) (*study, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	s := &study{Options: options, graph: g, labels: newLabeller(g), banned: make([]bool, len(g.Predicates))}
	var err error
	switch {
	case s.GroupBy == "":
		err = s.enrol(examples)
	case len(examples) > 0:
		err = errors.New("give either examples or Options.GroupBy")
	default:
		err = s.groupByPredicate()
	}
	if err != nil {
		return nil, err
	}
	if s.Truncate == 0 || s.GroupBy != "" {
		s.members = shuffle(s, s.members, func(m member) graph.Node { return m.node })
	}
	s.ban()
	if s.Inverse {
		s.incoming, err = g.Incoming()
	}
	return s, err
}

// enrol makes members of the examples that are in the graph.
func (s *study) enrol(examples []Example) error {
	if len(examples) == 0 {
		return errors.New("there are no examples")
	}
	var absent []string
	known := map[string]bool{}
	for _, example := range examples {
		group := groupName(example.Group)
		if !known[group] {
			known[group], s.groups = true, append(s.groups, group)
		}
		if node, ok := s.graph.Find(example.Entity); ok {
			s.members = append(s.members, member{group, node})
		} else {
			absent = append(absent, example.Entity)
		}
	}
	if len(s.members) == 0 {
		return fmt.Errorf("none of the examples is in the graph: %s%s", someQuoted(absent), sampleSubject(s.graph))
	} else if len(absent) > 0 {
		s.Log.Warnf("dropped %d of %d examples that are not in the graph: %s", len(absent), len(examples), someQuoted(absent))
	}
	s.warnOfLookalikes()
	return nil
}

// warnOfLookalikes points out what is likely one group, typed in two ways.
func (s *study) warnOfLookalikes() {
	byLooks := map[string]string{}
	for _, group := range s.groups {
		looks := strings.TrimRight(strings.ToLower(norm.NFKC.String(group)), ".")
		if other, ok := byLooks[looks]; ok {
			s.Log.Warnf("%q and %q are different groups; if they are meant to be one, spell them alike", other, group)
		}
		byLooks[looks] = group
	}
}

func sampleSubject(g *graph.Graph) string {
	for t := range g.Triples() {
		return fmt.Sprintf("; its entities look like %q", g.Name(t.Subject))
	}
	return "; it has no triples"
}

// someQuoted quotes the start of a list.
func someQuoted(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	return progress.Some(quoted)
}

func (s *study) ban() {
	var unknown []string
	for _, written := range s.Blacklist {
		if predicate, found := s.Prefixes.findPredicate(written, s.graph); found {
			s.banned[predicate] = true
		} else {
			unknown = append(unknown, written)
		}
	}
	if len(unknown) > 0 {
		s.Log.Warnf("the blacklist names predicates that are not in the graph: %s", someQuoted(unknown))
	}
}

func (s *study) explain(ctx context.Context, group string) (*Result, error) {
	all, err := s.sample(group)
	if err != nil {
		return nil, err
	}
	var hidden sample
	if s.Holdout > 0 {
		all, hidden = s.split(all)
		if len(hidden.positives) == 0 {
			return nil, fmt.Errorf("%w: group %s has no positives to spare for a holdout", errGroupTooSmall, group)
		}
	}
	result := &Result{Group: group, Sides: all.sides(), Holdout: hidden.sides()}
	if s.Labels {
		result.GroupLabel = s.groupLabel(group)
	}
	var search *search
	var winners []*candidate
	if seen := s.cut(all); seen.sides() == all.sides() {
		search = newSearch(ctx, s, all)
		winners = search.run()
	} else {
		if !s.hasSampled {
			s.hasSampled = true
			s.Log.Notef("The search sees a sample of a side with over %d examples, and the winners are ranked on all.", enoughExamples)
		}
		search = newSearch(ctx, s.widened(), seen)
		winners = s.rank(search.run(), all)
	}
	result.Rounds, result.Stop, result.Explanations = search.rounds, search.stop, s.describe(winners)
	for i, coverage := range s.coverages(winners, hidden) {
		result.Explanations[i].Holdout = coverage
	}
	return result, nil
}

// runnersUp is how many explanations beyond the top are taken from a sample,
// since some of them will be ahead on all examples.
const runnersUp = 100

// widened returns the study for a search of a sample, whose scores are a little off.
func (s *study) widened() *study {
	wide := *s
	if s.Top > 0 {
		wide.Top = min(s.Top, math.MaxInt-runnersUp) + runnersUp
	}
	threeErrors := 3 * 0.5 / math.Sqrt(enoughExamples)
	wide.MinimumScore -= threeErrors
	return &wide
}

// rank scores candidates on all examples, and returns the best.
func (s *study) rank(candidates []*candidate, all sample) []*candidate {
	best := newRanking(s.graph, s.Top, s.MinimumScore, false)
	for i, coverage := range s.coverages(candidates, all) {
		c := candidates[i]
		c.Coverage, c.merit = coverage, coverage.Score
		if best.admits(c) {
			best.add(c)
		}
	}
	return best.settle()
}

func (s *study) describe(winners []*candidate) []Explanation {
	explanations := make([]Explanation, len(winners))
	for i, winner := range winners {
		e := Explanation{Operator: winner.operator, Coverage: winner.Coverage, Folded: winner.folded}
		for _, part := range winner.conditions() {
			path := make([]Step, len(part.steps))
			for j, st := range part.steps {
				path[j] = Step{s.graph.Predicates[st.Predicate()], st.IsInverse()}
			}
			condition := Condition{Path: path, Test: part.test, Value: part.name(s.graph)}
			if s.Labels {
				condition.Label = s.labels.of(part.node)
			}
			e.Conditions = append(e.Conditions, condition)
		}
		explanations[i] = e
	}
	return explanations
}
