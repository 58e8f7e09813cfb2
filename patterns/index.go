package patterns

import (
	"math/bits"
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
	longest             []int32 // that of each relation's
	// links repeats each row in the same place, sorted by tail.
	links []link
	// groups lists each relation's heads.
	groups [][]group
	// tails holds those of all groups, in their order.
	tails []graph.Node
}

// group is a run, found from its relation.
type group struct {
	head graph.Node
	// from and to bound its tails, and widest is the length of the head's longest run.
	from, to, widest int32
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
	const bytesPerTriple, bytesPerEntityAndCore = 36, 12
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
		longest: make([]int32, relations), tails: make([]graph.Node, rows.Len()), links: make([]link, rows.Len()), groups: make([][]group, relations),
	}
	heads, next := make([]int, relations), make([]int32, relations+1)
	for run := range graph.Run(runs.Count()) {
		heads[runs.Label(run)]++
		next[runs.Label(run)+1] += int32(runs.Size(run))
	}
	for relation, count := range heads {
		ix.groups[relation] = make([]group, 0, count)
		next[relation+1] += next[relation]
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
	// Heads with short runs come first, since they show the most misses.
	byWidth := make([][]graph.Node, 32)
	for head, widest := range ix.widest {
		class := bits.Len32(uint32(widest))
		byWidth[class] = append(byWidth[class], graph.Node(head))
	}
	for _, head := range slices.Concat(byWidth...) {
		for run, end := runs.Span(head); run < end; run++ {
			p := runs.Label(run)
			from := next[p]
			for _, edge := range runs.EdgesOf(run) {
				ix.tails[next[p]] = edge.Node()
				next[p]++
			}
			ix.groups[p], ix.longest[p] = append(ix.groups[p], group{head, from, next[p], ix.widest[head]}), max(ix.longest[p], next[p]-from)
		}
	}
	return ix, nil
}

// lookahead is how many looks at an entity take as long as one cache miss.
const lookahead = 4

// tail returns the tail at a place, and prefetches the runs of those that follow.
func (ix *index) tail(at int32) graph.Node {
	if int(at)+2*lookahead < len(ix.tails) {
		ix.Prefetch(ix.tails[at+lookahead], ix.tails[at+2*lookahead])
	}
	return ix.tails[at]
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
