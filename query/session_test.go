package query_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/query"
)

// twin makes random requests of a session, and keeps the lines of a file that says the same.
type twin struct {
	*rand.Rand
	t       *testing.T
	text    string
	mln     *model.MLN
	session *query.Session
	options query.Options
	lines   map[string]string
	things  int
}

func (w *twin) atom(names ...string) string {
	p := w.mln.Signature.Predicate(names[w.IntN(len(names))])
	a := facts.Atom{Predicate: p.Name}
	for _, t := range p.Args {
		name := fmt.Sprint(1 + w.IntN(w.things))
		if t.Name == "colour" {
			name = []string{"Red", "Green", "Blue", "Red", "Green", "Blue", "Pink"}[w.IntN(7)]
		}
		a.Args = append(a.Args, name)
	}
	return a.String()
}

// edits returns a few edits, and the lines after them.
func (w *twin) edits(before map[string]string, count int) (edits []facts.Fact, lines map[string]string) {
	lines = maps.Clone(before)
	var edited []string
	for range count {
		atom, prefix := w.atom("Rain", "P", "Q", "S", "S", "Likes", "Paint", "Paint", "Gave"), []string{"", "", "", "!", "!", "?", "0.7 ", "unset", "unset"}[w.IntN(9)]
		if prefix == "unset" && len(lines) > 0 {
			atom = slices.Sorted(maps.Keys(lines))[w.IntN(len(lines))]
		}
		if slices.Contains(edited, atom) {
			continue
		}
		edited = append(edited, atom)
		lines[atom] = prefix + atom
		switch prefix { // true atoms go last, so that a block never has two on the way
		case "":
			edits = append(edits, must(w.mln.ParseFacts(atom))...)
		case "unset":
			edits = slices.Insert(edits, 0, facts.Fact{Atom: must(w.mln.ParseAtoms(atom))[0], State: facts.Unlisted})
			delete(lines, atom)
		default:
			edits = slices.Insert(edits, 0, must(w.mln.ParseFacts(prefix+atom))...)
		}
	}
	return edits, lines
}

func (w *twin) load(lines map[string]string, asked string) (*model.Model, error) {
	c := oracle.Case{Model: w.text, Data: strings.Join(slices.Sorted(maps.Values(lines)), "\n")}
	return c.Load(model.Options{Queries: []string{asked}, Unknowns: true, SoftEvidence: true})
}

func (w *twin) question() string {
	open := []string{"P", "Q", "Paint", "S", "Rain"}
	switch w.IntN(10) {
	case 0:
		return fmt.Sprintf("%s v !%s", w.atom(open...), w.atom(open...))
	case 1:
		return fmt.Sprintf("Paint(%d,c),S(x,1)", 1+w.IntN(w.things))
	case 2:
		return "P"
	}
	return w.atom(open...)
}

// edit reports an error unless the session refuses just the evidence that a fresh one refuses.
func (w *twin) edit() (isRefused bool) {
	edits, lines := w.edits(w.lines, 1+w.IntN(3))
	_, err := w.session.Do(w.t.Context(), query.Request{Edits: edits})
	m, wantErr := w.load(lines, "P")
	if wantErr == nil {
		_, wantErr = query.NewSession(w.t.Context(), m, w.options)
	}
	if (err == nil) != (wantErr == nil) || err != nil && !isContradiction(err) {
		w.t.Fatalf("%v gives %v, want %v\n%s%v", edits, err, wantErr, w.text, w.lines)
	}
	if err == nil {
		w.lines = lines
	}
	return err != nil
}

// ask returns the number of telling answers that agree with a fresh run's.
func (w *twin) ask() (compared int) {
	given, lines := w.edits(w.lines, w.IntN(3))
	asked, options := w.question(), w.options
	options.MAP = w.IntN(8) == 0
	if w.IntN(4) == 0 && !options.MAP && !strings.ContainsAny(asked, " x") && asked != "P" {
		options.Why = asked
	}
	got, err := w.session.Do(w.t.Context(), query.Request{Given: given, Queries: must(w.mln.ParseQueries(asked)), MAP: options.MAP, Why: options.Why})
	var want *query.Result
	m, wantErr := w.load(lines, asked)
	if wantErr == nil {
		want, wantErr = query.Run(w.t.Context(), m, options)
	}
	fail := func() {
		w.t.Fatalf("%s gives %+v and %v, want %+v and %v\n%s%v", asked, got, err, want, wantErr, w.text, lines)
	}
	if (err == nil) != (wantErr == nil) {
		fail()
	}
	if err != nil || got.Status != query.Finished || want.Status != query.Finished {
		return 0
	}
	if len(got.Answers) != len(want.Answers) || math.Abs(got.Cost-want.Cost) > 1e-9 {
		fail()
	}
	for _, a := range got.Answers {
		i := slices.IndexFunc(want.Answers, func(b query.Answer) bool { return b.Text() == a.Text() })
		switch {
		case i < 0:
			fail()
		case options.MAP || !a.Exact || !want.Answers[i].Exact: // best states may tie
		case math.Abs(a.Probability-want.Answers[i].Probability) > 1e-9:
			fail()
		case options.Why != "" && math.Abs(totalPush(got.Explanation)-totalPush(want.Explanation)) > 1e-7:
			fail()
		case a.Probability > 0 && a.Probability < 1 && a.Probability != 0.5:
			compared++
		}
	}
	return compared
}

