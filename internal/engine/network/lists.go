package network

// ListsOf holds a list of items for each key from 0.
type ListsOf[T any] struct {
	starts []int32
	items  []T
}

// Lists holds lists of numbers.
type Lists = ListsOf[int32]

// NewLists sorts pairs by key. It calls pairs twice, and expects the same.
func NewLists[T any](keys int, pairs func(add func(key int32, item T))) ListsOf[T] {
	// Counts are stored two places on, so that filling leaves the starts behind.
	starts := make([]int32, keys+2)
	pairs(func(key int32, _ T) { starts[key+2]++ })
	for key := 2; key < len(starts); key++ {
		starts[key] += starts[key-1]
	}
	items := make([]T, starts[keys+1])
	pairs(func(key int32, item T) {
		items[starts[key+1]] = item
		starts[key+1]++
	})
	return ListsOf[T]{starts[:keys+1], items}
}

// Len returns the total length of the lists.
func (l *ListsOf[T]) Len() int { return len(l.items) }

// All returns the lists one after another.
func (l *ListsOf[T]) All() []T { return l.items }

// Of returns the list of a key.
func (l *ListsOf[T]) Of(key int32) []T { return l.items[l.starts[key]:l.starts[key+1]] }
