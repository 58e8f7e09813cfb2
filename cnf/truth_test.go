package cnf_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

// These tests build a formula together with its meaning, as a Go function, and
// compare that with the features on random worlds.

const (
	declarations = "t = {0,1}\nP(t)\nQ(t)\nS(t,t)\nRain\nt f(t)\n"
	// f is defined everywhere, but x + 1 leaves the type.
	table = "1 = f(0)\n1 = f(1)\n"
)

var constants = []string{"0", "1"}

type world map[string]bool

func randomWorld(random *rand.Rand) world {
	w := world{"isReturnValueOff(1,0)": true, "isReturnValueOff(1,1)": true}
	for _, atom := range strings.Fields("Rain P(0) P(1) Q(0) Q(1) S(0,0) S(0,1) S(1,0) S(1,1)") {
		w[atom] = random.IntN(2) == 0
	}
	return w
}

type values map[string]string

type sample struct {
	text  string
	holds func(w world, env values) bool
}

type generator struct {
	*rand.Rand
	quantifiers bool
	free        []string
}

// term returns a term's text and value.
func (g *generator) term(bound []string, mustBeVariable bool) (string, func(values) string) {
	if !mustBeVariable {
		switch g.IntN(10) {
		case 0:
			constant := constants[g.IntN(2)]
			return constant, func(values) string { return constant }
		case 1:
			inner, _ := g.term(bound, false)
			return "f(" + inner + ")", func(values) string { return "1" }
		case 2:
			inner, value := g.term(bound, true)
			return "1 - " + inner, func(env values) string { return constants[1-slices.Index(constants, value(env))] }
		}
	}
	names := slices.Concat([]string{"x", "y"}, bound, bound)
	name := names[g.IntN(len(names))]
	if !slices.Contains(bound, name) && !slices.Contains(g.free, name) {
		g.free = append(g.free, name)
	}
	return name + ":t", func(env values) string { return env[name] }
}

func (g *generator) atom(bound []string) sample {
	kind := g.IntN(10)
	if kind == 0 {
		return sample{"Rain", func(w world, _ values) bool { return w["Rain"] }}
	}
	a, first := g.term(bound, false)
	if kind > 4 {
		name := "PQ"[kind%2:][:1]
		return sample{name + "(" + a + ")", func(w world, env values) bool { return w[name+"("+first(env)+")"] }}
	}
	b, second := g.term(bound, false)
	switch kind {
	case 1:
		return sample{a + " != " + b, func(_ world, env values) bool { return first(env) != second(env) }}
	case 2:
		return sample{a + " <= " + b, func(_ world, env values) bool { return first(env) <= second(env) }}
	}
	return sample{"S(" + a + "," + b + ")", func(w world, env values) bool { return w["S("+first(env)+","+second(env)+")"] }}
}

func (g *generator) formula(depth int, bound []string) sample {
	kind := g.IntN(8)
	switch {
	case depth == 0 || kind == 0:
		return g.atom(bound)
	case kind == 1:
		a := g.formula(depth-1, bound)
		return sample{"!(" + a.text + ")", func(w world, env values) bool { return !a.holds(w, env) }}
	case kind < 4 && g.quantifiers:
		name := "xyz"[g.IntN(3):][:1]
		a := g.formula(depth-1, append(slices.Clip(bound), name))
		exists := kind == 2
		keyword := map[bool]string{true: "EXIST ", false: "FORALL "}[exists]
		return sample{"(" + keyword + name + " " + a.text + ")", func(w world, env values) bool {
			defer func(outer string) { env[name] = outer }(env[name])
			return exists == slices.ContainsFunc(constants, func(c string) bool {
				env[name] = c
				return a.holds(w, env) == exists
			})
		}}
	}
	a, b, op := g.formula(depth-1, bound), g.formula(depth-1, bound), g.IntN(4)
	return sample{"(" + a.text + []string{" ^ ", " v ", " => ", " <=> "}[op] + b.text + ")", func(w world, env values) bool {
		p, q := a.holds(w, env), b.holds(w, env)
		return []bool{p && q, p || q, !p || q, p == q}[op]
	}}
}

