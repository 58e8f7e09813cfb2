// Command csv2db turns CSV tables into declarations and databases.
package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/tables"
)

type settings struct {
	database, declarations string
	options                tables.Options
	layout                 tables.Layout
	adjustments            []adjustment
}

func main() {
	s := &settings{options: tables.Options{Bins: tables.DefaultBins, Seed: 1}}
	cli.Main(cli.Command{
		Name:    "csv2db",
		Summary: "turn CSV tables into declarations and facts",
		Details: "It prints the role that it chose for each column; without -o and -mln it does nothing else. " +
			"A column is named by its header, or as TABLE.HEADER.",
		Examples: []string{
			"csv2db customers.csv referrals.csv -o data.db -mln decl.mln",
			"csv2db customers.csv referrals.csv -o fold.db -folds 5 -holdOut churned",
		},
		Args: cli.Args{Usage: "TABLE.csv...", Min: 1, Max: cli.Many},
		Groups: []cli.Group{{Title: "Output", Flags: []*cli.Flag{
			cli.Output(&s.database, "o", "write the facts to `FILE`"),
			cli.Output(&s.declarations, "mln", "write the declarations to `FILE`"),
			cli.String(&s.options.Split, "split", "write a database for each value of `COLUMN`, as data-VALUE.db"),
			cli.Int(&s.options.Folds, "folds", "write `K` databases of equal size, as data-1.db, keeping linked rows together").AtLeast(2),
			cli.Int(&s.options.Seed, "seed", "draw the folds from seed `N`"),
			cli.List(&s.options.HoldOut, "holdOut", "also write each database without these `COLUMNS`, as data.evidence.db"),
		}}, {Title: "Roles of columns (each flag may be repeated)", Flags: []*cli.Flag{
			s.role("key", tables.Key, "these `COLUMNS` name their rows; COLUMN=TYPE names the type"),
			s.role("ref", tables.Reference, "these `COLUMNS` refer to a type; COLUMN=TYPE says which"),
			s.role("yesNo", tables.YesNo, "these `COLUMNS` are true or false"),
			s.role("category", tables.Category, "these `COLUMNS` are blocks of their texts"),
			s.role("number", tables.Number, "these `COLUMNS` are blocks of bins"),
			s.role("real", tables.Real, "these `COLUMNS` stay numbers, for terms such as Churned(c) * Age(c)"),
			s.role("text", tables.Text, "these `COLUMNS` are predicates but no blocks"),
			s.role("ignore", tables.Ignored, "leave these `COLUMNS` out"),
			cli.Int(&s.options.Bins, "bins", "cut numbers into `N` quantile bins").Between(2, 1e6),
			cli.Func("cuts", "start bins at given numbers, as in `age=18,65`", s.addCuts),
		}}, {Title: "Layout of files (TABLE=VALUE sets the first five for one table)", Flags: []*cli.Flag{
			s.perTable("sep", "`CHARACTER` separates the columns; tab and space are words for one", setSeparator),
			s.perTable("decimal", "`MARK`, a period or a comma, is the decimal mark", setDecimal),
			s.perTable("header", "the column names are on `LINE`; 0 means that there are none", setHeader),
			s.perTable("footer", "drop the last `N` rows", setFooter),
			s.perTable("encoding", "read text as `NAME`, such as windows-1252 (default UTF-8)", setEncoding),
			cli.List(&s.layout.Missing, "missing", "these `TEXTS` stand for a blank cell"),
			cli.Switch(&s.layout.Ragged, "ragged", "fill short rows with blank cells"),
			cli.Switch(&s.layout.LazyQuotes, "lazyQuotes", "read stray quotation marks as text"),
		}}},
		Spellings: spellings,
		Run:       s.run,
	})
}

func (s *settings) run(ctx context.Context, env *cli.Env) error {
	if s.database == files.Stdout && (s.options.Split != "" || s.options.Folds > 0 || len(s.options.HoldOut) > 0) {
		return errors.New("several databases cannot go to standard output; give -o a file name")
	}
	sources, err := s.sources(env.Args)
	if err != nil {
		return err
	}
	s.options.Log = env.Log
	conversion, err := tables.Convert(ctx, sources, s.options)
	if err != nil {
		return err
	}
	outputs := s.outputs(conversion)
	if len(outputs) == 0 {
		env.Log.Notef("Nothing is written without -o or -mln.")
		return conversion.Describe(env.Stdout)
	}
	var description strings.Builder
	if err := conversion.Describe(&description); err != nil {
		return err
	}
	env.Log.Notef("%s", strings.TrimSpace(description.String()))
	if err := files.WriteAll(ctx, outputs...); err != nil {
		return err
	}
	if count := len(conversion.Databases); conversion.Databases[0].Name != "" {
		report := env.Log.Notef
		if conversion.Dropped > 0 {
			report = env.Log.Warnf
		}
		report("%d of %d links crossed between the %d databases and were dropped", conversion.Dropped, conversion.Links, count)
	}
	return nil
}

func (s *settings) outputs(conversion *tables.Conversion) []files.Output {
	var outputs []files.Output
	if s.declarations != "" {
		outputs = append(outputs, files.Output{Path: s.declarations, Write: conversion.WriteDeclarations})
	}
	if s.database == "" {
		return outputs
	}
	for _, database := range conversion.Databases {
		stem, extension := files.SplitEnding(s.database)
		if database.Name != "" {
			stem = fmt.Sprintf("%s-%s", stem, database.Name)
		}
		outputs = append(outputs, files.Output{Path: stem + extension, Write: database.Write})
		if len(s.options.HoldOut) > 0 {
			outputs = append(outputs, files.Output{Path: stem + ".evidence" + extension, Write: database.WriteEvidence})
		}
	}
	return outputs
}
