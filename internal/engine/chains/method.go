package chains

// Method is a way to find marginals that cannot be had exactly.
type Method uint8

// The sampling methods come in order of strength, and of cost.
const (
	// Automatic starts with the cheapest sampler that suits the weights, and
	// moves to a stronger one when chains disagree.
	Automatic Method = iota
	// Gibbs draws one variable at a time.
	Gibbs
	// Clusters adds changes of whole clusters of bonded variables, and moves
	// constants between the groups of a transitive relation.
	Clusters
	// MCSAT adds steps of MC-SAT and exact draws of small regions to those.
	MCSAT
	// Tempering runs Gibbs at a ladder of temperatures, and swaps states between them.
	Tempering
	// BeliefPropagation passes messages instead of sampling. It has no error estimate.
	BeliefPropagation
)

func (m Method) String() string {
	return [...]string{"automatic", "Gibbs sampling", "Gibbs sampling with cluster flips", "MC-SAT", "tempering", "belief propagation"}[m]
}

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
