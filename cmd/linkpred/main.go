// Command linkpred completes a knowledge graph with readable rules.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/internal/report"
	"github.com/athanor/athanor/linkpred"
	"github.com/athanor/athanor/patterns"
	"github.com/athanor/athanor/progress"
)

type settings struct {
	reading  graph.Options
	learning linkpred.Options
	ranking  linkpred.RankOptions

	modelFile, queryFile string
	queries              []string
	part                 patterns.Part
	relation             string
	format               report.Format
}

func main() {
	s := &settings{learning: linkpred.Options{Effort: 1, Seed: 1}, ranking: linkpred.RankOptions{Top: 10}, part: patterns.Testing, format: report.TSV}
	if term.IsTerminal(int(os.Stdout.Fd())) {
		s.format = report.Aligned
	}
	const inputs = "FOLDER holds train, valid and test files of triples. A FILE is a table of triples, HDT, N-Triples, N-Quads, Turtle or a .db file."
	graphs := cli.Args{Usage: "FOLDER|FILE...", Min: 1, Max: cli.Many}
	cli.Main(cli.Command{
		Name:    "linkpred",
		Summary: "complete a knowledge graph with readable rules",
		Examples: []string{
			"linkpred learn -o family.model family/",
			"linkpred rank -i family.model -q 'ann grandparent_of ?' -why family/",
		},
		Spellings: map[string]string{"Options.Columns": "-columns", "Options.KeepLinkedPairs": "-keep-linked-pairs"},
		Commands: []cli.Command{{
			Name: "learn", Summary: "learn weighted rules from the training part", Details: inputs,
			Examples: []string{"linkpred learn -o wn18rr.model wn18rr/"},
			Args:     graphs,
			Groups: []cli.Group{{Title: "Files", Flags: []*cli.Flag{
				cli.Output(&s.modelFile, "o", "write the model to `FILE`").Required(),
				s.columnsFlag(),
			}}, {Title: "Learning", Flags: []*cli.Flag{
				cli.Int(&s.learning.Length, "length", "allow paths of `N` steps (default chosen on held-out triples)").Between(1, linkpred.MaxLength),
				cli.Int(&s.learning.Rules, "rules", "keep `N` paths for each end of a relation (default chosen on held-out triples)").AtLeast(1),
				cli.Float(&s.learning.Effort, "effort", "sample `X` times as many training triples").Positive(),
				cli.Switch(&s.learning.KeepLinkedPairs, "keep-linked-pairs", "predict triples between linked entities, even if the validation part has none"),
				cli.Int(&s.learning.Seed, "seed", "seed the sampling with `N`"),
			}}},
			Run: s.learn,
		}, {
			Name: "rank", Summary: "rank the missing heads or tails of triples",
			Details:  "The graph is all the FILEs, or the training part of a FOLDER. A query is a triple with ? as its head or tail.",
			Examples: []string{"linkpred rank -i family.model -q '? parent_of ann' -why family.tsv", "linkpred rank -i family.model -f queries.tsv -top 3 family/"},
			Args:     graphs,
			Groups: []cli.Group{{Title: "Input", Flags: []*cli.Flag{
				s.modelFlag(),
				cli.String(&s.queryFile, "f", "answer the query on each line of `FILE`"),
				cli.Func("q", "answer this `QUERY`; may be repeated", func(text string) error {
					s.queries = append(s.queries, text)
					return nil
				}),
				s.columnsFlag(),
			}}, {Title: "Output", Flags: []*cli.Flag{
				cli.Int(&s.ranking.Top, "top", "give `K` answers to each query, or all for 0").AtLeast(0),
				cli.Switch(&s.ranking.Why, "why", "add the rules and one path for each answer"),
				s.formatFlag(),
			}}},
			Run: s.rank,
		}, {
			Name: "score", Summary: "measure filtered MRR and Hits@1, 3 and 10 on held-out triples", Details: inputs,
			Examples: []string{"linkpred score -i wn18rr.model wn18rr/"},
			Args:     graphs,
			Groups: []cli.Group{{Title: "Options", Flags: []*cli.Flag{
				s.modelFlag(),
				cli.Func("part", "score this `PART`: validation or testing (default testing)", func(name string) (err error) {
					s.part, err = patterns.ParsePart(name)
					return err
				}),
				s.columnsFlag(),
				s.formatFlag(),
			}}},
			Run: s.score,
		}, {
			Name: "rules", Summary: "list a model's rules, with support, confidence and weight",
			Examples: []string{"linkpred rules -i family.model -relation grandparent_of"},
			Groups: []cli.Group{{Title: "Options", Flags: []*cli.Flag{
				s.modelFlag(),
				cli.String(&s.relation, "relation", "list only the rules that conclude the relation `NAME`"),
				s.formatFlag(),
			}}},
			Run: s.rules,
		}},
	})
}

