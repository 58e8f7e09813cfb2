package linkpred

import (
	"slices"

	"github.com/athanor/athanor/graph"
)

// trie holds the bodies of path rules, so that a shared beginning is walked once.
type trie struct {
	step graph.Step
	// rule is the place of the rule whose body ends here, or -1.
	rule     int
	branches []trie
}

func newTrie(rules []pathRule) *trie {
	top := &trie{rule: -1}
	for i, rule := range rules {
		t := top
		for _, step := range rule.body {
			at := slices.IndexFunc(t.branches, func(b trie) bool { return b.step == step })
			if at < 0 {
				at = len(t.branches)
				t.branches = append(t.branches, trie{step: step, rule: -1})
			}
			t = &t.branches[at]
		}
		t.rule = i
	}
	return top
}

// arrival sums up the walks along one path that end at one entity.
type arrival struct {
	node graph.Node
	// first is the entity after the first step, or nobody if the walks differ in it.
	first graph.Node
	// walks is their number, and mass the chance that a random walk is one of them.
	walks, mass float32
}

// walker follows paths from a question's entity, to which it never returns.
type walker struct {
	*index
	// levels holds the arrivals after each number of steps.
	levels [MaxLength + 1][]arrival
	// places holds, by node, its place plus one in the level that is being filled.
	places []int32
	// work counts the entities and edges that were looked at.
	work int
}

func newWalker(ix *index) *walker { return &walker{index: ix, places: make([]int32, ix.Nodes())} }

func (w *walker) start(from graph.Node) {
	w.levels[0] = append(w.levels[0][:0], arrival{from, nobody, 1, 1})
}

// advance fills the level after depth by taking a step. Beyond the first step it
// skips edges that would carry less than leastMass, and so takes at most
// 1/leastMass of them, whatever the hubs. It reports whether it skipped none.
func (w *walker) advance(q question, depth int, step graph.Step, leastMass float32) (next []arrival, whole bool) {
	next, whole = w.levels[depth+1][:0], true
	if depth == 0 {
		leastMass = 0
	}
	places := w.places
	w.work += len(w.levels[depth])
	for _, a := range w.levels[depth] {
		if a.mass < leastMass {
			whole = false
			continue
		}
		run, ok := w.Find(a.node, step)
		if !ok {
			continue
		}
		edges, hidden := w.EdgesOf(run), nobody
		degree := len(edges)
		if a.node == q.from || a.node == q.hidden {
			degree, hidden = w.degree(q, a.node, run), q.hiddenEnd(a.node, step)
		}
		mass := a.mass / float32(degree)
		if mass < leastMass {
			whole = false
			continue
		}
		w.work += len(edges)
		for _, edge := range edges {
			node := edge.Node()
			switch place := places[node]; {
			case node == q.from || node == hidden:
			case place == 0:
				next = append(next, arrival{node, a.first, a.walks, mass})
				places[node] = int32(len(next))
			default:
				old := &next[place-1]
				old.walks += a.walks
				old.mass += mass
				if old.first != a.first {
					old.first = nobody
				}
			}
		}
	}
	for i, a := range next {
		places[a.node] = 0
		if depth == 0 {
			next[i].first = a.node
		}
	}
	w.levels[depth+1] = next
	return next, whole
}

// follow walks one path, and returns what advance does for all its steps.
func (w *walker) follow(q question, path graph.Path, leastMass float32) (ends []arrival, whole bool) {
	w.start(q.from)
	whole = true
	for depth, step := range path {
		var all bool
		ends, all = w.advance(q, depth, step, leastMass)
		whole = whole && all
	}
	return ends, whole
}
