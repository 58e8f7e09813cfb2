package network

// UpTo returns the numbers from 0 to n-1.
func UpTo[T ~int32](n T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = T(i)
	}
	return all
}

// Partition divides numbers into groups, each named by its least member.
type Partition[T ~int32] []T

// NewPartition puts each number below n in a group of its own.
func NewPartition[T ~int32](n T) Partition[T] { return UpTo(n) }

// Root returns the least member of a number's group.
func (p Partition[T]) Root(member T) T {
	for p[member] != member {
		p[member] = p[p[member]]
		member = p[member]
	}
	return member
}

// Join merges the groups of two numbers.
func (p Partition[T]) Join(a, b T) {
	a, b = p.Root(a), p.Root(b)
	p[max(a, b)] = min(a, b)
}
