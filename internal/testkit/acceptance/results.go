package acceptance

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Answer is one line of a result file. An atom that stands alone has the value 1.
type Answer struct {
	Atom  string
	Value float64
}

// Results holds the lines of a result file in order.
type Results []Answer

// ParseResults reads the text of a result file.
func ParseResults(text string) Results {
	var results Results
	for line := range strings.Lines(text) {
		answer := Answer{strings.TrimSpace(line), 1}
		if space := strings.LastIndexByte(answer.Atom, ' '); space >= 0 {
			if value, err := strconv.ParseFloat(answer.Atom[space+1:], 64); err == nil {
				answer = Answer{answer.Atom[:space], value}
			}
		}
		if answer.Atom != "" {
			results = append(results, answer)
		}
	}
	return results
}

// Compare returns the largest difference from the wanted values, and an error if
// that passes the tolerance, or if the atoms or their order differ.
func (got Results) Compare(want Results, tolerance float64) (worst float64, err error) {
	if len(got) != len(want) {
		const shown = 20
		return math.Inf(1), fmt.Errorf("there are %d answers, not %d, starting with %v", len(got), len(want), got[:min(shown, len(got))])
	}
	for i, w := range want {
		if got[i].Atom != w.Atom {
			return math.Inf(1), fmt.Errorf("line %d has %s, not %s", i+1, got[i].Atom, w.Atom)
		}
		off := math.Abs(got[i].Value - w.Value)
		if !(off <= tolerance) {
			err = errors.Join(err, fmt.Errorf("%s is %g, not %g", w.Atom, got[i].Value, w.Value))
		}
		worst = max(worst, off)
	}
	return worst, err
}
