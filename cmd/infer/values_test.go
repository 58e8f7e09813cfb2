package main

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

const letters = "t = {A}; P(t); Q(t); E(t); "

// scenario writes a model and evidence, whose lines are divided by semicolons.
func scenario(t *testing.T, model, evidence string) (f acceptance.Folder, args string) {
	return acceptance.NewFolder(t, acceptance.Files{"m.mln": acceptance.Lines(model), "e.db": acceptance.Lines(evidence)}), "-i m.mln -e e.db "
}

// Each value is a closed form. Alchemy and similar tools get most of them wrong.
func TestKnownProbabilities(t *testing.T) {
	const colours = "thing = {A}; C(thing,colour!); 1 C(x,Red); 0.5 C(x,Green); -1 C(x,Blue)"
	for name, test := range map[string]struct{ model, evidence, flags, want string }{
		"a coin":                {letters + "1 P(x)", "", "-q P", "P(A) 0.731059"},
		"hard conjunction":      {letters + "P(x) ^ Q(x).", "", "-q P,Q", "P(A) 1; Q(A) 1"},
		"hard disjunction":      {letters + "P(x) v Q(x).", "", "-q P,Q", "P(A) 0.666667; Q(A) 0.666667"},
		"soft conjunction":      {letters + "2 P(x) ^ Q(x)", "", "-q P", "P(A) 0.807490"},
		"ten is not hard":       {letters + "10 P(x); 12 !P(x)", "", "-q P", "P(A) 0.119203"},
		"hard beats soft":       {letters + "-30 P(x) v E(x); P(x).", "", "-q P -cw E", "P(A) 1"},
		"two distant modes":     {letters + "P(x) v Q(x).; 15 !P(x); 15 !Q(x)", "", "-q P,Q", "P(A) 0.5; Q(A) 0.5"},
		"huge weights":          {letters + "1000 P(x); 1001 !P(x) v E(x); 1e30 Q(x)", "", "-q P,Q -cw E", "P(A) 0.268941; Q(A) 1"},
		"an unknown atom":       {letters + "2 !P(x) v Q(x)", "P(A); ?P(B)", "-q Q", "Q(A) 0.880797; Q(B) 0.637890"},
		"a block":               {colours, "", "-q C", "C(A,Red) 0.574097; C(A,Green) 0.348207; C(A,Blue) 0.077696"},
		"a value ruled out":     {colours, "!C(A,Red)", "-q C", "C(A,Green) 0.817574; C(A,Blue) 0.182426"},
		"a blank cell":          {colours + "; P(thing); C(x,Red) <=> P(x).", "C(B,Red)", "-q P", "P(A) 0.574097; P(B) 1"},
		"an atom in no clause":  {letters + "1 E(x) => P(x)", "!E(A)", "-q P", "P(A) 0.5"},
		"no formulas":           {letters, "", "-q P -lazy", "P(A) 0.5"},
		"lazy changes nothing":  {letters + "1.5 P(x)", "", "-q P -lazy", "P(A) 0.817574"},
		"a proposition":         {"Rain; Wet; 2 Rain => Wet", "Rain", "-q Wet", "Wet 0.880797"},
		"an existential":        {"t = {A,B}; P(t); 1 EXIST x P(x)", "", "-q P(A)", "P(A) 0.593845"},
		"brackets":              {letters + "1 [P(x) <=> Q(x)]; Q(x).", "", "-q P", "P(A) 0.731059"},
		"a function":            {"P(t); t f(t); 1 !P(f(x))", "A = f(A); A = f(B)", "-q P", "P(A) 0.119203; P(B) 0.5"},
		"no facts is open":      {letters + "2 E(x) => P(x)", "", "-q P", "P(A) 0.637890"},
		"a fact closes":         {letters + "2 E(x) => P(x)", "E(B)", "-q P", "P(A) 0.5; P(B) 0.880797"},
		"-ow opens":             {letters + "2 E(x) => P(x)", "E(B)", "-q P -ow E", "P(A) 0.637890; P(B) 0.880797"},
		"-cw wins":              {letters + "2 E(x) => P(x)", "", "-q P -ow E -cw E", "P(A) 0.5"},
		"a star closes":         {"t = {A}; *E(t); P(t); 2 E(x) => P(x)", "", "-q P", "P(A) 0.5"},
		"learned as closed":     {letters + "//closed-world: E; 2 E(x) => P(x)", "", "-q P", "P(A) 0.5"},
		"closed, yet -ow":       {letters + "//closed-world: E; 2 E(x) => P(x)", "", "-q P -ow E", "P(A) 0.637890"},
		"closed, yet queried":   {letters + "//closed-world: E; 2 E(x) => P(x)", "", "-q E", "E(A) 0.362110"},
		"a query opens all":     {"t = {A,B,C}; P(t); 2 P(A) => P(B)", "P(C)", "-q P(B)", "P(B) 0.637890"},
		"-queryEvidence":        {"t = {A,B,C}; P(t); 2 P(A) => P(B); 1 P(C)", "P(B); !P(C)", "-q P -queryEvidence", "P(B) 0.5; P(C) 0.731059"},
		"conjunctions":          {letters + "P(x) v Q(x).", "", "-q P(A)^!Q(A);!P(A)^!Q(A)", "P(A)^!Q(A) 0.333333; !P(A)^!Q(A) 0"},
		"soft evidence":         {letters, "0.7 P(A)", "-q P", "P(A) 0.7"},
		"soft against a prior":  {letters + "1 P(x)", "0.7 P(A)", "-q P", "P(A) 0.863810"},
		"soft and negated":      {letters + "1 P(x)", "0.3 !P(A)", "-q P", "P(A) 0.863810"},
		"soft through a rule":   {letters + "E(x) => P(x).", "0.7 E(A); !E(B)", "-q P", "P(A) 0.769231; P(B) 0.5"},
		"soft on a block":       {colours, "0.9 C(A,Blue)", "-q C(A,Blue)", "C(A,Blue) 0.431226"},
		"soft but certain":      {letters + "5 P(x); -5 Q(x)", "0 P(A); 1 E(A)", "-q Q,P(B)", "Q(A) 0.006693; Q(B) 0.006693; P(B) 0.993307"},
		"the fewest violations": {letters + "P(x).; !P(x).; Q(x).; 1 P(x)", "", "-q P,Q -breakHardClauses", "P(A) 0.731059; Q(A) 1"},
		"evidence breaks one":   {letters + "!E(x).; E(x) => P(x).", "E(A)", "-q P -breakHardClauses", "P(A) 1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, args := scenario(t, test.model, test.evidence)
			want := acceptance.Lines(test.want)
			check(t, f, args+test.flags+"", want, 2e-6)
			for _, method := range []string{"", "-ms", "-simtp", "-bp"} {
				check(t, f, args+test.flags+" -noExact "+method, want, sampledTolerance)
			}
		})
	}
}

