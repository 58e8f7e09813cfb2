package flips

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
	"gonum.org/v1/gonum/floats"
)

func init() { minGridJobWork, maxExact = 100, 1<<13 }

// LogLikelihood returns the log-probability of all observations.
func LogLikelihood(choices *Choices, weights []float64) float64 {
	logWeights, total := make([]float64, choices.Tallies.Len()), 0.0
	for id := range logWeights {
		tally := choices.Tallies.Row(int32(id))
		for k, weight := range tally.Index {
			if weight >= bind.FirstSum {
				logWeights[id] += tally.Value[k] * choices.Sums.Row(weight-bind.FirstSum).Dot(weights)
			} else {
				logWeights[id] += tally.Value[k] * weights[weight]
			}
		}
	}
	for i := range choices.Len() {
		tallies, observed := choices.At(i)
		var row []float64
		for value, tally := range tallies {
			row = append(row, logWeights[tally]+choices.LogRepeats(i)[value])
		}
		normaliser := elimination.Normalise(row)
		for value, times := range observed {
			total += times * (logWeights[tallies[value]] - normaliser)
		}
	}
	return total
}

// visitEveryAtom is the slow twin of Count: it runs every term on every atom. Enumeration
// checks the terms themselves, but only on worlds too small to have classes or hubs.
func visitEveryAtom(t *testing.T, w *bind.World, pred *logic.Predicate, weights []float64) (logLikelihood float64) {
	terms, err := allFlipTerms(w, pred)
	if err != nil {
		t.Fatal(err)
	}
	head := join.First(len(pred.Args))
	var planned []plannedTerm
	for i, term := range terms {
		planned = append(planned, plannedTerm{&terms[i], join.Compile(t.Context(), term.Query, head, join.SetOf(term.slots...))})
	}
	binding, sizes, truth := make([]int32, join.MaxVars), w.DB.Sizes(pred), w.Relations[pred.ID].Truth
	logOdds := func(atom []int32) (sum float64) {
		copy(binding, atom)
		eachCredit(planned, binding, func(weight int32, amount float64) { sum += weights[weight] * amount })
		return sum
	}
	if pred.HasBlocks() {
		for observed := range bind.RowsOf(truth) {
			var all []float64
			atom := slices.Clone(observed)
			w.BlockOf(pred).EachValue(atom, func() { all = append(all, logOdds(atom)) })
			logLikelihood += logOdds(observed) - elimination.Normalise(all)
		}
		return logLikelihood
	}
	for atom := range facts.Tuples(sizes) {
		odds := logOdds(atom)
		if truth.Has(atom) {
			logLikelihood += odds
		}
		logLikelihood -= elimination.Normalise([]float64{0, odds})
	}
	return logLikelihood
}

// sparseCase gives a random model many constants, and facts that are rare or crowd at hubs.
func sparseCase(seed uint64) oracle.Case {
	r := rand.New(rand.NewPCG(seed, 5))
	things, colours := 20+r.IntN(16), []string{"Red", "Green", "Blue"}
	for i := range 20 * r.IntN(2) {
		things = 20
		colours = append(colours, fmt.Sprint("C", i))
	}
	text := oracle.RandomCase(seed, oracle.Shape{Things: things}).Model
	text = strings.Replace(text, "Red,Green,Blue", strings.Join(colours, ","), 1)
	skewed := func(n int) int { return int(float64(n) * math.Pow(r.Float64(), 3)) }
	var data strings.Builder
	for _, format := range []string{"P(%[1]d)", "Q(%[1]d)", "S(%[1]d,%[2]d)", "S(%[2]d,%[1]d)", "Likes(%[1]d,%[3]s)", "Gave(%[1]d,%[3]s,%[2]d)"} {
		for range skewed(5 * things) {
			fmt.Fprintf(&data, format+"\n", 1+r.IntN(things), 1+skewed(things), colours[skewed(len(colours))])
		}
	}
	for thing := range things - r.IntN(8)/7 {
		fmt.Fprintf(&data, "Paint(%d,%s)\n", thing+1, colours[skewed(len(colours))])
	}
	return oracle.Case{Model: text, Data: data.String()}
}

