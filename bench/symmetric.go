package main

import (
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/testkit/acceptance"
)

func init() {
	register(
		workload{name: "symmetric-1k", about: "friends and smokers with unknown friendships, 1,000 people", goal: goal{wall: 100 * time.Millisecond}, run: askSmokers(1000)},
		workload{name: "symmetric-10k", about: "the same for 10,000 people", goal: goal{wall: time.Second}, run: askSmokers(10_000)},
		workload{name: "symmetric-habits", about: "two habits that spread, 10,000 people with evidence on 1,000", goal: goal{wall: time.Second}, run: askHabits},
	)
}

// askSmokers compares with the closed form: a sum over the number of smokers, of whom each
// ordered pair with a non-smoker has a lighter friendship.
func askSmokers(people int) func(*trial) {
	return func(t *trial) {
		n := float64(people)
		smoking, spreading := 0.2, 3/n
		t.write("model.mln", fmt.Sprintf("person = {1,...,%d}\nSmokes(person)\nFriends(person,person)\n%v Smokes(x)\n%v Friends(x,y) ^ Smokes(x) => Smokes(y)\n", people, smoking, spreading))
		t.write("evidence.db", "")
		t.timeBest(3, "infer", "-i", "model.mln", "-e", "evidence.db", "-q", "Smokes", "-r", "out.txt")
		var all, bySmokers []float64
		for k := 0.0; k <= n; k++ {
			logWeight := combin.LogGeneralizedBinomial(n, k) + k*smoking + k*(n-k)*math.Log((1+math.Exp(-spreading))/2)
			all, bySmokers = append(all, logWeight), append(bySmokers, logWeight+math.Log(k/n))
		}
		results := acceptance.ParseResults(t.read("out.txt"))
		t.recovers("the number of answers", float64(len(results)), n, 0)
		for _, answer := range results {
			t.recovers(answer.Atom, answer.Value, math.Exp(floats.LogSumExp(bySmokers)-floats.LogSumExp(all)), 1e-5)
		}
	}
}

const (
	habitsModel = "person = {1,...,%d}\nS(person)\nD(person)\nF(person,person)\n0.5 [S(x) ^ D(x)]\n%v F(x,y) ^ S(x) => S(y)\n%[2]v F(x,y) ^ D(x) => D(y)\n"
	bothHabits  = 0.5
)

// askHabits times many people. It checks the same method on as many as a plain sum over the
// numbers of the four kinds can take.
func askHabits(t *trial) {
	const many, few, spreading = 10_000, 300, 3.0
	ask := []string{"-i", "model.mln", "-e", "evidence.db", "-q", "S,D", "-r", "out.txt"}
	t.write("model.mln", fmt.Sprintf(habitsModel, many, spreading/many))
	t.generate("evidence.db", func(w io.Writer) {
		for person := 1; person <= many/10; person++ {
			fmt.Fprintf(w, "%s(%d)\n", []string{"S", "!S", "D", "!D"}[person%4], person)
		}
	})
	if line := t.timeBest(3, "infer", ask...).lastLine(); !strings.HasPrefix(line, "19000 of 19000 answers are exact") {
		t.failf("%s", line)
	}
	t.write("model.mln", fmt.Sprintf(habitsModel, few, spreading/few))
	t.write("evidence.db", "")
	t.exec("infer", ask...)
	want := shareWithHabit(few, spreading/few)
	for _, answer := range acceptance.ParseResults(t.read("out.txt")) {
		t.recovers(answer.Atom, answer.Value, want, 1e-5)
	}
}

// shareWithHabit has the two habits as the bits of a kind.
func shareWithHabit(people int, spreading float64) float64 {
	var pairs [4][4]float64
	for from := range pairs {
		for to := range pairs {
			pairs[from][to] = math.Log1p(math.Exp(-spreading * float64(bits.OnesCount(uint(from&^to)))))
		}
	}
	var logWeights, shares []float64
	for free := range facts.Tuples(slices.Repeat([]int32{int32(people + 1)}, 3)) {
		counts := [4]float64{float64(int32(people) - free[0] - free[1] - free[2]), float64(free[0]), float64(free[1]), float64(free[2])}
		if counts[0] < 0 {
			continue
		}
		logWeight := bothHabits * counts[3]
		for from, count := range counts {
			logFactorial, _ := math.Lgamma(count + 1)
			logWeight += count*floats.Dot(pairs[from][:], counts[:]) - logFactorial
		}
		logWeights, shares = append(logWeights, logWeight), append(shares, (counts[1]+counts[3])/float64(people))
	}
	logTotal, mean := floats.LogSumExp(logWeights), 0.0
	for i, logWeight := range logWeights {
		mean += shares[i] * math.Exp(logWeight-logTotal)
	}
	return mean
}
