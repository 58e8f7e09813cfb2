// Command explain says what sets a group of entities apart in a knowledge graph.
package main

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/athanor/athanor/explain"
	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/internal/cli"
)

// allGroups is the -groupid that explains every group in turn.
const allGroups = "all"

type settings struct {
	explain.Options
	reading                   graph.Options
	blacklistFile, prefixFile string
	exampleColumns            []string
	common                    bool
	seconds                   float64
	format                    explain.Format
}

func main() {
	s := &settings{Options: explain.DefaultOptions(), format: explain.Text}
	cli.Main(cli.Command{
		Name:    "explain",
		Summary: "say what sets a group of entities apart in a knowledge graph",
		Details: "GRAPH is HDT, N-Triples, N-Quads, Turtle, RDF/XML, a table of triples or a .db file. Each line of EXAMPLES holds a group and an entity, such as 1,http://example.org/ada.",
		Examples: []string{
			"explain graph.hdt people.csv",
			"explain -groupBy dbo:party graph.nt",
			"explain -groupid all -inverse -numeric -combine -holdout 0.3 graph.ttl people.csv",
		},
		Args: cli.Args{Usage: "GRAPH [EXAMPLES]", Min: 1, Max: 2},
		Groups: []cli.Group{{Title: "Groups", Flags: []*cli.Flag{
			cli.String(&s.Group, "groupid", "explain this `GROUP`, or all in turn (default the first example's; with -groupBy, all)"),
			cli.String(&s.GroupBy, "groupBy", "instead of EXAMPLES, make a group of each value of `PREDICATE`, and never follow it"),
			cli.List(&s.exampleColumns, "exampleColumns", "the columns of EXAMPLES that hold `GROUP,ENTITY`, by name or place"),
			cli.Int(&s.Truncate, "truncate", "use only the first `N` positives and negatives").AtLeast(0),
			cli.Switch(&s.Balance, "balance", "give positives and negatives the same weight in all"),
			cli.Float(&s.Holdout, "holdout", "hide this `SHARE` of the examples from the search, and score the winners on it").Between(0, 1),
			cli.Int(&s.Seed, "seed", "draw the holdout, and the sample of a large side, with seed `N`"),
		}}, {Title: "Graph", Flags: []*cli.Flag{
			cli.String(&s.blacklistFile, "blacklist", "never follow the predicates in `FILE`"),
			cli.Switch(&s.Inverse, "inverse", "also walk edges backwards"),
			cli.String(&s.reading.Base, "base", "resolve relative IRIs against this `IRI`"),
			cli.Func("columns", "the `ORDER` of a table's columns, as in head,tail,relation, or the places or names of these three", func(text string) (err error) {
				s.reading.Columns, err = graph.ParseColumns(text)
				return err
			}),
		}}, {Title: "Search", Flags: []*cli.Flag{
			cli.Int(&s.MaxLength, "complete", "follow paths of up to `N` steps; 0 is unlimited").AtLeast(0),
			cli.Choice(&s.Heuristic, "heuristic", "choose the next path by this `NAME`",
				explain.Entropy, explain.ShortestFirst, explain.LongestFirst, explain.CorrectedEntropy),
			cli.Choice(&s.Prune, "prune", "skip hopeless paths by this `POLICY`",
				explain.GlobalLessOrEqual, explain.GlobalLess, explain.PathLessOrEqual, explain.PathLess, explain.NoPruning),
			cli.Switch(&s.Numeric, "numeric", "also find thresholds on numbers and dates"),
			cli.Switch(&s.Combine, "combine", "also find AND and OR combinations that score higher"),
		}}, {Title: "Limits", Flags: []*cli.Flag{
			cli.Int(&s.Rounds, "rounds", "stop after extending `N` paths").AtLeast(0),
			cli.Float(&s.seconds, "runtime", "stop a group's search after this many `SECONDS`").Between(0, 1e9),
			cli.Func("memlimit", "stop above this `SIZE` of memory, in bytes or as in 500M or 2G", func(text string) (err error) {
				s.MemoryLimit, err = parseSize(text)
				return err
			}),
			cli.IgnoredSwitch("mem-profile").Alias("mem_profile"),
		}}, {Title: "Output", Flags: []*cli.Flag{
			cli.Int(&s.Top, "top", "print the best `N` explanations; 0 is all").AtLeast(0),
			cli.Float(&s.MinimumScore, "minimum-score", "print only scores of at least `X`").Alias("minimum_score"),
			cli.Choice(&s.format, "format", "write this `FORMAT`", explain.Text, explain.TSV, explain.JSON),
			cli.Switch(&s.Fold, "fold", "print one of the explanations that cover the same examples (default on for text)"),
			cli.Switch(&s.common, "common", "also print values that every example reaches (default on for -top 0 in tsv and json)"),
			cli.Switch(&s.Labels, "labels", "add each value's rdfs:label (default on for text and json)"),
			cli.String(&s.prefixFile, "prefix", "abbreviate IRIs by the prefixes in `FILE`"),
		}}},
		Spellings: map[string]string{"Options.Columns": "-columns", "Options.GroupBy": "-groupBy", "Options.Balance": "-balance"},
		Run:       s.run,
	})
}

