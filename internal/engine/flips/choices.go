// Package flips counts how each atom's flip changes the true groundings of each
// clause. That is all that pseudo-likelihood needs, and it grounds nothing.
package flips

import (
	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
)

// Choices lists the distinct distributions of one variable given all others,
// with how often each value was seen. A value's probability is proportional to
// the exponential of its tally's log-weight. An ordinary atom has two values:
// false, with the empty tally, and true.
type Choices struct {
	Tallies *sparse.Set
	// Sums, if not nil, holds what the entries of tallies from bind.FirstSum on stand for.
	// Lists that are merged have the same.
	Sums *sparse.Set
	// options numbers the distinct lists of tallies. Its values are the LogRepeats.
	options  *sparse.Set
	starts   []int
	observed []float64
	list     sparse.Vector
}

// NewChoices returns an empty list over the given tallies.
func NewChoices(tallies *sparse.Set) *Choices {
	return &Choices{Tallies: tallies, options: sparse.NewSet(), starts: []int{0}}
}

// Len returns the number of distinct choices.
func (c *Choices) Len() int { return len(c.starts) - 1 }

// At returns the tally of each value of a choice, and how often it was seen.
func (c *Choices) At(i int) (tallies []int32, observed []float64) {
	return c.options.Row(int32(i + 1)).Index, c.observed[c.starts[i]:c.starts[i+1]]
}

// LogRepeats returns, for each value of a choice, the logarithm of how many values of a
// block it stands for. They all have its tally, and are observed together.
func (c *Choices) LogRepeats(i int) []float64 { return c.options.Row(int32(i + 1)).Value }

// Total returns the number of observations.
func (c *Choices) Total() float64 {
	total := 0.0
	for _, times := range c.observed {
		total += times
	}
	return total
}

// Observe records that a value was seen some number of times among values with
// the given tallies.
func (c *Choices) Observe(tallies []int32, value int, times float64) {
	c.list.Reset()
	for _, tally := range tallies {
		c.list.Append(tally, 0)
	}
	c.countsFor(c.list)[value] += times
}

// ObserveAs is Observe for choice i of another list over the same tallies.
func (c *Choices) ObserveAs(other *Choices, i, value int, times float64) {
	c.countsFor(other.options.Row(int32(i + 1)))[value] += times
}

func (c *Choices) countsFor(list sparse.Vector) []float64 {
	i := int(c.options.Add(list)) - 1
	if i == c.Len() {
		c.observed = append(memory.WithRoom(c.observed, list.Len()), make([]float64, list.Len())...)
		c.starts = memory.Append(c.starts, len(c.observed))
	}
	return c.observed[c.starts[i]:c.starts[i+1]]
}

// bytesPerValue is the memory that a value of a choice will take beyond what it has, as it
// is merged and learned from.
const bytesPerValue = 64

func (c *Choices) checkRoom(pred *logic.Predicate) error {
	return memory.Check(float64(len(c.observed))*bytesPerValue, "going on after %d values of the blocks of %s", len(c.observed), pred.Name)
}

// observeAtom records an ordinary atom's truth value.
func (c *Choices) observeAtom(flip sparse.Vector, truth network.Truth, times float64) {
	c.Observe([]int32{sparse.Empty, c.Tallies.Add(flip)}, int(truth), times)
}

// Absorb is Merge for a list that is not used again.
func (c *Choices) Absorb(other *Choices, scale float64) {
	if c.Len() > 0 || c.Tallies.Len() > 1 {
		c.Merge(other, scale)
		return
	}
	*c = *other
	floats.Scale(scale, c.observed)
}

// Merge adds the observations of another list, multiplied by scale.
func (c *Choices) Merge(other *Choices, scale float64) {
	c.Sums = other.Sums
	renumbered := c.Tallies.Merge(other.Tallies)
	var own []int32
	for i := range other.Len() {
		tallies, observed := other.At(i)
		own = own[:0]
		for _, tally := range tallies {
			own = append(own, renumbered[tally])
		}
		counts := c.countsFor(sparse.Vector{Index: own, Value: other.LogRepeats(i)})
		for value, times := range observed {
			counts[value] += scale * times
		}
	}
}
