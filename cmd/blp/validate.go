package main

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/athanor/athanor/blp/learn"
	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/score"
	"github.com/athanor/athanor/score/chart"
)

type validation struct {
	*training
	folds                int
	searches             []string
	results, table, plot string
}

func validateCommand() cli.Command {
	v := &validation{training: newTraining(), folds: 10, searches: []string{string(learn.Swarm)}, table: files.Stdout}
	return cli.Command{
		Name:    "cv",
		Summary: "cross-validate the learner, and compare its searches",
		Examples: []string{
			"blp cv -i decl.mln -t a.db,b.db,c.db -target advisedBy -folds databases -r out.result",
			"blp cv -i decl.mln -t a.db,b.db -target advisedBy -search pso,ga -plot searches.svg",
		},
		Groups: v.groups(
			cli.List(&v.searches, "search", "compare the `METHODS`, of pso, ga, random and rounded"),
			cli.Group{Title: "Folds and output", Flags: []*cli.Flag{
				cli.Func("folds", "deal the target's atoms into `N` folds, or leave one of the \"databases\" out (default 10)", v.setFolds),
				cli.Output(&v.results, "r", "write the held-out probabilities to `FILE`; those of a further search go to a name like out.ga.result"),
				cli.Output(&v.table, "o", "write the tables to `FILE` (default standard output)"),
				cli.Output(&v.plot, "plot", "draw the curves in `FILE`, a .svg or .png"),
			}}),
		Run: v.run,
	}
}

func (v *validation) setFolds(text string) (err error) {
	v.folds = learn.ByDatabase
	if text == "databases" {
		return nil
	}
	v.folds, err = strconv.Atoi(text)
	if err != nil || v.folds < 2 {
		return errors.New(`expected a number from 2 up, or "databases"`)
	}
	return nil
}

// resultPath returns where a search's probabilities go.
func (v *validation) resultPath(search int) string {
	if search == 0 {
		return v.results
	}
	stem, ending := files.SplitEnding(v.results)
	return stem + "." + v.searches[search] + ending
}

func (v *validation) run(ctx context.Context, env *cli.Env) error {
	var comparison *learn.Comparison
	var methods []learn.Search
	var outputs []files.Output
	if v.results == files.Stdout && len(v.searches) > 1 {
		return errors.New("with several searches, -r must name a file")
	}
	for i, name := range v.searches {
		methods = append(methods, learn.Search(strings.ToLower(name)))
		if v.results != "" {
			outputs = append(outputs, files.Output{Path: v.resultPath(i), Write: func(w io.Writer) error { return comparison.WriteResults(w, i) }})
		}
	}
	if v.plot != "" {
		format, err := chart.FormatOf(v.plot)
		if err != nil {
			return err
		}
		outputs = append(outputs, files.Output{Path: v.plot, Write: func(w io.Writer) error {
			return chart.Write(w, format, append(chart.Curves(comparison.Report()), coveragePanels(comparison))...)
		}})
	}
	databases, err := v.databases(ctx, env)
	if err != nil {
		return err
	}
	comparison, err = learn.CrossValidate(ctx, databases, v.folds, methods, v.options)
	if err != nil {
		return err
	}
	return files.WriteAll(ctx, append(outputs, files.Output{Path: v.table, Write: comparison.WriteTable})...)
}

func coveragePanels(comparison *learn.Comparison) []chart.Panel {
	const covered = "Training positives covered (%)"
	panels := []chart.Panel{
		{Title: "Coverage against evaluations", XLabel: "Evaluations (thousands)", YLabel: covered},
		{Title: "Coverage against time", XLabel: "Milliseconds", YLabel: covered},
	}
	for _, trial := range comparison.Trials {
		points := [][]score.Point{{{}}, {{}}}
		for _, m := range trial.Progress() {
			points[0] = append(points[0], score.Point{X: float64(m.Evaluations) / 1000, Y: 100 * m.Covered})
			points[1] = append(points[1], score.Point{X: 1000 * m.Elapsed.Seconds(), Y: 100 * m.Covered})
		}
		for i := range panels {
			panels[i].Lines = append(panels[i].Lines, chart.Line{Name: string(trial.Search), Points: points[i], Markers: true})
		}
	}
	return panels
}
