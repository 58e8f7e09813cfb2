package main

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/parser"
)

// scaled is a workload that runs at its full size and at a tenth of it.
type scaled struct {
	name, about string
	size        int
	goal        goal
	// run generates inputs of a size, and returns the arguments of the command to
	// time, and a check of its outputs.
	run func(t *trial, size int) (command string, check func(o outcome))
}

const (
	// maxGrowth is what ten times the data may cost.
	maxGrowth = 12
	// leastSpeedup is what a second core should give, on runs of at least longRun.
	leastSpeedup = 1.7
	longRun      = 2 * time.Second
)

func init() {
	for _, s := range []scaled{
		{"read-db", "read 10 million facts", 1_000_000, goal{}, readFacts},
		{"smokers-g", "-g on a million people: 10^12 atoms", 1_000_000, goal{wall: 20 * time.Second, bytes: 2e9}, smokersGenerative("")},
		{"transitive-g", "-g with transitive friendship, 100,000 people", 100_000, goal{wall: 20 * time.Second, bytes: 2e9}, smokersGenerative(transitivity)},
		{"homophily-g", "-g with friends sharing one of five topics, a million people", 1_000_000, goal{wall: 10 * time.Second, bytes: 2e9}, learnHomophily},
		{"smokers-d", "-d on 100,000 people", 100_000, goal{wall: 30 * time.Second}, smokersDiscriminative},
		{"smokers-infer", "marginals for 100,000 people", 100_000, goal{wall: 10 * time.Second}, smokersInference},
		{"text-d", "-d on 20,000 pages: 200,000 weights", 20_000, goal{wall: 30 * time.Second, bytes: 1.5e9}, classifyText},
		{"chain-d", "-d on a chain of 100,000 blocks", 100_000, goal{wall: 5 * time.Second}, learnChain},
		{"many-g", "-g on 10,000 databases", 10_000, goal{wall: 5 * time.Second}, manyDatabases("-g")},
		{"many-d", "-d on 10,000 databases", 10_000, goal{wall: 5 * time.Second}, manyDatabases("-d -ne Smokes,Cancer")},
	} {
		register(workload{name: "scale-" + s.name, about: s.about, goal: s.goal, run: s.measure})
	}
}

func (s scaled) measure(t *trial) {
	run := func(how func(string, ...string) outcome, command string) outcome {
		words := strings.Fields(command)
		return how(words[0], words[1:]...)
	}
	t.write("out.txt", "") // some commands only print
	command, _ := s.run(t, s.size/10)
	small := run(t.exec, command)
	command, check := s.run(t, s.size)
	large := run(t.time, command)
	check(large)
	times, memory := float64(large.CPU)/float64(small.CPU), large.PeakBytes/small.PeakBytes
	t.expect(times <= maxGrowth && !(memory > maxGrowth), "ten times the data: %.1f times the CPU time and %.1f times the memory", times, memory)
	if large.CPU < longRun {
		return
	}
	written := large.stdout + t.read("out.txt")
	alone := run(t.exec, command+" -threads 1")
	if alone.stdout+t.read("out.txt") != written {
		t.failf("one core writes other bytes than two")
	}
	speedup := float64(alone.Wall) / float64(large.Wall)
	t.expect(speedup >= leastSpeedup, "one core takes %.2f times as long, and writes the same bytes", speedup)
}

// once times one size alone, by the best of some runs.
func once(run func(*trial, int) (string, func(outcome)), size, runs int) func(*trial) {
	return func(t *trial) {
		command, check := run(t, size)
		words := strings.Fields(command)
		check(t.timeBest(runs, words[0], words[1:]...))
	}
}

func seeded(size int) *rand.Rand { return rand.New(rand.NewPCG(uint64(size), 11)) }

func (t *trial) writeSociety(people int, formulas string) (s society, friendships int) {
	s = newSociety(people, seeded(people))
	t.write("model.mln", smokersModel+formulas)
	t.generate("data.db", func(w io.Writer) { friendships = s.write(w) })
	return s, friendships
}

// learned returns the weights in out.txt by the text of their clauses.
func (t *trial) learned() map[string]float64 {
	m, err := model.Load(t.ctx, model.Options{Models: []string{t.path("out.txt")}})
	t.check(err)
	weights := map[string]float64{}
	for _, w := range m.Theory.Weights {
		weights[w.Text] = w.Mean
	}
	return weights
}

func (t *trial) recovers(what string, got, planted, tolerance float64) {
	if !(math.Abs(got-planted) <= tolerance) {
		t.failf("%s is %.4g, but %.4g was planted", what, got, planted)
	}
}

