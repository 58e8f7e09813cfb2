package patterns

import (
	"strings"

	"github.com/athanor/athanor/internal/report"
)

// Table is a result that is ready to be written. Its Write takes an io.Writer
// and a Format, and its Without leaves columns out.
type Table = report.Table

// Format is a way to write a Table.
type Format = report.Format

// The formats. Aligned is for people, and the only one that shortens numbers.
const (
	Aligned = report.Aligned
	TSV     = report.TSV
	CSV     = report.CSV
	JSON    = report.JSON
)

// IsMeasure picks the columns of support and confidence, for Table.Without.
func IsMeasure(column string) bool { return column == "support" || column == "confidence" }

// IsLabel picks the columns that repeat a relation's number as its label.
func IsLabel(column string) bool { return strings.HasSuffix(column, "_label") }

const (
	patternColumns = "relation_id pattern support confidence relation_label"
	bodyColumns    = " body1_id body1_label body2_id body2_label"
)

var none report.Cell

func (d *Dataset) patternCells(row []report.Cell, r Rule) []report.Cell {
	return append(row, report.Count(r.Relation), report.Text(r.Pattern.String()), report.Count(r.Support), report.Real(r.Confidence()), report.Text(d.Relations[r.Relation]))
}

func (d *Dataset) bodyCells(row []report.Cell, r Rule) []report.Cell {
	row = append(row, report.Count(r.Body[0]), report.Text(d.Relations[r.Body[0]]))
	if r.Pattern != Composition {
		return append(row, none, none)
	}
	return append(row, report.Count(r.Body[1]), report.Text(d.Relations[r.Body[1]]))
}

// PatternTable lists rules without their bodies, in PyKEEN's columns.
func (d *Dataset) PatternTable(rules []Rule) Table {
	return report.Of(patternColumns, rules, d.patternCells)
}

// RuleTable lists rules with their bodies.
func (d *Dataset) RuleTable(rules []Rule) Table {
	return report.Of(patternColumns+bodyColumns, rules, func(row []report.Cell, r Rule) []report.Cell {
		return d.bodyCells(d.patternCells(row, r), r)
	})
}

// CardinalityTable lists cardinalities.
func (d *Dataset) CardinalityTable(cardinalities []Cardinality) Table {
	const columns = "relation_id one_to_one one_to_many many_to_one many_to_many support functionality inverse_functionality relation_label"
	return report.Of(columns, cardinalities, func(row []report.Cell, c Cardinality) []report.Cell {
		return append(row, report.Count(c.Relation), report.Real(c.OneToOne), report.Real(c.OneToMany), report.Real(c.ManyToOne), report.Real(c.ManyToMany),
			report.Count(c.Support), report.Real(c.Functionality), report.Real(c.InverseFunctionality), report.Text(d.Relations[c.Relation]))
	})
}

// LeakTable lists leaks, each with its rule.
func (d *Dataset) LeakTable(leaks []Leak) Table {
	return report.Of("head relation tail pattern support confidence"+bodyColumns+" via", leaks, func(row []report.Cell, leak Leak) []report.Cell {
		row = append(row, report.Text(leak.Head), report.Text(d.Relations[leak.Relation]), report.Text(leak.Tail))
		r := leak.Rule
		if r == nil {
			return append(row, report.Text("duplicate"), none, none, none, none, none, none, none)
		}
		row = d.bodyCells(append(row, report.Text(r.Pattern.String()), report.Count(r.Support), report.Real(r.Confidence())), *r)
		if r.Pattern != Composition {
			return append(row, none)
		}
		return append(row, report.Text(leak.Via))
	})
}
