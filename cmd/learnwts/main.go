// Learnwts learns the weights of a Markov logic network from databases.
package main

import (
	"context"
	"errors"
	"slices"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/internal/mlnflags"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/weights"
)

type settings struct {
	training mlnflags.Training
	sampling mlnflags.Sampling
	learn    weights.Options
	report   string
	validate bool

	generative, discriminative           bool
	conjugate, diagonal, perceptron      bool
	generativeLimit, discriminativeLimit int
	seconds, minutes, hours              float64
}

func main() {
	var s settings
	s.training.Load.Priors.HardScale = cnf.DefaultHardScale
	o, priors := &s.learn, &s.training.Load.Priors
	cli.Main(cli.Command{
		Name:    "learnwts",
		Summary: "learn the weights of a Markov logic network",
		Examples: []string{
			"learnwts -d -i univ.mln -o out.mln -t univ-train.db -ne advisedBy",
			"learnwts -g -i univ.mln -o out.mln -t biology.db,history.db -multipleDatabases",
		},
		Groups: []cli.Group{
			{Title: "Files", Flags: append(s.training.Files(),
				cli.Output(&s.report, "report", "describe each clause in `FILE`: JSON if it ends in .json, else TSV"),
				cli.Switch(&s.validate, "validate", "also print held-out scores, beside those of simpler models"),
				cli.Switch(&s.training.OnlyCheck, "check", "check the inputs, print sizes and likely mistakes, and learn nothing"),
			)},
			{Title: "What to learn", Flags: []*cli.Flag{
				cli.Switch(&s.discriminative, "d", "maximise the likelihood of the -ne predicates given the others (default)"),
				cli.Switch(&s.generative, "g", "maximise the pseudo-likelihood"),
				mlnflags.Predicates(&o.Targets, "ne", "predict these `PREDICATES` (default with -g: all)"),
				mlnflags.Predicates(&o.Assumptions.Open, "ow", "with -d, predict these `PREDICATES` too"),
				mlnflags.Predicates(&o.Assumptions.Closed, "cw", "with -d, keep these `PREDICATES` as evidence"),
				cli.Switch(&o.Assumptions.QueryEvidence, "queryEvidence", "with -d, predict only the listed atoms; the others are false"),
				cli.Switch(&o.SumOutMissing, "withEM", "with -d, sum over ? atoms and unlisted atoms of -ne predicates"),
				s.training.NoUnitClauses(),
			}},
			{Title: "Prior", Flags: []*cli.Flag{
				cli.Floats(&o.PriorStdDevs, "priorStdDev", "standard deviation `S`; of several, the best on held-out data (default: 2, or chosen; with -g, at least 100)"),
				cli.Float(&priors.Mean, "priorMean", "mean `M` for each clause of a formula without a weight"),
				cli.Float(&priors.DefaultScale, "defaultPriorScale", "make that mean `K` times the largest given weight instead"),
				cli.Float(&priors.HardScale, "hardPriorScale", "a hard clause learned as soft has `K` times the largest given weight as its mean").Positive(),
				cli.Switch(&o.NoPrior, "noPrior", "use no prior"),
			}},
			{Title: "Generative learning", Flags: []*cli.Flag{
				cli.Switch(&o.SumAtoms, "gNoEqualPredWt", "add each predicate's terms instead of averaging them"),
				cli.Int(&s.generativeLimit, "gMaxIter", "stop after `N` iterations").AtLeast(1),
				cli.Float(&o.RelativeChange, "gConvThresh", "stop when the objective changes by less than this `SHARE`").AtLeast(0),
			}},
			{Title: "Discriminative learning", Flags: []*cli.Flag{
				cli.Switch(&s.conjugate, "dCG", "step by conjugate gradients (default: full Newton steps)"),
				cli.Switch(&s.diagonal, "dNewton", "step by diagonal Newton"),
				cli.Switch(&s.perceptron, "dVP", "step by the perceptron rule"),
				cli.Float(&o.LearningRate, "dLearningRate", "fix the `RATE` of -dVP").Positive(),
				cli.Float(&o.Momentum, "dMomentum", "add this `SHARE` of the last step in -dVP").Between(0, 1),
				cli.Switch(&o.SameRate, "dNoPW", "give all weights the same rate in -dVP"),
				cli.Int(&s.discriminativeLimit, "dNumIter", "stop after `N` iterations").AtLeast(1),
				cli.Float(&s.seconds, "dMaxSec", "stop after `N` seconds"),
				cli.Float(&s.minutes, "dMaxMin", "add `N` minutes to that"),
				cli.Float(&s.hours, "dMaxHour", "add `N` hours to that"),
			}},
			{Title: "Sampling, where -d cannot be exact", Flags: slices.Concat(s.sampling.Flags(), []*cli.Flag{
				cli.Int(&o.Samples, "maxSteps", "draw `N` samples in the first iterations").Alias("mcmcMaxSteps"),
				cli.Splice("infer", "take more `FLAGS` from one quoted word"),
			}, mlnflags.AlchemyInternals(), cli.IgnoredFlags(
				"dMwsMaxSubsequentSteps cgLambda cgMaxLambda cgMinLLChange ic minSteps maxSeconds burnMinSteps burnMaxSteps mwsMaxSteps tries",
				"m a dInitWithLogOdds dZeroInit cgNoPrecond periodic hard lvg"))},
		},
		Spellings: mlnflags.Spellings,
		Run:       s.run,
	})
}

