package linkpred

import (
	"io"
	"strconv"
	"strings"

	"github.com/athanor/athanor/internal/report"
	"github.com/athanor/athanor/patterns"
)

// WriteAnswers writes a row for each of Rank's answers. With why, it adds the
// rules and the first one's path.
func WriteAnswers(w io.Writer, format patterns.Format, queries []Query, answers [][]Answer, why bool) error {
	type place struct{ query, rank int }
	var places []place
	for query, list := range answers {
		for rank := range list {
			places = append(places, place{query, rank})
		}
	}
	header := "query rank entity probability head relation tail"
	if why {
		header += " rules path"
	}
	return report.Of(header, places, func(row []report.Cell, at place) []report.Cell {
		query, answer := queries[at.query], answers[at.query][at.rank]
		head, tail := query.Entity, answer.Entity
		if query.Missing == Head {
			head, tail = tail, head
		}
		row = append(row, report.Count(query.Line), report.Count(at.rank+1), report.Text(answer.Entity), report.Real(answer.Probability),
			report.Text(head), report.Text(query.Relation), report.Text(tail))
		switch {
		case !why:
			return row
		case len(answer.Reasons) == 0:
			return append(row, report.Cell{}, report.Cell{})
		}
		rules := make([]string, len(answer.Reasons))
		for i, reason := range answer.Reasons {
			rules[i] = strconv.FormatFloat(reason.Weight, 'f', 2, 64) + " " + reason.Rule
		}
		return append(row, report.Text(strings.Join(rules, "; ")), report.Text(spellTriples(answer.Reasons[0].Path)))
	}).Write(w, format)
}

// WriteRules writes a row for each rule.
func WriteRules(w io.Writer, format patterns.Format, rules []Rule) error {
	const header = "relation predicts support hits confidence pca_confidence counts weight rule"
	return report.Of(header, rules, func(row []report.Cell, rule Rule) []report.Cell {
		counts := "exact"
		if rule.Estimated {
			counts = "estimated"
		}
		return append(row, report.Text(rule.Relation), report.Text(string(rule.Predicts)),
			report.Count(rule.Support), report.Count(rule.Hits), report.Real(rule.Confidence()), report.Real(rule.PCAConfidence()),
			report.Text(counts), report.Real(rule.Weight), report.Text(rule.Text))
	}).Write(w, format)
}

// Write writes a row for all relations together, named "(all)", and then one for each.
func (e *Evaluation) Write(w io.Writer, format patterns.Format) error {
	overall := e.Overall
	overall.Relation = "(all)"
	const header = "relation queries mrr hits1 hits3 hits10 mrr_tail mrr_head"
	return report.Of(header, append([]Measures{overall}, e.Relations...), func(row []report.Cell, m Measures) []report.Cell {
		return append(row, report.Text(m.Relation), report.Count(m.Both.Queries), report.Real(m.Both.MRR),
			report.Real(m.Both.Hits1), report.Real(m.Both.Hits3), report.Real(m.Both.Hits10), report.Real(m.Tails.MRR), report.Real(m.Heads.MRR))
	}).Write(w, format)
}
