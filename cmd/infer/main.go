// Infer answers queries on a Markov logic network, given evidence.
package main

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/internal/engine/mcmc"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/internal/mlnflags"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/query"
)

type settings struct {
	load     model.Options
	sampling mlnflags.Sampling
	options  query.Options

	queries, output, format      string
	trueAtoms, allAtoms          bool
	propagate, network, smoothed bool
	serves                       bool
	leastBurnIn                  int
	seconds                      float64
}

func main() {
	s := settings{format: "text"}
	o := &s.options
	o.Precision, o.BurnIn = mcmc.DefaultPrecision, mcmc.DefaultBurnIn
	cli.Main(cli.Command{
		Name:    "infer",
		Summary: "find probabilities, or the most probable state, given evidence",
		Examples: []string{
			"infer -i out.mln -e univ-test.db -r out.result -q advisedBy",
			"infer -m -i out.mln -e univ-test.db -r out.result -q 'advisedBy(Ada,x)'",
			"infer -serve -i out.mln -e univ-test.db -q advisedBy",
		},
		Groups: []cli.Group{
			{Title: "Files", Flags: []*cli.Flag{
				cli.List(&s.load.Models, "i", "read the weighted model from `FILES`, separated by commas").Required(),
				cli.List(&s.load.Databases, "e", "read the evidence from `FILES`, separated by commas"),
				cli.Output(&s.output, "r", "write the results to `FILE`").RequiredUnless(&s.serves),
				cli.Switch(&s.serves, "serve", "stay, and answer one JSON request on each line of standard input; -q names the open predicates"),
				cli.Choice(&s.format, "format", "write them as Alchemy does, as a table or as JSON; or write the network for another solver", "text", "tsv", "json", "wcnf", "uai"),
				cli.Float(&o.MinProbability, "minProbability", "leave out the answers below `P`"),
				cli.Switch(&s.smoothed, "smoothing", "write a probability p as Alchemy does, as (10000p + 0.5)/10001"),
				cli.Switch(new(bool), "noSmoothing", "write probabilities as they are").Hidden(),
				cli.Switch(&s.network, "outputNetwork", "write the ground clauses instead of results"),
				cli.Float(&s.seconds, "maxSeconds", "end the whole run after `N` seconds, with the answers so far").Alias("MaxSeconds"),
				mlnflags.SkipUndeclared(&s.load),
				mlnflags.Dialect(&s.load),
			}},
			{Title: "Queries", Flags: []*cli.Flag{
				cli.String(&s.queries, "q", "answer `QUERIES`: predicates, atoms and formulas, separated by commas"),
				cli.List(&s.load.QueryFiles, "f", "read queries from `FILES`, one on each line"),
				cli.Switch(&o.Assumptions.QueryEvidence, "queryEvidence", "infer the listed atoms of query predicates; the others are false"),
				mlnflags.Predicates(&o.Assumptions.Open, "ow", "leave the unlisted atoms of these `PREDICATES` unknown").Alias("o"),
				mlnflags.Predicates(&o.Assumptions.Closed, "cw", "make the unlisted atoms of these `PREDICATES` false").Alias("c"),
				cli.Switch(&o.LogZ, "logZ", "print the logarithm of the total weight of the worlds that agree with the evidence"),
				cli.Int(&o.Samples, "samples", "write `N` random worlds instead of probabilities").AtLeast(1),
				cli.String(&o.Why, "why", "print what pushes `ATOM` up or down"),
				cli.Switch(&o.BreakHardClauses, "breakHardClauses", "if hard formulas cannot all hold, break as few groundings as possible"),
			}},
			{Title: "The most probable state", Flags: []*cli.Flag{
				cli.Switch(&s.trueAtoms, "m", "write its true atoms"),
				cli.Switch(&s.allAtoms, "a", "write every query atom with 1 or 0"),
				cli.Int(&o.Flips, "mwsMaxSteps", "begin the search with `N` flips of MaxWalkSAT").AtLeast(1),
				cli.Int(&o.Tries, "tries", "start it `N` times").Between(1, math.MaxInt16),
			}},
			{Title: "Probabilities, where they cannot be exact", Flags: slices.Concat(s.sampling.Flags(), []*cli.Flag{
				cli.Switch(&s.propagate, "bp", "approximate by belief propagation").Alias("efbp"),
				cli.Float(&o.Precision, "precision", "sample until every standard error is below `E`").Positive(),
				cli.Int(&o.MaxSteps, "maxSteps", "stop each chain after `N` sweeps, or N steps of MC-SAT").Alias("mcmcMaxSteps"),
				cli.Int(&o.MinSteps, "minSteps", "run each chain for at least `N` sweeps"),
				cli.Int(&o.BurnIn, "burnMaxSteps", "discard each chain's first `N` sweeps"),
				cli.Int(&s.leastBurnIn, "burnMinSteps", "discard at least `N`").Hidden(),
				cli.Refused("decision", "utilities and decisions are not supported"),
			}, mlnflags.AlchemyInternals(), cli.IgnoredFlags(
				"convThresh convIterations hcCreateType hcCreateNoise lncIter noHC SAInterval SATempDownRatio propstdev contSamples",
				"hybrid lifted useHC useCT explicitRep counts SA PrintSamplePerIteration"))},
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
		o.Method = query.BeliefPropagation
	}
	o.BurnIn = max(o.BurnIn, s.leastBurnIn)
	if o.BurnIn == 0 {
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
	if s.serves {
		return s.serve(ctx, env, options)
	}
	if s.network || s.format == "wcnf" || s.format == "uai" {
		network, err := inTime(ctx, s.load, options, query.Ground)
		if err != nil {
			return err
		}
		return s.writeNetwork(ctx, network)
	}
	result, err := inTime(ctx, s.load, options, query.Run)
	write := func(w io.Writer) error { return s.write(w, result) }
	if err != nil && result != nil && len(result.Answers) > 0 {
		return env.SavePartial(ctx, err, s.output, write)
	}
	if err == nil {
		err = files.Write(ctx, s.output, write)
	}
	if err != nil {
		return err
	}
	if result.Explanation != nil {
		printExplanation(env.Stdout, result.Explanation)
	}
	if result.LogZ != nil && s.format != "json" {
		printLogZ(env.Stdout, result.LogZ)
	}
	summarise(env.Log, result)
	return nil
}

// inTime loads the model and calls job. It gives up soon after the deadline, even in a
// stage that does not watch the clock, since the process is then about to end.
func inTime[T any](ctx context.Context, load model.Options, options query.Options,
	job func(context.Context, *model.Model, query.Options) (*T, error),
) (*T, error) {
	var result *T
	done := make(chan error, 1)
	go func() {
		m, err := model.Load(ctx, load)
		if err == nil {
			result, err = job(ctx, m, options)
		}
		done <- err
	}()
	var late <-chan time.Time
	if !options.Deadline.IsZero() {
		late = time.After(time.Until(options.Deadline.Add(2 * query.Grace)))
	}
	select {
	case err := <-done:
		return result, err
	case <-late:
		return nil, query.ErrTooLate()
	}
}

func (s *settings) write(w io.Writer, result *query.Result) error {
	shown := *result
	onlyTrue := result.IsMAP && s.trueAtoms
	if onlyTrue {
		shown.Answers, shown.Hidden = result.TrueAtoms(), nil
	} else if s.smoothed && !result.IsMAP {
		shown.Answers = query.Smoothed(result.Answers)
	}
	switch {
	case s.format == "json":
		return query.WriteJSON(w, &shown)
	case s.format == "tsv" && shown.Samples != nil:
		return query.WriteSamplesTSV(w, shown.Samples)
	case s.format == "tsv":
		return query.WriteTSV(w, shown.Answers)
	case shown.Samples != nil:
		return query.WriteSamples(w, shown.Samples)
	}
	return query.WriteResults(w, shown.Answers, onlyTrue)
}

func (s *settings) writeNetwork(ctx context.Context, network *query.Network) error {
	switch {
	case s.format == "text":
		return files.Write(ctx, s.output, network.WriteText)
	case s.format == "wcnf":
		return files.Write(ctx, s.output, network.WriteWCNF)
	case s.format != "uai":
		return errors.New("-outputNetwork takes -format text, wcnf or uai")
	case files.IsStream(s.output):
		return files.Write(ctx, s.output, network.WriteUAI)
	}
	return files.WriteAll(ctx, files.Output{Path: s.output, Write: network.WriteUAI}, files.Output{Path: s.output + ".names", Write: network.WriteUAINames})
}
