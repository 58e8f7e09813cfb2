package main

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/internal/testkit/acceptance"
	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/model"
)

// mode is a way to run a shape, with a size that takes about a second.
type mode struct {
	name, command string
	size          int
	// check compares the output with enumeration.
	check func(t *trial, few enumerable)
}

var modes = []mode{
	{"g", "learnwts -g -o out.mln TRAIN", 50_000, checkPseudoLikelihood},
	{"d", "learnwts -d -ne TARGET -o out.mln TRAIN", 10_000, checkLikelihood},
	{"infer", "infer -q TARGET -e test.db -r out.txt", 10_000, checkMarginals},
	{"map", "infer -m -q TARGET -e test.db -r out.txt", 10_000, checkBestState},
	{"struct", "learnstruct -o out.mln TRAIN", 2000, checkStructure},
}

func init() {
	for _, m := range modes {
		for _, s := range shapes {
			register(workload{
				name:  "shape-" + m.name + "-" + s.name,
				about: "growth with the facts, and a few constants by enumeration",
				run:   func(t *trial) { s.measure(t, m) },
			})
		}
	}
}

// grownSize is the size for a mode whose work may grow with its square.
const grownSize = 300

func (s shape) measure(t *trial, m mode) {
	s.checkOnFew(t, m)
	mayGrow := slices.Contains(strings.Fields(s.grows), m.name)
	if mayGrow {
		m.size = grownSize
	}
	command, smallFacts := s.write(t, s.sample(m.size/10), m)
	small := t.exec(command[0], command[1:]...)
	command, facts := s.write(t, s.sample(m.size), m)
	large := t.time(command[0], command[1:]...)
	times, memory := float64(large.CPU)/float64(small.CPU), large.PeakBytes/small.PeakBytes
	t.expect(mayGrow || times <= maxGrowth && !(memory > maxGrowth), "%.1f times the facts: %.1f times the CPU time and %.1f times the memory",
		float64(facts)/float64(smallFacts), times, memory)
}

var firstPerson = regexp.MustCompile(`\(P(\d+)`)

// write puts a sample in files, and returns the command that runs it and the number of facts.
func (s shape) write(t *trial, d *draw, m mode) (command []string, facts int) {
	t.write("model.mln", d.model)
	databases, names := make([]strings.Builder, d.databases), make([]string, d.databases)
	var evidence strings.Builder
	for _, line := range d.lines {
		person := 0
		if d.databases > 1 {
			person, _ = strconv.Atoi(firstPerson.FindStringSubmatch(line)[1])
		}
		fmt.Fprintln(&databases[person%d.databases], line)
		if !strings.HasPrefix(strings.TrimPrefix(line, "!"), s.target+"(") {
			fmt.Fprintln(&evidence, line)
		}
	}
	for i := range databases {
		names[i] = fmt.Sprintf("train%d.db", i)
		t.write(names[i], databases[i].String())
	}
	t.write("list", strings.Join(names, "\n"))
	t.write("test.db", evidence.String())
	words := strings.NewReplacer("TARGET", s.target, "TRAIN", "-l list -multipleDatabases").Replace(m.command)
	return append(strings.Fields(words), "-i", "model.mln"), len(d.lines)
}

// enumerable is a sample whose target has few worlds.
type enumerable struct {
	*oracle.Oracle
	target []oracle.Variable
	// given holds the weights of the model, which are infinite if hard.
	given []float64
}

const (
	maxWorlds = 600
	fewStdDev = 2
)

func (s shape) checkOnFew(t *trial, m mode) {
	isLearning := strings.Contains(m.command, "TRAIN")
	for size := 6; size >= 2; size-- {
		command, _ := s.write(t, s.sample(size), m)
		few, worlds := t.enumerable(s.target, isLearning)
		if worlds > maxWorlds {
			continue
		}
		if isLearning {
			command = append(command, "-priorStdDev", fmt.Sprint(fewStdDev))
		}
		t.exec(command[0], command[1:]...)
		m.check(t, few)
		return
	}
	t.failf("no sample is small enough to enumerate")
}

func (t *trial) enumerable(target string, isLearning bool) (few enumerable, worlds float64) {
	database := map[bool]string{false: "test.db", true: "train0.db"}[isLearning]
	m, err := model.Load(t.ctx, model.Options{Models: []string{t.path("model.mln")}, Databases: []string{t.path(database)}, AddUnitClauses: isLearning})
	t.check(err)
	few.Oracle, err = oracle.New(m, m.Databases[0])
	t.check(err)
	worlds = 1
	for _, v := range few.Variables {
		if v.Pred.Name == target {
			few.target, worlds = append(few.target, v), worlds*float64(len(v.Values))
		}
	}
	for _, w := range m.Theory.Weights {
		few.given = append(few.given, map[bool]float64{false: w.Mean, true: math.Inf(1)}[w.Hard])
	}
	return few, worlds
}

