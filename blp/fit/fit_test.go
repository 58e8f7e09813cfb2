package fit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/blp/bayes"
	"github.com/athanor/athanor/blp/internal/support"
	"github.com/athanor/athanor/logic"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(t *testing.T, text string) *blp.Program {
	t.Helper()
	p := &blp.Program{}
	if err := p.Parse(t.Context(), "text", text); err != nil {
		t.Fatal(err)
	}
	return p
}

// parameters lists all but the last probability of each row, and each real row's
// intercept, weights and deviation.
func parameters(p *blp.Program) (all []float64) {
	for _, c := range p.Clauses {
		for _, row := range c.Rows {
			if row.P != nil {
				all = append(all, row.P[:len(row.P)-1]...)
			} else {
				all = append(append(append(all, row.Intercept), row.Weights...), math.Sqrt(row.Variance))
			}
		}
	}
	return all
}

func expect(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if len(got) != len(want) || !(floats.Distance(got, want, math.Inf(1)) <= tolerance) {
		t.Errorf("%s:\n got %.6g\nwant %.6g", what, got, want)
	}
}

// objectiveAt returns the objective, and the point that a program's rows are.
func objectiveAt(t *testing.T, p *blp.Program, alpha float64) (*objective, []float64) {
	f := &fitter{Options: Options{Alpha: alpha}, program: p, tallies: map[*blp.Clause]*bayes.Tally{}}
	if err := f.build(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	must(f.survey())
	return f.newObjective(must(bayes.NewLikelihood(t.Context(), f.networks)))
}

func smokers() string {
	text := `type person. bayesian smokes(person). bayesian cough(person).
		smokes(P) | P: person ~ 0.5.
		cough(P) | smokes(P) ~ {true: 0.6; false: 0.3}.`
	for person, row := range strings.Fields("tt tt tt tf ft ff ff ff ?t ?t ?t ?f") {
		text += fmt.Sprintf("cough(%d) = %v. ", person, row[1] == 't')
		if row[0] != '?' {
			text += fmt.Sprintf("smokes(%d) = %v. ", person, row[0] == 't')
		}
	}
	return text
}

func TestWorkedMissingValues(t *testing.T) {
	p := parse(t, smokers())
	o, x := objectiveAt(t, p, 0)
	gradient := make([]float64, len(x))
	expect(t, "log-likelihood", []float64{-o.Evaluate(x, gradient)}, []float64{-13.261302773}, 1e-8)
	floats.Div(gradient, o.units)
	expect(t, "descent", gradient, []float64{-0.363636364, -1.181818182, -0.309090909}, 1e-8)

	result := must(Fit(t.Context(), p, nil, Options{}))
	expect(t, "maximum", append(parameters(p), result.LogLikelihood), []float64{13.0 / 24, 21.0 / 26, 7.0 / 22, -12.649000349}, 1e-5)
	must(Fit(t.Context(), p, nil, Options{Method: Counting}))
	expect(t, "counts", parameters(p), []float64{0.5, 0.75, 0.25}, 1e-8)
	must(Fit(t.Context(), p, nil, Options{Method: Counting, Alpha: 1}))
	expect(t, "smoothed counts", parameters(p), []float64{0.5, 4.0 / 6, 2.0 / 6}, 1e-8)
}

func TestWorkedNoisyOr(t *testing.T) {
	text := "type t. logical cause(t, t). bayesian h(t) combine noisy_or. h(X) | cause(X, Y)."
	for x, value := range "ttfftttf" {
		text += fmt.Sprintf("cause(%d, a). h(%[1]d) = %v. ", x, value == 't')
		if x >= 4 {
			text += fmt.Sprintf("cause(%d, b). ", x)
		}
	}
	p := parse(t, text)
	must(Fit(t.Context(), p, nil, Options{}))
	expect(t, "maximum", parameters(p), []float64{0.5}, 1e-5)
	must(Fit(t.Context(), p, nil, Options{Method: Counting}))
	expect(t, "counts", parameters(p), []float64{2.0 / 3}, 1e-8)
}

const known = `type person. logical root(person). logical knows(person, person). logical heir(person, person).
	bayesian sick(person) combine noisy_or.
	bayesian mood(person): {low, even, high} combine average.
	bayesian weight(person): real.
	sick(P) | P: person ~ 0.25.
	sick(P) | knows(Q, P), sick(Q) ~ {true: 0.6; false: 0.1}.
	mood(P) | sick(P) ~ {true: [0.6, 0.3, 0.1]; false: [0.1, 0.3, 0.6]}.
	mood(P) | heir(Q, P), mood(Q) ~ {low: [0.7, 0.2, 0.1]; even: [0.2, 0.6, 0.2]; high: [0.1, 0.1, 0.8]}.
	weight(P) | root(P), sick(P) ~ {true: normal(-1, 0.25); false: normal(1, 1)}.
	weight(P) | heir(Q, P), weight(Q) ~ normal(0.5 + 0.8 * weight(Q), 0.49).
`

// sampled returns the known program with observations of families of three.
func sampled(t *testing.T, families int, hidden float64, seed uint64) *blp.Program {
	var text strings.Builder
	for f := range families {
		fmt.Fprintf(&text, "root(a%d). root(b%[1]d). heir(a%[1]d, c%[1]d). knows(a%[1]d, b%[1]d). knows(a%[1]d, c%[1]d). knows(b%[1]d, c%[1]d).\n", f)
	}
	p := parse(t, known+text.String())
	model := support.New(t.Context(), p, &p.Data)
	builder := model.NewBuilder()
	for _, name := range []string{"mood", "weight"} {
		for _, a := range must(model.Instances(must(p.ParseQuery(t.Context(), "q", name)).Atoms[0], logic.Pos{})) {
			must(builder.Add(a, logic.Pos{}))
		}
	}
	random := rand.New(rand.NewPCG(seed, 0))
	for v, value := range builder.Network.Draw(random) {
		if random.Float64() >= hidden {
			p.Observations = append(p.Observations, blp.Observation{Atom: builder.Network.Atom(bayes.NodeID(v)), Value: value})
		}
	}
	return p
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	for seed := range uint64(10) {
		o, x := objectiveAt(t, sampled(t, 5, 0.4, seed), float64(seed%2))
		random := rand.New(rand.NewPCG(seed, 1))
		for i := range x {
			x[i] += random.NormFloat64()
		}
		gradient := make([]float64, len(x))
		want := fd.Gradient(nil, func(x []float64) float64 { return o.Evaluate(x, gradient) }, x, &fd.Settings{Formula: fd.Central})
		o.Evaluate(x, gradient)
		expect(t, fmt.Sprint("seed ", seed), gradient, want, 1e-6)
	}
}

func TestParametersAreRecovered(t *testing.T) {
	p := sampled(t, 8000, 0.3, 1)
	want := parameters(p)
	for _, c := range p.Clauses {
		c.Rows = nil
	}
	if result := must(Fit(t.Context(), p, nil, Options{Alpha: 1})); result.Method != Gradient {
		t.Errorf("fitted by %s", result.Method)
	}
	// The least certain parameter has a standard error of about 0.025.
	expect(t, "30% hidden", parameters(p), want, 0.075)
}

func TestCountingIsTheMaximumOnCompleteData(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	text.WriteString(`type t. bayesian s(t). bayesian x(t): real. bayesian y(t): real. bayesian kept(t).
		s(T) | T: t. x(T) | s(T). y(T) | x(T), s(T). kept(T) | T: t ~ fixed 0.125.`)
	for i := range 100 {
		x := 1e6 + random.NormFloat64()
		fmt.Fprintf(&text, "s(%d) = %v. x(%[1]d) = %[3]v. y(%[1]d) = %[4]v. kept(%[1]d) = true. ", i, i%3 == 0, x, 2*(x-1e6)+random.NormFloat64())
	}
	counted, ascended := parse(t, text.String()), parse(t, text.String())
	if result := must(Fit(t.Context(), counted, nil, Options{Alpha: 1})); result.Method != Counting {
		t.Errorf("fitted by %s", result.Method)
	}
	must(Fit(t.Context(), ascended, nil, Options{Alpha: 1, Method: Gradient}))
	got, want := parameters(ascended), parameters(counted)
	if !floats.EqualApprox(got, want, 1e-5) || want[0] != 35.0/102 || want[len(want)-1] != 0.125 || math.Abs(want[6]-2) > 0.5 {
		t.Errorf("ascent gives %v, counting %v", got, want)
	}
}

func TestHiddenClassesSeparate(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	text.WriteString("type t. bayesian class(t). bayesian x(t): real. class(T) | T: t. x(T) | class(T).")
	for i := range 400 {
		fmt.Fprintf(&text, "x(%d) = %v. ", i, 100+10*float64(i%2)+random.NormFloat64())
	}
	p := parse(t, text.String())
	must(Fit(t.Context(), p, nil, Options{Alpha: 1}))
	got := parameters(p)
	got[1], got[3] = min(got[1], got[3]), max(got[1], got[3])
	expect(t, "mixture", got, []float64{0.5, 100, 1, 110, 1}, 0.25)
}

func TestCollinearParentsAreNamed(t *testing.T) {
	for want, third := range map[string]func(a, b float64) float64{
		"c(X) is a linear function of a(X), so":          func(a, _ float64) float64 { return 1.8*a + 32 },
		"c(X) is a linear function of a(X) and b(X), so": func(a, b float64) float64 { return a - b/3 },
		"the parent c(X) of y(X) has only one value":     func(_, _ float64) float64 { return 0.1 },
		"<nil>": func(a, b float64) float64 { return a + 1e-4*b*b },
	} {
		random := rand.New(rand.NewPCG(1, 0))
		text := "type t. bayesian y(t): real. "
		for _, parent := range []string{"a", "b", "c"} {
			text += fmt.Sprintf("bayesian %s(t): real. %[1]s(X) | X: t ~ fixed normal(0, 1). ", parent)
		}
		text += "y(X) | a(X), b(X), c(X). "
		for i := range 40 {
			a, b := random.NormFloat64(), random.NormFloat64()
			text += fmt.Sprintf("a(%d) = %v. b(%[1]d) = %[3]v. c(%[1]d) = %[4]v. y(%[1]d) = %[5]v. ", i, a, b, third(a, b), a+random.NormFloat64())
		}
		if _, err := Fit(t.Context(), parse(t, text), nil, Options{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		warning := "<nil>"
		options := Options{Method: Gradient}
		options.Log.OnWarning = func(line string) { warning = line }
		if _, err := Fit(t.Context(), parse(t, text), nil, options); err != nil || !strings.Contains(warning, want) {
			t.Errorf("the ascent gives %v and the warning %s, want %s", err, warning, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"bayesian a. a.":                     "no observation",
		"bayesian x: real. x. x = 3.":        "leave this clause for x no variance",
		"bayesian a. a ~ fixed 0. a = true.": "a = true is impossible",
	} {
		for _, method := range []Method{Auto, Gradient} {
			if _, err := Fit(t.Context(), parse(t, text), nil, Options{Method: method}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s by %s: got %v", text, method, err)
			}
		}
	}
}

func TestInterruptLeavesRowsThatResume(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	text.WriteString("type t. bayesian class(t). bayesian x(t): real. class(T) | T: t. x(T) | class(T).")
	for i := range 100 {
		fmt.Fprintf(&text, "x(%d) = %v. ", i, 10*float64(i%2)+random.NormFloat64())
	}
	whole := must(Fit(t.Context(), parse(t, text.String()), nil, Options{Alpha: 1}))

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p, options := parse(t, text.String()), Options{Alpha: 1}
	options.Log.OnStep = func(string, int, int) { cancel() }
	if cut, err := Fit(ctx, p, nil, options); !cut.Partial || !errors.Is(err, context.Canceled) || cut.Rounds >= whole.Rounds {
		t.Fatalf("got %+v and %v, want a partial result and the interruption", cut, err)
	}
	var partial strings.Builder
	if err := p.Write(&partial); err != nil {
		t.Fatal(err)
	}
	resumed := must(Fit(t.Context(), parse(t, partial.String()), nil, Options{Alpha: 1}))
	expect(t, "resumed", []float64{resumed.LogLikelihood}, []float64{whole.LogLikelihood}, 1e-4)
}
