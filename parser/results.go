package parser

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/athanor/athanor/logic"
)

// Result is one line of a result file.
type Result struct {
	Predicate string
	Args      []string
	// Conjunction is the text of a query such as Q(A)^!P(B). It is set in place
	// of Predicate and Args.
	Conjunction string
	// Value is a probability. In a MAP state it is 1 or 0, and an atom that
	// stands alone has 1.
	Value float64
	At    Place
}

// ReadResults calls visit for each line of a file of marginals or of a MAP
// state. It reuses its argument and handles errors as ReadFacts does.
func ReadResults(r io.Reader, file string, visit func(*Result) error) error {
	s := newFactScanner(r, file)
	s.results = true
	var result Result
	var previous Fact
	var conjunction []byte
	return s.each(func(f *Fact) error {
		result = Result{Predicate: f.Predicate, Args: f.Args, Value: 1, At: f.At}
		// Without this, "P(A) nan" would be two true atoms.
		if len(f.Args) == 0 && len(conjunction) == 0 && f.At.line == previous.At.line {
			return f.At.Errorf("expected a probability after %s, found %q", previous.Atom(), f.Predicate)
		}
		previous = *f
		if len(conjunction) > 0 || f.andNext || f.Truth == False && f.HasValue {
			if f.Truth == False {
				conjunction = append(conjunction, '!')
			}
			conjunction = append(conjunction, f.Atom()...)
			if f.andNext {
				conjunction = append(conjunction, '^')
				return nil
			}
			result.Predicate, result.Args, result.Conjunction = "", nil, string(conjunction)
			conjunction = conjunction[:0]
		}
		switch {
		case f.HasValue && (f.Value < 0 || f.Value > 1):
			return f.At.Errorf("the probability %s of %s is not between 0 and 1", FormatNumber(f.Value), f.Atom())
		case f.HasValue:
			result.Value = f.Value
		case f.Truth == False:
			result.Value = 0
		}
		return visit(&result)
	})
}

// ResultWriter writes a result file. Its first error comes back from Flush.
type ResultWriter struct {
	out *bufio.Writer
	err error
}

// NewResultWriter returns a writer that must be flushed.
func NewResultWriter(w io.Writer) *ResultWriter {
	return &ResultWriter{out: bufio.NewWriterSize(w, 64<<10)}
}

// Value writes an atom or a conjunction with its probability, or with the 1 or 0
// of a MAP state.
func (w *ResultWriter) Value(query string, value float64) {
	if math.IsNaN(value) && w.err == nil {
		w.err = fmt.Errorf("the probability of %s is not a number", query)
	}
	w.line(AppendNumber(append(append(w.out.AvailableBuffer(), query...), ' '), value))
}

// Atom writes a true atom of a MAP state.
func (w *ResultWriter) Atom(atom string) { w.line(append(w.out.AvailableBuffer(), atom...)) }

func (w *ResultWriter) line(text []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(append(text, '\n'))
	}
}

// Flush finishes the file.
func (w *ResultWriter) Flush() error {
	if w.err != nil {
		return w.err
	}
	return w.out.Flush()
}

// Smooth keeps a probability away from 0 and 1 as Alchemy's results do, so that
// its logarithm is finite.
func Smooth(p float64) float64 { return (10000*p + 0.5) / 10001 }

// FormatNumber spells a number as C's %g does, except that zero has no sign.
func FormatNumber(x float64) string { return string(AppendNumber(nil, x)) }

// AppendNumber appends FormatNumber's spelling.
func AppendNumber(text []byte, x float64) []byte {
	if x == 0 {
		return append(text, '0')
	}
	return strconv.AppendFloat(text, x, 'g', 6, 64)
}

// Quote spells any text as a constant. Integers and capitalised names stay as
// they are. Different texts give different constants, and Unquote inverts it.
func Quote(text string) string { return logic.Quote(text) }

// Unquote returns the text that a constant stands for.
func Unquote(constant string) string { return logic.Unquote(constant) }
