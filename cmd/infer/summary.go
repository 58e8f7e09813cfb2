package main

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/athanor/athanor/progress"
	"github.com/athanor/athanor/query"
)

// summarise prints the last lines of a run.
func summarise(log progress.Log, result *query.Result) {
	if result.Omitted > 0 {
		log.Notef("The results leave out %s below -minProbability.", progress.Count(result.Omitted, "answer"))
	}
	switch {
	case len(result.Answers) > 0:
		if result.IsMAP && !slices.ContainsFunc(result.Answers, func(a query.Answer) bool { return a.Probability == 1 }) {
			log.Notef("No query atom is true in the most probable state.")
		}
		log.Notef("%s", result.Summary())
	case result.Omitted == 0 && result.LogZ == nil:
		log.Warnf("The results are empty: the evidence leaves no query atom unknown. (-queryEvidence infers the listed ones.)")
	}
	if warning := result.Warning(); warning != "" {
		log.Warnf("%s", warning)
	}
}

func printLogZ(w io.Writer, logZ *query.LogZ) {
	if logZ.StandardError == 0 {
		// A large network's needs more digits to keep six decimals, up to those of a float64.
		digits := min(16, max(12, 7+int(math.Log10(1+math.Abs(logZ.Value)))))
		fmt.Fprintf(w, "log Z is %.*g, exactly.\n", digits, logZ.Value)
	} else {
		fmt.Fprintf(w, "log Z is %.12g, with a standard error of %.2g.\n", logZ.Value, logZ.StandardError)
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
