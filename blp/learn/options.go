package learn

import (
	"errors"
	"fmt"

	"github.com/athanor/athanor/progress"
)

// Search is a way of looking for one clause.
type Search string

// All searches share one encoding, one fitness and one number of evaluations.
const (
	// Swarm is a particle swarm whose slots copy the bests' templates.
	Swarm Search = "pso"
	// Genetic has tournaments of two, uniform crossover and one elite.
	Genetic Search = "ga"
	Random  Search = "random"
	// Rounded is the classical swarm, whose real positions are rounded down.
	Rounded Search = "rounded"
)

// Fitness ranks a body that has l literals and covers n negatives and p of the P
// positives that remain.
type Fitness string

// The fitness functions.
const (
	Cover     Fitness = "cover"     // p
	Precision Fitness = "precision" // p/(p+n)
	Balanced  Fitness = "balanced"  // 2p/(p+n+P) - 0.001 l
)

// Causes says what counts as one cause under noisy-or.
type Causes string

// A clause is one cause however many proofs it has, or one for each.
const (
	PerClause    Causes = "clause"
	PerGrounding Causes = "grounding"
)

// Estimator is a way of giving the clauses their probabilities.
type Estimator string

// Joint maximises the likelihood under noisy-or. Counted gives each clause its
// own precision, which overestimates where clauses overlap.
const (
	Joint   Estimator = "joint"
	Counted Estimator = "count"
)

// MaxSlots bounds a body, so that its key has a fixed size.
const MaxSlots = 8

// Options adjusts learning. Start from DefaultOptions.
type Options struct {
	// Target names the predicate to learn.
	Target string
	// QueryEvidence leaves out the target's unlisted atoms, instead of taking them to be false.
	QueryEvidence bool
	// Attributes names the types whose constants appear in clauses. If it is nil,
	// they are found from the data.
	Attributes []string
	// Variables is the number of variables of each type beyond the head's.
	Variables int
	// Slots is the most literals of a body.
	Slots   int
	Search  Search
	Fitness Fitness
	// One search evaluates Particles bodies in each of its Iterations.
	Particles, Iterations int
	// Coverings is the number of independent coverings whose clauses are pooled.
	// Each finds at most MaxClauses.
	Coverings, MaxClauses int
	// Uncovered is the share of the positives that a covering may leave.
	Uncovered float64
	Causes    Causes
	Estimator Estimator
	// Alpha is added to each clause's counts of successes and of failures.
	Alpha float64
	Seed  uint64
	Log   progress.Log
}

// DefaultOptions returns the settings that the blp command starts from.
func DefaultOptions(target string) Options {
	return Options{
		Target: target, Variables: 1, Slots: 6, Search: Swarm, Fitness: Balanced, Particles: 50, Iterations: 100,
		Coverings: 16, MaxClauses: 20, Uncovered: 0.05, Causes: PerClause, Estimator: Joint, Alpha: 0.1, Seed: 1,
	}
}

func (o *Options) check() error {
	switch {
	case searches[o.Search] == nil:
		return fmt.Errorf("unknown search %q; choose %s, %s, %s or %s", o.Search, Swarm, Genetic, Random, Rounded)
	case o.Fitness != Cover && o.Fitness != Precision && o.Fitness != Balanced:
		return fmt.Errorf("unknown fitness %q; choose %s, %s or %s", o.Fitness, Cover, Precision, Balanced)
	case !(o.Uncovered >= 0 && o.Uncovered < 1):
		return errors.New("the share of positives that stay uncovered must be at least 0, and below 1")
	case o.Slots < 1 || o.Slots > MaxSlots:
		return fmt.Errorf("a body has from 1 to %d slots", MaxSlots)
	case min(o.Particles, o.Iterations, o.Coverings, o.MaxClauses) < 1 || o.Variables < 0 || !(o.Alpha >= 0):
		return errors.New("the numbers of particles, iterations, coverings and clauses must be positive, and no setting negative")
	}
	return nil
}
