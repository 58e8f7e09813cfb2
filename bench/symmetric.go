package main

import (
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

func init() {
	register(
		workload{name: "symmetric-1k", about: "friends and smokers with unknown friendships, 1,000 people", goal: goal{wall: 100 * time.Millisecond}, run: askSmokers(1000)},
		workload{name: "symmetric-10k", about: "the same for 10,000 people", goal: goal{wall: time.Second}, run: askSmokers(10_000)},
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
