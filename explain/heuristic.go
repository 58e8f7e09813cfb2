package explain

import "math"

// entropyUnit makes each term of an entropy a whole number, so that the sum does
// not depend on the order of the values and equal paths tie exactly.
const entropyUnit = 1 << 33

func entropyTerm(f float64) int64 { return int64(math.Round(-f * math.Log10(f) * entropyUnit)) }

// priority says how much the heuristic likes a path with these values.
func (s *search) priority(length int, values []value) int64 {
	switch s.Heuristic {
	case ShortestFirst:
		return -int64(length)
	case LongestFirst:
		return int64(length)
	case CorrectedEntropy:
		return s.correctedEntropy(values)
	default:
		return s.entropy(values)
	}
}

func (u universe) entropy(values []value) (sum int64) {
	var (
		size int
		term int64
	)
	for _, v := range values {
		if v.roots.size() != size {
			size = v.roots.size()
			term = entropyTerm(float64(size) / float64(u.Positives+u.Negatives))
		}
		sum += term
	}
	return sum
}

func (u universe) correctedEntropy(values []value) (sum int64) {
	reached := make([]int32, u.Positives+u.Negatives)
	for _, v := range values {
		for root := range u.members(v.roots) {
			reached[root]++
		}
	}
	for _, v := range values {
		share := 0.0
		for root := range u.members(v.roots) {
			share += 1 / float64(reached[root])
		}
		sum += entropyTerm(share / float64(v.roots.size()))
	}
	return sum
}
