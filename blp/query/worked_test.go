package query_test

import (
	"fmt"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/blp/query"
)

// ask loads the test files that names lists, adds a text, and answers all queries.
func ask(t *testing.T, names, text string, options query.Options) (*query.Result, error) {
	t.Helper()
	var paths []string
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, "../testdata/"+name+".blp")
	}
	program, err := blp.Load(t.Context(), paths...)
	if err == nil {
		program.Queries = nil
		err = program.Parse(t.Context(), "text", text)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return query.Ask(t.Context(), program, &blp.Data{}, options)
}

// figures returns an answer's probabilities, or its mean and variance.
func figures(a query.Answer) []float64 {
	switch {
	case a.P == nil:
		return []float64{a.Mean, a.Variance}
	case a.Atom.Pred.IsBoolean():
		return a.P[:1]
	}
	return a.P
}

func near(got, want []float64, tolerance float64) bool {
	return len(got) == len(want) && floats.Distance(got, want, 1) <= tolerance
}

func TestWorkedCases(t *testing.T) {
	const blood, heights = "blood family", "heights family"
	for _, c := range []struct {
		files, query string
		nodes        int
		want         []float64
	}{
		{"alarm", "alarm(h1)", 3, []float64{0.06198}},
		{"alarm", "burglary(h1) | calls(ida) = true, calls(jon) = true", 5, []float64{0.589105641}},
		{"alarm", "burglary(h1) | calls(ida), calls(jon), calls(kim)", 8, []float64{0.504058917}},
		{"alarm", "quake | calls(ida), calls(jon) = false, alarm(h2)", 7, []float64{0.170285540}},
		{blood, "bt(fay)", 11, []float64{0.45, 0.13, 0.06, 0.36}},
		{blood, "bt(gus)", 11, []float64{0.4125, 0.1225, 0.045, 0.42}},
		{blood, "bt(gus) | bt(ann) = a, bt(fay) = ab", 17, []float64{0.66625, 0.111666667, 0.097083333, 0.125}},
		{blood, "mc(cal) | bt(gus) = o, bt(bob) = b", 12, []float64{0.087591241, 0.029197080, 0.883211679}},
		{"fever", "fever(al)", 4, []float64{0.3461744}},
		{"fever", "fever(ed)", 3, []float64{0.1536}},
		{"fever", "fever(al) | sick(bo), sick(cy) = false, chilled(al) = false", 4, []float64{0.658}},
		{"fever", "sick(bo) | fever(al)", 4, []float64{0.421794333}},
		{"fever", "sick(bo) | fever(al), fever(ed)", 6, []float64{0.340576929}},
		{"links", "up(n4)", 4, []float64{0.66591}},
		{"links", "up(n6)", 6, []float64{0.634789071}},
		{"links", "up(n6) | up(n4) = false", 6, []float64{0.141372385}},
		{"links", "up(n3) | up(n6), up(n5) = false", 6, []float64{0.864253394}},
		{heights, "height(fay)", 5, []float64{171.5, 48.05}},
		{heights, "height(cal) | height(ann) = 160, height(bob) = 185", 3, []float64{174.5, 25}},
		{heights, "height(dee) | height(cal) = 185", 4, []float64{178.169398907, 37.802498048}},
		{heights, "height(bob) | height(fay) = 190, height(dee) = 165, height(ann) = 172", 6, []float64{169.007143452, 36.857680627}},
		// By hand: sun follows sun with 0.9, and rain with 0.3.
		{"weather", "sky(next(next(0)))", 3, []float64{0.84, 0.16}},
		{"weather", "forecast(next(0))", 4, []float64{0.76, 0.24}},
		{"weather", "forecast(0) | says(ida, 0) = rain", 4, []float64{0.4, 0.6}},
		{"weather", "warmth(next(0))", 3, []float64{16.5, 0.9*4 + 0.1*9 + 0.9*0.1*35*35}},
	} {
		result, err := ask(t, c.files, "?- "+c.query+".", query.Options{})
		if err != nil {
			t.Errorf("%s: %v", c.query, err)
		} else if got := figures(result.Replies[0].Answers[0]); !near(got, c.want, 1e-8) || result.Nodes() != c.nodes {
			t.Errorf("%s: got %v from %d nodes, want %v from %d", c.query, got, result.Nodes(), c.want, c.nodes)
		}
	}
}

