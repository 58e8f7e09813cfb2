package main

import (
	"context"
	"fmt"
	"slices"
	"text/tabwriter"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/weights"
)

// check prints what learning would face.
func check(ctx context.Context, env *cli.Env, m *model.Model, options weights.Options) error {
	m, err := m.Resolve(ctx)
	if err != nil {
		return err
	}
	formulas, err := weights.Estimate(ctx, m, options)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(env.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "type\tconstants")
	for _, t := range m.Signature.Types {
		fmt.Fprintf(table, "%s\t%s\n", t.Name, span(m, func(db *facts.Database) float64 { return float64(db.Domains[t.ID].Len()) }))
	}
	fmt.Fprintln(table, "\npredicate\tatoms\ttrue")
	for _, p := range m.Signature.Predicates {
		fmt.Fprintf(table, "%s\t%s\t%s\n", p.Name,
			span(m, func(db *facts.Database) float64 { return facts.CountTuples(db.Sizes(p)) }),
			span(m, func(db *facts.Database) float64 { return float64(db.Relations[p.ID].True.Len()) }))
	}
	fmt.Fprintln(table, "\nplace\tweights\tgroundings\testimated steps\tformula")
	for _, f := range formulas {
		fmt.Fprintf(table, "%s\t%d\t%.4g\t%.2g\t%s\n", f.Pos, f.Weights, f.Groundings, f.Steps, f.Text)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, mistake := range m.LikelyMistakes() {
		env.Log.Warnf("%s", mistake)
	}
	return nil
}

// span spells the range of a number over the databases.
func span(m *model.Model, measure func(db *facts.Database) float64) string {
	var all []float64
	for _, db := range m.Databases {
		all = append(all, measure(db))
	}
	if low, high := slices.Min(all), slices.Max(all); low < high {
		return fmt.Sprintf("%.15g to %.15g", low, high)
	}
	return fmt.Sprintf("%.15g", all[0])
}
