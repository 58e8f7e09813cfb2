package chains

import "github.com/athanor/athanor/internal/engine/mcmc"

// Method is a way to find marginals that cannot be had exactly.
type Method = mcmc.Method

// The methods.
const (
	Automatic         = mcmc.Automatic
	Gibbs             = mcmc.Gibbs
	Clusters          = mcmc.Clusters
	MCSAT             = mcmc.MCSAT
	Tempering         = mcmc.Tempering
	BeliefPropagation = mcmc.BeliefPropagation
)

// strongCost is the cost from which a clause can hold single flips back for long.
const strongCost = 4

// maxSlicedDensity is the most literals for each atom at which a step of MC-SAT
// still leaves pieces that can move.
const maxSlicedDensity = 32

// Suited returns the method to start with.
func (s *Sampler) Suited(asked Method) Method {
	switch {
	case asked != Automatic && asked != BeliefPropagation:
		return asked
	case s.hasHard || s.strongest() >= strongCost && s.Net.Literals() <= maxSlicedDensity*s.Net.Atoms():
		return MCSAT
	case s.hasJumps():
		return Clusters
	}
	return Gibbs
}

// Cheapest returns the cheapest method that can move at all.
func (s *Sampler) Cheapest() Method {
	if s.hasHard {
		return MCSAT
	}
	return Gibbs
}

// maxTempered is the most variables across which tempering carries a state.
const maxTempered = 500

// IsLarge reports whether the network is too large for a stronger method to help
// where the suited one fails.
func (s *Sampler) IsLarge() bool { return s.Net.Variables() > maxTempered }

// Stronger returns the method to try when chains disagree, or the same if there is none.
func (s *Sampler) Stronger(method Method) Method {
	if s.IsLarge() {
		return method
	}
	return min(max(method+1, MCSAT), Tempering)
}
