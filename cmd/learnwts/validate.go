package main

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/score"
	"github.com/athanor/athanor/weights"
)

// validate prints how well the model, and two simpler ones, predict held-out data.
func validate(ctx context.Context, w io.Writer, m *model.Model, options weights.Options) error {
	all, err := weights.Validate(ctx, m, options)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "predicate\tpredicted by\tAUC-PR\tCLL\tblock accuracy")
	for _, v := range all {
		names := []string{"the model", "its local rules", "the base rate"}
		for i, s := range []*score.Measures{v.Model, v.Local, v.BaseRate} {
			if s != nil {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", v.Predicate.Name, names[i], score.Format(s.AUCPR), score.Format(s.CLL), score.Format(s.BlockAccuracy))
			}
		}
	}
	return table.Flush()
}
