package main

import (
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// foldGoal is the time to learn the structure for one target from one fold.
const foldGoal = 5 * time.Second

var films = []string{"imdb.1.db", "imdb.2.db", "imdb.3.db", "imdb.4.db", "imdb.5.db"}

func init() {
	register(
		workload{name: "struct-tiny", about: "structure from ten people", goal: goal{wall: tinyGoal}, run: findTinyStructure},
		workload{name: "struct-10k", about: "find the planted clauses among 10,000 people", run: findPlantedStructure(10_000)},
		workload{name: "struct-100k", about: "find the planted clauses among 100,000 people", run: findPlantedStructure(100_000)},
		workload{
			name: "uwcse-struct", about: "structure for advisedBy from declarations, leaving each area out, ten seeds", data: "mln/uwcse",
			run: heldOutStructure{model: "uw.mln", databases: areas, target: "advisedBy", seeds: 10, leastAUC: 0.44}.run,
		},
		workload{name: "uwcse-struct-all", about: "structure for all predicates from four areas", data: "mln/uwcse", goal: goal{wall: time.Minute}, run: findAllStructure},
		workload{
			name: "imdb-struct", about: "structure for workedUnder, leaving each database out", data: "mln/imdb",
			run: heldOutStructure{model: "imdb-empty.mln", databases: films, target: "workedUnder", seeds: 1, leastAUC: 0.9995}.run,
		},
		workload{name: "yeast-struct", about: "structure for function from three folds", data: "mln/yeast", goal: goal{wall: 30 * time.Second}, run: findFunctions},
		workload{name: "nell-struct", about: "structure for teamplayssport, with unknown atoms", data: "mln/nell-sports", goal: goal{wall: 10 * time.Second}, run: findSports},
	)
}

func findFunctions(t *trial) {
	t.time("learnstruct", "-i", t.data("decl.mln"), "-t", t.data("fold2.db.gz", "fold3.db.gz", "fold4.db.gz"), "-multipleDatabases", "-ne", "function", "-o", "out.mln")
	t.exec("infer", "-i", "out.mln,"+t.data("types1.mln"), "-e", t.data("evidence1.db.gz"), "-q", "function", "-r", "out.result")
	scores := scoreResults(t, "-r", "out.result", "-t", t.data("truth1.db"))[0]
	t.atLeast("AUC-PR", scores.Mean["auc_pr"], 0.36)
	t.atLeast("CLL", scores.Mean["cll"], -0.225)
}

func findSports(t *trial) {
	known := t.data("facts.db.gz", "train-pos.db", "train-neg.db")
	t.time("learnstruct", "-i", t.data("decl.mln"), "-t", known+","+t.data("test-unknown.db"), "-ne", "teamplayssport", "-o", "out.mln")
	t.exec("infer", "-i", "out.mln", "-e", known, "-f", t.data("test.q"), "-r", "out.result")
	t.atLeast("AUC-PR", scoreResults(t, "-r", "out.result", "-t", t.data("truth.db"))[0].Mean["auc_pr"], 0.85)
}

// findAllStructure predicts each predicate of the fifth area from all the others. None may be
// clearly worse than with unit clauses alone, which give its base rate.
func findAllStructure(t *trial) {
	const clearlyWorse = 1.1
	args := structureArguments(t, "uw.mln", areas[1:])
	t.time("learnstruct", append(args, "-o", "out.mln")...)
	t.peer("learnstruct", append(args, "-o", "peer.mln")...)
	t.exec("learnwts", append(args, "-g", "-o", "rates.mln")...)
	declared := regexp.MustCompile(`(?m)^\w+`).FindAllString(t.read("declarations.mln"), -1)
	leastAUC := map[string]float64{"student": 0.95, "professor": 0.95, "advisedBy": 0.25}
	for _, target := range declared {
		truth := strings.TrimSpace(matchingLines(t, areas[0], `^`+target+`\(`, true))
		if truth == "" {
			continue
		}
		// Marking the true atoms as unknown keeps the constants that only they name.
		t.write("evidence.db", matchingLines(t, areas[0], `^`+target+`\(`, false)+"?"+strings.ReplaceAll(truth, "\n", "\n?"))
		others := slices.DeleteFunc(slices.Clone(declared), func(name string) bool { return name == target })
		score := func(model string) map[string]float64 {
			t.exec("infer", "-i", model, "-e", "evidence.db", "-q", target, "-cw", strings.Join(others, ","), "-r", "out.result")
			return scoreResults(t, "-r", "out.result", "-t", t.data(areas[0]), "-q", target)[0].Mean
		}
		scores := score("out.mln")
		t.atLeast("CLL of "+target, scores["cll"], math.Round(clearlyWorse*score("rates.mln")["cll"]*1e4)/1e4)
		if least, hasGoal := leastAUC[target]; hasGoal {
			t.atLeast("AUC-PR of "+target, scores["auc_pr"], least)
		}
	}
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
// target in that one. Sampling breaks ties among equal atoms at random, so inference takes each seed too.
type heldOutStructure struct {
	model, target string
	databases     []string
	seeds         int
	leastAUC      float64
}

func (h heldOutStructure) run(t *trial) {
	var slowest time.Duration
	mean := 0.0
	for seed := range h.seeds {
		auc, wall := h.score(t, seed+1)
		mean += auc / float64(h.seeds)
		slowest = max(slowest, wall)
	}
	t.expect(slowest <= foldGoal, "the slowest fold took %.2f s", slowest.Seconds())
	t.atLeast("AUC-PR", mean, h.leastAUC)
}

// score returns the mean AUC-PR over the folds, and the time of the slowest.
func (h heldOutStructure) score(t *trial, seed int) (auc float64, slowest time.Duration) {
	var results []string
	for i, heldOut := range h.databases {
		args := append(structureArguments(t, h.model, slices.Delete(slices.Clone(h.databases), i, i+1)), "-ne", h.target, "-seed", strconv.Itoa(seed))
		// One fold is timed beside the peer, which needs many minutes for it.
		if i == 0 && seed == 1 {
			slowest = t.time("learnstruct", append(args, "-o", "out.mln")...).Wall
			t.peer("learnstruct", append(args, "-o", "peer.mln")...)
		} else {
			slowest = max(slowest, t.exec("learnstruct", append(args, "-o", "out.mln")...).Wall)
		}
		t.write("evidence.db", matchingLines(t, heldOut, `^`+h.target+`\(`, false))
		results = append(results, strconv.Itoa(i)+".result")
		t.exec("infer", "-i", "out.mln", "-e", "evidence.db", "-q", h.target, "-r", results[i], "-seed", strconv.Itoa(seed))
	}
	return scoreResults(t, "-r", strings.Join(results, ","), "-t", t.data(h.databases...), "-q", h.target)[0].Mean["auc_pr"], slowest
}

func writeBareSociety(t *trial, people int) []string {
	t.writeSociety(people, "")
	t.write("model.mln", "Friends(person,person)\nSmokes(person)\nCancer(person)\n")
	return []string{"-i", "model.mln", "-t", "data.db", "-ne", "Smokes,Cancer", "-o", "out.txt"}
}

func findTinyStructure(t *trial) {
	t.timeBest(10, "learnstruct", writeBareSociety(t, 10)...)
	if learned := t.learned(); len(learned) < 3 {
		t.failf("some unit clause is missing from %v", learned)
	}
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
