package learn

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/score"
)

// WriteResults writes one trial's held-out probabilities as the infer command
// does, database by database.
func (c *Comparison) WriteResults(w io.Writer, trial int) error {
	out := parser.NewResultWriter(w)
	for d, db := range c.databases {
		for f, fold := range c.folds {
			for row, p := range c.Trials[trial].predictions[f][d] {
				out.Value(db.AtomName(c.target, fold.atoms[d].Row(row)), p)
			}
		}
	}
	return out.Flush()
}

// Report returns the scores of all trials.
func (c *Comparison) Report() *score.Report {
	report := &score.Report{Threshold: score.DefaultThreshold}
	for _, trial := range c.Trials {
		report.Rows = append(report.Rows, trial.Scores)
	}
	return report
}

// Progress returns the mean milestone of the trial's coverings after each number
// of searches. A covering that has ended stays at its last.
func (t *Trial) Progress() []Milestone {
	var means []Milestone
	for search, going := 0, true; going; search++ {
		var mean Milestone
		going = false
		for _, covering := range t.Coverings {
			m := covering[min(search, len(covering)-1)]
			going = going || search+1 < len(covering)
			mean.Evaluations = max(mean.Evaluations, m.Evaluations)
			mean.Elapsed += m.Elapsed / time.Duration(len(t.Coverings))
			mean.Covered += m.Covered / float64(len(t.Coverings))
			mean.Fitness += m.Fitness / float64(len(t.Coverings))
		}
		means = append(means, mean)
	}
	return means
}

// WriteTable writes the scores, and then the progress of a mean covering.
func (c *Comparison) WriteTable(w io.Writer) error {
	if err := c.Report().WriteTable(w, true); err != nil {
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nsearch\tAUC-PR\tCLL\tfirst fitness\tclauses\tseconds a fold")
	var progress [][]Milestone
	longest := 0
	for i, t := range c.Trials {
		mean, _ := t.Scores.Summary()
		progress = append(progress, t.Progress())
		if len(progress[i]) > len(progress[longest]) {
			longest = i
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%.1f\t%.3f\n",
			t.Search, score.Format(mean.AUCPR), score.Format(mean.CLL), score.Format(progress[i][0].Fitness), t.Clauses, t.Elapsed.Seconds())
	}
	fmt.Fprint(table, "\nevaluations")
	for _, t := range c.Trials {
		fmt.Fprintf(table, "\t%s covered\t%[1]s ms", t.Search)
	}
	for search, last := range progress[longest] {
		fmt.Fprintf(table, "\n%d", last.Evaluations)
		for _, milestones := range progress {
			m := milestones[min(search, len(milestones)-1)]
			fmt.Fprintf(table, "\t%.1f%%\t%.1f", 100*m.Covered, 1000*m.Elapsed.Seconds())
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}
