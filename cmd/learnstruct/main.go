// Learnstruct learns the formulas of a Markov logic network, and their weights.
package main

import (
	"context"
	"errors"
	"math"

	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/internal/mlnflags"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/score"
	"github.com/athanor/athanor/structure"
)

type settings struct {
	training         mlnflags.Training
	search           structure.Options
	penalty, seconds float64
	seed             int64
}

func main() {
	s := settings{seed: mlnflags.DefaultSeed, search: structure.Options{
		BeamSize: structure.DefaultBeamSize, Patience: structure.DefaultPatience, Finalists: structure.DefaultFinalists,
		MaxVars: structure.DefaultMaxVars, MaxLiterals: structure.DefaultMaxLiterals, MinWeight: structure.DefaultMinWeight,
	}}
	o := &s.search
	cli.Main(cli.Command{
		Name:    "learnstruct",
		Summary: "learn the formulas of a Markov logic network, and their weights",
		Details: "The model may hold declarations alone, or formulas to refine. Hard and existential formulas stay as they are.",
		Examples: []string{
			"learnstruct -i univ.mln -o out.mln -t univ-train.db -ne advisedBy",
			"learnstruct -i declarations.mln -o out.mln -t biology.db,history.db -multipleDatabases -maxSeconds 60",
		},
		Groups: []cli.Group{
			{Title: "Files", Flags: s.training.Files()},
			{Title: "Score", Flags: []*cli.Flag{
				mlnflags.Predicates(&o.Targets, "ne", "predict these `PREDICATES` (default: all)"),
				cli.Switch(&o.QueryEvidence, "queryEvidence", "learn from the listed true and false atoms of those predicates alone"),
				cli.Float(&s.penalty, "penalty", "charge `P` for each changed literal (default: a little more than chance gains)").AtLeast(0),
				cli.Float(&o.MinWeight, "minWt", "drop clauses whose absolute weight is below `W`").AtLeast(0),
				cli.Switch(&o.SumAtoms, "noWtPredsEqually", "add each predicate's terms instead of averaging them"),
				cli.Float(&o.PriorStdDev, "priorStdDev", "give the prior the standard deviation `S` (default: with -ne the one that predicts best, else as learnwts -g)"),
				cli.Float(&s.training.Load.Priors.Mean, "priorMean", "mean `M` for each clause of a given formula without a weight"),
				cli.Switch(&o.NoPrior, "noPrior", "use no prior"),
			}},
			{Title: "Search", Flags: append([]*cli.Flag{
				cli.Int(&o.MaxLiterals, "maxNumPredicates", "propose clauses of at most `N` literals").Between(1, structure.MaxClauseSize),
				cli.Int(&o.MaxVars, "maxVars", "propose clauses of at most `N` variables").Between(1, structure.MaxClauseSize),
				cli.Int(&o.BeamSize, "beamSize", "extend the best `N` clauses of each length").AtLeast(1),
				cli.Int(&o.Patience, "bestGainUnchangedLimit", "end a beam search after `N` lengths without a better clause").AtLeast(1),
				cli.Int(&o.Finalists, "numClausesReEval", "refit the `N` best ranked candidates").Between(1, math.MaxInt32),
				cli.Switch(&o.FromEmpty, "startFromEmptyMLN", "treat the given clauses as candidates only"),
				cli.Switch(&o.AllFlips, "tryAllFlips", "try all signs for the model's clauses, not only single changes"),
				cli.Float(&s.seconds, "maxSeconds", "write the best model found in `N` seconds"),
				cli.Int(&s.seed, "seed", "seed the choice of paths with `N`"),
			}, cli.IgnoredFlags(
				"delta epsilon minClauseSamples maxClauseSamples fractAtoms minAtomSamples maxAtomSamples "+
					"tightMaxIter tightConvThresh looseMaxIter looseConvThresh cacheSize",
				"noSampleClauses noSampleAtoms")...)},
		},
		Spellings: mlnflags.Spellings,
		Run:       s.run,
	})
}

func (s *settings) options(env *cli.Env) structure.Options {
	o := s.search
	o.Seed, o.Log = uint64(s.seed), env.Log
	o.TimeLimit = cli.Seconds(s.seconds)
	if env.Given("penalty") {
		o.Penalty = &s.penalty
	}
	o.PriorStdDev = max(0, o.PriorStdDev) // a negative one is Alchemy's way to ask for the default
	if o.MinWeight == 0 {
		o.MinWeight = -1
	}
	return o
}

func (s *settings) run(ctx context.Context, env *cli.Env) error {
	if env.Given("priorStdDev") && s.search.PriorStdDev == 0 {
		return errors.New("-priorStdDev must be above 0; -noPrior turns the prior off")
	}
	load, err := s.training.Options(env)
	if err != nil {
		return err
	}
	load.Unknowns = true
	m, err := model.Load(ctx, load)
	if err != nil {
		return err
	}
	if err := mlnflags.RequireFacts(m, load); err != nil {
		return err
	}
	result, err := structure.Learn(ctx, m, s.options(env))
	if result == nil {
		return err
	}
	if err != nil {
		return env.SavePartial(ctx, err, s.training.Output, result.MLN.Write)
	}
	if err := files.Write(ctx, s.training.Output, result.MLN.Write); err != nil {
		return err
	}
	env.Log.Notef("Clauses counted: %d. Changes made: %d. Score: %.6g.", result.Candidates, len(result.Changes), result.Score)
	if result.Skipped > 0 {
		env.Log.Notef("Clauses skipped because they have too many matches to count, or to query with: %d.", result.Skipped)
	}
	if result.Status == structure.TimeLimit {
		env.Log.Warnf("The search was stopped by -maxSeconds, so the model is the best so far.")
	}
	for _, h := range result.HeldOut {
		how := "Held-out"
		if h.SeesNeighbours {
			how = "Held-out, but given its other atoms,"
		}
		env.Log.Notef("%s %s: AUC-PR %s, CLL %s. Its base rate: AUC-PR %s, CLL %s.", how, h.Predicate.Name,
			score.Format(h.Model.AUCPR), score.Format(h.Model.CLL), score.Format(h.BaseRate.AUCPR), score.Format(h.BaseRate.CLL))
	}
	return nil
}
