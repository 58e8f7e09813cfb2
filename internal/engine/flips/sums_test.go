package flips

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/ground"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

// eachWordy visits models with a weight for each of many words, and random weights.
func eachWordy(t *testing.T, visit func(c oracle.Case, m *model.Model, weights []float64)) {
	t.Parallel()
	const pages, words = 40, 36
	formulas := []string{
		"!Has(p,+w) => Class(p,+c)", "Class(p,+c) => Says(p,+w)", "Spam(p) => Has(p,+w)", "Says(p,+w)",
		"Link(p,q) ^ Spam(p) ^ Spam(q) => Has(q,+w)", "Link(p,q) ^ Class(p,+c) => Says(q,+w)", "Link(p,q) ^ Says(p,w) => Says(q,w)",
		"Spam(p) ^ p != q => Says(q,+w)", "Spam(p) v Rare(+w,K0)", "Has(p,+w) ^ Class(p,+c) => Says(p,w)", "Says(p,+w) ^ Spam(p)",
	}
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 6))
		c := oracle.Case{Model: fmt.Sprintf("word = {1,...,%d}\nclass = {K0,K1,K2}\n", words) +
			"Spam(page)\nClass(page,class!)\nHas(page,word)\nSays(page,word!)\nLink(page,page)\nRare(word,class!)\n"}
		for range 2 {
			c.Model += formulas[r.IntN(len(formulas))] + "\n"
		}
		var data strings.Builder
		sometimes := func(chance float64, format string, args ...any) {
			if r.Float64() < chance {
				fmt.Fprintf(&data, format+"\n", args...)
			}
		}
		given := 1 - 0.1*float64(seed%2)
		for p := range pages {
			sometimes(0.4, "Spam(P%d)", p)
			sometimes(given, "Class(P%d,K%d)", p, r.IntN(3))
			sometimes(given, "Says(P%d,%d)", p, 1+r.IntN(words))
			sometimes(0.5, "Link(P%d,P%d)", p, r.IntN(pages))
			for word := range words {
				sometimes(0.1, "Has(P%d,%d)", p, word+1)
			}
		}
		for word := range words {
			sometimes(given, "Rare(%d,K%d)", word+1, r.IntN(3))
		}
		c.Data = data.String()
		m, err := c.Load(model.Options{})
		if err != nil {
			t.Fatalf("%v\n%s", err, c.Model)
		}
		weights := make([]float64, len(m.Theory.Weights))
		for i := range weights {
			weights[i] = r.NormFloat64() / 16
		}
		visit(c, m, weights)
	}
}

func TestSumsAndAlikeBlocksMatchAVisitToEveryAtom(t *testing.T) {
	summed := 0
	eachWordy(t, func(c oracle.Case, m *model.Model, weights []float64) {
		program, predicates := bind.Of(m.Theory), m.Signature.Predicates
		all, err := (&Sampler{Weights: weights}).Count(t.Context(), program, m.Databases[0], predicates)
		if err != nil {
			t.Fatalf("%v\n%s", err, c.Model)
		}
		w, _ := program.Bind(t.Context(), m.Databases[0])
		for i, p := range predicates {
			got, want := LogLikelihood(all[i], weights), visitEveryAtom(t, w, p, weights)
			if !(math.Abs(got-want) <= 1e-9*(1-want)) {
				t.Fatalf("%s: %v, want %v\n%s", p.Name, got, want, c.Model)
			}
		}
		if program.Sums() != nil {
			summed++
		}
	})
	if summed < 20 {
		t.Errorf("only %d models had sums", summed)
	}
}

func TestSplitNetworksMatchWholeOnes(t *testing.T) {
	var entries [2]int
	eachWordy(t, func(c oracle.Case, m *model.Model, weights []float64) {
		db := m.Databases[0]
		var results [2][]float64
		for i, isSplit := range []bool{false, true} {
			scope := ground.Scope{Hard: make([]bool, len(weights)), Split: isSplit}
			g, err := ground.Ground(t.Context(), bind.Of(m.Theory), model.Hide(db, m.Signature.Predicates[:2], false, false), scope)
			if err != nil {
				t.Fatalf("%v\n%s", err, c.Model)
			}
			state := g.State(func(p *logic.Predicate, args []int32) network.Truth {
				return network.TruthOf(db.Relations[p.ID].True.Has(args))
			})
			open, broken := g.Groundings(state, len(weights))
			choices := InNetwork(g.Network, state, func(network.Tally) bool { return false }, func(network.Variable) bool { return true })
			results[i] = append(append(open, broken...), LogLikelihood(choices, weights))
			entries[i] += g.Tallies.Entries() + choices.Tallies.Entries()
		}
		if !floats.EqualApprox(results[0], results[1], 1e-9) {
			t.Fatalf("got %v, want %v\n%s", results[1], results[0], c.Model)
		}
	})
	if 2*entries[1] > entries[0] {
		t.Errorf("splitting left %d of %d counts", entries[1], entries[0])
	}
}
