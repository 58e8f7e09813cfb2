package join

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/athanor/athanor/facts"
)

func randomQuery(r *rand.Rand) Query {
	size := int32(1 + r.IntN(3))
	q := Query{Sizes: slices.Repeat([]int32{size}, 1+r.IntN(5))}
	randomArgs := func(n int) []Arg {
		args := make([]Arg, n)
		for i := range args {
			args[i] = Arg(r.IntN(len(q.Sizes)))
			if r.IntN(8) == 0 {
				args[i] = Const(r.Int32N(size))
			}
		}
		return args
	}
	var tables []*facts.Table
	for range 3 {
		table := facts.NewTable(r.IntN(4))
		weighted := r.IntN(4) == 0
		for tuple := range facts.Tuples(slices.Repeat([]int32{size}, table.Arity())) {
			switch {
			case r.IntN(2) == 0:
			case weighted:
				table.AddWeight(tuple, float64(1+r.IntN(3)))
			default:
				table.Add(tuple)
			}
		}
		tables = append(tables, table)
	}
	for range r.IntN(6) {
		table := tables[r.IntN(len(tables))]
		q.Atoms = append(q.Atoms, Atom{table, randomArgs(table.Arity()), !table.Weighted() && r.IntN(2) == 0})
	}
	if r.IntN(4) == 0 {
		q.Filters = []Filter{{Args: randomArgs(2), Holds: func(args []Arg, binding []int32) bool {
			return args[0].Value(binding) <= args[1].Value(binding)
		}}}
	}
	for r.IntN(3) == 0 {
		args := randomArgs(2)
		q.Filters = append(q.Filters, Above(args[0], args[1], randomRanks(r, size), randomRanks(r, size)))
	}
	return q
}

func randomRanks(r *rand.Rand, size int32) []int32 {
	ranks := make([]int32, size)
	for i := range ranks {
		ranks[i] = r.Int32N(6)
	}
	return ranks
}

func valueAt(q Query, binding []int32) float64 {
	value := 1.0
	for _, a := range q.Atoms {
		found := 0.0
		for row := range a.Table.Len() {
			if slices.Equal(a.Table.Row(row), Values(nil, a.Args, binding)) {
				found = a.Table.Weight(row)
			}
		}
		if a.Negated {
			found = 1 - found
		}
		value *= found
	}
	for _, f := range q.Filters {
		if !f.Holds(f.Args, binding) {
			return 0
		}
	}
	return value
}

func TestReduceMatchesEnumeration(t *testing.T) {
	for seed := range uint64(20000) {
		r := rand.New(rand.NewPCG(seed, 1))
		q := randomQuery(r)
		keep := Set(r.Uint64()) & First(len(q.Sizes))
		kept := slices.Collect(keep.All())

		want, got, total := map[string]float64{}, map[string]float64{}, 0.0
		for binding := range facts.Tuples(q.Sizes) {
			key := fmt.Sprint(Values(nil, kept, binding))
			want[key] += valueAt(q, binding)
			got[key] = 0
			total += valueAt(q, binding)
		}
		binding := make([]int32, MaxVars)
		for _, term := range Reduce(t.Context(), q, keep, keep&Set(r.Uint64())) {
			Compile(t.Context(), term.Query, 0, keep).Each(binding, func(weight float64) bool {
				got[fmt.Sprint(Values(nil, kept, binding))] += term.Coefficient * weight
				return true
			})
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("seed %d: sums differ (-want +got):\n%s", seed, diff)
		}
		if count := Count(t.Context(), q); count != total {
			t.Fatalf("seed %d: Count = %v, want %v", seed, count, total)
		}
		if found := Compile(t.Context(), q, 0, 0).Any(binding); found != (total > 0) {
			t.Fatalf("seed %d: Any = %v with a total of %v", seed, found, total)
		}
	}
}

