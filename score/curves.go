package score

import "math"

// Point is a point of a curve.
type Point struct{ X, Y float64 }

// PrecisionRecall returns precision (Y) against recall (X), or nil if no atom
// is true.
//
// Precision is not linear in recall. As in Davis and Goadrich (2006), a group
// of ties gives one point per true atom, each with an equal share of the
// group's false atoms. The curve is level up to its first true atom.
func (r Ranking) PrecisionRecall() []Point {
	var curve []Point
	add := func(hits, falseAlarms float64) {
		point := Point{hits / float64(r.Positives), hits / (hits + falseAlarms)}
		if curve == nil {
			curve = append(curve, Point{0, point.Y})
		}
		if last := len(curve) - 1; last > 0 && curve[last-1].X == point.X {
			curve = curve[:last] // a vertical drop needs only its ends
		}
		curve = append(curve, point)
	}
	var hits, falseAlarms float64
	for _, t := range r.ties {
		positives, negatives := float64(t.positives), float64(t.negatives)
		for step := 1.0; step <= positives; step++ {
			add(hits+step, falseAlarms+negatives*step/positives)
		}
		hits += positives
		falseAlarms += negatives
		if positives == 0 && hits > 0 {
			add(hits, falseAlarms)
		}
	}
	return curve
}

func (r Ranking) areaUnderPrecisionRecall() float64 {
	curve := r.PrecisionRecall()
	if curve == nil {
		return math.NaN()
	}
	area := 0.0
	for i, point := range curve[1:] {
		area += (point.X - curve[i].X) * (point.Y + curve[i].Y) / 2
	}
	return min(area, 1) // rounding can pass it
}

// Calibration cuts the range of probabilities into equal bins, and returns for
// each that holds atoms their mean probability (X) and the share that is true (Y).
func (r Ranking) Calibration(bins int) []Point {
	sums := make([]struct{ atoms, p, positives float64 }, bins)
	for _, t := range r.ties {
		bin, atoms := &sums[min(int(t.p*float64(bins)), bins-1)], float64(t.positives+t.negatives)
		bin.atoms += atoms
		bin.p += atoms * t.p
		bin.positives += float64(t.positives)
	}
	var curve []Point
	for _, bin := range sums {
		if bin.atoms > 0 {
			curve = append(curve, Point{bin.p / bin.atoms, bin.positives / bin.atoms})
		}
	}
	return curve
}
