package flips_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/engine/ground"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

const tolerance = 1e-8

// eachCase visits random models with random weights, and their missing blocks dropped.
func eachCase(t *testing.T, count int, visit func(c oracle.Case, o *oracle.Oracle, weights []float64, r *rand.Rand)) {
	t.Parallel()
	for seed := range uint64(count) {
		c := oracle.RandomCase(seed, oracle.Shape{Things: 1 + int(seed%3), Unlisted: 0.1})
		if seed%4 == 3 {
			c = withQuantifiers(c, rand.New(rand.NewPCG(seed, 4)))
		}
		m, err := c.Load(model.Options{})
		if err != nil {
			t.Fatalf("%v\n%s", err, c)
		}
		o, err := oracle.New(m, m.Databases[0])
		if err != nil {
			t.Fatalf("%v\n%s", err, c)
		}
		o.DropMissing()
		r, weights := rand.New(rand.NewPCG(seed, 3)), make([]float64, len(m.Theory.Weights))
		for i := range weights {
			weights[i] = r.NormFloat64() / 4
		}
		visit(c, o, weights, r)
	}
}

func TestFlipCountsMatchEnumeration(t *testing.T) {
	eachCase(t, 400, func(c oracle.Case, o *oracle.Oracle, weights []float64, _ *rand.Rand) {
		predicates := o.Model.Signature.Predicates
		all, err := flips.Count(t.Context(), bind.Of(o.Model.Theory), o.DB, predicates)
		if err != nil {
			t.Fatalf("%v\n%s", err, c)
		}
		for i, p := range predicates {
			want, terms := o.PseudoLikelihood(p, weights)
			if got := flips.LogLikelihood(all[i], weights); !(math.Abs(got-want) <= tolerance) || all[i].Total() != float64(terms) {
				t.Fatalf("%s: %v over %v terms, want %v over %d\n%s", p.Name, got, all[i].Total(), want, terms, c)
			}
		}
	})
}

func TestCountsMatchEnumeration(t *testing.T) {
	eachCase(t, 600, func(c oracle.Case, o *oracle.Oracle, weights []float64, _ *rand.Rand) {
		counts, err := bind.Of(o.Model.Theory).Counts(t.Context(), o.DB, len(weights))
		if err != nil {
			t.Fatalf("%v\n%s", err, c)
		}
		for i, want := range o.FalseCounts(o.Data) {
			// A formula may be counted by its false groundings, or negatively by its true ones.
			asFalse, asTrue := counts[i].Groundings-counts[i].True, -counts[i].True
			if math.Abs(counts[i].False-want) > tolerance || math.Abs(asFalse-want) > tolerance && (want > 0 || math.Abs(asTrue-want) > tolerance) {
				t.Fatalf("%s: %+v, want %v false\n%s", o.Model.Theory.Weights[i].Text, counts[i], want, c)
			}
		}
	})
}

func TestNetworksMatchEnumeration(t *testing.T) {
	eachCase(t, 600, func(c oracle.Case, o *oracle.Oracle, weights []float64, r *rand.Rand) {
		targets := slices.DeleteFunc(slices.Clone(o.Model.Signature.Predicates), func(*logic.Predicate) bool { return r.IntN(2) == 0 })
		onlyListed := r.IntN(2) == 0
		g, err := ground.Ground(t.Context(), bind.Of(o.Model.Theory), model.Hide(o.DB, targets, onlyListed, false), ground.Scope{Hard: make([]bool, len(weights))})
		if err != nil {
			t.Fatalf("%v\n%s", err, c)
		}
		costs := g.Tallies.Dots(append(slices.Clone(weights), math.Inf(1)))
		stateOf := func(w oracle.World) []network.Truth {
			return g.State(func(p *logic.Predicate, args []int32) network.Truth {
				return network.TruthOf(w[o.DB.AtomName(p, args)])
			})
		}
		logWeight := func(w oracle.World) (total float64) {
			state := stateOf(w)
			for clause := range g.Clauses() {
				if !g.Satisfies(state, clause) {
					total -= costs[g.Tally(clause)]
				}
			}
			return total
		}
		offset := logWeight(o.Data) - o.LogWeight(o.Data, weights)
		for range 6 {
			world := o.Data
			for _, v := range o.Variables {
				atom := v.Values[len(v.Values)-1]
				if slices.Contains(targets, v.Pred) && (!onlyListed || v.Pred.HasBlocks() || o.Data[atom] || o.False[atom]) {
					world = world.With(v, v.Values[r.IntN(len(v.Values))])
				}
			}
			if got, want := logWeight(world)-offset, o.LogWeight(world, weights); !(math.Abs(got-want) <= tolerance) {
				t.Fatalf("log-weight %v, want %v, in %v\n%s", got, want, world, c)
			}
		}

		if hasDefinitions := slices.Contains(costs, math.Inf(1)); onlyListed || hasDefinitions {
			return
		}
		want := 0.0
		for _, p := range targets {
			sum, _ := o.PseudoLikelihood(p, weights)
			want += sum
		}
		choices := flips.InNetwork(g.Network, stateOf(o.Data), func(network.Tally) bool { return false }, func(network.Variable) bool { return true })
		if got := flips.LogLikelihood(choices, weights); !(math.Abs(got-want) <= tolerance) {
			t.Fatalf("the network's pseudo-likelihood is %v, want %v\n%s", got, want, c)
		}
	})
}

func TestEqualComponentsAreFoundOnce(t *testing.T) {
	c := oracle.Case{Model: "t = {1,...,50}\nP(t)\nQ(t)\nE(t)\n1 P(x) v Q(x)\n1 E(x) => P(x)\n", Data: "E(7)\nE(9)\n"}
	m, err := c.Load(model.Options{})
	if err != nil {
		t.Fatal(err)
	}
	g, err := ground.Ground(t.Context(), bind.Of(m.Theory), model.Hide(m.Databases[0], m.Signature.Predicates[:2], false, false), ground.Scope{Hard: make([]bool, 2)})
	if err != nil {
		t.Fatal(err)
	}
	var copies []int
	for _, part := range g.Components() {
		copies = append(copies, part.Copies())
	}
	if !slices.Equal(copies, []int{48, 2}) {
		t.Errorf("copies = %v, want [48 2]", copies)
	}
}

func TestOversizedGroundingIsRefusedByName(t *testing.T) {
	c := oracle.Case{Model: "t = {1,...,300}\nS(t,t)\n1 S(a,b) ^ S(c,d) => S(e,f)\n"}
	m, err := c.Load(model.Options{})
	if err != nil {
		t.Fatal(err)
	}
	_, err = ground.Ground(t.Context(), bind.Of(m.Theory), model.Hide(m.Databases[0], m.Signature.Predicates, false, false), ground.Scope{Hard: make([]bool, 1)})
	if err == nil || !strings.Contains(err.Error(), "model.mln:3") || !strings.Contains(err.Error(), "7.3e+14 clauses") {
		t.Errorf("error = %v, want one that names the formula and its size", err)
	}
}
