package lifted

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/athanor/athanor/facts"
)

// integral sums a census in which there are too many counts to search.
//
// The pairs' log-weight is a quadratic in the counts, and so a sum of squares y²/2 along its
// eigenvectors. Each exp(y²/2) is the mean of exp(zy) over a normal z (Hubbard 1959), and given
// those z all constants are independent. The work then depends on the number of eigenvectors, and
// hardly on the constants or their evidence.
//
// Strong attractions can make several modes, so their z go through a lattice. Each way gives the
// integrand a unit normal, whose sum over the integers is its integral to within 6e-9. The other
// eigenvectors make one mode, and are left to a saddle.
type integral struct {
	*census
	*budget
	// fields holds the log-weight that the pairs give each kind apart from the squares, and
	// logBase what they give all ways.
	fields  []float64
	logBase float64
	// axes holds, for each dimension of the lattice, what a constant of each kind adds to its y.
	axes   [][]float64
	saddle *saddle

	// corners lists the points that have been looked at, and heights the log of the integrand there.
	corners *facts.Table
	heights []float64
	highest int
	// Boxes whose weight is below floor are left out. into is nil in the first pass.
	floor float64
	into  *sums
	// shifted is the fields at the present point.
	shifted []float64
}

const (
	// tail is the distance at which a unit normal is below margin.
	tail = 7
	// maxWeakVariance bounds the variance of y, summed over the attractions that are left to the
	// saddle. Modes part at 1, and quadrature slows well before.
	maxWeakVariance = 0.1
	// maxMagnitude is the log-weight whose rounding reaches maxError.
	maxMagnitude = maxError / epsilon
)

// integrate returns nil if the pairs are no quadratic, or the result would cost too much or be
// too rough.
func (c *census) integrate(b *budget) *sums {
	isForbidding := func(row []float64) bool { return slices.Contains(row, impossible) }
	if len(c.needs) > 0 || c.hasNegativeKinds() || slices.ContainsFunc(c.pairs, isForbidding) {
		return nil
	}
	in := &integral{census: c, budget: b, shifted: make([]float64, len(c.kinds))}
	if !in.diagonalise() || in.leastPoints()*in.saddle.leastSteps() > b.left {
		return nil
	}
	whole, ok := in.wholeBox()
	if !ok {
		return nil
	}
	in.corners, in.floor = facts.NewTable(len(in.axes)), impossible
	in.explore(whole, in.bound(whole))
	in.settle(in.corners.Row(in.highest))
	in.saddle.chooseOrders()

	in.into = c.newSums()
	in.into.logScale = in.heights[in.highest]
	in.floor = in.into.logScale - margin
	if !in.isGivenUp() {
		in.explore(whole, in.bound(whole))
	}
	if in.isGivenUp() {
		return nil
	}
	in.into.magnitude = math.Abs(in.into.logScale)
	in.into.logBase, in.into.absolute = in.logBase, in.into.total
	in.into.logScale -= float64(len(in.axes)) * math.Log(2*math.Pi) / 2
	return in.into
}

func (in *integral) isGivenUp() bool { return in.isSpent() || in.saddle.failed }

// evenCounts deals the constants of each type evenly to the kinds that can be chosen. It also
// returns the projection that takes the differences of the counts from those.
func (c *census) evenCounts() (counts []float64, projection *mat.Dense) {
	kinds := len(c.kinds)
	isChosen, rivals, sizes := make([]bool, kinds), map[int]float64{}, map[int]float64{}
	for _, p := range c.populations {
		for _, own := range p.cells {
			if len(p.cells) > 1 && !isChosen[own.kind] {
				isChosen[own.kind] = true
				rivals[c.kinds[own.kind].of]++
			}
		}
	}
	counts, projection = make([]float64, kinds), mat.NewDense(kinds, kinds, nil)
	for _, p := range c.populations {
		if kind := p.cells[0].kind; isChosen[kind] {
			sizes[c.kinds[kind].of] += float64(p.size)
		} else {
			counts[kind] += float64(p.size)
		}
	}
	for i, own := range c.kinds {
		if !isChosen[i] {
			continue
		}
		counts[i] = sizes[own.of] / rivals[own.of]
		for j, other := range c.kinds {
			if isChosen[j] && other.of == own.of {
				projection.Set(i, j, -1/rivals[own.of])
			}
		}
		projection.Set(i, i, 1+projection.At(i, i))
	}
	return counts, projection
}

// diagonalise finds the fields, the axes and the saddle's directions.
func (in *integral) diagonalise() bool {
	kinds := len(in.kinds)
	in.spend(float64(kinds * kinds * kinds))
	even, projection := in.evenCounts()
	pairs := mat.NewDense(kinds, kinds, slices.Concat(in.pairs...))
	var slopes, fields mat.VecDense
	slopes.MulVec(pairs, mat.NewVecDense(kinds, even))
	fields.MulVec(projection, &slopes)
	in.logBase, in.fields = floats.Dot(slopes.RawVector().Data, even)/2, fields.RawVector().Data
	for kind := range in.fields {
		in.fields[kind] -= in.pairs[kind][kind] / 2 // no constant is paired with itself
	}

	var centred, vectors mat.Dense
	var eigen mat.EigenSym
	centred.Product(projection, pairs, projection)
	if !eigen.Factorize(mat.NewSymDense(kinds, centred.RawMatrix().Data), true) {
		return false
	}
	eigen.VectorsTo(&vectors)
	rounding := float64(kinds) * epsilon * mat.Norm(pairs, math.Inf(1))
	var directions []direction
	weak := 0.0
	// The eigenvalues ascend, so the weakest attractions come first.
	for i, value := range eigen.Values(nil) {
		d := direction{loads: mat.Col(nil, i, &vectors), repels: value < 0}
		floats.Scale(math.Sqrt(math.Abs(value)), d.loads)
		_, _, d.maxVariance = in.spreadOf(d.loads)
		switch {
		case math.Abs(value) <= rounding:
		case d.repels:
			directions = append(directions, d)
		case weak+d.maxVariance <= maxWeakVariance:
			directions, weak = append(directions, d), weak+d.maxVariance
		default:
			in.axes = append(in.axes, d.loads)
		}
	}
	in.saddle = newSaddle(in.census, in.budget, directions)
	return true
}