func (s *settings) options(env *cli.Env) weights.Options {
	o := s.learn
	o.Generative, o.Report, o.Log = s.generative && !s.discriminative, s.report != "", env.Log
	o.Sampler, o.NoExact, o.Chains, o.Seed = s.sampling.Method(), s.sampling.NoExact, s.sampling.Chains, uint64(s.sampling.Seed)
	if len(o.PriorStdDevs) == 1 && o.PriorStdDevs[0] < 0 {
		o.PriorStdDevs = nil // Alchemy's way to ask for the default
	}
	if o.Generative {
		if len(o.Assumptions.Open)+len(o.Assumptions.Closed) > 0 {
			env.Log.Notef("As in Alchemy, -cw and -ow have no effect with -g; -ne names the predicates to predict.")
		}
		o.Assumptions.Open, o.Assumptions.Closed = nil, nil
		o.MaxIterations = s.generativeLimit
		return o
	}
	o.MaxIterations = s.discriminativeLimit
	o.TimeLimit = cli.Seconds(s.seconds) + cli.Seconds(60*s.minutes) + cli.Seconds(3600*s.hours)
	methods := []weights.Method{weights.ConjugateGradient, weights.DiagonalNewton, weights.Perceptron, weights.Newton}
	o.Method = methods[slices.Index([]bool{s.conjugate, s.diagonal, s.perceptron, true}, true)]
	return o
}

func (s *settings) run(ctx context.Context, env *cli.Env) error {
	load, err := s.training.Options(env)
	if err != nil {
		return err
	}
	load.Unknowns = s.learn.SumOutMissing
	m, err := model.Load(ctx, load)
	if err != nil {
		return err
	}
	if s.training.OnlyCheck {
		return check(ctx, env, m, s.options(env))
	}
	if err := mlnflags.RequireFacts(m, load); err != nil {
		return err
	}
	options := s.options(env)
	if s.validate && len(options.Targets) == 0 {
		return errors.New("-validate needs -ne to name the predicates to predict")
	}
	result, err := weights.Learn(ctx, m, options)
	if result == nil {
		return err
	}
	if err != nil {
		return env.SavePartial(ctx, err, s.training.Output, result.MLN.Write)
	}
	outputs := []files.Output{{Path: s.training.Output, Write: result.MLN.Write}}
	if s.report != "" {
		outputs = append(outputs, reportFile(s.report, result.Clauses))
	}
	if err := files.WriteAll(ctx, outputs...); err != nil {
		return err
	}
	summarise(env.Log, result, options)
	if s.validate {
		return validate(ctx, env.Stdout, m, options)
	}
	return nil
}
