package elimination

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/athanor/athanor/facts"
)

const tolerance = 1e-10

func TestSolverMatchesEnumeration(t *testing.T) {
	var solver Solver
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 2))
		var g Graph
		for range 1 + r.IntN(8) {
			g.AddVariable(1 + r.Int32N(3))
		}
		for range r.IntN(12) {
			var scope []int32
			for _, v := range r.Perm(g.Variables())[:r.IntN(1+min(4, g.Variables()))] {
				scope = append(scope, int32(v))
			}
			g.AddFactor(scope...)
		}
		solver.Load(Compile(&g, 1<<20))
		for f := range g.ends {
			for cell := range solver.Table(f) {
				solver.Table(f)[cell] = r.NormFloat64()
				if r.IntN(12) == 0 {
					solver.Table(f)[cell] = math.Inf(-1)
				}
			}
		}
		cellOf := func(f int, assignment []int32) (cell int) {
			for _, v := range g.Scope(f) {
				cell = cell*int(g.sizes[v]) + int(assignment[v])
			}
			return cell
		}
		weightOf := func(assignment []int32) float64 {
			weight := 1.0
			for f := range g.ends {
				weight *= math.Exp(solver.Table(f)[cellOf(f, assignment)])
			}
			return weight
		}
		total, best := 0.0, 0.0
		marginals, beliefs := map[[2]int]float64{}, map[[2]int]float64{}
		for assignment := range facts.Tuples(g.sizes) {
			weight := weightOf(assignment)
			total, best = total+weight, max(best, weight)
			for v, value := range assignment {
				marginals[[2]int{v, int(value)}] += weight
			}
			for f := range g.ends {
				beliefs[[2]int{f, cellOf(f, assignment)}] += weight
			}
		}
		check := func(what string, got, want float64) {
			if !(math.Abs(got-want) <= tolerance*max(1, want)) {
				t.Fatalf("seed %d: %s = %v, want %v", seed, what, got, want)
			}
		}
		assignment := make([]int32, g.Variables())
		check("best weight", math.Exp(solver.Max(assignment)), best)
		check("weight of the best assignment", weightOf(assignment), best)
		check("total", math.Exp(solver.Sum()), total)
		if total == 0 {
			continue
		}
		solver.Sample(assignment, r.Float64)
		if weightOf(assignment) == 0 {
			t.Fatalf("seed %d: sampled the forbidden assignment %v", seed, assignment)
		}
		solver.Distribute()
		for at, weight := range marginals {
			check("marginal", solver.Marginal(int32(at[0]))[at[1]], weight/total)
		}
		for at, weight := range beliefs {
			check("belief", solver.Belief(at[0])[at[1]], weight/total)
		}
	}
}

func TestCompileRefusesWideGraphs(t *testing.T) {
	var g Graph
	for v := range int32(30) {
		g.AddVariable(2)
		for u := range v {
			g.AddFactor(u, v)
		}
	}
	if plan := Compile(&g, 1<<20); plan != nil {
		t.Errorf("a clique of 30 variables was planned in %d cells", plan.Cells())
	}
}
