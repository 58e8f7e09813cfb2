package delimited

import (
	"cmp"
	"slices"
)

// separators does not list the space, which must fit far better than these,
// since it also stands beside them and inside cells.
const separators = "\t,;|"

// findSeparator returns the separator that fits the first rows best. Among
// equals that is a tab, or else the one that comes first in a row.
func (r *Reader) findSeparator(start *text) (separator, rival rune) {
	type candidate struct {
		separator rune
		// fit counts the rows that are as wide as needed, and split those that have two cells.
		fit, split, place int
	}
	var candidates []candidate
	for _, separator := range separators {
		rows := r.sample(start, separator)
		c := candidate{separator: separator, fit: fit(rows, r.options.Columns), split: fit(rows, min(2, r.options.Columns))}
		if c.split > 0 && separator != '\t' {
			c.place = len(rows[len(rows)-1].Cells[0]) + 1
		}
		if c.split > 0 {
			candidates = append(candidates, c)
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(b.fit-a.fit, b.split-a.split, a.place-b.place) })
	candidates = append(candidates, candidate{separator: ','}, candidate{})
	best, second := candidates[0], candidates[1]

	spaced := r.sample(start, ' ')
	if fit(spaced, r.options.Columns) > 2*best.split && (r.options.Columns > 0 || isRegular(spaced)) {
		return ' ', 0
	}
	if second.fit > 0 && second.fit == best.fit {
		return best.separator, second.separator
	}
	return best.separator, 0
}

// fit says how well a separator explains a sample: the rows of the commonest
// width, less the rows after the first of them that it does not split. If a
// number of columns is needed, all rows that have so many count as equally wide.
func fit(rows []Row, needed int) int {
	widths := map[int]int{}
	best, unsplit := 0, 0
	for _, row := range rows {
		width := len(row.Cells)
		if needed > 0 {
			width = min(width, needed)
		}
		if width >= max(2, needed) {
			widths[width]++
			best = max(best, widths[width])
		} else if best > 0 && width == 1 {
			unsplit++
		}
	}
	return best - unsplit
}

// isRegular tells columns between spaces from one column of several words. All
// rows are as wide as the header. If that has three words or more, most will do,
// so that the others are reported.
func isRegular(rows []Row) bool {
	header, matching := rows[0], 0
	for _, row := range rows[1:] {
		if len(row.Cells) == len(header.Cells) || len(row.Cells) == len(header.Cells)+1 && mayOmitRowNames(header) {
			matching++
		}
	}
	return matching > 0 && matching == len(rows)-1 || len(header.Cells) > 2 && 2*matching >= len(rows)
}

// SeparatorName names separators in a message, in the plural.
func SeparatorName(separator rune) string {
	names := map[rune]string{'\t': "tabs", ',': "commas", ';': "semicolons", '|': "bars", ' ': "spaces"}
	return cmp.Or(names[separator], "'"+string(separator)+"'")
}
