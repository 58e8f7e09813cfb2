package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// shape is an ordinary model whose facts grow in step with a size.
type shape struct {
	name, target, model string
	// facts draws all facts, those of the target among them.
	facts func(d *draw)
	// grows lists the modes whose answer or open network grows faster than the facts.
	grows string
}

// draw gathers random facts. In its formats, # is a new constant and @ a random one.
type draw struct {
	*rand.Rand
	n     int
	lines []string
	// model adds to the shape's own, and databases is the number of files to deal people into.
	model     string
	databases int
}

func (d *draw) add(format string, first, second int) {
	d.lines = append(d.lines, strings.NewReplacer("#", fmt.Sprint(first), "@", fmt.Sprint(second)).Replace(format))
}

// each gives every constant some facts, with partners among the given number.
func (d *draw) each(format string, facts, partners int) {
	for i := range d.n {
		for range facts {
			d.add(format, i, d.IntN(max(2, partners)))
		}
	}
}

// some makes an atom true of three constants in ten, and false of the others.
func (d *draw) some(formats ...string) {
	for _, format := range formats {
		for i := range d.n {
			d.add(map[bool]string{false: "!"}[d.IntN(10) < 3]+format, i, 0)
		}
	}
}

func (d *draw) friends(each int) { d.each("F(P#,P@)", each, d.n) }

func smokers(friends int, more ...string) func(*draw) {
	return func(d *draw) {
		d.friends(friends)
		d.some(append(more, "S(P#)")...)
	}
}

func withTopics(d *draw) {
	d.friends(3)
	d.each("A(P#,K@)", 1, 3)
	d.some("O(P#)")
}

func groups(d *draw) {
	for i := range d.n {
		for j := i / 3 * 3; j < min(d.n, i/3*3+3); j++ {
			if i != j {
				d.add("F(P#,P@)", i, j)
			}
		}
	}
	d.some("S(P#)")
}

func steps(d *draw) {
	d.model = fmt.Sprintf("t = {0,...,%d}\n", d.n-1)
	d.some("O(#)", "S(#)")
}

func words(d *draw) {
	d.each("H(P#,W@)", 5, d.n/4)
	d.each("A(P#,K@)", 1, 3)
}

// apart deals people into databases of ten, and keeps their friends within those.
func apart(d *draw) {
	d.databases = max(1, d.n/10)
	for i := range d.n {
		for range 3 {
			d.add("F(P#,P@)", i, i%d.databases+d.databases*d.IntN(d.n/d.databases))
		}
	}
	d.some("S(P#)", "O(P#)")
}

const (
	people  = "F(p,p)\nS(p)\nO(p)\n"
	topical = "k = {K0,K1,K2}\nF(p,p)\nA(p,k!)\nO(p)\n"
	timed   = "S(t)\nO(t)\n"
	worded  = "k = {K0,K1,K2}\nH(p,w)\nA(p,k!)\n0.1 H(x,+w) => A(x,+k)"
	spread  = "\n0.3 F(x,y) ^ S(x) => S(y)"
	// allPairs are the modes in which a target of two large types is open everywhere.
	allPairs = "d infer map"
)

