package main

import (
	"context"
	"slices"

	"github.com/athanor/athanor/blp/learn"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/internal/mlnflags"
	"github.com/athanor/athanor/model"
)

// Bounds far above use, which keep a typing error from exhausting memory.
const (
	maxParticles = 1e6
	maxCoverings = 1e4
)

// training holds the flags that learn and cv share.
type training struct {
	load    model.Options
	options learn.Options
}

func newTraining() *training {
	return &training{load: model.Options{MultipleDatabases: true, Unknowns: true}, options: learn.DefaultOptions("")}
}

// groups declares the flags, among them a command's own outputs and -search.
func (t *training) groups(search *cli.Flag, outputs cli.Group) []cli.Group {
	o := &t.options
	return []cli.Group{{Title: "Input", Flags: []*cli.Flag{
		cli.List(&t.load.Models, "i", "read the declarations from the .mln `FILES`").Required(),
		cli.List(&t.load.Databases, "t", "learn from the .db `FILES`, each a world of its own").Required(),
		cli.String(&o.Target, "target", "learn clauses for `PREDICATE`").Required(),
		cli.Switch(&o.QueryEvidence, "queryEvidence", "learn from the listed true and false atoms of the target alone"),
		mlnflags.SkipUndeclared(&t.load),
	}}, outputs, {Title: "Clauses", Flags: []*cli.Flag{
		cli.List(&o.Attributes, "attributes", "let clauses name the constants of these `TYPES`, or of none (default: found from the data)"),
		cli.Int(&o.Slots, "slots", "allow `N` literals in a body").Between(1, learn.MaxSlots),
		cli.Int(&o.Variables, "variables", "allow `N` variables of each type beyond the head's").AtLeast(0),
	}}, {Title: "Search", Flags: []*cli.Flag{
		search,
		cli.Choice(&o.Fitness, "fitness", "rank bodies by `MEASURE`", learn.Cover, learn.Precision, learn.Balanced),
		cli.Int(&o.Particles, "particles", "evaluate `N` bodies in each iteration").Between(1, maxParticles),
		cli.Int(&o.Iterations, "iterations", "make `N` iterations for each clause").AtLeast(1),
		cli.Int(&o.Coverings, "coverings", "pool the clauses of `N` independent coverings").Between(1, maxCoverings),
		cli.Int(&o.MaxClauses, "maxClauses", "end a covering at `N` clauses").AtLeast(1),
		cli.Float(&o.Uncovered, "uncovered", "end a covering when the `SHARE` of the positives is left").Between(0, 1),
		cli.Int(&o.Seed, "seed", "start the random numbers from `N`"),
	}}, {Title: "Probabilities", Flags: []*cli.Flag{
		cli.Choice(&o.Estimator, "parameters", "estimate them by `METHOD`", learn.Joint, learn.Counted),
		cli.Float(&o.Alpha, "alpha", "add `N` to each clause's successes and failures").Between(0, maxAlpha),
		cli.Choice(&o.Causes, "causes", "count one noisy-or cause for each `UNIT`", learn.PerClause, learn.PerGrounding),
	}}}
}

func (t *training) databases(ctx context.Context, env *cli.Env) ([]*facts.Database, error) {
	t.load.Log, t.options.Log = env.Log, env.Log
	loaded, err := model.Load(ctx, t.load)
	if err != nil {
		return nil, err
	}
	if named := t.options.Attributes; env.Given("attributes") && (len(named) == 0 || slices.Equal(named, []string{"none"})) {
		t.options.Attributes = []string{}
	}
	_, err = loaded.Predicates("-target", []string{t.options.Target})
	return loaded.Databases, err
}

func learnCommand() cli.Command {
	t, output := newTraining(), files.Stdout
	return cli.Command{
		Name:     "learn",
		Summary:  "find clauses and their probabilities for one predicate",
		Examples: []string{"blp learn -i decl.mln -t a.db,b.db -target advisedBy -o out.blp"},
		Groups: t.groups(
			cli.Choice(&t.options.Search, "search", "look for each clause by `METHOD`", learn.Swarm, learn.Genetic, learn.Random, learn.Rounded),
			cli.Group{Title: "Output", Flags: []*cli.Flag{cli.Output(&output, "o", "write the program to `FILE` (default standard output)")}}),
		Run: func(ctx context.Context, env *cli.Env) error {
			databases, err := t.databases(ctx, env)
			if err != nil {
				return err
			}
			result, err := learn.Learn(ctx, databases, t.options)
			if result == nil {
				return err
			}
			if err != nil {
				return env.SavePartial(ctx, err, output, result.Program.Write)
			}
			return files.Write(ctx, output, result.Program.Write)
		},
	}
}
