package query_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/athanor/athanor/blp/bayes"
	"github.com/athanor/athanor/blp/query"
	"github.com/athanor/athanor/facts"
)

// toy is a random program over a random graph, with its meaning written out apart
// from the prover. Node i has the atoms up(i), colour(i) and size(i).
type toy struct {
	n     int
	edges [][]bool
	// The tables' entries.
	source, spread, far [4]float64
	colours             [6][3]float64
	means               [3]float64
	slope               float64
	// up, colour and size hold the evidence, and NaN where there is none.
	up, colour, size []float64
}

func newToy(random *rand.Rand) *toy {
	y := &toy{n: 2 + random.IntN(3), slope: random.NormFloat64()}
	for range y.n {
		y.edges = append(y.edges, make([]bool, y.n))
	}
	hidden := func(value float64) float64 {
		if random.IntN(3) > 0 {
			return math.NaN()
		}
		return value
	}
	for i := range y.n {
		for j := range i {
			y.edges[j][i] = random.IntN(2) == 0
		}
		y.up = append(y.up, hidden(float64(random.IntN(2))))
		y.colour = append(y.colour, hidden(float64(random.IntN(3))))
		y.size = append(y.size, hidden(2*random.NormFloat64()))
	}
	for i := range 4 {
		y.source[i], y.spread[i], y.far[i] = 0.1+0.8*random.Float64(), random.Float64(), random.Float64()
	}
	for i := range y.colours {
		a, b := 0.05+0.4*random.Float64(), 0.05+0.4*random.Float64()
		y.colours[i], y.means[i%3] = [3]float64{a, b, 1 - a - b}, 2*random.NormFloat64()
	}
	return y
}

func (y *toy) text() string {
	var b strings.Builder
	list := func(i int) string { return strings.ReplaceAll(fmt.Sprint(y.colours[i]), " ", ", ") }
	fmt.Fprintf(&b, `type node. logical node(node). logical edge(node, node). logical path(node, node).
		bayesian up(node) combine noisy_or.
		bayesian colour(node): {0, 1, 2} combine average.
		bayesian size(node): real combine average.
		path(X, Z) :- path(X, Y), path(Y, Z).
		path(X, Y) :- edge(X, Y).
		up(N) | N: node ~ %v.
		up(N) | up(M), path(M, N), not edge(M, N) ~ {true: %v; false: %v}.
		up(N) | edge(L, N), up(L), up(M), edge(M, N) ~ {true, true: %v; true, false: %v; false, true: %v; false, false: %v}.
		colour(N) | up(N) ~ {true: %s; false: %s}.
		colour(N) | edge(M, N), colour(M) ~ {0: %s; 1: %s; 2: %s}.
		size(N) | colour(N) ~ {0: normal(%v, 1); 1: normal(%v, 2); 2: normal(%v, 3)}.
		size(N) | edge(M, N), size(M) ~ normal(%v * size(M) + 1, 2).
		?- up, colour, size.
		`, y.source[0], y.far[0], y.far[1], y.spread[0], y.spread[1], y.spread[2], y.spread[3],
		list(0), list(1), list(2), list(3), list(4), y.means[0], y.means[1], y.means[2], y.slope)
	for i := range y.n {
		fmt.Fprintf(&b, "node(%d).\n", i)
	}
	for i := range y.n {
		for _, j := range y.parents(i) {
			fmt.Fprintf(&b, "edge(%d, %d).\n", j, i)
		}
		if !math.IsNaN(y.up[i]) {
			fmt.Fprintf(&b, "up(%d) = %v.\n", i, y.up[i] == 0)
		}
		if !math.IsNaN(y.colour[i]) {
			fmt.Fprintf(&b, "colour(%d) = %v.\n", i, y.colour[i])
		}
		if !math.IsNaN(y.size[i]) {
			fmt.Fprintf(&b, "size(%d) = %v.\n", i, y.size[i])
		}
	}
	return b.String()
}

func (y *toy) parents(i int) (parents []int) {
	for j := range i {
		if y.edges[j][i] {
			parents = append(parents, j)
		}
	}
	return parents
}

func (y *toy) reaches(from, to int) bool {
	for _, j := range y.parents(to) {
		if j == from || y.reaches(from, j) {
			return true
		}
	}
	return false
}

