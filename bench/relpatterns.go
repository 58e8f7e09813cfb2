package main

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

// scipyOnFB15k is the CPU time of a tuned program of sparse products in SciPy.
const scipyOnFB15k = 1190 * time.Millisecond

func init() {
	register(
		workload{name: "relpatterns-tiny", about: "patterns of 100 triples", goal: goal{wall: tinyGoal}, run: once(mineSkewed("0.95"), 100, 10)},
		workload{
			name: "relpatterns-fb15k", about: "patterns of FB15k-237", data: "kg/fb15k-237",
			goal: goal{wall: scipyOnFB15k / 8, bytes: 100e6}, run: mineFreebase,
		},
		workload{name: "relpatterns-kinships", about: "mine Kinships, then learn the weights of its rules", data: "kg/kinships", goal: goal{wall: 10 * time.Second}, run: learnKinships},
		workload{name: "relpatterns-kinships-infer", about: "ask for all of Kinships' relations together, under 89 rules", data: "kg/kinships", goal: goal{bytes: 6.5e9}, run: askKinships},
		workload{name: "relpatterns-fb15k-g", about: "mine 999 rules from FB15k-237, then learn their weights", data: "kg/fb15k-237", goal: goal{wall: time.Minute, bytes: 4e9}, run: learnFreebase},
		workload{name: "relpatterns-1m", about: "a million skewed triples of 500 relations", run: once(mineSkewed("0.95"), 1_000_000, 1)},
		workload{name: "relpatterns-10m", about: "10 million skewed triples of 500 relations", goal: goal{wall: time.Minute, bytes: 2e9}, run: scaled{size: 10_000_000, run: mineSkewed("0.95")}.measure},
		workload{name: "relpatterns-1m-all", about: "a million skewed triples, with no least confidence to prune by", run: once(mineSkewed("0"), 1_000_000, 1)},
	)
}

func mineFreebase(t *trial) {
	for _, part := range []string{"train", "valid", "test"} {
		t.unpack(part + ".txt.gz")
	}
	rows := rowsOf(t.timeBest(10, "relpatterns", "-cache", "0", ".").stdout)
	for i, row := range rows {
		fields := strings.Split(row, "\t")
		rows[i] = strings.Join(append(fields[4:], fields[1:4]...), "\t")
	}
	t.matchRows(rows, "expected-default.tsv")
	t.againstRecorded("SciPy", scipyOnFB15k)
}

// mineSkewed draws heads, tails and relations from Zipf laws, with the same hubs
// at both ends: the largest has a hundredth of the edges of 10 million triples.
// One relation is planted as the composition of two others.
func mineSkewed(minConfidence string) func(*trial, int) (string, func(outcome)) {
	return func(t *trial, triples int) (string, func(outcome)) {
		const relations, planted = 500, 3
		entities, triangles := triples/10, triples/100
		random := rand.New(rand.NewPCG(1, 0))
		t.generate("graph.tsv", func(w io.Writer) {
			for range triples - planted*triangles {
				fmt.Fprintf(w, "e%d\tr%d\te%d\n", zipfRank(random, entities, 0.8), zipfRank(random, relations-planted, 0.5), zipfRank(random, entities, 0.8))
			}
			for x := range triangles {
				fmt.Fprintf(w, "e%d\tfirst\te%d\ne%[2]d\tsecond\te%d\ne%[1]d\tboth\te%[3]d\n", x, triangles+x, random.IntN(entities))
			}
		})
		return "relpatterns -cache 0 graph.tsv -min-confidence " + minConfidence, func(o outcome) {
			rows := rowsOf(o.stdout)
			if want := fmt.Sprintf("0\tcomposition\t%d\t1.0\tboth", triangles); !slices.Contains(rows, want) {
				t.failf("the planted composition is not among the %d rows", len(rows))
			}
		}
	}
}

func learnKinships(t *trial) { learnRules(t) }

var manyRules = []string{"-parts", "training", "-min-support", "10", "-min-confidence", "0.5"}

func learnFreebase(t *trial) { learnRules(t, manyRules...) }

// askKinships grounds 60 million clauses, and wants the testing triples to stand out.
func askKinships(t *trial) {
	learnRules(t, manyRules...)
	t.exec("relpatterns", "-cache", "0", "-parts", "testing", "-db", "held.db", t.data("."))
	var relations []string
	for line := range strings.Lines(t.read("rules.mln")) {
		if name, isDeclaration := strings.CutSuffix(line, "(entity, entity)\n"); isDeclaration {
			relations = append(relations, name)
		}
	}
	t.time("infer", "-i", "learned.mln", "-e", "facts.db", "-q", strings.Join(relations, ","), "-r", "out.txt", "-maxSteps", "20")
	held := strings.Fields(t.read("held.db"))
	slices.Sort(held)
	var all, ofHeld []float64
	for _, answer := range acceptance.ParseResults(t.read("out.txt")) {
		all = append(all, answer.Value)
		if _, isHeld := slices.BinarySearch(held, answer.Atom); isHeld {
			ofHeld = append(ofHeld, answer.Value)
		}
	}
	usual, tested := stat.Mean(all, nil), stat.Mean(ofHeld, nil)
	t.notef("the mean probability is %.2g, and %.2g for the testing triples", usual, tested)
	if !(tested > 2*usual) {
		t.failf("the testing triples do not stand out")
	}
}

// learnRules wants a finite weight for each mined rule, and a positive one for most.
func learnRules(t *trial, args ...string) {
	args = append(args, "-cache", "0", "-rules", "-mln", "rules.mln", "-db", "facts.db", t.data("."))
	rules := len(rowsOf(t.time("relpatterns", args...).stdout))
	t.time("learnwts", "-g", "-i", "rules.mln", "-t", "facts.db", "-o", "learned.mln")
	learned, positive := 0, 0
	for line := range strings.Lines(t.read("learned.mln")) {
		var weight float64
		if _, err := fmt.Sscanf(line, "// %g", &weight); err == nil && strings.Contains(line, "=>") && !math.IsNaN(weight) {
			learned++
			if weight > 0 {
				positive++
			}
		}
	}
	t.notef("%d rules, %d with a positive weight", rules, positive)
	if learned != rules || 2*positive < rules {
		t.failf("%d of %d rules have a weight, and %d a positive one", learned, rules, positive)
	}
}
