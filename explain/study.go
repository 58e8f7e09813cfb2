package explain

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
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
	groups   []string
	members  []member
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
	if len(examples) == 0 {
		return nil, errors.New("there are no examples")
	}
	s := &study{Options: options, graph: g, banned: make([]bool, len(g.Predicates))}
	var absent []string
	known := map[string]bool{}
	for _, example := range examples {
		group := groupName(example.Group)
		if !known[group] {
			known[group], s.groups = true, append(s.groups, group)
		}
		if node, ok := g.Find(example.Entity); ok {
			s.members = append(s.members, member{group, node})
		} else {
			absent = append(absent, example.Entity)
		}
	}
	if len(s.members) == 0 {
		return nil, fmt.Errorf("none of the examples is in the graph: %s%s", someQuoted(absent), sampleSubject(g))
	} else if len(absent) > 0 {
		s.Log.Warnf("dropped %d of %d examples that are not in the graph: %s", len(absent), len(examples), someQuoted(absent))
	}
	s.warnOfLookalikes()
	s.ban()
	var err error
	if s.Inverse {
		s.incoming, err = g.Incoming()
	}
	return s, err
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
		found := false
		for _, name := range s.Prefixes.readings(written, s.graph) {
			if predicate, ok := s.graph.FindPredicate(name); ok && !found {
				s.banned[predicate], found = true, true
			}
		}
		if !found {
			unknown = append(unknown, written)
		}
	}
	if len(unknown) > 0 {
		s.Log.Warnf("the blacklist names predicates that are not in the graph: %s", someQuoted(unknown))
	}
}

// sample holds distinct positives and distinct negatives. A node may be both.
type sample struct{ positives, negatives []graph.Node }

func (s sample) sides() Sides { return Sides{len(s.positives), len(s.negatives)} }

var errGroupTooSmall = errors.New("too few examples")

func (s *study) explain(ctx context.Context, group string) (*Result, error) {
	seen, err := s.sample(group)
	if err != nil {
		return nil, err
	}
	var hidden sample
	if s.Holdout > 0 {
		if seen, hidden = s.split(seen); len(hidden.positives) == 0 {
			return nil, fmt.Errorf("%w: group %s has no positives to spare for a holdout", errGroupTooSmall, group)
		}
	}
	search := newSearch(ctx, s, seen)
	winners := search.run()
	result := &Result{Group: group, Sides: seen.sides(), Holdout: hidden.sides(), Rounds: search.rounds, Stop: search.stop}
	result.Explanations = s.describe(winners)
	if s.Holdout > 0 {
		judge := newJudge(s, hidden)
		for i, winner := range winners {
			result.Explanations[i].Holdout = judge.coverage(winner)
		}
	}
	return result, nil
}

func (s *study) sample(group string) (sample, error) {
	if !slices.Contains(s.groups, group) {
		return sample{}, fmt.Errorf("no example is in group %s; the groups are %s", group, someQuoted(s.groups))
	}
	side := func(positive bool) (nodes []graph.Node) {
		listed := map[graph.Node]bool{}
		for _, m := range s.members {
			if (m.group == group) == positive && !listed[m.node] {
				listed[m.node], nodes = true, append(nodes, m.node)
			}
		}
		return nodes
	}
	all := sample{side(true), side(false)}
	switch {
	case len(all.positives) == 0:
		return sample{}, fmt.Errorf("%w: no example of group %s is in the graph", errGroupTooSmall, group)
	case len(all.negatives) == 0 && s.Balance:
		return sample{}, fmt.Errorf("there are no negative examples to balance group %s against; add another group, or turn balancing off (-balance 0)", group)
	}
	most := math.MaxInt
	if s.Truncate > 0 {
		most = s.Truncate
	}
	if s.Balance {
		most = min(most, len(all.positives), len(all.negatives))
	}
	kept := sample{all.positives[:min(most, len(all.positives))], all.negatives[:min(most, len(all.negatives))]}
	if kept.sides() != all.sides() {
		s.Log.Notef("Group %s: using the first %d of %d positives and %d of %d negatives.",
			group, len(kept.positives), len(all.positives), len(kept.negatives), len(all.negatives))
	}
	return kept, nil
}

// split holds out a share of each side, but never its last example, nor a node
// that is on both sides, which the search would see anyway.
func (s *study) split(all sample) (seen, hidden sample) {
	random := rand.New(rand.NewPCG(s.Seed, 0))
	sidesOf := map[graph.Node]int{}
	for _, node := range slices.Concat(all.positives, all.negatives) {
		sidesOf[node]++
	}
	draw := func(side []graph.Node) (kept, held []graph.Node) {
		wanted := min(len(side)-1, max(1, int(math.Round(s.Holdout*float64(len(side))))))
		drawn := make([]bool, len(side))
		for _, i := range random.Perm(len(side)) {
			if len(held) < wanted && sidesOf[side[i]] == 1 {
				drawn[i], held = true, append(held, side[i])
			}
		}
		for i, node := range side {
			if !drawn[i] {
				kept = append(kept, node)
			}
		}
		return kept, held
	}
	seen.positives, hidden.positives = draw(all.positives)
	seen.negatives, hidden.negatives = draw(all.negatives)
	return seen, hidden
}

func (s *study) describe(winners []*candidate) []Explanation {
	explanations := make([]Explanation, len(winners))
	for i, winner := range winners {
		e := Explanation{Operator: winner.operator, Coverage: winner.Coverage, Folded: winner.folded}
		for _, part := range winner.conditions() {
			path := make([]Step, len(part.steps))
			for j, st := range part.steps {
				path[j] = Step{s.graph.Predicates[st.predicate()], st.inverse()}
			}
			e.Conditions = append(e.Conditions, Condition{path, part.test, part.name(s.graph)})
		}
		explanations[i] = e
	}
	return explanations
}
