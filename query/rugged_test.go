package query_test

import (
	"math"
	"testing"

	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/query"
)

// The benchmark rugged-suite runs many more, and judges the standard errors too.
func TestRuggedModelsAreSampledRightly(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		rugged := oracle.RandomRugged(seed)
		m, err := oracle.Case{Model: rugged.Model}.Load(model.Options{Queries: []string{oracle.RuggedQueries}})
		if err != nil {
			t.Fatal(err)
		}
		result, err := query.Run(t.Context(), m, query.Options{Effort: query.Effort{NoExact: true, Precision: 0.01}})
		if err != nil || result.Status != query.Finished {
			t.Fatalf("seed %d: got %+v, %v", seed, result, err)
		}
		for _, a := range result.Answers {
			if want := rugged.Exact[a.Text()]; math.Abs(a.Probability-want) > 0.04 || a.StandardError <= 0 {
				t.Errorf("seed %d: %s = %+v, want %v", seed, a.Text(), a.Estimate, want)
			}
		}
	}
}
