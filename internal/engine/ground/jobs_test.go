package ground

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

func TestUnmergedClausesCountAsMergedOnes(t *testing.T) {
	m, err := oracle.Case{Model: `t = {1,...,12}
		R(t,t)
		S(t,t)
		k = {A,B,C}
		K(t,k!)
		1 K(x,+a) ^ K(y,+b)
		1 R(x,y) ^ R(y,z) => R(x,z)
		1 R(x,y) ^ R(y,z) => !R(z,x)
		1 R(x,y) ^ S(y,z) => S(x,z)
		1 R(x,y) => S(y,x)`, Data: "R(1,2)\n!R(2,3)\nS(4,4)\n"}.Load(model.Options{})
	if err != nil {
		t.Fatal(err)
	}
	db, weights := m.Databases[0].View(), len(m.Theory.Weights)
	for i := range db.Relations {
		db.Relations[i].Open = true
	}
	defer func(usual float64) { maxMerged = usual }(maxMerged)
	var clauses []network.Clause
	var counts [][]float64
	for _, maxMerged = range []float64{math.Inf(1), 0} {
		g, err := Ground(t.Context(), bind.Of(m.Theory), db, Scope{Hard: make([]bool, weights)})
		if err != nil {
			t.Fatal(err)
		}
		r := rand.New(rand.NewPCG(1, 2))
		open, broken := g.Groundings(g.State(func(p *logic.Predicate, args []int32) network.Truth {
			if p.HasBlocks() {
				return network.TruthOf(args[0]%3 == args[1])
			}
			return network.Truth(r.IntN(2))
		}), weights)
		clauses, counts = append(clauses, g.Clauses()), append(counts, append(open, broken...))
	}
	if clauses[1] <= clauses[0] || !floats.Equal(counts[0], counts[1]) {
		t.Errorf("%d merged clauses count %v, and %d unmerged ones %v", clauses[0], counts[0], clauses[1], counts[1])
	}
}

func TestRecountingCorrectsAnEstimate(t *testing.T) {
	// The tables fill half of their pairs each, but meet at one constant only.
	var data strings.Builder
	for x := range 20 {
		for y := range 10 {
			fmt.Fprintf(&data, "A(%d,%d)\nB(%d,%[1]d)\n", x, y, 9+y)
		}
	}
	m, err := oracle.Case{Model: "A(t,t)\nB(t,t)\nR(t,t,t)\n1 A(x,y) ^ B(y,z) => R(x,y,z)", Data: data.String()}.Load(model.Options{})
	if err != nil {
		t.Fatal(err)
	}
	w, err := bind.Of(m.Theory).Bind(t.Context(), model.Hide(m.Databases[0], m.Signature.Predicates[2:], false, false))
	if err == nil {
		err = restrictTo(w, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	jobs := groundingJobs(w, w.Clauses[0])
	estimate := jobs[0].matches
	recount(jobs)
	if estimate < 1000 || jobs[0].matches != 20*20 {
		t.Errorf("an estimate of %v groundings is corrected to %v, want 400", estimate, jobs[0].matches)
	}
}
