package main

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

// The weights in this file are closed forms, or were found by enumerating every
// grounding and world and running Newton's method. Alchemy gets most of them wrong.

const letters = "P(t); Q(t); R(t); S(t,t); "

const (
	threeThings = "P(1); P(2); Q(2); Q(3); R(2); S(1,2); S(1,3); S(2,2); S(3,1)"
	twoThings   = "P(4); Q(5); S(4,5); S(5,5)"
)

// scenario writes a model and databases, whose lines are divided by semicolons, and
// returns the arguments that name them.
func scenario(t *testing.T, model string, databases ...string) (acceptance.Folder, string) {
	f := acceptance.NewFolder(t, acceptance.Files{"m.mln": acceptance.Lines(model)})
	var names []string
	for i, data := range databases {
		names = append(names, fmt.Sprint(i, ".db"))
		f.Write(names[i], acceptance.Lines(data))
	}
	return f, "-i m.mln -multipleDatabases -t " + strings.Join(names, ",") + " "
}

// lines fills the weights into the lines of a learned file.
func lines(format string, weights []float64) string {
	for _, w := range weights {
		format = strings.Replace(format, "#", fmt.Sprint(w, " "), 1)
	}
	return acceptance.Lines(format)
}

func TestEachConstructLearnsItsWeight(t *testing.T) {
	const function = "; 2 = f(1); 2 = f(2); 3 = f(3)"
	type w = []float64
	for _, test := range []struct {
		formulas, moreFacts, second, flags, clauses string
		generative, discriminative                  w
	}{
		{formulas: "2 P(x) ^ Q(x)", clauses: "# !P(x) v !Q(x)", generative: w{-0.888058}, discriminative: w{-0.822656}},
		{
			formulas: "2 P(x) ^ Q(x) ^ (R(x) v S(x,x))", clauses: "# !P(x) v !Q(x); # R(x) v S(x,x)",
			generative: w{-0.432349, -0.414511}, discriminative: w{-0.564711, 1},
		},
		{
			formulas: "P(x) <=> Q(x)", flags: "-priorMean 0.8", clauses: "# P(x) v !Q(x); # !P(x) v Q(x)",
			generative: w{0.066679, 0.066679}, discriminative: w{-0.080026, -0.080026},
		},
		{formulas: "P(x) ^ x <= y => Q(y)", clauses: "# !P(x) v Q(y) v !(x <= y)", generative: w{0.314208}, discriminative: w{0.244834}},
		{formulas: "P(x) ^ x >= y => Q(y)", clauses: "# !P(x) v Q(y) v !(x >= y)", generative: w{-0.371031}, discriminative: w{-0.188377}},
		{formulas: "P(x) ^ !(x != y) => Q(y)", clauses: "# !P(x) v Q(y) v !(x = y)", generative: w{-0.334881}, discriminative: w{-0.293305}},
		{formulas: "P(x) => Q(x + 1)", clauses: "# !P(x) v Q(y) v !(y = x + 1)", generative: w{0.817044}, discriminative: w{0.929918}},
		{formulas: "P(x) ^ y = x + 1 => Q(y)", clauses: "# !P(x) v Q(y) v !(y = x + 1)", generative: w{0.817044}, discriminative: w{0.929918}},
		{
			formulas: "t f(t); !P(f(x))", moreFacts: function, clauses: "# !P(y) v !isReturnValueOff(y,x)",
			generative: w{-0.252793}, discriminative: w{-0.342406},
		},
		{
			formulas: "t f(t); P(f(x)) => Q(x)", moreFacts: function, clauses: "# !P(y) v Q(x) v !isReturnValueOff(y,x)",
			generative: w{-0.334881}, discriminative: w{-0.251318},
		},
		{formulas: "EXIST x FORALL y S(x,y) v Q(y)", clauses: "# EXIST x FORALL y S(x,y) v Q(y)", generative: w{0.896101}, discriminative: w{0.762082}},
		{formulas: "EXIST y S(x,y) ^ Q(y)", clauses: "# EXIST y S(x,y) ^ Q(y)", generative: w{0.259750}, discriminative: w{0.507988}},
		{formulas: "P(x) <=> EXIST y S(x,y)", clauses: "# P(x) <=> EXIST y S(x,y)", generative: w{0.555197}, discriminative: w{0.819443}},
		{
			formulas: "EXIST y S(x,y) ^ Q(y)", second: twoThings, clauses: "# EXIST y S(x,y) ^ Q(y)",
			generative: w{1.047402}, discriminative: w{1.137537},
		},
		{
			formulas: "P(x) => EXIST y S(y,x); EXIST x P(x)", second: twoThings, clauses: "# P(x) => EXIST y S(y,x); # EXIST x P(x)",
			generative: w{-0.777561, 0.452383}, discriminative: w{-0.931506, 0.614101},
		},
		{formulas: "[EXIST y S(x,y) ^ Q(y)]", clauses: "# [EXIST y S(x,y) ^ Q(y)]", generative: w{-0.111168}, discriminative: w{0.217113}},
		{formulas: "[P(x) <=> Q(x)]", clauses: "# [P(x) <=> Q(x)]", generative: w{-0.449386}, discriminative: w{-0.507987}},
		{
			formulas: "[(P(x) v Q(y)) ^ (S(x,y) => P(y))]", clauses: "# [(P(x) v Q(y)) ^ (S(x,y) => P(y))]",
			generative: w{0.330988}, discriminative: w{0.350261},
		},
		{
			formulas: "1.5. P(x); P(x) => Q(x); Q(x)", clauses: "# P(x); # !P(x) v Q(x); # Q(x)",
			generative: w{1.5, -0.286711, 0.430070}, discriminative: w{1.5, -0.145937, 0.597248},
		},
		{
			formulas: "1 S(x,y) ^ S(y,x) => P(x); 2 S(x,y) ^ S(y,x) => P(y)", clauses: "# !S(x,y) v !S(y,x) v P(x)",
			generative: w{1.642468}, discriminative: w{1.390992},
		},
		// With -g a hard clause is soft around twice the largest weight; with -d it
		// is a constraint.
		{formulas: "R(x) => P(x).; 1.5 P(x)", clauses: "!R(x) v P(x).; # P(x)", generative: w{0.939490}, discriminative: w{0.507061}},
		{
			formulas: "R(x) => P(x).; 1.5 P(x)", flags: "-hardPriorScale 5", clauses: "!R(x) v P(x).; # P(x)",
			generative: w{0.924438}, discriminative: w{0.507061},
		},
		{
			formulas: "R(x) => P(x) ^ Q(x).; 1.5 P(x)", clauses: "!R(x) v P(x).; !R(x) v Q(x).; # P(x)",
			generative: w{0.939490}, discriminative: w{0.507061},
		},
	} {
		t.Run(test.formulas, func(t *testing.T) {
			t.Parallel()
			databases := []string{threeThings + test.moreFacts}
			if test.second != "" {
				databases = append(databases, test.second)
			}
			f, args := scenario(t, letters+test.formulas, databases...)
			args += "-noAddUnitClauses -priorStdDev 2 " + test.flags
			checkWeights(t, learn(t, f, args+" -g"), lines(test.clauses, test.generative), generativeTolerance)
			checkWeights(t, learn(t, f, args+" -d -ne P,Q"), lines(test.clauses, test.discriminative), generativeTolerance)
		})
	}
}

