package linkpred

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/graph"
)

// Mining takes sampled triples r(A, B) and lists the other paths from A to B, by a
// search from both ends that always extends the cheaper one. No entity repeats
// on such a path. Work is bounded, so a hub's edges are only sampled.

const (
	// scannedEdges bounds the edges that one level of a search looks at, and
	// keptWalks those that it goes on from.
	scannedEdges, keptWalks = 30_000, 4000
	// meetingsPerLevel bounds the paths of one length between two entities.
	meetingsPerLevel = 8000
	// miningWork is what paths of two steps may cost for each sample. Longer ones get less.
	miningWork = 4000
	// maxMinedPaths bounds a miner to 100 MB. The frequent paths are found long before.
	maxMinedPaths = 1 << 20
	// leastMerit drops the paths that met a few samples through hubs, by chance.
	leastMerit = 0.3
	// lengthPenalty is the power of its length that divides a path's merit.
	lengthPenalty = 3
)

// halfWalk is a walk from one end of a triple.
type halfWalk struct {
	node graph.Node
	step graph.Step
	// parent is the walk without its last step, and sibling the previous walk of
	// this level that ends at the same node. Both are -1 if there is none.
	parent, sibling int32
	// outward is the chance that a random walk along these steps takes these
	// edges, and inward the same from the other end.
	outward, inward float32
	// hash stands for the steps, in their places on the path from A to B.
	hash uint64
}

// side holds the walks from one end, shortest first.
type side struct {
	walks []halfWalk
	// level is the place of the first of the longest walks, and depth their length.
	level, depth int
	// edges counts the edges that leave the longest walks.
	edges int
}

// minedPath is what the samples say of one path.
type minedPath struct {
	steps  [MaxLength]graph.Step
	length int
	// triples counts the samples that the path explains. The last was lastSample.
	triples, lastSample int
	// By direction, mass is the chance of reaching that sample's other end, and
	// merit sums the root of the share of right answers over all samples.
	mass, merit [2]float32
}

// miner finds the paths of one relation at a time. Each core has its own.
type miner struct {
	*index
	sides [2]side
	// lastAt holds, by node, the place plus one of the last walk that ends there,
	// for the side that is being met.
	lastAt []int32

	places map[uint64]int32
	paths  []minedPath
	met    []int32 // the paths of the current sample
	sample int
	work   int
	// samples and spent count, by length, the triples that were tried and the work.
	samples, spent [MaxLength + 1]int
}

func newMiner(ix *index) *miner {
	return &miner{index: ix, lastAt: make([]int32, ix.Nodes()), places: map[uint64]int32{}}
}

// hashBase makes a path's hash a polynomial of its steps. Two paths with one
// hash would only pool their merit.
const hashBase = 0x9E3779B97F4A7C15

var hashPowers = func() (powers [MaxLength + 1]uint64) {
	powers[0] = 1
	for i := range MaxLength {
		powers[i+1] = powers[i] * hashBase
	}
	return powers
}()

// mine returns the best paths for the tails of a relation, and those for its
// heads. The questions are forward ones, in random order.
func (m *miner) mine(ctx context.Context, questions []question, p plan) (rules [2][]pathRule) {
	clear(m.places)
	m.paths, m.sample = m.paths[:0], 0
	m.samples, m.spent = [MaxLength + 1]int{}, [MaxLength + 1]int{}
	length := p.length
	for _, q := range questions {
		if ctx.Err() != nil {
			break
		}
		// Each length has its own budget, so that long paths never starve the short.
		for length > 1 && m.spent[length] > miningWork*len(questions)/(length-1) {
			length--
		}
		m.sample++
		if q.from != q.hidden {
			m.connect(q, length, p.leastMass)
		}
	}
	for direction := range rules {
		rules[direction] = m.best(direction, p.rules)
	}
	return rules
}

// connect credits the paths between the two entities of a question.
func (m *miner) connect(q question, length int, leastMass float32) {
	for i, end := range []graph.Node{q.from, q.hidden} {
		start := halfWalk{node: end, parent: -1, outward: 1, inward: 1}
		m.sides[i] = side{walks: append(m.sides[i].walks[:0], start), edges: len(m.Of(end))}
	}
	m.met = m.met[:0]
	for reached := 1; reached <= length; reached++ {
		cheaper := 0
		if m.sides[1].edges < m.sides[0].edges {
			cheaper = 1
		}
		before := m.work
		m.extend(q, cheaper, reached < length)
		m.spent[reached] += m.work - before
		m.samples[reached]++
	}
	answers := [2]int{len(m.Follow(q.from, q.step)), len(m.Follow(q.hidden, q.step.Reverse()))}
	for _, place := range m.met {
		path := &m.paths[place]
		for direction, mass := range path.mass {
			if mass >= leastMass || path.length == 1 {
				path.merit[direction] += root(min(1, mass*float32(answers[direction])))
			}
		}
	}
}

