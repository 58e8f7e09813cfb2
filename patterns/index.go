package patterns

import (
	"slices"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
)

// index holds each head's edges in two orders. Its size follows the triples.
type index struct {
	*graph.Runs[Relation]
	entities, relations int
	widest              []int32 // the length of each head's longest run
	// links repeats each row in the same place, sorted by tail.
	links []link
	// groups lists each relation's heads.
	groups [][]group
}

// group is a run, found from its relation.
type group struct {
	head graph.Node
	run  graph.Run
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
	runs, err := graph.NewRuns(rows)
	if err != nil {
		return nil, err
	}
	ix := &index{
		Runs: runs, entities: entities, relations: relations, widest: make([]int32, entities),
		links: make([]link, rows.Len()), groups: make([][]group, relations),
	}
	heads := make([]int, relations)
	for run := range graph.Run(runs.Count()) {
		heads[runs.Label(run)]++
	}
	for relation, count := range heads {
		ix.groups[relation] = make([]group, 0, count)
	}
	for head := range graph.Node(entities) {
		for run, end := runs.Span(head); run < end; run++ {
			ix.groups[runs.Label(run)] = append(ix.groups[runs.Label(run)], group{head, run})
		}
	}
	parallel.Each(jobsFor(entities), func(_, job int) {
		for head := job * headsPerJob; head < min(entities, (job+1)*headsPerJob); head++ {
			links := ix.linksOf(graph.Node(head))
			for i, edge := range rows.Of(graph.Node(head)) {
				links[i] = newLink(edge.Node(), edge.Predicate())
			}
			slices.Sort(links)
			for run, end := runs.Span(graph.Node(head)); run < end; run++ {
				ix.widest[head] = max(ix.widest[head], int32(runs.Size(run)))
			}
		}
	})
	return ix, nil
}

func (ix *index) linksOf(head graph.Node) []link { return ix.links[ix.Start(head):ix.Start(head+1)] }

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
