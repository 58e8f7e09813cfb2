package query_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/query"
	"github.com/athanor/athanor/weights"
)

// editor changes a database at random, and keeps the lines of a file that says the same.
type editor struct {
	*rand.Rand
	db    *facts.Database
	lines map[string]string
	atoms []facts.Atom
}

// atom draws from more things than the model declares.
func (e *editor) atom() facts.Atom {
	if len(e.atoms) > 0 && e.IntN(2) == 0 {
		return e.atoms[e.IntN(len(e.atoms))]
	}
	p := e.db.Signature.Predicates[e.IntN(len(e.db.Signature.Predicates))]
	a := facts.Atom{Predicate: p.Name}
	for _, t := range p.Args {
		names := map[string][]string{"thing": {"1", "2", "3"}, "colour": {"Red", "Green", "Blue"}}[t.Name]
		a.Args = append(a.Args, names[e.IntN(len(names))])
	}
	e.atoms = append(e.atoms, a)
	return a
}

func (e *editor) edit(t *testing.T) {
	a, prefix := e.atom(), []string{"", "", "!", "?", "0.7 ", "unset", "unset", "unset"}[e.IntN(8)]
	var err error
	switch prefix {
	case "", "!":
		err = e.db.Set(a, prefix == "")
	case "?":
		err = e.db.SetUnknown(a)
	case "unset":
		err = e.db.Unset(a)
	default:
		err = e.db.SetProbability(a, 0.7)
	}
	switch {
	case err != nil && !isContradiction(err):
		t.Fatal(err)
	case prefix == "unset":
		delete(e.lines, a.String())
	case err == nil:
		e.lines[a.String()] = prefix + a.String()
	}
}

func isContradiction(err error) bool {
	_, is := errors.AsType[*logic.Contradiction](err)
	return is
}

// exactAnswers returns the probabilities by atom, with NaN for those that were sampled.
func exactAnswers(t *testing.T, m *model.Model) (map[string]float64, error) {
	result, err := query.Run(t.Context(), m, query.Options{
		Assumptions: model.Assumptions{Closed: []string{"Gave", "Likes"}}, Effort: query.Effort{MaxSteps: 1},
	})
	if err != nil {
		return nil, err
	}
	answers := map[string]float64{}
	for _, a := range result.Answers {
		answers[a.Text()] = a.Probability
		if !a.Exact {
			answers[a.Text()] = math.NaN()
		}
	}
	return answers, nil
}

func within(tolerance float64) func(a, b float64) bool {
	return func(a, b float64) bool { return !(math.Abs(a-b) > tolerance) }
}

func TestEditsAnswerAsAFreshLoad(t *testing.T) {
	t.Parallel()
	compared := 0
	for seed := range uint64(60) {
		c := oracle.RandomCase(seed, oracle.Shape{Things: 1, Hard: 0.15})
		mln := must(model.Parse(t.Context(), c.Model, model.Options{}))
		e := &editor{Rand: rand.New(rand.NewPCG(seed, 1)), db: mln.NewDatabase("edited"), lines: map[string]string{}}
		for range 12 {
			for range 1 + e.IntN(3) {
				e.edit(t)
			}
			asked := []string{"P,Q,Paint", "S(x,1),Rain", "P(3)"}[e.IntN(3)]
			c.Data = strings.Join(slices.Sorted(maps.Values(e.lines)), "\n")
			want, wantErr := exactAnswers(t, must(c.Load(model.Options{Queries: []string{asked}, Unknowns: true, SoftEvidence: true})))
			got, err := exactAnswers(t, mln.With(e.db).Asking(must(mln.ParseQueries(asked))...))
			if isContradiction(err) != (err != nil) || (err == nil) != (wantErr == nil) || !maps.EqualFunc(got, want, within(1e-9)) {
				t.Fatalf("%s gives %v and %v, want %v and %v\n%s", asked, got, err, want, wantErr, c)
			}
			for _, p := range got {
				if p > 0 && p < 1 && p != 0.5 {
					compared++
				}
			}
		}
	}
	if compared < 500 {
		t.Errorf("only %d answers were worth comparing", compared)
	}
}

