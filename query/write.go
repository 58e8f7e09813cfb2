package query

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/athanor/athanor/internal/delimited"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/parser"
)

// Text spells the atom or conjunction as result files do.
func (a Answer) Text() string {
	if a.Pred == nil {
		return a.Conjunction
	}
	return parser.FormatAtom(a.Pred.Name, a.Args)
}

// TrueAtoms returns the answers of a MAP state that are true, then the hidden ones.
func (r *Result) TrueAtoms() []Answer {
	return append(slices.DeleteFunc(slices.Clone(r.Answers), func(a Answer) bool { return a.Probability == 0 }), r.Hidden...)
}

// Smoothed returns the answers with probabilities kept off 0 and 1, as Alchemy's are.
func Smoothed(answers []Answer) []Answer {
	answers = slices.Clone(answers)
	for i := range answers {
		answers[i].Probability = parser.Smooth(answers[i].Probability)
	}
	return answers
}

// WriteResults writes a line for each answer, with its probability unless bare is set.
func WriteResults(w io.Writer, answers []Answer, bare bool) error {
	results := parser.NewResultWriter(w)
	for _, a := range answers {
		if bare {
			results.Atom(a.Text())
		} else {
			results.Value(a.Text(), a.Probability)
		}
	}
	return results.Flush()
}

// WriteTSV writes a table with a column for each argument, in which constants
// are the texts that they stand for.
func WriteTSV(w io.Writer, answers []Answer) error {
	arity := 0
	for _, a := range answers {
		arity = max(arity, len(a.Args))
	}
	row := []string{"predicate"}
	for i := range arity {
		row = append(row, "arg"+strconv.Itoa(i+1))
	}
	row = append(row, "probability", "standard_error")
	table := delimited.NewWriter(w, '\t')
	table.Write(row...)
	for _, a := range answers {
		clear(row)
		if row[0] = a.Conjunction; a.Pred != nil {
			row[0] = a.Pred.Name
		}
		for i, constant := range a.Args {
			row[1+i] = parser.Unquote(constant)
		}
		row[arity+1], row[arity+2] = parser.FormatNumber(a.Probability), strconv.FormatFloat(a.StandardError, 'g', 2, 64)
		table.Write(row...)
	}
	return table.Flush()
}

// WriteNetwork writes the ground clauses that bear on a model's queries, each
// with its total weight, and infers nothing.
func WriteNetwork(ctx context.Context, w io.Writer, m *model.Model, options Options) error {
	p, err := newProblem(ctx, m, options)
	if err == nil {
		err = p.ground(ctx, true)
	}
	for clause := int32(0); err == nil && clause < p.Clauses(); clause++ {
		if text, tally := p.spell(p.Clause(clause)), p.Tally(clause); p.costs.IsHard(tally) {
			_, err = fmt.Fprintf(w, "%s.\n", text)
		} else {
			_, err = fmt.Fprintf(w, "%s  %s\n", parser.FormatNumber(p.costs[tally]), text)
		}
	}
	return err
}
