package main

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// foldGoal is the time to learn the structure for one target from one fold.
const foldGoal = 10 * time.Second

var films = []string{"imdb.1.db", "imdb.2.db", "imdb.3.db", "imdb.4.db", "imdb.5.db"}

func init() {
	register(
		workload{name: "struct-tiny", about: "structure from ten people", goal: goal{wall: tinyGoal}, run: findTinyStructure},
		workload{name: "struct-10k", about: "find the planted clauses among 10,000 people", run: findPlantedStructure(10_000)},
		workload{name: "struct-100k", about: "find the planted clauses among 100,000 people", run: findPlantedStructure(100_000)},
		workload{
			name: "uwcse-struct", about: "structure for advisedBy from declarations, leaving each area out", data: "mln/uwcse",
			run: heldOutStructure{model: "uw.mln", databases: areas, target: "advisedBy", leastAUC: 0.40}.run,
		},
		workload{
			name: "uwcse-struct-all", about: "structure for all predicates from four areas", data: "mln/uwcse", goal: goal{wall: time.Minute},
			run: func(t *trial) {
				args := structureArguments(t, "uw.mln", areas[1:])
				t.notef("%s", t.time("learnstruct", append(args, "-o", "out.mln")...).lastLine())
				t.peer("learnstruct", append(args, "-o", "peer.mln")...)
			},
		},
		workload{
			name: "imdb-struct", about: "structure for workedUnder, leaving each database out", data: "mln/imdb",
			run: heldOutStructure{model: "imdb-empty.mln", databases: films, target: "workedUnder"}.run,
		},
	)
}

// matchingLines returns the lines of a data file that match a pattern, or the others.
func matchingLines(t *trial, name, pattern string, matching bool) string {
	text, err := os.ReadFile(t.data(name))
	t.check(err)
	matches := regexp.MustCompile(pattern).MatchString
	return strings.Join(slices.DeleteFunc(strings.Split(string(text), "\n"), func(line string) bool { return matches(line) != matching }), "\n") + "\n"
}

// structureArguments starts from the declarations of a model alone.
func structureArguments(t *trial, model string, databases []string) []string {
	t.write("declarations.mln", matchingLines(t, model, `^\w+\(\w\w[\w, ]*\)\s*$`, true))
	return []string{"-i", "declarations.mln", "-t", t.data(databases...), "-multipleDatabases"}
}

// heldOutStructure learns from all databases but one, and scores every atom of the
// target in that one.
type heldOutStructure struct {
	model, target string
	databases     []string
	leastAUC      float64
}

func (h heldOutStructure) run(t *trial) {
	var results []string
	var slowest time.Duration
	for i, heldOut := range h.databases {
		args := append(structureArguments(t, h.model, slices.Delete(slices.Clone(h.databases), i, i+1)), "-ne", h.target)
		// One fold is timed beside the peer, which needs many minutes for it.
		if i == 0 {
			slowest = t.time("learnstruct", append(args, "-o", "out.mln")...).Wall
			t.peer("learnstruct", append(args, "-o", "peer.mln")...)
		} else {
			slowest = max(slowest, t.exec("learnstruct", append(args, "-o", "out.mln")...).Wall)
		}
		t.write("evidence.db", matchingLines(t, heldOut, `^`+h.target+`\(`, false))
		results = append(results, strconv.Itoa(i)+".result")
		t.exec("infer", "-i", "out.mln", "-e", "evidence.db", "-q", h.target, "-r", results[i])
	}
	scores := scoreResults(t, "-r", strings.Join(results, ","), "-t", t.data(h.databases...), "-q", h.target)[0]
	var folds []float64
	for _, fold := range scores.Folds {
		folds = append(folds, fold.Measures["auc_pr"])
	}
	t.expect(scores.Mean["auc_pr"] >= h.leastAUC, "AUC-PR %.3f %.3f, CLL %.4f", scores.Mean["auc_pr"], folds, scores.Mean["cll"])
	t.expect(slowest <= foldGoal, "the slowest fold took %.2f s", slowest.Seconds())
}

func writeBareSociety(t *trial, people int) []string {
	t.writeSociety(people, "")
	t.write("model.mln", "Friends(person,person)\nSmokes(person)\nCancer(person)\n")
	return []string{"-i", "model.mln", "-t", "data.db", "-ne", "Smokes,Cancer", "-o", "out.txt"}
}

func findTinyStructure(t *trial) {
	t.notef("%s", t.timeBest(10, "learnstruct", writeBareSociety(t, 10)...).lastLine())
}

// findPlantedStructure checks the clauses and their weights.
func findPlantedStructure(people int) func(*trial) {
	return func(t *trial) {
		t.notef("%s", t.time("learnstruct", writeBareSociety(t, people)...).lastLine())
		// Friendship is mutual, so one clause does the work of both planted ones.
		want := map[string]float64{
			"Smokes(a1) v Cancer(a1)":                  plantedCauses,
			"Friends(a1,a2) v Smokes(a1) v Smokes(a2)": 2 * plantedFriends,
			"Friends(a1,a2) v Smokes(a2) v Smokes(a1)": 2 * plantedFriends,
		}
		learned, found := t.learned(), 0
		for _, clause := range slices.Sorted(maps.Keys(learned)) {
			if planted, isPlanted := want[strings.ReplaceAll(clause, "!", "")]; isPlanted {
				t.recovers(clause, learned[clause], planted, planted/4)
				found++
			} else if strings.Contains(clause, " v ") {
				t.expect(false, "%s was not planted", clause)
			}
		}
		if found != 2 {
			t.failf("the clauses are %v", learned)
		}
	}
}
