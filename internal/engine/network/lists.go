package network

// Lists holds a list of items for each key from 0.
type Lists[Key ~int32, Item any] struct {
	starts []int32
	items  []Item
}

// NewLists sorts pairs by key. It calls pairs twice, and expects the same.
func NewLists[Key ~int32, Item any](keys int, pairs func(add func(Key, Item))) Lists[Key, Item] {
	// Counts are stored two places on, so that filling leaves the starts behind.
	starts := make([]int32, keys+2)
	pairs(func(key Key, _ Item) { starts[key+2]++ })
	for key := 2; key < len(starts); key++ {
		starts[key] += starts[key-1]
	}
	items := make([]Item, starts[keys+1])
	pairs(func(key Key, item Item) {
		items[starts[key+1]] = item
		starts[key+1]++
	})
	return Lists[Key, Item]{starts[:keys+1], items}
}

// Len returns the total length of the lists.
func (l *Lists[Key, Item]) Len() int { return len(l.items) }

// All returns the lists one after another.
func (l *Lists[Key, Item]) All() []Item { return l.items }

// Of returns the list of a key.
func (l *Lists[Key, Item]) Of(key Key) []Item { return l.items[l.starts[key]:l.starts[key+1]] }
