package network

// UpTo returns the numbers from 0 to n-1.
func UpTo(n int32) []int32 {
	all := make([]int32, n)
	for i := range all {
		all[i] = int32(i)
	}
	return all
}

// Partition divides numbers into groups, each named by its least member.
type Partition []int32

// NewPartition puts each number below n in a group of its own.
func NewPartition(n int32) Partition { return UpTo(n) }

// Root returns the least member of a number's group.
func (p Partition) Root(member int32) int32 {
	for p[member] != member {
		p[member] = p[p[member]]
		member = p[member]
	}
	return member
}

// Join merges the groups of two numbers.
func (p Partition) Join(a, b int32) {
	a, b = p.Root(a), p.Root(b)
	p[max(a, b)] = min(a, b)
}
