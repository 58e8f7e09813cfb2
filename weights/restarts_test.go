package weights

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/model"
)

const groups, groupSize = 4, 7

func same(a, b int) string { return fmt.Sprintf("Same(R%d,R%d)", a, b) }

// duplicates has groups of records, with clues that point to the groups more often than not.
func duplicates() oracle.Case {
	r := rand.New(rand.NewPCG(0, 0))
	var data strings.Builder
	for a := range groups * groupSize {
		for b := range groups * groupSize {
			chance := 0.3
			if a/groupSize == b/groupSize {
				chance = 0.7
				fmt.Fprintln(&data, same(a, b))
			}
			if r.Float64() < chance {
				fmt.Fprintf(&data, "Alike(R%d,R%d)\n", a, b)
			}
		}
	}
	const rules = `Same(record,record)
Alike(record,record)
Alike(a,b) => Same(a,b)
Same(a,b) => Same(b,a)
Same(a,b) ^ Same(b,c) => Same(a,c)
`
	return oracle.Case{Model: rules, Data: data.String()}
}

// No short run from the data merges two groups, so those runs alone leave weights
// that favour it.
func TestRestartsDoNotFavourMergedGroups(t *testing.T) {
	t.Parallel()
	m, err := duplicates().Load(model.Options{AddUnitClauses: true})
	if err != nil {
		t.Fatal(err)
	}
	o, err := oracle.New(m, m.Databases[0])
	if err != nil {
		t.Fatal(err)
	}
	for _, method := range []Method{Newton, ConjugateGradient} {
		result, err := Learn(t.Context(), m, Options{Targets: []string{"Same"}, Method: method, Report: true})
		if err != nil || result.Status != Approximate || result.Precision.RestartSweeps == 0 {
			t.Fatalf("method %d: got %+v, %v; want restarts that converge", method, result, err)
		}
		for first := range groups {
			for second := range first {
				merged := maps.Clone(o.Data)
				for pair := range groupSize * groupSize {
					a, b := first*groupSize+pair/groupSize, second*groupSize+pair%groupSize
					merged[same(a, b)], merged[same(b, a)] = true, true
				}
				if gain := o.LogWeight(merged, result.Weights) - o.LogWeight(o.Data, result.Weights); gain > 0 {
					t.Errorf("method %d: merging groups %d and %d gains %v under %v", method, first, second, gain, result.Weights)
				}
			}
		}
	}
}
