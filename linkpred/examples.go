package linkpred

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/athanor/athanor/graph"
)

// An example is a training question with its hidden answer and a sample of rivals,
// each weighted by how many candidates it stands for. Rivals are drawn by their
// chance under the weights so far. A blind sample would seldom hold the few that
// those weights wrongly favour, and so never correct them.

const (
	// likelyRivals are drawn by their chance from the candidates with a firing, and
	// otherRivals from the rest. plainRivals are drawn evenly from each. Twice as
	// many do no better, and half as many do worse.
	likelyRivals, otherRivals, plainRivals = 20, 10, 5
	// temper flattens the chances, since the weights will still change.
	temper = 0.8
)

// rival is a candidate of an example.
type rival struct {
	// first and end bound its terms.
	first, end int32
	// logCount is the logarithm of the number of candidates that it stands for.
	logCount float32
}

// example bounds the candidates of one question. The first is the answer.
type example struct{ first, end int }

// exampleSet holds the examples of one step.
type exampleSet struct {
	examples []example
	rivals   []rival
	terms    []term
}

// maxTerms bounds the examples that one core holds to 130 MB.
const maxTerms = 1 << 23

// drawing is a candidate that is about to become a rival.
type drawing struct {
	node  graph.Node
	count float64
	terms []term
}

// sampler makes examples. Each core has its own.
type sampler struct {
	*judge
	exampleSet
	drawn []drawing
	// places holds, by node, its place plus one among the drawn.
	places []int32
	// cumulative sums the odds of the entities' own scores, in their order.
	cumulative []float64
}

func newSampler(j *judge) *sampler { return &sampler{judge: j, places: make([]int32, j.Nodes())} }

func (s *sampler) reset() { s.examples, s.rivals, s.terms = s.examples[:0], s.rivals[:0], s.terms[:0] }

// addExamples adds one for each question, while there is room.
func (s *sampler) addExamples(ctx context.Context, questions []question, by *scorer, random *rand.Rand) {
	s.cumulative = s.cumulative[:0]
	total := 0.0
	for _, node := range s.entities {
		total += float64(roughExp(temper * (by.own[node] - by.bestOwn)))
		s.cumulative = append(s.cumulative, total)
	}
	for _, q := range questions {
		if len(s.terms) >= maxTerms || ctx.Err() != nil {
			break
		}
		s.drawn = s.drawn[:0]
		s.draw(q, q.hidden, 1)
		// An entity that has no other triple could not be a candidate.
		if len(s.drawn[0].terms) > 0 {
			s.consider(q, by)
			s.drawFired(q, random)
			s.drawOthers(q, random)
			s.keep()
		}
		for _, d := range s.drawn {
			s.places[d.node] = 0
		}
	}
}

func (s *sampler) draw(q question, node graph.Node, count float64) {
	if place := s.places[node]; place != 0 {
		s.drawn[place-1].count += count
		return
	}
	s.drawn = slices.Grow(s.drawn, 1)[:len(s.drawn)+1]
	d := &s.drawn[len(s.drawn)-1]
	*d = drawing{node, count, s.appendOwnTerms(d.terms[:0], q, node)}
	s.places[node] = int32(len(s.drawn))
}

// drawFired samples the candidates that have a firing. One random offset and even
// spacing vary less than a coin for each.
func (s *sampler) drawFired(q question, random *rand.Rand) {
	isRival := func(c scored) bool { return c.node != q.hidden && c.score > leftOut }
	best, rivals := leftOut, 0
	for _, c := range s.changed {
		if isRival(c) {
			rivals++
			if c.score > best {
				best = c.score
			}
		}
	}
	total := 0.0
	for _, c := range s.changed {
		if isRival(c) {
			total += float64(roughExp(temper * (c.score - best)))
		}
	}
	due, perOdds, even := random.Float64(), likelyRivals/total, float64(plainRivals)/float64(rivals)
	for _, c := range s.changed {
		if !isRival(c) {
			continue
		}
		chance := perOdds*float64(roughExp(temper*(c.score-best))) + even
		if chance > 1 {
			chance = 1
		}
		due += chance
		if due >= 1 {
			due--
			s.draw(q, c.node, 1/chance)
		}
	}
}

// drawOthers samples the candidates that have only their own score.
func (s *sampler) drawOthers(q question, random *rand.Rand) {
	total, offset := s.cumulative[len(s.cumulative)-1], random.Float64()
	for i := range otherRivals + plainRivals {
		at := random.IntN(len(s.entities))
		if i < otherRivals {
			at, _ = slices.BinarySearch(s.cumulative, total*(float64(i)+offset)/float64(otherRivals))
			at = min(at, len(s.entities)-1)
		}
		if node := s.entities[at]; s.slots[node] == 0 {
			odds := float64(roughExp(temper * (s.scorer.own[node] - s.scorer.bestOwn)))
			s.draw(q, node, 1/(float64(otherRivals)*odds/total+float64(plainRivals)/float64(len(s.entities))))
		}
	}
}

// keep turns the drawn candidates into an example.
func (s *sampler) keep() {
	for i := range s.firings {
		if place := s.places[s.firings[i].candidate]; place != 0 {
			s.drawn[place-1].terms = append(s.drawn[place-1].terms, s.firings[i].term)
		}
	}
	s.examples = append(s.examples, example{len(s.rivals), len(s.rivals) + len(s.drawn)})
	for _, d := range s.drawn {
		s.rivals = append(s.rivals, rival{int32(len(s.terms)), int32(len(s.terms) + len(d.terms)), float32(math.Log(d.count))})
		s.terms = append(s.terms, d.terms...)
		s.work += passes * len(d.terms)
	}
}
