package flips_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/athanor/athanor/internal/testkit/oracle"
)

// withQuantifiers replaces a case's formulas by bracketed ones, whose quantifiers have
// guards, tests, several variables, and other quantifiers inside.
func withQuantifiers(c oracle.Case, r *rand.Rand) oracle.Case {
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	connective := func() string { return pick("^", "^", "v", "=>", "<=>") }
	outer := func() string {
		return pick("", "!") + pick("P(x)", "Q(x)", "S(x,z)", "Rain", "Paint(x,c)", "Likes(x,c)")
	}
	inner := func() string {
		return pick("", "", "!") + pick("P(y)", "Q(y)", "S(x,y)", "S(z,y)", "S(y,x)", "S(y,y)", "Paint(y,c)", "Paint(y,Red)", "Gave(x,c,y)", "P(x)", "(x = y)", "(x < y)")
	}
	quantified := func() string {
		body := fmt.Sprintf("%s %s (%s %s %s)", pick("S(x,y)", "S(y,x)", "P(y)"), connective(), inner(), connective(), inner())
		further := pick("", "", "!") + pick("S(y,u)", "S(u,x)", "Gave(u,c,y)", "Gave(y,Red,u)", "Paint(u,c)") + " " + connective() + " " + pick("P(u)", "!Q(u)", "(u < y)")
		switch r.IntN(8) {
		case 3:
			return fmt.Sprintf("(EXIST y %[1]sS(x,y) ^ %[1]s%s ^ %s)", pick("", "", "!"), pick("S(y,z)", "S(z,y)", "S(y,y)", "S(y,1)"), inner())
		case 4:
			return fmt.Sprintf("(%s y,u S(x,y) ^ S(y,u) %s)", pick("EXIST", "EXIST", "FORALL"), pick("", "^ S(u,z)", "^ S(u,x)", "^ P(u)", "=> Q(u)", "^ x != u"))
		case 0:
			return fmt.Sprintf("(%s y,d %s %s)", pick("EXIST", "FORALL"), pick("Gave(x,d,y) ^", "Paint(y,d) =>"), body)
		case 1:
			return fmt.Sprintf("(%s y %s %s (%s u %s))", pick("EXIST", "FORALL"), pick("S(x,y)", "!S(y,x)", "P(y)", "Paint(y,c)"), connective(), pick("EXIST", "FORALL"), further)
		case 2:
			return fmt.Sprintf("(%s y,u %s ^ %s)", pick("EXIST", "FORALL"), pick("S(x,y)", "P(y)", "Paint(y,c)"), further)
		}
		return fmt.Sprintf("(%s y %s)", pick("EXIST", "FORALL"), body)
	}
	declarations, _, _ := strings.Cut(c.Model, "Gave(thing,colour,thing)\n")
	second := outer()
	if r.IntN(4) == 0 {
		second = quantified()
	}
	c.Model = fmt.Sprintf("%sGave(thing,colour,thing)\n1 [%s %s (%s %s %s)]\n", declarations, outer(), connective(), quantified(), connective(), second)
	return c
}
