package explain

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/athanor/athanor/graph/term"
	"github.com/athanor/athanor/internal/delimited"
)

// Format is a way to write results.
type Format string

// The formats.
const (
	Text Format = "text"
	TSV  Format = "tsv"
	JSON Format = "json"
)

// Write writes results, abbreviating IRIs by the prefixes, which may be nil.
func Write(w io.Writer, format Format, results []*Result, prefixes *Prefixes) error {
	out := bufio.NewWriterSize(w, 64<<10)
	s := &speller{prefixes: prefixes, predicates: map[string]string{}, escape: func(text string) string { return text }}
	switch format {
	case Text:
		s.escape = forTerminal
		s.writeText(out, results)
	case TSV:
		if err := s.writeTSV(out, results); err != nil {
			return err
		}
	case JSON:
		if err := s.writeJSON(out, results); err != nil {
			return err
		}
	default:
		return fmt.Errorf("unknown format %q", format)
	}
	return out.Flush()
}

// String spells an explanation as "p -> q -| value", with whole IRIs.
func (e Explanation) String() string {
	s := &speller{predicates: map[string]string{}, escape: forTerminal}
	return string(s.appendWhole(nil, e))
}

var lineEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

// forTerminal keeps a literal on one line, and its control characters from acting on the screen.
func forTerminal(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return unicode.ReplacementChar
		}
		return c
	}, lineEscapes.Replace(text))
}

type speller struct {
	prefixes   *Prefixes
	escape     func(string) string
	predicates map[string]string // as spelled before
}

func (s *speller) appendPath(to []byte, c Condition) []byte {
	for i, step := range c.Path {
		if i > 0 {
			to = append(to, " -> "...)
		}
		if step.Inverse {
			to = append(to, '^')
		}
		spelled, known := s.predicates[step.Predicate]
		if !known {
			spelled = s.escape(s.prefixes.Shorten(step.Predicate))
			s.predicates[step.Predicate] = spelled
		}
		to = append(to, spelled...)
	}
	return to
}

func (s *speller) appendValue(to []byte, c Condition) []byte {
	if c.Test == Equal {
		return append(to, s.escape(s.prefixes.Shorten(c.Value))...)
	}
	if literal, ok := term.ParseLiteral(c.Value); ok {
		c.Value = strings.TrimSpace(literal.Text)
	}
	return append(to, string(c.Test)+" "+c.Value...)
}

func appendJoined(to []byte, e Explanation, appendPart func([]byte, Condition) []byte) []byte {
	for i, c := range e.Conditions {
		if i > 0 {
			to = append(to, " "+e.Operator+" "...)
		}
		to = appendPart(to, c)
	}
	return to
}

func (s *speller) appendWhole(to []byte, e Explanation) []byte {
	return appendJoined(to, e, func(to []byte, c Condition) []byte {
		to = append(s.appendPath(to, c), " -| "...)
		return append(s.appendValue(to, c), s.aside(c.Label)...)
	})
}

// aside spells a label that follows a name.
func (s *speller) aside(label string) string {
	if label == "" {
		return ""
	}
	return " (" + s.escape(label) + ")"
}

func (r *Result) hasHoldout() bool { return r.Holdout != Sides{} }

func (s *speller) writeText(out io.Writer, results []*Result) {
	columns := func(c Coverage, of Sides) {
		fmt.Fprintf(out, "%.3f  %9s  %9s  ", c.Score, fmt.Sprint(c.PositiveRoots, "/", of.Positives), fmt.Sprint(c.NegativeRoots, "/", of.Negatives))
	}
	for i, r := range results {
		if i > 0 {
			fmt.Fprintln(out)
		}
		fmt.Fprintf(out, "Group %s%s against the rest", s.escape(s.prefixes.Shorten(r.Group)), s.aside(r.GroupLabel))
		if r.Stop != Finished {
			fmt.Fprintf(out, " (%v)", r.Stop)
		}
		if len(r.Explanations) == 0 {
			fmt.Fprint(out, ": no explanation found\n")
			continue
		}
		fmt.Fprint(out, "\nscore  positives  negatives  ")
		if r.hasHoldout() {
			fmt.Fprint(out, "holdout  positives  negatives  ")
		}
		fmt.Fprint(out, "explanation\n")
		for _, e := range r.Explanations {
			columns(e.Coverage, r.Sides)
			if r.hasHoldout() {
				fmt.Fprint(out, "  ")
				columns(e.Holdout, r.Holdout)
			}
			fmt.Fprintf(out, "%s", s.appendWhole(nil, e))
			if e.Folded > 0 {
				fmt.Fprintf(out, "  (and %d more for the same examples)", e.Folded)
			}
			fmt.Fprintln(out)
		}
	}
}

