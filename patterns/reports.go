package patterns

import "strings"

// IsMeasure picks the columns of support and confidence, for Table.Without.
func IsMeasure(column string) bool { return column == "support" || column == "confidence" }

// IsLabel picks the columns that repeat a relation's number as its label.
func IsLabel(column string) bool { return strings.HasSuffix(column, "_label") }

func tableOf[T any](header string, items []T, cells func(row []cell, item T) []cell) Table {
	return Table{strings.Fields(header), func(yield func([]cell) bool) {
		var row []cell
		for _, item := range items {
			if row = cells(row[:0], item); !yield(row) {
				return
			}
		}
	}}
}

const (
	patternColumns = "relation_id pattern support confidence relation_label"
	bodyColumns    = " body1_id body1_label body2_id body2_label"
)

func (d *Dataset) patternCells(row []cell, r Rule) []cell {
	return append(row, count(r.Relation), text(r.Pattern.String()), count(r.Support), fraction(r.Confidence()), text(d.Relations[r.Relation]))
}

func (d *Dataset) bodyCells(row []cell, r Rule) []cell {
	row = append(row, count(r.Body[0]), text(d.Relations[r.Body[0]]))
	if r.Pattern != Composition {
		return append(row, cell{}, cell{})
	}
	return append(row, count(r.Body[1]), text(d.Relations[r.Body[1]]))
}

// PatternTable lists rules without their bodies, in PyKEEN's columns.
func (d *Dataset) PatternTable(rules []Rule) Table {
	return tableOf(patternColumns, rules, d.patternCells)
}

// RuleTable lists rules with their bodies.
func (d *Dataset) RuleTable(rules []Rule) Table {
	return tableOf(patternColumns+bodyColumns, rules, func(row []cell, r Rule) []cell {
		return d.bodyCells(d.patternCells(row, r), r)
	})
}

// CardinalityTable lists cardinalities.
func (d *Dataset) CardinalityTable(cardinalities []Cardinality) Table {
	const columns = "relation_id one_to_one one_to_many many_to_one many_to_many support functionality inverse_functionality relation_label"
	return tableOf(columns, cardinalities, func(row []cell, c Cardinality) []cell {
		return append(row, count(c.Relation), fraction(c.OneToOne), fraction(c.OneToMany), fraction(c.ManyToOne), fraction(c.ManyToMany),
			count(c.Support), fraction(c.Functionality), fraction(c.InverseFunctionality), text(d.Relations[c.Relation]))
	})
}

// LeakTable lists leaks, each with its rule.
func (d *Dataset) LeakTable(leaks []Leak) Table {
	return tableOf("head relation tail pattern support confidence"+bodyColumns+" via", leaks, func(row []cell, leak Leak) []cell {
		row = append(row, text(leak.Head), text(d.Relations[leak.Relation]), text(leak.Tail))
		r := leak.Rule
		if r == nil {
			return append(row, text("duplicate"), cell{}, cell{}, cell{}, cell{}, cell{}, cell{}, cell{})
		}
		row = d.bodyCells(append(row, text(r.Pattern.String()), count(r.Support), fraction(r.Confidence())), *r)
		if r.Pattern != Composition {
			return append(row, cell{})
		}
		return append(row, text(leak.Via))
	})
}
