package parallel

import "unsafe"

// leastItems of a pass over memory take far longer than another core does to wake.
const leastItems = 1 << 15

// Parts returns how many cores should share a pass over n items.
func Parts(n int) int {
	if n < 2*leastItems {
		return 1 // without the runtime's lock
	}
	return Workers(n / leastItems)
}

// Split cuts n items into equal parts, runs those at once and waits for them. Results must not
// depend on the cuts.
func Split(n, parts int, run func(part, from, to int)) {
	if parts == 1 {
		run(0, 0, n)
		return
	}
	Each(parts, func(_, part int) { run(part, n*part/parts, n*(part+1)/parts) })
}

// Ranges is Split into as many parts as are worth it.
func Ranges(n int, run func(from, to int)) {
	Split(n, Parts(n), func(_, from, to int) { run(from, to) })
}

// Grown returns a slice with at least some capacity. Most of the cost of a large copy is the first
// touch of its pages, so all cores share that, and unlike slices.Grow it leaves the spare ones alone.
func Grown[T any](s []T, capacity int) []T {
	if capacity <= cap(s) {
		return s
	}
	grown := make([]T, len(s), capacity)
	if words := len(s) * int(unsafe.Sizeof(s[0])) / 8; Parts(words) == 1 {
		copy(grown, s)
	} else {
		Split(len(s), Parts(words), func(_, from, to int) { copy(grown[from:to], s[from:to]) })
	}
	return grown
}

// Buckets is a stable counting sort in parts. Each part counts its items by key, Lay follows, and
// each then places them in the same order.
type Buckets[T int | int32] [][]T

// BucketParts is Parts, as far as the counts stay smaller than the items.
func BucketParts(items, keys int) int { return max(1, min(Parts(items), items/(2*keys+1))) }

// NewBuckets returns empty buckets.
func NewBuckets[T int | int32](parts, keys int) Buckets[T] {
	b := make(Buckets[T], parts)
	for part := range b {
		b[part] = make([]T, keys+1)
	}
	return b
}

// Of returns a part's number for each key. It is a count, and after Lay the key's next place.
func (b Buckets[T]) Of(part int) []T { return b[part][1:] }

// Lay turns counts into places, and returns the number of items.
func (b Buckets[T]) Lay() (items T) {
	for key := range b[0] {
		for _, numbers := range b {
			items, numbers[key] = items+numbers[key], items
		}
	}
	return items
}

// Starts returns, once all items are placed, where each key starts, and then where the last ends.
func (b Buckets[T]) Starts() []T { return b[len(b)-1] }
