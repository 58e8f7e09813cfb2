// Command mlnscore scores the results of infer against the truth.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/internal/mlnflags"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/score"
	"github.com/athanor/athanor/score/chart"
)

type settings struct {
	results, truths      []string
	evidence             []string
	load                 model.Options
	methods              []score.Method
	output, format, plot string
	summary              bool
	options              score.Options
}

func main() {
	s := &settings{output: files.Stdout, format: "text", options: score.Options{Threshold: score.DefaultThreshold}}
	cli.Main(cli.Command{
		Name:    "mlnscore",
		Summary: "score predicted probabilities against the truth",
		Details: "Lists are separated by commas, with one file for each fold. Atoms that are not in the truth file are false.",
		Examples: []string{
			"mlnscore -r out.result -t truth.db -plot curves.svg",
			"mlnscore -t 1.db,2.db -method g=g1.result,g2.result -method d=d1.result,d2.result",
		},
		Groups: []cli.Group{{Title: "Input", Flags: []*cli.Flag{
			cli.List(&s.results, "r", "score the result `FILES` of infer"),
			cli.Func("method", "score the result files of a named method, given as `NAME=FILES`; repeat it to compare several", s.addMethod),
			cli.List(&s.truths, "t", "read the true atoms from `FILES`").Required(),
			cli.List(&s.evidence, "e", "the evidence `FILES`, whose atoms need no prediction"),
			cli.String(&s.options.Queries, "q", "score only these `QUERIES`, as in Smokes,Kind(x,Hotel)"),
			cli.List(&s.load.Models, "i", "read the model `FILES`, and skip ! blocks that have no true atom"),
			mlnflags.Dialect(&s.load),
		}}, {Title: "Output", Flags: []*cli.Flag{
			cli.Output(&s.output, "o", "write the scores to `FILE` (default standard output)"),
			cli.Choice(&s.format, "format", "write them as `KIND`", "text", "json"),
			cli.Switch(&s.summary, "summary", "leave single folds out of the table"),
			cli.Output(&s.plot, "plot", "draw precision-recall and calibration curves in `FILE`, a .svg or .png"),
			cli.Float(&s.options.Threshold, "threshold", "count an atom as predicted true from probability `P`").Between(0, 1).Positive(),
		}}},
		Spellings: map[string]string{"Fold.Evidence": "-e", "Options.Dialect": "-dialect", "Options.Queries": "-q", "query.Result.Answers": "infer -a"},
		Run:       s.run,
	})
}

func (s *settings) addMethod(text string) error {
	name, list, found := strings.Cut(text, "=")
	if !found || name == "" {
		return errors.New("expected a name and files, as in ours=1.result,2.result")
	}
	s.methods = append(s.methods, score.Method{Name: name, Results: cli.SplitList(list)})
	return nil
}

// folds pairs the truth files with the evidence files.
func (s *settings) folds() ([]score.Fold, error) {
	folds := make([]score.Fold, len(s.truths))
	for i, truth := range s.truths {
		switch {
		case len(folds) == 1 || len(s.evidence) <= 1:
			folds[i] = score.Fold{Truth: truth, Evidence: s.evidence}
		case len(s.evidence) == len(folds):
			folds[i] = score.Fold{Truth: truth, Evidence: s.evidence[i : i+1]}
		default:
			return nil, fmt.Errorf("-e names %d files for %d folds; give one for each fold, or one for all", len(s.evidence), len(folds))
		}
	}
	return folds, nil
}

func (s *settings) run(ctx context.Context, env *cli.Env) error {
	if (len(s.results) > 0) == (len(s.methods) > 0) {
		return errors.New("name the result files with either -r or -method")
	}
	if len(s.results) > 0 {
		s.methods = []score.Method{{Results: s.results}}
	}
	folds, err := s.folds()
	if err != nil {
		return err
	}
	var report *score.Report
	var outputs []files.Output
	if s.plot != "" {
		format, err := chart.FormatOf(s.plot)
		if err != nil {
			return err
		}
		outputs = append(outputs, files.Output{Path: s.plot, Write: func(w io.Writer) error {
			return chart.Write(w, format, chart.Curves(report)...)
		}})
	}
	if len(s.load.Models) > 0 {
		loaded, err := model.Load(ctx, s.load)
		if err != nil {
			return err
		}
		s.options.Signature = loaded.Signature
	}
	s.options.Dialect, s.options.Log = s.load.Dialect, env.Log
	report, err = score.Compare(ctx, folds, s.methods, s.options)
	if err != nil {
		return err
	}
	return files.WriteAll(ctx, append(outputs, files.Output{Path: s.output, Write: func(w io.Writer) error {
		if s.format == "json" {
			return report.WriteJSON(w)
		}
		return report.WriteTable(w, !s.summary)
	}})...)
}
