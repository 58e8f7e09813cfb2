package linkpred

import (
	"iter"
	"math"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
)

// nobody stands where there is no entity.
const nobody = graph.Node(math.MaxUint32)

// index is a graph that can be walked both ways.
type index struct {
	*graph.Runs[graph.Step]
	// back holds for each edge the run that leads back from its end. For
	// bornIn(Ann, Rome) it lists all who were born in Rome: Ann's peers.
	back []graph.Run
	// starts lists, by step, the entities that can take it, and cohorts cuts those
	// lists by the number of edges.
	starts  [][]graph.Node
	cohorts [][]cohort
	// sizes counts the edges of each step.
	sizes []int
	// entities lists the nodes that have an edge. Only they are candidates.
	entities []graph.Node
}

// cohort is the entities that have the same number of edges of one step.
type cohort struct {
	edges    int
	entities []graph.Node
}

// runsPerJob makes a job worth its hand-over.
const runsPerJob = 4096

func newIndex(nodes, relations, limit int, triples iter.Seq[graph.Triple]) (*index, error) {
	runs, err := graph.NewSteps(nodes, limit, triples)
	if err != nil {
		return nil, err
	}
	if err := memory.Check(4*float64(runs.Len()+runs.Count()+nodes), "indexing %d triples", limit); err != nil {
		return nil, err
	}
	ix := &index{Runs: runs, back: make([]graph.Run, runs.Len())}
	for node := range graph.Node(nodes) {
		if runs.HasEdges(node) {
			ix.entities = append(ix.entities, node)
		}
	}
	parallel.Each((runs.Count()+runsPerJob-1)/runsPerJob, func(_, job int) {
		for run := graph.Run(job * runsPerJob); int(run) < min(runs.Count(), (job+1)*runsPerJob); run++ {
			back, step := ix.backOf(run), runs.Label(run).Reverse()
			for i, edge := range runs.EdgesOf(run) {
				back[i], _ = runs.Find(edge.Node(), step)
			}
		}
	})
	ix.listStarts(2 * relations)
	return ix, nil
}

func (ix *index) listStarts(steps int) {
	ix.starts = make([][]graph.Node, steps)
	ix.cohorts = make([][]cohort, steps)
	ix.sizes = make([]int, steps)
	// counts holds, by step and number of edges, how many entities have that many.
	counts, totals := make([][]int32, steps), make([]int, steps)
	for run := range graph.Run(ix.Count()) {
		step, edges := ix.Label(run), ix.Size(run)
		if missing := edges + 1 - len(counts[step]); missing > 0 {
			counts[step] = append(counts[step], make([]int32, missing)...)
		}
		counts[step][edges]++
		totals[step]++
		ix.sizes[step] += edges
	}
	// Each count turns into the place of the cohort's next entity.
	for step, places := range counts {
		ix.starts[step] = make([]graph.Node, totals[step])
		place := int32(0)
		for edges, count := range places {
			if count > 0 {
				ix.cohorts[step] = append(ix.cohorts[step], cohort{edges, ix.starts[step][place : place+count]})
			}
			places[edges] = place
			place += count
		}
	}
	for _, node := range ix.entities {
		for run, end := ix.Span(node); run < end; run++ {
			place := &counts[ix.Label(run)][ix.Size(run)]
			ix.starts[ix.Label(run)][*place] = node
			*place++
		}
	}
}

func (ix *index) steps() int { return len(ix.sizes) }

// backOf returns, for each edge of a run, the run that leads back.
func (ix *index) backOf(run graph.Run) []graph.Run { return ix.back[ix.Offset(run):ix.Offset(run+1)] }

func leadsTo(edges []graph.Edge, end graph.Node) bool {
	_, found := graph.Search(edges, end)
	return found
}

// question asks where a step leads from an entity: r(A, ?) is the forward step
// from A, and r(?, B) the inverse step from B.
//
// A training question is made of a triple of the graph, and hides it. All that is
// computed for it must be what a graph without that triple would give.
type question struct {
	from graph.Node
	step graph.Step
	// hidden is the answer that must not be seen, or nobody.
	hidden graph.Node
	// wholePair hides every edge between the two entities, of whatever relation.
	wholePair bool
}

// hiddenEnd returns the entity that a step from a node must not lead to, or nobody.
func (q question) hiddenEnd(node graph.Node, step graph.Step) graph.Node {
	switch {
	case node == q.from && (q.wholePair || step == q.step):
		return q.hidden
	case node == q.hidden && (q.wholePair || step == q.step.Reverse()):
		return q.from
	}
	return nobody
}

// degree counts the edges of a node's run that a question may see.
func (ix *index) degree(q question, node graph.Node, run graph.Run) int {
	if (node == q.from || node == q.hidden) && leadsTo(ix.EdgesOf(run), q.hiddenEnd(node, ix.Label(run))) {
		return ix.Size(run) - 1
	}
	return ix.Size(run)
}
