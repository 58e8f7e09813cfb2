package patterns

import (
	"iter"
	"slices"

	"github.com/athanor/athanor/graph"
)

// Compositions p(x,y) ∧ q(y,z) ⇒ r(x,z) are counted for one p and one x at a time,
// in two passes. The first looks only at degrees, and rules out each q that cannot
// reach the least confidence. That is nearly every q that leads through a hub, and a
// few x show it, so most y are searched for only the few q that are left.
// The second walks the paths of those, and gives up on a q once it has too
// many misses. Its counts until then fail the threshold as surely as whole ones.

// composer is a miner's scratch space for compositions.
type composer struct {
	// spare is, by q, how many more misses rule it out. At 0 or below it is skipped.
	spare []int64
	// left lists every q that is not ruled out, or is nil while they are many.
	left []Relation
	// seconds lists the relations q met from the current x, and fans what is
	// known of each.
	seconds []Relation
	fans    []fan
	chain   []chained

	marks []mark // by z
	stamp uint32
}

// fan describes the runs q(y,·) of all y with p(x,y).
type fan struct {
	// paths is the sum of their lengths, and longest the greatest.
	paths, longest int32
	// last is the place in the chain, plus one, of the last run.
	last int32
	// linked counts the distinct ends that x has a link to.
	linked int32
}

// chained is a run, and the place plus one of the one before it in its fan.
type chained struct {
	run      graph.Run
	previous int32
}

// mark is what is known of an entity z.
type mark struct {
	// stamp is the composer's stamp if z was already reached.
	stamp uint32
	// link is the place of the first link from x to z. Left over from another x,
	// it lies outside the row of this one, so it never needs clearing.
	link int32
}

// searchCost is how many paths can be walked in the time of one binary search.
const searchCost = 8

// plenty is the spare misses of a q of which nothing is known.
const plenty = 1 << 62

func newComposer(ix *index) composer {
	c := composer{spare: slices.Repeat([]int64{plenty}, ix.relations), fans: make([]fan, ix.relations), marks: make([]mark, ix.entities)}
	for z := range c.marks {
		c.marks[z].link = -1
	}
	return c
}

// runsLeft yields the runs q(y,·) whose q is not ruled out.
func (m *miner) runsLeft(y graph.Node) iter.Seq[graph.Run] {
	return func(yield func(graph.Run) bool) {
		first, end := m.Span(y)
		count, searches := int(end-first), m.left != nil && searchCost*len(m.left) < int(end-first)
		if searches {
			count = len(m.left)
		}
		for i := range count {
			run, found := first+graph.Run(i), true
			if searches {
				run, found = m.Find(y, m.left[i])
			}
			if found && m.spare[m.Label(run)] > 0 && !yield(run) {
				return
			}
		}
	}
}

// boundCompositions uses that x has at least as many pairs as its longest run of
// q, at most as many as paths, and no more hits than its own longest run.
func (m *miner) boundCompositions(g group) {
	for at := g.from; at < g.to; at++ {
		for run := range m.runsLeft(m.tail(at)) {
			q := m.Label(run)
			f, length := &m.fans[q], int32(m.Size(run))
			if f.paths == 0 {
				m.seconds = append(m.seconds, q)
			}
			f.paths, f.longest = f.paths+length, max(f.longest, length)
		}
	}
	widest := g.widest
	for _, q := range m.seconds {
		f := m.fans[q]
		m.counts[mostHits].add(int(q), int64(min(f.paths, widest)))
		if f.longest > widest {
			m.counts[sureMisses].add(int(q), int64(f.longest-widest))
		}
		m.fans[q] = fan{}
	}
	m.seconds = m.seconds[:0]
}