// checkSmokers compares with the planted weights, and returns that of a friendship
// between a smoker and a non-smoker.
func (t *trial) checkSmokers(o outcome) (differing float64) {
	checkConverged(t, o)
	weights := t.learned()
	for text, weight := range weights {
		if strings.Count(text, "Smokes") == 2 {
			differing += weight / 2
		}
	}
	t.recovers("the weight of friends", differing, plantedFriends, 0.01)
	t.recovers("the weight of smoking causing cancer", weights["!Smokes(a1) v Cancer(a1)"], plantedCauses, 0.1)
	t.recovers("the weight of Smokes", weights["Smokes(a1)"], plantedSmokes, 0.1)
	t.recovers("the weight of Cancer", weights["Cancer(a1)"], plantedCancer, 0.1)
	return differing
}

func readFacts(t *trial, people int) (string, func(outcome)) {
	s, friendships := newSociety(people, seeded(people)), 0
	t.write("model.mln", "Friends(person,person)\n")
	t.generate("data.db", func(w io.Writer) { friendships = s.writeFriends(w) })
	return "learnwts -check -noAddUnitClauses -i model.mln -t data.db -o out.txt", func(o outcome) {
		if !slices.Contains(strings.Fields(o.stdout), fmt.Sprint(friendships)) {
			t.failf("the count of %d facts is not in\n%s", friendships, o.stdout)
		}
		info, err := os.Stat(t.path("data.db"))
		t.check(err)
		rate, each := float64(info.Size())/1e6/o.Wall.Seconds(), o.PeakBytes/float64(friendships)
		t.expect(rate >= 100, "%.0f MB/s (goal 100)", rate)
		t.expect(each <= 40, "%.0f bytes of peak memory a fact (goal 40)", each)
	}
}

func smokersGenerative(formulas string) func(*trial, int) (string, func(outcome)) {
	const command = "learnwts -g -i model.mln -t data.db -o out.txt"
	return func(t *trial, people int) (string, func(outcome)) {
		s, friendships := t.writeSociety(people, formulas)
		return command, func(o outcome) {
			differing := t.checkSmokers(o)
			if formulas == "" {
				smokers := float64(len(slices.DeleteFunc(slices.Clone(s.smokes), func(b bool) bool { return !b }))) / float64(people)
				mixed := 2 * smokers * (1 - smokers)
				density := math.Exp(t.learned()["Friends(a1,a2)"]) * (1 - mixed + mixed*math.Exp(-differing))
				t.recovers("the density of friendship, over the true one,", density*float64(people)*float64(people)/float64(friendships), 1, 0.01)
			}
			t.checkByEnumeration(formulas)
		}
	}
}

// checkByEnumeration learns from a few people, and checks that the enumerated
// objective is flat there.
func (t *trial) checkByEnumeration(formulas string) {
	const people, stdDev, step = 10, 3.0, 1e-4
	t.write("few.mln", smokersModel+formulas)
	t.generate("few.db", func(w io.Writer) { newSociety(people, seeded(people)).write(w) })
	t.exec("learnwts", "-g", "-i", "few.mln", "-t", "few.db", "-o", "out.mln", "-priorStdDev", fmt.Sprint(stdDev))
	m, err := model.Load(t.ctx, model.Options{Models: []string{t.path("few.mln")}, Databases: []string{t.path("few.db")}, AddUnitClauses: true})
	t.check(err)
	o, err := oracle.New(m, m.Databases[0])
	t.check(err)
	learned := learnedWeights(t, m)
	objective := func(i int, change float64) float64 {
		weights := slices.Clone(learned)
		weights[i] += change
		total := -weights[i] * weights[i] / (2 * stdDev * stdDev)
		for _, p := range m.Signature.Predicates {
			sum, terms := o.PseudoLikelihood(p, weights)
			total += sum / float64(terms)
		}
		return total
	}
	for i, w := range m.Theory.Weights {
		t.recovers("the enumerated slope of "+w.Text, (objective(i, step)-objective(i, -step))/(2*step), 0, 1e-4)
	}
}

func smokersDiscriminative(t *trial, people int) (string, func(outcome)) {
	t.writeSociety(people, "")
	return "learnwts -d -ne Smokes,Cancer -i model.mln -t data.db -o out.txt", func(o outcome) { t.checkSmokers(o) }
}

