package weights

import "github.com/athanor/athanor/internal/minimize"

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
	case f.stop == minimize.Converged && f.precision == nil:
		return Optimal
	case f.stop == minimize.Converged && f.precision.RestartSweeps == 0:
		return WithinNoise
	case f.stop == minimize.Converged:
		return Approximate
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
