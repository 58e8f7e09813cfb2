package query

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/athanor/athanor/internal/delimited"
	"github.com/athanor/athanor/parser"
)

// Smoothed returns the answers with probabilities kept off 0 and 1, as Alchemy's are.
func Smoothed(answers []Answer) []Answer {
	answers = slices.Clone(answers)
	for i := range answers {
		answers[i].Probability = parser.Smooth(answers[i].Probability)
	}
	return answers
}

// formatProbability gives six digits, and more where it takes more to tell p from 1.
func formatProbability(p float64) string {
	const nearOne, digitsOfRest, maxDigits = 0.99999, 2, 17
	if p > nearOne && p < 1 {
		return strconv.FormatFloat(p, 'g', min(maxDigits, digitsOfRest+int(-math.Log10(1-p))), 64)
	}
	return parser.FormatNumber(p)
}

// WriteResults writes a line for each answer, with its probability unless bare is set.
func WriteResults(w io.Writer, answers []Answer, bare bool) error {
	out := bufio.NewWriter(w)
	for _, a := range answers {
		line := append(out.AvailableBuffer(), a.Text()...)
		if !bare {
			line = append(append(line, ' '), formatProbability(a.Probability)...)
		}
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return out.Flush()
}

// WriteSamples writes each world as a comment with its number, and then what is true in it.
func WriteSamples(w io.Writer, samples [][]*Answer) error {
	out := bufio.NewWriter(w)
	for i, world := range samples {
		fmt.Fprintf(out, "// Sample %d\n", i+1)
		for _, a := range world {
			fmt.Fprintln(out, a.Text())
		}
	}
	return out.Flush()
}

// texts returns the texts that the answer's constants stand for.
func (a Answer) texts() []string {
	texts := make([]string, len(a.Args))
	for i, constant := range a.Args {
		texts[i] = parser.Unquote(constant)
	}
	return texts
}

// cells returns the predicate or formula, and then some number of arguments.
func (a Answer) cells(arity int) []string {
	cells := make([]string, 1+arity, 3+arity)
	cells[0] = a.Formula
	if a.Pred != nil {
		cells[0] = a.Pred.Name
	}
	copy(cells[1:], a.texts())
	return cells
}

func heading(arity int) []string {
	cells := []string{"predicate"}
	for i := range arity {
		cells = append(cells, "arg"+strconv.Itoa(i+1))
	}
	return cells
}

// WriteTSV writes a table with a column for each argument, in which constants
// are the texts that they stand for.
func WriteTSV(w io.Writer, answers []Answer) error {
	arity := 0
	for _, a := range answers {
		arity = max(arity, len(a.Args))
	}
	table := delimited.NewWriter(w, '\t')
	table.Write(append(heading(arity), "probability", "standard_error")...)
	for _, a := range answers {
		table.Write(append(a.cells(arity), formatProbability(a.Probability), strconv.FormatFloat(a.StandardError, 'g', 2, 64))...)
	}
	return table.Flush()
}

// WriteSamplesTSV writes such a table of what is true in each world, with the world's number.
func WriteSamplesTSV(w io.Writer, samples [][]*Answer) error {
	arity := 0
	for _, world := range samples {
		for _, a := range world {
			arity = max(arity, len(a.Args))
		}
	}
	table := delimited.NewWriter(w, '\t')
	table.Write(append(heading(arity), "sample")...)
	for i, world := range samples {
		for _, a := range world {
			table.Write(append(a.cells(arity), strconv.Itoa(i+1))...)
		}
	}
	return table.Flush()
}

// WriteJSON writes a result as one object.
func WriteJSON(w io.Writer, result *Result) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result.document())
}

// MarshalJSON gives the object that WriteJSON writes.
func (r *Result) MarshalJSON() ([]byte, error) { return json.Marshal(r.document()) }

type jsonResult struct {
	Status    string       `json:"status"`
	Method    string       `json:"method"`
	Steps     int          `json:"steps,omitempty"`
	Unsettled int          `json:"unsettled,omitempty"`
	Omitted   int          `json:"omitted,omitempty"`
	State     *jsonState   `json:"state,omitempty"`
	LogZ      *LogZ        `json:"log_z,omitempty"`
	Answers   []jsonAnswer `json:"answers"`
	Hidden    []jsonAnswer `json:"hidden,omitempty"`
	Samples   [][]string   `json:"samples,omitempty"`
}

type jsonState struct {
	Cost       float64 `json:"cost"`
	LowerBound float64 `json:"lower_bound"`
	Optimal    bool    `json:"optimal"`
}

type jsonAnswer struct {
	Query         string   `json:"query"`
	Predicate     string   `json:"predicate,omitempty"`
	Arguments     []string `json:"arguments,omitempty"`
	Probability   float64  `json:"probability"`
	StandardError float64  `json:"standard_error"`
	Exact         bool     `json:"exact"`
}

func (r *Result) document() *jsonResult {
	d := &jsonResult{
		Status: r.Status.String(), Method: r.Method.String(), Steps: r.Steps, Unsettled: r.Unsettled, Omitted: r.Omitted,
		LogZ: r.LogZ, Answers: jsonAnswers(r.Answers), Hidden: jsonAnswers(r.Hidden),
	}
	if r.IsMAP {
		d.Method, d.State = "search", &jsonState{r.Cost, r.LowerBound, r.Cost == r.LowerBound}
	} else if r.Method == Automatic {
		d.Method = "exact"
	}
	for _, world := range r.Samples {
		texts := make([]string, len(world))
		for i, a := range world {
			texts[i] = a.Text()
		}
		d.Samples = append(d.Samples, texts)
	}
	return d
}

func jsonAnswers(answers []Answer) []jsonAnswer {
	all := make([]jsonAnswer, len(answers))
	for i, a := range answers {
		all[i] = jsonAnswer{Query: a.Text(), Arguments: a.texts(), Probability: a.Probability, StandardError: a.StandardError, Exact: a.Exact}
		if a.Pred != nil {
			all[i].Predicate = a.Pred.Name
		}
	}
	return all
}
