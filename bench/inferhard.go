package main

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/internal/testkit/acceptance"
	"github.com/athanor/athanor/internal/testkit/oracle"
)

func init() {
	twoSeconds := goal{wall: 2 * time.Second}
	register(
		workload{name: "uai-marginals", about: "marginals of the UAI 2014 instances", data: "uai", run: inferInstances},
		workload{name: "uai-best", about: "their best states, beside toulbar2", data: "uai", goal: goal{speedup: 2}, run: solveInstances},
		workload{name: "assignment-best", about: "the best assignment of 100 to 100", goal: twoSeconds, run: assignTasks},
		workload{name: "ranking-best", about: "the best ranking of 40 items, from votes that conflict", goal: twoSeconds, run: rankItems},
		workload{name: "rugged-suite", about: "sampling 200 small networks that have several modes", run: sampleRugged},
	)
}

// instance is a folder with a ground model, its evidence and its known answers.
type instance struct {
	t      *trial
	folder string
}

func (t *trial) instances() (all []instance) {
	paths, err := filepath.Glob(filepath.Join(t.data("."), "*", "args"))
	t.check(err)
	for _, path := range paths {
		all = append(all, instance{t, filepath.Dir(path)})
	}
	return all
}

func (i instance) read(name string) string {
	file, err := files.Open(filepath.Join(i.folder, name))
	i.t.check(err)
	defer file.Close()
	text, err := io.ReadAll(file)
	i.t.check(err)
	return string(text)
}

func (i instance) arguments(more string) []string {
	inputs := []string{"-i", filepath.Join(i.folder, "model.mln.gz"), "-e", filepath.Join(i.folder, "evidence.db")}
	return append(inputs, strings.Fields(i.read("args")+" "+more)...)
}

func inferInstances(t *trial) {
	const tolerance, patience = 0.02, 10 * time.Second
	instances, good, slowest := t.instances(), 0, time.Duration(0)
	for _, i := range instances {
		o := t.time("infer", i.arguments("-r out.result")...)
		got := map[string]float64{}
		for _, answer := range acceptance.ParseResults(t.read("out.result")) {
			got[answer.Atom] = answer.Value
		}
		isRight := !slices.ContainsFunc(acceptance.ParseResults(i.read("exact.result")), func(want acceptance.Answer) bool {
			p, isListed := got[want.Atom]
			return !isListed || math.Abs(p-want.Value) > tolerance
		})
		if !isRight && !strings.Contains(o.stderr, "WARNING") {
			t.failf("%s is wrong, with no warning", i.folder)
		}
		if isRight && o.Wall <= patience {
			good++
		}
		slowest = max(slowest, o.CPU)
	}
	t.expect(good >= len(instances)-1, "%d of %d are within %g in %v; the slowest takes %.1f CPU seconds", good, len(instances), tolerance, patience, slowest.Seconds())
}

// costOf adds the weights of the ground clauses that the evidence and a result of -m leave false.
func (i instance) costOf(state string) (cost float64) {
	isTrue := map[string]bool{}
	for _, atom := range strings.Fields(state + " " + i.read("evidence.db")) {
		isTrue[atom] = true
	}
	clause := regexp.MustCompile(`(?m)^([\d.e+-]+ )?(!?\w+\(X\d+.*?)(\.?)$`)
	for _, match := range clause.FindAllStringSubmatch(i.read("model.mln.gz"), -1) {
		holds := slices.ContainsFunc(strings.Split(match[2], " v "), func(literal string) bool {
			atom, negated := strings.CutPrefix(literal, "!")
			return isTrue[atom] != negated
		})
		switch {
		case holds:
		case match[3] == ".":
			return math.Inf(1)
		default:
			cost += i.t.number(strings.TrimSpace(match[1]))
		}
	}
	return cost
}

// solveInstances gives toulbar2 the same networks as tables, which it solves faster than clauses.
func solveInstances(t *trial) {
	toulbar2, missing := exec.LookPath("toulbar2")
	for _, i := range t.instances() {
		if _, err := os.Stat(filepath.Join(i.folder, "optimum")); err != nil {
			continue
		}
		line := t.timeBest(3, "infer", i.arguments("-m -r out.result")...).lastLine()
		cost, want := i.costOf(t.read("out.result")), t.number(strings.TrimSpace(i.read("optimum")))
		if math.Abs(cost-want) > 1e-5 || !strings.Contains(line, "optimal") {
			t.failf("%s: the state costs %v, want %v. %s", i.folder, cost, want, line)
		}
		if missing == nil {
			t.exec("infer", i.arguments("-outputNetwork -format uai -r network.uai")...)
			o, err := measure(t.ctx, t.folder, time.Minute, toulbar2, []string{"network.uai", "-A"})
			t.check(err)
			t.theirs.add(o.cost)
		}
	}
	t.notef("every known optimum is found and proved")
	if missing == nil {
		t.notef("%.2f CPU seconds, and toulbar2 %.2f", t.ours.CPU.Seconds(), t.theirs.CPU.Seconds())
	}
}

