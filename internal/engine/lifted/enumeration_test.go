package lifted_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/lifted"
	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/model"
)

type generator struct {
	*rand.Rand
	unary, binary []string
}

func (g generator) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g generator) literal(x, y string) string {
	atom := g.pick(g.unary...)
	if g.IntN(2) == 0 {
		atom = g.pick(g.binary...)
	}
	first := g.pick(x, x, x, y, y, y, y, x, "1")
	second := g.pick(x, y, y)
	if first == y && g.IntN(4) > 0 {
		second = x
	}
	return g.pick("", "!") + strings.NewReplacer("#", first, "@", second).Replace(atom)
}

func (g generator) formula(x, y string) string {
	connective := func() string { return g.pick("v", "v", "^", "=>", "<=>") }
	return fmt.Sprintf("(%s %s (%s %s %s))", g.literal(x, y), connective(), g.literal(x, y), connective(), g.literal(x, y))
}

func (g generator) sentence() string {
	switch g.IntN(10) {
	case 0:
		return fmt.Sprintf("EXIST y %s v %s", g.pick("S(x,y)", "!S(y,x)", "S(x,y) v S(y,x)"), g.literal("x", "x"))
	case 1, 2:
		return fmt.Sprintf("[%s %s (%s y %s)]", g.literal("x", "x"), g.pick("v", "<=>"), g.pick("EXIST", "FORALL"), g.formula("x", "y"))
	case 3:
		return fmt.Sprintf("[EXIST x %s ^ (%s y %s)]", g.literal("x", "x"), g.pick("EXIST", "FORALL"), g.formula("x", "y"))
	case 4:
		return fmt.Sprintf("[S(x,y) => (EXIST z %s)]", g.formula("y", "z"))
	case 5:
		return g.pick("S(x,y) => S(y,x)", "!S(x,x)", "S(x,y) v S(y,x) v x = y", "P(x) ^ P(y) => x = y")
	}
	return g.formula("x", "y")
}

// randomCase has formulas of two people, evidence on single ones, and at most 2^10 worlds.
func randomCase(seed uint64) (c oracle.Case, open []string) {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 9)), unary: []string{"P(#)", "E(#)"}, binary: []string{"S(#,@)"}}
	people := "1,2"
	switch seed % 6 {
	case 0:
		open, g.unary = []string{"S", "P", "Rain"}, append(g.unary, "Rain")
	case 1:
		open, g.unary = []string{"S", "Paint"}, append(g.unary, "Paint(#,c)", "Paint(#,Red)")
	case 2:
		people, open = "1,2,3", []string{"S"}
	case 3:
		people, open, g.binary = "1,2,3,4,5,6", []string{"P", "Rain"}, append(g.binary, "P(@)", "Rain")
	case 4:
		open, g.binary = []string{"P", "Hot", "Goes"}, []string{"Goes(#,w)", "Hot(w)", "P(@)"}
	case 5:
		people, open, g.unary = "1,2,3,4,5", []string{"Paint"}, append(g.unary, "Paint(#,c)", "Paint(#,Red)", "Paint(@,c)")
	}
	c.Model = "thing = {" + people + "}\ncolour = {Red,Green,Blue}\nshop = {A,B}\n" +
		"Rain\nP(thing)\nE(thing)\nS(thing,thing)\nHot(shop)\nGoes(thing,shop)\nPaint(thing,colour!)\n"
	for range 1 + g.IntN(3) {
		sentence := g.sentence()
		if strings.HasPrefix(sentence, "[") {
			sentence = strings.ReplaceAll(sentence, ",c)", ",Green)")
		}
		if g.IntN(4) == 0 {
			c.Model += sentence + ".\n"
		} else {
			c.Model += fmt.Sprintf("%.2f %s\n", g.NormFloat64(), sentence)
		}
	}
	for x := range strings.SplitSeq(people, ",") {
		c.Data += strings.ReplaceAll(g.pick("", "", "E(#)\n")+g.pick("", "", "", "", "P(#)\n", "!P(#)\n", "!S(#,#)\n"), "#", x)
		if !slices.Contains(open, "Paint") || g.IntN(6) == 0 {
			c.Data += "Paint(" + x + ",Red)\n"
		} else if g.IntN(4) == 0 {
			c.Data += "!Paint(" + x + ",Blue)\n"
		}
	}
	c.Data += g.pick("", "", "", "", "S(1,2)\n", "Goes(2,A)\n")
	return c, open
}

