package join

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/athanor/athanor/facts"
)

// order is a comparison of two variables by the ranks of their constants.
//
// One rank exceeds another at exactly one node of the binary tree over the ranks:
// where the first goes right and the second left. So the comparison is a join through
// the nodes, and a sum over all pairs costs n log n, as in a range tree.
type order struct {
	high, low []int32

	built sync.Once
	// right and left pair each constant with the nodes at which it goes that way.
	right, left *facts.Table
	nodes       int32
}

// Above returns the filter that holds if high[a] > low[b]. No rank is negative.
func Above(a, b Arg, high, low []int32) Filter {
	return Filter{
		Args: []Arg{a, b},
		Holds: func(args []Arg, binding []int32) bool {
			first, second := args[0].Value(binding), args[1].Value(binding)
			return int(first) < len(high) && int(second) < len(low) && high[first] > low[second]
		},
		order: &order{high: high, low: low},
	}
}

func (o *order) build() {
	depth := bits.Len32(uint32(max(slices.Max(o.high), slices.Max(o.low))))
	o.nodes = 1 << depth
	turns := func(ranks []int32, way int32) *facts.Table {
		table := facts.NewTable(2)
		for constant, rank := range ranks {
			for leaf := o.nodes | rank; leaf > 1; leaf >>= 1 {
				if leaf&1 == way {
					table.Add([]int32{int32(constant), leaf >> 1})
				}
			}
		}
		return table
	}
	o.right, o.left = turns(o.high, 1), turns(o.low, 0)
}

// withoutOrders returns the query without its comparisons.
func (q Query) withoutOrders() Query {
	q.Filters = slices.DeleteFunc(slices.Clone(q.Filters), func(f Filter) bool { return f.order != nil })
	return q
}

// joinThroughTrees replaces each comparison that alone links its variables, and so
// would be tried on all pairs, by a join. It returns the variables for the nodes.
func (q Query) joinThroughTrees(listed Set) (joined Query, nodes Set) {
	for i := len(q.Filters) - 1; i >= 0 && len(q.Sizes) < MaxVars; i-- {
		f := q.Filters[i]
		vars := SetOf(f.Args...)
		if f.order == nil || vars.Len() < 2 || vars.Within(listed) || q.withoutOrders().links(vars) {
			continue
		}
		f.order.built.Do(f.order.build)
		node := Arg(len(q.Sizes))
		nodes |= SetOf(node)
		q.Sizes = append(slices.Clip(q.Sizes), f.order.nodes)
		q.Filters = slices.Delete(slices.Clone(q.Filters), i, i+1)
		q.Atoms = append(slices.Clip(q.Atoms),
			Atom{Table: f.order.right, Args: []Arg{f.Args[0], node}},
			Atom{Table: f.order.left, Args: []Arg{f.Args[1], node}})
	}
	return q, nodes
}
