package chains

import (
	"time"

	"github.com/athanor/athanor/progress"
)

// Defaults for the zero values of Options.
const (
	DefaultChains    = 4
	DefaultPrecision = 0.005
	DefaultBurnIn    = 100
)

// Options tunes inference. The zero value is ready to use.
type Options struct {
	Method Method
	// NoExact uses Method even where an exact answer can be had.
	NoExact bool
	Seed    uint64
	// Chains is the number of independent chains, of which at least two run.
	Chains int
	// Precision is the standard error at which sampling stops.
	Precision float64
	// BurnIn is the number of sweeps that each chain discards. A negative one is 0.
	BurnIn int
	// MinSteps and MaxSteps bound each chain's sweeps after that, though MaxSteps
	// counts the steps of MC-SAT and the rounds of belief propagation. A MaxSteps of
	// 0 leaves only a limit on the total work.
	MinSteps, MaxSteps int
	// Deadline, unless it is zero, ends sampling and local search with what they have.
	Deadline time.Time
	// Flips bounds each of the Tries of MaxWalkSAT, and is divided among the
	// components. Zero is a default.
	Flips, Tries int
	Log          progress.Log
}

// PastDeadline reports whether there is a deadline, and it has passed.
func (o *Options) PastDeadline() bool { return !o.Deadline.IsZero() && time.Now().After(o.Deadline) }