func TestLearnedMLNAnswersAsItsFile(t *testing.T) {
	t.Parallel()
	for seed := range uint64(60) {
		c := oracle.RandomCase(seed, oracle.Shape{Things: 2, Hard: 0.15})
		learned := must(weights.Learn(t.Context(), must(c.Load(model.Options{AddUnitClauses: true})), weights.Options{Generative: true, PriorStdDevs: []float64{2}}))
		var file strings.Builder
		check(learned.MLN.Write(&file))
		evidence := learned.MLN.NewDatabase("evidence")
		check(evidence.Set(facts.NewAtom("P", "1"), true))
		got, err := exactAnswers(t, learned.MLN.With(evidence).Asking(must(learned.MLN.ParseQueries("Q,S,Paint"))...))
		want, wantErr := exactAnswers(t, must(oracle.Case{Model: file.String(), Data: "P(1)"}.Load(model.Options{Queries: []string{"Q,S,Paint"}})))
		if (err == nil) != (wantErr == nil) || !maps.EqualFunc(got, want, within(1e-4)) {
			t.Fatalf("got %v and %v, want %v and %v\n%s", got, err, want, wantErr, file.String())
		}
	}
}

const friendsModel = "Friends(person,person)\nSmokes(person)\nCancer(person)\n2 Friends(x,y) ^ Smokes(x) => Cancer(y)"

func TestARowAddedAfterAQueryCounts(t *testing.T) {
	m := must(oracle.Case{Model: friendsModel, Data: "Friends(A,B) Smokes(B)"}.Load(model.Options{Queries: []string{"Cancer(B)"}}))
	for _, want := range []float64{0.5, 1 / (1 + math.Exp(-2))} {
		if got := must(query.Run(t.Context(), m, query.Options{})).Answers[0].Probability; math.Abs(got-want) > 1e-12 {
			t.Errorf("got %v, want %v", got, want)
		}
		m.Databases[0].Relations[m.Signature.Predicate("Smokes").ID].True.Add([]int32{0})
	}
}

func TestGoroutinesShareAModelAndItsFacts(t *testing.T) {
	mln := must(model.Parse(t.Context(), friendsModel, model.Options{}))
	db := mln.NewDatabase("shared")
	for _, a := range []facts.Atom{facts.NewAtom("Smokes", "Gone"), facts.NewAtom("Smokes", "P0"), facts.NewAtom("Friends", "P0", "P1")} {
		check(db.Set(a, true))
	}
	check(db.Unset(facts.NewAtom("Smokes", "Gone")))
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			want := 0.5 // also for the people whom only the query names
			if i == 1 {
				want = 1 / (1 + math.Exp(-2))
			}
			asked := must(mln.ParseQueries(fmt.Sprintf("Cancer(P%d)", i)))
			if got := must(query.Run(t.Context(), mln.With(db).Asking(asked...), query.Options{})).Answers[0]; math.Abs(got.Probability-want) > 1e-12 {
				t.Errorf("%s is %v, want %v", got.Text(), got.Probability, want)
			}
		})
	}
	all.Wait()
	if got := db.Domains[0].Names(); !slices.Equal(got, []string{"P0", "P1"}) {
		t.Errorf("the queries left the constants %v", got)
	}
}

func TestErrorsAreTyped(t *testing.T) {
	for _, c := range []oracle.Case{
		{Model: "P(t)\nQ(t)", Data: "P(A)\n!P(A)"},
		{Model: "P(t,c!)\nQ(t)", Data: "P(A,X)\nP(A,Y)"},
		{Model: "P(t,c!)\nQ(t)", Data: "!P(A,X)\n!P(A,Y)"},
		{Model: "P(t)\nQ(t)\nP(x).", Data: "!P(A)"},
		{Model: "P(t)\nQ(t)\nP(x) => Q(x).\nP(x) => !Q(x).", Data: "P(A)"},
	} {
		m, err := c.Load(model.Options{Queries: []string{"Q"}})
		if err == nil {
			_, err = query.Run(t.Context(), m, query.Options{})
		}
		if !isContradiction(err) || strings.Contains(err.Error(), " -") {
			t.Errorf("got %v, want a contradiction that names no flag\n%s", err, c)
		}
	}
	mln, other := must(model.Parse(t.Context(), "P(t)", model.Options{})), must(model.Parse(t.Context(), "P(t)", model.Options{}))
	for option, m := range map[string]*model.Model{
		"Model.Databases": mln.With(other.NewDatabase("other")).Asking(must(mln.ParseQueries("P"))...),
		"Model.Queries":   mln.With().Asking(must(other.ParseQueries("P"))...),
	} {
		_, err := query.Run(t.Context(), m, query.Options{})
		if got, is := errors.AsType[*logic.OptionError](err); !is || got.Option != option {
			t.Errorf("got %v, want an error in %s", err, option)
		}
	}
}