func TestKnownWeights(t *testing.T) {
	const (
		colours    = "C(thing,colour!); C(o,+c)"
		fourTwoOne = "C(A,Red); C(B,Red); C(C,Red); C(D,Red); C(E,Green); C(F,Green); C(G,Blue)"
		symmetry   = "F(t,t); !F(x,y) v F(y,x); F(x,y)"
		mutual     = "F(A,B); F(B,A); F(A,C)"
		oneWay     = "F(D,E); F(E,G)"
	)
	type db = []string
	type w = []float64
	logOdds := w{math.Ln2, 0, -math.Ln2}
	for name, test := range map[string]struct {
		model     string
		databases db
		flags     string
		clauses   string
		weights   w
		says      string
	}{
		"constants differ":  {"S(t,t); S(x,y)", db{"S(A,B); S(B,A)", "S(X,Y); S(Y,X)"}, "-g", "# S(x,y)", w{0}, ""},
		"symmetry":          {symmetry, db{mutual, oneWay}, "-g", "# !F(x,y) v F(y,x); # F(x,y)", w{-0.189961, -0.981641}, ""},
		"symmetry swapped":  {symmetry, db{oneWay, mutual}, "-g", "# !F(x,y) v F(y,x); # F(x,y)", w{-0.189961, -0.981641}, ""},
		"symmetry with -d":  {symmetry, db{oneWay, mutual}, "-d -ne F", "# !F(x,y) v F(y,x); # F(x,y)", w{-0.373647, -1.002834}, ""},
		"plus goes by name": {"P(t); P(+x)", db{"P(A); !P(B)", "!P(B); P(A)"}, "-g -priorStdDev 2", "# P(A); # P(B)", w{1.042597, -1.042597}, ""},
		"existential":       {"P(t); EXIST y P(y)", db{"P(A); !P(B)", "P(X); !P(Y); !P(Z)"}, "-g -priorStdDev 2", "# EXIST y P(y)", w{0.937810}, ""},
		"integers as names": {"P(t); P(x)", db{"P(007); !P(7); P(12345678901)"}, "-g -noPrior", "# P(x)", w{math.Ln2}, ""},

		"block":             {colours, db{fourTwoOne}, "-g -priorStdDev 1000", "# C(o,Red); # C(o,Green); # C(o,Blue)", logOdds, ""},
		"block with -d":     {colours, db{fourTwoOne}, "-d -ne C -noPrior", "# C(o,Red); # C(o,Green); # C(o,Blue)", logOdds, ""},
		"three to one":      {"C(thing,colour!); C(o,Red)", db{"C(A,Red); C(B,Red); C(C,Red); C(D,Blue)"}, "-g -noPrior", "# C(o,Red)", w{math.Log(3)}, ""},
		"blank block":       {"thing = {X, Y}; " + colours, db{fourTwoOne}, "-g -noPrior", "# C(o,Red); # C(o,Green); # C(o,Blue)", logOdds, "2 blocks of C"},
		"blank block, -d":   {"thing = {X, Y}; " + colours, db{fourTwoOne}, "-d -ne C -noPrior", "# C(o,Red); # C(o,Green); # C(o,Blue)", logOdds, "2 blocks of C"},
		"blank block, EM":   {"thing = {X, Y}; " + colours, db{fourTwoOne}, "-d -ne C -priorStdDev 100 -withEM", "# C(o,Red); # C(o,Green); # C(o,Blue)", logOdds, ""},
		"a declared plus":   {"C(o,+c!)", db{fourTwoOne}, "-g -noPrior", "# C(o,Red); # C(o,Green); # C(o,Blue)", logOdds, ""},
		"no prior":          {"P(t); P(x)", db{"P(A); P(B); !P(C)"}, "-d -ne P -noPrior", "# P(x)", w{math.Ln2}, ""},
		"a narrow prior":    {letters + "2 P(x) ^ Q(x)", db{threeThings}, "-g -priorStdDev 0.001", "# !P(x) v !Q(x)", w{-2}, ""},
		"hard conjunction":  {letters + "P(x) ^ Q(x).", db{"P(A); Q(A)"}, "-d -ne P,Q", "P(x).; Q(x).", nil, ""},
		"closed by default": {"Z(t); Q(t); !Z(x) v Q(x)", db{"Q(A); Q(B); !Q(C)"}, "-d -ne Q", "# !Z(x) v Q(x)", w{0}, "WARNING: No facts are given for Z"},
		"closed by -cw":     {"Z(t); Q(t); !Z(x) v Q(x)", db{"Q(A); Q(B); !Q(C)"}, "-d -ne Q -cw Z", "# !Z(x) v Q(x)", w{0}, ""},
		"-ow adds a target": {letters + "2 P(x) ^ Q(x)", db{threeThings}, "-d -ne P -ow Q", "# !P(x) v !Q(x)", w{-0.822656}, ""},
		"empty type":        {"P(t); U(u); P(x); 1 P(x) v U(y)", db{"P(A); !P(B)"}, "-g", "# P(x); # P(x) v U(y)", w{0, 1}, "the type u has no constants"},

		"the manual's default mean": {
			letters + "-2 R(x); S(x,y)", db{threeThings}, "-d -ne P -defaultPriorScale 1.5", "# R(x); # S(x,y)", w{-2, 3}, "2 no query atom",
		},
		"broken hard formula": {
			letters + "P(x) => Q(x).; 1.5 P(x)", db{threeThings}, "-d -ne P,Q", "!P(x) v Q(x).; # P(x)", w{1.207825}, "!P(1) v Q(1)",
		},
		"unknown evidence": {
			"P(t); Q(t); !P(x) v Q(x)", db{"P(A); ?P(B); Q(A); Q(B)"}, "-d -ne Q -withEM", "# !P(x) v Q(x)", w{1.244785}, "",
		},
		"unknown atom": {
			"N(t,t); R(t); !N(x,y) v !R(x) v R(y)", db{"N(A,B); N(B,C); R(A); ?R(B); !R(C)"}, "-d -ne R -withEM",
			"# !N(x,y) v !R(x) v R(y)", w{-1.042597}, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, args := scenario(t, test.model, test.databases...)
			acceptance.Mentions(t, f.Run("learnwts", args+"-o out.mln -noAddUnitClauses "+test.flags), test.says, "Converged")
			checkWeights(t, f.Read("out.mln"), lines(test.clauses, test.weights), generativeTolerance)
		})
	}
}

