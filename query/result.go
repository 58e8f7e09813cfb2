package query

import (
	"fmt"
	"slices"

	"github.com/athanor/athanor/internal/engine/mcmc"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/progress"
)

// Answer is the probability of a ground atom or a formula. In a MAP state it is 0 or 1.
type Answer struct {
	// Pred is nil for a formula, which Formula spells.
	Pred    *logic.Predicate
	Args    []string
	Formula string
	Estimate
}

// Text spells the atom or formula as result files do.
func (a Answer) Text() string {
	if a.Pred == nil {
		return a.Formula
	}
	return parser.FormatAtom(a.Pred.Name, a.Args)
}

// Status says why the work on the answers ended.
type Status uint8

// The statuses. After any but Finished, the answers are the best so far.
const (
	// Finished says that the answers are exact or as precise as asked, or that a MAP
	// state is optimal.
	Finished Status = iota
	// StepLimit is Options.MaxSteps.
	StepLimit
	// WorkLimit is the built-in limit.
	WorkLimit
	// Stuck says that the chains stay apart however long they run.
	Stuck
	// TimeLimit is Options.Deadline.
	TimeLimit
	// Interrupted says that the context ended. Answers that were not reached are left out.
	Interrupted
)

func (s Status) String() string {
	return [...]string{"finished", "step limit", "work limit", "stuck", "time limit", "interrupted"}[s]
}

var statusOf = map[mcmc.Stop]Status{
	mcmc.Precise: Finished, mcmc.StepLimit: StepLimit, mcmc.WorkLimit: WorkLimit, mcmc.Stuck: Stuck, mcmc.Cancelled: TimeLimit,
}

// Result holds the answers in query order, without atoms that the evidence lists.
type Result struct {
	Answers []Answer
	// Omitted counts the answers that are left out for being below Options.MinProbability.
	Omitted int
	Status  Status

	// IsMAP says that the answers are a state.
	IsMAP bool
	// Hidden lists its true atoms that were not asked for but bear on those that were.
	Hidden []Answer
	// Cost is that of the state: the weights of its false ground clauses plus the
	// absolute weights of its true negative ones, over those the evidence leaves open.
	// No state costs less than LowerBound, which equals Cost if the state is optimal.
	Cost, LowerBound float64

	// Method is the strongest that any component needed for its marginals, and
	// Steps the most sweeps that a chain made, or else the most particles.
	Method Method
	Steps  int
	// Unsettled counts the queried atoms on which the chains still disagreed at the end,
	// or the atoms of components whose messages still moved.
	Unsettled int

	// LogZ is nil unless it was asked for.
	LogZ *LogZ
	// Samples lists, for each world that was drawn, the questions that are true in it.
	Samples     [][]*Answer
	Explanation *Explanation

	// unanswered counts the questions that were not reached.
	unanswered int
}

// LogZ is the logarithm of the total weight of the worlds that agree with the evidence.
type LogZ struct {
	Value float64 `json:"value"`
	// StandardError is 0 if it is exact.
	StandardError float64 `json:"standard_error"`
}

// TrueAtoms returns the answers of a MAP state that are true, then the hidden ones.
func (r *Result) TrueAtoms() []Answer {
	return append(slices.DeleteFunc(slices.Clone(r.Answers), func(a Answer) bool { return a.Probability == 0 }), r.Hidden...)
}

// Summary says in a line how the answers were found, and how good they are.
func (r *Result) Summary() string {
	exact, largest := 0, 0.0
	for _, a := range r.Answers {
		largest = max(largest, a.StandardError)
		if a.Exact {
			exact++
		}
	}
	counts := fmt.Sprintf("%d of %d answers are exact", exact, len(r.Answers))
	switch {
	case r.IsMAP && r.Status == Finished:
		return fmt.Sprintf("The state's cost is %.10g. The lower bound is the same, so it is optimal. %s.", r.Cost, counts)
	case r.IsMAP:
		return fmt.Sprintf("The state's cost is %.10g. The lower bound is %.10g. %s.", r.Cost, r.LowerBound, counts)
	case exact == len(r.Answers):
		return counts + "; the largest standard error is 0."
	case r.Method == BeliefPropagation:
		return counts + "; the rest come from belief propagation, an approximation that can be far off and has no standard error."
	case r.Method == Particles:
		return fmt.Sprintf("%s; the rest come from %d particles of %s, and the largest standard error is %.2g.", counts, r.Steps, r.Method, largest)
	}
	return fmt.Sprintf("%s; the rest come from %d sweeps of %s, and the largest standard error is %.2g.", counts, r.Steps, r.Method, largest)
}

// Warning says why the answers may be worse than asked, or is empty.
func (r *Result) Warning() string {
	when := [...]string{
		StepLimit:   "the step limit was reached (Options.MaxSteps)",
		WorkLimit:   "the built-in work limit was reached",
		Stuck:       "longer runs had stopped helping",
		TimeLimit:   "the time limit was reached (Options.Deadline)",
		Interrupted: "the run was interrupted",
	}[r.Status]
	switch {
	case r.Status == Finished:
		return ""
	case r.IsMAP && r.Status == WorkLimit:
		return fmt.Sprintf("The state was not proved optimal when %s: another may cost up to %.6g less. Options.Deadline allows more time.", when, r.Cost-r.LowerBound)
	case r.IsMAP:
		return fmt.Sprintf("The state was not proved optimal when %s: another may cost up to %.6g less.", when, r.Cost-r.LowerBound)
	case r.Method == BeliefPropagation:
		return fmt.Sprintf("Belief propagation had not converged for %d atoms when %s.", r.Unsettled, when)
	case r.Unsettled > 0:
		return fmt.Sprintf("The chains still disagreed on %s when %s. Those with a large standard error may be far off.", progress.Count(r.Unsettled, "atom"), when)
	}
	return fmt.Sprintf("The answers were less precise than Options.Precision asks when %s.", when)
}
