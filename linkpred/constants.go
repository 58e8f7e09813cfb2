package linkpred

import (
	"cmp"
	"slices"

	"github.com/athanor/athanor/graph"
)

// A rule with constants is r(X, c) <= p(X, d). A graph has millions, so they are
// counted when a question needs them, in the graph at hand, and the rules of one
// r and p share their weights. Such a rule answers two questions:
//
//   - r(A, ?), if p(A, d) holds. It is then an entity rule, and speaks for c.
//   - r(?, c). It is then a candidate rule, and speaks for every Y with p(Y, d).

// These bound the work on one question, whatever the hubs.
const (
	// sampledPeers bounds the peers that estimate an entity rule's confidence.
	sampledPeers = 200
	// maxOwnBodies bounds the bodies of the entity rules.
	maxOwnBodies = 150
	// sampledAnswers bounds the known answers that estimate a candidate rule's
	// confidence, and fits a byte. maxAnswerEdges bounds their edges.
	sampledAnswers, maxAnswerEdges = 250, 15_000
	// widestBody bounds the candidates that one rule speaks for, and maxSpokenFor
	// those of all rules.
	widestBody, maxSpokenFor = 4000, 60_000
	// widestRun bounds the edges of one entity and step that serve as bodies or as
	// conclusions. Where there are more, any one of them says little.
	widestRun = 100
	// leastConfidence drops the rules that would cost the most and say the least.
	leastConfidence = 0.02
)

// doubt is added to the cases of a rule, so that one of one is no certainty.
const doubt float32 = 3

// conclusion counts the peers that have one answer.
type conclusion struct {
	answer graph.Node
	peers  int32
}

// peerCount says how the peers of one run answer a question.
type peerCount struct {
	// answering counts the sampled peers that have any answer.
	answering int32
	// first and end bound the conclusions.
	first, end int32
}

// body is the d and the peers of a candidate rule.
type body struct {
	step       graph.Step
	constant   graph.Node
	peers      graph.Run
	confidence float32
}

// constantCounter is a gatherer's space for counting rules with constants.
type constantCounter struct {
	// counted remembers the peers' answers for one step, since questions share bodies.
	counted     map[graph.Run]peerCount
	countedStep graph.Step
	conclusions []conclusion

	votes  []int32 // by node
	shared []uint8 // by run
	bodies []body
	sizes  []int
}

// maxConclusions bounds a gatherer's memory of counts to 32 MB.
const maxConclusions = 1 << 22

func newConstantCounter(ix *index) constantCounter {
	return constantCounter{counted: map[graph.Run]peerCount{}, votes: make([]int32, ix.Nodes()), shared: make([]uint8, ix.Count())}
}

func stride(size, limit int) int { return max(1, (size+limit-1)/limit) }

// answersOf returns a peer's answers, or none if it has too many.
func (g *gatherer) answersOf(peer graph.Node, step graph.Step) []graph.Edge {
	if answers := g.Follow(peer, step); len(answers) <= widestRun {
		return answers
	}
	return nil
}

// forget empties the memory of counts, and gives it to a step.
func (c *constantCounter) forget(step graph.Step) {
	clear(c.counted)
	c.countedStep, c.conclusions = step, c.conclusions[:0]
}

// countPeers counts where a step leads from the entities of a run.
func (g *gatherer) countPeers(peers graph.Run, step graph.Step) peerCount {
	if step != g.countedStep || len(g.conclusions)+len(g.counted) > maxConclusions {
		g.forget(step)
	}
	if count, ok := g.counted[peers]; ok {
		return count
	}
	count := peerCount{first: int32(len(g.conclusions))}
	edges := g.EdgesOf(peers)
	for i, skip := 0, stride(len(edges), sampledPeers); i < len(edges); i += skip {
		answers := g.answersOf(edges[i].Node(), step)
		g.work += 1 + len(answers)
		count.answering += int32(min(1, len(answers)))
		for _, edge := range answers {
			if g.votes[edge.Node()] == 0 {
				g.conclusions = append(g.conclusions, conclusion{answer: edge.Node()})
			}
			g.votes[edge.Node()]++
		}
	}
	// A question takes at most two peers out of the count, so this keeps all that it can use.
	least := leastConfidence * (float32(count.answering-2) + doubt)
	kept := g.conclusions[:count.first]
	for _, c := range g.conclusions[count.first:] {
		c.peers, g.votes[c.answer] = g.votes[c.answer], 0
		if float32(c.peers+1) > least {
			kept = append(kept, c)
		}
	}
	g.conclusions, count.end = kept, int32(len(kept))
	g.counted[peers] = count
	return count
}

// isSampled reports whether countPeers looks at an entity.
func (g *gatherer) isSampled(peers graph.Run, entity graph.Node) bool {
	at, found := graph.Search(g.EdgesOf(peers), entity)
	return found && at%stride(g.Size(peers), sampledPeers) == 0
}

