package memory

import "github.com/athanor/athanor/internal/parallel"

// WithRoom returns a list that can take some more items. It doubles a full one. The built-in
// append adds only a quarter to a long list, and so copies each item five times into fresh pages.
func WithRoom[T any](list []T, more int) []T {
	if len(list)+more <= cap(list) {
		return list
	}
	return parallel.Grown(list, max(2*cap(list), len(list)+more))
}

// Append is the built-in append for a list that may grow to millions of items.
func Append[T any](list []T, item T) []T { return append(WithRoom(list, 1), item) }
