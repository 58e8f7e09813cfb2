// Package mlnflags declares the flags that the Markov logic commands share.
package mlnflags

import (
	"errors"
	"fmt"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/internal/engine/mcmc"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/parser"
)

// DefaultSeed is Alchemy's.
const DefaultSeed = 2350877

// Spellings gives the flag for each option that the libraries' messages name.
var Spellings = map[string]string{
	"Assumptions.Closed":        "-cw",
	"Assumptions.Open":          "-ow",
	"Assumptions.QueryEvidence": "-queryEvidence",
	"Options.Dialect":           "-dialect",
	"Model.Queries":             "-q or -f",
	"Options.BreakHardClauses":  "-breakHardClauses",
	"Options.Deadline":          "-maxSeconds",
	"Options.LogZ":              "-logZ",
	"Options.MaxSteps":          "-maxSteps",
	"Options.MinProbability":    "-minProbability",
	"Options.NoExact":           "-noExact",
	"Options.Precision":         "-precision",
	"Options.Samples":           "-samples",
	"Options.Generative":        "-g",
	"Options.MultipleDatabases": "-multipleDatabases",
	"Options.PriorStdDevs":      "-priorStdDev",
	"Options.Queries":           "-q",
	"Options.RelativeChange":    "-gConvThresh",
	"Options.SkipUndeclared":    "-skipUndeclared",
	"Options.SumOutMissing":     "-d -withEM",
	"Options.Targets":           "-ne",
	"Options.Why":               "-why",
}

// Training holds the flags that say what to learn from.
type Training struct {
	Load          model.Options
	Output        string
	list          string
	noUnitClauses bool

	// OnlyCheck says that nothing is learned, so no output need be named.
	OnlyCheck bool
}

// Files declares the flags that name the inputs and the output.
func (t *Training) Files() []*cli.Flag {
	return []*cli.Flag{
		cli.List(&t.Load.Models, "i", "read the model from `FILES`, separated by commas").Required(),
		cli.Output(&t.Output, "o", "write the learned model to `FILE`").Updates(&t.Load.Models).RequiredUnless(&t.OnlyCheck),
		cli.List(&t.Load.Databases, "t", "read the training data from `FILES`, separated by commas"),
		cli.String(&t.list, "l", "read the names of the training files from `FILE`, one on each line"),
		cli.Switch(&t.Load.MultipleDatabases, "multipleDatabases", "make each training file a world of its own"),
		SkipUndeclared(&t.Load),
		Dialect(&t.Load),
	}
}

// NoUnitClauses declares -noAddUnitClauses.
func (t *Training) NoUnitClauses() *cli.Flag {
	return cli.Switch(&t.noUnitClauses, "noAddUnitClauses", "add no unit clause for predicates that lack one")
}

// Options returns what to load, once the flags are parsed.
func (t *Training) Options(env *cli.Env) (options model.Options, err error) {
	options = t.Load
	options.AddUnitClauses, options.Log = !t.noUnitClauses, env.Log
	if len(options.Databases) == 0 && t.list != "" {
		options.Databases, err = model.ReadList(t.list)
	}
	return options, err
}

// RequireFacts refuses a model that has nothing to learn from.
func RequireFacts(m *model.Model, options model.Options) error {
	switch {
	case slices.ContainsFunc(m.Databases, func(db *facts.Database) bool { return db.Len() > 0 }):
		return nil
	case len(options.Databases) > 0:
		return fmt.Errorf("there are no facts to learn from in %s", m.Databases[0].Name)
	}
	return errors.New("there are no training data, and so no facts to learn from: give -t or -l")
}

// SkipUndeclared declares -skipUndeclared.
func SkipUndeclared(options *model.Options) *cli.Flag {
	return cli.Switch(&options.SkipUndeclared, "skipUndeclared", "pass over facts of predicates that the model does not declare")
}

// Dialect declares -dialect.
func Dialect(options *model.Options) *cli.Flag {
	return cli.Choice(&options.Dialect, "dialect", "read the files as this `TOOL` does", parser.Dialects()...)
}

// Sampling holds the flags that choose a sampler.
type Sampling struct {
	Seed    int64
	Chains  int
	NoExact bool

	mcsat, tempering, gibbs bool
}

// Flags declares them.
func (s *Sampling) Flags() []*cli.Flag {
	s.Seed, s.Chains = DefaultSeed, mcmc.DefaultChains
	const maxChains = 1000
	return []*cli.Flag{
		cli.Switch(&s.mcsat, "ms", "sample by MC-SAT (default: Gibbs, and stronger moves where it needs them)"),
		cli.Switch(&s.tempering, "simtp", "sample by tempering"),
		cli.Switch(&s.gibbs, "p", "sample by plain Gibbs"),
		cli.Switch(&s.NoExact, "noExact", "solve no component exactly"),
		cli.Int(&s.Chains, "numChains", "run `N` chains, and at least 2").Between(1, maxChains),
		cli.Int(&s.Seed, "seed", "seed the random numbers with `N`"),
	}
}

// Method returns the sampler asked for. As in Alchemy, the first of -ms, -simtp
// and -p wins.
func (s *Sampling) Method() mcmc.Method {
	methods := []mcmc.Method{mcmc.MCSAT, mcmc.Tempering, mcmc.Gibbs, mcmc.Automatic}
	return methods[slices.Index([]bool{s.mcsat, s.tempering, s.gibbs, true}, true)]
}

// AlchemyInternals declares the flags that tune the insides of Alchemy's inference.
func AlchemyInternals() []*cli.Flag {
	return cli.IgnoredFlags(
		"targetWt memLimit heuristic tabuLength numSolutions saRatio saTemperature subInterval numRuns numSwap "+
			"delta epsilonError fracConverged walksatType samplesPerTest mwsLimit",
		"lazy lazyNoApprox lazyLowState lateSa testConvergence")
}
