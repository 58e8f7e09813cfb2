package chart

import (
	"fmt"
	"strings"

	"github.com/athanor/athanor/score"
)

// calibrationBins is the usual number for a reliability diagram.
const calibrationBins = 10

// Curves returns a precision-recall panel and a calibration panel for each
// predicate of a report, with a line for each method. The curves pool the
// folds, and the legends give the folds' mean.
func Curves(report *score.Report) [][]Panel {
	var rows [][]Panel
	for i, row := range report.Rows {
		pooled := row.Pooled()
		subject, average := row.Predicate, ""
		if len(row.Folds) > 1 {
			subject, average = fmt.Sprintf("%s, %d folds pooled", row.Predicate, len(row.Folds)), "mean "
		}
		if i == 0 || row.Predicate != report.Rows[i-1].Predicate {
			share := float64(pooled.Positives) / float64(pooled.Positives+pooled.Negatives)
			rows = append(rows, []Panel{{
				Title: "Precision and recall: " + subject, XLabel: "Recall", YLabel: "Precision", Unit: true,
				Lines: []Line{{Name: "chance", Guide: true, Points: []score.Point{{X: 0, Y: share}, {X: 1, Y: share}}}},
			}, {
				Title: "Calibration: " + subject, XLabel: "Predicted probability", YLabel: "Share of atoms that are true", Unit: true,
				Lines: []Line{{Name: "perfect calibration", Guide: true, Points: []score.Point{{X: 0, Y: 0}, {X: 1, Y: 1}}}},
			}})
		}
		label := func(measure string, value float64) string {
			return strings.TrimPrefix(fmt.Sprintf("%s: %s%s %s", row.Method, average, measure, score.Format(value)), ": ")
		}
		mean, _ := row.Summary()
		panels := rows[len(rows)-1]
		panels[0].Lines = append(panels[0].Lines, Line{Name: label("AUC-PR", mean.AUCPR), Points: pooled.PrecisionRecall()})
		panels[1].Lines = append(panels[1].Lines, Line{Name: label("CLL", mean.CLL), Points: pooled.Calibration(calibrationBins), Markers: true})
	}
	return rows
}