// extend takes one side a step further, and joins it with the other's longest walks.
func (m *miner) extend(q question, which int, keep bool) {
	own, other := &m.sides[which], &m.sides[1-which]
	for i := other.level; i < len(other.walks); i++ {
		w := &other.walks[i]
		w.sibling = m.lastAt[w.node] - 1
		m.lastAt[w.node] = int32(i + 1)
	}
	first, end := own.level, len(own.walks)
	scanQuota, keepQuota := m.quota(own, scannedEdges), 0
	if keep {
		keepQuota = m.quota(own, keptWalks)
	}
	own.level, own.edges = end, 0
	own.depth++
	goal, meetings := other.walks[0].node, 0
	for parent := first; parent < end; parent++ {
		w := own.walks[parent]
		firstRun, endRun := m.Span(w.node)
		for run := firstRun; run < endRun; run++ {
			step, edges := m.Label(run), m.EdgesOf(run)
			scanned := min(len(edges), scanQuota)
			m.work += 1 + scanned
			// A run that is too long is read from another place for each sample.
			at := 0
			if len(edges) > min(scanQuota, max(1, keepQuota)) {
				at = int(uint64(m.sample+parent) * hashBase >> 33 % uint64(len(edges)))
			}
			for i := range scanned {
				at++
				if at == len(edges) {
					at = 0
				}
				node := edges[at].Node()
				kept := i < keepQuota && node != goal && len(own.walks)-end < keptWalks
				meets := m.lastAt[node] != 0 && meetings < meetingsPerLevel
				if !kept && !meets || node == q.hiddenEnd(w.node, step) || own.visits(int32(parent), node) {
					continue
				}
				next := halfWalk{
					node: node, step: step, parent: int32(parent),
					outward: w.outward / float32(len(edges)), inward: w.inward / float32(m.Size(m.backOf(run)[at])),
					hash: w.hash*hashBase + uint64(step+1),
				}
				if which == 1 {
					next.hash = w.hash + uint64(step.Reverse()+1)*hashPowers[own.depth-1]
				}
				if meets {
					meetings += m.meet(which, next)
				}
				if kept {
					own.walks = append(own.walks, next)
					own.edges += len(m.Of(node))
				}
			}
		}
	}
	m.work += meetingCost * (meetings + len(own.walks) - end)
	for _, w := range other.walks[other.level:] {
		m.lastAt[w.node] = 0
	}
}

// meetingCost is how many edges can be scanned in the time that it takes to record a walk.
const meetingCost = 8

// quota returns how many edges of each run a side can take within a budget, to a
// factor of two. Short runs say the most, and so stay whole.
func (m *miner) quota(s *side, budget int) int {
	if s.edges <= budget {
		return budget
	}
	var runs, edges [33]int // by the bits of a run's size less one
	longer := 0
	for _, w := range s.walks[s.level:] {
		first, end := m.Span(w.node)
		for run := first; run < end; run++ {
			class := sizeClass(m.Size(run))
			runs[class]++
			edges[class] += m.Size(run)
		}
		longer += int(end - first)
	}
	whole := 0
	for class := range runs {
		if whole+edges[class]+(longer-runs[class])<<class > budget {
			return max(1, (budget-whole)/longer)
		}
		whole += edges[class]
		longer -= runs[class]
	}
	return budget
}

// visits reports whether a walk passes a node.
func (s *side) visits(walk int32, node graph.Node) bool {
	for ; walk >= 0; walk = s.walks[walk].parent {
		if s.walks[walk].node == node {
			return true
		}
	}
	return false
}

// meet records the paths that a new walk forms with those of the other side, and counts them.
func (m *miner) meet(which int, w halfWalk) (meetings int) {
	own, other := &m.sides[which], &m.sides[1-which]
	for at := m.lastAt[w.node] - 1; at >= 0; at = other.walks[at].sibling {
		meetings++
		crosses := false
		for earlier := other.walks[at].parent; earlier >= 0 && !crosses; earlier = other.walks[earlier].parent {
			crosses = own.visits(w.parent, other.walks[earlier].node)
		}
		switch {
		case crosses:
		case which == 0:
			m.record(&w, &other.walks[at])
		default:
			m.record(&other.walks[at], &w)
		}
	}
	return meetings
}

func (m *miner) record(front, rear *halfWalk) {
	hash := front.hash*hashPowers[m.sides[1].depth] + rear.hash
	place, known := m.places[hash]
	if !known && len(m.paths) == maxMinedPaths {
		return
	}
	if !known {
		place = int32(len(m.paths))
		m.places[hash] = place
		m.paths = append(m.paths, m.spell(front, rear))
	}
	path := &m.paths[place]
	if path.lastSample != m.sample {
		path.lastSample, path.mass = m.sample, [2]float32{}
		path.triples++
		m.met = append(m.met, place)
	}
	path.mass[0] += front.outward * rear.inward
	path.mass[1] += rear.outward * front.inward
}

func (m *miner) spell(front, rear *halfWalk) minedPath {
	middle := m.sides[0].depth
	path := minedPath{length: middle + m.sides[1].depth}
	for i := middle - 1; i >= 0; i-- {
		path.steps[i] = front.step
		front = &m.sides[0].walks[front.parent]
	}
	for i := middle; i < path.length; i++ {
		path.steps[i] = rear.step.Reverse()
		rear = &m.sides[1].walks[rear.parent]
	}
	return path
}

// best returns the paths with the most merit. A path gets none for the sample
// that found it, and long ones get less, since there are more of them to be lucky.
func (m *miner) best(direction, limit int) []pathRule {
	type choice struct {
		path  *minedPath
		merit float64
	}
	var choices []choice
	for i := range m.paths {
		if path := &m.paths[i]; path.triples > 1 && path.merit[direction] > leastMerit {
			merit := float64(path.merit[direction]) * (1 - 1/float64(path.triples)) / float64(m.samples[path.length])
			choices = append(choices, choice{path, merit / math.Pow(float64(path.length), lengthPenalty)})
		}
	}
	slices.SortStableFunc(choices, func(a, b choice) int { return cmp.Compare(b.merit, a.merit) })
	rules := make([]pathRule, min(limit, len(choices)))
	for i := range rules {
		path := choices[i].path
		rules[i].body = slices.Clone(path.steps[:path.length])
		if direction == 1 {
			rules[i].body = rules[i].body.Reverse()
		}
		rules[i].coverage = float32(path.triples) / float32(m.samples[path.length]+1)
	}
	return rules
}