func parseSize(text string) (int64, error) {
	text = strings.ToUpper(text)
	digits := strings.TrimRight(text, "KMGTIB ")
	unit, base := strings.TrimSuffix(strings.TrimSpace(text[len(digits):]), "B"), 1000.0
	if binary, ok := strings.CutSuffix(unit, "I"); ok {
		unit, base = binary, 1024
	}
	power, known := map[string]float64{"": 0, "K": 1, "M": 2, "G": 3, "T": 4}[unit]
	number, err := strconv.ParseFloat(digits, 64)
	if bytes := math.Ceil(number * math.Pow(base, power)); known && err == nil && bytes >= 0 && bytes < 1<<62 {
		return int64(bytes), nil
	}
	return 0, errors.New("expected a number of bytes, or a size such as 500M or 2G")
}

// applyDefaults sets the options whose defaults depend on others.
func (s *settings) applyDefaults(env *cli.Env) {
	if !env.Given("fold") {
		s.Fold = s.format == explain.Text
	}
	if !env.Given("labels") {
		s.Labels = s.format != explain.TSV
	}
	if !env.Given("common") {
		s.common = s.Top == 0 && s.format != explain.Text
	}
	s.SkipCommon = !s.common
	if s.Group == "" && s.GroupBy != "" {
		s.Group = allGroups
	}
}

// readExamples returns nil if the groups come from the graph.
func (s *settings) readExamples(paths []string) (*explain.ExampleFile, error) {
	switch {
	case (len(paths) == 0) == (s.GroupBy == ""):
		return nil, errors.New("after the graph, give either a file of examples or -groupBy PREDICATE")
	case len(paths) == 0:
		return nil, nil
	case len(s.exampleColumns) != 0 && len(s.exampleColumns) != 2:
		return nil, errors.New("-exampleColumns takes two columns, as in party,person or 3,1")
	}
	file, err := explain.ReadExamples(paths[0])
	if err == nil && len(s.exampleColumns) > 0 {
		err = file.Choose(s.exampleColumns[0], s.exampleColumns[1])
	}
	return file, err
}

func (s *settings) run(ctx context.Context, env *cli.Env) (err error) {
	s.Log, s.reading.Log = env.Log, env.Log
	s.Runtime = cli.Seconds(s.seconds)
	s.applyDefaults(env)
	// The small files go first, since the graph may take a while.
	if s.prefixFile != "" {
		if s.Prefixes, err = explain.ReadPrefixes(s.prefixFile); err != nil {
			return err
		}
	}
	if s.blacklistFile != "" {
		if s.Blacklist, err = explain.ReadBlacklist(s.blacklistFile); err != nil {
			return err
		}
	}
	file, err := s.readExamples(env.Args[1:])
	if err != nil {
		return err
	}
	g, err := graph.Open(ctx, env.Args[0], s.reading)
	if err != nil {
		return err
	}
	defer g.Close()

	var examples []explain.Example
	if file != nil {
		examples = file.Resolve(g, s.Prefixes, env.Log)
	}
	results, err := s.search(ctx, g, examples)
	if err != nil {
		return err
	}
	shown := s.Prefixes
	if s.format == explain.Text {
		shown = shown.WithDefaults(g)
	}
	if err := explain.Write(env.Stdout, s.format, results, shown); err != nil {
		return err
	}
	for _, result := range results {
		if result.Stop != explain.Finished {
			env.Log.Warnf("group %s: %v, so better explanations may exist", result.Group, result.Stop)
		}
	}
	return ctx.Err()
}

func (s *settings) search(ctx context.Context, g *graph.Graph, examples []explain.Example) ([]*explain.Result, error) {
	if s.Group == allGroups {
		return explain.SearchAll(ctx, g, examples, s.Options)
	}
	result, err := explain.Search(ctx, g, examples, s.Options)
	return []*explain.Result{result}, err
}
