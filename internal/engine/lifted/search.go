package lifted

import (
	"cmp"
	"math"
	"slices"
)

// search sums over the counts of some populations' cells, at each entry of a table.
//
// With n constants and k cells there are about n^(k-1) ways, but nearly all their weight is
// within a few times the root of n of a mode. So the ways are cut into boxes, and a box is
// left out if a bound proves it negligible. A first pass finds the heaviest way.
type search struct {
	*census
	*budget
	*sums
	table *table
	// variants, if not nil, weighs the cells, and keeps the sums.
	variants *variants
	// spans holds the range of each searched population's cells.
	cells []searchedCell
	spans []span
	// logPairs is pairs less what every pair of the same types has, and 0 where it is
	// impossible. curvature is what remains of it when one constant of a type replaces another.
	logPairs, curvature [][]float64
	exclusive           [][2]int
	// atOrigin holds the slopes there, and heaviest the counts of the heaviest way so far.
	atOrigin, heaviest []float64

	// The present entry, with its counts of the kinds and its log-weight.
	entry     int
	base      []int
	logWeight float64
	ofEntry   []float64
	// Boxes whose weight is below floor are left out.
	floor     float64
	isSumming bool

	point                               []int
	order                               []int
	counts, moves, reach, slopes, gains []float64
	oddsNow                             []float64
}

type searchedCell struct {
	cell
	members *float64
}

type span struct{ from, to, size int }

// box holds the least and the most members of each cell.
type box struct{ low, high []int }

func newSearch(c *census, b *budget, t *table, populations []int, into *sums) *search {
	kinds := len(c.kinds)
	s := &search{census: c, budget: b, sums: into, table: t, base: make([]int, kinds), ofEntry: make([]float64, len(t.logWeights))}
	for _, i := range populations {
		p := c.populations[i]
		s.spans = append(s.spans, span{len(s.cells), len(s.cells) + len(p.cells), p.size})
		for j, own := range p.cells {
			s.cells = append(s.cells, searchedCell{own, &into.members[i][j]})
		}
	}
	s.point = make([]int, len(s.cells))
	s.gains = make([]float64, len(s.cells))
	s.oddsNow = make([]float64, len(c.needs))
	s.counts = make([]float64, kinds)
	s.moves = make([]float64, kinds)
	s.reach = make([]float64, kinds)
	s.slopes = make([]float64, kinds)
	s.centrePairs()
	s.moveOrigin()
	return s
}

// centrePairs takes out of the weights of pairs what does not depend on their kinds.
func (s *search) centrePairs() {
	first, sizes := map[int]int{}, make([]float64, len(s.kinds))
	for kind, t := range slices.Backward(s.kinds) {
		first[t.of] = kind
	}
	for _, p := range s.populations {
		sizes[first[s.kinds[p.cells[0].kind].of]] += float64(p.size)
	}
	finite := func(i, j int) float64 {
		if s.census.pairs[i][j] == impossible {
			return 0
		}
		return s.census.pairs[i][j]
	}
	s.logPairs, s.curvature = square(len(s.kinds)), square(len(s.kinds))
	for i := range s.kinds {
		for j := range s.kinds {
			a, b := first[s.kinds[i].of], first[s.kinds[j].of]
			s.logPairs[i][j] = finite(i, j) - finite(a, b)
			s.curvature[i][j] = math.Abs(finite(i, j) - finite(i, b) - finite(a, j) + finite(a, b))
			s.logBase += finite(i, j) * orderedPairs(sizes, i, j) / 2
			if i <= j && s.census.pairs[i][j] == impossible {
				s.exclusive = append(s.exclusive, [2]int{i, j})
			}
		}
	}
}

// moveOrigin takes the weights of pairs relative to the origin. It returns what that takes out.
func (s *search) moveOrigin() (logWeight float64) {
	s.atOrigin = make([]float64, len(s.kinds))
	for i, row := range s.logPairs {
		s.atOrigin[i] = -row[i] / 2
		for j := range s.origin {
			s.atOrigin[i] += row[j] * s.origin[j]
			logWeight += row[j] * orderedPairs(s.origin, i, j) / 2
		}
	}
	s.logBase += logWeight
	return logWeight
}

func orderedPairs(counts []float64, i, j int) float64 {
	if i == j {
		return counts[i] * (counts[i] - 1)
	}
	return counts[i] * counts[j]
}

const (
	// fewWays are all visited, so that even tiny probabilities are right.
	fewWays = 1 << 16
	// margin is how far below the heaviest way, as a log-weight, a whole box must be to be
	// left out. The boxes are fewer than the ways that count, so the error is below 1e-9.
	margin = 24
	// smallBox is the most ways that are visited rather than bounded.
	smallBox = 32
	// slack is the log-weight by which the first pass may miss the heaviest way.
	slack = 2
)

