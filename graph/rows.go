package graph

import (
	"iter"
	"slices"
	"unsafe"

	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
)

// Edge is a predicate and the node that it leads to, packed so that edges sort
// by predicate and then by node.
type Edge uint64

// newEdge returns the edge along a predicate to a node.
func newEdge(predicate Predicate, node Node) Edge { return Edge(predicate)<<32 | Edge(node) }

// Predicate returns the edge's label.
func (e Edge) Predicate() Predicate { return Predicate(e >> 32) }

// Node returns the edge's far end.
func (e Edge) Node() Node { return Node(e) }

// Rows holds each node's distinct edges, sorted, in one array.
type Rows struct {
	starts []int
	edges  []Edge
}

// rowsPerJob makes a job of sorting worth its hand-over.
const rowsPerJob = 1024

// NewRows indexes at most limit triples by subject. It runs through them twice.
func NewRows(nodes, limit int, triples iter.Seq[Triple]) (*Rows, error) {
	return newRows(nodes, limit, 1, func(int, int) iter.Seq[Triple] { return triples })
}

// newRows takes triples that can be cut into parts, one for each core.
func newRows(nodes, limit, mostParts int, triples func(from, to int) iter.Seq[Triple]) (*Rows, error) {
	parts := min(mostParts, parallel.BucketParts(limit, nodes))
	if err := memory.Check(8*float64(parts*nodes+limit), "indexing %d triples", limit); err != nil {
		return nil, err
	}
	buckets := parallel.NewBuckets[int](parts, nodes)
	parallel.Split(limit, parts, func(part, from, to int) {
		counts := buckets.Of(part)
		for t := range triples(from, to) {
			counts[t.Subject]++
		}
	})
	r := &Rows{starts: buckets.Starts(), edges: make([]Edge, buckets.Lay())}
	parallel.Split(limit, parts, func(part, from, to int) {
		next := buckets.Of(part)
		for t := range triples(from, to) {
			r.edges[next[t.Subject]] = newEdge(t.Predicate, t.Object)
			next[t.Subject]++
		}
	})
	parallel.Each((nodes+rowsPerJob-1)/rowsPerJob, func(_, job int) {
		for node := job * rowsPerJob; node < min(nodes, (job+1)*rowsPerJob); node++ {
			slices.Sort(r.Of(Node(node)))
		}
	})
	kept := 0
	for node := range nodes {
		row := slices.Compact(r.Of(Node(node)))
		r.starts[node] = kept
		kept += copy(r.edges[kept:], row)
	}
	r.starts[nodes], r.edges = kept, r.edges[:kept]
	return r, nil
}

// Of returns a node's edges, which the caller must not change.
func (r *Rows) Of(node Node) []Edge { return r.edges[r.starts[node]:r.starts[node+1]] }

// Start returns how many edges the nodes before this one have. The node may be
// one past the last.
func (r *Rows) Start(node Node) int { return r.starts[node] }

// Prefetch speeds up a look at the start of a node's row that comes soon.
func (r *Rows) Prefetch(node Node) { memory.Prefetch(unsafe.Pointer(&r.starts[node])) }

// Edges returns all rows, one after another. The caller must not change them.
func (r *Rows) Edges() []Edge { return r.edges }

// Len returns the number of edges.
func (r *Rows) Len() int { return len(r.edges) }

// HasEdges reports whether a node's row is not empty.
func (r *Rows) HasEdges(node Node) bool { return r.starts[node] < r.starts[node+1] }

// AppendEdges appends a node's edges.
func (r *Rows) AppendEdges(to []Edge, node Node) []Edge { return append(to, r.Of(node)...) }
