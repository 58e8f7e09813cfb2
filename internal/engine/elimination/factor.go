package elimination

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// factor is a table in which the last variable changes fastest. It holds logarithms, or else
// weights. Those add up several times faster, but only within their range.
type factor struct {
	scope      []int32
	table      []float64
	hasWeights bool
	// span is how far the least positive weight's logarithm lies below 0, after normalise.
	span float64
}

// factors cuts tables that lie one after another.
func (g *Graph) factors(tables []float64) []factor {
	factors := make([]factor, g.Factors())
	for f := range factors {
		cells := int(g.Cells(g.Scope(f)))
		factors[f] = factor{scope: g.Scope(f), table: tables[:cells]}
		tables = tables[cells:]
	}
	return factors
}

func (f *factor) at(sizes, assignment []int32) float64 {
	cell := 0
	for _, v := range f.scope {
		cell = cell*int(sizes[v]) + int(assignment[v])
	}
	return f.table[cell]
}

// normalise makes the greatest weight 1, and returns the logarithm of what it took off.
func (f *factor) normalise() float64 {
	none := math.Inf(-1)
	if f.hasWeights {
		none = 0
	}
	least, peak := math.Inf(1), none
	for _, x := range f.table {
		if x > peak {
			peak = x
		}
		if x < least && x > none {
			least = x
		}
	}
	switch {
	case peak == none:
		f.span = 0
		return 0
	case f.hasWeights:
		floats.Scale(1/peak, f.table)
		f.span = math.Log(peak / least)
		return math.Log(peak)
	}
	floats.AddConst(-peak, f.table)
	f.span = peak - least
	return peak
}

// useWeights converts a normalised table to weights, or back.
func (f *factor) useWeights(wanted bool) {
	switch {
	case f.hasWeights == wanted:
	case wanted:
		Exponentiate(f.table)
	default:
		for cell, weight := range f.table {
			f.table[cell] = math.Log(weight)
		}
	}
	f.hasWeights = wanted
}

// agree gives normalised factors weights if no product of them can be negligible, and
// otherwise logarithms.
func agree(factors []*factor) {
	span := 0.0
	for _, f := range factors {
		span += f.span
	}
	for _, f := range factors {
		f.useWeights(span < -logNegligible)
	}
}