// discrete returns the probability of the states, or 0 if they defy the evidence.
func (y *toy) discrete(up, colour []int32) float64 {
	product := 1.0
	for i := range y.n {
		if math.Abs(float64(up[i])-y.up[i]) > 0 || math.Abs(float64(colour[i])-y.colour[i]) > 0 {
			return 0
		}
		fails, tint := 1-y.source[0], y.colours[up[i]][colour[i]]
		for j := range i {
			if y.reaches(j, i) && !y.edges[j][i] {
				fails *= 1 - y.far[up[j]]
			}
		}
		for _, j := range y.parents(i) {
			tint += y.colours[2+colour[j]][colour[i]]
			for _, k := range y.parents(i) {
				fails *= 1 - y.spread[2*up[j]+up[k]]
			}
		}
		product *= []float64{1 - fails, fails}[up[i]] * tint / float64(1+len(y.parents(i)))
	}
	return product
}

// normal builds the dense covariance for one choice of causes, conditions it on
// each observation in turn, and returns their density with the moments.
func (y *toy) normal(colour, choice []int32) (density float64, mean *mat.VecDense, covariance *mat.Dense) {
	mean, covariance = mat.NewVecDense(y.n, nil), mat.NewDense(y.n, y.n, nil)
	for i := range y.n {
		if choice[i] == 0 {
			mean.SetVec(i, y.means[colour[i]])
			covariance.Set(i, i, float64(1+colour[i]))
			continue
		}
		j := y.parents(i)[choice[i]-1]
		mean.SetVec(i, 1+y.slope*mean.AtVec(j))
		for k := range i {
			covariance.Set(i, k, y.slope*covariance.At(j, k))
			covariance.Set(k, i, covariance.At(i, k))
		}
		covariance.Set(i, i, 2+y.slope*y.slope*covariance.At(j, j))
	}
	density = 1
	for i, x := range y.size {
		if !math.IsNaN(x) {
			column, gap, variance := mat.VecDenseCopyOf(covariance.ColView(i)), x-mean.AtVec(i), covariance.At(i, i)
			density *= math.Exp(-gap*gap/variance/2) / math.Sqrt(2*math.Pi*variance)
			mean.AddScaledVec(mean, gap/variance, column)
			covariance.RankOne(covariance, -1/variance, column, column)
		}
	}
	return density, mean, covariance
}

// enumerate returns the figures of every up, then colour, then size.
func (y *toy) enumerate() [][]float64 {
	var twos, threes, choices []int32
	want := make([][]float64, 3*y.n)
	for i := range y.n {
		twos, threes, choices = append(twos, 2), append(threes, 3), append(choices, int32(1+len(y.parents(i))))
		want[i], want[y.n+i], want[2*y.n+i] = make([]float64, 1), make([]float64, 3), make([]float64, 2)
	}
	total := 0.0
	for colour := range facts.Tuples(threes) {
		for choice := range facts.Tuples(choices) {
			density, mean, covariance := y.normal(colour, choice)
			for up := range facts.Tuples(twos) {
				weight := density * y.discrete(up, colour)
				total += weight
				for i := range y.n {
					want[i][0] += weight * float64(1-up[i])
					want[y.n+i][colour[i]] += weight
					want[2*y.n+i][0] += weight * mean.AtVec(i)
					want[2*y.n+i][1] += weight * (covariance.At(i, i) + mean.AtVec(i)*mean.AtVec(i))
				}
			}
		}
	}
	for i, sums := range want {
		for j := range sums {
			sums[j] /= total
		}
		if i >= 2*y.n {
			sums[1] -= sums[0] * sums[0]
		}
	}
	return want
}

func TestQueriesMatchEnumeration(t *testing.T) {
	for seed := range uint64(100) {
		y := newToy(rand.New(rand.NewPCG(seed, 0)))
		result, err := ask(t, "", y.text(), query.Options{})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for i, want := range y.enumerate() {
			if a := result.Replies[0].Answers[i]; !near(figures(a), want, 1e-9) || a.Errors != nil {
				t.Fatalf("seed %d: got %v, want %v", seed, a, want)
			}
		}
	}
}

