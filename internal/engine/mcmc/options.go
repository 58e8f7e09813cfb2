package mcmc

import (
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/progress"
)

// Method is a way to find marginals that cannot be had exactly.
type Method uint8

// The sampling methods come in order of strength, and of cost.
const (
	// Automatic uses the moves that suit the network. It tempers where that is cheap,
	// or where the chains disagree.
	Automatic Method = iota
	// Gibbs draws one variable at a time.
	Gibbs
	// Clusters adds moves of many variables: of coupled clusters, of a constant between
	// the groups of a transitive relation, and between modes.
	Clusters
	// MCSAT adds steps of MC-SAT and exact draws of regions to those.
	MCSAT
	// Tempering adds exchanges with a ladder of hotter chains to what Automatic uses.
	Tempering
	// Particles is sequential Monte Carlo, to which Automatic turns if chains are slow.
	// Asking for it does the same without tempering, whatever else is set.
	Particles
	// BeliefPropagation passes messages instead of sampling. It has no error estimate.
	BeliefPropagation
)

func (m Method) String() string {
	return [...]string{"automatic", "Gibbs sampling", "Gibbs sampling with joint moves", "MC-SAT", "tempering", "sequential Monte Carlo", "belief propagation"}[m]
}

// Defaults for the zero values of Options.
const (
	DefaultChains    = 4
	DefaultPrecision = 0.005
	DefaultBurnIn    = 100
)

// Options tunes sampling. The zero value is ready to use.
type Options struct {
	Method Method
	Seed   uint64
	// Chains is the number of independent chains, of which at least two run.
	Chains int
	// Precision is the standard error at which sampling stops.
	Precision float64
	// BurnIn is the number of sweeps that each chain discards. A negative one is 0.
	BurnIn int
	// MinSteps and MaxSteps bound each chain's sweeps after that, though under MCSAT
	// MaxSteps counts that method's steps. A MaxSteps of 0 leaves only a limit on the work.
	MinSteps, MaxSteps int
	// Origin, if not nil, is a legal state such as the training data. Its mode is among
	// those that are weighed, and Drift is measured from it.
	Origin []network.Truth
	// Stream tells apart the networks that are sampled with one seed.
	Stream int
	// Share is this network's part of all the work that is allowed. Zero is all of it.
	Share float64
	Log   progress.Log
}

// Stop says why sampling ended.
type Stop uint8

// The reasons, from the best.
const (
	// Precise says that the chains agree, and the standard errors are as asked.
	Precise Stop = iota
	// StepLimit is Options.MaxSteps.
	StepLimit
	// WorkLimit is the built-in limit, which holds if there is no StepLimit.
	WorkLimit
	// Stuck says that the chains stay apart however long they run.
	Stuck
	// Cancelled says that the context ended.
	Cancelled
)
