package facts

import "sync"

// Finder finds the rows of a table that no longer changes. If the rows fill much of the box
// around them it holds the row of every tuple in that box. That costs one cache miss in place of
// two, and none for a neighbour, such as another value of a block.
type Finder struct {
	table *Table
	built sync.Once
	sizes []int32
	// rows holds each tuple's row plus one, by Rank. It is nil if the table is asked instead.
	rows []int32
}

const (
	// maxBoxPerRow lets the box take about twice the memory of the table.
	maxBoxPerRow = 8
	// minBoxed is the rows below which a table stays in the cache anyway.
	minBoxed = 32
)

// Finder returns the table's finder. It is built on first use.
func (t *Table) Finder() *Finder {
	t.mutex.Lock()
	if t.finder == nil {
		t.finder = &Finder{table: t}
	}
	f := t.finder
	t.mutex.Unlock()
	f.built.Do(f.build)
	return f
}

func (f *Finder) build() {
	t := f.table
	if t.rows < minBoxed {
		return
	}
	f.sizes = make([]int32, t.arity)
	for row := range t.rows {
		for column, value := range t.Row(row) {
			if value < 0 {
				return
			}
			f.sizes[column] = max(f.sizes[column], value+1)
		}
	}
	box := CountTuples(f.sizes)
	if box > maxBoxPerRow*float64(t.rows) {
		return
	}
	f.rows = make([]int32, int(box))
	for row := range t.rows {
		f.rows[Rank(t.Row(row), f.sizes)] = int32(row + 1)
	}
}

// Find returns the row of a tuple, or -1.
func (f *Finder) Find(tuple []int32) int {
	if f.rows == nil {
		return f.table.Find(tuple)
	}
	rank := 0
	for column, size := range f.sizes {
		if uint32(tuple[column]) >= uint32(size) {
			return -1
		}
		rank = rank*int(size) + int(tuple[column])
	}
	return int(f.rows[rank]) - 1
}
