package elimination

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/random"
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
		// Some buckets are then beyond the range of weights.
		floats.Scale([]float64{1, 10, 40}[seed%3], tables)
		solver := loaded(g, tables)
		want := solver.Sum()
		tree := NewTree(g, g.WideOrder(math.MaxFloat64, 1e4, 0), tables)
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

func TestDenseBucketsMatchTheSolver(t *testing.T) {
	const variables = 19
	g, r := &Graph{}, rand.New(rand.NewPCG(1, 5))
	var tables []float64
	for v := range int32(variables) {
		g.AddVariable(2)
		for u := range v {
			g.AddFactor(u, v)
			tables = append(tables, 0, r.NormFloat64(), r.NormFloat64(), 0)
		}
	}
	for _, scale := range []float64{1, 30} {
		floats.Scale(scale, tables)
		want := loaded(g, tables).Sum()
		if got, _ := NewTree(g, g.Order(1<<21), slices.Clone(tables)).Sum(t.Context()); math.Abs(got-want) > 1e-9 {
			t.Errorf("log Z is %v, want %v", got, want)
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
		order := g.WideOrder(math.MaxFloat64, 1e4, 0)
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

// family has a table for each child and its parents.
func family(seed uint64) *Graph {
	const people, generation = 220, 30
	g, r := &Graph{}, rand.New(rand.NewPCG(seed, 1))
	for v := range int32(people) {
		g.AddVariable(2 + r.Int32N(4))
		if mother := v - 1 - r.Int32N(generation); mother > generation {
			g.AddFactor(mother, mother-1-r.Int32N(generation), v)
		}
	}
	return g
}

func TestRotationsImproveAnOrderAndKeepItTrue(t *testing.T) {
	g, r := family(1), random.New(1, 0)
	first := g.WideOrder(math.MaxFloat64, 1e6, 0)
	order := newRotator(g, g.adjacency(), first).anneal(2e7, &r)
	if order == nil || order.Cells > first.Cells/4 {
		t.Fatalf("no order has a quarter of the %g cells of min-fill's", first.Cells)
	}
	f := newFiller(g, g.adjacency())
	for _, step := range order.Steps {
		if want := f.neighbours(step.Variable); !slices.Equal(slices.Sorted(slices.Values(step.Neighbours)), want) {
			t.Fatalf("variable %d has the neighbours %v, want %v", step.Variable, step.Neighbours, want)
		}
		f.remove(step)
	}
}

// Parts of eight cells guide badly, so the result rests on the particles' weights.
func TestParticlesMatchTheSolver(t *testing.T) {
	split := 0
	for seed := range uint64(60) {
		g, tables := wideGraph(seed)
		floats.Scale(0.3, tables)
		solver := loaded(g, tables)
		want := solver.Sum()
		guide := NewGuide(t.Context(), g, g.WideOrder(math.MaxFloat64, 1e4, 0), tables, 8, 1e6)
		var p Population
		r := random.New(seed, 0)
		p.Run(guide, 40_000, &r)
		if p.LogSum != want && !(math.Abs(p.LogSum-want) < 0.06) || guide.bounds.bound() < want-1e-9 {
			t.Fatalf("seed %d: log Z is %v and its bound %v, want %v", seed, p.LogSum, guide.bounds.bound(), want)
		}
		if math.IsInf(want, -1) {
			continue
		}
		solver.Distribute()
		for v := range int32(g.Variables()) {
			if !(floats.Distance(p.Marginal(v), solver.Marginal(v), math.Inf(1)) < 0.04) {
				t.Fatalf("seed %d: the marginal is %v, want %v", seed, p.Marginal(v), solver.Marginal(v))
			}
		}
		if guide.bounds.bound() > want+0.5 {
			split++
		}
	}
	if split < 15 {
		t.Errorf("only %d guides were far from exact", split)
	}
}
