package flips_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/logic"
)

// logOdds returns what the counts give one atom: from a grid over the arguments that
// matter, or from a list of that atom alone.
func logOdds(t *testing.T, f flips.Queries, sizes, atom []int32, weights []float64, asGrid bool) (total float64) {
	list := flips.AtomList{Args: join.First(len(atom)), IsGrid: asGrid}
	if asGrid {
		list.Args = f.Args()
	}
	var columns []int
	for arg := range list.Args.All() {
		columns = append(columns, int(arg))
	}
	list.Table = facts.NewTable(len(columns))
	if asGrid {
		for tuple := range facts.Tuples(facts.Pick(slices.Clone(sizes), sizes, columns)) {
			list.Add(tuple)
		}
	}
	wanted, _ := list.Add(facts.Pick(slices.Clone(atom), atom, columns))
	finished := f.Each(t.Context(), list, math.Inf(1), func(row int, weight int32, amount float64) {
		if row == wanted {
			total += weights[weight] * amount
		}
	})
	if !finished {
		t.Fatal("counting gave up without a limit")
	}
	return total
}

// Each value's log-odds, from the program and from its clauses one by one, must differ
// from the first value's as the whole worlds' log-weights do.
func TestCounterMatchesEnumeration(t *testing.T) {
	eachCase(t, 200, func(c oracle.Case, o *oracle.Oracle, weights []float64, r *rand.Rand) {
		counter, err := flips.NewCounter(t.Context(), bind.Of(o.Model.Theory), o.DB)
		if err != nil {
			t.Fatal(err)
		}
		expanded, _ := o.Model.Theory.Expand(o.DB)
		features := slices.Concat(o.Model.Theory.Features, expanded)
		if slices.ContainsFunc(features, func(f logic.Feature) bool { return f.Whole != nil }) {
			features = nil
		}
		for _, v := range o.Variables {
			if o.IsMissing(v) {
				continue
			}
			program, err := counter.OfProgram(t.Context(), v.Pred)
			if err != nil {
				t.Fatal(err)
			}
			sizes, byName := o.DB.Sizes(v.Pred), map[string][2]float64{}
			for atom := range facts.Tuples(sizes) {
				if name := o.DB.AtomName(v.Pred, atom); slices.Contains(v.Values, name) {
					whole, parts := logOdds(t, program, sizes, atom, weights, r.IntN(2) == 0), 0.0
					for _, f := range features {
						queries, err := counter.OfClause(t.Context(), f.Clause, []*logic.Predicate{v.Pred})
						if err != nil {
							t.Fatal(err)
						}
						parts += logOdds(t, queries[0], sizes, atom, []float64{weights[f.Weight] * f.Scale}, r.IntN(2) == 0)
					}
					if features == nil {
						parts = whole
					}
					byName[name] = [2]float64{whole, parts}
				}
			}
			for _, value := range v.Values[1:] {
				want := o.LogWeight(o.Data.With(v, value), weights) - o.LogWeight(o.Data.With(v, v.Values[0]), weights)
				for way, odds := range byName[value] {
					if got := odds - byName[v.Values[0]][way]; !(math.Abs(got-want) <= tolerance) {
						t.Fatalf("%q, way %d: %v, want %v\n%s", value, way, got, want, c)
					}
				}
			}
		}
	})
}
