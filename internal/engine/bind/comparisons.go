package bind

import (
	"cmp"
	"math/big"
	"slices"
	"sort"
	"strconv"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/logic"
)

// comparison says where a test such as "u <= t + 3" is false, by ranks that are found
// once: it is false if high ranks its variable's constant above that of low.
type comparison struct{ high, low ranking }

type ranking struct {
	variable join.Arg
	ranks    []int32
}

func (c comparison) filter() join.Filter {
	return join.Above(c.high.variable, c.low.variable, c.high.ranks, c.low.ranks)
}

// integer is the value of a term at one constant.
type integer struct {
	small int64
	large *big.Int // nil if it fits in small
	// rank is where its rank goes.
	rank *int32
}

func parseInteger(text string) (value integer, isInteger bool) {
	small, err := strconv.ParseInt(text, 10, 64)
	if err == nil {
		return integer{small: small}, true
	}
	value.large, isInteger = new(big.Int).SetString(text, 10)
	return value, isInteger
}

func compareIntegers(a, b integer) int {
	switch {
	case a.large == nil && b.large == nil:
		return cmp.Compare(a.small, b.small)
	case b.large == nil:
		return a.large.Sign()
	case a.large == nil:
		return -b.large.Sign()
	}
	return a.large.Cmp(b.large)
}

// comparisonOf ranks the sides of a test, if it compares integers and each side has a
// variable of its own.
func (w *World) comparisonOf(c *Clause, test logic.Literal) (result comparison, isComparison bool) {
	if !slices.Contains(logic.IntegerTests(), test.Test) || varsOf(test.Args[0]).Len() != 1 || varsOf(test.Args[1]).Len() != 1 {
		return result, false
	}
	// The test holds if the first term is greater than the second, or equal unless strict.
	terms, strict := [2]logic.Term(test.Args), !test.Test.Holds([]string{"0", "0"})
	if test.Test.Holds([]string{"0", "1"}) {
		terms[0], terms[1] = terms[1], terms[0]
	}
	var sides [2]ranking
	var values []integer
	for side, term := range terms {
		variable := varsOf(term).Lowest()
		domain := w.DB.Domains[c.clause.Vars[variable].Type.ID]
		sides[side] = ranking{variable, make([]int32, domain.Len())}
		for id := range int32(domain.Len()) {
			text, _ := term.Eval(func(int) string { return domain.Name(id) })
			value, isInteger := parseInteger(text)
			if isInteger {
				value.rank = &sides[side].ranks[id]
				values = append(values, value)
			}
		}
	}
	// Rank 0 is left to what is no integer.
	slices.SortFunc(values, compareIntegers)
	top := int32(0)
	for i, value := range values {
		if i == 0 || compareIntegers(values[i-1], value) != 0 {
			top++
		}
		*value.rank = top
	}
	// Make the test hold exactly if the first rank is above the second.
	for id, rank := range sides[1].ranks {
		switch {
		case rank == 0:
			sides[1].ranks[id] = top
		case !strict:
			sides[1].ranks[id]--
		}
	}
	if test.Negated {
		return comparison{high: sides[0], low: sides[1]}, true
	}
	for id := range sides[1].ranks {
		sides[1].ranks[id]++
	}
	return comparison{high: sides[1], low: sides[0]}, true
}

// maxWindow is the mean number of values up to which a window is worth listing.
const maxWindow = 256

// bindWindows turns comparisons that hold a variable in a window around another,
// such as "u > t ^ u < t + 3", into a table. As filters alone they would have the
// join try every pair.
func (c *Clause) bindWindows() {
	for i, first := range c.comparisons {
		for _, second := range c.comparisons[:i] {
			if first.high.variable != second.low.variable || first.low.variable != second.high.variable {
				continue
			}
			for _, bounds := range [][2]comparison{{first, second}, {second, first}} {
				table := window(bounds[0], bounds[1])
				if table != nil {
					c.Side.Atoms = append(c.Side.Atoms, join.Atom{Table: table, Args: []join.Arg{bounds[0].low.variable, bounds[0].high.variable}})
					break
				}
			}
		}
	}
}

// window lists, for each constant of an outer variable, those of an inner one that may lie
// between a lower and an upper bound. It returns nil if there are many.
func window(lower, upper comparison) *facts.Table {
	ascending := network.UpTo(int32(len(lower.high.ranks)))
	slices.SortFunc(ascending, func(a, b int32) int { return cmp.Compare(lower.high.ranks[a], lower.high.ranks[b]) })
	// The two bounds may order the constants differently, so a span ends where the least
	// rank that is still to come fails the upper one.
	least := make([]int32, len(ascending))
	for i, inner := range slices.Backward(ascending) {
		least[i] = upper.low.ranks[inner]
		if i+1 < len(least) {
			least[i] = min(least[i], least[i+1])
		}
	}
	spans, pairs := make([][]int32, len(lower.low.ranks)), 0
	for outer := range spans {
		from := sort.Search(len(ascending), func(i int) bool { return lower.high.ranks[ascending[i]] > lower.low.ranks[outer] })
		to := sort.Search(len(ascending), func(i int) bool { return least[i] >= upper.high.ranks[outer] })
		spans[outer] = ascending[from:max(from, to)]
		pairs += len(spans[outer])
	}
	if pairs > maxWindow*len(spans) {
		return nil
	}
	table := facts.NewTable(2)
	for outer, span := range spans {
		for _, inner := range span {
			table.Add([]int32{int32(outer), inner})
		}
	}
	return table
}