// run reports false if no way is possible or the budget is spent.
func (s *search) run() bool {
	s.floor = impossible
	s.eachEntry()
	if s.floor == impossible || s.isSpent() {
		return false
	}
	if s.origin == nil {
		s.origin = s.heaviest
		s.floor -= s.moveOrigin()
	}
	heaviest, ways := s.floor-slack, float64(len(s.ofEntry))
	for _, own := range s.spans {
		ways *= (&population{own.size, make([]cell, own.to-own.from)}).ways()
	}
	s.logScale, s.floor, s.isSumming = heaviest, heaviest-margin, true
	if s.hasNegativeKinds() {
		s.floor -= math.Log(maxCancellation)
	}
	if ways <= fewWays {
		s.floor = impossible
	}
	s.eachEntry()
	s.magnitude = math.Abs(heaviest) + s.logFactorials[len(s.logFactorials)-1]
	for _, own := range s.spans {
		s.logScale += s.logFactorials[own.size]
	}
	return !s.isSpent()
}

func (s *search) eachEntry() {
	for entry, logWeight := range s.table.logWeights {
		if logWeight == impossible {
			continue
		}
		s.entry, s.logWeight = entry, logWeight
		s.table.countsAt(s.base, entry)
		all := box{make([]int, len(s.cells)), make([]int, len(s.cells))}
		for _, own := range s.spans {
			for i := own.from; i < own.to; i++ {
				all.high[i] = own.size
			}
		}
		s.explore(all, s.bound(all))
	}
}

// ways bounds the number of ways in a box. The widest cell of a population follows from the others.
func (s *search) ways(b box) float64 {
	ways := 1.0
	for _, own := range s.spans {
		widest := 1.0
		for i := own.from; i < own.to; i++ {
			width := float64(b.high[i] - b.low[i] + 1)
			ways *= min(width, widest)
			widest = max(width, widest)
		}
	}
	return ways
}

// explore visits the ways of a box, none of which is heavier than bound.
func (s *search) explore(b box, bound float64) {
	ways := s.ways(b)
	if s.isSumming {
		bound += math.Log(ways)
	}
	if bound <= s.floor || s.isSpent() {
		return
	}
	if ways <= smallBox {
		s.eachWay(b, 0, 0, 0)
		return
	}
	widest := 0
	for i := range s.cells {
		if b.high[i]-b.low[i] > b.high[widest]-b.low[widest] {
			widest = i
		}
	}
	middle := (b.low[widest] + b.high[widest]) / 2
	halves := [2]box{{slices.Clone(b.low), slices.Clone(b.high)}, b}
	halves[0].high[widest], halves[1].low[widest] = middle, middle+1
	var bounds [2]float64
	for i, half := range halves {
		s.tighten(half)
		bounds[i] = s.bound(half)
	}
	better := 0
	if bounds[1] > bounds[0] {
		better = 1
	}
	s.explore(halves[better], bounds[better])
	s.explore(halves[1-better], bounds[1-better])
}

func sumOf(counts []int) int {
	sum := 0
	for _, count := range counts {
		sum += count
	}
	return sum
}

// tighten leaves each cell the counts that the others can complete.
func (s *search) tighten(b box) {
	for _, own := range s.spans {
		spare := own.size - sumOf(b.low[own.from:own.to])
		excess := sumOf(b.high[own.from:own.to]) - own.size
		for i := own.from; i < own.to; i++ {
			b.low[i], b.high[i] = max(b.low[i], b.high[i]-excess), min(b.high[i], b.low[i]+spare)
		}
	}
}

// countKinds adds up the kinds of the entry and of some counts of the cells.
func (s *search) countKinds(members []int) {
	for kind, count := range s.base {
		s.counts[kind] = float64(count)
	}
	for i, own := range s.cells {
		s.counts[own.kind] += float64(members[i])
	}
}

func (s *search) hasExcludedPair() bool {
	return slices.ContainsFunc(s.exclusive, func(pair [2]int) bool { return orderedPairs(s.counts, pair[0], pair[1]) > 0 })
}

// rate returns that of a need under the present counts.
func (s *search) rate(n need) float64 {
	rate := 0.0
	for kind, each := range n.rates {
		others := s.counts[kind]
		if kind == n.kind {
			others = max(0, others-1)
		}
		rate += others * each
	}
	return rate
}

// logWeightAtPoint leaves out the needs. It sets the counts, and the slopes along them.
func (s *search) logWeightAtPoint() float64 {
	s.spend(2 + float64(len(s.kinds)*len(s.kinds))/16)
	s.countKinds(s.point)
	logWeight := s.logWeight
	for i, own := range s.cells {
		logWeight += float64(s.point[i])*own.logWeight - s.logFactorials[s.point[i]]
	}
	copy(s.moves, s.counts)
	for i, count := range s.origin {
		s.moves[i] -= count
	}
	for i, row := range s.logPairs {
		change := 0.0
		for j, logPair := range row {
			change += logPair * s.moves[j]
		}
		logWeight += s.moves[i] * (s.atOrigin[i] + change/2)
		s.slopes[i] = s.atOrigin[i] + change
	}
	return logWeight
}

