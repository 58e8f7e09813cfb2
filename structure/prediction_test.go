package structure

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/query"
	"github.com/athanor/athanor/score"
)

// predict reads a learned file back, and scores what inference makes of a database without its targets.
func predict(t *testing.T, r *Result, data string, targets ...string) score.Measures {
	t.Helper()
	labels := regexp.MustCompile(`(?m)^!?(` + strings.Join(targets, "|") + `)\(.*\n`)
	m := load(t, written(t, r)+typeLists(load(t, written(t, r), data)), labels.ReplaceAllString(data, ""))
	asked, err := m.ParseQueries(strings.Join(targets, ","))
	if err != nil {
		t.Fatal(err)
	}
	result, err := query.Run(t.Context(), m.Asking(asked...), query.Options{})
	if err != nil {
		t.Fatal(err)
	}
	isTrue := map[string]bool{}
	for _, line := range strings.Fields(data) {
		isTrue[line] = true
	}
	var predictions []score.Prediction
	for _, a := range result.Answers {
		predictions = append(predictions, score.Prediction{P: a.Probability, True: isTrue[a.Pred.Name+"("+strings.Join(a.Args, ",")+")"]})
	}
	return score.Measure(predictions, score.DefaultThreshold)
}

// typeLists names all constants, since some may be in the targets alone.
func typeLists(m *model.Model) (text string) {
	for _, t := range m.Signature.Types {
		text += fmt.Sprintf("%s = {%s}\n", t.Name, strings.Join(m.Databases[0].Domains[t.ID].Names(), ", "))
	}
	return text
}

func hasFamily(r *Result) bool {
	return slices.ContainsFunc(r.Changes, func(c Change) bool { return c.Copies > 0 })
}

// tagged gives each item tags independently, each at a rate of its own.
func tagged(seed uint64) string {
	const items = 120
	w := newWorld(seed)
	for x := range items {
		w.state(true, "Item(I%d)", x)
		for tag := range 24 {
			if w.draw(-4 + float64(tag)/6) {
				w.state(true, "Tag(I%d,T%d)", x, tag)
			}
		}
	}
	return w.String()
}

// To pseudo-likelihood, a clause over all pairs of items tells each tag's rate. In inference it
// makes every atom true.
func TestRatesAreNotLearnedAsTies(t *testing.T) {
	t.Parallel()
	r := mustLearn(t, load(t, "Item(item)\nTag(item,tag)\n", tagged(1)), Options{Targets: []string{"Tag"}})
	got, own := predict(t, r, tagged(2), "Tag"), r.HeldOut[0]
	if got.CLL < own.BaseRate.CLL+0.04 || math.Abs(got.CLL-own.Model.CLL) > 0.03 {
		t.Errorf("the CLL is %v on new data, and held out %+v, with %v", got.CLL, own, r.Changes)
	}
}

func parents(seed uint64) string {
	const people = 60
	w := newWorld(seed)
	for x := range people {
		w.state(true, "%s(P%d)", []string{"Male", "Female"}[x%2], x)
		for parity, role := range []string{"Father", "Mother"} {
			if x >= 10 {
				w.state(true, "ChildOf(P%d,P%d)\n%s(P%[2]d,P%[1]d)", x, 2*w.IntN(x/2)+parity, role)
			}
		}
	}
	return w.String()
}

func TestTargetsDoNotExplainEachOther(t *testing.T) {
	t.Parallel()
	targets := []string{"Father", "Mother"}
	r := mustLearn(t, load(t, "Male(p)\nFemale(p)\nChildOf(p,p)\nFather(p,p)\nMother(p,p)\n", parents(1)), Options{Targets: targets})
	if got := predict(t, r, parents(2), targets...); got.AUCPR < 0.99 {
		t.Errorf("the AUC-PR is %v with %v", got.AUCPR, learned(r))
	}
}