// count returns how many groundings of the sample are true, and how many are false.
func (s sample) count(w world, free []string) (truths, falsehoods float64) {
	for tuple := range facts.Tuples(slices.Repeat([]int32{2}, len(free))) {
		env := values{}
		for i, name := range free {
			env[name] = constants[tuple[i]]
		}
		if s.holds(w, env) {
			truths++
		} else {
			falsehoods++
		}
	}
	return truths, falsehoods
}

// evaluator counts a feature by enumeration.
type evaluator struct {
	world  world
	domain []string
	values []string
}

// any reports whether the test passes for some values of the variables.
func (e *evaluator) any(vars []int, test func() bool) bool {
	if len(vars) == 0 {
		return test()
	}
	return slices.ContainsFunc(e.domain, func(c string) bool {
		e.values[vars[0]] = c
		return e.any(vars[1:], test)
	})
}

func (e *evaluator) literal(l logic.Literal) bool {
	valueOf := func(v int) string { return e.values[v] }
	if l.Test != nil {
		return l.Holds(valueOf)
	}
	return e.world[logic.Literal{Pred: l.Pred, Args: l.Args}.Format(valueOf)] != l.Negated
}

func (e *evaluator) formula(f *logic.Formula) bool {
	switch f.Op {
	case logic.Atom:
		return e.literal(f.Literal)
	case logic.Not:
		return !e.formula(f.Operands[0])
	case logic.And:
		return !slices.ContainsFunc(f.Operands, func(g *logic.Formula) bool { return !e.formula(g) })
	case logic.Or:
		return slices.ContainsFunc(f.Operands, e.formula)
	case logic.Implies:
		return !e.formula(f.Operands[0]) || e.formula(f.Operands[1])
	case logic.Iff:
		return e.formula(f.Operands[0]) == e.formula(f.Operands[1])
	}
	exists := f.Op == logic.Exists
	return exists == e.any(f.Bound, func() bool { return e.formula(f.Operands[0]) == exists })
}

func boundIn(f *logic.Formula) []int {
	bound := slices.Clone(f.Bound)
	for _, operand := range f.Operands {
		bound = append(bound, boundIn(operand)...)
	}
	return bound
}

func countFeature(feature logic.Feature, w world, domain []string) (truths, falsehoods float64) {
	e := &evaluator{world: w, domain: domain}
	var vars []logic.Variable
	var bound, free []int
	var holds func() bool
	if c := feature.Clause; c != nil {
		vars = c.Vars
		holds = func() bool { return e.any(bound, func() bool { return slices.ContainsFunc(c.Literals, e.literal) }) }
	} else {
		vars, bound = feature.Whole.Vars, boundIn(feature.Whole.Body)
		holds = func() bool { return e.formula(feature.Whole.Body) }
	}
	for v, variable := range vars {
		if variable.Existential {
			bound = append(bound, v)
		} else if !slices.Contains(bound, v) {
			free = append(free, v)
		}
	}
	e.values = make([]string, len(vars))
	e.any(free, func() bool {
		if holds() {
			truths++
		} else {
			falsehoods++
		}
		return false
	})
	return truths, falsehoods
}

// eachSample converts random formulas, written into the layout, and passes those
// that are legal and small enough to enumerate.
func eachSample(t *testing.T, layout string, quantifiers bool, check func(s sample, free []string, features []logic.Feature, random *rand.Rand)) {
	random := rand.New(rand.NewPCG(11, uint64(len(layout))))
	const rounds = 1500
	checked := 0
	for range rounds {
		g := generator{Rand: random, quantifiers: quantifiers}
		s := g.formula(3, nil)
		m, err := load(t, declarations+fmt.Sprintf(layout, s.text), table, nil)
		if err != nil {
			if !strings.Contains(err.Error(), "is used nowhere") {
				t.Fatalf("%s: %v", s.text, err)
			}
			continue
		}
		features := allFeatures(t, m)
		if len(features) > 100 || slices.ContainsFunc(features, func(f logic.Feature) bool { return f.Clause != nil && len(f.Clause.Vars) > 8 }) {
			continue
		}
		checked++
		check(s, g.free, features, random)
	}
	if checked < rounds/2 {
		t.Errorf("only %d formulas were checked", checked)
	}
}

