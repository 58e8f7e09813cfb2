// Package structure learns the clauses of a Markov logic network, and their weights.
//
// It is the search of Kok and Domingos ("Learning the Structure of Markov Logic
// Networks", 2005) for the best penalised weighted pseudo-likelihood, with these
// differences. Flip counts are exact, and each clause is counted once. Paths in the
// data supply candidates that no gainful shorter clause leads to. Candidates are
// ranked from the score's gradient, and only the best few are refitted. Unless it
// is given, the penalty follows what chance could gain on the data at hand.
//
// That score only proposes and ranks. A change is accepted if weights that are fitted
// without some data predict those no worse with it. Without named targets, each predicate
// is predicted in turn from all the others.
package structure

import (
	"cmp"
	"time"

	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/progress"
)

// The values that Options has for a zero field. They are Alchemy's.
const (
	DefaultBeamSize    = 5
	DefaultMaxVars     = 6
	DefaultMaxLiterals = 6
	DefaultPatience    = 2
	DefaultFinalists   = 10
	DefaultMinWeight   = 0.01
)

// MaxClauseSize bounds Options.MaxVars and MaxLiterals. It keeps a clause's queries
// within the variables that a join may have, and is far beyond what a search reaches.
const MaxClauseSize = 30

// Options says what to search for. The zero value predicts every predicate.
type Options struct {
	// Targets names the predicates to predict, or is empty for all.
	// With named targets, the weights are the ones that predict them best from the other
	// predicates, and rules may have a weight for each constant. Their unknown atoms are left out.
	Targets []string
	// QueryEvidence leaves out the unlisted atoms of named targets too.
	QueryEvidence bool
	// SumAtoms adds each predicate's terms instead of averaging them.
	SumAtoms bool
	// PriorStdDev is the prior's standard deviation. Zero is that of generative
	// weight learning or, with named targets, the one that predicts best.
	PriorStdDev float64
	NoPrior     bool

	// Penalty is what each changed literal costs. If it is nil, a change costs a
	// little more than the best of as many useless ones would gain by chance.
	Penalty *float64
	// MinWeight is the least absolute weight of a clause that is worth having. A
	// negative value keeps all.
	MinWeight float64

	MaxVars, MaxLiterals int
	// BeamSize is how many clauses of each length are extended.
	BeamSize int
	// Patience is how many lengths without a better clause end a beam search.
	Patience int
	// Finalists is how many of the best ranked changes are refitted.
	Finalists int
	// FromEmpty makes the model's revisable clauses candidates instead of members.
	FromEmpty bool
	// AllFlips tries every choice of signs for a member, not only single changes.
	AllFlips bool

	// Seed chooses the paths that are sampled.
	Seed uint64
	// TimeLimit ends the search early, unless it is zero.
	TimeLimit time.Duration
	Log       progress.Log
}

func (o *Options) complete() error {
	o.BeamSize, o.Patience = cmp.Or(o.BeamSize, DefaultBeamSize), cmp.Or(o.Patience, DefaultPatience)
	o.MaxVars, o.MaxLiterals = cmp.Or(o.MaxVars, DefaultMaxVars), cmp.Or(o.MaxLiterals, DefaultMaxLiterals)
	o.Finalists, o.MinWeight = cmp.Or(o.Finalists, DefaultFinalists), cmp.Or(o.MinWeight, DefaultMinWeight)
	switch {
	case min(o.BeamSize, o.Patience, o.MaxVars, o.MaxLiterals, o.Finalists) < 0:
		return logic.OptionErrorf("Options.BeamSize", "the sizes of the search cannot be negative")
	case max(o.MaxVars, o.MaxLiterals) > MaxClauseSize:
		return logic.OptionErrorf("Options.MaxVars", "the limits on variables and literals are beyond MaxClauseSize")
	case o.QueryEvidence && !o.isPredictive():
		return logic.OptionErrorf("Assumptions.QueryEvidence", "Assumptions.QueryEvidence needs Options.Targets to name the predicates to predict")
	case o.Penalty != nil && !(*o.Penalty >= 0):
		return logic.OptionErrorf("Options.Penalty", "the penalty cannot be negative")
	}
	return nil
}

func (o *Options) isPredictive() bool { return len(o.Targets) > 0 }

// Result is a learned model.
type Result struct {
	// MLN has the learned formulas with their weights, ready for queries or for Write.
	MLN *model.MLN
	// Model has the learned theory, and shares all else with the given model.
	Model *model.Model
	// Weights has an entry for each weight of that theory.
	Weights []float64
	// Evidence lists the predicates that were not predicted.
	Evidence []*logic.Predicate
	// Changes lists what the search did, in order.
	Changes []Change
	// Score is the weighted pseudo-log-likelihood, less the prior's penalty.
	Score float64
	// HeldOut says how well each target is predicted.
	HeldOut []HeldOut
	// Candidates is the number of clauses that were counted, and Skipped the number
	// that would have taken too long to count, or to ground for a query.
	Candidates, Skipped int
	Status              Status
}

// HeldOut scores predictions of a target by weights that were fitted without them. The clauses
// were chosen on all the data, so new data will score a little lower.
type HeldOut struct {
	Predicate       *logic.Predicate
	Model, BaseRate Measures
	// SeesNeighbours marks a target that was too large to hide. Each atom was predicted from
	// the truth of the others, which flatters the model.
	SeesNeighbours bool
}

// Measures are those of package score. AUCPR is NaN if it is undefined, or the atoms were sampled.
type Measures struct{ AUCPR, CLL float64 }

// Status says why a search ended. None means that the model is the best there is.
type Status string

// After any but Finished, the model is the best so far.
const (
	// Finished says that no change which the search can propose gains any more, or
	// that it has grown and pruned the model as often as it may.
	Finished    Status = "no change gains"
	TimeLimit   Status = "stopped at the time limit"
	Interrupted Status = "interrupted"
)

// Change is one accepted step. It adds a clause, removes some, or does both.
type Change struct {
	Added   *logic.Clause
	Removed []*logic.Clause
	// Copies, unless it is 0, is the number of weights of a family. Added then has +x
	// and +y in the places of its constants.
	Copies int
	// Gain is the change in the score less Penalty, which is negative for a change
	// that makes the model shorter.
	Gain, Penalty float64
}