// Counting the rare things of the same size would say which sizes sell, but only in these data.
func TestThingsAreNotLinkedByAnAttribute(t *testing.T) {
	m := load(t, "Size(thing,size!)\nRare(thing)\nSold(thing)\nLike(thing,thing)\n"+
		"Size(x,s) ^ Size(y,s) ^ Rare(y) => Sold(x)\nSize(x,s) ^ Size(y,s) ^ Like(x,y) => Sold(x)", "Size(A,Big) Size(B,Small) Rare(A) Sold(A) Like(A,B)")
	l := newLanguage(m, m.Signature.Predicates[2:3], &Options{Targets: []string{"Sold"}, MaxVars: DefaultMaxVars, MaxLiterals: DefaultMaxLiterals})
	if l.allows(m.Theory.Features[0].Clause) || !l.allows(m.Theory.Features[1].Clause) {
		t.Error("only the clause that also links its things by a relation should be allowed")
	}
}

func TestRatesAreLearnedWithoutTargets(t *testing.T) {
	t.Parallel()
	r := mustLearn(t, load(t, "Item(item)\nTag(item,tag)\n", tagged(1)), Options{MaxLiterals: 2})
	if got := predict(t, r, tagged(2), "Tag"); !hasFamily(r) || got.CLL < r.HeldOut[1].BaseRate.CLL+0.04 {
		t.Errorf("the CLL is %v on new data, with %v", got.CLL, r.Changes)
	}
}

const moleculeDeclarations = "Has(molecule,atom)\nKind(atom,kind)\nActive(molecule)\n"

// molecules lets each of many kinds of atom move the odds a little.
func molecules(seed uint64, count int) []string {
	var all []string
	for x := range count {
		w, logOdds := newWorld(seed<<20+uint64(x)), 0.0
		for atom := range 10 {
			kind := w.IntN(30)
			w.state(true, "Has(M%d,A%[1]d_%d)\nKind(A%[1]d_%[2]d,K%d)", x, atom, kind)
			logOdds += float64(kind%2) - 0.5
		}
		w.state(w.draw(1.5*logOdds), "Active(M%d)", x)
		all = append(all, w.String())
	}
	return all
}

func TestFindsAFamilyOverParts(t *testing.T) {
	t.Parallel()
	training, test := molecules(1, 200), strings.Join(molecules(2, 300), "")
	options := Options{Targets: []string{"Active"}, MaxLiterals: 3}
	for name, databases := range map[string][]string{"together": {strings.Join(training, "")}, "apart": training} {
		r := mustLearn(t, load(t, moleculeDeclarations, databases...), options)
		if got := predict(t, r, test, "Active"); !hasFamily(r) || got.AUCROC < 0.8 {
			t.Errorf("%s, the AUC-ROC is %v with %v", name, got.AUCROC, r.Changes)
		}
	}
}

// Families are counted by joins of their own, and on a sample. Counting each copy as a clause
// in all the data must give the same weights.
func TestFamiliesCountAsTheirCopies(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	m := load(t, moleculeDeclarations, strings.Join(molecules(1, 200), "")+"?Active(Odd)\nHas(Odd,A0_0)\n")
	l, err := newLearner(ctx, m, Options{Targets: []string{"Active"}, MaxLiterals: 3}, defaultSampling)
	if err == nil {
		err = l.search(ctx)
	}
	if err != nil || len(l.state.families) == 0 {
		t.Fatal(err, l.changes)
	}
	direct, _, err := l.fitAll(ctx, atomStdDev)
	if err != nil {
		t.Fatal(err)
	}
	l.isSampled = true
	if err := l.countExactly(ctx, l.state, nil); err != nil {
		t.Fatal(err)
	}
	counted, _, err := l.fitAll(ctx, atomStdDev)
	if err != nil || !slices.EqualFunc(direct, counted, func(a, b float64) bool { return math.Abs(a-b) < 1e-4 }) {
		t.Errorf("the weights are %v and %v: %v", direct, counted, err)
	}
}

// Half the labels are withheld. Reading them as false would halve every probability.
func TestLeavesOutAtomsWithoutLabels(t *testing.T) {
	t.Parallel()
	for _, isListed := range []bool{false, true} {
		for _, limits := range []sampling{defaultSampling, {listed: 100, drawn: 100, databases: 1}} {
			w := newWorld(1)
			for x := range 1600 {
				logOdds := -1.0
				if w.state(w.draw(0), "Wet(D%d)", x) {
					logOdds = 2
				}
				if x%2 == 0 {
					w.state(w.draw(logOdds), "Slow(D%d)", x)
				} else if !isListed {
					fmt.Fprintf(w, "?Slow(D%d)\n", x)
				}
			}
			r, err := learn(t.Context(), load(t, "Wet(day)\nSlow(day)\n", w.String()), Options{Targets: []string{"Slow"}, QueryEvidence: isListed}, limits)
			if err != nil {
				t.Fatal(err)
			}
			expectClauses(t, r, map[string]float64{"!Wet(a1) v Slow(a1)": 3})
		}
	}
}

