package lifted

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/elimination"
)

// variants lets a search count kinds together that differ only in whether their quantifiers
// have witnesses. No other constant sees that difference, so given the counts of the merged
// kinds each constant picks its variant on its own. An EXIST then adds no count to search.
type variants struct {
	whole, merged *census
	// mergedOf holds the merged kind of each kind of the whole.
	mergedOf []int
	// losses holds what a kind weighs less than the first of its variants with one partner of each
	// merged kind, and rates those of each need.
	losses, rates [][]float64
	// sizes deals the constants of each type to its merged kinds, in any way.
	sizes []float64
	// cells lists those of the merged populations, one after another.
	cells []mergedCell
	sums  *sums

	// The rest is scratch.
	logFactors, odds, means []float64
	pairs                   [][]float64
}

type mergedCell struct {
	population int
	// variants lists the population's own cells, and shares their probabilities.
	variants []int
	shares   []float64
}

// mergeVariants returns nil if there are none, or some partner does tell them apart.
func (c *census) mergeVariants() *variants {
	v := &variants{whole: c, merged: &census{logFactorials: c.logFactorials, origin: c.origin}}
	var firsts []int
	for kind, own := range c.kinds {
		if !own.isVariant {
			v.mergedOf, firsts = append(v.mergedOf, len(firsts)), append(firsts, kind)
			v.merged.kinds = append(v.merged.kinds, own)
		} else {
			v.mergedOf = append(v.mergedOf, v.mergedOf[own.first])
		}
	}
	if len(firsts) == len(c.kinds) {
		return nil
	}
	atFirsts := func(byKind []float64) (picked []float64) {
		for _, kind := range firsts {
			picked = append(picked, byKind[kind])
		}
		return picked
	}
	for _, kind := range firsts {
		v.merged.pairs = append(v.merged.pairs, atFirsts(c.pairs[kind]))
	}
	for kind, row := range c.pairs {
		own := atFirsts(row)
		v.losses = append(v.losses, floats.SubTo(own, v.merged.pairs[v.mergedOf[kind]], own))
	}
	for _, n := range c.needs {
		v.rates = append(v.rates, atFirsts(n.rates))
	}
	if !v.areUnseen() {
		return nil
	}
	v.mergePopulations()
	kinds := len(c.kinds)
	v.sums, v.pairs = c.newSums(), square(kinds)
	v.logFactors = make([]float64, kinds)
	v.means = make([]float64, kinds)
	v.odds = make([]float64, len(c.needs))
	return v
}

// areUnseen reports whether the losses and the rates give back those of the whole.
func (v *variants) areUnseen() bool {
	// A pair's log-weight is a sum of some tens of logarithms.
	const rounding = 64 * epsilon
	isSame := func(a, b float64) bool { return math.Abs(a-b) <= rounding*(1+math.Abs(a)) && !math.IsInf(a, 0) }
	for i, a := range v.mergedOf {
		for j, b := range v.mergedOf {
			if !isSame(v.whole.pairs[i][j], v.merged.pairs[a][b]-v.losses[i][b]-v.losses[j][a]) {
				return false
			}
		}
		for n, own := range v.whole.needs {
			if !isSame(own.rates[i], v.rates[n][a]) {
				return false
			}
		}
	}
	return true
}

func (v *variants) mergePopulations() {
	v.sizes = make([]float64, len(v.merged.kinds))
	for i, p := range v.whole.populations {
		merged, first := population{size: p.size}, len(v.cells)
		for j, own := range p.cells {
			kind := v.mergedOf[own.kind]
			if merged.find(kind) < 0 {
				merged.cells, v.cells = append(merged.cells, cell{kind: kind}), append(v.cells, mergedCell{population: i})
			}
			into := &v.cells[first+merged.find(kind)]
			into.variants, into.shares = append(into.variants, j), append(into.shares, 0)
		}
		v.sizes[merged.cells[0].kind] += float64(p.size)
		v.merged.populations = append(v.merged.populations, merged)
	}
}

// search is the whole census's. No population is folded, since its weights depend on the counts.
func (v *variants) search(b *budget) *sums {
	all := make([]int, len(v.merged.populations))
	for i := range all {
		all[i] = i
	}
	merged := v.merged.newSums()
	s := newSearch(v.merged, b, v.merged.fold(b, nil), all, merged)
	s.variants = v
	if !s.run() {
		return nil
	}
	v.whole.origin = v.merged.origin
	merged.members, merged.pairs, merged.odds, merged.oddsByPartner = v.sums.members, v.sums.pairs, v.sums.odds, v.sums.oddsByPartner
	return merged
}

// sumOverOthers bounds from above the sum of some amounts, one for each constant but one of a
// merged kind, if the counts lie between two others. Only differences within a type are uncertain.
func (v *variants) sumOverOthers(amounts []float64, sign float64, own int, low, high []float64) float64 {
	sum := -sign * amounts[own]
	for kind, amount := range amounts {
		least := amount
		for other, own := range v.merged.kinds {
			if own.of == v.merged.kinds[kind].of {
				least = min(least, amounts[other])
			}
		}
		count := high[kind]
		if sign < 0 {
			count = low[kind]
		}
		sum += sign * ((amount-least)*count + least*v.sizes[kind])
	}
	return sum
}

// weigh gives each cell the most that it can weigh between two counts of the merged kinds.
func (v *variants) weigh(cells []searchedCell, low, high []float64) {
	for kind, own := range v.mergedOf {
		v.logFactors[kind] = v.sumOverOthers(v.losses[kind], -1, own, low, high)
	}
	for n, own := range v.whole.needs {
		met := max(0, -math.Expm1(-v.sumOverOthers(v.rates[n], 1, v.mergedOf[own.kind], low, high)))
		v.odds[n] = 0
		if met > 0 {
			v.odds[n] = (1 - met) / met
		}
		v.logFactors[own.kind] += math.Log(met)
	}
	for i, c := range v.cells {
		for j, variant := range c.variants {
			own := v.whole.populations[c.population].cells[variant]
			c.shares[j] = own.logWeight + v.logFactors[own.kind]
		}
		// A cell that is impossible must still weigh nothing when it is empty.
		cells[i].logWeight = max(elimination.Normalise(c.shares), -maxMagnitude)
	}
}

// add adds a way whose cells have been weighed.
func (v *variants) add(weight float64, members []int) {
	clear(v.means)
	for _, row := range v.pairs {
		clear(row)
	}
	for i, c := range v.cells {
		own := v.whole.populations[c.population].cells
		for j, variant := range c.variants {
			mean := float64(members[i]) * c.shares[j]
			v.sums.members[c.population][variant] += weight * mean
			v.means[own[variant].kind] += mean
			for k, other := range c.variants {
				v.pairs[own[variant].kind][own[other].kind] -= mean * c.shares[k] // each with itself
			}
		}
	}
	for kind, row := range v.pairs {
		floats.AddScaled(row, v.means[kind], v.means)
		floats.AddScaled(v.sums.pairs[kind], weight, row)
	}
	for n, own := range v.whole.needs {
		v.sums.odds[n] += weight * v.odds[n]
		floats.AddScaled(v.sums.oddsByPartner[n], weight*v.odds[n], v.pairs[own.kind])
	}
}
