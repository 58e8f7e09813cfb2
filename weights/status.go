package weights

import (
	"fmt"

	"github.com/athanor/athanor/internal/minimize"
)

// Status says what kind of weights a run of learning ended with.
type Status string

// The first three say that learning reached its goal, and the rest why it did not.
const (
	// Optimal weights maximise the objective that was asked for, to six digits.
	Optimal Status = "optimal"
	// WithinNoise weights are as near to that optimum as samples can tell. See Precision.
	WithinNoise Status = "optimal within sampling noise"
	// Approximate weights maximise a stand-in, since the likelihood was out of reach.
	Approximate Status = "approximate"

	SmallChange    Status = "stopped at a small change"
	IterationLimit Status = "stopped at the limit on iterations"
	TimeLimit      Status = "stopped at the time limit"
	Stalled        Status = "stalled"
	Interrupted    Status = "interrupted"
)

// Finished reports whether learning reached its goal, even an approximate one.
func (s Status) Finished() bool { return s == Optimal || s == WithinNoise || s == Approximate }

func (f fit) status(interrupted bool) Status {
	switch {
	case f.stop == minimize.Converged && (f.objective == nil || f.isFromSample):
		return Approximate
	case f.stop == minimize.Converged && f.precision != nil:
		return WithinNoise
	case f.stop == minimize.Converged:
		return Optimal
	case f.stop == minimize.SmallChange:
		return SmallChange
	case f.stop == minimize.IterationLimit:
		return IterationLimit
	case f.stop == minimize.Stalled:
		return Stalled
	case interrupted:
		return Interrupted
	}
	return TimeLimit
}

func (f fit) reason(status Status) string {
	distance := fmt.Sprintf("the remaining step is %.1g", f.remaining)
	switch {
	case f.precision != nil:
		distance = fmt.Sprintf("the remaining step is %.2g posterior standard deviations, from %.0f effective samples", f.precision.Step, f.precision.EffectiveSamples)
	case f.isFromSample:
		distance += fmt.Sprintf(" on a sample of the false atoms, and the last new sample moved a weight by %.2g", f.lastMove)
	case f.objective == nil:
		distance = "the weights are fitted to held-out predictions, and are not the likelihood's optimum"
	}
	switch status {
	case SmallChange:
		return "the objective changed by less than Options.RelativeChange; " + distance
	case IterationLimit:
		return "the limit on iterations was reached; " + distance
	case Stalled:
		return "no further progress could be made; " + distance
	case Interrupted:
		return "it was interrupted"
	case TimeLimit:
		return "the time limit was reached"
	}
	return distance
}
