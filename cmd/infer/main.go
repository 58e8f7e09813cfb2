// Infer answers queries on a Markov logic network, given evidence.
package main

import (
	"context"
	"io"
	"math"
	"slices"
	"time"

	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/internal/engine/chains"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/internal/mlnflags"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/query"
)

type settings struct {
	load     model.Options
	sampling mlnflags.Sampling
	options  query.Options

	queries, output, format        string
	trueAtoms, allAtoms            bool
	propagate, network, unsmoothed bool
	leastBurnIn                    int
	seconds                        float64
}

func main() {
	s := settings{format: "text"}
	o := &s.options
	o.Precision, o.BurnIn = chains.DefaultPrecision, chains.DefaultBurnIn
	cli.Main(cli.Command{
		Name:    "infer",
		Summary: "find probabilities, or the most probable state, given evidence",
		Examples: []string{
			"infer -i out.mln -e univ-test.db -r out.result -q advisedBy",
			"infer -m -i out.mln -e univ-test.db -r out.result -q 'advisedBy(Ada,x)'",
		},
		Groups: []cli.Group{
			{Title: "Files", Flags: []*cli.Flag{
				cli.List(&s.load.Models, "i", "read the weighted model from `FILES`, separated by commas").Required(),
				cli.List(&s.load.Databases, "e", "read the evidence from `FILES`, separated by commas"),
				cli.Output(&s.output, "r", "write the results to `FILE`").Required(),
				cli.Choice(&s.format, "format", "write them as Alchemy does, or with a column for each argument", "text", "tsv"),
				cli.Switch(&s.unsmoothed, "noSmoothing", "let probabilities reach 0 and 1"),
				cli.Switch(&s.network, "outputNetwork", "write the ground clauses instead of results"),
				mlnflags.SkipUndeclared(&s.load),
				mlnflags.Dialect(&s.load),
			}},
			{Title: "Queries", Flags: []*cli.Flag{
				cli.String(&s.queries, "q", "answer `QUERIES`: predicates, atoms and ground conjunctions, separated by commas"),
				cli.List(&s.load.QueryFiles, "f", "read queries from `FILES`, one on each line"),
				cli.Switch(&o.Assumptions.QueryEvidence, "queryEvidence", "infer the listed atoms of query predicates; the others are false"),
				mlnflags.Predicates(&o.Assumptions.Open, "ow", "leave the unlisted atoms of these `PREDICATES` unknown").Alias("o"),
				mlnflags.Predicates(&o.Assumptions.Closed, "cw", "make the unlisted atoms of these `PREDICATES` false").Alias("c"),
				cli.String(&o.Why, "why", "print what pushes `ATOM` up or down"),
				cli.Switch(&o.BreakHardClauses, "breakHardClauses", "if hard formulas cannot all hold, break as few groundings as possible"),
			}},
			{Title: "The most probable state", Flags: []*cli.Flag{
				cli.Switch(&s.trueAtoms, "m", "write its true atoms"),
				cli.Switch(&s.allAtoms, "a", "write every query atom with 1 or 0"),
				cli.Int(&o.Flips, "mwsMaxSteps", "let MaxWalkSAT make `N` flips where the state cannot be found exactly").AtLeast(1),
				cli.Int(&o.Tries, "tries", "start it `N` times").Between(1, math.MaxInt16),
			}},
			{Title: "Probabilities, where they cannot be exact", Flags: slices.Concat(s.sampling.Flags(), []*cli.Flag{
				cli.Switch(&s.propagate, "bp", "use belief propagation").Alias("efbp"),
				cli.Float(&o.Precision, "precision", "sample until every standard error is below `E`").Positive(),
				cli.Int(&o.MaxSteps, "maxSteps", "stop each chain after `N` sweeps, or N steps of MC-SAT").Alias("mcmcMaxSteps"),
				cli.Int(&o.MinSteps, "minSteps", "run each chain for at least `N` sweeps"),
				cli.Float(&s.seconds, "maxSeconds", "stop sampling or searching after `N` seconds").Alias("MaxSeconds"),
				cli.Int(&o.BurnIn, "burnMaxSteps", "discard each chain's first `N` sweeps"),
				cli.Int(&s.leastBurnIn, "burnMinSteps", "discard at least `N`").Hidden(),
				cli.Refused("decision", "utilities and decisions are not supported"),
				cli.Refused("hybrid", "continuous variables are not supported"),
			}, mlnflags.AlchemyInternals(), cli.IgnoredFlags(
				"convThresh convIterations hcCreateType hcCreateNoise lncIter noHC SAInterval SATempDownRatio propstdev contSamples",
				"lifted useHC useCT explicitRep counts SA PrintSamplePerIteration"))},
		},
		Spellings: mlnflags.Spellings,
		Run:       s.run,
	})
}

func (s *settings) queryOptions(env *cli.Env) query.Options {
	o := s.options
	o.MAP, o.Log = (s.trueAtoms || s.allAtoms) && !s.propagate, env.Log
	o.Method, o.NoExact, o.Chains, o.Seed = s.sampling.Method(), s.sampling.NoExact, s.sampling.Chains, uint64(s.sampling.Seed)
	if s.propagate {
		o.Method = chains.BeliefPropagation
	}
	if o.BurnIn = max(o.BurnIn, s.leastBurnIn); o.BurnIn == 0 {
		o.BurnIn = -1
	}
	o.MaxSteps = max(0, o.MaxSteps)
	if s.seconds > 0 {
		o.Deadline = time.Now().Add(cli.Seconds(s.seconds))
	}
	return o
}

func (s *settings) run(ctx context.Context, env *cli.Env) error {
	options := s.queryOptions(env)
	s.load.Unknowns, s.load.SoftEvidence, s.load.Log = true, true, env.Log
	if s.queries != "" {
		s.load.Queries = []string{s.queries}
	}
	m, err := model.Load(ctx, s.load)
	if err != nil {
		return err
	}
	if err := m.CheckTemplates(); err != nil {
		return err
	}
	if s.network {
		return files.Write(ctx, s.output, func(w io.Writer) error { return query.WriteNetwork(ctx, w, m, options) })
	}
	result, err := query.Run(ctx, m, options)
	if err != nil {
		return err
	}
	answers, onlyTrue := result.Answers, options.MAP && s.trueAtoms
	if onlyTrue {
		answers = result.TrueAtoms()
	} else if !options.MAP && !s.unsmoothed {
		answers = query.Smoothed(answers)
	}
	err = files.Write(ctx, s.output, func(w io.Writer) error {
		if s.format == "tsv" {
			return query.WriteTSV(w, answers)
		}
		return query.WriteResults(w, answers, onlyTrue)
	})
	if err != nil {
		return err
	}
	if result.Explanation != nil {
		printExplanation(env.Stdout, result.Explanation)
	}
	summarise(env.Log, result, options)
	return nil
}
