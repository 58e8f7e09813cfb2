package linkpred

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/score"
)

// scored is a candidate with its score.
type scored struct {
	node  graph.Node
	score float32
}

// leftOut is the score of what is no candidate.
var leftOut = float32(math.Inf(-1))

func bestFirst(a, b scored) int {
	return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.node, b.node))
}

// scorer is all that the questions of one step need. A candidate's score is what
// it has whoever asks, plus its firings. With the first part sorted once, a
// question costs only its firings, however many entities there are.
type scorer struct {
	*ruleSet
	weights []vector
	// own holds, by node, the score without firings. It is -Inf for a node without edges.
	own     []float32
	bestOwn float32
	// order lists the entities by that score, best first.
	order []graph.Node
	// ownOdds sums the odds of all own scores against the best.
	ownOdds float64
}

func newScorer(ix *index, rules *ruleSet, weights []vector) *scorer {
	s := &scorer{ruleSet: rules, weights: weights, own: slices.Repeat([]float32{leftOut}, ix.Nodes()), bestOwn: leftOut}
	// This sums what appendOwnTerms lists, but a cohort at a time.
	for _, node := range ix.entities {
		s.own[node] = degreeValues(len(ix.Of(node))).dot(weights[degree])
	}
	for step, cohorts := range ix.cohorts {
		for _, c := range cohorts {
			gain := edgeValues(c.edges).dot(weights[candidateEdges.of(graph.Step(step))])
			if graph.Step(step) == rules.step.Reverse() {
				gain += answeredValues(c.edges).dot(weights[answered])
			}
			if gain == 0 {
				continue
			}
			for _, node := range c.entities {
				s.own[node] += gain
			}
		}
	}
	for _, own := range s.own {
		if own > s.bestOwn {
			s.bestOwn = own
		}
	}
	return s
}

// sort prepares a scorer for ranking, beyond what training needs.
func (s *scorer) sort(entities []graph.Node) {
	s.order = sortedByScore(entities, s.own)
	for _, node := range entities {
		s.ownOdds += odds(s.own[node], s.bestOwn)
	}
}

// sortedByScore is a radix sort, best first, that keeps the order of ties. Each
// step sorts all entities, and comparing would take five times as long.
func sortedByScore(nodes []graph.Node, scores []float32) []graph.Node {
	const digitBits = 11
	keys, spare := make([]uint64, len(nodes)), make([]uint64, len(nodes))
	for i, node := range nodes {
		key := math.Float32bits(scores[node] + 0) // adding 0 turns -0 into 0
		if key>>31 == 0 {
			key ^= math.MaxInt32
		}
		keys[i] = uint64(key)<<32 | uint64(node)
	}
	for shift := 32; shift < 64; shift += digitBits {
		var starts [1<<digitBits + 1]int
		for _, key := range keys {
			starts[key>>shift%(1<<digitBits)+1]++
		}
		for digit := range 1 << digitBits {
			starts[digit+1] += starts[digit]
		}
		for _, key := range keys {
			digit := key >> shift % (1 << digitBits)
			spare[starts[digit]] = key
			starts[digit]++
		}
		keys, spare = spare, keys
	}
	sorted := make([]graph.Node, len(nodes))
	for i, key := range keys {
		sorted[i] = graph.Node(key)
	}
	return sorted
}

// judge scores the candidates of one question at a time. Each core has its own.
type judge struct {
	*gatherer
	scorer *scorer
	// changed lists the entities whose score is not their own one. One that is
	// left out has the score -Inf.
	changed  []scored
	slots    []int32 // by node: its place in changed, plus one
	ownTerms []term
}

func newJudge(ix *index) *judge {
	return &judge{gatherer: newGatherer(ix), slots: make([]int32, ix.Nodes())}
}

// consider scores a question's candidates, and leaves out the answers that it can see.
func (j *judge) consider(q question, s *scorer) {
	for _, c := range j.changed {
		j.slots[c.node] = 0
	}
	j.scorer, j.changed = s, j.changed[:0]
	if q.hidden != nobody {
		for _, node := range []graph.Node{q.from, q.hidden} {
			j.ownTerms = j.appendOwnTerms(j.ownTerms[:0], q, node)
			*j.scoreOf(node) = weigh(j.ownTerms, s.weights)
			if len(j.ownTerms) == 0 {
				j.take(node)
			}
		}
	}
	firings := j.gather(q, s.ruleSet)
	for i := range firings {
		f := &firings[i]
		*j.scoreOf(f.candidate) += f.dot(s.weights[f.feature])
	}
	for _, edge := range j.Follow(q.from, q.step) {
		if edge.Node() != q.hidden {
			j.take(edge.Node())
		}
	}
}

// scoreOf returns a pointer that is valid until the next call.
func (j *judge) scoreOf(node graph.Node) *float32 {
	if j.slots[node] == 0 {
		j.changed = append(j.changed, scored{node, j.scorer.own[node]})
		j.slots[node] = int32(len(j.changed))
	}
	return &j.changed[j.slots[node]-1].score
}

// take leaves a candidate out, and returns the score that it had.
func (j *judge) take(node graph.Node) float32 {
	score := j.scoreOf(node)
	had := *score
	*score = leftOut
	return had
}

// totalOdds sums the odds of all candidates against the best one's score.
func (j *judge) totalOdds(best float32) float64 {
	s := j.scorer
	changed, unchanged := 0.0, s.ownOdds
	for _, c := range j.changed {
		changed += odds(c.score, best)
		unchanged -= odds(s.own[c.node], s.bestOwn)
	}
	// Far below the best own score, the rounding of that subtraction would show.
	const farBelow = 10
	if s.bestOwn-best < farBelow {
		return max(1, changed+max(0, unchanged)*odds(s.bestOwn, best))
	}
	for _, node := range s.order {
		if j.slots[node] == 0 {
			changed += odds(s.own[node], best)
		}
	}
	return changed
}

// standing places a score among those of the candidates. For leftOut, only Above is right.
func (j *judge) standing(of float32) score.Standing {
	own, order := j.scorer.own, j.scorer.order
	above := sort.Search(len(order), func(i int) bool { return own[order[i]] <= of })
	notBelow := sort.Search(len(order), func(i int) bool { return own[order[i]] < of })
	for _, c := range j.changed {
		above += int(indicator(c.score > of) - indicator(own[c.node] > of))
		notBelow += int(indicator(c.score >= of) - indicator(own[c.node] >= of))
	}
	return score.Standing{Above: above, Level: notBelow - above}
}

// best returns the candidates with the highest scores, best first.
func (j *judge) best(limit int) []scored {
	var chosen []scored
	floor := float32(-math.MaxFloat32)
	offer := func(c scored) {
		if c.score < floor {
			return
		}
		chosen = append(chosen, c)
		if len(chosen)/2 >= limit {
			slices.SortFunc(chosen, bestFirst)
			chosen, floor = chosen[:limit], chosen[limit-1].score
		}
	}
	for _, c := range j.changed {
		offer(c)
	}
	unchanged := 0
	for _, node := range j.scorer.order {
		if unchanged == limit || j.scorer.own[node] < floor {
			break
		}
		if j.slots[node] == 0 {
			offer(scored{node, j.scorer.own[node]})
			unchanged++
		}
	}
	slices.SortFunc(chosen, bestFirst)
	return chosen[:min(limit, len(chosen))]
}
