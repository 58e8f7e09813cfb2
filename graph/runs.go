package graph

import (
	"fmt"
	"iter"
	"math"
	"unsafe"

	"github.com/athanor/athanor/internal/memory"
)

// Run numbers the edges that have one node and one label in common. Runs ascend
// by node and then by label.
type Run int32

// Label is what tells a node's runs apart.
type Label interface{ Predicate | Step }

// Runs cuts rows where the label changes. Its size follows the edges.
type Runs[L Label] struct {
	*Rows
	nodes []nodeRuns    // one more marks the end of the last node's
	runs  []runStart[L] // one more marks the end of the last run
}

type nodeRuns struct {
	first Run
	// labels has the bit of each of the node's labels, modulo 32, which answers
	// most searches for an absent one.
	labels uint32
}

type runStart[L Label] struct {
	label L
	start int32
}

// NewRuns indexes rows by predicate.
func NewRuns(rows *Rows) (*Runs[Predicate], error) { return cut[Predicate](rows) }

// NewSteps indexes at most limit triples by step, so each is in the rows of both
// its ends. It runs through them twice.
func NewSteps(nodes, limit int, triples iter.Seq[Triple]) (*Runs[Step], error) {
	rows, err := NewRows(nodes, 2*limit, func(yield func(Triple) bool) {
		for t := range triples {
			step := t.Predicate.Forward()
			if !yield(Triple{t.Subject, Predicate(step), t.Object}) || !yield(Triple{t.Object, Predicate(step.Reverse()), t.Subject}) {
				return
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return cut[Step](rows)
}

func cut[L Label](rows *Rows) (*Runs[L], error) {
	if rows.Len() > math.MaxInt32 {
		return nil, fmt.Errorf("an index holds at most %d edges, and this one needs %d", math.MaxInt32, rows.Len())
	}
	nodes, count := len(rows.starts)-1, 0
	startsRun := func(row []Edge, i int) bool { return i == 0 || row[i].Predicate() != row[i-1].Predicate() }
	for node := range Node(nodes) {
		row := rows.Of(node)
		for i := range row {
			if startsRun(row, i) {
				count++
			}
		}
	}
	if err := memory.Check(8*float64(nodes+count), "indexing %d edges", rows.Len()); err != nil {
		return nil, err
	}
	r := &Runs[L]{Rows: rows, nodes: make([]nodeRuns, nodes+1), runs: make([]runStart[L], 0, count+1)}
	for node := range Node(nodes) {
		row := rows.Of(node)
		for i, edge := range row {
			if startsRun(row, i) {
				r.runs = append(r.runs, runStart[L]{L(edge.Predicate()), int32(rows.Start(node) + i)})
				r.nodes[node].labels |= 1 << (edge.Predicate() % 32)
			}
		}
		r.nodes[node+1].first = Run(len(r.runs))
	}
	r.runs = append(r.runs, runStart[L]{start: int32(rows.Len())})
	return r, nil
}

// Nodes returns the number of nodes.
func (r *Runs[L]) Nodes() int { return len(r.nodes) - 1 }

// Count returns the number of runs.
func (r *Runs[L]) Count() int { return len(r.runs) - 1 }

// Span returns a node's first run, and the one after its last.
func (r *Runs[L]) Span(node Node) (first, end Run) { return r.nodes[node].first, r.nodes[node+1].first }

// Prefetch speeds up a look at the runs of one node that comes soon, and at those of another that
// comes as much later again.
func (r *Runs[L]) Prefetch(soon, later Node) {
	memory.Prefetch(unsafe.Pointer(&r.runs[r.nodes[soon].first]))
	memory.Prefetch(unsafe.Pointer(&r.nodes[later]))
}

// Label returns the label of a run's edges.
func (r *Runs[L]) Label(run Run) L { return r.runs[run].label }

// Size returns the number of a run's edges.
func (r *Runs[L]) Size(run Run) int { return int(r.runs[run+1].start - r.runs[run].start) }

// Offset returns the place of a run's first edge among all edges.
func (r *Runs[L]) Offset(run Run) int { return int(r.runs[run].start) }

// EdgesOf returns a run's edges in order of their ends. The caller must not change them.
func (r *Runs[L]) EdgesOf(run Run) []Edge { return r.edges[r.runs[run].start:r.runs[run+1].start] }

// Find returns a node's run with a label.
func (r *Runs[L]) Find(node Node, label L) (Run, bool) {
	if r.nodes[node].labels&(1<<(label%32)) == 0 {
		return 0, false
	}
	at := r.nodes[node].first
	// The search has no branch to mispredict.
	for n := r.nodes[node+1].first - at; n > 1; n -= n / 2 {
		after := Run((int64(label) - int64(r.runs[at+n/2].label)) >> 63) // -1 or 0
		at += n / 2 &^ after
	}
	return at, r.runs[at].label == label
}

// Follow returns a node's edges with a label.
func (r *Runs[L]) Follow(node Node, label L) []Edge {
	if run, ok := r.Find(node, label); ok {
		return r.EdgesOf(run)
	}
	return nil
}

// Search returns the place of the edge that ends at a node, among the edges of one run.
func Search(edges []Edge, end Node) (int, bool) {
	at := 0
	for n := len(edges); n > 1; n -= n / 2 {
		after := int((int64(end) - int64(edges[at+n/2].Node())) >> 63)
		at += n / 2 &^ after
	}
	return at, len(edges) > 0 && edges[at].Node() == end
}