// solveBest times -m, which must prove its state, and returns the pairs of its true atoms.
func (t *trial) solveBest(query string) (pairs [][2]int) {
	if line := t.time("infer", "-m", "-i", "model.mln", "-q", query, "-r", "out.result").lastLine(); !strings.Contains(line, "optimal") {
		t.failf("%s", line)
	}
	for _, atom := range strings.Fields(t.read("out.result")) {
		var pair [2]int
		_, err := fmt.Sscanf(atom, query+"(%d,%d)", &pair[0], &pair[1])
		t.check(err)
		pairs = append(pairs, pair)
	}
	return pairs
}

// assignTasks checks that no cycle of exchanges gains, which holds only at an optimum.
func assignTasks(t *trial) {
	const size = 100
	var worth, loss [size][size]float64
	r := rand.New(rand.NewPCG(1, 1))
	t.generate("model.mln", func(w io.Writer) {
		fmt.Fprintln(w, "Does(worker,task!)\nDoes(x,z) ^ Does(y,z) => x = y.")
		for worker := range size {
			for task := range size {
				worth[worker][task] = 5 * r.Float64()
				fmt.Fprintf(w, "%v Does(%d,%d)\n", worth[worker][task], worker, task)
			}
		}
	})
	taken := map[int]bool{}
	for _, pair := range t.solveBest("Does") {
		taken[pair[1]] = true
		for other := range size {
			loss[pair[1]][other] = worth[pair[0]][pair[1]] - worth[pair[0]][other]
		}
	}
	for via := range size {
		for from := range size {
			for to := range size {
				loss[from][to] = min(loss[from][to], loss[from][via]+loss[via][to])
			}
		}
		if len(taken) < size || loss[via][via] < -1e-6 {
			t.failf("the state is no assignment, or an exchange improves it")
		}
	}
}

// rankItems has tiers, between which all votes agree. So the optimum is the sum of the
// tiers' own, which a table over subsets gives.
func rankItems(t *trial) {
	const tiers, each = 4, 10
	var votes [tiers * each][tiers * each]float64
	r := rand.New(rand.NewPCG(2, 2))
	names := r.Perm(len(votes))
	t.generate("model.mln", func(w io.Writer) {
		fmt.Fprintln(w, "Above(item,item)\n!Above(x,x).\nAbove(x,y) ^ Above(y,z) => Above(x,z).\nAbove(x,y) v Above(y,x) v x = y.")
		for later := range votes {
			for earlier := range later {
				a, b := names[earlier], names[later]
				if earlier/each == later/each && r.IntN(2) == 0 {
					a, b = b, a
				}
				votes[a][b] = 2 * r.Float64()
				fmt.Fprintf(w, "%v Above(%d,%d)\n", votes[a][b], a, b)
			}
		}
	})
	want := 0.0
	for tier := range slices.Chunk(names, each) {
		least := slices.Repeat([]float64{math.Inf(1)}, 1<<each)
		least[0] = 0
		for placed := range least {
			for i, next := range tier {
				cost := least[placed]
				for j, above := range tier {
					cost += float64(placed>>j&1) * votes[next][above]
				}
				if placed>>i&1 == 0 {
					least[placed|1<<i] = min(least[placed|1<<i], cost)
				}
			}
		}
		want += least[len(least)-1]
	}
	cost, below := 0.0, make([]int, len(votes))
	for _, pair := range t.solveBest("Above") {
		cost += votes[pair[1]][pair[0]]
		below[pair[0]]++
	}
	slices.Sort(below)
	if len(slices.Compact(below)) < len(votes) || math.Abs(cost-want) > 1e-6 {
		t.failf("the state is no order, or costs %v instead of %v", cost, want)
	}
}

func sampleRugged(t *trial) {
	const models, tolerance = 200, 0.05
	warned, atoms, covered, doubtful, doubtfulCovered, worst := 0, 0, 0, 0, 0, 0.0
	for seed := range uint64(models) {
		rugged := oracle.RandomRugged(seed)
		t.write("model.mln", rugged.Model)
		o := t.time("infer", "-noExact", "-i", "model.mln", "-q", oracle.RuggedQueries, "-format", "tsv", "-r", "out.tsv")
		if strings.Contains(o.stderr, "WARNING") {
			warned++
			continue
		}
		for _, line := range strings.Split(strings.TrimSpace(t.read("out.tsv")), "\n")[1:] {
			cells := strings.Split(line, "\t")
			want := rugged.Exact[fmt.Sprintf("%s(%s)", cells[0], strings.Trim(cells[1]+","+cells[2], ","))]
			miss := math.Abs(t.number(cells[3]) - want)
			if miss > tolerance {
				t.failf("model %d gives %q, with no warning, for %v", seed, line, want)
			}
			worst = max(worst, miss)
			isCovered, isDoubtful := miss <= 2*t.number(cells[4]), want > 0.01 && want < 0.99
			atoms++
			covered += count(isCovered)
			doubtful += count(isDoubtful)
			doubtfulCovered += count(isDoubtful && isCovered)
		}
	}
	t.expect(warned <= models/50, "%d of %d warn, and the largest error of the others is %.3f", warned, models, worst)
	share := float64(doubtfulCovered) / float64(doubtful)
	t.expect(share >= 0.93, "within two standard errors: %.1f%% of %d atoms, and %.1f%% of the %d from 0.01 to 0.99",
		100*float64(covered)/float64(atoms), atoms, 100*share, doubtful)
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