var shapes = []shape{
	{name: "smokers", target: "S", model: people + "1 S(x) => O(x)" + spread, facts: smokers(3, "O(P#)")},
	{name: "homo-block", target: "A", model: topical + "0.3 F(x,y) ^ A(x,k) => A(y,k)\n0.1 A(x,+k)", facts: withTopics},
	{name: "homo-plus", target: "A", model: topical + "0.3 F(x,y) ^ A(x,+k) => A(y,+k)", facts: withTopics},
	{name: "homo-two-attr", target: "A", model: topical + "0.3 F(x,y) ^ A(x,+k) => A(y,+k)\n0.3 F(x,y) ^ O(x) => O(y)", facts: withTopics},
	{name: "homo-many-values", target: "A", grows: allPairs, model: "F(p,p)\nA(p,k)\n0.3 F(x,y) ^ A(x,k) => A(y,k)\n-3 A(x,k)", facts: func(d *draw) {
		d.friends(3)
		d.each("A(P#,K@)", 1, d.n/10)
	}},
	{name: "shared-nb", target: "F", grows: "infer map", model: "R(p,z)\nF(p,p)\n1 R(x,z) ^ R(y,z) => F(x,y)\n-4 F(x,y)", facts: func(d *draw) {
		d.friends(1)
		d.each("R(P#,Z@)", 2, d.n)
	}},
	{name: "shared-attr", target: "A", grows: allPairs, model: topical + "1 A(x,k) ^ A(y,k) => F(x,y)\n-4 F(x,y)", facts: withTopics},
	{name: "shared-nb-label", target: "S", model: "R(p,z)\nS(p)\n0.1 R(x,z) ^ R(y,z) ^ S(x) => S(y)", facts: func(d *draw) {
		d.each("R(P#,Z@)", 2, d.n)
		d.some("S(P#)")
	}},
	{name: "hub-label", target: "S", grows: "infer map", model: "R(p,z)\nS(p)\n0.001 R(x,z) ^ R(y,z) ^ S(x) => S(y)", facts: func(d *draw) {
		d.each("R(P#,Z@)", 1, d.n)
		d.some("R(P#,Hub)", "S(P#)")
	}},
	{name: "hub-star", target: "S", model: people + spread, facts: func(d *draw) {
		smokers(2, "O(P#)")(d)
		d.each("F(P0,P#)", 1, 0)
		d.each("F(P#,P0)", 1, 0)
	}},
	{name: "two-hop", target: "S", model: people + "0.05 F(x,y) ^ F(y,z) ^ S(x) => S(z)", facts: smokers(2, "O(P#)")},
	{name: "ternary", target: "S", model: "T(c,p,q)\nTA(c,p,q)\nS(p)\n1 T(c,x,q) => S(x)\n1 TA(c,x,q) => !S(x)\n0.3 T(c,x,q) ^ TA(c,y,q) ^ S(x) => !S(y)", facts: func(d *draw) {
		for range 2 * d.n {
			course, quarter := d.IntN(d.n), d.IntN(max(2, d.n/10))
			d.add(fmt.Sprintf("T(C%d,P#,Q@)", course), d.IntN(d.n), quarter)
			d.add(fmt.Sprintf("TA(C%d,P#,Q@)", course), d.IntN(d.n), quarter)
		}
		d.some("S(P#)")
	}},
	{name: "time-succ", target: "S", model: timed + "1 S(t) => S(succ(t))\n1 O(t) => S(t)", facts: steps},
	{name: "time-eq", target: "S", model: timed + "1 S(t) ^ u = t + 1 => S(u)\n1 O(t) => S(t)", facts: steps},
	{name: "time-window", target: "S", model: timed + "0.3 O(t) ^ u > t ^ u <= t + 3 => S(u)", facts: steps},
	{name: "time-arith", target: "S", model: "k = {K0,K1,K2}\nS(t,k!)\nO(t,o!)\n1 S(t,+a) ^ S(t + 1,+b)\n0.5 O(t,+o) ^ S(t,+a)", facts: func(d *draw) {
		d.each("O(#,W@)", 1, 4)
		d.each("S(#,K@)", 1, 3)
	}},
	{name: "time-next", target: "S", model: "k = {K0,K1,K2}\nN(t,t)\nS(t,k!)\nO(t,o!)\n1 N(t,u) ^ S(t,+a) => S(u,+b)\n0.5 O(t,+o) => S(t,+a)", facts: func(d *draw) {
		d.each("O(T#,W@)", 1, 4)
		d.each("S(T#,K@)", 1, 3)
		for i := 1; i < d.n; i++ {
			d.add("N(T#,T@)", i-1, i)
		}
	}},
	{name: "panel", target: "S", model: "S(p,t)\nF(p,p)\n1 S(x,t) => S(x,t + 1)\n0.2 F(x,y) ^ S(x,t) => S(y,t + 1)", facts: func(d *draw) {
		times := min(20, d.n)
		d.n, d.model = max(2, d.n/times), fmt.Sprintf("t = {0,...,%d}\n", times-1)
		d.friends(2)
		for t := range times {
			d.some(fmt.Sprintf("S(P#,%d)", t))
		}
	}},
	{name: "function", target: "S", model: "S(p)\nO(p)\np mom(p)\n1 S(mom(x)) => S(x)\n1 O(x) => S(x)", facts: func(d *draw) {
		d.some("S(P#)", "O(P#)")
		for i := 1; i < d.n; i++ {
			d.add("P# = mom(P@)", i/2, i)
		}
	}},
	{name: "compare-age", target: "S", model: people + "Age(p,a!)\n0.3 F(x,y) ^ Age(x,a) ^ Age(y,b) ^ a > b => S(x)", facts: func(d *draw) {
		smokers(3, "O(P#)")(d)
		d.each("Age(P#,@)", 1, 60)
	}},
	{name: "compare-stamp", target: "S", model: people + "At(p,a)\n0.3 F(x,y) ^ At(x,a) ^ At(y,b) ^ a > b => S(x)", facts: func(d *draw) {
		smokers(3, "O(P#)")(d)
		d.each("At(P#,@)", 1, 1e9)
	}},
	{name: "exist-simple", target: "S", model: people + "1 S(x) => EXIST y F(x,y)", facts: func(d *draw) { d.some("F(P#,P0)", "S(P#)", "O(P#)") }},
	{name: "exist-conj", target: "S", model: people + "1 [S(x) => EXIST y F(x,y) ^ O(y)]", facts: smokers(2, "O(P#)")},
	{name: "exist-target", target: "S", model: people + "0.5 [S(x) => EXIST y F(x,y) ^ S(y)]", facts: smokers(2, "O(P#)")},
	{name: "exist-path", target: "S", model: "F(p,p)\nR(p,p)\nS(p)\n1 [S(x) => EXIST y F(x,y) ^ (EXIST z R(y,z))]", facts: func(d *draw) {
		smokers(2)(d)
		d.each("R(P#,P@)", 1, d.n)
	}},
	{name: "exist-closure", target: "S", model: people + "1 [F(x,y) => EXIST z F(x,z) ^ F(z,y)]" + spread, facts: smokers(2, "O(P#)")},
	{name: "forall", target: "S", model: people + "1 [(FORALL y F(x,y) => O(y)) => S(x)]", facts: smokers(2, "O(P#)")},
	{name: "bracket-iff", target: "S", model: people + "0.3 [F(x,y) => (S(x) <=> S(y))]", facts: smokers(3, "O(P#)")},
	{name: "hard-sym", target: "S", model: "F(p,p)\nS(p)\nF(x,y) => F(y,x).\n!F(x,x)." + spread, facts: groups},
	{name: "hard-trans", target: "S", model: "F(p,p)\nS(p)\nF(x,y) ^ F(y,z) ^ x != z => F(x,z)." + spread, facts: groups},
	{name: "at-most-one", target: "S", model: people + "F(x,y) ^ F(x,z) => y = z." + spread, facts: smokers(1, "O(P#)")},
	{name: "cand-links", target: "M", grows: "infer map", model: "F(p,p)\nM(p,p)\nM(x,y) => F(x,y).\nM(x,y) ^ M(x,z) => y = z.\n1 M(x,y)", facts: func(d *draw) {
		d.friends(3)
		for i := 0; i < d.n; i += 2 {
			d.lines = append(d.lines, "M"+d.lines[3*i][1:])
		}
	}},
	{name: "neq", target: "S", model: people + "0.1 F(x,y) ^ F(x,z) ^ y != z ^ S(y) => S(z)", facts: smokers(2, "O(P#)")},
	{name: "neg-link", target: "S", model: people + "0.001 !F(x,y) ^ O(x) => S(y)", facts: smokers(3, "O(P#)")},
	{name: "big-block", target: "S", model: people + "W(p,c!)\n0.3 W(x,c) ^ W(y,c) ^ F(x,y) => S(x)", facts: func(d *draw) {
		smokers(3, "O(P#)")(d)
		d.each("W(P#,K@)", 1, d.n/5)
	}},
	{name: "words", target: "A", model: worded, facts: words},
	{name: "absent-words", target: "A", model: worded + "\n0.001 !H(x,+w) => A(x,+k)", facts: words},
	{name: "linked-words", target: "A", model: "F(p,p)\n" + worded + "\n0.1 H(x,+w) ^ F(x,y) => A(y,+k)", facts: func(d *draw) {
		words(d)
		d.friends(1)
	}},
	{name: "word-pairs", target: "M", grows: "infer map", model: "H(p,w)\nF(p,p)\nM(p,p)\nM(x,y) => F(x,y).\n" +
		"0.1 H(x,+w) ^ H(y,+w) => M(x,y)\n0.1 H(x,+w) ^ !H(y,+w) => !M(x,y)", facts: func(d *draw) {
		d.n = max(2, d.n/5)
		d.friends(2)
		for i := 0; i < d.n; i += 2 {
			d.lines = append(d.lines, "M"+d.lines[2*i][1:])
		}
		d.each("H(P#,W@)", 3, d.n/10)
	}},
	{name: "emissions", target: "S", model: "k = {K0,K1,K2}\nS(t,k!)\nO(t,o!)\n0.1 S(t,+a) => S(t + 1,+b)\n0.001 S(t,+a) => O(t,+o)", facts: func(d *draw) {
		d.each("O(#,W@)", 1, d.n/10)
		d.each("S(#,K@)", 1, 3)
	}},
	{name: "link-attrs", target: "S", model: people, facts: func(d *draw) {
		smokers(3, "O(P#)")(d)
		for j := range 12 {
			d.model += fmt.Sprintf("A%d(p)\n0.1 F(x,y) ^ A%[1]d(x) => A%[1]d(y)\n0.1 A%[1]d(x) => S(x)\n", j)
			d.some(fmt.Sprintf("A%d(P#)", j))
		}
	}},
	{name: "many-preds", target: "S", model: "S(p)", facts: func(d *draw) {
		d.some("S(P#)")
		for j := range 1 + d.n/10 {
			d.model += fmt.Sprintf("A%d(p)\n0.1 A%[1]d(x) => S(x)\n", j)
			for range min(20, d.n/2) {
				d.add("A#(P@)", j, d.IntN(d.n))
			}
		}
	}},
	{name: "many-rels", target: "S", model: "S(p)", facts: func(d *draw) {
		d.some("S(P#)")
		relations := max(3, d.n/50)
		for j := range relations {
			d.model += fmt.Sprintf("R%d(p,p)\n", j)
			for range min(100, d.n) {
				d.add(fmt.Sprintf("R%d(P#,P@)", j), d.IntN(d.n), d.IntN(d.n))
			}
		}
		for j := range relations {
			d.model += fmt.Sprintf("0.1 R%d(x,y) ^ R%d(y,z) => R%d(x,z)\n0.1 R%[1]d(x,y) ^ S(x) => S(y)\n", j, (j+1)%relations, (j+2)%relations)
		}
	}},
	{name: "many-dbs", target: "S", model: people + "1 S(x) => O(x)" + spread, facts: apart},
	{name: "many-dbs-words", target: "A", model: worded, facts: func(d *draw) {
		d.databases = max(1, d.n/10)
		words(d)
	}},
}

// sample draws a shape's facts, without repeats.
func (s shape) sample(size int) *draw {
	d := &draw{Rand: seeded(size), n: size, databases: 1}
	s.facts(d)
	slices.Sort(d.lines)
	d.lines, d.model = slices.Compact(d.lines), s.model+"\n"+d.model
	return d
}
