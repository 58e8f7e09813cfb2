package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/athanor/athanor/internal/engine/chains"
	"github.com/athanor/athanor/progress"
	"github.com/athanor/athanor/query"
)

// summarise prints the last lines of a run.
func summarise(log progress.Log, result *query.Result, options query.Options) {
	exact, largest := 0, 0.0
	for _, a := range result.Answers {
		if largest = max(largest, a.StandardError); a.Exact {
			exact++
		}
	}
	counts := fmt.Sprintf("%d of %d answers are exact", exact, len(result.Answers))
	switch {
	case len(result.Answers) == 0:
		log.Warnf("The results are empty: the evidence leaves no query atom unknown. (-queryEvidence infers the listed ones.)")
	case options.MAP:
		if !slices.ContainsFunc(result.Answers, func(a query.Answer) bool { return a.Probability == 1 }) {
			log.Notef("No query atom is true in the most probable state.")
		}
		if exact < len(result.Answers) {
			counts += "; the rest are the best that MaxWalkSAT found"
		}
		log.Notef("The state's cost is %.10g. %s.", result.Cost, counts)
	case exact == len(result.Answers):
		log.Notef("%s; the largest standard error is 0.", counts)
	case result.Method == chains.BeliefPropagation:
		log.Notef("%s; the rest come from belief propagation, which has no standard error.", counts)
		if result.Unsettled > 0 {
			log.Warnf("Belief propagation did not converge for %d atoms.", result.Unsettled)
		}
	default:
		log.Notef("%s; the rest come from %d sweeps of %s, and the largest standard error is %.2g.", counts, result.Steps, result.Method, largest)
		if result.Unsettled > 0 {
			log.Warnf("The chains still disagreed in components of %d atoms when a limit was reached, so their probabilities may be far off.", result.Unsettled)
		} else if largest > options.Precision {
			log.Warnf("A limit was reached before the standard error fell to %g.", options.Precision)
		}
	}
}

func printExplanation(w io.Writer, e *query.Explanation) {
	if e.IsEvidence {
		fmt.Fprintf(w, "%s is %t by the evidence alone.\n", e.Atom, e.Probability == 1)
		return
	}
	fmt.Fprintf(w, "%s has probability %.4g.\n", e.Atom, e.Probability)
	if len(e.Formulas) == 0 {
		fmt.Fprintln(w, "No formula pushes it either way.")
		return
	}
	list := func(title string, pushes []query.Push) {
		fmt.Fprintf(w, "\n%s\n", title)
		for _, push := range pushes {
			amount := fmt.Sprintf("%+.3f", push.LogOdds)
			if push.Hard && push.LogOdds > 0 {
				amount = "forces"
			} else if push.Hard {
				amount = "forbids"
			}
			fmt.Fprintf(w, "%10s  %s\n", amount, push.Text)
		}
	}
	list("Log-odds by formula:", e.Formulas)
	list("Strongest ground clauses:", e.Clauses)
}
