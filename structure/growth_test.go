package structure

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/cnf"
)

func mustStart(t *testing.T, text string, options Options, databases ...string) *learner {
	t.Helper()
	l, err := newLearner(t.Context(), load(t, text, databases...), options, defaultSampling)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// tags gives each of some things a colour, and each of some tags to so many of them at random.
func tags(w *world, things, count, each int) (declarations string) {
	for x := range things {
		w.state(true, "Colour(T%d,C%d)", x, x%3)
	}
	for tag := range count {
		declarations += fmt.Sprintf("Tag%d(thing)\n", tag)
		for _, x := range w.Perm(things)[:each] {
			w.state(true, "Tag%d(T%d)", tag, x)
		}
	}
	return declarations + "Colour(thing,colour!)\n"
}

func TestManyPredicatesMeetTheirPartners(t *testing.T) {
	t.Parallel()
	const things, count = 300, 100
	w := newWorld(1)
	text := tags(w, things, count, 15) + "Wet(thing)\nCold(thing)\nDry(thing)\nRipe(thing)\n"
	for x := range things {
		isWet := w.state(w.draw(-1), "Wet(T%d)", x)
		w.state(isWet != w.draw(-3), "Cold(T%d)", x)
		w.state(!isWet && w.draw(1), "Dry(T%d)", x)
		w.state(x%3 == 0 != w.draw(-3), "Ripe(T%d)", x)
	}
	r := mustLearn(t, load(t, text, w.String()), Options{MaxLiterals: 2})
	for _, pair := range [][2]string{{"Wet", "Cold"}, {"Wet", "Dry"}, {"Ripe", "C0"}} {
		if !slices.ContainsFunc(r.Changes, func(c Change) bool {
			return c.Added != nil && strings.Contains(c.Added.String(), pair[0]) && strings.Contains(c.Added.String(), pair[1])
		}) {
			t.Errorf("nothing joins %v in %v", pair, learned(r))
		}
	}
	if allPairs := 3 * count * count / 2; r.Candidates > allPairs/2 {
		t.Errorf("%d clauses were counted, of %d", r.Candidates, allPairs)
	}
}

// Everyone has every relation, and no path follows an absent fact, so only pairs show this rule.
func TestRelationsThatExcludeEachOtherArePartners(t *testing.T) {
	t.Parallel()
	const people, count = 30, 40
	w, text := newWorld(1), ""
	for relation := range count {
		text += fmt.Sprintf("R%d(person,person)\n", relation)
	}
	for pair := range people * people {
		isLast := false
		for relation := range count {
			isLast = w.state(w.draw(-1) && (relation < count-1 || !isLast), "R%d(P%d,P%d)", relation, pair/people, pair%people)
		}
	}
	l := mustStart(t, text, Options{}, w.String())
	last := l.model.Signature.Predicates[count-2:]
	if partners := l.language.extenders(cnf.UnitClause(last[0]), count); len(partners) != breadth || partners[1] != last[1] {
		t.Errorf("the partners are %v", partners)
	}
}

func TestTargetsShareTheListedAtoms(t *testing.T) {
	t.Parallel()
	const things, each = 2000, 10
	w := newWorld(1)
	m := load(t, tags(w, things, 100, each), w.String())
	l, err := newLearner(t.Context(), m, Options{}, sampling{listed: 3000, drawn: 1 << 14, databases: 1})
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range l.panels[:100] {
		if len(p.atoms) < 10*each || len(p.atoms) > 20*each {
			t.Fatalf("%s has %d facts, and lists %d atoms", p.pred.Name, each, len(p.atoms))
		}
	}
	if colours := l.panels[100]; colours.isSampled {
		t.Errorf("only %d atoms of the colours are listed", len(colours.atoms))
	}
}

// Each of the two copies may go, but not both.
func TestUselessClausesGoTogether(t *testing.T) {
	t.Parallel()
	const things, count = 400, 40
	w := newWorld(1)
	text := tags(w, things, count, 100) + "Sold(thing)\nCheap(thing)\nOnSale(thing)\nCheap(x) => Sold(x)\nOnSale(x) => Sold(x)\n"
	for tag := range count {
		text += fmt.Sprintf("Tag%d(x) => Sold(x)\n", tag)
	}
	for x := range things {
		isCheap := w.state(w.draw(0), "Cheap(T%d)", x)
		w.state(isCheap, "OnSale(T%d)", x)
		w.state(isCheap != w.draw(-0.4), "Sold(T%d)", x)
	}
	r := mustLearn(t, load(t, text, w.String()), Options{Targets: []string{"Sold"}, MaxLiterals: 2})
	clauses := learned(r)
	if len(clauses) > count/2 || len(r.Changes) > count/4 || clauses["Sold(a1) v !Cheap(a1)"]+clauses["Sold(a1) v !OnSale(a1)"] < 0.4 {
		t.Errorf("%d changes leave %v", len(r.Changes), clauses)
	}
}

func TestRareCoincidencesAreNotOverrated(t *testing.T) {
	t.Parallel()
	w := newWorld(1)
	for x := range 2000 {
		w.state(x < 20, "Red(T%d)", x)
		w.state(x >= 17 && x < 37, "Sold(T%d)", x)
	}
	l := mustStart(t, "Red(thing)\nSold(thing)\n", Options{}, w.String())
	if err := l.seed(t.Context()); err != nil || len(l.pool.live) < 5 {
		t.Fatal(err)
	}
	for _, c := range l.pool.live {
		if refit := l.try(t.Context(), edit{added: c}); len(c.clause.Literals) > 1 && math.Abs(c.gain/refit.gain-1) > 0.3 {
			t.Errorf("%s: estimated %v, but a refit gains %v", c.clause, c.gain, refit.gain)
		}
	}
}

func TestAClauseWithTooSmallAWeightIsRefittedOnce(t *testing.T) {
	t.Parallel()
	for minWeight, want := range map[float64]bool{0.01: true, 5: false} {
		l := mustStart(t, smokersDeclarations, Options{Targets: []string{"Cancer"}, MinWeight: minWeight, MaxLiterals: 2}, smokers(0, 300, 0, 2))
		if err := l.seed(t.Context()); err != nil {
			t.Fatal(err)
		}
		edits := worthiest(l.additions(l.pool.live, 0), 1)
		if _, err := l.best(t.Context(), edits); err != nil {
			t.Fatal(err)
		}
		l.MinWeight = 0
		if again, err := l.best(t.Context(), edits); err != nil || again != nil != want {
			t.Errorf("after a refit with weights from %v, the next gives %v, %v", minWeight, again, err)
		}
	}
}

func TestSymmetricEvidenceHasOneSpelling(t *testing.T) {
	t.Parallel()
	const text = smokersDeclarations + `Friends(x,y) ^ Friends(y,z) ^ Tall(z) => Smokes(x)
		Friends(y,x) ^ Friends(y,z) ^ Tall(z) => Smokes(x)
		Friends(x,y) ^ Friends(y,x) => Smokes(x)`
	const mutual = "Friends(A,B)\nFriends(B,A)\nTall(A)\nSmokes(B)\n"
	for _, c := range []struct {
		data       string
		targets    []string
		isMirrored bool
	}{{mutual, habits, true}, {mutual + "Friends(A,C)\n", habits, false}, {mutual, nil, false}} {
		l := mustStart(t, text, Options{Targets: c.targets}, c.data)
		l.language.stage = tied
		f := l.model.Theory.Features
		if isSame := l.language.key(f[0].Clause) == l.language.key(f[1].Clause); isSame != c.isMirrored || l.language.allows(f[2].Clause) == c.isMirrored {
			t.Errorf("%+v: the spellings are the same: %v", c, isSame)
		}
	}
}

func TestManyDatabasesShareTheGroundingsOfATie(t *testing.T) {
	t.Parallel()
	for count, want := range map[int]bool{5: true, 40: false} {
		databases := slices.Repeat([]string{smokers(1, 400, 0, 0)}, count)
		l := mustStart(t, smokersDeclarations+"Tall(x) ^ Smokes(x) => Smokes(y)", Options{Targets: habits, FromEmpty: true}, databases...)
		if l.pool.canQuery(t.Context(), l.seeds[0], estimated) != want {
			t.Errorf("with %d databases: want %v", count, want)
		}
	}
}

func TestAGivenQuantifierCanMakeAGroupTooDense(t *testing.T) {
	t.Parallel()
	for people, want := range map[int]bool{10: true, 200: false} {
		l := mustStart(t, smokersDeclarations+"[Friends(x,y) => EXIST z Friends(x,z) ^ Friends(z,y)]", Options{Targets: []string{"Friends"}}, smokers(1, people, 0, 2))
		if l.groups[0].canHide() != want {
			t.Errorf("with %d people: want %v", people, want)
		}
	}
}

// The shorter clause promises nothing beside the given one, so a cache would let it go first.
func TestAFullCacheKeepsWhatPruningNeeds(t *testing.T) {
	t.Parallel()
	l := mustStart(t, smokersDeclarations+"Smokes(x) ^ Tall(x) => Cancer(x)", Options{Targets: habits}, smokers(0, 600, 0, 2))
	l.pool.maxBytes = 1
	if err := l.adopt(t.Context()); err != nil {
		t.Fatal(err)
	}
	l.language.stage = tied
	m := l.state.members[0]
	if err := l.revise(t.Context(), m); err != nil {
		t.Fatal(err)
	}
	for _, r := range m.revisions {
		if isShorter := len(r.clause.Literals) < len(m.clause.Literals); r.isAvailable() != isShorter {
			t.Errorf("%s is available: %v", r.clause, r.isAvailable())
		}
	}
	if !slices.ContainsFunc(m.revisions, revision.isAvailable) {
		t.Errorf("none of %d revisions is available", len(m.revisions))
	}
}

// Next is too sparse to gain much, so a chain of it is cheap, and chance on Mood could pay for it.
func TestFindsNoChainInNoise(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		w := newWorld(seed)
		for step := range 800 {
			w.state(true, "Next(T%d,T%d)\nMood(T%[1]d,M%[3]d)\nSign(T%[1]d,S%[4]d)", step, step+1, w.IntN(3), w.IntN(4))
		}
		const text = "Next(time,time)\nMood(time,mood!)\nSign(time,sign!)\nNext(t,u) ^ Mood(t,+a) => Mood(u,+b)\nSign(t,+s) => Mood(t,+a)\n"
		if r := mustLearn(t, load(t, text, w.String()), Options{}); len(r.Changes) > 0 {
			t.Errorf("seed %d: %v", seed, r.Changes)
		}
	}
}
