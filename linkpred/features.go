package linkpred

import (
	"math"
	"math/bits"

	"github.com/athanor/athanor/graph"
)

// feature numbers what a candidate is judged by. A feature has three values,
// each with a weight. The general ones come first, then three for each step,
// then one for each path rule.
type feature int32

// The general features.
const (
	itself   feature = iota // the candidate is the question's own entity
	linked                  // some triple already joins the two
	degree                  // the number of the candidate's edges
	answered                // how often it already answers this question for other entities
	// The sum and the maximum over all rules of a kind.
	pathSum
	pathMax
	entitySum
	entityMax
	candidateSum
	candidateMax
	generalFeatures
)

// stepKind is a feature that every step p has. The question is r(X, ?).
type stepKind int32

const (
	entityRules    stepKind = iota // all rules r(X, c) <= p(X, d), for constants c and d
	candidateRules                 // all rules r(c, Y) <= p(Y, d)
	candidateEdges                 // the candidate's own edges p(Y, _)
	stepKinds
)

func (k stepKind) of(step graph.Step) feature {
	return generalFeatures + feature(step)*feature(stepKinds) + feature(k)
}

// split undoes stepKind.of.
func (f feature) split() (stepKind, graph.Step) {
	return stepKind(f-generalFeatures) % stepKinds, graph.Step(stepKind(f-generalFeatures) / stepKinds)
}

// firstPath returns the feature of the first path rule, in a graph with so many steps.
func firstPath(steps int) feature { return stepKind(0).of(graph.Step(steps)) }

// vector holds the values of a feature, or their weights.
type vector struct{ a, b, c float32 }

func (v vector) dot(w vector) float32 { return v.a*w.a + v.b*w.b + v.c*w.c }

func (v vector) plus(scale float32, w vector) vector {
	return vector{v.a + scale*w.a, v.b + scale*w.b, v.c + scale*w.c}
}

// term is a feature with its values, or with its weights.
type term struct {
	feature feature
	vector
}

// The values below are all damped, by a logarithm or a root: the tenth grounding
// of a rule says far less than the first. Their factors bring them to a like
// size, which sets how quickly each weight is learned.

func pathValues(a arrival) vector { return vector{1, roughLog(a.walks), 2 * root(a.mass)} }

// constantValues describes the confidences of the rules of one body step.
func constantValues(t tally) vector { return vector{0.3 * roughLog(1+20*t.sum), t.max, root(t.max)} }

// massOf and confidenceOf undo pathValues and constantValues.
func massOf(v vector) float32       { return v.c * v.c / 4 }
func confidenceOf(v vector) float32 { return v.b }

// overallTerms describes the sum and the maximum over all rules of a kind.
func overallTerms(sum feature, t tally) [2]term {
	return [2]term{{sum, overallValues(0.1 * t.sum)}, {sum + 1, overallValues(t.max)}}
}

// overallValues tells small strengths apart, middling ones, and large ones.
func overallValues(x float32) vector {
	return vector{0.3 * roughLog(1+1e5*x), 0.5 * roughLog(1+1e3*x), 2 * root(x)}
}

func edgeValues(edges int) vector {
	return vector{0.5, 0.2 * roughLog(float32(edges)), 0.3 * indicator(edges == 1)}
}

func answeredValues(edges int) vector {
	return vector{2, roughLog(float32(edges)), indicator(edges > 1)}
}

func degreeValues(edges int) vector {
	return vector{0.5 * roughLog(float32(edges+1)), indicator(edges == 1), indicator(edges == 2)}
}

// presence is the value of a feature that only holds or not. It is large, since
// such a feature may have to outweigh all rules.
var presence = vector{a: 6}

func indicator(holds bool) float32 {
	if holds {
		return 1
	}
	return 0
}

func root(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// roughLog is the natural logarithm at powers of two, and linear between them.
// That damps as well as the true one, at a tenth of the cost.
func roughLog(x float32) float32 {
	const one, perDoubling = 127 << 23, 1 << 23
	return float32(int32(math.Float32bits(x))-one) * (math.Ln2 / perDoubling)
}

// roughExp undoes roughLog, for x up to 0.
func roughExp(x float32) float32 {
	const one, perDoubling, least = 127 << 23, 1 << 23, -80
	if x < least {
		return 0
	}
	return math.Float32frombits(uint32(int32(x*(perDoubling/math.Ln2)) + one))
}

// sizeClass returns the least k with size <= 2^k.
func sizeClass(size int) int { return bits.Len(uint(size - 1)) }

// appendOwnTerms appends the features that a candidate has whoever asks. It
// appends none for a candidate whose only edges are hidden.
func (ix *index) appendOwnTerms(terms []term, q question, candidate graph.Node) []term {
	total := 0
	first, end := ix.Span(candidate)
	for run := first; run < end; run++ {
		edges, step := ix.degree(q, candidate, run), ix.Label(run)
		if edges == 0 {
			continue
		}
		total += edges
		terms = append(terms, term{candidateEdges.of(step), edgeValues(edges)})
		if step == q.step.Reverse() {
			terms = append(terms, term{answered, answeredValues(edges)})
		}
	}
	if total == 0 {
		return terms
	}
	return append(terms, term{degree, degreeValues(total)})
}
