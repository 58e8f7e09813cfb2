package network

// Lists holds a list of numbers for each key from 0.
type Lists struct {
	starts []int32
	items  []int32
}

// NewLists sorts pairs by key. It calls pairs twice, and expects the same.
func NewLists(keys int, pairs func(add func(key, item int32))) Lists {
	// Counts are stored two places on, so that filling leaves the starts behind.
	starts := make([]int32, keys+2)
	pairs(func(key, _ int32) { starts[key+2]++ })
	for key := 2; key < len(starts); key++ {
		starts[key] += starts[key-1]
	}
	items := make([]int32, starts[keys+1])
	pairs(func(key, item int32) {
		items[starts[key+1]] = item
		starts[key+1]++
	})
	return Lists{starts[:keys+1], items}
}

// Len returns the total length of the lists.
func (l *Lists) Len() int { return len(l.items) }

// Of returns the list of a key.
func (l *Lists) Of(key int32) []int32 { return l.items[l.starts[key]:l.starts[key+1]] }
