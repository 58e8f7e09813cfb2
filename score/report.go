package score

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
)

// Report has a row for each predicate and method, with methods adjacent.
type Report struct {
	Threshold float64
	Rows      []Row
}

// Row holds one method's scores for one predicate.
type Row struct {
	Predicate, Method string
	Folds             []FoldScore
}

// FoldScore describes the predictions of one fold.
type FoldScore struct {
	Name     string
	Ranking  Ranking
	Measures Measures
}

// Summary applies Summarize to the row's folds.
func (row Row) Summary() (mean, spread Measures) {
	folds := make([]Measures, len(row.Folds))
	for i, fold := range row.Folds {
		folds[i] = fold.Measures
	}
	return Summarize(folds)
}

// Pooled ranks the predictions of all folds together.
func (row Row) Pooled() Ranking {
	var ties []tie
	for _, fold := range row.Folds {
		ties = append(ties, fold.Ranking.ties...)
	}
	slices.SortFunc(ties, func(a, b tie) int { return cmp.Compare(b.p, a.p) })
	var pooled Ranking
	for _, t := range ties {
		pooled.add(t)
	}
	return pooled
}

func (row Row) totals() (atoms, positives int) {
	for _, fold := range row.Folds {
		atoms += fold.Ranking.Positives + fold.Ranking.Negatives
		positives += fold.Ranking.Positives
	}
	return atoms, positives
}

// The names of the measures in tables and in JSON, in the order of fields.
var (
	measureTitles = []string{"AUC-PR", "AUC-ROC", "CLL", "precision", "recall", "F1", "accuracy", "block accuracy"}
	measureKeys   = []string{"auc_pr", "auc_roc", "cll", "precision", "recall", "f1", "accuracy", "block_accuracy"}
)

// WriteTable writes aligned text. Several folds get lines for their mean and
// standard deviation, and with perFold a line each.
func (r *Report) WriteTable(w io.Writer, perFold bool) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	named := slices.ContainsFunc(r.Rows, func(row Row) bool { return row.Method != "" })
	hasBlocks := slices.ContainsFunc(r.Rows, func(row Row) bool {
		mean, _ := row.Summary()
		return !math.IsNaN(mean.BlockAccuracy)
	})
	line := func(predicate, method, fold, counts string, values []string) {
		if !hasBlocks {
			values = values[:len(values)-1]
		}
		if named {
			predicate += "\t" + method
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", predicate, fold, counts, strings.Join(values, "\t"))
	}
	counts := func(row Row) string {
		atoms, positives := row.totals()
		return fmt.Sprintf("%d\t%d", atoms, positives)
	}
	line("predicate", "method", "fold", "atoms\ttrue", measureTitles)
	for _, row := range r.Rows {
		for i, fold := range row.Folds {
			if perFold || len(row.Folds) == 1 {
				line(row.Predicate, row.Method, fold.Name, counts(Row{Folds: row.Folds[i : i+1]}), fold.Measures.cells())
			}
		}
		if len(row.Folds) > 1 {
			mean, spread := row.Summary()
			line(row.Predicate, row.Method, "mean", counts(row), mean.cells())
			line(row.Predicate, row.Method, "sd", "-\t-", spread.cells())
		}
	}
	return table.Flush()
}

func (m Measures) cells() []string {
	var cells []string
	for _, value := range m.fields() {
		cells = append(cells, Format(*value))
	}
	return cells
}

// Format spells a measure with four decimals, or as "-" if it is undefined.
func Format(value float64) string {
	if math.IsNaN(value) {
		return "-"
	}
	return fmt.Sprintf("%.4f", value)
}

// MarshalJSON writes undefined measures as null.
func (m Measures) MarshalJSON() ([]byte, error) {
	var members []string
	for i, value := range m.fields() {
		text := "null"
		if !math.IsNaN(*value) {
			text = fmt.Sprint(*value)
		}
		members = append(members, fmt.Sprintf("%q:%s", measureKeys[i], text))
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// WriteJSON writes the report with every digit.
func (r *Report) WriteJSON(w io.Writer) error {
	type fold struct {
		Name     string   `json:"name"`
		Atoms    int      `json:"atoms"`
		True     int      `json:"true"`
		Measures Measures `json:"measures"`
	}
	type score struct {
		Predicate string   `json:"predicate"`
		Method    string   `json:"method,omitempty"`
		Mean      Measures `json:"mean"`
		Spread    Measures `json:"sd"`
		Folds     []fold   `json:"folds"`
	}
	document := struct {
		Threshold float64 `json:"threshold"`
		Scores    []score `json:"scores"`
	}{Threshold: r.Threshold}
	for _, row := range r.Rows {
		s := score{Predicate: row.Predicate, Method: row.Method}
		s.Mean, s.Spread = row.Summary()
		for _, f := range row.Folds {
			s.Folds = append(s.Folds, fold{f.Name, f.Ranking.Positives + f.Ranking.Negatives, f.Ranking.Positives, f.Measures})
		}
		document.Scores = append(document.Scores, s)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}
