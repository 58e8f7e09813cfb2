package structure

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/athanor/athanor/model"
)

// load reads a model and its databases, each a world of its own.
func load(tb testing.TB, text string, databases ...string) *model.Model {
	tb.Helper()
	fs := fstest.MapFS{"m.mln": {Data: []byte(text)}}
	options := model.Options{Models: []string{"m.mln"}, MultipleDatabases: true, AddUnitClauses: true, Unknowns: true, FS: fs}
	for i, data := range databases {
		name := fmt.Sprintf("%d.db", i)
		fs[name], options.Databases = &fstest.MapFile{Data: []byte(data)}, append(options.Databases, name)
	}
	m, err := model.Load(tb.Context(), options)
	if err != nil {
		tb.Fatal(err)
	}
	return m
}

func mustLearn(tb testing.TB, m *model.Model, options Options) *Result {
	tb.Helper()
	r, err := Learn(tb.Context(), m, options)
	if err != nil || r.Status != Finished {
		tb.Fatalf("the search did not finish: %v", err)
	}
	return r
}

// learned returns the weights of a result, apart from those of the general unit clauses.
func learned(r *Result) map[string]float64 {
	clauses := map[string]float64{}
	for i, w := range r.Model.Theory.Weights {
		if strings.Contains(w.Text, " ") || w.Pos.Line == 0 {
			clauses[w.Text] = r.Weights[i]
		}
	}
	return clauses
}

func written(tb testing.TB, r *Result) string {
	tb.Helper()
	var text strings.Builder
	if err := r.Model.WriteLearned(&text, r.Weights, r.Evidence); err != nil {
		tb.Fatal(err)
	}
	return text.String()
}

// world writes a database of random facts.
type world struct {
	*rand.Rand
	strings.Builder
}

func newWorld(seed uint64) *world { return &world{Rand: rand.New(rand.NewPCG(seed, 7))} }

func (w *world) draw(logOdds float64) bool { return w.Float64() < 1/(1+math.Exp(-logOdds)) }

func (w *world) state(isTrue bool, format string, args ...any) bool {
	if !isTrue {
		w.WriteByte('!')
	}
	fmt.Fprintf(w, format+"\n", args...)
	return isTrue
}

const smokersDeclarations = "Friends(person,person)\nSmokes(person)\nCancer(person)\nTall(person)\n"

// smokers samples Smokes and Cancer, given random friendships, from the model with
// these weights on Friends(x,y) ^ Smokes(x) => Smokes(y) and Smokes(x) => Cancer(x).
func smokers(seed uint64, people int, influence, harm float64) string {
	w := newWorld(seed)
	to, from := make([][]int, people), make([][]int, people)
	for range 2 * people {
		if x, y := w.IntN(people), w.IntN(people); x != y && !slices.Contains(to[x], y) {
			to[x], from[y] = append(to[x], y), append(from[y], x)
			w.state(true, "Friends(P%d,P%d)", x, y)
		}
	}
	smokes, cancer := make([]bool, people), make([]bool, people)
	count := func(b bool) float64 {
		if b {
			return 1
		}
		return 0
	}
	for range 200 {
		for x := range people {
			logOdds := harm/3 - harm*count(!cancer[x])
			for _, y := range from[x] {
				logOdds += influence * count(smokes[y])
			}
			for _, y := range to[x] {
				logOdds -= influence * count(!smokes[y])
			}
			smokes[x] = w.draw(logOdds)
			cancer[x] = w.draw(-1 + harm*count(smokes[x]))
		}
	}
	for x := range people {
		w.state(smokes[x], "Smokes(P%d)", x)
		w.state(cancer[x], "Cancer(P%d)", x)
		w.state(w.draw(0), "Tall(P%d)", x)
	}
	return w.String()
}

const officeDeclarations = "Wrote(paper,person)\nSenior(person)\nRole(person,role!)\nSpeaks(person,tongue)\nAdvises(person,person)\n"

// office samples Advises from Wrote(t,x) ^ Wrote(t,y) ^ Senior(x) => Advises(x,y),
// and Senior from Role(x,Chief) => Senior(x). A few roles are missing.
func office(seed uint64, people int, together, rank float64) string {
	w := newWorld(seed)
	shared := map[[2]int]float64{}
	for paper := range people {
		authors := w.Perm(people)[:3]
		for _, x := range authors {
			w.state(true, "Wrote(T%d,P%d)", paper, x)
			for _, y := range authors {
				shared[[2]int{x, y}]++
			}
		}
	}
	for x := range people {
		role, logOdds := []string{"Chief", "Clerk", "Cook"}[w.IntN(3)], -1.0
		if x%25 > 0 && w.state(true, "Role(P%d,%s)", x, role) && role == "Chief" {
			logOdds += rank
		}
		w.state(true, "Speaks(P%d,L%d)", x, w.IntN(4))
		isSenior := w.state(w.draw(logOdds), "Senior(P%d)", x)
		for y := range people {
			logOdds = -4
			if isSenior {
				logOdds += together * shared[[2]int{x, y}]
			}
			if w.draw(logOdds) {
				w.state(true, "Advises(P%d,P%d)", x, y)
			}
		}
	}
	return w.String()
}
