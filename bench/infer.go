package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

func init() {
	register(
		workload{name: "infer-tiny", about: "marginals of our university example", goal: goal{wall: tinyGoal}, run: inferExample},
		workload{name: "uwcse-infer", about: "MC-SAT on an area of UW-CSE", data: "mln/uwcse", goal: goal{speedup: 100}, run: inferAdvisers},
		workload{name: "papers-map", about: "the most probable categories of papers", data: "mln/papers", goal: goal{wall: 500 * time.Millisecond}, run: classifyPapers},
		workload{name: "grid-gibbs", about: "Gibbs sampling on a grid of 100 by 100", run: sampleGrid},
		workload{name: "uwcse-experiment", about: "leave one area out, with -g and -d", data: "mln/uwcse", goal: goal{wall: 30 * time.Second}, run: scoreAreas},
	)
}

func inferExample(t *trial) {
	t.exec("learnwts", exampleArguments(t)...)
	o := t.timeBest(10, "infer", "-i", "out.mln", "-e", t.source("testdata/univ/univ-test.db"), "-r", "out.result", "-q", "advisedBy")
	if !strings.HasPrefix(o.lastLine(), "60 of 60 answers are exact") {
		t.failf("%s", o.lastLine())
	}
}

// inferAdvisers measures errors against a much longer run of another sampler.
func inferAdvisers(t *trial) {
	t.exec("learnwts", fourAreas.arguments(t, "uw.mln")...)
	area, err := os.ReadFile(t.data(areas[0]))
	t.check(err)
	t.write("evidence.db", regexp.MustCompile(`(?m)^advisedBy.*$`).ReplaceAllString(string(area), ""))
	// The peer does not read the comment that closes the other predicates.
	closed := regexp.MustCompile(`//closed-world: (\S+)`).FindStringSubmatch(t.read("uw.mln"))[1]
	args := func(more string) []string {
		return strings.Fields("-i uw.mln -e evidence.db -q advisedBy -cw " + closed + " " + more)
	}
	t.exec("infer", args("-r long.result -precision 0.0007 -seed 1")...)
	long := acceptance.ParseResults(t.read("long.result"))

	t.notef("%s", t.timeBest(3, "infer", args("-ms -r out.result")...).lastLine())
	const fiveErrors = 0.025
	worst, err := acceptance.ParseResults(t.read("out.result")).Compare(long, fiveErrors)
	t.check(err)
	t.notef("the largest error is %.2g", worst)
	if t.peer("infer", args("-ms -r peer.result")...) {
		theirs, err := acceptance.ParseResults(t.read("peer.result")).Compare(long, 1)
		t.check(err)
		t.expect(worst < theirs, "the peer's is %.2g", theirs)
	}
}

func classifyPapers(t *trial) {
	const leastCost = 5141.24 // proved by integer programming
	args := []string{"-m", "-i", t.data("papers.mln"), "-e", t.data("evidence.db"), "-q", "category", "-cw", "wrote,refers,sameCat", "-r"}
	line := t.timeBest(3, "infer", append(args, "out.result")...).lastLine()
	stated := regexp.MustCompile(`cost is (\S+)\. `).FindStringSubmatch(line)
	if stated == nil {
		t.failf("no cost is stated in %q", line)
	}
	if cost, err := strconv.ParseFloat(stated[1], 64); err != nil || math.Abs(cost-leastCost) > 0.005 || !strings.Contains(line, "optimal") {
		t.failf("the cost %g is not found and proved: %s", leastCost, line)
	}
	t.notef("%s", line)
	t.againstRecorded("Tuffy", 19*time.Second)
	t.peer("infer", append(args, "peer.result", "-lazy")...)
}

// sampleGrid has the weight 0.1 on each true cell, and 0.5 on each pair of equal neighbours.
func sampleGrid(t *trial) {
	const side, chains, sweeps, burnIn = 100, 10, 900, 100
	// The mean comes from a separate, plain sampler, with a standard error of 0.0003.
	const meanMarginal, dimmWitted = 0.6016, 9.4e6
	t.write("grid.mln", "On(cell)\nNext(cell,cell)\n0.1 On(c)\n1 Next(c,d) => (On(c) <=> On(d))\n")
	t.generate("grid.db", func(w io.Writer) {
		for i := range side {
			for j := range side - 1 {
				fmt.Fprintf(w, "Next(C%d_%d,C%[1]d_%[3]d)\nNext(C%[2]d_%[1]d,C%[3]d_%[1]d)\n", i, j, j+1)
			}
		}
	})
	args := strings.Fields(fmt.Sprintf("-p -i grid.mln -e grid.db -q On -numChains %d -minSteps %d -maxSteps %[2]d -burnMinSteps %d -burnMaxSteps %[3]d -r", chains, sweeps, burnIn))
	o := t.time("infer", append(args, "out.result")...)
	if !strings.Contains(o.stderr, fmt.Sprintf("%d sweeps of Gibbs", sweeps)) {
		t.failf("the run did not make %d sweeps:\n%s", sweeps, o.stderr)
	}
	mean := 0.0
	for _, answer := range acceptance.ParseResults(t.read("out.result")) {
		mean += answer.Value / (side * side)
	}
	if math.Abs(mean-meanMarginal) > 0.002 {
		t.failf("the mean marginal is %g, not %g", mean, meanMarginal)
	}
	rate := side * side * chains * (sweeps + burnIn) / o.CPU.Seconds()
	t.expect(rate >= 3*dimmWitted, "%.1f million samples a CPU second, %.1fx the recorded rate of DimmWitted", rate/1e6, rate/dimmWitted)
	t.peer("infer", append(args, "peer.result")...)
}

// scoreAreas follows the published protocol: learn on four areas, and score every
// ordered pair of the people in the fifth.
func scoreAreas(t *trial) {
	const leastAUC, leastCLL = 0.33, -0.027
	var bin string
	for _, name := range []string{"learnwts", "infer", "mlnscore"} {
		bin = filepath.Dir(t.binary(name))
	}
	t.time("make", "-C", t.source("experiments"), fmt.Sprint("-j", runtime.GOMAXPROCS(0)), "scores", "METHODS=generative discriminative",
		"BIN="+bin, "OUT="+t.path("out"), "MLN="+t.data("uw.mln"), "DBS="+strings.ReplaceAll(t.data(areas...), ",", " "), "QUERY=advisedBy")
	scores := parseScores(t, t.read("out/scores.json"))
	if len(scores) != 2 {
		t.failf("the scores are %v", scores)
	}
	for _, s := range scores {
		auc, cll := s.Mean["auc_pr"], s.Mean["cll"]
		t.expect(s.Method != "discriminative" || auc >= leastAUC && cll >= leastCLL, "%s: AUC-PR %.3f, CLL %.4f", s.Method, auc, cll)
	}
}