// countCompositions adds the support and the hits of one x.
func (m *miner) countCompositions(g group) {
	var (
		hub             graph.Node // the y with the most paths
		hubPaths, paths int
	)
	for at := g.from; at < g.to; at++ {
		y, own := m.tail(at), 0
		for run := range m.runsLeft(y) {
			q := m.Label(run)
			f := &m.fans[q]
			if f.last == 0 {
				m.seconds = append(m.seconds, q)
			}
			m.chain = append(m.chain, chained{run, f.last})
			f.last = int32(len(m.chain))
			own += m.Size(run)
		}
		paths += own
		if own > hubPaths {
			hub, hubPaths = y, own
		}
	}
	if paths == 0 {
		return
	}
	w := walk{miner: m, head: g.head}
	links := m.linksOf(g.head)
	// A hub's paths are all distinct. Their number is known, and their hits are
	// quicker to find from the few tails of x.
	if hubPaths > searchCost*(len(links)+paths-hubPaths) {
		w.hubRuns[0], w.hubRuns[1] = m.Span(hub)
		paths -= hubPaths
		m.countHubHits(links, m.linksOf(hub))
	}
	w.marked = len(links) <= searchCost*paths
	if w.marked {
		start := m.Start(g.head)
		for i := len(links) - 1; i >= 0; i-- {
			m.marks[links[i].tail()].link = int32(start + i)
		}
	}
	for _, q := range m.seconds {
		ends := w.fan(q)
		m.counts[support].add(int(q), ends)
		m.spare[q] -= ends - int64(min(m.fans[q].linked, g.widest))
		m.fans[q] = fan{}
	}
	m.seconds, m.chain = m.seconds[:0], m.chain[:0]
}

func (m *miner) countHubHits(links, hubLinks []link) {
	for len(links) > 0 {
		z := links[0].tail()
		conclusions := leading(links, z)
		links, hubLinks = links[len(conclusions):], seek(hubLinks, z)
		for _, second := range leading(hubLinks, z) {
			if m.spare[second.relation()] > 0 {
				m.countHits(second.relation(), conclusions)
			}
		}
	}
}

func (m *miner) countHits(q Relation, conclusions []link) {
	m.fans[q].linked += int32(min(1, len(conclusions)))
	for _, conclusion := range conclusions {
		m.counts[hits].add(int(q)*m.relations+int(conclusion.relation()), 1)
	}
}

// walk is the plan for one x.
type walk struct {
	*miner
	head graph.Node
	// hubRuns is the range of runs that are counted without being walked.
	hubRuns [2]graph.Run
	// marked says that the marks hold the links of x.
	marked bool
}

// fan counts the hits of the distinct ends of q's runs, and returns their number.
func (w *walk) fan(q Relation) int64 {
	isHubs := func(run graph.Run) bool { return w.hubRuns[0] <= run && run < w.hubRuns[1] }
	var hubEdges []graph.Edge
	for at := w.fans[q].last; at != 0 && w.hubRuns[1] > 0; at = w.chain[at-1].previous {
		if run := w.chain[at-1].run; isHubs(run) {
			hubEdges = w.EdgesOf(run)
		}
	}
	w.stamp++
	if w.stamp == 0 {
		for z := range w.marks {
			w.marks[z].stamp = 0
		}
		w.stamp++
	}
	ends, stamp, marks := len(hubEdges), w.stamp, w.marks
	links, start := w.linksOf(w.head), w.Start(w.head)
	for at := w.fans[q].last; at != 0; at = w.chain[at-1].previous {
		run := w.chain[at-1].run
		if isHubs(run) {
			continue
		}
		for _, edge := range w.EdgesOf(run) {
			z := edge.Node()
			mark := &marks[z]
			if mark.stamp == stamp {
				continue
			}
			mark.stamp = stamp
			if hubEdges != nil {
				if _, counted := slices.BinarySearch(hubEdges, edge); counted {
					continue
				}
			}
			ends++
			if !w.marked {
				w.countHits(q, leading(seek(links, z), z))
			} else if first := int(mark.link) - start; uint(first) < uint(len(links)) {
				w.countHits(q, leading(links[first:], z))
			}
		}
	}
	return int64(ends)
}
