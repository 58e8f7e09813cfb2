package bind

import (
	"math/big"
	"slices"
	"sort"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/logic"
)

// maxWindow is the mean number of values up to which a window is worth listing.
const maxWindow = 256

// bindWindows turns comparisons that hold a variable in a window around another,
// such as "u > t ^ u < t + 3", into a table. As filters alone they would have the
// join try every pair.
func (w *World) bindWindows(c *Clause) {
	bounds := map[[2]join.Arg][]logic.Literal{}
	for _, test := range c.clause.Literals {
		vars := varsOf(test.Args...)
		if test.Test == nil || !slices.Contains([]string{"<", "<=", ">", ">="}, test.Test.Infix) || vars.Len() != 2 {
			continue
		}
		for side, term := range test.Args {
			if other := varsOf(test.Args[1-side]); term.IsVar() && other.Len() == 1 {
				key := [2]join.Arg{other.Lowest(), join.Arg(term.Var)}
				if bounds[key] = append(bounds[key], test); len(bounds[key]) != 2 {
					continue
				}
				if table := w.window(c, int(key[0]), int(key[1]), bounds[key]); table != nil {
					c.Side.Atoms = append(c.Side.Atoms, join.Atom{Table: table, Args: key[:]})
				}
			}
		}
	}
}

// window lists the pairs that make some comparisons false, or returns nil if
// there are many. Each comparison changes at most once as the inner variable grows.
func (w *World) window(c *Clause, outer, inner int, tests []logic.Literal) *facts.Table {
	outers, inners := w.DB.Domains[c.clause.Vars[outer].Type.ID], w.DB.Domains[c.clause.Vars[inner].Type.ID]
	values, ascending := make([]big.Int, inners.Len()), network.UpTo(int32(inners.Len()))
	for _, id := range ascending {
		if _, isInteger := values[id].SetString(inners.Name(id), 10); !isInteger {
			return nil
		}
	}
	slices.SortFunc(ascending, func(a, b int32) int { return values[a].Cmp(&values[b]) })

	spans, pairs := make([][2]int, outers.Len()), 0
	for id := range spans {
		from, to := 0, len(ascending)
		for _, test := range tests {
			holds := func(i int) bool {
				return test.Holds(func(v int) string {
					if v == outer {
						return outers.Name(int32(id))
					}
					return inners.Name(ascending[i])
				})
			}
			atFirst := holds(0)
			if change := sort.Search(len(ascending), func(i int) bool { return holds(i) != atFirst }); atFirst {
				from = max(from, change)
			} else {
				to = min(to, change)
			}
		}
		spans[id] = [2]int{from, max(from, to)}
		if pairs += max(0, to-from); pairs > maxWindow*len(spans) {
			return nil
		}
	}
	table := facts.NewTable(2)
	for id, span := range spans {
		for _, value := range ascending[span[0]:span[1]] {
			table.Add([]int32{int32(id), value})
		}
	}
	return table
}
