package explain

import (
	"math/bits"
	"slices"

	"github.com/athanor/athanor/graph"
)

// value is the end of a path, with the examples that reach it.
type value struct {
	node  graph.Node
	roots *roots
}

// arrival is an edge that was walked.
type arrival struct {
	node graph.Node
	from int32 // the value that it left
	// earlier is the place, plus one, of the previous arrival at the same node.
	earlier int32
}

// walker takes values one step further. Each core has its own.
type walker struct {
	*study
	*merger
	from     []value
	arrivals [][]arrival // by step
	// steps lists those with arrivals, in the order that they were met.
	steps []graph.Step

	edges      []graph.Edge
	slots      []int32
	firsts     []int32
	sets       []*roots
	quantities map[graph.Node]quantity
}

func newWalker(s *study, u universe) *walker {
	return &walker{study: s, merger: newMerger(u), arrivals: make([][]arrival, 2*len(s.graph.Predicates))}
}

// starts returns the values of the empty path. A node on both sides comes twice.
func (u universe) starts(examples sample) []value {
	var values []value
	for i, node := range slices.Concat(examples.positives, examples.negatives) {
		values = append(values, value{node, u.singleton(i)})
	}
	return values
}

func (s *study) leadsOn(node graph.Node) bool {
	return s.graph.HasEdges(node) || s.incoming != nil && s.incoming.HasEdges(node)
}

// walk follows every edge of the values, and sorts the arrivals by step.
func (w *walker) walk(values []value, limit *pacer) error {
	for _, s := range w.steps {
		w.arrivals[s] = w.arrivals[s][:0]
	}
	w.from, w.steps = values, w.steps[:0]
	for i, v := range values {
		w.edges = w.graph.AppendEdges(w.edges[:0], v.node)
		w.file(w.edges, int32(i), 0)
		work := 1 + len(w.edges)
		if w.incoming != nil {
			w.file(w.incoming.Of(v.node), int32(i), 1)
			work += len(w.incoming.Of(v.node))
		}
		if err := limit.spend(work); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) file(edges []graph.Edge, from int32, direction graph.Step) {
	for _, edge := range edges {
		if w.banned[edge.Predicate()] {
			continue
		}
		s := edge.Predicate().Forward() + direction
		if len(w.arrivals[s]) == 0 {
			w.steps = append(w.steps, s)
		}
		w.arrivals[s] = append(w.arrivals[s], arrival{node: edge.Node(), from: from})
	}
}

// reach returns how many positives can take a step that has arrivals.
func (w *walker) reach(s graph.Step) int {
	w.sets = w.sets[:0]
	last := int32(-1)
	for _, a := range w.arrivals[s] {
		if a.from != last {
			last, w.sets = a.from, append(w.sets, w.from[a.from].roots)
		}
	}
	return int(w.unite(w.sets).positives)
}

// ends visits each node that a step arrives at, with the sets that arrive
// there, until visit fails.
func (w *walker) ends(s graph.Step, visit func(node graph.Node, sets []*roots) error) error {
	arrivals := w.arrivals[s]
	width := bits.Len(uint(len(arrivals))) + 1
	w.slots = slices.Grow(w.slots[:0], 1<<width)[:1<<width]
	clear(w.slots)
	w.firsts = w.firsts[:0]
	for i := range arrivals {
		a := &arrivals[i]
		const fibonacci = 0x9E3779B97F4A7C15
		slot := uint64(a.node) * fibonacci >> (64 - width)
		for w.slots[slot] != 0 && arrivals[w.slots[slot]-1].node != a.node {
			slot = (slot + 1) & (1<<width - 1)
		}
		a.earlier = w.slots[slot]
		if a.earlier == 0 {
			w.firsts = append(w.firsts, int32(slot))
		}
		w.slots[slot] = int32(i + 1)
	}
	for _, slot := range w.firsts {
		w.sets = w.sets[:0]
		var last *roots
		for i := w.slots[slot]; i != 0; i = arrivals[i-1].earlier {
			if r := w.from[arrivals[i-1].from].roots; r != last {
				last, w.sets = r, append(w.sets, r)
			}
		}
		if err := visit(arrivals[w.slots[slot]-1].node, w.sets); err != nil {
			return err
		}
	}
	return nil
}