func TestRefusesLabelsThatTeachNothing(t *testing.T) {
	for data, want := range map[string]string{
		"?Wet(A)\nSlow(A)\n!Slow(B)\n": "Wet(A) is unknown",
		"Wet(A)\nSlow(A)\n":            "no false atom of Slow is listed",
	} {
		_, err := Learn(t.Context(), load(t, "Wet(day)\nSlow(day)\n", data), Options{Targets: []string{"Slow"}, QueryEvidence: true})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTiesMustBeSmallEnoughToQuery(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{"Friends(x,y) ^ Smokes(x) => Smokes(y)": true, "Tall(x) ^ Smokes(x) => Smokes(y)": false} {
		m := load(t, smokersDeclarations+text, smokers(1, 1500, 0, 0))
		l, err := newLearner(t.Context(), m, Options{Targets: habits}, defaultSampling)
		if err != nil {
			t.Fatal(err)
		}
		if l.pool.canQuery(t.Context(), m.Theory.Features[0].Clause, estimated) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}

// clubs puts each member in one club, and each under its chair.
func clubs(seed uint64) string {
	w := newWorld(seed)
	const count = 4
	for x := range 40 {
		club := x
		if !w.state(x < count, "Chair(P%d)", x) {
			club = w.IntN(count)
			w.state(true, "Under(P%d,P%d)", x, club)
		}
		w.state(true, "In(P%d,C%d_%d)", x, seed, club)
	}
	return w.String()
}

// The rule that two in one club are under one another would put everyone in every club.
func TestWithoutTargetsNoPredicateFallsBelowItsBaseRate(t *testing.T) {
	t.Parallel()
	m := load(t, "Chair(person)\nUnder(person,person)\nIn(person,club)\n", clubs(1), clubs(2), clubs(3))
	var warnings []string
	options := Options{MaxLiterals: 3}
	options.Log.OnWarning = func(text string) { warnings = append(warnings, text) }
	r := mustLearn(t, m, options)
	for _, own := range r.HeldOut {
		if got := predict(t, r, clubs(4), own.Predicate.Name); got.CLL < clearlyWorse*own.BaseRate.CLL {
			t.Errorf("%s has a CLL of %v on new data, and held out %+v, with %v", own.Predicate.Name, got.CLL, own, learned(r))
		}
	}
	if len(r.HeldOut) != 3 || !slices.ContainsFunc(warnings, func(text string) bool { return strings.Contains(text, "It predicts Under well") }) {
		t.Errorf("the scores are %v, and the warnings %q", r.HeldOut, warnings)
	}
}

func TestWithoutTargetsChainsOfFactsAreFound(t *testing.T) {
	t.Parallel()
	r := mustLearn(t, load(t, officeDeclarations, office(1, 60, 3, 3), office(2, 50, 3, 3)), Options{MaxLiterals: 4})
	own := r.HeldOut[len(r.HeldOut)-1]
	if got := predict(t, r, office(3, 50, 3, 3), "Advises"); got.AUCPR < 3*own.BaseRate.AUCPR || got.CLL < own.BaseRate.CLL {
		t.Errorf("new data score %+v, and held-out ones %+v, with %v", got, own, learned(r))
	}
}

func TestAHarmfulTieIsDroppedAtTheEnd(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	m := load(t, "Chair(person)\nUnder(person,person)\nIn(person,club)\nIn(x,c) ^ In(y,c) => !Under(x,y)", clubs(1), clubs(2))
	l, err := newLearner(ctx, m, Options{FromEmpty: true}, defaultSampling)
	if err != nil {
		t.Fatal(err)
	}
	found, err := l.propose(ctx, l.seeds)
	if err != nil {
		t.Fatal(err)
	}
	l.state, l.validation.isRough = l.apply(ctx, l.state, edit{added: found[0]}), true
	if err := l.confirm(ctx); err != nil || len(l.state.members) > 0 || len(l.changes) != 1 {
		t.Errorf("%v, with the changes %v", err, l.changes)
	}
}
