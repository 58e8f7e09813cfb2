package patterns

import "iter"

// maxDenseKeys bounds a counter's array to 32 MB, which covers the pairs of 2,048
// relations. Graphs with more have few of all possible pairs.
const maxDenseKeys = 1 << 22

// counter sums positive amounts by key. Emptying it costs only what was added.
type counter struct {
	dense   []int64
	touched []int
	sparse  map[int]int64
}

func newCounter(keys int) counter {
	if keys > maxDenseKeys {
		return counter{sparse: map[int]int64{}}
	}
	return counter{dense: make([]int64, keys)}
}

func (c *counter) add(key int, amount int64) {
	if c.sparse != nil {
		c.sparse[key] += amount
		return
	}
	if c.dense[key] == 0 {
		c.touched = append(c.touched, key)
	}
	c.dense[key] += amount
}

func (c *counter) get(key int) int64 {
	if c.sparse != nil {
		return c.sparse[key]
	}
	return c.dense[key]
}

// all yields the sums in no particular order.
func (c *counter) all() iter.Seq2[int, int64] {
	return func(yield func(int, int64) bool) {
		for key, sum := range c.sparse {
			if !yield(key, sum) {
				return
			}
		}
		for _, key := range c.touched {
			if !yield(key, c.dense[key]) {
				return
			}
		}
	}
}

func (c *counter) reset() {
	if len(c.sparse) > 0 {
		c.sparse = map[int]int64{} // one that was only cleared would be as slow to run through
	}
	for _, key := range c.touched {
		c.dense[key] = 0
	}
	c.touched = c.touched[:0]
}

// absorb moves another counter's sums into c.
func (c *counter) absorb(other *counter) {
	for key, sum := range other.all() {
		c.add(key, sum)
	}
	other.reset()
}
