package facts_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

// randomName straddles the longest name that a slot holds itself, and includes
// the empty name and zero bytes.
func randomName(random *rand.Rand) string {
	name := make([]byte, random.IntN(12))
	for i := range name {
		name[i] = "\x00\x01\xff"[random.IntN(3)]
	}
	return string(name)
}

func TestDomainsNumberLikeAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var single, batched facts.Domain
	var batch facts.NameBatch
	numbers := map[string]int32{}
	for range 400 {
		batch.Reset()
		var want []int32
		for range random.IntN(200) {
			name := randomName(random)
			id, known := numbers[name]
			if found := single.Find(name); known && found != id || !known && found != -1 {
				t.Fatalf("Find(%q) = %d", name, found)
			}
			if !known {
				id = int32(len(numbers))
				numbers[name] = id
			}
			if got := single.Add(name); got != id || single.Name(id) != name {
				t.Fatalf("Add(%q) = %d, want %d", name, got, id)
			}
			batch.Queue(0, name)
			want = append(want, id)
		}
		if got := batch.Add(&batched); !slices.Equal(got, want) {
			t.Fatalf("the batch gave %v, want %v", got, want)
		}
	}
}

func TestAddAllLeavesItsSourceAlone(t *testing.T) {
	var source, copied, joined facts.Domain
	source.Add("A")
	source.Add("A_long_name")
	copied.AddAll(&source)
	copied.Add("Another_long_name")
	source.Add("B")
	joined.Add("B")
	joined.AddAll(&source)
	for want, d := range map[string]*facts.Domain{"A A_long_name B": &source, "A A_long_name Another_long_name": &copied, "B A A_long_name": &joined} {
		if got := strings.Join(d.Names(), " "); got != want || d.Find("A_long_name") < 0 {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func randomTuple(random *rand.Rand, arity int) []int32 {
	tuple := make([]int32, arity)
	for i := range tuple {
		tuple[i] = random.Int32N(9)
	}
	return tuple
}

func TestTablesAndIndexesAgreeWithAList(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for arity := range 5 {
		table := facts.NewTable(arity)
		var rows [][]int32
		for range 2000 {
			tuple := randomTuple(random, arity)
			want := slices.IndexFunc(rows, func(row []int32) bool { return slices.Equal(row, tuple) })
			if got := table.Find(tuple); got != want {
				t.Fatalf("Find(%v) = %d, want %d", tuple, got, want)
			}
			if row, isNew := table.Add(tuple); isNew != (want < 0) || !slices.Equal(table.Row(row), tuple) {
				t.Fatalf("Add(%v) = %d, %v", tuple, row, isNew)
			}
			if want < 0 {
				rows = append(rows, tuple)
			}
		}
		for mask := range uint64(1) << arity {
			checkIndex(t, table, rows, mask, randomTuple(random, arity))
		}
	}
}

func checkIndex(t *testing.T, table *facts.Table, rows [][]int32, mask uint64, probe []int32) {
	split := func(tuple []int32) (key, rest []int32) {
		for column, value := range tuple {
			if mask>>column&1 == 1 {
				key = append(key, value)
			} else {
				rest = append(rest, value)
			}
		}
		return key, rest
	}
	key, _ := split(probe)
	var want []int32
	matches, keys := 0, map[string]bool{}
	for _, row := range rows {
		rowKey, rest := split(row)
		keys[fmt.Sprint(rowKey)] = true
		if slices.Equal(rowKey, key) {
			want, matches = append(want, rest...), matches+1
		}
	}
	index := table.Index(mask)
	from, to := index.Range(key)
	if diff := cmp.Diff(want, index.Rest[from*index.Width:to*index.Width], cmpopts.EquateEmpty()); diff != "" || to-from != matches || index.Keys() != len(keys) {
		t.Errorf("mask %b, key %v: %d rows of %d keys, want %d of %d\n%s", mask, key, to-from, index.Keys(), matches, len(keys), diff)
	}
}

func TestWeightsUnionAndProjection(t *testing.T) {
	a, b := facts.NewTable(2), facts.NewTable(2)
	a.AddWeight([]int32{0, 1}, 2)
	a.AddWeight([]int32{0, 2}, 1)
	a.AddWeight([]int32{0, 1}, 0.5)
	b.Add([]int32{0, 2})
	b.Add([]int32{3, 2})
	both := facts.Union(a, b)
	got := []float64{a.Weight(0), a.Weight(1), b.Weight(1), float64(both.Len()), float64(both.Project([]int{1}).Len())}
	if want := []float64{2.5, 1, 1, 3, 2}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTuplesComeInRankOrder(t *testing.T) {
	for _, sizes := range [][]int32{{}, {3}, {2, 0}, {2, 3, 4}} {
		rank := 0
		for tuple := range facts.Tuples(sizes) {
			if facts.Rank(tuple, sizes) != rank || !slices.Equal(facts.Unrank(make([]int32, len(sizes)), rank, sizes), tuple) {
				t.Errorf("%v is not number %d of %v", tuple, rank, sizes)
			}
			rank++
		}
		if float64(rank) != facts.CountTuples(sizes) {
			t.Errorf("%v has %d tuples", sizes, rank)
		}
	}
}

func TestViewOpensWithoutChangingItsDatabase(t *testing.T) {
	var signature logic.Signature
	person := signature.AddType("person")
	p := signature.AddPredicate("Knows", person, person)
	db := facts.NewDatabase("db", &signature)
	view := db.View()
	view.Relations[p.ID].Open = true
	atom := view.AtomName(p, []int32{db.Domains[0].Add("Ann"), db.Domains[0].Add(`"b c"`)})
	if db.Relations[p.ID].Open || atom != `Knows(Ann,"b c")` {
		t.Errorf("open %v, atom %s", db.Relations[p.ID].Open, atom)
	}
}

func TestLargeTablesFindTheirRowsOnAnyNumberOfCores(t *testing.T) {
	for _, cores := range []int{1, 2, 7} {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		random := rand.New(rand.NewPCG(uint64(cores), 5))
		table, rows := facts.NewTable(2), map[[2]int32]int{}
		for range 450_000 {
			tuple := [2]int32{random.Int32N(2000), random.Int32N(2000)}
			if _, known := rows[tuple]; !known {
				rows[tuple] = len(rows)
			}
			table.Prefetch(tuple[:])
			table.Add(tuple[:])
		}
		index, next := table.Index(0b10), map[int32]int{}
		for row := range table.Len() {
			tuple := table.Row(row)
			from, to := index.Range(tuple[1:])
			if at := from + next[tuple[1]]; at >= to || index.Rest[at] != tuple[0] {
				t.Fatalf("%d cores: the index lacks %v at its place", cores, tuple)
			}
			next[tuple[1]]++
		}
		for tuple, row := range rows {
			if got := table.Find(tuple[:]); got != row {
				t.Fatalf("%d cores: %v is in row %d, want %d", cores, tuple, got, row)
			}
		}
	}
}
