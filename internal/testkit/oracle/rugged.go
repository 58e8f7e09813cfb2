package oracle

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/athanor/athanor/facts"
)

// Rugged is a small ground model on which chains easily stay in one mode, with the
// probability of each atom by enumeration.
type Rugged struct {
	Model string
	Exact map[string]float64
}

// RuggedQueries asks for all atoms of a Rugged.
const RuggedQueries = "A,C"

type ruggedLiteral struct {
	variable, value int32
	negated         bool
}

type ruggedClause struct {
	weight   float64
	literals []ruggedLiteral
}

func (c ruggedClause) holds(values []int32) bool {
	return slices.ContainsFunc(c.literals, func(l ruggedLiteral) bool { return (values[l.variable] == l.value) != l.negated })
}

// RandomRugged plants some distant states. Its strong clauses, of either sign or hard,
// like them all, and weak ones decide between them. Every fourth model plants none, and is
// frustrated instead.
func RandomRugged(seed uint64) Rugged {
	const blocks, colours = 2, 3
	r := rand.New(rand.NewPCG(seed, 17))
	sizes := slices.Concat(slices.Repeat([]int32{colours}, blocks), slices.Repeat([]int32{2}, 9+r.IntN(4)))
	planted := make([][]int32, 2+r.IntN(3))
	for i := range planted {
		for _, size := range sizes {
			planted[i] = append(planted[i], r.Int32N(size))
		}
	}
	draw := func(weight float64, length int) ruggedClause {
		c := ruggedClause{weight: weight}
		for _, v := range r.Perm(len(sizes))[:length] {
			c.literals = append(c.literals, ruggedLiteral{int32(v), 1 + r.Int32N(sizes[v]-1), r.IntN(2) == 0})
		}
		return c
	}
	var clauses []ruggedClause
	for wanted := (2 + r.IntN(5)) * len(sizes); len(clauses) < wanted; {
		c := draw([]float64{10, 15, 20, -10, -20, math.Inf(1)}[r.IntN(6)], 2+r.IntN(3))
		isFree := seed%4 == 3 && !math.IsInf(c.weight, 1)
		if isFree || !slices.ContainsFunc(planted, func(values []int32) bool { return c.holds(values) != (c.weight > 0) }) {
			clauses = append(clauses, c)
		}
	}
	for range sizes {
		clauses = append(clauses, draw(math.Round(50*r.NormFloat64())/100, 1+r.IntN(2)))
	}
	name := func(variable, value int32) string {
		if variable < blocks {
			return fmt.Sprintf("C(%d,%d)", variable, value)
		}
		return fmt.Sprintf("A(%d)", variable)
	}
	text := fmt.Sprintf("a = {%d,...,%d}\nb = {0,...,%d}\nc = {0,...,%d}\nA(a)\nC(b,c!)\n", blocks, len(sizes)-1, blocks-1, colours-1)
	for _, c := range clauses {
		text += c.spell(name)
	}
	return Rugged{text, enumerateRugged(sizes, clauses, name)}
}

func (c ruggedClause) spell(name func(variable, value int32) string) string {
	var literals []string
	for _, l := range c.literals {
		literals = append(literals, map[bool]string{true: "!"}[l.negated]+name(l.variable, l.value))
	}
	if math.IsInf(c.weight, 1) {
		return strings.Join(literals, " v ") + ".\n"
	}
	return fmt.Sprintf("%g %s\n", c.weight, strings.Join(literals, " v "))
}

func enumerateRugged(sizes []int32, clauses []ruggedClause, name func(variable, value int32) string) map[string]float64 {
	sums, total := make([][3]float64, len(sizes)), 0.0
	for values := range facts.Tuples(sizes) {
		cost := 0.0
		for _, c := range clauses {
			if c.holds(values) != (c.weight > 0) {
				cost += math.Abs(c.weight)
			}
		}
		weight := math.Exp(-cost)
		total += weight
		for v, value := range values {
			sums[v][value] += weight
		}
	}
	exact := map[string]float64{}
	for v, size := range sizes {
		// The name of a plain atom is that of both its values, of which true comes last.
		for value := range size {
			exact[name(int32(v), value)] = sums[v][value] / total
		}
	}
	return exact
}