func TestAntiJoinsNeverLoopOverPairs(t *testing.T) {
	const n = 100_000
	edges := facts.NewTable(2)
	edges.Add([]int32{1, 2})
	edges.Add([]int32{2, 3})
	q := Query{Sizes: []int32{n, n, n}, Atoms: []Atom{{edges, []Arg{0, 1}, true}, {edges, []Arg{1, 2}, true}}}
	if got, want := Count(t.Context(), q), float64(n*n*n-4*n+1); got != want {
		t.Errorf("Count = %v, want %v", got, want)
	}
}

func TestPairsThatShareAValueAreNotListed(t *testing.T) {
	const n = 4000
	parity, successor := facts.NewTable(2), facts.NewTable(2)
	for i := range int32(n) {
		parity.Add([]int32{i, i % 2})
		successor.Add([]int32{i, (i + 2) % n})
	}
	q := Query{Sizes: []int32{n, n, 2}, Atoms: []Atom{{parity, []Arg{0, 2}, false}, {parity, []Arg{1, 2}, false}, {successor, []Arg{0, 1}, true}}}
	if got, want := Count(t.Context(), q), float64(n*n/2-n); got != want {
		t.Errorf("Count = %v, want %v", got, want)
	}
	for _, term := range Reduce(t.Context(), q, First(2), 0) {
		if slices.ContainsFunc(term.Query.Atoms, func(a Atom) bool { return a.Negated }) {
			t.Error("the negation is left to be tried on every pair")
		}
	}
}

func TestComparisonsAreNotTriedOnAllPairs(t *testing.T) {
	const n = 4000
	ranks, tried := make([]int32, n), 0
	for i := range ranks {
		ranks[i] = int32(i / 2)
	}
	above := Above(0, 1, ranks, ranks)
	holds := above.Holds
	above.Holds = func(args []Arg, binding []int32) bool {
		tried++
		return holds(args, binding)
	}
	if got, want := Count(t.Context(), Query{Sizes: []int32{n, n}, Filters: []Filter{above}}), float64(n*n/2-n); got != want || tried > n {
		t.Errorf("Count = %v after %d comparisons, want %v", got, tried, want)
	}
}

func TestHubsDoNotBlowUpPartialSums(t *testing.T) {
	const n = 3000
	spokes, marked := facts.NewTable(2), facts.NewTable(2)
	for leaf := range int32(n - 1) {
		spokes.Add([]int32{leaf + 1, 0})
		marked.Add([]int32{leaf + 1, leaf + 1})
	}
	atoms := []Atom{{spokes, []Arg{0, 2}, false}, {spokes, []Arg{3, 2}, false}, {spokes, []Arg{3, 4}, false}, {spokes, []Arg{1, 4}, false}}
	terms := Reduce(t.Context(), Query{Sizes: slices.Repeat([]int32{n}, 5), Atoms: append(atoms, Atom{marked, []Arg{3, 3}, false})}, First(2), 0)
	for _, a := range terms[0].Query.Atoms {
		if a.Table.Len() > 2*smallTable {
			t.Errorf("a partial sum has %d rows", a.Table.Len())
		}
	}
	binding := []int32{1, 2, 0, 0, 0}
	if got := Compile(t.Context(), terms[0].Query, First(2), 0).Sum(binding); got != n-1 {
		t.Errorf("there are %v paths between two leaves, want %d", got, n-1)
	}
}

func TestAJoinEndsWithItsContext(t *testing.T) {
	const size, lastWanted = 1 << 20, 5000
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, variables := range []int{3, 1} {
		visits := 0
		plan := Compile(ctx, Query{Sizes: slices.Repeat([]int32{size}, variables)}, 0, First(variables))
		finished := plan.Each(make([]int32, variables), func(float64) bool {
			visits++
			if visits == lastWanted {
				cancel()
			}
			return true
		})
		if finished || visits > lastWanted+rowsPerCheck {
			t.Errorf("%d variables: finished is %t after %d matches", variables, finished, visits)
		}
	}
}
