package main

import (
	"os"
	"slices"
	"strings"
	"time"
)

// These workloads learn with default flags, predict data that learning has not seen, and
// fail if the score is below its goal.
func init() {
	fiveSeconds := goal{wall: 5 * time.Second, bytes: learningBytes}
	register(
		workload{name: "uwcse-d", about: "-d on four areas of UW-CSE, scored on the fifth", data: "mln/uwcse", goal: fiveSeconds, run: predictAdvisers},
		workload{name: "webkb-d", about: "-d on three sites of WebKB, scored on the fourth", data: "mln/webkb", goal: goal{wall: 3 * time.Second, bytes: learningBytes}, run: classifyPages},
		workload{name: "cora-d", about: "-d on each four of Cora's five folds", data: "mln/cora", goal: goal{wall: 5 * 30 * time.Second, bytes: 400e6}, run: matchCitations},
		workload{name: "cora-tutorial", about: "-d with transitivity over all pairs of citations", data: "mln/cora-tutorial", goal: goal{wall: 30 * time.Second, bytes: 500e6}, run: matchAllPairs},
	)
	for _, g := range []struct {
		graph, split string
		accuracy     float64
	}{{"cora", "std", 0.80}, {"cora", "half", 0.866}, {"citeseer", "std", 0.70}, {"citeseer", "half", 0.76}} {
		register(workload{
			name: "planetoid-" + g.graph + "-" + g.split, about: "-d on one partly labelled citation graph", data: "mln/planetoid-" + g.graph,
			goal: goal{wall: 5 * time.Second}, run: func(t *trial) { labelGraph(t, g.split, g.accuracy) },
		})
	}
}

// atLeast fails a trial whose score is below its goal.
func (t *trial) atLeast(measure string, got, goal float64) {
	if !(got >= goal) {
		t.failf("the held-out %s is %.4f, and the goal is %g", measure, got, goal)
	}
	t.notef("held-out %s %.3f (goal %g)", measure, got, goal)
}

// meanOf averages a measure over the predicates that define it.
func meanOf(scores []predicateScores, measure string) float64 {
	total, count := 0.0, 0.0
	for _, s := range scores {
		if value := s.Mean[measure]; value != 0 {
			total, count = total+value, count+1
		}
	}
	return total / count
}

// predictHidden writes a database without the facts of some predicates, but with their
// constants in a list of a type, and scores their prediction.
func predictHidden(t *trial, database, targets, typeName string) []predicateScores {
	text, err := os.ReadFile(t.data(database))
	t.check(err)
	var evidence, constants []string
	for line := range strings.Lines(string(text)) {
		predicate, args, _ := strings.Cut(strings.Trim(line, "! )\r\n"), "(")
		if slices.Contains(strings.Split(targets, ","), predicate) {
			constants = append(constants, args)
		} else {
			evidence = append(evidence, line)
		}
	}
	t.write("evidence.db", strings.Join(evidence, ""))
	t.write("constants.mln", typeName+" = {"+strings.Join(constants, ",")+"}\n")
	t.exec("infer", "-i", "out.mln,constants.mln", "-e", "evidence.db", "-q", targets, "-r", "out.result")
	return scoreResults(t, "-r", "out.result", "-t", t.data(database))
}

// The goals of the next two are about what the likelihood's optimum scores.

func predictAdvisers(t *trial) {
	fourAreas.run(t)
	scores := predictHidden(t, "ai.db", "advisedBy", "person")
	t.atLeast("AUC-PR", meanOf(scores, "auc_pr"), 0.38)
	t.atLeast("CLL", meanOf(scores, "cll"), -0.024)
}

func classifyPages(t *trial) {
	learning{model: "webkb.mln", databases: sites[:3], targets: pageClasses, flags: "-d"}.run(t)
	scores := predictHidden(t, sites[3], pageClasses, "page")
	t.atLeast("AUC-PR", meanOf(scores, "auc_pr"), 0.215)
	t.atLeast("CLL", meanOf(scores, "cll"), -0.438)
}

func matchCitations(t *trial) {
	folds := []string{"fold1.db", "fold2.db", "fold3.db", "fold4.db", "fold5.db"}
	var results []string
	var longest [2]time.Duration
	for i, fold := range folds {
		l := learning{model: "er-bnct.mln", databases: slices.Delete(slices.Clone(folds), i, i+1), targets: coraTargets, flags: "-queryEvidence -noAddUnitClauses"}
		results = append(results, fold+".result")
		longest[0] = max(longest[0], t.time("learnwts", l.arguments(t, "out.mln")...).Wall)
		longest[1] = max(longest[1], t.exec("infer", "-i", "out.mln", "-e", t.data(fold), "-queryEvidence", "-q", coraTargets, "-r", results[i]).Wall)
	}
	t.expect(longest[0] <= 30*time.Second, "the slowest fold is learned in %.1f s (goal 30)", longest[0].Seconds())
	t.expect(longest[1] <= 5*time.Second, "the slowest is inferred in %.1f s (goal 5)", longest[1].Seconds())
	scores := scoreResults(t, "-r", strings.Join(results, ","), "-t", t.data(folds...))
	t.atLeast("AUC-PR", meanOf(scores, "auc_pr"), 0.92)
	t.atLeast("CLL", meanOf(scores, "cll"), -0.35)
}

func matchAllPairs(t *trial) {
	learning{model: "er.mln", databases: []string{"train.db.gz"}, targets: "SameField,SameCitation"}.run(t)
	t.exec("infer", "-i", "out.mln", "-e", t.data("evidence.db.gz"), "-q", "SameCitation", "-ow", "SameField", "-r", "out.result")
	// The goals are what the model scores without transitivity.
	scores := scoreResults(t, "-r", "out.result", "-t", t.data("truth.db.gz"), "-q", "SameCitation")
	t.atLeast("CLL", meanOf(scores, "cll"), -0.239)
	t.atLeast("AUC-PR", meanOf(scores, "auc_pr"), 0.756)
}

func labelGraph(t *trial, split string, accuracy float64) {
	graph := t.data("words.db.gz", "links.db", split+"-train.db")
	checkConverged(t, t.time("learnwts", "-i", t.data("linked.mln"), "-t", graph, "-ne", "Topic", "-o", "out.mln"))
	t.exec("infer", "-i", "out.mln", "-e", graph, "-q", "Topic", "-r", "out.result")
	scores := scoreResults(t, "-r", "out.result", "-t", t.data(split+"-truth.db"), "-i", t.data("linked.mln"))
	t.atLeast("accuracy", meanOf(scores, "block_accuracy"), accuracy)
}
