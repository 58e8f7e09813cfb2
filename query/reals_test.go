package query_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/query"
	"github.com/athanor/athanor/weights"
)

// realWorld has the constants 0 to 2. A missing value is NaN.
type realWorld struct {
	p, q [3]bool
	e    [3][3]bool
	u    [3]float64
	s    [3][3]float64
}

// hybrids pairs formulas with plain code for the value of a grounding: 0 or NaN if it adds nothing.
var hybrids = []struct {
	text  string
	vars  int
	value func(w *realWorld, x, y int) float64
}{
	{"P(x) * U(x)", 1, func(w *realWorld, x, _ int) float64 { return when(w.p[x], w.u[x]) }},
	{"P(x) ^ !Q(x) * -U(x)^2 + 1", 1, func(w *realWorld, x, _ int) float64 { return when(w.p[x] && !w.q[x], 1-w.u[x]*w.u[x]) }},
	{"P(x) <=> Q(y) * S(x,y)", 2, func(w *realWorld, x, y int) float64 { return when(w.p[x] == w.q[y], w.s[x][y]) }},
	{"E(x,y) => (P(x) <=> P(y)) * abs(U(x)-U(y))", 2, func(w *realWorld, x, y int) float64 {
		return when(!w.e[x][y] || w.p[x] == w.p[y], math.Abs(w.u[x]-w.u[y]))
	}},
	{"P(x) ^ Q(y) ^ !E(x,y) * (U(x) = U(y))", 2, func(w *realWorld, x, y int) float64 {
		return when(w.p[x] && w.q[y] && !w.e[x][y], -(w.u[x]-w.u[y])*(w.u[x]-w.u[y]))
	}},
	{"Q(x) * S(x,y) * U(y)", 2, func(w *realWorld, x, y int) float64 { return when(w.q[x], w.s[x][y]*w.u[y]) }},
	{"Q(x) v P(+y) * S(x,y)/2", 2, func(w *realWorld, x, y int) float64 { return when(w.q[x] || w.p[y], w.s[x][y]/2) }},
	{"P(+x) * S(x,+y)", 2, func(w *realWorld, x, y int) float64 { return when(w.p[x], w.s[x][y]) }},
	{"(P(x) ^ x < y) * exp(S(y,y)) - x", 2, func(w *realWorld, x, y int) float64 { return when(w.p[x] && x < y, math.Exp(w.s[y][y])-float64(x)) }},
	{"P(x) * U(x + 1)", 1, func(w *realWorld, x, _ int) float64 { return when(w.p[x] && x < 2, w.u[(x+1)%3]) }},
	{"Q(0) * U(1) + 2", 0, func(w *realWorld, _, _ int) float64 { return when(w.q[0], w.u[1]+2) }},
	{"EXIST y E(x,y) ^ P(y) ^ !Q(x) * U(x)", 1, func(w *realWorld, x, _ int) float64 {
		return when(!w.q[x] && (w.e[x][0] && w.p[0] || w.e[x][1] && w.p[1] || w.e[x][2] && w.p[2]), w.u[x])
	}},
	{"EXIST y Q(y) v P(x) * U(x)", 1, func(w *realWorld, x, _ int) float64 { return when(w.q[0] || w.q[1] || w.q[2] || w.p[x], w.u[x]) }},
}

func when(holds bool, value float64) float64 {
	if holds {
		return value
	}
	return 0
}

// hybridCase is a random model and its data.
type hybridCase struct {
	realWorld
	formulas []int
	weights  []float64
	mln, db  string
}

const hybridDeclarations = "t = {0,...,2}\nP(t)\nQ(t)\n*E(t,t)\nU(t)\nS(t,t)\n//real-valued: U,S\n"

func newHybridCase(r *rand.Rand, withPlus bool) *hybridCase {
	c := &hybridCase{mln: hybridDeclarations}
	value := func(atom string) float64 {
		if r.IntN(5) == 0 {
			return math.NaN()
		}
		number := float64(r.IntN(7)-3) / 2 // so that sums often cancel
		c.db += fmt.Sprintln(atom, number)
		return number
	}
	for x := range 3 {
		c.u[x] = value(fmt.Sprintf("U(%d)", x))
		for y := range 3 {
			c.s[x][y], c.e[x][y] = value(fmt.Sprintf("S(%d,%d)", x, y)), r.IntN(2) == 0
			if c.e[x][y] {
				c.db += fmt.Sprintf("E(%d,%d)\n", x, y)
			}
		}
	}
	for _, i := range r.Perm(len(hybrids))[:3] {
		if h := hybrids[i]; withPlus || !strings.Contains(h.text, "(+") {
			c.formulas, c.weights = append(c.formulas, i), append(c.weights, float64(r.IntN(9)-4)/4)
			c.mln += fmt.Sprintln(c.weights[len(c.weights)-1], h.text)
		}
	}
	return c
}

// logWeight takes the atoms of P and then Q from the bits of a state.
func (c *hybridCase) logWeight(state int, weights []float64) float64 {
	w, total := c.realWorld, 0.0
	for x := range 3 {
		w.p[x], w.q[x] = state>>x&1 == 1, state>>(3+x)&1 == 1
	}
	for i, f := range c.formulas {
		for g := range []int{1, 3, 9}[hybrids[f].vars] {
			if value := hybrids[f].value(&w, g%3, g/3); !math.IsNaN(value) {
				total += weights[i] * value
			}
		}
	}
	return total
}

func atomOfBit(bit int) string { return fmt.Sprintf("%c(%d)", "PQ"[bit/3], bit%3) }