func TestHardFeaturesHoldExactlyWhenTheFormulaDoes(t *testing.T) {
	for _, layout := range []string{"%s.", "[%s]."} {
		eachSample(t, layout, true, func(s sample, free []string, features []logic.Feature, random *rand.Rand) {
			for range 12 {
				w := randomWorld(random)
				_, falsehoods := s.count(w, free)
				broken := slices.ContainsFunc(features, func(f logic.Feature) bool {
					_, falsehoods := countFeature(f, w, constants)
					return falsehoods > 0 || f.Scale <= 0
				})
				if broken != (falsehoods > 0) {
					t.Fatalf("%s is false %v times in %v, but its features say broken = %v", s.text, falsehoods, w, broken)
				}
			}
		})
	}
}

func TestBracketsCountTheWholeFormula(t *testing.T) {
	for _, quantifiers := range []bool{false, true} {
		eachSample(t, "1 [%s]", quantifiers, func(s sample, free []string, features []logic.Feature, random *rand.Rand) {
			var offsets []float64
			for range 12 {
				w := randomWorld(random)
				offset, _ := s.count(w, free)
				for _, f := range features {
					truths, _ := countFeature(f, w, constants)
					offset -= f.Scale * truths
					if f.Whole != nil && !quantifiers {
						t.Fatalf("%s was not turned into clauses", s.text)
					}
				}
				offsets = append(offsets, offset)
			}
			if slices.Min(offsets) != slices.Max(offsets) {
				t.Fatalf("%s: the counts differ by %v, which is not constant", s.text, offsets)
			}
		})
	}
}

// An existential's features must score a world as its spelled-out disjunction does.
func TestExistentialsMatchTheirExpansion(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 14))
	for range 500 {
		g := generator{Rand: random}
		body := g.formula(2, []string{"z"}).text
		if !strings.Contains(body, "z") || strings.Contains(body, "f(") || strings.Contains(body, "-") {
			continue
		}
		// Rain keeps either form from having unit clauses.
		spelled := "Rain v " + strings.ReplaceAll(body, "z:t", "0") + " v " + strings.ReplaceAll(body, "z:t", "1")
		quantified := mustLoad(t, declarations+"3 Rain v EXIST z "+body, table)
		expanded := mustLoad(t, declarations+"3 "+spelled, table)
		for range 8 {
			w := randomWorld(random)
			if a, b := score(t, quantified, w, constants), score(t, expanded, w, constants); math.Abs(a-b) > 1e-9 {
				t.Fatalf("EXIST z %s scores %v, but its expansion %v", body, a, b)
			}
		}
	}
}

func TestUndefinedTerms(t *testing.T) {
	const source = "t = {0,...,2}\nP(t)\nt f(t)\n"
	for _, test := range []struct {
		formula string
		// broken lists the worlds, as bits for P(0), P(1) and P(2), that break it.
		broken string
	}{
		{"P(x) => P(x + 1)", "1 2 3 5"},
		{"FORALL x P(x) => P(x + 1)", "1 2 3 5"},
		{"!P(f(x))", "2 3 6 7"},
		{"EXIST x P(x + 1)", "0 1"},
		{"EXIST x !P(f(x))", "2 3 6 7"},
		{"EXIST x P(f(x)) v P(x + 2)", "0 1"},
		{"P(y) => EXIST x P(x + y + 1)", "1 2 3 4 5 6 7"},
		{"(EXIST x P(x + 1)) <=> P(0)", "1 2 4 6"},
	} {
		// Brackets and a weight make the formula be evaluated whole.
		for _, layout := range []string{"%s.", "[%s].", "1 [%s]"} {
			m := mustLoad(t, source+fmt.Sprintf(layout, test.formula), "1 = f(0)")
			var scores []float64
			for bits := range 8 {
				w := world{"isReturnValueOff(1,0)": true, "P(0)": bits&1 > 0, "P(1)": bits&2 > 0, "P(2)": bits&4 > 0}
				scores = append(scores, score(t, m, w, []string{"0", "1", "2"}))
			}
			var broken []string
			for bits, value := range scores {
				if value < slices.Max(scores)-1e-9 {
					broken = append(broken, strconv.Itoa(bits))
				}
			}
			if got := strings.Join(broken, " "); got != test.broken {
				t.Errorf("%s is broken in %s, want %s", fmt.Sprintf(layout, test.formula), got, test.broken)
			}
		}
	}
}
