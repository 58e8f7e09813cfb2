package exact

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/random"
)

// Wide solves a network once, for one set of costs. It keeps few of its tables, and so
// reaches networks that are far too wide for a Solver.
type Wide struct {
	*elimination.Tree
	// Cells is the total size of the tables, which the time follows.
	Cells  float64
	tables *Tables
}

// maxWideBytes is fixed, so that the answers do not depend on the memory that is free.
const maxWideBytes = 2 << 30

// maxTableBytes bounds the tables of the clauses themselves.
const maxTableBytes = 1 << 28

// NewWide prepares a network, or returns nil if its tables would hold more than
// maxCells numbers, or need more than two gigabytes at once.
func NewWide(n *network.Network, costs network.Costs, maxCells float64) *Wide {
	tables := NewSparseTables(n, maxCells)
	if tables == nil {
		return nil
	}
	order := tables.Graph.Order(maxCells)
	if order == nil {
		return nil
	}
	tree := elimination.NewTree(&tables.Graph, order, tables.Logs(costs))
	if tree.Bytes() > maxWideBytes {
		return nil
	}
	return &Wide{Tree: tree, Cells: order.Cells, tables: tables}
}

// NewSparseTables is NewTables, but returns nil for a network that is far from narrow.
func NewSparseTables(n *network.Network, maxCells float64) *Tables {
	if isDense(n) {
		return nil
	}
	return NewTables(n, int(min(maxCells, maxTableBytes/8)), maxDensity)
}

// maxWidth is more neighbours than any table can span.
const maxWidth = 32

// isDense reports, at little cost, that a large network has too many edges to be narrow.
// It counts their distinct hashes, which are no more than they are.
func isDense(n *network.Network) bool {
	maxEdges := maxWidth * int(n.Variables())
	if n.Literals() <= 2*maxEdges {
		return false
	}
	size := bits.Len(uint(4 * maxEdges))
	seen, edges := make([]uint64, 1<<size/64), 0
	for clause := range n.Clauses() {
		literals := n.Clause(clause)
		if len(literals) > 3 {
			continue
		}
		for i, a := range literals {
			for _, b := range literals[:i] {
				edge := random.Source(uint64(n.VariableOf(a.Atom()))<<32 | uint64(n.VariableOf(b.Atom())))
				hash := edge.Next() >> (64 - size)
				edges += int(^seen[hash/64] >> (hash % 64) & 1)
				seen[hash/64] |= 1 << (hash % 64)
			}
		}
		if edges > maxEdges {
			return true
		}
	}
	return false
}

// Marginals fills in the probability of each atom, after Sum.
func (w *Wide) Marginals(ctx context.Context, probabilities []float64) error {
	marginals, err := w.Tree.Marginals(ctx)
	if err == nil {
		w.tables.ReadMarginals(probabilities, func(v int32) []float64 { return marginals[v] })
	}
	return err
}

// Sample draws independent worlds, after Sum.
func (w *Wide) Sample(ctx context.Context, count int, r *random.Source) ([][]network.Truth, error) {
	variables := w.tables.Graph.Variables()
	assignments := slices.Collect(slices.Chunk(make([]int32, count*variables), variables))
	if err := w.Tree.Sample(ctx, assignments, r.Uniform); err != nil {
		return nil, err
	}
	states := make([][]network.Truth, count)
	for i, values := range assignments {
		states[i] = make([]network.Truth, w.tables.net.Atoms())
		w.tables.ReadState(states[i], values)
	}
	return states, nil
}

// Logs returns the logarithms of all tables, one after another.
func (t *Tables) Logs(costs network.Costs) []float64 {
	logs := make([]float64, t.Cells())
	t.eachCell(func(cell int, tally network.Tally) {
		if tally == forbidden {
			logs[cell] = math.Inf(-1)
		} else {
			logs[cell] -= costs[tally]
		}
	})
	return logs
}
