package facts

import (
	"sync"

	"github.com/athanor/athanor/internal/parallel"
)

// Index groups the rows of a Table by their key columns. It keeps its own copy
// of the other columns, so that the rows of one key lie together in memory.
type Index struct {
	// Rest holds Width values for each position: the columns outside the key.
	Rest  []int32
	Width int
	// Weights holds one weight for each position, or is nil if all are 1.
	Weights []float64

	keyColumns uint64
	built      sync.Once
	keys       *Table // nil if the values of a single key column are the groups
	starts     []int32
	groups     int
	crowding   float64
}

// Index returns the index whose key is the columns set in the bit mask. It is
// built on first use.
func (t *Table) Index(keyColumns uint64) *Index {
	t.mutex.Lock()
	var index *Index
	for _, known := range t.indexes {
		if known.keyColumns == keyColumns {
			index = known
		}
	}
	if index == nil {
		index = &Index{keyColumns: keyColumns}
		t.indexes = append(t.indexes, index)
	}
	t.mutex.Unlock()
	index.built.Do(func() { index.build(t) })
	return index
}

// Members returns the values of a one-column table as a bit set, which fits in
// the processor's cache where a hash table would not. It is built on first use.
func (t *Table) Members() []uint64 {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.members == nil {
		t.members = []uint64{0}
		for _, value := range t.cells {
			for int(value/64) >= len(t.members) {
				t.members = append(t.members, 0)
			}
			t.members[value/64] |= 1 << (value % 64)
		}
	}
	return t.members
}

// Keys returns the number of distinct keys.
func (x *Index) Keys() int { return x.groups }

// Crowding returns how many rows have a row's key, on average over the rows. Joining the
// table with itself on a key that has columns multiplies its rows by that.
func (x *Index) Crowding() float64 { return x.crowding }

// Range returns the positions of the rows that have the key.
func (x *Index) Range(key []int32) (from, to int) {
	var group int
	if x.keys == nil {
		group = int(key[0])
	} else {
		group = x.keys.Find(key)
	}
	if group < 0 || group+1 >= len(x.starts) {
		return 0, 0
	}
	return int(x.starts[group]), int(x.starts[group+1])
}

// sparseShare is how many constants there may be for each row before an array over all of
// them costs more memory and time than a hash table of the keys.
const sparseShare = 64

// valuesIn returns one more than the greatest value in a column. A negative one counts as huge.
func (t *Table) valuesIn(column int) int {
	greatest := uint32(0)
	for i := column; i < len(t.cells); i += t.arity {
		greatest = max(greatest, uint32(t.cells[i]))
	}
	return int(greatest) + 1
}

func (x *Index) build(t *Table) {
	var key, rest []int
	for column := range t.arity {
		if x.keyColumns>>column&1 == 1 {
			key = append(key, column)
		} else {
			rest = append(rest, column)
		}
	}
	x.Width = len(rest)
	groups := 0
	if len(key) == 1 {
		groups = t.valuesIn(key[0])
	}
	if len(key) != 1 || groups > sparseShare*(t.rows+sparseShare) {
		x.keys = t.Project(key)
		groups = x.keys.Len()
	}
	if len(key) == 0 {
		x.Rest, x.Weights, x.starts, x.groups = t.cells, t.weights, []int32{0, int32(t.rows)}, groups
		return
	}
	x.sort(t, key, rest, groups)
	for group := range groups {
		if size := float64(x.starts[group+1] - x.starts[group]); size > 0 {
			x.groups++
			x.crowding += size * size / float64(t.rows)
		}
	}
}

// sort fills Rest, Weights and starts.
func (x *Index) sort(t *Table, key, rest []int, groups int) {
	// Row i is in the group at groupOf[i*stride].
	groupOf, stride := t.cells[min(key[0], len(t.cells)):], t.arity
	if x.keys != nil {
		groupOf, stride = make([]int32, t.rows), 1
		parallel.Ranges(t.rows, func(from, to int) {
			scratch := make([]int32, len(key))
			for row := from; row < to; row++ {
				groupOf[row] = int32(x.keys.Find(Pick(scratch, t.Row(row), key)))
			}
		})
	}
	parts := parallel.BucketParts(t.rows, groups)
	buckets := parallel.NewBuckets[int32](parts, groups)
	parallel.Split(t.rows, parts, func(part, from, to int) {
		counts := buckets.Of(part)
		for row := from; row < to; row++ {
			counts[groupOf[row*stride]]++
		}
	})
	x.starts, x.Rest = buckets.Starts(), make([]int32, int(buckets.Lay())*x.Width)
	if t.weights != nil {
		x.Weights = make([]float64, t.rows)
	}
	parallel.Split(t.rows, parts, func(part, from, to int) {
		places := buckets.Of(part)
		// Places are taken for a block first, so that no miss waits for another.
		var block [256]int32
		for first := from; first < to; first += len(block) {
			taken := block[:min(len(block), to-first)]
			for i := range taken {
				next := &places[groupOf[(first+i)*stride]]
				taken[i] = *next
				*next++
			}
			for column, source := range rest {
				values, cells, width, arity := x.Rest[column:], t.cells[first*t.arity+source:], x.Width, t.arity
				for i, place := range taken {
					values[int(place)*width] = cells[i*arity]
				}
			}
			for i := 0; i < len(taken) && t.weights != nil; i++ {
				x.Weights[taken[i]] = t.weights[first+i]
			}
		}
	})
}
