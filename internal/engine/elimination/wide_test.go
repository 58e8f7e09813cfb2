package elimination

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// wideGraph has tables of some thousands of cells, and forbids some cells.
func wideGraph(seed uint64) (*Graph, []float64) {
	r := rand.New(rand.NewPCG(seed, 3))
	g := &Graph{}
	for range 2 + r.IntN(22) {
		g.AddVariable(2 + r.Int32N(5)/4)
	}
	var tables []float64
	for range r.IntN(3 * g.Variables()) {
		var scope []int32
		for _, v := range r.Perm(g.Variables())[:r.IntN(1+min(3, g.Variables()))] {
			scope = append(scope, int32(v))
		}
		g.AddFactor(scope...)
		for range int(g.Cells(scope)) {
			tables = append(tables, 3*r.NormFloat64())
			if len(scope) > 1 && r.IntN(10) == 0 {
				tables[len(tables)-1] = math.Inf(-1)
			}
		}
	}
	return g, tables
}

func loaded(g *Graph, tables []float64) *Solver {
	solver := &Solver{}
	solver.Load(Compile(g, 1<<24))
	copy(solver.Tables(), tables)
	return solver
}

func TestTreesMatchTheSolver(t *testing.T) {
	for seed := range uint64(150) {
		g, tables := wideGraph(seed)
		solver := loaded(g, tables)
		want := solver.Sum()
		tree := NewTree(g, g.WideOrder(1e4), tables)
		tree.segments, _ = tree.cut(float64(1 + seed*seed))
		got, _ := tree.Sum(t.Context())
		if got != want && !(math.Abs(got-want) < 1e-9) {
			t.Fatalf("seed %d: log Z is %v, want %v", seed, got, want)
		}
		if math.IsInf(want, -1) {
			continue
		}
		solver.Distribute()
		marginals, _ := tree.Marginals(t.Context())
		const draws = 1000
		assignments := slices.Collect(slices.Chunk(make([]int32, draws*g.Variables()), g.Variables()))
		_, _ = tree.Sum(t.Context())
		_ = tree.Sample(t.Context(), assignments, rand.New(rand.NewPCG(seed, 4)).Float64)
		for v, marginal := range marginals {
			drawn := make([]float64, len(marginal))
			for _, assignment := range assignments {
				drawn[assignment[v]] += 1.0 / draws
			}
			if want := solver.Marginal(int32(v)); !floats.EqualApprox(marginal, want, 1e-9) || floats.Distance(drawn, want, math.Inf(1)) > 0.07 {
				t.Fatalf("seed %d: the marginal is %v and the draws average %v, want %v", seed, marginal, drawn, want)
			}
		}
	}
}

func TestSearchMatchesTheSolver(t *testing.T) {
	branched := 0
	for seed := range uint64(400) {
		g, tables := wideGraph(seed)
		want := loaded(g, tables).Max(make([]int32, g.Variables()))
		s := NewSearch(g, tables)
		s.maxCells = 4
		order := g.WideOrder(1e4)
		for s.Bound > s.LogWeight+slack {
			if !s.round(t.Context(), order, s.maxCells, float64(1+seed*seed)) || s.Bound < want-1e-8 {
				t.Fatalf("seed %d: the bound is %v, but the best is %v", seed, s.Bound, want)
			}
		}
		if s.LogWeight != want && !(math.Abs(s.LogWeight-want) < 1e-8) {
			t.Fatalf("seed %d: the best log-weight is %v, want %v", seed, s.LogWeight, want)
		}
		if s.bounds.bound() > want+0.1 {
			branched++
		}
	}
	if branched < 100 {
		t.Errorf("only %d proofs needed branching", branched)
	}
}

func TestOrdersAreNarrow(t *testing.T) {
	const side = 20
	var grid, sparse Graph
	for v := range int32(side * side) {
		grid.AddVariable(2)
		if v%side > 0 {
			grid.AddFactor(v-1, v)
		}
		if v >= side {
			grid.AddFactor(v-side, v)
		}
	}
	r := rand.New(rand.NewPCG(1, 1))
	for v := range int32(150) {
		sparse.AddVariable(2)
		if v > 0 {
			sparse.AddFactor(r.Int32N(v), v)
			sparse.AddFactor(r.Int32N(v), v)
		}
	}
	for name, g := range map[string]*Graph{"grid": &grid, "sparse": &sparse} {
		plain := g.smallestFirst(math.MaxFloat64, nil)
		if order := g.Order(1 << 28); order == nil || order.Cells > plain.Cells/1.5 {
			t.Errorf("%s: no order has two thirds of the %g cells of the plain one", name, plain.Cells)
		}
	}
}