func smokersInference(t *trial, people int) (string, func(outcome)) {
	s := newSociety(people, seeded(people))
	t.write("model.mln", fmt.Sprintf("Friends(person,person)\nSmokes(person)\nCancer(person)\n%g Smokes(x) => Cancer(x)\n"+
		"%g Friends(x,y) => (Smokes(x) <=> Smokes(y))\n%g Smokes(x)\n%g Cancer(x)\n", plantedCauses, 2*plantedFriends, plantedSmokes, plantedCancer))
	t.generate("data.db", func(w io.Writer) { s.writeFriends(w) })
	return "infer -q Smokes,Cancer -i model.mln -e data.db -r out.txt", func(o outcome) {
		t.notef("%s", o.lastLine())
		var predicted, actual []float64
		t.check(parser.ReadResults(strings.NewReader(t.read("out.txt")), "out.txt", func(r *parser.Result) (err error) {
			var person int
			if _, err = fmt.Sscanf(r.Args[0], "P%d", &person); err == nil && r.Predicate == "Smokes" {
				predicted, actual = append(predicted, r.Value), append(actual, map[bool]float64{true: 1}[s.smokes[person]])
			}
			return err
		}))
		// The planted labels are one draw from the same distribution.
		_, slope := stat.LinearRegression(predicted, actual, nil, false)
		t.recovers("the share of smokers", stat.Mean(predicted, nil), stat.Mean(actual, nil), 0.01)
		t.recovers("the slope of the labels against their probabilities", slope, 1, 0.1)
	}
}

func classifyText(t *trial, pages int) (string, func(outcome)) {
	c := newCorpus(pages, pages, seeded(pages))
	t.write("model.mln", textModel)
	t.generate("data.db", func(w io.Writer) { c.write(w, true) })
	return "learnwts -d -ne Topic -i model.mln -t data.db -o out.txt", func(o outcome) {
		checkConverged(t, o)
		const variance, frequentWords = 4, 100
		learned, weights := t.learned(), make([][topics]float64, len(c.planted))
		var got, planted []float64
		for word := range weights {
			for topic := range topics {
				weights[word][topic] = learned[fmt.Sprintf("!HasWord(W%d,a1) v Topic(C%d,a1)", word, topic)]
				if word < frequentWords {
					got, planted = append(got, weights[word][topic]), append(planted, c.planted[word][topic]-stat.Mean(c.planted[word][:], nil))
				}
			}
		}
		t.recovers("the correlation of the frequent words' weights with the planted ones", stat.Correlation(got, planted, nil), 1, 0.1)
		slopes := make([][topics]float64, len(weights))
		for page, words := range c.pages {
			residuals := topicsOf(words, weights)
			residuals[c.topics[page]]--
			for _, word := range words {
				for topic, residual := range residuals {
					slopes[word][topic] += residual
				}
			}
		}
		for word := range slopes {
			for topic, slope := range slopes[word] {
				t.recovers("a slope of the log-posterior", slope+weights[word][topic]/variance, 0, 0.01)
			}
		}
	}
}

func learnChain(t *trial, steps int) (string, func(outcome)) {
	t.write("model.mln", chainModel)
	t.generate("data.db", func(w io.Writer) { writeChain(w, steps, seeded(steps)) })
	return "learnwts -d -ne State -i model.mln -t data.db -o out.txt", func(o outcome) {
		checkConverged(t, o)
		if !strings.Contains(o.stderr, "of which 0 are sampled") {
			t.failf("the chain was not solved exactly")
		}
		// Only differences between weights have meaning.
		var stay, show float64
		for text, weight := range t.learned() {
			if slices.ContainsFunc([]string{"2", "3", "4"}, func(v string) bool { return strings.Contains(text, "S"+v) || strings.Contains(text, "O"+v) }) {
				continue
			}
			if strings.Count(text, "1)")-strings.Count(text, "a1)") == 1 {
				weight = -weight
			}
			if strings.Contains(text, "Next") && strings.Contains(text, "State") {
				stay += weight / 2
			} else if strings.Contains(text, "Sign") && strings.Contains(text, "State") {
				show += weight / 2
			}
		}
		t.recovers("the log-odds of staying", stay, plantedStay, 0.1)
		t.recovers("the log-odds of showing a state's own sign", show, plantedShow, 0.1)
	}
}

func manyDatabases(flags string) func(*trial, int) (string, func(outcome)) {
	return func(t *trial, databases int) (string, func(outcome)) {
		random := seeded(databases)
		t.write("model.mln", smokersModel)
		t.generate("list.txt", func(list io.Writer) {
			for i := range databases {
				name := fmt.Sprintf("%d.db", i)
				t.generate(name, func(w io.Writer) { newSociety(6+random.IntN(6), random).write(w) })
				fmt.Fprintln(list, name)
			}
		})
		return "learnwts " + flags + " -multipleDatabases -l list.txt -i model.mln -o out.txt", func(o outcome) { t.checkSmokers(o) }
	}
}
