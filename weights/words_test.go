package weights

import (
	"math/rand/v2"
	"testing"

	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/model"
)

// Some words are shared by no matching pair, so their weights have hardly any curvature.
func TestRareWordsDoNotHoldBackTheOtherWeights(t *testing.T) {
	t.Parallel()
	const records, words = 6000, 600
	s := &sheet{Rand: rand.New(rand.NewPCG(1, 2))}
	for x := range records {
		for range 2 {
			y := s.IntN(records)
			s.add("Candidate(R%d,R%d)", x, y)
			if s.IntN(3) == 0 {
				s.add("Same(R%d,R%d)", x, y)
			}
		}
		for range 3 {
			s.add("Has(R%d,W%d)", x, s.IntN(words))
		}
	}
	m, err := oracle.Case{Data: s.lines.String(), Model: `Has(record,word)
		Candidate(record,record)
		Same(record,record)
		Same(x,y) => Candidate(x,y).
		0.1 Has(x,+w) ^ Has(y,+w) => Same(x,y)
		0.1 Has(x,+w) ^ !Has(y,+w) => !Same(x,y)`}.Load(model.Options{AddUnitClauses: true})
	if err != nil {
		t.Fatal(err)
	}
	result, err := Learn(t.Context(), m, Options{Generative: true})
	if err != nil {
		t.Fatal(err)
	}
	// Without damping it takes over 200.
	if result.Status != Optimal || result.Iterations > 100 {
		t.Errorf("%s after %d iterations", result.Status, result.Iterations)
	}
}
