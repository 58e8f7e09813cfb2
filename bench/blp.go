package main

import (
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

func init() {
	register(
		workload{name: "blp-pedigree-31", about: "blood types of 31 people", goal: goal{wall: 20 * time.Millisecond}, run: queryPedigree(15, 10)},
		workload{name: "blp-pedigree-20k", about: "blood types of 20,001 people", goal: goal{wall: time.Second}, run: queryPedigree(10_000, 3)},
		workload{name: "blp-pedigree-200k", about: "blood types of 200,001 people", run: queryPedigree(100_000, 1)},
		workload{name: "blp-fit", about: "parameters from 100,000 people, with missing values", run: fitSmokers},
		workload{name: "blp-planted-2k", about: "find a planted clause among 2,000 people", run: learnPlantedClause(2000)},
		workload{name: "blp-planted-20k", about: "find a planted clause among 20,000 people", run: learnPlantedClause(20_000)},
		workload{name: "blp-uwcse-fold", about: "learn advisedBy from four areas", data: "mln/uwcse", goal: goal{wall: 500 * time.Millisecond}, run: learnOneFold},
		workload{name: "blp-uwcse-cv", about: "leave one area out, seeds 1 to 5, swarm and genetic search", data: "mln/uwcse", run: leaveAreasOut},
	)
}

// blpFigures returns the numbers that a pattern's groups first match.
func blpFigures(t *trial, pattern, text string) (figures []float64) {
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.failf("no %s in\n%s", pattern, text)
	}
	for _, group := range match[1:] {
		x, err := strconv.ParseFloat(group, 64)
		t.check(err)
		figures = append(figures, x)
	}
	return figures
}

func expectFigures(t *trial, got, want []float64, tolerance float64) {
	for i := range want {
		if !(math.Abs(got[i]-want[i]) <= tolerance) {
			t.failf("got %v, not %v", got, want)
		}
	}
}

// queryPedigree observes the types a and b in turn down a line of descent. The
// answer depends only on whether the last generation is even.
func queryPedigree(generations, runs int) func(*trial) {
	return func(t *trial) {
		t.generate("family.blp", func(w io.Writer) {
			fmt.Fprintf(w, "founder(c0).\n?- bt(c%d).\n", generations)
			for g := 1; g <= generations; g++ {
				fmt.Fprintf(w, "founder(f%d).\nmother(f%[1]d, c%[1]d).\nfather(c%d, c%[1]d).\nbt(c%[2]d) = %c.\n", g, g-1, "ab"[(g-1)%2])
			}
		})
		answer := t.timeBest(runs, "blp", "query", "-i", t.source("blp/testdata/blood.blp"), "-e", "family.blp").stdout
		want := [][]float64{{0.15, 0.4, 0.15, 0.3}, {0.6, 0.05, 0.05, 0.3}}[generations%2]
		expectFigures(t, blpFigures(t, `\[a: (\S+), b: (\S+), ab: (\S+), o: (\S+)\]`, answer), want, 1e-8)
	}
}

func fitSmokers(t *trial) {
	const people = 100_000
	random := seeded(people)
	t.generate("smokers.blp", func(w io.Writer) {
		fmt.Fprintln(w, "type person. bayesian smokes(person). bayesian cough(person). smokes(P) | P: person. cough(P) | smokes(P).")
		for p := range people {
			smokes, risk := random.Float64() < 0.3, 0.1
			if smokes {
				risk = 0.7
			}
			fmt.Fprintf(w, "cough(p%d) = %v.\n", p, random.Float64() < risk)
			if random.Float64() > 0.3 {
				fmt.Fprintf(w, "smokes(p%d) = %v.\n", p, smokes)
			}
		}
	})
	fitted := t.time("blp", "fit", "-i", "smokers.blp").stdout
	expectFigures(t, blpFigures(t, `(?s)person ~ (\S+)\.\n.*?true: (\S+);.*?false: (\S+);`, fitted), []float64{0.3, 0.7, 0.1}, 0.015)
}

// learnPlantedClause has the staff advise four fifths of the students with whom
// they wrote a paper.
func learnPlantedClause(people int) func(*trial) {
	return func(t *trial) {
		random := seeded(people)
		t.write("campus.mln", "Staff(person)\nStudent(person)\nWrote(paper, person)\nKnows(person, person)\nAdvises(person, person)\n")
		t.generate("campus.db", func(w io.Writer) {
			for p := range people {
				fmt.Fprintf(w, "%s(P%d)\nKnows(P%[2]d, P%d)\n", []string{"Staff", "Student", "Student", "Student"}[p%4], p, random.IntN(people))
				other := random.IntN(people)
				fmt.Fprintf(w, "Wrote(T%d, P%[1]d)\nWrote(T%[1]d, P%d)\n", p, other)
				if staff, student := p, other; (p%4 == 0) != (other%4 == 0) && random.Float64() < 0.8 {
					if other%4 == 0 {
						staff, student = other, p
					}
					fmt.Fprintf(w, "Advises(P%d, P%d)\n", staff, student)
				}
			}
		})
		program := t.time("blp", "learn", "-i", "campus.mln", "-t", "campus.db", "-target", "Advises").stdout
		planted := `:- Staff\(A\), Student\(B\), Wrote\(C, A\), Wrote\(C, B\)\.\n.* ~ (\S+)\.\n`
		expectFigures(t, blpFigures(t, planted, program), []float64{0.8}, 3/math.Sqrt(float64(people)))
	}
}

var blpAreas = []string{"ai.db", "graphics.db", "language.db", "systems.db", "theory.db"}

// learnOneFold leaves out the smallest area, which makes the slowest fold.
func learnOneFold(t *trial) {
	training := t.data("ai.db", "graphics.db", "systems.db", "theory.db")
	program := t.timeBest(3, "blp", "learn", "-i", t.data("uw.mln"), "-t", training, "-target", "advisedBy").stdout
	if !strings.Contains(program, "publication(") {
		t.failf("no clause mentions publications:\n%s", program)
	}
}

func leaveAreasOut(t *trial) {
	const seeds, goal = 5, 0.35
	var swarm, genetic float64
	for seed := 1; seed <= seeds; seed++ {
		tables := t.time("blp", "cv", "-i", t.data("uw.mln"), "-t", t.data(blpAreas...), "-target", "advisedBy",
			"-folds", "databases", "-search", "pso,ga", "-seed", strconv.Itoa(seed)).stdout
		scores := blpFigures(t, `\npso +(\S+).*\nga +(\S+)`, tables)
		swarm, genetic = swarm+scores[0]/seeds, genetic+scores[1]/seeds
	}
	t.expect(swarm >= goal, "the swarm's AUC-PR is %.3f, and the goal is %.2f", swarm, goal)
	t.notef("the genetic search's is %.3f", genetic)
}
