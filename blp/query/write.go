package query

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/blp/bayes"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// shownDigits hides the rounding of the arithmetic.
const shownDigits = 12

func shown(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', shownDigits, 64), 64)
	return rounded
}

// String spells the answer as a clause without a body, with any remark in a comment.
func (a Answer) String() string {
	isReal := a.Atom.Pred.Kind == blp.Real
	if isReal && a.Observed {
		return blp.Observation{Atom: a.Atom, Value: a.Mean}.String() + "."
	}
	row := blp.Row{Intercept: shown(a.Mean), Variance: shown(a.Variance)}
	for _, p := range a.P {
		row.P = append(row.P, shown(p))
	}
	var remarks []string
	if isReal && !a.Normal {
		remarks = append(remarks, "mean and variance only")
	}
	if a.Errors != nil {
		remarks = append(remarks, fmt.Sprintf("sampled, standard error %.2g", slices.Max(a.Errors)))
	}
	text := (&blp.Clause{Head: a.Atom, Rows: []blp.Row{row}}).String() + "."
	if remarks != nil {
		text += " % " + strings.Join(remarks, "; ")
	}
	return text
}

// Write writes each query as a comment, and its answers below it.
func (r *Result) Write(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, reply := range r.Replies {
		fmt.Fprintf(out, "%% %s.\n", reply.Query)
		for _, a := range reply.Answers {
			fmt.Fprintln(out, a)
		}
		if reply.Joint.P != nil {
			reply.writeJoint(out)
		}
	}
	return out.Flush()
}

func (r Reply) writeJoint(out io.Writer) {
	var sizes []int32
	for _, a := range r.Answers {
		sizes = append(sizes, int32(len(a.P)))
	}
	for states := range facts.Tuples(sizes) {
		var parts []string
		for i, a := range r.Answers {
			parts = append(parts, blp.Observation{Atom: a.Atom, Value: float64(states[i])}.String())
		}
		at := facts.Rank(states, sizes)
		fmt.Fprintf(out, "%% %s: %v", strings.Join(parts, ", "), shown(r.Joint.P[at]))
		if r.Joint.Errors != nil {
			fmt.Fprintf(out, ", standard error %.2g", r.Joint.Errors[at])
		}
		fmt.Fprintln(out)
	}
}

// WriteResults writes the answers as the infer command does, leaving out the
// evidence. An atom that is not Boolean has its state as one more argument.
func (r *Result) WriteResults(w io.Writer) error {
	if len(r.networks) > 1 {
		return fmt.Errorf("a result file holds one answer for each atom, but the queries have %d different sets of evidence", len(r.networks))
	}
	out := parser.NewResultWriter(w)
	written := map[bayes.NodeID]bool{}
	nodes := r.networks[0].targets
	for _, reply := range r.Replies {
		for _, a := range reply.Answers {
			pred, node := a.Atom.Pred, nodes[0]
			nodes = nodes[1:]
			if a.Observed || written[node] {
				continue
			}
			written[node] = true
			if pred.Kind == blp.Real || !parser.IsName(pred.Name) {
				return fmt.Errorf("a result file holds probabilities of plainly named atoms, so it cannot hold %s", a.Atom)
			}
			var args []string
			for _, arg := range a.Atom.Args {
				if len(arg.Args) > 0 {
					arg.Name = arg.String()
				}
				args = append(args, logic.Quote(arg.Name))
			}
			if pred.IsBoolean() {
				out.Value(parser.FormatAtom(pred.Name, args), parser.Smooth(a.P[blp.True]))
				continue
			}
			for state, p := range a.P {
				out.Value(parser.FormatAtom(pred.Name, append(args, logic.Quote(pred.States[state]))), parser.Smooth(p))
			}
		}
	}
	return out.Flush()
}

// WriteDot draws one graph for each set of evidence.
func (r *Result) WriteDot(w io.Writer) error {
	for _, n := range r.networks {
		if err := n.WriteDot(w, n.targets); err != nil {
			return err
		}
	}
	return nil
}
