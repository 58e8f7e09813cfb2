package main

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/athanor/athanor/internal/testkit/customers"
)

// tinyGoal is the time for any binary on a tiny input.
const tinyGoal = 20 * time.Millisecond

func init() {
	register(
		workload{name: "csv2db-tiny", about: "20 rows of ten columns", goal: goal{wall: tinyGoal}, run: once(convertCustomers, 20, 10)},
		workload{name: "csv2db-100k", about: "100,000 rows of ten columns", run: once(convertCustomers, 100_000, 1)},
		workload{name: "csv2db-1m", about: "a million rows of ten columns", goal: goal{wall: 5 * time.Second}, run: scaled{size: 1_000_000, run: convertCustomers}.measure},
		workload{name: "mlnscore-tiny", about: "score 100 predictions", goal: goal{wall: tinyGoal}, run: scoreCalibrated(100, 10)},
		workload{name: "mlnscore-1m", about: "score a million predictions", run: scoreCalibrated(1_000_000, 1)},
	)
}

func convertCustomers(t *trial, rows int) (string, func(outcome)) {
	t.generate("customers.csv", func(w io.Writer) { t.check(customers.Generate(rows, 1).WriteCustomers(w)) })
	return "csv2db customers.csv -o out.txt -mln decl.mln", func(outcome) {
		table, database := t.read("customers.csv"), t.read("out.txt")
		// Each cell but the key gives one fact, unless it is blank.
		blanks := strings.Count(table, ",,") + strings.Count(table, ",,,")
		if got, want := strings.Count(database, "\n"), 9*rows-blanks; got != want {
			t.failf("%d facts, not %d", got, want)
		}
		if got, want := strings.Count(database, "\nChurned("), strings.Count(table, ",yes\n"); got != want {
			t.failf("%d customers have churned, not %d", got, want)
		}
	}
}

// scoreCalibrated draws each atom with its uniform probability, for which
// AUC-ROC is 5/6 and CLL is -1/2.
func scoreCalibrated(atoms, runs int) func(*trial) {
	return func(t *trial) {
		random := rand.New(rand.NewPCG(1, 0))
		t.generate("truth.db", func(truth io.Writer) {
			t.generate("out.result", func(results io.Writer) {
				for i := range atoms {
					atom, p := fmt.Sprintf("Knows(P%d,P%d)", i/1000, i%1000), random.Float64()
					fmt.Fprintf(results, "%s %.6g\n", atom, p)
					if random.Float64() < p {
						fmt.Fprintln(truth, atom)
					}
				}
			})
		})
		output := t.timeBest(runs, "mlnscore", "-r", "out.result", "-t", "truth.db", "-format", "json").stdout
		mean, fourErrors := parseScores(t, output)[0].Mean, 2/math.Sqrt(float64(atoms))
		if math.Abs(mean["auc_roc"]-5.0/6) > fourErrors || math.Abs(mean["cll"]+0.5) > fourErrors {
			t.failf("the scores are %v", mean)
		}
	}
}
