// Command relpatterns finds the logical patterns of a knowledge graph's
// relations, and turns them into a Markov logic network.
package main

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/patterns"
)

type settings struct {
	input  patterns.Input
	mining patterns.Options

	rules, cardinality, leakage   bool
	dropConfidence, labels, cache bool
	format                        patterns.Format
	modelFile, factsFile          string
}

func main() {
	s := &settings{mining: patterns.DefaultOptions(), labels: true, cache: true, format: patterns.TSV}
	if term.IsTerminal(int(os.Stdout.Fd())) {
		s.format = patterns.Aligned
	}
	cli.Main(cli.Command{
		Name:    "relpatterns",
		Summary: "find symmetry, anti-symmetry, inversion, implication and composition among a knowledge graph's relations",
		Details: "FOLDER holds train, valid and test files of triples. A FILE is a table of triples, HDT, N-Triples, N-Quads, Turtle, RDF/XML or a .db file.",
		Examples: []string{
			"relpatterns -min-support 10 kinships/",
			"relpatterns -mln rules.mln -db facts.db kinships/",
		},
		Args: cli.Args{Usage: "FOLDER|FILE...", Min: 1, Max: cli.Many},
		Groups: []cli.Group{{Title: "Triples", Flags: []*cli.Flag{
			cli.Func("parts", "mine only this `LIST` of training, validation and testing (default all; with -mln or -db, training)", s.setParts),
			cli.Switch(&s.input.TrainVocabulary, "train-vocabulary", "drop triples with labels that are not in training, as PyKEEN does"),
			cli.Func("columns", "the `ORDER` of a table's columns, as in head,tail,relation, or the places or names of these three", func(text string) (err error) {
				s.input.Columns, err = graph.ParseColumns(text)
				return err
			}),
		}}, {Title: "Thresholds", Flags: []*cli.Flag{
			cli.Int(&s.mining.MinSupport, "min-support", "keep rules whose body holds for at least `N` pairs").AtLeast(0).Alias("min_support"),
			cli.Float(&s.mining.MinConfidence, "min-confidence", "keep rules that hold for at least this `SHARE` of them").Between(0, 1).Alias("min_confidence"),
		}}, {Title: "Instead of the patterns, print", Flags: []*cli.Flag{
			cli.Switch(&s.rules, "rules", "every rule, with its body"),
			cli.Switch(&s.cardinality, "cardinality", "each relation's cardinality shares and functionality"),
			cli.Switch(&s.leakage, "leakage", "the testing triples that follow from training triples by a rule"),
		}}, {Title: "Output", Flags: []*cli.Flag{
			cli.Choice(&s.format, "format", "write this `FORMAT` (default table on a terminal, else tsv)", patterns.Aligned, patterns.TSV, patterns.CSV, patterns.JSON),
			cli.Switch(&s.dropConfidence, "drop-confidence", "leave out support and confidence").Alias("drop_confidence"),
			cli.Switch(&s.labels, "labels", "add the relations' labels"),
			cli.Output(&s.modelFile, "mln", "write the rules as a model to `FILE`"),
			cli.Output(&s.factsFile, "db", "write the triples as its database to `FILE`"),
		}}, {Title: "Cache", Flags: []*cli.Flag{
			cli.Switch(&s.mining.Force, "force", "mine again, and replace the cached result"),
			cli.Switch(&s.cache, "cache", "keep results in the user's cache folder"),
		}}},
		Spellings: map[string]string{"Options.Columns": "-columns", "Input.Parts": "-parts", "Options.MinSupport": "-min-support"},
		Run:       s.run,
	})
}

func (s *settings) setParts(list string) error {
	s.input.Parts = nil
	for _, name := range cli.SplitList(list) {
		part, err := patterns.ParsePart(name)
		if err != nil {
			return err
		}
		s.input.Parts = append(s.input.Parts, part)
	}
	if s.input.Parts == nil {
		return errors.New("name at least one of training, validation and testing")
	}
	return nil
}

func (s *settings) run(ctx context.Context, env *cli.Env) error {
	if s.rules && s.cardinality || s.leakage && (s.rules || s.cardinality) {
		return errors.New("-rules, -cardinality and -leakage each print a table of their own; give one of them")
	}
	s.input.Log, s.mining.Log = env.Log, env.Log
	s.input.ForLearning = s.modelFile != "" || s.factsFile != ""
	if s.cache {
		s.mining.CacheFolder = patterns.CacheFolder()
	}
	data, err := patterns.Load(ctx, env.Args, s.input)
	if err != nil {
		return err
	}
	var rules []patterns.Rule
	switch {
	case s.rules || s.leakage || s.modelFile != "":
		rules, err = data.Rules(ctx, s.mining)
	case !s.cardinality:
		rules, err = data.Patterns(ctx, s.mining)
	}
	if err != nil {
		return err
	}
	table, err := s.table(ctx, data, rules)
	if err != nil {
		return err
	}
	var outputs []files.Output
	if s.modelFile != "" {
		outputs = append(outputs, files.Output{Path: s.modelFile, Write: func(w io.Writer) error { return data.WriteMLN(w, rules) }})
	}
	if s.factsFile != "" {
		outputs = append(outputs, files.Output{Path: s.factsFile, Write: data.WriteFacts})
	}
	if err := files.WriteAll(ctx, outputs...); err != nil || s.modelFile == files.Stdout || s.factsFile == files.Stdout {
		return err
	}
	return table.Without(func(column string) bool {
		return s.dropConfidence && patterns.IsMeasure(column) || !s.labels && patterns.IsLabel(column)
	}).Write(env.Stdout, s.format)
}

func (s *settings) table(ctx context.Context, data *patterns.Dataset, rules []patterns.Rule) (patterns.Table, error) {
	switch {
	case s.rules:
		return data.RuleTable(rules), nil
	case s.cardinality:
		cardinalities, err := data.Cardinalities()
		return data.CardinalityTable(cardinalities), err
	case s.leakage:
		leaks, tested, err := data.Leakage(ctx, rules)
		if err == nil {
			s.mining.Log.Notef("%d of %d testing triples (%.1f%%) follow from training.", len(leaks), tested, 100*float64(len(leaks))/float64(max(1, tested)))
		}
		return data.LeakTable(leaks), err
	default:
		return data.PatternTable(patterns.Skyline(rules)), nil
	}
}