// spreadOf bounds the sum of the constants' loads, and its variance if they are independent.
func (c *census) spreadOf(loads []float64) (least, most, variance float64) {
	for _, p := range c.populations {
		low, high := math.Inf(1), math.Inf(-1)
		for _, own := range p.cells {
			low, high = min(low, loads[own.kind]), max(high, loads[own.kind])
		}
		size := float64(p.size)
		least, most, variance = least+size*low, most+size*high, variance+size*(high-low)*(high-low)/4
	}
	return least, most, variance
}

// leastPoints is the volume of the ball that one mode fills.
func (in *integral) leastPoints() float64 {
	half := float64(len(in.axes)) / 2
	return math.Pow(math.Pi*tail*tail, half) / math.Gamma(half+1)
}

// latticeBox holds the points from low up to, but without, high. Its widths are powers of two.
type latticeBox struct{ low, high []int32 }

// wholeBox holds every point that counts. It reports false if they lie too far out for their digits.
func (in *integral) wholeBox() (whole latticeBox, ok bool) {
	for _, loads := range in.axes {
		least, most, _ := in.spreadOf(loads)
		if max(least*least, most*most) > maxMagnitude {
			return whole, false
		}
		low := math.Floor(least - tail)
		width := math.Exp2(math.Ceil(math.Log2(most + tail - low)))
		whole.low, whole.high = append(whole.low, int32(low)), append(whole.high, int32(low+width))
	}
	return whole, true
}

// settle moves the saddle to a point, and returns the logarithm of the integrand's normal factor.
func (in *integral) settle(point []int32) (logNormal float64) {
	copy(in.shifted, in.fields)
	for axis, z := range point {
		floats.AddScaled(in.shifted, float64(z), in.axes[axis])
		logNormal -= float64(z) * float64(z) / 2
	}
	in.saddle.settle(in.shifted)
	return logNormal
}

func (in *integral) heightAt(point []int32) float64 {
	in.spend(1)
	row, isNew := in.corners.Add(point)
	if isNew {
		in.heights = append(in.heights, in.settle(point)+in.saddle.logLaplace)
		if in.heights[row] > in.heights[in.highest] {
			in.highest = row
		}
	}
	return in.heights[row]
}

// bound returns a height that no point of a box exceeds. The integrand's logarithm plus half the
// square of the distance from the centre is convex, so it is highest at a corner.
func (in *integral) bound(b latticeBox) float64 {
	bound, corner := impossible, slices.Clone(b.low)
	for choice := 0; choice < 1<<len(corner) && !in.isGivenUp(); choice++ {
		for axis := range corner {
			corner[axis] = [2]int32{b.low[axis], b.high[axis]}[choice>>axis&1]
		}
		bound = max(bound, in.heightAt(corner))
	}
	for axis, low := range b.low {
		radius := float64(b.high[axis]-low) / 2
		bound += radius * radius / 2
	}
	return bound
}

// leafWidth has as many points as corners, so that bounding a narrower box would gain nothing.
const leafWidth = 2

// explore finds the highest corner of a box, or in the second pass adds up its points.
func (in *integral) explore(b latticeBox, bound float64) {
	widths, floor := make([]int32, len(b.low)), in.heights[in.highest]+slack
	for axis, low := range b.low {
		widths[axis] = b.high[axis] - low
	}
	if in.into != nil {
		floor = in.floor - math.Log(facts.CountTuples(widths))
	}
	if bound <= floor || in.isGivenUp() {
		return
	}
	if !slices.ContainsFunc(widths, func(width int32) bool { return width > leafWidth }) {
		if in.into != nil {
			in.addPoints(b.low, widths)
		}
		return
	}
	widest := slices.Index(widths, slices.Max(widths))
	halves := [2]latticeBox{{b.low, slices.Clone(b.high)}, {slices.Clone(b.low), b.high}}
	halves[0].high[widest] -= widths[widest] / 2
	halves[1].low[widest] += widths[widest] / 2
	bounds, better := [2]float64{in.bound(halves[0]), in.bound(halves[1])}, 0
	if bounds[1] > bounds[0] {
		better = 1
	}
	in.explore(halves[better], bounds[better])
	in.explore(halves[1-better], bounds[1-better])
}

func (in *integral) addPoints(low, widths []int32) {
	point := slices.Clone(low)
	for offsets := range facts.Tuples(widths) {
		for axis, offset := range offsets {
			point[axis] = low[axis] + offset
		}
		if height := in.settle(point) + in.saddle.logLaplace; height > in.floor {
			in.saddle.addTo(in.into, math.Exp(height-in.into.logScale))
		}
	}
}