func TestUnboundedWeightsStayFinite(t *testing.T) {
	for _, flags := range []string{"-g", "-d -ne P", "-d -ne P -dCG", "-d -ne P -noExact", "-d -ne P -noExact -infer -p"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			f, args := scenario(t, "P(t); E(t); E(x) => P(x)", "E(A); P(A); P(B); !P(C); !P(D)")
			acceptance.Mentions(t, f.Run("learnwts", args+"-o out.mln -noPrior "+flags), "WARNING", "unbounded without a prior")
			weights := acceptance.ParseLearned(f.Read("out.mln")).Clauses
			if w := weights["!E(a1) v P(a1)"]; !(w > 4 && w < 100) {
				t.Errorf("the weights are %v", weights)
			}
		})
	}
}

func TestFunctionsAreOnlyEvidence(t *testing.T) {
	f, args := scenario(t, "P(t); t f(t); P(f(x))", "P(A); !P(B); A = f(A); A = f(B); B = f(C)")
	checkWeights(t, learn(t, f, args+"-g"), learn(t, f, args+"-g -ne P"), 0)
}

func TestRangeOfAMillionIntegers(t *testing.T) {
	f, args := scenario(t, "t = {1,...,1000000} // one, two, ... a million; P(t); P(x)", "P(5); P(999999)")
	checkWeights(t, learn(t, f, args+"-g -noPrior"), lines("# P(x)", []float64{math.Log(2.0 / 999998)}), 1e-3)
}
