package main

import (
	"context"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/blp/fit"
	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/internal/files"
)

// maxAlpha outweighs any data that could be read.
const maxAlpha = 1e12

// load reads a program, and each data file apart.
func load(ctx context.Context, programs, dataFiles []string) (*blp.Program, []*blp.Data, error) {
	program, err := blp.Load(ctx, programs...)
	if err != nil {
		return nil, nil, err
	}
	data := make([]*blp.Data, len(dataFiles))
	for i, path := range dataFiles {
		data[i], err = program.LoadData(ctx, path)
		if err != nil {
			return nil, nil, err
		}
	}
	return program, data, nil
}

func fitCommand() cli.Command {
	var programs, dataFiles []string
	output, options := files.Stdout, fit.Options{Alpha: 1, Method: fit.Auto, Seed: 1}
	return cli.Command{
		Name:     "fit",
		Summary:  "estimate the distributions of a given program",
		Examples: []string{"blp fit -i model.blp -t family1.blp,family2.blp -o fitted.blp"},
		Groups: []cli.Group{{Title: "Files", Flags: []*cli.Flag{
			cli.List(&programs, "i", "read the program from the .blp `FILES`").Required(),
			cli.List(&dataFiles, "t", "read facts and observations from the .blp or .db `FILES`, each a world of its own"),
			cli.Output(&output, "o", "write the fitted program to `FILE` (default standard output)").Updates(&programs),
		}}, {Title: "Estimation", Flags: []*cli.Flag{
			cli.Float(&options.Alpha, "alpha", "add `N` to every count; 0 gives maximum likelihood").Between(0, maxAlpha),
			cli.Choice(&options.Method, "method", "estimate by `METHOD`", fit.Auto, fit.Counting, fit.Gradient),
			cli.Int(&options.Seed, "seed", "start predicates that are never observed from the random numbers of `N`"),
		}}},
		Run: func(ctx context.Context, env *cli.Env) error {
			program, cases, err := load(ctx, programs, dataFiles)
			if err != nil {
				return err
			}
			options.Log = env.Log
			result, err := fit.Fit(ctx, program, cases, options)
			if result.Partial {
				return env.SavePartial(ctx, err, output, program.Write)
			}
			if err != nil {
				return err
			}
			if result.Method == fit.Counting {
				env.Log.Notef("Counted %d observed atoms; %d are missing.", result.Observed, result.Missing)
			} else {
				env.Log.Notef("Log-likelihood %.9g after %d rounds, from %d observed atoms and %d missing.",
					result.LogLikelihood, result.Rounds, result.Observed, result.Missing)
			}
			return files.Write(ctx, output, program.Write)
		},
	}
}
