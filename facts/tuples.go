package facts

import "iter"

// CountTuples returns the product of the domain sizes. It is a float because it
// may pass the range of an integer.
func CountTuples(sizes []int32) float64 {
	count := 1.0
	for _, size := range sizes {
		count *= float64(size)
	}
	return count
}

// Tuples yields every tuple over the domain sizes, the last column fastest. The
// slice is reused.
func Tuples(sizes []int32) iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		if CountTuples(sizes) == 0 {
			return
		}
		tuple := make([]int32, len(sizes))
		for yield(tuple) {
			column := len(sizes) - 1
			for ; column >= 0 && tuple[column]+1 == sizes[column]; column-- {
				tuple[column] = 0
			}
			if column < 0 {
				return
			}
			tuple[column]++
		}
	}
}

// Rank returns the position of a tuple in the order of Tuples.
func Rank(tuple, sizes []int32) int {
	rank := 0
	for column, value := range tuple {
		rank = rank*int(sizes[column]) + int(value)
	}
	return rank
}

// Unrank fills dst with the tuple at a position in the order of Tuples.
func Unrank(dst []int32, rank int, sizes []int32) []int32 {
	dst = dst[:len(sizes)]
	for column := len(sizes) - 1; column >= 0; column-- {
		dst[column] = int32(rank % int(sizes[column]))
		rank /= int(sizes[column])
	}
	return dst
}
