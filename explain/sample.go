package explain

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/athanor/athanor/graph"
)

// sample holds distinct positives and distinct negatives. A node may be both.
type sample struct{ positives, negatives []graph.Node }

func (s sample) sides() Sides { return Sides{len(s.positives), len(s.negatives)} }

var errGroupTooSmall = errors.New("too few examples")

// sample returns the examples for and against a group.
func (s *study) sample(group string) (sample, error) {
	if !slices.Contains(s.groups, group) {
		return sample{}, fmt.Errorf("no example is in group %s; the groups are %s", group, someQuoted(s.groups))
	}
	listed := map[graph.Node]bool{}
	side := func(positive bool) (nodes []graph.Node) {
		for _, m := range s.members {
			if (m.group == group) == positive && !listed[m.node] {
				listed[m.node], nodes = true, append(nodes, m.node)
			}
		}
		return nodes
	}
	all := sample{positives: side(true)}
	if s.GroupBy == "" {
		clear(listed) // a list can put an entity on both sides, but having a second value does not
	}
	all.negatives = side(false)
	switch {
	case len(all.positives) == 0:
		return sample{}, fmt.Errorf("%w: no example of group %s is in the graph", errGroupTooSmall, group)
	case len(all.negatives) == 0 && s.Balance:
		return sample{}, fmt.Errorf("%w: there are no negative examples to balance group %s against; add another group, or set Options.Balance false", errGroupTooSmall, group)
	case s.Truncate == 0:
		return all, nil
	}
	kept := all.first(s.Truncate)
	if kept.sides() != all.sides() {
		s.Log.Notef("Group %s: using the first %d of %d positives and %d of %d negatives.",
			group, len(kept.positives), len(all.positives), len(kept.negatives), len(all.negatives))
	}
	return kept, nil
}

// first keeps at most n examples of each side.
func (s sample) first(n int) sample {
	return sample{s.positives[:min(n, len(s.positives))], s.negatives[:min(n, len(s.negatives))]}
}

// shuffle orders items by a hash of the seed and their nodes' names. So the order
// is random, but depends neither on the order before nor on the graph's format.
func shuffle[T any](s *study, items []T, nodeOf func(T) graph.Node) []T {
	type ticket struct {
		number uint64
		item   T
	}
	tickets := make([]ticket, len(items))
	text := binary.LittleEndian.AppendUint64(nil, s.Seed)
	seedBytes := len(text)
	for i, item := range items {
		text = append(text[:seedBytes], s.graph.Name(nodeOf(item))...)
		sum := sha256.Sum256(text)
		tickets[i] = ticket{binary.LittleEndian.Uint64(sum[:]), item}
	}
	slices.SortFunc(tickets, func(a, b ticket) int { return cmp.Compare(a.number, b.number) })
	shuffled := make([]T, len(items))
	for i, t := range tickets {
		shuffled[i] = t.item
	}
	return shuffled
}

// shuffled returns a side in random order. Only truncation leaves the members in the file's.
func (s *study) shuffled(side []graph.Node) []graph.Node {
	if s.Truncate == 0 {
		return side
	}
	return shuffle(s, side, func(node graph.Node) graph.Node { return node })
}

// enoughExamples measure any share of a side to within 1.6 points, which is one
// standard error. More would only slow the search.
const enoughExamples = 1000

// cut returns the examples that the search sees. With Balance, it samples a side
// that is larger than both the other one and enoughExamples.
func (s *study) cut(all sample) sample {
	most := max(enoughExamples, min(len(all.positives), len(all.negatives)))
	if !s.Balance || max(len(all.positives), len(all.negatives)) <= most {
		return all
	}
	return sample{s.shuffled(all.positives), s.shuffled(all.negatives)}.first(most)
}

// split holds out a share of each side, but never its last example, nor a node
// that is on both sides, which the search would see anyway.
func (s *study) split(all sample) (seen, hidden sample) {
	sidesOf := map[graph.Node]int{}
	for _, node := range slices.Concat(all.positives, all.negatives) {
		sidesOf[node]++
	}
	draw := func(side []graph.Node) (kept, held []graph.Node) {
		wanted := min(len(side)-1, max(1, int(math.Round(s.Holdout*float64(len(side))))))
		for _, node := range s.shuffled(side) {
			if len(held) < wanted && sidesOf[node] == 1 {
				held = append(held, node)
			} else {
				kept = append(kept, node)
			}
		}
		return kept, held
	}
	seen.positives, hidden.positives = draw(all.positives)
	seen.negatives, hidden.negatives = draw(all.negatives)
	return seen, hidden
}
