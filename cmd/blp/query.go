package main

import (
	"context"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/blp/query"
	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/internal/files"
)

// minSamples is enough for a standard error to mean something.
const minSamples = 1000

type asking struct {
	programs, evidence, queries []string
	output, results, dot        string
	options                     query.Options
}

func queryCommand() cli.Command {
	a := &asking{}
	a.options.Seed = 1
	return cli.Command{
		Name:    "query",
		Summary: "answer queries to a program",
		Details: "Without -q, the queries in the files are answered.",
		Examples: []string{
			"blp query -i alarm.blp -q 'burglary(h1) | calls(ida) = true' -dot network.dot",
			"blp query -i learned.blp -e test.db -q advisedBy -r out.result",
		},
		Groups: []cli.Group{{Title: "Input", Flags: []*cli.Flag{
			cli.List(&a.programs, "i", "read the program from the .blp `FILES`").Required(),
			cli.List(&a.evidence, "e", "add the facts, observations and queries of the .blp or .db `FILES`"),
			cli.Func("q", "answer `QUERY`, as in 'a(x), b(Y) | c = true'; repeat it for more", func(text string) error {
				a.queries = append(a.queries, text)
				return nil
			}),
		}}, {Title: "Output", Flags: []*cli.Flag{
			cli.Output(&a.output, "o", "write the answers to `FILE` (default standard output, unless -r is given)"),
			cli.Output(&a.results, "r", "write them to `FILE` in the format of infer"),
			cli.Output(&a.dot, "dot", "draw the network in `FILE`, for Graphviz"),
			cli.Switch(&a.options.Joint, "joint", "add the joint distribution of each query's atoms"),
		}}, {Title: "Sampling, where elimination is too wide", Flags: []*cli.Flag{
			cli.Int(&a.options.Samples, "samples", "draw `N` samples (default: by the size of the network)").AtLeast(minSamples),
			cli.Int(&a.options.Seed, "seed", "start the random numbers from `N`"),
			cli.Switch(&a.options.NoExact, "noExact", "sample even where elimination would do"),
		}}},
		Run: a.run,
	}
}

func (a *asking) run(ctx context.Context, env *cli.Env) error {
	program, parts, err := load(ctx, a.programs, a.evidence)
	if err != nil {
		return err
	}
	data := (&blp.Data{}).With(parts...)
	if len(a.queries) > 0 {
		program.Queries, data.Queries = nil, nil
	}
	for _, text := range a.queries {
		q, err := program.ParseQuery(ctx, "-q", text)
		if err != nil {
			return err
		}
		data.Queries = append(data.Queries, q)
	}
	result, err := query.Ask(ctx, program, data, a.options)
	if err != nil {
		return err
	}
	env.Log.Notef("Support nodes: %d.", result.Nodes())
	if a.output == "" && a.results == "" {
		a.output = files.Stdout
	}
	var outputs []files.Output
	for _, o := range []files.Output{{Path: a.results, Write: result.WriteResults}, {Path: a.dot, Write: result.WriteDot}, {Path: a.output, Write: result.Write}} {
		if o.Path != "" {
			outputs = append(outputs, o)
		}
	}
	return files.WriteAll(ctx, outputs...)
}