func totalPush(e *query.Explanation) (total float64) {
	for _, push := range e.Formulas {
		total += math.Abs(push.LogOdds)
	}
	return total
}

func TestSessionsAnswerAsFreshRuns(t *testing.T) {
	t.Parallel()
	compared, refused := 0, 0
	for seed := range uint64(90) {
		w := &twin{Rand: rand.New(rand.NewPCG(seed, 2)), t: t, lines: map[string]string{}}
		w.things, w.text = 2+w.IntN(3), oracle.RandomCase(seed, oracle.Shape{Things: 1, Hard: 0.25}).Model
		if seed%4 != 0 { // most models should be local
			w.text = strings.NewReplacer(",+", ",", "(+", "(").Replace(w.text)
		}
		if seed%3 == 0 {
			w.text = strings.NewReplacer("colour = {Red,Green,Blue}\n", "", "thing = {1}\n", "").Replace(w.text)
		}
		if seed%4 == 1 { // a learned file spells out the copies of a + formula
			w.text += "0.5 Likes(x,Red) => P(x)\n-1 Likes(x,Blue) => P(x)\n0.7 S(1,x) v Paint(x,Red)\n0.2 S(2,x) v Paint(x,Green)\n"
			w.text += "!Gave(x,Red,1) v !Q(x).\n!Gave(x,Blue,2) v !Q(x).\n"
		}
		w.options = query.Options{Effort: query.Effort{MaxSteps: 1}, Assumptions: model.Assumptions{
			Open: []string{"P", "Q"}[:1+w.IntN(2)], Closed: []string{"Gave", "Likes"}[:1+w.IntN(2)],
		}}
		w.mln = must(model.Parse(t.Context(), w.text, model.Options{}))
		var err error
		w.session, err = query.NewSession(t.Context(), w.mln.With().Asking(must(w.mln.ParseQueries("P"))...), w.options)
		if isContradiction(err) {
			continue
		}
		check(err)
		for range 12 {
			if w.edit() {
				refused++
			}
			compared += w.ask()
		}
	}
	if compared < 200 || refused < 50 {
		t.Errorf("only %d answers were worth comparing, and %d edits refused", compared, refused)
	}
}

const householdsModel = `Friends(person,person)
Smokes(person)
Cancer(person)
Lives(person,town!)
Smoggy(town)
Age(person)
1.5 Smokes(x) => Cancer(x)
1.1 Friends(x,y) => (Smokes(x) <=> Smokes(y))
0.4 Lives(x,t) ^ Smoggy(t) => Cancer(x)
0.01 Cancer(x) * Age(x)
0.3 Smokes(x) v EXIST y Friends(x,y)
!Friends(x,x).
EXIST y Friends(x,y) v Friends(y,x).
`

