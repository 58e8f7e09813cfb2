// Package random gives seeded streams of random numbers, fast enough for a sampler.
package random

import "math/bits"

// Source is the wyrand generator. Its calls are inlined, which a sampler that
// draws for every atom needs and math/rand's sources do not allow.
type Source uint64

// New returns one of a seed's many independent streams.
func New(seed uint64, stream int) Source {
	r := Source(seed)
	r = Source(r.Next() + uint64(stream))
	return Source(r.Next())
}

// Next returns 64 random bits.
func (r *Source) Next() uint64 {
	*r += 0xa0761d6478bd642f
	high, low := bits.Mul64(uint64(*r), uint64(*r)^0xe7037ed1a0b428db)
	return high ^ low
}

// Uniform returns a number from 0 up to, but not including, 1.
func (r *Source) Uniform() float64 { return float64(int64(r.Next()>>11)) * 0x1p-53 }

// Below returns an integer from 0 to n-1.
func (r *Source) Below(n int) int {
	high, _ := bits.Mul64(r.Next(), uint64(n))
	return int(high)
}
