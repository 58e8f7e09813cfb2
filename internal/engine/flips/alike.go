package flips

import (
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
)

// Two constants are alike for a variable if every table that is read at that variable has
// the same rows for both. No query can tell them apart there, so one stands for all.
// Sets of rows are compared by a 64-bit hash.

// occurrence is a column of a table that is read at a variable.
type occurrence struct {
	table  *facts.Table
	column int
	// repeated says that another column is read at the same variable.
	repeated bool
}

// occurrencesOf lists where some terms read a variable. It reports false if one reads the
// constant itself, in a test or to choose a weight.
func occurrencesOf(v join.Arg, terms []flipTerm) (all []occurrence, onlyTables bool) {
	seen := map[occurrence]bool{}
	for _, t := range terms {
		if slices.Contains(t.slots, v) || (join.Query{Filters: t.Query.Filters}).Vars().Has(v) {
			return nil, false
		}
		for _, a := range t.Query.Atoms {
			column := slices.Index(a.Args, v)
			if column < 0 {
				continue
			}
			o := occurrence{a.Table, column, slices.Contains(a.Args[column+1:], v)}
			if !seen[o] {
				seen[o] = true
				all = append(all, o)
			}
		}
	}
	return all, true
}

// eachHash visits a hash of each row, without the constant in the column.
func eachHash(occurrences []occurrence, visit func(constant int32, hash uint64)) {
	for i, o := range occurrences {
		for row := range o.table.Len() {
			hash := mix(mix(uint64(i)) ^ math.Float64bits(o.table.Weight(row)))
			for column, value := range o.table.Row(row) {
				if column != o.column || o.repeated {
					hash = mix(hash ^ uint64(value))
				}
			}
			visit(o.table.Row(row)[o.column], hash)
		}
	}
}

// mix is the step of SplitMix64.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// classes divides the constants of a type. Large tables divide them first, which many
// predicates can share. Small ones then move the few constants that they hold.
type classes struct {
	first []int32
	moved map[int32]int32
	// joined lists the constants that were ever in each class, and sizes counts those left.
	joined [][]int32
	sizes  []int
}

func (c *classes) of(constant int32) int32 {
	if class, isMoved := c.moved[constant]; isMoved {
		return class
	}
	return c.first[constant]
}

func (c *classes) members(class int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for _, constant := range c.joined[class] {
			if c.of(constant) == class && !yield(constant) {
				return
			}
		}
	}
}

// refinement names a class by the one that it splits from and a hash of what sets it apart.
type refinement struct {
	parent int32
	hash   uint64
}

// put adds a constant to the class of a refinement, and returns that class.
func (c *classes) put(constant int32, by refinement, numbers map[refinement]int32) int32 {
	class, known := numbers[by]
	if !known {
		class = int32(len(c.sizes))
		numbers[by] = class
		c.joined, c.sizes = append(c.joined, nil), append(c.sizes, 0)
	}
	c.joined[class] = append(c.joined[class], constant)
	c.sizes[class]++
	return class
}

func classesByHash(hashes []uint64) *classes {
	c, numbers := &classes{first: make([]int32, len(hashes))}, map[refinement]int32{}
	for constant, hash := range hashes {
		c.first[constant] = c.put(int32(constant), refinement{hash: hash}, numbers)
	}
	return c
}

// refined returns a copy that also tells constants apart by some small tables.
func (c *classes) refined(small []occurrence) *classes {
	finer := &classes{first: c.first, moved: map[int32]int32{}, joined: slices.Clone(c.joined), sizes: slices.Clone(c.sizes)}
	hashes := facts.NewTable(1)
	var sums []uint64
	eachHash(small, func(constant int32, hash uint64) {
		row, isNew := hashes.Add([]int32{constant})
		if isNew {
			sums = append(sums, 0)
		}
		sums[row] += hash
	})
	numbers := map[refinement]int32{}
	for row, sum := range sums {
		constant := hashes.Row(row)[0]
		finer.sizes[c.first[constant]]--
		finer.moved[constant] = finer.put(constant, refinement{c.first[constant], sum}, numbers)
	}
	return finer
}

// largeShare is the rows for each constant from which a table is large: going through
// all constants then costs about as much as going through its rows.
const largeShare = 1.0 / 16

func isLarge(table *facts.Table, constants int32) bool {
	return float64(table.Len()) >= largeShare*float64(constants)
}

// classCache keeps the classes that tables of facts make. Tables of partial sums belong to
// one predicate, so theirs are not kept.
type classCache struct {
	isFacts map[*facts.Table]bool
	mutex   sync.Mutex
	recent  []cachedClasses
}

type cachedClasses struct {
	large     []occurrence
	constants int32
	get       func() *classes
}

// maxCached bounds the cache, whose entries are each as large as a type.
const maxCached = 16

func newClassCache(w *bind.World) *classCache {
	cache := &classCache{isFacts: map[*facts.Table]bool{}}
	for _, r := range w.Relations {
		cache.isFacts[r.Truth] = true
	}
	return cache
}

// isCheap reports whether classes can be had without going through all constants each time.
func (cache *classCache) isCheap(occurrences []occurrence, constants int32) bool {
	return !slices.ContainsFunc(occurrences, func(o occurrence) bool { return isLarge(o.table, constants) && !cache.isFacts[o.table] })
}

// classesOf divides a type's constants into those that are alike at some occurrences.
func (cache *classCache) classesOf(occurrences []occurrence, constants int32) *classes {
	var large, small []occurrence
	for _, o := range occurrences {
		if isLarge(o.table, constants) {
			large = append(large, o)
		} else {
			small = append(small, o)
		}
	}
	get := sync.OnceValue(func() *classes {
		hashes := make([]uint64, constants)
		eachHash(large, func(constant int32, hash uint64) { hashes[constant] += hash })
		return classesByHash(hashes)
	})
	if cache.isCheap(large, constants) {
		get = cache.share(cachedClasses{large, constants, get})
	}
	return get().refined(small)
}

func (cache *classCache) share(wanted cachedClasses) func() *classes {
	cache.mutex.Lock()
	defer cache.mutex.Unlock()
	at := slices.IndexFunc(cache.recent, func(c cachedClasses) bool {
		return c.constants == wanted.constants && slices.Equal(c.large, wanted.large)
	})
	if at >= 0 {
		wanted = cache.recent[at]
		cache.recent = slices.Delete(cache.recent, at, at+1)
	}
	cache.recent = append(cache.recent[max(0, len(cache.recent)+1-maxCached):], wanted)
	return wanted.get
}

// apart puts each constant in a class of its own.
func apart(constants int32) *classes {
	hashes := make([]uint64, constants)
	for constant := range hashes {
		hashes[constant] = uint64(constant)
	}
	return classesByHash(hashes)
}
