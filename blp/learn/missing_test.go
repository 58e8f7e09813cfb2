package learn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/blp/query"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/model"
)

// answer asks a written program about some evidence.
func answer(t *testing.T, written, evidence, target string) map[string]float64 {
	t.Helper()
	program, path := &blp.Program{}, filepath.Join(t.TempDir(), "evidence.db")
	if err := program.Parse(t.Context(), "learned", written); err != nil {
		t.Fatal(err, written)
	}
	if err := os.WriteFile(path, []byte(evidence), 0o666); err != nil {
		t.Fatal(err)
	}
	data, answers := must(program.LoadData(t.Context(), path)), map[string]float64{}
	data.Queries = []blp.Query{must(program.ParseQuery(t.Context(), "q", target))}
	for _, a := range must(query.Ask(t.Context(), program, data, query.Options{})).Replies[0].Answers {
		answers[strings.NewReplacer(`"`, "", " ", "").Replace(a.Atom.String())] = a.P[blp.True]
	}
	return answers
}

func newDatabase(t *testing.T, declarations string) *facts.Database {
	t.Helper()
	return must(model.Parse(t.Context(), declarations, model.Options{})).NewDatabase("training")
}

// Half of Wet is missing. Reading it as false would put the leak at 0.3 instead of 0.05.
func TestMissingEvidenceIsSummedOut(t *testing.T) {
	const rate, effect, leak = 0.5, 0.8, 0.05
	db, random := newDatabase(t, "Day(day)\nWet(day)\nSlow(day)\n"), rand.New(rand.NewPCG(1, 1))
	for i := range 2000 {
		day, isWet := fmt.Sprint("D", i), random.Float64() < rate
		isSlow := isWet && random.Float64() < effect || random.Float64() < leak
		errs := []error{db.Set(facts.NewAtom("Day", day), true), db.Set(facts.NewAtom("Slow", day), isSlow), db.Set(facts.NewAtom("Wet", day), isWet)}
		if i%2 == 0 {
			errs = append(errs, db.SetUnknown(facts.NewAtom("Wet", day)))
		}
		for _, err := range errs {
			must(0, err)
		}
	}
	ifWet := 1 - (1-effect)*(1-leak)
	want := map[string]float64{"Slow(Rainy)": ifWet, "Slow(Dry)": leak, "Slow(Unseen)": rate*ifWet + (1-rate)*leak}
	for _, causes := range []Causes{PerClause, PerGrounding} {
		options, databases := quick("Slow"), []*facts.Database{db}
		options.Causes = causes
		learned := must(train(t.Context(), databases, nil, &options))
		got := answer(t, text(t, learned.program(databases)), "Day(Rainy)\nDay(Dry)\nDay(Unseen)\nWet(Rainy)\n?Wet(Unseen)\n", "Slow")
		for atom, p := range want {
			if !(math.Abs(got[atom]-p) < 0.04) {
				t.Errorf("by %s, %s is %v, want %v", causes, atom, got[atom], p)
			}
		}
		first := facts.NewTable(1)
		first.Add([]int32{0})
		if p := learned.predict(t.Context(), db, first)[0]; !(math.Abs(p-got["Slow(Unseen)"]) < 1.0/completions) {
			t.Errorf("by %s, the completions give %v, and the exact sum %v", causes, p, got["Slow(Unseen)"])
		}
	}
}

func TestMeanChanceHasItsSlopes(t *testing.T) {
	for _, isTrue := range []bool{true, false} {
		slopes, step := []float64{0.1, 2, 0.5}, 1e-7
		value := logMeanChance(slopes, isTrue)
		if got := (logMeanChance([]float64{0.1 + step, 2, 0.5}, isTrue) - value) / step; math.Abs(got-slopes[0]) > 1e-5 {
			t.Errorf("for %v, the slope is %v, but differences give %v", isTrue, slopes[0], got)
		}
	}
}

// Half the labels are withheld. Reading them as false would halve every probability.
func TestUnlistedAtomsMayBeLeftOut(t *testing.T) {
	const effect, leak = 0.8, 0.1
	db, random := newDatabase(t, "Day(day)\nWet(day)\nSlow(day)\n"), rand.New(rand.NewPCG(1, 1))
	const days = 4000
	for i := range days {
		day, isWet := fmt.Sprint("D", i), random.IntN(2) == 0
		must(0, db.Set(facts.NewAtom("Day", day), true))
		must(0, db.Set(facts.NewAtom("Wet", day), isWet))
		if i%2 == 0 {
			must(0, db.Set(facts.NewAtom("Slow", day), random.Float64() < leak || isWet && random.Float64() < effect))
		}
	}
	options, databases := quick("Slow"), []*facts.Database{db}
	options.QueryEvidence = true
	got := answer(t, text(t, must(Learn(t.Context(), databases, options)).Program), "Day(A)\nDay(B)\nWet(A)\n", "Slow")
	if math.Abs(got["Slow(A)"]-(1-(1-effect)*(1-leak))) > 0.03 || math.Abs(got["Slow(B)"]-leak) > 0.03 {
		t.Errorf("the answers are %v", got)
	}
	c := must(CrossValidate(t.Context(), databases, 2, []Search{Swarm}, options))
	if scored := c.folds[0].atoms[0].Len() + c.folds[1].atoms[0].Len(); scored != days/2 {
		t.Errorf("%d atoms are scored", scored)
	}
}

// No evidence names a tag, and no clause is found.
func TestProgramAnswersWhatOnlyTheTargetNames(t *testing.T) {
	const items, tags = 150, 30
	db := newDatabase(t, "Item(item)\nTag(item,tag)\n")
	for i := range items {
		must(0, db.Set(facts.NewAtom("Item", fmt.Sprint("I", i)), true))
		for _, tag := range []int{i % tags, (i + 1) % tags} {
			must(0, db.Set(facts.NewAtom("Tag", fmt.Sprint("I", i), fmt.Sprint("T", tag)), true))
		}
	}
	got := answer(t, text(t, must(Learn(t.Context(), []*facts.Database{db}, quick("Tag"))).Program), "Item(New)\n", "Tag")
	if len(got) != tags || math.Abs(got["Tag(New,T7)"]-2.0/tags) > 1e-3 {
		t.Errorf("the answers are %v", got)
	}
}

func TestCoveringLeavesItsShare(t *testing.T) {
	databases, _ := load(t, "Advises", 40)
	covered := func(share float64) float64 {
		options := quick("Advises")
		options.Uncovered = share
		milestones := must(Learn(t.Context(), databases, options)).Milestones[0]
		return milestones[len(milestones)-1].Covered
	}
	if some, all := covered(0.7), covered(0); some < 0.3 || some > 0.8 || all < 0.95 {
		t.Errorf("the coverings reach %v and %v", some, all)
	}
}