func TestClassesMatchAVisitToEveryAtom(t *testing.T) {
	t.Parallel()
	for seed := range uint64(80) {
		c := sparseCase(seed)
		// Those are expanded, which only a few constants allow.
		if strings.Contains(c.Model, "(EXIST") || strings.Contains(c.Model, "(FORALL") {
			continue
		}
		m, err := c.Load(model.Options{})
		if err != nil {
			t.Fatalf("%v\n%s", err, c)
		}
		r, weights := rand.New(rand.NewPCG(seed, 3)), make([]float64, len(m.Theory.Weights))
		for i := range weights {
			weights[i] = r.NormFloat64() / 4
		}
		program, predicates := bind.Of(m.Theory), m.Signature.Predicates
		all, err := Count(t.Context(), program, m.Databases[0], predicates)
		if err != nil {
			t.Fatalf("%v\n%s", err, c)
		}
		w, _ := program.Bind(t.Context(), m.Databases[0])
		for i, p := range predicates {
			got, want := LogLikelihood(all[i], weights), visitEveryAtom(t, w, p, weights)
			if !(math.Abs(got-want) <= 1e-9*(1-want)) {
				t.Fatalf("seed %d, %s: %v, want %v\n%s", seed, p.Name, got, want, c.Model)
			}
		}
	}
}

func TestCardinalsAreExactAfterHugeNumbers(t *testing.T) {
	huge := cardinalOf(1e9 + 7).times(cardinalOf(1e9 + 9)).times(cardinalOf(1e4 + 1))
	if got := huge.plus(cardinalOf(3)).minus(huge).value(); got != 3 {
		t.Errorf("got %v, want 3", got)
	}
	if got := huge.value(); math.Abs(got/1.0001e22-1) > 1e-7 {
		t.Errorf("got %v, want 1.0001e22", got)
	}
}

// Each of twelve relations gives every pair of things its own counts.
func TestASampleEstimatesTheExactLoss(t *testing.T) {
	const things, rules, trueAtoms = 250, 12, 60
	r := rand.New(rand.NewPCG(1, 2))
	c := oracle.Case{Model: fmt.Sprintf("t = {1,...,%d}\nT(t,t)\n-4 T(x,y)\n", things)}
	var data strings.Builder
	for i := range rules {
		c.Model += fmt.Sprintf("R%d(t,t)\n%.2f R%[1]d(x,z) ^ R%[1]d(y,z) => T(x,y)\n", i, r.NormFloat64()/2-0.3)
		for range 2 * things {
			fmt.Fprintf(&data, "R%d(%d,%d)\n", i, 1+r.IntN(things), 1+r.IntN(6))
		}
	}
	for range trueAtoms {
		fmt.Fprintf(&data, "T(%d,%d)\n", 1+r.IntN(things), 1+r.IntN(things))
	}
	c.Data = data.String()
	m, err := c.Load(model.Options{})
	if err != nil {
		t.Fatal(err)
	}
	sampler := &Sampler{}
	for _, w := range m.Theory.Weights {
		sampler.Weights = append(sampler.Weights, w.Mean)
	}
	program, db, targets := bind.Of(m.Theory), m.Databases[0], m.Signature.Predicates[:1]
	exact, err := Count(t.Context(), program, db, targets)
	if err != nil {
		t.Fatal(err)
	}
	sample, err := sampler.Count(t.Context(), program, db, targets)
	if err != nil || len(sampler.Sampled()) != 1 || sample[0].Len() > exact[0].Len()/3 {
		t.Fatalf("sampled %v, to %d of %d choices: %v", sampler.Sampled(), sample[0].Len(), exact[0].Len(), err)
	}
	if got := sample[0].Total(); math.Abs(got-things*things) > 1e-6 {
		t.Errorf("the sample stands for %v atoms", got)
	}
	for _, scale := range []float64{1, 0.8} {
		weights := floats.ScaleTo(make([]float64, len(sampler.Weights)), scale, sampler.Weights)
		if got, want := LogLikelihood(sample[0], weights), LogLikelihood(exact[0], weights); math.Abs(got/want-1) > 0.02 {
			t.Errorf("at %v times the weights: %v, want %v", scale, got, want)
		}
	}
}
