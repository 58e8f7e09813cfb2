package messages_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/ground"
	"github.com/athanor/athanor/internal/engine/meanfield"
	"github.com/athanor/athanor/internal/engine/messages"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// wideRules have cycles with masks and a common variable, products through a shared or a
// hidden variable, exceptions, and atoms that meet their own block.
const wideRules = `
1 S(x,y) ^ S(y,z) => S(x,z)
1 S(x,y) ^ S(z,y) ^ x != z ^ Likes(y,Red) => !S(z,x)
1 Gave(x,c,y) ^ Gave(y,c,z) => Gave(x,c,z)
1 S(x,y) ^ S(y,z) ^ x < z ^ y < x + z => S(x,z)
1 Paint(x,c) ^ Paint(y,c) => Likes(x,c)
1 Paint(x,c) ^ Likes(x,d) ^ Likes(y,d) => Paint(y,Red)
1 S(x,y) ^ S(x,z) => y = z
`

// randomProblem leaves some predicates open, with a few of their atoms known.
func randomProblem(t *testing.T, seed uint64) (*model.Model, *bind.World, func(features ...logic.Feature) *ground.Grounding) {
	c := oracle.RandomCase(seed, oracle.Shape{Things: 2 + int(seed%3), Unlisted: 0.7})
	c.Model += wideRules
	m := must(c.Load(model.Options{}))
	db := model.Hide(m.Databases[0], nil, false, true)
	for _, name := range []string{"S", "Gave", "P"} {
		db.Relations[m.Signature.Predicate(name).ID].Open = seed%4 > 0
	}
	w := must(bind.Compile(bind.Theory{}).Bind(t.Context(), db))
	return m, w, func(features ...logic.Feature) *ground.Grounding {
		scope := ground.Scope{Hard: make([]bool, len(m.Theory.Weights))}
		return must(ground.Ground(t.Context(), bind.Compile(bind.Theory{Features: features}), db, scope))
	}
}

// randomProbabilities ends with the 1 that polynomials read.
func randomProbabilities(n *network.Network, r *rand.Rand) []float64 {
	q := make([]float64, n.Atoms(), n.Atoms()+1)
	for v := range n.Variables() {
		from, to := n.AtomsOf(v)
		for atom := from; atom < to; atom++ {
			q[atom] = r.Float64()
		}
		if to-from > 1 {
			floats.Scale(1/floats.Sum(q[from:to]), q[from:to])
		}
	}
	return append(q, 1)
}

func expectedFalse(n *network.Network, q []float64) (total float64) {
	for clause := range n.Clauses() {
		product := floats.Sum(n.Counts(n.Tally(clause)).Value)
		for _, l := range n.Clause(clause) {
			product *= math.Abs(float64(l.Satisfying()) - q[l.Atom()])
		}
		total += product
	}
	return total
}

