package linkpred

import (
	"cmp"
	"math"
	"slices"

	"github.com/athanor/athanor/graph"
)

// A model names the strongest rules with constants, for people to read, and for
// graphs that have too few cases to count them again.

const (
	// namedRules bounds them for each step.
	namedRules = 50
	// A named rule has at least leastNamedHits, and holds for leastNamedShare of
	// the entities with an answer. Weaker ones matter only in their thousands.
	leastNamedHits, leastNamedShare = 5, 0.25
)

// strongestConstants returns the rules that raise an answer's chance most surely
// above its base rate, among those that the questions meet.
func (g *gatherer) strongestConstants(questions []question, weights []vector, names *graph.Listing) []constantRule {
	type finding struct {
		body
		answer   graph.Node
		evidence float64
	}
	var findings []finding
	step, seen := questions[0].step, map[graph.Run]bool{}
	for _, q := range questions {
		for _, b := range g.ownBodies(q) {
			if g.Size(b.peers) < leastNamedHits || seen[b.peers] {
				continue
			}
			seen[b.peers] = true
			count := g.countPeers(b.peers, step)
			for _, c := range g.conclusions[count.first:count.end] {
				share := float64(c.peers) / float64(count.answering)
				// With the same constant twice, it is a case of a path rule.
				if c.peers < leastNamedHits || share < leastNamedShare || c.answer == b.constant {
					continue
				}
				base := float64(len(g.Follow(c.answer, step.Reverse()))) / float64(len(g.starts[step]))
				if share > base && constantWeight(weights, entityRules, b.step, float32(share)) > 0 {
					cases := float64(count.answering) * float64(stride(g.Size(b.peers), sampledPeers))
					findings = append(findings, finding{b, c.answer, cases * divergence(share, base)})
				}
			}
		}
	}
	// Chance alone gives evidence e to about one in exp(e) of all possible rules.
	byChance := math.Log(float64(1+len(seen)) * float64(len(g.starts[step.Reverse()])))
	findings = slices.DeleteFunc(findings, func(f finding) bool { return f.evidence <= byChance })
	slices.SortStableFunc(findings, func(a, b finding) int { return cmp.Compare(b.evidence, a.evidence) })
	rules := make([]constantRule, min(namedRules, len(findings)))
	for i := range rules {
		f := findings[i]
		rules[i] = constantRule{f.step, names.Name(f.constant), names.Name(f.answer), g.countConstantRule(f.peers, step, f.answer)}
	}
	return rules
}

// divergence is Kullback and Leibler's, of a coin with chance p from one with chance q < p.
func divergence(p, q float64) float64 {
	if p == 1 {
		return -math.Log(q)
	}
	return p*math.Log(p/q) + (1-p)*math.Log((1-p)/(1-q))
}

func (ix *index) countConstantRule(peers graph.Run, step graph.Step, answer graph.Node) Counts {
	counts := Counts{Support: int64(ix.Size(peers))}
	for _, peer := range ix.EdgesOf(peers) {
		answers := ix.Follow(peer.Node(), step)
		if answers != nil {
			counts.Judged++
		}
		if leadsTo(answers, answer) {
			counts.Hits++
		}
	}
	return counts
}

// recalled holds the named rules for which a graph has fewer cases than training had.
type recalled struct {
	// byBody holds entity rules by the peers that satisfy their body.
	byBody map[graph.Run][]tally
	// byEntity holds candidate rules by the entity that asks.
	byEntity map[graph.Node][]body
}

func (m *Model) recall(ix *index, step graph.Step, names *graph.Listing) recalled {
	r := recalled{map[graph.Run][]tally{}, map[graph.Node][]body{}}
	for _, head := range []graph.Step{step, step.Reverse()} {
		for _, rule := range m.steps[head].constants {
			constant, hasConstant := names.Find(rule.constant)
			answer, hasAnswer := names.Find(rule.answer)
			if !hasConstant || !hasAnswer {
				continue
			}
			peers, ok := ix.Find(constant, rule.body.Reverse())
			if !ok || ix.countConstantRule(peers, head, answer).Judged >= rule.counts.Judged {
				continue
			}
			if head == step {
				confidence := float32(rule.counts.Hits) / (float32(rule.counts.Judged) + doubt)
				r.byBody[peers] = append(r.byBody[peers], tally{answer, confidence, confidence, constant})
			} else {
				confidence := float32(rule.counts.Hits) / (float32(rule.counts.Support) + doubt)
				r.byEntity[answer] = append(r.byEntity[answer], body{rule.body, constant, peers, confidence})
			}
		}
	}
	return r
}
