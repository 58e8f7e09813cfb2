package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/athanor/athanor/internal/delimited"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/progress"
	"github.com/athanor/athanor/weights"
)

func reportFile(path string, clauses []weights.Clause) files.Output {
	return files.Output{Path: path, Write: func(w io.Writer) error {
		if files.Extension(path) != ".json" {
			return writeTSV(w, clauses)
		}
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(clauses)
	}}
}

func writeTSV(w io.Writer, clauses []weights.Clause) error {
	number := func(x *float64) string {
		if x == nil {
			return ""
		}
		return strconv.FormatFloat(*x, 'g', 15, 64)
	}
	table := delimited.NewWriter(w, '\t')
	table.Write("clause", "weight", "prior_mean", "true_groundings", "expected_count", "posterior_std_dev", "status")
	for _, c := range clauses {
		table.Write(
			c.Clause, number(&c.Weight), number(&c.PriorMean), number(&c.TrueGroundings),
			number(c.ExpectedCount), number(c.PosteriorStdDev), string(c.Status),
		)
	}
	return table.Flush()
}

// summarise prints the last lines of a run.
func summarise(log progress.Log, result *weights.Result, options weights.Options) {
	if result.Status == weights.Approximate && !result.FromSample && len(options.PriorStdDevs) == 0 && !options.NoPrior {
		log.Notef("Held-out labels chose %.2g as the prior's standard deviation.", result.PriorStdDev)
	}
	if len(result.Trials) > 0 {
		log.Notef("%11s  %s", "priorStdDev", "held-out log-likelihood")
	}
	for _, trial := range result.Trials {
		mark := ""
		if trial.PriorStdDev == result.PriorStdDev {
			mark = "  (chosen)"
		}
		log.Notef("%11g  %.6g%s", trial.PriorStdDev, trial.Score, mark)
	}

	counts := map[weights.ClauseStatus]int{}
	for _, status := range result.ClauseStatuses {
		counts[status]++
	}
	var unmoved []string
	for _, status := range []weights.ClauseStatus{weights.NoQueryAtom, weights.NeverGrounded, weights.Unbounded} {
		if counts[status] > 0 {
			unmoved = append(unmoved, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	line := fmt.Sprintf("Learned %d of %d weights.", counts[weights.Learned], len(result.ClauseStatuses))
	if len(unmoved) > 0 {
		line += fmt.Sprintf(" The data could not settle the rest: %s (-report lists them).", strings.Join(unmoved, ", "))
	}
	if counts[weights.Unbounded] > 0 {
		log.Warnf("%s", line)
	} else {
		log.Notef("%s", line)
	}

	if result.Status.Finished() {
		log.Notef("Converged after %s: %s.", progress.Count(result.Iterations, "iteration"), result.Reason)
	} else {
		log.Warnf("Not converged after %s: %s.", progress.Count(result.Iterations, "iteration"), result.Reason)
	}
}
