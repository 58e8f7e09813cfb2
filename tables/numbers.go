package tables

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/athanor/athanor/internal/parallel"
)

// groupMarks may stand between thousands, whatever the decimal mark.
const groupMarks = " '’\u00a0\u202f"

func isUnit(r rune) bool { return r == '%' || unicode.Is(unicode.Sc, r) || unicode.IsSpace(r) }

// parseNumber reads a number as a spreadsheet shows it: 1,234.50, -3 %, ($12)
// or 1e-3. It also returns the currency or per cent sign, if there is one.
func parseNumber(text string, decimal rune) (number float64, unit string, ok bool) {
	sign := 1.0
	if len(text) > 2 && text[0] == '(' && text[len(text)-1] == ')' {
		sign, text = -1, text[1:len(text)-1]
	}
	for range 2 { // the sign may stand on either side of a currency
		if first, size := utf8.DecodeRuneInString(text); sign > 0 && (first == '-' || first == '−') {
			sign, text = -1, text[size:]
		}
		rest := strings.TrimLeftFunc(text, isUnit)
		unit, text = unit+text[:len(text)-len(rest)], rest
	}
	rest := strings.TrimRightFunc(text, isUnit)
	unit, text = strings.TrimSpace(unit+text[len(rest):]), strings.TrimPrefix(rest, "+")

	plain := make([]byte, 0, 32)
	digits, grouped, whole := 0, false, true
	for _, r := range text {
		switch {
		case r >= '0' && r <= '9':
			plain, digits = append(plain, byte(r)), digits+1
		case whole && r != decimal && (r == '.' || r == ',' || strings.ContainsRune(groupMarks, r)):
			// Groups have three digits, or two as in India, and the last has three.
			if digits == 0 || digits > 3 || grouped && digits == 1 || plain[0] == '0' {
				return 0, "", false
			}
			digits, grouped = 0, true
		case whole && grouped && digits != 3:
			return 0, "", false
		case r == decimal:
			plain, whole = append(plain, '.'), false
		case len(plain) > 0 && strings.ContainsRune("eE+-", r):
			plain, whole = append(plain, byte(r)), false
		default:
			return 0, "", false
		}
	}
	number, err := strconv.ParseFloat(string(plain), 64)
	return sign*number + 0, unit, err == nil && (!whole || !grouped || digits == 3)
}

func looksNumeric(text string) bool {
	_, _, ok := parseNumber(text, '.')
	if !ok {
		_, _, ok = parseNumber(text, ',')
	}
	return ok
}

// hasLeadingZero recognises codes such as 007, whose digits are no quantity.
func hasLeadingZero(text string) bool {
	return len(text) > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9'
}

// reading holds a column's distinct values as numbers.
type reading struct {
	// byMark holds them as read with a decimal point and with a decimal comma.
	// What is no number that way is NaN.
	byMark [2][]float64
	// needs holds, for each mark, a value that can be read only with it, or blank.
	needs [2]int32
	// differs is a value that the two marks read differently, and stray one that
	// is neither a number nor a word for a missing one. Each may be blank.
	differs, stray int32
	// numbers counts the values that can be read.
	numbers int
}

var decimalMarks = [2]rune{'.', ','}

func (c *column) readNumbers() *reading {
	r := &reading{needs: [2]int32{blank, blank}, differs: blank, stray: blank}
	for mark := range r.byMark {
		r.byMark[mark] = make([]float64, c.values.Len())
	}
	note := func(first *int32, id int32) {
		if *first == blank {
			*first = id
		}
	}
	units := make([]string, c.values.Len())
	parallel.Ranges(len(units), func(from, to int) {
		for id := from; id < to; id++ {
			for mark, decimal := range decimalMarks {
				number, unit, ok := parseNumber(c.values.Name(int32(id)), decimal)
				if !ok {
					number = math.NaN()
				} else if unit != "" {
					units[id] = unit
				}
				r.byMark[mark][id] = number
			}
		}
	})
	columnUnit := ""
	for id := range int32(len(units)) {
		columnUnit = cmp.Or(columnUnit, units[id])
		if units[id] != "" && units[id] != columnUnit {
			r.byMark[0][id], r.byMark[1][id] = math.NaN(), math.NaN()
		}
		valid := [2]bool{!math.IsNaN(r.byMark[0][id]), !math.IsNaN(r.byMark[1][id])}
		switch {
		case !valid[0] && !valid[1]:
			if !isMissingWord(c.values.Name(id)) {
				note(&r.stray, id)
			}
			continue
		case !valid[1]:
			note(&r.needs[0], id)
		case !valid[0]:
			note(&r.needs[1], id)
		case r.byMark[0][id] != r.byMark[1][id]:
			note(&r.differs, id)
		}
		r.numbers++
	}
	return r
}

