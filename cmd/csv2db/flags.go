package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/tables"
)

var spellings = map[string]string{
	"Options.Split": "-split", "Options.Folds": "-folds",
	"Layout.Separator": "-sep", "Layout.Decimal": "-decimal", "Layout.Header": "-header", "Layout.Footer": "-footer",
	"Layout.Encoding": "-encoding", "Layout.Missing": "-missing", "Layout.Ragged": "-ragged", "Layout.LazyQuotes": "-lazyQuotes",
	"tables.Key": "-key", "tables.Reference": "-ref", "tables.Category": "-category", "tables.Number": "-number",
	"tables.Text": "-text", "tables.Ignored": "-ignore",
}

// role declares a flag that gives columns a role.
func (s *settings) role(name string, role tables.Role, usage string) *cli.Flag {
	return cli.Func(name, usage, func(text string) error {
		for _, item := range cli.SplitList(text) {
			choice := tables.Choice{Column: item, Role: role}
			if role == tables.Key || role == tables.Reference {
				choice.Column, choice.Type, _ = strings.Cut(item, "=")
			}
			s.options.Choices = append(s.options.Choices, choice)
		}
		return nil
	})
}

func (s *settings) addCuts(text string) error {
	column, list, _ := strings.Cut(text, "=")
	choice := tables.Choice{Column: column, Role: tables.Number}
	for item := range strings.SplitSeq(list, ",") {
		cut, err := strconv.ParseFloat(strings.TrimSpace(item), 64)
		if err != nil || math.IsNaN(cut) || math.IsInf(cut, 0) {
			return errors.New("expected a column and numbers, as in age=18,65")
		}
		choice.Cuts = append(choice.Cuts, cut)
	}
	s.options.Choices = append(s.options.Choices, choice)
	return nil
}

// adjustment is a setting of one table's layout, or of all if table is empty.
type adjustment struct {
	table, value string
	set          func(layout *tables.Layout, value string) error
}

// perTable declares a flag whose value may start with a table's name.
func (s *settings) perTable(name, usage string, set func(*tables.Layout, string) error) *cli.Flag {
	return cli.Func(name, usage, func(text string) error {
		a := adjustment{value: text, set: set}
		if table, value, found := strings.Cut(text, "="); found && table != "" {
			a.table, a.value = table, value
		}
		s.adjustments = append(s.adjustments, a)
		return set(&tables.Layout{}, a.value)
	})
}

func (s *settings) sources(paths []string) ([]tables.Source, error) {
	sources := make([]tables.Source, len(paths))
	for i, path := range paths {
		sources[i] = tables.Source{Path: path, Layout: s.layout}
	}
	for _, a := range s.adjustments {
		found := false
		for i, source := range sources {
			if a.table == "" || a.table == source.Path || strings.EqualFold(a.table, source.Name()) {
				found = true
				if err := a.set(&sources[i].Layout, a.value); err != nil {
					return nil, err
				}
			}
		}
		if !found {
			return nil, fmt.Errorf("no table is named %s", a.table)
		}
	}
	return sources, nil
}

func setSeparator(layout *tables.Layout, value string) error {
	if value == "tab" || value == `\t` {
		value = "\t"
	}
	if value == "space" {
		value = " "
	}
	characters := []rune(value)
	if len(characters) != 1 || strings.ContainsAny(value, "\"\r\n\x00\ufffd") {
		return errors.New("expected one character, or the word tab or space")
	}
	layout.Separator = characters[0]
	return nil
}

func setDecimal(layout *tables.Layout, value string) error {
	if value != "." && value != "," {
		return errors.New("expected a period or a comma")
	}
	layout.Decimal = rune(value[0])
	return nil
}

func setHeader(layout *tables.Layout, value string) (err error) {
	layout.Header, err = countOr(value, tables.NoHeader)
	return err
}

func setFooter(layout *tables.Layout, value string) (err error) {
	layout.Footer, err = countOr(value, tables.NoFooter)
	return err
}

// countOr reads a count, and returns none in place of 0.
func countOr(value string, none int) (int, error) {
	count, err := strconv.Atoi(value)
	if err != nil || count < 0 {
		return 0, errors.New("expected a whole number from 0")
	}
	return cmp.Or(count, none), nil
}

func setEncoding(layout *tables.Layout, value string) error {
	layout.Encoding = value
	return nil
}
