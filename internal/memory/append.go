package memory

// Grown returns a list with room for some more items. It doubles a full one. The built-in append
// adds only a quarter to a long list, and so copies each item five times into fresh pages.
func Grown[T any](list []T, more int) []T {
	if len(list)+more <= cap(list) {
		return list
	}
	return append(make([]T, 0, max(2*cap(list), len(list)+more)), list...)
}

// Append is the built-in append for a list that may grow to millions of items.
func Append[T any](list []T, item T) []T { return append(Grown(list, 1), item) }
