package linkpred

import (
	"iter"
	"math"

	"github.com/athanor/athanor/graph"
)

// measuringWork is shared among all path rules to count their pairs. The counts
// are only for people, so a large model gets estimates.
const measuringWork = 100_000_000

// leastMeasuringWork keeps an estimate worth showing in a model of any size.
const leastMeasuringWork = 2000

// pairCount is what the walks from some entities found.
type pairCount struct {
	pairs, hits, massOfHits float64
	estimated               bool
}

// measure counts a rule's pairs. The entities that have an answer are sampled
// apart, since they may be few, and hold all the hits.
func (w *walker) measure(step graph.Step, rule *pathRule, budget int) {
	budget = max(budget, leastMeasuringWork)
	judged := w.countPairs(step, rule.body, true, budget)
	others := w.countPairs(step, rule.body, false, budget/2)
	rule.counts = Counts{
		Support: int64(math.Round(judged.pairs + others.pairs)), Judged: int64(math.Round(judged.pairs)), Hits: int64(math.Round(judged.hits)),
		Estimated: judged.estimated || others.estimated,
	}
	if judged.hits > 0 {
		rule.meanMass = float32(min(1, judged.massOfHits/judged.hits))
	}
}

// countPairs walks a path from the entities that have an answer, or from those that have none.
func (w *walker) countPairs(step graph.Step, path graph.Path, answered bool, budget int) (count pairCount) {
	starts := w.starts[path[0]]
	if answered && len(w.starts[step]) < len(starts) {
		starts = w.starts[step]
	}
	limit, visited := w.work+budget, 0
	for from := range scattered(starts) {
		if w.work > limit {
			count.estimated = true
			break
		}
		visited++
		w.work++
		answers := w.Follow(from, step)
		if (answers != nil) != answered {
			continue
		}
		ends, whole := w.follow(question{from: from, step: step, hidden: nobody}, path, 1/float32(budget))
		count.estimated = count.estimated || !whole
		for _, end := range ends {
			// A triple that begins all its own walks is no evidence for the rule.
			if path[0] == step && end.first == end.node {
				continue
			}
			count.pairs++
			if leadsTo(answers, end.node) {
				count.hits++
				count.massOfHits += float64(end.mass)
			}
		}
	}
	scale := float64(len(starts)) / float64(max(1, visited))
	return pairCount{scale * count.pairs, scale * count.hits, scale * count.massOfHits, count.estimated}
}

// scattered yields each node once, so that any first few are spread over the list.
func scattered(nodes []graph.Node) iter.Seq[graph.Node] {
	return func(yield func(graph.Node) bool) {
		jump := int(float64(len(nodes)) / math.Phi)
		for gcd(jump, len(nodes)) > 1 {
			jump++
		}
		at := 0
		for range nodes {
			at = (at + jump) % len(nodes)
			if !yield(nodes[at]) {
				return
			}
		}
	}
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
