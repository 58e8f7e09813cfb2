package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/athanor/athanor/graph"
)

// candidate is an explanation in the search's own terms.
type candidate struct {
	Coverage
	// merit ranks it. It is the score, except in the pool of parts to combine.
	merit float64
	// roots is set only in a ranking that folds.
	roots  *roots
	folded int

	steps   []graph.Step
	test    Test
	node    graph.Node
	spelled string // the node's name, once it has been needed

	// A combination has these in place of the fields above.
	operator Operator
	parts    []*candidate
}

func (c *candidate) name(g *graph.Graph) string {
	if c.spelled == "" {
		c.spelled = g.Name(c.node)
	}
	return c.spelled
}

func (c *candidate) conditions() []*candidate {
	if c.parts != nil {
		return c.parts
	}
	return []*candidate{c}
}

func (c *candidate) length() int {
	length := len(c.steps)
	for _, part := range c.parts {
		length += len(part.steps)
	}
	return length
}

// ranking keeps the best candidates. Their order does not depend on how the
// graph numbers its nodes.
type ranking struct {
	graph *graph.Graph
	top   int // 0 keeps all
	// floor is the least merit that can still get in, and last is the top-th
	// candidate as of the last settle, if there were that many.
	floor float64
	last  *candidate

	kept    []*candidate
	settled int
	byRoots map[string]*candidate // nil unless candidates are folded
}

func newRanking(g *graph.Graph, top int, floor float64, fold bool) *ranking {
	r := &ranking{graph: g, top: top, floor: floor}
	if fold {
		r.byRoots = map[string]*candidate{}
	}
	return r
}

// branch returns an empty ranking for one round, to be merged if the round ends.
func (r *ranking) branch() *ranking { return newRanking(r.graph, r.top, r.floor, r.byRoots != nil) }

func (r *ranking) merge(branch *ranking) {
	for _, c := range branch.kept {
		if r.admits(c) {
			r.add(c)
		}
	}
}

// compare puts the better candidate first. It spells names only to break ties.
func (r *ranking) compare(a, b *candidate) int {
	switch {
	case a.merit > b.merit:
		return -1
	case a.merit < b.merit:
		return 1
	case a.parts == nil && b.parts == nil:
		return r.compareConditions(a, b)
	}
	return cmp.Or(cmp.Compare(a.length(), b.length()), cmp.Compare(len(a.parts), len(b.parts)),
		cmp.Compare(a.operator, b.operator), slices.CompareFunc(a.parts, b.parts, r.compareConditions))
}

func (r *ranking) compareConditions(a, b *candidate) int {
	if len(a.steps) != len(b.steps) {
		return len(a.steps) - len(b.steps)
	}
	if order := slices.Compare(a.steps, b.steps); order != 0 {
		return order
	}
	if a.test != b.test {
		return strings.Index("= <= >=", string(a.test)) - strings.Index("= <= >=", string(b.test))
	}
	return strings.Compare(a.name(r.graph), b.name(r.graph))
}

// admits reports whether a candidate is worth adding. It does not keep it, but
// may fold it into another.
func (r *ranking) admits(c *candidate) bool {
	if c.merit < r.floor {
		return false
	}
	if r.byRoots != nil {
		if twin := r.byRoots[c.roots.key()]; twin != nil {
			folded, roots := twin.folded+c.folded+1, twin.roots
			if r.compare(c, twin) < 0 {
				*twin, r.settled = *c, 0
			}
			twin.folded, twin.roots = folded, roots
			return false
		}
	}
	return r.last == nil || r.compare(c, r.last) < 0
}

// add takes a candidate that was admitted, and whose roots will last.
func (r *ranking) add(c *candidate) {
	r.kept = append(r.kept, c)
	if r.byRoots != nil {
		r.byRoots[c.roots.key()] = c
	}
	if r.top > 0 && len(r.kept)/2 >= r.top {
		r.settle()
	}
}

// offer copies a candidate into the ranking, if it is good enough. Its roots may
// be the merger's passing result.
func (r *ranking) offer(c *candidate, m *merger) {
	if !r.admits(c) {
		return
	}
	kept := *c
	kept.roots = nil
	if r.byRoots != nil {
		kept.roots = m.keep(c.roots)
	}
	r.add(&kept)
}

// tighten raises the floor as far as it will go.
func (r *ranking) tighten() {
	if r.top > 0 && len(r.kept) >= r.top {
		r.settle()
	}
}

// settle sorts the candidates, drops all but the top, and returns those.
func (r *ranking) settle() []*candidate {
	if r.settled != len(r.kept) {
		slices.SortFunc(r.kept, r.compare)
	}
	if r.top > 0 && len(r.kept) >= r.top {
		if r.byRoots != nil {
			for _, c := range r.kept[r.top:] {
				delete(r.byRoots, c.roots.key())
			}
		}
		r.kept = slices.Delete(r.kept, r.top, len(r.kept))
		last := *r.kept[r.top-1] // a copy, since folding may move the original up
		r.last, r.floor = &last, last.merit
	}
	r.settled = len(r.kept)
	return r.kept
}