func TestErrorsNameTheAtoms(t *testing.T) {
	for _, c := range [][3]string{
		{"alarm", "?- alarm(h3).", "text:1: alarm(h3) is undefined: no clause derives it, so it is not a random variable"},
		{"alarm", "calls(lee) = true. ?- quake.", "text:1: calls(lee) is undefined"},
		{"alarm", "quake = true.\n?- alarm(h1) | quake = false.", "text:2: quake = false contradicts quake = true at text:1"},
		{"alarm", "near(ida, h2). ?- calls(ida).", "calls(ida) has 2 groundings"},
		{"alarm", `house("Mill"). ?- alarm(Mill).`, `Mill is a variable here but a constant in the data`},
		{"alarm", "bayesian p. p | quake. ?- p.", "text:1: p needs this clause, which has no distribution"},
		{"blood family", "?- bt(dee) | bt(ann) = o, bt(cal) = ab.", "the evidence has probability 0: bt(cal) = ab is impossible given bt(ann) = o"},
		{"blood family", "?- bt(eve) | mc(ann) = o, pc(ann) = o, bt(ann) = a.", "bt(ann) = a is impossible given mc(ann) = o, pc(ann) = o"},
		{"links", "link(n6, n2). ?- up(n6).", "the network has a cycle: up(n6) -> up(n2) -> up(n"},
		{"links", "link(n7, n7). ?- up(n7).", "up(n7) is undefined"},
		{"links", "up(N) | up(f(N)) ~ {_: 1}. ?- up(n1).", "an atom may have only finitely many ancestors"},
		{"weather", "?- sky.", "builds ever more or ever larger terms"},
	} {
		if _, err := ask(t, c[0], c[1], query.Options{}); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %s", c[1], err, c[2])
		}
	}
}

func TestGrowingPedigree(t *testing.T) {
	for _, n := range []int{2, 7, 8, 10, 15, 2000} {
		var text strings.Builder
		fmt.Fprintf(&text, "founder(c0). ?- bt(c%d).\n", n)
		for g := 1; g <= n; g++ {
			fmt.Fprintf(&text, "founder(f%d). mother(f%[1]d, c%[1]d). father(c%d, c%[1]d). bt(c%[2]d) = %c.\n", g, g-1, "ab"[(g-1)%2])
		}
		result, err := ask(t, "blood", text.String(), query.Options{})
		if err != nil {
			t.Fatal(err)
		}
		want := [][]float64{{0.15, 0.4, 0.15, 0.3}, {0.6, 0.05, 0.05, 0.3}}[n%2]
		if got := result.Replies[0].Answers[0].P; !near(got, want, 1e-10) {
			t.Errorf("%d generations: got %v, want %v", n, got, want)
		}
	}
}

func TestRecursiveRulesOverTerms(t *testing.T) {
	result, err := ask(t, "weather", `bayesian soaked(time) combine noisy_or.
		soaked(T) | later(T, U), sky(U) ~ {rain: 1; sun: 0}.
		?- soaked(next(next(next(0)))).`, query.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := figures(result.Replies[0].Answers[0]); !near(got, []float64{1 - 0.9*0.9}, 1e-12) {
		t.Errorf("got %v", got)
	}
}

func TestAnswersReadBack(t *testing.T) {
	result, err := ask(t, "weather", `?- says(P, 0), warmth(0), sky(0) | warmth(0) = 3. ?- warmth(next(0)).`, query.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := result.Write(&text); err != nil {
		t.Fatal(err)
	}
	program, err := blp.Load(t.Context(), "../testdata/weather.blp")
	if err != nil {
		t.Fatal(err)
	}
	before := len(program.Clauses)
	if err := program.Parse(t.Context(), "answers", text.String()); err != nil || len(program.Clauses) != before+4 {
		t.Errorf("%v\n%s", err, &text)
	}
}

// The first release wrote this file, and every later one must read it alike. Never
// regenerate it.
func TestOldLearnedFileOpens(t *testing.T) {
	program, err := blp.Load(t.Context(), "../testdata/learned-v1.blp")
	if err != nil {
		t.Fatal(err)
	}
	data, err := program.LoadData(t.Context(), "../testdata/learned-v1.db")
	if err == nil {
		err = program.Parse(t.Context(), "text", `?- advisedBy("Sam", "Pat"), advisedBy("Tia", "Pat"), advisedBy("Sam", "Quin").`)
	}
	if err != nil {
		t.Fatal(err)
	}
	result, err := query.Ask(t.Context(), program, data, query.Options{})
	if err != nil {
		t.Fatal(err)
	}
	const noLeak = 1 - 0.00509336
	for i, want := range []float64{1 - noLeak*(1-0.620554)*(1-0.0160509), 1 - noLeak*(1-0.0223866), 1 - noLeak} {
		if a := result.Replies[0].Answers[i]; !near(figures(a), []float64{want}, 1e-12) {
			t.Errorf("got %s, want %v", a, want)
		}
	}
}