type enumerated struct {
	total  float64
	falses []float64
	truths map[string]float64
}

func enumerate(o *oracle.Oracle, open []string, weights []float64) enumerated {
	var unknown []oracle.Variable
	for _, v := range o.Variables {
		if slices.Contains(open, v.Pred.Name) && !slices.ContainsFunc(v.Values, func(atom string) bool { return o.Data[atom] }) {
			v.Values = slices.DeleteFunc(slices.Clone(v.Values), func(atom string) bool { return o.False[atom] })
			unknown = append(unknown, v)
		}
	}
	sums := enumerated{falses: make([]float64, len(weights)), truths: map[string]float64{}}
	for world := range o.Data.Worlds(unknown) {
		falses, logWeight := o.FalseCounts(world), 0.0
		for i, count := range falses {
			if count != 0 {
				logWeight -= weights[i] * count
			}
		}
		weight := math.Exp(logWeight)
		sums.total += weight
		for i, count := range falses {
			sums.falses[i] += weight * count
		}
		for atom := range world {
			sums.truths[atom] += weight
		}
	}
	return sums
}

func TestSolutionsMatchEnumeration(t *testing.T) {
	const cases, tolerance = 180, 1e-7
	solved, declined := 0, 0
	for seed := range uint64(cases) {
		c, open := randomCase(seed)
		m, err := c.Load(model.Options{})
		if err != nil && strings.Contains(err.Error(), "is used nowhere") {
			continue
		}
		if err != nil {
			t.Fatalf("%v\n%s", err, c)
		}
		db := m.Databases[0].View()
		for _, name := range open {
			db.Relations[m.Signature.Predicate(name).ID].Open = true
		}
		o, err := oracle.New(m, db)
		if err != nil {
			t.Fatal(err)
		}
		var weights []float64
		for _, w := range m.Theory.Weights {
			weights = append(weights, map[bool]float64{false: w.Mean, true: math.Inf(1)}[w.Hard])
		}
		expanded, _ := m.Theory.Expand(db)
		if len(expanded) > 0 {
			continue // a hard formula in brackets, which names every constant
		}
		symmetric := lifted.Compile(m.Theory.Features, db, lifted.Options{Always: true})
		if symmetric == nil {
			declined++
			continue
		}
		decided, err := symmetric.Counts(t.Context(), len(weights))
		if err != nil {
			t.Fatal(err)
		}
		offset := 0.0
		for i, count := range decided {
			if count.False != 0 {
				offset -= weights[i] * count.False
			}
		}
		solution, want := symmetric.Solve(t.Context(), weights), enumerate(o, open, weights)
		if solution == nil || math.IsInf(offset, -1) {
			if want.total > 0 {
				declined++
			}
			continue
		}
		solved++
		check := func(what string, got, want float64) {
			if !(math.Abs(got-want) <= tolerance) {
				t.Fatalf("seed %d: %s is %v, want %v\n%s", seed, what, got, want, c)
			}
		}
		check("log Z", solution.LogSum+offset, math.Log(want.total))
		for i, w := range m.Theory.Weights {
			check("the count of "+w.Text, solution.False[i]+decided[i].False, want.falses[i]/want.total)
		}
		for _, name := range open {
			p := m.Signature.Predicate(name)
			for args := range facts.Tuples(db.Sizes(p)) {
				if atom := db.AtomName(p, args); !o.Data[atom] && !o.False[atom] {
					got, _ := solution.Probability(p, args)
					check(atom, got, want.truths[atom]/want.total)
				}
			}
		}
	}
	// Several quantifiers can make too many kinds.
	t.Logf("%d solved, %d declined", solved, declined)
	if solved < cases/2 || declined > cases/20 {
		t.Errorf("%d cases are solved, and %d declined", solved, declined)
	}
}