func TestOnlyWhatAffectsTheQueryIsGrounded(t *testing.T) {
	// The whole network would have 10¹⁵ clauses.
	f, args := scenario(t, "t = {1,...,100000}; P(t); Q(t); N(t,t); S(t,t); 1 P(x); 1 N(x,y) ^ P(x) => Q(y); 1 S(x,y) ^ S(y,z) => S(x,z)", "N(1,2); N(3,4)")
	want := (math.E*math.E + math.E) / (math.E*math.E + 3*math.E)
	acceptance.Mentions(t, check(t, f, args+"-q Q(2)", fmt.Sprint("Q(2) ", want), exactTolerance), "over 2 atoms")
}

func TestALongChainIsExact(t *testing.T) {
	const days = 2000
	var evidence, want strings.Builder
	for day := 2; day <= days; day++ {
		fmt.Fprintf(&evidence, "Next(%d,%d)\n", day-1, day)
		// Each step keeps tanh(w/4) of the certainty, since two clauses share w.
		fmt.Fprintf(&want, "Up(%d) %g\n", day, 0.5+0.5*math.Pow(math.Tanh(12.0/4), float64(day-1)))
	}
	f, args := scenario(t, "Up(day); Next(day,day); 12 Next(a,b) => (Up(a) <=> Up(b))", evidence.String()+"Up(1)")
	acceptance.Mentions(t, check(t, f, args+"-q Up", want.String(), exactTolerance), "1999 of 1999 answers are exact")
}