// checkFlat wants the posterior to have no slope along any soft weight that was learned.
func (few enumerable) checkFlat(t *trial, logLikelihood func(weights []float64) float64) {
	const step, tolerance = 1e-4, 1e-3
	learned := learnedWeights(t, few.Model)
	for i, w := range few.Model.Theory.Weights {
		if w.Hard {
			learned[i] = math.Inf(1)
		}
	}
	for i, w := range few.Model.Theory.Weights {
		if w.Hard {
			continue
		}
		above, below := slices.Clone(learned), slices.Clone(learned)
		above[i] += step
		below[i] -= step
		slope := (logLikelihood(above) - logLikelihood(below)) / (2 * step)
		t.recovers("the enumerated slope of "+w.Text, slope-(learned[i]-w.Mean)/(fewStdDev*fewStdDev), 0, tolerance)
	}
}

// pseudoLikelihood is averaged over each predicate's atoms, as -g has it.
func pseudoLikelihood(o *oracle.Oracle, weights []float64) (total float64) {
	for _, p := range o.Model.Signature.Predicates {
		if !p.IsFunction {
			sum, terms := o.PseudoLikelihood(p, weights)
			total += sum / float64(max(1, terms))
		}
	}
	return total
}

func checkPseudoLikelihood(t *trial, few enumerable) {
	// -g learns a weight for a hard formula, but writes none.
	if slices.Contains(few.given, math.Inf(1)) {
		t.write("model.mln", strings.ReplaceAll(t.read("model.mln"), ".\n", "\n"))
		t.exec("learnwts", "-g", "-i", "model.mln", "-t", "train0.db", "-o", "out.mln", "-priorStdDev", fmt.Sprint(fewStdDev))
		few, _ = t.enumerable("", true)
	}
	few.checkFlat(t, func(weights []float64) float64 { return pseudoLikelihood(few.Oracle, weights) })
}

func checkLikelihood(t *trial, few enumerable) {
	few.checkFlat(t, func(weights []float64) float64 {
		return few.LogWeight(few.Data, weights) - few.LogSum(few.Data, few.target, weights)
	})
}

func checkMarginals(t *trial, few enumerable) {
	logSum, want := few.LogSum(few.Data, few.target, few.given), map[string]float64{}
	for world := range few.Data.Worlds(few.target) {
		probability := math.Exp(few.LogWeight(world, few.given) - logSum)
		for atom := range world {
			want[atom] += probability
		}
	}
	results := acceptance.ParseResults(t.read("out.txt"))
	if len(results) < len(few.target) {
		t.failf("%d answers for %d variables", len(results), len(few.target))
	}
	for _, answer := range results {
		t.recovers("the probability of "+answer.Atom, answer.Value, want[answer.Atom], 1e-5)
	}
}

func checkBestState(t *trial, few enumerable) {
	best, found := math.Inf(-1), few.Data.With(oracle.Variable{}, "")
	for world := range few.Data.Worlds(few.target) {
		best = max(best, few.LogWeight(world, few.given))
	}
	for _, answer := range acceptance.ParseResults(t.read("out.txt")) {
		found[answer.Atom] = answer.Value == 1
	}
	t.recovers("the log-weight of the state", few.LogWeight(found, few.given), best, 1e-9)
}

// checkStructure wants the learned model to fit better than the one it began with. A given clause
// that it dropped for its price counts in neither.
func checkStructure(t *trial, few enumerable) {
	m, err := model.Load(t.ctx, model.Options{Models: []string{t.path("out.mln")}, Databases: []string{t.path("train0.db")}})
	t.check(err)
	o, err := oracle.New(m, m.Databases[0])
	t.check(err)
	// A hard formula's mean follows the largest soft weight, so both models get the first one's.
	hard := 0.0
	for _, w := range few.Model.Theory.Weights {
		if w.Hard {
			hard = w.Mean
		}
	}
	fit := func(o *oracle.Oracle) float64 {
		var weights []float64
		for _, w := range o.Model.Theory.Weights {
			switch {
			case w.Hard:
				weights = append(weights, hard)
			case slices.ContainsFunc(m.Theory.Weights, func(kept cnf.Weight) bool { return kept.Text == w.Text }):
				weights = append(weights, w.Mean)
			default:
				weights = append(weights, 0)
			}
		}
		return pseudoLikelihood(o, weights)
	}
	if learned, given := fit(o), fit(few.Oracle); !(learned >= given) {
		t.failf("the enumerated pseudo-likelihood is %v, and was %v", learned, given)
	}
}