// households returns a session over pairs of friends, and a round of requests that leaves it as it was.
func households(t *testing.T, pairs int) (round func(i int)) {
	mln := must(model.Parse(t.Context(), householdsModel, model.Options{}))
	db := mln.NewDatabase("households")
	for i := range pairs {
		text := fmt.Sprintf("Friends(A%d,B%[1]d) Lives(A%[1]d,T%[2]d) Lives(B%[1]d,T%[2]d) Smoggy(T%[2]d) 0.6 Smokes(B%[1]d)\nAge(A%[1]d) 40", i, i/10)
		for _, fact := range must(mln.ParseFacts(text)) {
			check(db.Apply(fact))
		}
	}
	session := must(query.NewSession(t.Context(), mln.With(db).Asking(must(mln.ParseQueries("Smokes,Cancer"))...), query.Options{}))
	want := math.NaN()
	return func(i int) {
		edits := must(mln.ParseFacts(fmt.Sprintf("Friends(New%d,A%d) Lives(New%[1]d,T0) 0.9 Smokes(New%[1]d)", i, i%pairs)))
		request := query.Request{Edits: edits, Queries: must(mln.ParseQueries(fmt.Sprintf("Cancer(A%d)", i%pairs)))}
		got := must(session.Do(t.Context(), request)).Answers[0].Probability
		if math.IsNaN(want) {
			want = must(query.Run(t.Context(), mln.With(db).Asking(request.Queries...), query.Options{Assumptions: model.Assumptions{Open: []string{"Smokes"}}})).Answers[0].Probability
		}
		if math.Abs(got-want) > 1e-12 {
			t.Fatalf("round %d gives %v, want %v", i, got, want)
		}
		for k := range edits {
			edits[k].State = facts.Unlisted
		}
		must(session.Do(t.Context(), query.Request{Edits: edits}))
	}
}

func TestARequestAllocatesAsMuchInAnyDatabase(t *testing.T) {
	allocated := func(pairs int) float64 {
		round := households(t, pairs)
		round(0)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for i := range 50 {
			round(i)
		}
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	if small, large := allocated(50), allocated(10_000); large > 1.3*small {
		t.Errorf("the rounds allocate %.0f bytes among 50 pairs, and %.0f among 10,000", small, large)
	}
}

func TestASessionFreesTheConstantsThatLeft(t *testing.T) {
	t.Parallel()
	mln := must(model.Parse(t.Context(), "P(t)\nQ(t)\n1 P(x) => Q(x)\n1 Q(Named)", model.Options{}))
	db := mln.NewDatabase("churn")
	session := must(query.NewSession(t.Context(), mln.With(db).Asking(must(mln.ParseQueries("Q"))...), query.Options{}))
	for i := range 5000 {
		atom := facts.NewAtom("P", fmt.Sprint(i))
		must(session.Do(t.Context(), query.Request{Edits: []facts.Fact{{Atom: atom}, {Atom: atom, State: facts.Unlisted}}}))
	}
	if held := db.Domains[0].Len(); held > 500 {
		t.Errorf("%d constants are held", held)
	}
	result := must(session.Do(t.Context(), query.Request{Given: must(mln.ParseFacts("P(Named)")), Queries: must(mln.ParseQueries("Q(Named)"))}))
	if got, want := result.Answers[0].Probability, 1/(1+math.Exp(-2)); math.Abs(got-want) > 1e-12 {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestASessionRefusesWhatBreaksFarAway(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ formulas, data, set, unset string }{
		{"1 P(x) ^ Q(y) ^ x < y => R(x,y)", "P(1) Q(2)", "P(Name)", ""},
		{"P(x) => Q(x).", "P(A)", "Q(B)", ""},                                                // Q is closed now
		{"Q(x).", "Q(A)", "P(B)", ""},                                                        // a new constant
		{"EXIST y !Q(y).", "Q(A) P(B)", "", "P(B)"},                                          // the witness leaves
		{"P(x) => EXIST y R(x,y).", "P(A) !R(A,A) Q(B)", "", "Q(B)"},                         // the last hope leaves
		{"!Kind(x,k) v !P(x).", "P(A) !Kind(A,K1) !Kind(B,K2) Kind(B,K3)", "", "Kind(B,K3)"}, // a value is forced
		{"P(x) => EXIST k Mark(x,k).", "P(A)", "Mark(B,K1)", ""},                             // the first of a type
	} {
		text := "P(t)\nQ(t)\nR(t,t)\nKind(t,kind!)\n*Mark(t,kind)\n" + c.formulas
		m := must(oracle.Case{Model: text, Data: c.data}.Load(model.Options{Queries: []string{"R"}}))
		db := m.NewDatabase("edited")
		for _, fact := range must(m.ParseFacts(c.data)) {
			check(db.Apply(fact))
		}
		session := must(query.NewSession(t.Context(), m.With(db).Asking(m.Queries...), query.Options{}))
		edits, before := must(m.ParseFacts(c.set+c.unset)), db.Len()
		if c.unset != "" {
			edits[0].State = facts.Unlisted
		}
		if _, err := session.Do(t.Context(), query.Request{Edits: edits}); err == nil || db.Len() != before {
			t.Errorf("%+v gives %v and leaves %d facts", c, err, db.Len())
		}
	}
}