func TestPolynomialsMatchTheirGroundClauses(t *testing.T) {
	t.Parallel()
	for seed := range uint64(60) {
		m, w, groundOf := randomProblem(t, seed)
		r := rand.New(rand.NewPCG(seed, 0))
		for _, f := range m.Theory.Features {
			if f.Clause == nil {
				continue
			}
			f.Scale = 1
			rule, g := must(meanfield.NewRule(w, f.Clause)), groundOf(f)
			if rule == nil || g.Atoms() > groundOf().Atoms() {
				continue
			}
			// Simpson's rule integrates the gradient of a cubic exactly.
			p, from, to := must(rule.Polynomial(g)), randomProbabilities(g.Network, r), randomProbabilities(g.Network, r)
			step, gradient := floats.SubTo(slices.Clone(to), to, from), make([]float64, len(to))
			var scratch meanfield.Scratch
			for i, share := range []float64{1. / 6, 4. / 6, 1. / 6} {
				p.AddGradient(&scratch, floats.AddScaledTo(slices.Clone(to), from, float64(i)/2, step), share, gradient)
			}
			for _, got := range []float64{floats.Dot(gradient, step), p.Value(&scratch, to) - p.Value(&scratch, from)} {
				if want := expectedFalse(g.Network, to) - expectedFalse(g.Network, from); !(math.Abs(got-want) < 1e-9) {
					t.Fatalf("seed %d: the count of %s changes by %v, want %v", seed, f.Clause, got, want)
				}
			}
		}
	}
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	t.Parallel()
	for seed := range uint64(60) {
		m, w, groundOf := randomProblem(t, seed)
		r, g := rand.New(rand.NewPCG(seed, 0)), groundOf(m.Theory.Features...)
		var polynomials []*meanfield.Polynomial
		for _, f := range m.Theory.Features {
			if f.Clause != nil && must(meanfield.NewRule(w, f.Clause)) != nil {
				polynomials = append(polynomials, must(must(meanfield.NewRule(w, f.Clause)).Polynomial(g)))
			}
		}
		graph := messages.NewGraph(g.Network, polynomials)
		x, direction := make([]float64, graph.Inputs()), make([]float64, graph.Inputs())
		for i := range x {
			x[i], direction[i] = r.NormFloat64()/3, r.NormFloat64()
		}
		var labels []messages.Label
		for v := range g.Variables() {
			labels = append(labels, messages.Label{Variable: v, Value: r.Int32N(2)})
		}
		var scratch messages.Scratch
		lossAt := func(distance float64) float64 {
			graph.Run(t.Context(), &scratch, floats.AddScaledTo(slices.Clone(x), x, distance, direction), 4)
			return graph.Loss(&scratch, labels)
		}
		const step = 1e-6
		want := (lossAt(step) - lossAt(-step)) / (2 * step)
		lossAt(0)
		if got := floats.Dot(graph.Gradient(t.Context(), &scratch, labels), direction); !(math.Abs(got-want) <= 1e-5*(1+math.Abs(want))) {
			t.Fatalf("seed %d: the slope is %v, want %v", seed, got, want)
		}
	}
}

func TestTreesAreExact(t *testing.T) {
	for seed := range uint64(30) {
		r, n := rand.New(rand.NewPCG(seed, 0)), network.NewNetwork(sparse.NewSet())
		costs := network.Costs{r.NormFloat64(), 2 * r.NormFloat64(), math.Inf(1)}
		literalOf := func(v network.Variable) network.Lit {
			from, to := n.AtomsOf(v)
			return network.NewLit(from+network.Atom(r.Int32N(int32(to-from))), r.IntN(2) == 0)
		}
		// Each factor joins one old variable to new ones, and a pair may have two clauses.
		for n.AddVariable(3, network.Hint{}); n.Variables() < 10; {
			scope := []network.Variable{network.Variable(r.Int32N(int32(n.Variables())))}
			for range 1 + r.IntN(3) {
				scope = append(scope, n.VariableOf(n.AddVariable(1+2*r.IntN(2), network.Hint{})))
			}
			for repeat := range max(1, 4-len(scope)) {
				var literals []network.Lit
				for _, v := range scope {
					literals = append(literals, literalOf(v))
				}
				n.AddClause(network.Tally(r.Int32N(int32(3-repeat))), literals...)
			}
		}
		// A last block is drawn to the value of the first, or pushed from it, by a Potts table.
		last := n.AddVariable(3, network.Hint{})
		for value := range network.Atom(3) {
			n.AddClause(network.Tally(seed%3), network.NewLit(value, true), network.NewLit(last+value, seed%2 == 0))
		}
		graph, want := messages.NewGraph(n, nil), make([]float64, n.Atoms())
		var space exact.Scratch
		solver := exact.New(n, costs, 1<<20)
		solver.Sum(&space, solver.Own(nil, costs))
		solver.Marginals(&space, want)
		inputs := make([]float64, n.Atoms())
		for _, tally := range graph.Tallies {
			inputs = append(inputs, costs[tally])
		}
		scratch := messages.Scratch{Forgets: seed%2 == 0}
		graph.Run(t.Context(), &scratch, inputs, 80)
		if got := graph.Probabilities(&scratch); !floats.EqualApprox(got, want, 1e-5) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
		// A field that forces an atom leaves the share of the weight that has it true.
		const force = 50
		before, atom := graph.LogWeight(&scratch), floats.MaxIdx(want[:3])
		inputs[atom] = force
		graph.Run(t.Context(), &scratch, inputs, 80)
		if got := math.Exp(graph.LogWeight(&scratch) - force - before); !(math.Abs(got-want[atom]) < 1e-5) {
			t.Fatalf("seed %d: the weights of the modes give %v, want %v", seed, got, want[atom])
		}
	}
}
