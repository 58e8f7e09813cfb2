package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/graph/term"
)

// groupByPredicate makes a group of each value of Options.GroupBy, the largest
// first, and bans that predicate.
func (s *study) groupByPredicate() error {
	written, inverse := strings.CutPrefix(s.GroupBy, "^")
	predicate, found := s.Prefixes.findPredicate(written, s.graph)
	if !found {
		return fmt.Errorf("Options.GroupBy names %s, which is not in the graph; its predicates are %s", written, someQuoted(s.graph.Predicates))
	}
	s.banned[predicate] = true
	members := map[graph.Node][]graph.Node{}
	for t := range s.graph.Triples() {
		if t.Predicate != predicate {
			continue
		}
		entity, value := t.Subject, t.Object
		if inverse {
			entity, value = value, entity
		}
		members[value] = append(members[value], entity)
	}
	if len(members) < 2 {
		return fmt.Errorf("%s has only one value, so there are no groups to tell apart", s.GroupBy)
	}
	values := slices.SortedFunc(maps.Keys(members), func(a, b graph.Node) int {
		if larger := cmp.Compare(len(members[b]), len(members[a])); larger != 0 {
			return larger
		}
		return strings.Compare(s.graph.Name(a), s.graph.Name(b))
	})
	for _, value := range values {
		group := s.graph.Name(value)
		s.groups = append(s.groups, group)
		for _, entity := range members[value] {
			s.members = append(s.members, member{group, entity})
		}
	}
	return nil
}

// chosenGroup returns the group that Options.Group stands for. A value in the
// graph may also be named by its text or its label.
func (s *study) chosenGroup() string {
	switch {
	case s.Group == "":
		return s.groups[0]
	case s.GroupBy == "":
		return groupName(s.Group)
	}
	for _, name := range s.Prefixes.readings(s.Group, s.graph) {
		if slices.Contains(s.groups, name) {
			return name
		}
	}
	matches := slices.DeleteFunc(slices.Clone(s.groups), func(group string) bool {
		literal, _ := term.ParseLiteral(group)
		return literal.Text != s.Group && s.groupLabel(group) != s.Group
	})
	if len(matches) == 1 {
		return matches[0]
	}
	return s.Group
}

func (s *study) groupLabel(group string) string {
	node, found := s.graph.Find(group)
	if !found || s.GroupBy == "" {
		return ""
	}
	return s.labels.of(node)
}