func (s *settings) modelFlag() *cli.Flag {
	return cli.String(&s.modelFile, "i", "read the model from `FILE`").Required()
}

func (s *settings) columnsFlag() *cli.Flag {
	return cli.Func("columns", "the `ORDER` of the columns in a graph's table, as in head,tail,relation, or their places or names", func(text string) (err error) {
		s.reading.Columns, err = graph.ParseColumns(text)
		return err
	})
}

func (s *settings) formatFlag() *cli.Flag {
	return cli.Choice(&s.format, "format", "write this `FORMAT` (default table on a terminal, else tsv)", report.Aligned, report.TSV, report.CSV, report.JSON)
}

func (s *settings) learn(ctx context.Context, env *cli.Env) error {
	s.reading.Log, s.learning.Log = env.Log, env.Log
	// The testing part is never opened, so nothing else would protect it.
	paths, _, err := patterns.Locate(env.Args)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(paths, func(path string) bool { return !files.IsStream(s.modelFile) && files.Same(path, s.modelFile) }) {
		return fmt.Errorf("-o %s would replace a part of the graph", s.modelFile)
	}
	data, err := linkpred.Load(ctx, env.Args, s.reading, patterns.Training, patterns.Validation)
	if err != nil {
		return err
	}
	model, err := linkpred.Learn(ctx, data, s.learning)
	if err != nil {
		return err
	}
	return files.Write(ctx, s.modelFile, model.Write)
}

func (s *settings) rank(ctx context.Context, env *cli.Env) error {
	s.reading.Log = env.Log
	queries, err := s.readQueries(ctx)
	if err != nil {
		return err
	}
	model, err := linkpred.LoadModel(s.modelFile)
	if err != nil {
		return err
	}
	data, err := linkpred.LoadKnown(ctx, env.Args, s.reading)
	if err != nil {
		return err
	}
	predictor, err := linkpred.NewPredictor(model, data, env.Log)
	if err != nil {
		return err
	}
	answers, err := predictor.Rank(ctx, queries, s.ranking)
	if err != nil {
		return err
	}
	return linkpred.WriteAnswers(env.Stdout, s.format, queries, answers, s.ranking.Why)
}

func (s *settings) readQueries(ctx context.Context) ([]linkpred.Query, error) {
	if (s.queryFile == "") == (len(s.queries) == 0) {
		return nil, errors.New("give the queries either with -f or with -q")
	}
	if s.queryFile != "" {
		return linkpred.LoadQueries(ctx, s.queryFile)
	}
	var queries []linkpred.Query
	for _, text := range s.queries {
		read, err := linkpred.ReadQueries(ctx, strings.NewReader(text), "-q")
		if err != nil {
			return nil, err
		}
		for _, query := range read {
			query.Line = len(queries) + 1
			queries = append(queries, query)
		}
	}
	return queries, nil
}

func (s *settings) score(ctx context.Context, env *cli.Env) error {
	s.reading.Log = env.Log
	model, err := linkpred.LoadModel(s.modelFile)
	if err != nil {
		return err
	}
	data, err := linkpred.Load(ctx, env.Args, s.reading, patterns.Training, patterns.Validation, patterns.Testing)
	if err != nil {
		return err
	}
	predictor, err := linkpred.NewPredictor(model, data, env.Log)
	if err != nil {
		return err
	}
	evaluation, err := predictor.Evaluate(ctx, s.part)
	if err != nil {
		return err
	}
	return evaluation.Write(env.Stdout, s.format)
}

func (s *settings) rules(_ context.Context, env *cli.Env) error {
	model, err := linkpred.LoadModel(s.modelFile)
	if err != nil {
		return err
	}
	rules := model.Rules()
	if s.relation != "" {
		if !slices.Contains(model.Relations(), s.relation) {
			return fmt.Errorf("the model has no relation %q; it has %s", s.relation, progress.Some(model.Relations()))
		}
		rules = slices.DeleteFunc(rules, func(rule linkpred.Rule) bool { return rule.Relation != s.relation })
	}
	return linkpred.WriteRules(env.Stdout, s.format, rules)
}