// chooseMark returns the index of a column's decimal mark. Where its own cells
// leave that open, the other columns of its table decide.
func (c *column) chooseMark(r *reading, tableNeeds [2]bool) (int, error) {
	name := c.values.Name
	if mark := slices.Index(decimalMarks[:], c.table.Layout.Decimal); mark >= 0 {
		if other := r.needs[1-mark]; other != blank {
			return 0, c.errorAt(other, "%q in %s is no number with Layout.Decimal %q", name(other), c, decimalMarks[mark])
		}
		return mark, nil
	}
	switch {
	case r.needs[0] != blank && r.needs[1] != blank:
		return 0, c.errorAt(max(r.needs[0], r.needs[1]), "%s mixes decimal marks, as in %q and %q; correct one, or use tables.Category",
			c, name(r.needs[0]), name(r.needs[1]))
	case r.needs[1] != blank:
		return 1, nil
	case r.needs[0] != blank || r.differs == blank || tableNeeds == [2]bool{true, false}:
		return 0, nil
	case tableNeeds == [2]bool{false, true}:
		return 1, nil
	case c.table.Layout.Separator != ';' && c.every(func(text string) bool { return !strings.Contains(text, ",") }):
		return 0, nil // where commas are decimal marks, semicolons separate
	}
	return 0, c.errorAt(r.differs, "%q in %s could be %g or %g; name the decimal mark with Layout.Decimal . or Layout.Decimal ,",
		name(r.differs), c, r.byMark[0][r.differs], r.byMark[1][r.differs])
}

// quantiles returns where each bin but the lowest starts. Equal numbers share a
// bin, so there may be fewer bins than were asked for.
func (c *column) quantiles(numbers []float64, bins int) []float64 {
	sorted := make([]float64, 0, len(c.cells))
	for _, cell := range c.cells {
		if cell != blank && !math.IsNaN(numbers[cell]) {
			sorted = append(sorted, numbers[cell])
		}
	}
	sorted = radixSorted(sorted)
	if distinct := firstDistinct(sorted, bins+1); len(distinct) <= bins {
		return distinct[min(1, len(distinct)):]
	}
	var cuts []float64
	for start := 0; len(cuts) < bins-1; {
		// Each bin takes its share of what the lower ones have left.
		at := start + (len(sorted)-start)/(bins-len(cuts))
		for at < len(sorted) && sorted[at] == sorted[start] {
			at++
		}
		if at == len(sorted) {
			break
		}
		start, _ = slices.BinarySearch(sorted, sorted[at])
		cuts = append(cuts, sorted[start])
	}
	return cuts
}

// firstDistinct returns the first few distinct numbers of a sorted list.
func firstDistinct(sorted []float64, limit int) []float64 {
	var distinct []float64
	for i := 0; i < len(sorted) && len(distinct) < limit; i++ {
		if i == 0 || sorted[i] != sorted[i-1] {
			distinct = append(distinct, sorted[i])
		}
	}
	return distinct
}

// binNames spells the bounds out, so that bins from different cuts are never
// mistaken for each other. A bin includes its lower bound.
func binNames(cuts []float64) []string {
	if len(cuts) == 0 {
		return []string{"Any"}
	}
	names := []string{"Below" + spellNumber(cuts[0])}
	for i, cut := range cuts {
		names = append(names, "From"+spellNumber(cut))
		if i+1 < len(cuts) {
			names[i+1] += "To" + spellNumber(cuts[i+1])
		}
	}
	return names
}
