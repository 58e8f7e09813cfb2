package patterns

import (
	"slices"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
)

// index holds each head's edges in two orders. Its size follows the triples.
type index struct {
	*graph.Rows
	edges               []graph.Edge // those of all rows
	entities, relations int
	// runs cuts the rows where the relation changes. One more marks their end.
	runs     []run
	firstRun []int32 // by head, and one more
	widest   []int32 // the length of each head's longest run
	// links repeats each row in the same place, sorted by tail.
	links []link
	// groups lists each relation's heads.
	groups [][]group
}

// run is the edges of one head and relation. It ends where the next one starts.
type run struct {
	relation Relation
	start    int32
}

// group is a run, found from its relation.
type group struct {
	head graph.Node
	run  int32
}

// link is an edge that sorts by tail and then by relation.
type link uint64

func newLink(tail graph.Node, relation Relation) link { return link(tail)<<32 | link(relation) }

func (l link) tail() graph.Node   { return graph.Node(l >> 32) }
func (l link) relation() Relation { return Relation(l) }

// headsPerJob makes a job worth its hand-over.
const headsPerJob = 256

func jobsFor(heads int) int { return (heads + headsPerJob - 1) / headsPerJob }

func newIndex(rows *graph.Rows, entities, relations int) (*index, error) {
	const bytesPerTriple, bytesPerEntityAndCore = 24, 12
	estimate := bytesPerTriple*rows.Len() + bytesPerEntityAndCore*entities*parallel.Workers(entities)
	if err := memory.Check(float64(estimate), "mining %d triples", rows.Len()); err != nil {
		return nil, err
	}
	ix := &index{
		Rows: rows, edges: rows.Edges(), entities: entities, relations: relations,
		firstRun: make([]int32, entities+1), widest: make([]int32, entities),
		links: make([]link, rows.Len()), groups: make([][]group, relations),
	}
	heads := make([]int, relations)
	eachRun(rows, entities, func(head graph.Node, relation Relation, _, _ int) {
		heads[relation]++
		ix.firstRun[head+1]++
	})
	for head := range entities {
		ix.firstRun[head+1] += ix.firstRun[head]
	}
	for relation, count := range heads {
		ix.groups[relation] = make([]group, 0, count)
	}
	ix.runs = make([]run, 0, ix.firstRun[entities]+1)
	eachRun(rows, entities, func(head graph.Node, relation Relation, start, _ int) {
		ix.groups[relation] = append(ix.groups[relation], group{head, int32(len(ix.runs))})
		ix.runs = append(ix.runs, run{relation, int32(start)})
	})
	ix.runs = append(ix.runs, run{start: int32(rows.Len())})

	parallel.Each(jobsFor(entities), func(_, job int) {
		for head := job * headsPerJob; head < min(entities, (job+1)*headsPerJob); head++ {
			links := ix.linksOf(graph.Node(head))
			for i, edge := range rows.Of(graph.Node(head)) {
				links[i] = newLink(edge.Node(), edge.Predicate())
			}
			slices.Sort(links)
			for run := ix.firstRun[head]; run < ix.firstRun[head+1]; run++ {
				ix.widest[head] = max(ix.widest[head], int32(len(ix.edgesOf(run))))
			}
		}
	})
	return ix, nil
}

// eachRun visits the runs in order, with their places among all edges.
func eachRun(rows *graph.Rows, entities int, visit func(head graph.Node, relation Relation, start, length int)) {
	edges, start := rows.Edges(), 0
	for head := range graph.Node(entities) {
		for end, rowEnd := start, rows.Start(head+1); start < rowEnd; start = end {
			for end < rowEnd && edges[end].Predicate() == edges[start].Predicate() {
				end++
			}
			visit(head, edges[start].Predicate(), start, end-start)
		}
	}
}

func (ix *index) edgesOf(run int32) []graph.Edge {
	return ix.edges[ix.runs[run].start:ix.runs[run+1].start]
}

func (ix *index) linksOf(head graph.Node) []link { return ix.links[ix.Start(head):ix.Start(head+1)] }

// runsOf returns a head's runs, and then the one that follows them.
func (ix *index) runsOf(head graph.Node) []run {
	return ix.runs[ix.firstRun[head] : ix.firstRun[head+1]+1]
}

// seek drops the links that come before a tail. Its binary search has no branch
// to mispredict, which makes it about twice as fast as that of package slices.
func seek(links []link, tail graph.Node) []link {
	at, first := 0, newLink(tail, 0)
	for n := len(links); n > 0; n /= 2 {
		before := int(int64(links[at+n/2]-first) >> 63) // -1 or 0, since tails have 31 bits
		at += (n + 1) / 2 & before
	}
	return links[at:]
}

// leading returns the links at the start that lead to a tail.
func leading(links []link, tail graph.Node) []link {
	n := 0
	for n < len(links) && links[n].tail() == tail {
		n++
	}
	return links[:n]
}

// between returns the links from a head to a tail.
func (ix *index) between(head, tail graph.Node) []link {
	return leading(seek(ix.linksOf(head), tail), tail)
}
