package elimination

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
)

// These work on whole rows of logarithms, which is where wide graphs spend their time.

func mergeByMax(into, cells []float64) {
	for row, x := range cells[:len(into)] {
		into[row] = max(into[row], x)
	}
}

// log(1+exp(-gap)) is read from Taylor series at close points, several times faster
// than it is computed, to within 2e-12. Beyond the last point it is below rounding.
const (
	softplusRange = 37
	softplusSteps = 128 // for each unit
)

var softplusTable = sync.OnceValue(func() *[softplusRange*softplusSteps + 1][4]float64 {
	var table [softplusRange*softplusSteps + 1][4]float64
	for i := range table {
		e := math.Exp(-float64(i) / softplusSteps)
		p := e / (1 + e)
		table[i] = [4]float64{math.Log1p(e), -p, p * (1 - p) / 2, -p * (1 - p) * (1 - 2*p) / 6}
	}
	return &table
})

func mergeBySum(into, cells []float64) {
	table := softplusTable()
	for row, x := range cells[:len(into)] {
		sum, gap := max(into[row], x), math.Abs(into[row]-x)
		if gap < softplusRange {
			point := int(gap*softplusSteps + 0.5)
			terms, d := &table[point], gap-float64(point)/softplusSteps
			sum += terms[0] + d*(terms[1]+d*(terms[2]+d*terms[3]))
		}
		into[row] = sum
	}
}

// mergeByPower adds some power of the weights, and takes the root of the sum.
func mergeByPower(power float64) func(into, cells []float64) {
	switch power {
	case 1:
		return mergeBySum
	case math.Inf(1):
		return mergeByMax
	}
	return func(into, cells []float64) {
		floats.Scale(power, into)
		floats.Scale(power, cells)
		mergeBySum(into, cells)
		floats.Scale(1/power, into)
	}
}

// negligible is a probability whose products would be subnormal, and many times slower.
const negligible, logNegligible = 1e-150, -345

// The exponential is a power of two times a short series. That is several times faster than
// math.Exp, and within 1e-13 of it.
const (
	expStepBits = 6
	expSteps    = 1 << expStepBits // for each doubling
)

var stepPowers = func() (powers [expSteps]uint64) {
	for step := range powers {
		powers[step] = math.Float64bits(math.Exp2(float64(step) / expSteps))
	}
	return powers
}()

// Exponentiate replaces logarithms that are at most 0 by their weights. Those that are
// negligible or not a number become 0.
func Exponentiate(logs []float64) {
	const fractionBits = 52
	for i, x := range logs {
		if !(x > logNegligible) {
			logs[i] = 0
			continue
		}
		steps := int64(x*(expSteps/math.Ln2) - 0.5)
		d := x - float64(steps)*(math.Ln2/expSteps)
		power := math.Float64frombits(stepPowers[steps&(expSteps-1)] + uint64(steps>>expStepBits)<<fractionBits)
		logs[i] = power * (1 + d + d*d*(1.0/2+d*(1.0/6+d*(1.0/24))))
	}
}

// split turns the logarithms of a block, one value after another, into probabilities
// that add up to each row's belief.
func split(table, peaks, scales, belief []float64) {
	copy(peaks, table)
	for cells := range slices.Chunk(table[len(peaks):], len(peaks)) {
		mergeByMax(peaks, cells)
	}
	for cells := range slices.Chunk(table, len(peaks)) {
		floats.Sub(cells, peaks)
	}
	Exponentiate(table)
	shareOut(table, scales, belief)
}

// shareOut is split for weights. It leaves in scales what it multiplied each row by.
func shareOut(table, scales, belief []float64) {
	copy(scales, table)
	for cells := range slices.Chunk(table[len(scales):], len(scales)) {
		floats.Add(scales, cells)
	}
	for row, total := range scales {
		scales[row] = 0
		if belief[row] > negligible {
			scales[row] = belief[row] / total
		}
	}
	for cells := range slices.Chunk(table, len(scales)) {
		floats.Mul(cells, scales)
	}
}

// splitInTwo is split with half the exponentials. It uses odds as scratch space.
func splitInTwo(first, second, odds, belief []float64) {
	for row, x := range first {
		odds[row] = -math.Abs(x - second[row])
	}
	Exponentiate(odds)
	for row, x := range first {
		if belief[row] <= negligible {
			first[row], second[row] = 0, 0
			continue
		}
		likelier := belief[row] / (1 + odds[row])
		if x < second[row] {
			first[row], second[row] = likelier*odds[row], likelier
		} else {
			first[row], second[row] = likelier, likelier*odds[row]
		}
	}
}