// applyEntityRules lets the peers of the question's entity vote. Its own answers
// are taken out of the counts, and with them the hidden one.
func (g *gatherer) applyEntityRules(q question, rules *ruleSet) {
	answers := len(g.answersOf(q.from, q.step)) > 0
	// If r(B, A) is hidden with r(A, B), then B may be left without an answer.
	silenced := false
	if q.hidden != nobody && q.hidden != q.from {
		run, ok := g.Find(q.hidden, q.step)
		silenced = ok && g.degree(q, q.hidden, run) == 0
	}
	bodies := g.ownBodies(q)
	for i, b := range bodies {
		count := g.countPeers(b.peers, q.step)
		voters, ownVote := count.answering, nobody
		if answers && g.isSampled(b.peers, q.from) {
			voters, ownVote = voters-1, q.hidden
		}
		if silenced && g.isSampled(b.peers, q.hidden) {
			voters--
		}
		cases := float32(voters) + doubt
		g.work += int(count.end - count.first)
		for _, c := range g.conclusions[count.first:count.end] {
			if c.answer == ownVote {
				c.peers--
			}
			if confidence := float32(c.peers) / cases; confidence >= leastConfidence && c.answer != q.from {
				g.ofStep.add(tally{c.answer, confidence, confidence, b.constant})
			}
		}
		for _, rule := range rules.recalled.byBody[b.peers] {
			g.ofStep.add(rule)
		}
		if i+1 == len(bodies) || bodies[i+1].step != b.step {
			g.closeStep(entityRules.of(b.step))
		}
	}
}

// ownBodies lists the bodies p(X, d) that the question's entity satisfies, by step.
// Of a hub's, it keeps those of the steps with the fewest edges.
func (g *gatherer) ownBodies(q question) []body {
	first, end := g.Span(q.from)
	g.sizes = g.sizes[:0]
	for run := first; run < end; run++ {
		g.sizes = append(g.sizes, g.degree(q, q.from, run))
	}
	slices.Sort(g.sizes)
	widest, total := 0, 0
	for _, size := range g.sizes {
		total += size
		if total > maxOwnBodies || size > widestRun {
			break
		}
		widest = size
	}
	g.work += len(g.sizes)
	g.bodies = g.bodies[:0]
	for run := first; run < end && len(g.bodies) < maxOwnBodies; run++ {
		if g.degree(q, q.from, run) > widest {
			continue
		}
		step := g.Label(run)
		for i, edge := range g.EdgesOf(run) {
			if edge.Node() != q.hiddenEnd(q.from, step) && edge.Node() != q.from {
				g.bodies = append(g.bodies, body{step: step, constant: edge.Node(), peers: g.backOf(run)[i]})
			}
		}
	}
	return g.bodies
}

// applyCandidateRules speaks for the peers of the answers that are known.
func (g *gatherer) applyCandidateRules(q question, rules *ruleSet) {
	bodies := append(g.sharedBodies(q), rules.recalled.byEntity[q.from]...)
	slices.SortFunc(bodies, func(a, b body) int { return cmp.Or(cmp.Compare(a.step, b.step), cmp.Compare(a.peers, b.peers)) })
	for i, b := range bodies {
		g.work += g.Size(b.peers)
		for _, edge := range g.EdgesOf(b.peers) {
			if edge.Node() != q.from {
				g.ofStep.add(tally{edge.Node(), b.confidence, b.confidence, b.constant})
			}
		}
		if i+1 == len(bodies) || bodies[i+1].step != b.step {
			g.closeStep(candidateRules.of(b.step))
		}
	}
}

// sharedBodies finds the bodies p(Y, d) that enough of the known answers satisfy.
func (g *gatherer) sharedBodies(q question) []body {
	known := g.Follow(q.from, q.step)
	gap, hides := graph.Search(known, q.hidden)
	visible := len(known)
	if hides {
		visible--
	}
	skip := stride(visible, sampledAnswers)
	g.bodies = g.bodies[:0]
	room := maxAnswerEdges
	for i := 0; i < visible; i += skip {
		answer := known[i].Node()
		if hides && i >= gap {
			answer = known[i+1].Node()
		}
		// A hub would use up the room for all others.
		if answer == q.from || len(g.Of(answer)) > room/2 {
			continue
		}
		room -= len(g.Of(answer))
		first, end := g.Span(answer)
		for run := first; run < end; run++ {
			if g.Size(run) > widestRun {
				continue
			}
			g.work += g.Size(run)
			edges := g.EdgesOf(run)
			for j, peers := range g.backOf(run) {
				if g.shared[peers] == 0 {
					g.bodies = append(g.bodies, body{step: g.Label(run), constant: edges[j].Node(), peers: peers})
				}
				g.shared[peers]++
			}
		}
	}
	kept := g.bodies[:0]
	for _, b := range g.bodies {
		sampled := int(g.shared[b.peers])
		g.shared[b.peers] = 0
		if b.constant == q.from {
			continue
		}
		// The first answer that was sampled with a body stands only for itself.
		hits, size := (sampled-1)*skip+1, g.degree(q, b.constant, b.peers)
		b.confidence = min(1, float32(hits)/(float32(size)+doubt))
		if b.confidence >= leastConfidence && sampled < size && size <= widestBody && (skip == 1 || sampled > 1) {
			kept = append(kept, b)
		}
	}
	return g.mostConfident(q, kept)
}

// mostConfident keeps the best bodies that together speak for at most maxSpokenFor candidates.
func (g *gatherer) mostConfident(q question, bodies []body) []body {
	total := 0
	for _, b := range bodies {
		total += g.degree(q, b.constant, b.peers)
	}
	if total > maxSpokenFor {
		slices.SortFunc(bodies, func(a, b body) int {
			return cmp.Or(cmp.Compare(b.confidence, a.confidence), cmp.Compare(a.peers, b.peers))
		})
	}
	for total > maxSpokenFor {
		last := bodies[len(bodies)-1]
		bodies, total = bodies[:len(bodies)-1], total-g.degree(q, last.constant, last.peers)
	}
	return bodies
}
