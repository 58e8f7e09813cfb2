package lifted

import (
	"math"
	"slices"
)

// table is the total weight of some populations for each count of the kinds: a product of
// polynomials. Counts are the digits of an entry's number, so numbers add as counts do.
type table struct {
	// A kind whose stride is 0 has no digit. Its count is fixed, or is what the others of
	// its type leave if it is the last.
	strides, radixes, fixed []int
	last                    []int
	kinds                   []traits

	stages []stage
	// logWeights is indexed by entry.
	logWeights []float64
	// certain lists the populations that have one cell, with their sizes.
	certain [][2]int
}

// stage multiplies the table by one population.
type stage struct {
	population    int
	ways          []way
	before, after []float64
}

type way struct {
	entry     int
	logWeight float64
	counts    []int32
}

// maxEntries bounds the memory of all stages together.
const maxEntries = 1 << 25

// fold multiplies some populations. It returns nil if that is too much work.
func (c *census) fold(b *budget, populations []int) *table {
	kinds := len(c.kinds)
	t := &table{strides: make([]int, kinds), radixes: slices.Repeat([]int{1}, kinds), fixed: make([]int, kinds), kinds: c.kinds, logWeights: []float64{0}}
	var free []int
	for _, i := range populations {
		p := c.populations[i]
		if len(p.cells) == 1 {
			t.fixed[p.cells[0].kind] += p.size
			t.logWeights[0] += float64(p.size) * p.cells[0].logWeight
			t.certain = append(t.certain, [2]int{i, p.size})
			continue
		}
		free = append(free, i)
		for _, own := range p.cells {
			t.radixes[own.kind] += p.size
		}
	}
	if !t.layOut(c, free) {
		b.spend(math.Inf(1))
		return nil
	}
	for _, i := range free {
		// Multiplying and going back take an exponential each.
		if !b.affords(c.populations[i].ways() * float64(len(t.logWeights))) {
			return nil
		}
		t.multiply(i, t.waysOf(c, c.populations[i]))
		b.spend(c.populations[i].ways() * float64(len(t.stages[len(t.stages)-1].before)))
	}
	return t
}

// layOut gives the kinds their digits, and reports whether the stages fit.
func (t *table) layOut(c *census, free []int) bool {
	entries := 1.0
	t.last = slices.Repeat([]int{none}, len(t.kinds))
	lastOfType := map[int]int{}
	for kind, radix := range slices.Backward(t.radixes) {
		if radix == 1 {
			continue
		}
		last, hasLast := lastOfType[t.kinds[kind].of]
		if !hasLast {
			lastOfType[t.kinds[kind].of] = kind
			continue
		}
		t.strides[kind], t.last[kind] = int(entries), last
		entries *= float64(radix)
		if entries*float64(len(free)) > 2*maxEntries {
			return false
		}
	}
	for _, i := range free {
		p := c.populations[i]
		if p.size > 0 {
			t.fixed[lastOfType[t.kinds[p.cells[0].kind].of]] += p.size
		}
	}
	return true
}

func (t *table) waysOf(c *census, p population) []way {
	var ways []way
	counts := make([]int32, len(p.cells))
	var divide func(i, left, entry int, logWeight float64)
	divide = func(i, left, entry int, logWeight float64) {
		if i == len(counts) {
			ways = append(ways, way{entry, logWeight, slices.Clone(counts)})
			return
		}
		least := 0
		if i+1 == len(counts) {
			least = left
		}
		for n := least; n <= left; n++ {
			counts[i] = int32(n)
			divide(i+1, left-n, entry+n*t.strides[p.cells[i].kind], logWeight+float64(n)*p.cells[i].logWeight-c.logFactorials[n])
		}
	}
	divide(0, p.size, 0, c.logFactorials[p.size])
	return ways
}

// negligible is how far below the largest term of a sum a log-weight no longer counts.
const negligible = 40

func (t *table) multiply(population int, ways []way) {
	furthest := slices.MaxFunc(ways, func(a, b way) int { return a.entry - b.entry }).entry
	before := t.logWeights
	after := slices.Repeat([]float64{impossible}, len(before)+furthest)
	totals := make([]float64, len(before)+furthest)
	for _, w := range ways {
		for entry, logWeight := range before {
			if sum := logWeight + w.logWeight; sum > after[w.entry+entry] {
				after[w.entry+entry] = sum
			}
		}
	}
	for _, w := range ways {
		for entry, logWeight := range before {
			if gap := logWeight + w.logWeight - after[w.entry+entry]; gap > -negligible {
				totals[w.entry+entry] += math.Exp(gap)
			}
		}
	}
	for entry, total := range totals {
		after[entry] += math.Log(total)
	}
	t.stages, t.logWeights = append(t.stages, stage{population, ways, before, after}), after
}

// countsAt fills in the count of each kind at an entry.
func (t *table) countsAt(counts []int, entry int) {
	copy(counts, t.fixed)
	for kind, stride := range t.strides {
		if stride > 0 {
			digit := entry / stride % t.radixes[kind]
			counts[kind] += digit
			counts[t.last[kind]] -= digit
		}
	}
}

// unfold shares out the sums of the entries, and adds the members of each cell.
func (t *table) unfold(ofEntry []float64, members [][]float64) {
	for _, s := range slices.Backward(t.stages) {
		earlier := make([]float64, len(s.before))
		for _, w := range s.ways {
			ofWay := 0.0
			for entry, logWeight := range s.before {
				if sum := ofEntry[w.entry+entry]; sum != 0 {
					part := sum * math.Exp(logWeight+w.logWeight-s.after[w.entry+entry])
					earlier[entry] += part
					ofWay += part
				}
			}
			for cell, count := range w.counts {
				members[s.population][cell] += ofWay * float64(count)
			}
		}
		ofEntry = earlier
	}
	for _, p := range t.certain {
		members[p[0]][0] = ofEntry[0] * float64(p[1])
	}
}
