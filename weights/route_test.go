package weights

import (
	"fmt"
	"strings"
	"testing"

	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/model"
)

// Each limit is met from both sides, before any chain runs.
func TestTheRouteIsChosenAhead(t *testing.T) {
	t.Parallel()
	clusters := func(size int) planted {
		return pairs(1, size, onOneType, transitive, func(x, y int) bool { return x%5 == y%5 })
	}
	allPairs := func(size int) planted {
		s := &sheet{}
		for person := range size {
			s.add("Sick(P%d)\nKnows(P%[1]d,P%d)", person, (person+1)%size)
		}
		return planted{local: "Sick(p)\nKnows(p,p)\n", collective: "Sick(x) ^ !Knows(x,y) => Sick(y)\n", targets: []string{"Sick"}, training: s.lines.String()}
	}
	for name, c := range map[string]struct {
		planted
		why string
	}{
		"twenty records":    {clusters(20), "<nil>"},
		"more records":      {clusters(21), "no sampler moves between the groups"},
		"few pairs":         {allPairs(900), "<nil>"},
		"a million pairs":   {allPairs(1100), "millions of groundings"},
		"few labels":        {labelledGraph(1, 150, 0.85, 0.1), "<nil>"},
		"some labels":       {labelledGraph(1, 150, 0.85, 0.3), "many labels are missing"},
		"most labels":       {labelledGraph(1, 600, 0.85, 0.7), "many labels are missing"},
		"nearly all labels": {labelledGraph(1, 600, 0.85, 0.9), "<nil>"},
	} {
		m, err := oracle.Case{Model: c.local + c.collective, Data: c.training}.Load(model.Options{})
		if err != nil {
			t.Fatal(err)
		}
		l, err := newLearner(t.Context(), m, Options{Targets: c.targets})
		if err != nil {
			t.Fatal(err)
		}
		if _, why := l.lookAhead(t.Context()); !strings.Contains(fmt.Sprint(why), c.why) {
			t.Errorf("%s: got %v, want %s", name, why, c.why)
		}
	}
}