func TestRealTermsAgreeWithEnumeration(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 150 {
		c := newHybridCase(r, true)
		var sums [6]float64
		total := 0.0
		for state := range 64 {
			weight := math.Exp(c.logWeight(state, c.weights))
			total += weight
			for bit := range sums {
				sums[bit] += when(state>>bit&1 == 1, weight)
			}
		}
		want := map[string]float64{}
		for bit, sum := range sums {
			want[atomOfBit(bit)] = sum / total
		}
		m := loadDialect(t, parser.Alchemy, c.mln, c.db, "P,Q")
		wantAnswers(t, m, want, 1e-9)

		// The written model is the same, and one atom alone reaches all that bears on it.
		var written strings.Builder
		if err := m.Write(&written); err != nil {
			t.Fatal(err)
		}
		one := atomOfBit(r.IntN(6))
		wantAnswers(t, loadDialect(t, parser.Alchemy, "t = {0,...,2}\n"+written.String(), c.db, one), map[string]float64{one: want[one]}, 1e-9)
		if t.Failed() {
			t.Fatal(c.mln, c.db)
		}
	}
}

// Learned weights leave the enumerated objective without a slope.
func TestRealTermsAreLearnedToTheOptimum(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for round := range 100 {
		c, data, generative := newHybridCase(r, false), r.IntN(64), round%2 == 0
		for bit := range 6 {
			if data>>bit&1 == 1 {
				c.db += atomOfBit(bit) + "\n"
			}
		}
		options := weights.Options{Generative: generative, SumAtoms: true, Targets: []string{"P", "Q"}, PriorStdDevs: []float64{1}}
		result, err := weights.Learn(t.Context(), loadDialect(t, parser.Alchemy, c.mln, c.db, "P"), options)
		if err != nil {
			t.Fatal(err)
		}
		objective := func(w []float64) float64 {
			observed, score, total := c.logWeight(data, w), 0.0, 0.0
			for i := range w {
				score -= (w[i] - c.weights[i]) * (w[i] - c.weights[i]) / 2
			}
			if generative {
				for bit := range 6 {
					score -= math.Log1p(math.Exp(c.logWeight(data^1<<bit, w) - observed))
				}
				return score
			}
			for state := range 64 {
				total += math.Exp(c.logWeight(state, w) - observed)
			}
			return score - math.Log(total)
		}
		for i := range c.formulas {
			const step = 1e-5
			above, below := append([]float64{}, result.Weights...), append([]float64{}, result.Weights...)
			above[i], below[i] = above[i]+step, below[i]-step
			if slope := (objective(above) - objective(below)) / (2 * step); !(math.Abs(slope) < 1e-4) {
				t.Fatalf("generative %t: weight %d has the slope %g\n%s%s", generative, i, slope, c.mln, c.db)
			}
		}
	}
}

func TestRealTermsAreExplained(t *testing.T) {
	m := loadDialect(t, parser.Alchemy, "Door(seg)\nLen(seg)\n0.5 Door(s) * (Len(s) = 2)", "Len(A) 3.5", "Door")
	result, err := query.Run(t.Context(), m, query.Options{Why: "Door(A)"})
	if err != nil {
		t.Fatal(err)
	}
	const want = "[{Door(s) * (Len(s) = 2) -1.125 false}] [{Door(A) * -2.25 -1.125 false}]"
	if got := fmt.Sprint(result.Explanation.Formulas, result.Explanation.Clauses); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTuffyTakesAWeightFromAVariable(t *testing.T) {
	m := loadDialect(t, parser.Tuffy, "*Score(t, float_ w)\nP(t)\nw: Score(x,w) => P(x)", "Score(A,0.5) Score(B,-2)", "P")
	wantAnswers(t, m, map[string]float64{"P(A)": sigmoid(0.5), "P(B)": sigmoid(-2)}, 1e-9)
}

func TestWhatRealValuesCannotDoIsRefused(t *testing.T) {
	for _, c := range []struct{ formula, db, queries, want string }{
		{"1 P(x) * U(x)", "U(A) 1", "U", "unknown real values are not supported"},
		{"1 P(x) * log(U(x))", "U(A) 0", "P", "the real-valued term is -Inf for [U(A)]"},
		{"1 P(x) ^ P(y) * 1/(U(x) - U(y))", "U(A) 1", "P", "the real-valued term is +Inf for [U(A) U(A)]"},
	} {
		_, err := query.Run(t.Context(), loadDialect(t, parser.Alchemy, "P(t)\nU(t)\n"+c.formula, c.db, c.queries), query.Options{})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.formula, err, c.want)
		}
	}
}

func TestValuesCanBeEdited(t *testing.T) {
	mln, err := model.Parse(t.Context(), "P(t)\nU(t)\n1 P(x) * U(x)", model.Options{})
	if err != nil {
		t.Fatal(err)
	}
	db, u := mln.NewDatabase("e"), func(name string) facts.Atom { return facts.NewAtom("U", name) }
	for _, err := range []error{db.SetValue(u("A"), 5), db.SetValue(u("B"), 7), db.SetValue(u("C"), 1), db.SetValue(u("B"), -2), db.Unset(u("A"))} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if db.Set(u("A"), true) == nil || db.SetUnknown(u("A")) == nil || db.SetValue(u("A"), math.NaN()) == nil || db.SetValue(facts.NewAtom("P", "A"), 1) == nil {
		t.Error("an edit that makes no sense was taken")
	}
	asked, err := mln.ParseQueries("P")
	if err != nil {
		t.Fatal(err)
	}
	wantAnswers(t, mln.With(db).Asking(asked...), map[string]float64{"P(B)": sigmoid(-2), "P(C)": sigmoid(1)}, 1e-12)
}