func appendCoverage(row []string, c Coverage) []string {
	return append(row, strconv.FormatFloat(c.Score, 'f', 6, 64), strconv.Itoa(c.PositiveRoots), strconv.Itoa(c.NegativeRoots))
}

func (e Explanation) hasLabel() bool {
	return slices.ContainsFunc(e.Conditions, func(c Condition) bool { return c.Label != "" })
}

func (s *speller) writeTSV(w io.Writer, results []*Result) error {
	holdout, groups := slices.ContainsFunc(results, (*Result).hasHoldout), len(results) > 1
	labels := slices.ContainsFunc(results, func(r *Result) bool { return slices.ContainsFunc(r.Explanations, Explanation.hasLabel) })
	row := []string{"path", "value", "score", "positive_roots", "negative_roots"}
	if holdout {
		row = append(row, "holdout_score", "holdout_positive_roots", "holdout_negative_roots")
	}
	if groups {
		row = append(row, "group")
	}
	if labels {
		row = append(row, "label")
	}
	out := delimited.NewWriter(w, '\t')
	out.Write(row...)
	var text []byte
	joined := func(e Explanation, appendPart func([]byte, Condition) []byte) string {
		text = appendJoined(text[:0], e, appendPart)
		return string(text)
	}
	for _, r := range results {
		for _, e := range r.Explanations {
			row = append(row[:0], joined(e, s.appendPath), joined(e, s.appendValue))
			row = appendCoverage(row, e.Coverage)
			if holdout {
				row = appendCoverage(row, e.Holdout)
			}
			if groups {
				row = append(row, s.prefixes.Shorten(r.Group))
			}
			if labels {
				row = append(row, joined(e, func(to []byte, c Condition) []byte { return append(to, c.Label...) }))
			}
			out.Write(row...)
		}
	}
	return out.Flush()
}

// jsonExplanation has the columns of the TSV format, and the whole conditions.
type jsonExplanation struct {
	Group      string `json:"group"`
	GroupLabel string `json:"group_label,omitempty"`
	Path       string `json:"path"`
	Value      string `json:"value"`
	Coverage
	Sides
	Holdout    *jsonHoldout `json:"holdout,omitempty"`
	Folded     int          `json:"folded,omitempty"`
	CutShortBy Stop         `json:"cut_short_by,omitempty"`
	Operator   Operator     `json:"operator,omitempty"`
	Conditions []Condition  `json:"conditions"`
}

type jsonHoldout struct {
	Coverage
	Sides
}

// writeJSON writes one array, with an explanation on each line.
func (s *speller) writeJSON(out io.Writer, results []*Result) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	fmt.Fprint(out, "[\n")
	lead := " "
	for _, r := range results {
		for _, e := range r.Explanations {
			item := jsonExplanation{
				Group: r.Group, GroupLabel: r.GroupLabel,
				Path: string(appendJoined(nil, e, s.appendPath)), Value: string(appendJoined(nil, e, s.appendValue)),
				Coverage: e.Coverage, Sides: r.Sides, Folded: e.Folded, CutShortBy: r.Stop, Operator: e.Operator, Conditions: e.Conditions,
			}
			if r.hasHoldout() {
				item.Holdout = &jsonHoldout{e.Holdout, r.Holdout}
			}
			fmt.Fprint(out, lead)
			if err := encoder.Encode(item); err != nil {
				return err
			}
			lead = ","
		}
	}
	_, err := fmt.Fprint(out, "]\n")
	return err
}
