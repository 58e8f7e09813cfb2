package main

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

const order = "B(p,p); !B(x,x).; B(x,y) ^ B(y,z) => B(x,z).; B(x,y) v B(y,x) v x = y.; "

// Chains that agree are wrong on each of these, unless they weigh the modes or have the
// right moves. The values are closed forms, or sums over counts.
func TestHardDistributions(t *testing.T) {
	const groups = "p = {0,...,29}; E(p,p); E(x,x).; E(x,y) => E(y,x).; E(x,y) ^ E(y,z) => E(x,z).; " +
		"1 x / 10 = y / 10 => E(x,y); -1 x < 20 ^ y >= 20 => E(x,y); %g x < 10 ^ y / 10 = 1 => E(x,y)"
	const matching = "a = {1,...,8}; b = {1,...,8}; M(a,b); EXIST y M(x,y).; EXIST x M(x,y).; M(x,y) ^ M(x,z) => y = z.; 2 M(1,1)"
	for name, test := range map[string]struct{ model, query, want string }{
		"a mode that no usual start is near": {"p = {1,...,30}; S(p); V(p); 0.2 S(x) ^ !V(x) ^ S(y) ^ !V(y); -5 S(x); -1 V(x)", "S(1)", "S(1) 0.998"},
		"friends that are summed out":        {"p = {1,...,40}; S(p); F(p,p); 1.5 F(x,y) ^ S(x) => S(y); -1 F(x,y); 0.3 S(x)", "S(1)", "S(1) 1"},
		"two equal modes":                    {"d = {1,...,30}; Locked(d); Guarded(d); 5 Locked(x) v Guarded(y)", "Locked(1)", "Locked(1) 0.75"},
		"groups that gain by merging":        {fmt.Sprintf(groups, 0.2), "E(0,11)", "E(0,11) 1"},
		"groups that may merge":              {fmt.Sprintf(groups, 0.01), "E(0,11)", "E(0,11) 0.731"},
		"a Mallows order":                    {"p = {1,...,12}; " + order + "0.5 x < y => B(x,y)", "B(1,2),B(6,7)", "B(1,2) 0.622459; B(6,7) 0.622459"},
		"a matching without blocks":          {matching, "M(1,1)", fmt.Sprint("M(1,1) ", 1/(1+7*math.Exp(-2)))},
		"nested quantifiers":                 {"s = {1,...,10}; Serves(s,s); EXIST h FORALL s Serves(s,h).", "Serves(1,2)", "Serves(1,2) 0.549780"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, args := scenario(t, test.model, "")
			if log := check(t, f, args+"-noExact -precision 0.008 -q "+test.query, acceptance.Lines(test.want), 0.03); strings.Contains(log, "WARNING") {
				t.Error(log)
			}
		})
	}
}

func TestNestedQuantifiersAreExact(t *testing.T) {
	const stops = "s = {1,...,14}; Serves(s,s); "
	f, args := scenario(t, stops+"EXIST h FORALL s Serves(s,h).", "")
	none := 1 - math.Pow(2, -14)
	want := (0.5 - math.Pow(none, 13)*(none-0.5)) / (1 - math.Pow(none, 14))
	check(t, f, args+"-q Serves(1,2)", fmt.Sprint("Serves(1,2) ", want), 1e-6)
}

func TestRareAtomsAddUp(t *testing.T) {
	f, args := scenario(t, "p = {1,...,100}; R(p,p); -14 R(x,y)", "")
	f.Run("infer", args+"-q R -r out.result")
	sum := 0.0
	for _, answer := range acceptance.ParseResults(f.Read("out.result")) {
		sum += answer.Value
	}
	if want := 1e4 / (1 + math.Exp(14)); math.Abs(sum/want-1) > 1e-5 {
		t.Errorf("the sum is %v, want %v", sum, want)
	}
}

func TestBestStatesAreProved(t *testing.T) {
	// The products of two rising sequences add up to the most in order.
	assignment, cost := "M(a,b!); M(x,z) ^ M(y,z) => x = y.", 0
	for a := 1; a <= 20; a++ {
		for b := 1; b <= 20; b++ {
			assignment += fmt.Sprintf("; %d M(%d,%d)", a*b, a, b)
			cost += a * b
		}
		cost -= a * a
	}
	for query, test := range map[string]struct {
		model string
		cost  float64
	}{
		"B": {"p = {1,...,25}; " + order + "1 x < y => B(x,y)", 0},
		"M": {assignment, float64(cost)},
		// toulbar2 proves this cost.
		"S": {`#include "` + acceptance.Root + `/cmd/infer/testdata/cover.mln"`, 31.59},
	} {
		f, args := scenario(t, test.model, "")
		acceptance.Mentions(t, f.Run("infer", args+"-m -r out.result -q "+query), fmt.Sprintf("cost is %v. ", test.cost), "it is optimal")
	}
}

func TestASparseAnswerCostsNoMoreThanItsFacts(t *testing.T) {
	const links = "p = {1,...,200000}; Link(p,p); Met(p,p); Young(p); -6 Link(x,y); 1 Young(x) => Link(x,y); 7 Met(x,y) => Link(x,y); -1 Link(x,y) ^ Link(y,x)"
	f, args := scenario(t, links, "Met(5,9); Young(7); Met(7,3); 0.999 Link(8,1)")
	// The reverse link takes back a factor of e where it holds.
	chance := func(logOdds float64) float64 {
		odds := math.Exp(logOdds) * (1 + math.Exp(-8)) / (1 + math.Exp(-6))
		return odds / (1 + odds)
	}
	log := check(t, f, args+"-q Link -minProbability 0.1", fmt.Sprintf("Link(5,9) %v\nLink(7,3) %v\nLink(8,1) %v", chance(1), chance(2), chance(math.Log(999)-6)), 1e-6)
	acceptance.Mentions(t, log, "39999999997 answers")
}

func TestAFormulaTooLargeToHoldIsRefused(t *testing.T) {
	f, args := scenario(t, "s = {1,...,1000}; R(s,s,s); EXIST a FORALL b EXIST c R(a,b,c).", "")
	f.Refuse("infer", args+"-q R(1,1,1) -r out.result", "limit of 1e+07 unknown atoms")
}