// standardScores returns the gap between each sampled answer and the truth, in
// standard errors.
func standardScores(answers []query.Answer, want [][]float64) (scores []float64) {
	for i, a := range answers {
		if a.Errors != nil {
			scores = append(scores, (figures(a)[0]-want[i][0])/a.Errors[0])
		}
	}
	return scores
}

func checkScores(t *testing.T, scores []float64, atLeast int) {
	t.Helper()
	squares := 0.0
	for _, z := range scores {
		squares += z * z
	}
	if spread := math.Sqrt(squares / float64(len(scores))); len(scores) < atLeast || !(spread > 0.5 && spread < 1.5) {
		t.Errorf("%d sampled answers are off by %g standard errors", len(scores), spread)
	}
}

func TestStandardErrorsAreHonest(t *testing.T) {
	var scores []float64
	for seed := range uint64(30) {
		y := newToy(rand.New(rand.NewPCG(seed, 1)))
		result, err := ask(t, "", y.text(), query.Options{Options: bayes.Options{NoExact: true, Samples: 20_000, Seed: seed}})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		scores = append(scores, standardScores(result.Replies[0].Answers, y.enumerate())...)
	}
	checkScores(t, scores, 100)
}

// diagnosis has diseases that each symptom draws some causes from.
func diagnosis(diseases, symptoms, causes int, observed bool) string {
	random := rand.New(rand.NewPCG(1, 2))
	var b strings.Builder
	b.WriteString(`type d. type s. logical causes(d, s). bayesian ill(d). bayesian shows(s) combine noisy_or.
		ill(D) | D: d ~ 0.2.
		shows(S) | S: s ~ 0.2.
		shows(S) | causes(D, S), ill(D) ~ {true: 0.3; false: 0}.`)
	for s := range symptoms {
		for _, d := range random.Perm(diseases)[:causes] {
			fmt.Fprintf(&b, "causes(%d, %d).\n", d, s)
		}
		if observed {
			fmt.Fprintf(&b, "shows(%d) = true.\n", s)
		}
	}
	return b.String()
}

func TestChainsTakeOverFromUnlikelyEvidence(t *testing.T) {
	text := diagnosis(16, 60, 2, true) + "?- ill."
	exact, err := ask(t, "", text, query.Options{})
	if err != nil {
		t.Fatal(err)
	}
	sampled, err := ask(t, "", text, query.Options{Options: bayes.Options{NoExact: true, Samples: 16_000}})
	if err != nil {
		t.Fatal(err)
	}
	var want [][]float64
	for i, a := range exact.Replies[0].Answers {
		want = append(want, figures(a))
		if sampled.Replies[0].Answers[i].Errors[0] > 0.01 {
			t.Errorf("%s has too large an error", sampled.Replies[0].Answers[i])
		}
	}
	checkScores(t, standardScores(sampled.Replies[0].Answers, want), 16)
}

func TestWideNetworks(t *testing.T) {
	options := query.Options{Options: bayes.Options{Samples: 3200}}
	// Together the symptoms are too wide, but each alone is easy.
	result, err := ask(t, "", diagnosis(60, 200, 6, false)+"?- shows.", options)
	if err != nil {
		t.Fatal(err)
	}
	for _, a := range result.Replies[0].Answers {
		if a.Errors != nil || !near(figures(a), []float64{1 - 0.8*math.Pow(1-0.2*0.3, 6)}, 1e-12) {
			t.Fatalf("got %s", a)
		}
	}
	if result, err = ask(t, "", diagnosis(60, 200, 6, true)+"?- ill(0).", options); err != nil {
		t.Fatal(err)
	}
	if a := result.Replies[0].Answers[0]; a.Errors == nil || a.P[0] < 0.3 {
		t.Errorf("got %s, although all its symptoms show", a)
	}
}

func TestJoint(t *testing.T) {
	result, err := ask(t, "alarm", "?- quake, burglary(h1) | alarm(h1).", query.Options{Joint: true})
	if err != nil {
		t.Fatal(err)
	}
	const alarm = 0.06198
	want := []float64{0.02 * 0.05 * 0.97 / alarm, 0.02 * 0.95 * 0.4 / alarm, 0.98 * 0.05 * 0.9 / alarm, 0.98 * 0.95 * 0.01 / alarm}
	if got := result.Replies[0].Joint.P; !near(got, want, 1e-12) {
		t.Errorf("got %v, want %v", got, want)
	}
}
