// Package weights learns the weights of a Markov logic network from databases.
//
// Generative learning maximises the pseudo-likelihood, exactly. Discriminative
// learning maximises the conditional likelihood of the target predicates: exactly
// for each component of the ground network that allows it, and from samples for
// the others. Where neither is within reach, it maximises the probability that message
// passing gives to held-out labels. All subtract a Gaussian prior.
//
// Start with [Learn]. [Validate] scores a model on held-out data, and [Estimate] foresees the
// work.
package weights

import (
	"cmp"
	"slices"
	"time"

	"github.com/athanor/athanor/internal/engine/mcmc"
	"github.com/athanor/athanor/internal/learning"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/progress"
)

// Method is the way discriminative learning picks its steps. All have the same optimum.
type Method uint8

// The methods, of which the first is by far the fastest.
const (
	// Newton uses the whole Hessian.
	Newton Method = iota
	// ConjugateGradient is Polak and Ribière's, scaled by the Hessian's diagonal.
	ConjugateGradient
	// DiagonalNewton divides each weight's gradient by its own curvature.
	DiagonalNewton
	// Perceptron is gradient descent with a rate for each weight.
	Perceptron
)

// Sampler is a way to draw samples. Its values are the methods of package query.
type Sampler = mcmc.Method

// The prior's standard deviation, unless Options gives one. The generative one grows
// on large data, and message passing chooses its own.
const (
	DefaultGenerativeStdDev     = 100
	DefaultDiscriminativeStdDev = learning.DefaultStdDev
)

// Options says what to learn, and how. Prior means are set when the model is loaded.
type Options struct {
	// Generative maximises the pseudo-likelihood instead of the conditional likelihood.
	Generative bool
	// Targets names the predicates to predict. Generative learning takes all if none is named.
	Targets     []string
	Assumptions model.Assumptions

	// PriorStdDevs holds the prior's standard deviation, or is empty for the
	// default. Of several, the one that best predicts held-out data is used.
	PriorStdDevs []float64
	NoPrior      bool

	// SumAtoms makes generative learning add each predicate's terms instead of
	// averaging them.
	SumAtoms bool
	// RelativeChange, if positive, stops generative learning at an iteration that
	// changes the objective by less than that share of it.
	RelativeChange float64

	// SumOutMissing makes discriminative learning sum over unknown atoms, unlisted
	// target atoms and blocks without a true atom.
	SumOutMissing bool
	Method        Method
	// LearningRate, if positive, fixes the step of Perceptron. Momentum adds that
	// share of the previous step. SameRate does not divide a weight's rate by its
	// clause's true groundings.
	LearningRate, Momentum float64
	SameRate               bool

	// NoExact samples even the components that can be solved exactly.
	NoExact bool
	Sampler Sampler
	// Samples is the number that the first iterations draw. Later ones draw as
	// many as convergence needs. Zero is a default.
	Samples int
	// Chains is the number of chains, of which at least two run. Zero is a default.
	Chains int
	Seed   uint64

	// MaxIterations and TimeLimit are unlimited if zero.
	MaxIterations int
	TimeLimit     time.Duration
	// Report asks for Result.Clauses.
	Report bool
	Log    progress.Log

	// passesMessages trains through message passing, even where the likelihood can be had.
	passesMessages bool
}

// The range in which a prior's precision can be computed with.
const (
	minStdDev = 1e-50
	maxStdDev = 1e50
)

func (o *Options) check() error {
	switch {
	case !o.Generative && len(o.Targets) == 0:
		return logic.OptionErrorf("Options.Targets", "discriminative learning, the default, needs Options.Targets to name the predicates to predict; for generative learning give Options.Generative")
	case o.Generative && o.SumOutMissing:
		return logic.OptionErrorf("Options.SumOutMissing", "Options.SumOutMissing needs discriminative learning: give Options.Targets instead of Options.Generative")
	case slices.ContainsFunc(o.PriorStdDevs, func(s float64) bool { return !(s >= minStdDev && s <= maxStdDev) }):
		return logic.OptionErrorf("Options.PriorStdDevs", "Options.PriorStdDevs must be between %g and %g", minStdDev, maxStdDev)
	}
	return nil
}

func (o *Options) chains() int { return max(2, cmp.Or(o.Chains, mcmc.DefaultChains)) }

func (o *Options) tuning() bool { return len(o.PriorStdDevs) > 1 && !o.NoPrior }

// Result holds learned weights, and says how far to trust them.
type Result struct {
	// MLN is the weighted model, ready for queries or for Write.
	MLN *model.MLN
	// Weights has an entry for each weight of its theory.
	Weights []float64
	// Evidence lists the predicates that were not predicted.
	Evidence []*logic.Predicate
	// PriorStdDev is the one that was used, or infinity without a prior.
	PriorStdDev float64
	// Trials holds the held-out score of each of several PriorStdDevs.
	Trials []Trial
	// ClauseStatuses says, for each weight, whether the data moved it.
	ClauseStatuses []ClauseStatus
	// Clauses describes each weight, if Options.Report asked for that.
	Clauses []Clause

	Iterations int
	Status     Status
	// Reason says in words why learning stopped, and how far it was from its goal.
	Reason string
	// FromSample says that a sample stood for the false atoms of some predicate.
	FromSample bool
	// Precision is nil unless some component was sampled.
	Precision *Precision
}

// Trial is the score of one prior: the log-likelihood of each part of the data under
// the weights learned from the others, summed.
type Trial struct{ PriorStdDev, Score float64 }

// Precision measures the distance to the optimum where expected counts are sampled.
type Precision struct {
	// Step is the remaining Newton step, in posterior standard deviations, that
	// 99% of the weights are within.
	Step float64
	// EffectiveSamples is the number of independent samples that those drawn are
	// worth, for all but the slowest twentieth of the weights.
	EffectiveSamples float64
}

// What a sampled run must reach.
const (
	convergedStep    = 0.1
	convergedSamples = 400
)

// Converged reports whether the step is under 0.1 standard deviations, judged from
// at least 400 effective samples.
func (p Precision) Converged() bool {
	return p.Step < convergedStep && p.EffectiveSamples >= convergedSamples
}
