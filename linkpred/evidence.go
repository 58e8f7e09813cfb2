package linkpred

import "github.com/athanor/athanor/graph"

// firing is a feature of one candidate that depends on who asks.
type firing struct {
	candidate graph.Node
	term
	// constant is the d of the most confident rule, for a feature of rules with constants.
	constant graph.Node
}

// tally sums up the rules that speak for a candidate.
type tally struct {
	candidate graph.Node
	sum, max  float32
	// constant is the d of the rule that gave the maximum.
	constant graph.Node
}

// tallies holds a tally for each candidate that was met. Emptying it costs only those.
type tallies struct {
	list   []tally
	places []int32 // by node, plus one
}

func newTallies(nodes int) tallies { return tallies{places: make([]int32, nodes)} }

func (ts *tallies) add(t tally) {
	place := ts.places[t.candidate]
	if place == 0 {
		ts.list = append(ts.list, t)
		ts.places[t.candidate] = int32(len(ts.list))
		return
	}
	old := &ts.list[place-1]
	old.sum += t.sum
	if t.max > old.max {
		old.max, old.constant = t.max, t.constant
	}
}

func (ts *tallies) reset() {
	for _, t := range ts.list {
		ts.places[t.candidate] = 0
	}
	ts.list = ts.list[:0]
}

// ruleSet is the rules of one step, ready to be applied to one graph.
type ruleSet struct {
	step  graph.Step
	paths []pathRule
	trie  *trie
	// leastMass is the share of a random walk below which it is dropped.
	leastMass float32
	recalled  recalled
}

func newRuleSet(step graph.Step, paths []pathRule, leastMass float32) *ruleSet {
	return &ruleSet{step: step, paths: paths, trie: newTrie(paths), leastMass: leastMass}
}

// gatherer applies rules to one question at a time. Each core has its own.
type gatherer struct {
	*walker
	constantCounter
	firings []firing
	// ofStep and ofKind hold the rules with constants of one body step, and all rules of one kind.
	ofStep, ofKind tallies
}

func newGatherer(ix *index) *gatherer {
	nodes := ix.Nodes()
	return &gatherer{
		walker: newWalker(ix), constantCounter: newConstantCounter(ix),
		ofStep: newTallies(nodes), ofKind: newTallies(nodes),
	}
}

// gather returns a question's firings, which are valid until the next call. Those
// of the answers that the graph holds mean nothing.
func (g *gatherer) gather(q question, rules *ruleSet) []firing {
	g.firings = g.firings[:0]

	g.start(q.from)
	g.walkTrie(q, rules, rules.trie, 0)
	g.closeKind(pathSum)
	g.applyEntityRules(q, rules)
	g.closeKind(entitySum)
	g.applyCandidateRules(q, rules)
	g.closeKind(candidateSum)
	g.markNeighbours(q)
	g.work += len(g.firings)
	return g.firings
}

func (g *gatherer) walkTrie(q question, rules *ruleSet, t *trie, depth int) {
	for i := range t.branches {
		branch := &t.branches[i]
		ends, _ := g.advance(q, depth, branch.step, rules.leastMass)
		if branch.rule >= 0 {
			f, coverage := firstPath(g.steps())+feature(branch.rule), rules.paths[branch.rule].coverage
			for _, a := range ends {
				g.firings = append(g.firings, firing{candidate: a.node, term: term{f, pathValues(a)}})
				g.ofKind.add(tally{candidate: a.node, sum: coverage * a.mass, max: coverage * a.mass})
			}
		}
		if len(ends) > 0 {
			g.walkTrie(q, rules, branch, depth+1)
		}
	}
}

// closeStep turns the rules with constants of one body step into firings.
func (g *gatherer) closeStep(f feature) {
	for _, t := range g.ofStep.list {
		g.firings = append(g.firings, firing{t.candidate, term{f, constantValues(t)}, t.constant})
		g.ofKind.add(t)
	}
	g.ofStep.reset()
}

// closeKind turns the sum and the maximum over all rules of a kind into firings.
func (g *gatherer) closeKind(sum feature) {
	for _, t := range g.ofKind.list {
		terms := overallTerms(sum, t)
		g.firings = append(g.firings, firing{candidate: t.candidate, term: terms[0]}, firing{candidate: t.candidate, term: terms[1]})
	}
	g.ofKind.reset()
}

// markNeighbours fires the features itself and linked.
func (g *gatherer) markNeighbours(q question) {
	g.firings = append(g.firings, firing{candidate: q.from, term: term{itself, presence}})
	first, end := g.Span(q.from)
	for run := first; run < end; run++ {
		if g.Label(run) == q.step {
			continue
		}
		hidden := q.hiddenEnd(q.from, g.Label(run))
		for _, edge := range g.EdgesOf(run) {
			if edge.Node() != hidden {
				g.ofStep.add(tally{candidate: edge.Node()})
			}
		}
	}
	for _, t := range g.ofStep.list {
		g.firings = append(g.firings, firing{candidate: t.candidate, term: term{linked, presence}})
	}
	g.ofStep.reset()
}