// bound returns a log-weight that no way in a box exceeds. Minus the logarithm of a factorial
// lies below its tangent at the box's centre, and the pairs within their curvature of theirs.
func (s *search) bound(b box) float64 {
	s.spend(float64(4 + 2*len(s.cells)))
	s.countKinds(b.low)
	if s.hasExcludedPair() {
		return impossible
	}
	if s.variants != nil {
		copy(s.reach, s.counts)
		s.countKinds(b.high)
		s.weighVariants(s.reach)
	}
	s.centre(b)
	bound := s.logWeightAtPoint()
	clear(s.reach)
	for i, own := range s.cells {
		s.reach[own.kind] += float64(max(s.point[i]-b.low[i], b.high[i]-s.point[i]))
	}
	for i, row := range s.curvature {
		for j, curvature := range row {
			bound += curvature * s.reach[i] * s.reach[j] / 2
		}
	}
	for _, n := range s.needs {
		atCentre := s.counts[n.kind]
		s.countKinds(b.high)
		// A need that cannot be met is left to the ways themselves.
		logMet := max(-maxRate, math.Log(-math.Expm1(-s.rate(n))))
		bound += atCentre * logMet
		s.slopes[n.kind] += logMet
		s.countKinds(s.point)
	}
	return bound + s.bestGain(b)
}

// weighVariants weighs the cells for counts from some up to the present ones.
func (s *search) weighVariants(low []float64) {
	s.spend(float64(2*len(s.cells) + len(s.variants.mergedOf)))
	s.variants.weigh(s.cells, low, s.counts)
}

// centre moves the point to a way in the middle of a box.
func (s *search) centre(b box) {
	for _, own := range s.spans {
		low := sumOf(b.low[own.from:own.to])
		spare, room := own.size-low, sumOf(b.high[own.from:own.to])-low
		for i := own.from; i < own.to; i++ {
			width := b.high[i] - b.low[i]
			share := spare * width / max(1, room)
			s.point[i] = b.low[i] + share
			spare, room = spare-share, room-width
		}
	}
}

// bestGain returns the most that the tangent at the point gains within a box: each population
// fills its steepest cells first.
func (s *search) bestGain(b box) float64 {
	gain := 0.0
	for _, own := range s.spans {
		s.order = s.order[:0]
		for i := own.from; i < own.to; i++ {
			s.gains[i] = s.cells[i].logWeight + s.slopes[s.cells[i].kind] - math.Log(float64(s.point[i])+0.5)
			s.order = append(s.order, i)
		}
		slices.SortFunc(s.order, func(i, j int) int { return cmp.Compare(s.gains[j], s.gains[i]) })
		spare := own.size - sumOf(b.low[own.from:own.to])
		for _, i := range s.order {
			share := min(spare, b.high[i]-b.low[i])
			spare -= share
			gain += s.gains[i] * float64(b.low[i]+share-s.point[i])
		}
	}
	return gain
}

// eachWay chooses the counts from cell i on. It is in the given span, which has some members already.
func (s *search) eachWay(b box, at, i, members int) {
	if at == len(s.spans) {
		s.visit()
		return
	}
	own := s.spans[at]
	left := own.size - members
	if i+1 == own.to {
		s.point[i] = left
		s.eachWay(b, at+1, i+1, 0)
		return
	}
	least := max(b.low[i], left-sumOf(b.high[i+1:own.to]))
	most := min(b.high[i], left-sumOf(b.low[i+1:own.to]))
	for count := least; count <= most; count++ {
		s.point[i] = count
		s.eachWay(b, at, i+1, members+count)
	}
}

// visit takes in the way at the point.
func (s *search) visit() {
	if s.variants != nil {
		s.countKinds(s.point)
		s.weighVariants(s.counts)
	}
	logWeight := s.logWeightAtPoint()
	if s.hasExcludedPair() {
		return
	}
	for i, n := range s.needs {
		s.oddsNow[i] = 0
		if s.counts[n.kind] > 0 {
			met := -math.Expm1(-s.rate(n))
			logWeight += s.counts[n.kind] * math.Log(met)
			s.oddsNow[i] = (1 - met) / met
		}
	}
	switch {
	case !s.isSumming && logWeight+slack > s.floor:
		s.floor, s.heaviest = logWeight+slack, append(s.heaviest[:0], s.counts...)
	case s.isSumming && logWeight > s.floor-math.Log(smallBox):
		s.add(math.Exp(logWeight - s.logScale))
	}
}

func (s *search) add(weight float64) {
	s.absolute += weight
	for kind, t := range s.kinds {
		if t.isNegative && int(s.counts[kind])%2 == 1 {
			weight = -weight
		}
	}
	s.total += weight
	if s.variants != nil {
		s.variants.add(weight, s.point)
		return
	}
	s.ofEntry[s.entry] += weight
	for i, own := range s.cells {
		*own.members += weight * float64(s.point[i])
	}
	for i, row := range s.sums.pairs {
		for j := range row {
			row[j] += weight * orderedPairs(s.counts, i, j)
		}
	}
	for i, n := range s.needs {
		s.odds[i] += weight * s.oddsNow[i]
		for j := range s.kinds {
			s.oddsByPartner[i][j] += weight * s.oddsNow[i] * orderedPairs(s.counts, n.kind, j)
		}
	}
}
